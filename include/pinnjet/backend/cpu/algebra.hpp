// Large dense matrices on the CPU, for the second-order optimisers and the NTK. The products cut
// their operands into pieces that fit the caches, and use the register patch of the layers.
#pragma once

#include <pinnjet/backend/array.hpp>
#include <pinnjet/backend/cpu/cpu.hpp>
#include <pinnjet/backend/cpu/matrix_vector.hpp>

#include <algorithm>
#include <bit>

namespace pinnjet {
inline namespace PINNJET_ISA {

/// See `detail::AlgebraFor`. The bits of a product do not depend on the number of threads.
template <class T>
class Cpu::Algebra {
  using V = detail::Pack<T>;
  static constexpr Index width = detail::pack_width<T>;
  static constexpr Index strip = detail::patch_packs * width;  // of B: it stays in level 1
  static constexpr Index slab = 256;                           // of the depth
  static constexpr Index band = 96;                            // of A: it stays in level 2
  static constexpr Index stair = 8;  // rows of a triangle that meet a vector together

 public:
  explicit Algebra(Cpu& backend) : backend_(backend) {}

  static double capacity() { return detail::memory_limit(); }
  static double room() { return detail::memory_room(); }

  void add_products(T factor, const Block<T>& a, const Block<T>& b, const Block<T>& c,
                    bool transposed) {
    const Index depth = transposed ? a.rows : a.points;
    const Index strips = detail::ceil_div(c.points, strip);
    const Index bands = detail::ceil_div(c.rows, band);
    const Index band_size = band * detail::padded<T>(slab);
    grow(packed_, strips * strip * slab);
    grow(scratch_, transposed ? backend_.workers() * band_size : 0);
    for (Index k = 0; k < depth; k += slab) {
      const Index count = std::min(slab, depth - k);
      backend_.share(detail::ceil_div(c.points, band), [&](int /*worker*/, Index job) {
        for (Index j = job * band; j < std::min((job + 1) * band, c.points); j += strip) {
          pack(factor, b, transposed, {j, std::min(strip, c.points - j)}, {k, count});
        }
      });
      backend_.share(bands, [&](int worker, Index job) {
        const Index first = (bands - 1 - job) * band;  // the longest rows of a triangle go first
        Block<T> left{nullptr, std::min(band, c.rows - first), count, 1, a.stride};
        if (transposed) {
          left.data = scratch_.data() + worker * band_size;
          left.stride = detail::padded<T>(slab);
          detail::transpose<T>({a.at(k, first), count, left.rows, 1, a.stride}, left.data,
                               left.stride);
        } else {
          left.data = a.at(first, k);
        }
        multiply_band(left, c, first, a.data == b.data);
      });
    }
  }

  /// C = A B for matrices of a layer's size, whose rows need no room after their ends.
  void multiply(const detail::Factor<T>& a, const detail::Factor<T>& b, T* c) const {
    static thread_local Buffer<T> room;
    const Index stride = detail::padded<T>(b.columns);
    const Index a_stride = a.transposed ? detail::padded<T>(a.columns) : a.columns;
    const Index height = detail::round_up(a.rows, width), depth = detail::round_up(b.rows, width);
    grow(room, (height + depth) * stride + height * a_stride);
    T* const result = room.data();
    T* const right = result + height * stride;
    T* const left = a.transposed ? right + depth * stride : a.data;
    if (a.transposed) detail::transpose<T>({a.data, a.columns, a.rows, 1, a.rows}, left, a_stride);
    if (b.transposed) detail::transpose<T>({b.data, b.columns, b.rows, 1, b.rows}, right, stride);
    for (Index k = 0; !b.transposed && k < b.rows; ++k) {
      T* const row = right + k * stride;
      std::fill(std::copy_n(b.data + k * b.columns, b.columns, row), row + stride, T{});
    }
    const int parts = a.rows * b.rows * b.columns < (1 << 19) ? 1 : backend_.workers();
    const Index share = detail::round_up(detail::ceil_div(a.rows, parts), detail::patch_rows);
    const auto work = [&](int part) {
      const Index first = std::min(part * share, a.rows), end = std::min(first + share, a.rows);
      detail::multiply<T>({left + first * a_stride, a_stride, right, stride,
                           result + first * stride, stride, b.rows, false},
                          end - first, b.columns);
      for (Index i = first; i < end; ++i) {
        std::copy_n(result + i * stride, b.columns, c + i * b.columns);
      }
    };
    parts == 1 ? work(0) : backend_.on_workers(work);
  }

  template <std::invocable<Index> Kernel>
  static double sum(Index count, const Kernel& kernel) {
    double total = 0;
    Cpu::add_sum(count, kernel, &total);
    return total;
  }

  /// Each row is read once, and serves as a column too. The rows are summed in parts that depend on
  /// the size alone, so that ranks with different numbers of threads get the same bits.
  void multiply_symmetric(const Block<T>& lower, const T* x, T* y) {
    const Index n = lower.rows;
    const Index stride = detail::padded<T>(n);
    const int parts = static_cast<int>(std::bit_floor(std::clamp<std::size_t>(n / 32, 1, 64)));
    const int workers = backend_.workers();
    grow(scratch_, parts * stride);
    backend_.on_workers([&](int worker) {
      for (int part = worker * parts / workers; part < (worker + 1) * parts / workers; ++part) {
        T* const own = scratch_.data() + part * stride;
        const Index end = split(n, part + 1, parts);
        std::fill_n(own, end, T{});
        for (Index first = split(n, part, parts); first < end; first += stair) {
          const Block<T> left = left_of_stair(lower, first);
          detail::add_both_ways<T>(1, left, x, own + first, x + first, own);
          for (Index i = first; i < first + left.rows; ++i) {
            own[i] += *lower.at(i, i) * x[i];
            for (Index j = first; j < i; ++j) {
              own[i] += *lower.at(i, j) * x[j];
              own[j] += *lower.at(i, j) * x[i];
            }
          }
        }
      }
    });
    std::fill_n(y, n, T{});
    const T one = 1;
    for (int part = 0; part < parts; ++part) {
      const Block<T> own{scratch_.data() + part * stride, 1, split(n, part + 1, parts)};
      detail::add_transposed_product(one, own, &one, y);
    }
  }

  template <class Kernel>
  void for_each_lower(const Block<T>& shape, const Kernel& shared) {
    backend_.on_workers([&](int worker) {
      const Kernel kernel = shared;
      const Index end = split(shape.rows, worker + 1, backend_.workers());
      for (Index i = split(shape.rows, worker, backend_.workers()); i < end; ++i) {
        for (Index j = 0; j <= i; j += width) kernel.template run<V>(i, j);
      }
    });
  }

 private:
  struct Range {
    Index first, count;
  };

  static void grow(Buffer<T>& buffer, Index size) {
    if (buffer.size() < size) buffer = Buffer<T>(size);
  }

  /// Where the rows of a part of a triangle start, for parts of whole stairs and equal area.
  static Index split(Index rows, int part, int parts) {
    const double area = static_cast<double>(part) / parts;
    const Index row = std::lround(static_cast<double>(rows) * std::sqrt(area));
    return std::min(detail::round_up(row, stair), rows);
  }

  /// What a few rows of a triangle have before their square on the diagonal.
  static Block<T> left_of_stair(const Block<T>& lower, Index first) {
    return {lower.at(first, 0), std::min(stair, lower.rows - first), first, 1, lower.stride};
  }

  void pack(T factor, const Block<T>& b, bool transposed, Range columns, Range depth) const {
    T* const to = packed_.data() + columns.first * slab;
    if (transposed) {
      for (Index k = 0; k < depth.count; ++k) {
        const T* from = b.at(depth.first + k, columns.first);
        std::fill(std::copy_n(from, columns.count, to + k * strip), to + (k + 1) * strip, T{});
      }
    } else {
      detail::transpose<T>(
          {b.at(columns.first, depth.first), columns.count, depth.count, 1, b.stride}, to, strip);
    }
    for (Index i = 0; factor != 1 && i < depth.count * strip; i += width) {
      detail::store(to + i, factor * detail::load<V>(to + i));
    }
  }

  void multiply_band(const Block<T>& left, const Block<T>& c, Index first, bool triangle) const {
    const Index end = triangle ? first + left.rows : c.points;
    for (Index j = 0; j < end; j += strip) {
      const Index above = triangle ? std::max<Index>(j - first, 0) : 0;
      const Index skipped = above / detail::patch_rows * detail::patch_rows;
      for (Index i = skipped; i < left.rows; ++i)
        __builtin_prefetch(c.at(first + i, j + strip), 1, 2);
      detail::multiply<T>({left.at(skipped, 0), left.stride, packed_.data() + j * slab, strip,
                           c.at(first + skipped, j), c.stride, left.points, true},
                          left.rows - skipped, std::min(strip, c.points - j));
    }
  }

  Cpu& backend_;
  Buffer<T> packed_, scratch_;
};

}  // namespace PINNJET_ISA
}  // namespace pinnjet
