// Chooses a table's separator.
//
// It is the first of tab, semicolon, comma and spaces that sets a number apart in the rows of data.
// Where a second one cuts every row alike too, `compare` lets the header decide, or finds a tie.
#pragma once

#include <pinnjet/io/table/layout.hpp>

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

namespace pinnjet::detail::formats {

/// With decimal commas, a comma can be the separator only if cells are in quotes.
inline std::string_view possible_separators(const Sample& sample, const io::TableOptions& options) {
  const auto has_quotes = [](const Record& record) {
    const Row row(record, ',');
    return row.numbers > 0 && row.has_quotes();
  };
  const bool allows_commas = options.decimal != ',' ||
                             std::any_of(sample.records.begin(), sample.records.end(), has_quotes);
  return allows_commas ? "\t;, " : "\t; ";
}

/// The first separator that sets a number or a gap apart in most of the later rows, or of the last
/// three, since titles may outnumber the rows of a short table. A single column is left whole.
inline char first_separator(const Sample& sample, std::string_view separators) {
  constexpr std::size_t last_rows = 3;  // the fewest in which two good rows outvote a footer
  std::vector<Record> later;
  for (const Record& record : std::span(sample.records).subspan(sample.records.size() / 2)) {
    const std::vector<std::string_view> parts = words(record.contents, " \t,;\"");
    if (std::any_of(parts.begin(), parts.end(), looks_like_number))
      later.push_back({trimmed(record.contents)});
  }
  for (const char separator : separators) {
    const auto parts_most = [separator](std::span<const Record> records) {
      const auto count = std::count_if(records.begin(), records.end(), [&](const Record& record) {
        const Row row(record, separator);
        const bool only_pads = separator == '\t' && (row.cells[0].contents.ends_with(',') ||
                                                     row.cells[0].contents.ends_with(';'));
        const bool has_gaps =
            !row.all([](const Cell& cell) { return !is_missing(cell.contents); }) ||
            row.width < row.cells.size();
        return row.cells.size() > 1 && (row.numbers > 0 || has_gaps) && !only_pads;
      });
      return count > 0 && 2 * count >= std::ssize(records);
    };
    if (parts_most(later) || parts_most(std::span(later).last(std::min(later.size(), last_rows)))) {
      return separator;
    }
  }
  return '\t';
}

/// The cells of the data that hold several numbers.
inline std::vector<std::string_view> run_together(const Layout& layout) {
  std::vector<std::string_view> found;
  for (const Row& row : layout.data) {
    for (std::size_t j = 0; j < row.width; ++j) {
      if (is_run_together(row.cells[j])) found.push_back(row.cells[j].contents);
    }
  }
  return found;
}

/// Whether all rows have as many cells, and text in the same ones.
inline bool is_regular(const Layout& layout) {
  const Row& typical = layout.typical;
  bool same_width = true, same_size = true;
  for (const Row& row : layout.data) {
    same_width = same_width && row.width == typical.width;
    same_size = same_size && row.cells.size() == typical.cells.size();
    for (std::size_t j = 0; j < std::min(row.width, typical.width); ++j) {
      if (row.numeric[j] != typical.numeric[j] && !is_missing(row.cells[j].contents) &&
          !is_missing(typical.cells[j].contents))
        return false;
    }
  }
  return same_width || same_size;
}

/// Whether a cell of text holds `mark`.
inline bool leaves_in_text(const Layout& layout, char mark) {
  const Row& row = layout.typical;
  for (std::size_t j = 0; j < row.width; ++j) {
    if (!row.numeric[j] && !row.cells[j].is_quoted && is_one_of(mark, row.cells[j].contents))
      return true;
  }
  return false;
}

/// Whether each cell of several words has as many in its name, as "1 2" has under "x y". Units
/// in brackets do not count.
inline bool names_every_word(const Layout& layout) {
  for (std::size_t j = 0; j < layout.typical.width; ++j) {
    const std::size_t count = words(layout.typical.cells[j].contents).size();
    const std::string_view name = layout.header[0][j];
    if (count > 1 && count != words(name.substr(0, name.find_first_of("(["))).size()) return false;
  }
  return true;
}

inline bool has_names_with_spaces(const Layout& layout) {
  return !layout.above.empty() && layout.above.back().width > 1 &&
         !layout.above.back().all([](const Cell& cell) { return !is_one_of(' ', cell.contents); });
}

enum class Choice { first, other, tie };

/// A comma or a semicolon replaces the first separator only if that has no header, and it parts
/// more numbers. What looks like its header may be a title with a comma.
inline Choice compare_with_mark(const Layout& first, const Layout& other) {
  if (first.header_has_separator || leaves_in_text(other, '\t')) return Choice::first;
  const bool is_clean = run_together(other).empty(), was_clean = run_together(first).empty();
  const bool is_named = other.header_has_separator && (is_clean || !was_clean);
  if (other.typical.numbers > first.typical.numbers && (is_named || is_clean)) return Choice::other;
  return is_named && other.typical.numbers == first.typical.numbers ? Choice::tie : Choice::first;
}

/// Spaces replace the first separator where that loses rows, is ragged, or leaves numbers run
/// together, unless the header says otherwise.
inline Choice compare_with_spaces(const Layout& first, const Layout& spaces) {
  if (!run_together(spaces).empty() || leaves_in_text(spaces, first.separator))
    return Choice::first;
  // Spaces may mend tabs that do not line up, but not by cutting a label that tabs set apart.
  const bool cuts_label = first.separator == '\t' && first.typical.numbers > 0 &&
                          leaves_in_text(first, ' ') && run_together(first).empty();
  if (cuts_label && !is_regular(first)) return Choice::first;
  const bool finds_numbers = spaces.typical.numbers > first.typical.numbers;
  if (spaces.data.size() > first.data.size()) {
    const bool may_be_title = !finds_numbers && !spaces.typical.numeric[0] && first.fault.empty();
    return may_be_title ? Choice::tie : Choice::other;
  }
  const bool is_named = !spaces.header.empty();
  const std::vector<std::string_view> joined = run_together(first);
  // Names that the separator parts are not cut again at their spaces, to make their number fit.
  const bool are_grouped = std::all_of(joined.begin(), joined.end(), grouped_number);
  if (!first.fault.empty() && are_grouped && has_names_with_spaces(first)) return Choice::first;
  if (!first.fault.empty() && is_named) return Choice::other;
  if (!first.fault.empty() && (first.separator != ',' || joined.empty())) return Choice::first;

  const bool is_ragged = !is_regular(first) && (first.separator == '\t' || !joined.empty());
  if (is_ragged || !joined.empty()) {
    const Choice unless_grouped = !joined.empty() && are_grouped ? Choice::tie : Choice::other;
    if (!first.header_has_separator) return unless_grouped;
    const bool names_agree = (is_ragged && !joined.empty()) || names_every_word(first);
    return is_named && names_agree ? unless_grouped : Choice::first;
  }
  // What is left is a number beside text, as in "probe 1", where a header of words may be a title.
  if (first.header_has_separator) return Choice::first;
  if (first.separator == ',')
    return is_named && !is_one_of(',', spaces.names_line) ? Choice::other : Choice::tie;
  return is_named && finds_numbers ? Choice::tie : Choice::first;
}

/// Which of two readings of a table stands. `first` comes from `first_separator`.
inline Choice compare(const Layout& first, const Layout& other) {
  const bool is_possible = other.fault.empty() && is_regular(other) &&
                           (other.typical.width > 1 || first.separator == '\t');
  if (!is_possible) return Choice::first;
  return other.separator == ' ' ? compare_with_spaces(first, other)
                                : compare_with_mark(first, other);
}

inline Layout find_layout(const Source& source, const Sample& sample,
                          const io::TableOptions& options) {
  if (options.separator) return layout_with(*options.separator, source, sample, options);
  const std::string_view separators = possible_separators(sample, options);
  Layout first = layout_with(first_separator(sample, separators), source, sample, options);
  if (first.separator == ' ' && first.typical.width == 1)
    first = layout_with('\t', source, sample, options);
  for (const char separator : separators) {
    const auto holds_it = [&](const Record& record) {
      return is_one_of(separator, record.contents) ||
             (separator == ' ' && is_one_of('\t', record.contents));
    };
    // One that does not occur still shows a single column, which tabs may only indent.
    const bool is_worth_trying =
        std::any_of(sample.records.begin(), sample.records.end(), holds_it) ||
        (first.typical.numbers == 1 && first.header.empty());
    if (separator == first.separator || !is_worth_trying) continue;
    Layout other = layout_with(separator, source, sample, options);
    const Choice choice = compare(first, other);
    if (choice == Choice::other) return other;
    source.at(first.typical.line())
        .require(choice == Choice::first, "the ",
                 separator == ' '   ? "spaces"
                 : separator == ',' ? "commas"
                                    : "semicolons",
                 " in ", excerpt(first.typical.record.contents),
                 " may separate cells, or may lie within a label or a number. If they separate "
                 "cells, set .separator = '",
                 separator, "'; if not, set .separator = '",
                 first.separator == '\t' ? "\\t" : text(first.separator), "'");
  }
  return first;
}

}  // namespace pinnjet::detail::formats
