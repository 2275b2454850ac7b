// Where a slab of time ends: with a term, on a break in the data, or as an output passes a switch.
#pragma once

#include <pinnjet/adaptive/problem/switches.hpp>

#include <algorithm>
#include <optional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class SlabEnds {
 public:
  explicit SlabEnds(const Structure& structure)
      : structure_(structure), time_(structure.time), stops_(structure.features.edges(time_)) {
    if (stops_.size() > (structure.dimension == 1 ? most_in_time_alone : most_stops))
      stops_.clear();
    const Numbers& cuts = structure.cuts[time_];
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
    const double then =
        left < 1.1 * length ? goal : now + std::copysign(std::min(length, left / 2), goal - now);
    const std::span<const Break> breaks = breaks_in(now, then);
    if (breaks.empty()) return then;
    const double first = (goal > now ? breaks.front() : breaks.back()).position();
    const double last = (goal > now ? breaks.back() : breaks.front()).position();
    if (single_ > 0) return first;
    return then != goal && std::abs(last - now) > length / 3 ? last : then;
  }

  /// Where a slab over a few breaks has failed, the next ones end on every break, for longer each
  /// time.
  void reject(double now, double then) {
    event_.reset();
    const Index count = std::ssize(breaks_in(now, then));
    if (count > 0 && count <= few_breaks)
      single_ = backoff_ = std::min(2 * backoff_ + 1, longest_backoff);
  }

  void accept(const PiecewiseField& slab, double now, double then) {
    if (!breaks_in(now, then).empty()) backoff_ = 0;
    single_ = std::max(single_ - 1, 0);
    event_.reset();
    tries_ = 0;
    pushes_.assign(structure_.outputs, 0);
    if (structure_.dimension > 1 || structure_.switches.empty()) return;
    const Matrix ends = values_at(slab, std::array{Place{now}, Place{then}});
    for (const Switch& own : structure_.switches) {
      const double last = ends(1, own.output);
      if (std::abs(last - own.level) <= 2 * own.slack)
        pushes_[own.output] = std::copysign(100 * own.slack, last - ends(0, own.output));
    }
  }

  /// For equations in time alone. If so, the next slab ends there, which repeated fits make exact.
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

  /// A first guess on a switch would leave it to rounding which branch Newton's method starts on.
  void push_past_switch(Matrix& values) const {
    for (Index j = 0; j < std::ssize(pushes_); ++j) values(0, j) += pushes_[j];
  }

 private:
  /// Beyond so many jumps, the residuals choose among them.
  static constexpr std::size_t most_stops = 256, most_in_time_alone = 1 << 15;
  static constexpr int few_breaks = 4, longest_backoff = 64, most_tries = 20;

  std::span<const Break> breaks_in(double a, double b) const {
    return structure_.features.between(time_, std::min(a, b), std::max(a, b));
  }

  const Structure& structure_;
  int time_;
  Numbers stops_, pushes_;
  std::optional<double> event_;
  int single_ = 0, backoff_ = 0, tries_ = 0;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
