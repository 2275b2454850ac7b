// A variable of a .mat file, in a program that may have been built without matio.
#pragma once

#include <pinnjet/io/array.hpp>
#if defined(PINNJET_WITH_MATIO)
#include <pinnjet/io/mat.hpp>
#endif

#include <algorithm>
#include <cmath>
#include <string>

namespace examples {

inline pinnjet::io::Array read_finite(const std::string& path, const std::string& name) {
#if defined(PINNJET_WITH_MATIO)
  pinnjet::io::Array array = pinnjet::io::read_mat(path, name);
  if (array.values.empty() ||
      !std::ranges::all_of(array.values, [](double v) { return std::isfinite(v); })) {
    throw pinnjet::FileError(path + ": '" + name + "' must have entries, all of them finite");
  }
  return array;
#else
  throw pinnjet::FileError(path + ": this program was built without matio, so it cannot read '" +
                           name + "'");
#endif
}

}  // namespace examples
