// A shape as plain data: the tree of constructive solid geometry. Unlike a predicate it can be
// saved, and it says how far a point is from the surface. membership.hpp asks it such questions.
#pragma once

#include <memory>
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

}  // namespace pinnjet::detail::geo
