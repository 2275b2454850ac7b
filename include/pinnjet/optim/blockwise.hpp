// An optimiser from a rule that moves one block of parameters, given its gradient.
#pragma once

#include <pinnjet/optim/optimizer.hpp>

#include <algorithm>

namespace pinnjet {

/// `taken` counts the steps before this one.
template <class Rule, class Settings, class Array>
concept BlockRule = requires(Rule& rule, const Settings& settings, const ParameterBlock& block,
                             Array& x, const Array& gradient, Index taken, StateVisitor visitor) {
  Rule{settings, block, gradient};
  rule.update(x, gradient, taken);
  rule.visit(visitor);
};

namespace detail {

template <class F>
using ArrayFor = BackendArray<typename F::Scalar, typename F::BackendType>;

template <class Rule, class Settings, ObjectiveFunction F>
class Blockwise final : public Stepper {
  using Array = ArrayFor<F>;

 public:
  PINNJET_COLD Blockwise(const Settings& settings, F& function)
      : settings_(settings), f_(function) {
    for (const ParameterBlock& block : function.blocks()) {
      const auto of = [&](const Array& all) {
        return Array::view(f_.backend(), all.data() + block.offset, block.rows(), block.columns());
      };
      if (!block.frozen) parts_.push_back({of(x_), of(gradient_), Rule{settings_, block, of(x_)}});
    }
  }

  std::string name() const override { return settings_.name; }
  bool is_stochastic() const override { return true; }
  void set_rate_factor(double factor) override { factor_ = factor; }

  void restart() override {
    previous_ = x_;
    outcome_ = {evaluate() ? Stop::running : Stop::non_finite};
  }

  void step() override {
    if (outcome_.reason == Stop::running) {
      previous_ = x_;
      replay_(f_.backend(), false, [this] {  // for the floating-point mode of a step
        update_parts();
        if (factor_ != 1) x_ = previous_ + factor_ * (x_ - previous_);
        f_.project(x_.data());
      });
      ++taken_;
      if (evaluate()) return;
      x_ = previous_;
    }
    outcome_ = {Stop::non_finite, "", outcome_.steps_undone + 1};
  }

  Outcome poll() override { return outcome_; }

  PINNJET_COLD void visit(const StateVisitor& visitor) override {
    visitor.scalar("steps", taken_);
    require_at_least("the optimiser's saved steps", taken_, 0);
    for (std::size_t k = 0; k < parts_.size(); ++k) parts_[k].rule.visit(visitor.within(text(k)));
  }

 private:
  struct Part {
    Array x, gradient;
    Rule rule;
  };

  /// On the CPU, the library's own rules take their blocks in parallel, unless one is so large that
  /// its products need all threads.
  void update_parts() {
    const auto update = [this](int /*worker*/, Index k) {
      parts_[k].rule.update(parts_[k].x, std::as_const(parts_[k].gradient), +taken_);
    };
    if constexpr (requires {
                    requires Rule::is_independent && F::BackendType::steps_in_flight == 1;
                  }) {
      constexpr Index large = 1 << 14;
      const auto is_large = [](const Part& part) { return part.x.size() > large; };
      if (std::none_of(parts_.begin(), parts_.end(), is_large))
        return f_.backend().share(std::ssize(parts_), update);
    }
    for (Index k = 0; k < std::ssize(parts_); ++k) update(0, k);
  }

  bool evaluate() {
    replay_(f_.backend(), !f_.needs_host(), [this] { f_.evaluate(x_.data(), gradient_.data()); });
    return is_finite(read_loss(f_));
  }

  const Settings settings_;  // the rules may refer to it
  F& f_;
  Array x_ = Array::view(f_.backend(), f_.point(), f_.size());
  Array gradient_ = x_.zeros(), previous_ = x_.zeros();
  std::vector<Part> parts_;
  typename F::BackendType::Replay replay_;
  Index taken_ = 0;
  double factor_ = 1;
  Outcome outcome_;
};

}  // namespace detail

/// Starts a `Rule<BackendArray<…>>` on each block that is not frozen. The settings have a `name`.
template <template <class> class Rule, class Settings, ObjectiveFunction F>
requires BlockRule<Rule<detail::ArrayFor<F>>, Settings, detail::ArrayFor<F>>
    std::unique_ptr<Stepper> blockwise(const Settings& settings, F& function) {
  return std::make_unique<detail::Blockwise<Rule<detail::ArrayFor<F>>, Settings, F>>(settings,
                                                                                     function);
}

}  // namespace pinnjet
