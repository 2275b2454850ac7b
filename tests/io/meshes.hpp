// The files in meshes/, which the scripts there describe and wrote.
#pragma once

#include <pinnjet/mesh.hpp>

#include <string>
#include <vector>

#include "io/files.hpp"

namespace io_tests::meshes {

using Names = std::vector<std::string>;

inline fs::path sample(const std::string& name) {
  return PINNJET_SOURCE_DIR "/tests/io/meshes/" + name;
}

inline pj::Mesh read(const std::string& bytes, const pj::io::MeshOptions& options = {}) {
  return pj::detail::formats::parse_mesh({"part"}, bytes, options);
}

inline std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (auto at = text.find(from); at != text.npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

inline pj::Mesh read_sample(const std::string& name) { return pj::io::read_mesh(sample(name)); }

}  // namespace io_tests::meshes
