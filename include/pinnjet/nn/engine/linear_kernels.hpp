// The kernels that treat all components alike, and so are compiled once. See `Op`.
#pragma once

#include <pinnjet/backend/backend.hpp>

namespace pinnjet::detail {

template <class V, class T>
PINNJET_INLINE void give(T* to, const V& entry, bool add) {
  store(to, add ? load<V>(to) + entry : entry);
}

/// `blend`; with a parameter `scale`; and with no input `shift`.
template <class T>
struct Blend {
  Block<T> out, in;
  T factor;
  bool add;
  const T* parameter = nullptr;
  Index per_row = 1;

  template <class V>
  PINNJET_INLINE void run(Index row, Index column) const {
    const V by = parameter == nullptr ? factor : parameter[row * per_row];
    give(out.at(row, column), in.rows == 0 ? by : by * load<V>(in.at(row, column)), add);
  }
};

template <class T>
struct Contract {
  Block<T> out, in, other;
  bool add;

  template <class V>
  PINNJET_INLINE void run(Index row, Index point) const {
    V sum = T(0);
    const Index group = out.rows == 1 ? in.rows : 1;
    for (Index i = row * group; i < (row + 1) * group; ++i) {
      for (Index column = point; column < in.columns(); column += in.points) {
        sum += load<V>(in.at(i, column)) * load<V>(other.at(i, column));
      }
    }
    give(out.at(row, point), sum, add);
  }
};

template <class T>
struct Spread {
  Block<T> out, in, other;
  bool add;

  template <class V>
  PINNJET_INLINE void run(Index row, Index point) const {
    const V by = load<V>(in.at(0, point));
    for (Index column = point; column < out.columns(); column += out.points) {
      give(out.at(row, column), by * load<V>(other.at(row, column)), add);
    }
  }
};

/// `outer` for each point apart, as a column of a Jacobian: to(i · in.rows + j, point) gets
/// Σ out(i) in(j) over that point's components.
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

}  // namespace pinnjet::detail
