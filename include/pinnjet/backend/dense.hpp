// Large dense matrices in double, in a backend's memory, and their Cholesky factorisation.
#pragma once

#include <pinnjet/backend/backend.hpp>
#include <pinnjet/backend/cpu/algebra.hpp>

#include <algorithm>
#include <cmath>
#include <string_view>
#include <vector>

namespace pinnjet::detail {

template <class B>
using Algebra = typename B::template Algebra<double>;

/// Of a symmetric matrix only the lower triangle has meaning; what lies above may be overwritten.
template <class B>
concept AlgebraFor = requires(Algebra<B> algebra, Block<double> block, double* x,
                              AnyKernel kernel) {
  { algebra.capacity() } -> std::same_as<double>;  // the bytes that a method may use by default
  { algebra.room() } -> std::same_as<double>;      // and those that no setting can exceed
  // C += factor · A Bᵀ, or Aᵀ B if transposed. C is symmetric if A and B are the same.
  algebra.add_products(1.0, block, block, block, false);
  algebra.divide_by_transpose(block, block);  // X ← X L⁻ᵀ
  algebra.solve_factored(block, x);           // x ← (L Lᵀ)⁻¹ x
  algebra.multiply_symmetric(block, x, x);    // y = A x
  algebra.for_each_lower(block, kernel);      // as `for_each_pack`
  // For `BackendArray`, and so in float too.
  algebra.multiply(Factor<double>{}, Factor<double>{}, x);
  { algebra.sum(Index{}, kernel) } -> std::same_as<double>;
};

/// Row-major and zero at first. Each row has room for a pack after its end.
template <class B>
class DenseMatrix {
 public:
  DenseMatrix() = default;
  DenseMatrix(Index rows, Index columns)
      : values_(rows * stride(columns)),
        block_{values_.data(), rows, columns, 1, stride(columns)} {}

  static double bytes(Index rows, Index columns) {
    return 8 * static_cast<double>(rows) * static_cast<double>(stride(columns));
  }

  const Block<double>& block() const { return block_; }
  double* data() const { return values_.data(); }
  Index size() const { return values_.size(); }

 private:
  static Index stride(Index columns) { return padded<double>(columns + 8); }

  Buffer<B, double> values_;
  Block<double> block_;
};

inline Block<double> part_of(const Block<double>& whole, Index row, Index column, Index rows,
                             Index columns) {
  return {whole.at(row, column), rows, columns, 1, whole.stride};
}

/// to = from + shift · I.
struct ShiftedCopy {
  Block<double> from, to;
  double shift;

  template <class V>
  PINNJET_INLINE void run(Index row, Index column) const {
    store(to.at(row, column), load<V>(from.at(row, column)));
    if (column <= row && row < column + Index{sizeof(V) / 8}) *to.at(row, row) += shift;
  }
};

struct DiagonalEntry {
  Block<double> matrix;
  PINNJET_HD double operator()(Index i) const { return *matrix.at(i, i); }
};

/// to[i · step] += factor · from[i], between any two precisions.
template <class From, class To>
struct AddScaled {
  double factor;
  const From* from;
  To* to;
  Index step;

  PINNJET_HD void operator()(Index i) const {
    to[i * step] = static_cast<To>(to[i * step] + factor * from[i]);
  }
};

/// `limit` is in bytes; 0 stands for the backend's default.
template <AlgebraFor B>
void require_memory(B& backend, double needed, std::size_t limit, std::string_view who,
                    std::string_view instead) {
  const Algebra<B> algebra(backend);
  const double allowed =
      limit > 0 ? std::min(static_cast<double>(limit), algebra.room()) : algebra.capacity();
  require(needed <= allowed, who, " would need ", std::ceil(needed / 1e6), " MB, but may use ",
          std::floor(allowed / 1e6), " MB; ", instead);
}

/// The backend's own, if it has one. Otherwise it is blocked and right-looking, and the host
/// factors each small block on the diagonal.
template <AlgebraFor B, bool PreferOwn = true>
class Cholesky {
 public:
  Cholesky(B& backend, Index size) : backend_(backend), factor_(size, size) {}

  /// Factors A + shift · I, and says whether that is positive definite to rounding.
  bool factor(const Block<double>& a, double shift) {
    const Block<double>& l = factor_.block();
    algebra_.for_each_lower(l, ShiftedCopy{a, l, shift});
    if constexpr (PreferOwn && requires { algebra_.factor(l); }) {
      return algebra_.factor(l) && is_finite(algebra_.sum(l.rows, DiagonalEntry{l}));
    } else {
      return factor_by_blocks(l);
    }
  }

  void solve(double* x) { algebra_.solve_factored(factor_.block(), x); }

 private:
  static constexpr Index step = 96;

  bool factor_by_blocks(const Block<double>& l) {
    for (Index first = 0; first < l.rows; first += step) {
      const Index size = std::min(step, l.rows - first);
      const Index rest = l.rows - first - size;
      const Block<double> diagonal = part_of(l, first, first, size, size);
      if (!factor_on_host(diagonal)) return false;
      if (rest == 0) break;
      const Block<double> below = part_of(l, first + size, first, rest, size);
      algebra_.divide_by_transpose(diagonal, below);
      algebra_.add_products(-1, below, below, part_of(l, first + size, first + size, rest, rest),
                            false);
    }
    return true;
  }

  bool factor_on_host(const Block<double>& diagonal) {
    const Block<double> staged{staged_.data(), diagonal.rows, diagonal.rows, 1, step};
    backend_.for_each_pack(staged, ShiftedCopy{diagonal, staged, 0});
    backend_.download(host_.data(), staged.data, step * step);
    for (Index j = 0; j < diagonal.rows; ++j) {  // by columns, so that the rows overlap in time
      const double* const pivot_row = &host_[j * step];
      double inverse = 0;
      for (Index i = j; i < diagonal.rows; ++i) {
        double* const row = &host_[i * step];
        double sums[4] = {row[j], 0, 0, 0};
        Index k = 0;
        for (; k + 4 <= j; k += 4) {
          PINNJET_UNROLL
          for (int lane = 0; lane < 4; ++lane) sums[lane] -= row[k + lane] * pivot_row[k + lane];
        }
        for (; k < j; ++k) sums[0] -= row[k] * pivot_row[k];
        const double rest = (sums[0] + sums[1]) + (sums[2] + sums[3]);
        if (i == j && (!is_finite(rest) || rest <= 0)) return false;
        if (i == j) inverse = 1 / std::sqrt(rest);
        row[j] = rest * inverse;
      }
    }
    backend_.upload(staged.data, host_.data(), step * step);
    backend_.for_each_pack(staged, ShiftedCopy{staged, diagonal, 0});
    return true;
  }

  B& backend_;
  Algebra<B> algebra_{backend_};
  DenseMatrix<B> factor_;
  Buffer<B, double> staged_{step * step};
  std::vector<double> host_ = std::vector<double>(step * step);
};

}  // namespace pinnjet::detail
