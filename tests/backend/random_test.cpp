#include <pinnjet/core/random.hpp>
#include <pinnjet/nn/initializers.hpp>

#include <algorithm>
#include <cmath>

#include "support/catch.hpp"

namespace pj = pinnjet;

TEST_CASE("the generator is xoshiro256++, seeded through SplitMix64") {
  pj::Random random(0);
  CHECK(random.state()[0] == 0xe220a8397b1dcdaf);  // SplitMix64's first output from 0
  random.state() = {1, 2, 3, 4};
  CHECK(random.bits() == (5U << 23) + 1);
  CHECK(random.bits() == 58720359);
  CHECK(pj::Random(1, 0).bits() != pj::Random(1, 1).bits());
  const std::vector<pj::Index> order = random.permutation(6);
  CHECK(std::is_permutation(order.begin(), order.end(), std::array{0, 1, 2, 3, 4, 5}.begin()));
}

TEST_CASE("initialisers have the variances of their papers") {
  const auto variance = [](const pj::Initializer& init, pj::WeightSite site = {50, 30}) {
    pj::Random random(2);
    double sum = 0;
    for (int i = 0; i < 40'000; ++i) sum += std::pow(init(site, random), 2);
    return sum / 40'000;
  };
  CHECK_THAT(variance(pj::FanInUniform{}), WithinRel(1.0 / 150, 0.03));
  CHECK_THAT(variance(pj::XavierUniform{}), WithinRel(2.0 / 80, 0.03));
  CHECK_THAT(variance(pj::XavierNormal{}), WithinRel(2.0 / 80, 0.03));
  CHECK_THAT(variance(pj::HeUniform{}), WithinRel(2.0 / 50, 0.03));
  CHECK_THAT(variance(pj::HeNormal{}), WithinRel(2.0 / 50, 0.03));
  CHECK_THAT(variance(pj::Siren{10}), WithinRel(2.0 / 50 / 100, 0.03));
  CHECK_THAT(variance(pj::Siren{10}, {50, 30, true}), WithinRel(1.0 / 7500, 0.03));
  CHECK(variance(pj::HeNormal{}, {50, 30, false, true}) == 0);
}
