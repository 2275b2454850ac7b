// An expression of a solution, such as a flux or a stress, at some points.
#pragma once

#include <pinnjet/geometry/shape.hpp>
#include <pinnjet/pde/residual.hpp>

#include <array>
#include <concepts>
#include <optional>

namespace pinnjet::detail {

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
  static Matrix table(const char* caller, const R& expression, const Points& points,
                      const Predicted& predicted) {
    Matrix values(points.size(), Index{count + 1});
    for (Index i = 0; i < points.size(); ++i) {
      const auto place = [&] {
        return coordinates_text(points.coordinates, i, points.dimension());
      };
      const std::optional<Values> found = at(expression, points, predicted, i);
      if (!found) {
        fail(caller, ": the expression needs an output that is not defined at ", place(),
             "; keep the region within that output's domain");
      }
      for (int j = 0; j < count; ++j) {
        if (is_finite(values(i, j) = (*found)[j])) continue;
        fail(caller, ": the expression is ", values(i, j), " at ", place(), "; it must be finite");
      }
      values(i, count) = 1;
    }
    return values;
  }
};

/// Checks the arguments of a call that reads an expression over a region.
template <Residual R, PredictsFor<R> Model>
void require_readable(const char* caller, const Model& model, const geo::Region& region) {
  require(model.outputs() == outputs_of<R>, caller, ": the solution has ", model.outputs(),
          " outputs but the expression takes ", outputs_of<R>, "; write equation<Needs, ",
          model.outputs(), ">(...), or set its `outputs`");
  require(region.all([](const geo::Patch& patch) { return !patch.is_cloud; }), caller,
          ": a point cloud has nothing between its points; use `predict` on them instead");
}

/// On a surface between two materials, the solution is that behind the normal.
template <Residual R, PredictsFor<R> Model>
Matrix table_of(const char* caller, const Model& model, const R& expression, Points points,
                const Compute& compute) {
  if constexpr (requires { move_behind(model, points); }) move_behind(model, points);
  return Expression<R>::table(caller, expression, points,
                              model.template predict<typename Expression<R>::P>(points, compute));
}

/// What a solver compared a solution with, to estimate its error. A network has nothing.
template <class Model>
auto second_solution(const Model& model) {
  if constexpr (requires { second_of(model); }) {
    return second_of(model);
  } else {
    return std::optional<Model>();
  }
}

/// The error of an expression is taken as this many times its change in the second solution. At a
/// singular corner that is all but as good as the first, and so the change is less than the error.
inline constexpr double of_second_solution = 3;

}  // namespace pinnjet::detail
