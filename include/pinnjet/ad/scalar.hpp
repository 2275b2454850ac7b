// What generic code needs of a number, for float and double. SIMD packs overload the same names.
#pragma once

#include <pinnjet/core/config.hpp>

#include <cmath>
#include <concepts>

namespace pinnjet {

// With these, `pinnjet::sin(v)` serves plain numbers and jets alike.
using std::abs, std::ceil, std::floor, std::round, std::trunc;
using std::acos, std::asin, std::atan, std::atan2, std::cos, std::sin, std::tan;
using std::acosh, std::asinh, std::atanh, std::cosh, std::sinh, std::tanh;
using std::cbrt, std::erf, std::erfc, std::hypot, std::pow, std::sqrt;
using std::exp, std::exp2, std::expm1, std::log, std::log10, std::log1p, std::log2;

/// `condition ? a : b` in a form that also works lane by lane on SIMD packs.
template <std::floating_point T>
PINNJET_INLINE T select(bool condition, T a, T b) {
  return condition ? a : b;
}

/// f, f′, f″, … up to `Order`, at one point.
template <class V, int Order>
struct Derivatives {
  V values[Order + 1];

  PINNJET_INLINE V& operator[](int k) { return values[k]; }
  PINNJET_INLINE const V& operator[](int k) const { return values[k]; }
};

namespace detail {

template <class V>
struct ScalarType {
  using Type = typename V::Scalar;
};
template <std::floating_point T>
struct ScalarType<T> {
  using Type = T;
};

/// The floating-point type at the bottom of a pack or a nest of jets.
template <class V>
using ScalarOf = typename ScalarType<V>::Type;

template <class V>
struct Pair {
  V first, second;
};

template <std::floating_point T>
PINNJET_INLINE Pair<T> sin_and_cos(T x) {
  return {std::sin(x), std::cos(x)};
}

/// Beyond these, exp is 0 or infinite.
template <class T>
inline constexpr T exp_low = sizeof(T) == 4 ? -105 : -746;
template <class T>
inline constexpr T exp_high = sizeof(T) == 4 ? 89 : 710;

// In both a NaN stays one.
template <class V>
PINNJET_INLINE V at_least(const V& x, const V& bound) {
  return select(x < bound, bound, x);
}
template <class V>
PINNJET_INLINE V at_most(const V& x, const V& bound) {
  return select(bound < x, bound, x);
}

/// (1 + small) exp x, for x from `exp_low` to 0.
template <std::floating_point T>
PINNJET_INLINE T corrected_exp(T x, T small) {
  const T e = std::exp(x);
  return e + e * small;
}

/// For a `size` that is not negative.
template <std::floating_point T>
PINNJET_INLINE T with_sign(T size, T sign) {
  return std::copysign(size, sign);
}

/// exp(−2x) as small/large. The gap between the two keeps its digits where they are close.
template <class V>
struct Decay {
  V large, small, gap;
};

/// For x ≥ 0.
template <std::floating_point T>
PINNJET_INLINE Decay<T> decay(T x) {
  return {T(1), std::exp(-2 * x), -std::expm1(-2 * x)};
}

/// a·b − product exactly, where `product` is the rounded a·b.
template <std::floating_point T>
PINNJET_INLINE T product_error(T a, T b, T product) {
  return std::fma(a, b, -product);
}

/// factor·z as its rounded value and the remainder. `factor` keeps its precision when z is float.
template <class V>
PINNJET_INLINE Pair<V> exact_product(double factor, const V& z) {
  using T = ScalarOf<V>;
  const auto head = static_cast<T>(factor);
  const V product = head * z;
  V remainder = product_error(V(head), z, product);
  if constexpr (sizeof(T) < sizeof(double)) remainder += static_cast<T>(factor - head) * z;
  return {product, remainder};
}

}  // namespace detail

/// A floating-point type, a SIMD pack of one, or a jet of either.
template <class V>
concept Number = std::floating_point<V> || requires(V v) {
  requires std::floating_point<typename V::Scalar>;
  { v* v + v } -> std::same_as<V>;
};

}  // namespace pinnjet
