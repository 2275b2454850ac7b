// Multi-head attention over a few tokens, composed from the nodes of a Graph.
//
// With queries qᵢ, keys kⱼ and values vⱼ, each cut into heads of D entries, a head of result i is
//
//   Σⱼ wᵢⱼ vⱼ,   wᵢⱼ = softmaxⱼ(qᵢ · kⱼ / √D).
//
// All pairs and heads travel as one node. The index to be summed over is laid out outermost, so
// that a sum adds the consecutive parts of that node.
#pragma once

#include <pinnjet/nn/activations.hpp>
#include <pinnjet/nn/graph.hpp>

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

template <class T, class B, PartialSet P>
Node sum_of_parts(Graph<T, B, P>& graph, Node z, int count) {
  const std::vector<Node> parts = graph.split(z, count);
  Node sum = parts[0];
  for (int k = 1; k < count; ++k) sum = graph.add(sum, parts[k]);
  return sum;
}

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
  const int pairs = answering * asking * heads;  // in the order (j, i, head)

  std::vector<int> of_query, of_key, of_weight;
  for (int entry = 0; entry < depth; ++entry) {
    for (int pair = 0; pair < pairs; ++pair) {
      const int within = pair % heads * depth + entry;
      of_query.push_back(pair / heads % asking * width + within);
      of_key.push_back(pair / heads / asking * width + within);
    }
  }
  const Node q = graph.select(graph.concatenate(queries), of_query);
  const Node k = graph.select(graph.concatenate(keys), of_key);
  const Node scores = sum_of_parts(graph, graph.multiply(q, k), depth);
  const Node weights = softmax_of_parts(graph, scores, answering, 1 / std::sqrt(depth));

  for (int pair = 0; pair < pairs; ++pair) of_weight.insert(of_weight.end(), depth, pair);
  std::vector<Node> repeated;
  for (const Node& value : values) repeated.insert(repeated.end(), asking, value);
  const Node w = graph.select(weights, of_weight);
  const Node shares = graph.multiply(w, graph.concatenate(repeated));
  return graph.split(sum_of_parts(graph, shares, answering), asking);
}

}  // namespace pinnjet::detail
