// A SIMD register as a number, on the vector extension of GCC and Clang.
//
// The consumer's flags decide its width. Everything that depends on the width lives in an inline
// namespace named after it, so that files compiled with different flags do not share code.
#pragma once

#include <pinnjet/ad/scalar.hpp>
#include <pinnjet/core/intrinsics.hpp>

#include <cstdint>
#include <cstring>
#include <utility>

#if defined(__CUDACC__)
#define PINNJET_ISA scalar
#define PINNJET_SIMD_BYTES 0
#elif defined(__AVX512F__)
#define PINNJET_ISA avx512
#define PINNJET_SIMD_BYTES 64
#elif defined(__AVX2__) && defined(__FMA__)
#define PINNJET_ISA avx2
#define PINNJET_SIMD_BYTES 32
#elif defined(__aarch64__)
#define PINNJET_ISA neon
#define PINNJET_SIMD_BYTES 16
#elif defined(__SSE2__)
#define PINNJET_ISA sse2
#define PINNJET_SIMD_BYTES 16
#else
#define PINNJET_ISA scalar
#define PINNJET_SIMD_BYTES 0
#endif

namespace pinnjet::detail {
inline namespace PINNJET_ISA {

#if PINNJET_SIMD_BYTES == 0

template <class T>
using Pack = T;

template <std::floating_point T>
PINNJET_INLINE T multiply_add(T a, T b, T c) {
  return a * b + c;
}

#else

namespace simd {

template <class T>
struct Register;
template <>
struct Register<float> {
  using Real [[gnu::vector_size(PINNJET_SIMD_BYTES)]] = float;
  using Bits [[gnu::vector_size(PINNJET_SIMD_BYTES)]] = std::uint32_t;
};
template <>
struct Register<double> {
  using Real [[gnu::vector_size(PINNJET_SIMD_BYTES)]] = double;
  using Bits [[gnu::vector_size(PINNJET_SIMD_BYTES)]] = std::uint64_t;
};

template <std::floating_point T>
struct Pack {
  using Scalar = T;
  using Real = typename Register<T>::Real;
  using Bits = typename Register<T>::Bits;
  using Mask = decltype(Real{} < Real{});
  static constexpr int width = PINNJET_SIMD_BYTES / sizeof(T);

  Real v;

  Pack() = default;
  PINNJET_INLINE explicit Pack(Real lanes) : v(lanes) {}
  template <class S>
  requires std::is_arithmetic_v<S> PINNJET_INLINE Pack(S scalar)
      : v(static_cast<T>(scalar) - Real{}) {}

  PINNJET_INLINE Bits bits() const { return reinterpret_cast<Bits>(v); }
  PINNJET_INLINE static Pack from_bits(Bits bits) { return Pack(reinterpret_cast<Real>(bits)); }

#define PINNJET_ARITHMETIC(op)                                                        \
  friend PINNJET_INLINE Pack operator op(Pack a, Pack b) { return Pack(a.v op b.v); } \
  PINNJET_INLINE Pack& operator op##=(Pack b) { return *this = *this op b; }
  PINNJET_ARITHMETIC(+)
  PINNJET_ARITHMETIC(-)
  PINNJET_ARITHMETIC(*)
  PINNJET_ARITHMETIC(/)
#undef PINNJET_ARITHMETIC

  friend PINNJET_INLINE Pack operator-(Pack a) { return Pack(-a.v); }
  friend PINNJET_INLINE Mask operator==(Pack a, Pack b) { return a.v == b.v; }
  friend PINNJET_INLINE Mask operator!=(Pack a, Pack b) { return a.v != b.v; }
  friend PINNJET_INLINE Mask operator<(Pack a, Pack b) { return a.v < b.v; }
  friend PINNJET_INLINE Mask operator<=(Pack a, Pack b) { return a.v <= b.v; }
  friend PINNJET_INLINE Mask operator>(Pack a, Pack b) { return a.v > b.v; }
  friend PINNJET_INLINE Mask operator>=(Pack a, Pack b) { return a.v >= b.v; }
  friend PINNJET_INLINE Pack select(Mask mask, Pack a, Pack b) { return Pack(mask ? a.v : b.v); }
  friend PINNJET_INLINE Pack abs(Pack a) { return from_bits(a.bits() << 1 >> 1); }
  friend PINNJET_INLINE Pack with_sign(Pack size, Pack sign) {
    return from_bits(size.bits() | (sign.bits() & ~(~Bits{} >> 1)));
  }
};

/// a·b + c, in one rounding where the processor can.
template <class T>
PINNJET_INLINE Pack<T> multiply_add(Pack<T> a, Pack<T> b, Pack<T> c) {
  [[maybe_unused]] constexpr bool single = std::is_same_v<T, float>;
#if PINNJET_SIMD_BYTES == 64
  if constexpr (single) return Pack<T>(_mm512_fmadd_ps(a.v, b.v, c.v));
  if constexpr (!single) return Pack<T>(_mm512_fmadd_pd(a.v, b.v, c.v));
#elif PINNJET_SIMD_BYTES == 32
  if constexpr (single) return Pack<T>(_mm256_fmadd_ps(a.v, b.v, c.v));
  if constexpr (!single) return Pack<T>(_mm256_fmadd_pd(a.v, b.v, c.v));
#elif defined(__aarch64__)
  if constexpr (single) return Pack<T>(vfmaq_f32(c.v, a.v, b.v));
  if constexpr (!single) return Pack<T>(vfmaq_f64(c.v, a.v, b.v));
#else
  return a * b + c;
#endif
}

#if PINNJET_SIMD_BYTES > 16
// One instruction each. It gives its second operand where either is NaN.
#if PINNJET_SIMD_BYTES == 64
#define PINNJET_BOUND(op) _mm512_##op
#else
#define PINNJET_BOUND(op) _mm256_##op
#endif
template <class T>
PINNJET_INLINE Pack<T> at_least(const Pack<T>& x, const Pack<T>& bound) {
  if constexpr (sizeof(T) == 4) return Pack<T>(PINNJET_BOUND(max_ps)(bound.v, x.v));
  if constexpr (sizeof(T) == 8) return Pack<T>(PINNJET_BOUND(max_pd)(bound.v, x.v));
}
template <class T>
PINNJET_INLINE Pack<T> at_most(const Pack<T>& x, const Pack<T>& bound) {
  if constexpr (sizeof(T) == 4) return Pack<T>(PINNJET_BOUND(min_ps)(bound.v, x.v));
  if constexpr (sizeof(T) == 8) return Pack<T>(PINNJET_BOUND(min_pd)(bound.v, x.v));
}
#undef PINNJET_BOUND
#endif

template <class T>
PINNJET_INLINE Pack<T> product_error(Pack<T> a, Pack<T> b, Pack<T> product) {
#if PINNJET_SIMD_BYTES > 16 || defined(__aarch64__)
  return multiply_add(a, b, -product);
#else
  // Dekker's method: halves of the significands multiply without rounding.
  constexpr int half = sizeof(T) == 4 ? 12 : 27;
  const auto a_high = Pack<T>::from_bits(a.bits() >> half << half);
  const auto b_high = Pack<T>::from_bits(b.bits() >> half << half);
  const Pack<T> a_low = a - a_high;
  const Pack<T> b_low = b - b_high;
  return (a_high * b_high - product) + a_high * b_low + a_low * b_high + a_low * b_low;
#endif
}

/// Whether any bit of a comparison's result is set.
template <class Mask>
PINNJET_INLINE bool any(Mask mask) {
#if PINNJET_SIMD_BYTES == 64
  const auto bits = reinterpret_cast<__m512i>(mask);
  return _mm512_test_epi32_mask(bits, bits) != 0;
#elif PINNJET_SIMD_BYTES == 32
  return _mm256_movemask_epi8(reinterpret_cast<__m256i>(mask)) != 0;
#else
  std::uint64_t halves[2];
  std::memcpy(halves, &mask, sizeof halves);
  return (halves[0] | halves[1]) != 0;
#endif
}

/// Swaps the off-diagonal Step × Step blocks of each 2 Step × 2 Step block, in rows a and b.
template <int Step, class T, int... Lane>
PINNJET_INLINE void exchange(Pack<T>& a, Pack<T>& b, std::integer_sequence<int, Lane...>) {
  constexpr int width = Pack<T>::width;
#if defined(__clang__)
#define PINNJET_SHUFFLE(...) __builtin_shufflevector(a.v, b.v, __VA_ARGS__)
#else
#define PINNJET_SHUFFLE(...) __builtin_shuffle(a.v, b.v, typename Pack<T>::Bits{__VA_ARGS__})
#endif
  const auto upper = PINNJET_SHUFFLE(((Lane & Step) != 0 ? width + Lane - Step : Lane)...);
  b.v = PINNJET_SHUFFLE(((Lane & Step) != 0 ? width + Lane : Lane + Step)...);
  a.v = upper;
#undef PINNJET_SHUFFLE
}

/// Transposes a square of `width` packs in registers.
template <class T, int Step = Pack<T>::width / 2>
PINNJET_INLINE void transpose(Pack<T>* rows) {
  PINNJET_UNROLL
  for (int i = 0; i < Pack<T>::width; ++i) {
    if ((i & Step) == 0) {
      exchange<Step>(rows[i], rows[i + Step], std::make_integer_sequence<int, Pack<T>::width>{});
    }
  }
  if constexpr (Step > 1) transpose<T, Step / 2>(rows);
}

/// Lane i of the result is the sum of the lanes of rows[i]. It uses up `rows`.
template <class T, int Step = Pack<T>::width / 2>
PINNJET_INLINE Pack<T> lane_sums(Pack<T>* rows) {
  PINNJET_UNROLL
  for (int i = 0; i < Step; ++i) {
    exchange<Step>(rows[i], rows[i + Step], std::make_integer_sequence<int, Pack<T>::width>{});
    rows[i] += rows[i + Step];
  }
  if constexpr (Step > 1) return lane_sums<T, Step / 2>(rows);
  return rows[0];
}

}  // namespace simd

using simd::Pack;

#endif

template <class T>
inline constexpr int pack_width = sizeof(Pack<T>) / sizeof(T);

template <class T>
inline constexpr int packs_in_line = 64 / sizeof(Pack<T>);  // of the cache

}  // namespace PINNJET_ISA
}  // namespace pinnjet::detail
