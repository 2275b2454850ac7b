// A matrix that a preconditioner streams from memory, in single precision if that is exact enough.
// Its products are in double, and take about as long as its bytes take to arrive.
#pragma once

#include <pinnjet/adaptive/algebra/vectors.hpp>

#include <algorithm>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// Several vectors at the same distance from one another, in what a product reads and writes.
struct Several {
  Index count = 1, from = 0, to = 0;
};

/// y += factor · A x, or the same with Aᵀ. Only that takes several vectors, and reads A once for
/// all.
inline void add_applied(bool transposed, double factor, const Block<double>& a, const double* x,
                        double* y, const Several& several = {}) {
  if (several.count == 1)
    return transposed ? add_transposed_product(factor, a, x, y) : add_product(factor, a, x, y);
  constexpr Index depth =
      32;  // rows, which are then few enough streams for the processor to follow
  thread_local Dense sums;
  sums.reshape(several.count, a.points);
  for (Index k = 0; k < a.rows; k += depth) {
    multiply<double>({x + k, several.from, a.at(k, 0), a.stride, sums[0], sums.stride(),
                      std::min(depth, a.rows - k), k > 0},
                     several.count, a.points);
  }
  for (Index r = 0; r < several.count && a.rows > 0; ++r)
    add_multiple(factor, sums[r], y + r * several.to, a.points);
}

class Compact {
 public:
  Compact() = default;
  Compact(Dense whole)
      : whole_(std::move(whole)), rows_(whole_.rows()), columns_(whole_.columns()) {}

  /// A rounded copy.
  explicit Compact(const Block<double>& a)
      : rows_(a.rows), columns_(a.points), stride_(round_up(a.points, grain)) {
    constexpr double least = 1e-300;
    single_ = Cpu::Buffer<float>::unset(rows_ * stride_);
    double squares = least;
    for (Index r = 0; r < rows_; ++r) squares += dot(a.at(r, 0), a.at(r, 0), columns_);
    scale_ = std::sqrt(squares);
    for (Index r = 0; r < rows_; ++r) {
      float* const row = single_.data() + r * stride_;
      std::transform(a.at(r, 0), a.at(r, columns_), row, [inverse = 1 / scale_](double entry) {
        return static_cast<float>(inverse * entry);
      });
      std::fill(row + columns_, row + stride_, 0.0F);
    }
  }

  Index rows() const { return rows_; }
  void round() { *this = Compact(whole_.part(0, 0, rows_, columns_)); }

  /// As `add_applied`, with so many of its leading rows and columns, or with all. Once it is
  /// rounded, it must be `transposed`.
  void add(bool transposed, double factor, const double* x, double* y, const Several& several = {},
           Index rows = -1, Index columns = -1) const {
    rows = rows < 0 ? rows_ : rows;
    columns = columns < 0 ? columns_ : columns;
    if (stride_ == 0)
      return add_applied(transposed, factor, whole_.part(0, 0, rows, columns), x, y, several);
    constexpr Index in_cache = 2048;  // entries
    const Index width = round_up(columns, grain),
                depth = std::clamp<Index>(in_cache / width, grain, in_cache / grain);
    thread_local Dense part, sums;
    part.reshape(depth, width);
    sums.reshape(several.count, width);
    for (Index k = 0; k < rows; k += depth) {
      const Index count = std::min(depth, rows - k);
      for (Index r = 0; r < count; ++r) widen(single_.data() + (k + r) * stride_, part[r], width);
      multiply<double>(
          {x + k, several.from, part[0], part.stride(), sums[0], sums.stride(), count, k > 0},
          several.count, width);
    }
    for (Index r = 0; r < several.count && rows > 0; ++r)
      add_multiple(factor * scale_, sums[r], y + r * several.to, columns);
  }

 private:
  static void widen(const float* __restrict from, double* __restrict to, Index count) {
    constexpr Index ahead = 1024;
    for (Index first = 0; first < count; first += grain) {
      __builtin_prefetch(from + first + ahead);
      PINNJET_UNROLL
      for (Index i = 0; i < grain; ++i) to[first + i] = from[first + i];
    }
  }

  Dense whole_;
  Index rows_ = 0, columns_ = 0;
  Index stride_ = 0;  // 0 until it is rounded
  Cpu::Buffer<float> single_;
  double scale_ = 1;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
