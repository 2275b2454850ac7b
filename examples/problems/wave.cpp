// A string with fixed ends, given its initial shape and velocity: u_tt = u_xx on (0, 1)².
#include "check.hpp"

enum { x, t };
using pj::pi, std::sin, std::cos;

int main() {
  const pj::Box domain({0, 0}, {1, 1});
  const pj::Sampler start = pj::grid(domain.lower(t), 64);
  const auto wave = pj::equation<pj::Partials<pj::D<x, x>, pj::D<t, t>>>(
      [](auto /*at*/, auto u) { return pj::d<t, t>(u) - pj::d<x, x>(u); });

  pj::Problem problem(pj::interior("wave", pj::sobol(domain, 512), wave),
                      pj::dirichlet("ends", pj::grid(domain.faces(x), 128), 0.0),
                      pj::dirichlet("shape", start, [](auto at) { return sin(pi<> * at[x]) / 2; }),
                      pj::initial_velocity<t>(
                          "velocity", start, [](auto at) { return pi<> * sin(3 * pi<> * at[x]); }));

  const auto net = pj::solve(problem, {}, pj::Progress{}).network;

  const auto exact = [](pj::Point at) {
    return sin(pi<> * at[x]) * cos(pi<> * at[t]) / 2 +
           sin(3 * pi<> * at[x]) * sin(3 * pi<> * at[t]) / 3;
  };
  return is_accurate(net, pj::uniform(domain, 10'000), exact) ? 0 : 1;
}
