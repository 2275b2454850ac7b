// The empirical Lipschitz constant of a Gaussian network's third layer against its width: Figure 6
// of "Architectural Strategies for the Optimization of Physics-Informed Neural Networks".
#include <pinnjet/analysis/lipschitz.hpp>

#include <string>
#include <vector>

#include "support/diagnostics.hpp"

namespace {

using namespace examples;

void run(CommandLine& line) {
  std::vector<int> widths{64, 128, 256, 512, 1024, 2048};
  std::optional<int> given_points;
  line.option("--widths", widths, "Widths of the third hidden layer").at_least(1);
  line.option("--points", given_points, "Standard normal points; the paper has 1000").at_least(1);
  const DiagnosticOptions options = parse_diagnostic_options(line, "lipschitz");
  const int points = given_points.value_or(options.paper() ? 1000 : 200);
  Measurements study(options, options.paper() ? 5 : 1, {{"widths", widths}, {"points", points}});

  std::vector<std::string> headings{"n₀"};
  for (const int width : widths) headings.push_back("n₃ = " + std::to_string(width));
  headings.insert(headings.end(), {"exponent", "paper"});
  Table table("Largest Jacobian norm of n₀ → 64 → 64 → n₃, median over the seeds", headings);
  Figure figure("lipschitz", {.title = "Empirical Lipschitz constant of the third hidden layer"});

  for (const int inputs : {200, 400}) {
    const std::string name = "n₀ = " + std::to_string(inputs);
    std::printf("%s\n", name.c_str());
    std::vector<Table::Cell> cells{inputs};
    Values constants;
    for (const int width : widths) {
      const auto measure = [&](std::uint64_t seed) -> Json {
        const pj::Mlp<double, pj::Gaussian> net({inputs, 64, 64, width, 1}, {.s = 0.1},
                                                {.init = pj::HeNormal{}, .seed = seed});
        return {{"lipschitz", pj::analysis::layer_lipschitz_constant(
                                  net, 3, normal_matrix(points, inputs, seed), options.compute)}};
      };
      const Json key{{"model", "gaussian"}, {"inputs", inputs}, {"width", width}};
      constants.push_back(median(study.over_seeds(key, measure), "lipschitz"));
      cells.emplace_back(fixed(constants.back(), 0));
    }
    const std::optional<double> exponent = growth_exponent(widths, constants);
    study.results().set("exponents", std::to_string(inputs), exponent);
    cells.insert(cells.end(), {exponent_text(exponent), "well below 0.5"});
    table.add_row(cells);
    figure
        .panel({.title = name,
                .x = {.label = "n₃", .log = true},
                .y = {.label = "largest ‖Jacobian‖", .log = true}})
        .line("measured", widths, constants, {.markers = true})
        .line("∝ √n₃", widths, power_law(widths, constants.front(), 0.5),
              {.colour = 7, .dashed = true});
  }
  table.print();
  figure.save(options.out);
}

}  // namespace

int main(int argc, char** argv) {
  return run_main(argc, argv, "How a Gaussian network's Lipschitz constant grows with width.", run);
}
