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

}  // namespace pinnjet
