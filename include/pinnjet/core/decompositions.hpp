// The two decompositions that the baselines do on the host (Golub and Van Loan, Matrix
// Computations, sections 5.2 and 8.3). A basis is the rows of a matrix, so every inner loop runs
// along memory. They are written out because Eigen's take many seconds to compile, and lose their
// SIMD under nvcc.
#pragma once

#include <pinnjet/core/error.hpp>

#include <algorithm>
#include <cmath>
#include <vector>

namespace pinnjet::baselines::detail {

/// Row-major.
struct Square {
  Index size;
  std::vector<double> entries = std::vector<double>(size * size);

  double* operator[](Index row) { return entries.data() + row * size; }
};

inline Square identity(Index size) {
  Square result{size};
  for (Index i = 0; i < size; ++i) result[i][i] = 1;
  return result;
}

/// As sums that do not wait for one another, which the compiler puts in SIMD lanes.
inline double dot(const double* a, const double* b, Index count) {
  constexpr int lanes = 8;
  double sums[lanes] = {};
  Index i = 0;
  for (; i + lanes <= count; i += lanes) {
    for (int k = 0; k < lanes; ++k) sums[k] += a[i + k] * b[i + k];
  }
  double sum = 0;
  for (; i < count; ++i) sum += a[i] * b[i];
  for (const double part : sums) sum += part;
  return sum;
}

/// y −= factor · x.
inline void subtract(double* __restrict y, double factor, const double* __restrict x, Index count) {
  constexpr int lanes = 8;
  Index i = 0;
  for (; i + lanes <= count; i += lanes) {
    for (int k = 0; k < lanes; ++k) y[i + k] -= factor * x[i + k];
  }
  for (; i < count; ++i) y[i] -= factor * x[i];
}

/// Replaces x by the v for which I − v vᵀ takes x to a multiple of the first axis. Returns that
/// multiple.
inline double make_reflector(double* x, Index count) {
  double largest = 0;
  for (Index i = 0; i < count; ++i) largest = std::max(largest, std::abs(x[i]));
  if (largest == 0) return 0;
  for (Index i = 0; i < count; ++i) x[i] /= largest;
  const double norm = std::copysign(std::sqrt(dot(x, x, count)), x[0]);
  x[0] += norm;
  const double factor = 1 / std::sqrt(norm * x[0]);
  for (Index i = 0; i < count; ++i) x[i] *= factor;
  return -norm * largest;
}

/// Applies the reflector in row k of `v`, which starts at the column `first`, to the rows of `a`
/// from `row` on.
inline void reflect(Square& a, Index row, Square& v, Index k, Index first) {
  const Index count = a.size - first;
  for (Index i = row; i < a.size; ++i) {
    subtract(a[i] + first, dot(a[i] + first, v[k] + first, count), v[k] + first, count);
  }
}

/// Orthonormal rows whose first k span what those of `a` do, for each k. They are a whole basis
/// even if `a` is singular.
inline Square orthonormal_rows(Square a) {
  for (Index k = 0; k + 1 < a.size; ++k) {
    make_reflector(a[k] + k, a.size - k);
    reflect(a, k + 1, a, k, k);
  }
  Square basis = identity(a.size);
  for (Index k = a.size - 1; k-- > 0;) reflect(basis, k, a, k, k);
  return basis;
}

/// A symmetric matrix as Bᵀ T B, with T tridiagonal and B orthogonal.
class Tridiagonal {
 public:
  explicit Tridiagonal(Square a) : basis(identity(a.size)), d_(a.size), e_(a.size) {
    const Index n = a.size;
    std::vector<double> w(n);
    for (Index k = 0; k < n; ++k) {
      const Index first = k + 1, count = n - first;
      double* const v = a[k] + first;
      d_[k] = a[k][k];
      e_[k] = make_reflector(v, count);
      // (I − v vᵀ) A (I − v vᵀ) = A − v wᵀ − w vᵀ, where w = A v − (v·A v / 2) v.
      for (Index i = 0; i < count; ++i) w[i] = dot(a[first + i] + first, v, count);
      subtract(w.data(), dot(w.data(), v, count) / 2, v, count);
      for (Index i = 0; i < count; ++i) {
        subtract(a[first + i] + first, v[i], w.data(), count);
        subtract(a[first + i] + first, w[i], v, count);
      }
    }
    for (Index k = n - 1; k-- > 0;) reflect(basis, k + 1, a, k, k + 1);
  }

  /// Makes T diagonal, and so the basis the eigenvectors.
  void diagonalise() {
    double largest = 0;
    for (Index k = 0; k < basis.size; ++k) {
      largest = std::max(largest, std::abs(d_[k]) + std::abs(e_[k]));
    }
    const auto couples = [&](Index k) { return std::abs(e_[k]) > 2e-16 * largest; };
    for (Index last = basis.size - 1, sweeps = 0; last > 0;) {
      Index first = last;
      while (first > 0 && couples(first - 1)) --first;
      if (first == last || ++sweeps > 30 * basis.size) {  // the limit is for a NaN
        --last;
      } else {
        sweep(first, last);
      }
    }
  }

  Square basis;

 private:
  /// One implicit QR step with Wilkinson's shift. Each rotation pushes the bulge z one place down.
  void sweep(Index first, Index last) {
    const double half = (d_[last - 1] - d_[last]) / 2, end = e_[last - 1];
    double x =
        d_[first] - d_[last] + end * (end / (half + std::copysign(std::hypot(half, end), half)));
    double z = e_[first];
    for (Index k = first; k < last; ++k) {
      const double r = std::hypot(x, z), c = r > 0 ? x / r : 1, s = r > 0 ? z / r : 0;
      if (k > first) e_[k - 1] = r;
      const double p = d_[k], q = d_[k + 1], off = e_[k];
      d_[k] = c * c * p + 2 * c * s * off + s * s * q;
      d_[k + 1] = s * s * p - 2 * c * s * off + c * c * q;
      x = e_[k] = c * s * (q - p) + (c * c - s * s) * off;
      z = s * e_[k + 1];
      e_[k + 1] *= c;
      double* const upper = basis[k];
      double* const lower = basis[k + 1];
      for (Index j = 0; j < basis.size; ++j) {
        const double u = upper[j], l = lower[j];
        upper[j] = c * u + s * l;
        lower[j] = c * l - s * u;
      }
    }
  }

  std::vector<double> d_, e_;  // the diagonal, and what lies beside it
};

/// Of a symmetric matrix, as rows, in no order.
inline Square eigenvectors(Square a) {
  Tridiagonal form(std::move(a));
  form.diagonalise();
  return std::move(form.basis);
}

}  // namespace pinnjet::baselines::detail
