// Gradient descent and Adam.
//
// A step reads nothing back: its count, its rate and the verdict on the last loss are all in the
// backend's memory. A GPU can therefore record one step and replay it.
#pragma once

#include <pinnjet/optim/optimizer.hpp>
#include <pinnjet/optim/schedule.hpp>

#include <cmath>
#include <memory>
#include <string>

namespace pinnjet {
namespace detail {

struct StepClock {
  Index taken = 0;
  bool halted = false;  // a loss was not finite; nothing moves any more
  double rate = 0, factor = 1, correction = 1;
};

template <class Settings>
struct Tick {
  Settings settings;
  const double* loss;
  StepClock* clock;

  PINNJET_HD void operator()(Index /*once*/) const {
    clock->halted = clock->halted || !is_finite(*loss);
    if (clock->halted) return;
    clock->rate = settings.rate * settings.schedule(clock->taken) * clock->factor;
    ++clock->taken;
    correct_bias(settings, *clock);
  }
};

template <class Settings, class T>
struct Update {
  Settings settings;
  const StepClock* clock;
  const T* gradient;
  T *point, *previous, *first, *second;

  template <class V>
  PINNJET_INLINE void run(Index /*row*/, Index i) const {
    if (clock->halted) return;
    const V x = load<V>(point + i);
    store(previous + i, x);
    const V move = direction(settings, *clock, load<V>(gradient + i), first + i, second + i);
    store(point + i, x - static_cast<T>(clock->rate) * move);
  }
};

template <class Settings, ObjectiveFunction F>
class FirstOrder final : public Stepper {
  using T = typename F::Scalar;
  using B = typename F::BackendType;

 public:
  PINNJET_COLD FirstOrder(const Settings& settings, F& function)
      : settings_(settings), f_(function) {
    require_positive(name() + ": rate", settings.rate);
    settings.schedule.validate();
    set_rate_factor(1);
  }

  std::string name() const override { return Settings::name; }
  bool is_stochastic() const override { return true; }
  void set_rate_factor(double f) override { backend_.upload(&clock_.data()->factor, &f, 1); }

  void restart() override {
    backend_.copy(previous_.data(), f_.point(), size_);
    f_.evaluate(f_.point(), gradient_.data());
    asked_ = 0;
    before_ = fetch(backend_, clock_.data()).taken;
  }

  void step() override {
    const auto work = [this] {
      backend_.for_each(1, Tick<Settings>{settings_, f_.loss(), clock_.data()});
      backend_.for_each_pack(
          as_row(f_.point(), size_),
          Update<Settings, T>{settings_, clock_.data(), gradient_.data(), f_.point(),
                              previous_.data(), first_.data(), second_.data()});
      f_.project(f_.point());
      f_.evaluate(f_.point(), gradient_.data());
    };
    replay_(backend_, !f_.needs_host(), work);
    ++asked_;
  }

  Outcome poll() override {
    const StepClock clock = fetch(backend_, clock_.data());
    if (!clock.halted && is_finite(read_loss(f_))) return {};
    backend_.copy(f_.point(), previous_.data(), size_);
    const Index good = std::max<Index>(clock.taken - before_ - 1, 0);
    return {Stop::non_finite, "", asked_ - good};
  }

  PINNJET_COLD void visit(const StateVisitor& visitor) override {
    StepClock clock = fetch(backend_, clock_.data());
    visitor.scalar("steps", clock.taken);
    if (visitor.loading()) backend_.upload(clock_.data(), &clock, 1);
    visit_buffer(visitor, "first_moment", backend_, first_.data(), size_);
    visit_buffer(visitor, "second_moment", backend_, second_.data(), size_);
  }

 private:
  Settings settings_;
  F& f_;
  B& backend_ = f_.backend();
  Index size_ = f_.size();
  Buffer<B, T> gradient_{size_}, previous_{size_}, first_{size_}, second_{size_};
  Buffer<B, StepClock> clock_{1};
  typename B::Replay replay_;
  Index asked_ = 0;   // steps since the last restart
  Index before_ = 0;  // and before it
};

}  // namespace detail

/// v ← momentum · v + g, then x ← x − rate · v.
struct GradientDescent {
  double rate = 1e-3;
  double momentum = 0;
  Schedule schedule{};

  static constexpr const char* name = "gradient descent";

  template <ObjectiveFunction F>
  std::unique_ptr<Stepper> start(F& function) const {
    checks::require_fraction("GradientDescent: momentum", momentum);
    return std::make_unique<detail::FirstOrder<GradientDescent, F>>(*this, function);
  }

  friend PINNJET_INLINE void correct_bias(const GradientDescent& /*settings*/,
                                          detail::StepClock& /*clock*/) {}

  template <class V, class T>
  friend PINNJET_INLINE V direction(const GradientDescent& s, const detail::StepClock& /*clock*/,
                                    const V& g, T* first, T* /*second*/) {
    const V velocity = static_cast<T>(s.momentum) * detail::load<V>(first) + g;
    detail::store(first, velocity);
    return velocity;
  }
};

/// Kingma and Ba (2015), with epsilon outside the root, as in PyTorch.
struct Adam {
  double rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  Schedule schedule{};

  static constexpr const char* name = "Adam";

  template <ObjectiveFunction F>
  std::unique_ptr<Stepper> start(F& function) const {
    checks::require_fraction("Adam: beta1", beta1);
    checks::require_fraction("Adam: beta2", beta2);
    detail::require_positive("Adam: epsilon", static_cast<typename F::Scalar>(epsilon));
    return std::make_unique<detail::FirstOrder<Adam, F>>(*this, function);
  }

  friend PINNJET_INLINE void correct_bias(const Adam& s, detail::StepClock& clock) {
    const auto steps = static_cast<double>(clock.taken);
    clock.rate /= 1 - std::pow(s.beta1, steps);
    clock.correction = 1 / std::sqrt(1 - std::pow(s.beta2, steps));
  }

  template <class V, class T>
  friend PINNJET_INLINE V direction(const Adam& s, const detail::StepClock& clock, const V& g,
                                    T* first, T* second) {
    const V mean = T(s.beta1) * detail::load<V>(first) + T(1 - s.beta1) * g;
    const V square = T(s.beta2) * detail::load<V>(second) + T(1 - s.beta2) * g * g;
    detail::store(first, mean);
    detail::store(second, square);
    return mean / (sqrt(square) * T(clock.correction) + T(s.epsilon));
  }
};

}  // namespace pinnjet
