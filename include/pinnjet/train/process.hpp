// What the loop and its callbacks need of a run. One kind is an optimiser on a network's loss, and
// the other the passes of `solve_adaptive`.
#pragma once

#include <pinnjet/optim/optimizer.hpp>
#include <pinnjet/pde/loss/loss_base.hpp>

namespace pinnjet::detail {

/// What a callback can steer, where there is a network.
struct Controls {
  LossBase& loss;
  Stepper& stepper;
};

class Process {
 public:
  virtual ~Process() = default;

  virtual TermSet& terms() = 0;
  virtual std::string description() const = 0;
  virtual const char* advice() const = 0;  // on a build that is slower than it need be

  /// A run that has none refuses the callback that `wants` them.
  virtual Controls controls(const char* wants) = 0;

  /// What a progress line shows in place of the loss; empty for the loss.
  virtual std::string status() const { return ""; }

  /// A long step tells this how far it is, if it is set.
  std::function<void(const std::string&)> on_progress;

  /// The estimated relative error, where it is known as the run goes.
  virtual double error() const { return std::numeric_limits<double>::infinity(); }

  /// Copies the parameters to the user's network and problem, for a callback to see.
  virtual void publish() = 0;

  /// Takes them back if they were edited there, and says whether they were.
  virtual bool absorb() = 0;

  /// Everything that a checkpoint holds of it.
  virtual void visit(const StateVisitor& visitor) = 0;

  /// Forgets what a saved state has said of its error, which may be that for other equations.
  virtual void forget_estimate() {}

  /// Before the first step. Ranks whose `counters` or parameters differ are refused.
  virtual void join_ranks(std::uint64_t /*counters*/) {}

  /// Takes this rank's wish to stop, and returns the latest sum of all ranks' wishes.
  virtual double vote(double wish) = 0;

  /// How many steps may be queued before the host looks at their result.
  virtual Index steps_ahead() const { return 1; }

  /// Draws the points of a step. Returns whether that calls for a `restart`.
  virtual bool redraw(Index /*step*/) { return false; }

  /// After the points, the weights or the parameters have changed.
  virtual void restart() {}

  /// As for a `Stepper`.
  virtual void step() = 0;
  virtual Outcome poll() = 0;

  /// The total loss, with its parts in `terms()`. It is the last step's, unless taken `afresh`.
  virtual double loss(bool afresh) = 0;
};

}  // namespace pinnjet::detail
