// An optimiser on a network's loss, as a process of the training loop.
#pragma once

#include <pinnjet/core/ranks.hpp>
#include <pinnjet/train/process.hpp>

#include <array>

namespace pinnjet::detail {

class Optimization final : public Process {
 public:
  Optimization(LossBase& loss, Stepper& stepper) : loss_(loss), stepper_(stepper) {}

  TermSet& terms() override { return loss_; }
  std::string description() const override { return stepper_.name() + "; " + loss_.description(); }
  const char* advice() const override { return loss_.advice(); }
  Controls controls(const char* /*wants*/) override { return {loss_, stepper_}; }
  void publish() override { loss_.publish(); }
  bool absorb() override { return loss_.absorb(); }

  PINNJET_COLD void visit(const StateVisitor& visitor) override {
    loss_.visit(visitor);
    visitor.expect("optimizer", stepper_.name());
    stepper_.visit(visitor.within("optimizer"));
  }

  /// Ranks that differ would sum unrelated gradients, and then wait for one another for ever. A sum
  /// of squares equals the sum's square over the count only if all numbers are the same.
  PINNJET_COLD void join_ranks(std::uint64_t counters) override {
    constexpr int prime = 4093;  // small enough for those sums to be exact
    const double mark = std::fmod(loss_.checksum() + static_cast<double>(counters % prime), prime);
    std::array sums{mark, mark * mark};
    transport.sum(sums);
    require(
        sums[0] * sums[0] == ranks().size * sums[1],
        "the ranks start from different weights, seeds or steps; use fixed seeds, and let every "
        "rank read the same checkpoint");
    loss_.compare_ranks = true;
  }

  double vote(double wish) override {
    loss_.vote = wish;
    return ranks().size > 1 ? loss_.votes : wish;
  }

  Index steps_ahead() const override {
    return stepper_.is_stochastic() ? loss_.steps_in_flight() : 1;
  }

  bool redraw(Index step) override {
    if (stepper_.is_stochastic()) return loss_.advance(step), false;
    for (int k = 0; k < loss_.sampled_terms(); ++k) loss_.points(k).spec().require_exact();
    return loss_.advance(step);
  }

  void restart() override { stepper_.restart(); }
  void step() override { stepper_.step(); }
  Outcome poll() override { return stepper_.poll(); }

  double loss(bool afresh) override {
    if (afresh) loss_.refresh();
    return loss_.collect();
  }

 private:
  LossBase& loss_;
  Stepper& stepper_;
};

}  // namespace pinnjet::detail
