// Fluxes, forces and means of a solution.
//
//   const auto outflow = equation<Partials<D<x>, D<y>>>([](auto at, auto u) {
//     return -(d<x>(u) * at.normal(x) + d<y>(u) * at.normal(y));
//   });
//   const Integral flux = integrate(field, plate.boundary(), outflow);
#pragma once

#include <pinnjet/geometry/cubature.hpp>
#include <pinnjet/geometry/shape.hpp>
#include <pinnjet/pde/residual.hpp>

#include <array>
#include <concepts>
#include <optional>
#include <vector>

namespace pinnjet {

/// The errors are absolute, and are those of the integration alone, not of the solution.
struct Integral {
  double value = 0, error = 0;
  double mean = 0, mean_error = 0;  ///< the value over the region's measure
};

struct IntegrateOptions {
  double tolerance = 1e-8;  ///< the error to stop at, as a fraction of ∫ |expression|
  Index points = 1 << 18;   ///< about the most at which the solution is evaluated
  Compute compute{};
};

namespace detail {

template <class Model, class R>
concept PredictsFor = requires(const Model& model, const Points& points, const Compute& compute) {
  { model.outputs() } -> std::convertible_to<int>;
  model.template predict<typename NeedsOf<R>::Type>(points, compute);
};

/// An expression is given duals, as a residual is, so that the same functions apply to them.
template <class R>
struct Expression {
  using P = typename NeedsOf<R>::Type;
  using S = Dual<double, 1>;
  using Jets = std::array<Jet<S, P>, outputs_of<R>>;
  using Result = std::remove_cvref_t<typename decltype(result_of(
      std::declval<R>(), std::declval<Point>(), one_or_many(std::declval<Jets>())))::type>;
  static constexpr int count = count_of<Result>;

  static double number(const Jet<S, P>& jet) { return value(value(jet)); }
  template <class V>
  static double number(const V& v) {
    return value(S(v));
  }

  using Values = std::array<double, count>;

  /// Nothing if the expression needs an output that is not defined at point i. A comparison may
  /// hide a NaN, so the test is whether other values in its place change the result.
  template <class Predicted>
  static std::optional<Values> at(const R& expression, const Points& points,
                                  const Predicted& predicted, Index i) {
    std::optional<Values> values;
    for (const double stand_in : {0.0, 1e30, -1e30, 0.7}) {
      Jets u;
      int undefined = 0;
      for (int j = 0; j < outputs_of<R>; ++j) {
        const Jet<double, P> jet = predicted(i, j);
        const bool is_defined = is_finite(value(jet));
        undefined += is_defined ? 0 : 1;
        for (int c = 0; c < P::size; ++c) {
          // They differ, so that none cancels another.
          u[j].component(c) = is_defined ? jet.component(c) : stand_in * (1 + j + pi<> * c * c);
        }
      }
      if (undefined == outputs_of<R>) return {};
      const Result result = expression(Point(points, i), one_or_many(u));
      Values found;
      for (int j = 0; j < count; ++j) found[j] = number(item(result, j));
      if (undefined == 0) return found;
      if (values.value_or(found) != found) return {};
      values = found;
    }
    return values;
  }

  /// A column for each of its numbers, and then one of ones, for the measure.
  template <class Predicted>
  static Matrix table(const R& expression, const Points& points, const Predicted& predicted) {
    Matrix values(points.size(), Index{count + 1});
    for (Index i = 0; i < points.size(); ++i) {
      const auto place = [&] {
        return coordinates_text(points.coordinates, i, points.dimension());
      };
      const std::optional<Values> found = at(expression, points, predicted, i);
      if (!found) {
        fail("integrate: the expression needs an output that is not defined at ", place(),
             "; keep the region within that output's domain");
      }
      for (int j = 0; j < count; ++j) {
        if (is_finite(values(i, j) = (*found)[j])) continue;
        fail("integrate: the expression is ", values(i, j), " at ", place(), "; it must be finite");
      }
      values(i, count) = 1;
    }
    return values;
  }
};

/// Those of the points that a shape contains.
inline Points those_within(const geo::Outline& outline, const Matrix& points) {
  std::vector<Index> rows;
  std::vector<double> x(outline.min.size());
  for (Index i = 0; points.cols() == std::ssize(x) && i < points.rows(); ++i) {
    for (Index a = 0; a < points.cols(); ++a) x[a] = points(i, a);
    if (outline.contains(x.data())) rows.push_back(i);
  }
  return Points(points).select(rows);
}

}  // namespace detail

/// Integrates `expression(at, u)` of a network or an `AdaptiveField` over a `Shape` or a
/// `Boundary`. Returns an `Integral`, or a `std::array` of them if the expression returns several
/// numbers. A region that leaves the domain of an output that the expression needs is refused.
template <Residual R, detail::PredictsFor<R> Model, class Where>
requires std::derived_from<Where, Shape> || std::same_as<Where, Boundary>
auto integrate(const Model& model, const Where& where, const R& expression,
               const IntegrateOptions& options = {}) {
  using Expression = detail::Expression<R>;
  detail::require_non_negative("IntegrateOptions: tolerance", options.tolerance);
  detail::require_at_least("IntegrateOptions: points", options.points, 256);
  detail::require(model.outputs() == detail::outputs_of<R>, "integrate: the solution has ",
                  model.outputs(), " outputs but the expression takes ", detail::outputs_of<R>,
                  "; write equation<Needs, ", model.outputs(), ">(...), or set its `outputs`");
  const detail::geo::Region& region = region_of(where);
  detail::require(region.all([](const detail::geo::Patch& patch) { return !patch.is_cloud; }),
                  "integrate: a point cloud has nothing between its points; average `predict` on "
                  "them instead");
  const auto integrand = [&](const Points& points) {
    return Expression::table(
        expression, points,
        model.template predict<typename Expression::P>(points, options.compute));
  };
  if constexpr (std::derived_from<Where, Shape> && requires { gaps_of(model); }) {
    // A small hole in the solution's domain could fall between all the nodes.
    const Points gaps = detail::those_within(*region.outline, gaps_of(model));
    if (gaps.size() > 0) integrand(gaps);
  }
  const detail::geo::Totals totals =
      detail::geo::cubature(region, integrand, Expression::count + 1, options.tolerance,
                            static_cast<double>(options.points));

  const detail::geo::Total& measure = totals.back();
  detail::require(measure.value > 0, "integrate: the region is so thin that none of ",
                  options.points, " points fell in it; raise IntegrateOptions::points");
  std::array<Integral, Expression::count> integrals;
  for (int j = 0; j < Expression::count; ++j) {
    const double mean = totals[j].value / measure.value;
    integrals[j] = {totals[j].value, totals[j].error, mean,
                    (totals[j].error + std::abs(mean) * measure.error) / measure.value};
  }
  if constexpr (Expression::count == 1) {
    return integrals[0];
  } else {
    return integrals;
  }
}

}  // namespace pinnjet
