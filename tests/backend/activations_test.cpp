// The activation kernels, on SIMD packs and on scalars, against closed forms in long double.
#include <pinnjet/backend/cpu/cpu.hpp>
#include <pinnjet/core/random.hpp>
#include <pinnjet/nn/activations.hpp>

#include <array>
#include <cmath>
#include <functional>
#include <limits>

#include "support/catch.hpp"

namespace pj = pinnjet;

namespace {

using Long = long double;

/// A derivative, and the sum of the magnitudes of its terms: near a root of a sum no method keeps
/// relative accuracy, so errors are measured in ulps of that envelope.
struct Exact {
  Long value, envelope;
};
using ExactSeries = std::array<Exact, 5>;

Exact polynomial(Long factor, std::initializer_list<Long> terms) {
  Exact sum{0, 0};
  for (const Long term : terms) {
    sum = {sum.value + factor * term, sum.envelope + std::abs(factor * term)};
  }
  return sum;
}

ExactSeries exact_gaussian(Long z, Long s) {
  const Long w = z / s;
  const Long e = std::exp(-w * w / 2);
  return {polynomial(e, {1}), polynomial(e / s, {-w}), polynomial(e / s / s, {w * w, -1}),
          polynomial(e / s / s / s, {-w * w * w, 3 * w}),
          polynomial(e / s / s / s / s, {w * w * w * w, -6 * w * w, 3})};
}

ExactSeries exact_tanh(Long z) {
  const Long t = std::tanh(z);
  const Long s = 1 / (std::cosh(z) * std::cosh(z));
  return {polynomial(t, {1}), polynomial(s, {1}), polynomial(s, {-2 * t}),
          polynomial(s, {4 * t * t, -2 * s}), polynomial(s * t, {16 * s, -8 * t * t})};
}

ExactSeries exact_sigmoid(Long z) {
  const Long p = 1 / (1 + std::exp(-z));
  const Long q = 1 / (1 + std::exp(z));
  return {polynomial(p, {1}), polynomial(p * q, {1}), polynomial(p * q, {q, -p}),
          polynomial(p * q, {1, -6 * p * q}),
          polynomial(p * q, {q, -p, -12 * p * q * q, 12 * p * p * q})};
}

ExactSeries exact_swish(Long z) {
  const ExactSeries sigma = exact_sigmoid(z);
  ExactSeries f{};
  for (int k = 0; k < 5; ++k) {
    const Exact lower = k == 0 ? Exact{0, 0} : sigma[k - 1];
    f[k] = {z * sigma[k].value + k * lower.value,
            std::abs(z) * sigma[k].envelope + k * lower.envelope};
  }
  return f;
}

ExactSeries exact_sine(Long z, Long f) {
  const Long s = std::sin(f * z);
  const Long c = std::cos(f * z);
  return {Exact{s, 1},
          {f * c, f},
          {-f * f * s, f * f},
          {-f * f * f * c, f * f * f},
          {f * f * f * f * s, f * f * f * f}};
}

template <class T>
Long ulps(T found, Exact exact) {
  if (std::isnan(found)) return std::numeric_limits<Long>::infinity();
  return std::abs(found - exact.value) /
         std::max(exact.envelope, Long{std::numeric_limits<T>::min()}) /
         std::numeric_limits<T>::epsilon();
}

/// Half the points are spread over ±reach, and half over the magnitudes from 1e-9 of it up.
template <class T>
void for_each_sample(double reach, const std::function<void(const T*)>& use) {
  pj::Random random(7);
  for (int round = 0; round < 20'000 / pj::Cpu::granule<T>; ++round) {
    T lanes[pj::Cpu::granule<T>];
    for (T& z : lanes) {
      z = T(reach * random.uniform(-1, 1) *
            (round % 2 == 0 ? 1 : std::pow(1e-9, random.uniform())));
    }
    use(lanes);
  }
}

/// Each further derivative may cost one more ulp and a half.
template <class T, class A>
void check_ulps(const A& activation, double reach, const std::function<ExactSeries(Long)>& exact) {
  using V = pj::detail::Pack<T>;
  std::array<Long, 5> worst{};
  for_each_sample<T>(reach, [&](const T* z) {
    const auto packed = pj::derivatives<4>(activation, pj::detail::load<V>(z));
    for (int i = 0; i < pj::Cpu::granule<T>; ++i) {
      const auto scalar = pj::derivatives<4>(activation, z[i]);
      const ExactSeries expected = exact(z[i]);
      for (int k = 0; k < 5; ++k) {
        T lanes[pj::Cpu::granule<T>];
        pj::detail::store(lanes, packed[k]);
        worst[k] = std::max({worst[k], ulps(lanes[i], expected[k]), ulps(scalar[k], expected[k])});
      }
    }
  });
  for (int k = 0; k < 5; ++k) {
    INFO(activation.name() << ", derivative " << k);
    CHECK(worst[k] < 3 + 1.5 * k);
  }
}

struct Softplus {
  auto operator()(const auto& z) const { return log1p(exp(z)); }
};

}  // namespace

// Where long double is double there is nothing more precise to compare double with.
#if __LDBL_MANT_DIG__ > 53
#define PRECISIONS float, double
#else
#define PRECISIONS float
#endif

TEMPLATE_TEST_CASE("activations are within a few ulps, down to underflow", "", PRECISIONS) {
  const double deepest = -std::log(std::numeric_limits<TestType>::min());
  for (const double s : {0.2, 0.1, 1.0}) {
    check_ulps<TestType>(pj::Gaussian{s}, s * std::sqrt(2 * deepest),
                         [s](Long z) { return exact_gaussian(z, s); });
  }
  check_ulps<TestType>(pj::Tanh{}, deepest / 2, exact_tanh);
  check_ulps<TestType>(pj::Sigmoid{}, deepest, exact_sigmoid);
  check_ulps<TestType>(pj::Swish{}, deepest, exact_swish);
  check_ulps<TestType>(pj::Sine{10}, 700, [](Long z) { return exact_sine(z, 10); });
  check_ulps<TestType>(pj::Sine{1}, 1e7, [](Long z) { return exact_sine(z, 1); });
}

TEMPLATE_TEST_CASE("packs handle huge arguments, and pass NaN on", "", float, double) {
  using V = pj::detail::Pack<TestType>;
  const auto at = [](const auto& activation, TestType z, int k) {
    TestType lanes[pj::Cpu::granule<TestType>];
    pj::detail::store(lanes, pj::derivatives<2>(activation, V(z))[k]);
    return lanes[0];
  };
  constexpr TestType huge = std::numeric_limits<TestType>::max();
  constexpr TestType nan = std::numeric_limits<TestType>::quiet_NaN();
  for (int k = 0; k < 3; ++k) {
    CHECK(at(pj::Gaussian{}, -huge, k) == 0);
    CHECK(at(pj::Tanh{}, huge, k) == (k == 0 ? 1 : 0));
    CHECK(at(pj::Sigmoid{}, -huge, k) == 0);
    CHECK(std::isnan(at(pj::Gaussian{}, nan, k)));
    CHECK(std::isnan(at(pj::Tanh{}, nan, k)));
    CHECK(std::isnan(at(pj::Sine{}, nan, k)));
    CHECK(at(pj::ReluPower<3>{}, 2, k) == std::array{8, 12, 12}[k]);
    CHECK(at(pj::ReluPower<3>{}, -2, k) == 0);
    CHECK(at(pj::Relu{}, 2, k) == std::array{2, 1, 0}[k]);
    CHECK(at(pj::Relu{}, 0, k) == 0);
    CHECK(at(pj::LeakyRelu{0.25}, -2, k) == std::array{-0.5, 0.25, 0.0}[k]);
  }
  CHECK(std::isnan(at(pj::Relu{}, nan, 0)));
  const double tolerance = 8 * std::numeric_limits<TestType>::epsilon();
  for (const TestType z : {-30.0F, -1.5F, 0.0F, 0.3F, 20.0F}) {
    CHECK_THAT(at(Softplus{}, z, 0), WithinRel(std::log1p(std::exp(double{z})), tolerance));
    CHECK_THAT(at(Softplus{}, z, 1), WithinRel(1 / (1 + std::exp(-double{z})), tolerance));
  }
}

TEST_CASE("an activation that derives from Tanh does not get its rule for higher derivatives") {
  struct Derived : pj::Tanh {};
  STATIC_REQUIRE(pj::detail::FollowsFromSlope<pj::Tanh>);
  STATIC_REQUIRE_FALSE(pj::detail::FollowsFromSlope<Derived>);
}
