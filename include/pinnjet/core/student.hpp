// Error bars for noise that is itself estimated, from few readings.
#pragma once

#include <cmath>
#include <string>

namespace pinnjet::detail {

/// Readings with fewer degrees of freedom than this say nothing of their noise.
inline constexpr double least_freedom = 0.5;

inline std::string too_few_readings(const std::string& who) {
  return who +
         " has too few readings to estimate their noise, so there are no error bars; state it "
         "with noise(...), or add readings";
}

/// The factor on a standard error that makes ±1.96 of it Student's 95% interval. It inverts
/// Wallace's (1959) z ≈ (8ν + 1)/(8ν + 3) √(ν ln(1 + t²/ν)), which covers 96.4% at ν = 1 and is
/// closer from there on.
inline double student_factor(double freedom) {
  constexpr double quantile = 1.96;
  const double z = quantile * (8 * freedom + 3) / (8 * freedom + 1);
  return std::sqrt(freedom * std::expm1(z * z / freedom)) / quantile;
}

}  // namespace pinnjet::detail
