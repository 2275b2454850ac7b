// Where a slab of time ends: with a term, on a break in the data, or as an output passes a switch.
#pragma once

#include <pinnjet/adaptive/problem/switches.hpp>

#include <algorithm>
#include <optional>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class SlabEnds {
 public:
  explicit SlabEnds(const Structure& structure)
      : structure_(structure), time_(structure.time), stops_(structure.features.edges(time_)) {
    if (stops_.size() > (structure.dimension == 1 ? most_in_time_alone : most_stops))
      stops_.clear();
    const Numbers& cuts = structure.cuts[time_];
    stops_.insert(stops_.end(), structure.stops.begin(), structure.stops.end());
    std::erase_if(stops_, [&](double stop) {
      return std::any_of(cuts.begin(), cuts.end(), [&](double cut) {
        return std::abs(cut - stop) <= structure.features.margin(time_);
      });
    });
    stops_.insert(stops_.end(), cuts.begin(), cuts.end());
    std::sort(stops_.begin(), stops_.end());
  }

  /// The end of a slab from `now` towards `goal` of about that length. It leaves no sliver.
  double next(double now, double length, double goal) const {
    if (event_) return *event_;
    const double margin = structure_.features.margin(time_);
    const auto stop = goal > now ? std::upper_bound(stops_.begin(), stops_.end(), now + margin)
                                 : std::lower_bound(stops_.begin(), stops_.end(), now - margin) - 1;
    if (std::abs(goal - now) > margin) goal = *stop;
    const double left = std::abs(goal - now);
    const double then = left < stretch * length
                            ? goal
                            : now + std::copysign(std::min(length, left / 2), goal - now);
    const std::span<const Break> breaks = breaks_in(now, then);
    if (breaks.empty() || single_ == 0) return then;
    return (goal > now ? breaks.front() : breaks.back()).position();
  }

  /// After a slab across a few breaks has failed, the next `single_` slabs stop at every break.
  /// That number doubles with each failure.
  void reject(double now, double then) {
    event_.reset();
    const Index count = std::ssize(breaks_in(now, then));
    if (count > 0 && count <= few_breaks)
      single_ = backoff_ = std::min(2 * backoff_ + 1, longest_backoff);
  }

  void accept(double now, double then) {
    if (!breaks_in(now, then).empty()) backoff_ = 0;
    single_ = std::max(single_ - 1, 0);
    event_.reset();
    tries_ = 0;
  }

  /// Whether the solution of an ODE passes a switch within the slab. If so, the slab is tried again
  /// up to that event, and repeated fits make the event exact.
  bool passes_switch(const PiecewiseField& slab, double now, double then) {
    if (structure_.dimension > 1 || tries_ >= most_tries) return false;
    double first = 1;
    for (const Switch& own : structure_.switches) {
      first = std::min(first,
                       crossing(slab, own.output, own.level, own.slack, {now}, {then}).value_or(1));
    }
    if (first == 1 || first * std::abs(then - now) < structure_.features.margin(time_))
      return false;
    event_ = now + first * (then - now);
    ++tries_;
    return true;
  }

 private:
  static constexpr double stretch = 1.1;  // by which a slab may grow to reach a stop
  /// Beyond so many jumps, the residuals choose among them.
  static constexpr std::size_t most_stops = 256, most_in_time_alone = 1 << 15;
  static constexpr int few_breaks = 4, longest_backoff = 64, most_tries = 20;

  std::span<const Break> breaks_in(double a, double b) const {
    return structure_.features.between(time_, std::min(a, b), std::max(a, b));
  }

  const Structure& structure_;
  int time_;
  Numbers stops_;
  std::optional<double> event_;
  int single_ = 0, backoff_ = 0, tries_ = 0;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
