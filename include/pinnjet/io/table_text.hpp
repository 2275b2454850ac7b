// Cuts the text of a table into records, and records into cells.
#pragma once

#include <pinnjet/io/table_number.hpp>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pinnjet::detail::formats {

inline constexpr std::size_t max_columns = 1 << 20;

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

}  // namespace pinnjet::detail::formats
