// Fluxes, forces and means of a solution.
//
//   const auto outflow = equation<Partials<D<x>, D<y>>>([](auto at, auto u) {
//     return -(d<x>(u) * at.normal(x) + d<y>(u) * at.normal(y));
//   });
//   const Integral flux = integrate(field, plate.boundary(), outflow);
#pragma once

#include <pinnjet/geometry/cubature.hpp>
#include <pinnjet/pde/expression.hpp>

#include <array>
#include <concepts>

#include <vector>

namespace pinnjet {

/// The errors are absolute. For boxes they include the solver's; for a network they are those of
/// the integration alone.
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
  const detail::geo::Region& region = region_of(where);
  detail::require_readable<R>("integrate", model, region);
  const auto table = [&](const auto& solution, const Points& points) {
    return detail::table_of("integrate", solution, expression, points, options.compute);
  };
  const auto integrand = [&](const Points& points) { return table(model, points); };
  if constexpr (std::derived_from<Where, Shape> && requires { gaps_of(model); }) {
    // A small hole in the solution's domain could fall between all the nodes.
    const Points gaps = detail::those_within(*region.outline, gaps_of(model));
    if (gaps.size() > 0) integrand(gaps);
  }
  detail::geo::Totals totals =
      detail::geo::cubature(region, integrand, Expression::count + 1, options.tolerance,
                            static_cast<double>(options.points));

  const detail::geo::Total& measure = totals.back();
  detail::require(measure.value > 0, "integrate: the region is so thin that none of ",
                  options.points, " points fell in it; raise IntegrateOptions::points");
  if (const auto second = detail::second_solution(model)) {
    const auto change = [&](const Points& points) -> Matrix {
      return table(model, points) - table(*second, points);
    };
    // The changes may cancel by chance, so a little of their size counts too.
    constexpr double rough = 0.01, of_points = 0.25, uncancelled = 0.02;
    const detail::geo::Totals changes = detail::geo::cubature(
        region, change, Expression::count, rough, of_points * static_cast<double>(options.points));
    for (int j = 0; j < Expression::count; ++j)
      totals[j].error +=
          detail::of_second_solution * std::abs(changes[j].value) + uncancelled * changes[j].size;
  }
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
