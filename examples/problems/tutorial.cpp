// The program that docs/tutorial.md builds: a rod's diffusivity from a few measurements.
#include <pinnjet/adaptive.hpp>

#include "check.hpp"

enum { x, t };

struct Heat {
  using Needs = pj::Partials<pj::D<t>, pj::D<x, x>>;
  PINNJET_HD auto operator()(const auto& at, const auto& u) const {
    return pj::d<t>(u) - at.unknown(0) * pj::d<x, x>(u);
  }
};

struct Softplus {
  PINNJET_HD auto operator()(const auto& z) const { return log1p(exp(z)); }
};

int main() {
  const auto [a, b] = pj::variables<pj::Partials<pj::D<x, x, t>>>(2.0, 3.0);
  const auto f = a * a * sin(b);
  std::printf("f_xxt = %g\n", pj::d<x, x, t>(f));  // 2 cos 3

  const pj::Box rod({0.0, 0.0}, {1.0, 1.0});
  const auto truth = [](pj::Point at) {
    return std::exp(-0.3 * at[t]) * std::cos(std::sqrt(3.0) * at[x]);
  };
  const pj::Points sensors = pj::uniform(rod, 30).points();
  const pj::Matrix readings = pj::field(truth).evaluate(sensors);

  pj::Problem problem(pj::interior("heat", pj::sobol(rod, 256), Heat{})
                          .learning(pj::Unknown{.name = "kappa", .value = 1, .lower = 0}),
                      pj::dirichlet("known", pj::uniform(rod.lower(t) | rod.upper(x), 64), truth),
                      pj::neumann("insulated", pj::uniform(rod.lower(x), 32), 0.0),
                      pj::observations("sensors", sensors.coordinates, readings).weighted(10));

  const auto [field, fitted] = pj::solve_adaptive(problem, {.tolerance = 1e-8});
  const auto& [name, kappa, standard_error] = fitted.unknowns[0];
  std::printf("kappa = %.8f, and the estimated error is %.0e\n", kappa, fitted.error);

  const auto jets = field.predict<pj::Partials<pj::D<x>>>(pj::grid(rod.upper(x), 5));
  const pj::Matrix flux = -kappa * pj::d<x>(jets);
  std::printf("flux at the open end at t = 0: %.4f\n", flux(0));
  if (std::abs(kappa - 0.1) > 1e-8 || !fitted.warnings.empty()) return 1;

  problem.set_unknown("kappa", 1);
  pj::Mlp<double, Softplus> net({2, 16, 16, 1}, {}, {.inputs = pj::Inputs(rod), .seed = 1});
  std::printf("gradient error %.0e\n", pj::check_gradient(net, problem).error);

  pj::Objective objective(net, problem);
  pj::Vector gradient;
  for (int step = 0; step < 10; ++step) {
    objective.loss_and_gradient(gradient);
    objective.set_parameters(objective.parameters() - 1e-3 * gradient);
  }

  const auto watch = pj::every(1000, [&](pj::Training& run) {
    std::printf("step %td: kappa = %.5f\n", run.step(), problem.unknown("kappa"));
  });
  const pj::Report report = pj::train(net, problem, pj::then(pj::Adam{}, 200, pj::Lbfgs{}),
                                      {.steps = 3000, .seed = 1}, pj::Progress{}, watch);

  const bool found = std::abs(problem.unknown("kappa") - 0.1) < 1e-3 && report.warnings.empty();
  return is_accurate(net, pj::uniform(rod, 1000), truth) && found ? 0 : 1;
}
