// The definitions for loop.hpp.
#pragma once

#include <pinnjet/backend/cpu/resources.hpp>
#include <pinnjet/train/loop.hpp>
#include <pinnjet/train/optimization.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>

namespace pinnjet::detail {

/// The median of a stream, from an evenly thinned sample of fixed size.
class StreamMedian {
 public:
  StreamMedian() { kept_.reserve(capacity); }

  void add(double value) {
    if (seen_++ % stride_ != 0) return;
    kept_.push_back(value);
    if (kept_.size() < capacity) return;
    for (std::size_t i = 0; i < capacity / 2; ++i) kept_[i] = kept_[2 * i];
    kept_.resize(capacity / 2);
    stride_ *= 2;
  }

  double median() {
    if (kept_.empty()) return 0;
    const auto middle = kept_.begin() + std::ssize(kept_) / 2;
    std::nth_element(kept_.begin(), middle, kept_.end());
    return *middle;
  }

 private:
  static constexpr std::size_t capacity = 2048;
  std::vector<double> kept_;
  Index seen_ = 0;
  Index stride_ = 1;
};

class Loop {
  using Clock = std::chrono::steady_clock;

 public:
  PINNJET_COLD Loop(Process& process, const TrainOptions& options, std::span<Hook> hooks)
      : run_(process, options), process_(process), hooks_(hooks) {
    require_at_least("TrainOptions: steps", options.steps, 0);
    if (options.seconds) require_positive("TrainOptions: seconds", *options.seconds);
    if (options.target_loss) require_finite("TrainOptions: target_loss", *options.target_loss);
  }

  PINNJET_COLD Report run() {
    if (retries_interrupted_run()) clear_interrupt();
    if (any_rank_interrupted()) return decline();
    advise();
    if (!std::all_of(hooks_.begin(), hooks_.end(), [](const Hook& hook) { return hook.is_own; }))
      run_.signatures_.begin();
    return train();
  }

  /// Whether or not an earlier run was interrupted.
  PINNJET_COLD Report train() {
    for (const Hook& hook : hooks_) {
      if (hook.start != nullptr) hook.start(hook.object, run_);
    }
    process_.absorb();
    const auto counters = options().seed + 7 * static_cast<std::uint64_t>(options().steps) +
                          131 * static_cast<std::uint64_t>(run_.step_);
    if (ranks().size > 1) process_.join_ranks(counters);
    // A run that has ended before, and is now resumed, must not take a step while ranks vote.
    process_.vote(is_late() ? late : 0);
    run_.changed_ = true;
    if (catch_up()) {
      mark_due();
      try {
        while (observe() && go_on()) stride();
      } catch (...) {
        keep_progress();
        throw;
      }
    }
    return finish();
  }

 private:
  /// Each vote outweighs those of a lesser kind from all ranks together.
  static constexpr double late = 1, request = 1 << 24, interrupt = request * request;

  const TrainOptions& options() const { return run_.options_; }
  bool is_late() const {
    if (run_.solver_.is_late) return run_.solver_.is_late();
    return options().seconds && run_.seconds_ >= *options().seconds;
  }

  PINNJET_COLD bool retries_interrupted_run() const {
    const std::size_t run = interrupted_run.exchange(0);
    return run != 0 && std::any_of(hooks_.begin(), hooks_.end(), [&](const Hook& hook) {
             return hook.resumed_run != nullptr && hook.resumed_run(hook.object, options()) == run;
           });
  }

  /// It is also where ranks wait for one another.
  PINNJET_COLD static bool any_rank_interrupted() {
    const bool any = on_any_rank(interrupted());
    if (any) interrupt_seen = true;
    return any;
  }

  /// This run may well start from the unfinished weights of the one that was interrupted. No
  /// callback is called, so that nothing is written.
  PINNJET_COLD Report decline() {
    end(Stop::requested, "interrupted in an earlier run, so this one has not trained");
    warn(report_.message);
    summarise();
    return report_;
  }

  PINNJET_COLD bool end(Stop reason, std::string message) {
    report_.reason = reason;
    report_.message = std::move(message);
    return false;
  }

  bool mark_due() {
    bool any = false;
    for (Hook& hook : hooks_) {
      hook.is_due = (hook.watch != nullptr || hook.prepare != nullptr) &&
                    (hook.due == nullptr || hook.due(hook.object, run_.step_));
      any = any || hook.is_due;
    }
    return any;
  }

  /// Calls one member of each callback that is due, with the parameters on the host.
  void call(void (*Hook::*member)(void*, Training&)) {
    bool called = false;
    for (const Hook& hook : hooks_) {
      if (!hook.is_due || hook.*member == nullptr) continue;
      if (!std::exchange(called, true)) process_.publish();
      (hook.*member)(hook.object, run_);
      run_.changed_ = process_.absorb() || run_.changed_;
    }
  }

  /// Waits for the optimiser. Whether it can go on.
  bool poll() {
    Outcome outcome = process_.poll();
    run_.step_ -= outcome.steps_undone;
    run_.total_ = process_.loss(false);
    return outcome.reason == Stop::running || end(outcome.reason, std::move(outcome.message));
  }

  /// Evaluates again if a callback changed anything.
  bool catch_up() {
    if (!std::exchange(run_.changed_, false)) return true;
    process_.restart();
    return poll();
  }

  bool concluded() const { return run_.conclusion_.reason != Stop::running; }

  bool observe() {
    if (report_.reason != Stop::running) return false;
    // A saved state is from after the callbacks of its step.
    if (!std::exchange(run_.restored_, false) && !concluded()) call(&Hook::watch);
    return true;
  }

  /// Clocks and callbacks differ between ranks, so those reasons are put to a vote.
  bool go_on() {
    if (concluded()) return end(run_.conclusion_.reason, run_.conclusion_.message);
    if (options().target_loss && run_.total_ <= *options().target_loss) {
      return end(Stop::loss_reached, text("the loss reached ", *options().target_loss));
    }
    if (run_.step_ >= options().steps) return end(Stop::steps, "all steps were taken");
    const double votes = process_.vote(run_.request_ ? (interrupted() ? interrupt : request)
                                       : is_late()   ? late
                                                     : 0);
    if (votes >= interrupt) interrupt_seen = true;
    if (votes >= request) {
      const char* other =
          votes >= interrupt ? "interrupted on another rank" : "another rank asked to stop";
      return end(Stop::requested, run_.request_.value_or(other));
    }
    return votes == 0 || end(Stop::seconds, "the time is up");
  }

  /// Takes steps until the host has a reason to look.
  void stride() {
    const Clock::time_point began = Clock::now();
    const Index first = run_.step_;
    const Index last = std::min(first + process_.steps_ahead(), options().steps);
    do {
      if (process_.redraw(run_.step_)) run_.changed_ = true;
      call(&Hook::prepare);
      if (!catch_up()) return;
      process_.step();
      ++run_.step_;
    } while (!mark_due() && run_.step_ < last);
    const auto steps = static_cast<double>(run_.step_ - first);
    poll();
    const double seconds = std::chrono::duration<double>(Clock::now() - began).count();
    run_.seconds_ += seconds;
    pace_.add(1e3 * seconds / steps);
  }

  /// An exception must not cost the steps taken so far.
  void keep_progress() noexcept {
    try {
      process_.poll();
      process_.publish();
    } catch (const Error&) {  // the backend itself has failed; the first error says how
    }
  }

  /// After the optimiser has gone back to the last good point.
  PINNJET_COLD std::string cause_of_failure() {
    std::string cause = "the loss is not finite";
    for (const TermLoss& term : terms_.terms()) {
      if (is_finite(term.loss)) continue;
      cause = text("the loss of term '", term.name, "' is ", term.loss);
      break;
    }
    if (!is_finite(process_.loss(true))) return cause + "; the weights are as they were before it";
    for (int k = 0; k < std::ssize(terms_.terms()); ++k) {
      const Vector gradient = run_.gradient(terms_.terms()[k].name);
      if (std::all_of(gradient.begin(), gradient.end(), is_finite)) continue;
      cause = text("the gradient of term '", terms_.terms()[k].name, "' is not finite");
      break;
    }
    return text(cause, " after ", run_.step_, " steps; the last good weights are kept");
  }

  PINNJET_COLD void summarise() {
    process_.publish();
    report_.loss = run_.total_ = process_.loss(true);
    report_.terms = terms_.terms();
    report_.steps = run_.step_;
    report_.seconds = run_.seconds_;
    report_.ms_per_step = pace_.median();
    report_.description = run_.description();
  }

  PINNJET_COLD Report finish() {
    if (report_.reason == Stop::non_finite) report_.message = cause_of_failure();
    const bool finite = report_.reason != Stop::non_finite;
    const auto& judge = run_.solver_.judge;
    if (!finite || (report_.reason == Stop::stalled && !judge)) warn(report_.message);
    if (run_.is_unverified() && !judge) {
      warn(
          "no step was taken since a checkpoint of an earlier release, which does not record its "
          "equations; if they have changed, the network is not trained on them");
    }
    summarise();
    if (options().validate && finite) validate();
    if (judge && finite) {
      if (const std::string doubt = judge(report_); !doubt.empty()) warn(doubt);
    }
    for (const Hook& hook : hooks_) {
      if (hook.finish != nullptr) hook.finish(hook.object, run_, report_);
    }
    any_rank_interrupted();  // rank 0 has written its files
    return report_;
  }

  /// Whether the residuals are within a thousandth of their term's own size.
  static bool is_slight(double loss, double size) { return is_finite(size) && loss <= 1e-6 * size; }

  /// A network can fit its points and miss the solution between them.
  PINNJET_COLD void validate() {
    double squares = 0;
    for (int k = 0; k < terms_.sampled_terms(); ++k) {
      if (terms_.points(k).spec().reduction == Reduction::energy) continue;
      squares += report_.terms[k].weight * report_.terms[k].loss;
    }
    for (int k = 0; k < terms_.sampled_terms(); ++k) {
      const TermPoints& points = terms_.points(k);
      const TermSpec& spec = points.spec();
      if (!spec.sampler.has_others()) continue;
      TermLoss& term = report_.terms[k];
      Points others;
      try {
        others = points.validation_points();
        term.fresh = terms_.loss_on(k, others);
      } catch (const std::exception& error) {  // such as a target that is known only on a grid
        warn(text(spec.who(), " could not be checked on fresh points: ", error.what()));
        continue;
      }
      const double fresh = *term.fresh;
      if (spec.reduction != Reduction::squares || run_.solver_.judge) continue;
      const bool partial = points.has_factors() || spec.batch > 0;
      const double trained = partial ? terms_.loss_on(k, points.points()) : term.loss;
      const bool overfitted = fresh > 10 * trained && term.weight * fresh > squares;
      if (!is_finite(fresh) || (overfitted && !is_slight(fresh, terms_.size_on(k, others)))) {
        warn(text(spec.who(), " has loss ", trained, " on its points but ", fresh,
                  " on fresh ones, so the solution may be wrong between them; use more points, or "
                  "resample"));
      }
    }
  }

  PINNJET_COLD void warn(const std::string& warning) {
    report_.warnings.push_back(warning);
    if (options().quiet || !ranks().is_root()) return;
    std::fprintf(stderr, "\rpinnjet: warning: %s\n", warning.c_str());
  }

  PINNJET_COLD void advise() {
    static std::atomic<bool> given = false;
    if (*process_.advice() != '\0' && !options().quiet && !given.exchange(true))
      warn(process_.advice());
    const std::string threads = threads_warning(options().compute.threads);
    if (!threads.empty()) warn(threads);
  }

  Training run_;
  Process& process_;
  TermSet& terms_ = process_.terms();
  std::span<Hook> hooks_;
  StreamMedian pace_;
  Report report_;
};

PINNJET_API Report run_steps(Process& process, const TrainOptions& options, std::span<Hook> hooks) {
  return Loop(process, options, hooks).run();
}

PINNJET_API Report run_steps(LossBase& loss, Stepper& stepper, const TrainOptions& options,
                             std::span<Hook> hooks) {
  Optimization process(loss, stepper);
  return run_steps(process, options, hooks);
}

PINNJET_API void run_steps_aside(LossBase& loss, Stepper& stepper, const TrainOptions& options,
                                 std::span<Hook> hooks) {
  Optimization process(loss, stepper);
  Loop(process, options, hooks).train();
}

}  // namespace pinnjet::detail
