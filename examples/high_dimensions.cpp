// Δu + sin u = g in the unit ball of 1000 dimensions, with the Laplacian estimated along a few
// random axes at each point.
#include "support/sampled_training.hpp"

namespace {

using namespace examples;

struct InBall {
  template <pj::Network Net, pj::Activation A>
  static auto of(const Architecture& a, const A& activation) {
    return pj::constrained(Net(a.widths, activation, a.options), ball::VanishOnSphere{});
  }
};

void run(CommandLine& line) {
  using Models = Assembled<float, InBall>;
  int dimension = 1000;
  line.option("--dimension", dimension, "Of the ball").between(2, 100'000);
  TrainingOptions options = parse_training_options(line, {.name = "high_dimensions",
                                                          .models = Models::names(),
                                                          .protocols = {"quick"},
                                                          .optimizers = {"adam", "soap"}});
  options.own["dimension"] = dimension;

  // Drawing a point and its source costs as much as several steps on it, so a pool of points serves
  // for some epochs.
  constexpr pj::Index numbers = 1 << 23, most_batches = 256, epochs = 4;
  const pj::Index batches =
      std::clamp<pj::Index>(numbers / dimension / ball::batch, 1, most_batches);
  const pj::Index pool = batches * ball::batch;
  const ball::Solution exact(dimension, 0);
  const pj::Problem problem(ball::term(pj::uniform_radius(dimension, 1, pool), exact)
                                .batched(ball::batch)
                                .resampled(epochs * batches));

  const pj::Points unseen =
      pj::uniform_radius(dimension, 1, std::clamp<pj::Index>(pool, 200, 2000)).points(1);
  const TestSet test{unseen.coordinates,
                     pj::field([&](pj::Point at) { return exact.value(at); }).evaluate(unseen)};
  const Protocol protocol{.models = {"tanh"},
                          .architecture = {.widths = ball::widths(dimension),
                                           .s = 1,
                                           .options = {.init = pj::XavierNormal{}}},
                          .precision = "float",
                          .seconds = 20,
                          .adam = {.rate = 1e-3, .epsilon = 1e-12},
                          .optimizer = "adam",
                          .decays = true};
  const auto study = train_all<Models, SampledRecipe>(
      options, protocol, test,
      [&](std::uint64_t /*seed*/, const auto& /*net*/) { return problem; });
  if (!study) return;
  const std::string title = "Δu + sin u = g in " + std::to_string(dimension) + " dimensions";
  study->print(title);
  study->draw_curves(title, options.out);

  const pj::Matrix u = test.prediction_of(*study->typical().front());
  const pj::Vector radius = test.points.rowwise().norm();
  Figure figure("solution", {.title = title});
  figure.panel({.title = "u at unseen points", .x = {"r"}}).scatter("", radius, u, {.size = 0.4});
  figure.panel({.title = "u − exact", .x = {"r"}})
      .scatter("", radius, u - test.values, {.size = 0.4});
  figure.save(options.out);
}

}  // namespace

int main(int argc, char** argv) {
  return run_main(argc, argv, "Solves a nonlinear Poisson equation in very many dimensions.", run);
}
