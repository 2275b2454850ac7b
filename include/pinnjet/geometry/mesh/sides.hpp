// The sides of cells of any shape, and cells as simplices.
#pragma once

#include <pinnjet/geometry/mesh/elements.hpp>

#include <algorithm>
#include <concepts>
#include <utility>
#include <vector>

namespace pinnjet::detail::geo {

/// A segment, triangle or quadrangle. The middles of its edges belong to the edges, not to it.
struct Side {
  int count = 0;
  Simplex corners{no_node, no_node, no_node, no_node};  ///< in turn
  int centre = no_node;
  bool is_second_order = false;

  /// A corner that repeats an earlier one, as in a collapsed hexahedron, is left out.
  void add(int corner) {
    if (std::find(corners.begin(), corners.end(), corner) == corners.end())
      corners[count++] = corner;
  }

  int edges() const { return count == 2 ? 1 : count; }
  std::pair<int, int> edge(int k) const { return {corners[k], corners[(k + 1) % count]}; }

  /// The same for the two cells that share it.
  Simplex key() const {
    Simplex key = corners;
    std::sort(key.begin(), key.end());
    return key;
  }
};

/// An element of one dimension less than the mesh.
inline Side as_side(const Element& facet) {
  Side side{.is_second_order = facet.type->is_second_order()};
  for (int k = 0; k < facet.type->shape.corners; ++k) side.add(facet.nodes[k]);
  if (facet.type->nodes > facet.type->shape.corners + facet.type->edges())
    side.centre = facet.nodes.back();
  return side;
}

template <std::invocable<Side> Take>
void for_each_side(const Element& cell, const Take& take) {
  const ElementType& type = *cell.type;
  int centre = type.shape.corners + type.edges();
  Side side;
  for (const char digit : type.shape.sides) {
    if (digit != ' ') {
      side.add(cell.nodes[digit - '0']);
      continue;
    }
    side.is_second_order = type.is_second_order();
    if (side.count == 4 && centre < type.nodes) side.centre = cell.nodes[centre];
    if (side.count >= type.shape.dimension) take(side);
    side = {};
    ++centre;
  }
}

/// Adds a side as flat facets. A quadrangle is cut from its lowest node, so alike from both cells.
inline void add_flat(const Side& side, std::vector<Simplex>& facets) {
  const Simplex& c = side.corners;
  if (side.count < 4) return facets.push_back(c);
  const auto low = std::min_element(c.begin(), c.end()) - c.begin();
  for (const int k : {1, 2})
    facets.push_back({c[low], c[(low + k) % 4], c[(low + k + 1) % 4], no_node});
}

/// The elements' corners as simplices that conform. A cell is the cone from its lowest node over
/// the sides that do not hold that node, and so cuts its other sides as `add_flat` does.
inline std::vector<Simplex> simplices_of(const Elements& elements, int dimension) {
  std::vector<Simplex> list;
  for (Index k = 0; k < elements.size(); ++k) {
    const Element element = elements[k];
    const auto corners = element.nodes.first(element.type->shape.corners);
    if (element.type->shape.dimension < dimension) {
      if (const Side side = as_side(element); side.count >= dimension) add_flat(side, list);
      continue;
    }
    const int apex = *std::min_element(corners.begin(), corners.end());
    for_each_side(element, [&](const Side& side) {
      if (std::count(side.corners.begin(), side.corners.end(), apex) > 0) return;
      const std::size_t first = list.size();
      add_flat(side, list);
      for (std::size_t i = first; i < list.size(); ++i) list[i][dimension] = apex;
    });
  }
  return list;
}

/// The sides that belong to one cell only, or the elements themselves if they are facets.
inline std::vector<Side> outer_sides(const Elements& elements, int dimension) {
  std::vector<Side> outer;
  std::vector<std::pair<Simplex, Side>> all;
  for (Index k = 0; k < elements.size(); ++k) {
    if (elements[k].type->shape.dimension == dimension) {
      for_each_side(elements[k], [&](const Side& side) { all.emplace_back(side.key(), side); });
    } else if (const Side side = as_side(elements[k]); side.count >= dimension) {
      outer.push_back(side);
    }
  }
  std::sort(all.begin(), all.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  for (std::size_t k = 0; k < all.size(); ++k) {
    const bool is_shared = (k > 0 && all[k - 1].first == all[k].first) ||
                           (k + 1 < all.size() && all[k + 1].first == all[k].first);
    if (!is_shared) outer.push_back(all[k].second);
  }
  return outer;
}

}  // namespace pinnjet::detail::geo
