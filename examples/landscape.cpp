// The loss over the Hessian's two leading eigenvectors, and condition numbers along training, on
// the high-frequency diffusion problem: Figure 4 of "Architectural Strategies for the Optimization
// of Physics-Informed Neural Networks". The paper does not say which matrix's condition number it
// shows, so this gives those of the inner weights and of the Gauss–Newton matrix.
#include <pinnjet/analysis/conditioning.hpp>
#include <pinnjet/analysis/hessian.hpp>
#include <pinnjet/analysis/landscape.hpp>
#include <pinnjet/analysis/monitor.hpp>
#include <pinnjet/analysis/ntk.hpp>

#include <string>
#include <vector>

#include "support/diagnostics.hpp"
#include "support/diffusion.hpp"

namespace {

namespace an = pinnjet::analysis;
using namespace examples;
using pj::Index;
using pj::Vector;

struct Sizes {
  int width = 0;
  int points = 0;
  long epochs = 0;
  int looks = 4;
  int probe = 500;  ///< interior points of the Gauss–Newton matrix, whose cost is cubic in them
  double cutoff = 1e-6;
  double radius = 3;  ///< of the slices, in units of ℓ

  Vector offsets() const { return Vector::LinSpaced(15, -radius, radius); }
};

template <pj::Network Net>
double error_of(const Net& net, const pj::Compute& compute) {
  const pj::Matrix points = pj::grid(diffusion::domain(), {401, 11}).points().coordinates;
  pj::Matrix exact(points.rows(), 1);
  for (Index i = 0; i < points.rows(); ++i) exact(i) = diffusion::exact(points(i, 0), points(i, 1));
  return pj::relative_l2(net.predict(points, compute), exact);
}

Json describe(const Vector& leading, const Vector& gauss_newton,
              const std::vector<an::WeightConditioning>& weights, double cutoff) {
  const an::TruncatedSpectrum kept = an::truncated_spectrum(gauss_newton, cutoff);
  Json look{{"hessian_1", leading[0]},
            {"hessian_2", leading[1]},
            {"gauss_newton_largest", kept.largest},
            {"gauss_newton_rank", kept.rank},
            {"gauss_newton_condition", kept.condition_number},
            // Unlike the last, this does not end up at 1/cutoff.
            {"gauss_newton_over_100th", kept.rank >= 100 ? kept.largest / gauss_newton[99] : NAN}};
  for (const an::WeightConditioning& matrix : weights) {
    look[matrix.name] = matrix.used.condition_number;
    look[matrix.name + ", stored"] = matrix.stored.condition_number;
  }
  return look;
}

template <pj::Network Net>
Json examine(Net net, const Sizes& sizes, std::uint64_t seed, const pj::Compute& compute) {
  auto problem = diffusion::paper_problem(sizes.points);
  auto probe = diffusion::paper_problem(sizes.probe, sizes.probe / 10);
  an::Hessian hessian(net, problem, {seed, compute});
  an::Eigenpairs pairs;
  an::Monitor looks(std::max(sizes.epochs / sizes.looks, 1L), [&](pj::Training& training) {
    pairs = hessian.leading_eigenpairs();
    Json look = describe(pairs.values, an::gauss_newton_eigenvalues(net, probe, {seed, compute}),
                         an::weight_conditioning(net), sizes.cutoff);
    look["step"] = training.step();
    look["loss"] = training.loss();
    look["hessian_products"] = pairs.products;
    return look;
  });
  const pj::Report report =
      pj::train(net, problem, pj::Adam{.rate = 1e-4},
                {.steps = sizes.epochs, .seed = seed, .compute = compute}, looks, pj::Progress{});
  if (report.reason == pj::Stop::non_finite) throw pj::Error(report.message);
  // ℓ, the distance at which the leading curvature doubles the loss.
  const double unit = std::sqrt(2 * report.loss / std::abs(pairs.values[0]));
  const Vector offsets = unit * sizes.offsets();
  const Values slice = an::loss_slice(hessian.objective(), pairs.vectors.col(0), offsets,
                                      pairs.vectors.col(1), offsets);
  return {{"rel_l2", error_of(net, compute)},
          {"loss", report.loss},
          {"fresh_pde_loss", report.terms.front().fresh},
          {"steps", report.steps},
          {"seconds", report.seconds},
          {"ms_per_step", report.ms_per_step},
          {"looks", looks.values()},
          {"slice_unit", unit},
          {"slice", slice}};
}

Json examine(const std::string& model, const Sizes& sizes, std::uint64_t seed,
             const pj::Compute& compute) {
  std::printf("\n%s, seed %s\n", model.c_str(), std::to_string(seed).c_str());
  const std::vector<int> widths{2, sizes.width, sizes.width, sizes.width, 1};
  const pj::Gaussian gaussian{0.2};
  const pj::NetworkOptions options{.seed = seed};
  const auto use = [&](auto net) { return examine(std::move(net), sizes, seed, compute); };
  if (model == "gaussian") return use(pj::Mlp<float, pj::Gaussian>(widths, gaussian, options));
  if (model == "laaf") {
    return use(pj::Mlp<float, pj::AdaptiveSlope<pj::Gaussian>>(widths, {gaussian}, options));
  }
  return use(pj::Mlp<float, pj::Gaussian, pj::RowEquilibrated>(widths, gaussian, options));
}

/// A model's runs, one for each seed.
using Runs = std::vector<Json>;

void print(const std::vector<Runs>& models) {
  Table table("Medians over the seeds. The paper: `equilibrated` has by far the lowest κ",
              {"model", "step", "loss", "Hessian λ₁", "λ₂", "κ(W₂)", "κ(W₃)", "Gauss–Newton κ",
               "rank", "λ₁/λ₁₀₀"});
  for (const Runs& runs : models) {
    for (std::size_t k = 0; k < runs.front().at("looks").items().size(); ++k) {
      std::vector<Json> looks;
      for (const Json& run : runs) looks.push_back(run.at("looks").items().at(k));
      table.add_row({runs.front().at("model").string(), looks.front().at("step").integer(),
                     median(looks, "loss"), median(looks, "hessian_1"), median(looks, "hessian_2"),
                     median(looks, "1.weight"), median(looks, "2.weight"),
                     median(looks, "gauss_newton_condition"),
                     fixed(median(looks, "gauss_newton_rank"), 0),
                     median(looks, "gauss_newton_over_100th")});
    }
  }
  table.print();
}

void draw_slices(const std::vector<Runs>& models, const Sizes& sizes, const std::string& out) {
  Figure figure("landscape",
                {.title = "log₁₀ loss over the Hessian's leading eigenvectors, with λ₁, λ₂"});
  const Vector offsets = sizes.offsets();
  for (const Runs& runs : models) {
    const Json& last = runs.front().at("looks").items().back();
    Values first, second, losses;
    for (const Json& loss : runs.front().at("slice").items()) {
      first.push_back(offsets[std::ssize(losses) % offsets.size()]);
      second.push_back(offsets[std::ssize(losses) / offsets.size()]);
      losses.push_back(std::log10(loss.number()));
    }
    figure
        .panel({.title = runs.front().at("model").string() + ": " +
                         scientific(last.at("hessian_1").number(), 2) + ", " +
                         scientific(last.at("hessian_2").number(), 2),
                .x = {"along v₁, in √(2 loss/λ₁)"},
                .y = {"along v₂"}})
        .heat_map(first, second, losses);
  }
  figure.save(out);
}

void draw_curves(const std::vector<Runs>& models, const std::string& out) {
  Figure figure("condition_numbers", {.title = "Along training, first seed", .columns = 2});
  for (const auto& [key, label] : {std::pair{"hessian_1", "Hessian λ₁"},
                                   {"gauss_newton_over_100th", "Gauss–Newton λ₁/λ₁₀₀"},
                                   {"1.weight", "κ(W₂), as used"},
                                   {"2.weight", "κ(W₃), as used"}}) {
    Panel& panel = figure.panel({.x = {"step"}, .y = {.label = label, .log = true}});
    for (const Runs& runs : models) {
      const std::vector<Json>& looks = runs.front().at("looks").items();
      panel.line(runs.front().at("model").string(), column(looks, "step"), column(looks, key),
                 {.markers = true});
    }
  }
  figure.save(out);
}

void run(CommandLine& line) {
  Sizes sizes;
  std::vector<std::string> names{"gaussian", "equilibrated", "laaf"};
  std::optional<int> width, points;
  std::optional<long> epochs;
  line.option("--model", names, "The networks to examine").choices(names);
  line.option("--width", width, "Of the three hidden layers: 32, or the paper's 128").at_least(1);
  line.option("--points", points, "Interior points: 1000, or 10000").at_least(1);
  line.option("--epochs", epochs, "Adam steps: 2000, or 10000").at_least(1);
  line.option("--looks", sizes.looks, "How often to look after the start").at_least(1);
  line.option("--probe", sizes.probe, "Interior points of the Gauss-Newton matrix").at_least(10);
  line.option("--cutoff", sizes.cutoff, "Its eigenvalues below this share of the largest are cut")
      .between(0, 0.1);
  line.option("--radius", sizes.radius, "Reach of the slices, in sqrt(2 loss / eigenvalue)")
      .positive();
  const DiagnosticOptions options = parse_diagnostic_options(line, "landscape");
  sizes.width = width.value_or(options.paper() ? 128 : 32);
  sizes.points = points.value_or(options.paper() ? 10'000 : 1000);
  sizes.epochs = epochs.value_or(options.paper() ? 10'000 : 2000);
  Measurements study(options, 1,
                     {{"width", sizes.width},
                      {"points", sizes.points},
                      {"epochs", sizes.epochs},
                      {"looks", sizes.looks},
                      {"probe", sizes.probe},
                      {"cutoff", sizes.cutoff},
                      {"radius", sizes.radius}});

  std::vector<Runs> models;
  for (const std::string& name : names) {
    models.push_back(study.over_seeds({{"model", name}}, [&](std::uint64_t seed) {
      return examine(name, sizes, seed, options.compute);
    }));
  }
  print(models);
  draw_slices(models, sizes, options.out);
  draw_curves(models, options.out);
}

}  // namespace

int main(int argc, char** argv) {
  return run_main(argc, argv, "Loss landscapes and conditioning of Gaussian PINNs.", run);
}
