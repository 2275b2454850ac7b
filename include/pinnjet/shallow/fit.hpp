// An approximation in a basis, and its error.
#pragma once

#include <pinnjet/shallow/basis.hpp>
#include <pinnjet/shallow/biases.hpp>

namespace pinnjet::shallow {

/// The function constant + Σ coefficients[i] φ_i.
struct Fit {
  Basis basis;
  Vector coefficients;
  double constant = 0;
  Index modes = 0;  ///< how many eigenmodes a least-squares fit kept

  double operator()(double x) const { return constant + basis(x).dot(coefficients); }
};

struct FitError {
  double max = 0;
  double mean_square = 0;
};

/// Compares two functions at `points` equally spaced points from −1 to 1.
inline FitError fit_error(const Function& fit, const Function& target, Index points = 10'000) {
  detail::require_at_least("fit_error: points", points, 2);
  const Vector x = uniform_biases(points);
  const Vector error = detail::sample(fit, x) - detail::sample(target, x);
  return {error.cwiseAbs().maxCoeff(), error.squaredNorm() / static_cast<double>(points)};
}

}  // namespace pinnjet::shallow
