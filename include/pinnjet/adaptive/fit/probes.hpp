// Residuals between the collocation nodes. A source narrower than their spacing leaves no trace in
// a fit, so each term is also evaluated at probes: the user's points, fresh ones, and points on the
// features that the scan found.
#pragma once

#include <pinnjet/adaptive/fit/indicators.hpp>
#include <pinnjet/adaptive/fit/start.hpp>
#include <pinnjet/adaptive/problem/switches.hpp>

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
      points.size() > 200);
  return groups;
}

class Probes {
 public:
  Probes(const Structure& structure, const PiecewiseField& field, const Workers& workers,
         const Numbers& scales)
      : structure_(structure), field_(field), workers_(workers), scales_(scales) {}

  /// Raises the indicator of a cell whose residual at a probe is far above that at its nodes.
  void check(std::vector<Indicator>& indicators) const {
    for (const LocatedTerm& term : structure_.terms) {
      if (term.kind == LocatedTerm::fixed || term.is_soft() || term.is_integral()) continue;
      if (term.kind == LocatedTerm::surface && structure_.dimension == 1) continue;
      std::vector<Finding> worst(field_.size());
      std::vector<Finding> findings = look(term, chosen(term));
      for (const Finding& finding : look(term, on_features(term))) findings.push_back(finding);
      for (const Finding& finding : findings) {
        // A point in a tile that was thought empty speaks against that tile.
        const int tile = field_.tree.nearest(finding.x, [](int) { return true; });
        const int k = term.is_equation() ? tile : finding.cell;
        if (finding.residual > worst[k].residual) worst[k] = finding;
      }
      for (int k = 0; k < field_.size(); ++k) {
        const Finding& finding = worst[k];
        if (finding.residual <= 100 * indicators[finding.cell].whole + 1e-13) continue;
        for (const int axis : narrow_axes(term, finding)) {
          indicators[k].rough[axis] = std::max(indicators[k].rough[axis], finding.residual / 4);
        }
        if (finding.residual / 4 < indicators[k].largest) continue;
        indicators[k].whole = indicators[k].largest =
            std::max(indicators[k].whole, finding.residual / 4);
        indicators[k].term = &term;
        indicators[k].peak = finding.x;
      }
    }
  }

 private:
  struct Finding {
    Place x{}, normal{};
    int cell = 0;
    double residual = 0;
  };

  /// The probes within the mesh. A thin slab has few, so it borrows places from other times.
  Points chosen(const LocatedTerm& term) const {
    const int time = structure_.time;
    if (time < 0) return term.probes;
    const Bounds& slab = field_.bounds();
    const Points& all = term.probes;
    std::vector<Index> rows;
    for (Index i = 0; i < all.size(); ++i) {
      const double t = all.coordinates(i, time);
      if (t >= slab.lower[time] && t <= slab.upper[time]) rows.push_back(i);
    }
    const bool lasts =
        std::all_of(term.patches.begin(), term.patches.end(), [&](const QuadraturePatch& patch) {
          return patch.bounds().width(time) > 0 && (patch.is_whole() || term.is_equation());
        });
    const Index native = std::ssize(rows);
    const Index wanted = structure_.dimension == 1 || !lasts ? 0 : term.is_equation() ? 384 : 32;
    Random random(std::bit_cast<std::uint64_t>(slab.upper[time]));
    while (std::ssize(rows) < wanted) rows.push_back(random.below(all.size()));
    Points points = all.select(rows);
    for (Index i = native; i < points.size(); ++i) {
      Place x = row_of(points.coordinates, i);
      x[time] = slab.at(time, random.uniform(-1, 1));
      if (term.bounds.holds(x) && (!term.is_equation() || term.holds(x))) {
        points.coordinates(i, time) = x[time];
      }
    }
    return points;
  }

  /// For each cell, points on some of the leaves of the term's partitions, and where an output is
  /// between two switches.
  Points on_features(const LocatedTerm& term) const {
    constexpr std::size_t most = 48;  // for a cell
    std::vector<Place> points, normals;
    for (const Cell& cell : field_.cells) {
      for (const Partition& partition : term.partitions) {
        const Bounds piece = cell.frame & partition.nodes[0].bounds;
        if (piece.is_empty()) continue;
        std::vector<std::pair<double, Place>> leaves;
        partition.overlapping(piece, [&](const Partition::Node& /*leaf*/, const Bounds& part) {
          leaves.emplace_back(part.share_of(piece), part.centre());
        });
        std::sort(leaves.begin(), leaves.end());
        const std::size_t stride = leaves.size() / most + 1;
        for (std::size_t k = 0; k < leaves.size() && leaves.size() > 1;
             k += k < most / 2 ? 1 : stride) {
          const QuadraturePatch::Spot spot = term.spot_at(leaves[k].second);
          if (!spot.real) continue;
          points.push_back(leaves[k].second);
          normals.push_back(spot.normal);
        }
      }
      if (!term.is_equation() || term.is_polynomial || !cell.is_live()) continue;
      for (const Band& band : bands_in(structure_, field_, term, cell.frame))
        points.push_back(band.middle);
    }
    normals.resize(points.size());
    return {matrix_of(points, structure_.dimension), matrix_of(normals, term.rows.normals)};
  }

  std::vector<Finding> look(const LocatedTerm& term, const Points& points) const {
    std::vector<Finding> findings;
    for (const Rows& rows : residuals_at(structure_, field_, workers_, scales_, term, points)) {
      Finding worst{.cell = rows.cells[0]};
      for (Index i = 0; i < rows.count(); ++i) {
        const double residual = std::abs(rows.residuals[i]) * rows.inverse_sizes[i];
        if (!is_finite(residual) || residual <= worst.residual) continue;
        const Index p = i % rows.size();
        worst = {rows.points[p], rows.normals.empty() ? Place{} : rows.normals[p], worst.cell,
                 residual};
      }
      if (worst.residual > 0) findings.push_back(worst);
    }
    return findings;
  }

  /// The axes along which the residual is gone a short way off, on one side at least.
  std::vector<int> narrow_axes(const LocatedTerm& term, const Finding& finding) const {
    const int d = structure_.dimension;
    const Bounds& frame = field_.cells[finding.cell].frame;
    const bool curved = std::count(finding.normal.begin(), finding.normal.end(), 0.0) < 2;
    std::vector<int> axes, fallback;
    for (int a = 0; a < d; ++a) {
      if (finding.normal[a] != 0) {
        if (curved) fallback.push_back(a);
        continue;
      }
      if (a != structure_.time || d == 1) fallback.push_back(a);
      double least = infinity;
      for (const double step : {-0.15, 0.15}) {
        Place x = finding.x;
        x[a] += step * frame.width(a);
        if (!frame.holds(x) || !term.bounds.holds(x) || (term.is_equation() && !term.holds(x)))
          continue;
        const auto seen =
            look(term, {matrix_of({x}, d), matrix_of({finding.normal}, term.rows.normals)});
        least = std::min(least, seen.empty() ? 0 : seen[0].residual);
      }
      if (least < 0.03 * finding.residual) axes.push_back(a);
    }
    return axes.empty() ? fallback : axes;
  }

  const Structure& structure_;
  const PiecewiseField& field_;
  const Workers& workers_;
  const Numbers& scales_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
