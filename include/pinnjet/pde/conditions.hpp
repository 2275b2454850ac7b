// Boundary, initial and data terms. A target is any `PointFunction`; one that gives a std::array
// sets as many outputs. Targets are evaluated on the host, again at each draw.
#pragma once

#include <pinnjet/pde/term.hpp>

#include <array>
#include <string>
#include <utility>
#include <vector>

namespace pinnjet {
namespace detail {

/// One derivative of each output, or its value, less the data.
template <int Outputs, int... Axes>
struct Match {
  using Needs = std::conditional_t<sizeof...(Axes) == 0, Partials<>, Partials<D<Axes...>>>;
  static constexpr int outputs = Outputs;

  template <class At, class U>
  PINNJET_HD auto operator()(const At& at, const U& u) const {
    std::array<decltype(value(item(u, 0))), Outputs> misfit;
    PINNJET_UNROLL
    for (int j = 0; j < Outputs; ++j) misfit[j] = d<Axes...>(item(u, j)) - at.data(j);
    return misfit;
  }
};

/// a u + b ∂u/∂n − g, with the data (g, a, b).
struct Robin {
  using Needs = Partials<D<normal>>;

  template <class At, class U>
  PINNJET_HD auto operator()(const At& at, const U& u) const {
    return at.data(1) * value(u) + at.data(2) * d<normal>(u) - at.data(0);
  }
};

/// Every component of each output at the first point of a pair, less that at the second.
template <class P, int Outputs>
struct Jump {
  using Needs = P;
  static constexpr int outputs = 2 * Outputs;

  template <class At, class U>
  PINNJET_HD auto operator()(const At& /*at*/, const U& u) const {
    std::array<decltype(value(u[0])), std::size_t{Outputs} * P::size> jumps;
    PINNJET_UNROLL
    for (int i = 0; i < Outputs * P::size; ++i) {
      const int j = i / P::size;
      jumps[i] = u[j].component(i % P::size) - u[Outputs + j].component(i % P::size);
    }
    return jumps;
  }
};

}  // namespace detail

/// The partial derivative along `Axes` equals the target: `derivative_condition<x, x>("bend", ends,
/// 0.0)`.
template <int... Axes, PointFunction F>
auto derivative_condition(const std::string& name, const Sampler& points, const F& target) {
  detail::TermSpec spec{name, points};
  spec.target = field(target).evaluate;
  spec.has_varying_data = !detail::Numbers<F>;
  return Term<detail::Match<detail::width_of<F>, Axes...>>(std::move(spec), {});
}

/// u = target, on a boundary or at the initial time.
template <PointFunction F>
auto dirichlet(const std::string& name, const Sampler& points, const F& target) {
  return derivative_condition<>(name, points, target);
}

/// ∂u/∂n = target, along the outward normal.
template <PointFunction F>
auto neumann(const std::string& name, const Sampler& points, const F& target) {
  return derivative_condition<normal>(name, points, target);
}

/// ∂u/∂t = target, where t is the axis `Time`.
template <int Time, PointFunction F>
auto initial_velocity(const std::string& name, const Sampler& points, const F& target) {
  return derivative_condition<Time>(name, points, target);
}

/// a u + b ∂u/∂n = target.
template <PointFunction A, PointFunction B, PointFunction F>
requires(detail::width_of<A> == 1 && detail::width_of<B> == 1 &&
         detail::width_of<F> == 1) Term<detail::Robin> robin(const std::string& name,
                                                             const Sampler& points, const A& a,
                                                             const B& b, const F& target) {
  detail::TermSpec spec{name, points};
  spec.target = [g = field(target), of_value = field(a), of_slope = field(b)](const Points& at) {
    Matrix columns = g.evaluate(at);
    detail::append_columns(columns, of_value.evaluate(at));
    detail::append_columns(columns, of_slope.evaluate(at));
    return columns;
  };
  spec.has_varying_data = !(detail::Numbers<A> && detail::Numbers<B> && detail::Numbers<F>);
  return {std::move(spec), {}};
}

/// u, and each derivative in `Needs`, is the same at the points and one period further along
/// `axis`. Sample the lower face.
template <PartialSet Needs = Partials<>, int Outputs = 1>
auto periodic(const std::string& name, const Sampler& points, int axis, double period) {
  detail::require(axis >= 0 && axis < points.dimension(), "term '", name, "': the axis is ", axis,
                  " but the points have ", points.dimension(), " coordinates");
  detail::require_positive("term '" + name + "': period", period);
  std::vector<double> shift(points.dimension());
  shift[axis] = period;
  return paired(name, points, shift, detail::Jump<Needs, Outputs>{});
}

/// Measured values of the outputs: one row of `values` for each row of `coordinates`.
template <int Outputs = 1>
Term<detail::Match<Outputs>> observations(const std::string& name, const Matrix& coordinates,
                                          const Matrix& values) {
  detail::require(values.cols() == Outputs, "term '", name, "': the values have ", values.cols(),
                  " columns; write observations<", values.cols(), ">(...)");
  try {
    return {{.name = name, .sampler = Points(coordinates, {}, values), .is_observed = true}, {}};
  } catch (const InvalidArgument& error) {
    detail::fail("term '", name, "': ", error.what());
  }
}

}  // namespace pinnjet
