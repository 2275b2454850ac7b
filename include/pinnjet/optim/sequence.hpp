// One optimiser after another, as a single optimiser.
#pragma once

#include <pinnjet/optim/optimizer.hpp>

#include <memory>
#include <string>
#include <utility>

namespace pinnjet {
namespace detail {

class Relay final : public Stepper {
 public:
  Relay(std::unique_ptr<Stepper> first, Index steps, std::unique_ptr<Stepper> second)
      : first_(std::move(first)), second_(std::move(second)), steps_(steps) {}

  PINNJET_COLD std::string name() const override {
    return first_->name() + ", then " + second_->name();
  }
  bool is_stochastic() const override { return current().is_stochastic(); }
  void set_rate_factor(double factor) override { current().set_rate_factor(factor); }

  void restart() override {
    handed_over_ = handed_over_ || taken_ >= steps_;
    current().restart();
  }

  void step() override {
    current().step();
    if (!handed_over_ && ++taken_ >= steps_ && first_->poll().reason != Stop::non_finite)
      hand_over();
  }

  Outcome poll() override {
    Outcome outcome = current().poll();
    if (handed_over_ || (outcome.reason != Stop::converged && outcome.reason != Stop::stalled)) {
      return outcome;
    }
    hand_over();
    return second_->poll();
  }

  PINNJET_COLD void visit(const StateVisitor& visitor) override {
    visitor.scalar("steps_of_first", taken_);
    visitor.scalar("handed_over", handed_over_);
    current().visit(visitor.within(handed_over_ ? "second" : "first"));
  }

 private:
  Stepper& current() const { return handed_over_ ? *second_ : *first_; }

  void hand_over() {
    handed_over_ = true;
    second_->restart();
  }

  std::unique_ptr<Stepper> first_, second_;
  Index steps_;
  Index taken_ = 0;
  bool handed_over_ = false;
};

}  // namespace detail

template <class First, class Second>
struct Sequence {
  First first{};
  Index steps = 0;
  Second second{};

  template <ObjectiveFunction F>
  std::unique_ptr<Stepper> start(F& function) const
      requires(OptimizerFor<First, F>&& OptimizerFor<Second, F>) {
    detail::require_at_least("then: steps", steps, 0);
    return std::make_unique<detail::Relay>(first.start(function), steps, second.start(function));
  }
};

/// `first` for that many steps, or until it can go no further, and `second` for the rest.
template <std::copyable First, std::copyable Second>
Sequence<First, Second> then(const First& first, Index steps, const Second& second) {
  return {first, steps, second};
}

}  // namespace pinnjet
