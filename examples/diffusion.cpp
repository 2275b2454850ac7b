// Diffusion with a forcing of 30 waves: Table 3 and Figures 9 to 11 of "Architectural Strategies
// for the Optimization of Physics-Informed Neural Networks".
#include "support/diffusion.hpp"

#include <cmath>

#include "support/space_time.hpp"
#include "support/training.hpp"

namespace {

using namespace examples;
using diffusion::t, diffusion::x;

Protocol protocol_for(const std::string& name, const pj::Box& domain) {
  if (name == "paper") {
    return {.models = AllModels::compared(),
            .architecture = {.widths = {2, 128, 128, 128, 1},
                             .s = 0.2,
                             .sigma = diffusion::wave / std::sqrt(3),
                             .standardized = pj::Inputs::standardized(domain)},
            .precision = "float",
            .seeds = 5,
            .epochs = 20'000,
            .adam = {.rate = 1e-4}};
  }
  return {.models = {"gaussian"},
          .architecture = {.widths = {2, 90, 10, 1},
                           .s = 1,
                           .frequency = 1,
                           .options = {.inputs = pj::Inputs(domain), .init = pj::XavierNormal{}},
                           .standardized = pj::Inputs::standardized(domain),
                           .tiled = true},
          .seconds = name == "best" ? 300 : 45,
          .adam_share = 0,
          .optimizer = "lm"};
}

void run(CommandLine& line) {
  const TrainingOptions options =
      parse_training_options(line, {.name = "diffusion", .models = AllModels::names()});
  const pj::Box domain = diffusion::domain();
  const bool paper = options.protocol == "paper";

  // What error is left is smooth, and is set by the residual's mean over a few waves. A grid gets
  // that mean right where scattered points do not. The forcing is near 9000, hence the weight.
  const pj::Sampler inside =
      paper ? pj::latin_hypercube(domain, 10'000) : pj::grid(domain, {400, 10});
  const pj::Sampler walls =
      paper ? pj::uniform(domain.faces(x), 150) : pj::grid(domain.faces(x), 100);
  const pj::Sampler start =
      paper ? pj::uniform(domain.lower(t), 150) : pj::grid(domain.lower(t), 500);
  const double weight = paper ? 0.5 : 1e4;
  const auto make_problem = [&](std::uint64_t /*seed*/, const auto& net) {
    return pj::Problem(
        on_all_tokens(
            net, pj::interior("pde", inside, diffusion::Equation{}).with_data(&diffusion::forcing)),
        on_all_tokens(net, pj::dirichlet("walls", walls, 0.0).weighted(weight)),
        pj::dirichlet("initial", start, &diffusion::solution).weighted(weight));
  };

  const pj::Points at = pj::grid(pj::Box({-0.999, 0.005}, {0.999, 0.995}), {601, 23}).points();
  const TestSet test{at.coordinates, pj::field(&diffusion::solution).evaluate(at)};

  const auto study =
      train_all<AllModels>(options, protocol_for(options.protocol, domain), test, make_problem);
  if (!study) return;
  study->print("Diffusion, " + options.protocol + " protocol",
               {{"gaussian", 8.6e-3, 4.0e-1, 125},
                {"equilibrated", 2.2e-3, 2.9e-2, 439},
                {"laaf", 5.8e-3, 9.8e-2, 125},
                {"pinnsformer", 1.1e7, 3.4e2, 17'234},
                {"rff", 8.4e2, 1.1, 125},
                {"tanh", 61, 1.5e4, 77}});
  study->draw_curves("Diffusion", options.out);
  draw_space_time("Diffusion", *study, test, 0.5, options.out);
}

}  // namespace

int main(int argc, char** argv) {
  return run_main(argc, argv, "Trains PINNs on a diffusion equation of high frequency.", run);
}
