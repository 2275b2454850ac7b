// The names of a table's columns: reading them from rows and comments, and finding one.
#pragma once

#include <pinnjet/io/encoding.hpp>
#include <pinnjet/io/table/row.hpp>

#include <algorithm>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pinnjet::detail::formats {

using Names = std::vector<std::string>;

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

/// Rows of group names or of units have gaps, repeats or brackets; the row of names has fewest.
inline std::size_t distinct_names(const Names& names) {
  std::set<std::string_view> distinct;
  for (const std::string& name : names) {
    if (!name.empty() && !is_one_of(name[0], "([")) distinct.insert(name);
  }
  return distinct.size();
}

/// Whether every name is in brackets, or is made of the symbols of common units.
inline bool are_units(const Names& names) {
  const std::vector<std::string_view> symbols = words(
      "m mm cm km µm um s ms µs us min h kg g mol K C °C degC Pa kPa MPa bar N J W V A Hz rad deg "
      "%");
  const auto is_symbol = [&](std::string_view word) {
    return std::find(symbols.begin(), symbols.end(), word) != symbols.end();
  };
  return std::all_of(names.begin(), names.end(), [&](const std::string& name) {
    const std::vector<std::string_view> parts = words(name, " /*^.-()0123456789");
    return name.empty() || is_one_of(name[0], "([") ||
           std::all_of(parts.begin(), parts.end(), is_symbol);
  });
}

/// The names in the rows `above` the data, then their other rows, such as units. The last of
/// `above` must have as many cells as `typical`.
inline std::vector<Names> header_in_rows(std::span<const Row> above, const Row& typical,
                                         std::size_t width, char separator) {
  std::vector<Names> header{names_in(above.back().cells, width)};
  for (std::size_t k = above.size() - 1; k-- > 0;) {
    if (above[k].line() + 1 != above[k + 1].line() || !above[k].fits(typical)) break;
    Names upper = names_in(above[k].cells, width);
    const bool is_over_units = are_units(header[0]);
    const std::size_t distinct = distinct_names(upper), below = distinct_names(header[0]);
    if (above[k].numbers > 0 && !is_over_units && distinct <= below) break;  // as in "Points,3"
    header.push_back(std::move(upper));
    // On a tie the upper row has the names and the lower the units, unless it may be a sentence.
    const bool may_be_sentence = separator == ' ' && !is_over_units;
    if (distinct >= below + may_be_sentence) std::swap(header.back(), header[0]);
  }
  return header;
}

/// Names in a comment, as NumPy and COMSOL write them.
inline std::optional<Names> names_in_comment(std::string_view comment, std::size_t width,
                                             char separator) {
  const std::size_t start = comment.find_first_not_of(std::string{'#', '%', comment[0]});
  for (const char gap : {separator, wide_gap, ',', ' '}) {
    const Row row({comment.substr(std::min(start, comment.size()))}, gap);
    if (row.is_key_and_value()) break;
    if (row.width == width && row.numbers == 0) return names_in(row.cells, width);
    // Names that the separator parts are not cut again, to make their number fit.
    if (gap == wide_gap && separator != ' ' && is_one_of(separator, comment)) break;
  }
  return std::nullopt;
}

/// The names in the last of `comments`, or in the one before if the last holds their units.
inline std::vector<Names> header_in_comments(std::span<const Record> comments, std::size_t width,
                                             char separator) {
  std::vector<Names> header;
  for (std::size_t k = comments.size(); k-- > 0 && header.size() < 2;) {
    if (comments[k].contents.find_first_not_of(" \t-=*#%", 1) == std::string_view::npos) continue;
    std::optional<Names> names = names_in_comment(comments[k].contents, width, separator);
    if (!names) break;
    header.insert(header.begin(), std::move(*names));
    if (!are_units(header[0])) break;
  }
  return header;
}

/// The column that `name` means: the same spelling, or else the same but for letter case, or else
/// the same but for a unit or a parameter, as in "u (m/s)" and "u @ t=1".
template <class Exception>
std::size_t find_column(const std::string& owner, const std::vector<Names>& header,
                        std::string_view name) {
  require<Exception>(!header.empty(), owner, ": there is no column ", excerpt(name),
                     ", since the table has no header; choose columns by number");
  constexpr int leniencies = 4;  // exact, any case, any suffix, and both
  for (int leniency = 0; leniency < leniencies; ++leniency) {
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

}  // namespace pinnjet::detail::formats
