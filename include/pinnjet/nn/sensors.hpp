// What an operator network does with its sensors: it reads new functions at them, and saves them.
#pragma once

#include <pinnjet/nn/network.hpp>

#include <concepts>
#include <string>
#include <vector>

namespace pinnjet {

/// A function of a `Point` with the sensors' own coordinates, or its values at them.
template <class F>
concept InputFunction = std::convertible_to<F, Matrix> ||
    std::convertible_to<F, std::vector<double>> || std::is_invocable_r_v<double, const F&, Point>;

namespace detail {

/// Six digits of a mean in which each coordinate counts differently tell sensors apart.
PINNJET_COLD inline std::string fingerprint_of(const Sensors& sensors) {
  double sum = 0;
  for (Index i = 0; i < sensors.points.size(); ++i)
    sum += std::abs(sensors.points(i)) * (2 + std::sin(static_cast<double>(i)));
  std::string axes;
  for (const int axis : sensors.axes) axes += text(" ", axis);
  return text(geo::description_of(sensors), " on axes", axes, ", checksum ", sum);
}

PINNJET_COLD inline Architecture architecture_of(const Sensors& sensors) {
  const Matrix& at = sensors.points;
  return {"sensors",
          {at.data(), at.data() + at.size()},
          {{"axes", {sensors.axes.begin(), sensors.axes.end()}}}};
}

template <InputFunction F>
Matrix read_at(const Sensors& sensors, const F& function) {
  if constexpr (std::convertible_to<F, Matrix>) {
    return function;
  } else if constexpr (std::convertible_to<F, std::vector<double>>) {
    const std::vector<double>& values = function;
    return Matrix::Map(values.data(), std::ssize(values), 1);
  } else {
    const Points points(sensors.points);
    Matrix values(points.size(), 1);
    for (Index i = 0; i < points.size(); ++i) values(i) = function(Point(points, i));
    return values;
  }
}

/// The points, of that many coordinates, each followed by the functions' values.
template <Locations Where, InputFunction... Functions>
Sampler with_functions(const Where& where, int dimension, const std::vector<Sensors>& sensors,
                       const Functions&... functions) {
  require(sizeof...(Functions) == sensors.size(), "the network takes ", sensors.size(),
          " input functions but ", sizeof...(Functions), " were given");
  std::vector<Sampler> sets{location_table(where, false).table};
  require(sets[0].dimension() == dimension, "the points have ", sets[0].dimension(),
          " coordinates but the trunk takes ", dimension);
  const auto append = [&](const auto& function) {
    const Sensors& own = sensors[sets.size() - 1];
    const Matrix values = read_at(own, function);
    const std::string who = text("input function ", sets.size() - 1);
    require(values.size() == own.size() && (values.rows() == 1 || values.cols() == 1), who, " is ",
            values.rows(), " x ", values.cols(), ", but it needs one value for each of ",
            geo::description_of(own));
    geo::require_finite_entries(who + ": the values", values);
    sets.emplace_back(Matrix::Map(values.data(), 1, values.size()));
  };
  (append(functions), ...);
  return product(sets);
}

}  // namespace detail
}  // namespace pinnjet
