// Cholesky's factorisation on the GPU: cuSOLVER's if it is linked. Otherwise it is blocked and
// right-looking, on cuBLAS, and the host factors each small block on the diagonal.
#pragma once

#include <pinnjet/backend/cuda/algebra.hpp>
#include <pinnjet/backend/dense.hpp>

#include <cmath>
#include <numeric>
#include <vector>

namespace pinnjet::detail {

template <>
class Cholesky<Cuda> {
 public:
  Cholesky(Cuda& backend, Index size) : backend_(backend), factor_(size, size) {}

  bool prefers_cusolver = true;

  /// Factors A + shift · I, and says whether that is positive definite to rounding.
  bool factor(const Block<double>& a, double shift) {
    const Block<double>& l = factor_.block();
    algebra_.for_each_lower(l, ShiftedCopy{a, l, shift});
#if defined(PINNJET_WITH_CUSOLVER)
    if (prefers_cusolver)
      return algebra_.factor(l) && is_finite(algebra_.sum(l.rows, DiagonalEntry{l}));
#endif
    return factor_by_blocks(l);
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
    // Eigen's LLT does not pass nvcc's checks.
    for (Index i = 0; i < diagonal.rows; ++i) {
      double* const row = &host_[i * step];
      for (Index j = 0; j <= i; ++j) {
        const double* const above = &host_[j * step];
        const double rest = row[j] - std::inner_product(row, row + j, above, 0.0);
        if (j == i && !(rest > 0 && is_finite(rest))) return false;
        row[j] = j < i ? rest / above[j] : std::sqrt(rest);
      }
    }
    backend_.upload(staged.data, host_.data(), step * step);
    backend_.for_each_pack(staged, ShiftedCopy{staged, diagonal, 0});
    return true;
  }

  Cuda& backend_;
  Algebra<Cuda> algebra_{backend_};
  DenseMatrix<Cuda> factor_;
  Buffer<Cuda, double> staged_{step * step};
  std::vector<double> host_ = std::vector<double>(step * step);
};

}  // namespace pinnjet::detail
