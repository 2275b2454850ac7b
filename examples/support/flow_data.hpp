// Observations of a plane flow, and one snapshot to judge by. Each row is x, y, t, u, v, p.
#pragma once

#include <pinnjet/io/table.hpp>
#include <pinnjet/pinnjet.hpp>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <string>
#include <vector>

#include "mat_file.hpp"

namespace examples {

namespace pj = pinnjet;

struct FlowData {
  pj::Matrix observed, snapshot;
};

inline constexpr pj::Index flow_observations = 5000;

/// Taylor–Green vortices of viscosity 0.01, carried along at speed 1, in the box of the wake data.
inline FlowData taylor_green(std::uint64_t seed) {
  const auto exact = [](const pj::Matrix& at) {
    pj::Matrix rows(at.rows(), 6);
    for (pj::Index i = 0; i < at.rows(); ++i) {
      const double x = at(i, 0) - at(i, 2);
      const double y = at(i, 1);
      const double decay = std::exp(-0.02 * at(i, 2));
      rows.row(i) << at(i, 0), y, at(i, 2), 1 - decay * std::cos(x) * std::sin(y),
          decay * std::sin(x) * std::cos(y),
          -decay * decay * (std::cos(2 * x) + std::cos(2 * y)) / 4;
    }
    return rows;
  };
  pj::Matrix snapshot = pj::Matrix::Constant(5000, 3, 10);
  snapshot.leftCols(2) = pj::grid(pj::Box({1.0, -2.0}, {8.0, 2.0}), {100, 50}).points().coordinates;
  const pj::Box box({1.0, -2.0, 0.0}, {8.0, 2.0, 19.9});
  return {exact(pj::uniform(box, flow_observations).points(seed).coordinates), exact(snapshot)};
}

/// Raissi's cylinder_nektar_wake.mat: observations drawn from all of it, and its middle snapshot.
inline FlowData read_wake_mat(const std::string& path, std::uint64_t seed) {
  const pj::io::Array places = read_finite(path, "X_star");
  const std::vector<double> times = read_finite(path, "t").values;
  const pj::io::Array velocity = read_finite(path, "U_star");
  const pj::io::Array pressure = read_finite(path, "p_star");
  const pj::Index n = std::ssize(places.values) / 2;
  const pj::Index steps = std::ssize(times);
  using Shape = std::vector<pj::Index>;
  if (places.shape != Shape{n, 2} || velocity.shape != Shape{n, 2, steps} ||
      pressure.shape != Shape{n, steps}) {
    throw pj::FileError(path +
                        ": for N places and T times, 'X_star' must be N x 2, 'U_star' N x 2 x T "
                        "and 'p_star' N x T");
  }
  const auto put = [&](pj::Matrix& rows, pj::Index row, pj::Index i, pj::Index j) {
    rows.row(row) << places.values[2 * i], places.values[2 * i + 1], times[j],
        velocity.values[2 * i * steps + j], velocity.values[(2 * i + 1) * steps + j],
        pressure.values[i * steps + j];
  };
  FlowData data{pj::Matrix(std::min(flow_observations, n * steps), 6), pj::Matrix(n, 6)};
  const std::vector<pj::Index> order = pj::Random(seed).permutation(n * steps);
  for (pj::Index k = 0; k < data.observed.rows(); ++k)
    put(data.observed, k, order[k] / steps, order[k] % steps);
  for (pj::Index i = 0; i < n; ++i) put(data.snapshot, i, i, steps / 2);
  return data;
}

/// A folder with one table of x, y, t, u, v, p and one of x_test, y_test, …, p_test.
inline FlowData read_wake_tables(const std::string& folder) {
  FlowData data;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() != ".csv") continue;
    const pj::io::Table table = pj::io::read_table(entry.path());
    const std::vector<std::string> present = table.names();
    const bool test = std::ranges::any_of(
        present, [](const std::string& name) { return name.ends_with("_test"); });
    std::vector<std::string> names{"x", "y", "t", "u", "v", "p"};
    for (std::string& name : names) name += test ? "_test" : "";
    pj::Matrix& rows = test ? data.snapshot : data.observed;
    if (rows.size() > 0)
      throw pj::FileError(folder + ": two tables have a column '" + names[0] + "'; keep one");
    rows = table.matrix(names);
    if (!rows.allFinite())
      throw pj::FileError(entry.path().string() + ": not all numbers are finite");
  }
  if (data.observed.size() == 0 || data.snapshot.size() == 0) {
    throw pj::FileError(folder +
                        ": it needs one .csv file with the columns x, y, t, u, v, p, and one with "
                        "x_test, y_test and so on");
  }
  return data;
}

inline FlowData read_wake(const std::string& path, std::uint64_t seed) {
  if (std::filesystem::is_directory(path)) return read_wake_tables(path);
  if (path.ends_with(".csv"))
    return read_wake_tables(std::filesystem::absolute(path).parent_path().string());
  return read_wake_mat(path, seed);
}

}  // namespace examples
