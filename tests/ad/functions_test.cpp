#include <pinnjet/ad.hpp>

#include <cmath>
#include <limits>

#include "support/catch.hpp"

namespace pj = pinnjet;

namespace {

using Fourth = pj::Jet<double, pj::Partials<pj::D<0, 0, 0, 0>>>;

/// The value against <cmath>, and each derivative against a central difference of the one before.
void check_series(Fourth (*on_jet)(const Fourth&), double (*plain)(double), double at) {
  constexpr double step = 1e-5;
  const Fourth here = on_jet(Fourth::variable(at));
  const Fourth slope =
      (on_jet(Fourth::variable(at + step)) - on_jet(Fourth::variable(at - step))) / (2 * step);
  CHECK_THAT(pj::value(here), WithinRel(plain(at), 1e-14));
  for (int k = 0; k < 4; ++k) {
    CHECK_THAT(here.component(k + 1),
               WithinAbs(slope.component(k), 1e-7 * (1 + std::abs(slope.component(k)))));
  }
}

}  // namespace

#define CHECK_SERIES(expression, at)                                   \
  {                                                                    \
    INFO(#expression);                                                 \
    using namespace std;                                               \
    check_series([](const Fourth& v) -> Fourth { return expression; }, \
                 [](double v) -> double { return expression; }, at);   \
  }

TEST_CASE("every elementary function matches <cmath> and finite differences to order 4"){
    CHECK_SERIES(exp(v) + exp2(v) + expm1(v),
                 0.4) CHECK_SERIES(log(v) + log2(v) + log10(v) + log1p(v),
                                   1.7) CHECK_SERIES(sqrt(v) + cbrt(-v) * 3, 0.8)
        CHECK_SERIES(pow(v, 3) + pow(v, -2) + pow(v, 4.0),
                     -0.9) CHECK_SERIES(pow(v, 2.5) + pow(3, v) + pow(v, v), 1.3)
            CHECK_SERIES(sin(v) + 2 * cos(v) + tan(v), 0.6)
                CHECK_SERIES(sinh(v) + 2 * cosh(v) + tanh(v), -0.7)
                    CHECK_SERIES(asin(v) + 3 * acos(v) + atan(v), 0.3)
                        CHECK_SERIES(asinh(v) + acosh(2 + v) + atanh(v), 0.4)
                            CHECK_SERIES(erf(v) + 3 * erfc(v), 0.5)
                                CHECK_SERIES(hypot(v, v* v) + hypot(2, v), -0.6)
                                    CHECK_SERIES(atan2(v * v, v) + atan2(v, -2.0), -0.6)
                                        CHECK_SERIES(abs(v * v * v) + fabs(v) + floor(v) + ceil(v) +
                                                         round(v) + trunc(v),
                                                     -1.3)
                                            CHECK_SERIES(fmin(v, v* v) + fmax(v * v * v, 0.1), 0.7)}

TEST_CASE("singular points follow the documented choices") {
  using J = pj::Jet<double, pj::Partials<pj::D<0, 0>, pj::D<1, 1>>>;
  const J zero = J::variable(0, 0);
  constexpr double infinity = std::numeric_limits<double>::infinity();

  SECTION("an infinite slope spares the axes on which the argument does not depend") {
    for (const J& f : {sqrt(zero), cbrt(zero), pow(zero, 0.5), log(zero), asin(zero + 1),
                       -acos(zero + 1), acosh(zero + 1)}) {
      CHECK(pj::d<0>(f) == infinity);
      CHECK(pj::d<1>(f) == 0);
      CHECK(pj::d<1, 1>(f) == 0);
    }
    CHECK(isfinite(sqrt(pj::Dual<pj::Dual<double>>(0))));
  }
  SECTION("whole powers are polynomials") {
    for (const J& f : {pow(zero, 2), pow(zero, 2.0), pow(zero, J(2))}) {
      CHECK((isfinite(f) && pj::d<0>(f) == 0 && pj::d<0, 0>(f) == 2));
    }
    for (const J& f : {pow(zero, 0), pow(zero, 0.0)}) CHECK((isfinite(f) && f == 1));
    CHECK(pj::d<0>(pow(zero, 1.0)) == 1);
    CHECK(pj::d<0>(pow(zero - 2, J(3))) == 12);
    CHECK(pj::d<1>(pow(0.0, J::variable(2, 1))) == 0);
  }
  SECTION("kinks") {
    for (const J& f : {abs(zero), hypot(zero, zero), atan2(zero, zero)}) {
      CHECK((isfinite(f) && f == 0 && pj::d<0>(f) == 0));
    }
    CHECK(pj::d<0>(min(zero, 2 * zero)) == 1);
    CHECK(pj::d<0>(max(zero, 2 * zero)) == 1);
    CHECK(isnan(abs(J(std::nan("")))));
  }
  SECTION("extreme arguments") {
    CHECK_THAT(pj::d<0>(hypot(zero + 3e200, 4e200)), WithinRel(0.6, 1e-15));
    CHECK_THAT(pj::d<0>(tanh(zero + 40)), WithinRel(4 * std::exp(-80.0), 1e-14));
  }
}
