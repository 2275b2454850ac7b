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
