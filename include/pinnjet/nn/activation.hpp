// What an activation is, and how its derivatives are found.
//
// The least is a function object that works on jets:
//
//   struct Softplus {
//     PINNJET_HD auto operator()(const auto& z) const { return log1p(exp(z)); }
//   };
//
// It may instead give φ, φ′, … itself, as `template <int N> Derivatives<V, N> derivatives(V z)`.
// A trainable one also has `std::array<double, K> initial() const`, and takes a pointer to its K
// parameters after z. `validate()` and `name()` are optional.
#pragma once

#include <pinnjet/ad/functions.hpp>
#include <pinnjet/core/error.hpp>

#include <string>
#include <tuple>

namespace pinnjet {
namespace detail {

template <class A>
concept Trainable = requires(const A& a) {
  std::tuple_size<decltype(a.initial())>::value;
};

template <class A>
inline constexpr int parameter_count = 0;
template <Trainable A>
inline constexpr int parameter_count<A> = std::tuple_size_v<decltype(std::declval<A>().initial())>;

template <class A, class... Parameters>
concept GivesDerivatives = requires(const A& a, Parameters... parameters) {
  a.template derivatives<1>(0.0, parameters...);
};

/// Its higher derivatives follow from φ and φ′. A derived activation may have another φ, so it
/// does not inherit the rule.
template <class A>
concept FollowsFromSlope = requires(const A& a) {
  requires std::same_as<typename A::SlopeRuleOf, A>;
  a.template from_slope<2>(0.0, 0.0);
};

template <class Policy>
void validate(const Policy& policy) {
  if constexpr (requires { policy.validate(); }) policy.validate();
}

/// What checkpoints record, and compare on loading.
template <class Policy>
std::string name_of(const Policy& policy) {
  if constexpr (requires { policy.name(); }) {
    return policy.name();
  } else {
    return "custom";
  }
}

}  // namespace detail

template <class A>
concept Activation = std::is_trivially_copyable_v<A> &&
    (detail::GivesDerivatives<A> || std::invocable<const A&, Dual<double>> ||
     (detail::Trainable<A> && (detail::GivesDerivatives<A, const double*> ||
                               std::invocable<const A&, Dual<double>, const Dual<double>*>)));

/// φ(z) and its first N derivatives. z may be a number, a pack or a jet.
template <int N, Activation A, Number V>
PINNJET_INLINE Derivatives<V, N> derivatives(const A& activation, const V& z) {
  static_assert(!detail::Trainable<A>, "a trainable activation needs its parameters after z");
  if constexpr (detail::is_jet<V>) {
    return detail::lift<N>(derivatives<N + V::order>(activation, value(z)), z);
  } else if constexpr (detail::GivesDerivatives<A>) {
    return activation.template derivatives<N>(z);
  } else {
    using Series = Jet<V, detail::Univariate<N>>;
    const Series series = activation(Series::variable(z));
    Derivatives<V, N> phi;
    PINNJET_UNROLL
    for (int k = 0; k <= N; ++k) phi[k] = series.component(k);
    return phi;
  }
}

/// The same for a trainable activation. Parameters that are duals over V yield the derivatives of
/// φ⁽ᵏ⁾ in the parameters too.
template <int N, Activation A, Number V, Number W>
PINNJET_INLINE Derivatives<W, N> derivatives(const A& activation, const V& z, const W* parameters) {
  if constexpr (detail::GivesDerivatives<A, const double*>) {
    return activation.template derivatives<N>(z, parameters);
  } else {
    using Series = Jet<W, detail::Univariate<N>>;
    Series constants[detail::parameter_count<A>];
    PINNJET_UNROLL
    for (int j = 0; j < detail::parameter_count<A>; ++j) constants[j] = parameters[j];
    const Series series = activation(Series::variable(z), &constants[0]);
    Derivatives<W, N> phi;
    PINNJET_UNROLL
    for (int k = 0; k <= N; ++k) phi[k] = series.component(k);
    return phi;
  }
}

}  // namespace pinnjet
