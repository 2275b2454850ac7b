// An operator network that maps any source f(x) to the solution of u_t = 0.01 u_xx + 0.01 u² + f.
// It is trained on the equation alone, and judged on 100 sources that it has not seen.
#include "support/sampled_training.hpp"

namespace {

using namespace examples;
using reaction::t, reaction::x;

/// Without biases, a branch of tanh would be odd in f.
struct WithBiases {
  double operator()(const pj::WeightSite& site, pj::Random& random) const {
    return site.bias ? random.uniform(-0.5, 0.5) : pj::XavierNormal{}(site, random);
  }
};

struct Operator {
  template <pj::Network Net, pj::Activation A>
  static auto of(const Architecture& a, const A& activation) {
    const pj::Sensors sensors = reaction::sensors();
    const Net branch(
        reaction::branch_widths, activation,
        {.inputs = reaction::branch_inputs(), .init = WithBiases{}, .seed = ~a.options.seed});
    return pj::DeepOnet(Net(a.widths, activation, a.options), branch, sensors);
  }
};

constexpr pj::Index sources = 100, cells = 198, times = 21, pictured = (cells + 1) * times;

/// By central differences on `refined` times the cells, and the classical Runge–Kutta method.
pj::Vector marched(const pj::Vector& f, pj::Index refined) {
  const pj::Index n = cells * refined, steps = 40 * refined * refined;
  const double dt = 1.0 / static_cast<double>((times - 1) * steps);
  const double stiffness = reaction::diffusivity * static_cast<double>(n * n);
  pj::Vector u = pj::Vector::Zero(n + 1), found(pictured), stage = u, slope = u, sum = u;
  for (pj::Index step = 0; step <= (times - 1) * steps; ++step) {
    for (pj::Index i = 0; step % steps == 0 && i <= cells; ++i)
      found[step / steps * (cells + 1) + i] = u[i * refined];
    sum.setZero();
    for (const auto& [ahead, weight] : {std::pair{0.0, 1}, {0.5, 2}, {0.5, 2}, {1.0, 1}}) {
      stage = u + ahead * dt * slope;
      const auto inner = stage.segment(1, n - 1).array();
      slope.segment(1, n - 1) = stiffness * (stage.head(n - 1) + stage.tail(n - 1)).array() +
                                (reaction::rate * inner - 2 * stiffness) * inner +
                                f.segment(1, n - 1).array();
      sum += weight * slope;
    }
    u += dt / 6 * sum;
  }
  return found;
}

/// The error is the mean over the sources of the relative one.
struct UnseenSources : TestSet {
  pj::Box unit{{0.0}, {1.0}};
  pj::Sampler grid = pj::product(pj::grid(unit, cells + 1), pj::grid(unit, times));
  pj::Sampler all = pj::product(grid, reaction::sources(sources));

  UnseenSources() {
    const auto source_on = [&](pj::Index refined) {
      const pj::Sampler line = pj::grid(unit, cells * refined + 1);
      return pj::Matrix(pj::product(line, reaction::sources(sources))
                            .points()
                            .data.reshaped(line.size(), sources));
    };
    const pj::Matrix coarse = source_on(1), fine = source_on(2);
    values.resize(pictured, sources);
    for (pj::Index k = 0; k < sources; ++k)  // Richardson's extrapolation
      values.col(k) = (4 * marched(fine.col(k), 2) - marched(coarse.col(k), 1)) / 3;
    points = grid.points().coordinates;
  }

  pj::Matrix predict(const auto& net, const pj::Compute& compute) const {
    return net.predict(all, compute).reshaped(pictured, sources);
  }

  double error(const pj::Matrix& u) const {
    double sum = 0;
    for (pj::Index k = 0; k < sources; ++k) sum += pj::relative_l2(u.col(k), values.col(k));
    return sum / sources;
  }
};

void run(CommandLine& line) {
  using Models = Assembled<float, Operator>;
  const TrainingOptions options = parse_training_options(line, {.name = "operator",
                                                                .models = Models::names(),
                                                                .protocols = {"quick"},
                                                                .optimizers = {"adam", "soap"}});

  const pj::Box domain = reaction::domain();
  const pj::Sampler functions = reaction::sources(reaction::functions);
  const pj::Problem problem(
      pj::interior("pde", pj::product(reaction::inside(), functions), reaction::Equation{})
          .resampled(1),
      pj::dirichlet("edge", pj::product(reaction::edge(), functions), 0.0)
          .weighted(reaction::edge_weight)
          .resampled(1));

  const UnseenSources test;
  const Protocol protocol{
      .models = {"tanh"},
      .architecture = {.widths = reaction::trunk_widths,
                       .s = 1,
                       .options = {.inputs = pj::Inputs(domain), .init = SteepStart{2}}},
      .precision = "float",
      .seconds = 60,
      .adam = {.rate = 5e-3},
      .optimizer = "soap",
      .decays = true};
  const auto study = train_all<Models, SampledRecipe>(
      options, protocol, test,
      [&](std::uint64_t /*seed*/, const auto& /*net*/) { return problem; });
  if (!study) return;
  study->print("Diffusion and reaction with any source");
  study->draw_curves("An operator network", options.out);

  const pj::Matrix u = test.prediction_of(*study->typical().front());
  Figure figure("solution", {.title = "One network's answers for unseen sources", .columns = 2});
  for (const pj::Index k : {0, 1}) {
    figure.panel({.title = "u", .x = {"t"}, .y = {"x"}})
        .heat_map(test.points.col(t), test.points.col(x), u.col(k), {.diverging = true});
    figure.panel({.title = "u − reference", .x = {"t"}, .y = {"x"}})
        .heat_map(test.points.col(t), test.points.col(x), u.col(k) - test.values.col(k),
                  {.diverging = true});
  }
  figure.save(options.out);
}

}  // namespace

int main(int argc, char** argv) {
  return run_main(argc, argv, "Learns the solution of a reaction and diffusion for any source.",
                  run);
}
