#include <pinnjet/ad.hpp>
#include <pinnjet/ad/eigen.hpp>
#include <pinnjet/core/random.hpp>
#include <pinnjet/nn/engine/highest.hpp>

#include <sstream>

#include "support/catch.hpp"

namespace pj = pinnjet;

namespace {

enum { x, y, z };

template <class J>
J random_jet(pj::Random& random) {
  J jet;
  for (int i = 0; i < J::size; ++i) jet.component(i) = random.uniform(0.5, 1.5);
  return jet;
}

template <class J>
void require_same(const J& a, const J& b) {
  for (int i = 0; i < J::size; ++i) REQUIRE_THAT(a.component(i), WithinAbs(b.component(i), 1e-9));
}

template <class V>
V field(const V& a, const V& b, const V& c) {
  return exp(a * b) * sin(c + a) / (2 + b * b);
}

}  // namespace

TEST_CASE("a jet carries what its requests rest on, and no more") {
  STATIC_REQUIRE(pj::Partials<>::size == 1);
  STATIC_REQUIRE(pj::Partials<pj::D<1>, pj::D<x, x>>::size == 4);
  STATIC_REQUIRE(pj::Partials<pj::D<x, x, x>, pj::D<x, x, y>, pj::D<x, y, y>, pj::D<y, y, y>,
                              pj::D<x, z>, pj::D<z, y>>::size == 13);
  STATIC_REQUIRE(pj::Partials<pj::FullLaplacian<10>>::size == 12);
  STATIC_REQUIRE(pj::HyperDual<double>::size == 4);
}

TEST_CASE("mixed partials of a monomial match the closed form") {
  const auto [a, b] = pj::variables<pj::Partials<pj::D<x, x, y, y>, pj::D<x, x, x, x>>>(2.0, 3.0);
  const auto f = pow(a, 5) * b * b * b - 4 * a + 1;
  CHECK(pj::value(f) == 32 * 27 - 7);
  CHECK(pj::d<x>(f) == 5 * 16 * 27 - 4);
  CHECK(pj::d<y, x>(f) == 5 * 16 * 27);
  CHECK(pj::d<x, y, x>(f) == 20 * 8 * 27);
  CHECK(pj::d<x, x, y, y>(f) == 20 * 8 * 18);
  CHECK(pj::d<x, x, x, x>(f) == 120 * 2 * 27);
}

TEST_CASE("jets obey the laws of a field") {
  using J = pj::Jet<double, pj::Partials<pj::D<x, x, y>, pj::Laplacian<x, z>>>;
  pj::Random random(1);
  for (int trial = 0; trial < 20; ++trial) {
    const auto f = random_jet<J>(random);
    const auto g = random_jet<J>(random);
    const auto h = random_jet<J>(random);
    require_same(f * g, g * f);
    require_same((f * g) * h, f * (g * h));
    require_same(f * (g - h), f * g - f * h);
    require_same(f / g * g, f);
    require_same(exp(log(f)), f);
  }
}

using Mixed = pj::Partials<pj::D<x, x, y>, pj::Laplacian<x, z>, pj::D<3>>;
using MixedInOne = pj::detail::Combined<Mixed, 1>;

TEMPLATE_TEST_CASE("the rules on stored jets are those on whole jets", "", Mixed, MixedInOne) {
  using J = pj::Jet<double, Mixed>;
  using Stored = Eigen::Vector<double, pj::detail::stored_size<TestType>>;
  pj::Random random(2);
  double mixing[2 * J::size];  // C, and an E that the rules must not need
  for (int c = 0; c < 2 * J::size; ++c) mixing[c] = c < J::size ? random.uniform(-2, 2) : NAN;
  const auto stored = [&](const J& jet) {
    Stored row;
    pj::detail::pack<TestType>(mixing, jet, row.data());
    return row;
  };
  for (int trial = 0; trial < 20; ++trial) {
    const auto f = random_jet<J>(random);
    const auto g = random_jet<J>(random);
    const Stored a = stored(f), b = stored(g), adjoint = stored(random_jet<J>(random));
    Stored out;
    pj::detail::stored_chain<TestType>(mixing, std::sin(value(f)), cos(f), a.data(), out.data());
    REQUIRE(out.isApprox(stored(sin(f)), 1e-13));
    pj::detail::stored_product<TestType, false>(mixing, a.data(), b.data(), out.data());
    REQUIRE(out.isApprox(stored(f * g), 1e-13));
    pj::detail::stored_product<TestType, true>(mixing, a.data(), adjoint.data(), out.data());
    REQUIRE_THAT(out.dot(b), WithinRel(adjoint.dot(stored(f * g)), 1e-12));
  }
}

TEST_CASE("the summed Laplacian equals the sum of second derivatives") {
  const auto [a, b, c] = pj::variables<pj::Partials<pj::Laplacian<x, z>, pj::D<y>>>(0.3, -0.7, 1.1);
  const auto [p, q, r] = pj::variables<pj::Partials<pj::D<x, x>, pj::D<z, z>>>(0.3, -0.7, 1.1);
  const auto apart = field(p, q, r);
  const double expected = pj::d<x, x>(apart) + pj::d<z, z>(apart);
  CHECK_THAT(pj::laplacian(field(a, b, c)), WithinRel(expected, 1e-13));
  CHECK_THAT((pj::laplacian<z, x>(field(a, b, c))), WithinRel(expected, 1e-13));
  CHECK((pj::laplacian<x, z>(apart)) == expected);
}

TEST_CASE("a dual of duals is a hyper-dual") {
  using Inner = pj::Dual<double>;
  using Outer = pj::Dual<Inner>;
  const Outer nested = field(Outer::variable(0.3), Outer(Inner::variable(-0.7)), Outer(1.1));
  using Hyper = pj::HyperDual<double>;
  const Hyper flat = field(Hyper::variable(0.3, 0), Hyper::variable(-0.7, 1), Hyper(1.1));
  CHECK_THAT(pj::d<0>(pj::d<0>(nested)), WithinRel(pj::d<0, 1>(flat), 1e-13));
  CHECK_THAT(pj::d<0>(pj::value(nested)), WithinRel(pj::d<1>(flat), 1e-13));
}

TEST_CASE("literals take a jet's precision, and comparisons its value") {
  const auto f = pj::Dual<float>::variable(2);
  STATIC_REQUIRE(std::is_same_v<decltype(0.5 * f - 1 / f), pj::Dual<float>>);
  CHECK((f == 2 && f != 3 && 1 < f && f <= 2.0 && f >= f && !(f > 2)));
  std::ostringstream text;
  text << 3 - f * f;
  CHECK(text.str() == "[-1; -4]");
}

TEST_CASE("Eigen's matrices hold jets") {
  using J = pj::Dual<double, 2>;
  const Eigen::Matrix<J, 2, 1> v(J::variable(3, 0), J::variable(4, 1));
  const J length = (2.0 * v).norm();
  CHECK(pj::value(length) == 10);
  CHECK_THAT(pj::d<0>(length), WithinRel(1.2, 1e-15));
  const Eigen::Matrix2d m = (Eigen::Matrix2d() << 1, 2, 3, 4).finished();
  CHECK(pj::d<1>(v.dot(m * v)) == 5 * 3 + 8 * 4);
}
