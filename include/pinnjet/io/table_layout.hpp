// Works out how a text table is laid out: its separator, its header, and where its data start.
//
// The first records are a sample. The later half of it shows the separator and a typical row. The
// data start at the first row like that one, or earlier if damaged rows precede it, so that they
// are reported and not passed over as titles. Text just above the data is the header.
#pragma once

#include <pinnjet/io/encoding.hpp>
#include <pinnjet/io/table_text.hpp>

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace pinnjet {
namespace io {

/// Whatever is left unset is worked out from the file.
struct TableOptions {
  std::optional<char> separator = {};     ///< ' ' means any run of spaces and tabs
  std::optional<char> decimal = {};       ///< '.' or ','
  Index skip_lines = 0;                   ///< lines at the top to ignore
  std::optional<bool> header = {};        ///< whether the first row holds the names
  std::vector<std::string> columns = {};  ///< read only these, in this order
  std::optional<double> missing = {};     ///< the value of an empty or "n/a" cell, else an error
};

}  // namespace io

namespace detail::formats {

using Names = std::vector<std::string>;

inline constexpr std::size_t sampled_records = 256;

struct Layout {
  char separator = ',';
  std::size_t width = 0;
  Index first_line = 0;       ///< of the data
  std::vector<Names> header;  ///< the names, then any other rows of the header, such as units
};

/// A sampled record, split into cells.
struct Row {
  Index line;
  std::vector<Cell> cells;
  std::vector<bool> numeric;
  std::size_t numbers = 0, width;

  Row(const Record& record, char separator) : line(record.line) {
    split(record.contents, separator, cells);
    width = filled_width(cells);
    for (const Cell& cell : cells) {
      numeric.push_back(to_number(cell.contents).has_value());
      numbers += numeric.back();
    }
  }

  bool all(bool (*holds)(const Cell&)) const {
    return std::all_of(cells.begin(), cells.begin() + static_cast<Index>(width), holds);
  }

  bool has_quotes() const {
    return !all([](const Cell& cell) { return !cell.is_quoted; });
  }

  bool all_quoted() const {
    return all([](const Cell& cell) { return cell.is_quoted; });
  }

  /// Whether the two have the same number of cells, give or take empty ones at the end.
  bool fits(const Row& other) const {
    return width <= other.cells.size() && other.width <= cells.size();
  }

  /// Whether it has numbers wherever `typical` has, or has nothing else.
  bool is_data(const Row& typical) const {
    if (all_quoted() && !typical.all_quoted()) return false;  // as write_csv marks its names
    bool alike = fits(typical);
    for (std::size_t j = 0; alike && j < typical.width; ++j)
      alike = numeric[j] || !typical.numeric[j];
    return alike || (numbers > 0 && numbers == width);
  }

  /// Whether it could be a row of data with gaps or faults.
  bool may_be_data(const Row& typical) const {
    if (all_quoted() && !typical.all_quoted()) return false;
    if (all([](const Cell& cell) { return is_missing(cell.contents); })) return true;
    for (std::size_t j = 0; j < (fits(typical) ? typical.width : 1); ++j) {
      const std::string_view cell = cells[j].contents;
      const bool garbled =
          !cell.empty() && cell.find_first_not_of("0123456789+-.,eE*") == cell.npos &&
          cell.find_first_of("0123456789*") != cell.npos && !is_one_of(cell[0], "eE");
      if (typical.numeric[j] && (numeric[j] || garbled)) return true;
    }
    return false;
  }
};

/// Spreadsheets take text that starts with one of these for a formula, unless a ' precedes it.
inline bool starts_formula(std::string_view name) {
  const std::size_t first = name.find_first_not_of("' ");
  return first != name.npos && is_one_of(name[first], "=+-@\t\r\n");
}

inline Names names_in(const std::vector<Cell>& cells, std::size_t width) {
  Names names(width);
  for (std::size_t j = 0; j < std::min(width, cells.size()); ++j) {
    std::string_view name = cells[j].contents;
    if (name.starts_with('\'') && starts_formula(name)) name.remove_prefix(1);
    for (std::size_t at = 0; at < name.size(); ++at) {
      names[j] += name[at];
      if (cells[j].is_quoted && name[at] == '"') ++at;
    }
    names[j] = as_utf8(names[j]);
  }
  return names;
}

/// The separator that yields the most numbers; among equals the least text, then the evenest rows.
inline char guess_separator(std::span<const Record> records, std::optional<char> decimal) {
  char best = ',';
  std::array<Index, 3> best_score{-1, 0, 0};
  for (const char separator : {'\t', ';', ',', ' '}) {
    Index numbers = 0, words = 0;
    std::set<std::size_t> sizes;
    for (const Record& record : records) {
      const Row row(record, separator);
      const bool splits_numbers = separator == ',' && decimal == ',' && !row.has_quotes();
      if (splits_numbers) continue;
      numbers += static_cast<Index>(row.numbers);
      for (std::size_t j = 0; j < row.width; ++j) {
        words += !row.numeric[j] && !row.cells[j].contents.empty();
      }
      sizes.insert(row.cells.size());
    }
    const std::array<Index, 3> score{numbers, -words, -std::ssize(sizes)};
    if (score > best_score) {
      best = separator;
      best_score = score;
    }
  }
  return best;
}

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
                      row.line);
  };
  const auto lower = [&](const Row& a, const Row& b) { return rank(a) < rank(b); };
  return static_cast<std::size_t>(std::max_element(later, rows.end(), lower) - rows.begin());
}

/// Names in a comment, as NumPy and COMSOL write them. COMSOL's hold single spaces.
inline std::optional<Names> names_in_comment(std::string_view comment, const Layout& layout) {
  std::string by_gaps;
  for (const char c : trimmed(comment)) {
    if (is_blank(c) && !by_gaps.empty() && is_blank(by_gaps.back())) {
      by_gaps.back() = '\t';
    } else {
      by_gaps += c;
    }
  }
  for (const Row& row : {Row({comment}, layout.separator), Row({by_gaps}, '\t'),
                         Row({comment}, ','), Row({comment}, ' ')}) {
    if (row.width == layout.width && row.numbers == 0) return names_in(row.cells, layout.width);
  }
  return std::nullopt;
}

/// Rows of group names or of units have gaps, repeats or brackets; the row of names has fewest.
inline std::size_t distinct_names(const Names& names) {
  std::set<std::string_view> distinct;
  for (const std::string& name : names) {
    if (!name.empty() && !is_one_of(name[0], "([")) distinct.insert(name);
  }
  return distinct.size();
}

/// Reads the header from the rows above the data.
inline void read_header(const Source& source, std::span<const Row> above, const Row& typical,
                        bool first_row_is_header, Layout& layout) {
  const Row& nearest = first_row_is_header ? above.front() : above.back();
  const bool is_apart = nearest.line + 1 < layout.first_line;
  const bool is_padded_title = is_apart && nearest.width == 1 && typical.width > 1;
  if (is_padded_title && !first_row_is_header) return;
  if (!nearest.fits(typical)) {
    // A title has one cell, or is set apart. "x" above "1,5" may be a column of decimal commas.
    const bool is_title = layout.separator == ' ' || is_apart ||
                          (nearest.width == 1 && (layout.separator != ',' || typical.width != 2));
    source.at(nearest.line)
        .require(is_title && !first_row_is_header, "the header has ", nearest.width,
                 " cells but line ", typical.line, " has ", typical.width,
                 ". If this line is a title, set .skip_lines; if the numbers have decimal commas, "
                 "set .decimal = ','");
    return;
  }
  layout.width = std::max(layout.width, nearest.width);
  layout.header = {names_in(nearest.cells, layout.width)};
  for (std::size_t k = above.size() - 1; !first_row_is_header && k-- > 0;) {
    if (above[k].line + 1 != above[k + 1].line || !above[k].fits(typical)) break;
    layout.header.push_back(names_in(above[k].cells, layout.width));
    // On a tie the upper row has the names and the lower the units, unless it may be a sentence.
    const std::size_t margin = layout.separator == ' ';
    if (distinct_names(layout.header.back()) >= distinct_names(layout.header[0]) + margin) {
      std::swap(layout.header.back(), layout.header[0]);
    }
  }
}

inline Layout find_layout(const Source& source, RecordReader reader,
                          const io::TableOptions& options) {
  std::vector<Record> records;
  std::vector<std::optional<Record>> comment_above(1);
  while (const auto record = records.size() < sampled_records ? reader.next() : std::nullopt) {
    if (!record->is_comment) {
      records.push_back(*record);
      comment_above.emplace_back();
    } else if (record->contents.find_first_not_of(" \t-=*") != std::string_view::npos) {
      comment_above.back() = record;
    }
  }
  source.require(!records.empty(), "the file holds no rows");
  const std::size_t half = records.size() / 2;

  Layout layout;
  layout.separator = options.separator
                         ? *options.separator
                         : guess_separator(std::span(records).subspan(half), options.decimal);
  std::vector<Row> rows;
  for (const Record& record : records) {
    rows.emplace_back(record, layout.separator);
    if (rows.back().cells.size() > max_columns) {
      source.at(record.line).fail("the row has more than the limit of ", max_columns, " cells");
    }
  }
  const std::size_t most = typical_row(rows);
  const Row& typical = rows[most];
  const std::size_t top = options.header == true ? 1 : 0;
  source.at(typical.line)
      .require(typical.numbers > 0 && most >= top, "there is no row of numbers down to this line, ",
               excerpt(records[most].contents),
               ". If the data start later, set .skip_lines; if cells are separated by something "
               "other than commas, semicolons, tabs or spaces, set .separator");

  std::size_t start = top;
  while (start < most && !rows[start].is_data(typical)) ++start;
  while (start > top && rows[start - 1].may_be_data(typical)) --start;
  layout.first_line = rows[start].line;
  layout.width = typical.width;
  if (options.header == false) return layout;
  if (start > 0) read_header(source, std::span(rows).first(start), typical, top == 1, layout);
  if (layout.header.empty() && comment_above[start]) {
    if (auto names = names_in_comment(comment_above[start]->contents, layout)) {
      layout.header.push_back(std::move(*names));
    }
  }
  return layout;
}

/// The column that `name` means: the same spelling, or else the same but for letter case, or else
/// the same but for a unit or a parameter, as in "u (m/s)" and "u @ t=1".
template <class Exception>
std::size_t find_column(const std::string& owner, const std::vector<Names>& header,
                        std::string_view name) {
  require<Exception>(!header.empty(), owner, ": there is no column ", excerpt(name),
                     ", since the table has no header; choose columns by number");
  for (int leniency = 0; leniency < 4; ++leniency) {
    const bool any_case = leniency % 2 == 1, any_suffix = leniency >= 2;
    std::set<std::size_t> matches;
    for (const Names& names : header) {
      for (std::size_t j = 0; j < names.size(); ++j) {
        std::string_view given = names[j];
        if (any_suffix) given = trimmed(given.substr(0, given.find_first_of("([@", 1)));
        if (any_case ? lower_case(given) == lower_case(name) : given == name) matches.insert(j);
      }
    }
    if (matches.empty()) continue;
    require<Exception>(matches.size() == 1, owner, ": ", excerpt(name), " could mean column ",
                       *matches.begin(), " or column ", *matches.rbegin(), " of ",
                       listing(header[0]), "; give its full name or its number");
    return *matches.begin();
  }
  fail<Exception>(owner, ": there is no column ", excerpt(name), "; the columns are ",
                  listing(header[0]));
}

}  // namespace detail::formats
}  // namespace pinnjet
