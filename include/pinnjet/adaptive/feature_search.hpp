// Scans each term's data before any fit, and tells the survey what is narrow in them.
#pragma once

#include <pinnjet/adaptive/survey.hpp>
#include <pinnjet/adaptive/table_hints.hpp>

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
  FeatureSearch(Survey& survey, const RoughSolution& solution, const Crew& crew, double tolerance)
      : survey_(survey), solution_(solution), crew_(crew), tolerance_(tolerance) {}

  PINNJET_COLD void run() {
    for (Subject& term : survey_.terms) {
      if (term.kind != Subject::volume && term.kind != Subject::surface) continue;
      const FrozenResidual frozen(term, term.rows, solution_);
      const std::vector<scan::Chart> charts = scan::charts_of(term.spec.sampler);
      for (std::size_t k = 0; k < charts.size(); ++k) {
        if (frozen.varies(charts[k]))
          search(term, frozen, charts[k],
                 term.kind == Subject::surface ? &term.sheets[k] : nullptr);
      }
    }
    survey_.features = Features(survey_.bounds, breaks_, bumps_);
    for (Subject& term : survey_.terms) {
      if (breaks_.empty() || term.is_on_given_points()) continue;
      std::vector<Index> rows;
      for (Index i = 0; i < term.witnesses.size(); ++i) {
        if (!survey_.features.is_on_jump(row_of(term.witnesses.coordinates, i))) rows.push_back(i);
      }
      if (2 * std::ssize(rows) > term.witnesses.size())
        term.witnesses = term.witnesses.select(rows);
    }
  }

 private:
  /// A boundary's charts are its sheets, and a volume has none of its own.
  PINNJET_COLD void search(Subject& term, const FrozenResidual& frozen, const scan::Chart& chart,
                           Sheet* sheet) {
    const auto is_late = [this] { return crew_.is_late(); };
    Partitioner::Task task{
        .parameters = chart.parameters(),
        .sample = [&](Samples& samples) { frozen.sample(chart, samples); },
        .scan = Scanner(crew_.cpu(), is_late)(frozen, chart, solution_.widths),
        // The errors of ten thousand leaves then add up to a tenth of the tolerance.
        .negligible = 1e-2 * std::clamp(tolerance_, 1e-13, 1e-6),
        .is_late = is_late};
    TableHints(task).add();
    if (task.scan.hits.empty()) return;
    Partitioner found(std::move(task));
    if (found.partition.nodes.size() == 1) return;

    const bool is_aligned = sheet == nullptr || sheet->is_aligned();
    const Bounds cube = found.partition.nodes[0].bounds, whole = image_of(chart, cube, is_aligned);
    for (const Break& own : found.breaks) {
      const Bounds extent = image_of(chart, own.extent, is_aligned);
      for (int a = 0; a < survey_.dimension; ++a) {
        if (extent.width(a) == 0 && whole.width(a) > whole.slack(a))
          breaks_.push_back({a, extent, own.is_jump});
      }
    }
    // The parameter that moves each axis.
    std::array<int, max_dimension> parameters{-1, -1, -1};
    for (int k = 0; k < chart.parameters(); ++k) {
      Bounds edge{{}, {}};
      edge.upper[k] = 1;
      for (int a = 0; a < survey_.dimension; ++a) {
        if (image_of(chart, edge, is_aligned).width(a) > whole.slack(a)) parameters[a] = k;
      }
    }
    for (const Bump& own : found.bumps) {
      Bump& bump = bumps_.emplace_back(Bump{image_of(chart, own.bounds, is_aligned), {}});
      for (int a = 0; a < survey_.dimension; ++a)
        bump.axes[a] = parameters[a] >= 0 && (own.axes[parameters[a]] || !is_aligned);
      if (!is_aligned) square(bump);
    }
    if (!is_aligned) return sheet->divide(found.partition);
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
    for (int a = 0; a < survey_.dimension; ++a) {
      if (a != survey_.time) share = std::max(share, bump.bounds.width(a) / solution_.widths[a]);
    }
    for (int a = 0; a < survey_.dimension; ++a) {
      const double more = (share * solution_.widths[a] - bump.bounds.width(a)) / 2;
      bump.bounds.lower[a] -= a != survey_.time ? more : 0;
      bump.bounds.upper[a] += a != survey_.time ? more : 0;
    }
  }

  Survey& survey_;
  const RoughSolution& solution_;
  const Crew& crew_;
  double tolerance_;
  std::vector<Break> breaks_;
  std::vector<Bump> bumps_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
