// The warning that an answer deserves: where the trouble is, and what to try.
#pragma once

#include <pinnjet/adaptive/passes.hpp>
#include <pinnjet/train/training.hpp>

#include <string>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// The outputs are counted first, and then the unknowns.
PINNJET_COLD inline std::string part_name(const Survey& survey, const UnknownSet& unknowns,
                                          Index part) {
  if (part >= survey.outputs)
    return text("unknown '", unknowns.declared[part - survey.outputs].name, "'");
  return survey.outputs == 1 ? "the solution" : text("output ", part);
}

PINNJET_COLD inline std::string free_parts(const Survey& survey, const Standing& standing,
                                           const UnknownSet& unknowns) {
  std::string names;
  for (int j = 0; j < std::ssize(standing.is_free); ++j) {
    if (standing.is_free[j] == 0) continue;
    names += names.empty() ? "" : " and ";
    names += part_name(survey, unknowns, j);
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
  if (standing.has_free() && survey.has_readings()) {
    return text(
        "the problem has no unique solution: the readings do not determine ",
        free_parts(survey, standing, unknowns),
        "; add readings of another kind or at other places, or a condition, or fix one of them");
  }
  bool drifts = false;
  for (int j = 0; j < survey.outputs; ++j) drifts = drifts || survey.drifts(j);
  const auto outputs = standing.is_free.begin() + survey.outputs;
  const bool others = std::find(standing.is_free.begin(), outputs, 0) != outputs;
  // Beside outputs that have run away, any change of another goes unnoticed.
  constexpr double astray = 0.1;
  const bool is_answer = standing.misfit < 1e-5 && (!others || standing.error < astray);
  if (standing.has_free() && (is_answer || drifts)) {
    return text("the problem has no unique solution: ", free_parts(survey, standing, unknowns),
                " can change while every residual stays all but zero; add the boundary or initial "
                "condition that is missing, or a value that fixes a constant",
                others && standing.error < infinity
                    ? ". The other outputs have an estimated error of " + short_text(standing.error)
                    : "");
  }
  const Inferred& inferred = standing.inferred;
  if (inferred.excess == infinity && standing.error <= std::max(1e-3, tolerance))
    return too_few_readings(survey.terms[inferred.unexplained].spec.who());
  if (inferred.unexplained >= 0 && inferred.excess < infinity && standing.error < infinity) {
    return text("the answer may be wrong: the residuals of ",
                survey.terms[inferred.unexplained].spec.who(), " are ",
                std::round(10 * inferred.excess) / 10,
                " times its noise, so the standard errors do not hold; check the equations, the "
                "conditions and the noise, or try another guess");
  }
  if (standing.whole_error() <= std::max(1e-3, tolerance)) return "";
  if (!standing.has_free() && standing.noise_error > standing.error && inferred.excess < infinity) {
    const bool is_lost = standing.noisiest >= survey.outputs && standing.noise_error > 0.5;
    return text(is_lost ? "the readings do not determine " : "the readings' noise limits ",
                part_name(survey, unknowns, standing.noisiest), ": its relative standard error is ",
                short_text(standing.noise_error),
                "; take more or better readings, or accept that with a larger tolerance");
  }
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

/// The unknowns with their errors, and the readings' noise.
PINNJET_COLD inline void report_inference(const Survey& survey, const Standing& standing,
                                          const UnknownSet& unknowns, Report& report) {
  const Index count = std::ssize(unknowns.declared);
  const Numbers& covariance = standing.inferred.posterior.covariance;
  const auto deviation = [&](Index k) { return std::sqrt(covariance[k * (count + 1)]); };
  report.correlations = Matrix::Identity(count, count);
  for (Index k = 0; k < count; ++k) {
    const bool is_known = standing.is_free[survey.outputs + k] == 0 && standing.error < infinity;
    report.unknowns.push_back(
        {unknowns.declared[k].name, unknowns.value(k), is_known ? deviation(k) : infinity});
    for (Index l = 0; l < count; ++l) {
      const double product = deviation(k) * deviation(l);
      if (l != k && product > 0) report.correlations(k, l) = covariance[k * count + l] / product;
    }
  }
  for (const Subject& term : survey.terms) {
    const double* const estimated = &standing.inferred.trust.noise[term.first_equation];
    const Matrix& given = term.spec.noise;
    const Index size = given.size() > 0 ? given.size() : term.count;
    const double* const sigmas = given.size() > 0 ? given.data() : estimated;
    if (given.size() == 0 && standing.inferred.excess == infinity) continue;
    for (TermLoss& loss : report.terms) {
      if (term.kind != Subject::readings || loss.name != term.spec.name) continue;
      loss.noise = std::sqrt(dot(sigmas, sigmas, size) / static_cast<double>(size));
    }
  }
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
