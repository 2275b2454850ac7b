// The unknowns of a report with their error bars, and the warnings that readings can earn.
#pragma once

#include <pinnjet/pde/problem.hpp>

namespace pinnjet {

/// What a solver found for an unknown.
struct UnknownEstimate {
  std::string name;
  double value = 0;
  double standard_error = 0;  ///< from the observations' noise; infinite if it is not determined
};

namespace detail {

/// `covariance` is that of the unknowns' values, row by row. It has infinity on its diagonal for
/// one that is not determined, and is empty if none is. Returns the correlations.
PINNJET_COLD inline Matrix estimate_unknowns(const UnknownSet& unknowns,
                                             const std::vector<double>& covariance,
                                             std::vector<UnknownEstimate>& estimates) {
  const Index count = std::ssize(unknowns.declared);
  Matrix correlations(count, count);
  for (Index k = 0; k < count; ++k) {
    estimates.push_back({unknowns.declared[k].name, unknowns.value(k),
                         covariance.empty() ? INFINITY : std::sqrt(covariance[k * (count + 1)])});
    for (Index l = 0; l < k; ++l) {
      const double product = estimates[k].standard_error * estimates[l].standard_error;
      correlations(k, l) = correlations(l, k) =
          is_finite(product) && product > 0 ? covariance[k * count + l] / product : 0;
    }
    correlations(k, k) = 1;
  }
  return correlations;
}

inline std::string too_few_readings(const std::string& who) {
  return who +
         " has too few readings to estimate their noise, so there are no error bars; state it "
         "with noise(...), or add readings";
}

inline std::string unexplained_readings(const std::string& who, double excess) {
  return text("the residuals of ", who, " are ", std::round(10 * excess) / 10,
              " times its noise, so the standard errors do not hold; check the equations, the "
              "conditions and the noise, or try another guess");
}

}  // namespace detail
}  // namespace pinnjet
