#include <pinnjet/shallow/dynamics.hpp>

#include "targets.hpp"

namespace {

/// The paper's initialisation A.
Vector alternating(Index n) {
  Vector a(n);
  for (Index i = 0; i < n; ++i) a[i] = i % 2 == 0 ? -0.5 : 0.5;
  return a;
}

/// Compares everything with quadrature of the definition, at biases that are unsorted, repeated,
/// in the taper and beyond both ends.
template <int P>
void check_against_quadrature(const sh::Function& f) {
  const Vector start = column({0.7, -1.2, 0.4, 2, -0.6, 1.5, 0.9, /* biases */
                               0.3, -0.8, -1.04, 0.3, -1.5, 1.2, -0.1});
  const auto error = [&](const Vector& p, double x) {
    double h = 0;
    for (Index i = 0; i < 7; ++i) {
      const double b = p[7 + i];
      const double taper = b >= -1 ? 1 : std::max(1 - 100 * (b + 1) * (b + 1), 0.0);
      h += p[i] * taper * std::pow(std::max(x - b, 0.0), P) / std::tgamma(P + 1);
    }
    return h - f(x);
  };
  const auto against = [&](const sh::Function& g) {
    return sh::integrate([&](double x) { return error(start, x) * g(x); });
  };

  const sh::Dynamics<P> dynamics(f, start.head(7), start.tail(7), {.modes = 3});
  CHECK_THAT(dynamics(0.5) - f(0.5), WithinAbs(error(start, 0.5), 1e-14));
  CHECK_THAT(dynamics.loss(),
             WithinAbs(against([&](double x) { return error(start, x); }) / 2, 1e-11));
  CHECK_THAT(dynamics.error_along_target(), WithinAbs(std::abs(against(f)), 1e-11));
  CHECK_THAT(
      dynamics.mode_errors()[2],
      WithinAbs(against([third = sh::FourierMode(3)](double x) { return third(-x); }), 1e-11));
  for (Index i = 0; i < 14; ++i) {
    const Vector nudge = 1e-5 * Vector::Unit(14, i);
    const auto loss = [&](const Vector& p) {
      return sh::Dynamics<P>(f, p.head(7), p.tail(7)).loss();
    };
    CHECK_THAT(dynamics.gradient()[i],
               WithinAbs((loss(start + nudge) - loss(start - nudge)) / 2e-5, 1e-6));
  }
}

}  // namespace

TEST_CASE("the O(n) integrals are exact for any target") {
  check_against_quadrature<1>(steep);
  check_against_quadrature<1>([](double x) { return x < 0.17 ? 0.0 : 1.0; });
  check_against_quadrature<2>(wave(40));
  check_against_quadrature<3>(wave(1));
}

TEST_CASE("gradient descent reaches the reference checkpoints") {
  sh::Dynamics moving(wave(5), alternating(625), sh::uniform_biases(625));
  CHECK_THAT(moving.error_along_target(), WithinAbs(1.0318309886183812, 1e-12));
  CHECK(moving.total_variation() == 0.5);
  moving.step(500);
  CHECK(moving.steps() == 500);
  CHECK_THAT(moving.error_along_target(), WithinAbs(0.7452274818842056, 1e-6));
  moving.step(1500);
  CHECK_THAT(moving.error_along_target(), WithinAbs(0.3786584399910812, 1e-6));
  CHECK_THAT(moving.total_variation(), WithinRel(3.1044478508611, 1e-4));

  sh::Dynamics<2> smooth(wave(5), alternating(1000), sh::uniform_biases(1000));
  smooth.step(100);
  CHECK_THAT(smooth.error_along_target(), WithinAbs(0.9822311625848972, 1e-6));
}

TEST_CASE("with frozen biases each mode decays at its own eigenvalue") {
  sh::Dynamics frozen(wave(5), alternating(625), sh::uniform_biases(625),
                      {.frozen_biases = true, .modes = 6});
  const Vector before = frozen.mode_errors();
  frozen.step(100);
  CHECK(frozen.biases() == sh::uniform_biases(625));
  CHECK_THAT(frozen.error_along_target(), WithinAbs(0.9820145735255856, 1e-6));
  const Vector factors = (1 - sh::relu_eigenvalues(6).array() / 2).pow(100);
  check_leading(frozen.mode_errors(), factors.cwiseProduct(before), 1e-3);
}

TEST_CASE("Adam follows the reference") {
  sh::Dynamics adam(wave(5), alternating(625), sh::uniform_biases(625),
                    {.method = sh::Method::adam});
  adam.step(100);
  CHECK_THAT(adam.error_along_target(), WithinAbs(0.570917921261807, 1e-2));
}

TEST_CASE("the order of the neurons does not matter") {
  sh::Dynamics forward(wave(2), alternating(200), sh::uniform_biases(200));
  sh::Dynamics backward(wave(2), alternating(200).reverse(), sh::uniform_biases(200).reverse());
  forward.step(50);
  backward.step(50);
  CHECK(largest_difference(forward.amplitudes(), backward.amplitudes().reverse()) < 1e-13);
}

TEST_CASE("bad dynamics are refused") {
  const Vector two = column({0, 0.5});
  CHECK_THROWS_WITH(sh::Dynamics(steep, Vector(), Vector()), says("biases is empty"));
  CHECK_THROWS_WITH(sh::Dynamics(steep, column({1}), two), says("must match"));
  CHECK_THROWS_WITH(sh::Dynamics(steep, two, two, {.rate = 0}), says("rate is 0"));
  sh::Dynamics unstable(steep, two, two, {.rate = 1e6, .frozen_biases = true});
  CHECK_THROWS_WITH(unstable.step(1000), says("too large"));
}
