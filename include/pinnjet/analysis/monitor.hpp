// A callback that records any diagnostic along training.
#pragma once

#include <pinnjet/train/training.hpp>

#include <concepts>
#include <utility>
#include <vector>

namespace pinnjet::detail {

template <class F>
auto evaluate_diagnostic(F& diagnostic, Training& training) {
  if constexpr (std::invocable<F&>) {
    return diagnostic();
  } else {
    return diagnostic(training);
  }
}

template <class F>
using DiagnosticValue =
    decltype(evaluate_diagnostic(std::declval<F&>(), std::declval<Training&>()));

}  // namespace pinnjet::detail

namespace pinnjet::analysis {

/// A function of nothing, or of the `Training&`, that returns what is to be recorded.
template <class F>
concept Diagnostic = (std::invocable<F&> ||
                      std::invocable<F&, Training&>)&&std::movable<detail::DiagnosticValue<F>>;

/// Evaluates a diagnostic at the start, after every `period` steps and at the end.
///
///   Monitor slope(100, [&] { return lipschitz_constant(net, points); });
///   train(net, problem, Adam{}, {}, slope);
///   // slope.values()[k] belongs to step slope.steps()[k]
template <Diagnostic F>
class Monitor {
 public:
  using Value = detail::DiagnosticValue<F>;

  Monitor(Index period, F diagnostic) : period_(period), diagnostic_(std::move(diagnostic)) {
    detail::require_at_least("Monitor: period", period, 1);
  }

  /// Of the latest run.
  const std::vector<Index>& steps() const& { return steps_; }
  std::vector<Index> steps() const&& { return steps_; }
  const std::vector<Value>& values() const& { return values_; }
  std::vector<Value> values() const&& { return values_; }

  void start(Training& /*training*/) {
    steps_.clear();
    values_.clear();
  }

  bool due(Index step) const { return step % period_ == 0; }

  void operator()(Training& training) {
    if (!steps_.empty() && steps_.back() == training.step()) return;
    values_.push_back(detail::evaluate_diagnostic(diagnostic_, training));
    steps_.push_back(training.step());
  }

  /// A diagnostic that threw on a failed run's weights would cost the report that explains it.
  void finish(Training& training, const Report& report) {
    if (report.reason != Stop::non_finite) (*this)(training);
  }

 private:
  Index period_;
  F diagnostic_;
  std::vector<Index> steps_;
  std::vector<Value> values_;
};

}  // namespace pinnjet::analysis
