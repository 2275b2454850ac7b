// Meshes from STL and Gmsh files.
#pragma once

#include <pinnjet/geometry/mesh.hpp>
#include <pinnjet/io/file.hpp>

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pinnjet {
namespace io {

struct MeshOptions {
  double scale = 1;  ///< a factor on the coordinates, such as 1e-3 from millimetres to metres
};

}  // namespace io

namespace detail::formats {

Mesh parse_mesh(const Source& source, std::string bytes, const io::MeshOptions& options);

}  // namespace detail::formats

namespace io {

/// Reads an STL file or a Gmsh mesh of version 2.2 or 4.1, each as text or binary.
Mesh read_mesh(const std::filesystem::path& path, const MeshOptions& options = {});

}  // namespace io
}  // namespace pinnjet

#if !defined(PINNJET_COMPILED)
#include <pinnjet/io/mesh.ipp>
#endif
