#include <pinnjet/shallow/basis.hpp>

#include "targets.hpp"

#include <limits>

namespace {

/// Hides a policy's type, so that its Gram matrix comes from quadrature.
template <class Sigma>
struct Opaque {
  Sigma sigma;
  auto operator()(const auto& z) const { return pj::derivatives<0>(sigma, z)[0]; }
};

template <class Sigma>
void check_closed_form(Sigma sigma) {
  const Vector biases = column({0.3, -0.9, 0.3, 1.0, -1.7, 0.05, 2.5, -0.4});
  const Vector weights = column({1, -1, 1, 1, 0.5, -3, 1, 0});
  const Matrix exact = sh::layer(sigma, biases, weights).gram();
  const Matrix numerical = sh::layer(Opaque<Sigma>{sigma}, biases, weights).gram();
  CHECK(largest_difference(exact, numerical) < 1e-14 * exact.maxCoeff());
}

}  // namespace

TEST_CASE("integrate resolves oscillations, spikes and jumps") {
  CHECK_THAT(sh::integrate([](double x) { return std::cos(300 * x); }),
             WithinAbs(std::sin(300.0) / 150, 1e-13));
  CHECK_THAT(sh::integrate([](double x) { return 1 / (1 + 1e6 * x * x); }),
             WithinRel(std::atan(1e3) / 500, 1e-12));
  CHECK_THAT(sh::integrate([](double x) { return x < 0.3 ? -1.0 : 1.0; }), WithinAbs(-0.6, 1e-12));
  CHECK_THROWS_WITH(sh::integrate([](double x) { return std::log(x); }), says("must be finite"));
  CHECK_THROWS_WITH(sh::integrate({}), says("empty function"));
}

TEST_CASE("adaptive biases share the target's variation equally") {
  const Vector u = sh::uniform_biases(101);
  const Vector biases = sh::adaptive_biases(101, steep);
  for (Index i = 0; i < u.size(); ++i) {
    CHECK_THAT(biases[i], WithinAbs(std::tan(std::atan(25.0) * u[i]) / 25, 2e-14));
  }
  // x² is not monotone; it varies by 1/2 between these.
  check_leading(sh::adaptive_biases(5, [](double x) { return x * x; }),
                column({-1, -std::sqrt(0.5), 0, std::sqrt(0.5), 1}), 1e-7);
  CHECK_THROWS_WITH(sh::adaptive_biases(5, [](double) { return 1.0; }), says("constant"));
  CHECK_THROWS_WITH(sh::uniform_biases(1), says("count is 1"));
}

TEST_CASE("ReLU Gram entries are the paper's kernels") {
  const auto kernel = [](double x, double y) {
    const double s = 2 - x - y;
    const double d = std::abs(x - y);
    return (s - d) * (s - d) * (s + 2 * d) / 24;
  };
  const Vector b = column({0.7, -1, 0.1, 0.1, 1, -0.35});
  const Matrix both = sh::two_sided_layer(pj::Relu{}, b).gram();
  const Matrix leaky = sh::layer(pj::LeakyRelu{.slope = 0.25}, b).gram();
  for (Index i = 0; i < 6; ++i) {
    for (Index j = 0; j < 6; ++j) {
      const double mirrored = kernel(-b[i], -b[j]);
      CHECK_THAT(both(i, j), WithinAbs(kernel(b[i], b[j]), 2e-15));
      CHECK_THAT(both(6 + i, 6 + j), WithinAbs(mirrored, 2e-15));
      CHECK_THAT(both(i, 6 + j), WithinAbs(std::pow(std::max(b[j] - b[i], 0.0), 3) / 6, 2e-15));
      CHECK_THAT(leaky(i, j), WithinAbs(kernel(b[i], b[j]) + mirrored / 16 -
                                            std::pow(std::abs(b[i] - b[j]), 3) / 24,
                                        2e-15));
    }
  }
}

TEST_CASE("closed forms agree with quadrature for any weights and biases") {
  check_closed_form(pj::Relu{});
  check_closed_form(pj::LeakyRelu{.slope = 0.3});
  check_closed_form(pj::ReluPower<3>{});
}

TEST_CASE("quadrature finds narrow Gaussians and fast sines") {
  for (const double s : {0.05, 1e-3}) {
    const Matrix gram = sh::layer(pj::Gaussian{.s = s}, column({0.123, 0.123 + s})).gram();
    CHECK_THAT(gram(0, 0), WithinRel(s * std::sqrt(pj::pi<>), 1e-11));
    CHECK_THAT(gram(0, 1), WithinRel(s * std::sqrt(pj::pi<>) * std::exp(-0.25), 1e-11));
  }
  CHECK_THAT(sh::layer(pj::Sine{.frequency = 200}, column({0})).gram()(0, 0),
             WithinRel(1 - std::sin(400.0) / 400, 1e-12));
  // A trainable policy is taken as it starts: ∫ (sin x + cos x)² = 2.
  CHECK_THAT(sh::layer(pj::Wavelet{}, column({0})).gram()(0, 0), WithinRel(2.0, 1e-14));
}

TEST_CASE("hats sum to one, whatever the order of their nodes") {
  const sh::Basis basis = sh::hats(column({0.5, -0.8, 0.5, 0.1}));
  REQUIRE(basis.size() == 3);
  for (const double x : {-1.0, -0.8, 0.0, 0.3, 0.9})
    CHECK_THAT(basis(x).sum(), WithinAbs(1, 1e-15));
  check_leading(basis(0.2), column({0, 0.75, 0.25}), 1e-15);
  const Matrix factor = basis.factor();
  CHECK(largest_difference(basis.gram(), factor.transpose() * factor) < 1e-14);
}

TEST_CASE("a bad basis is refused") {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  CHECK_THROWS_WITH(sh::layer(pj::Relu{}, Vector()), says("biases is empty"));
  CHECK_THROWS_WITH(sh::two_sided_layer(pj::Relu{}, Vector()), says("biases is empty"));
  CHECK_THROWS_WITH(sh::hats(Vector()), says("nodes is empty"));
  CHECK_THROWS_WITH(sh::hats(column({0, 2})), says("nodes[1] is 2"));
  CHECK_THROWS_WITH(sh::layer(pj::Relu{}, column({0, nan})), says("biases[1] is nan"));
  CHECK_THROWS_WITH(sh::layer(pj::Relu{}, column({0, 1}), column({1})), says("must match"));
  CHECK_THROWS_WITH(sh::layer(pj::Gaussian{.s = 0}, column({0})), says("s is 0"));
  CHECK_THROWS_WITH(sh::Basis([](double) { return Vector(); }), says("basis is empty"));
}
