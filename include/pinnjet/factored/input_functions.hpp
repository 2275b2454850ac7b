// Samplers of an operator's input functions, and the term for pairs of inputs and solutions.
//
// A function's coordinates are its values at the sensors. In a `product` with points, its value at
// the point is a column of data, which a residual reads as `at.data()`.
#pragma once

#include <pinnjet/factored/prediction.hpp>
#include <pinnjet/nn/sensors.hpp>
#include <pinnjet/pde/conditions.hpp>
#include <pinnjet/tabulated.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace pinnjet {

/// The covariance of two values a distance r apart is deviation² exp(−r² / 2 length²).
struct GaussianFieldOptions {
  double length = 0.2;
  double deviation = 1;
  double mean = 0;
  std::optional<double> period{};  ///< along each axis; r is then the chord of such circles
};

/// Functions by their values: a row for each, and a column for each sensor.
struct SensorValues {
  Sensors sensors;
  Matrix values;
};

namespace detail::inline PINNJET_ISA {

/// The coordinates of `at` that a function depends on.
inline Matrix own_axes(const Sensors& sensors, const Matrix& at) {
  Matrix own(at.rows(), std::ssize(sensors.axes));
  for (Index a = 0; a < own.cols(); ++a)
    std::copy_n(&at(0, sensors.axes[a]), at.rows(), &own(0, a));
  return own;
}

/// Sums of the columns of basis(points), with coefficients(random, count) as rows.
PINNJET_COLD inline Sampler combinations_of(const Sensors& sensors, Index count,
                                            const std::function<Matrix(const Matrix&)>& basis,
                                            std::function<Matrix(Random&, Index)> coefficients) {
  require_at_least("the number of input functions", count, 1);
  const auto draw = [at_sensors = basis(sensors.points), coefficients = std::move(coefficients)](
                        Random& random, Index rows) {
    Matrix drawn = coefficients(random, rows);
    Matrix values = times_transposed(drawn, at_sensors);
    return Points(std::move(values), {}, std::move(drawn));
  };
  const auto evaluate = [sensors, basis](const Points& members, const Matrix& at) {
    Matrix values = times_transposed(basis(own_axes(sensors, at)), members.data);
    values.resize(values.size(), 1);
    return values;
  };
  geo::Plan plan = geo::distribution_plan(static_cast<int>(sensors.size()), count, draw);
  plan.functions = std::make_shared<geo::FunctionSpace>(geo::FunctionSpace{{sensors}, evaluate});
  return Sampler(std::move(plan));
}

/// A Gaussian field's mean given its values at the sensors, as a series with independent
/// coefficients. Cholesky's factorisation with pivots finds the few sensors that determine the
/// rest.
class FieldBasis {
 public:
  PINNJET_COLD FieldBasis(const Matrix& sensors, const GaussianFieldOptions& options)
      : options_(options) {
    constexpr double negligible = 1e-12;  // of the variance
    std::vector<double> left(sensors.rows(), 1);
    std::vector<Vector> columns;
    while (true) {
      const Index pivot = std::max_element(left.begin(), left.end()) - left.begin();
      if (left[pivot] <= negligible) break;
      Pivot& added = pivots_.emplace_back();
      for (Index a = 0; a < sensors.cols(); ++a) added.place.push_back(sensors(pivot, a));
      for (const Vector& earlier : columns) added.row.push_back(earlier[pivot]);
      added.row.push_back(std::sqrt(left[pivot]));
      Vector column(sensors.rows());
      fill(
          added, sensors, [&](Index k) { return columns[k].data(); }, column.data());
      for (Index i = 0; i < sensors.rows(); ++i) left[i] -= column[i] * column[i];
      left[pivot] = 0;
      columns.push_back(std::move(column));
    }
  }

  /// The last is the constant.
  Index size() const { return std::ssize(pivots_) + 1; }

  Matrix operator()(const Matrix& at) const {
    Matrix all = Matrix::Ones(at.rows(), size());
    for (Index k = 0; k + 1 < size(); ++k)
      fill(
          pivots_[k], at, [&](Index j) { return &all(0, j); }, &all(0, k));
    return all;
  }

 private:
  struct Pivot {
    std::vector<double> place, row;  // of the sensor, and of the triangular factor
  };

  /// One step of the forward substitution, at all points.
  template <std::invocable<Index> Earlier>
  void fill(const Pivot& pivot, const Matrix& at, Earlier earlier, double* column) const {
    const double period = options_.period.value_or(0), length = options_.length;
    for (Index i = 0; i < at.rows(); ++i) {
      double square = 0;
      for (Index a = 0; a < at.cols(); ++a) {
        double r = at(i, a) - pivot.place[a];
        if (period > 0) r = period / pi<> * std::sin(pi<> * r / period);
        square += r * r;
      }
      column[i] = std::exp(-square / (2 * length * length));
    }
    for (Index k = 0; k + 1 < std::ssize(pivot.row); ++k) {
      const double* const other = earlier(k);
      for (Index i = 0; i < at.rows(); ++i) column[i] -= pivot.row[k] * other[i];
    }
    for (Index i = 0; i < at.rows(); ++i) column[i] /= pivot.row.back();
  }

  GaussianFieldOptions options_;
  std::vector<Pivot> pivots_;
};

/// The rows of all `inputs` side by side; or at each draw `count` of them. Their data is the row.
PINNJET_COLD inline geo::Plan rows_of(const std::string& who,
                                      const std::vector<SensorValues>& inputs,
                                      std::optional<Index> count) {
  require(!inputs.empty(), who, ": there are no input functions");
  const Index all = inputs[0].values.rows();
  Matrix values(all, 0), numbers(all, 1);
  for (const auto& [sensors, own] : inputs) {
    require(own.rows() == all && all > 0 && own.cols() == sensors.size(), who,
            ": the input values are ", own.rows(), " x ", own.cols(),
            "; they need a row for each of ", all, " functions, and a column for each of ",
            geo::description_of(sensors));
    append_columns(values, own);
  }
  geo::require_finite_entries(who + ": the input values", values);
  for (Index i = 0; i < all; ++i) numbers(i) = static_cast<double>(i);
  const Points points(std::move(values), {}, std::move(numbers));
  require(count.value_or(all) >= 1 && count.value_or(all) <= all, who, ": a draw takes ",
          count.value_or(all), " of the functions; it must take from 1 to ", all);
  if (!count) return plan_of(Sampler(points));
  geo::Plan plan =
      geo::distribution_plan(points.dimension(), *count, [points](Random& random, Index rows) {
        std::vector<Index> order = random.permutation(points.size());
        order.resize(rows);
        return points.select(order);
      });
  plan.distribution = nullptr;  // there are no others
  return plan;
}

inline std::vector<Sensors> sensors_of(const std::vector<SensorValues>& inputs) {
  std::vector<Sensors> all;
  for (const SensorValues& input : inputs) all.push_back(input.sensors);
  return all;
}

}  // namespace detail::inline PINNJET_ISA

inline namespace PINNJET_ISA {

/// `count` draws of a Gaussian random field. Between the sensors it is the field's conditional
/// mean.
PINNJET_COLD inline Sampler gaussian_field(const Sensors& sensors, Index count,
                                           const GaussianFieldOptions& options = {}) {
  detail::require_positive("gaussian_field: length", options.length);
  detail::require_non_negative("gaussian_field: deviation", options.deviation);
  detail::require_finite("gaussian_field: mean", options.mean);
  if (options.period) detail::require_positive("gaussian_field: period", *options.period);
  const detail::FieldBasis basis(sensors.points, options);
  const auto coefficients = [options, terms = basis.size()](Random& random, Index rows) {
    Matrix all = Matrix::Constant(rows, terms, options.mean);
    for (Index i = 0; i < rows * (terms - 1); ++i) all(i) = options.deviation * random.normal();
    return all;
  };
  return detail::combinations_of(sensors, count, basis, coefficients);
}

/// `count` sums of term(k, at) over k below `terms`, each times a number that is uniform on [−1, 1]
/// or is coefficient(k, random). `at` has the sensors' own coordinates.
PINNJET_COLD inline Sampler series(const Sensors& sensors, Index count, int terms,
                                   const std::function<double(int, Point)>& term,
                                   const std::function<double(int, Random&)>& coefficient = {}) {
  detail::require_at_least("series: the number of terms", terms, 1);
  const auto basis = [terms, term](const Matrix& at) {
    const Points points(at);
    Matrix all(at.rows(), terms);
    for (Index i = 0; i < all.size(); ++i)
      all(i) = term(static_cast<int>(i / at.rows()), Point(points, i % at.rows()));
    detail::geo::require_finite_entries("series: the terms", all);
    return all;
  };
  const auto coefficients = [terms, coefficient](Random& random, Index rows) {
    Matrix all(rows, terms);
    for (Index i = 0; i < all.size(); ++i)
      all(i) =
          coefficient ? coefficient(static_cast<int>(i / rows), random) : random.uniform(-1, 1);
    return all;
  };
  return detail::combinations_of(sensors, count, basis, coefficients);
}

/// Your own functions, a row each; or at each draw `count` of them. Between the sensors they are
/// linear, as a `Tabulated` is.
PINNJET_COLD inline Sampler given_functions(const Sensors& sensors, const Matrix& values,
                                            std::optional<Index> count = {}) {
  detail::geo::Plan plan = detail::rows_of("given_functions", {{sensors, values}}, count);
  const auto numbers = std::make_shared<detail::geo::Interpolant>(
      sensors.points, Vector::LinSpaced(sensors.size(), 0, static_cast<double>(sensors.size() - 1)),
      TabulatedOptions{.name = "the input functions"});
  const auto evaluate = [sensors, numbers](const Points& members, const Matrix& at) {
    Matrix all = Matrix::Zero(at.rows() * members.size(), 1);
    std::vector<double> x(sensors.axes.size());
    for (Index i = 0; i < at.rows(); ++i) {
      for (std::size_t a = 0; a < x.size(); ++a) x[a] = at(i, sensors.axes[a]);
      numbers->for_each_corner(x, [&](double sensor, double weight) {
        for (Index m = 0; m < members.size(); ++m)
          all(m * at.rows() + i) += weight * members.coordinates(m, std::lround(sensor));
      });
    }
    return all;
  };
  using detail::geo::FunctionSpace;
  plan.functions = std::make_shared<FunctionSpace>(FunctionSpace{{sensors}, evaluate});
  return Sampler(std::move(plan));
}

/// Known solutions, all at the same `points`. Row i of `solutions` belongs to row i of each of the
/// `inputs`, and has a column for each point, one output after another. With a `count`, each step
/// takes that many rows at random.
template <int Outputs = 1>
Term<detail::Match<Outputs>> solution_pairs(const std::string& name,
                                            const std::vector<SensorValues>& inputs,
                                            const Matrix& points, const Matrix& solutions,
                                            std::optional<Index> count = {}) {
  const std::string who = "term '" + name + "'";
  detail::geo::Plan plan = detail::rows_of(who, inputs, count);
  const Index rows = inputs[0].values.rows(), places = points.rows();
  detail::require(solutions.rows() == rows && solutions.cols() == Outputs * places, who,
                  ": the solutions are ", solutions.rows(), " x ", solutions.cols(), ", but ", rows,
                  " functions with ", Outputs, Outputs == 1 ? " output at " : " outputs at ",
                  places, " points need ", rows, " x ", Outputs * places);
  detail::geo::require_finite_entries(who + ": the solutions", solutions);
  const auto evaluate = [solutions, places](const Points& members, const Matrix& /*at*/) {
    Matrix all(places * members.size(), Index{Outputs});
    for (Index m = 0; m < members.size(); ++m) {
      for (Index k = 0; k < solutions.cols(); ++k)
        all(m * places + k % places, k / places) = solutions(std::lround(members.data(m)), k);
    }
    return all;
  };
  using detail::geo::FunctionSpace;
  plan.functions =
      std::make_shared<FunctionSpace>(FunctionSpace{detail::sensors_of(inputs), evaluate});
  return {{.name = name,
           .sampler = product(points, Sampler(std::move(plan))),
           .redraw_every = count ? 1 : 0},
          {}};
}

}  // namespace PINNJET_ISA
}  // namespace pinnjet
