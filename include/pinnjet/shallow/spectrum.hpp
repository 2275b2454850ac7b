// Eigenvalues and eigenmodes of Gram matrices, and of the operators that they tend to.
#pragma once

#include <pinnjet/shallow/decay.hpp>
#include <pinnjet/shallow/quadrature.hpp>
#include <pinnjet/shallow/ramps.hpp>

#include <Eigen/Eigenvalues>

#include <cmath>
#include <concepts>

namespace pinnjet::shallow {

struct Spectrum {
  Vector values;  ///< descending
  Matrix modes;   ///< a unit column for each value, whose first sizeable entry is positive
};

namespace detail {

inline void require_symmetric(const Matrix& gram) {
  require(gram.size() > 0 && gram.rows() == gram.cols(), "the Gram matrix is ", gram.rows(), " x ",
          gram.cols(), "; it must be square and not empty");
  require(is_finite(gram.sum()), "the Gram matrix has an entry that is not finite");
  const double tolerance = 1e-6 * gram.cwiseAbs().maxCoeff();
  for (Index j = 0; j < gram.cols(); ++j) {
    for (Index i = 0; i < j; ++i) {
      require(std::abs(gram(i, j) - gram(j, i)) <= tolerance, "the Gram matrix has ", gram(i, j),
              " at (", i, ", ", j, ") but ", gram(j, i), " opposite; it must be symmetric");
    }
  }
}

inline void orient(Matrix& modes) {
  for (Index k = 0; k < modes.cols(); ++k) {
    const double sizeable = 1e-3 * modes.col(k).cwiseAbs().maxCoeff();
    Index first = 0;
    while (std::abs(modes(first, k)) < sizeable) ++first;
    if (modes(first, k) < 0) modes.col(k) *= -1;
  }
}

/// Rounds the matrix to `Real` and decomposes it in that precision. This is what Eigen's `compute`
/// does, but with the reflections undone one by one: its blocked way triples the compile time.
template <std::floating_point Real>
Spectrum decompose(const Matrix& gram, bool with_modes) {
  require_symmetric(gram);
  using Square = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic>;
  int exponent = 0;
  std::frexp(gram.cwiseAbs().maxCoeff(), &exponent);
  const double scale = std::ldexp(1.0, exponent);  // a power of two, so dividing by it is exact
  const Eigen::Tridiagonalization<Square> reduced(Square((gram / scale).cast<Real>()));
  Eigen::SelfAdjointEigenSolver<Square> solver;
  solver.computeFromTridiagonal(reduced.diagonal(), reduced.subDiagonal(),
                                with_modes ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
  require<Error>(solver.info() == Eigen::Success, "the eigenvalues did not converge");
  const Vector values = scale * solver.eigenvalues().reverse().template cast<double>();
  if (!with_modes) return {values, {}};

  const Index n = gram.rows();
  Square normals = reduced.packedMatrix();
  for (Index k = 0; k + 1 < n; ++k) normals(k + 1, k) = 1;
  const auto strengths = reduced.householderCoefficients();
  Matrix modes(n, n);
  for (Index j = 0; j < n; ++j) {
    Eigen::Matrix<Real, Eigen::Dynamic, 1> mode = solver.eigenvectors().col(n - 1 - j);
    for (Index k = n - 2; k >= 0; --k) {
      const auto normal = normals.col(k).tail(n - 1 - k);
      mode.tail(n - 1 - k) -= strengths[k] * normal.dot(mode.tail(n - 1 - k)) * normal;
    }
    modes.col(j) = mode.template cast<double>();
  }
  orient(modes);
  return {values, modes};
}

}  // namespace detail

/// A symmetric matrix's eigenvalues, descending, each to about 10⁻¹⁶ λ₁.
inline Vector eigenvalues(const Matrix& gram) {
  return detail::decompose<double>(gram, false).values;
}

/// The same with the eigenvectors, at several times the cost.
inline Spectrum spectrum(const Matrix& gram) { return detail::decompose<double>(gram, true); }

/// The spectrum of FᵀF down to about 10⁻²⁴ λ₁, so it also shows what double precision loses.
///
/// A first solve finds the subspace V of the eigenvalues below 10⁻⁸ λ₁. It is wrong by an angle of
/// at most 10⁻⁸, so (FV)ᵀ(FV) has those eigenvalues without the rounding errors of the large ones.
inline Spectrum factored_spectrum(const Matrix& factor) {
  Spectrum all = spectrum(factor.transpose() * factor);
  const Index small = all.values.size() - resolvable_modes(all.values, 1e-8);
  if (small == 0) return all;
  const Matrix subspace = all.modes.rightCols(small);
  const Matrix projected = factor * subspace;
  const Spectrum tail = spectrum(projected.transpose() * projected);
  all.values.tail(small) = tail.values;
  all.modes.rightCols(small) = Matrix(subspace * tail.modes);
  detail::orient(all.modes);
  return all;
}

struct ContinuousOptions {
  bool two_sided = false;   ///< adds the neurons σ(b − x)
  Index extra_degree = 40;  ///< raise it if σ has finer features than the modes that are asked for
};

/// The `count` largest eigenvalues of the kernel ∫ σ(x − b) σ(x − b′) dx on [−1, 1]²: the spectrum
/// of an infinitely wide layer. It is a Galerkin method in Legendre polynomials of the bias.
template <Activation Sigma>
Vector continuous_eigenvalues(const Sigma& sigma, Index count, ContinuousOptions options = {}) {
  detail::validate(sigma);
  detail::require_at_least("continuous_eigenvalues: count", count, 1);
  detail::require_at_least("continuous_eigenvalues: extra_degree", options.extra_degree, 0);
  const Index degrees = 2 * count + options.extra_degree;  // mode k needs degree πk/2
  const Index sides = options.two_sided ? 2 : 1;
  const detail::GaussRule gauss = detail::gauss_rule(degrees + 8);

  // Column j holds √w_j ∫ σ(±(x_j − b)) P_k(b) db, with the integral cut at the kink b = x_j.
  Matrix images = Matrix::Zero(sides * degrees, gauss.nodes.size());
  Vector legendre(degrees);
  for (Index j = 0; j < images.cols(); ++j) {
    const double x = gauss.nodes[j];
    const detail::GaussRule inner = detail::composite_rule({-1, x, 1}, gauss);
    for (Index i = 0; i < inner.nodes.size(); ++i) {
      detail::legendre(inner.nodes[i], legendre);
      for (Index side = 0; side < sides; ++side) {
        const double z = side == 0 ? x - inner.nodes[i] : inner.nodes[i] - x;
        images.col(j).segment(side * degrees, degrees) +=
            std::sqrt(gauss.weights[j]) * inner.weights[i] * detail::activate(sigma, z) * legendre;
      }
    }
  }
  for (Index row = 0; row < images.rows(); ++row) {
    images.row(row) *= std::sqrt(static_cast<double>(row % degrees) + 0.5);  // 1 / ‖P_k‖
  }
  return factored_spectrum(images).values.head(count);
}

}  // namespace pinnjet::shallow
