// The empirical Lipschitz constant: the largest spectral norm of the Jacobian in the inputs, over
// given points. It is a lower bound on the true constant.
//
// A jet's partials are fixed at compile time, but the direction of `D<normal>` is data. So each
// point is run once along each of a set of orthonormal directions, for any number of inputs.
#pragma once

#include <pinnjet/analysis/layers.hpp>
#include <pinnjet/analysis/spectrum.hpp>

#include <algorithm>
#include <cmath>

namespace pinnjet::detail {

inline double spectral_norm(Matrix a) {
  const double scale = largest_magnitude(a);
  if (scale == 0) return 0;
  const FlushDenormals mode;  // the tails of Gaussians make many
  a /= scale;
  if (a.rows() > a.cols()) a = Matrix(a.transpose());
  return scale * std::sqrt(solve_symmetric(row_products(a), false).eigenvalues()[a.rows() - 1]);
}

/// The rows of `directions` are orthonormal, and span all along which the network can change.
template <class Net>
double largest_slope(const Net& net, const Matrix& points, const Matrix& directions,
                     const Compute& compute) {
  CompiledNetwork<typename Net::Scalar, typename Net::BackendType, Partials<D<normal>>> run(
      net, compute);
  const Index count = directions.rows();
  const Index dimension = points.cols();
  constexpr Index entries = 1 << 19;  // of the tables of one chunk
  const Index chunk = ceil_div(entries, count * (dimension + net.outputs()));
  double largest = 0;
  Matrix table;
  for (Index first = 0; first < points.rows(); first += chunk) {
    const Index size = std::min(chunk, points.rows() - first);
    table.resize(size * count, 2 * dimension);
    for (Index j = 0; j < dimension; ++j) {
      for (Index i = 0; i < size; ++i) {
        std::fill_n(&table(i * count, j), count, points(first + i, j));
        std::copy_n(&directions(0, j), count, &table(i * count, dimension + j));
      }
    }
    const Matrix slopes = std::move(run(table)[1]);
    for (Index i = 0; i < size; ++i) {
      Matrix jacobian = slopes.middleRows(i * count, count);
      require(std::all_of(jacobian.data(), jacobian.data() + jacobian.size(), is_finite),
              "lipschitz_constant: the network's slope at point ", first + i, " is not finite");
      largest = std::max(largest, spectral_norm(std::move(jacobian)));
    }
  }
  return largest;
}

}  // namespace pinnjet::detail

namespace pinnjet::analysis {

/// Of the map from the coordinates to all the outputs. `points` is anything that `predict` takes.
template <Network Net, detail::Locations Where>
double lipschitz_constant(const Net& net, const Where& points, const Compute& compute = {}) {
  return detail::largest_slope(net, detail::checked_coordinates("lipschitz_constant", net, points),
                               Matrix::Identity(net.inputs(), net.inputs()), compute);
}

/// Of the map from the coordinates to the layer whose width is `net.widths()[layer]`, after its
/// activation: 1 is the first hidden layer.
template <std::floating_point T, Activation A, Preconditioner Pre, Backend B,
          detail::Locations Where>
double layer_lipschitz_constant(const Mlp<T, A, Pre, B>& net, int layer, const Where& points,
                                const Compute& compute = {}) {
  const std::vector<int>& widths = net.widths();
  detail::require(layer >= 1 && layer < std::ssize(widths), "layer_lipschitz_constant: layer is ",
                  layer, "; it must be from 1 to ", widths.size() - 1, ", which is the output");
  const Matrix coordinates = detail::checked_coordinates("layer_lipschitz_constant", net, points);
  const detail::FirstLayers<T, A, Pre, B> head(net, layer);
  Matrix directions = Matrix::Identity(net.inputs(), net.inputs());
  if (widths[1] < widths[0] && head.has_plain_inputs()) {  // only the row space of W₁ matters
    const Matrix columns = net.parameters()["0.weight"].transpose().template cast<double>();
    detail::require_finite_matrix("the transpose of parameter '0.weight'", columns);
    directions = detail::solve_symmetric(detail::row_products(columns), true)
                     .eigenvectors()
                     .rightCols(widths[1])
                     .transpose();
  }
  return detail::largest_slope(head, coordinates, directions, compute);
}

}  // namespace pinnjet::analysis
