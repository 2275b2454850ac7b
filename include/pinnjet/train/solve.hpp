// One call from a problem to a trained network, with nothing to tune.
#pragma once

#include <pinnjet/optim/broyden.hpp>
#include <pinnjet/train/resampling.hpp>
#include <pinnjet/train/solve_field.hpp>
#include <pinnjet/train/solve_guess.hpp>
#include <pinnjet/train/solve_noise.hpp>
#include <pinnjet/train/solve_options.hpp>
#include <pinnjet/train/solve_plan.hpp>
#include <pinnjet/train/solve_restart.hpp>
#include <pinnjet/train/solve_start.hpp>
#include <pinnjet/train/solve_verdict.hpp>
#include <pinnjet/train/train.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <initializer_list>
#include <memory>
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
template <Backend B>
class Referee {
 public:
  using Examine = std::function<Verdict(const Training&, double alarm)>;

  Referee(const UnknownSet& unknowns, Examine examine, std::function<State(State)> upgrade,
          const Stopwatch& clock, double tolerance)
      : unknowns_(unknowns),
        examine_(std::move(examine)),
        upgrade_(std::move(upgrade)),
        clock_(clock),
        tolerance_(tolerance) {}

  void start(Training& training) {
    charge(training, clock_.seconds());
    attach(training, {[this, &training](Report& report) { return judge(training, report); },
                      [this, &training](const State& saved) {
                        return upgrade_(with_smoothness(saved, training.save()));
                      }});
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
    for (std::size_t k = 0; k < verdict.noise.size(); ++k) report.terms[k].noise = verdict.noise[k];
    const Index count = std::ssize(unknowns_.declared);
    const bool estimated = !verdict.standard_errors.empty();
    for (Index k = 0; k < count; ++k) {
      report.unknowns.push_back({unknowns_.declared[k].name, unknowns_.value(k),
                                 estimated ? verdict.standard_errors[k] : INFINITY});
    }
    report.correlations = estimated ? verdict.correlations : Matrix::Identity(count, count);
    if (verdict.doubt.empty()) {
      if (verdict.noisiest.empty() || verdict.error <= std::max(Verdict::alarm, tolerance_))
        return "";
      return text("the readings' noise limits ", verdict.noisiest,
                  ": its relative error is estimated at ", roughly(verdict.error),
                  "; take more or better readings");
    }
    const bool late = report.reason == Stop::seconds;
    return text(late ? "the time ran out, and " : "", "the answer may be wrong: ", verdict.doubt,
                !verdict.curable ? ""
                : late           ? "; try more seconds, more points, or solve_adaptive"
                                 : "; try more points, or solve_adaptive");
  }

  const UnknownSet& unknowns_;
  Examine examine_;
  std::function<State(State)> upgrade_;
  const Stopwatch& clock_;
  double tolerance_;
  std::optional<Verdict> kept_;
};

/// Ends a run at the tolerance, and draws the points of the random squared terms anew.
template <Backend B>
class Supervisor {
 public:
  Supervisor(Loss<double, B>& loss, Referee<B>& referee, double tolerance)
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
  /// Noisy readings cannot be met, so they count no more than the equations. The verdict sees them.
  double fresh_loss(Training& training) const {
    double equations = 0, readings = 0;
    for (int k = 0; k < loss_.sampled_terms(); ++k) {
      const TermLoss& term = loss_.terms()[k];
      const bool fresh = term.squared && loss_.points(k).spec().sampler.is_random();
      (loss_.points(k).spec().is_observed ? readings : equations) +=
          term.weight *
          (fresh ? training.loss_on(term.name, training.fresh_points(term.name, 2000)) : term.loss);
    }
    return equations + (equations > 0 ? std::min(readings, equations) : readings);
  }

  Loss<double, B>& loss_;
  Referee<B>& referee_;
  double tolerance_;
};

/// Makes the loss of a network on the problem itself.
template <Backend B>
using LossMaker = std::function<std::unique_ptr<Loss<double, B>>(InUnits<B>&)>;

/// All of `solve` that does not depend on the types of the terms and the callbacks.
template <Backend B>
Solution<B> fit_erased(const ProblemShape& shape, Variations<B>& variations,
                       const LossMaker<B>& make_loss, UnknownSet& unknowns,
                       const SolveOptions& options, const Stopwatch& clock,
                       std::vector<Hook> hooks) {
  const auto network = [&](std::uint64_t seed) {
    return InUnits<B>(
        typename InUnits<B>::Plain(
            shape.widths(), {}, {.inputs = Inputs(shape), .init = without_symmetry, .seed = seed}),
        !shape.has_energy);
  };
  InUnits<B> net = network(options.seed);
  const bool has_unknowns = !unknowns.thetas.empty();
  std::vector<double> steepness_at_start;
  if (options.start.predict) {
    start_from(options.start, net, shape, variations, options.seed, options.seconds / 4);
  } else if (!shape.has_energy) {
    steepness_at_start = choose_units(net, shape, variations, options.seed, options.seconds / 4);
    if (has_unknowns) settle_at_guess(net, variations, shape, options.seed, options.seconds / 4);
  }

  const std::unique_ptr<Loss<double, B>> made = make_loss(net);
  Loss<double, B>& loss = *made;
  loss.share_unknowns(unknowns);
  loss.adapts_units = has_unknowns;
  const double second_fit = shape.has_energy ? options.seconds / 2 : 0;
  const auto verdict = [&](const Training& training, double alarm) {
    variations.smoothness_noise = smoothness_noise(loss);
    if (!shape.has_energy) return examine(net, variations, options.seed, alarm);
    return compare_with_second_fit(
        net, network(options.seed + 1), variations,
        {.steps = 2 * training.step(), .seconds = second_fit, .seed = options.seed});
  };
  const auto upgrade = [&](const State& saved) {
    State state = net.upgraded(saved);
    if (state.texts != saved.texts) loss.adapts_units = false;  // it goes on as it began
    return state;
  };
  Referee<B> referee(loss.unknowns(), verdict, upgrade, clock, options.tolerance);
  const TrainOptions budget{.steps = unlimited,
                            .seconds = options.seconds - second_fit,
                            .seed = options.seed,
                            .compute = options.compute,
                            .quiet = options.quiet};
  const auto run = [&](const auto& method, std::initializer_list<Hook> first) -> Solution<B> {
    hooks.insert(hooks.begin(), first);
    const Report report = run_steps(loss, *method.start(loss), budget, hooks);
    return {net.plain(), report};
  };
  if (shape.has_energy) return run(SelfScaledBroyden{}, {own_hook_for(referee)});
  const Supervisor<B> supervisor(loss, referee, options.tolerance);
  const typename Supervisor<B>::Recheck recheck{supervisor};
  Balance<B> balance(loss, steepness_at_start);
  NoiseBalance<B> noise_balance(loss);
  Smoothing<B> smoothing(loss);
  hooks.push_back(own_hook_for(recheck));
  return run(LevenbergMarquardt{},
             {own_hook_for(referee), own_hook_for(supervisor), own_hook_for(balance),
              own_hook_for(noise_balance), own_hook_for(smoothing)});
}

template <Backend B, class... Terms, class... Callbacks>
Solution<B> fit(Problem<Terms...>& problem, UnknownSet& unknowns, const SolveOptions& options,
                const Stopwatch& clock, Callbacks&... callbacks) {
  const ProblemShape shape(problem);
  Compute silent = options.compute;  // the main run alone warns of threads
  silent.threads = thread_count(silent.threads);
  Variations<B> variations(problem, unknowns, silent);
  const auto make_loss = [&](InUnits<B>& net) {
    return std::make_unique<Loss<double, B>>(net, problem, options.seed, options.compute,
                                             weigh_by_noise<>);
  };
  return fit_erased<B>(shape, variations, make_loss, unknowns, options, clock,
                       {hook_for(callbacks)...});
}

template <LossTerm T>
inline constexpr bool has_several_outputs = T::members < outputs_of<typename T::ResidualType>;

template <Backend B, class... Terms, class... Callbacks>
Solution<B> solve(Problem<Terms...>& problem, const SolveOptions& options,
                  Callbacks&... callbacks) {
  require_non_negative("SolveOptions: tolerance", options.tolerance);
  require_positive("SolveOptions: seconds", options.seconds);
  const Stopwatch clock;
  if constexpr ((has_several_outputs<Terms> || ...)) {
    const ProblemShape shape(problem);
    if (const std::optional<int> output = unknown_field(shape)) {
      auto smoothed = problem.with(smoothness(shape, *output, options.seed));
      return fit<B>(smoothed, unknowns_of(problem), options, clock, callbacks...);
    }
  }
  return fit<B>(problem, unknowns_of(problem), options, clock, callbacks...);
}

}  // namespace detail

/// Chooses a network, scales its inputs and outputs, balances the terms, trains, and estimates the
/// error. The unknowns' values are left in the problem. The choices may improve from one release to
/// the next.
template <Backend B = Cpu, LossTerm... Terms, Callback... Callbacks>
Solution<B> solve(Problem<Terms...>& problem, const SolveOptions& options = {},
                  Callbacks&&... callbacks) {
  return detail::ending_all_ranks_on_error([&] {
    B::meet(options.compute);
    return detail::solve<B>(problem, options, callbacks...);
  });
}

/// The same for a problem that is a temporary.
template <Backend B = Cpu, LossTerm... Terms, Callback... Callbacks>
Solution<B> solve(Problem<Terms...>&& problem, const SolveOptions& options = {},
                  Callbacks&&... callbacks) {
  return pinnjet::solve<B>(problem, options, callbacks...);
}

/// Any call prefers the real one, so this only says where that is.
template <class P, class... Callbacks>
Solution<> solve_adaptive(const P& /*problem*/, const SolveOptions& /*options*/ = {},
                          const Callbacks&... /*callbacks*/) {
  static_assert(
      sizeof(P) == 0,
      "solve_adaptive needs #include <pinnjet/adaptive.hpp>, and a Problem that is not const");
  std::abort();
}

}  // namespace pinnjet
