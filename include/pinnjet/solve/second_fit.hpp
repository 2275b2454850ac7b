// The verdict on an energy, which leaves no residual to go by.
//
// A second network is fitted on another draw, with conditions that weigh ten times as much, since a
// penalty lets them give way. The estimate is the distance between the two.
#pragma once

#include <pinnjet/optim/broyden.hpp>
#include <pinnjet/solve/budget.hpp>
#include <pinnjet/solve/verdict.hpp>

#include <algorithm>
#include <limits>
#include <memory>
#include <span>

namespace pinnjet::detail {

/// As a callback, it makes that fit once half of the time is spent. The first fit then goes on with
/// whatever time the second has left.
template <Backend B>
class SecondFit {
 public:
  SecondFit(const InUnits<B>& start, const Variations<B>& variations, const Budget& budget,
            const Costs& costs)
      : start_(start), variations_(variations), budget_(budget), overhead_(costs.idle_run()) {}

  void operator()(Training& training) {
    if (second_ || !on_any_rank(budget_.spent(training) > *training.options().seconds / 2)) return;
    const Stopwatch clock;
    fit(training);
    charge(training, clock.seconds());
  }

  PINNJET_COLD Verdict compare(const InUnits<B>& net, const Training& training) {
    if (!second_) fit(training);
    if (!second_) return Verdict::too_late();
    const Matrix domain = points_of(*second_->loss, pool_size(true), true);
    const Matrix u = net.predict(domain, variations_.compute);
    const Matrix v = second_->net.predict(domain, variations_.compute);
    double error = 0;
    for (Index j = 0; j < u.cols(); ++j) {
      const double distance = (u.col(j) - v.col(j)).norm() / u.col(j).norm();
      if (!is_finite(distance)) return {.doubt = "it cannot be compared with a second fit"};
      error = std::max(error, distance);
    }
    if (error <= Verdict::alarm) return {error};
    return {error,
            text("a second fit, with conditions that weigh ten times as much, differs from it by ",
                 roughly(error), " of its size"),
            true};
  }

 private:
  static constexpr double stiffening = 10;

  PINNJET_COLD void fit(const Training& training) {
    if (!budget_.affords(overhead_)) return;
    const TrainOptions& first = training.options();
    second_ = variations_.make(start_, first.seed + 1, [](int /*k*/, TermSpec& spec) {
      if (spec.reduction != Reduction::energy) spec.weight *= stiffening;
    });
    Loss<double, B>& loss = *second_->loss;
    loss.deadline = {};
    const double seconds = std::max(std::min(budget_.left() - overhead_, *first.seconds / 2),
                                    std::numeric_limits<double>::min());
    TimedStepper stepper(SelfScaledBroyden{}.start(loss), loss, budget_.for_steps());
    const auto heed = [](Training& second) {
      if (interrupted()) second.stop();
    };
    Hook hook = hook_for(heed);
    run_steps_aside(loss, stepper,
                    {.steps = 2 * training.step(),
                     .seconds = seconds,
                     .seed = first.seed,
                     .validate = false,
                     .quiet = true},
                    std::span(&hook, 1));
  }

  InUnits<B> start_;
  const Variations<B>& variations_;
  const Budget& budget_;
  double overhead_;  // the seconds of a fit without steps
  std::unique_ptr<Variation<B>> second_;
};

}  // namespace pinnjet::detail
