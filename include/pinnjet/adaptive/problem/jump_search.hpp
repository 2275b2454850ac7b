// The exact place of a jump in a function on the unit cube, from two points on either side of it.
#pragma once

#include <pinnjet/adaptive/problem/features.hpp>
#include <pinnjet/pde/scan/frozen_residual.hpp>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

inline Place place_of(const scan::Tuple& u) { return {u[0], u[1], u[2]}; }
inline scan::Tuple tuple_of(const Place& u) { return {u[0], u[1], u[2]}; }

/// A function on the unit cube, with its values at the points last asked for. A point where one is
/// not finite counts as outside its region.
struct SampledFunction {
  static constexpr double narrowest = 1e-13;  // of an interval whose points rounding keeps apart

  int axes;
  std::function<void(Samples&)> evaluate;
  Samples samples{};

  void sample(const std::vector<Place>& points) {
    samples.u.resize(std::ssize(points), axes);
    for (int a = 0; a < axes; ++a) {
      for (Index i = 0; i < samples.u.rows(); ++i) samples.u(i, a) = points[i][a];
    }
    evaluate(samples);
    for (Index c = 0; c < samples.values.cols(); ++c) {
      for (Index i = 0; i < samples.u.rows(); ++i) {
        if (!is_finite(samples.values(i, c))) samples.inside[i] = 0;
      }
    }
  }

  bool is_inside(Index first, Index stride, int count) const {
    for (int i = 0; i < count; ++i) {
      if (samples.inside[first + i * stride] == 0) return false;
    }
    return true;
  }
};

/// Two points that differ only along an axis, with a steep change between them.
struct Step {
  int column = 0;
  Place from{};
  double to = 0, height = 0;
};

/// The first place beyond a jump in `step`, if there is one and its plane lies across the axis.
/// Each round keeps the steepest sixteenth, where a smooth function would lose most of its
/// height, and looks at the same interval on a line close by along each other axis.
inline std::optional<double> jump_in(Step step, int axis, const Bounds& box,
                                     SampledFunction& function) {
  constexpr int parts = 16, rounds = 16;
  constexpr double aside = 1e-3;  // of the box, to those other lines
  for (int round = 0; round < rounds && std::nextafter(step.from[axis], 2) < step.to; ++round) {
    std::vector<Place> points;
    for (int line = 0; line < function.axes; ++line) {
      Place u = step.from;
      const int other = (axis + line) % function.axes;
      u[other] += std::copysign(aside * box.width(other), box.middle(other) - u[other]);
      for (int i = 0; i <= parts; ++i) {
        u[axis] = geo::between(step.from[axis], step.to, 1.0 * i / parts);
        points.push_back(u);
      }
    }
    function.sample(points);
    if (!function.is_inside(0, 1, static_cast<int>(points.size()))) return {};
    const double* const values = &function.samples.values(0, step.column);
    const auto height = [&](int i) { return std::abs(values[i + 1] - values[i]); };
    int steepest = 0;
    for (int i = 1; i < parts; ++i) steepest = height(i) > height(steepest) ? i : steepest;
    for (int line = 0; line < function.axes; ++line) {
      const bool has_faded = !(height(line * (parts + 1) + steepest) > step.height / 2);
      if (has_faded && step.to - step.from[axis] > SampledFunction::narrowest) return {};
    }
    step = {step.column, points[steepest], points[steepest + 1][axis], height(steepest)};
  }
  return step.to;
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
