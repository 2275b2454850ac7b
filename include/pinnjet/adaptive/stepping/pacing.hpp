// The tolerance at which the rest of a sweep would end in time, by what its slabs have cost so far.
#pragma once

#include <pinnjet/adaptive/evolution/evolution.hpp>

#include <algorithm>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class Pacing {
 public:
  /// `end` is on the workers' clock. `before` tells where the work lies, unless it is null.
  Pacing(const Evolution& evolution, const Workers& workers, double wanted, double loosest,
         double end, const History* before)
      : tolerance(wanted),
        evolution_(evolution),
        workers_(workers),
        wanted_(wanted),
        loosest_(loosest),
        end_(end),
        before_(before) {}

  double tolerance;

  /// Whether even the loosest tolerance leaves no time to reject a slab.
  bool is_desperate() const { return affordable_ > hopeless * loosest_; }

  /// Sets the tolerance, once the march has reached `now`. Returns whether that is looser.
  bool loosens(double now) {
    constexpr double power = 0.7;  // a slab costs about as one over its tolerance to this
    constexpr double most = 2;     // of the factor on the tolerance
    const double free_share =
        before_ != nullptr ? 0.05 : 0.3;  // for a sudden start, or a poor forecast
    const double clock = workers_.elapsed(), done = share_of_work(now), last = tolerance;
    cost_ += (clock - std::exchange(clock_, clock)) * std::pow(tolerance, power);
    affordable_ = std::pow(cost_ * (1 - done) / (done + free_share) / std::max(end_ - clock, tiny),
                           1 / power);
    tolerance = std::clamp(std::clamp(affordable_, last / most, last * most), wanted_, loosest_);
    return tolerance > last;
  }

 private:
  static constexpr double hopeless = 3;

  double share_of_work(double now) const {
    if (before_ == nullptr) return std::abs(now - evolution_.start) / evolution_.slicer.span();
    double passed = 0, all = 0;
    for (const History::Slab& slab : before_->slabs) {
      const double share = std::clamp((now - slab.from) / (slab.to - slab.from), 0.0, 1.0);
      passed += static_cast<double>(slab.weights.size()) *
                (evolution_.direction() > 0 ? share : 1 - share);
      all += static_cast<double>(slab.weights.size());
    }
    return std::min(passed / all, 1.0);
  }

  const Evolution& evolution_;
  const Workers& workers_;
  double wanted_, loosest_, end_;
  const History* before_;
  double clock_ = workers_.elapsed();
  double cost_ = 0;  // so far, in seconds at a tolerance of 1
  double affordable_ = 0;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
