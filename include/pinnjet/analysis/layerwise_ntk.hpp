// The neural tangent kernel of a plain perceptron's output, without its Jacobian.
//
// With F_k the inputs of layer k at all points, and G_k the output's gradient in that layer's
// W f + b, the gradient in W at one point is the outer product of a row of each. So
//
//   K = Σ_k (F_k F_kᵀ + 1) ∘ (G_k G_kᵀ),
//
// where the 1 is the bias's part. Memory grows as points × width, not points × parameters.
#pragma once

#include <pinnjet/analysis/layers.hpp>
#include <pinnjet/analysis/spectrum.hpp>

#include <utility>
#include <vector>

namespace pinnjet::analysis {

/// K_uu of one output, points × points, over the blocks that are not frozen. It is computed on the
/// host in double. For a preconditioner or a trainable activation, use `ntk` on observations.
template <std::floating_point T, Activation A, Backend B, detail::Locations Where>
requires(!detail::Trainable<A>) Matrix
    layerwise_ntk(const Mlp<T, A, NoPreconditioner, B>& net, const Where& points, int output = 0) {
  detail::require(output >= 0 && output < net.outputs(), "layerwise_ntk: there is no output ",
                  output, " among ", net.outputs());
  const Matrix coordinates = detail::checked_coordinates("layerwise_ntk", net, points);
  const Parameters<T>& parameters = net.parameters();
  const int depth = static_cast<int>(net.widths().size()) - 1;
  const Index n = coordinates.rows();
  const auto transposed_weights = [&](int k) -> Matrix {
    return parameters[detail::text(k, ".weight")].transpose().template cast<double>();
  };

  Matrix f = std::move(detail::CompiledNetwork<T, B, Partials<>>(
      detail::FirstLayers<T, A, NoPreconditioner, B>(net, 0), {})(coordinates)[0]);
  const detail::FlushDenormals mode;  // the tails of Gaussians make many
  std::vector<Matrix> input_products;
  std::vector<Matrix> slopes;
  for (int k = 0; k < depth; ++k) {
    const ParameterBlock& bias = parameters.block(detail::text(k, ".bias"));
    Matrix products = Matrix::Constant(n, n, bias.frozen ? 0 : 1);
    if (!parameters.block(detail::text(k, ".weight")).frozen) products += detail::row_products(f);
    input_products.push_back(std::move(products));
    if (k + 1 == depth) break;

    Matrix z = f * transposed_weights(k);
    f.resize(n, z.cols());
    for (Index j = 0; j < z.cols(); ++j) {
      const double shift = parameters.values()[bias.offset + j];
      for (Index i = 0; i < n; ++i) {
        const auto phi = derivatives<1>(net.activation(), z(i, j) + shift);
        f(i, j) = phi[0];
        z(i, j) = phi[1];
      }
    }
    slopes.push_back(std::move(z));
  }

  Matrix kernel = std::move(input_products.back());
  Matrix g = Matrix::Zero(n, net.outputs());
  g.col(output).setOnes();
  for (int k = depth - 1; k > 0; --k) {
    g = g * transposed_weights(k).transpose();
    g.array() *= slopes[k - 1].array();
    kernel.array() += input_products[k - 1].array() * detail::row_products(g).array();
  }
  return kernel;
}

}  // namespace pinnjet::analysis
