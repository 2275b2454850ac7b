// How `solve` shares out its seconds.
//
// Steps end early enough to leave time for the verdict. Both are planned from measured costs, and
// since a machine may slow down, either is abandoned if it would take the call too far over.
#pragma once

#include <pinnjet/core/deadline.hpp>
#include <pinnjet/solve/costs.hpp>

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

namespace pinnjet::detail {

class Budget {
 public:
  Budget(const Stopwatch& clock, double seconds) : clock_(clock), seconds_(seconds) {}

  /// How far from its seconds a call may end.
  double slack() const { return std::max(least_slack, share_of_slack * seconds_); }

  double elapsed() const { return clock_.seconds(); }

  /// With the time of the runs that this one resumes.
  double spent(const Training& training) const { return std::max(elapsed(), training.seconds()); }

  /// What is left for steps, by this call's own clock.
  double left() const { return seconds_ - reserved_ - elapsed(); }

  bool is_late(const Training& training) const { return spent(training) >= seconds_ - reserved_; }

  Deadline for_steps() const { return deadline(seconds_ - reserved_ + slack() / 2); }
  Deadline for_all() const { return deadline(end()); }

  /// Every rank must call it.
  bool affords(double seconds) const { return !on_any_rank(elapsed() + seconds > end()); }

  /// The most points of a term that a step takes. Levenberg–Marquardt needs about a hundred steps.
  /// But a step without plenty of residuals for each parameter overfits them, so to keep enough of
  /// them it makes do with fewer steps.
  PINNJET_ONCE Index batch(const Costs& costs) const {
    constexpr Index fewest = 32;
    constexpr double plenty = 4, usual_steps = 100, fewest_steps = 25;
    Index most = costs.most_points();
    const auto is_slow = [&] {
      const double steps =
          costs.residuals_per_parameter(most) > plenty ? usual_steps : fewest_steps;
      return costs.step(most) > std::max(seconds_ / steps, slack() / 10);
    };
    while (most > fewest && is_slow()) most -= most / 8;
    return most;
  }

  /// Whether there is time to evaluate the terms on fresh points for the report.
  bool validates(const Costs& costs) const { return costs.validation() <= slack() / 2; }

  /// A verdict that would take much over a third of the time is done without. One on more points is
  /// often not needed, and so may mostly use the slack.
  PINNJET_ONCE void reserve(const Costs& costs, Index batch, bool has_energy) {
    reserved_ = costs.pass(batch) + (validates(costs) ? costs.validation() : 0);
    reserved_ += (has_energy ? 3 * costs.pass(batch) : costs.step(batch)) / 2;  // the step in hand
    if (has_energy) return;
    const double verdict = costs.verdict(batch, 1);
    if (verdict > seconds_ / 3 + slack() / 3) return;
    reserved_ += std::min(verdict, seconds_ / 3);
    if (const double dense = costs.verdict(batch, dense_survey); dense <= slack())
      reserved_ += dense / 2;
  }

 private:
  static constexpr double least_slack = 0.5, share_of_slack = 0.1, usable_slack = 0.6;

  /// The rest of the slack is for what cannot be abandoned, such as a factorisation.
  double end() const { return seconds_ + usable_slack * slack(); }

  /// Ranks would pass a deadline at different places, so they go by the plan alone.
  Deadline deadline(double seconds) const {
    return ranks().size > 1 ? Deadline{} : Deadline{&clock_, seconds};
  }

  const Stopwatch& clock_;
  double seconds_;
  double reserved_ = 0;
};

/// An optimiser that abandons a step at a deadline.
class TimedStepper final : public Stepper {
 public:
  TimedStepper(std::unique_ptr<Stepper> inner, LossBase& loss, const Deadline& deadline)
      : inner_(std::move(inner)), loss_(loss), deadline_(deadline) {}

  std::string name() const override { return inner_->name(); }
  void restart() override { inner_->restart(); }
  void visit(const StateVisitor& visitor) override { inner_->visit(visitor); }

  void step() override {
    loss_.deadline = deadline_;
    try {
      inner_->step();
    } catch (const Overdue&) {
      overdue_ = true;
    }
    loss_.deadline = {};
  }

  Outcome poll() override {
    return std::exchange(overdue_, false) ? Outcome{Stop::seconds, "the time is up", 1}
                                          : inner_->poll();
  }

 private:
  std::unique_ptr<Stepper> inner_;
  LossBase& loss_;
  Deadline deadline_;
  bool overdue_ = false;
};

}  // namespace pinnjet::detail
