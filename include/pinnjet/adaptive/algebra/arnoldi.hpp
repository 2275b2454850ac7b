// Arnoldi's method for the outer eigenvalues of a linear map T, in the inner product u·Mv.
// Vectors that have converged are locked, and later runs keep orthogonal to them. So a repeated
// eigenvalue is found once for each of its vectors.
#pragma once

#include <pinnjet/adaptive/algebra/vectors.hpp>
#include <pinnjet/core/matrix.hpp>

#include <Eigen/Eigenvalues>

#include <algorithm>
#include <functional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

using LinearMap = std::function<Numbers(const Numbers&)>;

/// Vectors that are orthonormal in the inner product u·Mv.
class Subspace {
 public:
  explicit Subspace(LinearMap mass) : mass_(std::move(mass)) {}

  Index size() const { return std::ssize(vectors_); }
  const Numbers& operator[](Index i) const { return vectors_[i]; }
  double part(Index i, const Numbers& v) const { return dot(weighed_[i], v); }

  /// Adds what is new in `v`, unless that is rounding. Returns its parts along all the vectors.
  Numbers extend(Numbers v) {
    constexpr double rounding = 1e-13;  // of the sums that took the other parts away
    Numbers parts(size());
    for (int twice = 0; twice < 2; ++twice) {
      for (Index i = 0; i < size(); ++i) {
        const double own = part(i, v);
        add_multiple(-own, vectors_[i].data(), v.data(), std::ssize(v));
        parts[i] += own;
      }
    }
    Numbers weighed = mass_(v);
    const double length = std::sqrt(dot(v, weighed));
    if (!(length > rounding * std::sqrt(dot(parts, parts)))) return parts;
    for (double& entry : v) entry /= length;
    for (double& entry : weighed) entry /= length;
    vectors_.push_back(std::move(v));
    weighed_.push_back(std::move(weighed));
    parts.push_back(length);
    return parts;
  }

 private:
  LinearMap mass_;
  std::vector<Numbers> vectors_, weighed_;
};

struct RitzPair {
  double value;         // of a complex one, the real part
  Numbers coordinates;  // of length 1
  double residual = 0;  // relative to the value
};

/// Of the square matrix with these columns, the largest value first. A complex pair gives the real
/// and the imaginary part of its vector.
PINNJET_COLD inline std::vector<RitzPair> eigenpairs(const std::vector<Numbers>& columns) {
  using Small = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::DontAlign>;
  const Index n = std::ssize(columns);
  Small matrix = Small::Zero(n, n);
  for (Index j = 0; j < n; ++j) {
    std::copy_n(columns[j].begin(), std::min(n, std::ssize(columns[j])), &matrix(0, j));
  }
  const Eigen::EigenSolver<Small> solver(matrix);
  std::vector<RitzPair> pairs;
  for (Index j = 0; j < n && solver.info() == Eigen::Success; ++j) {
    const double* const column = &solver.pseudoEigenvectors()(0, j);
    Numbers y(n);
    add_multiple(1 / std::sqrt(dot(column, column, n)), column, y.data(), n);
    pairs.push_back({solver.eigenvalues()[j].real(), std::move(y)});
  }
  std::stable_sort(pairs.begin(), pairs.end(),
                   [](const RitzPair& a, const RitzPair& b) { return a.value > b.value; });
  return pairs;
}

class Arnoldi {
 public:
  Arnoldi(LinearMap map, const Subspace& locked, const Numbers& start)
      : map_(std::move(map)), basis_(locked), first_(locked.size()) {
    basis_.extend(map_(start));
  }

  /// Takes that many more steps, and returns the Ritz pairs, the largest first.
  std::vector<RitzPair> advance(int steps) {
    for (; steps > 0 && next() < basis_.size(); --steps) {
      const Numbers parts = basis_.extend(map_(basis_[next()]));
      columns_.emplace_back(parts.begin() + first_, parts.end());
    }
    if (columns_.empty()) return {};
    const double leak = next() < basis_.size() ? columns_.back().back() : 0;
    std::vector<RitzPair> pairs = eigenpairs(columns_);
    for (RitzPair& pair : pairs)
      pair.residual = std::abs(leak * pair.coordinates.back() / pair.value);
    return pairs;
  }

  Numbers vector_of(const RitzPair& pair) const {
    Numbers v(basis_[0].size());
    for (Index i = 0; i < std::ssize(pair.coordinates); ++i)
      add_multiple(pair.coordinates[i], basis_[first_ + i].data(), v.data(), std::ssize(v));
    return v;
  }

 private:
  Index next() const { return first_ + std::ssize(columns_); }

  LinearMap map_;
  Subspace basis_;
  Index first_;                   // after the locked vectors
  std::vector<Numbers> columns_;  // of the Hessenberg matrix
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
