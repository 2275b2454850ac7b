// Where set operations and predicates cut a line on a patch.
#pragma once

#include <pinnjet/geometry/region.hpp>

namespace pinnjet::detail::geo {

/// The places in (0, 1) at which `keeps` changes, from a scan of `steps` steps and then bisection.
inline std::vector<double> cuts_along(const std::function<bool(double)>& keeps, int steps) {
  constexpr double inset = 0x1p-50, ulp = 0x1p-52;  // rounding decides what happens at the ends
  std::vector<double> cuts;
  bool was_kept = keeps(inset);
  for (int i = 1; i <= steps; ++i) {
    double before = (i - 1.0) / steps, after = 1.0 * i / steps;
    if (keeps(std::min(after, 1 - inset)) == was_kept) continue;
    while (after - before > ulp) {
      const double middle = (before + after) / 2;
      (keeps(std::clamp(middle, inset, 1 - inset)) == was_kept ? before : after) = middle;
    }
    cuts.push_back(after);
    was_kept = !was_kept;
  }
  return cuts;
}

}  // namespace pinnjet::detail::geo
