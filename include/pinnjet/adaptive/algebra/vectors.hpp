// The solver's plain vectors.
#pragma once

#include <pinnjet/adaptive/algebra/workers.hpp>
#include <pinnjet/backend/cpu/vectors.hpp>

#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

using Numbers = std::vector<double>;

using detail::add_multiple, detail::dot;

/// y += a · b, entry by entry.
inline void add_products(const double* a, const double* b, double* y, Index count) {
  const Index whole = count / lanes * lanes;
  for (Index i = 0; i < whole; i += lanes) {
    store(y + i, multiply_add(load<Lanes>(a + i), load<Lanes>(b + i), load<Lanes>(y + i)));
  }
  for (Index i = whole; i < count; ++i) y[i] += a[i] * b[i];
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
