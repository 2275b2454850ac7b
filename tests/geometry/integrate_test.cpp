#include <pinnjet/geometry.hpp>
#include <pinnjet/geometry/mesh.hpp>
#include <pinnjet/integrate.hpp>

#include <cmath>

#include "support/catch.hpp"

namespace integrate_tests {

namespace pj = pinnjet;
using pj::Ball, pj::Box, pj::D, pj::Partials, pj::pi;

/// Stands for a solution whose output j is (j + 1) |x|².
struct Bowl {
  int count = 1;
  int outputs() const { return count; }

  template <class P>
  auto predict(const pj::Points& points, const pj::Compute& /*compute*/) const {
    return [&points](pj::Index i, int output) {
      pj::Jet<double, P> u{};
      for (int a = 0; a < points.dimension(); ++a) {
        u.component(0) += (output + 1) * std::pow(points.coordinates(i, a), 2);
        if (a + 1 < P::size) u.component(a + 1) = (output + 1) * 2 * points.coordinates(i, a);
      }
      return u;
    };
  }
};

const auto itself = pj::equation([](auto /*at*/, auto u) { return u; });
const auto flux = pj::equation<Partials<D<0>, D<1>>>(
    [](auto at, auto u) { return pj::d<0>(u) * at.normal(0) + pj::d<1>(u) * at.normal(1); });

/// The estimate must cover the true error, and be within `allowed` of the value.
void check(const pj::Integral& integral, double exact, double allowed) {
  CAPTURE(exact, std::log10(std::abs(integral.value - exact)), std::log10(integral.error));
  CHECK(std::abs(integral.value - exact) <= integral.error);
  CHECK(integral.error <= allowed * std::abs(exact));
}

TEST_CASE("Integrals over smooth regions meet the tolerance") {
  const Ball disc({0, 0}, 2), ball({1, 0, 0}, 1);
  check(integrate(Bowl{}, Box({0, 0, 0}, {1, 2, 3}), itself), 28, 2e-8);
  check(integrate(Bowl{}, Box({1}, {2}).boundary(), itself), 5, 2e-8);
  check(integrate(Bowl{}, disc, itself), 8 * pi<>, 2e-8);
  check(integrate(Bowl{}, disc.boundary(), flux), 16 * pi<>, 2e-8);
  check(integrate(Bowl{}, ball.boundary(), itself), 8 * pi<>, 2e-8);
  check(integrate(Bowl{}, Ball({0, 0, 0}, 1), itself), 0.8 * pi<>, 1e-6);
  check(integrate(Bowl{}, pj::product(disc, Box({0}, {3})), itself), 60 * pi<>, 2e-8);
  CHECK_THAT(integrate(Bowl{}, disc, itself).mean, WithinAbs(2, 1e-10));
}

TEST_CASE("Integrals over a mesh's facets are exact") {
  pj::Matrix nodes(4, 3);
  nodes << 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1;
  const pj::Mesh corner(nodes, Eigen::RowVector4i(0, 1, 2, 3));
  check(integrate(Bowl{}, corner.boundary(), flux), 4.0 / 6, 2e-8);
  check(integrate(Bowl{}, corner, itself), 0.05, 1e-2);
}

TEST_CASE("Cut curves are exact, and the error over a cut area is covered") {
  pj::Random random(3);
  for (int trial = 0; trial < 20; ++trial) {
    const double a = random.uniform(0.2, 0.8), r = random.uniform(0.05, 0.19);
    const pj::Shape plate = Box({0, 0}, {1, 1}) - Ball({a, 0}, r);
    const double half = pi<> * r * r / 2, moment = 2.0 / 3 - half * (a * a + r * r / 2);
    check(integrate(Bowl{}, plate.boundary(), flux), 4 * (1 - half), 2e-8);
    const pj::Integral area = integrate(Bowl{}, plate, itself, {.points = 4096});
    check(area, moment, 2e-2);
    CHECK(std::abs(area.mean - moment / (1 - half)) <= area.mean_error);
  }
}

TEST_CASE("Peaks, kinks, jumps and poles are refined, and running out of points shows") {
  const Box line({0}, {1});
  const auto awkward = pj::equation<Partials<>, 2>([](auto at, auto u) {
    const auto r2 = value(u[1]) / 2;
    return std::array{exp(-1e6 * pow(sqrt(r2) - 0.3, 2)), abs(r2 - 0.49),
                      at[0] < 0.37 ? r2 : 0 * r2, pow(r2, -0.25)};
  });
  const std::array exact{std::sqrt(pi<>) / 1000, 4 * 0.343 / 3 + 1.0 / 3 - 0.49,
                         std::pow(0.37, 3) / 3, 2.0};
  const auto fine = integrate(Bowl{2}, line, awkward);
  const auto coarse = integrate(Bowl{2}, line, awkward, {.points = 256});
  for (int j = 0; j < 4; ++j) check(fine[j], exact[j], j < 3 ? 2e-8 : 1e-3);
  for (int j = 1; j < 4; ++j) check(coarse[j], exact[j], 10);
  CHECK(coarse[3].error > 1e-3);
}

TEST_CASE("The estimate covers a jump wherever it is") {
  pj::Random random(5);
  for (int trial = 0; trial < 40; ++trial) {
    const double a = random.uniform(0.05, 0.95);
    const auto step = pj::equation([a](auto /*at*/, auto u) { return value(u) < a * a ? 1.0 : 0; });
    check(integrate(Bowl{}, Box({0}, {1}), step, {.points = 1024}), a, 2e-8);
    if (trial % 8 != 0) continue;
    check(integrate(Bowl{}, Box({0, 0}, {1, 1}), step, {.points = 8192}), pi<> * a * a / 4, 1);
  }
}

TEST_CASE("integrate names what it cannot do") {
  const Box square({0, 0}, {1, 1});
  CHECK_THROWS_WITH(integrate(Bowl{3}, square, itself), says("equation<Needs, 3>"));
  CHECK_THROWS_WITH(integrate(Bowl{}, square, flux), says("normal component"));
  CHECK_THROWS_WITH(integrate(Bowl{}, pj::PointCloud(pj::Matrix::Identity(2, 2)), itself),
                    says("point cloud"));
  const auto root = pj::equation([](auto /*at*/, auto u) { return sqrt(u - 1); });
  CHECK_THROWS_WITH(integrate(Bowl{}, square, root), says("nan at ("));
}

}  // namespace integrate_tests
