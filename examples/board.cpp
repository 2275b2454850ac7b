// A hot chip on copper on FR4, from its Gmsh file. The conductivities differ a thousandfold, and no
// term joins the materials: a conservation law says that the flux of heat is continuous.
#include <pinnjet/adaptive.hpp>
#include <pinnjet/integrate.hpp>
#include <pinnjet/io/paraview.hpp>
#include <pinnjet/maximum.hpp>
#include <pinnjet/mesh.hpp>

#include <array>
#include <cstdio>
#include <string>

#include "support/command_line.hpp"
#include "support/figure.hpp"
#include "support/files.hpp"

namespace {

namespace pj = pinnjet;
using pj::d, pj::value;
enum { x, y };

struct Conductor {
  using Needs = pj::Gradient<2>;
  double k, power = 0;  // W/(m K) and W/m³
  auto flux(auto /*at*/, auto u) const { return std::array{-k * d<x>(u), -k * d<y>(u)}; }
  auto source(auto /*at*/, auto /*u*/) const { return power; }
};

void analyse(examples::CommandLine& line) {
  std::string file = "examples/fin/board.msh", out = "results/board";
  line.option("--mesh", file,
              "In millimetres, with the parts fr4, copper and chip, and the boundary air");
  line.option("--out", out, "The folder for board.vtk and the picture");
  line.parse();
  examples::prepare_directory(out);

  const pj::Mesh mesh = pj::io::read_mesh(file, {.scale = 1e-3});
  const auto cooling = pj::equation([](auto /*at*/, auto u) { return 20 * (value(u) - 25); });
  pj::Problem problem(pj::conservation_law("fr4", mesh.part("fr4"), Conductor{0.3}),
                      pj::conservation_law("copper", mesh.part("copper"), Conductor{400}),
                      pj::conservation_law("chip", mesh.part("chip"), Conductor{150, 1e7}),
                      pj::flux_condition("air", mesh.boundary("air"), cooling));
  const auto [field, report] = pj::solve_adaptive(problem, {.tolerance = 1e-6, .seconds = 120});

  const pj::Maximum peak =
      pj::maximum(field, mesh, pj::equation([](auto /*at*/, auto u) { return value(u); }));
  const pj::Integral heat = pj::integrate(field, mesh.boundary("air"), cooling);
  std::printf("The peak is %.5f +- %.0e °C, at (%.2f, %.2f) mm.\n", peak.value, peak.error,
              1e3 * peak.place[x], 1e3 * peak.place[y]);
  std::printf("The air takes %.5f +- %.0e W for each metre of depth.\n", heat.value, heat.error);
  pj::io::write_vtk(examples::path_in(out, "board.vtk"), field);

  const pj::Matrix grid = pj::grid(mesh.bounds(), {801, 125}).points().coordinates;
  examples::Figure figure("board");
  figure.panel({.title = "A chip on copper on FR4", .x = {"x (mm)"}, .y = {"y (mm)"}})
      .heat_map(1e3 * grid.col(x), 1e3 * grid.col(y), field.predict(grid), {.label = "°C"});
  figure.save(out);
}

}  // namespace

int main(int argc, char** argv) {
  return examples::run_main(argc, argv, "Finds the temperature of a board of three materials.",
                            analyse);
}
