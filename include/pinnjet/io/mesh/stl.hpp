// STL files: lists of triangles. Their stored normals are often wrong, and are not read.
#pragma once

#include <pinnjet/geometry/mesh/elements.hpp>
#include <pinnjet/geometry/mesh/skin.hpp>
#include <pinnjet/io/encoding.hpp>
#include <pinnjet/io/mesh/cursor.hpp>

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pinnjet::detail::formats {

/// A binary file has 80 bytes of any text and a count. Then each triangle has 50 bytes: a normal
/// and three corners as floats, and two spare bytes.
inline Index binary_stl_size(std::string_view bytes) {
  return bytes.size() < 84 ? 84 : 84 + 50 * Index{load<std::uint32_t>(bytes.data() + 80)};
}

/// Only the size tells, since many a binary file starts with "solid" too. Any bytes may follow the
/// triangles. Four characters of text, read as a count, would need more than the largest file.
inline bool is_binary_stl(std::string_view bytes) {
  const Index size = binary_stl_size(bytes);
  return std::ssize(bytes) == size || (std::ssize(bytes) > size && size > 84);
}

/// The corners in as many whole triangles as `records` has room for.
inline std::vector<geo::Xyz> binary_corners(std::string_view records) {
  std::vector<geo::Xyz> nodes(records.size() / 50 * 3);
  for (std::size_t k = 0; k < nodes.size(); ++k) {
    for (std::size_t j = 0; j < 3; ++j)
      nodes[k][j] = load<float>(records.data() + 50 * (k / 3) + 12 * (1 + k % 3) + 4 * j);
  }
  return nodes;
}

/// Whether these are the triangles of a closed surface, and so no mere trailer.
inline bool is_another_body(std::string_view records) {
  std::vector<geo::Xyz> nodes = binary_corners(records);
  const auto is_place = [](const geo::Xyz& x) { return is_finite(geo::inner(x, x)); };
  if (!std::all_of(nodes.begin(), nodes.end(), is_place)) return false;
  geo::MeshData data{geo::loose_facets(3, std::move(nodes)), {}};
  geo::join_equal_nodes(data);
  const geo::Simplices facets = geo::outer_facets(data.elements);
  return !facets.list.empty() && geo::Seams(facets).open.empty();
}

/// Each triangle of the file has its own three nodes, and these are joined.
inline geo::ElementMesh stl_mesh(std::vector<geo::Xyz> corners,
                                 const std::map<std::string, std::vector<geo::Simplex>>& solids) {
  auto [nodes, numbers] = geo::distinct_places(corners);
  const geo::Simplices all = geo::loose_facets(3, std::move(corners));
  geo::ElementMesh mesh{3, std::move(nodes),
                        geo::simplex_elements(all.list, 3).renumbered(numbers)};
  for (const auto& [name, list] : solids) {
    if (name.empty()) continue;
    mesh.groups.push_back({name, 2, static_cast<int>(mesh.groups.size()) + 1,
                           geo::simplex_elements(list, 3).renumbered(numbers)});
  }
  return mesh;
}

inline geo::ElementMesh parse_binary_stl(const Source& source, std::string_view bytes) {
  const auto size = static_cast<std::size_t>(binary_stl_size(bytes));
  std::vector<geo::Xyz> nodes = binary_corners(bytes.substr(84, size - 84));
  for (std::size_t k = 0; k < nodes.size(); ++k) {
    for (const double x : nodes[k]) {
      source.require(is_finite(x), "triangle ", k / 3 + 1, " has the coordinate ", x,
                     "; it must be finite");
    }
  }
  const std::string_view rest = bytes.substr(size);
  source.require(
      !is_another_body(rest) && !(is_binary_stl(rest) && is_another_body(rest.substr(84))),
      "another body follows the ", nodes.size() / 3,
      " triangles that the header counts; export the bodies as one file, or read each "
      "from its own and join them with |");
  return stl_mesh(std::move(nodes), {});
}

/// Each `solid` that has a name is a group, as OpenFOAM marks its patches.
inline geo::ElementMesh parse_text_stl(const Source& source, std::string_view contents) {
  MeshCursor cursor(source, contents);
  const auto expect = [&](std::string_view keyword) {
    const std::string_view found = cursor.word();
    if (found != keyword && lower_case(found) != keyword) {
      cursor.unexpected(found, excerpt(keyword));
    }
  };
  std::vector<geo::Xyz> nodes;
  std::map<std::string, std::vector<geo::Simplex>> solids;
  for (std::string_view word = cursor.word(); !word.empty(); word = cursor.word()) {
    if (lower_case(word) != "solid") cursor.unexpected(word, "'solid'");
    std::vector<geo::Simplex>& solid = solids[as_utf8(std::string(cursor.rest_of_line()))];
    while (lower_case(word = cursor.word()) == "facet") {
      expect("normal");
      for (int j = 0; j < 3; ++j) cursor.word();
      expect("outer");
      expect("loop");
      const auto k = static_cast<int>(nodes.size());
      for (int corner = 0; corner < 3; ++corner) {
        expect("vertex");
        nodes.push_back({cursor.coordinate(), cursor.coordinate(), cursor.coordinate()});
      }
      solid.push_back({k, k + 1, k + 2, geo::no_node});
      expect("endloop");
      expect("endfacet");
    }
    if (lower_case(word) != "endsolid") cursor.unexpected(word, "'facet' or 'endsolid'");
    cursor.rest_of_line();
  }
  return stl_mesh(std::move(nodes), solids);
}

}  // namespace pinnjet::detail::formats
