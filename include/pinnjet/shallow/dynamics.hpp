// Training a ReLU layer on [−1, 1] with exact integrals, in O(n) a step.
//
// The network is h = Σ a_i χ(b_i) σ_P(x − b_i) with σ_q = max(·, 0)^q / q!, and the loss is ½∫e²
// with e = h − f. The taper χ is 1 in the domain and falls to 0 just left of it, which keeps the
// biases bounded. With W_q(b) = ∫ e σ_q(x − b) dx,
//
//   ∂loss/∂a = χ W_P(b),    ∂loss/∂b = a (χ′ W_P(b) − χ W_{P−1}(b)).
//
// Between neighbouring biases h is a polynomial. A sweep to the right carries its Taylor
// coefficients, and a sweep to the left carries its share of W₀ … W_P. The target's is tabulated.
#pragma once

#include <pinnjet/shallow/descent.hpp>
#include <pinnjet/shallow/fourier.hpp>
#include <pinnjet/shallow/ramps.hpp>
#include <pinnjet/shallow/tail_integral.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <vector>

namespace pinnjet::shallow {

enum class Method { gradient_descent, adam };

struct DynamicsOptions {
  Method method = Method::gradient_descent;
  std::optional<double> rate = {};  ///< by default 1/n for gradient descent and 10⁻³ for Adam
  bool frozen_biases = false;
  double taper = 0.1;  ///< ε in χ(b) = 1 − ((b + 1)/ε)² for −1 − ε < b < −1
  Index modes = 0;     ///< how many modes `mode_errors` reports
};

template <int P = 1>
requires(P >= 1) class Dynamics {
 public:
  /// The biases may come in any order and repeat. Neurons keep their positions in the vectors.
  Dynamics(const Function& f, const Vector& amplitudes, const Vector& biases,
           const DynamicsOptions& options = {})
      : options_(options), n_(biases.size()), target_(f) {
    detail::require_entries("Dynamics: biases", biases);
    detail::require_same_size("Dynamics: amplitudes", amplitudes.size(), "biases", n_);
    detail::require_entries("Dynamics: amplitudes", amplitudes);
    detail::require_positive("Dynamics: taper", options.taper);
    detail::require_at_least("Dynamics: modes", options.modes, 0);
    rate_ =
        options.rate.value_or(options.method == Method::adam ? 1e-3 : 1 / static_cast<double>(n_));
    detail::require_positive("Dynamics: rate", rate_);

    target_square_ = integrate([&](double x) { return f(x) * f(x); });
    for (Index m = 1; m <= options.modes; ++m) {
      modes_.emplace_back([mode = FourierMode(m)](double x) { return mode(-x); });
    }
    if (options.modes > 0) {
      target_modes_ = fourier_coefficients([&](double x) { return f(-x); }, options.modes);
    }
    parameters_.resize(2 * n_);
    parameters_.head(n_) = amplitudes;
    parameters_.tail(n_) = biases;
    gradient_.resize(2 * n_);
    knots_.resize(n_);
    evaluate();
  }

  /// Moves all amplitudes and biases at once, `count` times.
  void step(Index count = 1) {
    detail::require_at_least("Dynamics::step: count", count, 0);
    for (Index i = 0; i < count; ++i) {
      detail::require<Error>(detail::is_finite(loss_ + gradient_.sum()),
                             "Dynamics: the loss overflowed after ", steps_, " steps; the rate ",
                             rate_, " is too large");
      if (options_.method == Method::adam) {
        adam_.step(parameters_, gradient_, rate_);
      } else {
        parameters_ -= rate_ * gradient_;
      }
      ++steps_;
      evaluate();
    }
  }

  Index steps() const { return steps_; }
  Vector amplitudes() const { return parameters_.head(n_); }
  Vector biases() const { return parameters_.tail(n_); }

  /// h(x), for x in [−1, 1].
  double operator()(double x) const {
    detail::require(std::abs(x) <= 1, "Dynamics: x is ", x, "; it must be in [-1, 1]");
    const auto after = std::upper_bound(knots_.begin(), knots_.end(), x,
                                        [](double at, const Knot& knot) { return at < knot.x; });
    return after == knots_.begin() ? 0 : shifted(after[-1].taylor, x - after[-1].x)[P];
  }

  /// ½∫e².
  double loss() const { return loss_; }

  /// The loss's gradient in the amplitudes, then in the biases. Frozen biases have zeros.
  const Vector& gradient() const& { return gradient_; }
  Vector gradient() const&& { return gradient_; }

  /// |∫ e f|, the paper's E(t).
  double error_along_target() const { return std::abs(overlap_ - target_square_); }

  /// ∫ e(x) θ_m(−x) dx for m = 1 … modes. With many uniform, frozen biases and P = 1, a step of
  /// 1/n multiplies each by 1 − μ_m/2.
  Vector mode_errors() const {
    Vector errors = -target_modes_;
    for (Index m = 0; m < errors.size(); ++m) {
      std::size_t cell = 0;
      for (const Index i : order_) {
        errors[m] += amplitude(i) * taper(bias(i)).value * modes_[m](bias(i), cell).value;
      }
    }
    return errors;
  }

  /// The total variation of a², in the order of the biases and with zeros at both ends.
  double total_variation() const {
    double sum = 0;
    double last = 0;
    for (const Index i : order_) {
      const double square = amplitude(i) * amplitude(i);
      sum += std::abs(square - last);
      last = square;
    }
    return sum + last;
  }

 private:
  /// Values y₀ … y_P of which each is the derivative of the next.
  using Chain = std::array<double, P + 1>;

  struct Knot {
    double x;      ///< the bias, clamped to the domain
    Chain taylor;  ///< h^(P), …, h′, h just right of x
  };

  struct Taper {
    double value;
    double slope;
  };

  double amplitude(Index i) const { return parameters_[i]; }
  double bias(Index i) const { return parameters_[n_ + i]; }

  Taper taper(double b) const {
    if (b >= -1) return {1, 0};
    const double t = (b + 1) / options_.taper;
    return t > -1 ? Taper{1 - t * t, -2 * t / options_.taper} : Taper{0, 0};
  }

  /// The chain a distance δ further on, if y₀ stays constant: Σ_s y_{q−s} δ^s / s!.
  static Chain shifted(Chain y, double delta) {
    PINNJET_UNROLL
    for (int q = P; q > 0; --q) {
      double term = 1;
      PINNJET_UNROLL
      for (int s = 1; s <= q; ++s) {
        term *= delta * (1.0 / s);
        y[q] += term * y[q - s];
      }
    }
    return y;
  }

  /// ∫₀^δ h(x + t) t^q / q! dt for each q, from the Taylor coefficients of h at x.
  static Chain cell_moments(const Chain& taylor, double delta) {
    static constexpr auto factors = [] {
      std::array<Chain, P + 1> table{};
      for (int q = 0; q <= P; ++q) {
        for (int r = 0; r <= P; ++r) {
          table[q][r] = 1 / (detail::factorial(q) * detail::factorial(r) * (q + r + 1));
        }
      }
      return table;
    }();
    Chain moments{};
    double power = 1;
    PINNJET_UNROLL
    for (int q = 0; q <= P; ++q) {
      PINNJET_UNROLL
      for (int r = P; r >= 0; --r) moments[q] = moments[q] * delta + factors[q][r] * taylor[P - r];
      moments[q] *= power *= delta;
    }
    return moments;
  }

  void evaluate() {
    detail::update_order(order_, &parameters_[n_], n_);
    sweep_right();
    sweep_left();
  }

  /// Builds the knots, and leaves the target's F_P(b) and −F_{P−1}(b) in the gradient.
  void sweep_right() {
    Knot knot{-1, {}};
    std::size_t cell = 0;
    for (Index j = 0; j < n_; ++j) {
      const Index i = order_[j];
      const double b = bias(i);
      const double x = std::clamp(b, -1.0, 1.0);
      knot = {x, shifted(knot.taylor, x - knot.x)};
      if (b < -1) {
        const Chain neuron = shifted({amplitude(i) * taper(b).value}, x - b);
        for (int q = 0; q <= P; ++q) knot.taylor[q] += neuron[q];
      } else {
        knot.taylor[0] += amplitude(i);
      }
      knots_[j] = knot;
      const auto [value, slope] = target_(b, cell);
      gradient_[i] = value;
      gradient_[n_ + i] = slope;
    }
  }

  void sweep_left() {
    Chain tails{};  // ∫ h σ_q(· − x) for each q, at the current knot x
    double right = 1;
    double square = 0;
    double overlap = 0;
    for (Index j = n_ - 1; j >= 0; --j) {
      const Knot& knot = knots_[j];
      const Chain moments = cell_moments(knot.taylor, right - knot.x);
      tails = shifted(tails, right - knot.x);
      PINNJET_UNROLL
      for (int q = 0; q <= P; ++q) tails[q] += moments[q];
      right = knot.x;

      const Index i = order_[j];
      const double a = amplitude(i);
      const double b = bias(i);
      const auto [chi, chi_slope] = taper(b);
      const Chain own = b < -1 ? shifted(tails, -1 - b) : tails;
      square += a * chi * own[P];
      overlap += a * chi * gradient_[i];
      const double w = own[P] - gradient_[i];
      const double w_lower = own[P - 1] + gradient_[n_ + i];
      gradient_[i] = chi * w;
      gradient_[n_ + i] = options_.frozen_biases ? 0 : a * (chi_slope * w - chi * w_lower);
    }
    overlap_ = overlap;
    loss_ = (square + target_square_) / 2 - overlap;
  }

  DynamicsOptions options_;
  Index n_;
  double rate_ = 0;
  detail::TailIntegral<P> target_;
  double target_square_ = 0;  ///< ∫f²
  std::vector<detail::TailIntegral<P>> modes_;
  Vector target_modes_;

  Vector parameters_;  ///< amplitudes, then biases
  detail::AdamRule<double> adam_;
  Index steps_ = 0;

  std::vector<Index> order_;
  std::vector<Knot> knots_;
  Vector gradient_;
  double overlap_ = 0;  ///< ∫hf
  double loss_ = 0;
};

}  // namespace pinnjet::shallow
