// Mesh formats that are not read, told apart so that the error can name them.
#pragma once

#include <pinnjet/io/characters.hpp>
#include <pinnjet/io/file.hpp>

#include <map>
#include <string>
#include <string_view>

namespace pinnjet::detail::formats {

/// A format shows itself within this many bytes, after any declaration and comments.
inline constexpr std::size_t signature_bytes = 4096;

inline constexpr const char* conversion_advice =
    "Convert it to .vtu or .vtk, as with `meshio convert`";

/// Returns if the format is none of them. `first` is the first word of `head`.
inline void refuse_foreign(const Source& source, std::string_view first, std::string_view head) {
  const auto holds = [&](std::string_view mark) { return head.find(mark) != head.npos; };
  const auto refuse_if = [&](bool is_it, const char* format) {
    source.require(!is_it, "this is ", format, ", which is not read. ", conversion_advice);
  };
  source.require(first != "(0" && first != "(1" && first != "(2",
                 "this is an ANSYS Fluent mesh, which is not read. meshio writes that format for "
                 "the ending .msh, and drops the groups; give it file_format=\"gmsh22\"");
  refuse_if(first.starts_with('<') && holds("<Xdmf"), "an XDMF file");
  refuse_if(first.starts_with('<') && holds("<dolfin"), "a DOLFIN XML file");
  refuse_if(head.starts_with("\x89HDF"), "an HDF5 file, as of XDMF, MED, CGNS or Exodus");
  refuse_if(head.starts_with("CDF\1") || head.starts_with("CDF\2"), "an Exodus file");

  // The rest have no sure mark, and go by the file's ending unless the contents say otherwise.
  if (first == "$MeshFormat" || first == "$Comments" || lower_case(first) == "solid") return;
  static const std::map<std::string, const char*> endings{{".avs", "an AVS-UCD file"},
                                                          {".bdf", "a Nastran file"},
                                                          {".dat", "a Tecplot or other data file"},
                                                          {".inp", "an Abaqus input file"},
                                                          {".mdpa", "a Kratos file"},
                                                          {".mesh", "a Medit or MFEM mesh"},
                                                          {".meshb", "a Medit mesh"},
                                                          {".nas", "a Nastran file"},
                                                          {".obj", "a Wavefront file"},
                                                          {".off", "an OFF file"},
                                                          {".ply", "a PLY file"},
                                                          {".su2", "an SU2 mesh"},
                                                          {".ugrid", "a UGRID file"},
                                                          {".vol", "a Netgen mesh"}};
  const std::string ending = lower_case(Path(source.name).extension().string());
  if (endings.contains(ending)) refuse_if(true, endings.at(ending));
  source.require(ending != ".geo" && ending != ".step" && ending != ".stp",
                 "this is a geometry and not yet a mesh; mesh it with Gmsh");
}

}  // namespace pinnjet::detail::formats
