// Sums and products of plain vectors, on the SIMD packs.
#pragma once

#include <pinnjet/adaptive/algebra/workers.hpp>
#include <pinnjet/backend/cpu/cholesky.hpp>

#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

using Numbers = std::vector<double>;

inline double dot(const double* a, const double* b, Index count) {
  double sum = sum_of_lanes<double>(partial_dot(a, b, count));
  for (Index i = count / lanes * lanes; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

inline double dot(const Numbers& a, const Numbers& b) {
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

/// y += a · b, entry by entry.
inline void add_products(const double* a, const double* b, double* y, Index count) {
  const Index whole = count / lanes * lanes;
  for (Index i = 0; i < whole; i += lanes) {
    store(y + i, multiply_add(load<Lanes>(a + i), load<Lanes>(b + i), load<Lanes>(y + i)));
  }
  for (Index i = whole; i < count; ++i) y[i] += a[i] * b[i];
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
