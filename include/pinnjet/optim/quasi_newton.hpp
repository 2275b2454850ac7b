// The loop that quasi-Newton methods share: a direction from a model of the inverse Hessian, a line
// search along it, and an update of the model from the step and the change in the gradient.
#pragma once

#include <pinnjet/optim/line_search.hpp>
#include <pinnjet/optim/vectors.hpp>

#include <cmath>
#include <string>
#include <utility>

namespace pinnjet::detail {

/// One accepted step: s = length · direction, and y the change in the gradient.
template <class T>
struct Secant {
  T *s, *y;
  double sy;
  double length;
  double slope;  // the old gradient times the direction
};

/// `Model` has `empty`, `clear`, `direction(gradient, out)`, `learn(secant)` and `visit`.
template <class Settings, class Model, ObjectiveFunction F>
class QuasiNewton final : public Stepper {
  using T = typename F::Scalar;
  using B = typename F::BackendType;

 public:
  PINNJET_COLD QuasiNewton(const Settings& settings, F& function)
      : settings_(settings), f_(function) {
    checks::require_exact_gradient(function.has_exact_gradient(), Settings::name);
    require_non_negative(name() + ": tolerance", settings.tolerance);
    settings.search.validate();
  }

  std::string name() const override { return Settings::name; }

  void restart() override {
    f_.evaluate(f_.point(), gradient_.data());
    loss_ = read_loss(f_);
    judge();
  }

  void step() override {
    if (outcome_.reason == Stop::running && !advance() && !model_.empty()) {
      model_.clear();  // a poor model may be to blame: try once more along the gradient
      advance();
    }
    if (moved_) {
      moved_ = false;
      judge();
      return;
    }
    if (outcome_.reason == Stop::running) {
      outcome_ = {Stop::stalled, text("no step along the gradient lowers the loss of ", loss_,
                                      rounding_remark<T>)};
    }
    ++outcome_.steps_undone;
  }

  Outcome poll() override { return outcome_; }
  PINNJET_COLD void visit(const StateVisitor& visitor) override { model_.visit(visitor); }

 private:
  void judge() {
    norm_ = std::sqrt(v_.dot(gradient_.data(), gradient_.data()));
    outcome_ = {};
    if (!is_finite(loss_) || !is_finite(norm_)) {
      outcome_.reason = Stop::non_finite;
    } else if (norm_ <= settings_.tolerance) {
      outcome_ = {Stop::converged,
                  text("the gradient's norm, ", norm_, ", is within the tolerance")};
    }
  }

  /// One search. Whether it moved the point.
  bool advance() {
    model_.direction(gradient_.data(), direction_.data());
    const Probe start{0, loss_, v_.dot(gradient_.data(), direction_.data())};
    if (!start.finite() || start.slope >= 0) return false;
    const double first = model_.empty() ? std::min(1.0, 1 / norm_) : 1;
    const Probe found = search_line(settings_.search, start, first, [this](double length) {
      v_.combine(1, f_.point(), length, direction_.data(), trial_.data());
      f_.evaluate(trial_.data(), next_.data());
      return Probe{length, read_loss(f_), v_.dot(next_.data(), direction_.data())};
    });
    if (found.step == 0) return false;

    T* const s = direction_.data();
    T* const y = gradient_.data();
    v_.combine(1, trial_.data(), -1, f_.point(), s);
    v_.combine(1, next_.data(), -1, y, y);
    const double sy = v_.dot(s, y);
    if (sy > 0) model_.learn(Secant<T>{s, y, sy, found.step, start.slope});
    v_.backend.copy(f_.point(), trial_.data(), v_.size);
    std::swap(gradient_, next_);
    loss_ = found.loss;
    return moved_ = true;
  }

  Settings settings_;
  F& f_;
  Vectors<T, B> v_{f_.backend(), f_.size()};
  Model model_{settings_, v_};
  Buffer<B, T> gradient_{v_.size}, next_{v_.size}, direction_{v_.size}, trial_{v_.size};
  double loss_ = 0;
  double norm_ = 0;
  bool moved_ = false;
  Outcome outcome_;
};

}  // namespace pinnjet::detail
