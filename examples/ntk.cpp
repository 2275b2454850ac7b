// The smallest eigenvalue of the neural tangent kernel against width: for K_uu, Figures 1 and 7 of
// "Architectural Strategies for the Optimization of Physics-Informed Neural Networks"; for K_rr,
// the law that the paper leaves open. Then what weighting the loss by the kernel's traces gives.
#include <pinnjet/analysis/layerwise_ntk.hpp>
#include <pinnjet/analysis/ntk.hpp>
#include <pinnjet/analysis/ntk_weighting.hpp>

#include <sys/resource.h>

#include <string>
#include <vector>

#include "support/diagnostics.hpp"
#include "support/diffusion.hpp"
#include "support/sine_poisson.hpp"

namespace {

namespace an = pinnjet::analysis;
using namespace examples;
using pj::Vector;
using std::to_string;

Json ends_of(const Vector& descending) {
  return {{"smallest", descending[descending.size() - 1]},
          {"mean", descending.mean()},
          {"largest", descending[0]}};
}

/// K_uu of 400 → width → 400 → 1 with He weights and no biases, at standard normal points.
template <pj::Activation A>
Json output_kernel(const A& activation, int points, int width, std::uint64_t seed) {
  pj::Mlp<double, A> net({400, width, 400, 1}, activation, {.init = pj::HeNormal{}, .seed = seed});
  for (const char* bias : {"0.bias", "1.bias", "2.bias"}) net.parameters().freeze(bias);
  return ends_of(an::eigenvalues(an::layerwise_ntk(net, normal_matrix(points, 400, seed))));
}

double peak_megabytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
#if defined(__APPLE__)
  return static_cast<double>(usage.ru_maxrss) / 1e6;
#else
  return static_cast<double>(usage.ru_maxrss) * 1024 / 1e6;
#endif
}

void boundary_block(const std::vector<int>& counts, Measurements& study) {
  std::vector<std::string> headings{"model", "n₁"};
  for (const int count : counts) headings.push_back("N = " + to_string(count));
  headings.insert(headings.end(), {"exponent", "of the mean", "paper", "CPU s, last N"});
  Table table("Smallest eigenvalue of K_uu, median over the seeds", headings);
  Figure figure("k_uu", {.title = "Smallest eigenvalue of K_uu for 400 → n₁ → 400 → 1"});
  for (const int ratio : {8, 15}) {
    const std::string rule = to_string(ratio) + "N";
    Panel& panel = figure.panel({.title = "n₁ = " + rule,
                                 .x = {.label = "N", .log = true},
                                 .y = {.label = "smallest eigenvalue", .log = true}});
    for (const std::string model : {"gaussian", "tanh"}) {
      std::printf("K_uu: %s, n₁ = %s\n", model.c_str(), rule.c_str());
      std::vector<Table::Cell> cells{model, rule};
      Values widths, smallest, mean;
      double seconds = 0;
      for (const int count : counts) {
        const int width = ratio * count;
        const Json key{{"study", "k_uu"}, {"model", model}, {"points", count}, {"width", width}};
        const auto runs = study.over_seeds(key, [&](std::uint64_t seed) {
          Json found = model == "tanh" ? output_kernel(pj::Tanh{}, count, width, seed)
                                       : output_kernel(pj::Gaussian{0.1}, count, width, seed);
          found["process_peak_mb"] = peak_megabytes();
          return found;
        });
        widths.push_back(width);
        smallest.push_back(median(runs, "smallest"));
        mean.push_back(median(runs, "mean"));
        seconds = median(runs, "cpu_seconds");
        cells.emplace_back(smallest.back());
      }
      const std::optional<double> exponent = growth_exponent(widths, smallest);
      study.results().set("k_uu_exponents", model + ", " + rule, exponent);
      cells.insert(cells.end(),
                   {exponent_text(exponent), exponent_text(growth_exponent(widths, mean)),
                    model == "tanh" ? "2" : "above 4", fixed(seconds)});
      table.add_row(cells);
      panel.line(model, counts, smallest, {.markers = true});
      if (model == "tanh") continue;
      panel.line("∝ n₁⁴", counts, power_law(widths, smallest.front(), 4),
                 {.colour = 7, .dashed = true});
    }
  }
  table.print();
  std::printf("Peak memory of the process so far: %.0f MB\n", peak_megabytes());
  figure.save(study.results().directory());
}

/// K_rr of the diffusion operator for 2 → width → width → 1. With many more points than these, the
/// smallest eigenvalue of the tanh network is lost in rounding.
Json residual_kernel(const std::string& model, int width, const pj::NetworkOptions& options,
                     const pj::Compute& compute) {
  const std::vector<int> widths{2, width, width, 1};
  auto problem = diffusion::paper_problem(16, 8);
  const auto measure = [&](auto net) {
    const an::TangentKernel kernel = an::ntk(net, problem, {options.seed, compute});
    Json found = ends_of(kernel.eigenvalues("pde"));
    found["k_uu"] = ends_of(kernel.eigenvalues("boundary"));
    found["k_ur_norm"] = kernel.block("boundary", "pde").norm();
    return found;
  };
  if (model == "tanh") return measure(pj::Mlp<double, pj::Tanh>(widths, {}, options));
  if (model == "sine") return measure(pj::Mlp<double, pj::Sine>(widths, {10}, options));
  if (model == "wavelet") return measure(pj::Mlp<double, pj::Wavelet>(widths, {}, options));
  if (model == "gaussian") return measure(pj::Mlp<double, pj::Gaussian>(widths, {0.2}, options));
  return measure(pj::Mlp<double, pj::Gaussian, pj::RowEquilibrated>(widths, {0.2}, options));
}

void residual_block(const std::vector<int>& widths, const pj::Compute& compute,
                    Measurements& study) {
  std::vector<std::string> headings{"model", "weights"};
  for (const int width : widths) headings.push_back("n = " + to_string(width));
  headings.insert(headings.end(), {"exponent", "λ_max/λ_min, last n"});
  Table table("Smallest eigenvalue of K_rr, median over the seeds. The paper has no law for it",
              headings);
  Figure figure("k_rr", {.title = "Smallest eigenvalue of K_rr for 2 → n → n → 1 at 16 points"});
  for (const std::string init : {"uniform", "he"}) {
    Panel& panel = figure.panel({.title = init == "he" ? "He weights" : "U(±1/√fan_in) weights",
                                 .x = {.label = "n", .log = true},
                                 .y = {.label = "smallest eigenvalue", .log = true},
                                 .legend = Legend::below});
    for (const std::string model : {"gaussian", "equilibrated", "sine", "wavelet", "tanh"}) {
      std::vector<Table::Cell> cells{model, init};
      Values smallest;
      double largest = 0;
      for (const int width : widths) {
        const Json key{{"study", "k_rr"}, {"model", model}, {"init", init}, {"width", width}};
        const auto runs = study.over_seeds(key, [&](std::uint64_t seed) {
          pj::NetworkOptions options{.seed = seed};
          if (init == "he") options.init = pj::HeNormal{};
          return residual_kernel(model, width, options, compute);
        });
        smallest.push_back(median(runs, "smallest"));
        largest = median(runs, "largest");
        cells.emplace_back(smallest.back());
      }
      const std::optional<double> exponent = growth_exponent(widths, smallest);
      study.results().set("k_rr_exponents", model + ", " + init, exponent);
      cells.insert(cells.end(), {exponent_text(exponent), largest / smallest.back()});
      table.add_row(cells);
      panel.line(model, widths, smallest, {.markers = true});
    }
  }
  table.print();
  figure.save(study.results().directory());
}

Json train_poisson(bool weighted, long epochs, std::uint64_t seed, const pj::Compute& compute) {
  pj::Mlp<double, pj::Gaussian> net({1, 32, 32, 1}, {0.2}, {.seed = seed});
  auto problem = sine_poisson::problem(100);
  const pj::Adam adam{.rate = 1e-3};
  const pj::TrainOptions options{.steps = epochs, .compute = compute, .quiet = true};
  const pj::Report report =
      weighted ? pj::train(net, problem, adam, options, an::NtkWeighting(net, problem))
               : pj::train(net, problem, adam, options);
  return {{"rel_l2", sine_poisson::error(net, compute)},
          {"pde", report.terms[0].loss},
          {"boundary", report.terms[1].loss},
          {"boundary_weight", report.terms[1].weight}};
}

void weighting(long epochs, const pj::Compute& compute, Measurements& study) {
  Table table("Poisson, Gaussian 1-32-32-1, " + to_string(epochs) + " Adam steps; medians",
              {"weights", "rel_l2", "PDE loss", "boundary loss", "its last weight"});
  for (const std::string rule : {"fixed", "ntk"}) {
    const Json key{{"study", "weighting"}, {"model", "gaussian"}, {"weights", rule}};
    const auto runs = study.over_seeds(key, [&](std::uint64_t seed) {
      return train_poisson(rule == "ntk", epochs, seed, compute);
    });
    table.add_row({rule, median(runs, "rel_l2"), median(runs, "pde"), median(runs, "boundary"),
                   median(runs, "boundary_weight")});
  }
  table.print();
}

void run(CommandLine& line) {
  std::vector<int> counts{25, 50, 100, 200, 400};
  std::vector<int> widths{32, 64, 128, 256, 512};
  long epochs = 3000;
  line.option("--points", counts, "The numbers N of points for K_uu").at_least(1);
  line.option("--widths", widths, "The widths n for K_rr").at_least(1);
  line.option("--epochs", epochs, "Adam steps with and without NTK weighting").at_least(1);
  const DiagnosticOptions options = parse_diagnostic_options(line, "ntk");
  Measurements study(options, options.paper() ? 5 : 1,
                     {{"points", counts}, {"widths", widths}, {"epochs", epochs}});
  boundary_block(counts, study);
  residual_block(widths, options.compute, study);
  weighting(epochs, options.compute, study);
}

}  // namespace

int main(int argc, char** argv) {
  return run_main(argc, argv, "How the neural tangent kernel's blocks scale with width.", run);
}
