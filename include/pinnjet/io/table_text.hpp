// The spelling of text tables: encodings, records, cells and numbers. No locale is consulted.
#pragma once

#include <pinnjet/io/file.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pinnjet::detail::formats {

inline constexpr std::size_t max_columns = 1 << 20;

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_blank(char c) { return c == ' ' || c == '\t'; }
inline bool is_one_of(char c, std::string_view set) { return set.find(c) != set.npos; }

inline std::string lower_case(std::string_view word) {
  std::string result(word);
  for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return result;
}

inline std::string_view trimmed(std::string_view cell) {
  while (!cell.empty() && is_blank(cell.front())) cell.remove_prefix(1);
  while (!cell.empty() && is_blank(cell.back())) cell.remove_suffix(1);
  return cell;
}

inline void append_utf8(std::string& to, std::uint32_t code) {
  const int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  to += static_cast<char>(more == 0 ? code : 0xff80U >> more | code >> 6 * more);
  for (int k = more - 1; k >= 0; --k) to += static_cast<char>(0x80 | (code >> 6 * k & 0x3f));
}

/// Drops a byte-order mark, converts UTF-16, and refuses what is not text.
inline std::string decoded(const Source& source, std::string bytes) {
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.erase(0, 3);
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    source.require(bytes.size() % 2 == 0, "the file ends within a UTF-16 character");
    const auto unit = [&](std::size_t at) -> std::uint32_t {
      return at < bytes.size() ? load<std::uint16_t>(&bytes[at], bytes[0] == '\xfe') : 0;
    };
    std::string converted;
    for (std::size_t at = 2; at < bytes.size(); at += 2) {
      std::uint32_t code = unit(at);
      if (code >> 10 == 0x36 && unit(at + 2) >> 10 == 0x37) {  // a surrogate pair
        at += 2;
        code = 0x10000 + ((code & 0x3ff) << 10 | (unit(at) & 0x3ff));
      }
      append_utf8(converted, code);
    }
    bytes = std::move(converted);
  }
  if (const std::size_t zero = bytes.find('\0'); zero != bytes.npos) {
    source.at(1 + std::count(bytes.data(), bytes.data() + zero, '\n'))
        .fail("a zero byte: the file is damaged, compressed or not a text table. Save a workbook ",
              "as CSV, and read arrays with read_npy or read_mat");
  }
  return bytes;
}

/// A name that is not UTF-8 comes from an older Windows program, and is taken as Latin-1.
inline std::string as_utf8(const std::string& name) {
  int owed = 0;
  bool valid = true;
  std::string latin;
  for (const char c : name) {
    const int ones = std::countl_one(static_cast<unsigned char>(c));
    valid = valid && (ones == 1) == (owed > 0) && ones <= 4;
    owed = ones == 1 ? owed - 1 : std::max(ones - 1, 0);
    append_utf8(latin, static_cast<unsigned char>(c));
  }
  return valid && owed == 0 ? name : latin;
}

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

/// A line, or several where a quoted cell runs on.
struct Record {
  std::string_view contents;
  Index line = 0;
  bool is_comment = false;  ///< if so, `contents` follows the mark
};

/// The position of the quote that closes the one at `open`; "" inside stands for one quote.
inline std::size_t closing_quote(std::string_view contents, std::size_t open) {
  std::size_t at = contents.find('"', open + 1);
  while (at != contents.npos && contents.substr(at).starts_with("\"\"")) {
    at = contents.find('"', at + 2);
  }
  return at;
}

/// Hands out the records that hold something. Lines end with LF, CRLF or CR.
class RecordReader {
 public:
  RecordReader(const Source& source, std::string_view contents, Index skip_lines)
      : source_(&source), rest_(contents) {
    while (line_ <= skip_lines && !rest_.empty()) take(line_end(0));
  }

  std::optional<Record> next() {
    while (!rest_.empty()) {
      const Index line = line_;
      const std::string_view first = trimmed(rest_.substr(0, line_end(0)));
      if (first.starts_with('%') ||
          (first.starts_with('#') && !starts_with_spreadsheet_error(first))) {
        take(line_end(0));
        return Record{first.substr(std::min(first.find_first_not_of("#%"), first.size())), line,
                      true};
      }
      const std::string_view contents = take_record();
      if (contents.find_first_not_of(" \t,;\"`\x1a") != contents.npos)
        return Record{contents, line};
    }
    return std::nullopt;
  }

 private:
  std::size_t line_end(std::size_t at) {
    if (known_end_ <= at) {
      known_end_ = at;
      while (known_end_ < rest_.size() && rest_[known_end_] != '\n' && rest_[known_end_] != '\r') {
        ++known_end_;
      }
    }
    return known_end_;
  }

  std::string_view take(std::size_t end) {
    const std::string_view taken = rest_.substr(0, end);
    rest_.remove_prefix(end);
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : !rest_.empty());
    known_end_ = 0;
    ++line_;
    return taken;
  }

  /// A remark may follow a row that starts with a number. "5 %" is not a remark.
  static std::size_t remark_start(std::string_view line) {
    const std::string_view first = trimmed(line);
    if (first.empty() || !(is_digit(first[0]) || is_one_of(first[0], "+-."))) return line.npos;
    const std::size_t mark = std::min(line.find('#'), line.find('%'));
    if (mark == line.npos || !is_blank(line[mark - 1]) || line.find('"') < mark) return line.npos;
    const std::string_view words = trimmed(line.substr(mark + 1));
    const bool is_remark =
        line[mark] == '#' ? !starts_with_spreadsheet_error(line.substr(mark))
                          : !words.empty() && !is_digit(words[0]) && !is_one_of(words[0], "+-.,;");
    return is_remark ? mark : line.npos;
  }

  std::string_view take_record() {
    std::size_t end = line_end(0);
    if (const std::size_t remark = remark_start(rest_.substr(0, end)); remark != rest_.npos) {
      return take(end).substr(0, remark);
    }
    for (std::size_t at = 0; (at = rest_.substr(0, end).find('"', at)) != rest_.npos; ++at) {
      if (at > 0 && !is_one_of(rest_[at - 1], " \t,;|")) continue;  // as in 5" pipe
      const std::size_t close = closing_quote(rest_, at);
      if (close == rest_.npos) source_->at(line_).fail("a quote is opened and never closed");
      for (; at < close; ++at)
        line_ += rest_[at] == '\n' || (rest_[at] == '\r' && rest_[at + 1] != '\n');
      end = line_end(close);
    }
    return take(end);
  }

  const Source* source_;
  std::string_view rest_;
  std::size_t known_end_ = 0;  // where the line that was last scanned ends
  Index line_ = 1;
};

struct Cell {
  std::string_view contents;  ///< without its quotes or the blanks around it
  bool is_quoted = false;
};

/// The separator ' ' stands for any run of spaces and tabs. Stops just beyond `max_columns`.
inline void split(std::string_view record, char separator, std::vector<Cell>& cells) {
  cells.clear();
  const bool by_blanks = separator == ' ';
  if (by_blanks) record = trimmed(record);
  for (std::size_t at = 0; at <= record.size() && cells.size() <= max_columns;) {
    while (at < record.size() && is_blank(record[at]) && (by_blanks || record[at] != separator))
      ++at;
    const bool opens = at < record.size() && record[at] == '"';
    const std::size_t close = opens ? closing_quote(record, at) : record.npos;
    std::size_t end = close == record.npos ? at : close;
    if (by_blanks) {
      while (end < record.size() && !is_blank(record[end])) ++end;
    } else {
      end = std::min(record.find(separator, end), record.size());
    }
    const std::string_view whole = trimmed(record.substr(at, end - at));
    const bool is_quoted = close != record.npos && whole.size() == close - at + 1;
    cells.push_back({is_quoted ? trimmed(whole.substr(1, whole.size() - 2)) : whole, is_quoted});
    at = end + 1;
  }
}

/// The number of cells up to the last that is not empty.
inline std::size_t filled_width(const std::vector<Cell>& cells) {
  std::size_t width = cells.size();
  while (width > 0 && cells[width - 1].contents.empty()) --width;
  return width;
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
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    return end == digits.data() + digits.size() ? error : std::errc::invalid_argument;
  };
  if (parse(cell) == std::errc()) return value;
  if (cell.starts_with(',') || cell.ends_with(',')) return std::nullopt;
  if (std::array<char, 32> copy{}; cell.size() <= copy.size()) {  // whole files are spelt like this
    std::transform(cell.begin(), cell.end(), copy.begin(), plain_character);
    if (parse({copy.data(), cell.size()}) == std::errc()) return value;
  }
  const std::string plain = plain_spelling(cell);
  const std::errc error = parse(plain);
  if (error == std::errc()) return value;
  if (error == std::errc::result_out_of_range && plain.find("e-") < 300) return 0.0;  // underflow
  return std::nullopt;
}

/// Watches the numbers of a table, so that a mark that groups thousands is never taken for a
/// decimal mark: all must use the same mark, and one must prove that it is decimal.
class DecimalMark {
 public:
  DecimalMark(const Source& source, std::optional<char> given)
      : source_(source), mark_(given.value_or(0)), proved_(given.has_value()) {}

  void see(std::string_view number, Index line) {
    const std::size_t at = std::min(number.find('.'), number.find(','));
    if (at == number.npos) return;
    if (mark_ == 0) {
      mark_ = number[at];
      first_ = {number, line};
    }
    if (number[at] != mark_) {
      source_.at(line).fail(
          excerpt(number), " has a '", number[at], "' but the decimal mark is '", mark_, "'",
          first_.line > 0 ? text(" in ", excerpt(first_.contents), " on line ", first_.line) : "",
          "; save the table with one decimal mark and no thousands separators");
    }
    proved_ = proved_ || !could_group(number, at);
  }

  /// A point is in doubt only between semicolons, which go with decimal commas.
  void require_proved(char separator) const {
    if (mark_ == 0 || proved_ || (mark_ == '.' && separator != ';')) return;
    source_.at(first_.line)
        .fail("in ", excerpt(first_.contents), " the '", mark_, "' may be a decimal mark or may ",
              "group thousands. If it is decimal, set .decimal = '", mark_,
              "'; if not, save the table without thousands separators");
  }

 private:
  static bool could_group(std::string_view number, std::size_t at) {
    std::size_t start = at;
    while (start > 0 && is_digit(number[start - 1])) --start;
    return at > start && at - start <= 3 && number[start] != '0' && number.size() == at + 4 &&
           std::all_of(number.begin() + at + 1, number.end(), is_digit);
  }

  const Source& source_;
  char mark_;
  bool proved_;
  Record first_;
};

}  // namespace pinnjet::detail::formats
