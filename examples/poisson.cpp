// −u″ = (kπ)² sin kπx on [−1, 1] with zero ends, whose solution is sin kπx: Table 4 and Figures 12
// to 15 of "Architectural Strategies for the Optimization of Physics-Informed Neural Networks".
#include <cmath>

#include "support/training.hpp"

namespace {

using namespace examples;
enum { x };

struct Poisson {
  using Needs = pj::Partials<pj::D<x, x>>;
  PINNJET_HD auto operator()(const auto& at, const auto& u) const {
    return -pj::d<x, x>(u) - at.data();
  }
};

/// Features sin Bz have the solution's frequency, kπ, where |B| is kπ/√3.
Protocol protocol_for(const std::string& name, const pj::Box& domain, double wave) {
  Architecture net{.widths = {1, 128, 128, 1},
                   .s = 0.2,
                   .sigma = wave / std::sqrt(3),
                   .standardized = pj::Inputs::standardized(domain)};
  if (name == "paper") {
    return {.models = AllModels::compared(),
            .architecture = net,
            .precision = "float",
            .seeds = 5,
            .epochs = 5000,
            .adam = {.rate = 1e-4}};
  }
  if (name == "best") {
    net.widths = {1, 16, 16, 1};
    net.s = net.frequency = 1;
    net.options.init = SteepStart{4};
    return {
        .models = {"tanh"}, .architecture = net, .seconds = 30, .adam_share = 0, .optimizer = "lm"};
  }
  net.widths = {1, 32, 32, 1};
  return {.models = PaperModels::names(),
          .architecture = net,
          .epochs = 4000,
          .adam = {.rate = 1e-3},
          .adam_share = 0.25,
          .optimizer = "lbfgs"};
}

void draw(const Study& study, const TestSet& test, const std::string& directory) {
  Figure figure("solution", {.title = "Poisson: each model's solution"});
  for (const Run* run : study.typical()) {
    figure.panel({.title = run->model, .x = {"x"}, .y = {"u"}})
        .line("network", test.points.col(x), run->prediction)
        .line("exact", test.points.col(x), test.values.col(0), {.colour = 7, .dashed = true});
  }
  figure.save(directory);
}

void run(CommandLine& line) {
  int k = 5;
  line.option("--frequency", k, "The k of the solution sin(k pi x)").at_least(1);
  std::string points = "grid";
  line.option("--points", points, "How the 1000 points are placed; the paper does not say")
      .choices({"grid", "uniform"});
  TrainingOptions options =
      parse_training_options(line, {.name = "poisson", .models = AllModels::names()});
  options.own = {{"frequency", k}, {"points", points}};
  const double wave = k * pj::pi<>;

  const pj::Box domain({-1.0}, {1.0});
  const pj::Sampler inside = points == "grid" ? pj::grid(domain, 1000) : pj::uniform(domain, 1000);
  const auto forcing = [wave](pj::Point at) { return wave * wave * std::sin(wave * at[x]); };
  const auto make_problem = [&](std::uint64_t /*seed*/, const auto& net) {
    return pj::Problem(
        on_all_tokens(net, pj::interior("pde", inside, Poisson{}).with_data(forcing)),
        on_all_tokens(net, pj::dirichlet("boundary", pj::grid(domain.boundary(), 2), 0.0)));
  };

  TestSet test{pj::grid(domain, 1501).points().coordinates, {}};
  test.values = test.points;
  for (double& value : test.values.col(0)) value = std::sin(wave * value);

  const auto study = train_all<AllModels>(options, protocol_for(options.protocol, domain, wave),
                                          test, make_problem);
  if (!study) return;
  const std::vector<PaperRow> table_4{
      {"gaussian", 1.3e-2, 1.1e-2, 20}, {"equilibrated", 6.0e-4, 4.9e-7, 99},
      {"laaf", 7.9e-3, 9.0e-4, 20},     {"pinnsformer", 1.4e2, 2.4, 267},
      {"rff", 3.0e4, 1.0, 39},          {"tanh", 9.3e2, 48, 14}};
  study->print("Poisson, " + options.protocol + " protocol",
               k == 5 ? table_4 : std::vector<PaperRow>{});
  study->draw_curves("Poisson", options.out);
  draw(*study, test, options.out);
}

}  // namespace

int main(int argc, char** argv) {
  return run_main(argc, argv, "Trains PINNs on a Poisson equation with a wavy solution.", run);
}
