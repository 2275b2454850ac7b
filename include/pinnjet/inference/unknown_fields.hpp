// Unknown fields. An output for which there is no equation is known only through noisy readings, so
// it needs a prior that prefers smooth functions, or it would follow the noise.
#pragma once

#include <pinnjet/core/config.hpp>

#include <algorithm>
#include <array>
#include <vector>

namespace pinnjet::detail {

/// The prior is that derivatives of this order are small, so that it leaves a parabola as it is.
inline constexpr int prior_order = 3;

/// The outputs that are left without an equation, given each one's count of readings and its order
/// in the equations. First come those with no readings, then the lowest in order, then those with
/// the fewest readings, and then the last.
PINNJET_COLD inline std::vector<int> unknown_fields(int equations,
                                                    const std::vector<Index>& readings,
                                                    const std::vector<int>& orders) {
  std::vector<std::array<Index, 4>> ranked;
  for (Index j = 0; j < std::ssize(readings); ++j)
    ranked.push_back({readings[j] > 0 ? 1 : 0, orders[j], readings[j], -j});
  std::vector<int> fields;
  while (std::ssize(ranked) > equations) {
    const auto first = std::min_element(ranked.begin(), ranked.end());
    fields.push_back(static_cast<int>(-first->back()));
    ranked.erase(first);
  }
  return fields;
}

}  // namespace pinnjet::detail
