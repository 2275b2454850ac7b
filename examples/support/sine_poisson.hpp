// The Poisson problem that the diagnostics look at: −u″ = (5π)² sin 5πx on [−1, 1] with zero ends.
#pragma once

#include <pinnjet/pinnjet.hpp>

#include <cmath>

namespace examples::sine_poisson {

namespace pj = pinnjet;

inline constexpr double wave = 5 * pj::pi<>;

struct Residual {
  using Needs = pj::Partials<pj::D<0, 0>>;
  PINNJET_HD auto operator()(const auto& at, const auto& u) const {
    return -pj::d<0, 0>(u) - at.data();
  }
};

/// The terms "pde", on a grid, and "boundary".
inline auto problem(pj::Index points) {
  const pj::Box domain({-1.0}, {1.0});
  const auto forcing = [](pj::Point at) { return wave * wave * std::sin(wave * at[0]); };
  return pj::Problem(pj::interior("pde", pj::grid(domain, points), Residual{}).with_data(forcing),
                     pj::dirichlet("boundary", pj::grid(domain.boundary(), 2), 0.0));
}

/// The relative L2 error, not squared.
template <pj::Network Net>
double error(const Net& net, const pj::Compute& compute) {
  const pj::Matrix points = pj::grid(pj::Box({-1.0}, {1.0}), 501).points().coordinates;
  pj::Matrix exact = points;
  for (double& value : exact.col(0)) value = std::sin(wave * value);
  return pj::relative_l2(net.predict(points, compute), exact);
}

}  // namespace examples::sine_poisson
