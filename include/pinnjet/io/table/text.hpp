// Cuts the text of a table into records, and records into cells.
#pragma once

#include <pinnjet/io/table/number.hpp>
#include <pinnjet/io/table/options.hpp>

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pinnjet::detail::formats {

/// Far beyond any real table. It bounds the memory that one line can take.
inline constexpr std::size_t max_columns = 1 << 20;

/// A line, or several where a quoted cell runs on.
struct Record {
  enum Kind { row, comment, empty_quotes };  ///< the last is "", a row only in a single column

  std::string_view contents;
  Index line = 0;
  Kind kind = row;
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
  RecordReader(const Source& source, std::string_view contents, const io::TableOptions& options)
      : source_(&source),
        rest_(contents),
        marks_(options.comments.value_or("#%")),
        last_line_(options.last_line.value_or(std::numeric_limits<Index>::max())) {
    while (line_ <= options.skip_lines && !rest_.empty()) take(line_end(0));
  }

  std::optional<Record> next() {
    while (!rest_.empty() && line_ <= last_line_) {
      const Index line = line_;
      const std::string_view first = trimmed(rest_.substr(0, line_end(0)));
      if (!first.empty() && is_one_of(first[0], marks_) && !starts_with_spreadsheet_error(first)) {
        take(line_end(0));
        return Record{first, line, Record::comment};
      }
      const std::string_view contents = take_record();
      constexpr std::size_t hint_size = 5;  // "sep=" and one character
      if (first.starts_with("```") ||
          (line == 1 && first.size() <= hint_size && first.starts_with("sep="))) {
        continue;  // Markdown's fence, and Excel's hint
      }
      if (contents.find_first_not_of(" \t,;\"`)\x1a") != contents.npos)
        return Record{contents, line};
      if (first == "\"\"") return Record{first, line, Record::empty_quotes};
    }
    return std::nullopt;
  }

 private:
  std::size_t line_end(std::size_t at) {
    constexpr std::size_t stretch = 256;  // so that a file without LF is not searched to its end
    if (known_end_ > at) return known_end_;
    for (known_end_ = at; known_end_ < rest_.size();) {
      const std::string_view ahead = rest_.substr(known_end_, stretch);
      const std::string_view line = ahead.substr(0, ahead.find('\n'));
      const std::size_t length = std::min(line.find('\r'), line.size());
      known_end_ += length;
      if (length < ahead.size()) break;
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

  /// Where a comment begins after a row that starts with a number, or npos. The % of "5 %" is a
  /// unit, and "#1" is a label.
  std::size_t remark_start(std::string_view line) const {
    const std::string_view first = trimmed(line);
    if (first.empty() || !(is_digit(first[0]) || is_one_of(first[0], "+-."))) return line.npos;
    std::size_t mark = line.npos;
    for (const char c : marks_) mark = std::min(mark, line.find(c));
    if (mark == line.npos || !is_blank(line[mark - 1]) || line.find('"') < mark) return line.npos;
    const std::string_view rest = line.substr(mark + 1), remark = trimmed(rest);
    if (line[mark] == '%') {
      return remark.empty() || is_digit(remark[0]) || is_one_of(remark[0], "+-.,;") ? line.npos
                                                                                    : mark;
    }
    const bool is_label = !rest.empty() && is_digit(rest[0]);
    return is_label || starts_with_spreadsheet_error(line.substr(mark)) ? line.npos : mark;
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
  std::string marks_;  // that start a comment
  Index last_line_;
  std::size_t known_end_ = 0;  // where the line that was last scanned ends
  Index line_ = 1;
};

struct Cell {
  std::string_view contents;  ///< without its quotes or the blanks around it
  bool is_quoted = false;
};

/// Stands for the separator "a tab or several spaces", under which names may hold single spaces.
inline constexpr char wide_gap = '\v';

/// The number at either end of a bracketed list, as in (1 2 3). An accountant's (5) stays as it is.
inline std::string_view unbracketed(std::string_view cell) {
  if (cell.starts_with('(') == cell.ends_with(')')) return cell;
  const std::vector<std::string_view> inner = words(cell, "()");
  return inner.size() == 1 && to_number(inner[0]) ? inner[0] : cell;
}

/// The separator ' ' stands for any run of spaces and tabs. Stops just beyond `max_columns`.
inline void split(std::string_view record, char separator, std::vector<Cell>& cells) {
  cells.clear();
  const bool by_blanks = separator == ' ' || separator == wide_gap;
  if (by_blanks) record = trimmed(record);
  if (by_blanks && record.starts_with("(\"") && record.ends_with("\")")) {
    record = record.substr(1, record.size() - 2);
  }
  for (std::size_t at = 0; at <= record.size() && cells.size() <= max_columns;) {
    while (at < record.size() && is_blank(record[at]) && (by_blanks || record[at] != separator))
      ++at;
    const bool opens = at < record.size() && record[at] == '"';
    const std::size_t close = opens ? closing_quote(record, at) : record.npos;
    std::size_t end = close == record.npos ? at : close;
    if (separator == ' ') {
      while (end < record.size() && !is_blank(record[end])) ++end;
    } else if (separator == wide_gap) {
      while (end < record.size() && record[end] != '\t' && record.substr(end, 2) != "  ") ++end;
    } else {
      end = std::min(record.find(separator, end), record.size());
    }
    const std::string_view whole = trimmed(record.substr(at, end - at));
    const bool is_quoted = close != record.npos && whole.size() == close - at + 1;
    cells.push_back({is_quoted ? trimmed(whole.substr(1, whole.size() - 2)) : whole, is_quoted});
    if (by_blanks && !is_quoted) cells.back().contents = unbracketed(whole);
    at = end + 1;
  }
}

/// The number of cells up to the last that is not empty.
inline std::size_t filled_width(const std::vector<Cell>& cells) {
  std::size_t width = cells.size();
  while (width > 0 && cells[width - 1].contents.empty()) --width;
  return width;
}

}  // namespace pinnjet::detail::formats
