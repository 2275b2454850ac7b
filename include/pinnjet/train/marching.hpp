// Solving a long time span as a chain of short ones.
#pragma once

#include <pinnjet/geometry/sampler.hpp>
#include <pinnjet/nn/network.hpp>

#include <algorithm>
#include <concepts>
#include <utility>
#include <vector>

namespace pinnjet {

template <Network Net>
struct Window {
  int index = 0;
  double begin = 0;
  double end = 0;
  const Net* previous = nullptr;  ///< the network of the window before; null in the first
};

/// One network for each window.
template <Network Net>
class Marched {
 public:
  Marched(int axis, std::vector<double> times, std::vector<Net> networks)
      : axis_(axis), times_(std::move(times)), networks_(std::move(networks)) {}

  const std::vector<Net>& networks() const& { return networks_; }
  std::vector<Net> networks() const&& { return networks_; }

  /// Each point goes to its window's network; those outside the span go to the nearest.
  Matrix predict(const Sampler& where, const Compute& compute = {}) const {
    const Points points = where.points();
    detail::require(axis_ < points.dimension(), "predict: time is axis ", axis_,
                    " but the points have ", points.dimension(), " coordinates");
    std::vector<std::vector<Index>> rows(networks_.size());
    const auto inner = times_.begin() + 1;
    for (Index i = 0; i < points.size(); ++i) {
      rows[std::lower_bound(inner, times_.end() - 1, points.coordinates(i, axis_)) - inner]
          .push_back(i);
    }
    Matrix result(points.size(), networks_.front().outputs());
    for (std::size_t k = 0; k < rows.size(); ++k) {
      if (rows[k].empty()) continue;
      const Matrix part = networks_[k].predict(points.select(rows[k]), compute);
      for (Index j = 0; j < part.cols(); ++j) {
        for (Index i = 0; i < part.rows(); ++i) result(rows[k][i], j) = part(i, j);
      }
    }
    return result;
  }

 private:
  int axis_;
  std::vector<double> times_;
  std::vector<Net> networks_;
};

/// Calls `solve(net, window)` between each two `times`, each time from the weights that the window
/// before ended with. `values_of(*window.previous)` is the next initial condition.
template <Network Net, std::invocable<Net&, const Window<Net>&> Solve>
Marched<Net> march(Net net, int axis, const std::vector<double>& times, Solve solve) {
  detail::require(axis >= 0 && axis < net.inputs(), "march: the axis is ", axis,
                  " but the network takes ", net.inputs(), " coordinates");
  detail::require(times.size() >= 2, "march: there are ", times.size(),
                  " times; at least the start and the end are needed");
  for (std::size_t k = 1; k < times.size(); ++k) {
    detail::require(times[k - 1] < times[k], "march: time ", times[k], " follows ", times[k - 1],
                    "; they must increase");
  }
  std::vector<Net> networks;
  for (int k = 0; k + 1 < std::ssize(times); ++k) {
    solve(net, Window<Net>{k, times[k], times[k + 1], k == 0 ? nullptr : &networks.back()});
    networks.push_back(net);
  }
  return {axis, times, std::move(networks)};
}

}  // namespace pinnjet
