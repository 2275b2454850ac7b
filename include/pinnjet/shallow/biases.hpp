// Where a layer's neurons bend.
#pragma once

#include <pinnjet/shallow/quadrature.hpp>

#include <cmath>
#include <vector>

namespace pinnjet::shallow {

/// `count` equally spaced points from −1 to 1.
inline Vector uniform_biases(Index count) {
  detail::require_at_least("uniform_biases: count", count, 2);
  const detail::Mesh mesh = detail::make_mesh(count - 1);
  return Eigen::Map<const Vector>(mesh.data(), count);
}

/// `count` points from −1 to 1 with density ∝ |f′|, so that f varies equally between neighbours.
/// For f = arctan 25x they are tan(u · arctan 25) / 25 at equally spaced u.
inline Vector adaptive_biases(Index count, const Function& f) {
  detail::require_at_least("adaptive_biases: count", count, 2);
  // f is taken to be monotone within each cell of a fine mesh.
  const detail::Mesh mesh = detail::make_mesh(8192, detail::resolve(f));
  std::vector<long double> variation{0};
  for (std::size_t i = 1; i < mesh.size(); ++i) {
    const long double rise = detail::finite_value(f, mesh[i]);
    variation.push_back(variation.back() + std::abs(rise - f(mesh[i - 1])));
  }
  detail::require(variation.back() > 0, "adaptive_biases: the target is constant; it must vary");

  Vector biases = uniform_biases(count);
  std::size_t cell = 0;
  for (Index i = 1; i + 1 < count; ++i) {
    const long double wanted = variation.back() * i / (count - 1);
    while (variation[cell + 1] < wanted) ++cell;
    const double start = f(mesh[cell]);
    double low = mesh[cell];
    double high = mesh[cell + 1];
    for (int halving = 0; halving < 52; ++halving) {
      const double middle = (low + high) / 2;
      (std::abs(f(middle) - start) < wanted - variation[cell] ? low : high) = middle;
    }
    biases[i] = high;
  }
  return biases;
}

}  // namespace pinnjet::shallow
