// Δu = 0 on a square with four round holes; u = 1 on the square and 0 on the holes. The problem is
// Poisson 2D-C of the PINNacle benchmark (Hao et al., 2023).
#include "support/reference_table.hpp"
#include "support/training.hpp"

namespace {

using namespace examples;
enum { x, y };

struct Laplace {
  using Needs = pj::Partials<pj::Laplacian<x, y>>;
  PINNJET_HD auto operator()(const auto& /*at*/, const auto& u) const { return pj::laplacian(u); }
};

void run(CommandLine& line) {
  const TrainingOptions options = parse_training_options(
      line, {.name = "poisson_holes",
             .models = TanhOnly::names(),
             .protocols = {"quick", "best"},
             .reference = "A table of x, y and u, such as PINNacle's poisson1_cg_data.dat"});

  const pj::Box square({-0.5, -0.5}, {0.5, 0.5});
  const pj::Shape holes = pj::Ball({-0.3, -0.3}, 0.1) | pj::Ball({-0.3, 0.3}, 0.1) |
                          pj::Ball({0.3, -0.3}, 0.1) | pj::Ball({0.3, 0.3}, 0.1);
  const pj::Shape plate = square - holes;

  // u changes on the scale ℓ = 0.1 of the holes, so ℓ⁴ puts Δu on the footing of u.
  const pj::Problem problem(pj::interior("pde", pj::sobol(plate, 2048), Laplace{}).weighted(1e-4),
                            pj::dirichlet("square", pj::sobol(square.boundary(), 400), 1.0),
                            pj::dirichlet("holes", pj::sobol(holes.boundary(), 400), 0.0));

  const TestSet test = options.reference.empty()
                           ? TestSet{pj::grid(plate, {161, 161}).points().coordinates, {}}
                           : read_reference(options.reference, {"x", "y"}, {"u"});
  const Protocol protocol{
      .models = TanhOnly::names(),
      .architecture = {.widths = {2, 24, 24, 24, 24, 1},
                       .options = {.inputs = pj::Inputs(square), .init = pj::XavierNormal{}}},
      .epochs = options.protocol == "best" ? 15'000 : 4000,
      .adam = {.rate = 3e-3},
      .adam_share = 0.05,
      .optimizer = "ssbroyden"};
  const auto study =
      train_all<TanhOnly>(options, protocol, test,
                          [&](std::uint64_t /*seed*/, const auto& /*net*/) { return problem; });
  if (!study) return;
  study->print("Poisson with holes, " + options.protocol + " protocol");
  study->draw_curves("Poisson with holes", options.out);

  const pj::Matrix u = test.prediction_of(*study->typical().front());
  const auto inside = [&](double a, double b) { return plate.contains({a, b}); };
  Figure figure("solution", {.title = "Laplace's equation on a plate with holes"});
  figure.panel({.title = "u", .x = {"x"}, .y = {"y"}, .equal_scales = true})
      .heat_map(test.points.col(x), test.points.col(y), u, {.inside = inside});
  if (test.values.size() > 0) {
    figure.panel({.title = "u − reference", .x = {"x"}, .y = {"y"}, .equal_scales = true})
        .heat_map(test.points.col(x), test.points.col(y), u - test.values,
                  {.diverging = true, .inside = inside});
  }
  figure.save(options.out);
}

}  // namespace

int main(int argc, char** argv) {
  return run_main(argc, argv, "Solves Laplace's equation on a square with four holes.", run);
}
