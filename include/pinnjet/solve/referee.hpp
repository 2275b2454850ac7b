// The callback that puts the verdict of `solve` into its report.
#pragma once

#include <pinnjet/solve/budget.hpp>
#include <pinnjet/solve/field.hpp>
#include <pinnjet/solve/verdict.hpp>

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace pinnjet::detail {

/// It also counts the set-up as training time, and tells the loop when that is up.
template <Backend B>
class Referee {
 public:
  using Examine = std::function<Verdict(const Training&, double alarm)>;

  Referee(const UnknownSet& unknowns, Examine examine, std::function<State(State)> upgrade,
          const Budget& budget, double tolerance, std::vector<std::string> remedies)
      : unknowns_(unknowns),
        examine_(std::move(examine)),
        upgrade_(std::move(upgrade)),
        budget_(budget),
        tolerance_(tolerance),
        remedies_(std::move(remedies)) {}

  /// Has the last word on a report and its warning.
  std::function<std::string(Report&, std::string)> review;

  void start(Training& training) {
    charge(training, budget_.elapsed());
    attach(training,
           {[this, &training](Report& report) { return review(report, judge(training, report)); },
            [this, &training](const State& saved) {
              return upgrade_(with_smoothness(saved, training.save()));
            },
            [this, &training] { return budget_.is_late(training); }});
  }

  Verdict examine(const Training& training) const { return examine_(training, Verdict::alarm); }

  /// For the report of a run that ends at this step.
  void keep(const Verdict& verdict) { kept_ = verdict; }

 private:
  PINNJET_COLD std::string judge(Training& training, Report& report) const {
    const Stopwatch clock;
    const Verdict verdict = kept_ ? *kept_ : examine_(training, Verdict::early_alarm);
    charge(training, clock.seconds());
    charge(training, budget_.spent(training) - training.seconds());
    report.seconds = training.seconds();
    report.error = verdict.error;
    for (std::size_t k = 0; k < verdict.noise.size(); ++k) report.terms[k].noise = verdict.noise[k];
    report.correlations = estimate_unknowns(unknowns_, verdict.covariance, report.unknowns);
    if (report.reason == Stop::converged && !verdict.doubt.empty()) {
      report.reason = Stop::stalled;
      report.message = "the gradient of the loss is zero";
    }
    if (verdict.doubt.empty()) {
      if (verdict.noisiest.empty() || verdict.error <= std::max(Verdict::alarm, tolerance_))
        return "";
      return text("the readings' noise limits ", verdict.noisiest,
                  ": its relative error is estimated at ", roughly(verdict.error),
                  "; take more or better readings");
    }
    const bool late = report.reason == Stop::seconds;
    return text(late ? "the time ran out, and " : "", "the answer may be wrong: ", verdict.doubt,
                verdict.curable ? "; try " + advice(late) : "");
  }

  PINNJET_COLD std::string advice(bool late) const {
    std::vector<std::string> all = remedies_;
    if (late) all.insert(all.begin(), "more seconds");
    std::string words = all[0];
    for (std::size_t i = 1; i < all.size(); ++i)
      words += (i + 1 < all.size() ? ", " : ", or ") + all[i];
    return words;
  }

  const UnknownSet& unknowns_;
  Examine examine_;
  std::function<State(State)> upgrade_;
  const Budget& budget_;
  double tolerance_;
  std::vector<std::string> remedies_;  // for a curable doubt, besides time
  std::optional<Verdict> kept_;
};

}  // namespace pinnjet::detail
