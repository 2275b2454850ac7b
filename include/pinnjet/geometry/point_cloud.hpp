// A shape that is known only by points in it and on it, such as the nodes of a mesh.
#pragma once

#include <pinnjet/geometry/shape.hpp>

#include <optional>

namespace pinnjet {

struct PointCloudOptions {
  Matrix boundary = {};                         ///< points on the boundary, one a row
  Matrix normals = {};                          ///< their outward normals, of any length
  std::optional<double> measure = {};           ///< the volume, which integrals need
  std::optional<double> boundary_measure = {};  ///< the area, which boundary integrals need
};

namespace detail::geo {

Solid point_cloud(Matrix coordinates, PointCloudOptions options);

}  // namespace detail::geo

/// A shape made of the given points, one a row. Samplers choose among them, and it contains no
/// others, so it takes part in products but not in set operations.
class PointCloud : public Shape {
 public:
  explicit PointCloud(Matrix points, PointCloudOptions options = {});
};

}  // namespace pinnjet

#if !defined(PINNJET_COMPILED)
#include <pinnjet/geometry/point_cloud.ipp>
#endif
