// The last word of both solvers on a problem whose conditions are too few, or contradict each
// other.
#pragma once

#include <pinnjet/pde/equations.hpp>
#include <pinnjet/train/training.hpp>

#include <functional>
#include <string>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA {

/// The answer's outputs at some points, a row each.
using Predictor = std::function<Matrix(const Matrix&)>;

/// Takes a solver's report and its warning, if any. Corrects the first, and returns the warning
/// that the answer deserves. `terms` are those of `loss`, or its first.
/// An answer `by_lines` is periodic by its nature, and meets its constraints at once after a sudden
/// start, so neither its pairs nor its initial values can be too many.
std::string review_conditions(const std::vector<Equations>& terms, TermSet& loss,
                              const Predictor& predict, Report& report, std::string warning,
                              bool by_lines = false);

}  // namespace pinnjet::detail::inline PINNJET_ISA

#if !defined(PINNJET_COMPILED_CPU)
#include <pinnjet/solve/condition_review.ipp>
#endif
