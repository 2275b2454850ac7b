// The definitions for polygon.hpp.
#pragma once

#include <pinnjet/geometry/mesh/enclosure.hpp>
#include <pinnjet/geometry/polygon.hpp>

#include <algorithm>
#include <array>
#include <cmath>

namespace pinnjet {
namespace detail::geo {

/// Twice the area of the triangle abc: positive if c is to the left of a → b.
inline double turn(const Vertex& a, const Vertex& b, const Vertex& c) {
  return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
}

struct Edge {
  Vertex from, to;

  bool spans(int axis, double lower, double upper) const {
    return std::min(from[axis], to[axis]) <= upper && lower <= std::max(from[axis], to[axis]);
  }

  bool holds(const Vertex& p) const {
    return spans(1, p[1], p[1]) && spans(0, p[0], p[0]) && turn(from, to, p) == 0;
  }

  bool meets(const Edge& other) const {
    for (const int axis : {0, 1}) {
      const auto [lower, upper] = std::minmax(other.from[axis], other.to[axis]);
      if (!spans(axis, lower, upper)) return false;
    }
    return turn(from, to, other.from) * turn(from, to, other.to) <= 0 &&
           turn(other.from, other.to, from) * turn(other.from, other.to, to) <= 0;
  }
};

/// The edges of a valid outline. A vertex that repeats the one before it is passed over.
inline std::vector<Edge> outline(const std::vector<Vertex>& vertices) {
  std::vector<Edge> edges;
  for (std::size_t i = 0; i < vertices.size(); ++i) {
    const Edge edge{vertices[i], vertices[(i + 1) % vertices.size()]};
    require(is_finite(edge.from[0]) && is_finite(edge.from[1]), "Polygon: vertex ", i, " is (",
            edge.from[0], ", ", edge.from[1], "); it must be finite");
    if (edge.from != edge.to) edges.push_back(edge);
  }
  require(edges.size() >= 3, "Polygon: the outline has ", edges.size(),
          " edges; it needs at least 3");
  for (std::size_t i = 0; i < edges.size(); ++i) {
    for (std::size_t j = i + 2; j < edges.size() - (i == 0); ++j) {
      require(!edges[i].meets(edges[j]), "Polygon: the edges that start at (", edges[i].from[0],
              ", ", edges[i].from[1], ") and (", edges[j].from[0], ", ", edges[j].from[1],
              ") cross or touch; list the vertices in order around the outline");
    }
  }
  return edges;
}

/// A ray from an inner point crosses the outline an odd number of times.
inline bool encloses(const std::vector<Edge>& edges, const Vertex& p) {
  bool inside = false;
  for (const Edge& edge : edges) {
    if (edge.holds(p)) return true;
    const bool ends_above = edge.to[1] > p[1];
    if ((edge.from[1] > p[1]) != ends_above && (turn(edge.from, edge.to, p) > 0) == ends_above) {
      inside = !inside;
    }
  }
  return inside;
}

/// The inside as triangles: level lines through all the vertices cut it into trapezoids.
inline Simplices triangles_within(const std::vector<Edge>& edges) {
  std::vector<double> levels;
  for (const Edge& edge : edges) levels.push_back(edge.from[1]);
  std::sort(levels.begin(), levels.end());
  const auto nodes = std::make_shared<std::vector<Xyz>>();
  Simplices triangles{2, 3, nodes, {}};
  for (std::size_t k = 1; k < levels.size(); ++k) {
    const double low = levels[k - 1], high = levels[k];
    std::vector<Vertex> sides;  // x at the two levels
    for (const Edge& edge : edges) {
      if (low == high || !edge.spans(1, high, low)) continue;
      const auto x_at = [&](double y) {
        return between(edge.from[0], edge.to[0], (y - edge.from[1]) / (edge.to[1] - edge.from[1]));
      };
      const Vertex side{x_at(low), x_at(high)};
      const auto is_left = [&](const Vertex& v) { return v[0] + v[1] < side[0] + side[1]; };
      sides.insert(std::partition_point(sides.begin(), sides.end(), is_left), side);
    }
    for (std::size_t i = 0; i < sides.size(); ++i) {
      nodes->push_back({sides[i][0], low, 0});
      nodes->push_back({sides[i][1], high, 0});
      const int n = static_cast<int>(nodes->size());
      for (int j = 0; i % 2 == 1 && j < 2; ++j) {
        triangles.list.push_back({n - j - 3, n - j - 2, n - j - 1, no_node});
      }
    }
  }
  return triangles;
}

PINNJET_API Solid polygon(const std::vector<Vertex>& vertices) {
  const std::vector<Edge> edges = outline(vertices);
  Solid solid({vertices[0][0], vertices[0][1]}, {vertices[0][0], vertices[0][1]});
  double area = 0;  // positive for an anticlockwise outline
  for (const Edge& edge : edges) {
    area += turn(vertices[0], edge.from, edge.to) / 2;
    for (const int axis : {0, 1}) {
      solid.min[axis] = std::min(solid.min[axis], edge.from[axis]);
      solid.max[axis] = std::max(solid.max[axis], edge.from[axis]);
    }
  }
  const Patch frame = box_patch(solid.min, solid.max);
  require(std::abs(area) > 1e-12 * frame.extent,
          "Polygon: the vertices lie on one line and enclose no area");

  std::vector<Xyz> ends;
  for (const Edge& edge : edges) {
    for (const Vertex& end : {edge.from, edge.to}) ends.push_back({end[0], end[1], 0});
  }
  solid.csg = facets_csg(loose_facets(2, std::move(ends)));
  solid.contains = [edges](const double* x) { return encloses(edges, {x[0], x[1]}); };
  solid.inside.patches.push_back(frame.cut(
      [contains = solid.contains](const double*, double* x, double*) { return contains(x); }));
  solid.inside.patches[0].kept = std::min(1.0, std::abs(area) / frame.extent);
  if (std::abs(area) < thin_share * frame.extent) {
    solid.inside.patches[0] = simplex_patch(triangles_within(edges));
  }
  for (const Edge& edge : edges) {
    const double dx = edge.to[0] - edge.from[0], dy = edge.to[1] - edge.from[1];
    const double length = std::hypot(dx, dy), signed_length = std::copysign(length, area);
    solid.surface.patches.emplace_back(1, length, [=](const double* u, double* x, double* normal) {
      for (const int axis : {0, 1}) x[axis] = between(edge.from[axis], edge.to[axis], u[0]);
      normal[0] = dy / signed_length;
      normal[1] = -dx / signed_length;
      return true;
    });
  }
  return solid;
}

PINNJET_API std::vector<Vertex> vertex_rows(const Matrix& rows) {
  require(rows.cols() == 2, "Polygon: the vertices have ", rows.cols(), " columns; they need 2");
  std::vector<Vertex> vertices;
  for (Index i = 0; i < rows.rows(); ++i) vertices.push_back({rows(i, 0), rows(i, 1)});
  return vertices;
}

}  // namespace detail::geo

PINNJET_API Polygon::Polygon(const std::vector<std::array<double, 2>>& vertices)
    : Shape(detail::geo::polygon(vertices)) {}

}  // namespace pinnjet
