// The quadrature nodes of an integral inside a residual.
//
// A kernel often has a kink or a singularity where s is the point's own coordinate, or at a limit.
// So the range is cut there, and each part takes Gauss's rule in a variable τ with ds/dτ = 0 at
// both ends. That makes 1/√(x − s) smooth.
#pragma once

#include <pinnjet/core/gauss.hpp>
#include <pinnjet/geometry/points.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <functional>
#include <string>

namespace pinnjet {

/// A limit of integration: a number, or a function of the term's point.
struct Limit {
  Limit(double constant) : at([constant](Point /*anywhere*/) { return constant; }) {}
  template <std::invocable<Point> F>
  Limit(const F& function) : at(function) {}

  std::function<double(Point)> at;
};

/// The range of an integral along one axis, through the term's point.
struct Integration {
  int axis;
  Limit from, to;
  int nodes = 32;
};

namespace detail {

/// The two substitutions give different nodes. So fresh points, which take the second, show the
/// error of the quadrature as a residual.
enum class Substitution { cubic, cosine };

/// For each point, the place and then the weight of each node.
PINNJET_ONCE Matrix nodes_of(const Integration& range, const Points& points, Substitution how,
                             const std::string& who) {
  const int count = range.nodes;
  const GaussRule rules[] = {gauss_rule(count), gauss_rule(count / 2),
                             gauss_rule(count - count / 2)};
  Matrix all(points.size(), 2 * count);
  for (Index i = 0; i < points.size(); ++i) {
    Index column = 0;
    const auto cover = [&](const GaussRule& rule, double a, double b) {
      for (Index k = 0; k < rule.nodes.size(); ++k) {
        const double tau = rule.nodes[k], angle = pi<> / 2 * tau;
        const bool cubic = how == Substitution::cubic;
        const double place = cubic ? tau * (3 - tau * tau) / 2 : std::sin(angle);
        const double slope = cubic ? 3 * (1 - tau * tau) / 2 : pi<> / 2 * std::cos(angle);
        const double s = (a + b) / 2 + (b - a) / 2 * place;
        all(i, column++) = s;
        all(i, column++) = s == a || s == b ? 0 : (b - a) / 2 * slope * rule.weights[k];
      }
    };
    const Point point(points, i);
    const double from = range.from.at(point), to = range.to.at(point), own = point[range.axis];
    if (!is_finite(from) || !is_finite(to)) {
      fail(who, ": the integral runs from ", from, " to ", to, " at the point ",
           coordinates_text(points.coordinates, i, points.dimension()),
           "; both limits must be finite");
    }
    if (std::min(from, to) < own && own < std::max(from, to)) {
      cover(rules[1], from, own);
      cover(rules[2], own, to);
    } else {
      cover(rules[0], from, to);
    }
  }
  return all;
}

}  // namespace detail
}  // namespace pinnjet
