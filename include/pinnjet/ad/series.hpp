// The derivatives, to any order, of the functions that jets and activations share.
#pragma once

#include <pinnjet/ad/jet.hpp>

namespace pinnjet::detail {

/// Fills f[2], f[3], … from f″ = ratio · f.
template <int N, class V>
PINNJET_INLINE Derivatives<V, N> harmonic_series(const V& value, const V& slope,
                                                 ScalarOf<V> ratio) {
  Derivatives<V, N> f{{value}};
  if constexpr (N > 0) f[1] = slope;
  PINNJET_UNROLL
  for (int k = 2; k <= N; ++k) f[k] = ratio * f[k - 2];
  return f;
}

/// Fills f[2], f[3], … from f″ = factor · f f′, differentiated by Leibniz's rule. Every term has
/// f′ as a factor, so the series keeps the relative accuracy of `slope` where that is tiny.
template <int N, class V>
PINNJET_INLINE Derivatives<V, N> tangent_series(const V& value, const V& slope, int factor) {
  Derivatives<V, N> f{{value}};
  if constexpr (N > 0) f[1] = slope;
  PINNJET_UNROLL
  for (int k = 0; k + 2 <= N; ++k) {
    V sum = ScalarOf<V>(factor) * f[0] * f[k + 1];
    int binomial = 1;
    PINNJET_UNROLL
    for (int j = 1; j <= k; ++j) {
      binomial = binomial * (k - j + 1) / j;
      sum += ScalarOf<V>(factor * binomial) * f[j] * f[k - j + 1];
    }
    f[k + 2] = sum;
  }
  return f;
}

/// With exp(−2|z|) = b/a: tanh |z| = (a − b)/(a + b), and sech² z = 4ab/(a + b)². The usual
/// 1 − tanh² z would lose every digit in the tails.
template <class V>
struct TanhParts {
  V large, small;  // a and b, over their sum
  V value, slope;

  PINNJET_INLINE explicit TanhParts(const V& z) {
    using T = ScalarOf<V>;
    Decay<V> e = decay(abs(z));  // GCC keeps a const aggregate in memory
    const V inverse = T(1) / (e.large + e.small);
    large = e.large * inverse;
    small = e.small * inverse;
    value = with_sign(e.gap, z) * inverse;
    slope = T(4) * e.small * inverse * large;
  }
};

/// xⁿ by squaring, for n ≥ 0; 0⁰ is 1.
template <class V>
PINNJET_INLINE V integer_power(V x, unsigned long long n) {
  V result(ScalarOf<V>(1));
  for (; n > 0; n /= 2) {
    if (n % 2 == 1) result = result * x;
    if (n > 1) x = x * x;
  }
  return result;
}

/// The first N derivatives at the jet z, from the first N + order at its value.
template <int N, class T, class P, class Series>
PINNJET_INLINE Derivatives<Jet<T, P>, N> lift(const Series& series, const Jet<T, P>& z) {
  Derivatives<Jet<T, P>, N> f;
  PINNJET_UNROLL
  for (int k = 0; k <= N; ++k) f[k] = compose<P::order>(series.values + k, z);
  return f;
}

template <int N, class V>
PINNJET_INLINE Derivatives<V, N> tanh_series(const V& z) {
  if constexpr (is_jet<V>) {
    return lift<N>(tanh_series<N + V::order>(value(z)), z);
  } else {
    TanhParts<V> parts(z);
    return tangent_series<N>(parts.value, parts.slope, -2);
  }
}

}  // namespace pinnjet::detail
