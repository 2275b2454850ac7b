// The host's arrays. A set of points is a matrix with one row per point.
#pragma once

#include <pinnjet/core/error.hpp>
#include <pinnjet/core/linkage.hpp>

namespace pinnjet {

using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;

/// ‖value − reference‖ / ‖reference‖ over all entries, not squared.
inline double relative_l2(const Matrix& value, const Matrix& reference) {
  detail::require(value.rows() == reference.rows() && value.cols() == reference.cols(),
                  "relative_l2: the values are ", value.rows(), " x ", value.cols(),
                  " but the reference is ", reference.rows(), " x ", reference.cols());
  const double norm = reference.norm();
  detail::require(norm > 0, "relative_l2: the reference's norm is ", norm, "; it must be positive");
  return (value - reference).norm() / norm;
}

namespace detail {

/// A cache line's rows at a time, so that both sides are read and written in whole lines.
inline Matrix transposed(const Matrix& from) {
  constexpr Index line = 8;
  Matrix to(from.cols(), from.rows());
  for (Index first = 0; first < from.rows(); first += line) {
    for (Index j = 0; j < from.cols(); ++j) {
      for (Index i = first; i < first + line && i < from.rows(); ++i) to(j, i) = from(i, j);
    }
  }
  return to;
}

}  // namespace detail
}  // namespace pinnjet
