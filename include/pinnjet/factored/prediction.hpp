// The values of a product network on a product of sets, from those of its factors.
#pragma once

#include <pinnjet/backend/cpu/algebra.hpp>
#include <pinnjet/factored/layout.hpp>

#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA {

/// a bᵀ, by the library's own kernel. That reads whole packs, and so needs a buffer's spare line.
inline Matrix times_transposed(const Matrix& a, const Matrix& b) {
  const auto buffered = [](const Matrix& matrix) {
    Cpu::Buffer<double> buffer(matrix.size());
    Cpu::copy(buffer.data(), matrix.data(), matrix.size());
    return buffer;
  };
  const Cpu::Buffer<double> left = buffered(b), right = buffered(a), c(a.rows() * b.rows());
  Cpu one_thread({.threads = 1});
  // Column-major matrices are the transposes of row-major ones: cᵀ = b aᵀ.
  Cpu::Algebra<double>(one_thread)
      .multiply({left.data(), b.rows(), b.cols(), true}, {right.data(), a.cols(), a.rows(), false},
                c.data());
  return Matrix::Map(c.data(), a.rows(), b.rows());
}

/// Each factor's `entries` are its own points × (outputs · rank).
PINNJET_COLD inline Matrix contract(const factored::Layout& layout,
                                    const std::vector<Matrix>& entries, int outputs) {
  const Index rank = entries[0].cols() / outputs;
  const auto of_side = [&](const factored::Side& side, int output) {
    Matrix all = Matrix::Ones(side.points, rank);
    for (int f = 0; f < side.factors; ++f) {
      const Matrix& own = entries[side.first_factor + f];
      for (Index i = 0; i < side.points; ++i) {
        const Index row = i / side.strides[f] % own.rows();
        for (Index k = 0; k < rank; ++k) all(i, k) *= own(row, output * rank + k);
      }
    }
    return all;
  };
  Matrix u(layout.right.points * layout.left.points, outputs);
  for (int j = 0; j < outputs; ++j) {
    const Matrix pairs = times_transposed(of_side(layout.right, j), of_side(layout.left, j));
    std::copy_n(pairs.data(), pairs.size(), &u(0, j));
  }
  return u;
}

}  // namespace pinnjet::detail::inline PINNJET_ISA
