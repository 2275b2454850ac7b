// Whether the estimates and the warnings can be trusted, over a range of tolerances.
#pragma once

#include <algorithm>
#include <cstdio>
#include <optional>
#include <vector>

#include "measure.hpp"

namespace bench {

/// Prints a row for each problem, with the estimate over the true error at each tolerance.
inline void calibrate(const std::vector<Case>& problems, std::optional<double> seconds) {
  constexpr double floor = 1e-10;
  int judged = 0, unjudged = 0, trusty = 0, wrong_warnings = 0, missing_warnings = 0;
  std::printf(
      "| Estimate / error at a tolerance of | 1e-3 | 1e-4 | 1e-5 | 1e-6 | 1e-7 | 1e-8 | 1e-9 |\n"
      "|---|---|---|---|---|---|---|---|\n");
  for (const Case& problem : problems) {
    const double limit = seconds.value_or(problem.seconds);
    Answer answer = problem.answer();
    double roughness = 0;
    if (answer.is_rough) {
      const Run tighter = run(problem, floor / 10, 4 * limit);
      answer = answer_from(problem, tighter);
      roughness = tighter.estimate();
    }
    std::printf("| %s |", problem.name.c_str());
    for (const double tolerance : {1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9}) {
      const Run one = run(problem, tolerance, limit);
      if (roughness > floor && !(one.estimate() > 3 * roughness)) {
        ++unjudged;
        std::printf(" - |");
        continue;
      }
      const double error = error_of(one, answer);
      const double ratio = std::max(one.estimate(), floor) / std::max(error, floor);
      const bool is_wrong = one.warned() && error <= 1e-6;
      const bool is_missing = !one.warned() && error >= 1e-2;
      ++judged;
      trusty += ratio >= 0.1 && ratio <= 100 ? 1 : 0;
      wrong_warnings += is_wrong ? 1 : 0;
      missing_warnings += is_missing ? 1 : 0;
      std::printf(" %.3g%s |", ratio,
                  is_wrong     ? ", wrong warning"
                  : is_missing ? ", missing warning"
                               : "");
    }
    std::printf("\n");
    std::fflush(stdout);
  }
  std::printf(
      "\nThe estimate is 0.1 to 100 times the error in %d of %d runs; both count as at least %g.\n"
      "Warnings on answers within 1e-6: %d. Answers 1%% off with no warning: %d.\n"
      "Runs marked -, for which the tighter run is not three times as good: %d.\n",
      trusty, judged, floor, wrong_warnings, missing_warnings, unjudged);
}

}  // namespace bench
