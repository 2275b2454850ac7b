// A line search for the strong Wolfe conditions (Nocedal and Wright, Numerical Optimization,
// algorithms 3.5 and 3.6), with cubic interpolation.
#pragma once

#include <pinnjet/core/error.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>

namespace pinnjet {

struct WolfeSearch {
  double decrease = 1e-4;  ///< c₁: the loss falls by at least this share of what the slope promises
  double curvature = 0.9;  ///< c₂: the slope shrinks to at most this share
  int evaluations = 30;    ///< at most, in one search

  void validate() const {
    detail::require(0 < decrease && decrease < curvature && curvature < 1,
                    "WolfeSearch: decrease is ", decrease, " and curvature ", curvature,
                    "; they must satisfy 0 < decrease < curvature < 1");
    detail::require_at_least("WolfeSearch: evaluations", evaluations, 1);
  }
};

namespace detail {

/// The function and its slope at one step length.
struct Probe {
  double step = 0, loss = 0, slope = 0;

  bool finite() const { return is_finite(loss) && is_finite(slope); }
};

/// The minimum of the cubic through two probes, kept within [lower, upper]; `fallback` if none.
inline double cubic_minimum(const Probe& a, const Probe& b, double lower, double upper,
                            double fallback) {
  if (!a.finite() || !b.finite()) return fallback;
  const double d1 = a.slope + b.slope - 3 * (a.loss - b.loss) / (a.step - b.step);
  const double square = d1 * d1 - a.slope * b.slope;
  if (square < 0) return fallback;
  const double d2 = std::copysign(std::sqrt(square), b.step - a.step);
  const double step =
      b.step - (b.step - a.step) * (b.slope + d2 - d1) / (b.slope - a.slope + 2 * d2);
  return is_finite(step) ? std::clamp(step, lower, upper) : fallback;
}

/// Returns the accepted probe, which is also the last one made. If the evaluations run out it is
/// the lowest with sufficient decrease, and if there is no such probe it is `start`.
template <std::invocable<double> Evaluate>
Probe search_line(const WolfeSearch& settings, const Probe& start, double step, Evaluate evaluate) {
  Probe best = start;  // one end of the bracket: the lowest with sufficient decrease
  Probe far;           // the other end
  Probe last = start;
  bool bracketed = false;
  for (int count = 0; count < settings.evaluations; ++count) {
    last = evaluate(step);
    const Probe before = best;
    if (!last.finite() || last.loss > start.loss + settings.decrease * step * start.slope ||
        last.loss >= best.loss) {
      far = last;
      bracketed = true;
    } else {
      if (std::abs(last.slope) <= -settings.curvature * start.slope) return last;
      if (last.slope * (bracketed ? far.step - best.step : 1) >= 0) {
        far = best;
        bracketed = true;
      }
      best = last;
    }
    if (bracketed) {
      const double width = far.step - best.step;
      const double near = best.step + 0.1 * width;
      const double deep = best.step + 0.9 * width;
      step = cubic_minimum(best, far, std::min(near, deep), std::max(near, deep),
                           far.finite() ? best.step + 0.5 * width : near);
    } else {
      step = cubic_minimum(before, best, 2 * step, 10 * step, 10 * step);
    }
  }
  return best.step == 0 || best.step == last.step ? best : evaluate(best.step);
}

}  // namespace detail
}  // namespace pinnjet
