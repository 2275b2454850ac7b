// Quadrature rules on intervals and boxes.
#pragma once

#include <pinnjet/adaptive/space/tiling.hpp>

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// The weights are true lengths, areas or volumes.
struct Rule {
  std::vector<Place> points;
  Numbers weights;
  std::vector<Place> normals;  // on a surface

  Index size() const { return std::ssize(points); }
  void add(const Place& x, double weight) {
    points.push_back(x);
    weights.push_back(weight);
  }
  void add(const Place& x, double weight, const Place& normal) {
    add(x, weight);
    normals.push_back(normal);
  }
};

inline const Quadrature& gauss(int count) {
  constexpr int most = 24;
  static const std::vector<Quadrature> rules = [] {
    std::vector<Quadrature> all;
    for (int n = 1; n <= most; ++n) all.emplace_back(n);
    return all;
  }();
  return rules[std::clamp(count, 1, most) - 1];
}

/// How many nodes serve a piece that takes this share of a box for which `count` do. A polynomial
/// varies fastest near the box's ends, on a scale of one over its degree squared.
inline int nodes_for_share(int count, double share) {
  constexpr double margin = 1.5;
  return share < 1 ? std::min(count, 2 + static_cast<int>(margin * count * std::sqrt(share)))
                   : count;
}

/// A circle's polynomials are trigonometric ones, and need so many more nodes.
inline constexpr int more_on_arcs = 3;

/// Calls `visit(x, weight)` at Gauss's nodes, or once if the interval is a point. The integrand
/// may go as the square root of the distance from `roots`. So between the nearest of those on
/// either side x is the sine of an angle, in which it is smooth.
template <std::invocable<double, double> Visit>
void for_each_node(double from, double to, int count, std::span<const double> roots, Visit visit) {
  if (from == to) return visit(from, 1);
  // Of the interval. A root that is nearer counts as on its end, and one that is farther does no
  // harm.
  constexpr double near = 1e-9, far = 20;
  const double length = to - from;
  double below = from - far * length, above = to + far * length;
  bool is_plain = true;
  for (const double root : roots) {
    if (root < below || root > above || (root > from + near * length && root < to - near * length))
      continue;
    root < from + length / 2 ? below = std::min(root, from) : above = std::max(root, to);
    is_plain = false;
  }
  const Quadrature& rule = gauss(count + (roots.empty() ? 0 : more_on_arcs));
  const double span = above - below;
  const auto angle_of = [&](double x) {
    return std::atan2(std::sqrt(x - below), std::sqrt(above - x));
  };
  const double first = is_plain ? 0 : angle_of(from), range = is_plain ? 0 : angle_of(to) - first;
  for (int i = 0; i < rule.size(); ++i) {
    const double along = (rule.nodes[i] + 1) / 2, angle = first + along * range;
    is_plain ? visit(from + along * length, length * rule.weights[i])
             : visit(below + span * std::pow(std::sin(angle), 2),
                     span * std::sin(2 * angle) * range * rule.weights[i]);
  }
}

/// Adds the product rule on a box, or on a face of one.
inline void add_product_rule(const Bounds& box, const Orders& counts, Rule& rule) {
  for_each_node(box.lower[0], box.upper[0], counts[0], {}, [&](double x, double u) {
    for_each_node(box.lower[1], box.upper[1], counts[1], {}, [&](double y, double v) {
      for_each_node(box.lower[2], box.upper[2], counts[2], {}, [&](double z, double w) {
        rule.add({x, y, z}, u * v * w);
      });
    });
  });
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
