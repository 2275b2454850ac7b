// The exact solution of Burgers' equation from u(x, 0) = −sin πx.
#pragma once

#include <cmath>
#include <numbers>

namespace examples {

/// By the Cole–Hopf transform u is a weighted mean of −sin πy over y = x − √(4νt)·η, with weights
/// exp(−η² − cos(πy)/(2πν)). The integrand is entire and decays like a Gaussian, so the trapezoid
/// rule converges geometrically. Its range and step suit ν ≥ 0.01/π and t ≤ 1.
inline double cole_hopf(double x, double t, double nu) {
  constexpr double pi = std::numbers::pi;
  constexpr int nodes = 241;
  constexpr double step = 0.1;
  double mean = 0;
  double total = 0;
  for (int i = -nodes / 2; i <= nodes / 2; ++i) {
    const double eta = i * step;
    const double y = x - std::sqrt(4 * nu * t) * eta;
    const double weight = std::exp(-eta * eta - std::cos(pi * y) / (2 * pi * nu));
    mean -= weight * std::sin(pi * y);
    total += weight;
  }
  return mean / total;
}

}  // namespace examples
