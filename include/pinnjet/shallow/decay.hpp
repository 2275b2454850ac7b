// How fast a spectrum decays, and how much of it a precision can resolve.
#pragma once

#include <pinnjet/shallow/quadrature.hpp>

#include <cmath>

namespace pinnjet::shallow {

/// The slope of the least-squares line through the points (x_j, y_j).
inline double fitted_slope(const Vector& x, const Vector& y) {
  detail::require_entries("fitted_slope: x", x);
  detail::require_entries("fitted_slope: y", y);
  detail::require_same_size("fitted_slope: y", y.size(), "x", x.size());
  detail::require(x.minCoeff() < x.maxCoeff(), "fitted_slope: x needs two different entries");
  const Vector centred = x.array() - x.mean();
  return centred.dot(y) / centred.squaredNorm();
}

/// The γ of λ_k ∝ k^γ, fitted over k = first … last. The largest eigenvalue has k = 1.
inline double decay_slope(const Vector& eigenvalues, Index first, Index last) {
  detail::require(1 <= first && first < last && last <= eigenvalues.size(),
                  "decay_slope: the range is ", first, " to ", last,
                  "; it must ascend within 1 to ", eigenvalues.size());
  Vector log_k(last - first + 1);
  Vector log_value(log_k.size());
  for (Index k = first; k <= last; ++k) {
    detail::require(eigenvalues[k - 1] > 0, "decay_slope: eigenvalue ", k, " is ",
                    eigenvalues[k - 1],
                    "; the range must end before the first that is not positive");
    log_k[k - first] = std::log(static_cast<double>(k));
    log_value[k - first] = std::log(eigenvalues[k - 1]);
  }
  return fitted_slope(log_k, log_value);
}

/// How many eigenvalues exceed `cutoff` times the largest: 2⁻²³ for float, 2⁻⁵² for double.
inline Index resolvable_modes(const Vector& eigenvalues, double cutoff) {
  detail::require_entries("resolvable_modes: eigenvalues", eigenvalues);
  detail::require_non_negative("cutoff", cutoff);
  return (eigenvalues.array() > cutoff * std::max(eigenvalues.maxCoeff(), 0.0)).count();
}

/// The predicted γ for max(z, 0)^m in d dimensions: −(d + 2m + 1) / d.
inline double predicted_slope(int dimension, int power = 1) {
  detail::require_at_least("dimension", dimension, 1);
  detail::require_at_least("power", power, 1);
  return -(dimension + 2.0 * power + 1) / dimension;
}

/// The predicted number of resolvable modes along each direction: cutoff^(−1 / (d + 2m + 1)).
inline double predicted_modes(double cutoff, int dimension, int power = 1) {
  detail::require_positive("cutoff", cutoff);
  return std::pow(cutoff, 1 / (dimension * predicted_slope(dimension, power)));
}

}  // namespace pinnjet::shallow
