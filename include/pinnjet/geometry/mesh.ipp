// The definitions for mesh.hpp.
#pragma once

#include <pinnjet/geometry/mesh.hpp>
#include <pinnjet/geometry/mesh/flatten.hpp>
#include <pinnjet/geometry/mesh/interface.hpp>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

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

/// Facets, by the numbers of the boundaries that hold them.
using FacetsByOwners = std::map<std::vector<int>, std::vector<Simplex>>;

/// Makes one patch of the facets that are in the same groups, so that groups may overlap.
inline std::vector<Patch> share_out(Meshed& mesh, const FacetsByOwners& lists) {
  const Simplices& all = mesh.data.elements;
  std::vector<Patch> patches;
  for (const auto& [owners, list] : lists) {
    const Patch patch = simplex_patch({all.dimension, all.dimension, all.nodes, list});
    if (patch.extent == 0) continue;
    for (const int k : owners) mesh.boundaries[k].patches.push_back(patch);
    patches.push_back(patch);
  }
  return patches;
}

inline void add_mesh_surface(Meshed& mesh, const Skin& skin, bool is_part) {
  const int d = skin.facets.dimension;
  std::vector<Simplex> sorted = skin.facets.list;
  for (Simplex& s : sorted) sort_corners(s);
  std::vector<std::vector<int>> owners(sorted.size());
  std::map<Simplex, std::vector<int>> inner_owners;
  for (const NamedSimplices& group : mesh.data.groups) {
    if (group.is_part) continue;
    const auto number = static_cast<int>(mesh.boundaries.size());
    NamedBoundary boundary{group.name, group.doubt, {}};
    Simplices within{d, d, skin.facets.nodes, {}};
    bool touches = false;
    for (const Simplex& s : group.list) {
      const auto found = std::lower_bound(sorted.begin(), sorted.end(), s);
      const Xyz middle = centroid(skin.facets, s);
      if (found != sorted.end() && *found == s) {
        owners[found - sorted.begin()].push_back(number);
        touches = true;
      } else if (mesh.data.has_cells && (!is_part || skin.enclosure->contains(middle.data()))) {
        within.list.push_back(s);
      } else if (!is_part && boundary.doubt.empty()) {
        boundary.doubt = text("has a facet at ", place_text(middle, d),
                              " that is not on the surface; an inner boundary needs cells");
      }
    }
    orient_sheets(within);
    for (const Simplex& s : within.list) inner_owners[s].push_back(number);
    if (touches || !within.list.empty() || !is_part) mesh.boundaries.push_back(std::move(boundary));
  }

  FacetsByOwners outer, inner;
  for (const int f : skin.enclosure->tree().order())
    outer[owners[f]].push_back(skin.facets.list[f]);
  for (const auto& [s, numbers] : inner_owners) inner[numbers].push_back(s);
  mesh.solid.surface.patches = share_out(mesh, outer);
  share_out(mesh, inner);
}

inline Meshed meshed(MeshData data, bool is_part) {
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

PINNJET_API Meshed meshed(ElementMesh source, Index most_facets) {
  Meshed mesh = meshed(flattened(source, most_facets), /*is_part=*/false);
  mesh.source = std::make_shared<const ElementMesh>(std::move(source));
  return mesh;
}

inline Elements simplex_rows(const std::string& name, const Eigen::MatrixXi& rows,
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
  return simplex_elements(list, static_cast<int>(rows.cols()));
}

/// Why a group of cells is no part of the mesh, if it is not.
inline std::string doubt_about_part(const ElementMesh& mesh, const Elements& part) {
  std::set<Element::Key> cells;
  for (Index k = 0; k < mesh.elements.size(); ++k) cells.insert(mesh.elements[k].key());
  for (Index k = 0; k < part.size(); ++k) {
    if (!cells.contains(part[k].key()))
      return text("has in row ", k, " a cell that the mesh lacks");
  }
  return {};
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
  ElementMesh mesh{static_cast<int>(nodes.cols()), std::move(places),
                   simplex_rows("the elements", elements, nodes)};
  for (const MeshGroup& given : groups) {
    ElementGroup group{given.name, static_cast<int>(given.elements.cols()) - 1,
                       static_cast<int>(mesh.groups.size()) + 1,
                       simplex_rows("the elements of '" + given.name + "'", given.elements, nodes)};
    for (const ElementGroup& earlier : mesh.groups) {
      require(earlier.name != group.name || earlier.dimension != group.dimension,
              "there are two groups called '", group.name, "'");
    }
    if (mesh.has_cells() && group.dimension == mesh.dimension)
      group.doubt = doubt_about_part(mesh, group.elements);
    mesh.groups.push_back(std::move(group));
  }
  return meshed(std::move(mesh));
} catch (const InvalidArgument& error) {
  fail("Mesh: ", error.what());
}

PINNJET_API OwnElements own_elements(const Meshed& mesh) {
  const ElementMesh& source = *mesh.source;
  const Elements& elements = mesh.part ? mesh.part->elements : source.elements;
  std::vector<int> numbers(source.nodes.size(), no_node);
  for (Index k = 0; k < elements.size(); ++k) {
    for (const int node : elements[k].nodes) numbers[node] = 0;
  }
  Matrix nodes(std::count(numbers.begin(), numbers.end(), 0), Index{source.dimension});
  for (int node = 0, row = 0; node < std::ssize(numbers); ++node) {
    if (numbers[node] == no_node) continue;
    for (int j = 0; j < source.dimension; ++j) nodes(row, j) = source.nodes[node][j];
    numbers[node] = row++;
  }
  return {std::move(nodes), elements.renumbered(numbers)};
}

PINNJET_API std::vector<int> part_numbers(const Meshed& mesh) {
  if (mesh.part) return std::vector<int>(mesh.part->elements.size(), mesh.part->number);
  const ElementMesh& source = *mesh.source;
  std::map<Element::Key, int> known;
  for (const ElementGroup& group : source.groups) {
    for (Index k = 0; group.dimension == source.dimension && k < group.elements.size(); ++k)
      known.try_emplace(group.elements[k].key(), group.number);
  }
  std::vector<int> numbers;
  for (Index k = 0; k < source.elements.size(); ++k)
    numbers.push_back(known[source.elements[k].key()]);
  return numbers;
}

/// The middle of a cell of each part, and of one that is in no part.
inline std::vector<PartPoint> part_points(const Meshed& mesh) {
  const ElementMesh& source = *mesh.source;
  std::vector<PartPoint> points;
  const auto add = [&](const std::string& title, const Element& cell) {
    std::vector<double>& x =
        points.emplace_back(PartPoint{title, std::vector<double>(source.dimension)}).x;
    for (const int node : cell.nodes) {
      for (int a = 0; a < source.dimension; ++a)
        x[a] += source.nodes[node][a] / static_cast<double>(cell.nodes.size());
    }
  };
  Index grouped = 0;
  for (const ElementGroup& group : source.groups) {
    if (group.dimension != source.dimension || group.elements.empty() || !group.doubt.empty())
      continue;
    add(text("the part '", group.name, "' of ", source.title), group.elements[0]);
    grouped += group.elements.size();
  }
  if (mesh.part || grouped >= source.elements.size()) return points;
  const std::vector<int> numbers = part_numbers(mesh);
  const Index loose = std::find(numbers.begin(), numbers.end(), 0) - numbers.begin();
  if (loose < std::ssize(numbers))
    add(text("cell ", loose, " of ", source.title, ", which is in no part,"),
        source.elements[loose]);
  return points;
}

/// What else the name stands for, given that it is no group of that dimension here.
inline std::string other_meaning(const Meshed& mesh, const std::string& name, int wanted) {
  const int d = mesh.source->dimension;
  for (const ElementGroup& group : mesh.source->groups) {
    const auto it = [&](const auto&... is) { return text(". '", name, "' ", is...); };
    if (group.name != name) {
      if (group.dimension != wanted || text(group.number) != name) continue;
      return it("is the number of '", group.name, "'");
    }
    if (group.elements.empty()) return it("is named in the file, but no element belongs to it");
    if (group.dimension == wanted) return it("belongs to the whole mesh, and not to this part");
    if (group.dimension == d) return it("is a part; call part(name)");
    if (group.dimension == d - 1) return it("is a boundary; call boundary(name)");
    return it("is a group of dimension ", group.dimension, ", and a boundary needs ", d - 1);
  }
  return mesh.source->hint;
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
    detail::require(named.doubt.empty() && !named.patches.empty(), "Mesh::boundary: in ",
                    meshed_->title(), ", '", name, "' ",
                    named.doubt.empty() ? "has the measure 0" : named.doubt);
    return Boundary(Region{dimension(), true, named.patches});
  }
  detail::fail("Mesh::boundary: there is no boundary '", name, "' in ", meshed_->title(),
               ", which has ", names_text(boundary_names()),
               other_meaning(*meshed_, name, dimension() - 1));
}

PINNJET_API Mesh Mesh::part(const std::string& name) const {
  using namespace detail::geo;
  MeshData data{meshed_->data.elements, {}, /*has_cells=*/true};
  for (const NamedSimplices& group : meshed_->data.groups) {
    if (!group.is_part) {
      data.groups.push_back(group);
    } else if (group.name == name) {
      detail::require(group.doubt.empty(), "Mesh::part: in ", meshed_->title(), ", '", name, "' ",
                      group.doubt);
      data.elements.corners = group.corners;
      data.elements.list = group.list;
    }
  }
  if (data.elements.list.empty()) {
    detail::fail("Mesh::part: there is no part '", name, "' in ", meshed_->title(), ", which has ",
                 names_text(part_names()), other_meaning(*meshed_, name, dimension()));
  }
  try {
    Meshed part = meshed(std::move(data), /*is_part=*/true);
    part.source = meshed_->source;
    part.solid.parts = part_points(*meshed_);
    for (const ElementGroup& group : part.source->groups) {
      if (group.name == name && group.dimension == dimension()) part.part = &group;
    }
    return Mesh(std::move(part));
  } catch (const InvalidArgument& error) {
    detail::fail("Mesh::part: in '", name, "' of ", meshed_->title(), ", ", error.what());
  }
}

PINNJET_API Matrix Mesh::nodes() const { return detail::geo::own_elements(*meshed_).nodes; }

PINNJET_API std::vector<std::string> Mesh::boundary_names() const {
  std::vector<std::string> names;
  for (const detail::geo::NamedBoundary& named : meshed_->boundaries) names.push_back(named.name);
  return names;
}

PINNJET_API std::vector<std::string> Mesh::part_names() const {
  std::vector<std::string> names;
  for (const detail::geo::NamedSimplices& group : meshed_->data.groups) {
    if (group.is_part) names.push_back(group.name);
  }
  return names;
}

}  // namespace pinnjet
