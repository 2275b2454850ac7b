// A callback that lowers the learning rate as a run uses up its steps or its seconds.
#pragma once

#include <pinnjet/core/ranks.hpp>
#include <pinnjet/train/training.hpp>

#include <algorithm>
#include <array>
#include <cmath>

namespace pinnjet {

/// The rate rises over the first `warmup` of the run, and is then (1 − progress)^power of itself.
struct RateDecay {
  double warmup = 0.02;
  double power = 2;
  Index every = 10;

  void start(Training& training) const {
    checks::require_fraction("RateDecay: warmup", warmup);
    detail::require_positive("RateDecay: power", power);
    detail::require_at_least("RateDecay: every", every, 1);
    detail::require(training.options().steps < unlimited || training.options().seconds,
                    "RateDecay needs a run with a limit on its steps or its seconds");
  }

  bool due(Index step) const { return step % every == 0; }

  void prepare(Training& training) const {
    const TrainOptions& limits = training.options();
    std::array clock{training.seconds() / ranks().size};  // all ranks must take the same step
    if (ranks().size > 1) detail::transport.sum(clock);
    const double by_steps =
        (static_cast<double>(training.step()) + 0.5) / static_cast<double>(limits.steps);
    const double progress =
        std::min(std::max(by_steps, limits.seconds ? clock[0] / *limits.seconds : 0), 1.0);
    training.set_rate_factor(
        std::min(warmup > 0 ? progress / warmup : 1, std::pow(1 - progress, power)));
  }
};

}  // namespace pinnjet
