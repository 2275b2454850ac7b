#include <pinnjet/geometry.hpp>

#include <cmath>
#include <vector>

#include "support/catch.hpp"

namespace thin_tests {

namespace pj = pinnjet;
namespace geo = pinnjet::detail::geo;

/// The measure and the mean of the first coordinate, by the midpoint rule on each smooth piece.
std::pair<double, double> by_pieces(const geo::Region& region, int side) {
  double measure = 0, moment = 0;
  for (const geo::Patch& whole : region.patches) {
    for (const geo::Patch& piece : geo::smooth_pieces(whole)) {
      const geo::Lattice lattice{piece, std::vector<pj::Index>(piece.parameters, side), false};
      lattice.visit(region.dimension, [&](const geo::Probe& probe, double weight) {
        measure += weight;
        moment += weight * probe.x[0];
      });
    }
  }
  return {measure, moment / measure};
}

TEST_CASE("thin shells, frames and polygons are sampled evenly, with few rejections") {
  const double h = GENERATE(1e-5, 1e-8), pi = pj::pi<>;
  const pj::Ball disc({0, 0}, 1);
  const struct {
    const char* name;
    pj::Shape shape;
    double measure, mean, mean_square;  // of the first coordinate
  } cases[] = {
      {"ring", disc - pj::Ball({0, 0}, 1 - h), 2 * pi * h, 0, 0.5},
      {"shell", pj::Ball({0, 0, 0}, 1) - pj::Ball({0, 0, 0}, 1 - h), 4 * pi * h, 0, 1.0 / 3},
      {"crescent", disc - pj::Ball({h, 0}, 1), 2 * h, -pi / 4, 2.0 / 3},
      {"frame", pj::Box({0, 0}, {1, 1}) - pj::Box({h, h}, {1 - h, 2}), 3 * h, 0.5, 4.0 / 9},
      {"strip", pj::Polygon({{0, 0}, {h, 0}, {1 + h, 1}, {1, 1}}), h, 0.5, 1.0 / 3},
      {"V", pj::Polygon({{0, 0}, {1, 1}, {1, 1 + h}, {0, h}, {-2, 1 + h}, {-2, 1}}), 3 * h, -0.5,
       1},
  };
  for (const auto& c : cases) {
    INFO(c.name << ", " << h);
    CHECK_THAT(c.shape.measure(), WithinRel(c.measure, 2e-3));
    double searched = 0;
    for (const geo::Patch& patch : region_of(c.shape).patches) searched += patch.extent;
    CHECK(searched < 4 * c.measure);
    const pj::Points points = pj::sobol(c.shape, 2048).points(1);
    int outside = 0;
    for (int i = 0; i < 2048; ++i) outside += !c.shape.contains(pj::Point(points, i));
    CHECK(outside == 0);
    CHECK_THAT(points.coordinates.col(0).mean(), WithinAbs(c.mean, 1e-2));
    CHECK_THAT(points.coordinates.col(0).squaredNorm() / 2048, WithinAbs(c.mean_square, 1e-2));
  }
}

TEST_CASE("any other thin region is refused before the search") {
  const pj::Shape gap = pj::Box({0, 0}, {1, 1}) - pj::Polygon({{2e-5, -1}, {2, 0}, {2e-5, 2}});
  CHECK_THROWS_WITH(pj::uniform(gap, 1000), says("too thin") && says("Polygon"));
  CHECK_THROWS_WITH(pj::grid(pj::Ball({0, 0}, 1) - pj::Ball({0, 0}, 1 - 1e-5), 1000),
                    says("too thin") && says("sobol"));
}

TEST_CASE("smooth pieces are carried through cuts and products") {
  const double h = 1e-5;
  const pj::Polygon strip({{0, 0}, {h, 0}, {1 + h, 1}, {1, 1}});
  CHECK(geo::smooth_pieces(region_of(strip).patches[0]).size() == 2);
  CHECK(geo::smooth_pieces(region_of(pj::Ball({0, 0}, 1)).patches[0]).size() == 1);

  const pj::Boundary start = product(strip, pj::Box({0}, {2}).lower(0));
  const auto below = [&](double x) { return start.where([x](pj::Point at) { return at[0] < x; }); };
  const auto [measure, mean] = by_pieces(region_of(below(0.25) | below(0.5)), 100);
  CHECK_THAT(measure, WithinRel(h / 2, 1e-2));
  CHECK_THAT(mean, WithinRel(0.25, 1e-2));
}

}  // namespace thin_tests
