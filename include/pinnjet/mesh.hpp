// Meshes as shapes, and the readers of Gmsh, VTK and STL files. `.vtu` files are read where
// PINNJET_WITH_PUGIXML is defined, and then need pugixml and zlib.
#pragma once

#include <pinnjet/geometry.hpp>
#include <pinnjet/geometry/mesh.hpp>
#include <pinnjet/io/mesh.hpp>
