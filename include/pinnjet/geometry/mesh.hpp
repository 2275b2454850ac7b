// A shape made of triangles or tetrahedra, with named boundaries and parts.
#pragma once

#include <pinnjet/geometry/mesh/skin.hpp>
#include <pinnjet/geometry/shape.hpp>

#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace pinnjet {

/// Named facets or cells of a mesh. Each row holds the numbers of one's nodes, from 0.
struct MeshGroup {
  std::string name;
  Eigen::MatrixXi elements;
};

namespace detail::geo {

/// What a group of facets is of one mesh's surface.
struct NamedBoundary {
  std::string name, doubt;
  std::vector<int> patches;
  std::optional<Xyz> stray;  ///< the middle of a facet that is not on the surface
};

struct Meshed {
  Solid solid;
  std::vector<NamedBoundary> boundaries;
  MeshData data;  ///< without its elements, which only `solid` needs
};

/// Throws `InvalidArgument` with a message that the caller starts with the mesh's name.
Meshed meshed(MeshData data, bool is_part = false);

Meshed meshed(const Matrix& nodes, const Eigen::MatrixXi& elements,
              const std::vector<MeshGroup>& groups);

}  // namespace detail::geo

/// The region that triangles or tetrahedra fill, or that segments or triangles enclose.
/// `io::read_mesh` makes one from a file.
class Mesh : public Shape {
 public:
  /// `nodes` has a row of 2 or 3 coordinates for each, and `elements` a row of node numbers for
  /// each cell, or for each facet of a closed surface. The order within a row does not matter.
  Mesh(const Matrix& nodes, const Eigen::MatrixXi& elements,
       const std::vector<MeshGroup>& groups = {});

  explicit Mesh(detail::geo::Meshed meshed);

  using Shape::boundary;

  /// The facets of a named group.
  Boundary boundary(const std::string& name) const;

  /// A named group of cells, such as one material, as a mesh of its own with the boundaries that
  /// touch it. It is built anew at each call.
  Mesh part(const std::string& name) const;

  std::vector<std::string> boundary_names() const;

  std::vector<std::string> part_names() const;

 private:
  std::shared_ptr<const detail::geo::Meshed> meshed_;
};

}  // namespace pinnjet

#if !defined(PINNJET_COMPILED)
#include <pinnjet/geometry/mesh.ipp>
#endif
