// Does the Gram spectrum of a layer say which frequencies a PINN can learn?
//
// For each activation this finds the highest k at which a random layer still fits sin kπx by least
// squares, in float and in double. Beside it stands the error of a PINN on −u″ = (kπ)² sin kπx.
#include <pinnjet/pinnjet.hpp>
#include <pinnjet/shallow/least_squares.hpp>

#include "support/support.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

namespace {

namespace pj = pinnjet;
namespace sh = pinnjet::shallow;
using namespace examples;
using pj::Index;
using pj::Vector;
using std::to_string;

/// A frequency counts as reached when the relative L² error is below this.
constexpr double tolerance = 0.1;

struct Settings {
  std::vector<double> widths{0.4, 0.2, 0.1, 0.05, 0.02};
  std::vector<int> frequencies{1, 2, 4, 8, 12, 16};
  std::vector<int> hidden{128};
  long steps = 2000;
  double rate = 1e-2;
  bool freeze = false;
  int seeds = 3;
  std::uint64_t seed = 0;
};

sh::Function wave(double k) {
  return [k](double x) { return std::sin(k * pj::pi<> * x); };
}

/// The highest k, in steps of 1/2, up to which every sin kπx is fitted within the tolerance.
template <class Real>
double highest_frequency(const sh::Basis& layer) {
  const sh::LeastSquares<Real> solver(layer);
  const auto resolved = [&](double k) {
    const double mean_square = sh::fit_error(solver.fit(wave(k)), wave(k), 1000).mean_square;
    return std::sqrt(2 * mean_square) < tolerance;
  };
  double k = 0;
  while (resolved(k + 0.5)) k += 0.5;
  return k;
}

/// A Gaussian's Gram eigenvalues fall as exp(−s²ω²), which reaches ε at this k = ω/π.
template <class Real>
double gaussian_limit(double s) {
  return std::sqrt(-std::log(std::numeric_limits<Real>::epsilon())) / (pj::pi<> * s);
}

struct Poisson {
  using Needs = pj::Partials<pj::D<0, 0>>;
  PINNJET_HD auto operator()(const auto& at, const auto& u) const {
    return pj::d<0, 0>(u) + at.data(0);
  }
};

auto poisson(int k) {
  const pj::Box domain({-1.0}, {1.0});
  const double square = std::pow(k * pj::pi<>, 2);
  const auto source = [=](auto at) { return square * std::sin(k * pj::pi<> * at[0]); };
  return pj::Problem(pj::interior("pde", pj::grid(domain, 192), Poisson{}).with_data(source),
                     pj::dirichlet("ends", pj::grid(domain, 2), 0.0).weighted(square));
}

class Study {
 public:
  Study(const Settings& settings, const std::string& out)
      : settings_(settings),
        results_(out, {{"widths", settings.widths},
                       {"frequencies", settings.frequencies},
                       {"hidden", settings.hidden},
                       {"epochs", settings.steps},
                       {"rate", settings.rate},
                       {"freeze", settings.freeze},
                       {"seeds", settings.seeds},
                       {"seed", settings.seed}}),
        errors_("The PINN's relative L² error, median of the seeds", error_headings()) {}

  template <pj::Activation Sigma>
  void add(const Sigma& sigma) {
    // The same distribution as the PINN's first layer.
    pj::Random random(settings_.seed);
    Vector weights(settings_.hidden.front());
    Vector biases(weights.size());
    for (double& w : weights) w = random.uniform(-1, 1);
    for (double& b : biases) b = random.uniform(-1, 1);
    const sh::Basis layer = sh::layer(sigma, biases, weights);

    Row row{sigma.name(), highest_frequency<float>(layer), highest_frequency<double>(layer)};
    if constexpr (std::same_as<Sigma, pj::Gaussian>) row.s = sigma.s;
    std::vector<Table::Cell> cells{row.name};
    bool unbroken = true;
    for (const int k : settings_.frequencies) {
      row.errors.push_back(median_error(sigma, k));
      cells.emplace_back(scientific(row.errors.back(), 2));
      unbroken = unbroken && row.errors.back() < tolerance;
      if (unbroken) row.learnt = k;
    }
    errors_.add_row(cells);
    rows_.push_back(row);
    results_.set("limits", row.name,
                 {{"float", row.in_float},
                  {"double", row.in_double},
                  {"pinn", row.learnt},
                  {"median_errors", row.errors}});
  }

  void report() const {
    Table table(
        "The highest k with a relative error below 0.1",
        {"activation", "layer, float", "predicted", "layer, double", "predicted", "PINN, float"});
    for (const Row& row : rows_) {
      table.add_row({row.name, fixed(row.in_float, 1),
                     row.s ? fixed(gaussian_limit<float>(*row.s), 1) : "-", fixed(row.in_double, 1),
                     row.s ? fixed(gaussian_limit<double>(*row.s), 1) : "-", row.learnt});
    }
    table.print();
    errors_.print();

    Figure figure("resolvable_frequency",
                  {.title = "A PINN's error on −u″ = (kπ)² sin kπx", .row_height = 480});
    const Axis error{.label = "relative L² error", .log = true};
    Panel& plain =
        figure.panel({.x = {.label = "k", .log = true}, .y = error, .legend = Legend::below});
    Panel& scaled =
        figure.panel({.x = {.label = "k / the layer's limit in float", .log = true}, .y = error});
    for (const Row& row : rows_) {
      Values relative = settings_.frequencies;
      for (double& k : relative) k /= row.in_float;
      plain.line(row.name, settings_.frequencies, row.errors, {.markers = true});
      scaled.line("", relative, row.errors, {.markers = true});
    }
    scaled.vertical("", 1);
    figure.save(results_.directory());
  }

 private:
  struct Row {
    std::string name;
    double in_float = 0;
    double in_double = 0;
    int learnt = 0;
    std::optional<double> s{};
    std::vector<double> errors{};
  };

  std::vector<std::string> error_headings() const {
    std::vector<std::string> headings{"activation"};
    for (const int k : settings_.frequencies) headings.push_back("k = " + to_string(k));
    return headings;
  }

  template <pj::Activation Sigma>
  double median_error(const Sigma& sigma, int k) {
    std::vector<int> widths{1};
    widths.insert(widths.end(), settings_.hidden.begin(), settings_.hidden.end());
    widths.push_back(1);
    const Vector x = sh::uniform_biases(1000);
    const pj::Adam adam{.rate = settings_.rate, .schedule = pj::cosine_decay(settings_.steps)};

    std::vector<double> errors;
    for (int run = 0; run < settings_.seeds; ++run) {
      const std::uint64_t seed = settings_.seed + run;
      pj::Mlp<float, Sigma> net(widths, sigma, {.seed = seed});
      if (settings_.freeze) net.parameters().freeze("0");
      const pj::Report report = pj::train(
          net, poisson(k), adam,
          {.steps = settings_.steps, .compute = {.threads = 1}, .validate = false, .quiet = true});
      errors.push_back(pj::relative_l2(net.predict(x), x.unaryExpr(wave(k))));
      results_.add_run(
          {{"model", sigma.name()},
           {"k", k},
           {"seed", seed},
           {"rel_l2", errors.back()},
           {"loss", report.loss},
           {"steps", report.steps},
           {"seconds", report.seconds},
           {"ms_per_step", report.ms_per_step},
           {"largest_first_weight", net.parameters()["0.weight"].cwiseAbs().maxCoeff()}});
    }
    std::ranges::sort(errors);
    return (errors[(errors.size() - 1) / 2] + errors[errors.size() / 2]) / 2;
  }

  Settings settings_;
  Results results_;
  Table errors_;
  std::vector<Row> rows_;
};

}  // namespace

int main(int argc, char** argv) {
  return run_main(
      argc, argv, "The frequencies that a layer resolves and a PINN learns.",
      [](CommandLine& line) {
        Settings settings;
        std::string out = "results/resolvable_frequency";
        line.option("--s", settings.widths, "Widths of the Gaussians").positive();
        line.option("--k", settings.frequencies, "Frequencies of the PINN's problem").at_least(1);
        line.option("--hidden", settings.hidden, "Widths of the PINN's hidden layers").at_least(1);
        line.option("--epochs", settings.steps, "Steps of Adam in each run").at_least(1);
        line.option("--rate", settings.rate, "Adam's first rate, which decays to zero").positive();
        line.flag("--freeze", settings.freeze, "Keeps the first layer as it was drawn");
        line.option("--seed", settings.seed, "The first seed");
        line.option("--seeds", settings.seeds, "Runs for each activation and frequency")
            .at_least(1);
        line.option("--out", out, "Folder for results.json and the figure");
        line.parse();
        std::ranges::sort(settings.frequencies);

        Study study(settings, out);
        study.add(pj::Relu{});
        study.add(pj::Tanh{});
        study.add(pj::Sine{.frequency = 30});
        for (const double s : settings.widths) study.add(pj::Gaussian{.s = s});
        study.report();
      });
}
