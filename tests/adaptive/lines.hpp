// What the tests of the method of lines share.
#pragma once

#include <array>
#include <cmath>

#include "adaptive/laws.hpp"

namespace adaptive::lines {

using pj::Matrix, std::cos, std::exp, std::sin;
enum { z = 2, t = 2 };
using Pair = std::function<std::array<double, 2>(Point)>;

inline pj::Sampler in(const pj::Shape& shape) { return pj::sobol(shape, 64); }
inline pj::Boundary sides(const pj::Box& box) { return box.faces(x) | box.faces(y); }

inline void check(const pj::AdaptiveSolution& found, const pj::Shape& shape, const Formula& exact,
                  double bound, int output = 0) {
  CHECK_THAT(found.report.description,
             says("galerkin on adaptive boxes") && says("marching along axis"));
  check_answer(found, error_of(found.field, shape, exact, output), bound);
}

inline const pj::Box cube({0, 0, 0}, {1, 1, 1});

}  // namespace adaptive::lines
