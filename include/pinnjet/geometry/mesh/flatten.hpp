// From a file's elements to the flat simplices that a shape is made of.
#pragma once

#include <pinnjet/geometry/mesh/curved.hpp>

#include <algorithm>
#include <map>
#include <memory>
#include <utility>
#include <vector>

namespace pinnjet::detail::geo {

/// Sets the doubt of each group of facets that has one which is no side of a cell.
inline void match_with_sides(ElementMesh& mesh) {
  const int d = mesh.dimension;
  std::map<Simplex, bool> is_found;
  std::vector<bool> is_named(mesh.nodes.size());
  for (const ElementGroup& group : mesh.groups) {
    if (group.dimension != d - 1) continue;
    for (const Side& side : outer_sides(group.elements, d)) {
      is_found[side.key()] = false;
      for (int k = 0; k < side.count; ++k) is_named[side.corners[k]] = true;
    }
  }
  for (Index k = 0; !is_found.empty() && k < mesh.elements.size(); ++k) {
    for_each_side(mesh.elements[k], [&](const Side& side) {
      if (!is_named[side.corners[0]] || !is_named[side.corners[1]]) return;
      if (const auto found = is_found.find(side.key()); found != is_found.end())
        found->second = true;
    });
  }
  for (ElementGroup& group : mesh.groups) {
    if (group.dimension != d - 1) continue;
    for (const Side& side : outer_sides(group.elements, d)) {
      if (is_found[side.key()]) continue;
      group.doubt = text("has a facet from ", place_text(mesh.nodes[side.corners[0]], d), " to ",
                         place_text(mesh.nodes[side.corners[1]], d),
                         " that is no side of any cell. In Gmsh, embed it in the region or join "
                         "the two with BooleanFragments, and give every region a physical group");
      break;
    }
  }
}

/// Flat cells become simplices. If a side that matters is curved, the mesh and its parts become
/// their surfaces instead. Groups that are neither parts nor boundaries, or are empty, are dropped.
inline MeshData flattened(const ElementMesh& given, Index most_facets) {
  const int d = given.dimension;
  auto [nodes, numbers] = distinct_places(given.nodes);
  ElementMesh mesh{d, std::move(nodes), given.elements.renumbered(numbers)};
  for (const ElementGroup& group : given.groups) {
    if (group.dimension < d - 1 || group.dimension > d || group.elements.empty()) continue;
    mesh.groups.push_back({group.name, group.dimension, group.number,
                           group.elements.renumbered(numbers), group.doubt});
  }
  if (mesh.has_cells()) match_with_sides(mesh);

  std::vector<const Elements*> sets{&mesh.elements};
  for (const ElementGroup& group : mesh.groups) sets.push_back(&group.elements);
  std::vector<std::vector<Simplex>> lists;
  if (mesh.elements.has_second_order()) {
    CurvedSides curved(mesh.nodes, mesh.elements, d);
    std::vector<std::vector<Side>> surfaces;
    for (const Elements* set : sets) curved.add(surfaces.emplace_back(outer_sides(*set, d)));
    if (curved.split(most_facets)) {
      for (const std::vector<Side>& sides : surfaces) lists.push_back(curved.facets_of(sides));
    }
  }
  const bool is_flat = lists.empty();
  for (std::size_t k = 0; is_flat && k < sets.size(); ++k)
    lists.push_back(simplices_of(*sets[k], d));

  const auto corners = [&](bool are_cells) { return are_cells && is_flat ? d + 1 : d; };
  MeshData data{
      {d, corners(mesh.has_cells()),
       std::make_shared<const std::vector<Xyz>>(std::move(mesh.nodes)), std::move(lists[0])},
      {},
      mesh.has_cells()};
  for (std::size_t k = 0; k < mesh.groups.size(); ++k) {
    const ElementGroup& group = mesh.groups[k];
    const bool is_part = group.dimension == d;
    data.groups.push_back(
        {group.name, corners(is_part), std::move(lists[k + 1]), group.doubt, is_part});
  }
  return data;
}

}  // namespace pinnjet::detail::geo
