// Learning-rate schedules. They are plain data, so that a GPU can follow one by itself.
#pragma once

#include <pinnjet/core/error.hpp>

#include <cmath>

namespace pinnjet {

/// A factor on the rate, as a function of the number of steps already taken.
struct Schedule {
  enum class Decay { none, exponential, staircase, cosine };

  Decay decay = Decay::none;
  Index steps = 1;    ///< the length of the decay
  double factor = 1;  ///< what is left of the rate after `steps`
  Index warmup = 0;   ///< the rate first rises linearly over this many steps

  [[nodiscard]] Schedule after_warmup(Index length) const { return {decay, steps, factor, length}; }

  void validate() const {
    detail::require_at_least("Schedule: steps", steps, 1);
    detail::require_at_least("Schedule: warmup", warmup, 0);
    detail::require_non_negative("Schedule: factor", factor);
  }

  PINNJET_HD double operator()(Index taken) const {
    if (taken < warmup) return static_cast<double>(taken + 1) / static_cast<double>(warmup);
    const double phase = static_cast<double>(taken - warmup) / static_cast<double>(steps);
    if (decay == Decay::exponential) return std::pow(factor, phase);
    if (decay == Decay::staircase) return std::pow(factor, std::floor(phase));
    if (decay == Decay::none) return 1;
    return phase >= 1 ? factor : factor + (1 - factor) * (1 + std::cos(pi<> * phase)) / 2;
  }
};

/// Falls smoothly, by `factor` every `steps`.
inline Schedule exponential_decay(Index steps, double factor) {
  return {Schedule::Decay::exponential, steps, factor};
}

/// Drops by `factor` after every `steps`.
inline Schedule step_decay(Index steps, double factor) {
  return {Schedule::Decay::staircase, steps, factor};
}

/// Falls to `factor` along half a cosine of length `steps`, and stays there.
inline Schedule cosine_decay(Index steps, double factor = 0) {
  return {Schedule::Decay::cosine, steps, factor};
}

}  // namespace pinnjet
