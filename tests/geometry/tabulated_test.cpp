#include <pinnjet/geometry.hpp>
#include <pinnjet/tabulated.hpp>

#include <cmath>
#include <limits>
#include <optional>

#include "support/catch.hpp"

namespace tabulated_tests {

namespace pj = pinnjet;

pj::Vector values_at(const pj::Matrix& points, const std::function<double(pj::Point)>& f) {
  const pj::Points all(points);
  pj::Vector values(all.size());
  for (pj::Index i = 0; i < all.size(); ++i) values[i] = f(pj::Point(all, i));
  return values;
}

/// Of all triangles around (x, y), Delaunay's interpolates x² + y² the lowest.
std::optional<double> by_every_triangle(const pj::Matrix& p, const pj::Vector& values, double x,
                                        double y) {
  const auto area = [&](int a, int b) {
    return (p(a, 0) - x) * (p(b, 1) - y) - (p(a, 1) - y) * (p(b, 0) - x);
  };
  std::optional<double> value;
  double lowest = 1e9;
  for (int a = 0; a < p.rows(); ++a) {
    for (int b = 0; b < a; ++b) {
      for (int c = 0; c < b; ++c) {
        const double all = area(b, c) + area(c, a) + area(a, b);
        const double u = area(b, c) / all, v = area(c, a) / all, w = area(a, b) / all;
        const double height =
            u * p.row(a).squaredNorm() + v * p.row(b).squaredNorm() + w * p.row(c).squaredNorm();
        if (u < 0 || v < 0 || w < 0 || height > lowest) continue;
        lowest = height;
        value = u * values[a] + v * values[b] + w * values[c];
      }
    }
  }
  return value;
}

TEST_CASE("a grid is interpolated within its cells, however it is given") {
  const pj::Vector xs{{0, 0.1, 0.5, 2}}, ys{{3, 1, -1}};
  const auto f = [](double x, double y) { return 1 + 2 * x - y + 5 * x * y; };
  pj::Matrix table(4, 3), points(13, 2);
  for (int k = 0; k < 13; ++k) {  // out of order, and one twice
    table(k % 4, k % 3) = f(points(k, 0) = xs[k % 4], points(k, 1) = ys[k % 3]);
  }
  const pj::Vector values = values_at(points, [&](pj::Point at) { return f(at[0], at[1]); });
  pj::Random random(1);
  for (const pj::Tabulated& k :
       {pj::Tabulated::on_grid({xs, ys}, table),
        pj::Tabulated::on_grid({ys, xs}, table.reshaped(), {.axes = {1, 0}}),
        pj::Tabulated(points, values)}) {
    for (int i = 0; i < 20; ++i) {
      const double x = random.uniform(0, 2), y = random.uniform(-1, 3);
      CHECK_THAT(k({x, y}), WithinAbs(f(x, y), 1e-13));
    }
    CHECK(values_at(points, k) == values);
    CHECK(k({2 + 1e-6, 3}) == f(2, 3));
    CHECK_THROWS_WITH(k({2.2, 1}), says("outside the data") && says("by 0.1 of their range"));
  }
  const pj::Tabulated hat(pj::Vector{{0, 1, 3}}, pj::Vector{{0, 4, 0}}, {.axes = {2}, .margin = 1});
  CHECK(hat({9, 9, 0.25}) == 1);
  CHECK(hat({9, 9, 2.5}) == 1);
  CHECK(hat({9, 9, 5}) == 0);
}

TEST_CASE("scattered data are interpolated within Delaunay's triangles, in any units") {
  pj::Random random(GENERATE(1, 2, 3));
  pj::Matrix points = pj::uniform(pj::Box({0, 0}, {1, 1}), 24).draw(random).coordinates;
  points.row(0).setZero();
  points.row(1).setOnes();
  const pj::Vector values = values_at(points, [&](pj::Point) { return random.normal(); });
  pj::Matrix stretched = points;
  stretched.col(1) *= 1e-6;
  const pj::Tabulated k(stretched, values, {.name = "k", .margin = 0});
  CHECK(values_at(stretched, k) == values);
  for (int i = 0; i < 100; ++i) {
    const double x = random.uniform(), y = random.uniform();
    if (const auto expected = by_every_triangle(points, values, x, y)) {
      CHECK_THAT(k({x, 1e-6 * y}), WithinAbs(*expected, 1e-10));
    } else {
      CHECK_THROWS_WITH(k({x, 1e-6 * y}), says("'k'") && says("outside the convex hull"));
    }
  }
}

TEST_CASE("a grid with a gap has many triangulations, and one of them serves throughout") {
  const int d = GENERATE(2, 3, 4);
  const pj::Box cube(std::vector<double>(d, 0), std::vector<double>(d, 1));
  const pj::Shape holed = cube - pj::Ball(std::vector<double>(d, 0.5), 0.1);
  const pj::Matrix points = pj::grid(holed, std::vector<pj::Index>(d, 5)).points().coordinates;
  const auto plane = [d](pj::Point at) { return 1 + at[0] - 3 * at[d - 1]; };
  const pj::Tabulated flat(points, values_at(points, plane), {.margin = 0});
  for (const pj::Sampler& sampler :
       {pj::sobol(cube, 256), pj::sobol(cube.boundary(), 256), pj::grid(cube, 625)}) {
    const pj::Matrix at = sampler.points().coordinates;
    CHECK((values_at(at, flat) - values_at(at, plane)).cwiseAbs().maxCoeff() < 1e-11);
  }

  pj::Random random(4);
  const pj::Tabulated rough(points, values_at(points, [&](pj::Point) { return random.uniform(); }),
                            {.margin = 1});
  pj::Matrix path(2000, d);  // in through one face and out through another
  for (int j = 0; j < d; ++j) path.col(j).setLinSpaced(-0.2 + 0.3 * j, 1.2 - 0.37 * j);
  const pj::Vector along = values_at(path, rough);
  CHECK((along.head(1999) - along.tail(1999)).cwiseAbs().maxCoeff() < 4 * d * 1.4 / 1999);
  CHECK((along.minCoeff() >= 0 && along.maxCoeff() <= 1));
}

TEST_CASE("bad tables are refused with the cause") {
  const pj::Vector xs{{0, 1, 2}}, ys{{0, 1}};
  const double nan = std::numeric_limits<double>::quiet_NaN();
  CHECK_THROWS_WITH(pj::Tabulated(xs, ys), says("a value for each point"));
  CHECK_THROWS_WITH(pj::Tabulated(xs, pj::Vector{{0, nan, 1}}), says("row 1"));
  CHECK_THROWS_WITH(pj::Tabulated(pj::Vector{{0, 1, 0}}, xs), says("rows 0 and 2"));
  CHECK_THROWS_WITH(pj::Tabulated(pj::Matrix{{0, 5}, {1, 5}}, ys), says("coordinate 1 is 5"));
  CHECK_THROWS_WITH(pj::Tabulated::on_grid({xs, ys}, pj::Matrix::Zero(2, 3)), says("are 2 x 3"));
  CHECK_THROWS_WITH(pj::Tabulated(xs, xs)({1, 1}), says("in .axes"));
  CHECK_THROWS_WITH(pj::Tabulated(xs, xs, {.axes = {2}})({1, 1}), says(".axes holds 2"));
  CHECK_THROWS_WITH(pj::Tabulated(xs, xs)({nan}), says("finite"));
}

}  // namespace tabulated_tests
