// Elementary functions on SIMD packs, in float and double, to about one ulp.
//
// exp, log, sin and cos reduce their argument to a short interval and sum a Taylor series there.
// `decay` takes a ratio of polynomials. The others go lane by lane through <cmath>.
#pragma once

#include <pinnjet/backend/cpu/pack.hpp>

#include <bit>
#include <limits>

#if PINNJET_SIMD_BYTES > 0
namespace pinnjet::detail {
inline namespace PINNJET_ISA {
namespace simd {

template <class T>
inline constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;

template <class T>
inline constexpr int exponent_bias = std::numeric_limits<T>::max_exponent - 1;

/// Adding this to a small number rounds it, and leaves the integer in the sum's low bits.
template <class T>
inline constexpr T rounder = T(3) * T(std::uint64_t{1} << (fraction_bits<T> - 1));

template <class T>
constexpr T by_precision(double single, double twice) {
  return static_cast<T>(sizeof(T) == 4 ? single : twice);
}

/// Keeps -ffast-math from simplifying (x + c) − c and the like, on which the reductions rest.
template <class T>
PINNJET_INLINE Pack<T> rounded(Pack<T> x) {
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__)
  asm("" : "+m"(x.v));
#endif
  return x;
}

/// Σ xʲ / (First + Stride·j)! over the factorials up to Last!. Estrin's scheme splits it into low
/// and high terms, which wait neither for one another nor for the power of x that joins them.
template <int First, int Stride, int Last, class T>
PINNJET_INLINE Pack<T> factorial_series(Pack<T> x) {
  if constexpr (First + Stride > Last) {
    constexpr T coefficient = [] {
      long double inverse = 1;
      for (int k = 2; k <= First; ++k) inverse /= k;
      return static_cast<T>(inverse);
    }();
    return coefficient;
  } else {
    constexpr int low = std::bit_floor(unsigned{(Last - First) / Stride});
    Pack<T> power = x;
    PINNJET_UNROLL
    for (int k = 1; k < low; k *= 2) power *= power;
    return multiply_add(factorial_series<First + low * Stride, Stride, Last>(x), power,
                        factorial_series<First, Stride, First + (low - 1) * Stride>(x));
  }
}

/// ln 2 in two parts; the first is short enough that its multiples are exact.
template <class T>
inline constexpr T ln2_head = by_precision<T>(0x1.62ep-1, 0x1.62e42feep-1);
template <class T>
inline constexpr T ln2_tail = by_precision<T>(0x1.0bfbe8e7bcd5ep-15, 0x1.a39ef35793c76p-33);

/// Rate·x = n ln 2 + Rate·r, with |Rate·r| ≤ (ln 2)/2, for a finite Rate·x from `exp_low` to
/// `exp_high`. The rate is a power of two, or the negative of one.
template <class T, int Rate = 1>
struct Octaves {
  Pack<T> biased, n, r;

  PINNJET_INLINE explicit Octaves(Pack<T> x) {
    const Pack<T> shift = rounder<T> + 2 * exponent_bias<T>;
    biased = rounded(multiply_add(x, Pack<T>(Rate * std::numbers::log2e), shift));
    n = rounded(biased - shift);
    const Pack<T> coarse = rounded(multiply_add(n, Pack<T>(-ln2_head<T> / Rate), x));
    r = multiply_add(n, Pack<T>(-ln2_tail<T> / Rate), coarse);
  }

  /// 2ⁿ y. The power comes in two halves, to overflow and underflow only where the result does.
  PINNJET_INLINE Pack<T> scaled(Pack<T> y) const {
#if PINNJET_SIMD_BYTES == 64
    if constexpr (sizeof(T) == 4) return Pack<T>(_mm512_scalef_ps(y.v, n.v));
    if constexpr (sizeof(T) == 8) return Pack<T>(_mm512_scalef_pd(y.v, n.v));
#else
    const auto half = biased.bits() >> 1;
    return rounded(y * Pack<T>::from_bits(half << fraction_bits<T>)) *
           Pack<T>::from_bits((biased.bits() - half) << fraction_bits<T>);
#endif
  }
};

/// exp r − 1, for |r| ≤ (ln 2)/2.
template <class T>
PINNJET_INLINE Pack<T> excess(Pack<T> r) {
  return multiply_add(r * r, factorial_series < 2, 1, sizeof(T) == 4 ? 7 : 13 > (r), r);
}

/// (1 + small) exp x, for x from `exp_low` to 0.
template <class T>
PINNJET_INLINE Pack<T> corrected_exp(Pack<T> x, Pack<T> small) {
  Octaves<T> e(x);
  return e.scaled(multiply_add(excess(e.r), small + 1, small) + 1);
}

template <class T>
PINNJET_INLINE Pack<T> exp(Pack<T> x) {
  Octaves<T> e(at_most(at_least(x, Pack<T>(exp_low<T>)), Pack<T>(exp_high<T>)));
  return e.scaled(excess(e.r) + 1);
}

/// Lambert's continued fraction, cut after three terms or six, gives tanh r = odd/even. So
/// exp(−2r) = (even − odd)/(even + odd), at half the cost of a series, for whoever divides anyway.
template <class T>
PINNJET_INLINE Decay<Pack<T>> decay(Pack<T> x) {
  using V = Pack<T>;
  Octaves<T, -2> e(at_most(x, V(exp_low<T> / -2)));
  const V w = e.r * e.r;
  V odd_part = 1. / 15, even_part = 6. / 15;
  if constexpr (sizeof(T) == 8) {
    odd_part = multiply_add(w, V(21. / 10395), V(1260. / 10395));
    even_part = multiply_add(w, V(1. / 10395), V(210. / 10395));
    even_part = multiply_add(w, even_part, V(4725. / 10395));
  }
  const V odd = multiply_add(e.r * w, odd_part, e.r), even = multiply_add(w, even_part, V(1));
  const V power = e.scaled(1);
  return {even + odd, power * (even - odd),
          multiply_add(even, rounded(1 - power), multiply_add(odd, power, odd))};
}

template <class T, class Function, class... Others>
[[gnu::noinline]] Pack<T> lane_by_lane(Function function, Pack<T> x, Others... others) {
  for (int i = 0; i < Pack<T>::width; ++i) x.v[i] = function(x.v[i], others.v[i]...);
  return x;
}

template <class T>
PINNJET_INLINE Pair<Pack<T>> sin_and_cos(Pack<T> x) {
  if (any(abs(x) > by_precision<T>(6000, 1.5e6))) [[unlikely]] {
    return {lane_by_lane([](T v) { return std::sin(v); }, x),
            lane_by_lane([](T v) { return std::cos(v); }, x)};
  }
  // x = n π/2 + r. All but the last part of π/2 are short enough that n times them is exact.
  constexpr T quarter_turn[] = {by_precision<T>(0x1.922p0, 0x1.921fb544p0),
                                by_precision<T>(-0x1.2aep-18, 0x1.0b4611a6p-34),
                                by_precision<T>(-0x1.deap-31, 0x1.3198a2ep-69),
                                by_precision<T>(0x1.184698p-44, 0x1.b839a252049c1p-104)};
  const Pack<T> turns = rounded(multiply_add(x, Pack<T>(2 / pi<>), Pack<T>(rounder<T>)));
  const Pack<T> n = rounded(turns - rounder<T>);
  Pack<T> r = x;
  PINNJET_UNROLL
  for (int i = 0; i < 4; ++i) r = rounded(multiply_add(n, Pack<T>(-quarter_turn[i]), r));

  const Pack<T> w = -r * r;
  const Pack<T> sine =
      multiply_add(r * w, factorial_series < 3, 2, sizeof(T) == 4 ? 9 : 17 > (w), r);
  const Pack<T> cosine = factorial_series < 0, 2, sizeof(T) == 4 ? 10 : 16 > (w);
  const auto quadrant = turns.bits();
  const auto odd = (quadrant & 1) != 0;
  constexpr int to_sign = 8 * sizeof(T) - 2;
  return {Pack<T>::from_bits(select(odd, cosine, sine).bits() ^ (quadrant & 2) << to_sign),
          Pack<T>::from_bits(select(odd, sine, cosine).bits() ^ ((quadrant + 1) & 2) << to_sign)};
}

template <class T>
PINNJET_INLINE Pack<T> sin(Pack<T> x) {
  return sin_and_cos(x).first;
}

template <class T>
PINNJET_INLINE Pack<T> cos(Pack<T> x) {
  return sin_and_cos(x).second;
}

/// x = 2ⁿ m with m in [√½, √2), and log m = 2 atanh s for s = (m − 1)/(m + 1).
template <class T>
PINNJET_INLINE Pack<T> log(Pack<T> x) {
  using Limits = std::numeric_limits<T>;
  if (any(~((x >= Limits::min()) & (x <= Limits::max())))) [[unlikely]] {
    return lane_by_lane([](T v) { return std::log(v); }, x);
  }
  const auto root_half = Pack<T>(std::numbers::sqrt2 / 2).bits();
  const auto one = Pack<T>(1).bits();
  const auto biased = (x.bits() + (one - root_half)) >> fraction_bits<T>;
  const Pack<T> n = rounded(Pack<T>::from_bits(Pack<T>(rounder<T>).bits() + biased) -
                            (rounder<T> + exponent_bias<T>));
  const Pack<T> f = rounded(Pack<T>::from_bits(x.bits() - (biased << fraction_bits<T>)+one) - 1);
  const Pack<T> s = f / (f + 2);
  Pack<T> series = 0;
  PINNJET_UNROLL
  for (int k = sizeof(T) == 4 ? 9 : 21; k >= 3; k -= 2) series = (series + T(2) / T(k)) * (s * s);
  // 2s = f − s f, which keeps the leading term exact.
  return multiply_add(n, Pack<T>(ln2_head<T>), f + (n * ln2_tail<T> - s * (f - series)));
}

template <class T>
PINNJET_INLINE Pack<T> sqrt(Pack<T> x) {
  [[maybe_unused]] constexpr bool single = std::is_same_v<T, float>;
#if PINNJET_SIMD_BYTES == 64
  if constexpr (single) return Pack<T>(_mm512_sqrt_ps(x.v));
  if constexpr (!single) return Pack<T>(_mm512_sqrt_pd(x.v));
#elif PINNJET_SIMD_BYTES == 32
  if constexpr (single) return Pack<T>(_mm256_sqrt_ps(x.v));
  if constexpr (!single) return Pack<T>(_mm256_sqrt_pd(x.v));
#else
  return lane_by_lane([](T v) { return std::sqrt(v); }, x);
#endif
}

/// The ratio undoes the rounding of 1 + x.
template <class T>
PINNJET_INLINE Pack<T> log1p(Pack<T> x) {
  const Pack<T> sum = rounded(1 + x);
  const Pack<T> kept = rounded(sum - 1);
  return select(kept == 0, x, log(sum) * select(kept == x, 1, x / kept));
}

#define PINNJET_LANEWISE(name)                                \
  template <class T>                                          \
  Pack<T> name(Pack<T> x) {                                   \
    return lane_by_lane([](T v) { return std::name(v); }, x); \
  }
// clang-format off
PINNJET_LANEWISE(acos) PINNJET_LANEWISE(acosh) PINNJET_LANEWISE(asin) PINNJET_LANEWISE(asinh)
PINNJET_LANEWISE(atan) PINNJET_LANEWISE(atanh) PINNJET_LANEWISE(cbrt) PINNJET_LANEWISE(ceil)
PINNJET_LANEWISE(cosh) PINNJET_LANEWISE(erf) PINNJET_LANEWISE(erfc) PINNJET_LANEWISE(exp2)
PINNJET_LANEWISE(expm1) PINNJET_LANEWISE(floor) PINNJET_LANEWISE(log10) PINNJET_LANEWISE(log2)
PINNJET_LANEWISE(round) PINNJET_LANEWISE(sinh) PINNJET_LANEWISE(tan) PINNJET_LANEWISE(trunc)
#undef PINNJET_LANEWISE

#define PINNJET_LANEWISE(name)                                           \
  template <class T>                                                     \
  Pack<T> name(Pack<T> x, std::type_identity_t<Pack<T>> y) {             \
    return lane_by_lane([](T a, T b) { return std::name(a, b); }, x, y); \
  }
PINNJET_LANEWISE(atan2) PINNJET_LANEWISE(hypot) PINNJET_LANEWISE(pow)
#undef PINNJET_LANEWISE

}  // namespace simd
// clang-format on
}  // namespace PINNJET_ISA
}  // namespace pinnjet::detail
#endif
