// The last steps of a network that is a sum of products of factors, at single points.
#pragma once

#include <pinnjet/nn/graph.hpp>

#include <vector>

namespace pinnjet::detail {

/// The `count` coordinates from `first` on, of `dimension` in all.
PINNJET_COLD inline Inputs axes_of_factor(int dimension, int first, int count) {
  std::vector<Feature> features(count);
  for (int k = 0; k < count; ++k) features[k].axis = first + k;
  return inputs_from(dimension, std::move(features));
}

/// Cuts the entries into a run for each output, and sums each run.
template <class T, class B, PartialSet P>
Node sum_over_rank(Graph<T, B, P>& graph, Node products, int outputs) {
  const int rank = products.width / outputs;
  const std::vector<Node> entries = graph.split(products, products.width);
  std::vector<Node> sums;
  for (int i = 0; i < products.width; ++i) {
    if (i % rank == 0) {
      sums.push_back(entries[i]);
    } else {
      sums.back() = graph.add(sums.back(), entries[i]);
    }
  }
  return graph.concatenate(sums);
}

}  // namespace pinnjet::detail
