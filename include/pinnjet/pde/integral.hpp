// Terms with an integral along one axis inside their residual, as in Volterra's equation:
//
//   struct Volterra {
//     auto integrand(const auto& at, auto s, const auto& u) const;   // with u at s; or an array
//     auto operator()(const auto& at, const auto& u, const auto& integral) const;
//   };
//
// The network runs at the point and at each node of the quadrature, on shared weights.
#pragma once

#include <pinnjet/pde/term.hpp>

#include <array>
#include <string>
#include <utility>

namespace pinnjet {
namespace detail {

/// The integrand at one node, times its weight.
template <class R>
struct AtNode {
  using Needs = typename NeedsOf<R>::Type;
  static constexpr int outputs = outputs_of<R>;

  R equation;
  int node;

  template <class At, class U>
  PINNJET_HD auto operator()(const At& at, const U& u) const {
    using S = decltype(value(item(u, 0)));
    const auto weight = at.extra(2 * node + 1);
    const auto parts = equation.integrand(at, at.extra(2 * node), u);
    std::array<S, count_of<std::remove_const_t<decltype(parts)>>> all;
    PINNJET_UNROLL
    for (std::size_t i = 0; i < all.size(); ++i) {  // an empty range may lie on a singularity
      if (weight != 0) all[i] = weight * number_of<S, Needs>(item(parts, static_cast<int>(i)));
    }
    return all;
  }
};

template <class R>
inline constexpr int integrals_of = ResidualKernel<double, AtNode<R>, 0>::equations;

/// The residual, of the outputs at the point and then the integrals.
template <class R>
struct AroundIntegrals {
  using Needs = typename NeedsOf<R>::Type;
  static constexpr int outputs = outputs_of<R> + integrals_of<R>;

  R equation;

  template <class At, class S>
  PINNJET_HD auto operator()(const At& at, const std::array<Jet<S, Needs>, outputs>& all) const {
    std::array<Jet<S, Needs>, outputs_of<R>> u;
    std::array<S, integrals_of<R>> integrals;
    PINNJET_UNROLL
    for (int j = 0; j < outputs_of<R>; ++j) u[j] = all[j];
    PINNJET_UNROLL
    for (int i = 0; i < integrals_of<R>; ++i) integrals[i] = all[outputs_of<R> + i].component(0);
    return equation(at, one_or_many(u), one_or_many(integrals));
  }
};

/// Called, it gives the local part of the residual: what is left with the integrals at zero.
template <class R>
struct WithIntegrals {
  using Needs = typename NeedsOf<R>::Type;
  using Inner = AtNode<R>;
  using Outer = AroundIntegrals<R>;
  static constexpr int outputs = outputs_of<R>;

  R equation;

  template <class At, class U>
  PINNJET_HD auto operator()(const At& at, const U& u) const {
    using S = std::remove_cvref_t<decltype(item(u, 0).component(0))>;
    return equation(at, u, one_or_many(std::array<S, integrals_of<R>>{}));
  }
};

}  // namespace detail

/// The mean of a squared residual that holds an integral over `range`, of its member `integrand`.
template <Residual R>
Term<detail::WithIntegrals<R>> integral_equation(const std::string& name, const Sampler& points,
                                                 const R& equation, const Integration& range) {
  constexpr int most_nodes = 1024;  // the network's plan is repeated for each
  detail::TermSpec spec{name, points};
  detail::require(range.axis >= 0 && range.axis < points.dimension(), spec.who(), ": the axis is ",
                  range.axis, " but the points have ", points.dimension(), " coordinates");
  detail::require(range.nodes >= 2 && range.nodes <= most_nodes, spec.who(), " has ", range.nodes,
                  " nodes; it must have from 2 to ", most_nodes);
  spec.integration = range;
  return {std::move(spec), {equation}};
}

}  // namespace pinnjet
