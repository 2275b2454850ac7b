// How near each optimiser comes to a known solution in a given number of steps. A bound is several
// times the error that it guards, since rounding sends each processor down another path.
#include <algorithm>
#include <array>
#include <functional>

#include "support/backend.hpp"

namespace accuracy {

using namespace equations;

const pj::Box line({0.0}, {1.0});

double error_of(const TestMlp<>& net, const pj::Sampler& where, double (*exact)(pj::Point)) {
  const pj::Points at = where.points(7);
  return pj::relative_l2(net.predict(at), pj::field(exact).evaluate(at));
}

double half_wave(pj::Point at) { return std::sin(pj::pi<> * at[x]); }

/// The median of `error(seed)` over five seeds.
double median(const std::function<double(std::uint64_t)>& error) {
  std::array<double, 5> all{};
  for (std::size_t seed = 0; seed < all.size(); ++seed) all[seed] = error(seed);
  std::sort(all.begin(), all.end());
  return all[2];
}

template <class Optimizer>
double error_after(pj::Index steps, const Optimizer& optimizer) {
  return median([&](std::uint64_t seed) {
    TestMlp<> net({1, 8, 8, 1}, {}, {.inputs = pj::Inputs(line), .seed = seed});
    pj::train(net, poisson(40), optimizer,
              {.steps = steps, .compute = {.threads = 1}, .validate = false, .quiet = true});
    return error_of(net, pj::uniform(line, 200), half_wave);
  });
}

TEST_CASE("each optimiser reaches its accuracy within its steps", "[long]") {
  CHECK(error_after(1000, pj::GradientDescent{.rate = 1e-3, .momentum = 0.9}) < 5e-3);
  CHECK(error_after(1000, pj::Adam{.rate = 1e-2, .schedule = pj::cosine_decay(1000)}) < 5e-3);
  CHECK(error_after(1000, pj::Lbfgs{}) < 3e-5);
  CHECK(error_after(1000, pj::Bfgs{}) < 1e-5);
  CHECK(error_after(1000, pj::SelfScaledBfgs{}) < 1.5e-7);
  CHECK(error_after(1000, pj::SelfScaledBroyden{}) < 1e-7);
  CHECK(error_after(100, pj::LevenbergMarquardt{}) < 5e-7);
}

struct Heat {
  using Needs = pj::Partials<pj::D<t>, pj::D<x, x>>;
  auto operator()(const auto& at, const auto& u) const {
    return pj::d<t>(u) - at.unknown() * pj::d<x, x>(u);
  }
};

double cooling(pj::Point at) {
  return std::exp(-0.1 * pj::pi<> * pj::pi<> * at[t]) * half_wave(at);
}

template <class Problem>
TestMlp<> solved_in(pj::Index steps, Problem& problem, std::uint64_t seed) {
  const auto stop = [steps](pj::Training& training) {
    if (training.step() == steps) training.stop();
  };
  return pj::solve(problem,
                   {.tolerance = 0,
                    .seconds = 1e6,
                    .seed = seed,
                    .compute = {.threads = 1},
                    .quiet = true},
                   stop)
      .network;
}

TEST_CASE("solve reaches its accuracy within 60 steps", "[long]") {
  CHECK(median([](std::uint64_t seed) {
          auto problem = poisson(40);
          return error_of(solved_in(60, problem, seed), pj::uniform(line, 200), half_wave);
        }) < 5e-6);

  const pj::Box rod({0.0, 0.0}, {1.0, 1.0});
  pj::Problem inverse(pj::interior("pde", pj::uniform(rod, 200), Heat{})
                          .learning(pj::Unknown{.name = "kappa", .value = 1, .lower = 0}),
                      pj::dirichlet("known", pj::uniform(rod.boundary(), 80),
                                    [](pj::Point at) { return cooling(at); }));
  CHECK(error_of(solved_in(60, inverse, 0), pj::uniform(rod, 500), cooling) < 3e-5);
  CHECK_THAT(inverse.unknown("kappa"), WithinRel(0.1, 5e-5));
}

}  // namespace accuracy
