// Checks whether a table could also be read in a second way: its separator may lie within its
// numbers, or a line at either end may or may not be a row.
//
// Such a table is refused, unless it is just what a program would write for the first reading, as
// "1,2" is for two columns. That one stands, with a warning.
#pragma once

#include <pinnjet/io/table/layout.hpp>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace pinnjet::detail::formats {

inline void refuse_or_warn(const Source& place, bool refuses, const std::string& doubt,
                           Layout& layout) {
  place.require(!refuses, doubt);
  layout.warnings.push_back(text(place.name, ": ", doubt));
}

/// A label with each run of digits as 9, so that "probe 12" is "probe 9".
inline std::string pattern_of(std::string_view label) {
  std::string pattern;
  for (const char c : label) {
    if (!is_digit(c) || !pattern.ends_with('9')) pattern += is_digit(c) ? '9' : c;
  }
  return pattern;
}

/// Whether a cell holds a label such as "P1", or a date.
inline bool is_numbered(const Row& row, std::size_t column) {
  return column < row.width && !row.numeric[column] && !is_missing(row.cells[column].contents) &&
         is_one_of('9', pattern_of(row.cells[column].contents));
}

/// Whether `row` lacks the numbered label that an unbroken run of most rows has.
inline bool breaks_numbering(const Row& row, const std::vector<Row>& rows) {
  for (std::size_t j = 0; j < row.cells.size(); ++j) {
    const auto has_label = [j](const Row& other) { return is_numbered(other, j); };
    const auto first = std::find_if(rows.begin(), rows.end(), has_label);
    const auto end = std::find_if_not(first, rows.end(), has_label);
    if (!has_label(row) && end - first >= 2 && 2 * (end - first) >= std::ssize(rows) &&
        std::none_of(end, rows.end(), has_label))
      return true;
  }
  return false;
}

/// Several words that are not all numbers.
inline bool is_phrase(const Cell& cell) {
  const std::vector<std::string_view> parts = words(cell.contents, " \t,;\"");
  return parts.size() > 1 && !std::all_of(parts.begin(), parts.end(), looks_like_number);
}

/// Whether a row is one phrase and then empty cells, as a spreadsheet saves a title or a footer.
inline bool is_padded_phrase(const Row& row, const Layout& layout) {
  return row.width == 1 && layout.typical.width > 1 && is_phrase(row.cells[0]);
}

/// Whether a row reads as words and whole numbers, like "Page 1", or is a padded word.
inline bool may_be_sentence(const Row& row, const Layout& layout) {
  return row.width == 1 || (layout.separator == ' ' && row.all([](const Cell& cell) {
           return !to_number(cell.contents) ||
                  std::all_of(cell.contents.begin(), cell.contents.end(), is_digit);
         }));
}

/// Whether a row starts with a word such as "Total".
inline bool is_summary(const Row& row) {
  const auto is_filled = [](const Cell& cell) { return !cell.contents.empty(); };
  const auto first = std::find_if(row.cells.begin(), row.cells.end(), is_filled);
  if (first == row.cells.end()) return false;
  const std::string label = lower_case(first->contents);
  const std::vector<std::string_view> parts = words(label, " .:");
  const std::vector<std::string_view> summaries = words(
      "total totals grand sum mean average avg median min minimum max maximum std dev stdev sd "
      "count rows");
  return !parts.empty() && std::all_of(parts.begin(), parts.end(), [&](std::string_view word) {
    return std::find(summaries.begin(), summaries.end(), word) != summaries.end();
  });
}

/// Refuses or warns if the `last` of so many `rows` may be a footer. In a short table, a footer may
/// even pass for the only row.
inline void check_end(const Source& source, const Record& last, Index rows, Layout& layout) {
  const Row row(last, layout.separator);
  const auto has_number = [](const Row& title) {
    const std::vector<std::string_view> parts = words(title.record.contents, " \t,;\"");
    return std::any_of(parts.begin(), parts.end(), looks_like_number);
  };
  const auto titles = std::count_if(layout.above.begin(), layout.above.end(), has_number);
  const bool is_below_rows = layout.data.size() == 1 && layout.data[0].line() == last.line &&
                             row.numbers < row.width && may_be_sentence(row, layout) &&
                             (rows > 2 || titles > (layout.header.empty() ? 0 : 1));
  const bool is_unlike = breaks_numbering(row, layout.data);
  const bool lists_statistics = is_summary(layout.data[0]) && rows == std::ssize(layout.data) &&
                                (rows > 1 || layout.above.size() < 2);
  const bool refuses = (is_summary(row) && !lists_statistics) || is_below_rows ||
                       is_padded_phrase(row, layout) || (is_unlike && may_be_sentence(row, layout));
  if (!refuses && !is_unlike) return;
  refuse_or_warn(source.at(last.line), refuses,
                 text(excerpt(last.contents), " may be a row or a footer. Set .last_line = ",
                      last.line - 1, " to leave it out, or ", last.line, " to keep it"),
                 layout);
}

/// Whether the last line above the data has a number, or the like, where the rows have one. A name
/// such as "2theta" is safe only beside other names.
inline bool is_damaged_row(const Row& row, const Layout& layout) {
  const Row& typical = layout.typical;
  const bool is_apart = row.line() + 1 < layout.data[0].line();
  if (row.width == 1 && (typical.width > 1 || is_apart) && is_phrase(row.cells[0])) return false;
  if (!row.fits(typical)) {
    // It may have lost or gained a cell, or have spaces where the others have the separator.
    const Row spaced(row.record, ' ');
    return (spaced.fits(typical) && spaced.is_data(typical)) ||
           (row.numbers > 0 && row.width - row.numbers <= typical.width - typical.numbers &&
            !(is_apart && row.numbers < row.width));
  }
  const bool has_names =
      !layout.header.empty() && names_in(row.cells, layout.width) == layout.header[0];
  if (has_names && row.all([](const Cell& cell) { return cell.contents == "-"; })) return true;
  if (has_names && typical.numbers > 1) return false;
  const auto first = std::find(typical.numeric.begin(), typical.numeric.end(), true);
  const std::string_view cell = row.cells[first - typical.numeric.begin()].contents;
  const std::size_t digit = cell.find_first_not_of("<>~$+-. \"");
  return digit != cell.npos && is_digit(cell[digit]) && !row.is_quoted_header(typical) &&
         cell.find_first_of("/^") == cell.npos;  // unlike 1/s
}

/// Whether `row` has a label that is numbered like one of `other`.
inline bool shares_label(const Row& row, const Row& other) {
  for (std::size_t j = 0; j < other.width; ++j) {
    for (std::size_t k = 0; k < row.width && is_numbered(other, j); ++k) {
      if ((k == j || !row.fits(other)) &&
          pattern_of(row.cells[k].contents) == pattern_of(other.cells[j].contents))
        return true;
    }
  }
  return false;
}

/// Refuses or warns if the first row may be a title, or the line above it a damaged row.
inline void check_start(const Source& source, const io::TableOptions& options, Index rows,
                        Layout& layout) {
  const Row &first = layout.data[0], &typical = layout.typical;
  if (!options.header && (layout.header.empty() || first.numbers == 0)) {
    const bool is_padded = layout.header.empty() && is_padded_phrase(first, layout);
    // Rows that are labelled #1, #2, ... are not in the sample.
    const bool is_above_rows =
        layout.header.empty() && layout.data.size() == 1 && rows > 2 && first.numbers < first.width;
    if (is_padded || is_above_rows || breaks_numbering(first, layout.data)) {
      refuse_or_warn(source.at(first.line()), is_padded || may_be_sentence(first, layout),
                     text(excerpt(first.record.contents),
                          " may be a row or a title. Set .header = false to keep it, or "
                          ".skip_lines = ",
                          first.line(), " to leave it out"),
                     layout);
    }
  }
  const std::size_t count = layout.above.size();
  if (count <= (options.header == true ? 1 : 0)) return;
  const Row& row = layout.above.back();
  // Under names a title has no place. Any few words would fit a table that spaces separate.
  const bool is_under_names = count > 1 && layout.separator != ' ' && !row.fits(typical) &&
                              row.width < typical.width && row.line() + 1 == first.line() &&
                              layout.above[count - 2].width == typical.width;
  source.at(row.line())
      .require(!is_under_names && !shares_label(row, first) && !is_damaged_row(row, layout),
               excerpt(row.record.contents),
               " may be a damaged row. If so, correct it; if it is a title or has one above it, "
               "set .skip_lines; if it holds names, set .header = true; if units, put them in "
               "brackets");
}

/// Whether each comma lies within a number, if the line is read as one cell or cut at its blanks.
inline bool has_commas_only_in_numbers(const Row& row) {
  return looks_like_number(trimmed(row.record.contents)) ||
         Row(row.record, ' ').all([](const Cell& cell) {
           return cell.is_quoted || !is_one_of(',', cell.contents) ||
                  looks_like_number(cell.contents);
         });
}

/// Whether a cell is a gap, or a number as programs write one. The halves of a number that was cut
/// are often not: -0 and 05 from -0,05, or 250E+03 from 1,250E+03.
inline bool is_uncut_number(const Cell& cell) {
  if (is_missing(cell.contents)) return true;
  const std::string plain = plain_spelling(cell.contents);
  const std::size_t end = std::min(plain.find_first_not_of("0123456789"), plain.size());
  const bool has_exponent = end < plain.size() && plain[end] != '.';
  return to_number(cell.contents) && plain != "-0" &&
         !(end > 1 && (plain[0] == '0' || has_exponent));
}

/// A comma within a name is followed by a space, as in "k, W/(m K)".
inline bool has_bare_comma(std::string_view line) {
  for (std::size_t at = 0; (at = line.find(',', at)) != line.npos; ++at) {
    if (!line.substr(at).starts_with(", ")) return true;
  }
  return false;
}

/// Whether a title would be the header, if some spaces grouped thousands.
inline bool title_names_grouped_numbers(const Layout& layout) {
  if (layout.above.empty() || !layout.header.empty()) return false;
  const Row& title = layout.above.back();
  const auto has_joints = [&](const Row& row) {
    std::size_t joints = 0;
    for (std::size_t j = 1; j < row.width; ++j) {
      joints +=
          grouped_number(text(row.cells[j - 1].contents, " ", row.cells[j].contents)).has_value();
    }
    return title.width < row.width && title.width + joints >= row.width;
  };
  return title.line() + 1 == layout.data[0].line() &&
         std::all_of(layout.data.begin(), layout.data.end(), has_joints);
}

/// A comma or a space that was taken for the separator may lie within numbers.
inline void check_separator(const Source& source, Layout& layout) {
  if (layout.width == 1) return;
  const std::vector<Row>& rows = layout.data;
  const auto in_all_rows = [&](const auto& holds) {
    return std::all_of(rows.begin(), rows.end(), holds);
  };
  // "p [Pa]" and "k, W/(m K)" are one name each.
  const bool ends_with_unit =
      !layout.header.empty() &&
      (is_one_of('(', layout.header[0].back()) || is_one_of('[', layout.header[0].back())) &&
      are_units({layout.header[0].back()});
  const bool is_ordinary =
      !ends_with_unit && in_all_rows([](const Row& row) { return row.all(is_uncut_number); });
  const Source place = source.at(rows[0].line());
  const std::string line = excerpt(rows[0].record.contents);
  if (layout.separator == ',') {
    // One damaged row does not make the commas of the others separators.
    const auto others =
        std::ssize(rows) - std::count_if(rows.begin(), rows.end(), has_commas_only_in_numbers);
    if (others > (!is_ordinary && rows.size() > 2 ? 1 : 0) ||
        (layout.header_has_separator && has_bare_comma(layout.names_line)))
      return;
    refuse_or_warn(place, !is_ordinary,
                   text("a comma in ", line,
                        " may separate cells, or may lie within a number. If it separates, set "
                        ".separator = ','; if it is a decimal mark, set .decimal = ','; if it "
                        "groups thousands, save the table without that"),
                   layout);
  } else if (layout.separator == ' ') {
    const bool is_named_so = title_names_grouped_numbers(layout);
    // "flow rate" may be one name, but "t T" is not.
    const auto is_letter = [](const std::string& name) { return name.size() == 1; };
    const bool has_symbols =
        !layout.header.empty() &&
        std::all_of(layout.header[0].begin(), layout.header[0].end(), is_letter);
    const bool is_one_column = !has_symbols && in_all_rows([](const Row& row) {
      return looks_like_number(trimmed(row.record.contents));
    });
    if (!is_named_so && !is_one_column) return;
    refuse_or_warn(place, is_named_so || !is_ordinary,
                   text("a space in ", line,
                        " may separate cells, or may group thousands. If it separates, set "
                        ".separator = ' '; if not, part the cells with tabs and set .separator = "
                        "'\\t'"),
                   layout);
  }
}

}  // namespace pinnjet::detail::formats
