// The definitions for reader.hpp.
#pragma once

#include <pinnjet/io/table/ambiguity.hpp>
#include <pinnjet/io/table/reader.hpp>

#include <algorithm>

namespace pinnjet::detail::formats {

inline constexpr std::size_t max_warnings = 10;  // so that a long table cannot flood the screen

/// One column while it is being read.
struct ColumnReader {
  std::size_t position = 0;
  bool has_numbers = false;
  bool is_empty = true;
  Record fault = {};  ///< its first cell that is not a number
};

inline std::string end_hint(const Layout& layout, Index line) {
  return line > layout.data[0].line()
             ? text(". If the table ends above, set .last_line = ", line - 1)
             : "";
}

inline std::string cell_fault(const Source& source, const Layout& layout,
                              const ColumnReader& column) {
  const std::string_view cell = column.fault.contents;
  const std::string name =
      layout.header.empty() ? text(column.position) : excerpt(layout.header[0][column.position]);
  const std::string place = text(source.at(column.fault.line).name, ": column ", name);
  const char* header_hint = column.fault.line == layout.data[0].line() && layout.header.empty()
                                ? ". If this line is the header, set .header = true; if it is a "
                                  "title, set .skip_lines"
                                : "";
  const std::string footer_hint = column.has_numbers ? end_hint(layout, column.fault.line) : "";
  if (is_missing(cell)) {
    return text(place, " has no value", cell.empty() ? "" : ", only " + excerpt(cell),
                "; set .missing to fill such cells, or .columns to leave it out", header_hint,
                footer_hint);
  }
  if (has_marked_thousands(cell) && !is_run_together({cell})) {
    return text(place, " holds ", excerpt(cell), "; save the table without thousands separators");
  }
  if (is_run_together({cell}) && words(cell, " \t,;").size() > 1) {
    return text(place, " holds ", excerpt(cell),
                ". If it is one number, save the table without "
                "thousands separators; if it is several, set .separator",
                header_hint);
  }
  return text(place, " holds ", excerpt(cell),
              ", which is not a plain number within the range of a double; correct it, or set ",
              ".columns to leave the column out", header_hint, footer_hint);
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

/// Whether a line that starts like a comment is a row with a label such as #1. A line that starts
/// so and holds values is refused, unless it is such a row or a row commented out. Any other
/// comment that has the shape of a labelled row is skipped with a warning.
inline bool is_labelled_row(const Source& source, const Record& comment, Layout& layout) {
  if (comment.contents[0] == layout.separator) return false;
  const Row &typical = layout.typical, row(comment, layout.separator);
  const std::vector<std::string_view> parts = words(comment.contents, " \t,;\"");
  const bool has_number = !parts.empty() && parts[0].size() > 1 &&
                          std::all_of(parts[0].begin() + 1, parts[0].end(), is_digit);
  const bool has_shape =
      !typical.numeric[0] && row.fits(typical) &&
      (row.cells[0].contents.size() > 1 ? row.may_be_data(typical) : row.is_data(typical));
  if (has_number && has_shape) return true;
  const auto advice = [&] {
    return text(" Set .comments = \"\" if it is a row, or .comments = \"", comment.contents[0],
                "\" if it is not");
  };
  const auto is_value = [](std::string_view part) {
    return looks_like_number(part) || is_missing(part);
  };
  const bool has_values =
      2 * std::count_if(parts.begin(), parts.end(), is_value) >= std::ssize(parts);
  if (has_number && (has_values || shares_label(row, typical))) {
    const Row bare({comment.contents.substr(1)}, layout.separator);
    source.at(comment.line)
        .require(typical.numeric[0] && bare.fits(typical) && bare.is_data(typical) &&
                     bare.numbers == typical.numbers,
                 excerpt(comment.contents), " may be a row or a comment.", advice());
  }
  if (has_shape && layout.warnings.size() < max_warnings) {
    layout.warnings.push_back(text(source.at(comment.line).name, ": ", excerpt(comment.contents),
                                   " is skipped as a comment.", advice()));
  }
  return false;
}

/// The chosen cells of all rows of data, row by row.
inline std::vector<double> read_cells(const Source& source, RecordReader reader, Layout& layout,
                                      const StatedRows& stated, const io::TableOptions& options,
                                      std::vector<ColumnReader>& columns) {
  DecimalMark mark(source, options.decimal, layout.width);
  std::vector<double> values;
  std::vector<Cell> cells;
  // In a bare list, "7 100" may as well be a row with a cell too many.
  const bool allows_groups = layout.width > 1 || !layout.header.empty() || options.separator;
  Record last;
  Index rows = 0;
  while (const std::optional<Record> record = reader.next()) {
    if (record->line <= layout.last_title) continue;
    if (record->kind == Record::empty_quotes && layout.width > 1) continue;
    if (record->kind == Record::comment &&
        (options.comments || !is_labelled_row(source, *record, layout)))
      continue;
    if (rows++ == stated.count && stated.is_binding) {
      source.at(record->line)
          .fail("line ", stated.line, " states ", stated.count,
                " rows, but more follow, such as a "
                "mesh or another zone. To read only those rows, set .last_line = ",
                record->line - 1);
    }
    last = *record;
    split(record->contents, layout.separator, cells);
    if (cells.size() < layout.width || filled_width(cells) > layout.width) {
      source.at(record->line)
          .fail("the row ", excerpt(record->contents), " has ",
                cells.size() < layout.width ? cells.size() : filled_width(cells),
                " cells but the table has ", layout.width, " columns",
                values.empty() ? ". If the data start later, set .skip_lines"
                               : end_hint(layout, record->line));
    }
    for (ColumnReader& column : columns) {
      const std::string_view cell = cells[column.position].contents;
      column.is_empty = column.is_empty && cell.empty();
      std::optional<double> value = to_number(cell);
      if (!value && (allows_groups || !is_one_of(' ', cell))) value = grouped_number(cell);
      if (value) {
        column.has_numbers = true;
        mark.see(cell, *value, record->line, column.position);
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
  if (!options.separator) check_separator(source, layout);
  mark.check(layout.width > 1 || layout.separator == ';' ? layout.separator : ' ', layout.warnings);
  check_start(source, options, rows, layout);
  if (!options.last_line) check_end(source, last, rows, layout);
  return values;
}

PINNJET_API Sheet parse_table(const Source& source, std::string bytes,
                              const io::TableOptions& options) {
  require_at_least("read_table: skip_lines", options.skip_lines, 0);
  require(is_one_of(options.decimal.value_or('.'), ".,"), "read_table: decimal is '",
          options.decimal.value_or('.'), "'; it must be '.' or ','");
  require(is_one_of(options.separator.value_or(','), ",;\t |:"), "read_table: separator is '",
          options.separator.value_or(','), "'; it must be a tab, a space or one of , ; | :");
  require_at_least("read_table: last_line", options.last_line.value_or(options.skip_lines + 1),
                   options.skip_lines + 1);
  const std::string marks = options.comments.value_or("");
  require(marks.find_first_not_of("#%!;/*@$&'") == marks.npos, "read_table: comments is ",
          excerpt(marks), "; it may hold any of # % ! ; / * @ $ & '");
  const std::string contents = decoded(source, std::move(bytes));
  const RecordReader reader(source, contents, options);
  const Sample sample(source, reader);
  Layout layout = find_layout(source, sample, options);
  require<FileError>(layout.fault.empty(), layout.fault);
  const StatedRows stated = sample.stated_above(layout.data[0].line());
  std::vector<ColumnReader> columns = chosen_columns(source, layout, options.columns);
  const std::vector<double> values = read_cells(source, reader, layout, stated, options, columns);
  const std::size_t rows = values.size() / columns.size();
  if (stated.count > 0 && stated.count != static_cast<Index>(rows) && !options.last_line) {
    const std::string mismatch = text(source.at(stated.line).name, ": this line states ",
                                      stated.count, " rows, but the table has ", rows,
                                      ". If that is right, set .last_line to where the table ends");
    require<FileError>(!stated.is_binding, mismatch);
    layout.warnings.push_back(mismatch);
  }

  // A column with neither a name nor values is a margin. Without names only the outer ones are.
  std::vector<std::size_t> kept;
  for (std::size_t j = 0; j < columns.size(); ++j) {
    const bool is_margin =
        columns[j].is_empty &&
        (layout.header.empty() ? kept.empty() : layout.header[0][columns[j].position].empty());
    if (!is_margin) kept.push_back(j);
  }
  Sheet sheet{source.name,
              std::vector<Names>(layout.header.size()),
              Matrix(rows, kept.size()),
              {},
              layout.warnings};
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

}  // namespace pinnjet::detail::formats
