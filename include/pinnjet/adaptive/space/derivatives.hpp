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
  int in_time = 0;  // where time is not among the boxes' axes
  int shift = 0;    // to an auxiliary output, which stands for a derivative
};

/// The summands of a component. It has none if it names an axis beyond `dimension`. Derivatives
/// along `time` are counted apart, and later axes take its place.
PINNJET_COLD inline std::vector<Derivative> expand(const Partial& partial, int dimension,
                                                   int time = -1) {
  const auto order = [time](Derivative& own, int axis) -> int& {
    return axis == time ? own.in_time : own.orders[time >= 0 && axis > time ? axis - 1 : axis];
  };
  std::vector<Derivative> all;
  for (int axis = 0; axis < normal; ++axis) {
    if (!partial.sums(axis)) continue;
    if (axis >= dimension) return {};
    order(all.emplace_back(), axis) = 2;
  }
  if (partial.is_sum()) return all;
  all.emplace_back();
  for (int i = 0; i < partial.order; ++i) {
    std::vector<Derivative> longer;
    for (int axis = 0; axis < dimension; ++axis) {
      if (partial.axes[i] != axis && partial.axes[i] != normal) continue;
      for (Derivative derivative : all) {
        ++order(derivative, axis);
        if (partial.axes[i] == normal) derivative.normals.push_back(axis);
        longer.push_back(derivative);
      }
    }
    all.swap(longer);
  }
  return all;
}

/// The same for a prediction, at points that have so many components of a normal.
PINNJET_COLD inline std::vector<std::vector<Derivative>> summands_of(
    const std::vector<Partial>& components, int dimension, int time, Index normals) {
  std::vector<std::vector<Derivative>> sums;
  for (const Partial& component : components) {
    sums.push_back(expand(component, dimension, time));
    require(!sums.back().empty(), "predict: a derivative is along an axis beyond the field's ",
            dimension);
    require(
        sums.back()[0].normals.empty() || normals == dimension,
        "predict: a derivative is along the normal, but the points have none; sample a boundary");
  }
  return sums;
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
