// The built-in activations. Each gets all its derivatives from one exp, or one sine and cosine.
#pragma once

#include <pinnjet/ad/series.hpp>
#include <pinnjet/nn/activation.hpp>

#include <array>
#include <string>

namespace pinnjet {

/// exp(−z²/(2s²)).
struct Gaussian {
  double s = 0.2;

  void validate() const { detail::require_positive("Gaussian: s", s); }
  std::string name() const { return detail::text("gaussian(s=", s, ")"); }

  // With c = −1/(2s²), φ′ = 2c z φ, and so φ⁽ᵏ⁺¹⁾ = 2c (z φ⁽ᵏ⁾ + k φ⁽ᵏ⁻¹⁾).
  template <int N, Number V>
  PINNJET_INLINE Derivatives<V, N> derivatives(V z) const {
    using T = detail::ScalarOf<V>;
    using detail::at_least, detail::at_most, detail::corrected_exp, detail::product_error;
    const double c = -0.5 / (s * s);
    // Beyond this φ is zero, and z² might overflow.
    const V far(static_cast<T>((sizeof(T) == 4 ? 14.49 : 38.62) * s));
    z = at_least(at_most(z, far), -far);
    // exp turns an absolute error in c z² into a relative one: hundreds of ulps in the tails,
    // unless what rounding drops is put back.
    const V square = z * z;
    const detail::Pair<V> exponent = detail::exact_product(c, square);
    V dropped = exponent.second + static_cast<T>(c) * product_error(z, z, square);
    if constexpr (std::is_same_v<T, double>) {  // c itself was rounded: c s² should be −1/2
      dropped += 2 * c * (std::fma(c, s * s, 0.5) + c * product_error(s, s, s * s)) * square;
    }
    Derivatives<V, N> phi{{corrected_exp(exponent.first, dropped)}};
    const auto rate = static_cast<T>(2 * c);
    const V pull = rate * z;
    PINNJET_UNROLL
    for (int k = 0; k < N; ++k) {
      phi[k + 1] = k == 0 ? pull * phi[0] : pull * phi[k] + (rate * T(k)) * phi[k - 1];
    }
    return phi;
  }
};

struct Tanh {
  static std::string name() { return "tanh"; }

  template <int N, Number V>
  PINNJET_INLINE Derivatives<V, N> derivatives(const V& z) const {
    return detail::tanh_series<N>(z);
  }

  using SlopeRuleOf = Tanh;
  template <int N, Number V>
  PINNJET_INLINE Derivatives<V, N> from_slope(const V& value, const V& slope) const {
    return detail::tangent_series<N>(value, slope, -2);
  }
};

/// sin(frequency · z).
struct Sine {
  double frequency = 1;

  void validate() const { detail::require_positive("Sine: frequency", frequency); }
  std::string name() const { return detail::text("sine(f=", frequency, ")"); }

  template <int N, Number V>
  PINNJET_INLINE Derivatives<V, N> derivatives(const V& z) const {
    using T = detail::ScalarOf<V>;
    using detail::sin_and_cos;
    const detail::Pair<V> angle = detail::exact_product(frequency, z);
    const detail::Pair<V> turn = sin_and_cos(angle.first);
    const V sine = turn.first + angle.second * turn.second;
    const V cosine = turn.second - angle.second * turn.first;
    return detail::harmonic_series<N>(sine, static_cast<T>(frequency) * cosine,
                                      static_cast<T>(-frequency * frequency));
  }
};

/// w₁ sin z + w₂ cos z, with w₁ and w₂ trained in each layer (Zhao, Ding and Prakash, 2023).
struct Wavelet {
  static std::string name() { return "wavelet"; }
  static std::array<double, 2> initial() { return {1, 1}; }

  template <int N, Number V, Number W>
  PINNJET_INLINE Derivatives<W, N> derivatives(const V& z, const W* w) const {
    using detail::sin_and_cos;
    const detail::Pair<V> turn = sin_and_cos(z);
    return detail::harmonic_series<N>(w[0] * turn.first + w[1] * turn.second,
                                      w[0] * turn.second - w[1] * turn.first, -1);
  }
};

/// φ(n a z), with one trained slope a in each layer: the L-LAAF of Jagtap, Kawaguchi and
/// Karniadakis (2020). It adds the term `recovery` / mean(exp a) to the loss, which rewards slope.
template <Activation Inner>
struct AdaptiveSlope {
  Inner inner{};
  double n = 10;        ///< a starts at 1/n
  double recovery = 1;  ///< 0 leaves the term out

  void validate() const {
    detail::validate(inner);
    detail::require_positive("AdaptiveSlope: n", n);
    detail::require_non_negative("AdaptiveSlope: recovery", recovery);
  }
  std::string name() const { return detail::text("laaf(", detail::name_of(inner), ", n=", n, ")"); }
  std::array<double, 1> initial() const { return {1 / n}; }

  template <int N, Number V, Number W>
  PINNJET_INLINE Derivatives<W, N> derivatives(const V& z, const W* a) const {
    const W slope = static_cast<detail::ScalarOf<V>>(n) * a[0];
    Derivatives<W, N> phi = pinnjet::derivatives<N>(inner, slope * z);
    W power = slope;
    PINNJET_UNROLL
    for (int k = 1; k <= N; ++k) {
      phi[k] *= power;
      power *= slope;
    }
    return phi;
  }
};

/// 1/(1 + exp(−z)), which is (1 + tanh(z/2))/2.
struct Sigmoid {
  static std::string name() { return "sigmoid"; }

  template <int N, Number V>
  PINNJET_INLINE Derivatives<V, N> derivatives(const V& z) const {
    using T = detail::ScalarOf<V>;
    const detail::TanhParts<V> half(T(0.5) * z);
    Derivatives<V, N> phi = detail::tangent_series<N>(half.value, half.slope, -2);
    phi[0] = select(z < T(0), half.small, half.large);
    PINNJET_UNROLL
    for (int k = 1; k <= N; ++k) phi[k] *= T(1) / T(2 << k);
    return phi;
  }
};

/// z σ(z), with σ the sigmoid.
struct Swish {
  static std::string name() { return "swish"; }

  template <int N, Number V>
  PINNJET_INLINE Derivatives<V, N> derivatives(const V& z) const {
    const Derivatives<V, N> sigma = Sigmoid{}.derivatives<N>(z);
    Derivatives<V, N> phi{{z * sigma[0]}};
    PINNJET_UNROLL
    for (int k = 1; k <= N; ++k) phi[k] = z * sigma[k] + detail::ScalarOf<V>(k) * sigma[k - 1];
    return phi;
  }
};

/// max(z, 0)ᴾ. At z = 0 every derivative is 0.
template <int P>
requires(P >= 1) struct ReluPower {
  static std::string name() { return P == 1 ? "relu" : detail::text("relu^", P); }

  template <int N, Number V>
  PINNJET_INLINE Derivatives<V, N> derivatives(const V& z) const {
    using T = detail::ScalarOf<V>;
    Derivatives<V, N> phi{};
    T falling = 1;
    PINNJET_UNROLL
    for (int k = 0; k <= (N < P ? N : P); ++k) {
      phi[k] = select(z <= T(0), V(T(0)), falling * detail::integer_power(z, P - k));
      falling *= T(P - k);
    }
    return phi;
  }
};

using Relu = ReluPower<1>;

/// z above zero, and slope · z at and below it.
struct LeakyRelu {
  double slope = 0.01;

  void validate() const { detail::require_finite("LeakyRelu: slope", slope); }
  std::string name() const { return detail::text("leaky_relu(slope=", slope, ")"); }

  template <int N, Number V>
  PINNJET_INLINE Derivatives<V, N> derivatives(const V& z) const {
    using T = detail::ScalarOf<V>;
    const V gain = select(z <= T(0), V(static_cast<T>(slope)), V(T(1)));
    return detail::harmonic_series<N>(gain * z, gain, 0);
  }
};

}  // namespace pinnjet
