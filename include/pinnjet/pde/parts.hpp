// How the work of one pass is cut up for several workers, whose speeds may differ and drift.
#pragma once

#include <pinnjet/core/error.hpp>

#include <algorithm>

namespace pinnjet::detail {

/// Rounds of one part for each worker. A round takes half of what is left, and the last takes all,
/// so a few parts keep every worker busy nearly to the end. Work counts points times components.
class Parts {
 public:
  Parts(Index work, int workers, Index most_rounds) : work_(work), workers_(workers) {
    constexpr Index least = 256;  // of a part: it repays clearing and adding one more gradient
    while (workers > 1 && rounds_ < most_rounds && (work >> rounds_) >= least * workers) ++rounds_;
  }

  /// For parts whose gradients each take that much memory.
  static Index most_rounds(Index bytes) { return std::clamp<Index>((2 << 20) / bytes, 1, 6); }

  int count() const { return rounds_ * workers_; }

  /// The work before a part; for `count()`, all of it.
  Index start(int part) const {
    const int round = part / workers_;
    const Index left = left_at(round);
    return work_ - left + (left - left_at(round + 1)) * (part % workers_) / workers_;
  }

 private:
  Index left_at(int round) const { return round < rounds_ ? work_ >> round : 0; }

  Index work_;
  int workers_;
  int rounds_ = 1;
};

}  // namespace pinnjet::detail
