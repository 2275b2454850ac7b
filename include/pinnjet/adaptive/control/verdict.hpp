// The warning that an answer deserves: where the trouble is, and what to try.
#pragma once

#include <pinnjet/adaptive/control/method.hpp>
#include <pinnjet/train/training.hpp>

#include <string>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// The outputs are counted first, and then the unknowns.
PINNJET_COLD inline std::string part_name(const Structure& structure, const UnknownSet& unknowns,
                                          Index part) {
  if (part >= structure.outputs)
    return text("unknown '", unknowns.declared[part - structure.outputs].name, "'");
  return structure.outputs == 1 ? "the solution" : text("output ", part);
}

PINNJET_COLD inline std::string free_parts(const Structure& structure, const SolverState& state,
                                           const UnknownSet& unknowns) {
  std::string names;
  for (int j = 0; j < std::ssize(state.is_free); ++j) {
    if (state.is_free[j] == 0) continue;
    names += names.empty() ? "" : " and ";
    names += part_name(structure, unknowns, j);
  }
  return names;
}

PINNJET_COLD inline std::string trouble(const Structure& structure, const SolverState& state) {
  if (state.place.is_empty()) return "";
  std::string words = "; the largest residual is that of ";
  words += state.term >= 0 ? structure.terms[state.term].spec.who() : "the start of a slab";
  for (int a = 0; a < structure.dimension; ++a) {
    words +=
        text(a == 0 ? ", in [" : " x [", state.place.lower[a], ", ", state.place.upper[a], "]");
  }
  return words;
}

/// Empty for an answer whose estimate is within `threshold::alarm` or the tolerance.
PINNJET_COLD inline std::string verdict(const Method& method, const UnknownSet& unknowns,
                                        double tolerance, Stop reason) {
  const Structure& structure = method.structure();
  const SolverState& state = method.state;
  if (state.has_free() && structure.has_readings()) {
    return text(
        "the problem has no unique solution: the readings do not determine ",
        free_parts(structure, state, unknowns),
        "; add readings of another kind or at other places, or a condition, or fix one of them");
  }
  bool drifts = false;
  for (int j = 0; j < structure.outputs; ++j) drifts = drifts || structure.drifts(j);
  const auto outputs = state.is_free.begin() + structure.outputs;
  const bool others = std::find(state.is_free.begin(), outputs, 0) != outputs;
  // Beside outputs that have run away, any change of another goes unnoticed.
  constexpr double met = 1e-5, undetermined = 0.5;  // a misfit, and an unknown's relative error
  const bool is_answer = state.misfit < met && (!others || state.error < threshold::far_off);
  if (state.has_free() && (is_answer || drifts)) {
    return text("the problem has no unique solution: ", free_parts(structure, state, unknowns),
                " can change while every residual stays all but zero; add the boundary or initial "
                "condition that is missing, or a value that fixes a constant",
                others && state.error < infinity
                    ? ". The other outputs have an estimated error of " + short_text(state.error)
                    : "");
  }
  const Inferred& inferred = state.inferred;
  if (inferred.excess == infinity && state.error <= std::max(threshold::alarm, tolerance))
    return too_few_readings(structure.terms[inferred.unexplained].spec.who());
  if (inferred.unexplained >= 0 && inferred.excess < infinity && state.error < infinity) {
    return "the answer may be wrong: " +
           unexplained_readings(structure.terms[inferred.unexplained].spec.who(), inferred.excess);
  }
  if (state.whole_error() <= std::max(threshold::alarm, tolerance)) return "";
  if (!state.has_free() && state.noise_error > state.error && inferred.excess < infinity) {
    const bool is_lost = state.noisiest >= structure.outputs && state.noise_error > undetermined;
    return text(is_lost ? "the readings do not determine " : "the readings' noise limits ",
                part_name(structure, unknowns, state.noisiest), ": its relative standard error is ",
                short_text(state.noise_error),
                "; take more or better readings, or accept that with a larger tolerance");
  }
  std::string words = "the answer may be wrong: ";
  if (state.not_finite >= 0) {
    words += structure.terms[state.not_finite].spec.who() + " or its slope is not finite";
    words += state.stuck_at < infinity
                 ? text(" beyond ", state.stuck_at, " on axis ", method.time())
                 : " at the first guess";
    return words + "; look for a division by zero, or the root or logarithm of a negative number";
  }
  if (state.stuck_at < infinity) {
    return text(words, "no solution was found beyond ", state.stuck_at, " on axis ", method.time(),
                trouble(structure, state),
                "; the solution may blow up or break there, so end the domain before that");
  }
  words += state.error < infinity && !state.has_free()
               ? "its estimated relative error is " + short_text(state.error)
               : "its error could not be estimated";
  words += trouble(structure, state);
  if (state.bytes_refused > 0) {
    return text(words, "; finer boxes would need ", std::ceil(state.bytes_refused / 1e6),
                " MB, so allow more with adaptive.memory, or make the domain smaller");
  }
  if (reason == Stop::requested) return words + "; the run was stopped early, so let it go on";
  if (reason == Stop::seconds) {
    return words +
           "; the time ran out, so allow more seconds, or look there for a jump or a singular "
           "point";
  }
  return words +
         "; more boxes do not help, so check that the terms agree with one another there, and that "
         "the problem has a solution";
}

/// The unknowns with their errors, and the readings' noise.
PINNJET_COLD inline void report_inference(const Structure& structure, const SolverState& state,
                                          const UnknownSet& unknowns, Report& report) {
  const Index count = std::ssize(unknowns.declared);
  Numbers covariance = state.error < infinity ? state.inferred.posterior.covariance : Numbers();
  for (Index k = 0; k < count && !covariance.empty(); ++k) {
    if (state.is_free[structure.outputs + k] != 0) covariance[k * (count + 1)] = infinity;
  }
  report.correlations = estimate_unknowns(unknowns, covariance, report.unknowns);
  for (const LocatedTerm& term : structure.terms) {
    const double* const estimated = &state.inferred.regularisation.noise[term.first_equation];
    const Matrix& given = term.spec.noise;
    const Index size = given.size() > 0 ? given.size() : term.count;
    const double* const sigmas = given.size() > 0 ? given.data() : estimated;
    if (given.size() == 0 && state.inferred.excess == infinity) continue;
    for (TermLoss& loss : report.terms) {
      if (term.kind != LocatedTerm::readings || loss.name != term.spec.name) continue;
      loss.noise = std::sqrt(dot(sigmas, sigmas, size) / static_cast<double>(size));
    }
  }
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
