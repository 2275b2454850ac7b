// A mesh's nodes, elements and named groups, and the joining of nodes that stand for one place.
#pragma once

#include <pinnjet/geometry/box_tree.hpp>
#include <pinnjet/geometry/mesh/simplices.hpp>

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

namespace pinnjet::detail::geo {

struct NamedSimplices {
  std::string name;
  int corners = 0;
  std::vector<Simplex> list;
  std::string doubt = {};  ///< why it cannot be used, if it cannot
  bool is_part = false;    ///< then the list is its cells, or its surface if the mesh is curved
};

struct MeshData {
  Simplices elements;  ///< cells, or the facets of a closed surface
  std::vector<NamedSimplices> groups;
  bool has_cells = false;  ///< even if they are curved, and only their surface is here
};

inline std::string place_text(const Xyz& x, int dimension) {
  return dimension == 2 ? text("(", x[0], ", ", x[1], ")")
                        : text("(", x[0], ", ", x[1], ", ", x[2], ")");
}

inline Xyz centroid(const Simplices& simplices, const Simplex& s) {
  Xyz centre{};
  for (int k = 0; k < simplices.corners; ++k) {
    for (int j = 0; j < 3; ++j) centre[j] += simplices.corner(s, k)[j] / simplices.corners;
  }
  return centre;
}

/// Puts the corners in increasing order. Returns −1 if that reverses the simplex, and otherwise 1.
inline int sort_corners(Simplex& s) {
  int sign = 1;
  for (int i = 1; i < 4 && s[i] != no_node; ++i) {
    for (int k = i; k > 0 && s[k] < s[k - 1]; --k, sign = -sign) std::swap(s[k], s[k - 1]);
  }
  return sign;
}

/// Sorts simplices and their corners, and keeps one of each.
inline void sort_distinct(std::vector<Simplex>& list) {
  for (Simplex& s : list) sort_corners(s);
  std::sort(list.begin(), list.end());
  list.erase(std::unique(list.begin(), list.end()), list.end());
}

/// Gives every node a new number, and drops the simplices in which two corners become one.
inline void renumber(MeshData& mesh, const std::vector<int>& numbers) {
  const auto apply = [&](std::vector<Simplex>& list) {
    for (Simplex& s : list) {
      for (int& node : s) node = node == no_node ? no_node : numbers[node];
    }
    std::erase_if(list, [](Simplex s) {
      sort_corners(s);
      return s[0] == s[1] || s[1] == s[2] || (s[2] == s[3] && s[2] != no_node);
    });
  };
  apply(mesh.elements.list);
  for (NamedSimplices& group : mesh.groups) apply(group.list);
}

/// The distinct places, sorted, and the number of each node among them. The order of a file then
/// has no effect on the points that are drawn.
inline std::pair<std::vector<Xyz>, std::vector<int>> distinct_places(const std::vector<Xyz>& all) {
  std::vector<std::pair<Xyz, int>> sorted;
  sorted.reserve(all.size());
  for (const Xyz& x : all) sorted.emplace_back(x, static_cast<int>(sorted.size()));
  std::sort(sorted.begin(), sorted.end());
  std::vector<Xyz> nodes;
  std::vector<int> numbers(sorted.size());
  for (const auto& [x, old] : sorted) {
    if (nodes.empty() || nodes.back() != x) nodes.push_back(x);
    numbers[old] = static_cast<int>(nodes.size()) - 1;
  }
  return {std::move(nodes), std::move(numbers)};
}

inline void join_equal_nodes(MeshData& mesh) {
  auto [nodes, numbers] = distinct_places(*mesh.elements.nodes);
  mesh.elements.nodes = std::make_shared<const std::vector<Xyz>>(std::move(nodes));
  renumber(mesh, numbers);
}

/// Joins those of the `loose` nodes that are within a millionth of the mesh's size of each other,
/// as where the two sides of a seam were rounded differently.
inline void join_close_nodes(MeshData& mesh, const std::vector<int>& loose) {
  const std::vector<Xyz>& nodes = *mesh.elements.nodes;
  double reach = 0;
  for (const Simplex& s : mesh.elements.list) {
    const Xyz apart = difference(nodes[s[0]], nodes[loose[0]]);
    reach = std::max(reach, 1e-6 * std::sqrt(inner(apart, apart)));
  }
  std::vector<double> bounds;
  for (const int node : loose) {
    for (int k = 0; k < 6; ++k) bounds.push_back(nodes[node][k % 3]);
  }
  const BoxTree tree(3, bounds);
  std::vector<int> numbers(nodes.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  for (const int node : loose) {
    if (numbers[node] != node) continue;
    const Xyz& x = nodes[node];
    const auto is_close = [&](const double* lower, const double* upper) {
      for (int j = 0; j < 3; ++j) {
        if (x[j] < lower[j] - reach || x[j] > upper[j] + reach) return false;
      }
      return true;
    };
    tree.search(x.data(), is_close, [&](int k) {
      if (is_close(nodes[loose[k]].data(), nodes[loose[k]].data())) numbers[loose[k]] = node;
    });
  }
  renumber(mesh, numbers);
}

}  // namespace pinnjet::detail::geo
