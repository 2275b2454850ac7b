// PirateNet (Wang, Li, Chen and Perdikaris, arXiv 2402.00326). From the Fourier features
// x = [cos Bz, sin Bz] come two gates, U = φ(W x + b) and V likewise. Each block then computes
//
//   f = φ(W₀ x + b₀),  g = φ(W₁ (f U + (1 − f) V) + b₁),  h = φ(W₂ (g U + (1 − g) V) + b₂),
//   x ← α h + (1 − α) x.
//
// Each α starts at 0, so the output W x starts as a sum of waves, which least squares can fit.
// Random weight factorisation writes each W as diag(s) V, and trains s and V.
#pragma once

#include <pinnjet/core/checks.hpp>
#include <pinnjet/nn/mlp.hpp>

#include <Eigen/Eigenvalues>

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

namespace pinnjet {

struct PirateOptions {
  int width = 64;    ///< of every layer; B has half as many rows
  int blocks = 3;    ///< of three layers each
  double sigma = 1;  ///< B is drawn once from N(0, σ²)
  bool factorized = true;
  double scale_mean = 1;  ///< log s is drawn from N(mean, deviation²)
  double scale_deviation = 0.1;
  Inputs inputs{};
  Initializer init = XavierNormal{};
  std::uint64_t seed = 0;
};

namespace baselines::detail {

struct Cosine {
  PINNJET_HD auto operator()(const auto& z) const { return cos(z); }
};

}  // namespace baselines::detail

/// The preconditioner acts on the blocks' matrices. Since it would undo a division of their rows by
/// s, their s is drawn around 1, without `scale_mean`.
template <std::floating_point T = double, Activation A = Tanh,
          Preconditioner Pre = NoPreconditioner, Backend B = Cpu>
class PirateNet : public NetworkBase<PirateNet<T, A, Pre, B>, T, B> {
  static_assert(
      !requires(const A& a) { a.initial(); },
      "PirateNet takes an activation without trained parameters");
  static constexpr bool preconditioned = !std::same_as<Pre, NoPreconditioner>;

 public:
  PirateNet(int inputs, int outputs, const A& activation = {}, const PirateOptions& options = {})
      : inputs_(inputs), outputs_(outputs), activation_(activation), options_(options) {
    validate();
    Parameters<T>& all = this->parameters();
    Random random(options.seed);
    const int features = options.inputs.size() > 0 ? options.inputs.size() : inputs;
    fourier_ = all.add("fourier.weight", {options.width / 2, features});
    for (T& entry : values(fourier_)) entry = static_cast<T>(options.sigma * random.normal());
    all.freeze("fourier");
    u_ = add_layer("u", false, random);
    v_ = add_layer("v", false, random);
    for (int k = 0; k < options.blocks; ++k) {
      const std::string name = "block" + std::to_string(k);
      blocks_.push_back({{add_layer(name + ".0", preconditioned, random),
                          add_layer(name + ".1", preconditioned, random),
                          add_layer(name + ".2", preconditioned, random)},
                         all.add(name + ".alpha", {1})});
    }
    last_ = all.add("last.weight", {outputs, options.width});
    for (T& entry : values(last_)) {
      entry = static_cast<T>(options.init({options.width, outputs}, random));
      checks::require_finite("a number from the initialiser", entry);
    }
  }

  int inputs() const { return inputs_; }
  int outputs() const { return outputs_; }

  std::string name() const {
    using checks::text;
    std::string result =
        text("piratenet ", inputs_, "-", outputs_, ", ", options_.blocks, " blocks of width ",
             options_.width, options_.factorized ? ", factorised" : "");
    if constexpr (requires { activation_.name(); })
      result += text(", activation ", activation_.name());
    if constexpr (requires { Pre::name(); }) result += text(", preconditioner ", Pre::name());
    return options_.inputs.size() == 0 ? result : result + ", inputs " + options_.inputs.name();
  }

  template <PartialSet P>
  Node build(Graph<T, B, P>& graph, Node coordinates) const {
    const Node angle = graph.dense(fourier_, graph.embed(options_.inputs, coordinates));
    Node x = graph.concatenate(
        {graph.activate(baselines::detail::Cosine{}, angle), graph.activate(Sine{}, angle)});
    const Node v = apply(graph, v_, x, NoPreconditioner{});
    const Node gap = graph.add(apply(graph, u_, x, NoPreconditioner{}), v, -1);
    for (const Block& block : blocks_) {
      Node h = apply(graph, block.layers[0], x, Pre{});
      for (const int k : {1, 2}) {
        h = apply(graph, block.layers[k], graph.add(graph.multiply(h, gap), v), Pre{});
      }
      x = graph.add(graph.scale(graph.add(h, x, -1), block.alpha), x);
    }
    return graph.dense(last_, x);
  }

  /// The physics-informed start: sets the last layer to the least-squares fit of `targets`, points
  /// × outputs, such as the initial condition at points of all times. Waves are nearly dependent,
  /// so `ridge` times the features' mean square penalises the weights' squares.
  template <class Where>
  void fit_last_layer(const Where& where, const Matrix& targets, double ridge = 1e-6) {
    checks::require_non_negative("fit_last_layer: ridge", ridge);
    const Matrix features = hidden().predict(where);
    checks::require(targets.rows() == features.rows() && targets.cols() == outputs_,
                    "fit_last_layer: the targets are ", targets.rows(), " x ", targets.cols(),
                    " but there are ", features.rows(), " points and ", outputs_, " outputs");
    for (Index i = 0; i < targets.size(); ++i) {
      checks::require_finite("fit_last_layer: a target", targets(i));
    }
    constexpr double rounding = 1e-14;  // of a Gram matrix, over its trace
    const Index n = features.cols();
    // It depends on T so that only a program that calls this pays for the decomposition.
    using Host = Eigen::Matrix<std::common_type_t<T, double>, Eigen::Dynamic, Eigen::Dynamic>;
    Host gram = Host::Zero(n, n), weights = Host::Zero(n, outputs_);
    gram.template selfadjointView<Eigen::Lower>().rankUpdate(features.transpose());
    // Each eigenvector of the Gram matrix gives a combination of features that is fitted alone.
    const Host modes = Eigen::SelfAdjointEigenSolver<Host>(gram).eigenvectors();
    for (Index k = 0; k < n; ++k) {
      const Vector mode = features * modes.col(k);
      if (mode.squaredNorm() <= rounding * gram.trace()) continue;
      const double square = mode.squaredNorm() + ridge * gram.trace() / static_cast<double>(n);
      for (Index o = 0; o < outputs_; ++o)
        weights.col(o) += mode.dot(targets.col(o)) / square * modes.col(k);
    }
    std::copy_n(weights.data(), weights.size(), values(last_).begin());
  }

 private:
  struct Layer {
    Linear linear;
    ParameterBlock scale{};
  };

  struct Block {
    Layer layers[3];
    ParameterBlock alpha;
  };

  void validate() const {
    const PirateOptions& o = options_;
    checks::require_at_least("PirateNet: inputs", inputs_, 1);
    checks::require_at_least("PirateNet: outputs", outputs_, 1);
    checks::require(o.width >= 2 && o.width % 2 == 0, "PirateNet: width is ", o.width,
                    "; it must be positive and even, for as many sines as cosines");
    checks::require_at_least("PirateNet: blocks", o.blocks, 1);
    checks::require_positive("PirateNet: sigma", o.sigma);
    checks::require(std::abs(o.scale_mean) <= 10, "PirateNet: scale_mean is ", o.scale_mean,
                    "; it is a logarithm, and must be in [-10, 10]");
    checks::require_fraction("PirateNet: scale_deviation", o.scale_deviation);
    checks::require(o.inputs.size() == 0 || o.inputs.dimension() == inputs_,
                    "PirateNet: there are ", inputs_, " coordinates but the inputs are made from ",
                    o.inputs.dimension());
    if constexpr (requires { activation_.validate(); }) activation_.validate();
  }

  std::span<T> values(const ParameterBlock& block) {
    return this->parameters().values().subspan(block.offset, block.size());
  }

  Layer add_layer(const std::string& name, bool around_one, Random& random) {
    const int width = options_.width;
    Layer layer{add_linear(this->parameters(), name, {width, width}, options_.init, random)};
    if (!options_.factorized) return layer;
    layer.scale = this->parameters().add(name + ".scale", {width});
    const std::span<T> weights = values(layer.linear.weight), scales = values(layer.scale);
    for (Index i = 0; i < width; ++i) {
      const double mean = around_one ? 0 : options_.scale_mean;
      scales[i] = static_cast<T>(std::exp(mean + options_.scale_deviation * random.normal()));
      for (T& weight : weights.subspan(i * width, width)) weight /= scales[i];
    }
    return layer;
  }

  template <class G, Preconditioner Policy>
  Node apply(G& graph, const Layer& layer, Node x, Policy policy) const {
    Node z = graph.dense(layer.linear.weight, x, policy);
    if (options_.factorized) z = graph.scale(z, layer.scale);
    return graph.activate(activation_, graph.shift(z, layer.linear.bias));
  }

  /// The same network with the identity for its last layer.
  PirateNet hidden() const {
    PirateNet copy(inputs_, options_.width, activation_, options_);
    const std::span<T> to = copy.parameters().values();
    std::copy_n(this->parameters().values().begin(), last_.offset, to.begin());
    for (Index i = 0; i < copy.last_.size(); ++i) {
      to[last_.offset + i] = i % (options_.width + 1) == 0 ? 1 : 0;
    }
    return copy;
  }

  int inputs_, outputs_;
  A activation_;
  PirateOptions options_;
  ParameterBlock fourier_, last_;
  Layer u_, v_;
  std::vector<Block> blocks_;
};

}  // namespace pinnjet
