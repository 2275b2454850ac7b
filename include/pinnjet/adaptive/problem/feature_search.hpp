// Scans each term's data before any fit, and records their jumps and bumps in the problem's
// `Structure`.
#pragma once

#include <pinnjet/adaptive/problem/structure.hpp>
#include <pinnjet/adaptive/problem/table_hints.hpp>

#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// The box around the points of some parameters. It is exact where the chart lies along the axes.
inline Bounds image_of(const scan::Chart& chart, const Bounds& cube, bool is_aligned) {
  Bounds image;
  image.include(chart.at(cube.lower));
  image.include(chart.at(cube.upper));
  for (int n = 0; !is_aligned && n < 9; ++n) {
    const int row = n / 3;
    image.include(chart.at({cube.at(0, n % 3 - 1), cube.at(1, row - 1), 0}));
  }
  return image;
}

class FeatureSearch {
 public:
  FeatureSearch(Structure& structure, const RoughSolution& solution, const Workers& workers,
                double tolerance)
      : structure_(structure), solution_(solution), workers_(workers), tolerance_(tolerance) {}

  PINNJET_COLD void run() {
    const auto booking = workers_.book(Activity::scan);
    for (LocatedTerm& term : structure_.terms) {
      if (term.kind != LocatedTerm::volume && term.kind != LocatedTerm::surface) continue;
      const FrozenResidual frozen(term, term.rows, solution_);
      const std::vector<scan::Chart> charts = scan::charts_of(term.spec.sampler);
      for (std::size_t k = 0; k < charts.size(); ++k) {
        if (frozen.varies(charts[k]))
          search(term, frozen, charts[k],
                 term.kind == LocatedTerm::surface ? &term.patches[k] : nullptr);
      }
    }
    structure_.features = Features(structure_.bounds, breaks_, bumps_);
    for (LocatedTerm& term : structure_.terms) {
      if (breaks_.empty() || term.is_on_given_points()) continue;
      std::vector<Index> rows;
      for (Index i = 0; i < term.probes.size(); ++i) {
        if (!structure_.features.is_on_jump(row_of(term.probes.coordinates, i))) rows.push_back(i);
      }
      if (2 * std::ssize(rows) > term.probes.size()) term.probes = term.probes.select(rows);
    }
  }

 private:
  /// A boundary's charts are its patches, and a volume has none of its own.
  PINNJET_COLD void search(LocatedTerm& term, const FrozenResidual& frozen,
                           const scan::Chart& chart, QuadraturePatch* patch) {
    const auto is_late = [this] { return workers_.is_late(); };
    Partitioner::Task task{
        .parameters = chart.parameters(),
        .sample = [&](Samples& samples) { frozen.sample(chart, samples); },
        .scan = Scanner(workers_.cpu(), is_late)(frozen, chart, solution_.widths),
        // The errors of ten thousand leaves then add up to a tenth of the tolerance.
        .negligible = 1e-2 * std::clamp(tolerance_, 1e-13, 1e-6),
        .is_late = is_late};
    TableHints(task).add();
    if (task.scan.hits.empty()) return;
    Partitioner found(std::move(task));
    if (found.partition.nodes.size() == 1) return;

    const bool is_aligned = patch == nullptr || patch->is_aligned();
    const Bounds cube = found.partition.nodes[0].bounds, whole = image_of(chart, cube, is_aligned);
    for (const Break& own : found.breaks) {
      const Bounds extent = image_of(chart, own.extent, is_aligned);
      for (int a = 0; a < structure_.dimension; ++a) {
        if (extent.width(a) == 0 && whole.width(a) > whole.slack(a))
          breaks_.push_back({a, extent, own.is_jump});
      }
    }
    // The parameter that moves each axis.
    std::array<int, max_dimension> parameters{-1, -1, -1};
    for (int k = 0; k < chart.parameters(); ++k) {
      Bounds edge{{}, {}};
      edge.upper[k] = 1;
      for (int a = 0; a < structure_.dimension; ++a) {
        if (image_of(chart, edge, is_aligned).width(a) > whole.slack(a)) parameters[a] = k;
      }
    }
    for (const Bump& own : found.bumps) {
      Bump& bump = bumps_.emplace_back(Bump{image_of(chart, own.bounds, is_aligned), {}});
      for (int a = 0; a < structure_.dimension; ++a)
        bump.axes[a] = parameters[a] >= 0 && (own.axes[parameters[a]] || !is_aligned);
      if (!is_aligned) square(bump);
    }
    if (!is_aligned) return patch->divide(found.partition);
    for (Partition::Node& node : found.partition.nodes) {
      node.bounds = image_of(chart, node.bounds, true);
      const Orders degrees = node.degrees;
      for (int a = 0; a < max_dimension; ++a)
        node.degrees[a] = parameters[a] >= 0 ? degrees[parameters[a]] : 0;
    }
    term.partitions.push_back(std::move(found.partition));
  }

  /// A piece of a curve may be thin along one axis only by its direction.
  void square(Bump& bump) const {
    double share = 0;
    for (int a = 0; a < structure_.dimension; ++a) {
      if (a != structure_.time) share = std::max(share, bump.bounds.width(a) / solution_.widths[a]);
    }
    for (int a = 0; a < structure_.dimension; ++a) {
      const double more = (share * solution_.widths[a] - bump.bounds.width(a)) / 2;
      bump.bounds.lower[a] -= a != structure_.time ? more : 0;
      bump.bounds.upper[a] += a != structure_.time ? more : 0;
    }
  }

  Structure& structure_;
  const RoughSolution& solution_;
  const Workers& workers_;
  double tolerance_;
  std::vector<Break> breaks_;
  std::vector<Bump> bumps_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
