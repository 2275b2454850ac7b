// Burgers' equation, u_t + u u_x = ν u_xx, from u(x, 0) = −sin πx between two walls.
#include <pinnjet/adaptive.hpp>

#include <cstdio>

namespace pj = pinnjet;
enum { x, t };

struct Burgers {
  using Needs = pj::Partials<pj::D<t>, pj::D<x, x>>;  // u and u_x follow from these
  double nu;
  auto operator()(const auto& /*at*/, const auto& u) const {
    return pj::d<t>(u) + pj::value(u) * pj::d<x>(u) - nu * pj::d<x, x>(u);
  }
};

int main() {
  const pj::Box domain({-1.0, 0.0}, {1.0, 1.0});
  pj::Problem problem(pj::interior("pde", pj::sobol(domain, 2048), Burgers{0.01 / pj::pi<>}),
                      pj::dirichlet("start", pj::grid(domain.lower(t), 128),
                                    [](auto at) { return -std::sin(pj::pi<> * at[x]); }),
                      pj::dirichlet("walls", pj::grid(domain.faces(x), 128), 0.0));

  const auto [field, report] = pj::solve_adaptive(problem, {.tolerance = 1e-8}, pj::Progress{});

  const pj::Matrix u = field.predict(pj::grid(domain.upper(t), 9));
  for (const double value : u.col(0)) std::printf("%11.7f", value);
  std::printf("  = u(x, 1) for x = -1, -0.75, ..., 1\n");
  std::printf("The estimated relative error is %.1e.\n", report.error);
}
