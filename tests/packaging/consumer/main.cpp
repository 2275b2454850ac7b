// Solves −u″ = 2 with u(0) = u(1) = 0, and succeeds if it comes close to x (1 − x).
#include <pinnjet/pinnjet.hpp>

#include <cstdio>

#if defined(PINNJET_COMPILED)
#include <pinnjet/adaptive.hpp>  // which includes the precompiled header a second time
#endif

namespace pj = pinnjet;

struct Poisson {
  using Needs = pj::Partials<pj::D<0, 0>>;
  PINNJET_HD auto operator()(const auto& /*at*/, const auto& u) const {
    return pj::d<0, 0>(u) + 2.0;
  }
};

int main() {
  const pj::Box domain({0.0}, {1.0});
  pj::Problem problem(pj::interior("pde", pj::latin_hypercube(domain, 16), Poisson{}),
                      pj::dirichlet("ends", pj::uniform(domain.faces(0), 8), 0.0));
  pj::Mlp<double, pj::Tanh> net({1, 8, 1});
  pj::train(net, problem, pj::Lbfgs{}, {.steps = 100});

  const double middle = net.predict(pj::Points(pj::Matrix::Constant(1, 1, 0.5)))(0, 0);
  std::printf("u(1/2) = %g; it is exactly 1/4\n", middle);
  return std::abs(middle - 0.25) < 0.01 ? 0 : 1;
}
