// A record cut into cells, and whether it resembles a row of data.
#pragma once

#include <pinnjet/io/table/text.hpp>

#include <algorithm>
#include <string_view>
#include <tuple>
#include <vector>

namespace pinnjet::detail::formats {

/// Whether a cell is nothing but numbers that another separator would part, as in "1 2" or "1,".
inline bool is_run_together(const Cell& cell) {
  if (cell.is_quoted || to_number(cell.contents)) return false;
  const std::vector<std::string_view> parts = words(cell.contents, " \t,;()");
  return !parts.empty() && std::all_of(parts.begin(), parts.end(), to_number);
}

struct Row {
  Record record;
  std::vector<Cell> cells;
  std::vector<bool> numeric;
  std::size_t numbers = 0, width = 0;

  Row() = default;
  Row(const Record& whole, char separator) : record(whole) {
    split(record.contents, separator, cells);
    width = filled_width(cells);
    for (const Cell& cell : cells) {
      numeric.push_back(looks_like_number(cell.contents));
      numbers += numeric.back();
    }
  }

  Index line() const { return record.line; }

  bool all(bool (*holds)(const Cell&)) const {
    return std::all_of(cells.begin(), cells.begin() + static_cast<Index>(width), holds);
  }

  bool has_quotes() const {
    return !all([](const Cell& cell) { return !cell.is_quoted; });
  }

  bool all_quoted() const {
    return all([](const Cell& cell) { return cell.is_quoted; });
  }

  /// write_csv quotes its names, which may be numbers. But "1,5" has its quotes for its comma.
  bool is_quoted_header(const Row& typical) const {
    return !typical.all_quoted() && all([](const Cell& cell) {
      return cell.is_quoted && !(cell.contents.find_first_of(", ") != cell.contents.npos &&
                                 looks_like_number(cell.contents));
    });
  }

  /// As in "Source: lab", which names no columns.
  bool is_key_and_value() const {
    return width == 2 && cells[0].contents.ends_with(':') && !cells[1].contents.ends_with(':');
  }

  /// Whether the two have the same number of cells, give or take empty ones at the end.
  bool fits(const Row& other) const {
    return width <= other.cells.size() && other.width <= cells.size();
  }

  /// Whether it has numbers wherever `typical` has, or has nothing else.
  bool is_data(const Row& typical) const {
    if (is_quoted_header(typical)) return false;
    bool alike = fits(typical);
    for (std::size_t j = 0; alike && j < typical.width; ++j)
      alike = numeric[j] || !typical.numeric[j];
    return alike || (numbers > 0 && numbers == width);
  }

  /// Whether it could be a row of data with gaps or faults.
  bool may_be_data(const Row& typical) const {
    if (all([](const Cell& cell) { return is_missing(cell.contents); })) return true;
    if (is_quoted_header(typical)) return false;
    // Dashes alone are a rule, or the units of pure numbers. Beside a label they stand for values.
    const bool has_label = !all([](const Cell& cell) {
      return cell.contents.find_first_not_of('-') == cell.contents.npos;
    });
    bool lacks_every_number = fits(typical);
    for (std::size_t j = 0; j < (fits(typical) ? typical.width : 1); ++j) {
      if (!typical.numeric[j]) continue;
      const std::string_view cell = cells[j].contents;
      const bool garbled =
          !cell.empty() && cell.find_first_not_of("0123456789+-.,eE*") == cell.npos &&
          cell.find_first_of("0123456789*") != cell.npos && !is_one_of(cell[0], "eE");
      if (numeric[j] || garbled || is_run_together(cells[j])) return true;
      lacks_every_number =
          lacks_every_number && (is_missing(cell) || cell == "?" || (cell == "-" && has_label));
    }
    return lacks_every_number;
  }
};

/// The row with the most numbers among those of the commonest width in the later half of `rows`.
inline std::size_t typical_row(const std::vector<Row>& rows) {
  std::size_t end = rows.size();
  while (end > 1 && rows[end - 1].numbers == 0) --end;
  const auto later = rows.begin() + static_cast<Index>(end - 1) / 2;
  const auto rank = [&](const Row& row) {
    const auto alike = [&](const Row& other) {
      return other.numbers > 0 && other.cells.size() == row.cells.size();
    };
    return std::tuple(row.numbers > 0, std::count_if(later, rows.end(), alike), row.numbers,
                      row.line());
  };
  const auto lower = [&](const Row& a, const Row& b) { return rank(a) < rank(b); };
  return static_cast<std::size_t>(std::max_element(later, rows.end(), lower) - rows.begin());
}

}  // namespace pinnjet::detail::formats
