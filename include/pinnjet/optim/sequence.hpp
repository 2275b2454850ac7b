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
      : first_(std::move(first)), second_(std::move(second)), left_(steps) {}

  PINNJET_COLD std::string name() const override {
    return first_->name() + ", then " + second_->name();
  }
  bool is_stochastic() const override { return current().is_stochastic(); }
  void restart() override { current().restart(); }

  void step() override {
    current().step();
    if (left_ == 0) return;
    if (left_ > 1) {
      --left_;
    } else if (first_->poll().reason != Stop::non_finite) {
      hand_over();
    }
  }

  Outcome poll() override {
    if (left_ > 0 && is_finished(first_->poll().reason)) hand_over();
    return current().poll();
  }

  PINNJET_COLD void visit(const StateVisitor& visitor) override {
    visitor.scalar("steps_left_to_first", left_);
    require_at_least("the saved number of steps left", left_, 0);
    current().visit(visitor.within(left_ > 0 ? "first" : "second"));
  }

 private:
  static bool is_finished(Stop reason) {
    return reason == Stop::converged || reason == Stop::stalled;
  }
  Stepper& current() const { return left_ > 0 ? *first_ : *second_; }

  void hand_over() {
    left_ = 0;
    second_->restart();
  }

  std::unique_ptr<Stepper> first_, second_;
  Index left_;
};

}  // namespace detail

template <class First, class Second>
struct Sequence {
  First first{};
  Index steps = 0;
  Second second{};

  template <detail::Differentiable F>
  requires OptimizerFor<First, F> && OptimizerFor<Second, F> std::unique_ptr<detail::Stepper> start(
      F& function)
  const {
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
