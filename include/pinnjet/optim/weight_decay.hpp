// Adam with decoupled weight decay (Loshchilov and Hutter, arXiv 1711.05101), and the parts of it
// that Muon and SOAP share.
#pragma once

#include <pinnjet/optim/blockwise.hpp>
#include <pinnjet/optim/schedule.hpp>

#include <cmath>
#include <memory>
#include <string>

namespace pinnjet {

/// Each step first multiplies the matrices by 1 − rate · weight_decay. Biases, other vectors and
/// unknowns do not decay.
struct AdamW {
  double rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 1e-2;
  Schedule schedule{};

  static constexpr const char* name = "AdamW";

  template <ObjectiveFunction F>
  std::unique_ptr<Stepper> start(F& function) const;
};

namespace baselines::detail {

/// The fields that an optimiser shares with `AdamW`, checked for the precision T.
template <class T, class Settings>
AdamW adam_settings(const Settings& s) {
  const std::string who = std::string(s.name) + ": ";
  checks::require_positive(who + "rate", s.rate);
  checks::require_fraction(who + "beta1", s.beta1);
  checks::require_fraction(who + "beta2", s.beta2);
  checks::require_positive(who + "epsilon", static_cast<T>(s.epsilon));
  checks::require_non_negative(who + "weight_decay", s.weight_decay);
  checks::require(s.rate * s.weight_decay < 1, who, "rate times weight_decay is ",
                  s.rate * s.weight_decay, "; it must be below 1");
  s.schedule.validate();
  return {s.rate, s.beta1, s.beta2, s.epsilon, s.weight_decay, s.schedule};
}

template <class Array>
class AdamWRule {
 public:
  template <class Settings>
  AdamWRule(const Settings& settings, const ParameterBlock& block, const Array& x)
      : mean(x.zeros()), square(x.zeros()), s_(adam_settings<typename Array::Scalar>(settings)) {
    if (block.shape.size() == 1) s_.weight_decay = 0;
  }

  void update(Array& x, const Array& gradient, Index taken) {
    move(x, direction(gradient, taken), taken);
  }

  /// Takes a gradient into the moments, and gives the formula of Adam's direction.
  auto direction(const Array& gradient, Index earlier) {
    const auto count = static_cast<double>(earlier + 1);
    mean = s_.beta1 * mean + (1 - s_.beta1) * gradient;
    square = s_.beta2 * square + (1 - s_.beta2) * gradient * gradient;
    const double first = 1 / (1 - std::pow(s_.beta1, count));
    const double second = 1 / std::sqrt(1 - std::pow(s_.beta2, count));
    return first * mean / (second * sqrt(square) + s_.epsilon);
  }

  /// The decay is part of the difference, because 1 − rate · weight_decay may round to 1 in float.
  template <class Direction>
  void move(Array& x, const Direction& direction, Index taken) const {
    x -= s_.rate * s_.schedule(taken) * (direction + s_.weight_decay * x);
  }

  void visit(const StateVisitor& visitor) {
    mean.visit(visitor, "first_moment");
    square.visit(visitor, "second_moment");
  }

  Array mean, square;

 private:
  AdamW s_;
};

}  // namespace baselines::detail

template <ObjectiveFunction F>
std::unique_ptr<Stepper> AdamW::start(F& function) const {
  return blockwise<baselines::detail::AdamWRule>(*this, function);
}

}  // namespace pinnjet
