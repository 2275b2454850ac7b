// u_t = u_xx + ((30π)² − 1) e⁻ᵗ sin 30πx on [−1, 1] × [0, 1], whose solution is e⁻ᵗ sin 30πx.
#pragma once

#include <pinnjet/pinnjet.hpp>

#include <cmath>

namespace examples::diffusion {

namespace pj = pinnjet;
enum { x, t };

constexpr double wave = 30 * pj::pi<>;

/// The forcing is each point's one data column.
struct Equation {
  using Needs = pj::Partials<pj::D<t>, pj::D<x, x>>;
  PINNJET_HD static auto highest_terms(const auto& u) { return pj::d<t>(u) - pj::d<x, x>(u); }
  PINNJET_HD auto operator()(const auto& at, const auto& u) const {
    return highest_terms(u) - at.data();
  }
};

inline pj::Box domain() { return pj::Box({-1.0, 0.0}, {1.0, 1.0}); }

inline double exact(double position, double time) {
  return std::exp(-time) * std::sin(wave * position);
}

inline double solution(pj::Point at) { return exact(at[x], at[t]); }
inline double forcing(pj::Point at) { return (wave * wave - 1) * solution(at); }

/// The terms "pde" and "boundary", unweighted; the second holds the initial and the wall points.
inline auto paper_problem(pj::Index points = 10'000, pj::Index boundary_points = 300) {
  const pj::Box box = domain();
  return pj::Problem(
      pj::interior("pde", pj::latin_hypercube(box, points), Equation{}).with_data(&forcing),
      pj::dirichlet("boundary", pj::uniform(box.lower(t) | box.faces(x), boundary_points),
                    &solution));
}

}  // namespace examples::diffusion
