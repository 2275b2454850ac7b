// Simple polygons in the plane.
#pragma once

#include <pinnjet/geometry/shape.hpp>

#include <array>
#include <concepts>
#include <vector>

namespace pinnjet {
namespace detail::geo {

using Vertex = std::array<double, 2>;

Solid polygon(const std::vector<Vertex>& vertices);

std::vector<Vertex> vertex_rows(const Matrix& rows);

}  // namespace detail::geo

/// The inside of an outline that does not cross itself, given in either direction:
/// `Polygon({{0, 0}, {1, 0}, {0, 1}})`, or a matrix with one row per vertex.
class Polygon : public Shape {
 public:
  explicit Polygon(const std::vector<std::array<double, 2>>& vertices);

  // A template, so that a braced list never means a matrix.
  explicit Polygon(const std::same_as<Matrix> auto& vertices)
      : Polygon(detail::geo::vertex_rows(vertices)) {}
};

}  // namespace pinnjet

#if !defined(PINNJET_COMPILED)
#include <pinnjet/geometry/polygon.ipp>
#endif
