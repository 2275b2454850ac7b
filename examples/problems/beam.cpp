// A clamped beam: u⁗ = −1 on (0, 1), with u = u′ = 0 at both ends.
#include "check.hpp"

enum { x };

int main() {
  const pj::Box beam({0}, {1});
  const pj::Sampler ends = pj::uniform(beam.boundary(), 2);
  const auto bending = pj::equation<pj::Partials<pj::D<x, x, x, x>>>(
      [](auto /*at*/, auto u) { return pj::d<x, x, x, x>(u) + 1; });

  pj::Problem problem(pj::interior("bending", pj::grid(beam, 64), bending),
                      pj::dirichlet("held", ends, 0.0), pj::neumann("clamped", ends, 0.0));

  const auto net = pj::solve(problem, {}, pj::Progress{}).network;

  const auto exact = [](pj::Point at) { return -std::pow(at[x] * (1 - at[x]), 2) / 24; };
  return is_accurate(net, pj::uniform(beam, 1000), exact) ? 0 : 1;
}
