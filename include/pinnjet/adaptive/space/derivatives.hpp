// The components of a jet as sums of partial derivatives along the axes.
#pragma once

#include <pinnjet/adaptive/space/tiling.hpp>
#include <pinnjet/pde/equations.hpp>

#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// One summand of a jet's component: a partial derivative, times some components of the normal.
struct Derivative {
  Orders orders{};
  std::vector<int> normals{};
};

/// The summands of a component. It has none if it names an axis beyond `dimension`.
PINNJET_COLD inline std::vector<Derivative> expand(const Partial& partial, int dimension) {
  std::vector<Derivative> all;
  for (int axis = 0; axis < normal; ++axis) {
    if (!partial.sums(axis)) continue;
    if (axis >= dimension) return {};
    all.emplace_back().orders[axis] = 2;
  }
  if (partial.is_sum()) return all;
  all.emplace_back();
  for (int i = 0; i < partial.order; ++i) {
    std::vector<Derivative> longer;
    for (int axis = 0; axis < dimension; ++axis) {
      if (partial.axes[i] != axis && partial.axes[i] != normal) continue;
      for (Derivative derivative : all) {
        ++derivative.orders[axis];
        if (partial.axes[i] == normal) derivative.normals.push_back(axis);
        longer.push_back(derivative);
      }
    }
    all.swap(longer);
  }
  return all;
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
