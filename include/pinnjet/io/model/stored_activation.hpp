// Every built-in activation as one type, so that opening a file compiles the engine once.
#pragma once

#include <pinnjet/io/model/description.hpp>
#include <pinnjet/nn/activations.hpp>

#include <array>
#include <cmath>
#include <iomanip>
#include <string>

namespace pinnjet::detail {

/// height · φ(rate · z + phase), where φ has no settings but a rectifier's.
struct StoredActivation {
  enum Kind { tanh, sigmoid, swish, sine, gaussian, leaky_relu, relu };
  Kind kind = tanh;
  double rate = 1, phase = 0, height = 1;
  double slope = 0;  // of `leaky_relu`
  int power = 1;     // of `relu`

  /// Of φ alone.
  PINNJET_COLD std::string name() const {
    constexpr std::array names{"tanh", "sigmoid", "swish", "sin", "gaussian", "leaky_relu", "relu"};
    if (kind == leaky_relu) return text("leaky_relu(slope=", std::setprecision(17), slope, ")");
    return power > 1 ? text("relu^", power) : names[kind];
  }

  template <int N, Number V>
  PINNJET_INLINE Derivatives<V, N> derivatives(const V& z) const {
    Derivatives<V, N> phi = plain<N>(rate * z + phase);
    double factor = height;
    for (int k = 0; k <= N; ++k, factor *= rate) phi[k] *= factor;
    return phi;
  }

 private:
  template <int N, Number V>
  PINNJET_INLINE Derivatives<V, N> plain(const V& z) const {
    if (kind == tanh) return Tanh{}.derivatives<N>(z);
    if (kind == sigmoid) return Sigmoid{}.derivatives<N>(z);
    if (kind == swish) return Swish{}.derivatives<N>(z);
    if (kind == sine) return Sine{}.derivatives<N>(z);
    if (kind == gaussian) return Gaussian{1}.derivatives<N>(z);
    if (kind == leaky_relu) return LeakyRelu{slope}.derivatives<N>(z);
    Derivatives<V, N> phi{};
    double falling = 1;
    for (int k = 0; k <= N && k <= power; falling *= power - k++) {
      phi[k] = select(z <= 0.0, V(0.0), falling * integer_power(z, power - k));
    }
    return phi;
  }
};

/// An activation as a file names it. A trainable one differs from layer to layer.
class NamedActivation {
 public:
  NamedActivation() = default;

  PINNJET_COLD explicit NamedActivation(Description& words) : adaptive_(words.takes("laaf(")) {
    if (words.takes("sigmoid")) {
      phi_.kind = StoredActivation::sigmoid;
    } else if (words.takes("swish")) {
      phi_.kind = StoredActivation::swish;
    } else if (words.takes("sine(f=")) {
      phi_ = {.kind = StoredActivation::sine, .rate = last_setting(words)};
    } else if (words.takes("gaussian(s=")) {
      const Gaussian gaussian{last_setting(words)};
      gaussian.validate();
      phi_ = {.kind = StoredActivation::gaussian, .rate = 1 / gaussian.s};
    } else if (words.takes("leaky_relu(slope=")) {
      phi_ = {.kind = StoredActivation::leaky_relu, .slope = last_setting(words)};
    } else if (words.takes("relu")) {
      phi_ = {.kind = StoredActivation::relu, .power = words.takes("^") ? words.count() : 1};
    } else if (!adaptive_ && words.takes("wavelet")) {
      wavelet_ = true;
    } else {
      words.expect("tanh");
    }
    if (!adaptive_) return;
    words.expect(", n=");
    phi_.rate *= last_setting(words);
  }

  bool has_settings() const { return has_settings_; }

  /// w₁ sin z + w₂ cos z = |w| sin(z + arg w).
  PINNJET_COLD StoredActivation in(const StateVisitor& layer) const {
    std::array<double, 2> w{1, 0};
    if (wavelet_ || adaptive_) layer.array("activation", std::span(w.data(), wavelet_ ? 2 : 1));
    if (wavelet_) {
      return {StoredActivation::sine, 1, std::atan2(w[1], w[0]), std::hypot(w[0], w[1])};
    }
    StoredActivation result = phi_;
    result.rate *= w[0];
    return result;
  }

 private:
  double last_setting(Description& words) {
    has_settings_ = true;
    const double setting = words.setting();
    words.expect(")");
    return setting;
  }

  StoredActivation phi_;
  bool adaptive_ = false, wavelet_ = false, has_settings_ = false;
};

}  // namespace pinnjet::detail
