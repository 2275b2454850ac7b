// The spectrum of an infinitely wide ReLU layer on [−1, 1].
//
// Its kernel G(x, y) = ∫ σ(z − x) σ(z − y) dz is the Green's function of a beam that is clamped at
// x = 1 and free at x = −1. So the eigenfunctions θ_k, the generalised Fourier modes, satisfy
// θ⁗ = w⁴θ, and the eigenvalues are μ_k = w_k⁻⁴. Modes are numbered from k = 1.
#pragma once

#include <pinnjet/shallow/quadrature.hpp>

#include <cmath>

namespace pinnjet::shallow {

/// θ_k, with unit norm and θ_k(−1) = √2.
class FourierMode {
 public:
  explicit FourierMode(Index k) : odd_(k % 2 == 1) {
    detail::require_at_least("FourierMode: k", k, 1);
    // Newton's method on cos 2w + sech 2w = 0, from the root of the cosine.
    w_ = static_cast<double>(2 * k - 1) * pi<> / 4;
    for (int iteration = 0; iteration < 6; ++iteration) {
      const double decay = std::exp(-2 * w_);
      const double sech = 2 * decay / (1 + decay * decay);
      w_ += (std::cos(2 * w_) + sech) / (2 * (std::sin(2 * w_) + sech * std::tanh(2 * w_)));
    }
    layer_ = wave(1) / boundary_layers(1);
    scale_ = std::sqrt(2.0) / (wave(-1) - layer_ * boundary_layers(-1));
  }

  /// w_k, which tends to (2k − 1)π/4.
  double frequency() const { return w_; }

  /// μ_k.
  double eigenvalue() const { return std::pow(w_, -4); }

  /// ∝ sin wx − sin w cosh wx / cosh w for odd k, and cos wx − cos w sinh wx / sinh w for even k.
  double operator()(double x) const { return scale_ * (wave(x) - layer_ * boundary_layers(x)); }

 private:
  double wave(double x) const { return odd_ ? std::sin(w_ * x) : std::cos(w_ * x); }

  /// cosh wx or sinh wx, times 2e⁻ʷ so that it cannot overflow.
  double boundary_layers(double x) const {
    return std::exp(w_ * (x - 1)) + (odd_ ? 1 : -1) * std::exp(-w_ * (x + 1));
  }

  bool odd_;
  double w_ = 0;
  double layer_ = 0;
  double scale_ = 0;
};

/// μ₁ … μ_count. The Gram matrix of n uniform biases has λ_k ≈ n μ_k / 2.
inline Vector relu_eigenvalues(Index count) {
  detail::require_at_least("relu_eigenvalues: count", count, 1);
  Vector values(count);
  for (Index k = 1; k <= count; ++k) values[k - 1] = FourierMode(k).eigenvalue();
  return values;
}

/// ∫ f θ_k for k = 1 … count.
inline Vector fourier_coefficients(const Function& f, Index count) {
  detail::require_at_least("fourier_coefficients: count", count, 1);
  const detail::GaussRule rule =
      detail::composite_rule(detail::make_mesh(count, detail::resolve(f)));
  const Vector weighted = rule.weights.cwiseProduct(detail::sample(f, rule.nodes));
  Vector coefficients(count);
  for (Index k = 1; k <= count; ++k) {
    coefficients[k - 1] = weighted.dot(detail::sample(FourierMode(k), rule.nodes));
  }
  return coefficients;
}

}  // namespace pinnjet::shallow
