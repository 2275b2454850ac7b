// A callback that moves a term's points to where its residual is large.
#pragma once

#include <pinnjet/train/training.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

namespace pinnjet {

/// Residual-based adaptive distribution (Wu, Zhu, Tan, Kartha and Lu, 2023). Draws the points anew
/// from uniform candidates, with a density proportional to |r|^power / mean(|r|^power) + floor.
struct AdaptiveResampling {
  std::string term{};
  Index every = 100;
  double power = 1;
  double floor = 1;
  int candidates = 10;  ///< for each point

  PINNJET_ONCE void start(Training& training) const {
    training.fresh_points(term, 1);  // a term without a region is refused before any work
    for (const TermLoss& other : training.terms()) {
      detail::require(other.name != term || other.squared, "AdaptiveResampling: term '", term,
                      "' is an integral, which needs evenly spread points; use resampled()");
    }
    detail::require_at_least("AdaptiveResampling: every", every, 1);
    detail::require_positive("AdaptiveResampling: power", power);
    detail::require_non_negative("AdaptiveResampling: floor", floor);
    detail::require_at_least("AdaptiveResampling: candidates", candidates, 2);
  }

  bool due(Index step) const { return step > 0 && step % every == 0; }

  PINNJET_ONCE void prepare(Training& training) const {
    const Index count = training.points(term).size();
    const Points pool = training.fresh_points(term, candidates * count);
    Vector keys = training.point_losses(term, pool);
    double mean = 0;
    for (double& key : keys) {
      key = detail::is_finite(key) ? std::pow(std::abs(key), power / 2) : -1;
      mean += std::max(key, 0.0) / static_cast<double>(pool.size());
    }
    // The smallest of exponential numbers, each over its weight, are a weighted sample without
    // replacement (Efraimidis and Spirakis, 2006). Where the residual is undefined comes last.
    Random random = training.random(term);
    for (double& key : keys) {
      const double weight = key < 0 ? 0 : mean > 0 ? key / mean + floor : 1;
      key = -std::log(1 - random.uniform()) / std::max(weight, 1e-300);
    }
    std::vector<Index> rows(pool.size());
    std::iota(rows.begin(), rows.end(), 0);
    std::partial_sort(rows.begin(), rows.begin() + count, rows.end(),
                      [&](Index a, Index b) { return keys[a] < keys[b]; });
    rows.resize(count);
    training.set_points(term, pool.select(rows));
  }
};

}  // namespace pinnjet
