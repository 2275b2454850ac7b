// Products of a row-major matrix and a vector, at any lengths. Such a matrix is seldom in cache,
// and several rows at once arrive faster than one.
#pragma once

#include <pinnjet/backend/cpu/products.hpp>

namespace pinnjet::detail {
inline namespace PINNJET_ISA {

template <class T>
PINNJET_INLINE T sum_of_lanes(const Pack<T>& lanes) {
  T parts[pack_width<T>];
  store(parts, lanes);
  PINNJET_UNROLL
  for (int half = pack_width<T> / 2; half > 0; half /= 2) {
    PINNJET_UNROLL
    for (int i = 0; i < half; ++i) parts[i] += parts[i + half];
  }
  return parts[0];
}

/// Rows that go together.
inline constexpr int rows_at_once = 4;

/// With A the `Rows` rows from `first` on, adds factor · A x to `along`, and factor · Aᵀ z to
/// `across`. Either pair may be nullptr itself, and is then left out.
template <int Rows, class T, class X, class Along, class Z, class Across>
void add_both_ways(T factor, const Block<T> a, Index first, X x, Along along, Z z, Across across) {
  using V = Pack<T>;
  constexpr bool dots = std::is_pointer_v<X>, multiples = std::is_pointer_v<Z>;

  V sums[Rows];
  T rest[Rows] = {}, weights[Rows] = {};
  PINNJET_UNROLL
  for (int i = 0; i < Rows; ++i) {
    sums[i] = 0;
    if constexpr (multiples) weights[i] = factor * z[first + i];
  }
  const auto take = [&]<class N>(N* own, Index j) {
    N total = 0;
    if constexpr (multiples) total = load<N>(across + j);
    PINNJET_UNROLL
    for (int i = 0; i < Rows; ++i) {
      const N entry = load<N>(a.at(first + i, j));
      if constexpr (dots) own[i] += entry * load<N>(x + j);
      if constexpr (multiples) total += entry * weights[i];
    }
    if constexpr (multiples) store(across + j, total);
  };
  Index j = 0;
  for (; j + pack_width<T> <= a.points; j += pack_width<T>) take(&sums[0], j);
  for (; j < a.points; ++j) take(&rest[0], j);
  if constexpr (dots) {
    PINNJET_UNROLL
    for (int i = 0; i < Rows; ++i) {
      along[first + i] += factor * (sum_of_lanes<T>(sums[i]) + rest[i]);
    }
  }
}

/// The same for all rows.
template <class T, class X, class Along, class Z, class Across>
[[gnu::noinline]] void add_both_ways(T factor, const Block<T>& a, X x, Along along, Z z,
                                     Across across) {
  Index i = 0;
  for (; i + rows_at_once <= a.rows; i += rows_at_once) {
    add_both_ways<rows_at_once>(factor, a, i, x, along, z, across);
  }
  for (; i < a.rows; ++i) add_both_ways<1>(factor, a, i, x, along, z, across);
}

/// y += factor · A x.
template <class T>
void add_product(T factor, const Block<T>& a, const T* x, T* y) {
  add_both_ways(factor, a, x, y, nullptr, nullptr);
}

/// y += factor · Aᵀ x.
template <class T>
void add_transposed_product(T factor, const Block<T>& a, const T* x, T* y) {
  add_both_ways(factor, a, nullptr, nullptr, x, y);
}

}  // namespace PINNJET_ISA
}  // namespace pinnjet::detail
