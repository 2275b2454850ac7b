// The round meshes of meshes/make_round.py. Each circle of radius r is 8 parabolic arcs, or chords.
#include <algorithm>
#include <cmath>
#include <string>

#include "io/meshes.hpp"
#include "support/catch.hpp"

namespace io_tests::meshes {

const double chord = 2 * std::sin(pj::pi<> / 8), rise = 1 - std::cos(pj::pi<> / 8);
const double octagon = 2 * std::sqrt(2.0);
const double disc_area = octagon + 8 * (2 * chord * rise / 3);  // Archimedes' parabolic segment
const double end_slope = 4 * rise / chord;
const double disc_rim = 4 * chord * (std::hypot(1, end_slope) + std::asinh(end_slope) / end_slope);

/// The least component of a boundary's normals away from the z axis.
double least_outwards(const pj::Boundary& boundary) {
  const pj::Points at = pj::sobol(boundary, 256).points();
  const pj::Matrix out = at.coordinates.leftCols(2).rowwise().normalized();
  return out.cwiseProduct(at.normals.leftCols(2)).rowwise().sum().minCoeff();
}

std::size_t facet_count(const pj::Mesh& mesh) {
  return solid_of(mesh).csg->enclosure->facets().list.size();
}

TEST_CASE("second-order elements in the plane are curved") {
  const pj::Mesh disc = read_sample(GENERATE("disc-6.msh", "disc-6-8.msh", "disc-6-9.msh"));
  CHECK_THAT(disc.measure(), WithinRel(disc_area, 2e-6));
  CHECK_THAT(disc.boundary("rim").measure(), WithinRel(disc_rim, 1e-6));
  CHECK_THAT(disc.boundary("joint").measure(), WithinRel(disc_rim / 2, 1e-6));
  const pj::Mesh core = disc.part("core"), shell = disc.part("outer shell");
  CHECK_THAT(core.measure(), WithinRel(disc_area / 4, 2e-6));
  CHECK_THAT(core.measure() + shell.measure(), WithinRel(disc.measure(), 1e-13));
  const double c = std::cos(pj::pi<> / 8), s = std::sin(pj::pi<> / 8);  // the middle of an arc
  CHECK(disc.contains({0.999999 * c, 0.999999 * s}));
  CHECK(!disc.contains({1.000001 * c, 1.000001 * s}));
  CHECK(least_outwards(disc.boundary("rim")) > 0.999);
  CHECK(least_outwards(disc.boundary("joint")) > 0.999);
  CHECK(least_outwards(shell.boundary("joint")) < -0.999);
}

TEST_CASE("second-order elements in space are curved") {
  const std::string name =
      GENERATE("rod-15-20.msh", "rod-18-27.msh", "rod-27.msh", "rod-10-13.msh", "rod-10-14.msh");
  INFO(name);
  const pj::Mesh rod = pj::io::read_mesh(sample(name), {.facets = 100'000});
  CHECK_THAT(rod.measure(), WithinRel(disc_area / 2, 1.5e-4));
  CHECK_THAT(rod.boundary().measure(), WithinRel(2 * disc_area + disc_rim / 2, 1.5e-4));
  CHECK_THAT(rod.boundary("rim").measure(), WithinRel(disc_rim / 2, 5e-5));
  CHECK_THAT(rod.part("core").measure() + rod.part("outer shell").measure(),
             WithinRel(rod.measure(), 1e-12));
  CHECK(least_outwards(rod.boundary("joint")) > 0.9);
  CHECK(facet_count(rod) <= 100'000);
  CHECK(facet_count(read_sample(name)) <= 20'000);
}

TEST_CASE("the number of flat facets can be limited") {
  const pj::Mesh rod = pj::io::read_mesh(sample("rod-27.msh"), {.facets = 5000});
  CHECK(facet_count(rod) <= 5000);
  // Each edge takes 6 steps, whose chords lose 1/36 of the parabolic segments.
  CHECK_THAT(rod.measure(), WithinRel((disc_area - (disc_area - octagon) / 36) / 2, 1e-8));
  CHECK(facet_count(pj::io::read_mesh(sample("disc-6.msh"), {.facets = 200})) <= 200);
  CHECK_THROWS_WITH(pj::io::read_mesh(sample("disc-6.msh"), {.facets = -1}), says("facets is -1"));
}

TEST_CASE("a ball of curved tetrahedra is round") {
  const pj::Mesh ball = read_sample("ball-10.msh");  // its chords alone would lose a fifth
  CHECK_THAT(ball.measure(), WithinRel(4 * pj::pi<> / 3, 1e-2));
  CHECK_THAT(ball.boundary().measure(), WithinRel(4 * pj::pi<>, 1e-2));
}

TEST_CASE("quadrangles, hexahedra, prisms and pyramids of the first order fill their shape") {
  CHECK_THAT(read_sample("disc-3-4.msh").part("outer shell").measure(),
             WithinRel(0.75 * octagon, 1e-8));
  const pj::Mesh rod = read_sample(GENERATE("rod-6-8.msh", "rod-4-5.msh"));
  CHECK_THAT(rod.measure(), WithinRel(octagon / 2, 1e-8));
  CHECK_THAT(rod.boundary("rim").measure(), WithinRel(4 * chord, 1e-8));
  CHECK_THAT(rod.part("core").measure() + rod.part("outer shell").measure(),
             WithinRel(rod.measure(), 1e-13));
}

TEST_CASE("straight edges of the second order are not split") {
  CHECK(facet_count(read_sample("plate-second-order.msh")) ==
        facet_count(read_sample("plate-41.msh")));
}

TEST_CASE("a flat side meets a curved one without a gap") {
  // The edge from x = 1 to y = 1 bulges in the plane z = 0, so two sides stay flat.
  const pj::Mesh bulge = read(
      "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n10\n1 0 0 0\n2 1 0 0\n3 0 1 0\n4 0 0 1\n"
      "5 .5 0 0\n6 .6 .6 0\n7 0 .5 0\n8 0 0 .5\n9 0 .5 .5\n10 .5 0 .5\n$EndNodes\n"
      "$Elements\n1\n1 11 0 1 2 3 4 5 6 7 8 9 10\n$EndElements\n");
  // Its Jacobian is 1 + 0.4 (ξ + η), whose mean is 1.2.
  CHECK_THAT(bulge.measure(), WithinRel(1.2 / 6, 3e-5));
}

TEST_CASE("an open inner boundary faces up the axis that it faces most, however it is listed") {
  const pj::Matrix nodes{{0, 0}, {3, 0}, {3, 1}, {0, 1}, {1.5, 0.5}};
  using Rows = Eigen::MatrixXi;
  const pj::Mesh mesh(nodes, Rows{{0, 1, 4}, {1, 2, 4}, {2, 3, 4}, {3, 0, 4}},
                      {{"rising", Rows{{0, 4}, {2, 4}}},
                       {"half", Rows{{4, 0}}},
                       {"bent", Rows{{4, 1}, {4, 2}}},
                       {"across", Rows{{0, 2}}},
                       {"alien", Rows{{0, 1, 2}}}});
  const auto normals = [&](const char* name) {
    return pj::sobol(mesh.boundary(name), 16).points().normals;
  };
  CHECK(normals("rising").col(1).minCoeff() > 0.9);
  CHECK(normals("bent").col(0).minCoeff() > 0.3);
  CHECK_THAT((mesh.boundary("rising") | mesh.boundary("half")).measure(),
             WithinRel(std::sqrt(10.0), 1e-13));
  CHECK_THROWS_WITH(mesh.boundary("across"), says("'across' has a facet from (0, 0) to (3, 1)"));
  CHECK_THROWS_WITH(mesh.part("alien"), says("'alien' has in row 0 a cell that the mesh lacks"));
}

TEST_CASE("a name that does not match the mesh gets an error with the file and the cause") {
  const pj::Mesh disc = read_sample("disc-6.msh");
  CHECK_THROWS_WITH(disc.boundary("wall"), says("disc-6.msh', which has 'joint', 'rim'"));
  CHECK_THROWS_WITH(disc.boundary("core"), says("'core' is a part"));
  CHECK_THROWS_WITH(disc.boundary("3"), says("is the number of 'rim'"));
  CHECK_THROWS_WITH(disc.part("rim"), says("disc-6.msh") && says("'rim' is a boundary"));
  CHECK_THROWS_WITH(disc.part("core").boundary("rim"),
                    says("the part 'core' of") && says("not to this part"));
  const pj::Mesh lost =
      read(replaced(contents_of(sample("disc-6.msh")), "1 3 \"rim\"", "1 9 \"rim\""));
  CHECK_THROWS_WITH(lost.boundary("rim"), says("no element belongs to it"));
}

}  // namespace io_tests::meshes
