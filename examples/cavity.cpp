// Steady flow in the unit square at ν = 0.01, under a lid that moves at u = 4x(1 − x). The problem
// is NS 2D-C of the PINNacle benchmark (Hao et al., 2023).
#include <array>

#include "support/reference_table.hpp"
#include "support/training.hpp"

namespace {

using namespace examples;
enum { x, y };

/// The two momentum equations and incompressibility, for the outputs (u, v, p).
struct NavierStokes {
  using Needs = pj::Partials<pj::Laplacian<x, y>>;
  static constexpr int outputs = 3;
  double nu;

  PINNJET_HD auto operator()(const auto& /*at*/, const auto& out) const {
    using pj::d, pj::laplacian, pj::value;
    const auto& [u, v, p] = out;
    return std::array{value(u) * d<x>(u) + value(v) * d<y>(u) + d<x>(p) - nu * laplacian(u),
                      value(u) * d<x>(v) + value(v) * d<y>(v) + d<y>(p) - nu * laplacian(v),
                      d<x>(u) + d<y>(v)};
  }
};

void draw(const Run& run, const TestSet& test, const std::string& directory) {
  const pj::Matrix flow = test.prediction_of(run);
  Figure figure("solution", {.title = "Lid-driven cavity, Re = 100", .columns = 3});
  const auto map = [&](const std::string& title, const Values& values) {
    figure.panel({.title = title, .x = {"x"}, .y = {"y"}, .equal_scales = true})
        .heat_map(test.points.col(x), test.points.col(y), values, {.diverging = true});
  };
  const std::array<std::string, 3> names{"u", "v", "p"};
  for (int j = 0; j < 3; ++j) map(names[j], flow.col(j));
  for (int j = 0; j < test.values.cols(); ++j) {
    map(names[j] + " − reference", flow.col(j) - test.values.col(j));
  }
  figure.save(directory);
}

void run(CommandLine& line) {
  const TrainingOptions options = parse_training_options(
      line, {.name = "cavity",
             .models = TanhOnly::names(),
             .protocols = {"quick", "best"},
             .reference = "A table of x, y, u and v, such as PINNacle's lid_driven_a4.dat"});

  const pj::Box cavity({0, 0}, {1, 1});
  const auto wall_velocity = [](pj::Point at) {
    return std::array{at[y] == 1 ? 4 * at[x] * (1 - at[x]) : 0, 0.0};
  };
  const pj::Problem problem(pj::interior("pde", pj::sobol(cavity, 2048), NavierStokes{0.01}),
                            pj::dirichlet("walls", pj::grid(cavity.boundary(), 512), wall_velocity)
                                .on_outputs({0, 1})
                                .weighted(10),
                            pj::dirichlet("pressure", pj::Matrix::Zero(1, 2), 0.0).on_outputs({2}));

  const TestSet test = options.reference.empty()
                           ? TestSet{pj::grid(cavity, {101, 101}).points().coordinates, {}}
                           : read_reference(options.reference, {"x", "y"}, {"u", "v"});
  const Protocol protocol{
      .models = TanhOnly::names(),
      .architecture = {.widths = {2, 24, 24, 24, 24, 3},
                       .options = {.inputs = pj::Inputs(cavity), .init = pj::XavierNormal{}}},
      .epochs = options.protocol == "best" ? 20'000 : 5000,
      .adam = {.rate = 3e-3},
      .adam_share = 0.05,
      .optimizer = "ssbroyden",
      .resampling = true};
  const auto study =
      train_all<TanhOnly>(options, protocol, test,
                          [&](std::uint64_t /*seed*/, const auto& /*net*/) { return problem; });
  if (!study) return;
  study->print("Cavity, " + options.protocol + " protocol; the error is the velocity's");
  study->draw_curves("Cavity", options.out);
  draw(*study->typical().front(), test, options.out);
}

}  // namespace

int main(int argc, char** argv) {
  return run_main(argc, argv, "Solves the steady flow in a lid-driven cavity.", run);
}
