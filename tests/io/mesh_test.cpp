// The files in meshes/ are described in meshes/make.py, which wrote them.
#include <pinnjet/mesh.hpp>

#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "io/meshes.hpp"
#include "support/catch.hpp"

namespace io_tests::meshes {

pj::Shape exact_shape(int d) {
  const pj::Shape plate = pj::Box({0, 0}, {2, 1}) - pj::Box({0.25, 0.25}, {0.75, 0.75});
  return d == 2 ? plate : product(plate, pj::Box({0}, {0.5}));
}

/// The mesh holds the same points as `exact`, and its normals point out of that.
void check_same(const pj::Shape& mesh, const pj::Shape& exact) {
  const pj::Points inner = pj::sobol(exact.bounds(), 1024).points();
  const pj::Points own = pj::uniform(mesh, 1024).points();
  const pj::Points outer = pj::sobol(mesh.boundary(), 1024).points();
  int wrong = 0;
  for (int i = 0; i < 1024; ++i) {
    wrong += mesh.contains(pj::Point(inner, i)) != exact.contains(pj::Point(inner, i));
    wrong += !exact.contains(pj::Point(own, i));
    for (const double step : {-1e-8, 1e-8}) {
      const pj::Vector x = outer.coordinates.row(i) + step * outer.normals.row(i);
      wrong += exact.contains({x.data(), x.data() + x.size()}) != (step < 0);
    }
  }
  CHECK(wrong == 0);
}

/// The surfaces of boxes, with each triangle facing either way at random.
pj::Mesh skins(const std::vector<pj::Box>& boxes) {
  pj::Matrix nodes(8 * boxes.size(), 3);
  Eigen::MatrixXi triangles(12 * boxes.size(), 3);
  pj::Random random(1);
  for (int n = 0; n < nodes.rows(); ++n) {
    for (int j = 0; j < 3; ++j)
      nodes(n, j) = n >> j & 1 ? boxes[n / 8].max(j) : boxes[n / 8].min(j);
  }
  for (int t = 0; t < triangles.rows(); ++t) {
    const int axis = t % 3, first = t / 12 * 8 + (t / 3 % 2 << axis);
    triangles.row(t) << first, first + (1 << (axis + 1 + t / 6 % 2) % 3), first + 7 - (1 << axis);
    if (random.below(2) == 0) std::swap(triangles(t, 0), triangles(t, 1));
  }
  return {nodes, triangles};
}

TEST_CASE("Gmsh meshes of cells give the shape, its boundaries and its parts") {
  const std::string name = GENERATE("block-41.msh", "block-22.msh", "block-41-binary.msh",
                                    "block-22-binary.msh", "block-meshio-22.msh", "plate-41.msh",
                                    "plate-22.msh", "plate-41-binary.msh", "plate-22-binary.msh");
  INFO(name);
  const pj::Mesh mesh = pj::io::read_mesh(sample(name));
  const int d = name.starts_with("block") ? 3 : 2;
  const double height = d == 3 ? 0.5 : 1;
  REQUIRE(mesh.dimension() == d);
  check_same(mesh, exact_shape(d));
  CHECK_THAT(mesh.measure(), WithinRel(1.75 * height, 1e-13));
  CHECK_THAT(mesh.boundary().measure(), WithinRel(d == 3 ? 7.5 : 8, 1e-13));
  CHECK(mesh.boundary_names() == Names{"77", "ends", "inlet", "joint"});
  CHECK(mesh.part_names() == Names{"soft foam", "steel"});

  const pj::Points inlet = pj::uniform(mesh.boundary("inlet"), 50).points();
  CHECK(inlet.coordinates.col(0).isZero(0));
  CHECK((inlet.normals.col(0).array() == -1).all());
  CHECK_THAT(mesh.boundary("77").measure(), WithinRel(2 * height, 1e-13));
  CHECK_THAT((mesh.boundary("inlet") | mesh.boundary("ends")).measure(),
             WithinRel(2 * height, 1e-13));

  const pj::Mesh foam = mesh.part("soft foam");
  CHECK_THAT(foam.measure(), WithinRel(height, 1e-13));
  CHECK(foam.boundary_names() == Names{"ends", "joint"});
  CHECK(pj::uniform(foam.boundary("joint"), 1).points().normals(0, 0) == -1);
  CHECK(pj::uniform(mesh.part("steel").boundary("joint"), 1).points().normals(0, 0) == 1);
  CHECK_THAT(mesh.boundary("joint").measure(), WithinRel(height, 1e-13));
  CHECK((pj::uniform(mesh.boundary("joint"), 50).points().normals.col(0).array() == 1).all());
  CHECK_THROWS_WITH(mesh.boundary("outlet"), says("'ends', 'inlet'"));
  CHECK_THROWS_WITH(mesh.part("wood"), says("'steel'"));
}

TEST_CASE("closed surfaces give the shape that they enclose") {
  const std::string name = GENERATE("skin.stl", "skin-binary.stl", "skin-parametric.msh",
                                    "skin-meshio.stl", "skin-meshio-binary.stl", "skin-meshio.msh");
  INFO(name);
  const pj::Mesh mesh = pj::io::read_mesh(sample(name));
  check_same(mesh, exact_shape(3));
  CHECK_THAT(mesh.measure(), WithinRel(0.875, 1e-13));
  CHECK_THAT(pj::io::read_mesh(sample(name), {.scale = 1e-3}).boundary().measure(),
             WithinRel(7.5e-6, 1e-13));
}

TEST_CASE("meshio's plane mesh keeps its groups, or says that it has lost some") {
  const pj::Mesh mesh = pj::io::read_mesh(sample("plate-meshio-41.msh"));
  check_same(mesh, exact_shape(2));
  CHECK_THAT(mesh.part("steel").measure(), WithinRel(0.75, 1e-13));
  CHECK_THAT(mesh.boundary("inlet").measure(), WithinRel(1, 1e-13));

  const pj::Mesh coarse = pj::io::read_mesh(sample("plate-meshio-coarse.msh"));
  check_same(coarse, exact_shape(2));
  CHECK_THROWS_WITH(coarse.part("soft foam"), says("may be incomplete") && says("gmsh22"));
}

TEST_CASE("a mesh takes part in set operations, products and grids", "[long]") {
  const pj::Mesh block = pj::io::read_mesh(sample("skin.stl"));
  const pj::Ball dent({2, 0.5, 0.5}, 0.25);
  check_same(block - dent, exact_shape(3) - dent);
  check_same(block & dent, exact_shape(3) & dent);
  CHECK_THAT((block | pj::Box({2, 0, 0}, {3, 1, 0.5})).boundary().measure(), WithinRel(10.5, 2e-3));
  check_same(product(pj::io::read_mesh(sample("plate-41.msh")), pj::Box({0}, {0.5})), block);

  // By the divergence theorem, the flux of x is three times the volume.
  const pj::Points even = pj::grid(block.boundary(), 2048).points();
  CHECK_THAT(even.coordinates.cwiseProduct(even.normals).sum() / 2048 * 7.5,
             WithinRel(3 * 0.875, 1e-2));
  const auto pieces = pj::detail::geo::smooth_pieces(region_of(block.boundary()).patches.at(0));
  CHECK(pieces.size() == 64);
}

TEST_CASE("rays through edges and nodes count once") {
  const int d = GENERATE(2, 3);
  const double unit = GENERATE(1.0, 0.1);
  pj::Matrix nodes = pj::Matrix::Zero(2 * d, d);  // |x| + |y| + |z| = 3.5 units
  Eigen::MatrixXi facets(1 << d, d);
  for (int j = 0; j < d; ++j) {
    nodes(2 * j, j) = -(nodes(2 * j + 1, j) = 3.5 * unit);
    for (int f = 0; f < 1 << d; ++f) facets(f, j) = 2 * j + (f >> j & 1);
  }
  const pj::Mesh mesh(nodes, facets);
  const pj::Box around(std::vector(d, -4 * unit), std::vector(d, 4 * unit));
  const pj::Points lattice = pj::grid(around, std::vector<pj::Index>(d, 9)).points();
  int wrong = 0;
  for (int i = 0; i < lattice.size(); ++i) {
    wrong += mesh.contains(pj::Point(lattice, i)) !=
             (lattice.coordinates.row(i).cwiseAbs().sum() < 3.5 * unit);
  }
  CHECK(wrong == 0);
}

TEST_CASE("cavities and separate bodies are found, whichever way their triangles face") {
  const pj::Box outer({0, 0, 0}, {4, 4, 4}), cavity({1, 1, 1}, {3, 3, 3});
  const pj::Box speck({2, 2, 2}, {2.001, 2.001, 2.001}), corner({4, 4, 0}, {5, 5, 4});
  const pj::Mesh mesh = skins({outer, cavity, speck, corner});
  check_same(mesh, (outer - cavity) | speck | corner);
  CHECK_THAT(mesh.measure(), WithinAbs(60 + 1e-9, 1e-12));
  CHECK_THROWS_WITH(skins({outer, pj::Box({1, 1, -9}, {2, 2, 9})}), says("crosses or touches"));
  CHECK_THROWS_WITH(skins({outer, pj::Box({1, 1, 4}, {2, 2, 5})}), says("crosses or touches"));
}

TEST_CASE("cells that fill little of their box are sampled directly and evenly") {
  const pj::Matrix nodes{{0, 0, 0}, {1, 0, 1}, {0, 1, 1}, {0, 0, 1e-6}, {0, 0, -2e-6}};
  const pj::Mesh sliver(nodes, Eigen::MatrixXi{{0, 1, 2, 3}, {0, 1, 2, 4}});
  CHECK_THAT(sliver.measure(), WithinRel(0.5e-6, 1e-8));
  const pj::Points points = pj::sobol(sliver, 4096).points();
  const Eigen::ArrayXd x = points.coordinates.col(0), y = points.coordinates.col(1);
  CHECK_THAT(x.mean(), WithinAbs(0.25, 2e-3));
  CHECK_THAT((x * y).mean(), WithinAbs(0.05, 1e-3));
  CHECK_THAT((points.coordinates.col(2).array() - x - y).mean(), WithinRel(-0.25e-6, 2e-2));
}

TEST_CASE("an STL file as other programs write it gives the same shape") {
  const std::string text = contents_of(sample("skin.stl"));
  const std::string binary = contents_of(sample("skin-binary.stl"));
  const auto first = text.find("facet normal"), second = text.find("facet normal", first + 1);
  const std::string facet = text.substr(first, second - first);
  const auto with_first = [&](const std::string& other) { return replaced(text, facet, other); };
  for (const std::string& bytes :
       {replaced(text, "\n", "\r\n"), replaced(text, "\n", "\r"), "\xef\xbb\xbf" + text,
        replaced(text, ".", ","), replaced(text, "vertex", "VERTEX"), "solid" + binary.substr(5),
        binary + "\r\n", with_first(facet + facet),
        with_first(replaced(facet, " 0 ", " 1e-16 "))}) {
    CHECK_THAT(read(bytes).measure(), WithinRel(0.875, 1e-13));
  }
  const pj::Mesh named = read(with_first("") + "solid lid\n" + facet + "endsolid");
  CHECK(named.boundary_names() == Names{"Created by Gmsh", "lid"});
  CHECK_THAT(named.boundary("lid").measure() + named.boundary("Created by Gmsh").measure(),
             WithinRel(7.5, 1e-13));
  CHECK_THROWS_WITH(read(with_first("")), says("part: the surface is not closed along 3 edges"));
}

TEST_CASE("any bytes may follow a binary STL's triangles, but no triangles are dropped") {
  const std::string binary = contents_of(sample("skin-binary.stl"));
  pj::Random random(3);
  std::string noise(5000, '\0'), words;
  for (char& byte : noise) byte = static_cast<char>(random.below(256));
  while (words.size() < 700) words += "COLOR=\n";
  for (const std::string& trailer : {noise, words, std::string(4096, '\0')}) {
    for (const std::size_t length : {1, 49, 50, 200, 284, 700, 5000}) {
      CHECK_THAT(read(binary + trailer.substr(0, length)).measure(), WithinRel(0.875, 1e-13));
    }
  }
  CHECK_THROWS_WITH(read(binary + binary), says("another body follows"));
  CHECK_THROWS_WITH(read(binary + binary.substr(84)), says("another body follows"));
  CHECK_THROWS_WITH(read(binary.substr(0, 80) + bytes_of<std::uint32_t>({9}) + binary.substr(84)),
                    says("the count may be too low"));
}

TEST_CASE("what is not a shape is refused with the place") {
  const pj::Matrix corners{{0, 0, 0}, {1, 0, 0}, {0, 2, 0}, {0, 0, 3}};
  const pj::Matrix square{{0, 0}, {1, 0}, {1, 1}, {0, 1}, {0.5, 0.5}};
  using Rows = Eigen::MatrixXi;
  CHECK_THROWS_WITH(pj::Mesh(corners, Rows{{0, 1, 2}, {0, 1, 3}, {0, 2, 3}}),
                    says("from (0, 0, 3) to (0, 2, 0) belongs to one triangle only"));
  CHECK_THROWS_WITH(pj::Mesh(square, Rows{{1, 2}, {2, 3}, {3, 0}}), says("At (0, 0), a segment"));
  CHECK_THROWS_WITH(pj::Mesh(square, Rows{{0, 1, 2}, {0, 4, 3}, {4, 2, 3}}), says("touches"));
  CHECK_THROWS_WITH(pj::Mesh(square, Rows{{0, 1, 2}, {0, 1, 3}, {0, 1, 4}}), says("(0.5, 0)"));
  CHECK_THROWS_WITH(pj::Mesh(square, Rows{{0, 1, 5}}), says("hold 5 in row 0"));
  CHECK_THROWS_WITH(pj::Mesh(square, Rows{{0, 1, 2, 3}}), says("3 nodes of a cell"));
  CHECK_THROWS_WITH(pj::Mesh(square, Rows{{0, 1, 1}}), says("enclose nothing"));

  const std::string old = contents_of(sample("plate-22.msh"));
  CHECK_THROWS_WITH(read(replaced(old, "2.2 0", "4 0")), says("part:2: the format's version"));
  CHECK_THROWS_WITH(read(replaced(old, "0.75", "nan")), says("must be finite"));
  CHECK_THROWS_WITH(read_sample("disc-10.msh"), says("type 26") && says("ElementOrder = 2"));
  CHECK_THROWS_WITH(read(replaced(contents_of(sample("plate-41.msh")), "$Nodes",
                                  "$PartitionedEntities\n$EndPartitionedEntities\n$Nodes")),
                    says("unpartition()") && !says("SaveParametric"));
  CHECK_THROWS_WITH(read("\n"), says("is empty"));
  CHECK_THROWS_WITH(read("v 0 0 0\n"), says("starts with 'v'"));
}

TEST_CASE("a damaged mesh file gives a shape or a FileError, and one cut short an error") {
  const std::string name = GENERATE("skin.stl", "skin-binary.stl", "plate-41.msh", "plate-22.msh",
                                    "plate-41-binary.msh", "plate-22-binary.msh", "disc-6-8.msh");
  const std::string bytes = contents_of(sample(name));
  pj::Random random(1);
  for (int trial = 0; trial < 12; ++trial) {
    CHECK_THROWS_AS(read(bytes.substr(0, random.below(std::ssize(bytes) - 30))), pj::FileError);
    std::string damaged = bytes;
    damaged[random.below(std::ssize(bytes))] = "019-e \xff"[random.below(8)];
    try {
      const pj::Mesh mesh = read(damaged);
      CHECK(mesh.measure() > 0);
    } catch (const pj::FileError& error) {
      CHECK(std::string(error.what()).starts_with("part:"));
    }
  }
}

}  // namespace io_tests::meshes
