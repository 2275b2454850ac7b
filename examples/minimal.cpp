// Burgers' equation, u_t + u u_x = ν u_xx, from u(x, 0) = −sin πx between two walls.
#include <pinnjet/pinnjet.hpp>

#include <cstdio>

namespace pj = pinnjet;
enum { x, t };

struct Burgers {
  using Needs = pj::Partials<pj::D<t>, pj::D<x, x>>;  // u and u_x follow from these
  double nu;
  PINNJET_HD auto operator()(const auto& /*at*/, const auto& u) const {
    return pj::d<t>(u) + pj::value(u) * pj::d<x>(u) - nu * pj::d<x, x>(u);
  }
};

int main() {
  const pj::Box domain({-1.0, 0.0}, {1.0, 1.0});
  pj::Problem problem(
      pj::interior("pde", pj::latin_hypercube(domain, 4000), Burgers{0.01 / pj::pi<>}),
      pj::dirichlet("start", pj::uniform(domain.lower(t), 200),
                    [](auto at) { return -std::sin(pj::pi<> * at[x]); }),
      pj::dirichlet("walls", pj::uniform(domain.faces(x), 200), 0.0));

  pj::Mlp<double, pj::Tanh> net({2, 20, 20, 20, 1}, {}, {.init = pj::XavierNormal{}});
  pj::train(net, problem, pj::SelfScaledBroyden{}, {.steps = 3000}, pj::Progress{},
            pj::AdaptiveResampling{.term = "pde", .every = 250});

  const pj::Matrix u = net.predict(pj::grid(domain.upper(t), 9));
  for (const double value : u.col(0)) std::printf("%7.3f", value);
  std::printf("  = u(x, 1) for x = -1, -0.75, ..., 1\n");
}
