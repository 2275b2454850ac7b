// Δu = 0.1/r³ on an L-shaped plate with a hole, where r is the distance from the hole's centre.
#include "check.hpp"

enum { x, y };

int main() {
  const pj::Box square({0, 0}, {1, 1});
  const pj::Shape plate = square - pj::Box({0.5, 0.5}, {1, 1}) - pj::Ball({0.25, 0.5}, 0.125);
  const auto r = [](pj::Point at) { return std::hypot(at[x] - 0.25, at[y] - 0.5); };
  const auto exact = [&](pj::Point at) { return 0.1 / r(at); };
  const auto poisson = pj::equation<pj::Partials<pj::Laplacian<x, y>>>(
      [](auto at, auto u) { return pj::laplacian(u) - at.data(); });

  pj::Problem problem(
      pj::interior("poisson", pj::sobol(plate, 2048), poisson).with_data([&](pj::Point at) {
        return 0.1 / std::pow(r(at), 3);
      }),
      pj::dirichlet("edge", pj::sobol(plate.boundary(), 400), exact));

  const auto net = pj::solve(problem, {}, pj::Progress{}).network;
  return is_accurate(net, pj::uniform(plate, 10'000), exact) ? 0 : 1;
}
