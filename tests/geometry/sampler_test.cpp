#include <pinnjet/geometry.hpp>

#include <cmath>
#include <functional>
#include <set>
#include <vector>

#include "support/catch.hpp"

namespace {

namespace pj = pinnjet;

pj::Box unit_cube(int dimension) {
  return {std::vector<double>(dimension, 0.0), std::vector<double>(dimension, 1.0)};
}

/// How many cells hold a point, when the unit cube is cut into `cells[axis]` along each axis.
std::size_t occupied_cells(const pj::Points& points, const std::vector<int>& cells) {
  std::set<long> occupied;
  for (pj::Index i = 0; i < points.size(); ++i) {
    long cell = 0;
    for (int j = 0; j < std::ssize(cells); ++j) {
      cell = cell * cells[j] + static_cast<long>(points.coordinates(i, j) * cells[j]);
    }
    occupied.insert(cell);
  }
  return occupied.size();
}

/// The squared L2 star discrepancy, by Warnock's formula.
double squared_discrepancy(const pj::Points& points) {
  const pj::Matrix& x = points.coordinates;
  const auto n = static_cast<double>(x.rows());
  double sum = std::pow(3.0, -points.dimension());
  for (pj::Index i = 0; i < x.rows(); ++i) {
    double single = 2 / n;
    for (pj::Index j = 0; j < x.cols(); ++j) single *= (1 - x(i, j) * x(i, j)) / 2;
    sum -= single;
    for (pj::Index k = 0; k < x.rows(); ++k) {
      double pair = 1 / (n * n);
      for (pj::Index j = 0; j < x.cols(); ++j) pair *= 1 - std::max(x(i, j), x(k, j));
      sum += pair;
    }
  }
  return sum;
}

double integral(const pj::Sampler& sampler, const std::function<double(pj::Point)>& f) {
  const pj::Points points = sampler.points();
  const pj::Vector weights = sampler.quadrature();
  double sum = 0;
  for (pj::Index i = 0; i < points.size(); ++i) sum += weights[i] * f(pj::Point(points, i));
  return sampler.measure() * sum / static_cast<double>(sampler.size());
}

}  // namespace

TEST_CASE("a grid includes its ends, with the first axis slowest") {
  const pj::Sampler sampler = pj::grid(pj::Box({-1, 0.1}, {1, 0.3}), {3, 2});
  CHECK(sampler.points().coordinates ==
        pj::Matrix{{-1, 0.1}, {-1, 0.3}, {0, 0.1}, {0, 0.3}, {1, 0.1}, {1, 0.3}});
  CHECK_FALSE(sampler.is_random());
  CHECK(pj::grid(unit_cube(1), 3).points().coordinates == pj::Matrix{{0}, {0.5}, {1}});
  CHECK(pj::grid(unit_cube(1), {5}).size() == 5);
  CHECK(pj::grid(unit_cube(3), 1000).size() == 1000);
  CHECK(pj::grid(unit_cube(2).faces(0), 41).size() == 41);
  CHECK(pj::grid(pj::Ball({0, 0}, 1), {3, 3}).size() == 5);
  CHECK(pj::grid(pj::Ball({0, 0}, 1), 1000).size() == Approx(1000).epsilon(0.05));
  CHECK(pj::grid(pj::Ball({0, 0}, 1).boundary(), 77).size() == 77);
}

TEST_CASE("a grid's weights are the trapezoid rule") {
  const pj::Box box({0, 0}, {2, 3});
  const auto bilinear = [](pj::Point at) { return 1 + at[0] * at[1]; };
  CHECK(integral(pj::grid(box, {4, 7}), bilinear) == Approx(15).epsilon(1e-13));
  CHECK(integral(pj::grid(box.boundary(), 23), bilinear) == Approx(25).epsilon(1e-13));
  // The rule's error for x² on [0, 1] is h² / 6.
  CHECK(integral(pj::grid(unit_cube(1), 11), [](pj::Point at) { return at[0] * at[0]; }) ==
        Approx(1.0 / 3 + 0.01 / 6).epsilon(1e-13));
  CHECK(pj::grid(pj::Ball({0, 0}, 1), {3, 3}).quadrature() == pj::Vector::Ones(5));
}

TEST_CASE("both ends of an interval appear equally often") {
  const pj::Boundary ends = pj::Box({-1}, {1}).boundary();
  pj::Random random(3);
  for (const pj::Sampler& sampler : {pj::uniform(ends, 2), pj::latin_hypercube(ends, 10),
                                     pj::halton(ends, 4), pj::sobol(ends, 6), pj::grid(ends, 2)}) {
    for (const pj::Points& points : {sampler.draw(random), sampler.fresh(random, 8)}) {
      CHECK(points.coordinates.sum() == 0);
      CHECK(points.coordinates == points.normals);
    }
    CHECK(sampler.measure() == 2);
    CHECK_FALSE(sampler.is_random());
  }
  CHECK_THROWS_WITH(pj::uniform(ends, 1), says("2 ends"));
}

TEST_CASE("each design has its strata") {
  const pj::Points latin = pj::latin_hypercube(unit_cube(3), 97).points(1);
  CHECK(occupied_cells(latin, {97}) == 97);
  CHECK(occupied_cells(latin, {1, 1, 97}) == 97);
  CHECK(occupied_cells(pj::halton(unit_cube(3), 360).points(1), {8, 9, 5}) == 360);

  const pj::Points net = pj::sobol(unit_cube(40), 256).points(1);
  for (int across = 1; across <= 256; across *= 2) {
    CHECK(occupied_cells(net, {across, 256 / across}) == 256);
  }
  for (int axis = 0; axis < 40; ++axis) {
    std::vector<int> cells(axis + 1, 1);
    cells[axis] = 256;
    CHECK(occupied_cells(net, cells) == 256);
  }
}

TEST_CASE("primitive polynomials come in their known numbers") {
  std::vector<int> of_degree(9);  // φ(2ˢ − 1) / s
  for (unsigned p = 3; p < 512; p = pj::detail::geo::next_primitive_polynomial(p)) {
    ++of_degree[std::bit_width(p) - 1];
  }
  CHECK(of_degree == std::vector<int>{0, 1, 1, 2, 2, 6, 6, 18, 16});
}

TEST_CASE("low-discrepancy points are far more even than independent ones") {
  const double independent = (std::pow(2.0, -4) - std::pow(3.0, -4)) / 256;  // the expected value
  CHECK(squared_discrepancy(pj::sobol(unit_cube(4), 256).points()) < independent / 5);
  CHECK(squared_discrepancy(pj::halton(unit_cube(4), 256).points()) < independent / 5);
  CHECK(squared_discrepancy(pj::uniform(unit_cube(4), 256).points()) > independent / 5);
}

TEST_CASE("points in and on balls have the moments of the uniform distribution") {
  for (const int d : {2, 3, 4, 7}) {
    const pj::Ball ball(std::vector<double>(d, 0.0), 1);
    const auto square = [&](pj::Point at) { return at[d - 1] * at[d - 1]; };
    const auto fourth = [&](pj::Point at) { return std::pow(at[0], 4); };
    CHECK(integral(pj::sobol(ball, 4096), square) / ball.measure() ==
          Approx(1.0 / (d + 2)).epsilon(0.02));
    CHECK(integral(pj::halton(ball.boundary(), 4096), fourth) / ball.boundary().measure() ==
          Approx(3.0 / (d * (d + 2))).epsilon(0.03));
  }
}

TEST_CASE("a draw depends on the generator alone") {
  const pj::Shape shape = unit_cube(2) - pj::Ball({0.5, 0.5}, 0.2);
  for (const pj::Sampler& sampler : {pj::uniform(shape, 9), pj::latin_hypercube(shape, 9),
                                     pj::halton(shape, 9), pj::sobol(shape.boundary(), 9)}) {
    pj::Random random(5);
    const pj::Points first = sampler.draw(random);
    CHECK((sampler.is_random() && sampler.has_region() && first.size() == 9));
    CHECK(first.coordinates == sampler.points(5).coordinates);
    CHECK(first.coordinates != sampler.draw(random).coordinates);
  }
  pj::Random random;
  const pj::Points fresh = pj::grid(unit_cube(2).upper(0), 2).fresh(random, 50);
  CHECK(fresh.normals.col(0).sum() == 50);
  CHECK(occupied_cells(fresh, {1, 4}) == 4);
}

TEST_CASE("fixed points are checked and kept") {
  const pj::Matrix x{{0, 1}, {2, 3}};
  const pj::Sampler sampler = pj::Points(x, {}, pj::Matrix{{5}, {6}});
  pj::Random random;
  CHECK(sampler.draw(random).data(1, 0) == 6);
  CHECK((!sampler.is_random() && !sampler.has_region() && sampler.dimension() == 2));
  CHECK(pj::Sampler(x.col(1)).dimension() == 1);
  CHECK_THROWS_WITH(sampler.fresh(random, 1), says("fixed points have no region"));
  CHECK_THROWS_WITH(sampler.measure(), says("fixed points have no region"));
  CHECK_THROWS_WITH(pj::Sampler(pj::Matrix(0, 2)), says("0 x 2"));
  CHECK_THROWS_WITH(pj::Sampler(pj::Matrix{{0, 1}, {HUGE_VAL, 3}}), says("row 1, column 0"));
  CHECK_THROWS_WITH(pj::Sampler(pj::Points(x, {}, pj::Matrix(3, 1))), says("data have 3 rows"));
  CHECK_THROWS_WITH(pj::Sampler(pj::Points(x, pj::Matrix{{1, 0}, {0, 0}})), says("row 1 is zero"));
}

TEST_CASE("impossible samplers are refused with their cause") {
  CHECK_THROWS_WITH(pj::uniform(unit_cube(1), 0), says("number of points is 0"));
  CHECK_THROWS_WITH(pj::grid(unit_cube(2), {5}), says("1 counts but the shape has 2 axes"));
  CHECK_THROWS_WITH(pj::grid(unit_cube(2), {5, 1}), says("at least 2"));
  CHECK_THROWS_WITH(pj::grid(unit_cube(10), 100), says("at least 1024"));
  CHECK_THROWS_WITH(pj::grid(unit_cube(2), {1 << 20, 1 << 20}), says("at most"));
  CHECK_THROWS_WITH(pj::grid(pj::Ball({0, 0}, 1), {2, 2}), says("no node falls"));
  CHECK_THROWS_WITH(pj::sobol(unit_cube(1025), 8), says("at most 1024"));
}
