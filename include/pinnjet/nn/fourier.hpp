// Perceptrons on random Fourier features (Wang, Wang and Perdikaris, 2021).
//
// A scale σ gives the features γ(z) = [sin Bz, cos Bz], with B drawn once from N(0, σ²). All scales
// share the hidden layers H, and the last layer reads
//
//   plain, multi-scale   H(γ₁(z)), H(γ₂(z)), …
//   spatio-temporal      H(γᵢ(x)) ∘ H(γⱼ(t)), for each scale i of space and, within it, j of time
#pragma once

#include <pinnjet/nn/mlp.hpp>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

namespace pinnjet {

struct FourierOptions {
  std::vector<double> sigma{1.0};    ///< a branch for each; of space alone if there is `time_sigma`
  std::vector<double> time_sigma{};  ///< if there are any, time is embedded apart from space
  int time_axis = -1;                ///< −1 is the last coordinate
  int frequencies = 64;              ///< rows of each B; a branch has twice as many features
  Inputs inputs{};
  Initializer init = FanInUniform{};
  std::uint64_t seed = 0;  ///< of the initial weights and of each B
};

namespace detail {

struct Cosine {
  template <int N, Number V>
  PINNJET_INLINE Derivatives<V, N> derivatives(const V& z) const {
    const Pair<V> turn = sin_and_cos(z);
    return harmonic_series<N>(turn.second, -turn.first, -1);
  }
};

}  // namespace detail

/// `widths` are those of an `Mlp`: inputs, hidden layers, outputs. The Fourier features come
/// between the first two. Each B is a frozen block of the parameters, so a checkpoint holds it.
template <std::floating_point T = double, Activation A = Tanh,
          Preconditioner Pre = NoPreconditioner, Backend B = Cpu>
class FourierMlp : public detail::Perceptron<FourierMlp<T, A, Pre, B>, T, A, Pre, B> {
 public:
  PINNJET_COLD explicit FourierMlp(std::vector<int> widths, const A& activation = {},
                                   const FourierOptions& options = {})
      : FourierMlp::Perceptron(widths_from_features(widths, options.frequencies), activation,
                               {.init = options.init, .seed = options.seed}, {}),
        widths_(std::move(widths)),
        inputs_(options.inputs.size() > 0 ? options.inputs : Inputs(widths_.front())) {
    detail::require(inputs_.size() == widths_.front(), "the first width is ", widths_.front(),
                    " but the inputs make ", inputs_.size(), " features");
    detail::require(!options.sigma.empty(), "FourierMlp: sigma is empty; it needs a scale or more");
    widen_last_layer(options);
    Random random(options.seed, 2);
    if (options.time_sigma.empty()) {
      detail::require(options.time_axis == -1, "FourierMlp: time_axis is ", options.time_axis,
                      " but time_sigma is empty; give both to embed time apart");
      space_ = add_scales("sigma", "fourier.", inputs_, options.sigma, random);
      return;
    }
    const int time_axis = options.time_axis == -1 ? inputs() - 1 : options.time_axis;
    space_ = add_scales("sigma", "fourier.", without(time_axis), options.sigma, random);
    time_ = add_scales("time_sigma", "fourier.time.", inputs_.only({time_axis}), options.time_sigma,
                       random);
  }

  int inputs() const { return inputs_.dimension(); }
  const std::vector<int>& widths() const& { return widths_; }
  std::vector<int> widths() const&& { return widths_; }

  std::string name() const {
    return this->describe("fourier_mlp") + space_.description + time_.description;
  }

  template <PartialSet P>
  Node build(Graph<T, B, P>& graph, Node coordinates) const {
    const std::vector<Node> space = branches(graph, space_, coordinates);
    if (time_.maps.empty()) return graph.dense(last_, graph.concatenate(space));
    const std::vector<Node> time = branches(graph, time_, coordinates);
    std::vector<Node> products;
    for (const Node& of_space : space) {
      for (const Node& of_time : time) products.push_back(graph.multiply(of_space, of_time));
    }
    return graph.dense(last_, graph.concatenate(products));
  }

 private:
  friend detail::Architecture architecture_of(const FourierMlp& net) {
    detail::Architecture all = net.architecture("fourier_mlp");
    for (const Scales* own : {&net.space_, &net.time_}) {
      const auto count = static_cast<double>(own->maps.size());
      if (count > 0)
        all.parts.push_back({"scales", {count}, {detail::architecture_of(own->inputs)}});
    }
    return all;
  }

  /// Some of the inputs, and the map z ↦ Bz of each scale on them.
  struct Scales {
    Inputs inputs{};
    std::vector<Linear> maps{};
    std::string description{};
  };

  static std::vector<int> widths_from_features(std::vector<int> widths, int frequencies) {
    detail::require(widths.size() >= 3, "FourierMlp needs at least one hidden layer");
    detail::require_at_least("a layer's width", widths.front(), 1);
    detail::require_at_least("FourierMlp: frequencies", frequencies, 1);
    widths.front() = 2 * frequencies;
    return widths;
  }

  Inputs without(int time_axis) const {
    detail::require(inputs_.uses(time_axis), "FourierMlp: time_axis is ", time_axis,
                    "; it must be among the inputs (", inputs_.name(), ")");
    std::vector<int> axes;
    for (int axis = 0; axis < inputs(); ++axis) {
      if (axis != time_axis && inputs_.uses(axis)) axes.push_back(axis);
    }
    detail::require(!axes.empty(), "FourierMlp: time_sigma needs a coordinate besides time");
    return inputs_.only(axes);
  }

  /// A perceptron's last layer reads one branch. This replaces it by one that reads them all; it
  /// has the last two blocks, so no other moves.
  PINNJET_COLD void widen_last_layer(const FourierOptions& options) {
    Parameters<T>& all = this->parameters();
    const Parameters<T> narrow = std::exchange(all, {});
    for (std::size_t k = 0; k + 2 < narrow.blocks().size(); ++k) {
      all.add(narrow.blocks()[k].name, narrow.blocks()[k].shape);
    }
    std::copy_n(narrow.values().begin(), all.size(), all.values().begin());
    const auto count = options.sigma.size() * std::max<std::size_t>(options.time_sigma.size(), 1);
    const int layer = this->depth() - 1;
    Random random(options.seed, 1);
    last_ = add_linear(all, detail::text(layer),
                       {static_cast<int>(count) * widths_[layer], widths_.back()}, options.init,
                       random);
  }

  PINNJET_COLD Scales add_scales(const char* option, const char* prefix, const Inputs& inputs,
                                 const std::vector<double>& sigmas, Random& random) {
    const int frequencies = FourierMlp::Perceptron::widths().front() / 2;
    Scales scales{inputs, {}, detail::text(", ", option)};
    for (const double sigma : sigmas) {
      detail::require_positive(detail::text("FourierMlp: a ", option), sigma);
      const auto draw = [sigma](const WeightSite& site, Random& from) {
        return site.bias ? 0 : sigma * from.normal();
      };
      const std::string block = detail::text(prefix, scales.maps.size());
      scales.maps.push_back(
          add_linear(this->parameters(), block, {inputs.size(), frequencies}, draw, random));
      this->parameters().freeze(block);
      scales.description += detail::text(" ", sigma);
    }
    scales.description += " on " + inputs.name();
    return scales;
  }

  /// The last hidden layer of each scale.
  template <PartialSet P>
  std::vector<Node> branches(Graph<T, B, P>& graph, const Scales& scales, Node coordinates) const {
    const Node z = graph.embed(scales.inputs, coordinates);
    std::vector<Node> results;
    for (const Linear& map : scales.maps) {
      const Node angle = graph.dense(map, z);
      Node h = graph.concatenate(
          {graph.activate(Sine{}, angle), graph.activate(detail::Cosine{}, angle)});
      for (int k = 0; k + 1 < this->depth(); ++k) h = this->layer(graph, k, h);
      results.push_back(h);
    }
    return results;
  }

  std::vector<int> widths_;
  Inputs inputs_;
  Scales space_, time_;
  Linear last_;
};

}  // namespace pinnjet
