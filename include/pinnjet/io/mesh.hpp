// Meshes from Gmsh, VTK and STL files, and fields on them for ParaView.
#pragma once

#include <pinnjet/geometry/mesh.hpp>
#include <pinnjet/io/file.hpp>
#include <pinnjet/io/vtk.hpp>

#include <filesystem>
#include <string>
#include <vector>

namespace pinnjet {
namespace io {

struct MeshOptions {
  double scale = 1;  ///< a factor on the coordinates, such as 1e-3 from millimetres to metres
  std::string groups = {};  ///< the cell array of a VTK file that tells parts and boundaries
  Index facets = 0;         ///< about the most flat facets for curved surfaces; 0 takes the default
};

}  // namespace io

namespace detail::formats {

Mesh parse_mesh(const Source& source, std::string bytes, const io::MeshOptions& options);

}  // namespace detail::formats

namespace io {

/// Reads a Gmsh mesh of version 2.2 or 4.1, a `.vtu` or `.vtk` file, or an STL file.
Mesh read_mesh(const std::filesystem::path& path, const MeshOptions& options = {});

/// The mesh's own elements, with fields on `mesh.nodes()`, and the cell array "part".
void write_vtk(const std::filesystem::path& path, const Mesh& mesh,
               const std::vector<VtkField>& fields = {});

}  // namespace io
}  // namespace pinnjet

#if !defined(PINNJET_COMPILED)
#include <pinnjet/io/mesh.ipp>
#endif
