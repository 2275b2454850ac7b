// The definitions for mesh.hpp.
#pragma once

#include <pinnjet/geometry/mesh.hpp>

#include <algorithm>
#include <cmath>
#include <map>

namespace pinnjet {
namespace detail::geo {

/// So that three times the number of an element is still an int.
inline constexpr Index max_mesh_size = std::numeric_limits<int>::max() / 4;

/// Uniform points come from the box around the mesh, or from the cells if they fill little of it.
inline Patch mesh_inside(const Solid& solid, const Skin& skin, const Simplices& elements) {
  double volume = 0;
  const Xyz apex = skin.facets.corner(skin.facets.list[0], 0);
  for (const Simplex& s : skin.facets.list) volume += skin.facets.cone(s, apex);
  Patch patch = box_patch(solid.min, solid.max)
                    .cut([enclosure = skin.enclosure](const double*, double* x, double*) {
                      return enclosure->contains(x);
                    });
  require(is_finite(volume) && volume > 0, "the elements enclose the measure ", volume,
          "; it must be positive and finite");
  patch.kept = std::min(1.0, volume / patch.extent);
  if (elements.are_facets() || *patch.kept > 1.0 / 32) return patch;

  Simplices cells{elements.dimension, elements.corners, elements.nodes, {}};
  const BoxTree tree(elements.dimension, bounds_of(elements));
  for (const int k : tree.order()) cells.list.push_back(elements.list[k]);
  const Patch exact = simplex_patch(std::move(cells));
  return std::abs(exact.extent - volume) < 1e-4 * volume ? exact : patch;  // else cells are folded
}

/// Makes one patch of the facets that are in the same groups, so that groups may overlap.
inline void add_mesh_surface(Meshed& mesh, const Skin& skin, bool is_part) {
  std::vector<Simplex> sorted = skin.facets.list;
  for (Simplex& s : sorted) sort_corners(s);
  std::vector<int> labels(sorted.size());
  std::vector<std::vector<int>> members(1);  // for each label, its boundaries
  for (const NamedSimplices& group : mesh.data.groups) {
    if (group.corners != skin.facets.corners) continue;
    NamedBoundary boundary{group.name, group.doubt, {}, {}};
    std::map<int, int> relabelled;
    for (const Simplex& s : group.list) {
      const auto found = std::lower_bound(sorted.begin(), sorted.end(), s);
      if (found == sorted.end() || *found != s) {
        const Xyz middle = centroid(skin.facets, s);
        if (!is_part || skin.enclosure->contains(middle.data())) boundary.stray = middle;
        continue;
      }
      int& label = labels[found - sorted.begin()];
      if (relabelled.emplace(label, static_cast<int>(members.size())).second) {
        members.push_back(members[label]);
        members.back().push_back(static_cast<int>(mesh.boundaries.size()));
      }
      label = relabelled[label];
    }
    if (boundary.stray || !relabelled.empty()) mesh.boundaries.push_back(std::move(boundary));
  }

  std::vector<std::vector<Simplex>> lists(members.size());
  for (const int f : skin.enclosure->tree().order())
    lists[labels[f]].push_back(skin.facets.list[f]);
  std::vector<Patch>& patches = mesh.solid.surface.patches;
  for (std::size_t label = 0; label < lists.size(); ++label) {
    Patch patch = simplex_patch(
        {skin.facets.dimension, skin.facets.corners, skin.facets.nodes, std::move(lists[label])});
    if (patch.extent == 0) continue;
    for (const int k : members[label]) {
      mesh.boundaries[k].patches.push_back(static_cast<int>(patches.size()));
    }
    patches.push_back(std::move(patch));
  }
}

PINNJET_API Meshed meshed(MeshData data, bool is_part) {
  if (!is_part) join_equal_nodes(data);
  if (!data.elements.are_facets()) sort_distinct(data.elements.list);
  const Skin skin = skin_of(data);
  for (NamedSimplices& group : data.groups) sort_distinct(group.list);
  const Simplices elements{data.elements.dimension, data.elements.corners, data.elements.nodes,
                           std::exchange(data.elements.list, {})};
  const BoxTree& tree = skin.enclosure->tree();
  const int d = elements.dimension;
  Meshed mesh{Solid({tree.lower(), tree.lower() + d}, {tree.upper(), tree.upper() + d}),
              {},
              std::move(data)};
  mesh.solid.contains = [enclosure = skin.enclosure](const double* x) {
    return enclosure->contains(x);
  };
  mesh.solid.csg = facets_csg(skin.enclosure);
  mesh.solid.inside.patches.push_back(mesh_inside(mesh.solid, skin, elements));
  add_mesh_surface(mesh, skin, is_part);
  return mesh;
}

inline std::vector<Simplex> simplex_rows(const std::string& name, const Eigen::MatrixXi& rows,
                                         const Matrix& nodes) {
  const Index d = nodes.cols();
  require(
      rows.rows() >= 1 && rows.rows() <= max_mesh_size && rows.cols() >= d && rows.cols() <= d + 1,
      name, " are ", rows.rows(), " x ", rows.cols(), "; they need a row for each, with the ",
      d + 1, " nodes of a cell or the ", d, " of a facet");
  std::vector<Simplex> list(rows.rows(), {no_node, no_node, no_node, no_node});
  for (Index i = 0; i < rows.rows(); ++i) {
    for (Index k = 0; k < rows.cols(); ++k) {
      require(rows(i, k) >= 0 && rows(i, k) < nodes.rows(), name, " hold ", rows(i, k), " in row ",
              i, "; the nodes are numbered from 0 to ", nodes.rows() - 1);
      list[i][k] = rows(i, k);
    }
  }
  return list;
}

PINNJET_API Meshed meshed(const Matrix& nodes, const Eigen::MatrixXi& elements,
                          const std::vector<MeshGroup>& groups) try {
  require(nodes.cols() == 2 || nodes.cols() == 3, "the nodes have ", nodes.cols(),
          " coordinates; they need 2 or 3");
  require_finite_entries("the nodes", nodes);
  std::vector<Xyz> places(nodes.rows());
  for (Index i = 0; i < nodes.rows(); ++i) {
    for (Index j = 0; j < nodes.cols(); ++j) places[i][j] = nodes(i, j);
  }
  MeshData data{{static_cast<int>(nodes.cols()), static_cast<int>(elements.cols()),
                 std::make_shared<const std::vector<Xyz>>(std::move(places)),
                 simplex_rows("the elements", elements, nodes)},
                {}};
  for (const MeshGroup& group : groups) {
    const auto corners = static_cast<int>(group.elements.cols());
    for (const NamedSimplices& earlier : data.groups) {
      require(earlier.name != group.name || earlier.corners != corners,
              "there are two groups called '", group.name, "'");
    }
    data.groups.push_back(
        {group.name, corners,
         simplex_rows("the elements of '" + group.name + "'", group.elements, nodes)});
  }
  return meshed(std::move(data));
} catch (const InvalidArgument& error) {
  fail("Mesh: ", error.what());
}

inline std::string names_text(const std::vector<std::string>& names) {
  std::string all;
  for (const std::string& name : names) all += (all.empty() ? "'" : ", '") + name + "'";
  return all.empty() ? "none" : all;
}

}  // namespace detail::geo

PINNJET_API Mesh::Mesh(const Matrix& nodes, const Eigen::MatrixXi& elements,
                       const std::vector<MeshGroup>& groups)
    : Mesh(detail::geo::meshed(nodes, elements, groups)) {}

PINNJET_API Mesh::Mesh(detail::geo::Meshed meshed)
    : Shape(meshed.solid),
      meshed_(std::make_shared<const detail::geo::Meshed>(std::move(meshed))) {}

PINNJET_API Boundary Mesh::boundary(const std::string& name) const {
  using namespace detail::geo;
  for (const NamedBoundary& named : meshed_->boundaries) {
    if (named.name != name) continue;
    detail::require(named.doubt.empty(), "Mesh::boundary: '", name, "' ", named.doubt);
    if (named.stray) {
      detail::fail("Mesh::boundary: at ", place_text(*named.stray, dimension()), ", '", name,
                   "' is not on the mesh's surface, and so has no outward normal. Take an "
                   "interface from one of its sides, as part(name).boundary(\"",
                   name, "\"); the parts are ", names_text(part_names()));
    }
    Region region{dimension(), true, {}};
    for (const int k : named.patches) region.patches.push_back(meshed_->solid.surface.patches[k]);
    return Boundary(std::move(region));
  }
  detail::fail("Mesh::boundary: there is no boundary '", name, "'; the mesh has ",
               names_text(boundary_names()));
}

PINNJET_API Mesh Mesh::part(const std::string& name) const {
  using namespace detail::geo;
  MeshData data{meshed_->data.elements, {}};
  for (const NamedSimplices& group : meshed_->data.groups) {
    if (group.corners == dimension()) {
      data.groups.push_back(group);
    } else if (group.name == name) {
      detail::require(group.doubt.empty(), "Mesh::part: '", name, "' ", group.doubt);
      data.elements.corners = group.corners;
      data.elements.list = group.list;
    }
  }
  detail::require(!data.elements.list.empty(), "Mesh::part: there is no part '", name,
                  "'; the mesh has ", names_text(part_names()));
  return Mesh(meshed(std::move(data), /*is_part=*/true));
}

PINNJET_API std::vector<std::string> Mesh::boundary_names() const {
  std::vector<std::string> names;
  for (const detail::geo::NamedBoundary& named : meshed_->boundaries) names.push_back(named.name);
  return names;
}

PINNJET_API std::vector<std::string> Mesh::part_names() const {
  std::vector<std::string> names;
  for (const detail::geo::NamedSimplices& group : meshed_->data.groups) {
    if (group.corners > dimension()) names.push_back(group.name);
  }
  return names;
}

}  // namespace pinnjet
