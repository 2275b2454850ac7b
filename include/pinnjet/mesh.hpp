// Meshes as shapes, and the readers of STL and Gmsh files.
#pragma once

#include <pinnjet/geometry.hpp>
#include <pinnjet/geometry/mesh.hpp>
#include <pinnjet/io/mesh.hpp>
