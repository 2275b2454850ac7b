// Sums over the points of a tile, which give the gradients of weights and biases.
#pragma once

#include <pinnjet/backend/cpu/products.hpp>

#include <algorithm>
#include <cstring>

namespace pinnjet::detail {
inline namespace PINNJET_ISA {

/// A patch of dot products needs a register for each, and one more for each of its columns.
inline constexpr int dot_columns = patch_rows * patch_packs > 12 ? 4 : 2;
inline constexpr int dot_rows = patch_rows * patch_packs > 12 ? 4 : 5;

/// Σ a[i] b[i] over whole packs, left as one pack of partial sums.
template <class T>
PINNJET_INLINE Pack<T> partial_dot(const T* a, const T* b, Index count) {
  using V = Pack<T>;
  constexpr Index width = pack_width<T>;
  V even = 0;
  V odd = 0;
  Index i = 0;
  for (; i + 2 * width <= count; i += 2 * width) {
    even = multiply_add(load<V>(a + i), load<V>(b + i), even);
    odd = multiply_add(load<V>(a + i + width), load<V>(b + i + width), odd);
  }
  if (i + width <= count) even = multiply_add(load<V>(a + i), load<V>(b + i), even);
  return even + odd;
}

/// to += from, as one short vector. `Count` is a power of two.
template <int Count, class T>
PINNJET_INLINE void add_few(const T* from, T* to) {
#if PINNJET_SIMD_BYTES > 0
  using Few [[gnu::vector_size(Count * sizeof(T))]] = T;
  Few sum, term;
  std::memcpy(&sum, to, sizeof sum);
  std::memcpy(&term, from, sizeof term);
  sum += term;
  std::memcpy(to, &sum, sizeof sum);
#else
  for (int k = 0; k < Count; ++k) to[k] += from[k];
#endif
}

/// totals[k] = the sum of the lanes of packs[k], for whole squares of them. It uses up `packs`.
template <int Count, class T>
PINNJET_INLINE void store_lane_sums(Pack<T> (&packs)[Count], T* totals) {
  PINNJET_UNROLL
  for (int k = 0; k < Count; k += pack_width<T>) {
    if constexpr (1 < pack_width<T>) packs[k] = lane_sums(packs + k);
    store(totals + k, packs[k]);
  }
}

/// Adds each row's sum to its entry of `sums`, for four rows at a time.
template <class T>
void add_row_sums(const Block<T> block, T* sums) {
  using V = Pack<T>;
  constexpr int width = pack_width<T>, rows = 4, count = std::max(rows, width);
  for (Index first = 0; first < block.rows; first += rows) {
    V lanes[count];
    PINNJET_UNROLL
    for (V& sum : lanes) sum = 0;
    for (Index column = 0; column < block.columns(); column += width) {
      PINNJET_UNROLL
      for (int i = 0; i < rows; ++i)
        lanes[i] += load<V>(block.at(std::min(first + i, block.rows - 1), column));
    }
    T totals[count];
    store_lane_sums(lanes, totals);
    if (first + rows <= block.rows) {
      add_few<rows>(totals, sums + first);
    } else {
      for (Index i = first; i < block.rows; ++i) sums[i] += totals[i - first];
    }
  }
}

/// W += A Bᵀ in whole patches of dot products, for a row-major W.
template <int Rows, int Across, class T>
[[gnu::noinline]] void add_dot_patches(const Block<T> a, const Block<T> b, T* w, Index w_stride) {
  using V = Pack<T>;
  constexpr int width = pack_width<T>;
  constexpr int count = (Rows * Across + width - 1) / width * width;
  for (Index row = 0; row < a.rows; row += Rows) {
    for (Index column = 0; column < b.rows; column += Across) {
      V sums[count];
      PINNJET_UNROLL
      for (int k = 0; k < count; ++k) sums[k] = 0;
      const T *left = a.at(row, 0), *right = b.at(column, 0), *const end = left + a.columns();
      do {
        V across[Across];
        PINNJET_UNROLL
        for (int j = 0; j < Across; ++j) across[j] = load_once<Pack<T>>(right + j * b.stride);
        PINNJET_UNROLL
        for (int i = 0; i < Rows; ++i) {
          const V factor = load_once<Pack<T>>(left + i * a.stride);
          PINNJET_UNROLL
          for (int j = 0; j < Across; ++j)
            sums[i * Across + j] = multiply_add(factor, across[j], sums[i * Across + j]);
        }
        right += width;
      } while ((left += width) < end);
      T totals[count];
      store_lane_sums(sums, totals);
      PINNJET_UNROLL
      for (int i = 0; i < Rows; ++i)
        add_few<Across>(totals + i * Across, w + (row + i) * w_stride + column);
    }
  }
}

/// The same for any sizes, in the largest patches that fit.
template <int Rows, int Across, class T>
void add_dots(const Block<T>& a, const Block<T>& b, T* w, Index w_stride) {
  const Index rows = a.rows / Rows * Rows, columns = b.rows / Across * Across;
  if (rows > 0 && columns > 0)
    add_dot_patches<Rows, Across>(a.slice(0, rows), b.slice(0, columns), w, w_stride);
  if constexpr (Across > 1) {
    if (rows > 0 && columns < b.rows) {
      add_dots<Rows, Across / 2>(a.slice(0, rows), b.slice(columns, b.rows - columns), w + columns,
                                 w_stride);
    }
  }
  if constexpr (Rows > 1) {
    if (rows < a.rows) {
      add_dots<Rows / 2, dot_columns>(a.slice(rows, a.rows - rows), b, w + rows * w_stride,
                                      w_stride);
    }
  }
}

/// W += out inᵀ, for a row-major W with room for one more pack after its end. Between narrow layers
/// dot products cost less than a transpose with its padding.
template <class T>
void add_outer(const Block<T> out, const Block<T> in, T* w, T* scratch) {
  const Index columns = in.columns();
  constexpr Index narrow = 32;
  if (std::min(in.rows, out.rows) < narrow)
    return add_dots<dot_rows, dot_columns>(out, in, w, in.rows);
  // The last pack of a row runs on into the next one, and adds the transpose's zeros to it.
  const Index stride = padded<T>(in.rows);
  transpose(in, scratch, stride);
  multiply<T>({out.data, out.stride, scratch, stride, w, in.rows, columns, true}, out.rows,
              in.rows);
}

}  // namespace PINNJET_ISA
}  // namespace pinnjet::detail
