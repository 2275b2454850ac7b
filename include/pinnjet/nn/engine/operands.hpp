// What a compiled kernel sees of a step.
#pragma once

#include <pinnjet/backend/backend.hpp>
#include <pinnjet/nn/engine/highest.hpp>
#include <pinnjet/nn/engine/plan.hpp>

#include <array>

namespace pinnjet::detail {

/// A kernel for Tangent<P> works on dual numbers, whose second part is a change.
template <class V, class Q>
using NumberFor = std::conditional_t<is_tangent<Q>, Dual<V>, V>;

template <class Q>
using WithoutChanges = std::conditional_t<is_tangent<Q>, PlainOf<Q>, Q>;

template <class T>
struct Operands {
  Block<T> out{}, in{}, other{};
  Block<const T> tile{};          // coordinates, then whatever else is known at each point
  const T* parameters = nullptr;  // the step's own, or else all
  const T* bias = nullptr;
  T* factors = nullptr;                          // the c_k of a collapsed sweep
  const T* mixing = nullptr;                     // see `unpack`
  double* record = nullptr;                      // where a residual reports
  Index entry_change = 0, parameter_change = 0;  // from a number to its change
  bool add = false;
  bool linearise = false;  // whether to store slopes

  template <class V, class Q>
  PINNJET_INLINE NumberFor<V, Q> get(const T* from) const {
    NumberFor<V, Q> number = load<V>(from);
    if constexpr (is_tangent<Q>) number.component(1) = load<V>(from + entry_change);
    return number;
  }

  template <class V, class Q>
  PINNJET_INLINE void put(T* to, const NumberFor<V, Q>& number) const {
    if constexpr (is_tangent<Q>) {
      store(to, number.component(0));
      store(to + entry_change, number.component(1));
    } else {
      store(to, number);
    }
  }

  template <class V, class Q>
  PINNJET_INLINE NumberFor<V, Q> parameter(Index i) const {
    NumberFor<V, Q> number = V(parameters[i]);
    if constexpr (is_tangent<Q>) number.component(1) = parameters[i + parameter_change];
    return number;
  }

  /// A jet as it is stored. S is a NumberFor<V, Q>, or a dual type over it with no dual parts yet.
  template <class V, class Q, class S>
  PINNJET_INLINE void read(const Block<T>& block, Index row, Index point, S* stored) const {
    PINNJET_UNROLL
    for (int c = 0; c < stored_size<Q>; ++c)
      stored[c] = get<V, Q>(block.at(row, c * block.points + point));
  }

  template <class V, class Q, int First = 0>
  PINNJET_INLINE void write(const Block<T>& block, Index row, Index point,
                            const NumberFor<V, Q>* stored) const {
    PINNJET_UNROLL
    for (int c = First; c < stored_size<Q>; ++c)
      put<V, Q>(block.at(row, c * block.points + point), stored[c]);
  }

  template <class V, class Q, class S = NumberFor<V, Q>>
  PINNJET_INLINE Jet<S, PlainOf<Q>> jet(const Block<T>& block, Index row, Index point) const {
    S stored[stored_size<Q>];
    read<V, Q>(block, row, point, stored);
    return unpack<Q>(mixing, stored);
  }

  template <class V, class Q>
  PINNJET_INLINE void set(const Block<T>& block, Index row, Index point,
                          const Jet<NumberFor<V, Q>, PlainOf<Q>>& jet, bool adjoint = false) const {
    NumberFor<V, Q> stored[stored_size<Q>];
    pack<Q>(mixing, jet, stored, adjoint);
    write<V, Q>(block, row, point, stored);
  }
};

/// A kernel with its operands, as a backend's loops take it. The kernel has either
/// `run<V>(operands, row, point)`, for each row of `out`, or `operator()(operands, point)`.
template <class T, class K>
struct Bound {
  K kernel;
  Operands<T> on;

  template <class V>
  PINNJET_INLINE void run(Index row, Index point) const {
    kernel.template run<V>(on, row, point);
  }
  PINNJET_HD void operator()(Index point) const { kernel(on, point); }

  /// If so, `begin` and then `finish` do what `run` does.
  static constexpr bool has_halves = requires { requires K::has_halves; };
  template <class V>
  PINNJET_INLINE void begin(Index row, Index point) const {
    kernel.template begin<V>(on, row, point);
  }
  template <class V>
  PINNJET_INLINE void finish(Index row, Index point) const {
    kernel.template finish<V>(on, row, point);
  }
};

template <class T, class B, class K>
struct KernelOn final : Kernel {
  explicit KernelOn(const K& code) : kernel(code) {}

  void launch(void* backend, const void* operands) const override {
    const Operands<T>& on = *static_cast<const Operands<T>*>(operands);
    if constexpr (requires { requires K::is_staged && B::steps_in_flight == 1; }) {
      kernel.template run_staged<B::template granule<T>>(on);
    } else if constexpr (requires { &K::operator(); }) {
      static_cast<B*>(backend)->for_each(on.out.points, Bound<T, K>{kernel, on});
    } else {
      static_cast<B*>(backend)->for_each_pack(on.out.values(), Bound<T, K>{kernel, on});
    }
  }

  K kernel;
};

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

}  // namespace pinnjet::detail
