// VTK's unstructured grid, which .vtu and .vtk files both hold, as a mesh.
//
// The format has no groups, only arrays with a number for each cell. meshio writes cell sets as
// such an array: it joins their names for the array's name, and a cell has its set's place in that
// list, or −1. From a Gmsh 4.1 file it adds a last set that is none, and overwrites some cells.
#pragma once

#include <pinnjet/io/characters.hpp>
#include <pinnjet/io/file.hpp>
#include <pinnjet/io/mesh/listing.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace pinnjet::detail::formats {

using Numbers = std::vector<double>;

struct VtkGrid {
  Numbers points;                     ///< three coordinates for each
  Numbers connectivity, ends, types;  ///< a cell's nodes end at that place in `connectivity`
  std::map<std::string, Numbers> cell_arrays;  ///< those of one component
};

inline bool is_int(double x) {
  return is_finite(x) && std::abs(x) <= std::numeric_limits<int>::max() && x == std::floor(x);
}

inline bool are_ints(const Numbers& all) { return std::all_of(all.begin(), all.end(), is_int); }

/// The type for VTK's number, which may reorder the nodes.
inline const geo::ElementType& vtk_type(const Source& source, int number, std::vector<int>& nodes) {
  using namespace geo::topology;
  constexpr int polygon = 7, pixel = 8, voxel = 11, polyhedron = 42, first_lagrange = 68;
  const Index count = std::ssize(nodes);
  if (number == pixel || number == voxel) {  // these list their corners row by row
    for (Index k = 3; k < count; k += 4) std::swap(nodes[k - 1], nodes[k]);
    ++number;
  }
  for (const geo::ElementType& type : geo::element_types) {
    if (type.vtk != number || number == 0) continue;
    source.require(type.nodes == count, "a cell of type ", number, " has ", count,
                   " nodes in place of ", type.nodes);
    return type;
  }
  const geo::ElementType* type = nullptr;
  if (number == polygon)
    type = geo::element_type(count == 3 ? triangle : quadrangle, std::min<Index>(count, 5));
  const std::array lagrange{segment, triangle, quadrangle, tetrahedron, hexahedron, prism};
  if (number >= first_lagrange && number < first_lagrange + std::ssize(lagrange)) {
    const geo::Topology& shape = lagrange[number - first_lagrange];
    // The order of a Lagrange hexahedron's other nodes has changed between versions of VTK.
    if (shape.corners <= 4 || count == shape.corners) type = geo::element_type(shape, count);
    source.require(type != nullptr, "there are Lagrange cells of type ", number, " with ", count,
                   " nodes; hexahedra and prisms of that kind are read of the first order, and the "
                   "others up to the second");
  }
  source.require(type != nullptr, "there are ",
                 number == polygon      ? "polygons"
                 : number == polyhedron ? "polyhedra"
                                        : text("cells of VTK's type ", number),
                 " with ", count,
                 " nodes, which are not read; ParaView's filter Tetrahedralize splits them");
  return *type;
}

/// The last of the sets that meshio makes of a Gmsh 4.1 file.
inline constexpr std::string_view false_set = "gmsh:bounding_entities";

/// The names of meshio's cell sets, if the array can be a list of such.
inline std::vector<std::string_view> set_names(std::string_view name, const Numbers& values) {
  if (values.empty()) return {};
  const auto [least, most] = std::minmax_element(values.begin(), values.end());
  if (name.ends_with(false_set) && name.size() > false_set.size()) {
    name.remove_suffix(false_set.size());
    return words(name, name.substr(name.size() - 1));
  }
  for (const std::string_view joint : {"-", "_", "#", "+", "/"}) {  // the first that no name holds
    const std::vector<std::string_view> names = words(name, joint);
    const bool fits = *least >= -1 && *most + 1 == static_cast<double>(names.size());
    if (fits && (names.size() > 1 || *least == -1)) return names;
    if (names.size() == 1) break;
  }
  return {};
}

/// The name of the array that tells the groups, which is empty if there is none.
inline std::string group_array(const Source& source, const VtkGrid& grid,
                               const std::string& asked) {
  std::vector<std::string> whole, sets;
  for (const auto& [name, values] : grid.cell_arrays) {
    if (!are_ints(values)) continue;
    whole.push_back(name);
    if (!set_names(name, values).empty()) sets.push_back(name);
  }
  const auto has = [&](const std::string& name) {
    return std::count(whole.begin(), whole.end(), name) > 0;
  };
  source.require(asked.empty() || has(asked), "MeshOptions::groups is ", excerpt(asked),
                 ", but the cell arrays of whole numbers are ", listing(whole));
  if (!asked.empty()) return asked;
  for (const char* usual : {"gmsh:physical", "CellEntityIds", "medit:ref", "part"}) {
    if (has(usual)) return usual;
  }
  return sets.size() == 1 ? sets[0] : whole.size() == 1 ? whole[0] : "";
}

/// Gives a group the name of the cell set that has the same cells, if there is one.
inline void name_groups(MeshListing& listing, const std::vector<MeshListing::Key>& keys,
                        const std::vector<std::string_view>& names, const Numbers& sets) {
  std::map<MeshListing::Key, std::set<Index>> sets_of;
  std::map<MeshListing::Key, std::set<Index>> groups_of;  // by dimension and set
  for (std::size_t k = 0; k < keys.size(); ++k) {
    const auto set = static_cast<Index>(sets[k]);
    if (set >= std::ssize(names)) continue;
    sets_of[keys[k]].insert(set);
    groups_of[{keys[k].first, set}].insert(keys[k].second);
  }
  for (const auto& [key, own] : sets_of) {
    const Index set = *own.begin();
    if (own.size() == 1 && set >= 0 && groups_of[{key.first, set}].size() == 1)
      listing.names[key] = names[set];
  }
}

inline geo::ElementMesh vtk_mesh(const Source& source, const VtkGrid& grid,
                                 const std::string& groups) {
  MeshListing listed;
  for (std::size_t k = 0; k + 2 < grid.points.size(); k += 3) {
    listed.nodes.push_back({grid.points[k], grid.points[k + 1], grid.points[k + 2]});
    for (const double x : listed.nodes.back())
      source.require(is_finite(x), "point ", k / 3, " has the coordinate ", x,
                     "; it must be finite");
  }
  const std::size_t cells = grid.types.size();
  source.require(grid.ends.size() == cells, "there are ", grid.ends.size(), " cells but ", cells,
                 " types of cell");
  source.require(are_ints(grid.connectivity) && are_ints(grid.ends) && are_ints(grid.types),
                 "the cells' nodes, offsets and types must be whole numbers");
  for (const auto& [name, values] : grid.cell_arrays) {
    source.require(values.size() == cells, "the cell array ", excerpt(name), " has ", values.size(),
                   " values for ", cells, " cells");
  }

  const std::string array = group_array(source, grid, groups);
  const Numbers* labels = array.empty() ? nullptr : &grid.cell_arrays.at(array);
  std::vector<MeshListing::Key> keys;
  std::vector<int> nodes;
  for (std::size_t k = 0, at = 0; k < cells; ++k, nodes.clear()) {
    source.require(grid.ends[k] >= static_cast<double>(at) &&
                       grid.ends[k] <= static_cast<double>(grid.connectivity.size()),
                   "cell ", k, " has the offset ", grid.ends[k],
                   ", which is out of order or range");
    for (; at < static_cast<std::size_t>(grid.ends[k]); ++at) {
      const int node = nodes.emplace_back(static_cast<int>(grid.connectivity[at]));
      source.require(node >= 0 && node < std::ssize(listed.nodes), "cell ", k, " has point ", node,
                     ", but there are ", listed.nodes.size());
    }
    const geo::ElementType& type = vtk_type(source, static_cast<int>(grid.types[k]), nodes);
    listed.elements[type.shape.dimension].add({&type, nodes});
    if (labels == nullptr) continue;
    const auto key = keys.emplace_back(type.shape.dimension, static_cast<Index>((*labels)[k]));
    const Index first_group = array == "gmsh:physical" || array == "part" ? 1 : 0;
    if (key.second >= first_group) listed.groups[key].add({&type, nodes});
  }
  for (const auto& [name, values] : grid.cell_arrays) {
    if (name == array ? name.ends_with(false_set) : !name.ends_with(false_set)) continue;
    if (are_ints(values)) name_groups(listed, keys, set_names(name, values), values);
  }

  geo::ElementMesh mesh = std::move(listed).mesh();
  if (labels == nullptr && grid.cell_arrays.size() > 1) {
    std::vector<std::string> names;
    for (const auto& [name, values] : grid.cell_arrays) names.push_back(name);
    mesh.hint = ". Set MeshOptions::groups to the cell array that tells them: " + listing(names);
  }
  return mesh;
}

}  // namespace pinnjet::detail::formats
