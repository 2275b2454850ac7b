// The Klein–Gordon equation in (x, y, z, t), by a network with a factor for each axis.
#include "support/sampled_training.hpp"

namespace {

using namespace examples;
using klein_gordon::t, klein_gordon::x;

struct ByAxis {
  template <pj::Network Net, pj::Activation A>
  static auto of(const Architecture& a, const A& activation) {
    return pj::Separable<Net>(klein_gordon::domain(), a.widths, activation,
                              {.init = a.options.init, .seed = a.options.seed});
  }
};

/// A grid of 30 points along each axis.
struct OnGrid : TestSet {
  static constexpr pj::Index count = 30;
  pj::Sampler side = pj::grid(pj::Box({-1.0}, {1.0}), count);
  pj::Sampler all = pj::product(side, side, side, pj::grid(pj::Box({0.0}, {10.0}), count));

  OnGrid() {
    const pj::Points grid = all.points();
    values = pj::field(klein_gordon::exact).evaluate(grid);
    points = grid.coordinates;
  }

  pj::Matrix predict(const auto& net, const pj::Compute& compute) const {
    return net.predict(all, compute);
  }
};

void run(CommandLine& line) {
  using Models = Assembled<double, ByAxis>;
  const TrainingOptions options =
      parse_training_options(line, {.name = "separable",
                                    .models = Models::names(),
                                    .protocols = {"quick"},
                                    .optimizers = SampledRecipe::names()});

  const bool takes_lm = options.optimizer.value_or("lm") == "lm";
  const klein_gordon::Sizes sizes = takes_lm ? klein_gordon::small : klein_gordon::large;
  const auto problem = klein_gordon::problem(sizes.on_side(), sizes.in_time());
  const OnGrid test;
  const Protocol protocol{
      .models = {"tanh"},
      .architecture = {.widths = sizes.widths, .s = 1, .options = {.init = SteepStart{2}}},
      .seconds = 15,
      .adam = {.rate = 1e-2},
      .optimizer = "lm",
      .decays = true};
  const auto study = train_all<Models, SampledRecipe>(
      options, protocol, test,
      [&](std::uint64_t /*seed*/, const auto& /*net*/) { return problem; });
  if (!study) return;
  study->print("Klein–Gordon in (x, y, z, t)");
  study->draw_curves("A separable network", options.out);

  // The plane y = z = 1.
  const pj::Matrix u = test.prediction_of(*study->typical().front());
  Values along, time, found, error;
  for (pj::Index i = 0; i < u.rows(); ++i) {
    if (test.points(i, klein_gordon::y) < 1 || test.points(i, klein_gordon::z) < 1) continue;
    along.push_back(test.points(i, x));
    time.push_back(test.points(i, t));
    found.push_back(u(i));
    error.push_back(u(i) - test.values(i));
  }
  Figure figure("solution", {.title = "Klein–Gordon at y = z = 1"});
  figure.panel({.title = "u", .x = {"t"}, .y = {"x"}})
      .heat_map(time, along, found, {.diverging = true});
  figure.panel({.title = "u − exact", .x = {"t"}, .y = {"x"}})
      .heat_map(time, along, error, {.diverging = true});
  figure.save(options.out);
}

}  // namespace

int main(int argc, char** argv) {
  return run_main(argc, argv, "Solves the Klein-Gordon equation with a separable network.", run);
}
