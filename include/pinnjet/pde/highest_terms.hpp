// A residual's `highest_terms(u)`: the fixed combinations y = C h through which alone its highest
// partials enter. The network then carries those in their place; see `unpack`.
#pragma once

#include <pinnjet/nn/engine/operands.hpp>

#include <cmath>
#include <numeric>
#include <vector>

namespace pinnjet::detail {

/// The set that the network carries for a residual that needs P.
template <class P, class R>
auto carried_for(const R& residual) {
  if constexpr (requires { residual.highest_terms(Jet<double, P>()); }) {
    constexpr int count = count_of<decltype(residual.highest_terms(Jet<double, P>()))>;
    return std::conditional_t < row_layout<P>.lower + count<P::size, Combined<P, count>, P>();
  } else {
    return P();
  }
}

/// C and Eᵀ. With D scaling C's columns to unit length and U orthonormal rows that span C D, they
/// are U D⁻¹ and U D, so no term swamps another. E fills the partials that are not declared too, so
/// that a residual which uses one has a slope there.
template <class Q, class R>
PINNJET_COLD std::vector<double> mixing_of(const R& residual) {
  constexpr int count = combinations<Q>, size = Q::size;
  double rows[count][size] = {}, lengths[size] = {};
  for (int c = 0; c < size; ++c) {
    Jet<double, PlainOf<Q>> unit;
    unit.component(c) = place_of<PlainOf<Q>>(c) < stored_size<Q> - count ? 0 : 1;
    for (int i = 0; i < count; ++i) rows[i][c] = item(residual.highest_terms(unit), i);
    for (const auto& row : rows) lengths[c] = std::hypot(lengths[c], row[c]);
    for (auto& row : rows) row[c] /= lengths[c] > 0 ? lengths[c] : 1;
  }
  std::vector<double> mixing(2 * count * size);
  for (int i = 0; i < count; ++i) {
    const auto dot = [&](int k) {
      return std::inner_product(rows[i], rows[i] + size, rows[k], 0.0);
    };
    const double before = dot(i);
    for (int k = 0; k < 2 * i; ++k) {  // Gram–Schmidt, twice
      const double along = dot(k % i);
      for (int c = 0; c < size; ++c) rows[i][c] -= along * rows[k % i][c];
    }
    require(dot(i) > 1e-24 * before, "entry ", i,
            " of highest_terms(u) must be a finite sum of "
            "constants times the highest partials, not zero and independent of those before it");
    const double length = std::sqrt(dot(i));
    for (int c = 0; c < size; ++c) {
      mixing[i * size + c] = (rows[i][c] /= length) * lengths[c];
      mixing[(count + i) * size + c] = lengths[c] > 0 ? rows[i][c] / lengths[c] : 1;
    }
  }
  return mixing;
}

/// Whether a residual's slopes in the highest partials lie in the rows of C, to rounding.
template <class Q, class T>
PINNJET_INLINE bool are_as_declared(const Operands<T>& on, const Jet<T, PlainOf<Q>>& slopes) {
  constexpr int count = combinations<Q>;
  T stored[stored_size<Q>], size = 0;
  pack<Q>(on.mixing, slopes, stored, true);
  const auto projected = unpack<Q>(on.mixing, stored, true);
  PINNJET_UNROLL
  for (int i = 0; i < count; ++i) size += std::abs(stored[stored_size<Q> - count + i]);
  int outside = 0;
  PINNJET_UNROLL
  for (int c = 0; c < Q::size; ++c) {
    if (place_of<PlainOf<Q>>(c) < stored_size<Q> - count) continue;
    T length = 0;
    PINNJET_UNROLL
    for (int i = 0; i < count; ++i) length += std::abs(on.mixing[i * Q::size + c]);
    const T allowed = T(sizeof(T) == 4 ? 1e-5 : 1e-12) * size * length + T(1e-30);
    outside |= int{std::abs(slopes.component(c) - projected.component(c)) > allowed};
  }
  return outside == 0;
}

}  // namespace pinnjet::detail
