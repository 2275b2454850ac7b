// A reference solution from the named columns of a table.
#pragma once

#include <pinnjet/io/table.hpp>

#include <string>
#include <vector>

#include "training.hpp"

namespace examples {

inline TestSet read_reference(const std::string& path, const std::vector<std::string>& coordinates,
                              const std::vector<std::string>& values) {
  const pj::io::Table table = pj::io::read_table(path);
  TestSet test{table.matrix(coordinates), table.matrix(values)};
  if (test.points.size() == 0 || !test.points.allFinite() || !test.values.allFinite()) {
    throw pj::FileError(path + ": the reference must have rows, and only finite numbers");
  }
  return test;
}

}  // namespace examples
