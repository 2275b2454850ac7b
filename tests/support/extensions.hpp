// The worked examples of docs/extending.md, which a test keeps equal to this text.
#pragma once

#include "support/backend.hpp"

namespace extensions {

/// Steps along the gradient, over the root of its running mean square.
struct RmsProp {
  double rate = 1e-3;
  double memory = 0.99;

  static constexpr const char* name = "RMSProp";

  template <class Array>
  class Rule {
   public:
    Rule(const RmsProp& settings, const pj::ParameterBlock& /*block*/, const Array& x)
        : s_(settings), square_(x.zeros()) {}

    void update(Array& x, const Array& gradient, pj::Index /*taken*/) {
      square_ = s_.memory * square_ + (1 - s_.memory) * gradient * gradient;
      x -= s_.rate * gradient / (sqrt(square_) + 1e-8);
    }

    void visit(const pj::StateVisitor& visitor) { square_.visit(visitor, "square"); }

   private:
    const RmsProp& s_;
    Array square_;
  };

  auto start(pj::ObjectiveFunction auto& objective) const {
    return pj::blockwise<Rule>(*this, objective);
  }
};

/// x ← x + α tanh(W x + b), twice. Each α is trained, and starts at 0.
template <class T, pj::Backend B>
class GatedResidual : public pj::NetworkBase<GatedResidual<T, B>, T, B> {
 public:
  GatedResidual(int inputs, int width) : inputs_(inputs) {
    pj::Parameters<T>& all = this->parameters();
    pj::Random random(0);
    first_ = pj::add_linear(all, "first", {inputs, width}, pj::XavierNormal{}, random);
    for (const std::string name : {"a", "b"}) {
      layers_.push_back(pj::add_linear(all, name, {width, width}, pj::XavierNormal{}, random));
      alphas_.push_back(all.add(name + ".alpha", {1}));
    }
    last_ = pj::add_linear(all, "last", {width, 1}, pj::XavierNormal{}, random);
  }

  int inputs() const { return inputs_; }
  int outputs() const { return 1; }
  std::string name() const { return "gated residual"; }

  template <pj::PartialSet P>
  pj::Node build(pj::Graph<T, B, P>& graph, pj::Node coordinates) const {
    pj::Node x = graph.dense(first_, coordinates);
    for (std::size_t k = 0; k < layers_.size(); ++k) {
      const pj::Node h = graph.activate(pj::Tanh{}, graph.dense(layers_[k], x));
      x = graph.add(graph.scale(h, alphas_[k]), x);
    }
    return graph.dense(last_, x);
  }

 private:
  int inputs_;
  pj::Linear first_, last_;
  std::vector<pj::Linear> layers_;
  std::vector<pj::ParameterBlock> alphas_;
};

/// Favours the points whose loss is above a running mean over all points.
struct AboveAverage {
  double boost = 4;
  double average = 0;

  void update(const pj::PointLosses& at, pj::Vector& factors) {
    average = at.step == 0 ? at.losses.mean() : 0.9 * average + 0.1 * at.losses.mean();
    for (pj::Index i = 0; i < factors.size(); ++i) factors[i] = at.losses[i] > average ? boost : 1;
  }

  void visit(const pj::StateVisitor& visitor) { visitor.scalar("average", average); }
};

}  // namespace extensions
