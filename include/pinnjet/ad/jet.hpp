// A jet: a value together with a fixed set of its partial derivatives.
//
// Sums act on each component. Products follow Leibniz's rule, and functions the chain rule, from
// the tables of partials.hpp. Nothing is approximated: derivatives outside the set are never needed
// for those inside it.
//
//   enum { x, y };
//   const auto [a, b] = variables<Partials<D<x, y>>>(2.0, 3.0);
//   const auto f = a * a * b;   // value(f) = 12, d<x>(f) = 12, d<y>(f) = 4, d<x, y>(f) = 4
#pragma once

#include <pinnjet/ad/partials.hpp>
#include <pinnjet/ad/scalar.hpp>

#include <array>
#include <iosfwd>
#include <utility>

namespace pinnjet {

template <Number T, PartialSet P>
class Jet;

namespace detail {

template <class V>
inline constexpr bool is_jet = false;
template <class T, class P>
inline constexpr bool is_jet<Jet<T, P>> = true;

template <class>
inline constexpr bool never = false;

/// P, for jets that note on their thread when anything but a sum or a product is made of them.
template <class P>
struct Watched : P {};
template <class P>
inline constexpr bool is_partials<Watched<P>> = true;
inline thread_local bool is_beyond_polynomial = false;

template <class P>
PINNJET_INLINE void note_beyond_polynomial() {
#if !defined(__CUDA_ARCH__)
  if constexpr (std::is_same_v<P, Watched<Gradient<1>>>) is_beyond_polynomial = true;
#endif
}

/// What a jet over T treats as having no derivatives. These are passed by value, since device code
/// may read a constant of the host, such as `pi<>`, but not refer to it.
template <class S, class T>
concept ConstantFor = std::is_convertible_v<S, T>;

template <int N>
using UpTo = std::make_integer_sequence<int, N>;

/// The uses of a table: r = f·g; the same with 0·∞ = 0; r += the terms of f·g in which both factors
/// are derivatives; and r += the transpose of that on g.
enum class Rule { plain, guarded, inner, inner_transposed };

template <class V>
PINNJET_INLINE V guarded_product(const V& f, const V& g);

template <Rule How, int MaxOrder, int Out, int Left, int Right, int Count, int Order, class T>
PINNJET_INLINE void apply_entry(T* r, const T* f, const T* g) {
  if constexpr (Order <= MaxOrder && (How < Rule::inner || (Left != 0 && Right != 0))) {
    constexpr int to = How == Rule::inner_transposed ? Right : Out;
    constexpr int from = How == Rule::inner_transposed ? Out : Right;
    T term = f[Left];
    if constexpr (Count != 1) term *= ScalarOf<T>(Count);
    if constexpr (How == Rule::guarded) {
      term = guarded_product(term, g[from]);
    } else {
      term = term * g[from];
    }
    if constexpr (Left == 0) {
      r[to] = term;
    } else {
      r[to] += term;
    }
  }
}

template <class P, bool Chain, Rule How, int MaxOrder, class T, int... E>
PINNJET_INLINE void apply_entries([[maybe_unused]] T* r, [[maybe_unused]] const T* f,
                                  [[maybe_unused]] const T* g, std::integer_sequence<int, E...>) {
  // A list, because compilers limit the length of a fold expression.
  [[maybe_unused]] const int in_order[] = {
      0, (apply_entry<How, MaxOrder, rule_table<P, Chain>.entries[E].out,
                      rule_table<P, Chain>.entries[E].left, rule_table<P, Chain>.entries[E].right,
                      rule_table<P, Chain>.entries[E].count, rule_table<P, Chain>.entries[E].order>(
              r, f, g),
          0)...};
}

template <bool Chain, Rule How, int MaxOrder = max_order, class T, class P>
PINNJET_INLINE Jet<T, P> apply_rule(const Jet<T, P>& f, const Jet<T, P>& g) {
  Jet<T, P> result;
  apply_entries<P, Chain, How, MaxOrder>(&result.component(0), &f.component(0), &g.component(0),
                                         UpTo<rule_table<P, Chain>.size>{});
  return result;
}

template <class V>
PINNJET_INLINE V guarded_product(const V& f, const V& g) {
  if constexpr (is_jet<V>) {
    return apply_rule<false, Rule::guarded>(f, g);
  } else {
    return select(g == V(0), V(0), f * g);
  }
}

/// The chain rule: the jet φ(z), to `MaxOrder`, from its value and the jet φ′(z).
template <Rule How = Rule::plain, int MaxOrder = max_order, class T, class P>
PINNJET_INLINE Jet<T, P> chain(const T& value, const Jet<T, P>& slope, const Jet<T, P>& z) {
  Jet<T, P> result = apply_rule<true, How, MaxOrder>(slope, z);
  result.component(0) = value;
  return result;
}

/// The jet φ(z), to `Order`, where phi[k] is φ⁽ᵏ⁾ at the value of z. Each step down the recursion
/// needs the next derivative of φ to one order less.
template <int Order, Rule How = Rule::plain, class T, class P>
PINNJET_INLINE Jet<T, P> compose(const T* phi, const Jet<T, P>& z) {
  if constexpr (Order == 0) {
    return Jet<T, P>(phi[0]);
  } else {
    return chain<How, Order>(phi[0], compose<Order - 1, How>(phi + 1, z), z);
  }
}

template <class P, class Request>
inline constexpr int position = P::components.find(Request::partial);

template <class P>
inline constexpr int only_sum = [] {
  int found = -1;
  for (int i = 0; i < P::size; ++i) {
    if (P::components.items[i].is_sum()) found = found == -1 ? i : -2;
  }
  return found;
}();

}  // namespace detail

template <Number T, PartialSet P>
class Jet {
 public:
  using Value = T;
  using Scalar = detail::ScalarOf<T>;
  using Set = P;
  static constexpr int size = P::size;
  static constexpr int order = P::order;

  Jet() = default;

  /// A constant.
  template <detail::ConstantFor<T> S>
  PINNJET_INLINE Jet(S constant) : components_{static_cast<T>(constant)} {}

  /// The coordinate along `axis`: its derivative along that axis is 1, and all others are 0.
  PINNJET_INLINE static Jet variable(const T& value, int axis = 0) {
    Jet result(value);
    result.seed(axis, detail::UpTo<size>{});
    return result;
  }

  /// Components by position: the value, then by order and axes. `d` reads them by name.
  PINNJET_INLINE T& component(int i) { return components_[i]; }
  PINNJET_INLINE const T& component(int i) const { return components_[i]; }

  // Two first mistakes end in these members, so that each gets one message. Every function of
  // <cmath> has an overload for long double, and no other code asks for that type.
  template <std::same_as<long double> Plain>
  requires(!std::same_as<Scalar, Plain>) operator Plain() const {
    static_assert(
        detail::never<Plain>,
        "std:: functions drop derivatives: write sin(u) or pinnjet::sin(u), without std::");
    return 0;
  }
  template <class Instantiated = void>
  PINNJET_HD const Jet& operator[](Index /*output*/) const {
    static_assert(
        detail::never<Instantiated>,
        "u is one output: for a system, give the residual `static constexpr int outputs = "
        "N;` or write equation<Needs, N>(...)");
    return *this;
  }

  PINNJET_INLINE Jet& operator+=(const Jet& g) {
    PINNJET_UNROLL
    for (int i = 0; i < size; ++i) components_[i] += g.components_[i];
    return *this;
  }
  PINNJET_INLINE Jet& operator-=(const Jet& g) {
    PINNJET_UNROLL
    for (int i = 0; i < size; ++i) components_[i] -= g.components_[i];
    return *this;
  }
  PINNJET_INLINE Jet& operator*=(const Jet& g) { return *this = *this * g; }
  PINNJET_INLINE Jet& operator/=(const Jet& g) { return *this = *this / g; }

  template <detail::ConstantFor<T> S>
  PINNJET_INLINE Jet& operator+=(S c) {
    components_[0] += operand(c);
    return *this;
  }
  template <detail::ConstantFor<T> S>
  PINNJET_INLINE Jet& operator-=(S c) {
    components_[0] -= operand(c);
    return *this;
  }
  template <detail::ConstantFor<T> S>
  PINNJET_INLINE Jet& operator*=(S c) {
    const auto factor = operand(c);
    PINNJET_UNROLL
    for (int i = 0; i < size; ++i) components_[i] *= factor;
    return *this;
  }
  template <detail::ConstantFor<T> S>
  PINNJET_INLINE Jet& operator/=(S c) {
    const auto divisor = operand(c);
    PINNJET_UNROLL
    for (int i = 0; i < size; ++i) components_[i] /= divisor;
    return *this;
  }

  friend PINNJET_INLINE Jet operator+(const Jet& f) { return f; }
  friend PINNJET_INLINE Jet operator-(const Jet& f) { return Jet(f) *= -1; }
  friend PINNJET_INLINE Jet operator+(const Jet& f, const Jet& g) { return Jet(f) += g; }
  friend PINNJET_INLINE Jet operator-(const Jet& f, const Jet& g) { return Jet(f) -= g; }
  friend PINNJET_INLINE Jet operator*(const Jet& f, const Jet& g) {
    return detail::apply_rule<false, detail::Rule::plain>(f, g);
  }
  // (1/g)⁽ᵏ⁾ = −k (1/g)⁽ᵏ⁻¹⁾ / g
  friend PINNJET_INLINE Jet operator/(const Jet& f, const Jet& g) {
    detail::note_beyond_polynomial<P>();
    Derivatives<T, order> inverse{{Scalar(1) / g.components_[0]}};
    PINNJET_UNROLL
    for (int k = 1; k <= order; ++k) inverse[k] = Scalar(-k) * inverse[k - 1] * inverse[0];
    Jet result = f * detail::compose<order>(inverse.values, g);
    result.components_[0] = f.components_[0] / g.components_[0];  // rounds as plain division does
    return result;
  }

#define PINNJET_WITH_CONSTANT(op, reversed)                  \
  template <detail::ConstantFor<T> S>                        \
  friend PINNJET_INLINE Jet operator op(const Jet& f, S c) { \
    return Jet(f) op## = c;                                  \
  }                                                          \
  template <detail::ConstantFor<T> S>                        \
  friend PINNJET_INLINE Jet operator op(S c, const Jet& f) { \
    return reversed;                                         \
  }
  PINNJET_WITH_CONSTANT(+, f + c)
  PINNJET_WITH_CONSTANT(-, -f + c)
  PINNJET_WITH_CONSTANT(*, f* c)
  PINNJET_WITH_CONSTANT(/, Jet(c) / f)
#undef PINNJET_WITH_CONSTANT

// Comparisons look at the value alone, so that a branch takes the path it would on plain numbers.
#define PINNJET_COMPARISON(op)                                         \
  friend PINNJET_INLINE auto operator op(const Jet& f, const Jet& g) { \
    detail::note_beyond_polynomial<P>();                               \
    return f.components_[0] op g.components_[0];                       \
  }                                                                    \
  template <detail::ConstantFor<T> S>                                  \
  friend PINNJET_INLINE auto operator op(const Jet& f, S c) {          \
    detail::note_beyond_polynomial<P>();                               \
    return f.components_[0] op static_cast<T>(c);                      \
  }                                                                    \
  template <detail::ConstantFor<T> S>                                  \
  friend PINNJET_INLINE auto operator op(S c, const Jet& f) {          \
    detail::note_beyond_polynomial<P>();                               \
    return static_cast<T>(c) op f.components_[0];                      \
  }
  PINNJET_COMPARISON(==)
  PINNJET_COMPARISON(!=)
  PINNJET_COMPARISON(<)
  PINNJET_COMPARISON(<=)
  PINNJET_COMPARISON(>)
  PINNJET_COMPARISON(>=)
#undef PINNJET_COMPARISON

  /// `condition ? f : g`; either may be a constant.
  template <class Condition>
  friend PINNJET_INLINE Jet select(const Condition& condition, const Jet& f, const Jet& g) {
    Jet result;
    PINNJET_UNROLL
    for (int i = 0; i < size; ++i) {
      result.components_[i] = select(condition, f.components_[i], g.components_[i]);
    }
    return result;
  }

  template <class Traits>
  friend auto& operator<<(std::basic_ostream<char, Traits>& out, const Jet& f) {
    out << '[' << f.components_[0];
    for (int i = 1; i < size; ++i) out << (i == 1 ? "; " : ", ") << f.components_[i];
    return out << ']';
  }

 private:
  /// A literal such as 0.5 or 2 takes the jet's precision.
  template <class S>
  PINNJET_INLINE static auto operand(S c) {
    if constexpr (std::is_arithmetic_v<S>) {
      return static_cast<Scalar>(c);
    } else {
      return static_cast<T>(c);
    }
  }

  template <int... I>
  PINNJET_INLINE void seed(int axis, std::integer_sequence<int, I...>) {
    const bool along[] = {detail::seed_axis<P, I> == axis...};
    PINNJET_UNROLL
    for (int i = 1; i < size; ++i) components_[i] = T(Scalar(along[i] ? 1 : 0));
  }

  T components_[size]{};
};

/// A value and its gradient in N variables.
template <Number T, int N = 1>
using Dual = Jet<T, Gradient<N>>;

/// a + b ε₁ + c ε₂ + e ε₁ε₂ with ε₁² = ε₂² = 0 (Fike and Alonso, 2011).
template <Number T>
using HyperDual = Jet<T, Partials<D<0, 1>>>;

static_assert(sizeof(Dual<float, 3>) == 4 * sizeof(float));
static_assert(std::is_trivially_copyable_v<HyperDual<double>>);

/// The coordinates of a point, as jets: the first along axis 0, and so on.
template <PartialSet P, Number T, std::same_as<T>... Rest>
PINNJET_HD std::array<Jet<T, P>, 1 + sizeof...(Rest)> variables(const T& first,
                                                                const Rest&... rest) {
  [[maybe_unused]] int axis = 0;
  return {Jet<T, P>::variable(first, 0), Jet<T, P>::variable(rest, ++axis)...};
}

template <class T, class P>
PINNJET_INLINE T value(const Jet<T, P>& u) {
  detail::note_beyond_polynomial<P>();
  return u.component(0);
}

/// A partial derivative: `d<x, x, t>(u)` is u_xxt.
template <int... Axes, class T, class P>
PINNJET_INLINE T d(const Jet<T, P>& u) {
  constexpr int i = detail::position<P, D<Axes...>>;
  static_assert(i >= 0, "this derivative is not carried: add its D<...> to Needs (the Partials)");
  return u.component(i < 0 ? 0 : i);
}

/// The jet's one summed Laplacian; or, with axes, the Laplacian over them however it is carried.
template <int... Axes, class T, class P>
PINNJET_INLINE T laplacian(const Jet<T, P>& u) {
  if constexpr (sizeof...(Axes) == 0) {
    constexpr int i = detail::only_sum<P>;
    static_assert(i != -1, "no Laplacian is carried: add Laplacian<...> to Needs (the Partials)");
    static_assert(i != -2, "several Laplacians are carried: name the axes, as laplacian<x, y>(u)");
    return u.component(i < 0 ? 0 : i);
  } else if constexpr (constexpr int i = detail::position<P, Laplacian<Axes...>>; i >= 0) {
    return u.component(i);
  } else {
    return (... + d<Axes, Axes>(u));
  }
}

}  // namespace pinnjet
