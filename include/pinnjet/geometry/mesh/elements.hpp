// A mesh as its file has it: elements of any shape, of the first or second order, and named groups.
//
// An element lists its nodes in VTK's order: the corners, the middles of the edges, the centres of
// the four-cornered sides, and last its own centre.
#pragma once

#include <pinnjet/geometry/mesh/simplices.hpp>

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pinnjet::detail::geo {

/// Edges and sides are written as the digits of their corners, with a blank after each.
struct Topology {
  int dimension = 0, corners = 0;
  std::string_view edges, sides;  ///< each in the order of the nodes on them
};

namespace topology {
inline constexpr Topology point{0, 1, "", ""};
inline constexpr Topology segment{1, 2, "01 ", ""};
inline constexpr Topology triangle{2, 3, "01 12 20 ", "01 12 20 "};
inline constexpr Topology quadrangle{2, 4, "01 12 23 30 ", "01 12 23 30 "};
inline constexpr Topology tetrahedron{3, 4, "01 12 20 03 13 23 ", "021 013 123 203 "};
inline constexpr Topology pyramid{3, 5, "01 12 23 30 04 14 24 34 ", "0321 014 124 234 304 "};
inline constexpr Topology prism{3, 6, "01 12 20 34 45 53 03 14 25 ", "0143 1254 2035 021 345 "};
inline constexpr Topology hexahedron{3, 8, "01 12 23 30 45 56 67 74 04 15 26 37 ",
                                     "0473 1265 0154 3762 0321 4567 "};
}  // namespace topology

struct ElementType {
  Topology shape;
  int nodes = 0;
  int gmsh = 0, vtk = 0;  ///< its numbers in those formats; 0 if it has none

  int edges() const { return static_cast<int>(shape.edges.size()) / 3; }
  bool is_second_order() const { return nodes > shape.corners; }
  bool is_simplex() const { return shape.corners == shape.dimension + 1; }
};

inline constexpr int max_element_nodes = 27;

/// The types of one shape follow each other, by their number of nodes.
inline constexpr std::array<ElementType, 19> element_types{{
    {topology::point, 1, 15, 1},        {topology::segment, 2, 1, 3},
    {topology::segment, 3, 8, 21},      {topology::triangle, 3, 2, 5},
    {topology::triangle, 6, 9, 22},     {topology::quadrangle, 4, 3, 9},
    {topology::quadrangle, 8, 16, 23},  {topology::quadrangle, 9, 10, 28},
    {topology::tetrahedron, 4, 4, 10},  {topology::tetrahedron, 10, 11, 24},
    {topology::pyramid, 5, 7, 14},      {topology::pyramid, 13, 19, 27},
    {topology::pyramid, 14, 14, 0},     {topology::prism, 6, 6, 13},
    {topology::prism, 15, 18, 26},      {topology::prism, 18, 13, 32},
    {topology::hexahedron, 8, 5, 12},   {topology::hexahedron, 20, 17, 25},
    {topology::hexahedron, 27, 12, 29},
}};

/// Null if there is none.
inline const ElementType* element_type(const Topology& shape, Index nodes) {
  for (const ElementType& type : element_types) {
    if (type.shape.edges == shape.edges && type.nodes == nodes) return &type;
  }
  return nullptr;
}

inline const ElementType& simplex_type(int corners) {
  using namespace topology;
  return *element_type(std::array{point, segment, triangle, tetrahedron}[corners - 1], corners);
}

struct Element {
  const ElementType* type = nullptr;
  std::span<const int> nodes;

  /// The corners, sorted: the same for each copy of an element.
  using Key = std::array<int, topology::hexahedron.corners>;
  Key key() const {
    Key key;
    key.fill(no_node);
    std::partial_sort_copy(nodes.begin(), nodes.begin() + type->shape.corners, key.begin(),
                           key.end());
    return key;
  }
};

class Elements {
 public:
  Index size() const { return std::ssize(types_); }
  bool empty() const { return types_.empty(); }

  Element operator[](Index k) const {
    return {types_[k], std::span(nodes_).subspan(starts_[k], types_[k]->nodes)};
  }

  /// Takes as many of the nodes as the type has.
  void add(const Element& element) {
    types_.push_back(element.type);
    starts_.push_back(nodes_.size());
    nodes_.insert(nodes_.end(), element.nodes.begin(), element.nodes.begin() + element.type->nodes);
  }

  bool has_second_order() const {
    return std::any_of(types_.begin(), types_.end(),
                       [](const ElementType* type) { return type->is_second_order(); });
  }

  Elements renumbered(const std::vector<int>& numbers) const {
    Elements result = *this;
    for (int& node : result.nodes_) node = numbers[node];
    return result;
  }

 private:
  std::vector<const ElementType*> types_;
  std::vector<std::size_t> starts_;
  std::vector<int> nodes_;
};

inline Elements simplex_elements(const std::vector<Simplex>& list, int corners) {
  const ElementType& type = simplex_type(corners);
  Elements elements;
  for (const Simplex& s : list) elements.add({&type, s});
  return elements;
}

struct ElementGroup {
  std::string name;
  int dimension = 0;
  int number = 0;  ///< in the file, or else its place among the groups, from 1
  Elements elements = {};
  std::string doubt = {};  ///< why it cannot be used, if it cannot
};

struct ElementMesh {
  int dimension = 0;
  std::vector<Xyz> nodes;
  Elements elements;  ///< cells, or the facets of a closed surface
  std::vector<ElementGroup> groups = {};
  std::string title = "the mesh";  ///< what messages call it
  std::string hint = {};           ///< what to tell one who asks for a name that it lacks

  bool has_cells() const {
    return !elements.empty() && elements[0].type->shape.dimension == dimension;
  }
};

}  // namespace pinnjet::detail::geo
