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
  constexpr int fetched = Prefetch ? Rows : 0;
  PINNJET_UNROLL
  for (int i = 0; i < fetched; ++i) {  // C is seldom in level 1, and stores to it would queue up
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

}  // namespace PINNJET_ISA
}  // namespace pinnjet::detail
