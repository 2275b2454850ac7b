// Why a shallow layer is a low-pass filter: the spectrum of its Gram matrix.
// Zhang et al., Figures 1–4, 7, 8 and 17, and appendix E.
#include <pinnjet/shallow/ball.hpp>
#include <pinnjet/shallow/basis.hpp>
#include <pinnjet/shallow/biases.hpp>
#include <pinnjet/shallow/disc.hpp>
#include <pinnjet/shallow/fourier.hpp>
#include <pinnjet/shallow/spectrum.hpp>

#include "support/support.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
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

constexpr double float_epsilon = 0x1p-23;
constexpr double double_epsilon = 0x1p-52;

double steep(double x) { return std::atan(25 * x); }

Vector ranks(Index count) { return Vector::LinSpaced(count, 1, static_cast<double>(count)); }

Panel& spectrum_panel(Figure& figure, const std::string& title, double floor) {
  return figure.panel({.title = title,
                       .x = {.label = "k", .log = true},
                       .y = {.label = "λₖ / λ₁", .log = true, .min = floor, .max = 10},
                       .legend = Legend::bottom_left});
}

void draw(Panel& panel, const std::string& label, const Vector& values, const Style& style = {}) {
  panel.line(label, ranks(values.size()), values / values[0], style);
}

/// The fewest leading modes whose fit has each L² error, from ‖f‖² − Σ (v_k · r)² / λ_k.
std::vector<Index> modes_needed(const Vector& values, const Vector& projections, double square) {
  std::vector<Index> counts;
  Index k = 0;
  for (const double error : {1e-2, 1e-3}) {
    for (; square > error * error && k < values.size(); ++k) {
      square -= projections[k] * projections[k] / values[k];
    }
    counts.push_back(k);
  }
  return counts;
}

void draw_modes(Figure& figure, const std::string& name, const Vector& biases,
                const Matrix& modes) {
  for (const auto& group : std::vector<std::vector<Index>>{{1, 2, 3}, {4, 5, 6}, {30}, {60}}) {
    std::string title = name + ", k =";
    for (const Index k : group) title += " " + to_string(k);
    Panel& panel = figure.panel({.title = title, .x = {"b"}});
    for (const Index k : group) panel.line("", biases, modes.col(k - 1));
  }
}

/// How the modes of Figure 3 compare with θ_k: their sign changes and the cosine between the two.
Json compare_modes(const Vector& biases, const Matrix& modes) {
  Json rows = Json::list();
  for (const Index k : {1, 2, 3, 4, 5, 6, 30, 60}) {
    const Vector mode = modes.col(k - 1);
    Index changes = 0;  // the last neuron vanishes, so its entry is left out
    for (Index i = 1; i + 1 < mode.size(); ++i) changes += mode[i - 1] * mode[i] < 0 ? 1 : 0;
    const Vector theta = biases.unaryExpr(sh::FourierMode(k));
    rows.push_back(
        {{"k", k}, {"sign_changes", changes}, {"cosine", mode.dot(theta) / theta.norm()}});
  }
  return rows;
}

void interval(Results& results) {
  Table table("ReLU on [-1, 1] (Figures 1 and 2)",
              {"biases", "n", "λ₁", "slope, k = 10…50", "paper", "modes in float"});
  Table fits("Modes that fit arctan 25x to an L² error, n = 1000 (Figure 4)",
             {"biases", "1e-2", "1e-3"});
  Figure spectra("spectra", {.title = "Gram spectra of ReLU (Figures 1 and 2)"});
  Figure modes("modes", {.title = "Eigenmodes, n = 1000 (Figure 3)", .columns = 4});
  Figure projection("projection", {.title = "arctan 25x on the eigenmodes, n = 1000 (Figure 4)"});
  Panel& projected = projection.panel(
      {.x = {.label = "k", .max = 200}, .y = {.label = "|vₖ · r|", .log = true, .min = 1e-18}});
  const Vector mu = sh::relu_eigenvalues(1000);
  const auto rest = [](double x) { return steep(x) - steep(-1); };
  const double square = sh::integrate([&](double x) { return rest(x) * rest(x); });

  for (const std::string name : {"uniform", "adaptive"}) {
    Panel& panel = spectrum_panel(spectra, name + " biases", 1e-17);
    for (const Index n : {100, 1000}) {
      const Vector biases =
          name == "uniform" ? sh::uniform_biases(n) : sh::adaptive_biases(n, steep);
      const sh::Basis basis = sh::layer(pj::Relu{}, biases);
      const auto [values, vectors] = sh::spectrum(basis.gram());
      const Vector projections = (vectors.transpose() * basis.load(rest)).cwiseAbs();
      const double slope = sh::decay_slope(values, 10, 50);
      const Index in_float = sh::resolvable_modes(values, float_epsilon);
      table.add_row({name, n, fixed(values[0], 9), fixed(slope, 3), "-4", in_float});
      draw(panel, "n = " + to_string(n), values.head(n - 1));

      Json run{{"model", name},         {"neurons", n},
               {"slope", slope},        {"modes_in_float", in_float},
               {"eigenvalues", values}, {"projections", projections}};
      if (name == "uniform") {
        const Vector limit = static_cast<double>(n) / 2 * mu.head(n);
        run["distance_to_limit"] = (values - limit).cwiseAbs().maxCoeff();
      }
      if (n == 1000) {
        const std::vector<Index> needed = modes_needed(values, projections, square);
        fits.add_row({name, needed[0], needed[1]});
        run["modes_needed"] = needed;
        run["modes"] = compare_modes(biases, vectors);
        draw_modes(modes, name, biases, vectors);
        projected.line(name, ranks(200), projections.head(200));
      }
      results.add_run(run);
    }
    draw(panel, "μₖ", mu, {.colour = 7, .dashed = true});
    panel.horizontal("2⁻²³", float_epsilon);
  }
  results.set("continuous_eigenvalues", Vector(mu.head(20)));
  table.print();
  fits.print();
  for (const Figure* figure : {&spectra, &modes, &projection}) figure->save(results.directory());
}

void draw_disc_modes(const sh::DiscSpectrum& disc, const Vector& biases, const Results& results) {
  Figure figure("disc_modes", {.title = "Eigenmodes of 25,600 neurons on the disc (Figure 8)"});
  for (const Index k : {1, 2, 6, 20, 100, 500}) {
    const Matrix mode = disc.mode(k - 1);
    const Vector angles = (ranks(mode.rows()).array() - 1) * 360 / static_cast<double>(mode.rows());
    const Matrix bias = biases.transpose().replicate(mode.rows(), 1);
    figure.panel({.title = "k = " + to_string(k), .x = {"angle in degrees"}, .y = {"b"}})
        .heat_map(Vector(angles.replicate(mode.cols(), 1)), bias, mode, {.diverging = true});
  }
  figure.save(results.directory());
}

/// Rows for σ = max(z, 0)^M / M! on the interval and on the disc.
template <int M>
void relu_power(Results& results, Table& table, Panel& panel) {
  const double scale = 1 / std::pow(std::tgamma(M + 1), 2);
  const Vector line = scale * sh::continuous_eigenvalues(pj::ReluPower<M>{}, 60);

  const Vector biases = sh::uniform_biases(160);
  const auto start = std::chrono::steady_clock::now();
  const sh::DiscSpectrum disc(pj::ReluPower<M>{}, 160, biases);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  const Vector values = scale * disc.values();

  const auto report = [&](int dimension, const Vector& spectrum, Index first, Index last) {
    const double slope = sh::decay_slope(spectrum, first, last);
    table.add_row({M, dimension, to_string(first) + "…" + to_string(last), fixed(slope),
                   fixed(sh::predicted_slope(dimension, M))});
    return slope;
  };
  Json run{{"model", pj::ReluPower<M>::name()},
           {"interval_eigenvalues", line},
           {"interval_slope", report(1, line, 20, 60)},
           {"disc_eigenvalues", Vector(values.head(2000))},
           {"disc_slope_100_1000", report(2, values, 100, 1000)},
           {"disc_modes_in_float", sh::resolvable_modes(values, float_epsilon)},
           {"disc_seconds", elapsed.count()}};
  if (M < 3) run["disc_slope_500_2000"] = report(2, values, 500, 2000);  // else below rounding
  results.add_run(run);
  draw(panel, "m = " + to_string(M), values);
  if (M == 1) draw_disc_modes(disc, biases, results);
}

void dimensions(Results& results, std::uint64_t seed) {
  Table table("Decay for ReLU^m on the unit ball (Figure 7)", {"m", "d", "k", "slope", "paper"});
  Figure figure("disc", {.title = "Gram spectra in two and three dimensions (Figure 7)"});
  Panel& panel = spectrum_panel(figure, "disc, 160 angles × 160 biases, exact", 1e-17);
  relu_power<1>(results, table, panel);
  relu_power<2>(results, table, panel);
  relu_power<3>(results, table, panel);
  panel.horizontal("2⁻²³", float_epsilon);

  pj::Random random(seed);
  const Matrix directions = sh::random_directions(1000, 3, random);
  const Vector ball = sh::eigenvalues(
      sh::ball_gram(pj::Relu{}, directions, sh::uniform_biases(1000), {.seed = seed}));
  const double slope = sh::decay_slope(ball, 20, 200);
  table.add_row({1, 3, "20…200", fixed(slope), fixed(sh::predicted_slope(3))});
  results.add_run({{"model", "relu, sampled ball"}, {"eigenvalues", ball}, {"slope", slope}});
  Panel& sampled = spectrum_panel(figure, "ball, 1000 random neurons, sampled", 1e-9);
  draw(sampled, "m = 1", ball);
  draw(sampled, "k⁻²", ranks(1000).array().pow(-2), {.colour = 7, .dashed = true});
  table.print();
  figure.save(results.directory());

  Table counts("Resolvable modes along each direction", {"d", "float", "paper", "double", "paper"});
  struct Printed {
    int dimension, in_float, in_double;
  };
  for (const Printed paper : {Printed{1, 54, 8192}, {2, 25, 1351}, {3, 14, 411}, {10, 4, 16}}) {
    const double in_float = sh::predicted_modes(float_epsilon, paper.dimension);
    const double in_double = sh::predicted_modes(double_epsilon, paper.dimension);
    counts.add_row({paper.dimension, fixed(in_float, 1), paper.in_float, fixed(in_double, 1),
                    paper.in_double});
    results.set("predicted_modes", to_string(paper.dimension), std::vector{in_float, in_double});
  }
  const Vector mu = sh::relu_eigenvalues(10'000);
  const std::vector counted{sh::resolvable_modes(mu, float_epsilon),
                            sh::resolvable_modes(mu, double_epsilon)};
  counts.add_row({"1, counted", counted[0], "-", counted[1], "-"});
  results.set("counted_modes", counted);
  counts.print();
}

void relu_variants(Results& results) {
  Table table("Two-sided and leaky ReLU, infinitely wide (appendices E.1 and E.2)",
              {"activation", "μ₁", "paper", "μ₂", "slope, k = 20…60", "paper"});
  Figure figure("relu_variants", {.title = "Two-sided and leaky ReLU (appendices E.1 and E.2)"});
  Panel& panel = spectrum_panel(figure, "spectra", 1e-10);
  const auto report = [&](const std::string& name, const Vector& mu, const char* paper) {
    const double slope = sh::decay_slope(mu, 20, 60);
    table.add_row({name, fixed(mu[0], 6), paper, fixed(mu[1], 6), fixed(slope), "-4"});
    results.add_run({{"model", name}, {"eigenvalues", mu}, {"slope", slope}});
    draw(panel, name, mu);
  };
  report("two-sided", sh::continuous_eigenvalues(pj::Relu{}, 60, {.two_sided = true}), "-");
  for (const double slope : {0.01, 0.25, 0.5, 0.9}) {
    report("leaky " + fixed(slope), sh::continuous_eigenvalues(pj::LeakyRelu{.slope = slope}, 60),
           "0.941…2.754");
  }

  const Vector slopes = Vector::LinSpaced(251, 0, 1);
  const Vector leading = slopes.unaryExpr([](double slope) {
    return sh::continuous_eigenvalues(pj::LeakyRelu{.slope = slope}, 1, {.extra_degree = 14})[0];
  });
  Index least = 0;
  leading.minCoeff(&least);
  results.set("leaky_leading",
              {{"min", leading[least]}, {"argmin", slopes[least]}, {"max", leading.maxCoeff()}});
  figure.panel({.title = "leading eigenvalue of leaky ReLU", .x = {"α"}, .y = {"μ₁"}})
      .line("", slopes, leading);
  table.print();
  figure.save(results.directory());
}

template <pj::Activation Sigma>
void analytic(const Sigma& sigma, const Vector& drawn, Results& results, Table& table,
              Figure& figure) {
  Panel& panel = spectrum_panel(figure, sigma.name(), 1e-22);
  const auto report = [&](const std::string& label, const Vector& weights) {
    const sh::Basis basis = sh::layer(sigma, sh::uniform_biases(100), weights);
    const Vector values = sh::factored_spectrum(basis.factor()).values;
    const Index count = sh::resolvable_modes(values, 1e-12);
    table.add_row({sigma.name(), label, fixed(values[0], 5), count});
    results.add_run(
        {{"model", sigma.name()}, {"weights", label}, {"count", count}, {"eigenvalues", values}});
    draw(panel, label, values.head(sh::resolvable_modes(values, 1e-22)), {.markers = true});
  };
  report("w = 1", Vector::Constant(100, 1));
  report("w = 10", Vector::Constant(100, 10));
  report("w ~ U(1, 10)", drawn);
}

void analytic_activations(Results& results, std::uint64_t seed) {
  Table table("Analytic activations, n = 100 (Figure 17; the paper gives no numbers)",
              {"activation", "weights", "λ₁", "above 1e-12 λ₁"});
  Figure figure("analytic", {.title = "Faster than any power (Figure 17)"});
  pj::Random random(seed);
  Vector drawn(100);
  for (double& weight : drawn) weight = random.uniform(1, 10);
  analytic(pj::Tanh{}, drawn, results, table, figure);
  analytic(pj::Sigmoid{}, drawn, results, table, figure);
  table.print();
  figure.save(results.directory());
}

}  // namespace

int main(int argc, char** argv) {
  return run_main(argc, argv, "The Gram spectra of shallow networks.", [](CommandLine& line) {
    std::vector<std::string> parts{"interval", "dimensions", "activations"};
    std::uint64_t seed = 0;
    std::string out = "results/gram_spectrum";
    line.option("--part", parts, "What to compute").choices(parts);
    line.option("--seed", seed, "Seed of the random neurons");
    line.option("--out", out, "Folder for results.json and the figures");
    line.parse();

    Results results(out, {{"parts", parts}, {"seed", seed}});
    const auto wanted = [&](const char* part) { return std::ranges::count(parts, part) > 0; };
    if (wanted("interval")) interval(results);
    if (wanted("dimensions")) dimensions(results, seed);
    if (wanted("activations")) {
      relu_variants(results);
      analytic_activations(results, seed);
    }
  });
}
