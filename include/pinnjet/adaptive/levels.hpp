// The lowest levels of an eigenvalue problem.
#pragma once

#include <pinnjet/adaptive/solve_adaptive.hpp>

#include <vector>

namespace pinnjet {
inline namespace PINNJET_ISA {

struct Level {
  double value;
  AdaptiveField field;
  Report report;
};

}  // namespace PINNJET_ISA

namespace detail::inline PINNJET_ISA::boxes {

std::vector<Level> levels_of(const std::vector<Equations>& equations, UnknownSet& unknowns,
                             int count, const SolveOptions& options);

}  // namespace detail::inline PINNJET_ISA::boxes

inline namespace PINNJET_ISA {

/// The `count` lowest eigenvalues with their functions, in rising order. The problem has one
/// unknown, the eigenvalue; equations and conditions that are linear and homogeneous in the
/// solution; and an integral condition that fixes its size. `options.seconds` is for all levels
/// together.
template <LossTerm First, LossTerm... Rest>
[[nodiscard]] std::vector<Level> lowest_levels(Problem<First, Rest...> problem, int count,
                                               const SolveOptions& options = {}) {
  return detail::boxes::levels_of(detail::equations_of(problem), unknowns_of(problem), count,
                                  options);
}

/// The same for terms that are known only at run time.
template <std::same_as<RuntimeTerm> Each = RuntimeTerm>
[[nodiscard]] std::vector<Level> lowest_levels(const std::vector<Each>& terms, int count,
                                               const SolveOptions& options = {}) {
  detail::RuntimeProblem problem(terms);
  return detail::boxes::levels_of(problem.equations, problem.unknowns, count, options);
}

}  // namespace PINNJET_ISA
}  // namespace pinnjet

#if !defined(PINNJET_COMPILED_CPU)
#include <pinnjet/adaptive/levels.ipp>
#endif
