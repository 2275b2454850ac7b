// Few random shallow networks lie near an oscillating target: Theorems 4.1 and D.1 of Zhang et al.
// The paper has no experiment for them, so its bound is printed beside Monte Carlo estimates.
#include <pinnjet/ad.hpp>
#include <pinnjet/shallow/decay.hpp>
#include <pinnjet/shallow/dynamics.hpp>
#include <pinnjet/shallow/rashomon.hpp>

#include "support/support.hpp"

#include <cmath>
#include <string>
#include <vector>

namespace {

namespace pj = pinnjet;
namespace sh = pinnjet::shallow;
using namespace examples;
using pj::Index;
using pj::Vector;
using std::to_string;

/// g = (1 − x²)³ cos νx, with ν = kπ. It vanishes with its slope at ±1.
struct Bump {
  int k;

  auto operator()(const auto& x) const {
    using std::cos;
    const auto window = 1 - x * x;
    return window * window * window * cos(k * pj::pi<> * x);
  }
};

sh::Function second_derivative(Bump g) {
  return [g](double x) { return pj::derivatives<2>(g, x)[2]; };
}

/// Scales the target until the bound has each of the given values, and draws networks.
template <pj::Activation Sigma>
void compare(const Sigma& sigma, const std::string& target, const sh::Function& f,
             const std::vector<double>& bounds, const sh::RashomonOptions& options, Table& table,
             Results& results) {
  const sh::Rashomon unscaled(sigma, f);
  for (const double bound : bounds) {
    // The bound's exponent is quadratic in the scale.
    const double margin = std::sqrt(-2 * std::log(bound) / static_cast<double>(options.neurons));
    const double scale = margin * options.amplitude * unscaled.kappa() /
                         ((1 - options.tolerance) * unscaled.norm() * unscaled.norm());
    const sh::Rashomon set(sigma, [&](double x) { return scale * f(x); });
    const auto [correlated, close] = set.estimate(options);
    table.add_row({sigma.name(), target, scale, fixed(set.bound(options)), correlated, close});
    results.add_run({{"model", sigma.name()},
                     {"target", target},
                     {"scale", scale},
                     {"norm", set.norm()},
                     {"kappa", set.kappa()},
                     {"bound", set.bound(options)},
                     {"correlated", correlated},
                     {"close", close}});
  }
}

void monte_carlo(const sh::RashomonOptions& options, Results& results) {
  Table table("The bound, and how often ⟨h, f⟩ ≥ (1 − ε)‖f‖² and ‖h − f‖ ≤ ε‖f‖",
              {"activation", "target", "scale", "paper's bound", "correlated", "close"});
  for (const int k : {0, 1, 2, 4}) {
    compare(pj::Relu{}, "g″, ν = " + to_string(k) + "π", second_derivative({k}), {0.9, 0.5},
            options, table, results);
  }
  for (const int k : {1, 4}) {
    compare(
        pj::Tanh{}, "sin " + to_string(k) + "πx",
        [k](double x) { return std::sin(k * pj::pi<> * x); }, {0.5}, options, table, results);
  }
  table.print();
}

/// κ / ‖f‖ for f = Δg, with g = Bump(|x|) on the disc.
double radial_kappa(Bump g) {
  const double square = pj::pi<> * sh::integrate([&](double r) {
                          const auto d = pj::derivatives<2>(g, r);
                          return std::abs(r) * std::pow(d[2] + d[1] / r, 2);
                        });
  return sh::disc_kappa([&](double x, double y) { return g(std::sqrt(x * x + y * y)); }, 1) /
         std::sqrt(square);
}

void frequencies(Results& results) {
  const Vector k{{1, 2, 4, 8, 16, 32}};
  Vector line(k.size());
  Vector disc(k.size());
  for (Index i = 0; i < k.size(); ++i) {
    const Bump g{static_cast<int>(k[i])};
    const sh::Rashomon set(pj::Relu{}, second_derivative(g));
    line[i] = set.kappa() / set.norm();
    disc[i] = radial_kappa(g);
  }

  Table table("κ ∝ ν^γ for a target of unit norm, ν = 8π…32π", {"domain", "γ", "paper"});
  Figure figure("kappa", {.title = "The bound exp(−c/κ²) tightens with the frequency ν"});
  Panel& panel = figure.panel(
      {.x = {.label = "ν / π", .log = true}, .y = {.label = "κ, for ‖f‖ = 1", .log = true}});
  const auto report = [&](const std::string& domain, const Vector& kappa) {
    const double slope = sh::fitted_slope(k.tail(3).array().log(), kappa.tail(3).array().log());
    table.add_row({domain, fixed(slope), "-2"});
    results.set("kappa", domain, {{"nu_over_pi", k}, {"values", kappa}, {"slope", slope}});
    panel.line(domain, k, kappa, {.markers = true});
  };
  report("interval", line);
  report("disc", disc);
  table.print();
  figure.save(results.directory());
}

/// Theorem 4.1 omits E[a | w, b] = 0. With a = 2f″(b) the network's mean is f itself.
void missing_hypothesis(std::uint64_t seed, Results& results) {
  const auto g = [](const auto& x) {
    return (1 - x * x) * (1 - x * x) * (1 - x * x) * (1 - x * x);
  };
  const sh::Function f = [&](double x) { return pj::derivatives<2>(g, x)[2]; };
  const auto amplitude = [&](double b) { return 2 * pj::derivatives<4>(g, b)[4]; };
  const sh::RashomonOptions options{.neurons = 1'000'000, .amplitude = amplitude(1), .draws = 10};
  const sh::Rashomon set(pj::Relu{}, f);

  pj::Random random(seed);
  Index close = 0;
  Vector biases(options.neurons);
  for (Index draw = 0; draw < options.draws; ++draw) {
    for (double& b : biases) b = random.uniform(-1, 1);
    const sh::Dynamics network(
        f, biases.unaryExpr(amplitude) / static_cast<double>(options.neurons), biases);
    if (std::sqrt(2 * network.loss()) <= options.tolerance * set.norm()) ++close;
  }
  Table table("Amplitudes that depend on the bias break the theorem as printed",
              {"n", "paper's bound", "draws", "close"});
  table.add_row({options.neurons, set.bound(options), options.draws, close});
  table.print();
  results.set("missing_hypothesis",
              {{"bound", set.bound(options)}, {"draws", options.draws}, {"close", close}});
}

}  // namespace

int main(int argc, char** argv) {
  return run_main(
      argc, argv, "Rashomon bounds beside Monte Carlo estimates.", [](CommandLine& line) {
        sh::RashomonOptions options{.draws = 200'000};
        std::string out = "results/rashomon";
        line.option("--neurons", options.neurons, "Neurons in a network").at_least(1);
        line.option("--tolerance", options.tolerance, "The relative error ε").between(0, 0.99);
        line.option("--draws", options.draws, "Networks in each estimate").at_least(1);
        line.option("--seed", options.seed, "Seed of the networks");
        line.option("--out", out, "Folder for results.json and the figure");
        line.parse();

        Results results(out, {{"neurons", options.neurons},
                              {"tolerance", options.tolerance},
                              {"draws", options.draws},
                              {"seed", options.seed}});
        monte_carlo(options, results);
        frequencies(results);
        missing_hypothesis(options.seed, results);
      });
}
