// The kernels that depend on the partials. Q is a set of them: plain, Combined or Tangent.
//
// If a = φ(z) as jets, then δa = φ′(z) δz as a product of jets. So a kernel leaves its slopes as
// jets, and every adjoint is the same transposed product.
#pragma once

#include <pinnjet/nn/activation.hpp>
#include <pinnjet/nn/engine/linear_kernels.hpp>
#include <pinnjet/nn/engine/operands.hpp>
#include <pinnjet/nn/engine/seeds.hpp>
#include <pinnjet/nn/inputs.hpp>

namespace pinnjet::detail {

/// Coordinates as jets.
template <class T, class Q>
struct SeedKernel {
  Seeds<PlainOf<Q>> seeds;

  template <class V>
  PINNJET_INLINE void run(const Operands<T>& on, Index row, Index point) const {
    on.template set<V, Q>(on.out, row, point, seeds.template jet<V>(on.tile, row, point));
  }
};

template <class T, class P>
struct FeatureKernel {
  const Feature* features;

  template <class V>
  PINNJET_INLINE void run(const Operands<T>& on, Index row, Index point) const {
    const Feature feature = features[row];
    auto z = feature.scale * on.template jet<V, P>(on.in, feature.axis, point) + feature.shift;
    if (feature.kind != Feature::linear) {
      const Pair<V> turn = sin_and_cos(value(z));
      const bool sine = feature.kind == Feature::sine;
      z = apply(harmonic_series<P::order>(sine ? turn.first : turn.second,
                                          sine ? turn.second : -turn.first, -1),
                z);
    }
    on.template set<V, P>(on.out, row, point, z);
  }
};

template <class T, class Q, class A>
struct ActivationKernel {
  static constexpr int count = parameter_count<A>;
  static constexpr int order = Q::order;
  static constexpr bool has_halves = FollowsFromSlope<A> && order > 0 && !is_tangent<Q>;

  A activation;

  template <class V>
  PINNJET_INLINE void run(const Operands<T>& on, Index row, Index point) const {
    using N = NumberFor<V, Q>;
    N in[stored_size<Q>];
    on.template read<V, Q>(on.in, row, point, in);
    if (on.bias != nullptr) in[0] += on.bias[row];
    auto z = unpack<Q>(on.mixing, in);
    Derivatives<N, order + 1> phi;
    if constexpr (count == 0) {
      phi = pinnjet::derivatives<order + 1>(activation, value(z));
    } else {
      Dual<N, count> theta[count];
      PINNJET_UNROLL
      for (int j = 0; j < count; ++j) {
        theta[j] = Dual<N, count>::variable(on.template parameter<V, Q>(j), j);
      }
      const auto both = with_parameters(value(z), &theta[0]);
      PINNJET_UNROLL
      for (int j = count; j >= 0; --j) {  // ends on the values
        PINNJET_UNROLL
        for (int k = 0; k <= order + 1; ++k) phi[k] = both[k].component(j);
        if (j > 0 && on.linearise) {
          on.template set<V, Q>(on.out, j * on.out.rows + row, point,
                                compose<order>(phi.values, z));
        }
      }
    }
    chain<V>(on, row, point, phi, in);
  }

  /// The same in two halves, between which φ and φ′ wait in the places of the values.
  template <class V>
  PINNJET_INLINE void begin(const Operands<T>& on, Index row, Index point) const {
    V z = load<V>(on.in.at(row, point));
    if (on.bias != nullptr) z += on.bias[row];
    Derivatives<V, 1> phi = pinnjet::derivatives<1>(activation, z);
    store(on.out.at(row, point), phi[0]);
    store(on.in.at(row, point), phi[1]);
  }

  template <class V>
  PINNJET_INLINE void finish(const Operands<T>& on, Index row, Index point) const {
    V in[stored_size<Q>];
    on.template read<V, Q>(on.in, row, point, in);
    const V phi = load<V>(on.out.at(row, point));
    chain<V, 1>(on, row, point, activation.template from_slope<order + 1>(phi, in[0]), in);
  }

  /// Writes the jets φ(z) and φ′(z), from component `First` on. It does not read z's value.
  template <class V, int First = 0, class N>
  PINNJET_INLINE void chain(const Operands<T>& on, Index row, Index point,
                            const Derivatives<N, order + 1>& phi, const N* z) const {
    N slope[stored_size<Q>], out[stored_size<Q>];
    slope[0] = phi[1];
    if constexpr (order > 0) {
      stored_chain<Q>(on.mixing, phi[1],
                      compose<order - 1>(phi.values + 2, unpack<Q>(on.mixing, z)), z, slope);
    }
    stored_chain<Q>(on.mixing, phi[0], unpack<Q>(on.mixing, slope), z, out);
    on.template write<V, Q, First>(on.out, row, point, out);
    if (on.linearise) on.template write<V, Q, First>(on.in, row, point, slope);
  }

  /// An activation takes a plain z, so the change of z enters through one more derivative.
  template <class N, class W>
  PINNJET_INLINE auto with_parameters(const N& z, const W* theta) const {
    if constexpr (is_tangent<Q>) {
      auto phi = pinnjet::derivatives<order + 2>(activation, value(z), theta);
      for (int k = 0; k <= order + 1; ++k) phi[k] += phi[k + 1] * (z - value(z));
      return phi;
    } else {
      return pinnjet::derivatives<order + 1>(activation, z, theta);
    }
  }
};

/// out = a b. It also swaps a and b, since each is the other's slope.
template <class T, class Q>
struct ProductKernel {
  template <class V>
  PINNJET_INLINE void run(const Operands<T>& on, Index row, Index point) const {
    const auto a = on.template jet<V, Q>(on.in, row, point);
    const auto b = on.template jet<V, Q>(on.other, row, point);
    on.template set<V, Q>(on.out, row, point, a * b);
    on.template set<V, Q>(on.in, row, point, b);
    on.template set<V, Q>(on.other, row, point, a);
  }
};

/// A user's function of the coordinates, in `other`, and of a network's outputs. A dual part on
/// the value of output j gives the jets ∂v_k/∂u_j along with v.
template <class T, class Q, int Outputs, class F>
struct TransformKernel {
  using S = Dual<NumberFor<T, Q>, Outputs>;
  using Seeded = Jet<S, PlainOf<Q>>;

  using Plain = Jet<T, PlainOf<Q>>;

  /// The function's `at`. A coordinate that does not exist is NaN.
  struct Coordinates {
    const TransformKernel& kernel;
    const Operands<T>& on;
    Index point;

    PINNJET_INLINE int dimension() const {
      return is_unseeded() ? kernel.dimension : static_cast<int>(on.other.rows);
    }

    PINNJET_INLINE Seeded operator[](int axis) const {
      if (axis < 0 || axis >= dimension()) return NAN;
      if (is_unseeded()) return widen(kernel.seeds.template jet<T>(on.tile, axis, point));
      return on.template jet<T, Q, S>(on.other, axis, point);
    }

    /// The sum of the squared coordinates from `first` on.
    PINNJET_INLINE Seeded squared_norm(int first = 0) const {
      Seeded sum = 0;
      const int exact = is_unseeded() ? kernel.exact_axes : dimension();
      for (int axis = first; axis < exact; ++axis) sum += (*this)[axis] * (*this)[axis];
      if (!is_unseeded()) return sum;
      // Of the other coordinates, only those that a direction lies along have derivatives.
      for (int k = 0; k < random_directions<Q>; ++k) {
        bool is_new = column(k) >= exact && column(k) >= first;
        for (int earlier = 0; earlier < k; ++earlier)
          is_new = is_new && column(earlier) != column(k);
        if (!is_new) continue;
        const Plain x = kernel.seeds.template jet<T>(on.tile, column(k), point);
        sum += widen(x * x);
      }
      sum.component(0) = sum_of_squares(first);
      return sum;
    }

   private:
    PINNJET_INLINE bool is_unseeded() const { return leaves_unmade<Q> && on.other.rows == 0; }
    PINNJET_INLINE int column(int k) const {
      return static_cast<int>(*on.tile.at(kernel.seeds.directions.column(k), point));
    }
    PINNJET_INLINE T sum_of_squares(int axis) const {
      const auto at = [&](int a) { return on.tile.at(kernel.seeds.coordinates + a, point); };
      const auto square = [&](int a) { return *at(a) * *at(a); };
      T sum = 0;
      for (; axis + 4 <= dimension(); axis += 4)  // so that fewer sums wait for one another
        sum += (square(axis) + square(axis + 1)) + (square(axis + 2) + square(axis + 3));
      for (; axis < dimension(); ++axis) sum += square(axis);
      return sum;
    }
    PINNJET_INLINE static Seeded widen(const Plain& jet) {
      Seeded wide;
      PINNJET_UNROLL
      for (int c = 0; c < Q::size; ++c) wide.component(c) = jet.component(c);
      return wide;
    }
  };

  F function;
  // Without `other`, it makes the jets of the coordinates itself.
  Seeds<PlainOf<Q>> seeds{};
  int dimension = 0, exact_axes = 0;

  PINNJET_HD void operator()(const Operands<T>& on, Index point) const {
    std::array<Seeded, Outputs> u;
    PINNJET_UNROLL
    for (int j = 0; j < Outputs; ++j) {
      u[j] = on.template jet<T, Q, S>(on.in, j, point);
      u[j].component(0).component(1 + j) = 1;
    }
    const auto v = function(Coordinates{*this, on, point}, one_or_many(u));
    static_assert(count_of<std::remove_const_t<decltype(v)>> == Outputs,
                  "the transform must return one jet for each output: constrained<Outputs>(...)");
    PINNJET_UNROLL
    for (int row = 0; row < Outputs * (1 + Outputs); ++row) {  // v, then its slopes in each u_j
      Jet<NumberFor<T, Q>, PlainOf<Q>> part;
      PINNJET_UNROLL
      for (int c = 0; c < Q::size; ++c) {
        part.component(c) = item(v, row % Outputs).component(c).component(row / Outputs);
      }
      on.template set<T, Q>(on.out, row, point, part);
    }
  }
};

/// Whether a reverse sweep may share one adjoint among several highest partials.
template <class Q>
inline constexpr bool can_collapse =
    !is_tangent<Q> && stored_size<Q> >= row_layout<PlainOf<Q>>.lower + 2;

/// `Op::push`, `Op::pull` or `Op::collapsed_pull`.
template <class T, class Q, Op How>
struct SlopeKernel {
  static constexpr int size = stored_size<Q>;
  static constexpr int shared = How == Op::collapsed_pull ? row_layout<PlainOf<Q>>.lower : size;
  static constexpr int written = shared < size ? shared + 1 : size;

  template <class V>
  PINNJET_INLINE void run(const Operands<T>& on, Index row, Index point) const {
    V out[size];
    product(on, row, row, point, out);
    write(on, row, point, out);
  }

  template <class V>
  PINNJET_INLINE static void product(const Operands<T>& on, Index row, Index slope_row, Index point,
                                     V* out) {
    const Index points = on.in.points;
    V slope[size], in[size];
    PINNJET_UNROLL
    for (int c = 0; c < size; ++c) {
      slope[c] = load_once<V>(on.other.at(slope_row, c * on.other.points + point));
      in[c] = load_once<V>(on.in.at(row, (c < shared ? c : shared) * points + point));
      if (c >= shared) in[c] *= load<V>(on.factors + c * points + point);
    }
    stored_product<Q, How != Op::push>(on.mixing, slope, in, out);
    if constexpr (shared < size) {
      out[shared] = slope[0] * load<V>(on.in.at(row, shared * points + point));
    }
  }

  template <class V>
  PINNJET_INLINE static void write(const Operands<T>& on, Index row, Index point, const V* out) {
    PINNJET_UNROLL
    for (int c = 0; c < written; ++c) {
      give(on.out.at(row, c * on.in.points + point), out[c], on.add);
    }
  }
};

}  // namespace pinnjet::detail
