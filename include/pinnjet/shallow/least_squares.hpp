// Least squares through the Gram matrix, with a cut-off on its eigenvalues.
#pragma once

#include <pinnjet/shallow/fit.hpp>
#include <pinnjet/shallow/spectrum.hpp>

#include <concepts>
#include <limits>
#include <optional>
#include <utility>

namespace pinnjet::shallow {

struct FitOptions {
  /// Keeps the eigenvalues above cutoff · λ₁. The default is the precision's machine epsilon.
  std::optional<double> cutoff = {};
  /// A fixed term of the fit. One-sided ReLUs vanish at −1, so they need f(−1) here.
  double constant = 0;
};

namespace detail {

/// G⁺. The matrix and the right side are rounded to `Real`, and all else is done in `Real`.
template <std::floating_point Real>
class PseudoInverse {
 public:
  explicit PseudoInverse(const Matrix& gram)
      : gram_(gram.cast<Real>()), spectrum_(decompose<Real>(gram, true)) {}

  const Spectrum& spectrum() const& { return spectrum_; }
  Spectrum spectrum() const&& { return spectrum_; }

  Index modes(const FitOptions& options) const {
    require_finite("constant", options.constant);
    return resolvable_modes(spectrum_.values,
                            options.cutoff.value_or(std::numeric_limits<Real>::epsilon()));
  }

  /// One step of iterative refinement removes the error that the eigenvectors' own rounding
  /// would add even to a well-conditioned problem.
  Vector apply(const Vector& right_side, Index modes) const {
    Column residual = right_side.cast<Real>();
    const Column first = expand(residual, modes);
    for (Index j = 0; j < first.size(); ++j) residual -= first[j] * gram_.col(j);
    return (first + expand(residual, modes)).template cast<double>();
  }

 private:
  using Column = Eigen::Matrix<Real, Eigen::Dynamic, 1>;

  /// Σ v_k (v_k · r) / λ_k over the leading `modes`.
  Column expand(const Column& r, Index modes) const {
    Column sum = Column::Zero(r.size());
    for (Index k = 0; k < modes; ++k) {
      const Column mode = spectrum_.modes.col(k).cast<Real>();
      sum += mode.dot(r) / static_cast<Real>(spectrum_.values[k]) * mode;
    }
    return sum;
  }

  Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic> gram_;
  Spectrum spectrum_;
};

}  // namespace detail

/// The best approximation in L²(−1, 1): a = G⁺r with r_i = ∫ (f − constant) φ_i.
/// One decomposition serves any number of targets and cut-offs.
template <std::floating_point Real = double>
class LeastSquares {
 public:
  explicit LeastSquares(Basis basis) : basis_(std::move(basis)), inverse_(basis_.gram()) {}

  /// The Gram matrix's spectrum as `Real` sees it.
  const Spectrum& spectrum() const& { return inverse_.spectrum(); }
  Spectrum spectrum() const&& { return inverse_.spectrum(); }

  Fit fit(const Function& f, const FitOptions& options = {}) const {
    const Index modes = inverse_.modes(options);
    const Vector load =
        basis_.load([&](double x) { return detail::finite_value(f, x) - options.constant; });
    return {basis_, inverse_.apply(load, modes), options.constant, modes};
  }

 private:
  Basis basis_;
  detail::PseudoInverse<Real> inverse_;
};

/// The least-norm best fit to samples at the points x. The cut-off applies to AᵀA, not to the
/// design matrix A. With fewer samples than functions it decomposes the smaller AAᵀ instead.
template <std::floating_point Real = double>
class SampledLeastSquares {
 public:
  SampledLeastSquares(Basis basis, const Vector& x)
      : basis_(std::move(basis)), design_(basis_.design(x)), inverse_(smaller_gram()) {}

  Fit fit(const Vector& y, const FitOptions& options = {}) const {
    detail::require_same_size("fit: y", y.size(), "x", design_.rows());
    detail::require_entries("fit: y", y);
    const Index modes = inverse_.modes(options);
    const Vector rest = y.array() - options.constant;
    const Vector coefficients = wide() ? Vector(design_.transpose() * inverse_.apply(rest, modes))
                                       : inverse_.apply(design_.transpose() * rest, modes);
    return {basis_, coefficients, options.constant, modes};
  }

 private:
  bool wide() const { return design_.rows() < design_.cols(); }

  Matrix smaller_gram() const {
    const Matrix tall = wide() ? Matrix(design_.transpose()) : design_;
    return tall.transpose() * tall;
  }

  Basis basis_;
  Matrix design_;
  detail::PseudoInverse<Real> inverse_;
};

}  // namespace pinnjet::shallow
