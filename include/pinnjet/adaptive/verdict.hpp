// The warning that an answer deserves: where the trouble is, and what to try.
#pragma once

#include <pinnjet/adaptive/passes.hpp>

#include <string>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

PINNJET_COLD inline std::string free_parts(const Survey& survey, const Standing& standing,
                                           const UnknownSet& unknowns) {
  std::string names;
  for (int j = 0; j < std::ssize(standing.is_free); ++j) {
    if (standing.is_free[j] == 0) continue;
    names += names.empty() ? "" : " and ";
    names += j >= survey.outputs
                 ? text("unknown '", unknowns.declared[j - survey.outputs].name, "'")
             : survey.outputs == 1 ? "the solution"
                                   : text("output ", j);
  }
  return names;
}

PINNJET_COLD inline std::string trouble(const Survey& survey, const Standing& standing) {
  if (standing.place.is_empty()) return "";
  std::string words = "; the largest residual is that of ";
  words += standing.term >= 0 ? survey.terms[standing.term].spec.who() : "the start of a slab";
  for (int a = 0; a < survey.dimension; ++a) {
    words += text(a == 0 ? ", in [" : " x [", standing.place.lower[a], ", ",
                  standing.place.upper[a], "]");
  }
  return words;
}

/// Empty for an answer whose estimate is at most 1e-3, or within the tolerance.
PINNJET_COLD inline std::string verdict(const Survey& survey, const Standing& standing,
                                        const UnknownSet& unknowns, double tolerance, Stop reason) {
  if (standing.has_free() && standing.misfit < 1e-5) {
    const auto outputs = standing.is_free.begin() + survey.outputs;
    const bool others = std::find(standing.is_free.begin(), outputs, 0) != outputs;
    return text("the problem has no unique solution: ", free_parts(survey, standing, unknowns),
                " can change while every residual stays all but zero; add the boundary or initial "
                "condition that is missing, or a value that fixes a constant",
                others
                    ? ". The other outputs have an estimated error of " + short_text(standing.error)
                    : "");
  }
  if (!standing.has_free() && standing.error <= std::max(1e-3, tolerance)) return "";
  std::string words = "the answer may be wrong: ";
  if (standing.not_finite >= 0) {
    words += survey.terms[standing.not_finite].spec.who() + " or its slope is not finite";
    words += standing.stuck_at < infinity
                 ? text(" beyond ", standing.stuck_at, " on axis ", survey.time)
                 : " at the first guess";
    return words + "; look for a division by zero, or the root or logarithm of a negative number";
  }
  if (standing.stuck_at < infinity) {
    return text(words, "no solution was found beyond ", standing.stuck_at, " on axis ", survey.time,
                trouble(survey, standing),
                "; the solution may blow up or break there, so end the domain before that");
  }
  words += standing.error < infinity && !standing.has_free()
               ? "its estimated relative error is " + short_text(standing.error)
               : "its error could not be estimated";
  words += trouble(survey, standing);
  if (standing.bytes_refused > 0) {
    return text(words, "; finer boxes would need ", std::ceil(standing.bytes_refused / 1e6),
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

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
