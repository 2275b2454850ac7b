// Fitting a ReLU layer to samples with Adam, in O(neurons + samples) a step.
#pragma once

#include <pinnjet/shallow/descent.hpp>
#include <pinnjet/shallow/fit.hpp>

#include <concepts>
#include <vector>

namespace pinnjet::shallow {

struct AdamFitOptions {
  Index steps = 20'000;
  double rate = 1e-3;
  double constant = 0;  ///< where the constant term starts
};

namespace detail {

/// The mean of (c + Σ a_i max(x_j − b_i, 0) − y_j)², as a function of the vector (a, b, c).
template <std::floating_point Real>
class SampledLoss {
 public:
  using Column = typename AdamRule<Real>::Column;

  SampledLoss(const Vector& x, const Vector& y) : x_(x.size()), y_(x.size()), errors_(x.size()) {
    std::vector<Index> ascending;
    update_order(ascending, x.data(), x.size());
    for (Index j = 0; j < x.size(); ++j) {
      x_[j] = static_cast<Real>(x[ascending[j]]);
      y_[j] = static_cast<Real>(y[ascending[j]]);
    }
  }

  void gradient(const Column& parameters, Column& gradient) {
    const Index n = parameters.size() / 2;
    const Real* a = parameters.data();
    const Real* b = a + n;
    update_order(order_, b, n);

    // Rightwards: at x_j the network is the line that sums the neurons with b_i < x_j.
    Real slope = 0;
    Real intercept = parameters[2 * n];
    for (Index j = 0, next = 0; j < x_.size(); ++j) {
      for (; next < n && b[order_[next]] < x_[j]; ++next) {
        slope += a[order_[next]];
        intercept -= a[order_[next]] * b[order_[next]];
      }
      errors_[j] = (slope * x_[j] + intercept - y_[j]) * (2 / static_cast<Real>(x_.size()));
    }

    // Leftwards: neuron i needs Σ e_j and Σ e_j x_j over x_j > b_i.
    Real sum = 0;
    Real moment = 0;
    for (Index rank = n - 1, j = x_.size() - 1; rank >= 0; --rank) {
      const Index i = order_[rank];
      for (; j >= 0 && x_[j] > b[i]; --j) {
        sum += errors_[j];
        moment += errors_[j] * x_[j];
      }
      gradient[i] = moment - b[i] * sum;
      gradient[n + i] = -a[i] * sum;
    }
    gradient[2 * n] = errors_.sum();
  }

 private:
  Column x_;
  Column y_;
  Column errors_;
  std::vector<Index> order_;
};

}  // namespace detail

/// Trains c + Σ a_i max(x − b_i, 0) on the mean square error at the samples (x, y), in `Real`.
/// The amplitudes start at zero. They, the biases and the constant all move.
template <std::floating_point Real = double>
Fit adam_fit(const Vector& biases, const Vector& x, const Vector& y, AdamFitOptions options = {}) {
  detail::require_entries("adam_fit: biases", biases);
  detail::require_entries("adam_fit: x", x);
  detail::require_same_size("adam_fit: y", y.size(), "x", x.size());
  detail::require_entries("adam_fit: y", y);
  detail::require_at_least("adam_fit: steps", options.steps, 0);
  detail::require_positive("adam_fit: rate", options.rate);
  detail::require_finite("adam_fit: constant", options.constant);

  using Column = typename detail::AdamRule<Real>::Column;
  const Index n = biases.size();
  Column parameters = Column::Zero(2 * n + 1);
  parameters.segment(n, n) = biases.cast<Real>();
  parameters[2 * n] = static_cast<Real>(options.constant);
  Column gradient(parameters.size());
  detail::SampledLoss<Real> loss(x, y);
  detail::AdamRule<Real> adam;
  for (Index step = 0; step < options.steps; ++step) {
    loss.gradient(parameters, gradient);
    detail::require<Error>(detail::is_finite(gradient.squaredNorm()),
                           "adam_fit: the gradient overflowed after ", step,
                           " steps; scale the samples down or lower the rate");
    adam.step(parameters, gradient, options.rate);
  }
  const Vector trained = parameters.template cast<double>();
  return {layer(Relu{}, trained.segment(n, n)), trained.head(n), trained[2 * n]};
}

}  // namespace pinnjet::shallow
