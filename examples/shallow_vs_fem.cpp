// A ReLU layer and finite elements span the same functions, but rounding and noise tell them apart.
// Zhang et al., Tables 1 and 2, and Figures 5 and 6.
#include <pinnjet/core/random.hpp>
#include <pinnjet/shallow/adam_fit.hpp>
#include <pinnjet/shallow/least_squares.hpp>

#include "support/support.hpp"

#include <cmath>
#include <optional>
#include <string>
#include <utility>

namespace {

namespace pj = pinnjet;
namespace sh = pinnjet::shallow;
using namespace examples;
using pj::Index;
using pj::Vector;
using Printed = std::optional<sh::FitError>;

double steep(double x) { return std::atan(25 * x); }
double waves(double x) { return std::cos(3 * pj::pi<> * x) - std::sin(pj::pi<> * x); }

/// One of the paper's tables: each fit is scored against the clean target, printed and recorded.
class Comparison {
 public:
  Comparison(Results& results, std::string name, const std::string& title, sh::Function target)
      : results_(results),
        name_(std::move(name)),
        table_(name_ + ": " + title, {"fit", "modes", "max", "paper", "mean square", "paper"}),
        target_(std::move(target)) {}

  void add(const std::string& model, const sh::Fit& fit, const Printed& paper = {}) {
    const sh::FitError error = sh::fit_error(fit, target_);
    const bool spectral = fit.modes > 0;
    table_.add_row({model, spectral ? std::to_string(fit.modes) : "-", error.max,
                    paper ? scientific(paper->max) : "-", error.mean_square,
                    paper ? scientific(paper->mean_square) : "-"});
    results_.add_run({{"experiment", name_},
                      {"model", model},
                      {"modes", spectral ? Json(fit.modes) : Json()},
                      {"max", error.max},
                      {"mean_square", error.mean_square}});
  }

  void print() const { table_.print(); }

 private:
  Results& results_;
  std::string name_;
  Table table_;
  sh::Function target_;
};

/// A column of Table 1.
struct Setting {
  bool adaptive;
  Index neurons;
  sh::FitError network_float, network_double, elements_float, elements_double;
};

void precision(Results& results) {
  constexpr Setting paper[] = {
      {false, 100, {6.09e-2, 9.58e-5}, {1.37e-2, 1.70e-6}, {1.37e-2, 1.70e-6}, {1.37e-2, 1.70e-6}},
      {false,
       1000,
       {7.19e-2, 1.43e-4},
       {1.05e-4, 1.33e-10},
       {1.05e-4, 1.33e-10},
       {1.05e-4, 1.33e-10}},
      {true, 100, {6.83e-2, 7.54e-5}, {3.93e-3, 1.42e-6}, {2.92e-3, 9.95e-7}, {2.92e-3, 9.95e-7}},
      {true,
       1000,
       {1.89e-2, 1.06e-5},
       {4.74e-5, 1.17e-10},
       {3.79e-5, 1.02e-10},
       {3.77e-5, 1.02e-10}}};
  Comparison table(results, "Table 1", "arctan 25x, exact integrals", steep);
  const double constant = steep(-1);
  for (const Setting& setting : paper) {
    const Index n = setting.neurons;
    const Vector biases = setting.adaptive ? sh::adaptive_biases(n, steep) : sh::uniform_biases(n);
    const std::string name = (setting.adaptive ? "adaptive " : "uniform ") + std::to_string(n);
    const sh::Basis elements = sh::hats(biases);
    const sh::Basis neurons = sh::layer(pj::Relu{}, biases);
    const sh::LeastSquares<double> network(neurons);

    table.add(name + ", FEM, double", sh::LeastSquares<double>(elements).fit(steep),
              setting.elements_double);
    table.add(name + ", FEM, float", sh::LeastSquares<float>(elements).fit(steep),
              setting.elements_float);
    table.add(name + ", NN, double", network.fit(steep, {.constant = constant}),
              setting.network_double);
    table.add(name + ", NN, float",
              sh::LeastSquares<float>(neurons).fit(steep, {.constant = constant}),
              setting.network_float);
    table.add(name + ", NN, double with float's cut-off",
              network.fit(steep, {.cutoff = 0x1p-23, .constant = constant}));
  }
  table.print();
}

/// U(−1/2, 1/2). Without a seed it is a fixed sequence that is easy to repeat in any language.
Vector make_noise(Index count, std::optional<long> seed) {
  pj::Random random(seed.value_or(0));
  Vector noise(count);
  for (Index j = 1; j <= count; ++j) {
    noise[j - 1] =
        (seed ? random.uniform() : static_cast<double>(7919 * j * j % 10007) / 10007) - 0.5;
  }
  return noise;
}

void draw(Figure& figure, const std::string& title, const sh::Fit& fit) {
  const Vector x = sh::uniform_biases(2000);
  figure.panel({.title = title, .x = {"x"}, .y = {.min = -2.5, .max = 2.5}})
      .line("", x, x.unaryExpr(fit), {.size = 0.6})
      .line("", x, x.unaryExpr(&waves), {.colour = 7, .dashed = true, .size = 0.6});
}

void noise(Results& results, const Vector& x, const Vector& y, Index steps) {
  Comparison table(results, "Table 2", "1000 noisy samples, 1000 functions", waves);
  Figure figure("noise", {.title = "Fits to noisy samples, and the clean target (Figure 5)"});
  const auto report = [&](const std::string& model, const sh::Fit& fit, sh::FitError paper) {
    table.add(model, fit, paper);
    draw(figure, model, fit);
  };
  const Vector biases = sh::uniform_biases(1000);
  // All of the hats' eigenvalues are above every cut-off here.
  report("FEM, η ≤ 1e-3", sh::SampledLeastSquares(sh::hats(biases), x).fit(y, {.cutoff = 1e-3}),
         {0.498, 5.63e-2});
  const sh::SampledLeastSquares network(sh::layer(pj::Relu{}, biases), x);
  report("NN, η = 1e-3", network.fit(y, {.cutoff = 1e-3, .constant = -1}), {1.80, 0.760});
  report("NN, η = 1e-6", network.fit(y, {.cutoff = 1e-6, .constant = -1}), {0.101, 1.34e-3});
  report("NN, η = 1e-9", network.fit(y, {.cutoff = 1e-9, .constant = -1}), {0.328, 7.03e-3});
  const sh::AdamFitOptions adam{.steps = steps, .constant = -1};
  report("Adam, float", sh::adam_fit<float>(biases, x, y, adam), {0.143, 2.74e-3});
  report("Adam, double", sh::adam_fit<double>(biases, x, y, adam), {0.139, 2.76e-3});
  table.print();
  figure.save(results.directory());
}

void overfitting(Results& results, const Vector& x, const Vector& noisy, Index steps) {
  Comparison table(results, "Figure 6", "1000 samples, 1500 functions, η = 1e-15", waves);
  Figure figure("overfitting", {.title = "More functions than samples (Figure 6)"});
  const Vector biases = sh::uniform_biases(1500);
  const sh::SampledLeastSquares elements(sh::hats(biases), x);
  const sh::SampledLeastSquares network(sh::layer(pj::Relu{}, biases), x);
  for (const std::string samples : {"clean", "noisy"}) {
    const Vector y = samples == "clean" ? Vector(x.unaryExpr(&waves)) : noisy;
    const auto report = [&](const std::string& model, const sh::Fit& fit) {
      table.add(model + ", " + samples, fit);
      draw(figure, model + ", " + samples, fit);
    };
    report("FEM", elements.fit(y, {.cutoff = 1e-15}));
    report("NN", network.fit(y, {.cutoff = 1e-15, .constant = -1}));
    report("Adam", sh::adam_fit(biases, x, y, {.steps = steps, .constant = -1}));
  }
  table.print();
  figure.save(results.directory());
}

}  // namespace

int main(int argc, char** argv) {
  return run_main(argc, argv, "A ReLU layer against finite elements.", [](CommandLine& line) {
    long steps = 20'000;
    std::optional<long> seed;
    std::string out = "results/shallow_vs_fem";
    line.option("--epochs", steps, "Steps of Adam").at_least(0);
    line.option("--seed", seed, "Draws the noise, in place of the fixed sequence").at_least(0);
    line.option("--out", out, "Folder for results.json and the figures");
    line.parse();

    Results results(out, {{"epochs", steps}, {"seed", seed}});
    precision(results);
    const Vector x = sh::uniform_biases(1000);
    const Vector y = x.unaryExpr(&waves) + make_noise(x.size(), seed);
    noise(results, x, y, steps);
    overfitting(results, x, y, steps);
  });
}
