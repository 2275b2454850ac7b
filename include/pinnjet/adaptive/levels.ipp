// The definitions for levels.hpp.
#pragma once

#include <pinnjet/adaptive/levels.hpp>
#include <pinnjet/adaptive/run.hpp>

#include <algorithm>

namespace pinnjet {
namespace detail::inline PINNJET_ISA::boxes {

PINNJET_API std::vector<Level> levels_of(const std::vector<Equations>& equations,
                                         UnknownSet& unknowns, int count,
                                         const SolveOptions& options) {
  require_at_least("lowest_levels: count", count, 1);
  require_positive("SolveOptions: seconds", options.seconds);
  require(ranks().size == 1,
          "lowest_levels runs on one rank; give each rank a communicator of its own");
  Run search(equations, unknowns, options);
  std::vector<Level> levels;
  for (const Mode& mode : search.lowest(count)) {
    SolveOptions own = options;
    own.seconds = std::max(options.seconds - search.seconds(), 1e-3) /
                  static_cast<double>(count - std::ssize(levels));
    own.start = starting_from(AdaptiveField(Slabs{{mode.mosaic}}));
    unknowns.thetas[0] = mode.mosaic->thetas()[0];
    auto [field, report] = attempt(equations, unknowns, own, {}).solution.value();
    levels.push_back({report.unknowns[0].value, std::move(field), std::move(report)});
  }
  return levels;
}

}  // namespace detail::inline PINNJET_ISA::boxes
}  // namespace pinnjet
