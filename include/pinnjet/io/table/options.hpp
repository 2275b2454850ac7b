// What a caller can say about a text table.
#pragma once

#include <pinnjet/core/config.hpp>

#include <optional>
#include <string>
#include <vector>

namespace pinnjet {
namespace io {

/// Whatever is left unset is worked out from the file.
struct TableOptions {
  std::optional<char> separator = {};        ///< ' ' means any run of spaces and tabs
  std::optional<char> decimal = {};          ///< '.' or ','
  Index skip_lines = 0;                      ///< lines at the top to ignore
  std::optional<bool> header = {};           ///< whether the first row holds the names
  std::vector<std::string> columns = {};     ///< read only these, in this order
  std::optional<double> missing = {};        ///< the value of an empty or "n/a" cell, else an error
  std::optional<Index> last_line = {};       ///< the lines after this one are ignored
  std::optional<std::string> comments = {};  ///< the characters that start a comment; "" for none
};

}  // namespace io
}  // namespace pinnjet
