// Gram matrices on the unit ball of any dimension, by Monte Carlo.
#pragma once

#include <pinnjet/core/random.hpp>
#include <pinnjet/shallow/ramps.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace pinnjet::shallow {

/// `count` rows, uniform on the unit sphere.
inline Matrix random_directions(Index count, Index dimension, Random& random) {
  detail::require_at_least("random_directions: count", count, 1);
  detail::require_at_least("random_directions: dimension", dimension, 1);
  Matrix directions(count, dimension);
  for (Index i = 0; i < count; ++i) {
    for (Index axis = 0; axis < dimension; ++axis) directions(i, axis) = random.normal();
    directions.row(i).normalize();
  }
  return directions;
}

struct BallOptions {
  Index samples = 20'000;  ///< entries err by about samples^(−1/2), and the rank is at most this
  std::uint64_t seed = 0;
};

/// G_ij = ∫ σ(w_i · x − b_i) σ(w_j · x − b_j) over the unit ball. `weights` has a row for each w_i.
template <Activation Sigma>
Matrix ball_gram(const Sigma& sigma, const Matrix& weights, const Vector& biases,
                 BallOptions options = {}) {
  detail::validate(sigma);
  detail::require_entries("ball_gram: biases", biases);
  detail::require(weights.rows() == biases.size() && weights.cols() > 0, "ball_gram: weights is ",
                  weights.rows(), " x ", weights.cols(), "; it needs a row for each of the ",
                  biases.size(), " biases and a column for each dimension");
  detail::require_at_least("ball_gram: samples", options.samples, 1);
  const Index n = biases.size();
  const auto dimension = static_cast<double>(weights.cols());

  Random random(options.seed, /*stream=*/1);  // unrelated to weights drawn from Random(seed)
  Matrix gram = Matrix::Zero(n, n);
  constexpr Index chunk = 512;
  for (Index done = 0; done < options.samples; done += chunk) {
    Matrix x = random_directions(std::min(chunk, options.samples - done), weights.cols(), random);
    for (Index j = 0; j < x.rows(); ++j) x.row(j) *= std::pow(random.uniform(), 1 / dimension);
    Matrix neurons = x * Matrix(weights.transpose());
    for (Index i = 0; i < n; ++i) {
      for (double& z : neurons.col(i)) z = detail::activate(sigma, z - biases[i]);
    }
    gram += Matrix(neurons.transpose() * neurons);
  }
  detail::require(detail::is_finite(gram.sum()), "ball_gram: a weight or a neuron is not finite");
  const double volume = std::exp(dimension / 2 * std::log(pi<>) - std::lgamma(dimension / 2 + 1));
  return volume / static_cast<double>(options.samples) * gram;
}

}  // namespace pinnjet::shallow
