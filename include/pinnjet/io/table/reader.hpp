// Reads the rows of a text table into columns of numbers.
#pragma once

#include <pinnjet/core/matrix.hpp>
#include <pinnjet/io/table/separator.hpp>

#include <string>
#include <vector>

namespace pinnjet::detail::formats {

/// All that is known of a table.
struct Sheet {
  std::string owner = "Table";     ///< starts every message
  std::vector<Names> header = {};  ///< as in `Layout`
  Matrix values = {};
  std::vector<std::string> faults = {};  ///< for each column that holds no numbers, the message
  std::vector<std::string> warnings = {};
};

Sheet parse_table(const Source& source, std::string bytes, const io::TableOptions& options);

}  // namespace pinnjet::detail::formats

#if !defined(PINNJET_COMPILED)
#include <pinnjet/io/table/reader.ipp>
#endif
