// Exact integrals of powers of ReLU, and which activation policies are made of them.
#pragma once

#include <pinnjet/nn/activations.hpp>
#include <pinnjet/shallow/quadrature.hpp>

#include <algorithm>
#include <array>
#include <concepts>

namespace pinnjet::shallow::detail {

/// σ(z). A trainable activation has its initial parameters.
template <Activation Sigma>
double activate(const Sigma& sigma, double z) {
  if constexpr (Trainable<Sigma>) {
    return derivatives<0>(sigma, z, sigma.initial().data())[0];
  } else {
    return derivatives<0>(sigma, z)[0];
  }
}

/// m for the policy max(z, 0)^m, and 0 for any other.
template <class Sigma>
inline constexpr int relu_power = 0;
template <int Power>
inline constexpr int relu_power<ReluPower<Power>> = Power;

/// The function max(weight · x − bias, 0).
struct Ramp {
  double weight;
  double bias;

  double operator()(double x) const { return std::max(weight * x - bias, 0.0); }
  Ramp mirrored() const { return {-weight, -bias}; }

  /// Shrinks [low, high] to where the ramp is linear and not flat at zero.
  void clip(double& low, double& high) const {
    if (weight > 0) low = std::max(low, bias / weight);
    if (weight < 0) high = std::min(high, bias / weight);
  }
};

constexpr double factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
constexpr double binomial(int n, int k) { return factorial(n) / (factorial(k) * factorial(n - k)); }

/// u(low)^(M−i) u(high)^i for i = 0 … M: the Bernstein coefficients of u^M on [low, high].
template <int M>
std::array<double, M + 1> bernstein(Ramp u, double low, double high) {
  std::array<double, M + 1> coefficients{};
  for (int i = 0; i <= M; ++i) {
    coefficients[i] = 1;
    for (int j = 0; j < M; ++j) coefficients[i] *= u(j < i ? high : low);
  }
  return coefficients;
}

/// ∫ u^M v^N over [low, high]. On [0, 1], Bernstein polynomials have
/// ∫ B_i^M B_j^N = C(M, i) C(N, j) / ((M + N + 1) C(M + N, i + j)). No term is negative, so nothing
/// cancels. For u = x − b and v = x − b′ this is the paper's (s − d)²(s + 2d) / 24.
template <int M, int N = M>
double ramp_product(Ramp u, Ramp v, double low = -1, double high = 1) {
  static constexpr auto overlaps = [] {
    std::array<std::array<double, N + 1>, M + 1> table{};
    for (int i = 0; i <= M; ++i) {
      for (int j = 0; j <= N; ++j) {
        table[i][j] = binomial(M, i) * binomial(N, j) / ((M + N + 1) * binomial(M + N, i + j));
      }
    }
    return table;
  }();
  u.clip(low, high);
  v.clip(low, high);
  if (low >= high) return 0;
  const auto first = bernstein<M>(u, low, high);
  const auto second = bernstein<N>(v, low, high);
  double sum = 0;
  for (int i = 0; i <= M; ++i) {
    for (int j = 0; j <= N; ++j) sum += overlaps[i][j] * first[i] * second[j];
  }
  return (high - low) * sum;
}

template <class Sigma>
concept MadeOfRamps = (relu_power<Sigma> > 0) || std::same_as<Sigma, LeakyRelu>;

/// ∫ σ(wx − b) σ(w′x − b′) over [−1, 1], where u and v hold (w, b) and (w′, b′).
template <MadeOfRamps Sigma>
double neuron_product([[maybe_unused]] const Sigma& sigma, Ramp u, Ramp v) {
  if constexpr (std::same_as<Sigma, LeakyRelu>) {
    // σ(z) = max(z, 0) − α max(−z, 0)
    const double alpha = sigma.slope;
    return ramp_product<1>(u, v) + alpha * alpha * ramp_product<1>(u.mirrored(), v.mirrored()) -
           alpha * (ramp_product<1>(u.mirrored(), v) + ramp_product<1>(u, v.mirrored()));
  } else {
    return ramp_product<relu_power<Sigma>>(u, v);
  }
}

}  // namespace pinnjet::shallow::detail
