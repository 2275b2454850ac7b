// Limited-memory BFGS (Liu and Nocedal, 1989).
#pragma once

#include <pinnjet/optim/quasi_newton.hpp>

#include <algorithm>
#include <memory>
#include <vector>

namespace pinnjet {
namespace detail {

/// out += (a·α + b·β) · x, with α and β in the backend's memory, so that nothing waits for them.
template <class T>
struct AddMultiple {
  double a, b;
  const double *alpha, *beta;
  const T* x;
  T* out;

  template <class V>
  PINNJET_INLINE void run(Index /*row*/, Index i) const {
    store(out + i, load<V>(out + i) + static_cast<T>(a * *alpha + b * *beta) * load<V>(x + i));
  }
};

/// The last pairs (s, y), in a ring.
template <class T, class B>
class SecantHistory {
 public:
  template <class Settings>
  SecantHistory(const Settings& settings, const Vectors<T, B>& vectors)
      : v_(vectors), capacity_(settings.history) {}

  bool empty() const { return count_ == 0; }
  void clear() { count_ = 0; }

  /// The two-loop recursion.
  void direction(T* gradient, T* out) {
    v_.combine(-1, gradient, 0, gradient, out);
    if (empty()) return;
    const Index oldest = std::max<Index>(count_ - capacity_, 0);
    double* const beta = dots_.data() + capacity_;
    for (Index k = count_ - 1; k >= oldest; --k) {
      double* const alpha = dots_.data() + k % capacity_;
      v_.dot(s(k), out, alpha);
      add({-rho_[k % capacity_], 0, alpha, alpha, y(k), out});
    }
    v_.combine(scale_, out, 0, out, out);
    for (Index k = oldest; k < count_; ++k) {
      const double rho = rho_[k % capacity_];
      v_.dot(y(k), out, beta);
      add({rho, -rho, dots_.data() + k % capacity_, beta, s(k), out});
    }
  }

  void learn(const Secant<T>& secant) {
    v_.backend.copy(s(count_), secant.s, v_.size);
    v_.backend.copy(y(count_), secant.y, v_.size);
    rho_[count_ % capacity_] = 1 / secant.sy;
    scale_ = secant.sy / v_.dot(secant.y, secant.y);
    ++count_;
  }

  void visit(const StateVisitor& visitor) {
    visitor.scalar("pairs", count_);
    require_at_least("the saved number of L-BFGS pairs", count_, 0);
    visitor.scalar("scale", scale_);
    visitor.array("rho", std::span(rho_));
    visit_buffer(visitor, "history", v_.backend, pairs_.data(), pairs_.size());
  }

 private:
  T* s(Index k) const { return pairs_.data() + 2 * (k % capacity_) * stride_; }
  T* y(Index k) const { return s(k) + stride_; }
  void add(const AddMultiple<T>& kernel) const {
    v_.backend.for_each_pack(as_row(kernel.out, v_.size), kernel);
  }

  const Vectors<T, B>& v_;
  Index capacity_;
  Index stride_ = round_up(v_.size, 16);  // the same on every machine: it is saved
  Buffer<B, T> pairs_{2 * capacity_ * stride_};
  Buffer<B, double> dots_{capacity_ + 1};
  std::vector<double> rho_ = std::vector<double>(capacity_);
  Index count_ = 0;
  double scale_ = 1;
};

}  // namespace detail

struct Lbfgs {
  int history = 50;
  double tolerance = 0;  ///< stops when the gradient's norm is at most this
  WolfeSearch search{};

  static constexpr const char* name = "L-BFGS";

  template <ObjectiveFunction F>
  std::unique_ptr<Stepper> start(F& function) const {
    detail::require_at_least("Lbfgs: history", history, 1);
    using Model = detail::SecantHistory<typename F::Scalar, typename F::BackendType>;
    return std::make_unique<detail::QuasiNewton<Lbfgs, Model, F>>(*this, function);
  }
};

}  // namespace pinnjet
