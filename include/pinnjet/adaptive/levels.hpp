// The lowest levels of an eigenvalue problem.
#pragma once

#include <pinnjet/adaptive/solve_adaptive.hpp>

#include <algorithm>
#include <utility>
#include <vector>

namespace pinnjet {
inline namespace PINNJET_ISA {

struct Level {
  double value;
  AdaptiveField field;
  Report report;
};

/// The `count` lowest eigenvalues with their functions, in rising order. The problem has one
/// unknown, the eigenvalue; equations and conditions that are linear and homogeneous in the
/// solution; and an integral condition that fixes its size. `options.seconds` is for all levels
/// together.
template <LossTerm... Terms>
[[nodiscard]] std::vector<Level> lowest_levels(Problem<Terms...> problem, int count,
                                               const SolveOptions& options = {}) {
  detail::require_at_least("lowest_levels: count", count, 1);
  detail::require_positive("SolveOptions: seconds", options.seconds);
  detail::require(ranks().size == 1,
                  "lowest_levels runs on one rank; give each rank a communicator of its own");
  detail::boxes::Run search(detail::boxes::equations_of(problem), unknowns_of(problem), options);
  std::vector<Level> levels;
  for (const detail::boxes::Mode& mode : search.lowest(count)) {
    SolveOptions own = options;
    own.seconds = std::max(options.seconds - search.seconds(), 1e-3) /
                  static_cast<double>(count - std::ssize(levels));
    own.start = starting_from(AdaptiveField(detail::boxes::Slabs{{mode.mosaic}}));
    unknowns_of(problem).thetas[0] = mode.mosaic->thetas()[0];
    auto [field, report] = solve_adaptive(problem, own);
    levels.push_back({report.unknowns[0].value, std::move(field), std::move(report)});
  }
  return levels;
}

}  // namespace PINNJET_ISA
}  // namespace pinnjet
