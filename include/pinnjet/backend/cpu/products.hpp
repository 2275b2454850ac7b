// Matrix products at the shapes of a tile: small, already in cache, and a whole number of packs
// wide. A general product would repack such operands at every call; these are read in place.
#pragma once

#include <pinnjet/backend/backend.hpp>
#include <pinnjet/backend/cpu/pack.hpp>

#include <algorithm>

namespace pinnjet::detail {
inline namespace PINNJET_ISA {

// The patch of the result that stays in registers: 24 of 32, or 12 of 16.
#if PINNJET_SIMD_BYTES == 64 || defined(__aarch64__)
inline constexpr int patch_rows = 8;
inline constexpr int patch_packs = 3;
#elif PINNJET_SIMD_BYTES == 32
inline constexpr int patch_rows = 4;
inline constexpr int patch_packs = 3;
#else  // with no fused multiply-add, a product needs a register too
inline constexpr int patch_rows = 6;
inline constexpr int patch_packs = 2;
#endif

/// The height of a patch of one or two packs.
inline constexpr int narrow_patch_rows = std::max(patch_rows, 6);

/// Up to this depth, patches have so many rows.
inline constexpr int shallow_depth = 48, shallow_rows = 4;

/// A patch of dot products needs a register for each, and one more for each of its columns.
inline constexpr int dot_columns = patch_rows * patch_packs > 12 ? 4 : 2;
inline constexpr int dot_rows = patch_rows * patch_packs > 12 ? 4 : 5;

/// C = A B, or C += A B; all row-major, with the given distances between rows.
template <class T>
struct Product {
  const T* a;
  Index a_stride;
  const T* b;
  Index b_stride;
  T* c;
  Index c_stride;
  Index depth;
  bool add;
};

/// The term of a patch from one column of A and one row of B. The first replaces the sums.
template <bool First, int Rows, int Packs, class T>
PINNJET_INLINE void add_term(Pack<T> (&sums)[Rows][Packs], const T* a, Index a_stride, const T* b) {
  Pack<T> across[Packs];
  PINNJET_UNROLL
  for (int j = 0; j < Packs; ++j) across[j] = load_once<Pack<T>>(b + j * pack_width<T>);
  PINNJET_UNROLL
  for (int i = 0; i < Rows; ++i) {
    const Pack<T> factor = a[i * a_stride];
    PINNJET_UNROLL
    for (int j = 0; j < Packs; ++j) {
      sums[i][j] = First ? factor * across[j] : multiply_add(factor, across[j], sums[i][j]);
    }
  }
}

template <int Rows, int Packs, bool Prefetch = true, class T>
[[gnu::always_inline]] inline void multiply_patch(const Product<T>& p, const T* a, const T* b,
                                                  T* c) {
  using V = Pack<T>;
  constexpr Index width = pack_width<T>;
  PINNJET_UNROLL
  for (int i = 0; i < (Prefetch ? Rows : 0);
       ++i) {  // C is seldom in level 1, and stores to it would queue up
    PINNJET_UNROLL
    for (int j = 0; j < Packs; j += packs_in_line<T>) {
      __builtin_prefetch(c + i * p.c_stride + j * width, 1);
    }
  }
  V sums[Rows][Packs];
  add_term<true>(sums, a, p.a_stride, b);
  for (const T* const end = a + p.depth; ++a != end;) {
    add_term<false>(sums, a, p.a_stride, b += p.b_stride);
  }
  PINNJET_UNROLL
  for (int i = 0; i < Rows; ++i, c += p.c_stride) {
    PINNJET_UNROLL
    for (int j = 0; j < Packs; ++j) {
      store(c + j * width, p.add ? load<V>(c + j * width) + sums[i][j] : sums[i][j]);
    }
  }
}

/// Rows from `row` on, in the tallest patches that fit: full ones, then 4, 2 and 1.
template <int Rows, int Packs, class T>
[[gnu::noinline]] void multiply_strip(const Product<T>& shared, Index row, Index rows,
                                      Index column) {
  const Product<T> p = shared;  // which stores to C cannot change
  for (; row + Rows <= rows; row += Rows) {
    multiply_patch<Rows, Packs>(p, p.a + row * p.a_stride, p.b + column,
                                p.c + row * p.c_stride + column);
  }
  if constexpr (Rows > 1) {
    if (row < rows) multiply_strip<(Rows > 4 ? 4 : Rows / 2), Packs>(shared, row, rows, column);
  }
}

/// Whole patches of four rows, for a product too shallow to repay a taller patch's addresses.
template <class T>
[[gnu::noinline]] void multiply_shallow(const Product<T>& shared, Index rows, Index columns) {
  const Product<T> p = shared;
  for (Index column = 0; column < columns; column += patch_packs * pack_width<T>) {
    for (Index row = 0; row < rows; row += shallow_rows) {
      multiply_patch<shallow_rows, patch_packs, false>(p, p.a + row * p.a_stride, p.b + column,
                                                       p.c + row * p.c_stride + column);
    }
  }
}

/// The product for `rows` rows of C. Its columns are rounded up to whole packs.
template <class T>
void multiply(Product<T> p, Index rows, Index columns) {
  constexpr Index width = pack_width<T>;
  constexpr Index max_depth = 256;  // bounds the strip of B that the rows share
  constexpr Index strip = patch_packs * width;
  if (p.depth <= shallow_depth && rows >= shallow_rows && columns % strip == 0) {
    const Index whole = rows / shallow_rows * shallow_rows;
    multiply_shallow(p, whole, columns);
    for (Index column = 0; whole < rows && column < columns; column += strip)
      multiply_strip<2, patch_packs>(p, whole, rows, column);
    return;
  }
  for (Index left = p.depth; left > 0; left -= max_depth) {
    p.depth = std::min(left, max_depth);
    for (Index packs = ceil_div(columns, width), column = 0; packs > 0;) {
      // Two and two keep the multipliers busier than three and one.
      const Index take = packs == 4 ? 2 : std::min<Index>(packs, patch_packs);
      if (take == patch_packs) {
        multiply_strip<patch_rows, patch_packs>(p, 0, rows, column);
      } else if (take == 2) {
        multiply_strip<narrow_patch_rows, 2>(p, 0, rows, column);
      } else {
        multiply_strip<narrow_patch_rows, 1>(p, 0, rows, column);
      }
      packs -= take;
      column += take * width;
    }
    if (left > max_depth) {
      p.a += max_depth;
      p.b += max_depth * p.b_stride;
      p.add = true;
    }
  }
}

/// A row length of an odd number of cache lines, so that a column spreads over all cache sets.
template <class T>
constexpr Index padded(Index columns) {
  constexpr Index line = 64 / sizeof(T);
  return (ceil_div(columns, line) | 1) * line;
}

/// Writes the transpose of `from`, whose rows are filled up to whole packs with zeros.
template <class T>
void transpose(const Block<T> from, T* to, Index to_stride) {
  using V = Pack<T>;
  constexpr int width = pack_width<T>;
  for (Index row = 0; row < from.rows; row += width) {
    const Index present = from.rows - row;
    for (Index column = 0; column < from.columns(); column += width) {
      V square[width];
      const T* source = from.at(row, column);
      PINNJET_UNROLL
      for (int i = 0; i < width; ++i) {
        square[i] = i < present ? load<V>(source + i * from.stride) : V(0);
      }
      if constexpr (width > 1) transpose(square);
      PINNJET_UNROLL
      for (int i = 0; i < width; ++i) store(to + (column + i) * to_stride + row, square[i]);
    }
  }
}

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
    if constexpr (pack_width < T >> 1) packs[k] = lane_sums(packs + k);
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
  if (std::min(in.rows, out.rows) < 32) return add_dots<dot_rows, dot_columns>(out, in, w, in.rows);
  // The last pack of a row runs on into the next one, and adds the transpose's zeros to it.
  const Index stride = padded<T>(in.rows);
  transpose(in, scratch, stride);
  multiply<T>({out.data, out.stride, scratch, stride, w, in.rows, columns, true}, out.rows,
              in.rows);
}

}  // namespace PINNJET_ISA
}  // namespace pinnjet::detail
