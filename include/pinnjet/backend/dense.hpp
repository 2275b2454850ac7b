// Large dense matrices in double, in a backend's memory, and their Cholesky factorisation.
#pragma once

#include <pinnjet/backend/backend.hpp>
#include <pinnjet/backend/cpu/algebra.hpp>
#include <pinnjet/backend/cpu/cholesky.hpp>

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
  algebra.multiply_symmetric(block, x, x);  // y = A x
  algebra.for_each_lower(block, kernel);    // as `for_each_pack`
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

/// Each backend has its own, of a matrix whose lower triangle is given.
template <class B>
class Cholesky;

template <>
class Cholesky<Cpu> {
 public:
  Cholesky(Cpu& cpu, Index size) : cpu_(cpu), size_(size), padded_(round_up(size, grain)) {}

  /// Factors A + shift · I, and says whether that is positive definite to rounding.
  bool factor(const Block<double>& a, double shift) {
    cpu_.share(ceil_div(size_, gram_band), [&](int /*worker*/, Index job) {
      const Index first = job * gram_band, count = std::min(gram_band, size_ - first);
      transpose<double>({a.at(first, first), size_ - first, count, 1, a.stride},
                        upper_[first] + first, upper_.stride());
    });
    for (Index i = 0; i < padded_; ++i) {
      std::fill(upper_[i] + size_, upper_[i] + padded_, 0.0);
      upper_[i][i] += shift;
    }
    const std::vector<double> least(padded_);
    eliminate(upper_, padded_, least.data(), inverses_.data(),
              [&](Index jobs, const auto& work) { cpu_.share(jobs, work); });
    return std::all_of(inverses_.begin(), inverses_.begin() + size_,
                       [](double inverse) { return is_finite(inverse) && inverse > 0; });
  }

  void solve(double* x) const {
    std::vector<double> y(padded_);
    std::copy_n(x, size_, y.begin());
    substitute_forward(upper_, padded_, inverses_.data(), y.data());
    substitute_back(upper_, padded_, inverses_.data(), y.data());
    std::copy_n(y.begin(), size_, x);
  }

 private:
  Cpu& cpu_;
  Index size_, padded_;
  Dense upper_{padded_, padded_};
  std::vector<double> inverses_ = std::vector<double>(padded_);
};

}  // namespace pinnjet::detail
