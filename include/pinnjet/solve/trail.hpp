// Earlier states of a run, which show how its error follows its residuals.
//
// The verdict's bound is for the worst residuals of their size, and those that training leaves are
// far from the worst. A state whose residuals were some times larger lies about its own error from
// the answer. That error, scaled down as the residuals have been, is a sharper estimate.
#pragma once

#include <pinnjet/solve/variation.hpp>
#include <pinnjet/train/training.hpp>

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

namespace pinnjet::detail {

/// As a callback, it keeps the network's parameters some dozens of times in a run.
template <Backend B>
class Trail {
 public:
  explicit Trail(const InUnits<B>& net) : net_(net) {}

  bool due(Index step) const { return step >= next_; }

  void operator()(Training& training) {
    constexpr Index gaps = 16;  // each is this share of the steps so far
    states_.push_back(net_.parameters());
    next_ = training.step() + 1 + training.step() / gaps;
  }

  /// The relative error of the worst output at `domain`, if some states tell it. `judged` has the
  /// answer, and gets it back.
  PINNJET_COLD std::optional<double> estimate(Variation<B>& judged, const Matrix& domain,
                                              const Compute& compute) const {
    const Parameters<double> answer = judged.net.parameters();
    const Matrix u = judged.net.predict(domain, compute);
    const double last = loss_at(judged, answer);
    double worst = 0;
    int used = 0;
    for (Index back = 1; back <= std::ssize(states_) && used < enough; back += 1 + back / 2) {
      const double fall = loss_at(judged, states_.end()[-back]) / last;
      if (!is_finite(fall) || fall < least_fall) continue;
      ++used;
      const Matrix v = judged.net.predict(domain, compute);
      for (Index j = 0; j < u.cols(); ++j)
        worst = std::max(worst, (u.col(j) - v.col(j)).norm() / u.col(j).norm() / std::sqrt(fall));
    }
    loss_at(judged, answer);
    if (used < enough || !is_finite(worst)) return {};
    return safety * worst;
  }

 private:
  static constexpr int enough = 3;
  static constexpr double least_fall = 4, safety = 3;

  static double loss_at(Variation<B>& judged, const Parameters<double>& state) {
    judged.net.parameters() = state;
    judged.loss->absorb();
    judged.loss->refresh();
    return judged.loss->collect();
  }

  const InUnits<B>& net_;
  std::vector<Parameters<double>> states_;
  Index next_ = 0;
};

}  // namespace pinnjet::detail
