// One call from a problem to an answer with an error estimate. docs/adaptive.md has the method.
#pragma once

#include <pinnjet/adaptive/field.hpp>
#include <pinnjet/train/solve.hpp>

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace pinnjet {
inline namespace PINNJET_ISA {

struct [[nodiscard]] AdaptiveSolution {
  AdaptiveField field;
  Report report;
};

}  // namespace PINNJET_ISA

namespace detail::inline PINNJET_ISA::boxes {

/// A solution, or why boxes do not suit the problem and how long it took to see that.
struct Attempt {
  std::optional<AdaptiveSolution> solution;
  std::string obstacle;
  double seconds;
};

Attempt attempt(std::vector<Equations> equations, UnknownSet& unknowns, const SolveOptions& options,
                std::vector<Hook> hooks);

}  // namespace detail::inline PINNJET_ISA::boxes

inline namespace PINNJET_ISA {

/// Tiles the domain with boxes of small Gaussian networks, and refines them until the estimated
/// relative error, `report.error`, is within the tolerance or the time is up. The unknowns' values
/// are left in the problem. Where boxes do not suit, this is `solve`, and the report says so.
template <LossTerm... Terms, Callback... Callbacks>
AdaptiveSolution solve_adaptive(Problem<Terms...>& problem, const SolveOptions& options = {},
                                Callbacks&&... callbacks) {
  return detail::ending_all_ranks_on_error([&]() -> AdaptiveSolution {
    auto [solution, obstacle, seconds] =
        detail::boxes::attempt(detail::equations_of(problem), unknowns_of(problem), options,
                               {detail::hook_for(callbacks)...});
    if (solution) return std::move(*solution);
    SolveOptions rest = options;
    if (ranks().size == 1) rest.seconds = std::max(options.seconds - seconds, options.seconds / 2);
    auto [network, report] = detail::solve<Cpu>(problem, rest, callbacks...);
    const std::string why = "one network in place of boxes, since " + obstacle;
    report.description = why + "; " + report.description;
    report.message += " (" + why + ")";
    return {detail::boxes::fallback_field(std::move(network), detail::equations_of(problem),
                                          options.seed),
            std::move(report)};
  });
}

/// The same for a problem that is a temporary.
template <LossTerm... Terms, Callback... Callbacks>
AdaptiveSolution solve_adaptive(Problem<Terms...>&& problem, const SolveOptions& options = {},
                                Callbacks&&... callbacks) {
  return pinnjet::solve_adaptive(problem, options, callbacks...);
}

}  // namespace PINNJET_ISA
}  // namespace pinnjet

#if !defined(PINNJET_COMPILED_CPU)
#include <pinnjet/adaptive/solve_adaptive.ipp>
#endif
