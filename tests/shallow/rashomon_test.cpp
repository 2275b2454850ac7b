#include <pinnjet/shallow/rashomon.hpp>

#include "targets.hpp"

TEST_CASE("for ReLU, kappa is the peak of the target's double integral") {
  // f = g″ for g = −s (1 − x²)³, which is nowhere positive; s makes the bound 0.9.
  const double s = 0.004437792816057635;
  const sh::Rashomon set(pj::Relu{},
                         [&](double x) { return s * 6 * (1 - x * x) * (1 - 5 * x * x); });
  CHECK_THAT(set.kappa(), WithinRel(s, 1e-12));
  CHECK_THAT(set.norm(), WithinRel(s * std::sqrt(29.257142857142853), 1e-12));
  CHECK_THAT(set.bound(), WithinRel(0.9, 1e-12));
  const sh::RashomonEstimate estimate = set.estimate({.draws = 10'000});
  CHECK_THAT(estimate.correlated, WithinAbs(0.086, 0.01));
  CHECK(estimate.close < 1e-3);

  // With ε = 1, a single small neuron is close to f about as often as it points towards f.
  const sh::RashomonEstimate loose =
      set.estimate({.neurons = 1, .tolerance = 1, .amplitude = 1e-9, .draws = 2000});
  CHECK_THAT(loose.close, WithinAbs(0.5, 0.05));
  CHECK_THROWS_WITH(set.bound({.tolerance = 2}), says("tolerance is 2"));
  CHECK_THROWS_WITH(set.estimate({.neurons = 0}), says("neurons is 0"));
}

TEST_CASE("a bounded activation's kappa matches the reference") {
  CHECK_THAT(sh::Rashomon(pj::Tanh{}, wave(1)).kappa(), WithinRel(0.5674615377682097, 1e-6));
  CHECK_THROWS_WITH(sh::Rashomon(pj::Tanh{}, wave(0)), says("target is zero"));
}

TEST_CASE("kappa on the disc is the largest chord integral") {
  // Along y = b, y (1 − r²) integrates to 4b (1 − b²)^(3/2) / 3, which peaks at b = 1/2.
  CHECK_THAT(sh::disc_kappa([](double x, double y) { return y * (1 - x * x - y * y); }, 2),
             WithinRel(std::sqrt(3.0) / 4, 1e-12));
}
