// A run in progress, as callbacks see and steer it, and the report that it ends with.
#pragma once

#include <pinnjet/core/interrupt.hpp>
#include <pinnjet/inference/standard_errors.hpp>
#include <pinnjet/pde/residual_signature.hpp>
#include <pinnjet/train/process.hpp>

#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace pinnjet {

/// In place of a number of steps, when time or a callback ends the run.
inline constexpr Index unlimited = Index{1} << 53;

struct TrainOptions {
  Index steps = 1000;
  std::optional<double> seconds{};      ///< stops after this much training
  std::optional<double> target_loss{};  ///< stops once the loss is this low
  std::uint64_t seed = 0;               ///< of the points; the network has its own
  Compute compute{};
  bool validate = true;  ///< ends by evaluating each term on fresh points
  bool quiet = false;    ///< keeps warnings in the report, off the standard error stream
};

/// A part of a solver's work.
struct Phase {
  std::string name;
  double seconds = 0;
};

struct Report {
  Stop reason = Stop::running;
  std::string message;  ///< the reason in words
  Index steps = 0;
  double seconds = 0;      ///< in steps and in what prepares them, not in callbacks that watch
  double ms_per_step = 0;  ///< the median
  double loss = 0;
  std::vector<TermLoss> terms;
  std::vector<std::string> warnings;
  std::string description;  ///< the optimiser, backend, instruction set, threads and ranks
  /// The estimated relative L2 error, the worst over the outputs; infinite if unknown.
  double error = std::numeric_limits<double>::infinity();
  std::vector<UnknownEstimate> unknowns{};  ///< from `solve` and `solve_adaptive`, as declared
  Matrix correlations{};                    ///< between the errors of those
  std::vector<Phase> phases{};              ///< where the seconds of `solve_adaptive` went
};

class Training;

namespace detail {
class Loop;

/// Ends a run for a reason that every rank finds at the same step, and so without a vote.
inline void conclude(Training& training, Stop reason, std::string message);

/// What a call that solves a problem by itself adds to a run.
struct Solver {
  /// Fills in a report's error, and returns a warning or nothing. It replaces the loop's own
  /// warnings of a stall and of a loss that is higher on fresh points.
  std::function<std::string(Report&)> judge{};
  /// Turns a state that an earlier release saved into one of today.
  std::function<State(State)> upgrade{};
  /// Whether the time for steps is up, in place of `TrainOptions::seconds`.
  std::function<bool()> is_late{};
};

inline void attach(Training& training, Solver solver);

/// Counts time that was spent outside the steps.
inline void charge(Training& training, double seconds);
}  // namespace detail

/// Inside a callback the network and the problem hold the current parameters, and may be edited.
/// Under MPI every rank runs the callbacks, and must make the same changes at the same step.
class Training {
 public:
  /// Steps taken so far.
  Index step() const { return step_; }
  double seconds() const { return seconds_; }
  double loss() const { return total_; }
  /// Under `solve_adaptive`, the estimated relative error so far; otherwise infinite.
  double error() const { return process_.error(); }
  const std::vector<TermLoss>& terms() const { return terms_.terms(); }
  const TrainOptions& options() const { return options_; }
  std::string description() const { return process_.description(); }

  /// Ends the run. One rank's call is enough, and the last reason is kept. After an interrupt the
  /// first is, so that a checkpoint can tell a run that had ended from one that was cut short.
  void stop(std::string why = "a callback asked to stop") {
    if (!request_ || !interrupted()) request_ = std::move(why);
  }

  /// Keeps a callback's resource alive until the run ends, however it ends.
  void hold(std::shared_ptr<void> resource) { held_.push_back(std::move(resource)); }

  /// Makes a callback's own state part of `save` and `restore`. Call it from `start`.
  PINNJET_ONCE void add_state(std::function<void(const StateVisitor&)> visit) {
    detail::require(!restored_,
                    "a callback with a state of its own comes after the one that "
                    "restores the run; put the checkpoint last");
    kept_.push_back(std::move(visit));
  }

  const Points& points(const std::string& term) const { return sampled(term).points(); }

  /// Other points of a term's region, which depend on the seed and the step.
  PINNJET_ONCE Points fresh_points(const std::string& term, Index count) const {
    const detail::TermPoints& points = sampled(term);
    detail::require(points.spec().sampler.has_others(), points.spec().who(),
                    " has fixed points, and no region to draw others from");
    Random random = points.random(detail::TermPoints::adapting, step_);
    return points.spec().sampler.fresh(random, count);
  }

  /// A generator that depends on the seed, the term and the step, and so survives a checkpoint.
  Random random(const std::string& term) const {
    return sampled(term).random(detail::TermPoints::choosing, step_);
  }

  /// Each point's weighted sum of squared residuals, without the factors of `set_point_weights`.
  Vector point_losses(const std::string& term, const Points& at) {
    return terms_.point_losses(terms_.find(term), at);
  }

  /// A term's loss on other points, before its weight.
  PINNJET_ONCE double loss_on(const std::string& term, const Points& at) {
    return terms_.loss_on(terms_.find(term), at);
  }

  /// The gradient of one term, times its weight.
  Vector gradient(const std::string& term) {
    return process_.controls("takes a gradient").loss.gradient_of(terms_.find(term, false));
  }

  PINNJET_ONCE void set_weight(const std::string& term, double weight) {
    process_.controls("sets a weight").loss.set_weight(terms_.find(term, false), weight);
    changed_ = true;
  }

  /// A factor on the present optimiser's learning rate, for a schedule that follows the clock or
  /// the loss. It is not saved, so set it in `prepare` before every step.
  void set_rate_factor(double factor) {
    detail::require_non_negative("the factor on the learning rate", factor);
    process_.controls("sets a learning rate").stepper.set_rate_factor(factor);
  }

  /// As many points as before.
  PINNJET_ONCE void set_points(const std::string& term, const Points& points) {
    process_.controls("sets points").loss.set_points(terms_.find(term), points);
    changed_ = true;
  }

  /// A factor on each point, until the term's points change.
  void set_point_weights(const std::string& term, const Vector& factors) {
    process_.controls("sets the weights of points")
        .loss.set_point_weights(terms_.find(term), factors);
    changed_ = true;
  }

  /// The factors in force; empty if none were set on the term's present points.
  const Vector& point_weights(const std::string& term) const { return sampled(term).factors(); }

  /// Everything that the run needs to go on as if it had never stopped.
  PINNJET_ONCE State save() {
    State state;
    visit(StateVisitor::saving_to(state));
    changed_ = process_.absorb() || changed_;
    if (!is_unverified()) signatures_.save(state);
    return state;
  }

  /// A state that does not fit is refused, and changes nothing.
  PINNJET_ONCE void restore(const State& state) {
    State before;
    visit(StateVisitor::saving_to(before));
    try {
      if (solver_.upgrade) {
        visit(StateVisitor::loading_from(solver_.upgrade(state)));
      } else {
        visit(StateVisitor::loading_from(state));
      }
      process_.absorb();
      if (detail::ResidualSignatures::are_in(state)) signatures_.require_same(state);
    } catch (...) {
      visit(StateVisitor::loading_from(before));
      process_.absorb();
      throw;
    }
    unverified_step_ = detail::ResidualSignatures::are_in(state) ? -1 : step_;
    if (is_unverified()) process_.forget_estimate();
    changed_ = restored_ = true;
  }

 private:
  friend class detail::Loop;
  friend struct Progress;
  friend void detail::attach(Training& training, detail::Solver solver);
  friend void detail::charge(Training& training, double seconds);
  friend void detail::conclude(Training& training, Stop reason, std::string message);

  Training(detail::Process& process, const TrainOptions& options)
      : process_(process), options_(options) {}

  const detail::TermPoints& sampled(const std::string& term) const {
    return terms_.points(terms_.find(term));
  }

  /// Whether the parameters are still those of a saved state that does not record its equations.
  bool is_unverified() const { return step_ == unverified_step_; }

  PINNJET_ONCE void visit(const StateVisitor& visitor) {
    process_.visit(visitor);
    visitor.scalar("step", step_);
    detail::require_at_least("the saved step", step_, 0);
    visitor.scalar("seconds", seconds_);
    for (const auto& kept : kept_) kept(visitor.within("callbacks"));
  }

  detail::Process& process_;
  detail::TermSet& terms_ = process_.terms();
  TrainOptions options_;
  detail::ResidualSignatures signatures_{terms_};
  Index unverified_step_ = -1;
  Index step_ = 0;
  double seconds_ = 0;
  double total_ = 0;
  bool changed_ = false;  // the optimiser's loss and gradient are out of date
  bool restored_ = false;
  std::optional<std::string> request_;
  detail::Outcome conclusion_;
  detail::Solver solver_;
  std::vector<std::shared_ptr<void>> held_;
  std::vector<std::function<void(const StateVisitor&)>> kept_;
};

inline void detail::attach(Training& training, Solver solver) {
  training.solver_ = std::move(solver);
}

inline void detail::charge(Training& training, double seconds) { training.seconds_ += seconds; }

inline void detail::conclude(Training& training, Stop reason, std::string message) {
  training.conclusion_ = {reason, std::move(message)};
}

}  // namespace pinnjet
