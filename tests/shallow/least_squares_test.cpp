#include <pinnjet/shallow/adam_fit.hpp>
#include <pinnjet/shallow/least_squares.hpp>

#include "targets.hpp"

namespace {

void check_error(const sh::Fit& fit, double max, double mean_square, double tolerance) {
  const sh::FitError error = sh::fit_error(fit, steep);
  CHECK_THAT(error.max, WithinRel(max, tolerance));
  CHECK_THAT(error.mean_square, WithinRel(mean_square, tolerance));
}

Vector values_at(const sh::Function& f, const Vector& x) { return x.unaryExpr(f); }

}  // namespace

TEST_CASE("Table 1 with 100 uniform biases") {
  const Vector biases = sh::uniform_biases(100);
  const sh::Basis neurons = sh::layer(pj::Relu{}, biases);
  const sh::LeastSquares<double> network(neurons);
  check_error(network.fit(steep, {.constant = steep(-1)}), 0.0137121959, 1.70141691e-6, 1e-6);
  const sh::Fit cut = network.fit(steep, {.cutoff = 0x1p-23, .constant = steep(-1)});
  CHECK(cut.modes == 32);
  check_error(cut, 0.04980802208, 1.090371012e-4, 1e-6);

  // Float ruins the network, by an amount that depends on rounding, but not the finite elements.
  const sh::Fit single = sh::LeastSquares<float>(neurons).fit(steep, {.constant = steep(-1)});
  CHECK(sh::fit_error(single, steep).mean_square > 3e-5);
  CHECK(sh::fit_error(single, steep).mean_square < 1e-3);
  check_error(sh::LeastSquares<float>(sh::hats(biases)).fit(steep), 0.0137122, 1.701417e-6, 1e-2);
}

TEST_CASE("Table 1 with 100 adaptive biases, also reversed and repeated") {
  Vector biases = sh::adaptive_biases(100, steep);
  if (GENERATE(false, true)) {
    biases.reverseInPlace();
    biases.conservativeResize(110);
    biases.tail(10) = biases.segment(45, 10);
  }
  check_error(sh::LeastSquares(sh::hats(biases)).fit(steep), 0.00292038407, 9.95122416e-7, 1e-6);
  check_error(sh::LeastSquares(sh::layer(pj::Relu{}, biases)).fit(steep, {.constant = steep(-1)}),
              0.00392676211, 1.41526107e-6, 1e-4);
}

TEST_CASE("finite elements in float are accurate to float's precision") {
  // Without iterative refinement the eigenvectors' rounding makes this error 300 times larger.
  const auto line = [](double x) { return 1 + x / 2; };
  const sh::Fit fit = sh::LeastSquares<float>(sh::hats(sh::adaptive_biases(200, steep))).fit(line);
  CHECK(sh::fit_error(fit, line).max < 1e-6);
}

TEST_CASE("sampled least squares solves the normal equations, or interpolates with least norm") {
  const sh::Basis basis = sh::layer(pj::Relu{}, sh::uniform_biases(20));
  const Vector many = sh::uniform_biases(70);
  const Vector y = values_at(steep, many);
  const sh::SampledLeastSquares tall(basis, many);
  const Vector residual = values_at(tall.fit(y, {.constant = 2}), many) - y;
  CHECK((basis.design(many).transpose() * residual).norm() < 1e-10);
  CHECK(tall.fit(y, {.cutoff = 1e-3}).modes == 3);

  // One sample between two nodes: the least-norm solution is a multiple of (3/4, 1/4).
  const sh::SampledLeastSquares wide(sh::hats(column({-1, 1})), column({-0.5}));
  check_leading(wide.fit(column({1})).coefficients, column({1.2, 0.4}), 1e-15);
  CHECK_THROWS_WITH(wide.fit(column({1, 2})), says("must match"));
}

TEST_CASE("a bad cut-off is refused, and a basis that vanishes fits the constant") {
  const sh::LeastSquares solver(sh::layer(pj::Relu{}, column({1, 2})));
  CHECK_THROWS_WITH(solver.fit(steep, {.cutoff = -1e-6}), says("cutoff is -1e-06"));
  const sh::Fit fit = solver.fit(steep, {.constant = 3});
  CHECK(fit.modes == 0);
  CHECK(fit(0.5) == 3);
}

TEST_CASE("the sampled loss has the gradient of finite differences") {
  const Vector x = column({0.9, -0.7, 0.2, 0.2, -0.1, 0.55});
  const Vector y = values_at(steep, x);
  const Vector start = column({0.5, -1, 2, 0.3, /* biases */ 0.4, -0.9, 0.4, 0.1, /* c */ 0.2});
  const auto loss = [&](const Vector& p) {
    const sh::Fit fit{sh::layer(pj::Relu{}, p.segment(4, 4)), p.head(4), p[8]};
    return (values_at(fit, x) - y).squaredNorm() / 6;
  };
  Vector gradient(9);
  sh::detail::SampledLoss<double>(x, y).gradient(start, gradient);
  for (Index i = 0; i < 9; ++i) {
    const Vector nudge = 1e-6 * Vector::Unit(9, i);
    CHECK_THAT(gradient[i], WithinAbs((loss(start + nudge) - loss(start - nudge)) / 2e-6, 1e-8));
  }
}

TEST_CASE("Adam moves a bias to the target's kink") {
  const Vector x = sh::uniform_biases(41);
  const Vector y = values_at([](double t) { return 0.2 + std::max(t - 0.33, 0.0); }, x);
  const sh::Fit fit = sh::adam_fit<float>(column({0}), x, y, {.steps = 2000, .rate = 5e-3});
  CHECK_THAT(fit(0.3), WithinAbs(0.2, 5e-3));
  CHECK_THAT(fit(1), WithinAbs(0.87, 5e-3));
  CHECK_THROWS_WITH(sh::adam_fit<float>(x, x, y, {.rate = -1}), says("rate is -1"));
}
