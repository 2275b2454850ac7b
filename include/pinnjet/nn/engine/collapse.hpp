// The reverse sweep with one adjoint for all highest partials.
//
// A partial is highest if no other contains it. An activation only multiplies such a component by
// φ′(z), and a layer by W. So if their adjoints start as multiples c_k g of one vector, they stay
// so: the sweep carries g alone, and a gradient takes one product with Σ c_k a_k.
#pragma once

#include <pinnjet/nn/engine/linear_kernels.hpp>
#include <pinnjet/nn/engine/plan.hpp>

namespace pinnjet::detail {

PINNJET_ONCE Steps collapsed(const Plan& plan, const Steps& back, Slot seeds, Slot factors) {
  const auto narrow = [&](Slot& slot) {
    if (slot.components == plan.components) slot.components = plan.lower + 1;
  };
  Steps fewer{{Op::collapse, seeds, seeds, factors}};
  for (Step s : back) {
    narrow(s.in);
    narrow(s.out);
    if (s.op == Op::pull) s.op = Op::collapsed_pull;
    if (s.op == Op::paired) ++s.table;
    if (s.op == Op::outer || s.op == Op::contract) {
      fewer.push_back({Op::fold, s.other, s.other, factors});
      narrow(s.other);
    }
    fewer.push_back(s);
  }
  return fewer;
}

/// At each point, at most one row of `seeds` may have highest partials that are not zero.
template <class T>
struct Collapse {
  Block<T> seeds;
  T* factors;
  Index first;  // the column where the highest partials start

  template <class V>
  PINNJET_INLINE void run(Index /*row*/, Index point) const {
    for (Index row = 0; row < seeds.rows; ++row) {
      V g = T(0);
      for (Index column = first + point; column < seeds.columns(); column += seeds.points) {
        const V seed = load<V>(seeds.at(row, column));
        give(factors + column, seed, row > 0);
        g = select(seed == V(T(0)), g, V(T(1)));
      }
      store(seeds.at(row, first + point), g);
    }
  }

  /// How many rows have some at a point.
  PINNJET_HD int rank(Index point) const {
    int count = 0;
    for (Index row = 0; row < seeds.rows; ++row) {
      bool any = false;
      for (Index column = first + point; column < seeds.columns(); column += seeds.points) {
        any = any || *seeds.at(row, column) != 0;
      }
      count += any ? 1 : 0;
    }
    return count;
  }
};

/// Σ c_k a_k, in the place of the first of the highest partials.
template <class T>
PINNJET_INLINE Contract<T> fold(Block<T> jets, T* factors, Index lower) {
  jets.data += lower * jets.points;
  jets.components -= lower;
  return {jets.values(), jets, {factors + lower * jets.points, jets.rows, jets.points}, false};
}

}  // namespace pinnjet::detail
