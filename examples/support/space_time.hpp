// Solutions u(x, t) on a grid: reading them from Raissi's .mat files, and drawing them.
#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "mat_file.hpp"
#include "training.hpp"

namespace examples {

/// The variable `values` has a row for each entry of "x" and a column for each of `times`.
inline TestSet read_mat_grid(const std::string& path, const std::string& times,
                             const std::string& values) {
  const std::vector<double> xs = read_finite(path, "x").values;
  const std::vector<double> ts = read_finite(path, times).values;
  const pj::io::Array u = read_finite(path, values);
  if (u.shape != std::vector<pj::Index>{std::ssize(xs), std::ssize(ts)}) {
    throw pj::FileError(path + ": '" + values +
                        "' must have a row for each 'x' and a column for each '" + times + "'");
  }
  TestSet test{pj::Matrix(u.values.size(), 2), pj::Matrix(u.values.size(), 1)};
  for (pj::Index i = 0; i < test.points.rows(); ++i) {
    test.points(i, 0) = xs[i / ts.size()];
    test.points(i, 1) = ts[i % ts.size()];
    test.values(i) = u.values[i];
  }
  return test;
}

/// For each model: the solution, its error, and the solution at the time nearest to `when`.
inline void draw_space_time(const std::string& title, const Study& study, const TestSet& test,
                            double when, const std::string& directory) {
  const Values xs = test.points.col(0);
  const Values ts = test.points.col(1);
  double time = ts[0];
  for (const double t : ts) time = std::abs(t - when) < std::abs(time - when) ? t : time;

  Figure figure("solution", {.title = title, .columns = 3});
  for (const Run* run : study.typical()) {
    Values error;
    Values along;
    Values ours;
    Values exact;
    for (pj::Index i = 0; i < test.points.rows(); ++i) {
      error.push_back(run->prediction[i] - test.values(i));
      if (ts[i] != time) continue;
      along.push_back(xs[i]);
      ours.push_back(run->prediction[i]);
      exact.push_back(test.values(i));
    }
    figure.panel({.title = run->model + ": u", .x = {"t"}, .y = {"x"}})
        .heat_map(ts, xs, run->prediction, {.diverging = true});
    figure.panel({.title = "u − reference", .x = {"t"}, .y = {"x"}})
        .heat_map(ts, xs, error, {.diverging = true});
    figure.panel({.title = "t = " + fixed(time), .x = {"x"}, .y = {"u"}})
        .line("network", along, ours)
        .line("reference", along, exact, {.colour = 7, .dashed = true});
  }
  figure.save(directory);
}

}  // namespace examples
