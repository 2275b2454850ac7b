#include "support/backend.hpp"

namespace solving {

using namespace equations;

/// −u″ = f on (origin, origin + length) with zero ends, where u = size · sin of half a wave.
double error_at_scale(double size, double origin, double length) {
  const pj::Box line({origin}, {origin + length});
  const double k = pj::pi<> / length;
  const auto exact = [=](pj::Point at) { return size * std::sin(k * (at[x] - origin)); };
  const pj::Solution solution = pj::solve(
      pj::Problem(
          pj::interior("pde", pj::uniform(line, 48), Poisson{}).with_data([=](pj::Point at) {
            return k * k * exact(at);
          }),
          pj::dirichlet("ends", pj::uniform(line.boundary(), 2), 0.0)),
      {.tolerance = 1e-5, .seconds = 500, .quiet = true});
  CHECK(solution.report.reason == pj::Stop::loss_reached);
  CHECK(solution.report.warnings.empty());
  const pj::Points at = pj::uniform(line, 200).points(5);
  return pj::relative_l2(solution.network.predict(at), pj::field(exact).evaluate(at));
}

TEST_CASE("solve needs no help with units") {
  CHECK(error_at_scale(1, 0, 1) < 1e-4);
  CHECK(error_at_scale(3e6, 500, 1e-3) < 1e-4);
  CHECK(error_at_scale(2e-7, -1e4, 3e3) < 1e-4);
}

struct Ritz {
  using Needs = pj::Partials<pj::D<x>>;
  auto operator()(const auto& /*at*/, const auto& u) const {
    return pj::d<x>(u) * pj::d<x>(u) / 2 - pj::value(u);
  }
};

TEST_CASE("solve minimises an energy, and runs the caller's callbacks") {
  const pj::Box line({0.0}, {1.0});
  const pj::Solution solution = pj::solve(
      pj::Problem(pj::energy("ritz", pj::grid(line, 101), Ritz{}),
                  pj::dirichlet("ends", pj::uniform(line.boundary(), 2), 0.0).weighted(1e3)),
      {.seconds = 500, .quiet = true}, [](pj::Training& training) {
        if (training.step() == 60) training.stop();
      });
  CHECK(solution.report.steps == 60);
  CHECK_THAT(solution.network.predict(pj::Matrix::Constant(1, 1, 0.5))(0), WithinRel(0.125, 0.05));
}

TEST_CASE("solve warns of an energy whose conditions give way") {
  const pj::Box line({0.0}, {1.0});
  const pj::Solution solution = pj::solve(
      pj::Problem(pj::energy("ritz", pj::grid(line, 41), Ritz{}),
                  pj::dirichlet("ends", pj::uniform(line.boundary(), 2), 0.0).weighted(10)),
      {.seconds = 500, .quiet = true}, [](pj::Training& training) {
        if (training.step() == 30) training.stop();
      });
  CHECK(solution.network.predict(pj::Matrix::Zero(1, 1))(0) > 0.03);
  CHECK_THAT(solution.report.warnings.at(0), says("a second fit"));
}

TEST_CASE("solve names an unknown that nothing determines", "[long]") {
  const pj::Solution solution =
      pj::solve(poisson().with(pj::dirichlet("middle", pj::Matrix::Constant(1, 1, 0.5), 1.0)
                                   .learning(pj::Unknown{"idle", 2})),
                {.tolerance = 1e-5, .seconds = 500, .quiet = true});
  CHECK_THAT(solution.report.warnings.at(0), says("do not determine unknown 'idle'"));
}

TEST_CASE("solve refuses a budget or points that make no sense") {
  CHECK_THROWS_WITH(pj::solve(poisson(), {.seconds = 0}), says("SolveOptions: seconds"));
  CHECK_THROWS_WITH(pj::solve(poisson(), {.tolerance = -1}), says("SolveOptions: tolerance"));
  CHECK_THROWS_WITH(pj::solve(poisson().with(pj::dirichlet("pin", pj::Matrix::Zero(1, 2), 1.0))),
                    says("term 'pin': its points have 2 coordinates"));
}

}  // namespace solving
