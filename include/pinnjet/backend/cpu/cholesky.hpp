// Cholesky's factorisation on the CPU, built on the layers' products. It serves the second-order
// optimisers and the fronts of the adaptive solver. Here a symmetric matrix is its upper triangle.
#pragma once

#include <pinnjet/backend/cpu/cpu.hpp>
#include <pinnjet/backend/cpu/matrix_vector.hpp>

#include <algorithm>
#include <functional>

namespace pinnjet::detail::inline PINNJET_ISA {

/// Calls work(worker, job) for that many jobs, on any threads. An empty one means this thread.
using Share = std::function<void(Index jobs, const std::function<void(int, Index)>& work)>;

using Lanes = Pack<double>;
inline constexpr Index lanes = pack_width<double>;

/// Sizes and offsets are multiples of this, which every pack's width divides.
inline constexpr Index grain = 8;

/// A row-major matrix whose rows have room for whole packs.
class Dense {
 public:
  Dense() = default;
  Dense(Index rows, Index columns) { reset(rows, columns); }

  /// Takes a new shape with any contents, in the same memory if that is enough.
  void reshape(Index rows, Index columns) {
    rows_ = rows;
    columns_ = columns;
    stride_ = padded<double>(columns);
    if (values_.size() < rows * stride_) values_ = Cpu::Buffer<double>(rows * stride_);
  }

  /// Takes a new shape, and is zero.
  void reset(Index rows, Index columns) {
    const Index used = std::min(values_.size(), rows * padded<double>(columns));
    std::fill_n(values_.data(), used, 0.0);
    reshape(rows, columns);
  }

  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  Index stride() const { return stride_; }
  double* operator[](Index row) const { return values_.data() + row * stride_; }

  Block<double> part(Index row, Index column, Index rows, Index columns) const {
    return {(*this)[row] + column, rows, columns, 1, stride_};
  }

  /// What the grain of rows from `first` on has after its square on the diagonal.
  Block<double> right_of(Index first) const {
    return part(first, first + grain, grain, columns_ - first - grain);
  }

 private:
  Cpu::Buffer<double> values_;
  Index rows_ = 0, columns_ = 0, stride_ = 0;
};

/// A copy of the upper part of some rows, in whole grains, with nothing between them.
class UpperRows {
 public:
  /// Takes the rows from `first` to `end`, from the column `first` on. All three are in grains.
  void assign(const Dense& from, Index first, Index end) {
    columns_ = from.columns() - first;
    if (values_.size() < before(end - first)) {
      values_ = Cpu::Buffer<double>::unset(before(end - first));
    }
    double* to = values_.data();
    for (Index i = first; i < end; ++i) {
      to = std::copy(from[i] + i / grain * grain, from[i] + from.columns(), to);
    }
  }

  /// Columns before the row's own grain are not there.
  double* operator[](Index row) const {
    const Index first = row / grain * grain;
    return values_.data() + before(first) + (row - first) * (columns_ - first) - first;
  }

  Block<double> right_of(Index first) const {
    return {(*this)[first] + first + grain, grain, columns_ - first - grain, 1, columns_ - first};
  }

 private:
  Index before(Index row) const { return row * (columns_ - (row - grain) / 2); }

  Cpu::Buffer<double> values_;
  Index columns_ = 0;
};

/// The most rows of A that `add_gram` takes, and the rows of C that it makes at a time.
inline constexpr Index gram_depth = 128;
inline constexpr Index gram_band = 96;

/// Some rows of C += sign · AᵀA. `c` is the entry (0, 0) of C; `first` and `count` are in grains.
inline void add_gram_band(double sign, const Block<double>& a, double* c, Index c_stride,
                          Index first, Index count) {
  constexpr Index stride = padded<double>(gram_depth);
  constexpr Index strip = patch_packs * lanes;
  alignas(64) double turned[gram_band * stride];
  transpose<double>({a.at(0, first), a.rows, count, 1, a.stride}, turned, stride);
  for (Index i = 0; sign < 0 && i < count; ++i) {
    double* const row = turned + i * stride;
    for (Index k = 0; k < a.rows; k += lanes) store(row + k, -load<Lanes>(row + k));
  }
  for (Index j = first; j < a.points; j += strip) {
    multiply<double>(
        {turned, stride, a.at(0, j), a.stride, c + first * c_stride + j, c_stride, a.rows, true},
        std::min(count, j + strip - first), std::min(strip, a.points - j));
  }
}

/// C += sign · AᵀA, in bands of rows.
inline void add_gram(double sign, const Block<double>& a, double* c, Index c_stride,
                     const Share& share = {}) {
  const auto band = [&](int /*worker*/, Index job) {
    const Index first = job * gram_band;
    for (Index k = 0; k < a.rows; k += gram_depth) {
      add_gram_band(sign, a.slice(k, std::min(gram_depth, a.rows - k)), c, c_stride, first,
                    std::min(gram_band, a.points - first));
    }
  };
  const Index bands = ceil_div(a.points, gram_band);
  if (share) return share(bands, band);
  for (Index job = 0; job < bands; ++job) band(0, job);
}

/// Turns one grain of rows, from `first` on, into rows of the Cholesky factor.
inline void eliminate_grain(const Dense& f, Index first, const double* least, double* inverses) {
  double r[grain][grain];  // the block on the diagonal
  for (Index i = 0; i < grain; ++i) std::copy_n(f[first + i] + first, grain, r[i]);
  for (Index i = 0; i < grain; ++i) {
    const double inverse = r[i][i] > least[first + i] ? 1 / std::sqrt(r[i][i]) : 0;
    inverses[first + i] = inverse;
    for (Index j = 0; j < grain; ++j) r[i][j] = j > i ? r[i][j] * inverse : 0;
    for (Index k = i + 1; k < grain; ++k) {
      for (Index j = k; j < grain; ++j) r[k][j] -= r[i][k] * r[i][j];
    }
    std::copy_n(r[i], grain, f[first + i] + first);
  }
  for (Index j = first + grain; j < f.columns(); j += lanes) {
    Lanes rows[grain];
    PINNJET_UNROLL
    for (Index i = 0; i < grain; ++i) {
      Lanes sum = load<Lanes>(f[first + i] + j);
      PINNJET_UNROLL
      for (Index k = 0; k < i; ++k) sum -= r[k][i] * rows[k];
      rows[i] = sum * inverses[first + i];
      store(f[first + i] + j, rows[i]);
    }
  }
}

/// Eliminates the first `count` variables of a symmetric matrix. Their rows become those of the
/// Cholesky factor, whose diagonal goes to `inverses` as reciprocals and leaves zeros; the rest
/// becomes the Schur complement. A variable whose pivot is not above `least` is held at zero.
inline void eliminate(const Dense& f, Index count, const double* least, double* inverses,
                      const Share& share) {
  const Index size = f.columns();
  const Index panel = round_up(ceil_div(count, ceil_div(count + 1, gram_depth + 1)), grain);
  for (Index first = 0; first < count; first += panel) {
    const Index end = std::min(first + panel, count);
    for (Index i = first; i < end; i += grain) {
      if (i > first) {
        add_gram_band(-1, f.part(first, i, i - first, size - i), f[i] + i, f.stride(), 0, grain);
      }
      eliminate_grain(f, i, least, inverses);
    }
    if (end == size) return;
    add_gram(-1, f.part(first, end, end - first, size - end), f[end] + end, f.stride(), share);
  }
}

template <class Rows>
concept FactorRows = std::same_as<Rows, Dense> || std::same_as<Rows, UpperRows>;

/// y ← U⁻ᵀ y in the first `count` entries, for the rows U and the `inverses` that `eliminate` made.
/// The later entries become the load of the Schur complement.
template <FactorRows Rows>
void substitute_forward(const Rows& factor, Index count, const double* inverses, double* y) {
  for (Index first = 0; first < count; first += grain) {
    for (Index i = first; i < first + grain; ++i) {
      const double* const row = factor[i];
      y[i] *= inverses[i];
      for (Index j = i + 1; j < first + grain; ++j) y[j] -= row[j] * y[i];
    }
    add_transposed_product(-1.0, factor.right_of(first), y + first, y + first + grain);
  }
}

/// y ← U⁻¹ y in those entries, given the solution in the later ones.
template <FactorRows Rows>
void substitute_back(const Rows& factor, Index count, const double* inverses, double* y) {
  for (Index first = count - grain; first >= 0; first -= grain) {
    add_product(-1.0, factor.right_of(first), y + first + grain, y + first);
    for (Index i = first + grain; i-- > first;) {
      const double* const row = factor[i];
      for (Index j = first + grain; --j > i;) y[i] -= row[j] * y[j];
      y[i] *= inverses[i];
    }
  }
}

}  // namespace pinnjet::detail::inline PINNJET_ISA
