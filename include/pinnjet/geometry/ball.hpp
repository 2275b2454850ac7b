// Discs and balls in any dimension.
#pragma once

#include <pinnjet/geometry/shape.hpp>

#include <vector>

namespace pinnjet {
namespace detail::geo {

/// Maps the unit cube evenly onto the unit sphere in d ≥ 2 dimensions.
void direction(int d, const double* u, double* n);

/// The points from `inner` to `radius` away from `center`. The volume within r grows as rᵈ.
Patch shell_patch(const std::vector<double>& center, double inner, double radius);

Solid ball(const std::vector<double>& center, double radius);

}  // namespace detail::geo

/// The points within `radius` of `center`: `Ball({0, 0}, 1)` is the unit disc.
class Ball : public Shape {
 public:
  Ball(const std::vector<double>& center, double radius);
};

}  // namespace pinnjet

#if !defined(PINNJET_COMPILED)
#include <pinnjet/geometry/ball.ipp>
#endif
