// Multilayer perceptrons, plain and gated.
#pragma once

#include <pinnjet/nn/activations.hpp>
#include <pinnjet/nn/initializers.hpp>
#include <pinnjet/nn/network.hpp>

#include <string>
#include <utility>
#include <vector>

namespace pinnjet {

struct NetworkOptions {
  Inputs inputs{};
  Initializer init = FanInUniform{};
  std::uint64_t seed = 0;  ///< of the initial weights
};

/// Adds "NAME.weight" and "NAME.bias" to `parameters`, and draws them.
template <std::floating_point T>
Linear add_linear(Parameters<T>& parameters, const std::string& name, WeightSite site,
                  const Initializer& init, Random& random) {
  detail::require(init != nullptr, "the initialiser is empty");
  Linear layer{parameters.add(name + ".weight", {site.fan_out, site.fan_in}),
               parameters.add(name + ".bias", {site.fan_out})};
  for (Index i = layer.weight.offset; i < parameters.size(); ++i) {
    site.bias = i >= layer.bias.offset;
    const double drawn = init(site, random);
    detail::require_finite("a number from the initialiser", drawn);
    parameters.values()[i] = static_cast<T>(drawn);
  }
  return layer;
}

namespace detail {

struct PerceptronLayer {
  Linear linear;
  ParameterBlock trained{};
};

PINNJET_ONCE void require_widths(const std::vector<int>& widths, const Inputs& inputs) {
  require(widths.size() >= 2, "a network needs at least two widths, its inputs and outputs; ",
          widths.size(), " were given");
  for (const int width : widths) require_at_least("a layer's width", width, 1);
  require(inputs.size() == 0 || inputs.size() == widths.front(), "the first width is ",
          widths.front(), " but the inputs make ", inputs.size(), " features");
}

PINNJET_ONCE std::string describe_perceptron(const char* kind, const std::vector<int>& widths,
                                             const std::string& activation,
                                             const std::string& preconditioner,
                                             const Inputs& inputs) {
  std::string result = text(kind, " ", widths.front());
  for (std::size_t k = 1; k < widths.size(); ++k) result += text("-", widths[k]);
  result += text(", activation ", activation, ", preconditioner ", preconditioner);
  return inputs.size() == 0 ? result : text(result, ", inputs ", inputs.name());
}

/// What the perceptrons share: their widths, and layers of the form φ(P W h + b).
template <class Derived, class T, class A, class Pre, class B>
class Perceptron : public NetworkBase<Derived, T, B> {
 public:
  int inputs() const { return inputs_.size() > 0 ? inputs_.dimension() : widths_.front(); }
  int outputs() const { return widths_.back(); }
  const std::vector<int>& widths() const& { return widths_; }
  std::vector<int> widths() const&& { return widths_; }
  const A& activation() const& { return activation_; }
  A activation() const&& { return activation_; }

  std::vector<SlopeRecovery> slope_recovery() const {
    if constexpr (requires { activation_.recovery; }) {
      SlopeRecovery term{{}, activation_.recovery};
      for (const PerceptronLayer& layer : layers_) {
        if (!layer.trained.shape.empty()) term.offsets.push_back(layer.trained.offset);
      }
      if (term.weight > 0 && !term.offsets.empty()) return {term};
    }
    return {};
  }

 protected:
  /// Layers "0", "1", …, and after them the extra first layers named in `branches`.
  PINNJET_COLD Perceptron(std::vector<int> widths, const A& activation,
                          const NetworkOptions& options, const std::vector<std::string>& branches)
      : widths_(std::move(widths)), activation_(activation), inputs_(options.inputs) {
    validate(activation);
    require_widths(widths_, inputs_);
    Random random(options.seed);
    for (int k = 0; k < depth(); ++k) add_layer(text(k), k, options.init, random);
    for (const std::string& name : branches) add_layer(name, 0, options.init, random);
    if constexpr (requires { requires Pre::division == Division::after_step; }) {
      for (int k = 1; k + 1 < depth(); ++k) {
        const ParameterBlock& w = layers_[k].linear.weight;
        T* matrix = this->parameters().values().data() + w.offset;
        const DivideLine<Pre, T> rescale{{matrix, matrix, w.rows(), w.columns()}};
        for (Index i = 0; i < rescale.count(); ++i) rescale(i);
      }
    }
  }

  int depth() const { return static_cast<int>(widths_.size()) - 1; }

  PINNJET_COLD std::string describe(const char* kind) const {
    return describe_perceptron(kind, widths_, name_of(activation_), name_of(Pre{}), inputs_);
  }

  PINNJET_COLD Architecture architecture(const char* kind) const {
    return {kind,
            {widths_.begin(), widths_.end()},
            {architecture_of(activation_), architecture_of(Pre{}), architecture_of(inputs_)}};
  }

  template <class G>
  Node features(G& graph, Node coordinates) const {
    return graph.embed(inputs_, coordinates);
  }

  /// Only inner layers are preconditioned, and the last has no activation.
  template <class G>
  Node layer(G& graph, int k, Node h) const {
    const bool inner = k > 0 && k + 1 < depth();
    const PerceptronLayer& here = layers_[k];
    const Node z = inner ? graph.dense(here.linear, h, Pre{}) : graph.dense(here.linear, h);
    return k + 1 == depth() ? z : graph.activate(activation_, z, here.trained);
  }

 private:
  PINNJET_COLD void add_layer(const std::string& name, int k, const Initializer& init,
                              Random& random) {
    Parameters<T>& all = this->parameters();
    layers_.push_back({add_linear(all, name, {widths_[k], widths_[k + 1], k == 0}, init, random)});
    if constexpr (Trainable<A>) {
      if (k + 1 == depth()) return;
      layers_.back().trained = all.add(name + ".activation", {parameter_count<A>});
      Index i = layers_.back().trained.offset;
      for (const double start : activation_.initial()) all.values()[i++] = static_cast<T>(start);
    }
  }

  std::vector<int> widths_;
  A activation_;
  Inputs inputs_;
  std::vector<PerceptronLayer> layers_;
};

}  // namespace detail

/// A chain of layers. `widths` runs from the inputs to the outputs.
template <std::floating_point T = double, Activation A = Tanh,
          Preconditioner Pre = NoPreconditioner, Backend B = Cpu>
class Mlp : public detail::Perceptron<Mlp<T, A, Pre, B>, T, A, Pre, B> {
 public:
  explicit Mlp(std::vector<int> widths, const A& activation = {},
               const NetworkOptions& options = {})
      : Mlp::Perceptron(std::move(widths), activation, options, {}) {}

  std::string name() const { return this->describe("mlp"); }

  template <PartialSet P>
  Node build(Graph<T, B, P>& graph, Node coordinates) const {
    Node h = this->features(graph, coordinates);
    for (int k = 0; k < this->depth(); ++k) h = this->layer(graph, k, h);
    return h;
  }

 private:
  friend detail::Architecture architecture_of(const Mlp& net) { return net.architecture("mlp"); }
};

/// The modified MLP of Wang, Teng and Perdikaris (2021). Two more first layers give U and V, and
/// each hidden layer's Z is replaced by (1 − Z) U + Z V. All hidden layers have one width.
template <std::floating_point T = double, Activation A = Tanh,
          Preconditioner Pre = NoPreconditioner, Backend B = Cpu>
class ModifiedMlp : public detail::Perceptron<ModifiedMlp<T, A, Pre, B>, T, A, Pre, B> {
 public:
  explicit ModifiedMlp(std::vector<int> widths, const A& activation = {},
                       const NetworkOptions& options = {})
      : ModifiedMlp::Perceptron(std::move(widths), activation, options, {"u", "v"}) {
    const std::vector<int>& all = this->widths();
    detail::require(this->depth() >= 2, "ModifiedMlp needs at least one hidden layer");
    for (int k = 2; k < this->depth(); ++k) {
      detail::require(all[k] == all[1], "ModifiedMlp: hidden widths ", all[1], " and ", all[k],
                      " differ; they must all be equal");
    }
  }

  std::string name() const { return this->describe("modified_mlp"); }

  template <PartialSet P>
  Node build(Graph<T, B, P>& graph, Node coordinates) const {
    const int depth = this->depth();
    Node h = this->features(graph, coordinates);
    const Node u = this->layer(graph, depth, h);
    const Node gap = graph.add(this->layer(graph, depth + 1, h), u, -1);
    for (int k = 0; k + 1 < depth; ++k) {
      h = graph.add(graph.multiply(this->layer(graph, k, h), gap), u);
    }
    return this->layer(graph, depth - 1, h);
  }

 private:
  friend detail::Architecture architecture_of(const ModifiedMlp& net) {
    return net.architecture("modified_mlp");
  }
};

}  // namespace pinnjet
