// One call from a problem to an answer with an error estimate. docs/adaptive.md has the method.
#pragma once

#include <pinnjet/adaptive/field.hpp>
#include <pinnjet/solve/solve.hpp>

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

/// A solution, or why boxes do not suit the problem.
struct Attempt {
  std::optional<AdaptiveSolution> solution;
  std::string obstacle;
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
  constexpr const char* to_save_memory = "use fewer points or readings, or set adaptive.memory";
  return detail::ending_all_ranks_on_error(to_save_memory, [&]() -> AdaptiveSolution {
    const detail::SolveCall call{.options = options, .is_fallback = true};
    auto [solution, obstacle] =
        detail::boxes::attempt(detail::equations_of(problem), unknowns_of(problem), options,
                               {detail::hook_for(callbacks)...});
    if (solution) return std::move(*solution);
    auto [network, report] = detail::solve<Cpu>(problem, call, callbacks...);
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
