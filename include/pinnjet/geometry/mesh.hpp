// A shape made of a mesh's elements, with named boundaries and parts.
#pragma once

#include <pinnjet/geometry/mesh/elements.hpp>
#include <pinnjet/geometry/mesh/skin.hpp>
#include <pinnjet/geometry/shape.hpp>

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace pinnjet {

/// Named facets or cells of a mesh. Each row holds the numbers of one's nodes, from 0.
struct MeshGroup {
  std::string name;
  Eigen::MatrixXi elements;
};

namespace detail::geo {

/// What a group of facets is of one mesh.
struct NamedBoundary {
  std::string name, doubt;
  std::vector<Patch> patches;
};

struct Meshed {
  Solid solid;
  std::vector<NamedBoundary> boundaries;
  MeshData data;  ///< without its elements, which only `solid` needs
  std::shared_ptr<const ElementMesh> source = {};
  const ElementGroup* part = nullptr;  ///< which of the source's groups this is, if not the whole

  std::string title() const {
    return part ? text("the part '", part->name, "' of ", source->title) : source->title;
  }
};

/// Throws `InvalidArgument` with a message that the caller starts with the mesh's name.
Meshed meshed(ElementMesh source, Index most_facets = 0);

Meshed meshed(const Matrix& nodes, const Eigen::MatrixXi& elements,
              const std::vector<MeshGroup>& groups);

/// A mesh's own elements, and only the nodes that they use.
struct OwnElements {
  Matrix nodes;
  Elements elements;
};

OwnElements own_elements(const Meshed& mesh);

/// For each of those, the number of the first part that holds it, or 0.
std::vector<int> part_numbers(const Meshed& mesh);

}  // namespace detail::geo

/// The region that cells fill, or that facets enclose.
/// `io::read_mesh` makes one from a file.
class Mesh : public Shape {
 public:
  /// `nodes` has a row of 2 or 3 coordinates for each, and `elements` a row of node numbers for
  /// each cell, or for each facet of a closed surface. The order within a row does not matter.
  Mesh(const Matrix& nodes, const Eigen::MatrixXi& elements,
       const std::vector<MeshGroup>& groups = {});

  explicit Mesh(detail::geo::Meshed meshed);

  using Shape::boundary;

  /// The facets of a named group. On the surface their normals point outwards. Inside the mesh they
  /// point out of a sheet that closes round, and otherwise up the axis that the sheet faces most.
  Boundary boundary(const std::string& name) const;

  /// A named group of cells, such as one material, as a mesh of its own with the boundaries that
  /// touch it. It is built anew at each call.
  Mesh part(const std::string& name) const;

  std::vector<std::string> boundary_names() const;

  std::vector<std::string> part_names() const;

  /// The nodes of the elements, one a row, in the order in which they were given.
  Matrix nodes() const;

  friend const detail::geo::Meshed& meshed_of(const Mesh& mesh) { return *mesh.meshed_; }

 private:
  std::shared_ptr<const detail::geo::Meshed> meshed_;
};

}  // namespace pinnjet

#if !defined(PINNJET_COMPILED)
#include <pinnjet/geometry/mesh.ipp>
#endif
