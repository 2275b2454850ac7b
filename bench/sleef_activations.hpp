// Activations that take their elementary function from SLEEF, and their jets from pinnjet. Each
// calls SLEEF's fastest version that keeps the full range: within 3.5 ulps, or 1 for exp.
#pragma once

#include <pinnjet/pinnjet.hpp>

#include <sleef.h>

#if PINNJET_SIMD_BYTES == 64
#define BENCH_SLEEF_FLOAT(name, ulps) Sleef_##name##f16_##ulps##avx512f
#define BENCH_SLEEF_DOUBLE(name, ulps) Sleef_##name##d8_##ulps##avx512f
#else
#define BENCH_SLEEF_FLOAT(name, ulps) Sleef_##name##f8_##ulps##avx2
#define BENCH_SLEEF_DOUBLE(name, ulps) Sleef_##name##d4_##ulps##avx2
#endif

namespace bench::sleef {

namespace pj = pinnjet;
using Floats = pj::detail::Pack<float>;
using Doubles = pj::detail::Pack<double>;

inline auto call_exp(Floats z) { return BENCH_SLEEF_FLOAT(exp, u10)(z.v); }
inline auto call_exp(Doubles z) { return BENCH_SLEEF_DOUBLE(exp, u10)(z.v); }
inline auto call_tanh(Floats z) { return BENCH_SLEEF_FLOAT(tanh, u35)(z.v); }
inline auto call_tanh(Doubles z) { return BENCH_SLEEF_DOUBLE(tanh, u35)(z.v); }
inline auto call_sincos(Floats z) { return BENCH_SLEEF_FLOAT(sincos, u35)(z.v); }
inline auto call_sincos(Doubles z) { return BENCH_SLEEF_DOUBLE(sincos, u35)(z.v); }

struct Tanh {
  template <int N, pj::Number V>
  PINNJET_INLINE pj::Derivatives<V, N> derivatives(const V& z) const {
    const V value(call_tanh(z));
    return pj::detail::tangent_series<N>(value, V(1) - value * value, -2);
  }
};

struct Gaussian {
  double s = pj::Gaussian{}.s;

  template <int N, pj::Number V>
  PINNJET_INLINE pj::Derivatives<V, N> derivatives(const V& z) const {
    const double rate = -1 / (s * s);
    const V pull = V(rate) * z;
    pj::Derivatives<V, N> phi{{V(call_exp(V(0.5) * pull * z))}};
    PINNJET_UNROLL
    for (int k = 0; k < N; ++k) {
      phi[k + 1] = k == 0 ? pull * phi[0] : pull * phi[k] + V(rate * k) * phi[k - 1];
    }
    return phi;
  }
};

struct Sine {
  double frequency = 1;

  template <int N, pj::Number V>
  PINNJET_INLINE pj::Derivatives<V, N> derivatives(const V& z) const {
    const auto turn = call_sincos(V(frequency) * z);
    return pj::detail::harmonic_series<N>(V(turn.x), V(frequency) * V(turn.y),
                                          pj::detail::ScalarOf<V>(-frequency * frequency));
  }
};

}  // namespace bench::sleef
