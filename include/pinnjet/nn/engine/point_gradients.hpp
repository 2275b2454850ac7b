// Kernels that keep each point's part of a gradient apart, as one column of a Jacobian.
#pragma once

#include <pinnjet/backend/backend.hpp>

namespace pinnjet::detail {

/// to(row, point) += from(row, point).
template <class T>
struct AddEntries {
  Block<T> from, to;

  template <class V>
  PINNJET_INLINE void run(Index row, Index point) const {
    store(to.at(row, point), load<V>(to.at(row, point)) + load<V>(from.at(row, point)));
  }
};

/// to(i · in.rows + j, point) += Σ out(i) in(j) over that point's components, for one i.
template <class T>
struct AddPointOuter {
  Block<T> out, in, to;

  template <class V>
  PINNJET_INLINE void run(Index i, Index point) const {
    constexpr int together = 4;  // sums that do not wait for one another
    Index j = 0;
    for (; j + together <= in.rows; j += together) add<V, together>(i, j, point);
    for (; j < in.rows; ++j) add<V, 1>(i, j, point);
  }

  template <class V, int Count>
  PINNJET_INLINE void add(Index i, Index j, Index point) const {
    V sums[Count];
    PINNJET_UNROLL
    for (int k = 0; k < Count; ++k) sums[k] = load<V>(to.at(i * in.rows + j + k, point));
    for (Index column = point; column < in.columns(); column += in.points) {
      const V adjoint = load<V>(out.at(i, column));
      PINNJET_UNROLL
      for (int k = 0; k < Count; ++k) sums[k] += adjoint * load<V>(in.at(j + k, column));
    }
    PINNJET_UNROLL
    for (int k = 0; k < Count; ++k) store(to.at(i * in.rows + j + k, point), sums[k]);
  }
};

/// to(0, point) += Σ a ∘ b over all rows and that point's components.
template <class T>
struct AddPointDot {
  Block<T> a, b, to;

  template <class V>
  PINNJET_INLINE void run(Index /*row*/, Index point) const {
    V sum = load<V>(to.at(0, point));
    for (Index row = 0; row < a.rows; ++row) {
      for (Index column = point; column < a.columns(); column += a.points) {
        sum += load<V>(a.at(row, column)) * load<V>(b.at(row, column));
      }
    }
    store(to.at(0, point), sum);
  }
};

}  // namespace pinnjet::detail
