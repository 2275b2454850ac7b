// A plane wave p″ + k²p = 0 with p′(0) = ik and p′(1) = −ik p(1). The outputs are Re p and Im p.
#include "check.hpp"

enum { x };
using pj::d, pj::value;
constexpr double k = 5;

int main() {
  const pj::Box duct({0}, {1});
  const auto helmholtz = pj::equation<pj::Partials<pj::D<x, x>>, 2>([](auto /*at*/, auto p) {
    return std::array{d<x, x>(p[0]) + k * k * value(p[0]), d<x, x>(p[1]) + k * k * value(p[1])};
  });
  const auto radiation = pj::equation<pj::Partials<pj::D<x>>, 2>([](auto /*at*/, auto p) {
    return std::array{d<x>(p[0]) - k * value(p[1]), d<x>(p[1]) + k * value(p[0])};
  });

  pj::Problem problem(
      pj::interior("helmholtz", pj::grid(duct, 100), helmholtz),
      pj::derivative_condition<x>("source", pj::uniform(duct.lower(x), 1), std::array{0.0, k}),
      pj::condition("outlet", pj::uniform(duct.upper(x), 1), radiation));

  const auto net = pj::solve(problem, {}, pj::Progress{}).network;

  const auto exact = [](pj::Point at) {
    return std::array{-std::cos(k * at[x]), std::sin(k * at[x])};
  };
  return is_accurate(net, pj::uniform(duct, 1000), exact) ? 0 : 1;
}
