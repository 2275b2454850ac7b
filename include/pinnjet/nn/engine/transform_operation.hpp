// A user's function of the coordinates and a network's outputs, applied to their jets.
//
// Seeding the value of output j with a dual number gives the jets ∂v_k/∂u_j along with v. The
// adjoint is then a sum of transposed products, as for an activation.
#pragma once

#include <pinnjet/ad/functions.hpp>
#include <pinnjet/nn/engine/program.hpp>

#include <array>
#include <tuple>

namespace pinnjet::detail {

/// Users' functions take and return one thing as itself, and several as a std::array.
template <class V, std::size_t N>
PINNJET_INLINE const auto& one_or_many(const std::array<V, N>& items) {
  if constexpr (N == 1) {
    return items[0];
  } else {
    return items;
  }
}

template <class R>
inline constexpr int count_of = 1;
template <class V, std::size_t N>
inline constexpr int count_of<std::array<V, N>> = N;

template <class R>
PINNJET_INLINE const R& item(const R& one, int /*i*/) {
  return one;
}
template <class V, std::size_t N>
PINNJET_INLINE const V& item(const std::array<V, N>& many, int i) {
  return many[i];
}

/// A stored jet as one over S, a dual type, with no dual parts yet.
template <class S, class P, class T>
PINNJET_INLINE Jet<S, P> widened(const Block<T>& block, Index row, Index point) {
  Jet<S, P> result;
  PINNJET_UNROLL
  for (int c = 0; c < P::size; ++c) result.component(c) = *block.at(row, c * block.points + point);
  return result;
}

/// The `at` of an output transform. A coordinate that does not exist is NaN.
template <class T, class S, class P>
struct CoordinateJets {
  Block<T> block;
  Index point;

  PINNJET_INLINE Jet<S, P> operator[](int axis) const {
    return axis >= 0 && axis < block.rows ? widened<S, P>(block, axis, point) : Jet<S, P>(NAN);
  }
};

template <class T, class P, int Outputs, class F>
struct TransformKernel {
  using S = Dual<T, Outputs>;

  F function;
  Block<T> coordinates, outputs, slopes;

  PINNJET_HD void operator()(Index point) const {
    std::array<Jet<S, P>, Outputs> u;
    PINNJET_UNROLL
    for (int j = 0; j < Outputs; ++j) {
      u[j] = widened<S, P>(outputs, j, point);
      u[j].component(0).component(1 + j) = 1;
    }
    const auto v = function(CoordinateJets<T, S, P>{coordinates, point}, one_or_many(u));
    static_assert(count_of<std::remove_const_t<decltype(v)>> == Outputs,
                  "the transform must return one jet for each output: constrained<Outputs>(...)");
    PINNJET_UNROLL
    for (int k = 0; k < Outputs; ++k) {
      PINNJET_UNROLL
      for (int c = 0; c < P::size; ++c) {
        const Index column = c * outputs.points + point;
        const S& both = item(v, k).component(c);
        *outputs.at(k, column) = value(both);
        PINNJET_UNROLL
        for (int j = 0; j < Outputs; ++j)
          *slopes.at(k * Outputs + j, column) = both.component(1 + j);
      }
    }
  }
};

template <class T, class P, int Outputs>
struct TransformAdjointKernel {
  Block<T> outputs, slopes;

  template <class V>
  PINNJET_INLINE void run(Index /*row*/, Index point) const {
    Jet<V, P> adjoints[Outputs];
    PINNJET_UNROLL
    for (int k = 0; k < Outputs; ++k) {
      const Jet<V, P> adjoint = outputs.template jet<V, P>(k, point);
      PINNJET_UNROLL
      for (int j = 0; j < Outputs; ++j) {
        adjoints[j] +=
            transposed_product(slopes.template jet<V, P>(k * Outputs + j, point), adjoint);
      }
    }
    PINNJET_UNROLL
    for (int j = 0; j < Outputs; ++j) outputs.set(j, point, adjoints[j]);
  }
};

/// Works in place on `outputs`.
template <class T, class B, class P, int Outputs, class F>
class Transform final : public Operation<T, B> {
 public:
  Transform(const F& function, Slot coordinates, Slot outputs, Slot slopes)
      : function_(function), coordinates_(coordinates), outputs_(outputs), slopes_(slopes) {}

  void forward(const Frame<T, B>& f) const override {
    f.backend.for_each(
        f.workspace.points,
        TransformKernel<T, P, Outputs, F>{function_, f[coordinates_], f[outputs_], f[slopes_]});
  }

  void adjoint(const Frame<T, B>& f) const override {
    f.backend.for_each_pack(f[outputs_].slice(0, 1).values(),
                            TransformAdjointKernel<T, P, Outputs>{f[outputs_], f[slopes_]});
  }

 private:
  F function_;
  Slot coordinates_, outputs_, slopes_;
};

}  // namespace pinnjet::detail
