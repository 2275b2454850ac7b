// The largest eigenvalues of a symmetric operator that is known only by its products, from
// Spectra's implicitly restarted Lanczos method.
#pragma once

#include <pinnjet/analysis/spectrum.hpp>
#include <pinnjet/core/random.hpp>

#include <Spectra/SymEigsSolver.h>

#include <algorithm>
#include <concepts>
#include <functional>
#include <optional>

namespace pinnjet::analysis {

struct LanczosOptions {
  Index count = 2;  ///< of eigenpairs
  /// On ‖A v − λ v‖, relative to |λ| or, for a small λ, to a typical eigenvalue. By default 1e-8,
  /// and 1e-4 for the Hessian of a network in float.
  std::optional<double> tolerance{};
  Index restarts = 100;    ///< at most
  std::uint64_t seed = 0;  ///< of the first vector
};

struct Eigenpairs {
  Vector values;       ///< the largest first
  Matrix vectors;      ///< orthonormal columns, each with its largest entry positive
  Index products = 0;  ///< how often the operator was applied
};

}  // namespace pinnjet::analysis

namespace pinnjet::detail {

/// A/scale + shift, as Spectra takes an operator. Its thresholds are partly absolute, hence the
/// scale. It starts in the operator's range and measures errors against |λ|, so without the shift
/// it would miss an eigenvalue of zero, or never accept one.
struct ShiftedOperator {
  using Scalar = double;
  static constexpr double shift = pi<>;  // which no simple spectrum cancels

  std::function<Vector(const Vector&)> apply;
  Index size;
  double scale;

  Index rows() const { return size; }
  Index cols() const { return size; }

  void perform_op(const double* in, double* out) const {
    const Vector image = apply(Vector::Map(in, size));
    for (Index i = 0; i < size; ++i) out[i] = image[i] / scale + shift * in[i];
  }
};

// A template, so that Spectra is compiled only in programs that call it.
template <std::same_as<ShiftedOperator> Operator>
void find_leading(Operator op, const analysis::LanczosOptions& options,
                  analysis::Eigenpairs& result) {
  const Index n = op.size;
  const Index count = options.count;
  const Index basis = std::max<Index>(2 * count + 1, 20);
  if (n <= basis) {  // the whole matrix takes no more products
    Matrix dense(n, n);
    for (Index j = 0; j < n; ++j) dense.col(j) = op.apply(Vector::Unit(n, j));
    const SymmetricSolver solver = solve_symmetric(dense, true);
    result.values = solver.eigenvalues().tail(count).reverse();
    result.vectors = solver.eigenvectors().rightCols(count).rowwise().reverse();
    return;
  }

  Random random(options.seed);
  Vector start(n);
  for (double& entry : start) entry = random.normal();
  start /= start.norm();
  const Vector image = op.apply(start);
  const double peak = largest_magnitude(image);
  op.scale = peak > 0 ? peak * (image / peak).norm() : 0;
  // Only a multiple of the identity has a random vector as an eigenvector. Lanczos breaks down.
  if (const double along = image.dot(start);
      peak == 0 || ((image - along * start) / op.scale).norm() < 1e-13) {
    result.values = Vector::Constant(count, along);
    result.vectors = Matrix::Identity(n, count);
    return;
  }

  Spectra::SymEigsSolver<Operator> solver(op, count, basis);
  solver.init(start.data());
  const Index found = solver.compute(Spectra::SortRule::LargestAlge, options.restarts + 1,
                                     options.tolerance.value_or(1e-8));
  require<Error>(solver.info() == Spectra::CompInfo::Successful, "leading_eigenpairs: only ", found,
                 " of ", count, " eigenpairs converged in ", options.restarts,
                 " restarts; allow more, or a larger tolerance, and check that the operator is "
                 "symmetric");
  result.values = (solver.eigenvalues().array() - Operator::shift) * op.scale;
  result.vectors = solver.eigenvectors();
}

}  // namespace pinnjet::detail

namespace pinnjet::analysis {

template <class F>
concept LinearOperator = requires(F& apply, const Vector& v) {
  { apply(v) } -> std::convertible_to<Vector>;
};

/// The algebraically largest eigenvalues of the symmetric `size` × `size` operator `apply`, with
/// their vectors. For the smallest, negate it. A repeated eigenvalue may be found too few times.
template <LinearOperator F>
Eigenpairs leading_eigenpairs(Index size, F apply, const LanczosOptions& options = {}) {
  detail::require_at_least("leading_eigenpairs: size", size, 1);
  detail::require(options.count >= 1 && options.count <= size, "LanczosOptions: count is ",
                  options.count, "; it must be from 1 to the operator's size, ", size);
  if (options.tolerance) detail::require_positive("LanczosOptions: tolerance", *options.tolerance);
  detail::require_at_least("LanczosOptions: restarts", options.restarts, 0);

  Eigenpairs result;
  const auto checked = [&](const Vector& v) {
    Vector image = apply(v);
    ++result.products;
    detail::require(image.size() == size, "leading_eigenpairs: the operator returned ",
                    image.size(), " entries but its size is ", size);
    detail::require(std::all_of(image.begin(), image.end(), detail::is_finite),
                    "leading_eigenpairs: the operator returned a vector that is not finite");
    return image;
  };
  // The operator's type is made to depend on F, which defers the instantiation to a call.
  using Operator = std::conditional_t<LinearOperator<F>, detail::ShiftedOperator, void>;
  detail::find_leading(Operator{checked, size, 1}, options, result);

  for (Index j = 0; j < options.count; ++j) {
    auto vector = result.vectors.col(j);
    if (vector.maxCoeff() < -vector.minCoeff()) vector *= -1;
  }
  return result;
}

}  // namespace pinnjet::analysis
