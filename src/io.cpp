// Files. This part needs nlohmann_json.
#include <pinnjet/instances.hpp>
#include <pinnjet/io/checkpoint.ipp>
#include <pinnjet/io/mesh.ipp>
#include <pinnjet/io/model.ipp>
#include <pinnjet/io/npy.ipp>
#include <pinnjet/io/safetensors.ipp>
#include <pinnjet/io/table/reader.ipp>
#include <pinnjet/io/vtk.ipp>
