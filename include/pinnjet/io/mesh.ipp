// The definitions for mesh.hpp.
#pragma once

#include <pinnjet/io/mesh.hpp>
#include <pinnjet/io/mesh/gmsh.hpp>
#include <pinnjet/io/mesh/stl.hpp>

#include <cmath>

namespace pinnjet {
namespace detail::formats {

/// The contents tell the format. `advice` is what to add if the elements turn out to be no shape.
inline geo::MeshData parse_elements(const Source& source, std::string bytes, std::string& advice) {
  const Index spare = std::ssize(bytes) - binary_stl_size(bytes);
  const bool is_all_triangles = spare >= 0 && spare < 50;
  for (const char* mark : {"\xff\xfe", "\xfe\xff", "\xef\xbb\xbf"}) {
    if (bytes.starts_with(mark) && !is_all_triangles) bytes = decoded(source, std::move(bytes));
  }
  const std::string_view first = MeshCursor(source, bytes).word();
  if (first == "$MeshFormat" || first == "$Comments") {
    geo::MeshData data = GmshReader(source, bytes).read();
    if (data.elements.are_facets()) advice = text(". ", gmsh_advice);
    return data;
  }
  if (is_binary_stl(bytes)) {
    if (!is_all_triangles) {
      advice = text(". ", spare,
                    " bytes follow the triangles that the header counts, so the count "
                    "may be too low, or the file of another format");
    }
    return parse_binary_stl(source, bytes);
  }
  source.require(!first.empty(), "the file is empty");
  source.require(bytes.size() < 84 || bytes.find('\0') == bytes.npos,
                 "this is no Gmsh or text STL file. As a binary STL file it would have ",
                 binary_stl_size(bytes), " bytes, but it has ", bytes.size(),
                 "; it is cut short, compressed or of another format");
  source.require(lower_case(first) == "solid", "the file starts with ", excerpt(first),
                 ", but an STL file starts with 'solid' and a Gmsh mesh with '$MeshFormat'");
  return parse_text_stl(source, bytes);
}

PINNJET_API Mesh parse_mesh(const Source& source, std::string bytes,
                            const io::MeshOptions& options) {
  require_positive("read_mesh: scale", options.scale);
  std::string advice;
  geo::MeshData data = parse_elements(source, std::move(bytes), advice);
  source.require(!data.elements.list.empty(), "there are no triangles");
  std::vector<geo::Xyz> nodes = *std::exchange(data.elements.nodes, nullptr);
  for (geo::Xyz& node : nodes) {
    for (double& x : node) {
      x *= options.scale;
      source.require(std::abs(x) < 1e50, "a coordinate is ", x, "; the limit is 1e50");
    }
  }
  data.elements.nodes = std::make_shared<const std::vector<geo::Xyz>>(std::move(nodes));
  try {
    return Mesh(geo::meshed(std::move(data)));
  } catch (const InvalidArgument& error) {
    source.fail(error.what(), advice);
  }
}

}  // namespace detail::formats

namespace io {

PINNJET_API Mesh read_mesh(const std::filesystem::path& path, const MeshOptions& options) {
  using namespace detail::formats;
  return parse_mesh({path.string()}, read_file(path), options);
}

}  // namespace io
}  // namespace pinnjet
