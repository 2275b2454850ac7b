// STL files: lists of triangles. Their stored normals are often wrong, and are not read.
#pragma once

#include <pinnjet/geometry/mesh_data.hpp>
#include <pinnjet/io/encoding.hpp>
#include <pinnjet/io/mesh_cursor.hpp>

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pinnjet::detail::formats {

/// Every three nodes in turn are a triangle.
inline geo::Simplices loose_triangles(std::vector<geo::Xyz> nodes) {
  std::vector<geo::Simplex> list;
  for (int k = 0; k < std::ssize(nodes); k += 3) list.push_back({k, k + 1, k + 2, geo::no_node});
  return {3, 3, std::make_shared<const std::vector<geo::Xyz>>(std::move(nodes)), std::move(list)};
}

/// A binary file has 80 bytes of any text and a count. Then each triangle has 50 bytes: a normal
/// and three corners as floats, and two spare bytes.
inline Index binary_stl_size(std::string_view bytes) {
  return bytes.size() < 84 ? 84 : 84 + 50 * Index{load<std::uint32_t>(bytes.data() + 80)};
}

/// Only the size tells, since many a binary file starts with "solid" too. A little padding may end
/// it.
inline bool is_binary_stl(std::string_view bytes) {
  const Index spare = std::ssize(bytes) - binary_stl_size(bytes);
  return spare >= 0 && spare < 50;
}

inline geo::MeshData parse_binary_stl(const Source& source, std::string_view bytes) {
  std::vector<geo::Xyz> nodes((bytes.size() - 84) / 50 * 3);
  for (std::size_t k = 0; k < nodes.size(); ++k) {
    for (std::size_t j = 0; j < 3; ++j) {
      nodes[k][j] = load<float>(bytes.data() + 84 + 50 * (k / 3) + 12 * (1 + k % 3) + 4 * j);
      source.require(is_finite(nodes[k][j]), "triangle ", k / 3 + 1, " has the coordinate ",
                     nodes[k][j], "; it must be finite");
    }
  }
  return {loose_triangles(std::move(nodes)), {}};
}

/// Each `solid` that has a name is a group, as OpenFOAM marks its patches.
inline geo::MeshData parse_text_stl(const Source& source, std::string_view contents) {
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
  geo::MeshData mesh{loose_triangles(std::move(nodes)), {}};
  for (auto& [name, list] : solids) {
    if (!name.empty()) mesh.groups.push_back({name, 3, std::move(list)});
  }
  return mesh;
}

}  // namespace pinnjet::detail::formats
