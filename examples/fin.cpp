// A job from end to end: a cooling fin's conductivity and heat flow, from its mesh and
// thermocouples. The root is held hot, the flanks lose heat to the air, and the tip is insulated.
#include <pinnjet/adaptive.hpp>
#include <pinnjet/integrate.hpp>
#include <pinnjet/io/table.hpp>
#include <pinnjet/io/vtk.hpp>
#include <pinnjet/mesh.hpp>

#include <cstdio>
#include <string>

#include "support/command_line.hpp"
#include "support/files.hpp"

namespace {

namespace pj = pinnjet;
using pj::D, pj::d, pj::Partials, pj::value;
enum { x, y };

constexpr double root = 80, air = 20;  // °C
constexpr double transfer = 60;        // W/(m² K)
constexpr double millimetre = 1e-3;

void analyse(examples::CommandLine& line) {
  std::string mesh = "examples/fin/fin.msh", sensors = "examples/fin/sensors.csv";
  std::string out = "results/fin";
  double noise = 0.2;
  line.option("--mesh", mesh, "In millimetres, with the boundaries root, air and tip");
  line.option("--sensors", sensors, "A table with the columns x_mm, y_mm and celsius");
  line.option("--noise", noise, "The readings' standard deviation, in kelvins").positive();
  line.option("--out", out, "The folder for fin.vtk");
  line.parse();

  const pj::Mesh fin = pj::io::read_mesh(mesh, {.scale = millimetre});
  const pj::io::Table readings = pj::io::read_table(sensors);
  examples::prepare_directory(out);

  const auto conduction = pj::equation<Partials<pj::Laplacian<x, y>>>(
      [](auto /*at*/, auto u) { return pj::laplacian(u); });
  const auto cooling = pj::equation<Partials<D<x>, D<y>>>([](auto at, auto u) {
    const auto slope = d<x>(u) * at.normal(x) + d<y>(u) * at.normal(y);
    return at.unknown() * slope + transfer * (value(u) - air);
  });
  pj::Problem problem(pj::interior("conduction", pj::sobol(fin, 2048), conduction),
                      pj::dirichlet("root", pj::sobol(fin.boundary("root"), 128), root),
                      pj::neumann("tip", pj::sobol(fin.boundary("tip"), 128), 0.0),
                      pj::condition("air", pj::sobol(fin.boundary("air"), 256), cooling)
                          .learning(pj::Unknown{.name = "conductivity", .value = 50, .lower = 0}),
                      pj::observations("sensors", millimetre * readings.matrix({"x_mm", "y_mm"}),
                                       readings.matrix({"celsius"}))
                          .noise(noise));
  const auto [field, report] =
      pj::solve_adaptive(problem, {.tolerance = 6e-3, .seconds = 120}, pj::Progress{});

  const pj::UnknownEstimate& k = report.unknowns.at(0);
  const auto loss = pj::equation([](auto /*at*/, auto u) { return transfer * (value(u) - air); });
  const pj::Integral heat = pj::integrate(field, fin.boundary("air"), loss);
  std::printf("The conductivity is %.3f +- %.3f W/(m K).\n", k.value, k.standard_error);
  std::printf("With it, the fin gives off %.2f W for each metre of depth.\n", heat.value);

  const pj::Points points = pj::sobol(fin, 16'384).points();
  const auto u = field.predict<Partials<D<x>, D<y>>>(points);
  pj::Matrix flux(points.size(), 2);
  flux << -k.value * d<x>(u), -k.value * d<y>(u);
  const std::string path = examples::path_in(out, "fin.vtk");
  pj::io::write_vtk(path, points, {{"celsius", value(u)}, {"heat_flux", flux}});
  std::printf("The temperature and the heat flux are in %s.\n", path.c_str());
}

}  // namespace

int main(int argc, char** argv) {
  return examples::run_main(argc, argv, "Finds a fin's conductivity from noisy readings.", analyse);
}
