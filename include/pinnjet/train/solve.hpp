// One call from a problem to a trained network, with nothing to tune.
#pragma once

#include <pinnjet/optim/broyden.hpp>
#include <pinnjet/train/resampling.hpp>
#include <pinnjet/train/solve_options.hpp>
#include <pinnjet/train/solve_plan.hpp>
#include <pinnjet/train/train.hpp>

#include <cmath>
#include <optional>
#include <utility>
#include <vector>

namespace pinnjet {

template <Backend B = Cpu>
struct [[nodiscard]] Solution {
  Mlp<double, Tanh, NoPreconditioner, B> network;
  Report report;
};

namespace detail {

/// Ends a run at the tolerance, and draws the points of the random squared terms anew.
class Supervisor {
 public:
  Supervisor(const LossBase& loss, double tolerance) : loss_(loss), tolerance_(tolerance) {}

  bool reached = false;

  static bool due(Index step) { return step > 0 && step % 25 == 0; }

  void prepare(Training& training) const {
    for (int k = 0; k < loss_.sampled_terms(); ++k) {
      const TermSpec& spec = loss_.points(k).spec();
      if (loss_.terms()[k].squared && spec.sampler.is_random() && spec.redraw_every == 0) {
        AdaptiveResampling{spec.name}.prepare(training);
      }
    }
  }

  void operator()(Training& training) {
    double total = 0;
    for (int k = 0; k < loss_.sampled_terms(); ++k) {
      const TermLoss& term = loss_.terms()[k];
      const bool fresh = term.squared && loss_.points(k).spec().sampler.is_random();
      total +=
          term.weight *
          (fresh ? training.loss_on(term.name, training.fresh_points(term.name, 2000)) : term.loss);
    }
    reached = total <= tolerance_ * tolerance_;
    if (!reached) return;
    prepare(training);  // the report is then of points that were not fitted
    training.stop(text("the root of the loss, ", std::sqrt(total), ", is within the tolerance"));
  }

 private:
  const LossBase& loss_;
  double tolerance_;
};

/// The size of the solution, to a power of ten, from a rough fit of the last layer alone. Within a
/// factor of 30 it is 1.
template <class Net, class... Terms>
double magnitude(Net net, Problem<Terms...> problem, const SolveOptions& options) {
  using B = typename Net::BackendType;
  for (std::size_t k = 0; k + 2 < net.widths().size(); ++k) net.parameters().freeze(text(k));
  Superposition<Net> sum({1.0}, net);
  Loss<double, B> loss(sum, problem, options.seed, options.compute);
  run_loop(loss, LevenbergMarquardt{},
           {.steps = 12, .seed = options.seed, .validate = false, .quiet = true}, Balance<B>(loss));
  double largest = 0;
  for (int k = 0; k < loss.sampled_terms(); ++k) {
    const Matrix u = sum.predict(loss.points(k).points(), options.compute);
    largest = std::max(largest, u.norm() / std::sqrt(static_cast<double>(u.size())));
  }
  const double power = std::log10(largest);
  return is_finite(power) && std::abs(power) > 1.5 ? std::pow(10, std::round(power)) : 1;
}

template <Backend B, class... Terms, class... Callbacks>
Solution<B> solve(Problem<Terms...>& problem, const SolveOptions& options,
                  Callbacks&... callbacks) {
  require_non_negative("SolveOptions: tolerance", options.tolerance);
  require_positive("SolveOptions: seconds", options.seconds);
  const ProblemShape shape(problem);
  Solution<B> result{Mlp<double, Tanh, NoPreconditioner, B>(
                         shape.widths(), {},
                         {.inputs = Inputs(shape), .init = without_symmetry, .seed = options.seed}),
                     {}};
  const double scale = shape.has_energy ? 1 : magnitude(result.network, problem, options);
  Superposition scaled({scale}, result.network);
  Loss<double, B> loss(scaled, problem, options.seed, options.compute);
  const TrainOptions budget{.steps = unlimited,
                            .seconds = options.seconds,
                            .seed = options.seed,
                            .compute = options.compute,
                            .quiet = options.quiet};
  if (shape.has_energy) {
    result.report = run_loop(loss, SelfScaledBroyden{}, budget, callbacks...);
  } else {
    Supervisor supervisor(loss, options.tolerance);
    result.report =
        run_loop(loss, LevenbergMarquardt{}, budget, supervisor, Balance<B>(loss), callbacks...);
    if (supervisor.reached) result.report.reason = Stop::loss_reached;
  }
  Parameters<double>& plain = result.network.parameters();
  const Index last_layer = plain.blocks()[plain.blocks().size() - 2].offset;
  for (Index i = 0; i < plain.size(); ++i) {
    plain.values()[i] = scaled.parameters().values()[i] * (i < last_layer ? 1 : scale);
  }
  return result;
}

}  // namespace detail

/// Chooses a network, scales its inputs and outputs, balances the terms, and trains. The unknowns'
/// values are left in the problem. The choices may improve from one release to the next.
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
