#include <pinnjet/shallow/basis.hpp>
#include <pinnjet/shallow/fourier.hpp>
#include <pinnjet/shallow/spectrum.hpp>

#include "targets.hpp"

TEST_CASE("generalised Fourier modes match the reference and are orthonormal") {
  const Vector mu = sh::relu_eigenvalues(5000);
  CHECK_THAT(mu[0], WithinRel(1.2942509068285322, 1e-13));
  CHECK_THAT(mu[1], WithinRel(0.03295443840671516, 1e-13));
  CHECK_THAT(mu[19], WithinRel(1.1360097176453559e-06, 1e-13));
  CHECK_THAT(mu.sum(), WithinRel(4.0 / 3, 1e-11));  // the kernel's trace
  CHECK(sh::resolvable_modes(mu, 0x1p-23) == 32);
  CHECK(sh::resolvable_modes(mu, 0x1p-52) == 4890);

  CHECK_THAT(sh::FourierMode(1)(-0.5), WithinAbs(0.9301951583566024, 1e-13));
  CHECK_THAT(sh::FourierMode(2)(0.5), WithinAbs(-0.5900934699949442, 1e-13));
  CHECK_THAT(sh::FourierMode(30)(0.5), WithinAbs(0.38268343230382407, 1e-13));
  CHECK_THAT(sh::FourierMode(2000)(1), WithinAbs(0, 1e-12));
  check_leading(sh::fourier_coefficients(sh::FourierMode(3), 6), column({0, 0, 1, 0, 0, 0}), 1e-14);
}

TEST_CASE("ReLU spectra match the reference for uniform and adaptive biases") {
  const sh::Basis basis = sh::layer(pj::Relu{}, sh::uniform_biases(100));
  const sh::Spectrum uniform = sh::spectrum(basis.gram());
  check_leading(uniform.values, column({65.36647922143139, 1.6641817344497447}), 65e-13);
  CHECK_THAT(uniform.values[49], WithinAbs(1.394714635261967e-06, 65e-13));
  CHECK_THAT(sh::decay_slope(uniform.values, 10, 50), WithinAbs(-4.087204358460563, 1e-6));
  CHECK(sh::resolvable_modes(uniform.values, 0x1p-23) == 32);
  const Vector load = basis.load([](double x) { return steep(x) - steep(-1); });
  check_leading((uniform.modes.transpose() * load).cwiseAbs(),
                column({22.91537308741016, 0.22969719074965178, 0.31532984745264425}), 1e-11);
  for (const Index k : {1, 2, 6, 30}) {
    Index changes = 0;
    for (Index i = 1; i < 99; ++i)
      changes += uniform.modes(i - 1, k - 1) * uniform.modes(i, k - 1) < 0;
    CHECK(changes == k - 1);
    CHECK(uniform.modes(0, k - 1) > 0);
  }

  const Vector adaptive =
      sh::eigenvalues(sh::layer(pj::Relu{}, sh::adaptive_biases(100, steep)).gram());
  check_leading(adaptive, column({36.1690770785192, 0.7375347077254695}), 36e-13);
  CHECK(sh::resolvable_modes(adaptive, 0x1p-23) == 19);
}

TEST_CASE("two-sided and leaky spectra match the reference") {
  const Vector biases = sh::uniform_biases(100);
  const Vector both = sh::eigenvalues(sh::two_sided_layer(pj::Relu{}, biases).gram());
  check_leading(both, column({82.11502218428906, 49.769998640501925, 2.2807143825120173}), 82e-12);
  CHECK(sh::resolvable_modes(both, 1e-13) == 100);
  check_leading(sh::eigenvalues(sh::layer(pj::LeakyRelu{.slope = 0.25}, biases).gram()),
                column({65.05242179476909, 6.182394860262356, 0.20444601035123727}), 65e-12);

  check_leading(
      sh::continuous_eigenvalues(pj::Relu{}, 4, {.two_sided = true}),
      column({1.6186839523811007, 0.9920071470915386, 0.045617145746013714, 0.006943187510750436}),
      1e-12);
  check_leading(sh::continuous_eigenvalues(pj::LeakyRelu{.slope = 0.25}, 3),
                column({1.2880222408002413, 0.12242501435662062, 0.004048785116339772}), 1e-12);
  check_leading(sh::continuous_eigenvalues(pj::LeakyRelu{.slope = 1}, 3),
                column({4.0 / 3, 4.0 / 3, 0}), 1e-12);
}

TEST_CASE("the Galerkin spectrum agrees with the closed form and the reference") {
  check_leading(sh::continuous_eigenvalues(pj::Relu{}, 10), sh::relu_eigenvalues(10), 1e-13);
  const Vector cubic = sh::continuous_eigenvalues(pj::ReluPower<3>{}, 10) / 36;
  CHECK_THAT(cubic[0], WithinRel(0.12632147083238507, 1e-12));
  CHECK_THAT(cubic[9], WithinRel(4.0667936874139406e-10, 1e-9));
}

TEST_CASE("analytic activations match the reference") {
  const Vector biases = sh::uniform_biases(100);
  Vector weights(100);
  for (int i = 1; i <= 100; ++i) weights[i - 1] = 1 + 9 * std::fmod(i * 0.6180339887498949, 1);
  const Vector tanh = sh::eigenvalues(sh::layer(pj::Tanh{}, biases, weights).gram());
  check_leading(tanh, column({140.6262362814451, 8.62978970388457}), 140e-12);
  CHECK(sh::resolvable_modes(tanh, 1e-12) == 24);
  const Vector sigmoid = sh::eigenvalues(sh::layer(pj::Sigmoid{}, biases).gram());
  check_leading(sigmoid, column({56.454961618523875, 0.219663524906849}), 56e-12);
  CHECK(sh::resolvable_modes(sigmoid, 1e-12) == 5);
}

TEST_CASE("a factor gives eigenvalues far below the rounding of the Gram matrix") {
  // F = diag(10⁻ᵏ) Q with Q a reflection, so FᵀF has the eigenvalues 10⁻²ᵏ.
  const Vector normal = sh::uniform_biases(11).array() + 0.3;
  Matrix factor = Matrix::Identity(11, 11) - 2 * normal * normal.transpose() / normal.squaredNorm();
  for (int k = 0; k < 11; ++k) factor.row(k) *= std::pow(10.0, -k);
  const sh::Spectrum found = sh::factored_spectrum(factor);
  for (int k = 0; k < 11; ++k) {
    CHECK_THAT(found.values[k], WithinRel(std::pow(100.0, -k), 1e-3));
    CHECK_THAT((factor * found.modes.col(k)).norm(), WithinRel(std::pow(10.0, -k), 1e-3));
  }
}

TEST_CASE("predictions follow the paper's exponents") {
  CHECK(sh::predicted_slope(2, 3) == -4.5);
  CHECK_THAT(sh::predicted_modes(0x1p-23, 2), WithinRel(24.251465064166364, 1e-13));
  CHECK_THAT(sh::predicted_modes(0x1p-52, 3), WithinRel(406.3746693038589, 1e-13));
}

TEST_CASE("a bad matrix or range is refused") {
  CHECK_THROWS_WITH(sh::eigenvalues(Matrix()), says("not empty"));
  CHECK_THROWS_WITH(sh::eigenvalues(Matrix::Ones(2, 3)), says("2 x 3"));
  Matrix lopsided = Matrix::Identity(2, 2);
  lopsided(0, 1) = 1;
  CHECK_THROWS_WITH(sh::spectrum(lopsided), says("symmetric"));
  CHECK_THROWS_WITH(sh::decay_slope(column({3, 2, 1}), 2, 4), says("within 1 to 3"));
  CHECK_THROWS_WITH(sh::decay_slope(column({3, 2, 0}), 1, 3), says("eigenvalue 3 is 0"));
  CHECK_THROWS_WITH(sh::FourierMode(0), says("k is 0"));
}
