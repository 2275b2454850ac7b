// The spellings of a number, and of its absence, in a table's cell. No locale is consulted.
#pragma once

#include <pinnjet/io/characters.hpp>
#include <pinnjet/io/file.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#if defined(_LIBCPP_VERSION)  // libc++ has no `from_chars` for doubles
#include <fast_float/fast_float.h>
#endif

namespace pinnjet::detail::formats {

#if defined(_LIBCPP_VERSION)
using fast_float::from_chars;
#else
using std::from_chars;
#endif

/// "#N/A" and its like start with a comment's mark, but stand for a value.
inline bool starts_with_spreadsheet_error(std::string_view cell) {
  for (const char* error : {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}) {
    if (cell.starts_with(error)) return true;
  }
  return false;
}

inline bool is_missing(std::string_view cell) {
  const std::string word = lower_case(cell);
  return word.empty() || word == "na" || word == "n/a" || word == "null" || word == "none" ||
         starts_with_spreadsheet_error(cell);
}

inline char plain_character(char c) {
  return c == ',' ? '.' : c == 'd' || c == 'D' || c == 'E' ? 'e' : c;
}

/// Rewrites a number as `from_chars` reads it: no plus sign, typographic minus or decimal comma,
/// and an E for Fortran's D, or where Fortran drops the letter, as in 0.1-100.
inline std::string plain_spelling(std::string_view cell) {
  std::string plain;
  for (std::size_t at = 0; at < cell.size(); ++at) {
    char c = cell[at];
    if (cell.substr(at).starts_with("\xe2\x88\x92")) {
      c = '-';
      at += 2;
    }
    if (c == '+' && at == 0 && cell.size() > 1 && cell[1] != '\xe2' && !is_one_of(cell[1], "+-"))
      continue;
    const bool drops_letter = is_one_of(c, "+-") && at + 4 == cell.size() && !plain.empty() &&
                              is_digit(plain.back()) && plain.find('.') != plain.npos;
    if (drops_letter) plain += 'e';
    plain += plain_character(c);
  }
  return plain;
}

/// The cell's value, with either decimal mark, if the whole cell is a number in range.
inline std::optional<double> to_number(std::string_view cell) {
  double value = 0;
  const auto parse = [&value](std::string_view digits) {
    value = 0;
    const auto [end, error] = from_chars(digits.data(), digits.data() + digits.size(), value);
    if (digits.empty() || end != digits.data() + digits.size()) return std::errc::invalid_argument;
    // fast_float 3 rounds a number that is too large to infinity, and reports nothing.
    return !is_finite(value) && is_digit(digits.back()) ? std::errc::result_out_of_range : error;
  };
  if (parse(cell) == std::errc()) return value;
  if (cell.starts_with(',') || cell.ends_with(',')) return std::nullopt;
  // A decimal comma or Fortran's D fills whole files, so those are tried without allocating.
  // A double with all its digits takes 24 characters.
  if (std::array<char, 32> copy{}; cell.size() <= copy.size()) {
    std::transform(cell.begin(), cell.end(), copy.begin(), plain_character);
    if (parse({copy.data(), cell.size()}) == std::errc()) return value;
  }
  const std::string plain = plain_spelling(cell);
  const std::errc error = parse(plain);
  if (error == std::errc()) return value;
  // With fewer digits than this before a negative exponent, it cannot overflow, so it underflowed.
  constexpr std::size_t safe_digits = 300;
  if (error == std::errc::result_out_of_range && plain.find("e-") < safe_digits) return 0.0;
  return std::nullopt;
}

/// The value of a number whose thousands are set apart by spaces, as in "101 325,5". Spreadsheets
/// write no-break spaces there, or in Switzerland apostrophes.
inline std::optional<double> grouped_number(std::string_view cell) {
  std::string digits;
  std::size_t groups = 0;
  for (std::size_t at = 0; at < cell.size(); ++at) {
    const std::string_view rest = cell.substr(at);
    const std::size_t gap = rest.starts_with("\u202f") || rest.starts_with("\u2019") ? 3
                            : rest.starts_with("\u00a0")                             ? 2
                                                         : is_one_of(rest[0], " '\xa0");
    if (gap == 0) {
      digits += rest[0];
      continue;
    }
    const std::size_t start = digits.find_first_not_of("+-\u2212");
    const bool has_lead = start != digits.npos && digits[start] != '0' &&
                          digits.size() - start <= 3 * ++groups &&
                          digits.find_first_not_of("0123456789", start) == digits.npos;
    if (!has_lead || std::min(rest.find_first_not_of("0123456789", gap), rest.size()) != gap + 3)
      return std::nullopt;
    at += gap - 1;
  }
  return groups > 0 ? to_number(digits) : std::nullopt;
}

/// Whether commas or points group its thousands, as in "1,250.5" or "1.250.000". It is not read.
inline bool has_marked_thousands(std::string_view cell) {
  const std::size_t at = cell.find_first_of(".,");
  if (at == cell.npos || cell.find_first_of(" '\xa0") != cell.npos) return false;
  std::string spaced(cell);
  std::replace(spaced.begin(), spaced.end(), cell[at], ' ');
  return grouped_number(spaced).has_value();
}

inline bool looks_like_number(std::string_view cell) {
  return to_number(cell) || grouped_number(cell) || has_marked_thousands(cell);
}

/// Watches the numbers of a table, so that a mark that groups thousands is never taken for a
/// decimal mark: all must use the same mark, and one must prove that it is decimal.
class DecimalMark {
 public:
  DecimalMark(const Source& source, std::optional<char> given, std::size_t columns)
      : source_(source), mark_(given.value_or(0)), proved_(given.has_value()), columns_(columns) {}

  void see(std::string_view number, double value, Index line, std::size_t position) {
    const std::size_t at = std::min(number.find('.'), number.find(','));
    if (Column& column = columns_[position]; !proved_ && at == number.npos) {
      column.largest_whole = std::max(column.largest_whole, std::abs(value));
    } else if (!proved_) {
      column.least_marked = std::min(column.least_marked, std::abs(value));
      column.ends_with_zero = column.ends_with_zero || number.ends_with('0');
    }
    if (at == number.npos) return;
    if (mark_ == 0) {
      mark_ = number[at];
      first_ = number;
      first_line_ = line;
    }
    if (number[at] != mark_) {
      source_.at(line).fail(
          excerpt(number), " has a '", number[at], "' but the decimal mark is '", mark_, "'",
          first_line_ > 0 ? text(" in ", excerpt(first_), " on line ", first_line_) : "",
          "; save the table with one decimal mark and no thousands separators");
    }
    proved_ = proved_ || !could_group(number, at);
  }

  /// Acts if every mark could group thousands, as in 1.250. A comma is then refused, and so is a
  /// point between semicolons. Between tabs, a point is in doubt if its column also has whole
  /// numbers, all below 1000. That is a warning, or a refusal if a number ends in 0, which a
  /// spreadsheet's decimals do not, or if the sizes suggest thousands, as 950 beside 1.251 does.
  void check(char separator, std::vector<std::string>& warnings) const {
    if (mark_ == 0 || proved_) return;
    bool refuses = mark_ == ',' || separator == ';', warns = false;
    for (const Column& column : columns_) {
      if (separator != '\t' || column.largest_whole < 0 || column.largest_whole >= least_grouped ||
          column.least_marked >= least_grouped)
        continue;
      warns = true;
      refuses = refuses || column.ends_with_zero ||
                column.largest_whole > nearer_to_thousands * column.least_marked;
    }
    if (!refuses && !warns) return;
    const std::string doubt =
        text(source_.at(first_line_).name, ": in ", excerpt(first_), " the '", mark_,
             "' may be a decimal mark or may group thousands. If it is decimal, set .decimal = '",
             mark_, "'; if not, save the table without thousands separators");
    require<FileError>(!refuses, doubt);
    warnings.push_back(doubt);
  }

 private:
  /// From here on, a program that groups thousands writes a mark.
  static constexpr double least_grouped = 1000;
  /// √1000: beyond this multiple of x, a number is nearer in ratio to 1000 x than to x.
  static constexpr double nearer_to_thousands = 31.6;

  /// The sizes of its numbers without a mark and with one.
  struct Column {
    double largest_whole = -1, least_marked = least_grouped;
    bool ends_with_zero = false;
  };

  /// Whether the mark at `at` has one to three digits before it and just three after, as in 12.500.
  static bool could_group(std::string_view number, std::size_t at) {
    std::size_t start = at;
    while (start > 0 && is_digit(number[start - 1])) --start;
    return at > start && at - start <= 3 && number[start] != '0' && number.size() == at + 4 &&
           std::all_of(number.begin() + at + 1, number.end(), is_digit);
  }

  const Source& source_;
  char mark_;
  bool proved_;
  std::vector<Column> columns_;
  std::string_view first_;
  Index first_line_ = 0;
};

}  // namespace pinnjet::detail::formats
