// Operations that multiply jets: activations and gates.
//
// If a = φ(z) as jets, then δa = φ′(z) δz as a product of jets. The forward pass leaves the jet
// φ′(z) in the place of z, so the adjoint of every activation is the same transposed product.
#pragma once

#include <pinnjet/nn/activation.hpp>
#include <pinnjet/nn/engine/program.hpp>

namespace pinnjet::detail {

template <class T, class P, class A>
struct ActivationKernel {
  static constexpr int count = parameter_count<A>;
  static constexpr int order = P::order;

  A activation;
  Block<T> in, out;
  Block<T> sensitivities;  // the jets ∂φ/∂θ_j (z), for one trainable θ_j after another
  const T* parameters;
  bool for_adjoint;

  template <class V>
  PINNJET_INLINE void run(Index row, Index point) const {
    const Jet<V, P> z = in.template jet<V, P>(row, point);
    Derivatives<V, order + 1> phi;
    if constexpr (count == 0) {
      phi = pinnjet::derivatives<order + 1>(activation, value(z));
    } else {
      Dual<V, count> theta[count];
      PINNJET_UNROLL
      for (int j = 0; j < count; ++j) theta[j] = Dual<V, count>::variable(parameters[j], j);
      const auto both = pinnjet::derivatives<order + 1>(activation, value(z), &theta[0]);
      PINNJET_UNROLL
      for (int j = count; j >= 0; --j) {  // ends on the values
        PINNJET_UNROLL
        for (int k = 0; k <= order + 1; ++k) phi[k] = both[k].component(j);
        if (j > 0 && for_adjoint) {
          sensitivities.set((j - 1) * in.rows + row, point, compose<order>(phi.values, z));
        }
      }
    }
    const Jet<V, P> slope = compose<order>(phi.values + 1, z);
    out.set(row, point, chain(phi[0], slope, z));
    if (for_adjoint) in.set(row, point, slope);
  }
};

/// factor ← the adjoint of (factor ·), applied to `adjoint`.
template <class T, class P>
struct TransposedProductKernel {
  Block<T> factor, adjoint;

  template <class V>
  PINNJET_INLINE void run(Index row, Index point) const {
    factor.set(row, point,
               transposed_product(factor.template jet<V, P>(row, point),
                                  adjoint.template jet<V, P>(row, point)));
  }
};

template <class P, class T, class B>
void pull_through(const Frame<T, B>& f, const Slot& factor, const Slot& adjoint) {
  f.backend.for_each_pack(f[factor].values(), TransposedProductKernel<T, P>{f[factor], f[adjoint]});
}

template <class T, class B, class P, class A>
class Activate final : public Operation<T, B> {
 public:
  Activate(const A& activation, Slot in, Slot out, Slot sensitivities, Index offset)
      : activation_(activation),
        in_(in),
        out_(out),
        sensitivities_(sensitivities),
        offset_(offset) {}

  void forward(const Frame<T, B>& f) const override {
    f.backend.for_each_pack(
        f[in_].values(), ActivationKernel<T, P, A>{activation_, f[in_], f[out_], f[sensitivities_],
                                                   f.parameters + offset_, f.gradient != nullptr});
  }

  void adjoint(const Frame<T, B>& f) const override {
    if constexpr (Trainable<A>) {
      for (int j = 0; j < parameter_count<A>; ++j) {
        f.add_dot(f[sensitivities_].slice(j * in_.rows, in_.rows), f[out_], offset_ + j);
      }
    }
    if (in_.trained) pull_through<P>(f, in_, out_);
  }

 private:
  A activation_;
  Slot in_, out_, sensitivities_;
  Index offset_;
};

/// out = a b. It also swaps a and b, since each is the other's slope.
template <class T, class P>
struct ProductKernel {
  Block<T> a, b, out;

  template <class V>
  PINNJET_INLINE void run(Index row, Index point) const {
    const Jet<V, P> first = a.template jet<V, P>(row, point);
    const Jet<V, P> second = b.template jet<V, P>(row, point);
    out.set(row, point, first * second);
    a.set(row, point, second);
    b.set(row, point, first);
  }
};

template <class T, class B, class P>
class Multiply final : public Operation<T, B> {
 public:
  Multiply(Slot a, Slot b, Slot out) : a_(a), b_(b), out_(out) {}

  void forward(const Frame<T, B>& f) const override {
    f.backend.for_each_pack(f[out_].values(), ProductKernel<T, P>{f[a_], f[b_], f[out_]});
  }

  void adjoint(const Frame<T, B>& f) const override {
    if (a_.trained) pull_through<P>(f, a_, out_);
    if (b_.trained) pull_through<P>(f, b_, out_);
  }

 private:
  Slot a_, b_, out_;
};

}  // namespace pinnjet::detail
