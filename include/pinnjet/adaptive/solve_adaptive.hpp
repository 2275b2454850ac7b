// One call from a problem to an answer with an error estimate. docs/method.md has the method.
#pragma once

#include <pinnjet/adaptive/field.hpp>
#include <pinnjet/pde/runtime_term.hpp>
#include <pinnjet/solve/solve.hpp>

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

inline constexpr const char* to_save_memory =
    "use fewer points or readings, or set adaptive.memory";

/// A solution, or why boxes do not suit the problem. `attempt` is in solve_adaptive.ipp.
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
template <LossTerm First, LossTerm... Rest, Callback... Callbacks>
AdaptiveSolution solve_adaptive(Problem<First, Rest...>& problem, const SolveOptions& options = {},
                                Callbacks&&... callbacks) {
  return detail::ending_all_ranks_on_error(
      detail::boxes::to_save_memory, [&]() -> AdaptiveSolution {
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
template <LossTerm First, LossTerm... Rest, Callback... Callbacks>
AdaptiveSolution solve_adaptive(Problem<First, Rest...>&& problem, const SolveOptions& options = {},
                                Callbacks&&... callbacks) {
  return pinnjet::solve_adaptive(problem, options, callbacks...);
}

/// The same for terms that are known only at run time. The unknowns' values are in the report.
template <Callback... Callbacks>
AdaptiveSolution solve_adaptive(const std::vector<RuntimeTerm>& terms,
                                const SolveOptions& options = {}, Callbacks&&... callbacks) {
  return detail::ending_all_ranks_on_error(detail::boxes::to_save_memory, [&] {
    auto [equations, unknowns] = detail::RuntimeProblem(terms);
    auto [solution, obstacle] = detail::boxes::attempt(std::move(equations), unknowns, options,
                                                       {detail::hook_for(callbacks)...});
    if (!solution) detail::fail("run-time terms need boxes, but ", obstacle);
    return std::move(*solution);
  });
}

}  // namespace PINNJET_ISA
}  // namespace pinnjet

#if !defined(PINNJET_COMPILED_CPU)
#include <pinnjet/adaptive/solve_adaptive.ipp>
#endif
