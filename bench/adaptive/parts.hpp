// Parts with singular corners and several materials, which bench/peers/finite_elements.py also
// solves.
#pragma once

#include <array>
#include <vector>

#include "fields.hpp"

namespace bench {

/// Plane stress, with Young's modulus 1.
struct Sheet {
  using Needs = pj::Gradient<2>;
  static constexpr int outputs = 2;
  static constexpr double poisson = 0.3, modulus = 1 / (1 - poisson * poisson);

  auto flux(const auto& /*at*/, const auto& displacement) const {
    const auto& [u, v] = displacement;
    const auto shear = -(d<y>(u) + d<x>(v)) / (2 + 2 * poisson);
    return std::array{std::array{-modulus * (d<x>(u) + poisson * d<y>(v)), shear},
                      std::array{shear, -modulus * (d<y>(v) + poisson * d<x>(u))}};
  }
};

struct Conductor {
  using Needs = pj::Gradient<2>;
  double k, power = 0;
  auto flux(const auto& /*at*/, const auto& u) const {
    return std::array{-k * d<x>(u), -k * d<y>(u)};
  }
  double source(const auto& /*at*/, const auto& /*u*/) const { return power; }
};

/// Their answer is a tighter run. tests/adaptive/parts_test.cpp compares them with finite elements.
inline Case part(const char* name, Solver solver, const pj::Shape& whole) {
  solver.inside = pj::sobol(whole, 16'384);
  return {name, 1e-6, 5, solver, [] { return Answer{{}, {}, 0, true}; }};
}

inline Case loaded(const char* name, const pj::Shape& shape, const pj::Boundary& clamp,
                   const pj::Boundary& end) {
  return part(name,
              solver(pj::conservation_law("sheet", shape, Sheet{}),
                     pj::dirichlet("clamp", pj::sobol(clamp, 64), std::array{0.0, 0.0}),
                     pj::traction("load", end, std::array{0.0, -1.0})),
              shape);
}

inline Case board() {
  const pj::Box fr4({0, 0}, {0.04, 0.0016}), copper({0.01, 0.0016}, {0.03, 0.0021});
  const pj::Box chip({0.016, 0.0021}, {0.02, 0.0031});
  const pj::Shape whole = fr4 | copper | chip;
  const auto air = pj::equation([](auto /*at*/, auto u) { return 20 * (value(u) - 25); });
  return part("board",
              solver(pj::conservation_law("fr4", fr4, Conductor{0.3}),
                     pj::conservation_law("copper", copper, Conductor{400}),
                     pj::conservation_law("chip", chip, Conductor{150, 1e7}),
                     pj::flux_condition("air", whole.boundary(), air)),
              whole);
}

inline std::vector<Case> parts() {
  const pj::Box beam({0, -0.5}, {10, 0.5}), post({0, 0}, {1, 4}), arm({0, 3}, {4, 4});
  return {loaded("cantilever", beam, beam.lower(x), beam.upper(x)), board(),
          loaded("bracket", post | arm, post.lower(y), arm.upper(x))};
}

}  // namespace bench
