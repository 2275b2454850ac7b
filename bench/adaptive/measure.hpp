// Timed runs, and their true errors.
#pragma once

#include <pinnjet/io/table.hpp>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include "case.hpp"

namespace bench {

struct Run {
  pj::AdaptiveSolution solution;
  double seconds;  // of the whole call

  double estimate() const { return solution.report.error; }
  bool warned() const { return !solution.report.warnings.empty(); }
};

inline Run run(const Case& problem, double tolerance, double seconds) {
  const auto start = std::chrono::steady_clock::now();
  pj::AdaptiveSolution solution =
      problem.solver.solve({.tolerance = tolerance, .seconds = seconds, .quiet = true});
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  return {std::move(solution), taken.count()};
}

/// The relative L2 error of the worst output. It is infinite if the field is not finite.
inline double error_of(const Run& run, const Answer& answer) {
  const pj::Matrix values = run.solution.field.predict(answer.points);
  if (!values.allFinite()) return INFINITY;
  double worst = 0;
  for (pj::Index j = 0; j < answer.values.cols(); ++j) {
    worst = std::max(worst, (values.col(j) - answer.values.col(j)).norm() /
                                (answer.values.col(j).array() - answer.offset).matrix().norm());
  }
  return worst;
}

/// The first `outputs` of a run, or all of them for 0, as the answer for looser runs.
inline Answer answer_from(const Case& problem, const Run& tighter, pj::Index outputs = 0) {
  const pj::Matrix points = problem.solver.inside.points(/*seed=*/77).coordinates;
  const pj::Matrix values = tighter.solution.field.predict(points);
  return {points, values.leftCols(outputs > 0 ? outputs : values.cols())};
}

/// Fills in an answer of `from_comsol`.
inline void read_from(const std::filesystem::path& folder, Answer& answer) {
  const pj::io::Table table = pj::io::read_table(folder / answer.file);
  std::vector<std::string> fields{"u", "v"};
  fields.resize(answer.values.cols());
  answer.points = table.matrix({"x", "y"});
  answer.values = table.matrix(fields);
}

}  // namespace bench
