// Values that the host works out at each point: targets, coefficients and weights.
#pragma once

#include <pinnjet/geometry/points.hpp>
#include <pinnjet/nn/network.hpp>

#include <functional>
#include <utility>

namespace pinnjet {

/// A function of a whole set of points, with one row of `Columns` values for each.
template <int Columns = 1>
struct Field {
  std::function<Matrix(const Points&)> evaluate;
};

/// What a network predicts now, as a target or a coefficient. It keeps a copy of the network.
template <int Outputs = 1, Network Net>
Field<Outputs> values_of(const Net& net) {
  detail::require(net.outputs() == Outputs, "values_of: the network has ", net.outputs(),
                  " outputs; write values_of<", net.outputs(), ">(...)");
  return {[net](const Points& points) { return net.predict(points); }};
}

namespace detail {

template <class V>
concept Numbers = std::is_arithmetic_v<V> || requires(const V& values) {
  requires std::is_arithmetic_v<typename V::value_type>;
  std::tuple_size<V>::value;
};

template <int Columns>
Field<Columns> as_field(Field<Columns> field) {
  return field;
}

template <std::invocable<Point> F>
requires Numbers<std::invoke_result_t<F, Point>>
auto as_field(F function) {
  using Result = std::invoke_result_t<F, Point>;
  return Field<count_of<Result>>{[function](const Points& points) {
    Matrix result(points.size(), Index{count_of<Result>});
    for (Index i = 0; i < points.size(); ++i) {
      const auto values = function(Point(points, i));
      for (int j = 0; j < result.cols(); ++j) result(i, j) = item(values, j);
    }
    return result;
  }};
}

template <Numbers V>
auto as_field(V constant) {
  return as_field([constant](Point /*anywhere*/) { return constant; });
}

template <class F>
inline constexpr int columns_of = 0;
template <int Columns>
inline constexpr int columns_of<Field<Columns>> = Columns;

}  // namespace detail

/// A number or a std::array of numbers, a function of a `Point` that returns one, or a `Field`.
template <class F>
concept PointFunction = requires(const F& function) {
  detail::as_field(function);
};

/// Any point function as a `Field`.
template <PointFunction F>
auto field(const F& function) {
  return detail::as_field(function);
}

namespace detail {

template <PointFunction F>
inline constexpr int width_of = columns_of<decltype(as_field(std::declval<F>()))>;

}  // namespace detail
}  // namespace pinnjet
