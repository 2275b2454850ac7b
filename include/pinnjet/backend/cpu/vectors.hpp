// Sums and products of plain vectors on the host, on the SIMD packs.
#pragma once

#include <pinnjet/backend/cpu/cholesky.hpp>

#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA {

inline double dot(const double* a, const double* b, Index count) {
  double sum = sum_of_lanes<double>(partial_dot(a, b, count));
  for (Index i = count / lanes * lanes; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

inline double dot(const std::vector<double>& a, const std::vector<double>& b) {
  return dot(a.data(), b.data(), std::ssize(a));
}

/// y += factor · x.
inline void add_multiple(double factor, const double* x, double* y, Index count) {
  const Index whole = count / lanes * lanes;
  for (Index i = 0; i < whole; i += lanes) {
    store(y + i, multiply_add(Lanes(factor), load<Lanes>(x + i), load<Lanes>(y + i)));
  }
  for (Index i = whole; i < count; ++i) y[i] += factor * x[i];
}

}  // namespace pinnjet::detail::inline PINNJET_ISA
