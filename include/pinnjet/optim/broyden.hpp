// Quasi-Newton methods with a whole inverse Hessian H: BFGS, and its self-scaled relatives
// (Al-Baali, 1998; Urbán, Stefanou and Pons, arXiv 2405.04230).
//
// After a step s that changed the gradient by y, with h = H y and v = s/(s·y) − h/(h·y),
//
//   H ← (H − h hᵀ/(h·y) + φ (h·y) v vᵀ)/τ + s sᵀ/(s·y).
//
// BFGS has τ = φ = 1. The others choose τ, or both, afresh at each step.
#pragma once

#include <pinnjet/backend/dense.hpp>
#include <pinnjet/optim/quasi_newton.hpp>

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

namespace pinnjet {
namespace detail {

enum class Scaling { none, bfgs, broyden };

struct BroydenParameters {
  double tau = 1, phi = 1;
};

/// `b` is s·H⁻¹s / s·y, and `h` is y·Hy / s·y.
inline BroydenParameters broyden_parameters(Scaling scaling, double b, double h, Index size) {
  if (scaling == Scaling::none) return {};
  const double rho = std::min(1.0, 1 / b);
  const double a = b * h - 1;  // not negative, by the Cauchy–Schwarz inequality
  if (scaling == Scaling::bfgs || a <= 1e-12 || size == 1) return {rho, 1};
  const double least = std::min(1.0, h * (1 - std::sqrt(a / (1 + a))));
  const double theta = std::max((least - 1) / a, std::min(1 / least, (1 - b) / b));
  const double sigma = 1 + theta * a;
  const double root = std::pow(sigma, 1 / (1 - static_cast<double>(size)));
  return {theta <= 0 ? std::min(rho * root, sigma) : rho * std::min(root, 1 / theta),
          (1 - theta) / sigma};
}

/// H ← keep · H + ss · s sᵀ + sh · (s hᵀ + h sᵀ) + hh · h hᵀ.
struct RankTwoUpdate {
  Block<double> matrix;
  const double *s, *h;
  double keep, ss, sh, hh;

  template <class V>
  PINNJET_INLINE void run(Index i, Index j) const {
    store(matrix.at(i, j), keep * load<V>(matrix.at(i, j)) +
                               (ss * s[i] + sh * h[i]) * load<V>(s + j) +
                               (sh * s[i] + hh * h[i]) * load<V>(h + j));
  }
};

/// H is in double, whatever the network's precision.
template <class T, AlgebraFor B, Scaling How>
class InverseHessian {
 public:
  template <class Settings>
  InverseHessian(const Settings& /*settings*/, const Vectors<T, B>& vectors)
      : v_(vectors.backend, vectors.size) {}

  bool empty() const { return empty_; }
  void clear() { empty_ = true; }

  void direction(T* gradient, T* out) {
    convert(-1, gradient, y_.data());
    if (!empty_) algebra_.multiply_symmetric(matrix_.block(), y_.data(), h_.data());
    convert(1, empty_ ? y_.data() : h_.data(), out);
  }

  void learn(const Secant<T>& secant) {
    const Block<double>& matrix = matrix_.block();
    if (empty_) {
      v_.backend.zero(matrix_.data(), matrix_.size());
      algebra_.for_each_lower(matrix, ShiftedCopy{matrix, matrix, 1});
    }
    convert(1, secant.s, s_.data());
    convert(1, secant.y, y_.data());
    algebra_.multiply_symmetric(matrix, y_.data(), h_.data());
    const double sy = secant.sy;
    const double hy = v_.dot(h_.data(), y_.data());
    const double curvature = -secant.length * secant.length * secant.slope;  // s·H⁻¹s
    const auto [tau, phi] = broyden_parameters(How, curvature / sy, hy / sy, v_.size);
    empty_ = !(hy > 0 && tau > 0 && is_finite(tau) && is_finite(phi));
    if (empty_) return;
    algebra_.for_each_lower(matrix, RankTwoUpdate{matrix, s_.data(), h_.data(), 1 / tau,
                                                  (phi * hy / (tau * sy) + 1) / sy,
                                                  -phi / (tau * sy), (phi - 1) / (tau * hy)});
  }

  /// Saves the lower triangle, row by row.
  PINNJET_COLD void visit(const StateVisitor& visitor) {
    visitor.scalar("empty", empty_);
    const Block<double>& matrix = matrix_.block();
    std::vector<double> packed(v_.size * (v_.size + 1) / 2);
    const auto row = [&](Index i) { return packed.data() + i * (i + 1) / 2; };
    for (Index i = 0; i < v_.size; ++i) v_.backend.download(row(i), matrix.at(i, 0), i + 1);
    visitor.array("inverse_hessian", std::span(packed));
    for (Index i = 0; visitor.loading() && i < v_.size; ++i) {
      v_.backend.upload(matrix.at(i, 0), row(i), i + 1);
    }
  }

 private:
  template <class From, class To>
  void convert(double factor, const From* from, To* to) {
    v_.backend.zero(to, v_.size);
    v_.backend.for_each(v_.size, AddScaled<From, To>{factor, from, to, 1});
  }

  Vectors<double, B> v_;
  Algebra<B> algebra_{v_.backend};
  DenseMatrix<B> matrix_{v_.size, v_.size};
  Buffer<B, double> s_{v_.size}, y_{v_.size}, h_{v_.size};
  bool empty_ = true;
};

template <Scaling How, class Settings, ObjectiveFunction F>
std::unique_ptr<Stepper> start_dense(const Settings& settings, F& function) {
  using B = typename F::BackendType;
  require_memory(function.backend(), DenseMatrix<B>::bytes(function.size(), function.size()),
                 settings.memory, text(Settings::name, " on ", function.size(), " parameters"),
                 "use a smaller network, or Lbfgs");
  using Model = InverseHessian<typename F::Scalar, B, How>;
  return std::make_unique<QuasiNewton<Settings, Model, F>>(settings, function);
}

}  // namespace detail

struct Bfgs {
  double tolerance = 0;  ///< stops when the gradient's norm is at most this
  WolfeSearch search{};
  std::size_t memory = 0;  ///< the bytes that it may use; 0 is half of the backend's

  static constexpr const char* name = "BFGS";

  template <ObjectiveFunction F>
  std::unique_ptr<Stepper> start(F& function) const {
    return detail::start_dense<detail::Scaling::none>(*this, function);
  }
};

/// The fields are those of `Bfgs`.
struct SelfScaledBfgs {
  double tolerance = 0;
  WolfeSearch search{};
  std::size_t memory = 0;

  static constexpr const char* name = "self-scaled BFGS";

  template <ObjectiveFunction F>
  std::unique_ptr<Stepper> start(F& function) const {
    return detail::start_dense<detail::Scaling::bfgs>(*this, function);
  }
};

/// The fields are those of `Bfgs`.
struct SelfScaledBroyden {
  double tolerance = 0;
  WolfeSearch search{};
  std::size_t memory = 0;

  static constexpr const char* name = "self-scaled Broyden";

  template <ObjectiveFunction F>
  std::unique_ptr<Stepper> start(F& function) const {
    return detail::start_dense<detail::Scaling::broyden>(*this, function);
  }
};

}  // namespace pinnjet
