// The definitions for point_cloud.hpp.
#pragma once

#include <pinnjet/geometry/point_cloud.hpp>

#include <algorithm>

namespace pinnjet {
namespace detail::geo {

/// Row ⌊u · size⌋, so that evenly spread parameters repeat as few rows as they can.
inline Patch cloud_patch(const std::shared_ptr<const Points>& points,
                         std::optional<double> measure) {
  const auto size = static_cast<double>(points->size());
  Patch patch(1, measure.value_or(size), [=](const double* u, double* x, double* normal) {
    const Index row = std::min(static_cast<Index>(u[0] * size), points->size() - 1);
    for (Index j = 0; j < points->coordinates.cols(); ++j) x[j] = points->coordinates(row, j);
    for (Index j = 0; j < points->normals.cols(); ++j) normal[j] = points->normals(row, j);
    return true;
  });
  patch.is_cloud = true;
  patch.counted = !measure;
  return patch;
}

inline bool has_row(const Matrix& rows, const double* x) {
  for (Index i = 0; i < rows.rows(); ++i) {
    Index j = 0;
    while (j < rows.cols() && rows(i, j) == x[j]) ++j;
    if (j == rows.cols()) return true;
  }
  return false;
}

PINNJET_API Solid point_cloud(Matrix coordinates, PointCloudOptions options) {
  const Index d = coordinates.cols();
  require(coordinates.size() > 0, "PointCloud: the points are ", coordinates.rows(), " x ", d,
          "; at least one point with one coordinate is needed");
  require(options.boundary.size() == 0 || options.boundary.cols() == d,
          "PointCloud: the boundary points have ", options.boundary.cols(),
          " coordinates but the inner points have ", d);
  require_finite_entries("PointCloud: the points", coordinates);
  require_finite_entries("PointCloud: the boundary points", options.boundary);
  normalise("PointCloud", options.boundary, options.normals);
  require_positive("PointCloud: measure", options.measure.value_or(1));
  require_positive("PointCloud: boundary_measure", options.boundary_measure.value_or(1));

  const auto inner = std::make_shared<const Points>(std::move(coordinates));
  const auto outer =
      std::make_shared<const Points>(std::move(options.boundary), std::move(options.normals));
  std::vector<double> first(d);
  for (Index j = 0; j < d; ++j) first[j] = inner->coordinates(0, j);
  Solid solid(first, first);
  for (const Matrix* rows : {&inner->coordinates, &outer->coordinates}) {
    for (Index j = 0; j < rows->cols(); ++j) {
      for (Index i = 0; i < rows->rows(); ++i) {
        solid.min[j] = std::min(solid.min[j], (*rows)(i, j));
        solid.max[j] = std::max(solid.max[j], (*rows)(i, j));
      }
    }
  }
  solid.is_cloud = true;
  solid.contains = [inner, outer](const double* x) {
    return has_row(inner->coordinates, x) || has_row(outer->coordinates, x);
  };
  solid.inside.patches.push_back(cloud_patch(inner, options.measure));
  if (outer->coordinates.size() > 0) {
    solid.surface.patches.push_back(cloud_patch(outer, options.boundary_measure));
  }
  return solid;
}

}  // namespace detail::geo

PINNJET_API PointCloud::PointCloud(Matrix points, PointCloudOptions options)
    : Shape(detail::geo::point_cloud(std::move(points), std::move(options))) {}

}  // namespace pinnjet
