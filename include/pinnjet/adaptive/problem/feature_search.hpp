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
  const auto include = [&](const Place& u) { image.include(place_of(chart.at(tuple_of(u)))); };
  include(cube.lower);
  include(cube.upper);
  for (int n = 0; !is_aligned && n < 3 * 3; ++n) include(cube.lattice_point(n, 3, 2));
  return image;
}

class FeatureSearch {
 public:
  FeatureSearch(Structure& structure, const RoughSolution& solution, const Workers& workers,
                double tolerance)
      : structure_(structure), solution_(solution), workers_(workers), tolerance_(tolerance) {}

  PINNJET_COLD void run() {
    for (LocatedTerm& term : structure_.terms) add(term);
    finish();
  }

  /// Scans one term, which need not be among the structure's.
  PINNJET_COLD void add(LocatedTerm& term) {
    const auto booking = workers_.book(Activity::scan);
    if (term.kind != LocatedTerm::volume && term.kind != LocatedTerm::surface) return;
    const FrozenResidual frozen(term, term.rows, solution_, term.embedding.get());
    const std::vector<scan::Chart> charts = scan::charts_of(term.spec.sampler);
    for (std::size_t k = 0; k < charts.size(); ++k) {
      if (frozen.varies(charts[k]))
        search(term, frozen, charts[k],
               term.kind == LocatedTerm::surface ? &term.patches[k] : nullptr);
    }
  }

  /// Gives the structure all that was found.
  PINNJET_COLD void finish() {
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
  /// Scans one chart of a term, and carries what it finds from the chart's unit cube into space.
  /// `patch` is the same piece of a boundary, and null for a volume.
  PINNJET_COLD void search(LocatedTerm& term, const FrozenResidual& frozen,
                           const scan::Chart& chart, QuadraturePatch* patch) {
    // The errors of a hundred leaves then add up to a tenth of the tolerance.
    constexpr double of_tolerance = 1e-2, tightest = 1e-13, loosest = 1e-6;
    const auto is_late = [this] { return workers_.is_late(); };
    Partitioner::Task task{.parameters = chart.parameters(),
                           .sample = [&](Samples& samples) { frozen.sample(chart, samples); },
                           .scan = Scanner(workers_.cpu(), is_late)(
                               frozen, chart, tuple_of(structure_.bounds.widths())),
                           .negligible = of_tolerance * std::clamp(tolerance_, tightest, loosest),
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
    }
    for (Partition::Node& node : found.partition.nodes) {
      for (double* u : {&node.bounds.lower[0], &node.bounds.upper[0]})
        *u *= chart.is_squared && !is_aligned ? *u : 1;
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

  Structure& structure_;
  const RoughSolution& solution_;
  const Workers& workers_;
  double tolerance_;
  std::vector<Break> breaks_;
  std::vector<Bump> bumps_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
