// Meshes in VTK's formats, from meshes/make_round.py, and formats that are refused.
#include <string>

#include "io/meshes.hpp"
#include "support/catch.hpp"

namespace io_tests::meshes {

void check_is_the_disc(const std::string& name, const Names& boundaries, const Names& parts) {
  INFO(name);
  const pj::Mesh mesh = read_sample(name), disc = read_sample("disc-6-9.msh");
  CHECK_THAT(mesh.measure(), WithinRel(disc.measure(), 1e-6));
  REQUIRE(mesh.boundary_names() == boundaries);
  REQUIRE(mesh.part_names() == parts);
  CHECK_THAT(mesh.part(parts[0]).measure(), WithinRel(disc.measure() / 4, 1e-6));
  CHECK_THAT((mesh.boundary(boundaries[0]) | mesh.boundary(boundaries[1])).measure(),
             WithinRel(1.5 * disc.boundary().measure(), 1e-6));
}

void check_survives_damage(const std::string& name) {
  INFO(name);
  const std::string bytes = contents_of(sample(name));
  pj::Random random(1);
  for (int trial = 0; trial < 20; ++trial) {
    std::string damaged = bytes;
    damaged[random.below(std::ssize(bytes))] = "019-e \xff"[random.below(8)];
    if (trial % 2 == 1) damaged.resize(random.below(std::ssize(bytes)));
    try {
      const pj::Mesh mesh = read(damaged);
      CHECK(mesh.measure() > 0);
    } catch (const pj::FileError& error) {
      CHECK(std::string(error.what()).starts_with("part"));
    }
  }
}

TEST_CASE("legacy VTK files of Gmsh, meshio and VTK are read with their groups") {
  check_is_the_disc("disc-gmsh.vtk", {"3", "4"}, {"1", "2"});
  for (const char* name : {"disc-meshio.vtk", "disc-vtk.vtk"}) {
    check_is_the_disc(name, {"joint", "rim"}, {"core", "outer+shell"});
    check_survives_damage(name);
  }
  const std::string bytes = contents_of(sample("disc-meshio.vtk"));
  CHECK(read(bytes, {.groups = "gmsh:geometrical"}).boundary_names().size() == 8);
  CHECK_THROWS_WITH(read(bytes, {.groups = "zone"}), says("'gmsh:geometrical', 'gmsh:physical'"));
}

#if defined(PINNJET_WITH_PUGIXML)
TEST_CASE("the .vtu files of meshio and VTK are read with their groups") {
  for (const char* name : {"disc-meshio.vtu", "disc-meshio-ascii.vtu", "disc-vtk.vtu",
                           "disc-vtk-raw.vtu", "disc-vtk-blocks.vtu"}) {
    check_is_the_disc(name, {"joint", "rim"}, {"core", "outer+shell"});
    check_survives_damage(name);
  }
  check_is_the_disc("disc-sets.vtu", {"joint", "rim"}, {"core", "outer_shell"});
  CHECK(read_sample("rod-meshio.vtu").part("2").measure() ==
        read_sample("rod-27.msh").part("outer shell").measure());

  const std::string text = contents_of(sample("disc-meshio-ascii.vtu"));
  CHECK_THROWS_WITH(read_sample("disc-meshio-lzma.vtu"), says("vtkLZMADataCompressor"));
  CHECK_THROWS_WITH(read(replaced(text, "UnstructuredGrid", "PolyData")), says("'PolyData'"));
  CHECK_THROWS_WITH(read(replaced(text, "\n28\n", "\n42\n")), says("polyhedra"));
  CHECK_THROWS_WITH(read(text.substr(0, 3000)), says("cut short"));
}
#else
TEST_CASE("a .vtu file is refused without pugixml") {
  CHECK_THROWS_WITH(read_sample("disc-meshio.vtu"), says("built without pugixml"));
}
#endif

TEST_CASE("other formats are refused by name") {
  CHECK_THROWS_WITH(read_sample("triangle-ansys.msh"), says("ANSYS") && says("gmsh22"));
  CHECK_THROWS_WITH(read("<Xdmf Version=\"3.0\"><Domain>"), says("XDMF") && says("meshio convert"));
  CHECK_THROWS_WITH(read("\x89HDF\r\n"), says("HDF5"));
  CHECK_THROWS_WITH(pj::detail::formats::parse_mesh({"a.inp"}, "*HEADING", {}), says("Abaqus"));
  CHECK_THROWS_WITH(read("# vtk DataFile Version 4.2\n\nASCII\nDATASET POLYDATA"),
                    says("POLYDATA"));
}

TEST_CASE("a mesh is written with its own cells and parts") {
  const Scratch scratch;
  const pj::Mesh mesh = read_sample(GENERATE("disc-6-8.msh", "rod-4-5.msh", "rod-10-14.msh"));
  pj::io::write_vtk(scratch / "mesh.vtk", mesh, {{"x", mesh.nodes()}});
  const pj::Mesh back = pj::io::read_mesh(scratch / "mesh.vtk");
  CHECK(back.part_names() == Names{"1", "2"});
  CHECK_THAT(back.part("2").measure(), WithinRel(mesh.part("outer shell").measure(), 1e-8));

  const pj::Mesh core = mesh.part("core");
  CHECK(core.nodes().leftCols(2).rowwise().norm().maxCoeff() < 0.5 + 1e-8);
  CHECK_THROWS_WITH(pj::io::write_vtk(scratch / "core.vtk", core, {{"x", mesh.nodes()}}),
                    says("one row for each"));
}

}  // namespace io_tests::meshes
