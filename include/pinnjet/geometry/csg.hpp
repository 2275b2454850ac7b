// A shape as plain data: the tree of constructive solid geometry. Unlike a predicate it can be
// saved, and it says how far a point is from the surface. membership.hpp asks it such questions.
#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace pinnjet::detail::geo {

class Enclosure;

struct Csg {
  using Pointer = std::shared_ptr<const Csg>;

  /// Files hold these numbers.
  enum Kind { box, ball, facets, set_union, intersection, difference, product };

  Kind kind = box;
  int dimension = 0;

  Pointer first{}, second{};  ///< of an operation

  std::vector<double> lower{}, upper{};  ///< the bounds of a primitive
  std::vector<double> center{};
  double radius = 0;
  std::shared_ptr<const Enclosure> enclosure{};
  /// How far facets may be from the curved surface that they stand for, as a share of the bounds.
  double precision = 0;

  bool is_primitive() const { return kind <= facets; }
};

inline Csg::Pointer box_csg(const std::vector<double>& lower, const std::vector<double>& upper) {
  return std::make_shared<const Csg>(
      Csg{.dimension = static_cast<int>(lower.size()), .lower = lower, .upper = upper});
}

inline Csg::Pointer ball_csg(const std::vector<double>& center, double radius) {
  Csg ball{Csg::ball, static_cast<int>(center.size()), {}, {}, center, center, center, radius};
  for (double& x : ball.lower) x -= radius;
  for (double& x : ball.upper) x += radius;
  return std::make_shared<const Csg>(std::move(ball));
}

/// Null if an operand is, as a point cloud's is.
inline Csg::Pointer combined(Csg::Kind operation, const Csg::Pointer& a, const Csg::Pointer& b) {
  if (!a || !b) return nullptr;
  const int dimension = a->dimension + (operation == Csg::product ? b->dimension : 0);
  return std::make_shared<const Csg>(Csg{operation, dimension, a, b});
}

/// The section across an axis of a shape that is the same from `from` to `to` along it; empty for
/// any other. It is null if the shape has no other axis.
inline std::optional<Csg::Pointer> section_of(const Csg::Pointer& shape, int axis, double from,
                                              double to) {
  if (shape->kind == Csg::product) {
    const int first = shape->first->dimension;
    const auto a = axis < first ? section_of(shape->first, axis, from, to) : shape->first;
    const auto b = axis < first ? shape->second : section_of(shape->second, axis - first, from, to);
    if (!a || !b) return {};
    return *a && *b ? combined(Csg::product, *a, *b) : *a ? *a : *b;
  }
  if (!shape->is_primitive() && shape->dimension > 1) {
    const auto a = section_of(shape->first, axis, from, to),
               b = section_of(shape->second, axis, from, to);
    return a && b ? std::optional(combined(shape->kind, *a, *b)) : std::nullopt;
  }
  if (shape->kind != Csg::box || shape->lower[axis] > from || shape->upper[axis] < to) return {};
  std::vector<double> lower = shape->lower, upper = shape->upper;
  for (std::vector<double>* corner : {&lower, &upper}) corner->erase(corner->begin() + axis);
  return lower.empty() ? nullptr : box_csg(lower, upper);
}

}  // namespace pinnjet::detail::geo
