// One call from a problem to a trained network, with nothing to tune.
#pragma once

#include <pinnjet/optim/broyden.hpp>
#include <pinnjet/train/resampling.hpp>
#include <pinnjet/train/solve_options.hpp>
#include <pinnjet/train/solve_plan.hpp>
#include <pinnjet/train/solve_start.hpp>
#include <pinnjet/train/solve_verdict.hpp>
#include <pinnjet/train/train.hpp>

#include <chrono>
#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace pinnjet {

template <Backend B = Cpu>
struct [[nodiscard]] Solution {
  Mlp<double, Tanh, NoPreconditioner, B> network;
  Report report;
};

namespace detail {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - began_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point began_ = Clock::now();
};

/// A callback that counts the set-up as training time, and gives the report a verdict.
class Referee {
 public:
  using Examine = std::function<Verdict(const Training&, double alarm)>;

  Referee(Examine examine, std::function<State(State)> upgrade, const Stopwatch& clock)
      : examine_(std::move(examine)), upgrade_(std::move(upgrade)), clock_(clock) {}

  void start(Training& training) {
    charge(training, clock_.seconds());
    attach(training,
           {[this, &training](Report& report) { return judge(training, report); }, upgrade_});
  }

  Verdict examine(const Training& training) const { return examine_(training, Verdict::alarm); }

  /// For the report of a run that ends at this step.
  void keep(const Verdict& verdict) { kept_ = verdict; }

 private:
  PINNJET_COLD std::string judge(Training& training, Report& report) const {
    const Stopwatch clock;
    const Verdict verdict = kept_ ? *kept_ : examine_(training, Verdict::early_alarm);
    charge(training, clock.seconds());
    report.seconds = training.seconds();
    report.error = verdict.error;
    if (verdict.doubt.empty()) return "";
    const bool late = report.reason == Stop::seconds;
    return text(late ? "the time ran out, and " : "", "the answer may be wrong: ", verdict.doubt,
                !verdict.curable ? ""
                : late           ? "; try more seconds, more points, or solve_adaptive"
                                 : "; try more points, or solve_adaptive");
  }

  Examine examine_;
  std::function<State(State)> upgrade_;
  const Stopwatch& clock_;
  std::optional<Verdict> kept_;
};

/// Ends a run at the tolerance, and draws the points of the random squared terms anew.
class Supervisor {
 public:
  Supervisor(LossBase& loss, Referee& referee, double tolerance)
      : loss_(loss), referee_(referee), tolerance_(tolerance) {}

  static bool due(Index step) { return step > 0 && step % 25 == 0; }

  void prepare(Training& training) const {
    for (int k = 0; k < loss_.sampled_terms(); ++k) {
      const TermSpec& spec = loss_.points(k).spec();
      if (loss_.terms()[k].squared && spec.sampler.is_random() && spec.redraw_every == 0) {
        AdaptiveResampling{spec.name}.prepare(training);
      }
    }
  }

  /// A low loss is not enough while the answer is in doubt, and up to three more digits may help.
  void operator()(Training& training) const {
    const Stopwatch clock;
    const double root = std::sqrt(fresh_loss(training));
    if (is_finite(root) && root <= tolerance_) {
      const Verdict verdict = referee_.examine(training);
      if (!verdict.curable || verdict.error <= tolerance_ || root <= 1e-3 * tolerance_) {
        referee_.keep(verdict);
        prepare(training);  // the report is then of points that were not fitted
        conclude(training, Stop::loss_reached,
                 text("the root of the loss, ", root, ", is within the tolerance",
                      verdict.doubt.empty() ? "" : ", but the answer may be wrong"));
      }
    }
    charge(training, clock.seconds());
  }

  /// A callback to put after any that resumes: a run that had ended here ends here again.
  struct Recheck {
    const Supervisor& supervisor;

    void start(Training& training) const {
      if (!due(training.step())) return;
      supervisor.loss_.absorb();
      supervisor.loss_.refresh();
      supervisor.loss_.collect();
      supervisor(training);
    }
  };

 private:
  double fresh_loss(Training& training) const {
    double total = 0;
    for (int k = 0; k < loss_.sampled_terms(); ++k) {
      const TermLoss& term = loss_.terms()[k];
      const bool fresh = term.squared && loss_.points(k).spec().sampler.is_random();
      total +=
          term.weight *
          (fresh ? training.loss_on(term.name, training.fresh_points(term.name, 2000)) : term.loss);
    }
    return total;
  }

  LossBase& loss_;
  Referee& referee_;
  double tolerance_;
};

template <Backend B, class... Terms, class... Callbacks>
Solution<B> solve(Problem<Terms...>& problem, const SolveOptions& options,
                  Callbacks&... callbacks) {
  require_non_negative("SolveOptions: tolerance", options.tolerance);
  require_positive("SolveOptions: seconds", options.seconds);
  const Stopwatch clock;
  const ProblemShape shape(problem);
  const auto network = [&](std::uint64_t seed) {
    return InUnits<B>(
        typename InUnits<B>::Plain(
            shape.widths(), {}, {.inputs = Inputs(shape), .init = without_symmetry, .seed = seed}),
        !shape.has_energy);
  };
  Compute silent = options.compute;  // the main run alone warns of threads
  silent.threads = thread_count(silent.threads);
  const Variations<B> variations(problem, silent);
  InUnits<B> net = network(options.seed);
  const std::vector<double> steepness_at_start =
      shape.has_energy ? std::vector<double>()
                       : choose_units(net, shape, variations, options.seed, options.seconds / 4);

  const double second_fit = shape.has_energy ? options.seconds / 2 : 0;
  const auto verdict = [&](const Training& training, double alarm) {
    if (!shape.has_energy) return examine(net, variations, options.seed, alarm);
    return compare_with_second_fit(
        net, network(options.seed + 1), variations,
        {.steps = 2 * training.step(), .seconds = second_fit, .seed = options.seed});
  };
  Referee referee(
      verdict, [&](State state) { return net.upgraded(std::move(state)); }, clock);
  Loss<double, B> loss(net, problem, options.seed, options.compute);
  const TrainOptions budget{.steps = unlimited,
                            .seconds = options.seconds - second_fit,
                            .seed = options.seed,
                            .compute = options.compute,
                            .quiet = options.quiet};
  const Supervisor supervisor(loss, referee, options.tolerance);
  const Report report = shape.has_energy
                            ? run_loop(loss, SelfScaledBroyden{}, budget, referee, callbacks...)
                            : run_loop(loss, LevenbergMarquardt{}, budget, referee, supervisor,
                                       Balance<B>(loss, steepness_at_start), callbacks...,
                                       Supervisor::Recheck{supervisor});
  return {net.plain(), report};
}

}  // namespace detail

/// Chooses a network, scales its inputs and outputs, balances the terms, trains, and estimates the
/// error. The unknowns' values are left in the problem. The choices may improve from one release to
/// the next.
template <Backend B = Cpu, LossTerm... Terms, Callback... Callbacks>
Solution<B> solve(Problem<Terms...>& problem, const SolveOptions& options = {},
                  Callbacks&&... callbacks) {
  return detail::ending_all_ranks_on_error(
      [&] { return detail::solve<B>(problem, options, callbacks...); });
}

/// The same for a problem that is a temporary.
template <Backend B = Cpu, LossTerm... Terms, Callback... Callbacks>
Solution<B> solve(Problem<Terms...>&& problem, const SolveOptions& options = {},
                  Callbacks&&... callbacks) {
  return pinnjet::solve<B>(problem, options, callbacks...);
}

}  // namespace pinnjet
