// One call from a problem to a trained network, with nothing to tune.
#pragma once

#include <pinnjet/optim/broyden.hpp>
#include <pinnjet/solve/condition_review.hpp>
#include <pinnjet/solve/features.hpp>
#include <pinnjet/solve/field.hpp>
#include <pinnjet/solve/guess.hpp>
#include <pinnjet/solve/noise.hpp>
#include <pinnjet/solve/options.hpp>
#include <pinnjet/solve/plan.hpp>
#include <pinnjet/solve/restart.hpp>
#include <pinnjet/solve/second_fit.hpp>
#include <pinnjet/solve/start.hpp>
#include <pinnjet/solve/supervisor.hpp>
#include <pinnjet/solve/troughs.hpp>
#include <pinnjet/train/train.hpp>

#include <algorithm>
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

/// One call of `solve`.
struct SolveCall {
  const SolveOptions& options;
  Stopwatch clock{};
  bool is_fallback = false;  // of `solve_adaptive`
};

/// Makes the loss of a network on the problem itself, with each term edited.
template <Backend B>
using LossMaker =
    std::function<std::unique_ptr<Loss<double, B>>(InUnits<B>&, const LossBase::Edit&)>;

/// Gives `net` its units and its first weights, in about half of the time at most. Returns each
/// term's steepness at that start, where it is of use.
template <Backend B>
PINNJET_COLD std::vector<double> prepare_network(InUnits<B>& net, const ProblemShape& shape,
                                                 const Variations<B>& variations,
                                                 const SolveOptions& options, bool has_unknowns) {
  const double seconds = options.seconds / 4;
  std::vector<double> steepness;
  try {
    if (options.start.predict) {
      start_from(options.start, net, shape, variations, options.seed, seconds);
    } else if (!shape.has_energy) {
      steepness = choose_units(net, shape, variations, options.seed, seconds);
      if (has_unknowns) settle_at_guess(net, variations, shape, options.seed, seconds);
    }
  } catch (const Overdue&) {  // the run then ends before its first step, and says so
  }
  return steepness;
}

/// All of `solve` that does not depend on the types of the terms and the callbacks.
template <Backend B>
Solution<B> fit_erased(const ProblemShape& shape, Variations<B>& variations,
                       const LossMaker<B>& make_loss, UnknownSet& unknowns, const SolveCall& call,
                       std::vector<Hook> hooks) {
  const SolveOptions& options = call.options;
  const auto network = [&](std::uint64_t seed) {
    return InUnits<B>(
        typename InUnits<B>::Plain(
            shape.widths(), {}, {.inputs = Inputs(shape), .init = without_symmetry, .seed = seed}),
        !shape.has_energy);
  };
  InUnits<B> net = network(options.seed);
  const bool has_unknowns = !unknowns.thetas.empty();

  Budget budget(call.clock, options.seconds);
  constexpr double measuring_share = 0.01, measuring_seconds = 0.2;  // at most
  const Costs costs(net, variations, std::min(measuring_share * options.seconds, measuring_seconds),
                    budget.slack() / 4);
  const Index batch = shape.has_energy ? unlimited : budget.batch(costs);
  budget.reserve(costs, batch, shape.has_energy);
  variations.most_points = batch;
  variations.deadline = budget.for_steps();
  const std::vector<double> steepness_at_start =
      prepare_network(net, shape, variations, options, has_unknowns);
  variations.deadline = {};
  if constexpr (std::same_as<B, Cpu>) variations.features = find_features(net, shape, variations);
  variations.deadline = budget.for_all();

  const std::unique_ptr<Loss<double, B>> made = make_loss(net, [&](TermSpec& spec) {
    weigh_by_noise(spec);
    if (exceeds(spec, batch) && (spec.batch == 0 || spec.batch > batch)) spec.batch = batch;
  });
  Loss<double, B>& loss = *made;
  loss.share_unknowns(unknowns);
  loss.adapts_units = has_unknowns;
  std::optional<SecondFit<B>> second;
  if (shape.has_energy) second.emplace(network(options.seed + 1), variations, budget, costs);
  Trail<B> trail(net);
  const bool has_trail = shape.has_many_axes() && !shape.has_readings && !has_unknowns && !second;
  if (has_trail) hooks.insert(hooks.begin(), own_hook_for(trail));
  const auto verdict = [&](const Training& training, double alarm) {
    if (second) return second->compare(net, training);
    variations.smoothness_noise = smoothness_noise(loss);
    constexpr double optimism = 0.75;  // a cost may be too high, and a late attempt is abandoned
    return examine(
        net, variations, options.seed, alarm, has_trail ? &trail : nullptr,
        [&](Index density) { return budget.affords(optimism * costs.verdict(batch, density)); });
  };
  const auto upgrade = [&](const State& saved) {
    State state = net.upgraded(saved);
    if (state.texts != saved.texts) loss.adapts_units = false;  // it goes on as it began
    return state;
  };
  std::vector<std::string> remedies{"more points"};
  if (shape.has_inner_integral) remedies.emplace_back("more nodes in the integral");
  if (shape.has_energy) remedies.emplace_back("higher weights on the conditions");
  const bool suits_boxes = !call.is_fallback && shape.suits_boxes();
  if (suits_boxes) remedies.emplace_back("solve_adaptive");
  Referee<B> referee(loss.unknowns(), verdict, upgrade, budget, options.tolerance, remedies);
  referee.review = [&]([[maybe_unused]] Report& report, std::string warning) {
    if constexpr (std::same_as<B, Cpu>) {
      if (shape.has_inner_integral) return warning;  // these reviews are of local equations
      const auto predict = [&](const Matrix& at) { return net.predict(at, variations.compute); };
      if (warning.empty()) {
        warning = review_troughs(variations.equations, loss, predict,
                                 std::max(Verdict::alarm, options.tolerance), report);
        if (!warning.empty() && suits_boxes) warning += "; try solve_adaptive";
      }
      warning = review_conditions(variations.equations, loss, predict, report, std::move(warning));
    }
    return warning;
  };
  const TrainOptions limits{.steps = unlimited,
                            .seconds = options.seconds,
                            .seed = options.seed,
                            .compute = options.compute,
                            .validate = budget.validates(costs),
                            .quiet = options.quiet};
  const auto run = [&](const auto& method, std::initializer_list<Hook> first) -> Solution<B> {
    hooks.insert(hooks.begin(), first);
    TimedStepper stepper(method.start(loss), loss, budget.for_steps());
    const Report report = run_steps(loss, stepper, limits, hooks);
    return {net.plain(), report};
  };
  if (second) return run(SelfScaledBroyden{}, {own_hook_for(referee), own_hook_for(*second)});
  const Supervisor<B> supervisor(loss, referee, options.tolerance);
  const typename Supervisor<B>::LastCheck last_check{supervisor};
  Balance<B> balance(loss, steepness_at_start);
  NoiseBalance<B> noise_balance(loss);
  Smoothing<B> smoothing(loss);
  hooks.push_back(own_hook_for(last_check));
  return run(method_for(loss, shape),
             {own_hook_for(referee), own_hook_for(supervisor), own_hook_for(balance),
              own_hook_for(noise_balance), own_hook_for(smoothing)});
}

template <Backend B, class... Terms, class... Callbacks>
Solution<B> fit(Problem<Terms...>& given, UnknownSet& unknowns, const SolveCall& call,
                Callbacks&... callbacks) {
  const SolveOptions& options = call.options;
  const ProblemShape shape(given);
  const auto with_enough_points = [&]<class T>(const T& term) {
    TermSpec spec = term.spec();
    enlarge(spec, shape.fewest_points());
    return T(std::move(spec), term.residual());
  };
  auto problem = std::apply(
      [&](const Terms&... term) { return Problem<Terms...>(with_enough_points(term)...); },
      given.terms());
  unknowns_of(problem) = unknowns_of(given);
  Compute silent = options.compute;  // the main run alone warns of threads
  silent.threads = thread_count(silent.threads);
  Variations<B> variations(problem, unknowns, silent);
  const auto make_loss = [&](InUnits<B>& net, const LossBase::Edit& edit) {
    return std::make_unique<Loss<double, B>>(net, problem, options.seed, options.compute, edit);
  };
  return fit_erased<B>(shape, variations, make_loss, unknowns, call, {hook_for(callbacks)...});
}

template <LossTerm T>
inline constexpr bool has_several_outputs = T::members < outputs_of<typename T::ResidualType>;

template <Backend B, class... Terms, class... Callbacks>
Solution<B> solve(Problem<Terms...>& problem, const SolveCall& call, Callbacks&... callbacks) {
  const SolveOptions& options = call.options;
  require_non_negative("SolveOptions: tolerance", options.tolerance);
  require_positive("SolveOptions: seconds", options.seconds);
  if constexpr ((has_several_outputs<Terms> || ...)) {
    const ProblemShape shape(problem);
    if (const std::optional<int> output = unknown_field(shape)) {
      auto smoothed = problem.with(smoothness(shape, *output, options.seed));
      return fit<B>(smoothed, unknowns_of(problem), call, callbacks...);
    }
  }
  return fit<B>(problem, unknowns_of(problem), call, callbacks...);
}

}  // namespace detail

/// Chooses a network, scales its inputs and outputs, balances the terms, trains, and estimates the
/// error. The unknowns' values are left in the problem. The choices may improve from one release to
/// the next.
template <Backend B = Cpu, LossTerm... Terms, Callback... Callbacks>
Solution<B> solve(Problem<Terms...>& problem, const SolveOptions& options = {},
                  Callbacks&&... callbacks) {
  return detail::ending_all_ranks_on_error("use fewer points or readings", [&] {
    B::meet(options.compute);
    return detail::solve<B>(problem, detail::SolveCall{options}, callbacks...);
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
requires requires(const P& problem) { problem.terms(); }
Solution<> solve_adaptive(const P& /*problem*/, const SolveOptions& /*options*/ = {},
                          const Callbacks&... /*callbacks*/) {
  static_assert(
      sizeof(P) == 0,
      "solve_adaptive needs #include <pinnjet/adaptive.hpp>, and a Problem that is not const");
  std::abort();
}

}  // namespace pinnjet
