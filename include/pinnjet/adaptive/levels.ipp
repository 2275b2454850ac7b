// The definitions for levels.hpp.
#pragma once

#include <pinnjet/adaptive/control/run.hpp>
#include <pinnjet/adaptive/levels.hpp>

#include <algorithm>
#include <cstdio>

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
  const auto [modes, is_complete] = search.lowest(count);
  require(std::ssize(modes) == count, "lowest_levels found ", modes.size(), " of ", count,
          " levels; they must be real, and within the unknown's bounds");
  std::vector<Level> levels;
  for (const Mode& mode : modes) {
    SolveOptions own = options;
    own.seconds = std::max(options.seconds - search.seconds(), tiny) /
                  static_cast<double>(count - std::ssize(levels));
    unknowns.thetas[0] = mode.field->thetas()[0];
    Run run(equations, unknowns, own);
    Report report = run.polish(mode);
    levels.push_back({report.unknowns[0].value, run.field(), std::move(report)});
  }
  std::stable_sort(levels.begin(), levels.end(),
                   [](const Level& a, const Level& b) { return a.value < b.value; });
  if (!is_complete) {
    const std::string warning =
        "a lower level may have been missed: the boxes could not resolve every well in the time "
        "and memory allowed; allow more of them";
    if (!options.quiet) std::fprintf(stderr, "pinnjet: warning: %s\n", warning.c_str());
    for (Level& level : levels) level.report.warnings.push_back(warning);
  }
  return levels;
}

}  // namespace detail::inline PINNJET_ISA::boxes
}  // namespace pinnjet
