// The size that a slab's errors in each output count against.
//
// It is the largest so far, since what is small now may grow; but no more than the output has over
// the whole span, if an earlier sweep has found that.
#pragma once

#include <pinnjet/adaptive/stepping/slab_solver.hpp>

#include <algorithm>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class Units {
 public:
  /// `known` may be empty. With `follows_troughs`, a unit falls again as its output does.
  Units(const Evolution& evolution, Numbers known, bool follows_troughs)
      : naturals(evolution.outputs),
        evolution_(evolution),
        known_(std::move(known)),
        follows_troughs_(follows_troughs),
        peaks_(evolution.outputs),
        squares_(peaks_) {}

  Numbers naturals;  // for each output, the largest size at which it has mattered to an equation

  /// An output that starts from nothing has no size of its own to be resolved to.
  void begin(const Sizes& start) {
    const double of_known = follows_troughs_ ? 0.1 : 1;
    for (std::size_t j = 0; j < known_.size(); ++j)
      peaks_[j] = start.whole[j] == 0 ? of_known * known_[j] : 0;
  }

  /// For a slab of these sizes.
  Numbers of(const StageSystem& system, const Sizes& sizes) const {
    constexpr double of_largest = 0.1;  // so that a thin layer counts by its height
    Numbers units;
    for (int j = 0; j < evolution_.outputs; ++j) {
      double own = std::max(sizes.whole[j], of_largest * sizes.largest[j]);
      if (!follows_troughs_ || own >= peaks_[j] || !has_risen_) own = std::max(own, peaks_[j]);
      if (!known_.empty()) own = std::min(own, known_[j]);
      if (evolution_.is_multiplier(j))
        own = std::max(own, sizes.whole[j]);  // whose errors have no memory
      units.push_back(std::max({own, threshold::least_natural_size * natural(system, sizes, j),
                                threshold::least_scale}));
    }
    return units;
  }

  /// After a slab that takes that share of the span.
  void accept(const StageSystem& system, const Sizes& sizes, double share) {
    for (int j = 0; j < evolution_.outputs; ++j) {
      has_risen_ = has_risen_ || sizes.whole[j] > peaks_[j];
      peaks_[j] = std::max(peaks_[j], sizes.whole[j]);
      squares_[j] += share * sizes.whole[j] * sizes.whole[j];
      naturals[j] += share * natural(system, sizes, j);
    }
  }

  /// Over the accepted slabs.
  double size(int output) const { return std::sqrt(squares_[output]); }

 private:
  /// A velocity across a flow matters to the constraint as much as the velocity along it.
  double natural(const StageSystem& system, const Sizes& sizes, int j) const {
    double most = system.couplings.natural(j, sizes.whole, j);
    for (int e = 0; e < evolution_.outputs; ++e) {
      if (evolution_.is_multiplier(e))
        most = std::max(most, system.couplings.natural(j, sizes.whole, e));
    }
    return most;
  }

  const Evolution& evolution_;
  Numbers known_;
  bool follows_troughs_, has_risen_ = false;
  Numbers peaks_, squares_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
