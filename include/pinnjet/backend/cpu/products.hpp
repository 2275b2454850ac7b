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

/// A load that stays one. GCC would repeat it as an operand of each instruction that uses it.
template <class T>
PINNJET_INLINE Pack<T> load_once(const T* from) {
  Pack<T> lanes = load<Pack<T>>(from);
#if defined(__x86_64__) && PINNJET_SIMD_BYTES > 0
  asm("" : "+v"(lanes.v));
#endif
  return lanes;
}

/// The term of a patch from one column of A and one row of B. The first replaces the sums.
template <bool First, int Rows, int Packs, class T>
PINNJET_INLINE void add_term(Pack<T> (&sums)[Rows][Packs], const T* a, Index a_stride, const T* b) {
  Pack<T> across[Packs];
  PINNJET_UNROLL
  for (int j = 0; j < Packs; ++j) across[j] = load_once(b + j * pack_width<T>);
  PINNJET_UNROLL
  for (int i = 0; i < Rows; ++i) {
    const Pack<T> factor = a[i * a_stride];
    PINNJET_UNROLL
    for (int j = 0; j < Packs; ++j) {
      sums[i][j] = First ? factor * across[j] : multiply_add(factor, across[j], sums[i][j]);
    }
  }
}

template <int Rows, int Packs, class T>
[[gnu::always_inline]] inline void multiply_patch(const Product<T>& p, const T* a, const T* b,
                                                  T* c) {
  using V = Pack<T>;
  constexpr Index width = pack_width<T>;
  PINNJET_UNROLL
  for (int i = 0; i < Rows; ++i) {  // C is seldom in level 1, and stores to it would queue up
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

/// The product for `rows` rows of C. Its columns are rounded up to whole packs.
template <class T>
void multiply(Product<T> p, Index rows, Index columns) {
  constexpr Index width = pack_width<T>;
  constexpr Index max_depth = 256;  // bounds the strip of B that the rows share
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

/// out[i · step] += the sum of the lanes of term(i), for i < count.
template <class T, class Term>
PINNJET_INLINE void add_lane_sums(Index count, Term term, T* out, Index step) {
  using V = Pack<T>;
  constexpr int width = pack_width<T>;
  for (Index first = 0; first < count; first += width) {
    const Index present = std::min<Index>(width, count - first);
    V square[width];
    for (int i = 0; i < width; ++i) square[i] = i < present ? term(first + i) : V(0);
    if constexpr (width > 1) square[0] = lane_sums(square);
    T sums[width];
    store(sums, square[0]);
    for (Index i = 0; i < present; ++i) out[(first + i) * step] += sums[i];
  }
}

/// w[i · a_step + j · b_step] += a(i) · b(j), for `Rows` rows of `a` from `first` on and all of
/// `b`.
template <int Rows, class T>
[[gnu::noinline]] void add_dots(const Block<T> a, Index first, const Block<T> b, T* w, Index a_step,
                                Index b_step) {
  using V = Pack<T>;
  constexpr int width = pack_width<T>;
  constexpr int across = Rows * 4 > patch_rows * patch_packs - 4 ? 2 : 4;
  constexpr int count = (Rows * across + width - 1) / width * width;
  for (Index row = 0; row < b.rows; row += across) {
    V sums[count];
    const T* from[across];
    PINNJET_UNROLL
    for (int k = 0; k < count; ++k) sums[k] = 0;
    PINNJET_UNROLL
    for (int j = 0; j < across; ++j) from[j] = b.at(std::min(row + j, b.rows - 1), 0);
    Index column = 0;
    do {
      V right[across];
      PINNJET_UNROLL
      for (int j = 0; j < across; ++j) right[j] = load_once(from[j] + column);
      PINNJET_UNROLL
      for (int i = 0; i < Rows; ++i) {
        const V left = load_once(a.at(first + i, column));
        PINNJET_UNROLL
        for (int j = 0; j < across; ++j) {
          sums[i * across + j] = multiply_add(left, right[j], sums[i * across + j]);
        }
      }
    } while ((column += width) < b.columns());
    T totals[count];
    PINNJET_UNROLL
    for (int k = 0; k < count; k += width) {
      if constexpr (width > 1) sums[k] = lane_sums(sums + k);
      store(totals + k, sums[k]);
    }
    PINNJET_UNROLL
    for (int k = 0; k < Rows * across; ++k) {
      if (row + k % across < b.rows)
        w[(first + k / across) * a_step + (row + k % across) * b_step] += totals[k];
    }
  }
}

/// W += out inᵀ, for a row-major W with room for one more pack after its end. Between narrow layers
/// dot products cost less than a transpose with its padding.
template <class T>
void add_outer(const Block<T> out, const Block<T> in, T* w, T* scratch) {
  const Index columns = in.columns();
  if (std::min(in.rows, out.rows) < 32) {
    const bool few_inputs = in.rows < out.rows;
    const Block<T>& few = few_inputs ? in : out;
    const Block<T>& many = few_inputs ? out : in;
    const Index few_step = few_inputs ? 1 : in.rows, many_step = few_inputs ? in.rows : 1;
    Index row = 0;
    for (; row + 4 <= few.rows; row += 4) add_dots<4>(few, row, many, w, few_step, many_step);
    for (; row + 2 <= few.rows; row += 2) add_dots<2>(few, row, many, w, few_step, many_step);
    if (row < few.rows) add_dots<1>(few, row, many, w, few_step, many_step);
    return;
  }
  // The last pack of a row runs on into the next one, and adds the transpose's zeros to it.
  const Index stride = padded<T>(in.rows);
  transpose(in, scratch, stride);
  multiply<T>({out.data, out.stride, scratch, stride, w, in.rows, columns, true}, out.rows,
              in.rows);
}

}  // namespace PINNJET_ISA
}  // namespace pinnjet::detail
