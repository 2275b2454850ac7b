// The adaptive solver against independent answers, with nothing set but a tolerance and a time.
#include <algorithm>
#include <array>
#include <cstdio>
#include <optional>
#include <string>
#include <vector>

#include "adaptive/calibration.hpp"
#include "adaptive/forum.hpp"
#include "adaptive/picture.hpp"
#include "adaptive/transients.hpp"
#include "support/command_line.hpp"

namespace {

using bench::Case;

struct Options {
  std::vector<std::string> problems;
  std::optional<double> tolerance, seconds;
  std::string comsol, picture;
  bool calibrate = false, check = false;
};

/// Those that were named. Without names it is all, less the slow ones in a check.
std::vector<Case> chosen(std::vector<Case> all, const Options& options) {
  const auto is_among = [](const auto& names, const Case& problem) {
    return std::find(names.begin(), names.end(), problem.name) != names.end();
  };
  std::erase_if(all, [&](const Case& problem) {
    if (!options.problems.empty()) return !is_among(options.problems, problem);
    return options.check && is_among(std::array{"cavity_1000", "heated_holes", "gray_scott",
                                                "weld_in_space", "seasons_200"},
                                     problem);
  });
  return all;
}

/// Returns how many problems missed their required error, or warned.
int tabulate(const std::vector<Case>& problems, const Options& options) {
  constexpr double a_day = 86'400;
  std::printf(
      "| Problem | Required | Error | Estimate | Seconds | Boxes | Warned |\n"
      "|---|---|---|---|---|---|---|\n");
  int failures = 0;
  std::string notes;
  for (const Case& problem : problems) {
    bench::Answer answer = problem.answer();
    if (!answer.file.empty() && !options.comsol.empty()) read_from(options.comsol, answer);
    const double tolerance = options.tolerance.value_or(problem.required);
    const double seconds = options.check ? a_day : options.seconds.value_or(problem.seconds);
    const bench::Run run = bench::run(problem, tolerance, seconds);
    if (answer.values.size() == 0) {
      const bench::Run tighter =
          bench::run(problem, std::min(tolerance, run.estimate()) / 10, 4 * seconds);
      notes += problem.name + " is compared with a tighter run, whose own estimate is " +
               examples::scientific(tighter.estimate(), 2) +
               (answer.file.empty() ? "" : ", as no --comsol folder gives " + answer.file) + ".\n";
      answer = answer_from(problem, tighter, answer.values.cols());
    }
    const double error = error_of(run, answer);
    std::printf("| %s | %.0e in %g s | %.1e | %.1e | %.2f | %td | %s |\n", problem.name.c_str(),
                problem.required, problem.seconds, error, run.estimate(), run.seconds,
                run.solution.field.boxes().rows(), run.warned() ? "yes" : "no");
    std::fflush(stdout);
    for (const std::string& warning : run.solution.report.warnings) {
      notes += problem.name + " warns: " + warning + "\n";
    }
    if (!(error <= problem.required)) notes += problem.name + " misses its required error.\n";
    failures += error <= problem.required && !run.warned() ? 0 : 1;
  }
  if (!notes.empty()) std::printf("\n%s", notes.c_str());
  return failures;
}

int benchmark(examples::CommandLine& line) {
  std::vector<Case> all = bench::fields();
  for (const auto& more : {bench::forum(), bench::parts(), bench::transients()})
    all.insert(all.end(), more.begin(), more.end());
  std::vector<std::string> names(all.size());
  std::transform(all.begin(), all.end(), names.begin(), [](const Case& c) { return c.name; });

  Options options;
  line.option("--problem", options.problems, "The problems to run; by default all").choices(names);
  line.option("--tolerance", options.tolerance, "In place of each problem's required error")
      .positive();
  line.option("--seconds", options.seconds, "In place of each problem's time").positive();
  line.option("--comsol", options.comsol, "The folder of PINNacle's .dat files");
  line.flag("--calibrate", options.calibrate, "Judge the estimates at tolerances 1e-3 to 1e-9");
  line.flag("--check", options.check,
            "With no time limit, fail on a missed error or a warning; omits the slowest five");
  line.option("--picture", options.picture, "Only draw Burgers' equation, into this folder");
  line.parse();
  if (options.check && (options.calibrate || options.seconds)) {
    throw pinnjet::InvalidArgument("--check takes neither --calibrate nor --seconds");
  }
  if (options.calibrate && (options.tolerance || !options.comsol.empty())) {
    throw pinnjet::InvalidArgument(
        "--calibrate takes neither --tolerance nor --comsol, whose answers are too rough for it");
  }

  if (!options.picture.empty()) return bench::draw_burgers(options.picture) ? 0 : 1;
  if (options.calibrate) {
    calibrate(chosen(all, options), options.seconds);
    return 0;
  }
  const int failures = tabulate(chosen(all, options), options);
  return options.check && failures > 0 ? 1 : 0;
}

}  // namespace

int main(int argc, char** argv) {
  return examples::run_main(argc, argv, "Prints solve_adaptive's errors and times as Markdown.",
                            benchmark);
}
