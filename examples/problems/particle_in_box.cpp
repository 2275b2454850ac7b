// The ground state −ψ″/2 = (π²/2) ψ on (0, 1) with zero ends. ∫ψ² = 1 rules out ψ = 0.
#include "check.hpp"

enum { x };
using pj::pi;

int main() {
  const pj::Box box({0}, {1});
  const auto schroedinger = pj::equation<pj::Partials<pj::D<x, x>>>(
      [](auto /*at*/, auto psi) { return (pj::d<x, x>(psi) + pi<> * pi<> * pj::value(psi)) / 2; });
  const auto density = pj::equation([](auto /*at*/, auto psi) { return psi * psi; });

  pj::Problem problem(pj::interior("schroedinger", pj::grid(box, 64), schroedinger),
                      pj::dirichlet("walls", pj::uniform(box.boundary(), 2), 0.0),
                      pj::integral_condition("norm", pj::grid(box, 201), density, 1));

  const auto net = pj::solve(problem, {}, pj::Progress{}).network;

  const double sign = net.predict(pj::Matrix::Constant(1, 1, 0.5))(0) > 0 ? 1 : -1;
  const auto exact = [&](pj::Point at) { return sign * std::sqrt(2) * std::sin(pi<> * at[x]); };
  return is_accurate(net, pj::uniform(box, 1000), exact) ? 0 : 1;
}
