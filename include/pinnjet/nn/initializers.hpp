// Initialisers. One is any function that draws a single weight or bias.
#pragma once

#include <pinnjet/core/random.hpp>

#include <cmath>
#include <functional>

namespace pinnjet {

/// The place of the number to be drawn.
struct WeightSite {
  int fan_in = 0;
  int fan_out = 0;
  bool first_layer = false;
  bool bias = false;
};

using Initializer = std::function<double(const WeightSite&, Random&)>;

namespace detail {

inline double within(double bound, Random& random) { return random.uniform(-bound, bound); }

}  // namespace detail

/// Weights and biases from U(±1/√fan_in), as PyTorch's linear layers.
struct FanInUniform {
  double operator()(const WeightSite& site, Random& random) const {
    return detail::within(1 / std::sqrt(site.fan_in), random);
  }
};

/// Variance 2/(fan_in + fan_out), constant biases (Glorot and Bengio, 2010).
struct XavierUniform {
  double bias = 0;

  double operator()(const WeightSite& site, Random& random) const {
    return site.bias ? bias : detail::within(std::sqrt(6.0 / (site.fan_in + site.fan_out)), random);
  }
};

struct XavierNormal {
  double bias = 0;

  double operator()(const WeightSite& site, Random& random) const {
    return site.bias ? bias : std::sqrt(2.0 / (site.fan_in + site.fan_out)) * random.normal();
  }
};

/// Variance 2/fan_in, zero biases (He, Zhang, Ren and Sun, 2015).
struct HeUniform {
  double operator()(const WeightSite& site, Random& random) const {
    return site.bias ? 0 : detail::within(std::sqrt(6.0 / site.fan_in), random);
  }
};

struct HeNormal {
  double operator()(const WeightSite& site, Random& random) const {
    return site.bias ? 0 : std::sqrt(2.0 / site.fan_in) * random.normal();
  }
};

/// For `Sine` of the same frequency: U(±1/fan_in) in the first layer, and U(±√(6/fan_in)/frequency)
/// after it (Sitzmann, Martel, Bergman, Lindell and Wetzstein, 2020). Biases are `FanInUniform`.
struct Siren {
  double frequency = 30;

  double operator()(const WeightSite& site, Random& random) const {
    detail::require_positive("Siren: frequency", frequency);
    if (site.bias) return FanInUniform{}(site, random);
    return detail::within(
        site.first_layer ? 1.0 / site.fan_in : std::sqrt(6.0 / site.fan_in) / frequency, random);
  }
};

}  // namespace pinnjet
