// u_t + u u_x = (0.01/π) u_xx on [−1, 1] × [0, 1], from −sin πx between zero walls: Table 1 and
// Figure 2 of "Architectural Strategies for the Optimization of Physics-Informed Neural Networks".
#include <cmath>

#include "support/cole_hopf.hpp"
#include "support/space_time.hpp"
#include "support/training.hpp"

namespace {

using namespace examples;
enum { x, t };

constexpr double nu = 0.01 / pj::pi<>;

struct Burgers {
  using Needs = pj::Partials<pj::D<t>, pj::D<x, x>>;
  PINNJET_HD static auto highest_terms(const auto& u) {
    return pj::d<t>(u) - double{nu} * pj::d<x, x>(u);
  }
  PINNJET_HD auto operator()(const auto& /*at*/, const auto& u) const {
    return highest_terms(u) + pj::value(u) * pj::d<x>(u);
  }
};

Protocol protocol_for(const std::string& name, const pj::Box& domain) {
  if (name == "paper") {
    return {.models = {"tanh", "gaussian", "sine", "wavelet"},
            .architecture = {.widths = {2, 128, 128, 128, 1}, .s = 0.1, .frequency = 10},
            .precision = "float",
            .seeds = 5,
            .epochs = 15'000,
            .adam = {.rate = 1e-4}};
  }
  return {.models = {"tanh"},
          .architecture = {.widths = {2, 14, 14, 14, 14, 14, 1},
                           .s = 1,
                           .frequency = 1,
                           .options = {.inputs = pj::Inputs(domain), .init = pj::XavierNormal{}}},
          .seconds = name == "best" ? 300 : 45,
          .adam_share = 0,
          .optimizer = "lm",
          .resampling = true};
}

/// The paper takes 100 of the initial and wall points of the 256 × 100 grid.
pj::Points paper_boundary(const pj::Box& domain, std::uint64_t seed) {
  const pj::Points grid = pj::grid(domain, {256, 100}).points();
  std::vector<pj::Index> rows;
  for (const pj::Index i : pj::Random(seed).permutation(grid.size())) {
    const pj::Point at(grid, i);
    if (rows.size() < 100 && (at[t] == 0 || std::abs(at[x]) == 1)) rows.push_back(i);
  }
  return grid.select(rows);
}

/// The grid of Raissi's burgers_shock.mat, with the exact solution.
TestSet exact_solution() {
  TestSet test{pj::grid(pj::Box({-1.0, 0.0}, {1.0, 0.99}), {256, 100}).points().coordinates, {}};
  test.values.resize(test.points.rows(), 1);
  for (pj::Index i = 0; i < test.points.rows(); ++i) {
    test.values(i) = cole_hopf(test.points(i, x), test.points(i, t), nu);
  }
  return test;
}

void run(CommandLine& line) {
  std::string inputs = "protocol";
  line.option("--inputs", inputs, "What the first layer sees; the paper does not say")
      .choices({"protocol", "scaled", "unit"});
  TrainingOptions options = parse_training_options(
      line, {.name = "burgers",
             .models = PaperModels::names(),
             .reference = "A .mat file with x, t and usol; by default the Cole-Hopf solution"});
  options.own = {{"inputs", inputs}};
  const TestSet test =
      options.reference.empty() ? exact_solution() : read_mat_grid(options.reference, "t", "usol");

  const pj::Box domain({-1.0, 0.0}, {1.0, 1.0});
  const bool paper = options.protocol == "paper";
  const auto make_problem = [&](std::uint64_t seed, const auto& /*net*/) {
    const pj::Sampler boundary = paper ? pj::Sampler(paper_boundary(domain, seed))
                                       : pj::grid(domain.lower(t) | domain.faces(x), 400);
    return pj::Problem(
        pj::interior("pde", pj::latin_hypercube(domain, paper ? 10'000 : 3000), Burgers{}),
        pj::dirichlet("boundary", boundary, [](pj::Point at) {
          return -std::sin(pj::pi<> * at[x]);
        }).weighted(paper ? 1 : 10));
  };

  Protocol protocol = protocol_for(options.protocol, domain);
  if (inputs != "protocol") {  // to [−1, 1], or to its upper half
    protocol.architecture.options.inputs =
        pj::Inputs(inputs == "scaled" ? domain : pj::Box({-3.0, -1.0}, {1.0, 1.0}));
  }
  const auto study = train_all<PaperModels>(options, protocol, test, make_problem);
  if (!study) return;
  study->print("Burgers, " + options.protocol + " protocol", {{"tanh", 9.8e-3, 4.1e-2, 53},
                                                              {"gaussian", 1.6e-3, 1.2e-2, 93},
                                                              {"sine", 5.3e-2, 2.3e-1, 61},
                                                              {"wavelet", 5.9e-2, 2.2e-1, 122}});
  study->draw_curves("Burgers", options.out);
  draw_space_time("Burgers", *study, test, 0.5, options.out);
}

}  // namespace

int main(int argc, char** argv) {
  return run_main(argc, argv, "Trains PINNs on Burgers' equation, which forms a shock.", run);
}
