// Every built-in activation as one type, so that opening a file compiles the engine once.
#pragma once

#include <pinnjet/io/model/saved_architecture.hpp>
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

/// An activation as a file describes it, with what it has trained in that layer.
PINNJET_COLD inline StoredActivation stored_activation(const Architecture& phi,
                                                       const StateVisitor& layer) {
  std::array<double, 2> w{};
  if (phi.kind == "laaf" || phi.kind == "wavelet")
    layer.array("activation", std::span(w.data(), phi.kind == "laaf" ? 1 : 2));
  if (phi.kind == "laaf") {
    StoredActivation inner = stored_activation(part_of(phi, 0), layer);
    inner.rate = inner.rate * number_in(phi, 0) * w[0];
    return inner;
  }
  if (phi.kind == "wavelet")  // w₁ sin z + w₂ cos z = |w| sin(z + arg w)
    return {StoredActivation::sine, 1, std::atan2(w[1], w[0]), std::hypot(w[0], w[1])};
  if (phi.kind == "gaussian") Gaussian{number_in(phi, 0)}.validate();
  if (phi.kind == "gaussian") return {StoredActivation::gaussian, 1 / number_in(phi, 0)};
  if (phi.kind == "sine") return {StoredActivation::sine, number_in(phi, 0)};
  if (phi.kind == "leaky_relu")
    return {.kind = StoredActivation::leaky_relu, .slope = number_in(phi, 0)};
  if (phi.kind == "relu") return {.kind = StoredActivation::relu, .power = count_in(phi, 0)};
  if (phi.kind == "sigmoid") return {StoredActivation::sigmoid};
  if (phi.kind == "swish") return {StoredActivation::swish};
  require_known(phi.kind == "tanh", phi);
  return {};
}

}  // namespace pinnjet::detail
