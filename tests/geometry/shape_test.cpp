#include <pinnjet/geometry.hpp>

#include <cmath>
#include <limits>
#include <vector>

#include "support/catch.hpp"

namespace {

namespace pj = pinnjet;
constexpr double half_turn = pj::pi<>;

struct Specimen {
  const char* name;
  pj::Shape shape;
  double volume, area;  // closed forms
  double tolerance;
};

std::vector<Specimen> specimens() {
  const pj::Box square({0, 0}, {1, 1}), time({0}, {2});
  const pj::Ball disc({0, 0}, 1), shifted({1, 0}, 1);
  const double pi = half_turn, lens = 2 * pi / 3 - std::sqrt(3.0) / 2, exact = 1e-13, cut = 2e-3;
  return {
      {"interval", pj::Box({-1.0}, {2.0}), 3, 2, exact},
      {"brick", pj::Box({0, 0, 0}, {1, 2, 3}), 6, 22, exact},
      {"1-ball", pj::Ball({1}, 0.5), 1, 2, exact},
      {"disc", pj::Ball({1, 2}, 2), 4 * pi, 4 * pi, exact},
      {"ball", pj::Ball({0, 1, 0}, 2), 32 * pi / 3, 16 * pi, exact},
      {"5-ball", pj::Ball({0, 0, 0, 0, 1}, 1), 8 * pi * pi / 15, 8 * pi * pi / 3, exact},
      {"triangle", pj::Polygon({{0, 0}, {4, 0}, {0, 3}}), 6, 12, exact},
      {"clockwise L", pj::Polygon({{0, 0}, {0, 2}, {1, 2}, {1, 1}, {2, 1}, {2, 0}, {0, 0}}), 3, 8,
       exact},
      {"cylinder", product(disc, time), 2 * pi, 6 * pi, exact},
      {"lens", disc & shifted, lens, 4 * pi / 3, cut},
      {"two discs", disc | shifted, 2 * pi - lens, 8 * pi / 3, cut},
      {"crescent", disc - shifted, pi - lens, 2 * pi, cut},
      {"notch and hole", square - pj::Box({0.5, 0.5}, {1, 1}) - pj::Ball({0.25, 0.5}, 0.125),
       0.75 - pi / 64, 4 + pi / 4, cut},
      {"abutting squares", square | pj::Box({1, 0}, {2, 1}), 2, 6, cut},
      {"overlapping squares", square | pj::Box({0.5, 0}, {2, 1}), 2, 6, cut},
      {"square with itself", (square | square) & square, 1, 4, cut},
      {"square less its neighbour", square - pj::Box({1, 0}, {2, 1}), 1, 4, cut},
      {"hole filled again", (pj::Box({-2, -2}, {2, 2}) - disc) | disc, 16, 16, cut},
      {"slanted seam",
       pj::Polygon({{0, 0}, {1, 0}, {1, 1}}) | pj::Polygon({{0, 0}, {1, 1}, {0, 1}}), 1, 4, cut},
      {"split interval", time - pj::Box({0.5}, {1}), 1.5, 4, cut},
      {"quarter disc in time", product(disc & square, time), pi / 2, 4 + 1.5 * pi, cut},
      {"distant squares", square | pj::Box({1e6, 0}, {1e6 + 1, 1}), 2, 8, cut},
  };
}

/// Whether the shape holds the point moved by `step` along its normal.
bool holds_step(const pj::Shape& shape, pj::Point at, double step) {
  std::vector<double> x(at.dimension());
  for (int j = 0; j < at.dimension(); ++j) x[j] = at[j] + step * at.normal(j);
  return shape.contains(x);
}

}  // namespace

TEST_CASE("shapes have their closed-form measures, inner points and outward normals") {
  for (const Specimen& specimen : specimens()) {
    INFO(specimen.name);
    const pj::Shape& shape = specimen.shape;
    const pj::Box bounds = shape.bounds();
    CHECK_THAT(shape.measure(), WithinRel(specimen.volume, specimen.tolerance));
    CHECK_THAT(shape.boundary().measure(), WithinRel(specimen.area, specimen.tolerance));

    const pj::Points inner = pj::latin_hypercube(shape, 200).points(1);
    CHECK(inner.normals.size() == 0);
    int strays = 0;
    for (pj::Index i = 0; i < inner.size(); ++i) {
      strays += !shape.contains(pj::Point(inner, i)) || !bounds.contains(pj::Point(inner, i));
    }
    CHECK(strays == 0);

    // The divergence theorem, ∮ (x − c)·n = d · volume, fails if normals or density are wrong.
    const pj::Points outer = pj::sobol(shape.boundary(), 2048).points(2);
    int wrong = 0;
    double flux = 0;
    for (pj::Index i = 0; i < outer.size(); ++i) {
      const pj::Point at(outer, i);
      double length = 0;
      for (int j = 0; j < shape.dimension(); ++j) {
        length += at.normal(j) * at.normal(j);
        flux += (at[j] - (at[0] > 1e5 && j == 0 ? 1e6 : 0)) * at.normal(j);
      }
      wrong += std::abs(length - 1) > 1e-12 || !holds_step(shape, at, -1e-7) ||
               holds_step(shape, at, 1e-7);
    }
    CHECK(wrong == 0);
    CHECK_THAT(flux / 2048 * specimen.area, WithinRel(shape.dimension() * specimen.volume, 1e-2));
  }
}

TEST_CASE("coincident faces are found when the axes have very different units") {
  const pj::Shape notched = pj::Box({0, 0}, {2e-9, 2e6}) - pj::Box({1e-9, 1e6}, {2e-9, 2e6});
  const pj::Boundary right = notched.boundary().where([](auto at) { return at.normal(0) > 0; });
  CHECK_THAT(right.measure(), WithinRel(2e6, 1e-3));
}

TEST_CASE("a box names its faces") {
  const pj::Box box(std::vector<double>{-1, 0}, std::vector<double>{1, 0.3});
  CHECK(box.min(0) == -1);
  CHECK(box.max(1) == 0.3);
  CHECK(box.contains({1, 0.3}));
  CHECK_FALSE(box.contains({std::numeric_limits<double>::quiet_NaN(), 0}));
  const pj::Points start = pj::uniform(box.lower(1), 20).points();
  const pj::Points walls = pj::uniform(box.faces(0), 20).points();
  double balance = 0;
  for (pj::Index i = 0; i < 20; ++i) {
    CHECK(start.coordinates(i, 1) == 0);
    CHECK(start.normals(i, 0) == 0);
    CHECK(start.normals(i, 1) == -1);
    CHECK(walls.coordinates(i, 0) == walls.normals(i, 0));
    balance += walls.normals(i, 0);
  }
  CHECK(balance == 0);
  CHECK(product(box, pj::Box({0}, {5})).upper(2).measure() == Approx(0.6));
}

TEST_CASE("a product has walls and an initial slice") {
  const pj::Ball disc({0, 0}, 1);
  const pj::Box time({1}, {3});
  const pj::Points walls = pj::halton(product(disc.boundary(), time), 30).points();
  const pj::Points start = pj::halton(product(disc, time.lower(0)), 30).points();
  for (pj::Index i = 0; i < 30; ++i) {
    const pj::Point wall(walls, i), first(start, i);
    CHECK(std::hypot(wall[0], wall[1]) == Approx(1));
    CHECK((wall.normal(0) == wall[0] && wall.normal(2) == 0 && time.contains({wall[2]})));
    CHECK((first[2] == 1 && first.normal(2) == -1 && disc.contains({first[0], first[1]})));
  }
}

TEST_CASE("parts of a boundary are selected and joined") {
  const pj::Box square({0, 0}, {1, 1});
  const pj::Boundary all = square.boundary();
  const pj::Boundary left = all.where([](pj::Point at) { return at[0] < 0.5; });
  const pj::Boundary low = all.where([](pj::Point at) { return at[1] < 0.5; });
  CHECK(left.measure() == Approx(2).epsilon(1e-3));
  CHECK((left | low).measure() == Approx(3).epsilon(1e-3));
  CHECK((all | square.faces(0)).measure() == 4);
  CHECK((left | square.lower(0)).measure() == Approx(2).epsilon(1e-3));
  CHECK(all.where([](pj::Point at) { return at[1] == 1; }).measure() == 1);

  const pj::Boundary slit = all.where([](auto at) { return at[1] == 0 && at[0] < 1e-3; });
  CHECK(slit.measure() == Approx(1e-3).epsilon(1e-2));
  const pj::Points points = pj::uniform(slit, 10).points();
  for (pj::Index i = 0; i < 10; ++i) CHECK(points.coordinates(i, 0) < 1e-3);
}

TEST_CASE("a point cloud offers its own points") {
  const pj::Matrix inner{{0.1, 0.2}, {0.3, 0.4}, {0.5, 0.6}}, outer{{0, 0.5}, {1, 0.7}};
  const pj::PointCloud cloud(inner, {.boundary = outer, .normals = pj::Matrix{{-2, 0}, {3, 4}}});
  CHECK(pj::grid(cloud, 3).points().coordinates == inner);
  CHECK(cloud.contains({0.3, 0.4}));
  CHECK_FALSE(cloud.contains({0.3, 0.6}));
  CHECK(cloud.bounds().max(1) == 0.7);

  const pj::Boundary right = cloud.boundary().where([](pj::Point at) { return at[0] > 0.5; });
  const pj::Points wall = pj::uniform(product(right, pj::Box({0}, {1})), 1).points();
  CHECK(wall.normals == pj::Matrix{{0.6, 0.8, 0}});

  CHECK(pj::PointCloud(inner, {.measure = 2.5}).measure() == 2.5);
  CHECK_THROWS_WITH(cloud.measure(), says("give .measure"));
  CHECK_THROWS_WITH(cloud - pj::Ball({0, 0}, 1), says("a point cloud has no inside"));
  CHECK_THROWS_WITH(pj::uniform(right | pj::Ball({0, 0}, 1).boundary(), 5), says("be shared"));
  CHECK_THROWS_WITH(pj::PointCloud(inner).boundary(), says("without boundary points"));
  CHECK_THROWS_WITH(pj::PointCloud(inner, {.boundary = outer}), says("the normals are 0 x 0"));
}

TEST_CASE("impossible geometry is refused with its cause") {
  const pj::Box square({0, 0}, {1, 1});
  CHECK_THROWS_WITH(pj::Box({0, 1}, {0, 1}), says("axis 0 runs from 0 to 0"));
  CHECK_THROWS_WITH(pj::Box({0, 1}, {2}), says("2 and 1 coordinates"));
  CHECK_THROWS_WITH(pj::Box({0}, {HUGE_VAL}), says("finite"));
  CHECK_THROWS_WITH(square.lower(2), says("no axis 2"));
  CHECK_THROWS_WITH(square.contains({0.5}), says("has 1 coordinates"));
  CHECK_THROWS_WITH(pj::Ball({0, 0}, -1), says("radius is -1"));
  CHECK_THROWS_WITH(pj::Polygon({{0, 0}, {1, 1}, {1, 0}, {0, 1}}), says("cross or touch"));
  CHECK_THROWS_WITH(pj::Polygon({{0, 0}, {1, 1}, {2, 2}}), says("no area"));
  CHECK_THROWS_WITH(pj::Polygon(pj::Matrix{{0, 0}, {1, 1}}), says("at least 3"));
  CHECK_THROWS_WITH(square | pj::Box({0}, {1}), says("dimensions are 2 and 1"));
  CHECK_THROWS_WITH(square & pj::Box({1, 0}, {2, 1}), says("do not overlap along axis 0"));
  CHECK_THROWS_WITH(square & pj::Ball({-1, -1}, 1.2), says("a & b is empty"));
  CHECK_THROWS_WITH(square - square, says("b covers all of a"));
  CHECK_THROWS_WITH(pj::Box({0}, {1}).boundary().where([](auto at) { return at[0] == 2; }),
                    says("matches no point"));
}
