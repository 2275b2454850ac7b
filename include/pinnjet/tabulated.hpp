// A coefficient that is known by its values on a grid or at scattered points.
#pragma once

#include <pinnjet/geometry/lookups.hpp>
#include <pinnjet/geometry/mesh/delaunay.hpp>
#include <pinnjet/geometry/region.hpp>

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace pinnjet {

struct TabulatedOptions {
  std::string name = {};       ///< for messages
  std::vector<int> axes = {};  ///< the coordinates of a point that it depends on; by default, all
  /// How far outside its data the value at their edge still serves, as a fraction of their range.
  double margin = 1e-5;
};

namespace detail::geo {

inline std::string tuple_text(std::span<const double> x) {
  std::string all;
  for (const double value : x) all += text(all.empty() ? "(" : ", ", value);
  return all + ")";
}

class Interpolant : public TableNodes, public std::enable_shared_from_this<Interpolant> {
 public:
  Interpolant(const Matrix& points, const Matrix& values, TabulatedOptions options)
      : options_(std::move(options)) {
    ticks.resize(points.cols());
    require(points.size() > 0 && values.rows() == points.rows() && values.cols() == 1, who(),
            ": the points are ", points.rows(), " x ", points.cols(), " and the values ",
            values.rows(), " x ", values.cols(), "; give one column, with a value for each point");
    require_finite_entries(who() + ": the points", points);
    require_finite_entries(who() + ": the values", values);
    require_non_negative(who() + ": margin", options_.margin);
    require(options_.axes.empty() || std::ssize(options_.axes) == points.cols(), who(),
            ": .axes names ", options_.axes.size(), " coordinates but the data have ",
            points.cols());
    double nodes = 1;
    for (Index j = 0; j < points.cols(); ++j) {
      std::vector<double>& own = ticks[j];
      own.assign(&points(0, j), &points(0, j) + points.rows());
      std::sort(own.begin(), own.end());
      own.erase(std::unique(own.begin(), own.end()), own.end());
      require(own.size() > 1, who(), ": coordinate ", j, " is ", own[0],
              " at every point; leave it out, and name the others in .axes");
      require_finite(who() + ": the range of a coordinate", range(j));
      nodes *= static_cast<double>(own.size());
    }
    const std::vector<Index> rows = distinct_rows(points, values);
    for (const Index row : rows) values_.push_back(values(row, 0));
    is_grid = nodes == static_cast<double>(rows.size());  // with the first axis slowest
    find_peaks(points, rows);
    if (is_grid) return;
    Matrix scaled(points.cols(), std::ssize(rows));
    for (Index i = 0; i < scaled.cols(); ++i) {
      for (Index j = 0; j < scaled.rows(); ++j) scaled(j, i) = fraction(j, points(rows[i], j));
    }
    scattered_.emplace(std::move(scaled));
  }

  double at(std::span<const double> point) const {
    const Blend& blend = corners_at(point);
    double value = values_[blend.rows[0]];  // so that a constant comes back exactly
    for (std::size_t k = 1; k < blend.rows.size(); ++k) {
      value += blend.weights[k] * (values_[blend.rows[k]] - values_[blend.rows[0]]);
    }
    return value;
  }

  /// Calls visit(value, weight) for the data that `at` blends.
  template <std::invocable<double, double> Visit>
  void for_each_corner(std::span<const double> point, Visit visit) const {
    const Blend& blend = corners_at(point);
    for (std::size_t k = 0; k < blend.rows.size(); ++k)
      visit(values_[blend.rows[k]], blend.weights[k]);
  }

 private:
  /// Valid until this thread's next call.
  const Blend& corners_at(std::span<const double> point) const {
    const Index d = std::ssize(ticks);
    if (options_.axes.empty() && std::ssize(point) != d) {
      fail(who(), ": the point has ", point.size(), " coordinates but the data have ", d,
           "; name those that it depends on in .axes");
    }
    thread_local std::vector<double> x;
    x.resize(d);
    for (Index j = 0; j < d; ++j) {
      const Index axis = options_.axes.empty() ? j : options_.axes[j];
      if (axis < 0 || axis >= std::ssize(point)) {
        fail(who(), ": .axes holds ", axis, " but the point has ", point.size(), " coordinates");
      }
      x[j] = point[axis];
      if (!is_finite(x[j])) fail(who(), ": a coordinate is ", x[j], "; it must be finite");
    }
    if (lookups != nullptr) lookups->push_back({shared_from_this(), x});
    thread_local Blend blend;  // kept, since a scan makes millions of lookups
    is_grid ? cell_at(x, blend) : simplex_at(x, blend);
    if (blend.distance > options_.margin + 1e-12) refuse(x, blend.distance);
    return blend;
  }

  std::string who() const {
    return options_.name.empty() ? "Tabulated" : "Tabulated '" + options_.name + "'";
  }
  double range(Index j) const { return ticks[j].back() - ticks[j].front(); }
  double fraction(Index j, double x) const { return (x - ticks[j].front()) / range(j); }

  /// The rows in order of their coordinates, with a repeated point once.
  std::vector<Index> distinct_rows(const Matrix& points, const Matrix& values) const {
    const auto before = [&](Index a, Index b) {
      Index j = 0;
      while (j + 1 < points.cols() && points(a, j) == points(b, j)) ++j;
      return points(a, j) < points(b, j);
    };
    std::vector<Index> order(points.rows()), rows;
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), before);
    for (const Index row : order) {
      if (rows.empty() || before(rows.back(), row)) rows.push_back(row);
      if (values(rows.back(), 0) == values(row, 0)) continue;
      fail(who(), ": rows ", rows.back(), " and ", row, " are the same point, with the values ",
           values(rows.back(), 0), " and ", values(row, 0),
           "; average them, or for a jump set the points a little apart");
    }
    return rows;
  }

  /// The corners of the grid's cell, with the weights of multilinear interpolation. The nearest
  /// comes first.
  void cell_at(const std::vector<double>& x, Blend& blend) const {
    blend.rows.assign(1, 0);
    blend.weights.assign(1, 1);
    blend.distance = 0;
    for (Index j = 0; j < std::ssize(x); ++j) {
      const std::vector<double>& own = ticks[j];
      const double inside = std::clamp(x[j], own.front(), own.back());
      if (inside != x[j]) blend.distance = std::hypot(blend.distance, (x[j] - inside) / range(j));
      Index near = std::upper_bound(own.begin(), own.end() - 1, inside) - own.begin();
      Index other = near - 1;
      if (inside - own[other] < own[near] - inside) std::swap(near, other);
      const double along = (inside - own[near]) / (own[other] - own[near]);
      for (std::size_t k = 0, count = blend.rows.size(); k < count; ++k) {
        blend.rows.push_back(blend.rows[k] * std::ssize(own) + other);
        blend.weights.push_back(blend.weights[k] * along);
        blend.rows[k] = blend.rows[k] * std::ssize(own) + near;
        blend.weights[k] *= 1 - along;
      }
    }
  }

  void simplex_at(const std::vector<double>& x, Blend& blend) const {
    Vector scaled(std::ssize(x));
    for (Index j = 0; j < scaled.size(); ++j) scaled[j] = fraction(j, x[j]);
    blend = scattered_->locate(scaled);
  }

  /// How far a grid's node is from the line between its neighbours, along the axis where that is
  /// most; 0 if its cells are so large that a scan meets them.
  double prominence(Index node) const {
    constexpr double scanned = 1e-4;  // of the whole range or area
    double most = 0, share = 1;
    for (Index j = std::ssize(ticks) - 1, stride = 1; j >= 0; stride *= std::ssize(ticks[j--])) {
      const std::vector<double>& own = ticks[j];
      const Index i = node / stride % std::ssize(own);
      const Index before = std::max<Index>(i - 1, 0), after = std::min(i + 1, std::ssize(own) - 1);
      const double left = values_[node + (before - i) * stride],
                   right = values_[node + (after - i) * stride];
      const double along =
          before < i && i < after ? (own[i] - own[before]) / (own[after] - own[before]) : 0.5;
      most = std::max(most, std::abs(values_[node] - left - along * (right - left)));
      share *= (own[after] - own[before]) / range(j);
    }
    return share < scanned ? most : 0;
  }

  /// Among scattered nodes, the most prominent are those farthest from the mean.
  void find_peaks(const Matrix& points, const std::vector<Index>& rows) {
    constexpr Index most_peaks = 1 << 15;
    const auto [least, most] = std::minmax_element(values_.begin(), values_.end());
    const double mean =
        std::accumulate(values_.begin(), values_.end(), 0.0) / static_cast<double>(values_.size());
    std::vector<std::pair<double, Index>> ranked;
    for (Index node = 0; node < std::ssize(rows); ++node) {
      const double height = is_grid ? prominence(node) : std::abs(values_[node] - mean);
      if (height > 1e-4 * (*most - *least)) ranked.emplace_back(-height, rows[node]);
    }
    const auto end = ranked.begin() + std::min(std::ssize(ranked), most_peaks);
    std::partial_sort(ranked.begin(), end, ranked.end());
    for (auto peak = ranked.begin(); peak != end; ++peak) {
      for (Index j = 0; j < points.cols(); ++j) peaks.push_back(points(peak->second, j));
    }
  }

  [[noreturn]] void refuse(const std::vector<double>& x, double distance) const {
    std::vector<double> lower, upper;
    for (const std::vector<double>& own : ticks) {
      lower.push_back(own.front());
      upper.push_back(own.back());
    }
    fail(who(), ": the point ", tuple_text(x), " is outside ",
         scattered_ ? "the convex hull of the data" : "the data", ", which run from ",
         tuple_text(lower), " to ", tuple_text(upper), ", by ", distance,
         " of their range. Extend the data, or raise .margin to use the value at their edge");
  }

  TabulatedOptions options_;
  std::vector<double> values_;
  std::optional<Delaunay> scattered_;
};

}  // namespace detail::geo

/// A function of the point that interpolates data linearly, and so stays within their values. It
/// serves as a target, a weight or a column of `with_data`. Copying it is cheap.
class Tabulated {
 public:
  /// One row of `points` for each of `values`, in any order. Points that make a full grid are
  /// interpolated within its cells, and others within their Delaunay triangulation.
  Tabulated(const Matrix& points, const Matrix& values, TabulatedOptions options = {})
      : data_(std::make_shared<detail::geo::Interpolant>(points, values, std::move(options))) {}

  /// From the coordinates along each axis. `values` is a column with the first axis slowest, as in
  /// `grid`, or for two axes a matrix with a row for each coordinate of the first.
  static Tabulated on_grid(const std::vector<Vector>& coordinates, const Matrix& values,
                           TabulatedOptions options = {}) {
    std::vector<double> counts;
    double nodes = 1;
    for (const Vector& axis : coordinates) {
      nodes *= counts.emplace_back(static_cast<double>(axis.size()));
    }
    detail::require(!counts.empty(), "Tabulated::on_grid: there are no axes");
    detail::require(
        nodes == static_cast<double>(values.size()) &&
            (values.cols() == 1 || (counts.size() == 2 && values.rows() == coordinates[0].size())),
        "Tabulated::on_grid: the axes have ", detail::geo::tuple_text(counts),
        " coordinates but the values are ", values.rows(), " x ", values.cols(),
        "; give one column of all, or for two axes a row for each coordinate of the first");
    Matrix points(values.size(), std::ssize(coordinates)), column(values.size(), 1);
    for (Index i = 0; i < points.rows(); ++i) {
      column(i, 0) = values(i / values.cols(), i % values.cols());
      for (Index j = points.cols() - 1, rest = i; j >= 0; rest /= coordinates[j--].size()) {
        points(i, j) = coordinates[j][rest % coordinates[j].size()];
      }
    }
    return {points, column, std::move(options)};
  }

  /// Throws `InvalidArgument` for a point outside the data.
  double operator()(std::span<const double> point) const { return data_->at(point); }

  double operator()(std::initializer_list<double> point) const {
    return data_->at({point.begin(), point.size()});
  }

  double operator()(Point point) const {
    thread_local std::vector<double> x;
    x.resize(point.dimension());
    for (int axis = 0; axis < point.dimension(); ++axis) x[axis] = point[axis];
    return data_->at(x);
  }

 private:
  std::shared_ptr<const detail::geo::Interpolant> data_;
};

}  // namespace pinnjet
