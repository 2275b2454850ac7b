// The paper's targets. Reference values in this folder come from an independent NumPy computation.
#pragma once

#include <pinnjet/shallow/biases.hpp>

#include "support/catch.hpp"

#include <cmath>
#include <initializer_list>

namespace pj = pinnjet;
namespace sh = pinnjet::shallow;
using pj::Index;
using pj::Matrix;
using pj::Vector;

inline double steep(double x) { return std::atan(25 * x); }

inline sh::Function wave(double k) {
  return [k](double x) { return std::sin(k * pj::pi<> * x); };
}

inline Vector column(std::initializer_list<double> values) {
  return Eigen::Map<const Vector>(values.begin(), static_cast<Index>(values.size()));
}

/// Checks the leading entries of `values`.
inline void check_leading(const Vector& values, const Vector& expected, double tolerance) {
  for (Index k = 0; k < expected.size(); ++k) {
    CAPTURE(k);
    CHECK_THAT(values[k], WithinAbs(expected[k], tolerance));
  }
}

inline double largest_difference(const Matrix& a, const Matrix& b) {
  return (a - b).cwiseAbs().maxCoeff<Eigen::PropagateNaN>();
}
