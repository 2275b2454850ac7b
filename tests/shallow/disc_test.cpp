#include <pinnjet/shallow/ball.hpp>
#include <pinnjet/shallow/disc.hpp>

#include "targets.hpp"

TEST_CASE("disc entries match direct quadrature") {
  struct Entry {
    double delta, b, other, linear, quadratic;
  };
  for (const Entry& e : {Entry{0, 0, 0, pj::pi<> / 8, 0.04908738521234048},
                         Entry{pj::pi<> / 2, 0, 0, 0.125, 0.008181230868723417},
                         Entry{pj::pi<>, -0.3, -0.6, 0.23502334902493355, 0.009579849014526307},
                         Entry{1, -0.3, 0.4, 0.1384043868859264, 0.01065929710769264},
                         Entry{2.5, -0.8, -0.5, 0.8240795441758736, 0.10279730389310512},
                         Entry{-0.1, 0.5, 0.6, 0.023842836726718754, 0.0005883528437926708}}) {
    CAPTURE(e.delta);
    CHECK_THAT(sh::disc_entry(pj::Relu{}, e.delta, e.b, e.other), WithinAbs(e.linear, 5e-15));
    CHECK_THAT(sh::disc_entry(pj::ReluPower<2>{}, e.delta, e.b, e.other) / 4,
               WithinAbs(e.quadratic, 5e-15));
  }
  CHECK_THROWS_WITH(sh::disc_entry(pj::Relu{}, 0, 1.5, 0), says("[-1, 1]"));
}

TEST_CASE("the disc's spectrum matches the reference") {
  const sh::DiscSpectrum disc(pj::Relu{}, 16, sh::uniform_biases(16));
  check_leading(disc.values(),
                column({168.75007181161405, 39.253726431361, 39.253726431361, 1.5129016026059128,
                        1.5129016026059128, 1.2379026874683594}),
                168e-12);
  CHECK(disc.harmonic(3) == 2);
  CHECK(disc.harmonic(5) == 0);
  CHECK(sh::resolvable_modes(disc.values(), 1e-13) == 115);
  CHECK_THROWS_WITH(disc.mode(256), says("index is 256"));
  CHECK_THROWS_WITH(sh::DiscSpectrum(pj::Relu{}, 4, Vector()), says("biases is empty"));
}

TEST_CASE("harmonic blocks give the eigenpairs of the dense disc matrix") {
  const Index angles = GENERATE(1, 5, 6);
  const Vector biases = column({0.4, -1, -0.2, 0.4, 0.8});
  const Index size = 5 * angles;
  Matrix dense(size, size);
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < size; ++j) {
      const double turns =
          static_cast<double>(i % angles - j % angles) / static_cast<double>(angles);
      dense(i, j) =
          sh::disc_entry(pj::Relu{}, 2 * pj::pi<> * turns, biases[i / angles], biases[j / angles]);
    }
  }
  const sh::DiscSpectrum disc(pj::Relu{}, angles, biases);
  CHECK(largest_difference(disc.values(), sh::eigenvalues(dense)) < 1e-13);
  Matrix modes(size, size);
  for (Index k = 0; k < size; ++k) modes.col(k) = disc.mode(k).reshaped();
  CHECK(largest_difference(modes.transpose() * Matrix(dense * modes), disc.values().asDiagonal()) <
        1e-13);
  CHECK(largest_difference(modes.transpose() * modes, Matrix::Identity(size, size)) < 1e-13);
}

TEST_CASE("sampling the ball agrees with exact entries") {
  Matrix plane(2, 2);
  plane << 1, 0, std::cos(1.0), std::sin(1.0);
  const Matrix disc = sh::ball_gram(pj::Relu{}, plane, column({-0.3, 0.4}));
  CHECK_THAT(disc(0, 1), WithinRel(0.1384043868859264, 0.05));

  // Half of ∫ x₁² over the ball in five dimensions is (8π²/15) / 14.
  pj::Random random(3);
  const Matrix five =
      sh::ball_gram(pj::Relu{}, sh::random_directions(2, 5, random), Vector::Zero(2));
  CHECK_THAT(five(1, 1), WithinRel(8 * pj::pi<> * pj::pi<> / 210, 0.05));
  CHECK_THROWS_WITH(sh::ball_gram(pj::Relu{}, plane, Vector::Zero(3)),
                    says("each of the 3 biases"));
}
