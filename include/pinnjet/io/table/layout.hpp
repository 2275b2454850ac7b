// Works out how a text table is laid out under a given separator: where its data start, and its
// names.
//
// The later half of the sample shows a typical row. The data start at the first row like that one,
// or earlier if damaged rows precede it, so that they are reported and not passed over as titles.
// Text just above the data is the header.
#pragma once

#include <pinnjet/io/table/names.hpp>
#include <pinnjet/io/table/sample.hpp>

#include <algorithm>
#include <iterator>
#include <span>
#include <string>
#include <vector>

namespace pinnjet::detail::formats {

struct Layout {
  char separator = ',';
  std::size_t width = 0;
  Index last_title = 0;    ///< the last line of the titles and the header
  std::vector<Row> above;  ///< the titles and the header
  std::vector<Row> data;   ///< the sampled rows of data
  Row typical;
  std::vector<Names> header;    ///< the names, then any other rows of the header, such as units
  std::string_view names_line;  ///< the header's last line
  bool header_has_separator = false;  ///< a comment may part its names in another way
  std::string fault;                  ///< why the table cannot be read with this separator
  std::vector<std::string> warnings;
};

/// Reads the header from the rows above the data.
inline void read_header(const Source& source, std::span<Row> above, bool is_required,
                        Layout& layout) {
  const Row& typical = layout.typical;
  Row& nearest = above.back();
  const bool is_apart = nearest.line() + 1 < layout.data[0].line();
  const bool is_padded_title = is_apart && nearest.width == 1 && typical.width > 1;
  if ((is_padded_title || nearest.is_key_and_value()) && !is_required) return;
  if (layout.separator == ' ' && !nearest.fits(typical) && (!is_apart || is_required)) {
    if (const Row row(nearest.record, wide_gap); row.fits(typical) && row.numbers == 0)
      nearest = row;
  }
  const bool lacks_a_name =
      nearest.width < typical.width && nearest.cells.size() < typical.cells.size();
  if (nearest.fits(typical) && !lacks_a_name) {
    layout.width = std::max(layout.width, nearest.width);
    layout.header = header_in_rows(above, typical, layout.width, layout.separator);
    return;
  }
  // A title has one cell, or is set apart. "x" above "1,5" may be a column of decimal commas.
  const bool is_title = layout.separator == ' ' || is_apart ||
                        (nearest.width == 1 && (layout.separator != ',' || typical.width != 2));
  if (is_title && !is_required) return;
  layout.fault = text(source.at(nearest.line()).name, ": the header has ", nearest.width,
                      " cells but line ", typical.line(), " has ", typical.width,
                      ". If this line is a title, set .skip_lines; if the numbers have decimal "
                      "commas, set .decimal = ','");
}

/// Warns of a word under the name of the only column of numbers, unless it is a common unit.
/// A lone dash may as well be a gap.
inline void doubt_units(const Source& source, Layout& layout) {
  const Row &typical = layout.typical, &row = layout.above.back();
  if (layout.header.size() < 2 || typical.numbers > 1) return;
  const Names names = names_in(row.cells, layout.width);
  const auto first = std::find(typical.numeric.begin(), typical.numeric.end(), true);
  const std::string& word = names[first - typical.numeric.begin()];
  const bool is_apart = row.line() + 1 < layout.data[0].line();
  const bool may_be_gap = word == "-" && typical.width == 1;
  if (!may_be_gap && (is_apart || names == layout.header[0] || are_units({word}))) return;
  layout.warnings.push_back(
      text(source.at(row.line()).name, ": ", excerpt(row.record.contents),
           " is not read as data. If it is a row, correct it; if it is a title or has one above "
           "it, set .skip_lines; if it holds units, put them in brackets"));
}

/// Warns of a first row of 0, 1, 2, ..., which is how pandas names columns by default.
inline void doubt_first_row(const Source& source, Layout& layout) {
  const Row& row = layout.data[0];
  const std::size_t first = row.cells[0].contents.empty() ? 1 : 0;  // above pandas' index
  for (std::size_t j = first; j < row.width; ++j) {
    if (row.cells[j].contents != std::to_string(j - first)) return;
  }
  layout.warnings.push_back(text(source.at(row.line()).name, ": ", excerpt(row.record.contents),
                                 " is read as data, but may number the columns. Set .header = true "
                                 "if it does, or .header = false if it is data"));
}

inline Layout layout_with(char separator, const Source& source, const Sample& sample,
                          const io::TableOptions& options) {
  Layout layout;
  layout.separator = separator;
  std::vector<Row> rows;
  for (const Record& record : sample.records) {
    rows.emplace_back(record, separator);
    if (rows.back().cells.size() > max_columns) {
      source.at(record.line).fail("the row has more than the limit of ", max_columns, " cells");
    }
  }
  const std::size_t most = typical_row(rows), top = options.header == true ? 1 : 0;
  const Row& typical = layout.typical = rows[most];
  if (typical.numbers == 0 || most < top) {
    layout.fault =
        text(source.at(typical.line()).name, ": there is no row of numbers down to this line, ",
             excerpt(typical.record.contents),
             ". If the data start later, set .skip_lines; if cells are separated by something "
             "other than commas, semicolons, tabs or spaces, set .separator",
             sample.comments.empty() ? "" : "; if rows start like comments, set .comments = \"\"");
    return layout;
  }

  std::size_t start = top;
  while (start < most && !rows[start].is_data(typical)) ++start;
  while (start > top && rows[start - 1].may_be_data(typical)) --start;
  layout.data.assign(std::make_move_iterator(rows.begin() + static_cast<Index>(start)),
                     std::make_move_iterator(rows.end()));
  layout.last_title = start > 0 ? rows[start - 1].line() : sample.zone_end;
  layout.width = typical.width;
  if (options.header == false) return layout;

  layout.above.assign(rows.begin(), rows.begin() + static_cast<Index>(start));
  const std::span<Row> above(layout.above);
  if (start > 0) read_header(source, above.first(top == 1 ? 1 : start), top == 1, layout);
  layout.header_has_separator = !layout.header.empty();
  if (!layout.header.empty()) {
    layout.names_line = above[top == 1 ? 0 : start - 1].record.contents;
    doubt_units(source, layout);
  }
  if (layout.header.empty()) {
    const auto first_after = [&](Index line) {
      return std::partition_point(sample.comments.begin(), sample.comments.end(),
                                  [&](const Record& comment) { return comment.line < line; });
    };
    const std::span comments(first_after(layout.last_title), first_after(layout.data[0].line()));
    layout.header = header_in_comments(comments, layout.width, separator);
    if (!layout.header.empty()) layout.names_line = comments.back().contents;
    layout.header_has_separator = is_one_of(separator, layout.names_line);
  }
  if (layout.header.empty() && !sample.stated.is_binding) doubt_first_row(source, layout);
  return layout;
}

}  // namespace pinnjet::detail::formats
