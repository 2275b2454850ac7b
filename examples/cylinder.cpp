// The flow past a cylinder at a Reynolds number of 100: Schäfer and Turek's benchmark 2D-2 (1996).
// The pressure has no derivative in time, and so needs no initial value.
#include <pinnjet/adaptive.hpp>
#include <pinnjet/io/vtk_series.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <string>
#include <vector>

#include "support/command_line.hpp"
#include "support/figure.hpp"
#include "support/files.hpp"

namespace {

namespace pj = pinnjet;
using pj::D, pj::d, pj::pi, pj::value;
enum { x, y, t };

constexpr double viscosity = 1e-3, radius = 0.05, height = 0.41;  // and the mean inflow is 1

struct Flow {
  using Needs = pj::Partials<D<t>, pj::Laplacian<x, y>>;
  static constexpr int outputs = 3;
  auto operator()(const auto& /*at*/, const auto& w) const {
    const auto carried = [&](const auto& q) {
      return d<t>(q) + value(w[0]) * d<x>(q) + value(w[1]) * d<y>(q) - viscosity * pj::laplacian(q);
    };
    return std::array{carried(w[0]) + d<x>(w[2]), carried(w[1]) + d<y>(w[2]),
                      d<x>(w[0]) + d<y>(w[1])};
  }
};

/// The inflow rises smoothly. The cylinder turns for a moment, so that vortices are shed at once.
std::array<double, 2> velocity(pj::Point at) {
  const auto bump = [&](double end) {
    return std::pow(std::sin(pi<> * std::min(at[t] / end, 1.0)), 2);
  };
  if (at[x] == 0)
    return {6 * at[y] * (height - at[y]) / height / height * (at[t] < 0.2 ? bump(0.4) : 1), 0};
  const double spin = std::abs(at[y] - 0.2) < 2 * radius ? 30 * bump(0.5) : 0;
  return {-spin * (at[y] - 0.2), spin * (at[x] - 0.2)};
}

/// The coefficients of drag and lift, by the trapezoid rule round the cylinder.
std::array<double, 2> forces(const pj::AdaptiveField& field, double time) {
  constexpr int count = 256;
  pj::Matrix points(count, 3);
  for (int i = 0; i < count; ++i)
    points.row(i) << 0.2 + radius * std::cos(2 * pi<> * i / count),
        0.2 + radius * std::sin(2 * pi<> * i / count), time;
  const auto w = field.predict<pj::Gradient<2>>(points);
  const pj::Vector vorticity = d<x>(w).col(1) - d<y>(w).col(0), pressure = value(w).col(2);
  const pj::Vector across = points.col(x).array() - 0.2, up = points.col(y).array() - 0.2;
  const double factor = 2 * pi<> / count / radius;
  return {factor * (-viscosity * vorticity.dot(up) - pressure.dot(across)),
          factor * (viscosity * vorticity.dot(across) - pressure.dot(up))};
}

void simulate(examples::CommandLine& line) {
  double end = 4, tolerance = 1e-2, seconds = 600;
  pj::Index passes = pj::unlimited;
  std::string out = "results/cylinder";
  line.option("--end", end, "The last time; the figures are from the last two thirds of a unit")
      .positive();
  line.option("--tolerance", tolerance, "The relative error to reach").positive();
  line.option("--seconds", seconds, "The most that the solver may take").positive();
  line.option("--passes", passes, "The most sweeps across the span").positive();
  line.option("--out", out, "The folder for cylinder.vtk.series and the picture");
  line.parse();
  if (end < 1.5) throw pj::InvalidArgument("--end must be at least 1.5, for the wake to form");
  examples::prepare_directory(out);

  const pj::Box channel({0, 0}, {2.2, height}), span({0}, {end});
  const pj::Ball cylinder({0.2, 0.2}, radius);
  const pj::Shape fluid = channel - cylinder;
  const auto always = [&](const auto& region) { return pj::sobol(pj::product(region, span), 256); };
  const auto outflow = pj::equation<pj::Partials<D<x>>, 3>([](auto /*at*/, auto w) {
    return std::array{viscosity * d<x>(w[0]) - value(w[2]), d<x>(w[1])};
  });
  pj::Problem problem(
      pj::interior("flow", always(fluid), Flow{}),
      pj::dirichlet("walls", always(channel.lower(x) | channel.faces(y) | cylinder.boundary()),
                    velocity)
          .on_outputs({0, 1}),
      pj::condition("outflow", always(channel.upper(x)), outflow),
      pj::dirichlet("rest", pj::sobol(pj::product(fluid, span.lower(0)), 256), std::array{0.0, 0.0})
          .on_outputs({0, 1}));
  const auto enough = [passes](pj::Training& training) {
    if (training.step() == passes) training.stop();
  };
  const auto [field, report] = pj::solve_adaptive(
      problem, {.tolerance = tolerance, .seconds = seconds}, pj::Progress{}, enough);

  constexpr int samples = 400;
  const pj::Vector times = pj::Vector::LinSpaced(samples, end - 0.7, end);
  pj::Vector drag(samples), lift(samples);
  std::vector<double> zeros;  // where the lift rises through zero
  for (int i = 0; i < samples; ++i) {
    const auto [along, across] = forces(field, times[i]);
    drag[i] = along;
    lift[i] = across;
    if (i > 0 && lift[i - 1] < 0 && lift[i] >= 0)
      zeros.push_back(std::lerp(times[i - 1], times[i], lift[i - 1] / (lift[i - 1] - lift[i])));
  }
  const double strouhal =
      zeros.size() < 2 ? 0 : 2 * radius / (zeros.back() - zeros[zeros.size() - 2]);
  std::printf("The largest drag is %.4f (published: 3.22 to 3.24).\n", drag.maxCoeff());
  std::printf("The largest lift is %.4f (0.99 to 1.01).\n", lift.maxCoeff());
  std::printf("The Strouhal number is %.4f (0.295 to 0.305).\n", strouhal);

  std::vector<double> frames;
  for (int k = 16; k >= 0; --k) frames.push_back(end - k / 48.0);
  const auto curl =
      pj::equation<pj::Gradient<2>, 3>([](auto /*at*/, auto w) { return d<x>(w[1]) - d<y>(w[0]); });
  pj::io::write_vtk_series(examples::path_in(out, "cylinder.vtk.series"), field, frames,
                           {{"vorticity", curl}});

  pj::Matrix grid(661 * 124, 3);
  grid << pj::grid(channel, {661, 124}).points().coordinates,
      pj::Vector::Constant(grid.rows(), end);
  const auto w = field.predict<pj::Gradient<2>>(grid);
  const pj::Vector vorticity = d<x>(w).col(1) - d<y>(w).col(0);
  examples::Figure figure("cylinder", {.columns = 1, .row_height = 240});
  figure.panel({.title = "The wake at Re 100", .x = {"x"}, .y = {"y"}, .equal_scales = true})
      .heat_map(grid.col(x), grid.col(y), vorticity,
                {.label = "vorticity", .diverging = true, .min = -40, .max = 40});
  figure.panel({.title = "Forces", .x = {"t"}, .y = {"coefficient"}})
      .line("drag", times, drag)
      .line("lift", times, lift);
  figure.save(out);
}

}  // namespace

int main(int argc, char** argv) {
  return examples::run_main(
      argc, argv, "Finds the drag, the lift and the Strouhal number of a cylinder.", simulate);
}
