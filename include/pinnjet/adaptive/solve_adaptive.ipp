// The definitions for solve_adaptive.hpp. The work goes on in control/run.hpp.
#pragma once

#include <pinnjet/adaptive/control/run.hpp>
#include <pinnjet/adaptive/solve_adaptive.hpp>

namespace pinnjet {
namespace detail::inline PINNJET_ISA::boxes {

PINNJET_API Attempt attempt(std::vector<Equations> equations, UnknownSet& unknowns,
                            const SolveOptions& options, std::vector<Hook> hooks) {
  require_non_negative("SolveOptions: tolerance", options.tolerance);
  require_positive("SolveOptions: seconds", options.seconds);
  for (const Equations& term : equations) {
    term.spec.require_exact();
    if (term.spec.integration) return {{}, term.spec.who() + " has an integral inside it"};
  }
  Run run(std::move(equations), unknowns, options);
  if (!run.obstacle().empty()) return {{}, run.obstacle()};
  Report report = run.solve(std::move(hooks));
  return {AdaptiveSolution{run.field(), std::move(report)}, ""};
}

}  // namespace detail::inline PINNJET_ISA::boxes
}  // namespace pinnjet
