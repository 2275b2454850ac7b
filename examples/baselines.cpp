// Adam, Muon, SOAP and matrix-free Gauss–Newton at equal time on one thread, on the Allen–Cahn and
// Burgers equations. Each trains an MLP and a PirateNet, with tanh and with Gaussians and
// equilibration. docs/baselines.md has the table.
#include <pinnjet/baselines.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "support/allen_cahn_solution.hpp"
#include "support/cole_hopf.hpp"
#include "support/diagnostics.hpp"

namespace {

using namespace examples;
enum { x, t };

/// u_t + flow · u u_x = diffusion · u_xx + growth · (u − u³), which covers both equations.
struct Evolution {
  double flow, diffusion, growth;

  using Needs = pj::Partials<pj::D<t>, pj::D<x, x>>;
  auto operator()(const auto& /*at*/, const auto& u) const {
    const auto v = pj::value(u);
    return pj::d<t>(u) + flow * v * pj::d<x>(u) - diffusion * pj::d<x, x>(u) -
           growth * v * (1 - v * v);
  }
};

struct Equation {
  Evolution residual;
  double (*initial)(double);
  pj::Inputs inputs;
  pj::Sampler edge;  ///< where u has the initial profile's value
  double edge_weight;
  pj::Matrix points{}, values{};  ///< the reference solution
};

pj::Box domain() { return {{-1.0, 0.0}, {1.0, 1.0}}; }

Equation allen_cahn() {
  Equation e{{0, 1e-4, 5},
             [](double at) { return at * at * std::cos(pj::pi<> * at); },
             pj::Inputs(domain()).periodic(x, 2),
             pj::latin_hypercube(domain().lower(t), 64),
             100};
  const std::vector<double> u = allen_cahn_solution();
  e.values = pj::Matrix::Map(u.data(), std::ssize(u), 1);
  e.points.resize(std::ssize(u), 2);
  for (pj::Index i = 0; i < 512; ++i) {
    for (pj::Index j = 0; j < 201; ++j) {
      e.points(201 * i + j, x) = -1 + static_cast<double>(i) / 256;
      e.points(201 * i + j, t) = static_cast<double>(j) / 200;
    }
  }
  return e;
}

Equation burgers() {
  Equation e{{1, 0.01 / pj::pi<>, 0},
             [](double at) { return -std::sin(pj::pi<> * at); },
             pj::Inputs(domain()),
             pj::uniform(domain().lower(t) | domain().faces(x), 64),
             10};
  e.points = pj::grid(pj::Box({-1.0, 0.0}, {1.0, 0.99}), {256, 100}).points().coordinates;
  e.values.resize(e.points.rows(), 1);
  for (pj::Index i = 0; i < e.points.rows(); ++i) {
    e.values(i) = cole_hopf(e.points(i, x), e.points(i, t), e.residual.diffusion);
  }
  return e;
}

/// The optimiser of that name.
struct Method {
  std::string name;
  double rate;
  double damping = 0;

  auto start(pj::ObjectiveFunction auto& f) const {
    if (name == "adam") return pj::Adam{.rate = rate, .beta2 = 0.99}.start(f);
    if (name == "muon") return pj::Muon{.rate = rate, .beta2 = 0.99}.start(f);
    if (name == "soap") return pj::Soap{.rate = rate, .beta1 = 0.95, .beta2 = 0.99}.start(f);
    return pj::MatrixFreeGaussNewton{.rate = rate, .damping = damping, .iterations = 10}.start(f);
  }
};

/// From short runs with another seed.
Method tuned(const std::string& name, const std::string& model) {
  if (name == "adam") return {name, model == "eg-mlp" ? 3e-3 : 7e-3};
  if (name == "muon") return {name, model == "eg-mlp" ? 5e-3 : 1e-2};
  if (name == "soap") return {name, 3e-3};
  return {name, 0.3, model == "piratenet" ? 0.1 : 1e-3};
}

/// Ends a run after so much processor time, or after `steps` if those are given. The rate rises
/// over the first fiftieth of the run, and then falls as the square of what is left. The error is
/// measured ten times, off the clock.
struct Budget {
  double seconds;
  std::optional<int> steps;
  std::function<double()> error;
  std::vector<double> times{}, errors{};
  double began = cpu_seconds();

  double used() const { return cpu_seconds() - began; }

  double share_used(const pj::Training& training) const {
    return steps ? static_cast<double>(training.step()) / *steps : used() / seconds;
  }

  void prepare(pj::Training& training) const {
    const double share = std::min(share_used(training), 1.0);
    training.set_rate_factor(std::min(50 * share, (1 - share) * (1 - share)));
  }

  void operator()(pj::Training& training) {
    const double now = used();
    const double share = share_used(training);
    if (share >= 1) training.stop(steps ? "the steps are taken" : "the time is up");
    if (10 * share < static_cast<double>(times.size() + 1)) return;
    times.push_back(now);
    errors.push_back(error());
    began = cpu_seconds() - now;
  }
};

struct Setup {
  Method method;
  int points;  ///< inside the domain, drawn afresh for each step
  double seconds;
  std::optional<int> steps;
  std::uint64_t seed;
};

template <pj::Network Net>
Json train(Net net, const Equation& e, const Setup& setup) {
  const pj::Compute one{.threads = 1};
  const auto error = [&] { return pj::relative_l2(net.predict(e.points, one), e.values); };
  pj::Problem problem(
      pj::interior("pde", pj::latin_hypercube(domain(), setup.points), e.residual).resampled(1),
      pj::dirichlet("edge", e.edge, [&](pj::Point at) { return e.initial(at[x]); })
          .weighted(e.edge_weight)
          .resampled(1));
  Budget budget{setup.seconds, setup.steps, error};
  const pj::Report report = pj::train(
      net, problem, setup.method,
      {.steps = pj::unlimited, .seed = setup.seed, .compute = one, .validate = false}, budget);
  return {{"rel_l2", error()},         {"loss", report.loss},
          {"steps", report.steps},     {"parameters", net.parameters().size()},
          {"stopped", report.message}, {"ran_on", report.description},
          {"times", budget.times},     {"errors", budget.errors}};
}

template <pj::Preconditioner Pre, pj::Activation A>
Json train(bool pirate, const A& activation, const Equation& e, const Setup& setup) {
  if (!pirate) {
    const pj::Mlp<float, A, Pre> net(
        {e.inputs.size(), 80, 80, 80, 80, 80, 80, 1}, activation,
        {.inputs = e.inputs, .init = pj::XavierNormal{}, .seed = setup.seed});
    return train(net, e, setup);
  }
  pj::PirateNet<float, A, Pre> net(
      2, 1, activation,
      {.width = 64, .blocks = 2, .sigma = 1, .inputs = e.inputs, .seed = setup.seed});
  const pj::Matrix where = pj::grid(domain(), {128, 16}).points().coordinates;
  net.fit_last_layer(where, where.col(x).unaryExpr(e.initial), 1e-3);
  return train(net, e, setup);
}

Values numbers(const Json& list) {
  Values values;
  for (const Json& item : list.items()) values.push_back(item.number());
  return values;
}

void run(CommandLine& line) {
  const std::vector<std::string> all_equations{"allen_cahn", "burgers"};
  const std::vector<std::string> all_models{"mlp", "eg-mlp", "piratenet", "eg-piratenet"};
  const std::vector<std::string> all_methods{"adam", "muon", "soap", "gauss-newton"};
  auto equations = all_equations, models = all_models, methods = all_methods;
  std::optional<double> given_seconds, rate, s;
  std::optional<int> points, steps;
  line.option("--equation", equations, "Which equations").choices(all_equations);
  line.option("--model", models, "Which networks; eg- has Gaussians and equilibration")
      .choices(all_models);
  line.option("--optimizer", methods, "Which optimisers").choices(all_methods);
  line.option("--seconds", given_seconds,
              "Processor time of a run; 5, or 60 for the paper protocol")
      .positive();
  line.option("--steps", steps, "Steps of a run, instead of a time; the results then repeat")
      .at_least(1);
  line.option("--rate", rate, "The highest learning rate, instead of each run's own").positive();
  line.option("--s", s, "The Gaussian's width, instead of each run's own").positive();
  line.option("--points", points, "Points in a step, instead of each run's own").at_least(1);
  const DiagnosticOptions options = parse_diagnostic_options(line, "baselines");
  if (options.compute.threads > 1) {
    throw pj::Error("--threads must be 1: the times are of one thread");
  }
  const double seconds = given_seconds.value_or(options.paper() ? 60 : 5);
  Measurements study(
      options, 1,
      {{"seconds", seconds}, {"steps", steps}, {"rate", rate}, {"s", s}, {"points", points}});

  const int columns = equations.size() * models.size() > 1 ? 2 : 1;
  Figure figure("errors", {.title = "Relative L2 error along training", .columns = columns});
  for (const std::string& name : equations) {
    const Equation equation = name == "burgers" ? burgers() : allen_cahn();
    std::vector<std::string> headings{"network"};
    headings.insert(headings.end(), methods.begin(), methods.end());
    Table table(name + ": relative L2 error, median over the seeds", headings);
    for (const std::string& model : models) {
      std::vector<Table::Cell> cells{model};
      Panel& panel = figure.panel(
          {.title = name + ", " + model, .x = {"seconds"}, .y = {.label = "error", .log = true}});
      for (const std::string& method : methods) {
        const auto measure = [&](std::uint64_t seed) {
          std::printf("%s, %s, %s\n", name.c_str(), model.c_str(), method.c_str());
          Setup setup{tuned(method, model), points.value_or(256), seconds, steps, seed};
          if (rate) setup.method.rate = *rate;
          const bool pirate = model.ends_with("piratenet");
          return model.starts_with("eg-")
                     ? train<pj::RowEquilibrated>(
                           pirate, pj::Gaussian{s.value_or(pirate ? 1 : 0.25)}, equation, setup)
                     : train<pj::NoPreconditioner>(pirate, pj::Tanh{}, equation, setup);
        };
        const std::vector<Json> runs = study.over_seeds(
            {{"equation", name}, {"model", model}, {"optimizer", method}}, measure);
        cells.emplace_back(median(runs, "rel_l2"));
        panel.line(method, numbers(runs[0].at("times")), numbers(runs[0].at("errors")));
      }
      table.add_row(cells);
    }
    table.print();
  }
  figure.save(options.out);
}

}  // namespace

int main(int argc, char** argv) {
  return run_main(argc, argv, "Compares optimisers and networks at equal time.", run);
}
