// Finds A, B and C in u_t + A u u_x + B u_xxx + C f = 0 from observations of u. B is 0.0025.
#include "check.hpp"

enum { x, t };
using pj::d, std::sin, std::cos;

int main() {
  const pj::Box domain({0, 0}, {1, 1});
  const auto exact = [](pj::Point at) { return sin(at[x]) * sin(at[t]); };
  const auto f = [](pj::Point at) {
    return -sin(2 * at[x]) * sin(at[t]) * sin(at[t]) / 2 + 0.0025 * cos(at[x]) * sin(at[t]) -
           sin(at[x]) * cos(at[t]);
  };
  const auto kdv = pj::equation<pj::Partials<pj::D<t>, pj::D<x, x, x>>>([](auto at, auto u) {
    return d<t>(u) + at.unknown(0) * pj::value(u) * d<x>(u) + at.unknown(1) * d<x, x, x>(u) +
           at.unknown(2) * at.data();
  });

  pj::Problem problem(pj::interior("kdv", pj::sobol(domain, 256), kdv)
                          .with_data(f)
                          .learning(pj::Unknown{"A", 0}, pj::Unknown{"B", 0}, pj::Unknown{"C", 0}),
                      pj::dirichlet("observed", pj::grid(domain, {16, 16}), exact));

  const auto net = pj::solve(problem, {}, pj::Progress{}).network;

  const double a = problem.unknown("A");
  const double b = problem.unknown("B");
  const double c = problem.unknown("C");
  std::printf("A = %.6f, B = %.6f, C = %.6f\n", a, b, c);
  const bool found = std::hypot(a - 1, c - 1) < 1e-3 && std::abs(b / 0.0025 - 1) < 0.05;
  return is_accurate(net, pj::uniform(domain, 10'000), exact) && found ? 0 : 1;
}
