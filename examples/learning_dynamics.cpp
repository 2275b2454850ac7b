// The higher the frequency, the slower a shallow network learns it: on f = sin kπx the error
// E = |∫(h − f) f| decays at a rate ∝ k^−γ. Zhang et al., Tables 3 and 4, and Figures 9–16.
#include <pinnjet/shallow/biases.hpp>
#include <pinnjet/shallow/decay.hpp>
#include <pinnjet/shallow/dynamics.hpp>

#include "support/support.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

namespace {

namespace pj = pinnjet;
namespace sh = pinnjet::shallow;
using namespace examples;
using pj::Index;
using pj::Matrix;
using pj::Vector;
using std::to_string;

sh::Function wave(int k) {
  return [k](double x) { return std::sin(k * pj::pi<> * x); };
}

/// The paper's initialisations: A is (−1)^i / 2 and B is cos(i) / 2, from i = 1.
Vector amplitudes(char start, Index n) {
  Vector a(n);
  for (int i = 1; i <= n; ++i) a[i - 1] = (start == 'A' ? 1 - 2 * (i % 2) : std::cos(i)) / 2;
  return a;
}

struct Experiment {
  std::string name{};
  char start = 'A';
  std::array<int, 3> frequencies{5, 7, 9};
  int beta = 4;                    ///< n = k^β …
  std::optional<Index> neurons{};  ///< … unless this is given
  Index epochs = 2000;
  sh::DynamicsOptions options{};
};

/// A column for each frequency, and a row for each recorded epoch.
struct Curves {
  std::array<int, 3> frequencies;
  Vector epochs;
  Matrix errors;
  Matrix variations{};

  /// γ, from lines through ln E up to epoch `until`.
  double exponent(double until) const {
    const Index rows = (epochs.array() <= until).count();
    Vector log_k(3);
    Vector log_rate(3);
    for (int j = 0; j < 3; ++j) {
      log_k[j] = std::log(frequencies[j]);
      log_rate[j] =
          std::log(-sh::fitted_slope(epochs.head(rows), errors.col(j).head(rows).array().log()));
    }
    return -sh::fitted_slope(log_k, log_rate);
  }

  void draw(Panel& panel, const Matrix& values) const {
    for (int j = 0; j < 3; ++j)
      panel.line("k = " + to_string(frequencies[j]), epochs, values.col(j));
  }

  void draw_errors(Figure& figure, const std::string& title) const {
    draw(figure.panel({.title = title, .x = {"epoch"}, .y = {"E"}}), errors);
  }

  /// The curves coincide if the rate is ∝ k^−γ.
  void draw_scaled(Figure& figure, double gamma) const {
    Matrix scaled = errors.array().log();
    for (int j = 0; j < 3; ++j) scaled.col(j) *= std::pow(frequencies[j], gamma);
    draw(figure.panel({.title = "γ = " + fixed(gamma), .x = {"epoch"}, .y = {"k^γ ln E"}}), scaled);
  }
};

template <int Power = 1>
Curves train(const Experiment& experiment, Results& results) {
  const Index records = experiment.epochs / 10 + 1;
  Curves curves{experiment.frequencies,
                Vector::LinSpaced(records, 0, static_cast<double>(experiment.epochs)),
                Matrix(records, 3), Matrix(records, 3)};
  for (int j = 0; j < 3; ++j) {
    const int k = experiment.frequencies[j];
    const Index n = experiment.neurons.value_or(std::lround(std::pow(k, experiment.beta)));
    sh::Dynamics<Power> network(wave(k), amplitudes(experiment.start, n), sh::uniform_biases(n),
                                experiment.options);
    for (Index row = 0; row < records; ++row) {
      if (row > 0) network.step(10);
      curves.errors(row, j) = network.error_along_target();
      curves.variations(row, j) = network.total_variation();
    }
    results.add_run({{"model", experiment.name},
                     {"k", k},
                     {"neurons", n},
                     {"steps", network.steps()},
                     {"loss", network.loss()},
                     {"total_variation", network.total_variation()},
                     {"error_every_10_epochs", Vector(curves.errors.col(j))}});
  }
  return curves;
}

void widths_and_starts(Results& results) {
  struct Row {
    char start;
    int beta;
    std::array<int, 3> frequencies;  ///< our choice: the paper does not give them
    double lower_bound;
    double paper;
  };
  Table table("Exponent γ of gradient descent with n = k^β (Tables 3 and 4)",
              {"start", "β", "k", "lower bound", "ours", "paper"});
  Figure start_a("start_a", {.title = "Initialisation A (Figures 9–11)"});
  Figure start_b("start_b", {.title = "Initialisation B (Figures 12–14)"});
  for (const Row& row : {Row{'A', 4, {5, 7, 9}, 2, 1.87}, Row{'A', 3, {11, 13, 15}, 1.5, 1.82},
                         Row{'A', 2, {20, 30, 40}, 1, 1.61}, Row{'B', 4, {5, 7, 9}, 1, 1.90},
                         Row{'B', 3, {11, 13, 15}, 1, 1.75}, Row{'B', 2, {20, 30, 40}, 1, 1.59}}) {
    const std::string start(1, row.start);
    const std::string name = start + ", β = " + to_string(row.beta);
    const Curves curves = train({name, row.start, row.frequencies, row.beta}, results);
    const double gamma = curves.exponent(2000);
    results.set("exponents", name, gamma);
    const auto& k = row.frequencies;
    table.add_row({start, row.beta,
                   to_string(k[0]) + ", " + to_string(k[1]) + ", " + to_string(k[2]),
                   fixed(row.lower_bound, 1), fixed(gamma), fixed(row.paper)});

    Figure& figure = row.start == 'A' ? start_a : start_b;
    curves.draw_errors(figure, name);
    curves.draw_scaled(figure, gamma);
    curves.draw(
        figure.panel({.title = "total variation of a²", .x = {"epoch"}, .legend = Legend::none}),
        curves.variations);
  }
  table.print();
  start_a.save(results.directory());
  start_b.save(results.directory());
}

/// Frozen biases as n → ∞. Start A is then h = −(x + 1)/4, and each epoch multiplies the error's
/// mode θ_m(−x) by 1 − μ_m/2.
Curves frozen_limit(double epochs) {
  Curves curves{{5, 7, 9}, Vector::LinSpaced(201, 0, epochs), Matrix(201, 3)};
  constexpr Index modes = 300;
  const Eigen::ArrayXd factors = 1 - sh::relu_eigenvalues(modes).array() / 2;
  const Vector start = sh::fourier_coefficients([](double x) { return (x - 1) / 4; }, modes);
  for (int j = 0; j < 3; ++j) {
    const Vector target = sh::fourier_coefficients(wave(-curves.frequencies[j]), modes);
    const Eigen::ArrayXd shares = (start - target).cwiseProduct(target);
    for (Index row = 0; row < 201; ++row) {
      curves.errors(row, j) = std::abs((shares * factors.pow(curves.epochs[row])).sum());
    }
  }
  return curves;
}

void variants(Results& results) {
  Table table("Exponent γ for start A and k = 5, 7, 9 (Figures 15 and 16)",
              {"training", "epochs fitted", "ours", "paper"});
  const auto report = [&](const std::string& name, const Curves& curves, int epochs,
                          const char* paper) {
    const double gamma = curves.exponent(epochs);
    table.add_row({name, epochs, fixed(gamma), paper});
    results.set("exponents", name + ", " + to_string(epochs) + " epochs", gamma);
    return gamma;
  };

  Figure optimisers("frozen_and_adam",
                    {.title = "Frozen biases, and Adam (Figure 15)", .columns = 2});
  const Curves frozen =
      train({.name = "frozen", .epochs = 10'000, .options = {.frozen_biases = true}}, results);
  report("frozen biases", frozen, 2000, "3.5");
  frozen.draw_errors(optimisers, "frozen biases");
  frozen.draw_scaled(optimisers, report("frozen biases", frozen, 10'000, "3.5"));
  report("frozen biases, n → ∞", frozen_limit(50'000), 50'000, "3.5");
  const Curves adam =
      train({.name = "adam", .epochs = 500, .options = {.method = sh::Method::adam}}, results);
  report("Adam", adam, 100, "about 2");
  report("Adam", adam, 500, "about 2");
  adam.draw_errors(optimisers, "Adam");
  adam.draw_scaled(optimisers, 2);

  Figure powers("relu_powers", {.title = "ReLU and ReLU², n = 10,000 (Figure 16)", .columns = 2});
  const Curves relu = train({.name = "relu", .neurons = 10'000}, results);
  relu.draw_errors(powers, "ReLU");
  relu.draw_scaled(powers, report("ReLU, n = 10000", relu, 2000, "1.95"));
  const Curves square = train<2>({.name = "relu^2", .neurons = 10'000, .epochs = 10'000}, results);
  square.draw_errors(powers, "ReLU²");
  square.draw_scaled(powers, report("ReLU², n = 10000", square, 10'000, "3.25"));
  report("ReLU², n = 1000",
         train<2>({.name = "relu^2, narrow", .neurons = 1000, .epochs = 50'000}, results), 50'000,
         "3.25");

  table.print();
  optimisers.save(results.directory());
  powers.save(results.directory());
}

/// The error of each generalised Fourier mode, for a target that has all of them equally.
void modes(Results& results) {
  const std::array<Index, 5> shown{2, 4, 8, 16, 32};
  std::vector<sh::FourierMode> parts(shown.begin(), shown.end());
  const auto target = [&](double x) {
    double sum = 0;
    for (const sh::FourierMode& part : parts) sum += part(-x);
    return sum;
  };
  Figure figure("mode_errors",
                {.title = "Low modes are learnt first (n = 1000; dashed: (1 − μₘ/2)ᵗ)"});
  for (const bool frozen : {true, false}) {
    sh::Dynamics network(target, amplitudes('A', 1000), sh::uniform_biases(1000),
                         {.frozen_biases = frozen, .modes = shown.back()});
    const Vector start = network.mode_errors();
    Vector epochs(81);
    Matrix left(epochs.size(), shown.back());
    for (Index row = 0; row < epochs.size(); ++row) {
      epochs[row] = std::round(std::pow(10, static_cast<double>(row) / 20));
      network.step(std::lround(epochs[row]) - network.steps());
      left.row(row) = network.mode_errors().cwiseQuotient(start).transpose();
    }
    const std::string name = frozen ? "frozen biases" : "moving biases";
    Panel& panel =
        figure.panel({.title = name, .x = {.label = "epoch", .log = true}, .y = {"error left"}});
    for (int j = 0; j < std::ssize(shown); ++j) {
      const Vector theory = (epochs.array() * std::log1p(-parts[j].eigenvalue() / 2)).exp();
      panel.line("m = " + to_string(shown[j]), epochs, left.col(shown[j] - 1), {.colour = j});
      if (frozen) panel.line("", epochs, theory, {.colour = 7, .dashed = true, .size = 0.5});
    }
    results.set("mode_errors_left", name, Vector(left.row(left.rows() - 1).transpose()));
  }
  figure.save(results.directory());
}

void timing(Results& results) {
  Table table("Time of a step (median of 101)", {"n", "ms", "ns a neuron"});
  for (const Index n : {1000, 10'000, 100'000}) {
    sh::Dynamics network(wave(9), amplitudes('A', n), sh::uniform_biases(n));
    std::array<double, 101> times{};
    for (double& time : times) {
      const auto start = std::chrono::steady_clock::now();
      network.step();
      time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
                 .count();
    }
    std::ranges::sort(times);
    table.add_row({n, fixed(times[50], 3), fixed(1e6 * times[50] / static_cast<double>(n), 1)});
    results.set("ms_per_step", to_string(n), times[50]);
  }
  table.print();
}

}  // namespace

int main(int argc, char** argv) {
  return run_main(
      argc, argv, "How fast a shallow network learns each frequency.", [](CommandLine& line) {
        std::vector<std::string> parts{"widths", "variants", "modes", "timing"};
        std::string out = "results/learning_dynamics";
        line.option("--part", parts, "What to compute").choices(parts);
        line.option("--out", out, "Folder for results.json and the figures");
        line.parse();

        Results results(out, {{"parts", parts}});
        const auto wanted = [&](const char* part) { return std::ranges::count(parts, part) > 0; };
        if (wanted("widths")) widths_and_starts(results);
        if (wanted("variants")) variants(results);
        if (wanted("modes")) modes(results);
        if (wanted("timing")) timing(results);
      });
}
