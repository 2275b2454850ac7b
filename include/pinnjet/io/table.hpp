// Tables of numbers with named columns, read from CSV, TSV or whitespace text and written as CSV.
#pragma once

#include <pinnjet/io/table/reader.hpp>

#include <array>
#include <charconv>
#include <cstdio>
#include <new>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pinnjet {
namespace detail::formats {

/// A name in quotes, which a spreadsheet shows as text and does not run as a formula.
inline std::string csv_name(std::string_view name) {
  std::string cell = starts_formula(name) ? "\"'" : "\"";
  for (const char c : name) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

}  // namespace detail::formats

namespace io {

/// Columns of numbers, with or without names.
class Table {
 public:
  /// One name for each column of `values`, or none at all.
  Table(std::vector<std::string> names, Matrix values) {
    detail::require(names.empty() || std::ssize(names) == values.cols(), "Table: there are ",
                    names.size(), " names for ", values.cols(), " columns; give one for each");
    if (!names.empty()) sheet_.header.push_back(std::move(names));
    sheet_.faults.resize(values.cols());
    sheet_.values = std::move(values);
  }

  explicit Table(detail::formats::Sheet sheet) : sheet_(std::move(sheet)) {}

  Index rows() const { return sheet_.values.rows(); }
  Index cols() const { return sheet_.values.cols(); }

  /// Empty if the table has no header.
  std::vector<std::string> names() const {
    return sheet_.header.empty() ? std::vector<std::string>() : sheet_.header[0];
  }

  /// What `read_table` printed about lines that it could have read in another way.
  std::vector<std::string> warnings() const { return sheet_.warnings; }

  /// Columns are numbered from 0.
  Vector column(Index number) const { return sheet_.values.col(checked(number)); }

  /// Letter case, and a unit after the name, matter only where they tell two columns apart.
  Vector column(std::string_view name) const {
    return column(static_cast<Index>(
        detail::formats::find_column<InvalidArgument>(sheet_.owner, sheet_.header, name)));
  }

  /// All columns. A column of text is an error.
  const Matrix& matrix() const& {
    for (Index j = 0; j < cols(); ++j) checked(j);
    return sheet_.values;
  }

  Matrix matrix() && { return std::as_const(*this).matrix(); }

  /// The named columns, in that order: `table.matrix({"x", "y"})`.
  Matrix matrix(const std::vector<std::string>& names) const& {
    Matrix result(rows(), std::ssize(names));
    Index j = 0;
    for (const std::string& name : names) result.col(j++) = column(name);
    return result;
  }

 private:
  Index checked(Index number) const {
    detail::require(number >= 0 && number < cols(), sheet_.owner, ": there is no column ", number,
                    "; the columns are 0 to ", cols() - 1);
    detail::require<FileError>(sheet_.faults[number].empty(), sheet_.faults[number]);
    return number;
  }

  detail::formats::Sheet sheet_;
};

/// Reads a table as people and programs save them. What is damaged or could be read in two ways is
/// refused with the file, the line and the cause.
inline Table read_table(const std::filesystem::path& path, const TableOptions& options = {}) try {
  Table table(
      detail::formats::parse_table({path.string()}, detail::formats::read_file(path), options));
  for (const std::string& warning : table.warnings()) {
    std::fprintf(stderr, "pinnjet: warning: %s\n", warning.c_str());
  }
  return table;
} catch (const std::bad_alloc&) {
  detail::formats::Source{path.string()}.fail(
      "memory ran out. The file is read whole, and each number then takes up to 24 bytes; choose "
      "columns with .columns, split the file, or save it as .npy");
}

/// Writes each number with the fewest digits that read back as exactly the same number.
inline void write_csv(const std::filesystem::path& path, const Table& table) {
  const Matrix& values = table.matrix();
  const std::vector<std::string> names = table.names();
  detail::formats::AtomicFile file(path);
  const auto end_cell = [&](Index j) { file.write(j + 1 < values.cols() ? "," : "\n"); };
  for (Index j = 0; j < std::ssize(names); ++j) {
    file.write(detail::formats::csv_name(names[j]));
    end_cell(j);
  }
  std::array<char, 32> digits{};  // a double takes at most 24 characters
  for (Index i = 0; i < values.rows(); ++i) {
    for (Index j = 0; j < values.cols(); ++j) {
      char* end = std::to_chars(digits.data(), digits.data() + digits.size(), values(i, j)).ptr;
      file.write({digits.data(), end});
      end_cell(j);
    }
  }
  file.commit();
}

}  // namespace io
}  // namespace pinnjet
