#pragma once

#include <pinnjet/geometry.hpp>

#include <span>
#include <vector>

namespace manual::geometry {

namespace pj = pinnjet;

inline void shapes() {
  const pj::Box square({0, 0}, {1, 1});
  const pj::Ball hole({0.25, 0.5}, 0.125);
  const pj::Shape plate = square - hole;
  EXPECT(plate.dimension() == 2 && near(plate.measure(), 1 - pj::pi<> / 64, 1e-2));
  EXPECT(plate.bounds().min(0) == 0 && plate.bounds().max(1) == 1);
  const std::vector<double> centre{0.25, 0.5};
  EXPECT(plate.contains({0.9, 0.1}) && !plate.contains(std::span<const double>(centre)));
  const pj::Box moved({0.5, 0}, {1.5, 1});
  EXPECT(near((square | moved).measure(), 1.5, 1e-2) &&
         near((square & moved).measure(), 0.5, 1e-2));
  EXPECT(near(pj::Polygon({{0, 0}, {1, 0}, {0, 1}}).measure(), 0.5));
  EXPECT(near(pj::Polygon(pj::Matrix{{0, 0}, {2, 0}, {0, 1}}).measure(), 1));
  EXPECT(throws<pj::InvalidArgument>([&] { return hole - square; }));

  const pj::Boundary floor = square.boundary().where([&](pj::Point at) {
    return at[1] == 0 && at.normal(1) < 0 && at.dimension() == 2 && square.contains(at);
  });
  EXPECT(floor.dimension() == 2 && near(floor.measure(), 1, 1e-2));
  EXPECT(near((square.lower(0) | square.upper(1)).measure(), square.faces(0).measure()));

  const pj::Box time({0}, {2});
  const pj::Shape domain = pj::product(hole, time);
  const pj::Boundary walls = pj::product(hole.boundary(), time);
  const pj::Boundary start = pj::product(hole, time.lower(0));
  EXPECT(near(domain.measure(), 2 * start.measure()) && near(walls.measure(), pj::pi<> / 2));
}

inline void samplers() {
  const pj::Box square({0, 0}, {1, 1});
  for (const pj::Sampler& sampler : {pj::uniform(square, 8), pj::latin_hypercube(square, 8),
                                     pj::halton(square, 8), pj::sobol(square, 8)}) {
    pj::Random random(1);
    EXPECT(sampler.size() == 8 && sampler.dimension() == 2 && sampler.measure() == 1);
    EXPECT(sampler.is_random() && sampler.has_region() && sampler.quadrature().sum() == 8);
    EXPECT(sampler.draw(random).size() == 8 && sampler.fresh(random, 3).size() == 3);
    EXPECT(sampler.points(4).coordinates == sampler.points(4).coordinates);
  }
  EXPECT(pj::grid(square, {3, 2}).points().coordinates(1, 1) == 1);
  EXPECT(pj::grid(square, 9).size() == 9 && pj::grid(square.upper(0), 5).size() == 5);
  const pj::Points edge = pj::uniform(square.upper(0), 2).points();
  EXPECT(edge.coordinates(0, 0) == 1 && edge.normals(0, 0) == 1 && edge.data.size() == 0);
  EXPECT(!pj::Sampler(edge).has_region() && !pj::Sampler(edge.coordinates).is_random());

  const pj::Matrix nodes{{0, 0}, {1, 0}, {0, 1}};
  const pj::PointCloud mesh(nodes, {.boundary = edge.coordinates,
                                    .normals = edge.normals,
                                    .measure = 0.5,
                                    .boundary_measure = 3});
  EXPECT(pj::grid(mesh, nodes.rows()).size() == 3 && mesh.boundary().measure() == 3);
}

inline void run() {
  shapes();
  samplers();
}

}  // namespace manual::geometry
