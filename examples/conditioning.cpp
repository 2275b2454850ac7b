// What equilibration does to condition numbers (Theorem 4.1 and Lemmas A.14 to A.19 of
// "Architectural Strategies for the Optimization of Physics-Informed Neural Networks"), and what it
// costs and gives in a deep, wide network, which the paper expects to be impractical.
#include <pinnjet/analysis/conditioning.hpp>
#include <pinnjet/analysis/monitor.hpp>

#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "support/diagnostics.hpp"
#include "support/sine_poisson.hpp"

namespace {

namespace an = pinnjet::analysis;
using namespace examples;
using pj::Index;
using pj::Matrix;
using std::to_string;

using Plain = pj::Mlp<float, pj::Gaussian>;
using Equilibrated = pj::Mlp<float, pj::Gaussian, pj::RowEquilibrated>;

struct Policy {
  const char* name;
  Matrix (*apply)(const Matrix&);
};

constexpr std::array<Policy, 4> policies{{{"none", an::preconditioned<pj::NoPreconditioner>},
                                          {"row", an::preconditioned<pj::RowEquilibrated>},
                                          {"column", an::preconditioned<pj::ColumnEquilibrated>},
                                          {"jacobi", an::preconditioned<pj::Jacobi>}}};

/// Medians over the matrices, and how often the policy raises κ and each of its bounds.
Json effect_of(const Policy& policy, const std::vector<Matrix>& matrices,
               const std::vector<an::Conditioning>& before) {
  constexpr double rounding = 1 + 1e-9;
  Values kappa, lower, upper;
  int raised = 0, lower_raised = 0, upper_raised = 0;
  double worst = 0;
  for (std::size_t k = 0; k < matrices.size(); ++k) {
    const an::Conditioning after = an::conditioning(policy.apply(matrices[k]));
    kappa.push_back(after.condition_number);
    lower.push_back(after.lower_bound);
    upper.push_back(after.log10_upper_bound);
    worst = std::max(worst, after.condition_number / before[k].condition_number);
    raised += after.condition_number > before[k].condition_number * rounding;
    lower_raised += after.lower_bound > before[k].lower_bound * rounding;
    upper_raised += after.log10_upper_bound > before[k].log10_upper_bound * rounding;
  }
  return {{"condition_number", median(kappa)},
          {"lower_bound", median(lower)},
          {"log10_upper_bound", median(upper)},
          {"raised", raised},
          {"largest_ratio", worst},
          {"lower_bound_raised", lower_raised},
          {"upper_bound_raised", upper_raised}};
}

/// Standard normal n × n matrices, whose rows are then scaled by 10^U(−spread, spread).
Json random_matrices(int n, int spread, int draws, std::uint64_t seed) {
  pj::Random random(seed);
  std::vector<Matrix> matrices;
  std::vector<an::Conditioning> before;
  for (int k = 0; k < draws; ++k) {
    Matrix a = normal_matrix(n, n, random.bits());
    for (Index i = 0; i < n; ++i) a.row(i) *= std::pow(10, random.uniform(-spread, spread));
    before.push_back(an::conditioning(a));
    matrices.push_back(std::move(a));
  }
  Json effects;
  for (const Policy& policy : policies) effects[policy.name] = effect_of(policy, matrices, before);
  return effects;
}

struct Ensemble {
  int size, spread, fewer_by;
};

void bounds(int draws, std::uint64_t seed, Measurements& study) {
  Table table("Random matrices. The paper: `row` never raises κ or its bounds L and U",
              {"matrices", "policy", "median L", "κ", "log₁₀ U", "κ raised", "largest ratio",
               "L raised", "U raised"});
  for (const Ensemble& e : {Ensemble{4, 0, 1}, {16, 0, 4}, {128, 0, 100}, {128, 1, 100}}) {
    const int n = e.size;
    const int spread = e.spread;
    const int count = std::max(draws / e.fewer_by, 1);
    const Json key{{"study", "bounds"}, {"n", n}, {"spread", spread}, {"draws", count}};
    const Json run = study.once(key, [&] { return random_matrices(n, spread, count, seed); });
    for (const Policy& policy : policies) {
      const auto number = [&](const char* name) { return run.at(policy.name).at(name).number(); };
      const auto share = [&](const char* name) {
        return fixed(100 * number(name) / count, 1) + "%";
      };
      table.add_row({to_string(count) + " of size " + to_string(n) + (spread ? ", uneven" : ""),
                     policy.name, fixed(number("lower_bound")), number("condition_number"),
                     fixed(number("log10_upper_bound")), share("raised"), number("largest_ratio"),
                     share("lower_bound_raised"), share("upper_bound_raised")});
    }
  }
  table.print();
}

std::vector<int> layers(int depth, int width) {
  std::vector<int> widths(depth + 2, width);
  widths.front() = widths.back() = 1;
  return widths;
}

std::string shape_text(int depth, int width) { return to_string(depth) + " × " + to_string(width); }

/// Adds the CPU milliseconds of each of a few Adam steps on one thread to `times`.
template <pj::Network Net>
void time_steps(Net net, int points, Values& times) {
  an::Monitor clock(1, [] { return 1e3 * cpu_seconds(); });
  pj::train(net, sine_poisson::problem(points), pj::Adam{.rate = 1e-4},
            {.steps = 4, .compute = {.threads = 1}, .validate = false, .quiet = true}, clock);
  for (std::size_t k = 2; k < clock.values().size(); ++k) {
    times.push_back(clock.values()[k] - clock.values()[k - 1]);
  }
}

void cost(int depth, int width, int rounds, Measurements& study) {
  Table table("CPU milliseconds of the fastest Adam step on 1000 points of Poisson, in float",
              {"hidden layers", "gaussian", "equilibrated", "ratio", "of medians", "paper's"});
  const auto add = [&](int hidden, int neurons, const std::string& paper) {
    const Json key{{"study", "cost"}, {"depth", hidden}, {"width", neurons}};
    const Json run = study.once(key, [&]() -> Json {
      Values plain, equilibrated;
      for (int round = 0; round < rounds; ++round) {  // in turns, so that both meet the same load
        time_steps(Plain(layers(hidden, neurons)), 1000, plain);
        time_steps(Equilibrated(layers(hidden, neurons)), 1000, equilibrated);
      }
      return {{"gaussian_ms", std::ranges::min(plain)},
              {"equilibrated_ms", std::ranges::min(equilibrated)},
              {"ratio_of_medians", median(equilibrated) / median(plain)}};
    });
    const double plain = run.at("gaussian_ms").number();
    const double equilibrated = run.at("equilibrated_ms").number();
    table.add_row({shape_text(hidden, neurons), fixed(plain), fixed(equilibrated),
                   fixed(equilibrated / plain), fixed(run.at("ratio_of_medians").number()), paper});
  };
  add(2, 128, "4.95");
  add(depth, width, "-");
  table.print();
}

struct Budget {
  int points = 0;
  long epochs = 0;
  pj::Compute compute{};
};

/// The geometric mean of κ over the inner matrices, as the layers use them.
template <pj::Network Net>
double inner_condition_number(const Net& net) {
  const auto folded = net.folded();
  const int inner = static_cast<int>(net.widths().size()) - 3;
  double sum = 0;
  for (int k = 1; k <= inner; ++k) {
    sum += std::log(an::condition_number(folded[to_string(k) + ".weight"].template cast<double>()));
  }
  return std::exp(sum / inner);
}

template <pj::Network Net>
Json train_deep(Net net, const Budget& budget) {
  const double kappa_before = inner_condition_number(net);
  an::Monitor history(std::max(budget.epochs / 25, 1L), [&](pj::Training& training) -> Json {
    return {{"step", training.step()},
            {"loss", training.loss()},
            {"rel_l2", sine_poisson::error(net, budget.compute)}};
  });
  const pj::Report report = pj::train(
      net, sine_poisson::problem(budget.points), pj::Adam{.rate = 1e-4},
      {.steps = budget.epochs, .compute = budget.compute, .quiet = true}, history, pj::Progress{});
  const bool finite = report.reason != pj::Stop::non_finite;
  return {{"rel_l2", finite ? sine_poisson::error(net, budget.compute) : NAN},
          {"loss", report.loss},
          {"fresh_pde_loss", report.terms.front().fresh},
          {"steps", report.steps},
          {"seconds", report.seconds},
          {"ms_per_step", report.ms_per_step},
          {"condition_number_before", kappa_before},
          {"condition_number", finite ? inner_condition_number(net) : NAN},
          {"history", history.values()}};
}

void gain(int depth, int width, const std::vector<double>& scales, const Budget& budget,
          Measurements& study) {
  const std::string title = "Poisson with hidden layers " + shape_text(depth, width);
  Table table(title + ", medians over the seeds. The paper has no such run",
              {"model", "s", "first loss", "last loss", "PDE, fresh points", "rel_l2",
               "inner κ: first", "last"});
  Figure figure("deep", {.title = title + ", first seed"});
  Panel& losses = figure.panel({.x = {"step"}, .y = {.label = "loss", .log = true}});
  Panel& errors = figure.panel({.x = {"step"}, .y = {.label = "relative L2 error", .log = true}});
  for (const double s : scales) {
    for (const std::string model : {"gaussian", "equilibrated"}) {
      const auto measure = [&](std::uint64_t seed) {
        std::printf("\n%s, s = %g, seed %s\n", model.c_str(), s, to_string(seed).c_str());
        return model == "gaussian"
                   ? train_deep(Plain(layers(depth, width), {s}, {.seed = seed}), budget)
                   : train_deep(Equilibrated(layers(depth, width), {s}, {.seed = seed}), budget);
      };
      const auto runs = study.over_seeds({{"study", "deep"}, {"model", model}, {"s", s}}, measure);
      Values first;
      for (const Json& run : runs) {
        const Values all = column(run.at("history").items(), "loss");
        first.push_back(all.empty() ? NAN : all.front());
      }
      table.add_row({model, fixed(s), median(first), median(runs, "loss"),
                     median(runs, "fresh_pde_loss"), median(runs, "rel_l2"),
                     median(runs, "condition_number_before"), median(runs, "condition_number")});
      const std::vector<Json>& history = runs.front().at("history").items();
      const std::string label = model + ", s = " + fixed(s);
      losses.line(label, column(history, "step"), column(history, "loss"));
      errors.line(label, column(history, "step"), column(history, "rel_l2"));
    }
  }
  table.print();
  figure.save(study.results().directory());
}

void run(CommandLine& line) {
  int depth = 8;
  int draws = 10'000;
  // Equilibration makes the first inner weights √3 times larger, which the second s undoes.
  std::vector<double> scales{0.2, 0.35};
  std::optional<int> given_width, points;
  std::optional<long> epochs;
  line.option("--draws", draws, "Random 4 x 4 matrices; larger ones are fewer").at_least(1);
  line.option("--depth", depth, "Hidden layers of the deep network").at_least(2);
  line.option("--width", given_width, "Its width: 64, or 512 in the paper protocol").at_least(1);
  line.option("--s", scales, "Widths of its Gaussian").positive();
  line.option("--points", points, "Its training points: 200, or 1000").at_least(2);
  line.option("--epochs", epochs, "Its Adam steps: 2000, or 5000").at_least(1);
  const DiagnosticOptions options = parse_diagnostic_options(line, "conditioning");
  const bool paper = options.paper();
  const int width = given_width.value_or(paper ? 512 : 64);
  const Budget budget{points.value_or(paper ? 1000 : 200), epochs.value_or(paper ? 5000 : 2000),
                      options.compute};
  Measurements study(options, 1,
                     {{"draws", draws},
                      {"depth", depth},
                      {"width", width},
                      {"points", budget.points},
                      {"epochs", budget.epochs}});
  bounds(draws, options.seed, study);
  cost(depth, width, paper ? 5 : 3, study);
  gain(depth, width, scales, budget, study);
}

}  // namespace

int main(int argc, char** argv) {
  return run_main(argc, argv, "What equilibration does to weight matrices, and its price.", run);
}
