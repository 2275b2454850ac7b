// The Navier–Stokes problem that the step benchmark times.
#pragma once

#include <pinnjet/pinnjet.hpp>

#include <array>
#include <cmath>

#include "../examples/support/navier_stokes.hpp"

namespace bench {

namespace pj = pinnjet;

/// Points of the cylinder wake's box, with the velocity of advected Taylor–Green vortices as data.
inline pj::Points navier_stokes_points(pj::Index count = 5000) {
  using examples::navier_stokes::t;  // one at a time, because a list here crashes nvcc 13.0
  using examples::navier_stokes::x;
  using examples::navier_stokes::y;
  const auto velocity = [](pj::Point at) {
    const double decay = std::exp(-0.02 * at[t]);
    return std::array{1 - decay * std::cos(at[x] - at[t]) * std::sin(at[y]),
                      decay * std::sin(at[x] - at[t]) * std::cos(at[y])};
  };
  pj::Points points = pj::uniform(pj::Box({1.0, -2.0, 0.0}, {8.0, 2.0, 19.9}), count).points();
  points.data = pj::field(velocity).evaluate(points);
  return points;
}

}  // namespace bench
