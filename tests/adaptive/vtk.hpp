// Reads back what the tests write for ParaView.
#pragma once

#include <pinnjet/io/paraview.hpp>

#include <string>

#include "adaptive/problems.hpp"

namespace adaptive {

/// A field of a binary VTK file.
inline pj::Matrix field_in(const std::string& bytes, const std::string& heading, pj::Index rows,
                           pj::Index width) {
  const std::size_t at = bytes.find(heading);
  REQUIRE(at != bytes.npos);
  const char* first = bytes.data() + bytes.find('\n', at + 1) + 1;
  pj::Matrix values(rows, width);
  for (pj::Index k = 0; k < values.size(); ++k)
    values(k / width, k % width) = pj::detail::formats::load<double>(first + 8 * k, true);
  return values;
}

}  // namespace adaptive
