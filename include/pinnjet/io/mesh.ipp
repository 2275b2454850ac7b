// The definitions for mesh.hpp.
#pragma once

#include <pinnjet/io/mesh.hpp>
#include <pinnjet/io/mesh/foreign.hpp>
#include <pinnjet/io/mesh/gmsh.hpp>
#include <pinnjet/io/mesh/stl.hpp>
#include <pinnjet/io/mesh/vtk_legacy.hpp>
#include <pinnjet/io/vtk_writer.hpp>

#if defined(PINNJET_WITH_PUGIXML)
#include <pinnjet/io/mesh/vtu.hpp>
#endif

#include <cmath>

namespace pinnjet {
namespace detail::formats {

/// The contents tell the format. `advice` is what to add if the elements turn out to be no shape.
inline geo::ElementMesh parse_elements(const Source& source, std::string bytes,
                                       const std::string& groups, std::string& advice) {
  const Index spare = std::ssize(bytes) - binary_stl_size(bytes);
  const bool is_all_triangles = spare >= 0 && spare < 50;
  for (const char* mark : {"\xff\xfe", "\xfe\xff", "\xef\xbb\xbf"}) {
    if (bytes.starts_with(mark) && !is_all_triangles) bytes = decoded(source, std::move(bytes));
  }
  const std::string_view first = MeshCursor(source, bytes).word();
  const std::string_view head = std::string_view(bytes).substr(0, signature_bytes);
  if (!is_all_triangles && first == "#" && lower_case(head).find("vtk datafile") != head.npos)
    return vtk_mesh(source, LegacyVtkReader(source, bytes).read(), groups);
  if (!is_all_triangles && first.starts_with('<') && head.find("<VTKFile") != head.npos) {
#if defined(PINNJET_WITH_PUGIXML)
    return vtk_mesh(source, VtuReader(source, bytes).read(), groups);
#else
    source.fail(
        "this program was built without pugixml and zlib, which .vtu files need. Install them and "
        "run CMake again, or compile with -DPINNJET_WITH_PUGIXML and link -lpugixml -lz. Or "
        "convert the file to .vtk, which needs neither");
#endif
  }
  if (!is_all_triangles) refuse_foreign(source, first, head);
  source.require(groups.empty(), "MeshOptions::groups is ", excerpt(groups),
                 ", but only a VTK file has cell arrays; leave it empty");
  if (first == "$MeshFormat" || first == "$Comments") {
    geo::ElementMesh mesh = GmshReader(source, bytes).read();
    if (!mesh.has_cells()) advice = text(". ", gmsh_advice);
    return mesh;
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
                 "this is no Gmsh, VTK or text STL file. As a binary STL file it would have ",
                 binary_stl_size(bytes), " bytes, but it has ", bytes.size(),
                 "; it is cut short, compressed or of another format");
  source.require(lower_case(first) == "solid", "the file starts with ", excerpt(first),
                 ", but an STL file starts with 'solid', a Gmsh mesh with '$MeshFormat' and a VTK "
                 "file with '# vtk' or '<VTKFile'. ",
                 conversion_advice);
  return parse_text_stl(source, bytes);
}

PINNJET_API Mesh parse_mesh(const Source& source, std::string bytes,
                            const io::MeshOptions& options) {
  require_positive("read_mesh: scale", options.scale);
  require_at_least("read_mesh: facets", options.facets, 0);
  std::string advice;
  geo::ElementMesh mesh = parse_elements(source, std::move(bytes), options.groups, advice);
  source.require(!mesh.elements.empty(), "there are no cells or surface elements");
  mesh.title = "'" + source.name + "'";
  for (geo::Xyz& node : mesh.nodes) {
    for (double& x : node) {
      x *= options.scale;
      source.require(std::abs(x) < 1e50, "a coordinate is ", x, "; the limit is 1e50");
    }
  }
  try {
    return Mesh(geo::meshed(std::move(mesh), options.facets));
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

PINNJET_API void write_vtk(const std::filesystem::path& path, const Mesh& mesh,
                           const std::vector<VtkField>& fields) {
  const auto [nodes, elements] = detail::geo::own_elements(meshed_of(mesh));
  detail::formats::write_cells(path, nodes, elements, "part",
                               detail::geo::part_numbers(meshed_of(mesh)), fields);
}

}  // namespace io
}  // namespace pinnjet
