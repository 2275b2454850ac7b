// Legendre polynomials, and Gauss's rule on [−1, 1].
#pragma once

#include <pinnjet/core/matrix.hpp>

#include <cmath>
#include <utility>

namespace pinnjet::detail {

/// ∫ g ≈ Σ weights[j] g(nodes[j]).
struct GaussRule {
  Vector nodes;
  Vector weights;
};

/// Fills `p` with the Legendre polynomials P₀(x), P₁(x), …, by Bonnet's recurrence.
inline void legendre(double x, Vector& p) {
  double previous = 0;
  double current = 1;
  for (Index k = 0; k < p.size(); ++k) {
    p[k] = current;
    const double ratio = static_cast<double>(k) / static_cast<double>(k + 1);
    previous = std::exchange(current, (1 + ratio) * x * current - ratio * previous);
  }
}

/// The rule that is exact below degree 2·points. Newton's method finds the roots of P_points.
inline GaussRule gauss_rule(Index points) {
  GaussRule rule{Vector(points), Vector(points)};
  const auto n = static_cast<double>(points);
  Vector p(points + 1);
  for (Index i = 0; i < (points + 1) / 2; ++i) {
    double x = std::cos(pi<> * (static_cast<double>(i) + 0.75) / (n + 0.5));
    double slope = 0;
    for (int iteration = 0; iteration < 6; ++iteration) {
      legendre(x, p);
      slope = n * (p[points - 1] - x * p[points]) / ((1 - x) * (1 + x));
      x -= p[points] / slope;
    }
    rule.nodes[i] = -x;
    rule.nodes[points - 1 - i] = x;
    rule.weights[i] = rule.weights[points - 1 - i] = 2 / ((1 - x) * (1 + x) * slope * slope);
  }
  return rule;
}

}  // namespace pinnjet::detail
