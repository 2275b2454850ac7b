// What an element's quadrature says of it: its volume, the trace constant that scales its faces'
// penalties, and how far the rule of a cut element can be trusted.
#pragma once

#include <pinnjet/adaptive/cutting/surfaces.hpp>
#include <pinnjet/adaptive/galerkin/face.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// Across a gap that `Slits` has left.
inline bool faces_itself(const Element& element, const Surfaces& surfaces, const Place& x,
                         const Place& outwards) {
  double depth = 0;  // of the frame, along the normal
  for (int a = 0; a < surfaces.dimension; ++a)
    depth += element.frame.width(a) * std::abs(outwards[a]);
  for (const double narrow : {0.1, 0.01}) {
    const Place beyond = moved(x, narrow * depth, outwards);
    if (element.frame.holds(beyond) && surfaces.shape_at(beyond) == element.material) return true;
  }
  return false;
}

/// Finds an element's volume. A cut one also gets its modes, its trace constant by the power
/// method, and a check of its quadrature by the divergence theorem.
inline void measure_element(Element& element, const std::vector<Face>& faces,
                            const Surfaces& surfaces, ModeTables& tables) {
  constexpr int rounds = 20, among = 3;  // of so many points, one looks for a gap
  constexpr double whole_trace = 1.25;   // of a box, for modes of a total degree
  element.volume = std::accumulate(element.rule.weights.begin(), element.rule.weights.end(), 0.0);
  element.trace = whole_trace;
  if (!element.is_cut) return;
  orthonormalise(element, tables);
  const Index n = element.set->size();
  const Dense moments(n, n);
  Place closure{}, volumes{};
  double area = 0;
  for (const auto& [f, side] : element.faces) {
    const Rule& rule = faces[f].rule_of(side);
    add_moments(
        element, rule, tables,
        [&](Index p) { return 1 / element.steepness(rule.normals[p]) / element.volume; }, moments);
    for (Index p = 0; p < rule.size(); ++p) {
      area += rule.weights[p];
      if (p % among == 0 && faces_itself(element, surfaces, rule.points[p],
                                         moved({}, side == 0 ? 1 : -1, rule.normals[p])))
        element.is_bridge = true;
      for (int a = 0; a < surfaces.dimension; ++a) {
        const double flow = (side == 0 ? 1 : -1) * rule.weights[p] * rule.normals[p][a];
        closure[a] += flow;
        volumes[a] += flow * element.frame.xi(a, rule.points[p][a]);
      }
    }
  }
  for (int a = 0; a < surfaces.dimension; ++a) {
    const double defect =
        std::hypot(closure[a], volumes[a] - 2 * element.volume / element.frame.width(a));
    element.doubt = std::max(element.doubt, defect / area);
  }
  Numbers v(n, 1);
  for (int round = 0; round < rounds; ++round) {
    Numbers next(n);
    add_product(1 / std::sqrt(dot(v, v)), moments.part(0, 0, n, n), v.data(), next.data());
    v.swap(next);
  }
  element.trace = std::sqrt(dot(v, v));
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
