// One call from a problem to an answer with an error estimate. docs/adaptive.md has the method.
#pragma once

#include <pinnjet/adaptive/run.hpp>
#include <pinnjet/train/solve.hpp>

#include <algorithm>
#include <memory>
#include <utility>

namespace pinnjet {
inline namespace PINNJET_ISA {

struct [[nodiscard]] AdaptiveSolution {
  AdaptiveField field;
  Report report;
};

/// Tiles the domain with boxes of small Gaussian networks, and refines them until the estimated
/// relative error, `report.error`, is within the tolerance or the time is up. The unknowns' values
/// are left in the problem. Where boxes do not suit, this is `solve`, and the report says so.
template <LossTerm... Terms, Callback... Callbacks>
AdaptiveSolution solve_adaptive(Problem<Terms...>& problem, const SolveOptions& options = {},
                                Callbacks&&... callbacks) {
  return detail::ending_all_ranks_on_error([&]() -> AdaptiveSolution {
    detail::require_non_negative("SolveOptions: tolerance", options.tolerance);
    detail::require_positive("SolveOptions: seconds", options.seconds);
    detail::boxes::Run run(detail::boxes::equations_of(problem), unknowns_of(problem), options);
    if (run.obstacle().empty()) {
      Report report = run.solve({detail::hook_for(callbacks)...});
      return {AdaptiveField(run.slabs()), std::move(report)};
    }
    SolveOptions rest = options;
    if (ranks().size == 1)
      rest.seconds = std::max(options.seconds - run.seconds(), options.seconds / 2);
    auto [network, report] = detail::solve<Cpu>(problem, rest, callbacks...);
    const std::string why = "one network in place of boxes, since " + run.obstacle();
    report.description = why + "; " + report.description;
    report.message += " (" + why + ")";
    return {AdaptiveField(std::make_shared<const AdaptiveField::Fallback>(std::move(network))),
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
