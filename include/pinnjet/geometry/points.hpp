// Sets of points, and the view of one point that a host function receives.
#pragma once

#include <pinnjet/core/matrix.hpp>

#include <string>
#include <utility>
#include <vector>

namespace pinnjet {

/// Points with what is known at each. Every matrix has one row per point, or is empty.
struct Points {
  Matrix coordinates;
  Matrix normals;  ///< outward unit normals, on boundaries only
  Matrix data;     ///< observed values or coefficients

  Points() = default;
  Points(Matrix coordinates, Matrix normals = {}, Matrix data = {})
      : coordinates(std::move(coordinates)), normals(std::move(normals)), data(std::move(data)) {}

  Index size() const { return coordinates.rows(); }
  int dimension() const { return static_cast<int>(coordinates.cols()); }

  /// The points at `rows`, in that order.
  PINNJET_ONCE Points select(const std::vector<Index>& rows) const {
    for (const Index row : rows) {
      detail::require(row >= 0 && row < size(), "Points::select: there is no row ", row, " among ",
                      size(), " points");
    }
    const auto pick = [&](const Matrix& from) {
      Matrix picked(from.size() == 0 ? 0 : static_cast<Index>(rows.size()), from.cols());
      for (Index j = 0; j < picked.cols(); ++j) {
        for (Index i = 0; i < picked.rows(); ++i) picked(i, j) = from(rows[i], j);
      }
      return picked;
    };
    return {pick(coordinates), pick(normals), pick(data)};
  }
};

/// One of a set of points, as targets, coefficients and predicates see it.
class Point {
 public:
  Point(const Points& points, Index row) : points_(&points), row_(row) {}

  int dimension() const { return points_->dimension(); }
  double operator[](int axis) const { return entry(points_->coordinates, axis, "coordinate"); }
  double normal(int axis) const { return entry(points_->normals, axis, "normal component"); }
  double data(int column) const { return entry(points_->data, column, "data column"); }

 private:
  double entry(const Matrix& from, int column, const char* what) const {
    detail::require(column >= 0 && column < from.cols(), what, " ", column,
                    " was read at a point that has ", from.cols());
    return from(row_, column);
  }

  const Points* points_;
  Index row_;
};

namespace detail {

/// The first entries of a row, as "(0.5, 1)".
inline std::string coordinates_text(const Matrix& table, Index row, int dimension) {
  std::string all;
  for (int a = 0; a < dimension; ++a) all += text(a == 0 ? "(" : ", ", table(row, a));
  return all + ")";
}

}  // namespace detail
}  // namespace pinnjet
