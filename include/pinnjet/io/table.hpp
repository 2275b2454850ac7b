// Tables of numbers with named columns, read from CSV, TSV or whitespace text and written as CSV.
#pragma once

#include <pinnjet/core/matrix.hpp>
#include <pinnjet/io/table_layout.hpp>

#include <array>
#include <charconv>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pinnjet {
namespace detail::formats {

/// All that is known of a table.
struct Sheet {
  std::string owner = "Table";     ///< starts every message
  std::vector<Names> header = {};  ///< as in `Layout`
  Matrix values = {};
  std::vector<std::string> faults = {};  ///< for each column that holds no numbers, the message
};

/// One column while it is being read.
struct ColumnReader {
  std::size_t position = 0;
  bool has_numbers = false;
  bool is_empty = true;
  Record fault = {};  ///< its first cell that is not a number
};

inline std::string cell_fault(const Source& source, const Layout& layout,
                              const ColumnReader& column) {
  const std::string_view cell = column.fault.contents;
  const std::string name =
      layout.header.empty() ? text(column.position) : excerpt(layout.header[0][column.position]);
  const std::string place = text(source.at(column.fault.line).name, ": column ", name);
  const char* header_hint = column.fault.line == layout.first_line && layout.header.empty()
                                ? ". If this line is the header, set .header = true; if it is a "
                                  "title, set .skip_lines"
                                : "";
  if (is_missing(cell)) {
    return text(place, " has no value", cell.empty() ? "" : ", only " + excerpt(cell),
                "; set .missing to fill such cells, or .columns to leave it out", header_hint);
  }
  return text(place, " holds ", excerpt(cell),
              ", which is not a plain number within the range of a double; correct it, or set ",
              ".columns to leave the column out", header_hint);
}

inline std::vector<ColumnReader> chosen_columns(const Source& source, const Layout& layout,
                                                const Names& wanted) {
  std::vector<ColumnReader> columns(wanted.empty() ? layout.width : wanted.size());
  for (std::size_t j = 0; j < columns.size(); ++j) {
    columns[j].position =
        wanted.empty() ? j : find_column<FileError>(source.name, layout.header, wanted[j]);
  }
  return columns;
}

/// The chosen cells of all rows of data, row by row.
inline std::vector<double> read_cells(const Source& source, RecordReader reader,
                                      const Layout& layout, const io::TableOptions& options,
                                      std::vector<ColumnReader>& columns) {
  DecimalMark mark(source, options.decimal);
  std::vector<double> values;
  std::vector<Cell> cells;
  while (const std::optional<Record> record = reader.next()) {
    if (record->is_comment || record->line < layout.first_line) continue;
    split(record->contents, layout.separator, cells);
    if (cells.size() < layout.width || filled_width(cells) > layout.width) {
      source.at(record->line)
          .fail("the row ", excerpt(record->contents), " has ",
                cells.size() < layout.width ? cells.size() : filled_width(cells),
                " cells but the table has ", layout.width, " columns",
                values.empty() ? ". If the data start later, set .skip_lines" : "");
    }
    for (ColumnReader& column : columns) {
      const std::string_view cell = cells[column.position].contents;
      column.is_empty = column.is_empty && cell.empty();
      std::optional<double> value = to_number(cell);
      if (value) {
        column.has_numbers = true;
        mark.see(cell, record->line);
      } else if (options.missing && is_missing(cell)) {
        value = options.missing;
      } else if (column.fault.line == 0) {
        column.fault = {cell, record->line};
      }
      // Text among numbers is damage. A column of text alone, such as labels, is only unreadable.
      if (column.has_numbers && column.fault.line != 0) {
        throw FileError(cell_fault(source, layout, column));
      }
      values.push_back(value.value_or(0));
    }
  }
  mark.require_proved(layout.separator);
  return values;
}

inline Sheet parse_table(const Source& source, std::string bytes, const io::TableOptions& options) {
  require_at_least("read_table: skip_lines", options.skip_lines, 0);
  require(is_one_of(options.decimal.value_or('.'), ".,"), "read_table: decimal is '",
          options.decimal.value_or('.'), "'; it must be '.' or ','");
  require(is_one_of(options.separator.value_or(','), ",;\t |:"), "read_table: separator is '",
          options.separator.value_or(','), "'; it must be a tab, a space or one of , ; | :");
  const std::string contents = decoded(source, std::move(bytes));
  const RecordReader reader(source, contents, options.skip_lines);
  const Layout layout = find_layout(source, reader, options);
  std::vector<ColumnReader> columns = chosen_columns(source, layout, options.columns);
  const std::vector<double> values = read_cells(source, reader, layout, options, columns);

  // A column with neither a name nor values is a margin. Without names only the outer ones are.
  std::vector<std::size_t> kept;
  for (std::size_t j = 0; j < columns.size(); ++j) {
    const bool is_margin =
        columns[j].is_empty &&
        (layout.header.empty() ? kept.empty() : layout.header[0][columns[j].position].empty());
    if (!is_margin) kept.push_back(j);
  }
  const std::size_t rows = values.size() / columns.size();
  Sheet sheet{source.name, std::vector<Names>(layout.header.size()), Matrix(rows, kept.size())};
  double* entry = sheet.values.data();
  for (const std::size_t j : kept) {
    for (std::size_t k = 0; k < layout.header.size(); ++k) {
      sheet.header[k].push_back(layout.header[k][columns[j].position]);
    }
    sheet.faults.push_back(columns[j].fault.line == 0 ? ""
                                                      : cell_fault(source, layout, columns[j]));
    for (std::size_t i = 0; i < rows; ++i) *entry++ = values[i * columns.size() + j];
  }
  return sheet;
}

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
inline Table read_table(const std::filesystem::path& path, const TableOptions& options = {}) {
  return Table(
      detail::formats::parse_table({path.string()}, detail::formats::read_file(path), options));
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
  std::array<char, 32> digits{};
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
