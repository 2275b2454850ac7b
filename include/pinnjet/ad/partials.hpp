// Sets of partial derivatives, and the multiplication tables that follow from them.
//
// A partial is a sorted list of axes: u_xxt is (x, x, t). Leibniz's rule hands each axis of the
// list to one factor or the other, in every possible way:
//
//   (f g)_xt = f g_xt + f_x g_t + f_t g_x + f_xt g.
//
// The chain rule is the same rule with the first axis always handed to the second factor, because
// φ(z)_x = φ′(z) z_x. Both tables are made here, at compile time.
#pragma once

#include <pinnjet/core/config.hpp>

#include <cstdint>
#include <type_traits>
#include <utility>

namespace pinnjet {

/// In place of an axis: the direction of the outward normal, as in `D<normal>`.
inline constexpr int normal = 127;

namespace detail {

inline constexpr int max_order = 10;

/// One component of a jet: a partial derivative, or a sum of pure second derivatives.
struct Partial {
  int order = 0;
  int axes[max_order] = {};
  std::uint64_t summed[2] = {};  // one bit per axis of a Laplacian

  constexpr bool sums(int axis) const { return (summed[axis / 64] >> axis % 64 & 1) != 0; }
  constexpr bool is_sum() const { return (summed[0] | summed[1]) != 0; }

  constexpr Partial with(int axis) const {
    Partial result = *this;
    int i = result.order++;
    for (; i > 0 && axes[i - 1] > axis; --i) result.axes[i] = axes[i - 1];
    result.axes[i] = axis;
    return result;
  }

  /// The axes at the positions that `mask` marks.
  constexpr Partial subset(unsigned mask) const {
    Partial result;
    for (int i = 0; i < order; ++i) {
      if ((mask >> i & 1) != 0) result.axes[result.order++] = axes[i];
    }
    return result;
  }

  /// Orders by order, then partials before sums, then by axes.
  constexpr int compare(const Partial& other) const {
    if (order != other.order) return order - other.order;
    for (int i = 0; i < 2; ++i) {
      if (summed[i] != other.summed[i]) return summed[i] < other.summed[i] ? -1 : 1;
    }
    for (int i = 0; i < order; ++i) {
      if (axes[i] != other.axes[i]) return axes[i] - other.axes[i];
    }
    return 0;
  }
};

/// Calls `visit(left, right, count)` for each way to share `whole` between two factors.
template <class Visit>
constexpr void for_each_split(const Partial& whole, bool chain, Visit visit) {
  if (whole.is_sum()) {  // Δ(f g) = f Δg + 2 ∇f·∇g + Δf g, and Δφ(z) = φ′ Δz + ∇φ′·∇z
    visit(Partial{}, whole, 1);
    for (int axis = 0; axis < normal; ++axis) {
      if (whole.sums(axis)) visit(Partial{}.with(axis), Partial{}.with(axis), chain ? 1 : 2);
    }
    if (!chain) visit(whole, Partial{}, 1);
  } else if (!chain || whole.order > 0) {
    for (unsigned mask = 0; mask < 1U << whole.order; mask += chain ? 2 : 1) {
      visit(whole.subset(mask), whole.subset(~mask), 1);
    }
  }
}

/// The sorted components that a list of requests implies; the value comes first.
template <int Capacity>
struct Components {
  Partial items[Capacity] = {};
  int size = 1;

  constexpr int find(const Partial& wanted) const {
    for (int i = 0; i < size; ++i) {
      if (items[i].compare(wanted) == 0) return i;
    }
    return -1;
  }

  constexpr Components& close_over(const Partial& request) {
    for_each_split(request, false, [&](const Partial& part, const Partial& /*rest*/, int /*n*/) {
      if (find(part) >= 0) return;
      int i = size++;
      for (; items[i - 1].compare(part) > 0; --i) items[i] = items[i - 1];
      items[i] = part;
    });
    return *this;
  }
};

template <class Request>
concept DerivativeRequest = std::is_same_v<decltype(Request::partial), const Partial>;

}  // namespace detail

/// One partial derivative: `D<x, x, t>` is u_xxt.
template <int... Axes>
struct D {
  static_assert(sizeof...(Axes) <= detail::max_order, "derivatives go up to order 10");
  static_assert(((Axes >= 0 && Axes <= normal) && ...), "an axis is 0 to 126, or pinnjet::normal");
  static constexpr int splits = 1 << sizeof...(Axes);
  static constexpr detail::Partial partial = [] {
    detail::Partial result;
    ((result = result.with(Axes)), ...);
    return result;
  }();
};

/// The sum of the second derivatives along `Axes`, carried as one component.
template <int... Axes>
struct Laplacian {
  static_assert(sizeof...(Axes) > 0, "name the axes, or use FullLaplacian<dimension>");
  static_assert(((Axes >= 0 && Axes < normal) && ...), "an axis is 0 to 126");
  static constexpr int splits = sizeof...(Axes) + 2;
  static constexpr detail::Partial partial = [] {
    detail::Partial result{.order = 2};
    ((result.summed[Axes / 64] |= std::uint64_t{1} << Axes % 64), ...);
    return result;
  }();
};

namespace detail {

/// In a set that has random directions, they take the place of the axes from here on.
inline constexpr int first_random_axis = 95;

template <int First, int... Offsets>
Laplacian<First + Offsets...> laplacian_from(std::integer_sequence<int, Offsets...>);
template <int First, int Count>
using LaplacianOver = decltype(laplacian_from<First>(std::make_integer_sequence<int, Count>{}));

}  // namespace detail

/// An estimate of the Laplacian, in any number of dimensions, from K random directions. A residual
/// that needs one makes its term with `stochastic`.
template <int K>
requires(K >= 1 && K <= 16) struct RandomLaplacian
    : detail::LaplacianOver<detail::first_random_axis, K> {
  static constexpr int directions = K;
};

/// The derivatives that a jet carries: the value, the requests, and all that they rest on.
template <detail::DerivativeRequest... Requests>
struct Partials {
  static constexpr int splits = (1 + ... + Requests::splits);
  static constexpr auto components = [] {
    detail::Components<splits> all;
    (all.close_over(Requests::partial), ...);
    return all;
  }();
  static constexpr int size = components.size;
  static constexpr int order = components.items[size - 1].order;
};

namespace detail {

template <class P>
inline constexpr bool is_partials = false;
template <class... Requests>
inline constexpr bool is_partials<Partials<Requests...>> = true;

template <class Request>
inline constexpr int directions_in = 0;
template <class Request>
requires requires { Request::directions; }
inline constexpr int directions_in<Request> = Request::directions;

template <class... Requests>
constexpr int count_directions(const Partials<Requests...>& /*set*/) {
  return (0 + ... + directions_in<Requests>);
}

template <class P>
inline constexpr int random_directions = count_directions(P());

/// P in the tangent pass, where each component has its change beside it.
template <class P>
struct Tangent : P {};
template <class P>
inline constexpr bool is_partials<Tangent<P>> = true;

template <class P>
inline constexpr bool is_tangent = false;
template <class P>
inline constexpr bool is_tangent<Tangent<P>> = true;

/// P where only `Count` combinations of its highest partials are carried through a network.
template <class P, int Count>
struct Combined : P {};
template <class P, int Count>
inline constexpr bool is_partials<Combined<P, Count>> = true;

template <class P>
inline constexpr int combinations = 0;
template <class P, int Count>
inline constexpr int combinations<Combined<P, Count>> = Count;

template <class... Requests>
Partials<Requests...> plain_base(const Partials<Requests...>&);
template <class Q>
using PlainOf = decltype(plain_base(std::declval<Q>()));

template <class Axes>
struct OverAxes;
template <int... Axes>
struct OverAxes<std::integer_sequence<int, Axes...>> {
  using Gradient = Partials<D<Axes>...>;
  using Sum = Laplacian<Axes...>;
};

template <class Positions>
struct AlongOneAxis;
template <int... Positions>
struct AlongOneAxis<std::integer_sequence<int, Positions...>> {
  using Type = Partials<D<0 * Positions...>>;
};

/// All derivatives in one variable up to `Order`; component k is the k-th.
template <int Order>
using Univariate = typename AlongOneAxis<std::make_integer_sequence<int, Order>>::Type;

/// The term  result[out] += count · f[left] · g[right].  Of each `out`, and of each `right`, the
/// first term in a table is the one with left = 0.
struct TableEntry {
  int out = 0, left = 0, right = 0, count = 0, order = 0;
};

template <int Capacity>
struct RuleTable {
  TableEntry entries[Capacity] = {};
  int size = 0;
};

template <class P>
constexpr int table_capacity() {
  int total = 0;
  for (int out = 0; out < P::size; ++out) {
    for_each_split(P::components.items[out], false, [&](auto&&...) { ++total; });
  }
  return total;
}

template <class P, bool Chain>
inline constexpr auto rule_table = [] {
  RuleTable<table_capacity<P>()> table;
  for (int out = 0; out < P::size; ++out) {
    const Partial& whole = P::components.items[out];
    const int first = table.size;
    for_each_split(whole, Chain, [&](const Partial& f, const Partial& g, int count) {
      const int left = P::components.find(f);
      int i = first;
      while (i < table.size && table.entries[i].left != left) ++i;
      if (i == table.size) {
        table.entries[table.size++] = {out, left, P::components.find(g), 0, whole.order};
      }
      table.entries[i].count += count;
    });
  }
  return table;
}();

/// The axis of component `I` if it is a first derivative, and −1 otherwise.
template <class P, int I>
inline constexpr int seed_axis =
    P::components.items[I].order == 1 ? P::components.items[I].axes[0] : -1;

}  // namespace detail

template <class P>
concept PartialSet = detail::is_partials<P>;

/// The first derivatives along axes 0 … Dimension − 1.
template <int Dimension>
using Gradient = typename detail::OverAxes<std::make_integer_sequence<int, Dimension>>::Gradient;

/// The Laplacian over axes 0 … Dimension − 1.
template <int Dimension>
using FullLaplacian = typename detail::OverAxes<std::make_integer_sequence<int, Dimension>>::Sum;

}  // namespace pinnjet
