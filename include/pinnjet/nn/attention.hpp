// Multi-head attention over a few tokens, composed from the nodes of a Graph.
//
// With queries qᵢ, keys kⱼ and values vⱼ, each cut into heads of D entries, a head of result i is
//
//   Σⱼ wᵢⱼ vⱼ,   wᵢⱼ = softmaxⱼ(qᵢ · kⱼ / √D).
//
// All pairs and heads travel as one node. Its order is (j, i, head), so that the softmax runs
// across consecutive parts of it.
#pragma once

#include <pinnjet/nn/activations.hpp>
#include <pinnjet/nn/paired_product.hpp>

#include <cmath>
#include <vector>

namespace pinnjet::detail {

/// exp(c z).
struct Exponential {
  double c = 1;

  template <int N, Number V>
  PINNJET_INLINE Derivatives<V, N> derivatives(const V& z) const {
    const auto rate = static_cast<ScalarOf<V>>(c);
    const V e = exp(rate * z);
    return harmonic_series<N>(e, rate * e, rate * rate);
  }
};

/// log(1 + exp(c z))/c, without overflow. Its slope is the sigmoid of c z.
struct Softplus {
  double c = 1;

  template <int N, Number V>
  PINNJET_INLINE Derivatives<V, N> derivatives(const V& z) const {
    using T = ScalarOf<V>;
    const auto rate = static_cast<T>(c);
    const Derivatives<V, N> sigmoid = Sigmoid{}.derivatives<N>(rate * z);
    Derivatives<V, N> phi{{at_least(z, V(T(0))) + log1p(exp(-rate * abs(z))) / rate}};
    T power = 1;
    PINNJET_UNROLL
    for (int k = 1; k <= N; ++k) {
      phi[k] = power * sigmoid[k - 1];
      power *= rate;
    }
    return phi;
  }
};

/// The softmax of c z across the `count` parts of z, as exp(c (z − L)) with L = log(Σ exp(c z))/c.
/// L takes in one part at a time, L ← L + softplus(z − L), so no exponent is ever large.
template <class T, class B, PartialSet P>
Node softmax_of_parts(Graph<T, B, P>& graph, Node z, int count, double c) {
  const std::vector<Node> parts = graph.split(z, count);
  Node level = parts[0];
  for (int k = 1; k < count; ++k) {
    level = graph.add(level, graph.activate(Softplus{c}, graph.add(parts[k], level, -1)));
  }
  const Node levels = graph.concatenate(std::vector<Node>(count, level));
  return graph.activate(Exponential{c}, graph.add(graph.concatenate(parts), levels, -1));
}

/// One result for each query. A head is a run of consecutive entries, as in PyTorch.
template <class T, class B, PartialSet P>
std::vector<Node> attend(Graph<T, B, P>& graph, const std::vector<Node>& queries,
                         const std::vector<Node>& keys, const std::vector<Node>& values,
                         int heads) {
  const int width = queries[0].width;
  const int depth = width / heads;
  const int asking = static_cast<int>(queries.size());
  const int answering = static_cast<int>(keys.size());

  std::vector<Triple> to_score, to_mix;
  for (int j = 0; j < answering; ++j) {
    for (int i = 0; i < asking; ++i) {
      for (int entry = 0; entry < width; ++entry) {
        const int pair = (j * asking + i) * heads + entry / depth;
        to_score.push_back({pair, i * width + entry, j * width + entry});
        to_mix.push_back({i * width + entry, pair, j * width + entry});
      }
    }
  }
  const Node q = graph.concatenate(queries);
  const Node k = graph.concatenate(keys);
  const Node scores = PairedProduct::of(graph, q, k, answering * asking * heads, to_score);
  const Node weights = softmax_of_parts(graph, scores, answering, 1 / std::sqrt(depth));
  const Node v = graph.concatenate(values);
  return graph.split(PairedProduct::of(graph, weights, v, asking * width, to_mix), asking);
}

}  // namespace pinnjet::detail
