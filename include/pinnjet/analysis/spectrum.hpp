// The eigenvalues of a dense symmetric matrix, and the part of them that stands above a cut-off.
#pragma once

#include <pinnjet/core/matrix.hpp>

#include <Eigen/Eigenvalues>

#include <algorithm>
#include <cmath>
#include <string_view>

namespace pinnjet::detail {

inline void require_finite_matrix(std::string_view name, const Matrix& a) {
  require(a.size() > 0, name, " is ", a.rows(), " x ", a.cols(), "; it must have entries");
  for (Index j = 0; j < a.cols(); ++j) {
    for (Index i = 0; i < a.rows(); ++i) {
      require(is_finite(a(i, j)), name, " has ", a(i, j), " at (", i, ", ", j,
              "); every entry must be finite");
    }
  }
}

inline double largest_magnitude(const Matrix& a) { return a.cwiseAbs().maxCoeff(); }

/// A Aᵀ.
inline Matrix row_products(const Matrix& a) { return a * a.transpose(); }

using SymmetricSolver = Eigen::SelfAdjointEigenSolver<Matrix>;

inline void require_solved(const SymmetricSolver& solver) {
  require<Error>(solver.info() == Eigen::Success, "the eigenvalue iteration did not converge");
}

/// Reads the lower triangle. The eigenvalues ascend.
inline SymmetricSolver solve_symmetric(const Matrix& a, bool with_vectors) {
  SymmetricSolver solver(a, with_vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
  require_solved(solver);
  return solver;
}

}  // namespace pinnjet::detail

namespace pinnjet::analysis {

/// All eigenvalues of a symmetric matrix, the largest first. Each is within a few roundings of the
/// largest, so those of a singular kernel may come out slightly negative.
inline Vector eigenvalues(const Matrix& symmetric) {
  const Index n = symmetric.rows();
  detail::require(symmetric.cols() == n, "eigenvalues: the matrix is ", n, " x ", symmetric.cols(),
                  "; it must be square");
  detail::require_finite_matrix("eigenvalues: the matrix", symmetric);
  const double slack = 1e-4 * detail::largest_magnitude(symmetric);  // allows for sums in float
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < j; ++i) {
      detail::require(std::abs(symmetric(i, j) - symmetric(j, i)) <= slack,
                      "eigenvalues: the matrix has ", symmetric(i, j), " at (", i, ", ", j,
                      ") but ", symmetric(j, i), " opposite; it must be symmetric");
    }
  }
  Vector values = detail::solve_symmetric(symmetric, false).eigenvalues();
  std::reverse(values.begin(), values.end());
  return values;
}

/// The eigenvalues above a cut-off. Where a spectrum decays without a gap, `condition_number` is
/// close to 1/cutoff whatever the matrix, and `rank` says more.
struct TruncatedSpectrum {
  Index rank = 0;  ///< how many there are
  double largest = 0;
  double smallest = 0;
  double condition_number = 0;  ///< largest / smallest
};

/// Keeps the eigenvalues that exceed `cutoff` times the largest. They may come in any order.
inline TruncatedSpectrum truncated_spectrum(const Vector& eigenvalues, double cutoff) {
  detail::require(cutoff >= 0 && cutoff < 1, "the cut-off is ", cutoff, "; it must be in [0, 1)");
  detail::require_finite_matrix("truncated_spectrum: the list of eigenvalues", eigenvalues);
  const double largest = *std::max_element(eigenvalues.begin(), eigenvalues.end());
  detail::require_positive("the largest eigenvalue", largest);
  TruncatedSpectrum kept{.largest = largest, .smallest = largest};
  for (const double value : eigenvalues) {
    if (value <= cutoff * largest) continue;
    ++kept.rank;
    kept.smallest = std::min(kept.smallest, value);
  }
  kept.condition_number = largest / kept.smallest;
  return kept;
}

}  // namespace pinnjet::analysis
