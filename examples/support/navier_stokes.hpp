// Unsteady incompressible flow in the plane, for a network from (x, y, t) to (ψ, p). The velocity
// is u = ψ_y, v = −ψ_x, so its divergence is zero by construction.
#pragma once

#include <pinnjet/pinnjet.hpp>

#include <array>

namespace examples::navier_stokes {

namespace pj = pinnjet;
enum { x, y, t };

/// The two momentum equations, then the misfits of u and v to each point's two data columns. As one
/// term they share a pass through the network.
///
/// If `Learned`, λ₁ and λ₂ are not the members but the two unknowns of the term's `.learning(…)`.
template <bool Learned = false>
struct Flow {
  using Needs = pj::Partials<pj::D<x, t>, pj::D<y, t>, pj::D<x, x, x>, pj::D<x, x, y>,
                             pj::D<x, y, y>, pj::D<y, y, y>>;  // 13 components
  static constexpr int outputs = 2;
  double lambda_1 = 1;     ///< on convection
  double lambda_2 = 0.01;  ///< the viscosity

  auto highest_terms(const auto& psi) const requires(!Learned) {
    using pj::d;
    return std::array{d<y, t>(psi) - lambda_2 * (d<x, x, y>(psi) + d<y, y, y>(psi)),
                      d<x, t>(psi) - lambda_2 * (d<x, x, x>(psi) + d<x, y, y>(psi))};
  }

  PINNJET_HD auto operator()(const auto& at, const auto& out) const {
    if constexpr (Learned) {
      return residuals(at, out, at.unknown(0), at.unknown(1));
    } else {
      return residuals(at, out, lambda_1, lambda_2);
    }
  }

 private:
  PINNJET_HD static auto residuals(const auto& at, const auto& out, const auto& convection,
                                   const auto& viscosity) {
    using pj::d;
    const auto& [psi, p] = out;
    const auto u = d<y>(psi);
    const auto v = -d<x>(psi);
    return std::array{d<y, t>(psi) + convection * (u * d<x, y>(psi) + v * d<y, y>(psi)) + d<x>(p) -
                          viscosity * (d<x, x, y>(psi) + d<y, y, y>(psi)),
                      -d<x, t>(psi) - convection * (u * d<x, x>(psi) + v * d<x, y>(psi)) + d<y>(p) +
                          viscosity * (d<x, x, x>(psi) + d<x, y, y>(psi)),
                      u - at.data(0), v - at.data(1)};
  }
};

}  // namespace examples::navier_stokes
