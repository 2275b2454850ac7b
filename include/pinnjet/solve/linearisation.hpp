// A loss near the present parameters, as Gauss–Newton sees it: M = JᵀJ + λ, where λ is the
// rounding.
#pragma once

#include <pinnjet/optim/vectors.hpp>
#include <pinnjet/pde/loss/jacobian.hpp>

#include <cmath>
#include <utility>
#include <vector>

namespace pinnjet::detail {

template <Backend B>
class Linearisation {
 public:
  PINNJET_COLD Linearisation(Loss<double, B>& loss, Jacobian<double, B>& jacobian)
      : loss_(loss), jacobian_(jacobian) {}

  Loss<double, B>& loss() const { return loss_; }
  Index entries() const { return jacobian_.entries(); }
  double damping() const { return damping_; }

  /// Free for other use after `factor`.
  const DenseMatrix<B>& gram() const { return gram_; }

  /// Whether M is finite and not zero.
  PINNJET_COLD bool factor() {
    jacobian_.parameter_gram(loss_.point(), gram_);
    const Buffer<B, double> sum(1);
    backend_.add_sum(size_, DiagonalEntry{gram_.block()}, sum.data());
    const double trace = fetch(backend_, sum.data());
    for (damping_ = rounding * trace; is_finite(trace) && damping_ < trace; damping_ *= 10) {
      if (cholesky_.factor(gram_.block(), damping_)) return true;
    }
    return false;
  }

  /// v ← M⁻¹ v.
  void divide(const Buffer<B, double>& v) { cholesky_.solve(v.data()); }

  /// The power method for the largest vᵀ G v / vᵀ M v, where G is in `gram`. Returns w = G v for a
  /// v with vᵀ G v = 1, and M⁻¹ w.
  PINNJET_COLD std::pair<Buffer<B, double>, Buffer<B, double>> dominant_change(std::uint64_t seed,
                                                                               int rounds) {
    Algebra<B> algebra(backend_);
    const Vectors<double, B> vectors(backend_, size_);
    std::vector<double> start(size_);
    Random random(seed);
    for (double& entry : start) entry = random.uniform(-1, 1);
    Buffer<B, double> v = to_backend(backend_, start), w(size_);
    for (int round = 0; round < rounds; ++round) {
      algebra.multiply_symmetric(gram_.block(), v.data(), w.data());
      vectors.combine(1 / std::sqrt(vectors.dot(v.data(), w.data())), w.data(), 0, w.data(),
                      w.data());
      backend_.copy(v.data(), w.data(), size_);
      divide(v);
    }
    return {std::move(w), std::move(v)};
  }

  /// Puts this rank's share of term k's values into a vector like the loss's.
  void place(int k, const Matrix& values, std::vector<double>& entries) const {
    for (Index e = 0; e < values.cols(); ++e) {
      for (Index i = 0; i < jacobian_.points(k); ++i) {
        entries[jacobian_.position(k, i, e)] = values(jacobian_.first_point(k) + i, e);
      }
    }
  }

  /// M⁻¹ Jᵀ entries.
  Buffer<B, double> fitted(const std::vector<double>& entries) {
    Buffer<B, double> v(size_);
    jacobian_.transpose_times(loss_.point(), to_backend(backend_, entries).data(), v.data());
    divide(v);
    return v;
  }

  /// The derivative of term k's plain residuals along v, by a central difference.
  PINNJET_COLD Matrix change_of(int k, const Buffer<B, double>& v) {
    const double length = std::sqrt(Vectors<double, B>(backend_, size_).dot(v.data(), v.data()));
    const double step = length > 0 ? difference / length : 1;
    const Matrix table = loss_.points(k).table_for(loss_.points(k).points());
    const auto residuals = [&](double factor) {
      const Buffer<B, double> moved(size_);
      backend_.for_each(size_, AddScaled<double, double>{factor, v.data(), moved.data(), 1});
      jacobian_.apply_units(moved.data());
      backend_.for_each(size_, AddScaled<double, double>{1, loss_.point(), moved.data(), 1});
      return loss_.residuals_at(moved.data(), k, table);
    };
    return (residuals(step) - residuals(-step)) / (2 * step);
  }

 private:
  static constexpr double difference = 1e-5;  // about the cube root of a double's precision
  static constexpr double rounding = 1e-14;   // of a Gram matrix, over its trace

  Loss<double, B>& loss_;
  Jacobian<double, B>& jacobian_;
  B& backend_ = loss_.backend();
  Index size_ = loss_.size();
  DenseMatrix<B> gram_{size_, size_};
  Cholesky<B> cholesky_{backend_, size_};
  double damping_ = 0;
};

}  // namespace pinnjet::detail
