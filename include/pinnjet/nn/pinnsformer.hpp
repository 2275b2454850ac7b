// The PINNsformer of Zhao, Ding and Prakash (2023).
//
// A point becomes the tokens (x, t + j Δt), each embedded linearly to e. With A a wavelet, which
// has its own two weights at each use:
//
//   encoder   h = e + MHA(A e, A e, A e),   h += FF(A h),   E = A h
//   decoder   g = e + MHA(A e, E, E),       g += FF(A g),   output = head(A g)
//
// Every token is a jet in the point's coordinates, so each output has its own true derivatives. The
// authors' code differentiates the sum over the tokens instead.
#pragma once

#include <pinnjet/nn/attention.hpp>
#include <pinnjet/nn/mlp.hpp>

#include <array>
#include <string>
#include <vector>

namespace pinnjet {

/// The defaults are the authors': 453,561 parameters for two coordinates and one output.
struct PinnsformerOptions {
  int tokens = 5;
  double step = 1e-4;  ///< from one token to the next
  int axis = -1;       ///< along which they lie; −1 is the last coordinate
  int embedding = 32;  ///< the width of a token; a multiple of `heads`
  int heads = 2;
  int feed_forward_width = 256;  ///< of the two hidden layers after each attention
  int output_width = 512;        ///< of the two hidden layers before the outputs
  Inputs inputs{};
  Initializer init = XavierUniform{.bias = 0.01};
  std::uint64_t seed = 0;  ///< of the initial weights
};

/// Its outputs are those of token 0. `over_tokens` makes a term that averages all the tokens.
template <std::floating_point T = double, Backend B = Cpu>
class Pinnsformer : public NetworkBase<Pinnsformer<T, B>, T, B> {
 public:
  PINNJET_COLD Pinnsformer(int inputs, int outputs, const PinnsformerOptions& options = {})
      : options_(checked(inputs, outputs, options)), outputs_(outputs) {
    Random random(options_.seed);
    embedding_ =
        add_linear(this->parameters(), "embedding",
                   {options_.inputs.size(), options_.embedding, true}, options_.init, random);
    encoder_ = add_stage("encoder", random);
    decoder_ = add_stage("decoder", random);
    head_ = add_chain("head", options_.output_width, outputs, random);
  }

  int inputs() const { return options_.inputs.dimension(); }
  int outputs() const { return outputs_; }
  int tokens() const { return options_.tokens; }
  int token_axis() const { return options_.axis; }
  double token_step() const { return options_.step; }

  PINNJET_COLD std::string name() const {
    const PinnsformerOptions& o = options_;
    return detail::text("pinnsformer ", inputs(), "-", outputs_, ", ", o.tokens, " tokens ", o.step,
                        " apart along x", o.axis, ", embedding ", o.embedding, ", heads ", o.heads,
                        ", widths ", o.feed_forward_width, " and ", o.output_width, ", inputs ",
                        o.inputs.name());
  }

  template <PartialSet P>
  Node build(Graph<T, B, P>& graph, Node coordinates) const {
    return build_first(1, graph, coordinates);
  }

  /// The outputs of token 0, then those of token 1, and so on.
  template <PartialSet P>
  Node build_tokens(Graph<T, B, P>& graph, Node coordinates) const {
    return build_first(tokens(), graph, coordinates);
  }

 private:
  friend detail::Architecture architecture_of(const Pinnsformer& net) {
    const PinnsformerOptions& o = net.options_;
    const std::array sizes{net.inputs(), net.outputs_,         o.tokens,      o.axis, o.embedding,
                           o.heads,      o.feed_forward_width, o.output_width};
    return {"pinnsformer",
            {sizes.begin(), sizes.end()},
            {{"step", {o.step}}, detail::architecture_of(o.inputs)}};
  }

  /// Three layers with wavelets between them.
  struct Chain {
    std::array<Linear, 3> layers;
    std::array<ParameterBlock, 2> wavelets;
  };

  /// The encoder or the decoder.
  struct Stage {
    ParameterBlock before_attention;
    Linear query, key, value, output;
    ParameterBlock before_feed_forward;
    Chain feed_forward;
    ParameterBlock at_end;
  };

  PINNJET_COLD static PinnsformerOptions checked(int inputs, int outputs, PinnsformerOptions o) {
    detail::require_at_least("Pinnsformer: inputs", inputs, 1);
    detail::require_at_least("Pinnsformer: outputs", outputs, 1);
    detail::require_at_least("Pinnsformer: tokens", o.tokens, 1);
    detail::require_positive("Pinnsformer: step", o.step);
    detail::require_at_least("Pinnsformer: embedding", o.embedding, 1);
    detail::require_at_least("Pinnsformer: heads", o.heads, 1);
    detail::require(o.embedding % o.heads == 0, "Pinnsformer: embedding is ", o.embedding,
                    "; it must be a multiple of heads, ", o.heads);
    detail::require_at_least("Pinnsformer: feed_forward_width", o.feed_forward_width, 1);
    detail::require_at_least("Pinnsformer: output_width", o.output_width, 1);
    if (o.inputs.size() == 0) o.inputs = Inputs(inputs);
    detail::require(o.inputs.dimension() == inputs, "Pinnsformer: it takes ", inputs,
                    " coordinates but its inputs are made from ", o.inputs.dimension());
    if (o.axis == -1) o.axis = inputs - 1;
    detail::require(o.inputs.uses(o.axis), "Pinnsformer: axis is ", o.axis,
                    "; it must be among the inputs (", o.inputs.name(), ")");
    return o;
  }

  Linear add_layer(const std::string& name, int fan_in, int fan_out, Random& random) {
    return add_linear(this->parameters(), name, {fan_in, fan_out}, options_.init, random);
  }

  ParameterBlock add_wavelet(const std::string& name) {
    const auto start = Wavelet::initial();
    const ParameterBlock block = this->parameters().add(name + ".activation", {std::ssize(start)});
    Index i = block.offset;
    for (const double w : start) this->parameters().values()[i++] = static_cast<T>(w);
    return block;
  }

  PINNJET_COLD Chain add_chain(const std::string& name, int hidden, int outputs, Random& random) {
    const std::array widths{options_.embedding, hidden, hidden, outputs};
    Chain chain;
    for (int k = 0; k < 3; ++k) {
      const std::string layer = detail::text(name, ".", k);
      chain.layers[k] = add_layer(layer, widths[k], widths[k + 1], random);
      if (k < 2) chain.wavelets[k] = add_wavelet(layer);
    }
    return chain;
  }

  PINNJET_COLD Stage add_stage(const std::string& name, Random& random) {
    const int width = options_.embedding;
    return {add_wavelet(name + ".attention"),
            add_layer(name + ".attention.query", width, width, random),
            add_layer(name + ".attention.key", width, width, random),
            add_layer(name + ".attention.value", width, width, random),
            add_layer(name + ".attention.output", width, width, random),
            add_wavelet(name + ".feed_forward"),
            add_chain(name + ".feed_forward", options_.feed_forward_width, width, random),
            add_wavelet(name)};
  }

  template <PartialSet P>
  static Node through(Graph<T, B, P>& graph, const Chain& chain, Node h) {
    for (int k = 0; k < 2; ++k) {
      h = graph.activate(Wavelet{}, graph.dense(chain.layers[k], h), chain.wavelets[k]);
    }
    return graph.dense(chain.layers[2], h);
  }

  /// The tokens attend to `memory`, or to each other if that is empty.
  template <PartialSet P>
  std::vector<Node> through(Graph<T, B, P>& graph, const Stage& stage, std::vector<Node> tokens,
                            const std::vector<Node>& memory) const {
    std::vector<Node> activated, queries, keys, values;
    for (const Node& token : tokens) {
      activated.push_back(graph.activate(Wavelet{}, token, stage.before_attention));
      queries.push_back(graph.dense(stage.query, activated.back()));
    }
    for (const Node& source : memory.empty() ? activated : memory) {
      keys.push_back(graph.dense(stage.key, source));
      values.push_back(graph.dense(stage.value, source));
    }
    const std::vector<Node> mixed = detail::attend(graph, queries, keys, values, options_.heads);
    for (std::size_t j = 0; j < tokens.size(); ++j) {
      const Node h = graph.add(tokens[j], graph.dense(stage.output, mixed[j]));
      const Node change = through(graph, stage.feed_forward,
                                  graph.activate(Wavelet{}, h, stage.before_feed_forward));
      tokens[j] = graph.activate(Wavelet{}, graph.add(h, change), stage.at_end);
    }
    return tokens;
  }

  /// The encoder needs every token, but the decoder only the `count` whose outputs are wanted.
  template <PartialSet P>
  Node build_first(int count, Graph<T, B, P>& graph, Node coordinates) const {
    std::vector<Node> embedded;
    for (int j = 0; j < tokens(); ++j) {
      const Inputs token = options_.inputs.shifted(options_.axis, j * options_.step);
      embedded.push_back(graph.dense(embedding_, graph.embed(token, coordinates)));
    }
    const std::vector<Node> memory = through(graph, encoder_, embedded, {});
    embedded.resize(count);
    std::vector<Node> results = through(graph, decoder_, embedded, memory);
    for (Node& result : results) result = through(graph, head_, result);
    return graph.concatenate(results);
  }

  PinnsformerOptions options_;  // with the inputs and the axis filled in
  int outputs_;
  Linear embedding_;
  Stage encoder_, decoder_;
  Chain head_;
};

}  // namespace pinnjet
