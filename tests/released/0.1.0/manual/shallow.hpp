#pragma once

#include <pinnjet/shallow.hpp>
#include <pinnjet/shallow/disc.hpp>
#include <pinnjet/shallow/least_squares.hpp>
#include <pinnjet/shallow/spectrum.hpp>

namespace manual::shallow {

namespace pj = pinnjet;
namespace sh = pinnjet::shallow;

struct Softplus {
  auto operator()(const auto& z) const { return log1p(exp(4 * z)) / 4; }
};

inline double ramp(double x) { return x + 1; }

inline void bases() {
  const pj::Vector biases = sh::uniform_biases(5);
  EXPECT(near(sh::adaptive_biases(5, ramp)[1], biases[1], 1e-3) && near(sh::integrate(ramp), 2));
  EXPECT(sh::layer(Softplus{}, biases).size() == 5 && sh::layer(pj::Relu{}, biases)(0)[0] == 1);
  EXPECT(sh::layer(pj::LeakyRelu{}, biases, pj::Vector::Constant(5, 2))(1)[0] == 3);
  EXPECT(sh::two_sided_layer(pj::ReluPower<2>{}, biases).size() == 10);
  EXPECT(sh::hats(biases).design(biases).isIdentity(1e-12));
  const sh::Basis own([](double x) { return pj::Vector{{1, std::abs(x)}}; }, {0.0});
  EXPECT(near(own.gram()(0, 1), 1) && near(own.factor().col(0).squaredNorm(), 2));
  EXPECT(near(own.load(ramp)[0], 2));
}

inline void spectra() {
  const sh::Basis basis = sh::layer(pj::Relu{}, sh::uniform_biases(5));
  const sh::Spectrum spectrum = sh::spectrum(basis.gram());
  EXPECT(spectrum.modes.cols() == 5 && near(sh::eigenvalues(basis.gram())[0], spectrum.values[0]));
  EXPECT(near(sh::factored_spectrum(basis.factor()).values[0], spectrum.values[0]));

  const pj::Vector exact = sh::relu_eigenvalues(20);
  const pj::Vector limit =
      sh::continuous_eigenvalues(pj::Relu{}, 1, {.two_sided = false, .extra_degree = 10});
  const sh::FourierMode mode(1);
  EXPECT(near(limit[0], exact[0], 1e-6) && near(mode.eigenvalue(), std::pow(mode.frequency(), -4)));
  EXPECT(near(sh::fourier_coefficients(mode, 1)[0], 1));
  EXPECT(near(sh::decay_slope(exact, 10, 20), sh::predicted_slope(1, 1), 0.05));
  EXPECT(near(sh::fitted_slope(exact, 3 * exact), 3) && sh::resolvable_modes(exact, 0.5) == 1);
  EXPECT(near(sh::predicted_modes(1e-4, 1, 1), 10));

  const sh::DiscSpectrum disc(pj::Relu{}, 4, sh::uniform_biases(3));
  EXPECT(disc.values().size() == 12 && disc.harmonic(0) == 0 && disc.mode(0).rows() == 4);
  pj::Random random(1);
  const pj::Matrix gram = sh::ball_gram(pj::Relu{}, sh::random_directions(2, 3, random),
                                        pj::Vector::Zero(2), {.samples = 100, .seed = 1});
  EXPECT(gram.rows() == 2 && near(sh::disc_entry(pj::Relu{}, 0, 0, 0), pj::pi<> / 8));
}

inline void fits() {
  const pj::Vector x = sh::uniform_biases(5);
  const pj::Vector y = x.array() + 1;
  const sh::Fit fit =
      sh::LeastSquares<float>(sh::hats(x)).fit(ramp, {.cutoff = 1e-6, .constant = 1});
  EXPECT(fit.modes == 5 && fit.constant == 1 && fit.coefficients.size() == fit.basis.size());
  EXPECT(sh::fit_error(fit, ramp).max < 1e-5 && sh::fit_error(fit, ramp).mean_square < 1e-10);
  EXPECT(near(sh::SampledLeastSquares<double>(sh::hats(x), x).fit(y, {.constant = 0})(0.25), 1.25));
  EXPECT(sh::adam_fit<double>(x, x, y, {.steps = 20, .rate = 1e-2, .constant = 0})(1) > 0);
}

inline void dynamics() {
  const pj::Vector biases{{-0.5, 0.5}};
  sh::Dynamics network(ramp, pj::Vector::Ones(2), biases,
                       {.method = sh::Method::gradient_descent,
                        .rate = 0.1,
                        .frozen_biases = true,
                        .taper = 0.1,
                        .modes = 3});
  const double before = network.loss();
  EXPECT(near(network(0), 0.5) && network.gradient().size() == 4 && network.total_variation() >= 0);
  network.step(2);
  EXPECT(network.steps() == 2 && network.loss() < before && network.biases() == biases);
  EXPECT(network.amplitudes()[0] > 1 && network.mode_errors().size() == 3);
  EXPECT(sh::Dynamics<2>(ramp, biases, biases, {sh::Method::adam}).error_along_target() > 0);

  const sh::Rashomon rashomon(pj::Relu{}, ramp);
  const sh::RashomonOptions options{
      .neurons = 5, .tolerance = 0.5, .amplitude = 1, .draws = 20, .seed = 1};
  EXPECT(near(rashomon.bound(options),
              sh::rashomon_bound(rashomon.norm(), rashomon.kappa(), options)));
  EXPECT(rashomon.estimate(options).close <= rashomon.estimate(options).correlated);
  EXPECT(sh::disc_kappa([](double a, double b) { return std::pow(1 - a * a - b * b, 2); }, 1) > 1);
}

inline void run() {
  bases();
  spectra();
  fits();
  dynamics();
}

}  // namespace manual::shallow
