// Residuals between the collocation nodes. A source narrower than their spacing leaves no trace in
// a fit, so each term is also evaluated at probes: the user's points, and fresh random ones.
#pragma once

#include <pinnjet/adaptive/fit/indicators.hpp>
#include <pinnjet/adaptive/fit/start.hpp>

#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// A term's rows at given points, for outputs of the given sizes.
inline std::vector<Rows> residuals_at(const Structure& structure, const PiecewiseField& field,
                                      const Workers& workers, const Numbers& scales,
                                      const LocatedTerm& term, const Points& points) {
  if (points.size() == 0) return {};
  Collocation collocation(structure, field);
  collocation.scatter(term, points);
  std::vector<Rows> groups = rows_of(collocation, field, workers);
  workers.share(
      std::ssize(groups),
      [&](int /*worker*/, Index g) {
        groups[g].linearise(field.weights, structure.maps);
        groups[g].equilibrate(scales, 1);
      },
      2 * points.size() > threshold::parallel_weights);
  return groups;
}

/// Raises the error indicator of each cell whose residual at a probe is far above that at its
/// nodes.
inline void check_probes(const Structure& structure, const PiecewiseField& field,
                         const Workers& workers, const Numbers& scales,
                         std::vector<Indicator>& indicators) {
  constexpr double far_above = 100;   // a resolved residual peaks at a few times its mean
  constexpr double rounding = 1e-13;  // of an equilibrated residual
  constexpr double of_cell = 0.25;    // of a residual at one point, that counts for its cell
  const std::vector<Indicator> at_nodes = indicators;
  for (const LocatedTerm& term : structure.terms) {
    if (term.kind == LocatedTerm::fixed || term.is_soft() || term.is_integral()) continue;
    if (term.kind == LocatedTerm::surface && structure.dimension == 1) continue;
    for (const Rows& rows : residuals_at(structure, field, workers, scales, term, term.probes)) {
      for (Index i = 0; i < rows.count(); ++i) {
        const double residual = std::abs(rows.residuals[i]) * rows.inverse_sizes[i];
        if (!is_finite(residual) ||
            residual <= far_above * at_nodes[rows.cells[0]].whole + rounding)
          continue;
        const Place& x = rows.points[i % rows.size()];
        const Place normal = rows.normals.empty() ? Place{} : rows.normals[i % rows.size()];
        // The point may lie in a tile that was thought empty, and then that is halved.
        Indicator& own =
            indicators[term.is_equation() ? field.tree.nearest(x, [](int) { return true; })
                                          : rows.cells[0]];
        for (int a = 0; a < structure.dimension; ++a) {
          const bool is_along =
              std::abs(normal[a]) < 1 && (a != structure.time || structure.dimension == 1);
          if (is_along) own.rough[a] = std::max(own.rough[a], of_cell * residual);
        }
        if (of_cell * residual < own.largest) continue;
        own.whole = own.largest = std::max(own.whole, of_cell * residual);
        own.term = &term;
        own.peak = x;
      }
    }
  }
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
