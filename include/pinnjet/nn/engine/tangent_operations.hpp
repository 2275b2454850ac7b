// The tangent pass: the forward and reverse sweeps again, on dual numbers whose second part is the
// change along one direction of the parameters. The change of the gradient is the Hessian times
// that direction (Pearlmutter, 1994).
//
// A row holds the jet's components and then their changes. Linear operations need not know.
#pragma once

#include <pinnjet/nn/graph.hpp>

#include <utility>

namespace pinnjet::detail {

/// The values (0) or the changes (1) of a block of the tangent pass.
template <class T>
PINNJET_INLINE Block<T> half(const Block<T>& block, int which) {
  return {block.at(0, which * block.columns() / 2), block.rows, block.points, block.components / 2,
          block.stride};
}

template <class V, class P, class T>
PINNJET_INLINE Jet<Dual<V>, P> load_both(const Block<T>& block, Index row, Index point) {
  Jet<Dual<V>, P> jet;
  PINNJET_UNROLL
  for (int c = 0; c < 2 * P::size; ++c) {
    jet.component(c % P::size).component(c / P::size) =
        load<V>(block.at(row, c * block.points + point));
  }
  return jet;
}

template <class V, class P, class T>
PINNJET_INLINE void store_both(const Block<T>& block, Index row, Index point,
                               const Jet<Dual<V>, P>& jet) {
  PINNJET_UNROLL
  for (int c = 0; c < 2 * P::size; ++c) {
    store(block.at(row, c * block.points + point),
          jet.component(c % P::size).component(c / P::size));
  }
}

/// A stored jet as one over a dual type S, with no dual parts of that type yet.
template <class S, class P, class T>
PINNJET_INLINE Jet<S, P> widened_both(const Block<T>& block, Index row, Index point) {
  const Jet<Dual<T>, P> both = load_both<T, P>(block, row, point);
  Jet<S, P> result;
  PINNJET_UNROLL
  for (int c = 0; c < P::size; ++c) result.component(c).component(0) = both.component(c);
  return result;
}

template <class V>
PINNJET_INLINE Dual<V> changing(const V& value, const V& change) {
  Dual<V> result(value);
  result.component(1) = change;
  return result;
}

/// An operation on the coordinates alone, whose result does not change. Its last argument is `out`.
template <class T, class B, class Plain>
class Unchanging : public Operation<T, B> {
 public:
  template <class First, class Second>
  Unchanging(First&& first, const Second& second, Slot out)
      : plain_(std::forward<First>(first), second, out), out_(out) {}

  void forward(const Frame<T, B>& f) const override {
    plain_.forward(f);
    const Block<T> changes = half(f[out_], 1);
    f.backend.for_each_pack(changes, Blend<T>{half(f[out_], 0), changes, 0, 0});
  }

 private:
  Plain plain_;
  Slot out_;
};

template <class T, class B, class P>
class Seed<T, B, Tangent<P>> final : public Unchanging<T, B, Seed<T, B, P>> {
  using Unchanging<T, B, Seed<T, B, P>>::Unchanging;
};

template <class T, class B, class P>
class Embed<T, B, Tangent<P>> final : public Unchanging<T, B, Embed<T, B, P>> {
  using Unchanging<T, B, Embed<T, B, P>>::Unchanging;
};

/// `spare` holds the products with the change of W.
template <class T, class B>
class TangentDense final : public Operation<T, B> {
  using Weights = typename B::template Weights<T>;

 public:
  TangentDense(Slot in, Slot out, Slot spare, const Weights& weights, const Weights& change,
               Index weight_offset, Index bias_offset)
      : in_(in),
        out_(out),
        spare_(spare),
        weights_(weights),
        change_(change),
        weight_(weight_offset),
        bias_(bias_offset) {}

  void forward(const Frame<T, B>& f) const override {
    const Block<T> extra = half(f[spare_].slice(0, out_.rows), 0);
    f.backend.multiply(weights_, f[in_], f[out_]);
    f.backend.multiply(change_, half(f[in_], 0), extra);
    f.backend.for_each_pack(extra, Blend<T>{extra, half(f[out_], 1), 1, 1});
    for (const int which : {0, 1}) {
      const Block<T> out = half(f[out_], which);
      f.backend.for_each_pack(out.values(),
                              AddBias<T>{out, f.parameters + which * f.changes + bias_});
    }
  }

  void adjoint(const Frame<T, B>& f) const override {
    for (const int which : {0, 1}) {
      f.add_row_sums(half(f[out_], which).values(), which * f.changes + bias_);
      f.add_outer(half(f[out_], which), half(f[in_], 0), which * f.changes + weight_);
    }
    f.add_outer(half(f[out_], 0), half(f[in_], 1), f.changes + weight_);
    if (!in_.trained) return;
    const Block<T> extra = half(f[spare_].slice(0, in_.rows), 0);
    f.backend.multiply_transposed(weights_, f[out_], f[in_]);
    f.backend.multiply_transposed(change_, half(f[out_], 0), extra);
    f.backend.for_each_pack(extra, Blend<T>{extra, half(f[in_], 1), 1, 1});
  }

 private:
  Slot in_, out_, spare_;
  const Weights &weights_, &change_;
  Index weight_, bias_;
};

template <class T, class P, class A>
struct ActivationKernel<T, Tangent<P>, A> {
  static constexpr int count = parameter_count<A>;
  static constexpr int order = P::order;

  A activation;
  Block<T> in, out, sensitivities;
  const T* parameters;
  Index changes;

  template <class V>
  PINNJET_INLINE void run(Index row, Index point) const {
    const Jet<Dual<V>, P> z = load_both<V, P>(in, row, point);
    Derivatives<Dual<V>, order + 1> phi;
    if constexpr (count == 0) {
      phi = pinnjet::derivatives<order + 1>(activation, value(z));
    } else {
      using W = Dual<Dual<V>, count>;
      W theta[count];
      for (int j = 0; j < count; ++j) {
        theta[j] = W::variable(changing<V>(parameters[j], parameters[changes + j]), j);
      }
      const auto all = pinnjet::derivatives<order + 2>(activation, value(value(z)), &theta[0]);
      for (int j = count; j >= 0; --j) {  // ends on the values
        for (int k = 0; k <= order + 1; ++k) {
          phi[k] = all[k].component(j);
          phi[k].component(1) += value(all[k + 1].component(j)) * value(z).component(1);
        }
        if (j > 0)
          store_both(sensitivities, (j - 1) * in.rows + row, point, compose<order>(phi.values, z));
      }
    }
    const Jet<Dual<V>, P> slope = compose<order>(phi.values + 1, z);
    store_both(out, row, point, chain(phi[0], slope, z));
    store_both(in, row, point, slope);
  }
};

template <class T, class P>
struct TransposedProductKernel<T, Tangent<P>> {
  Block<T> factor, adjoint;

  template <class V>
  PINNJET_INLINE void run(Index row, Index point) const {
    store_both(factor, row, point,
               transposed_product(load_both<V, P>(factor, row, point),
                                  load_both<V, P>(adjoint, row, point)));
  }
};

template <class T, class B, class P, class A>
class Activate<T, B, Tangent<P>, A> final : public Operation<T, B> {
 public:
  Activate(const A& activation, Slot in, Slot out, Slot sensitivities, Index offset)
      : activation_(activation),
        in_(in),
        out_(out),
        sensitivities_(sensitivities),
        offset_(offset) {}

  void forward(const Frame<T, B>& f) const override {
    f.backend.for_each_pack(f[in_].values(), ActivationKernel<T, Tangent<P>, A>{
                                                 activation_, f[in_], f[out_], f[sensitivities_],
                                                 f.parameters + offset_, f.changes});
  }

  void adjoint(const Frame<T, B>& f) const override {
    for (int j = 0; j < parameter_count<A>; ++j) {
      const Block<T> own = f[sensitivities_].slice(j * in_.rows, in_.rows);
      f.add_dot(half(own, 1), half(f[out_], 0), f.changes + offset_ + j);
      f.add_dot(half(own, 0), half(f[out_], 1), f.changes + offset_ + j);
    }
    if (in_.trained) pull_through<Tangent<P>>(f, in_, out_);
  }

 private:
  A activation_;
  Slot in_, out_, sensitivities_;
  Index offset_;
};

template <class T, class P>
struct ProductKernel<T, Tangent<P>> {
  Block<T> a, b, out;

  template <class V>
  PINNJET_INLINE void run(Index row, Index point) const {
    const Jet<Dual<V>, P> first = load_both<V, P>(a, row, point);
    const Jet<Dual<V>, P> second = load_both<V, P>(b, row, point);
    store_both(out, row, point, first * second);
    store_both(a, row, point, second);
    store_both(b, row, point, first);
  }
};

template <class T, class P, int Outputs, class F>
struct TransformKernel<T, Tangent<P>, Outputs, F> {
  using S = Dual<Dual<T>, Outputs>;

  F function;
  Block<T> coordinates, outputs, slopes;

  PINNJET_HD void operator()(Index point) const {
    std::array<Jet<S, P>, Outputs> u;
    for (int j = 0; j < Outputs; ++j) {
      u[j] = widened_both<S, P>(outputs, j, point);
      u[j].component(0).component(1 + j) = 1;
    }
    const auto v = function(CoordinateJets<T, S, P>{coordinates, point}, one_or_many(u));
    for (int k = 0; k < Outputs; ++k) {
      for (int j = 0; j <= Outputs; ++j) {
        Jet<Dual<T>, P> part;
        for (int c = 0; c < P::size; ++c) part.component(c) = item(v, k).component(c).component(j);
        store_both(j == 0 ? outputs : slopes, j == 0 ? k : k * Outputs + j - 1, point, part);
      }
    }
  }
};

template <class T, class P, int Outputs>
struct TransformAdjointKernel<T, Tangent<P>, Outputs> {
  Block<T> outputs, slopes;

  template <class V>
  PINNJET_INLINE void run(Index /*row*/, Index point) const {
    Jet<Dual<V>, P> adjoints[Outputs];
    for (int k = 0; k < Outputs; ++k) {
      const Jet<Dual<V>, P> adjoint = load_both<V, P>(outputs, k, point);
      for (int j = 0; j < Outputs; ++j) {
        adjoints[j] += transposed_product(load_both<V, P>(slopes, k * Outputs + j, point), adjoint);
      }
    }
    for (int j = 0; j < Outputs; ++j) store_both(outputs, j, point, adjoints[j]);
  }
};

}  // namespace pinnjet::detail
