#include <pinnjet/geometry.hpp>

#include <cmath>
#include <span>
#include <vector>

#include "support/catch.hpp"

namespace custom_shapes {

namespace pj = pinnjet;

// A flower with five petals: r ≤ 1 + depth · cos 5θ.
struct Flower {
  double depth;

  double radius(double angle) const { return 1 + depth * std::cos(5 * angle); }

  pj::Box bounds() const { return {{-1 - depth, -1 - depth}, {1 + depth, 1 + depth}}; }

  bool contains(std::span<const double> x) const {
    return std::hypot(x[0], x[1]) <= radius(std::atan2(x[1], x[0]));
  }

  std::vector<pj::Face> faces() const {
    return {[this](std::span<const double> u, std::span<double> x) {
      const double angle = 2 * pj::pi<> * u[0];
      x[0] = radius(angle) * std::cos(angle);
      x[1] = radius(angle) * std::sin(angle);
    }};
  }
};

/// The half of a spheroid with axes 1, 1 and 2 above z = 0.
struct Dome {
  bool with_floor = true;

  pj::Box bounds() const { return {{-1, -1, 0}, {1, 1, 2}}; }
  bool contains(std::span<const double> x) const { return std::hypot(x[0], x[1], x[2] / 2) <= 1; }
  std::vector<pj::Face> faces() const {
    const auto ring = [](double radius, double turn, std::span<double> x) {
      x[0] = radius * std::cos(2 * pj::pi<> * turn);
      x[1] = radius * std::sin(2 * pj::pi<> * turn);
    };
    std::vector<pj::Face> all{[ring](std::span<const double> u, std::span<double> x) {
      ring(std::sin(pj::pi<> / 2 * u[0]), u[1], x);
      x[2] = 2 * std::cos(pj::pi<> / 2 * u[0]);
    }};
    if (!with_floor) return all;
    all.emplace_back([ring](std::span<const double> u, std::span<double> x) {
      ring(u[1], u[0], x);
      x[2] = 0;
    });
    return all;
  }
};

TEST_CASE("a shape of one's own has even points and outward normals") {
  const pj::Shape flower = pj::make_shape(Flower{0.3});
  const pj::Sampler inner = pj::sobol(flower - pj::Ball({0, 0}, 0.25), 1024);
  const pj::Sampler edge = pj::grid(flower.boundary(), 400);

  CHECK_THAT(flower.measure(), WithinRel(pj::pi<> * (1 + 0.3 * 0.3 / 2), 1e-8));
  CHECK_THAT(inner.measure(), WithinRel(flower.measure() - pj::pi<> / 16, 2e-3));

  const pj::Points points = edge.points();
  REQUIRE(points.size() == 400);
  for (pj::Index i = 0; i < points.size(); ++i) {
    const Eigen::Vector2d x = points.coordinates.row(i),
                          next = points.coordinates.row((i + 1) % 400);
    const double angle = std::atan2(x[1], x[0]), r = x.norm(), slope = -1.5 * std::sin(5 * angle);
    const Eigen::Vector2d normal = x - slope / r * Eigen::Vector2d(-x[1], x[0]);
    CHECK_THAT(r, WithinAbs(Flower{0.3}.radius(angle), 1e-12));
    CHECK((points.normals.row(i).transpose() - normal.normalized()).norm() < 1e-8);
    CHECK_THAT((next - x).norm(), WithinRel(edge.measure() / 400, 5e-3));  // a chord, not an arc
  }
}

TEST_CASE("a shape of one's own in space, with poles") {
  const pj::Shape dome = pj::make_shape(Dome{});
  const double pi = pj::pi<>, roof = pi * (1 + 4 * pi / std::sqrt(27.0));
  CHECK_THAT(dome.measure(), WithinRel(4 * pi / 3, 1e-8));
  CHECK_THAT(dome.boundary().measure(), WithinRel(roof + pi, 1e-8));

  // ∮ z n_z is the volume only if the points are even.
  const pj::Points points = pj::sobol(dome.boundary(), 8192).points();
  double flux = 0, worst = 0;
  for (pj::Index i = 0; i < points.size(); ++i) {
    const Eigen::Vector3d x = points.coordinates.row(i), n = points.normals.row(i);
    const Eigen::Vector3d exact(x[2] == 0 ? 0 : x[0], x[2] == 0 ? 0 : x[1],
                                x[2] == 0 ? -1 : x[2] / 4);
    worst = std::max(worst, (n - exact.normalized()).norm());
    flux += x[2] * n[2] * (roof + pi) / 8192;
  }
  CHECK(worst < 1e-8);
  CHECK_THAT(flux, WithinRel(4 * pi / 3, 2e-3));
}

TEST_CASE("a geometry that contradicts itself is refused") {
  struct Tight : Flower {
    pj::Box bounds() const { return {{-1, -1}, {1, 1}}; }
  };
  struct Disc : Flower {
    bool contains(std::span<const double> x) const { return std::hypot(x[0], x[1]) <= 1; }
  };
  struct Hollow : Flower {
    bool contains(std::span<const double> x) const {
      return Flower::contains(x) && std::hypot(x[0], x[1]) > 0.5;
    }
  };
  CHECK_THROWS_WITH(pj::make_shape(Tight{{0.3}}), says("but the bounds run"));
  CHECK_THROWS_WITH(pj::make_shape(Disc{{0.3}}), says("is not on the surface"));
  CHECK_THROWS_WITH(pj::make_shape(Hollow{{0.3}}), says("the faces enclose"));
  CHECK_THROWS_WITH(pj::make_shape(Dome{.with_floor = false}), says("do not close"));
}

}  // namespace custom_shapes
