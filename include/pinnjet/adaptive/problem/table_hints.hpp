// The nodes of the tables behind a term's data, in the parameters of a chart.
#pragma once

#include <pinnjet/adaptive/problem/partitioner.hpp>
#include <pinnjet/geometry/lookups.hpp>

#include <optional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// A table's coordinate is origin + slope · u[parameter]. A slope of 0 means that it is constant.
struct TableAxis {
  int parameter = 0;
  double origin = 0, slope = 0;

  double parameter_at(double x) const { return (x - origin) / slope; }
};

/// A `Tabulated` records its lookups on request. That shows which tables a term's data read, and
/// at which coordinates, without any word from the user.
class TableHints {
 public:
  /// Watches the lookups at a point, at one step from it along each parameter, and at a step along
  /// all of them, which shows whether a coordinate is linear.
  PINNJET_COLD explicit TableHints(Partitioner::Task& task) : task_(task) {
    constexpr int tries = 16;
    Random random;
    for (int attempt = 0; attempt < tries && std::ssize(seen_) < task.parameters + 2; ++attempt) {
      for (int k = 0; k < task.parameters; ++k) base_[k] = random.uniform(0, 1 - 2 * step);
      seen_.clear();
      for (int n = 0; n == std::ssize(seen_) && n < task.parameters + 2; ++n) {
        Place u = base_;
        for (int k = 0; k < task.parameters; ++k)
          u[k] += n == k + 1 ? step : n > task.parameters ? 2 * step : 0;
        watch(u);
      }
    }
  }

  /// Gives the task the tables' ticks, and a hit at each of their peaks.
  PINNJET_COLD void add() const {
    std::vector<Place> peaks;
    for (std::size_t i = 0; std::ssize(seen_) == task_.parameters + 2 && i < seen_[0].size(); ++i) {
      const geo::TableNodes& table = *seen_[0][i].table;
      const std::size_t dimension = table.ticks.size();
      std::vector<Place> own(table.peaks.size() / dimension, base_);
      for (std::size_t j = 0; j < dimension; ++j) {
        const std::optional<TableAxis> axis = axis_of(i, j);
        if (!axis) own.clear();
        if (!axis || axis->slope == 0) continue;
        for (std::size_t n = 0; n < own.size(); ++n)
          own[n][axis->parameter] = axis->parameter_at(table.peaks[n * dimension + j]);
        for (std::size_t n = 0; table.is_grid && n < table.ticks[j].size(); ++n)
          task_.ticks[axis->parameter].push_back(axis->parameter_at(table.ticks[j][n]));
      }
      std::copy_if(own.begin(), own.end(), std::back_inserter(peaks), [](const Place& u) {
        return Bounds{{}, {1, 1, 1}}.holds(u);
      });
    }
    for (Numbers& ticks : task_.ticks) std::sort(ticks.begin(), ticks.end());
    if (!peaks.empty()) add_hits(peaks);
  }

 private:
  static constexpr double step = 0.01, rounding = 1e-9;  // of a parameter, and of such a step

  void watch(const Place& u) {
    std::vector<geo::Lookup> made;
    Samples samples{Matrix(1, task_.parameters)};
    std::copy_n(u.begin(), task_.parameters, samples.u.data());
    const std::unique_ptr<decltype(made), void (*)(decltype(made)*)> watching(
        geo::lookups = &made, [](decltype(made)*) { geo::lookups = nullptr; });
    task_.sample(samples);
    const auto same = [](const geo::Lookup& a, const geo::Lookup& b) { return a.table == b.table; };
    if (samples.inside[0] != 0 &&
        (seen_.empty() ||
         std::equal(made.begin(), made.end(), seen_[0].begin(), seen_[0].end(), same)))
      seen_.push_back(made);
  }

  std::optional<TableAxis> axis_of(std::size_t lookup, std::size_t j) const {
    const auto change = [&](int n) { return seen_[n][lookup].x[j] - seen_[0][lookup].x[j]; };
    TableAxis axis;
    for (int k = 0; k < task_.parameters; ++k) {
      if (change(k + 1) == 0) continue;
      const double twice = change(task_.parameters + 1);
      if (axis.slope != 0 || std::abs(twice - 2 * change(k + 1)) > rounding * std::abs(twice))
        return {};
      axis = {k, seen_[0][lookup].x[j] - twice / (2 * step) * base_[k], twice / (2 * step)};
    }
    return axis;
  }

  /// The scan may have met none of the peaks, and then knows nothing of the data's size.
  void add_hits(const std::vector<Place>& peaks) const {
    constexpr double least_height = 1e-4;  // against the variation
    Samples samples{Matrix(std::ssize(peaks) + 1, task_.parameters)};
    for (Index i = 0; i < samples.u.rows(); ++i) {
      for (int k = 0; k < task_.parameters; ++k)
        samples.u(i, k) = (i > 0 ? peaks[i - 1] : base_)[k];
    }
    task_.sample(samples);
    std::vector<Hit> hits;
    for (Index i = 1; i < samples.u.rows(); ++i) {
      for (int column = 0; column < samples.values.cols(); ++column) {
        const double height = std::abs(samples.values(i, column) - samples.values(0, column));
        if (samples.inside[i] == 0 || !is_finite(height) || height == 0) continue;
        double& variation = task_.scan.variations[column];
        variation = std::max(variation, height / scan::finest_lattice);
        hits.push_back({{tuple_of(peaks[i - 1]), {}, 1}, column, least_height * variation});
      }
    }
    task_.scan.hits.insert(task_.scan.hits.begin(), hits.begin(), hits.end());
  }

  Partitioner::Task& task_;
  Place base_{};
  std::vector<std::vector<geo::Lookup>> seen_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
