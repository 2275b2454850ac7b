// What a mesh file lists, in every dimension, and the mesh that this amounts to.
#pragma once

#include <pinnjet/geometry/mesh/elements.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace pinnjet::detail::formats {

/// A mesh is plane if z varies by no more than this share of its width, which is rounding.
inline constexpr double plane_tolerance = 1e-12;

/// Keeps the first copy of each element. Gmsh 2.2 repeats one for each of its groups.
inline geo::Elements without_repeats(const geo::Elements& all) {
  std::vector<std::pair<geo::Element::Key, Index>> keys;
  keys.reserve(all.size());
  for (Index k = 0; k < all.size(); ++k) keys.emplace_back(all[k].key(), k);
  std::sort(keys.begin(), keys.end());
  std::vector<bool> is_repeat(keys.size());
  for (std::size_t k = 1; k < keys.size(); ++k)
    is_repeat[keys[k].second] = keys[k].first == keys[k - 1].first;
  geo::Elements distinct;
  for (Index k = 0; k < all.size(); ++k) {
    if (!is_repeat[k]) distinct.add(all[k]);
  }
  return distinct;
}

struct MeshListing {
  using Key = std::pair<Index, Index>;  ///< a group's dimension and number

  std::vector<geo::Xyz> nodes;
  std::array<geo::Elements, 4> elements;  ///< by dimension
  std::map<Key, geo::Elements> groups;
  std::map<Key, std::string> names;

  bool is_plane() const {
    double across = 0, up = 0;
    for (const geo::Xyz& x : nodes) {
      const geo::Xyz apart = geo::difference(x, nodes[0]);
      across = std::max({across, std::abs(apart[0]), std::abs(apart[1])});
      up = std::max(up, std::abs(apart[2]));
    }
    return up <= plane_tolerance * across;
  }

  /// Groups of one name and dimension are joined, and one without a name goes by its number.
  geo::ElementMesh mesh() && {
    const int d = elements[3].empty() && is_plane() ? 2 : 3;
    for (geo::Xyz& x : nodes) x[2] = d == 2 ? 0 : x[2];
    for (const auto& [key, name] : names) {
      if (key.first >= 0 && key.first <= 3) groups[key];  // kept, to tell who asks that it is empty
    }
    std::map<std::pair<std::string, int>, geo::ElementGroup> named;
    for (const auto& [key, list] : groups) {
      const geo::ElementGroup empty{names.contains(key) ? names[key] : text(key.second),
                                    static_cast<int>(key.first), static_cast<int>(key.second)};
      geo::ElementGroup& group =
          named.try_emplace({empty.name, empty.dimension}, empty).first->second;
      for (Index k = 0; k < list.size(); ++k) group.elements.add(list[k]);
    }
    geo::ElementMesh mesh{d, std::move(nodes),
                          without_repeats(elements[elements[d].empty() ? d - 1 : d])};
    for (auto& [key, group] : named) {
      group.elements = without_repeats(group.elements);
      mesh.groups.push_back(std::move(group));
    }
    return mesh;
  }
};

}  // namespace pinnjet::detail::formats
