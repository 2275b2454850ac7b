// Random tables as people and programs save them, each with the numbers that its writer meant.
//
// Three kinds are left out, since their bytes are those of another ordinary table: a header of
// numbers alone, points that group thousands in every number of a column with no decimal comma or
// semicolon in the file, and cells that hold the separator without quotes under no header.
#pragma once

#include <pinnjet/core/random.hpp>
#include <pinnjet/io/table.hpp>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

namespace io_tests {

class MessyTable {
 public:
  using Words = std::vector<std::string>;
  static constexpr double gap = -777;  ///< what a missing cell is to be read as

  struct Column {
    std::string name;
    Words cells;
    std::vector<double> values;  ///< none for labels
  };

  std::vector<Column> columns;
  bool has_header = false;
  bool is_ragged = false;   ///< no reading of it is right
  std::string text, bytes;  ///< before and after its line ends and its encoding are chosen
  pinnjet::io::TableOptions options;

  explicit MessyTable(std::uint64_t seed) : random_(seed) {
    separator_ = pick({",", ",", ",", ", ", ";", ";", "; ", "\t", "\t", "\t", " ", " ", "   "});
    decimal_ = chance(separator_[0] == ';' ? 0.7 : 0.2) ? ',' : '.';
    thousands_ = chance(0.2) ? pick({decimal_ == ',' ? "." : ",", " ", "\u00a0", "'"}) : "";
    if (thousands_ == "." && separator_[0] != ';' && separator_ != "\t") thousands_ = "'";
    has_header = chance(0.7);
    quotes_all_ = chance(0.08);
    quotes_text_ = chance(0.2);
    is_aligned_ = separator_ == "   " && chance(0.7);
    rows_ = chance(0.02) ? 300 : 2 + below(chance(0.5) ? 3 : 12);
    make_columns();
    has_gaps_ = chance(0.15);
    if (has_gaps_) leave_gaps();
    write();
    encode();
  }

 private:
  bool chance(double share) { return random_.uniform() < share; }
  int below(int count) { return static_cast<int>(random_.below(count)); }
  std::string pick(const Words& choices) { return choices[random_.below(std::ssize(choices))]; }

  std::string digits(int count, bool may_start_with_zero) {
    std::string all;
    for (int k = 0; k < count; ++k)
      all += static_cast<char>(k == 0 && !may_start_with_zero ? '1' + below(9) : '0' + below(10));
    return all;
  }

  /// The value comes from the digits, before they are dressed up.
  void add_numbers(Column& column) {
    const bool has_exponent = chance(0.25), has_sign = chance(0.4), trims_zeros = chance(0.3);
    const int places = has_exponent ? 1 + below(6) : chance(0.3) ? 0 : 1 + below(4);
    const int size = has_exponent ? 1 : below(thousands_.empty() ? 5 : 8);
    const std::string letter = pick({"e", "E", "E", "D", "d", ""});
    const std::string minus = chance(0.05) ? "\u2212" : "-", plus = chance(0.05) ? "+" : "";
    for (int i = 0; i < rows_; ++i) {
      int length = has_exponent ? 1 : std::max(0, size - below(2));
      if (thousands_ == "." && separator_[0] != ';' && i == 1) length = std::min(length, 3);
      std::string whole = length == 0 ? "0" : digits(length, false), part = digits(places, true);
      while (trims_zeros && !has_exponent && part.ends_with('0')) part.pop_back();
      const bool is_negative = has_sign && chance(0.5);
      // Fortran drops the letter from an exponent of three digits.
      const std::string power =
          has_exponent
              ? pick({"+", "-"}) + (letter.empty() ? "1" + digits(2, true) : "0" + digits(1, true))
              : "";
      const std::string plain = whole + "." + part + (has_exponent ? "e" + power : "");
      column.values.push_back((is_negative ? -1 : 1) * std::strtod(plain.c_str(), nullptr));
      for (int at = length - 3; at > 0; at -= 3) whole.insert(at, thousands_);
      column.cells.push_back((is_negative ? minus : plus) + whole +
                             (part.empty() ? "" : decimal_ + part) +
                             (has_exponent ? letter + power : ""));
    }
  }

  void add_labels(Column& column) {
    const std::string stem = pick({"probe ", "P", "2024-01-0", "05.01.202", "12:30:0", "1 Jan 202",
                                   "run 7 of ", "left wall, node ", "#", "A-", "1/2/202"});
    for (int i = 0; i < rows_; ++i) column.cells.push_back(stem + std::to_string(1 + i % 9));
  }

  void make_columns() {
    Words names{"x",   "y",       "u",      "time",     "flow rate", "T (°C)",    "p [Pa]",
                "u_1", "probe 2", "Re=100", "µ strain", "E",         "k, W/(m K)"};
    for (int j = 0, count = std::max(1 + below(5), thousands_ == "." ? 2 : 1); j < count; ++j) {
      const auto name = names.begin() + below(static_cast<int>(names.size()));
      add_numbers(columns.emplace_back(Column{*name, {}, {}}));
      names.erase(name);
    }
    if (chance(0.25)) {
      const auto place = columns.begin() + (chance(0.6) ? 0 : below(1 + width()));
      add_labels(*columns.insert(place, {pick({"label", "sensor name"}), {}, {}}));
    }
    if (!chance(0.15)) return;
    // pandas leaves its index unnamed, and R leaves out that cell of the header.
    Column& index = *columns.insert(columns.begin(), {pick({"", "", "index", "No."}), {}, {}});
    omits_corner_ = index.name.empty() && (is_blank_separated() || chance(0.3));
    for (int i = 0, first = below(2); i < rows_; ++i) {
      index.values.push_back(first + i);
      index.cells.push_back(std::to_string(first + i));
    }
  }

  /// One row and one column stay whole.
  void leave_gaps() {
    const std::string mark = is_blank_separated() || width() == 1
                                 ? pick({"NA", "n/a", "#N/A", "null", "-", "?"})
                                 : pick({"", "", "", "NA", "n/a", "#N/A", "null", "-", "?"});
    const int whole_row = thousands_ == "." ? 1 : below(rows_),
              whole_column = width() == 1 ? -1 : below(width());
    for (int j = 0; j < width(); ++j) {
      for (int i = 0; i < rows_ && j != whole_column && !columns[j].values.empty(); ++i) {
        if (i == whole_row || !chance(0.3)) continue;
        columns[j].cells[i] = mark;
        columns[j].values[i] = gap;
      }
    }
    if (chance(0.7)) options.missing = gap;
  }

  int width() const { return static_cast<int>(columns.size()); }
  bool is_blank_separated() const { return separator_[0] == ' '; }

  std::string line_of(const Words& cells, bool is_header) {
    std::string line;
    for (std::size_t j = 0; j < cells.size(); ++j) {
      std::string cell = cells[j];
      const bool is_text = is_header || (j < columns.size() && columns[j].values.empty());
      const bool may_stay_bare =
          is_blank_separated() && is_header && !omits_corner_;  // as names are typed
      if (quotes_all_ || (quotes_text_ && is_text) ||
          (cell.find(separator_[0]) != cell.npos && !may_stay_bare && width() > 1)) {
        cell = '"' + cell + '"';
      }
      if (is_aligned_ && cell.size() < 14) cell.insert(0, 14 - cell.size(), ' ');
      line += (j == 0 ? "" : separator_) + cell;
    }
    return line + line_end_mark_ + "\n";
  }

  /// A spreadsheet pads each line to the table's width.
  std::string note(const std::string& words) {
    const bool pads = is_spreadsheet_ && words.find(separator_[0]) == words.npos;
    return words + std::string(pads ? width() - 1 : 0, separator_[0]) + "\n";
  }

  void write_top() {
    for (int k = chance(0.3) ? 1 + below(2) : 0; k > 0; --k) {
      text += note(pick({"Results", "Wind tunnel data", "Run 7 of 2024", "Measured on 2024-01-05",
                         "Table 3: pressure, by probe", "Sample rate: 100 Hz", "Operator: J. Doe",
                         "Re = 100", "2024 campaign"}));
      if (chance(0.4)) text += note("");
    }
    if (chance(0.15))
      text += pick({"# made by a script\n", "% Version: 6.0\n", "# 3 runs, 2 kept\n"});
    if (!has_header) return;
    const std::string mark = chance(0.15) ? pick({"# ", "#", "% "}) : "";
    Words names, units;
    for (int j = omits_corner_ ? 1 : 0; j < width(); ++j) {
      names.push_back(columns[j].name);
      units.push_back(pick({"m", "s", "m/s", "[K]", "(Pa)", "kg/m^3", "-", "1/s", "°C", "volts"}));
    }
    text += mark + line_of(names, true);
    if (chance(0.2)) text += mark + line_of(units, true);
    if (chance(0.05)) text += note("");
  }

  void damage(Words& cells, int row) {
    is_ragged = true;
    const int j = below(width());
    if (const int kind = below(3); kind == 0 && width() > 1 && line_end_mark_.empty()) {
      cells.erase(cells.begin() + j);
    } else if (kind == 1 || columns[j].values.empty()) {
      cells.push_back("0" + (decimal_ + digits(2, false)));
    } else {
      is_ragged = false;
      columns[j].values[row] = NAN;
      cells[j] = pick({"<0" + (decimal_ + digits(1, false)), "12x", "1.2.3", "*****", "~5"});
    }
  }

  void write() {
    is_spreadsheet_ = !is_blank_separated() && chance(0.3);
    if (!is_blank_separated() && width() > 1 && chance(0.05)) line_end_mark_ = separator_;
    write_top();
    const int damaged =
        chance(0.08) && rows_ > 2 && !has_gaps_ ? (chance(0.3) ? 0 : below(rows_)) : -1;
    const bool has_blanks = chance(0.15), has_comments = chance(0.1);
    for (int i = 0; i < rows_; ++i) {
      Words cells;
      for (const Column& column : columns) cells.push_back(column.cells[i]);
      if (i == damaged) damage(cells, i);
      text += line_of(cells, false);
      if (has_blanks && chance(0.3)) text += note("");
      if (has_comments && chance(0.3)) text += pick({"# paused\n", "% 2 s later\n"});
    }
    if (!chance(0.12)) return;
    if (chance(0.5)) text += note("");
    Words sums(columns.size(), "12");
    sums[0] = pick({"Total", "Mean", "Sum:", "Max", "Std. dev."});
    text += chance(0.4) && width() > 1
                ? line_of(sums, false)
                : note(pick({"End of data", "Source: lab 2", "12 rows", "(12 rows)", "Page 1"}));
  }

  void encode() {
    const std::string end = pick({"\n", "\n", "\r\n", "\r\n", "\r"});
    std::u16string wide;
    for (std::size_t at = 0, last = text.size() - below(2); at < last;) {
      const auto lead = static_cast<unsigned char>(text[at]);
      const int length = lead < 0x80 ? 1 : lead < 0xe0 ? 2 : 3;
      unsigned code = length == 1 ? lead : lead & (0xff >> (length + 1));
      for (int k = 1; k < length; ++k) code = code << 6 | (text[at + k] & 0x3f);
      bytes += code == '\n' ? end : text.substr(at, length);
      wide += code == '\n' ? std::u16string(end.begin(), end.end())
                           : std::u16string(1, static_cast<char16_t>(code));
      at += length;
    }
    const int encoding = below(10);
    if (encoding == 0) bytes.insert(0, "\ufeff");
    if (encoding == 1 && *std::max_element(wide.begin(), wide.end()) < 0x100) {  // Latin-1
      bytes.clear();
      for (const char16_t code : wide) bytes += static_cast<char>(code);
    }
    if (encoding == 2 || encoding == 3) {  // UTF-16 in either order
      bytes.clear();
      for (const char16_t code : u'\ufeff' + wide) {
        for (const int byte : {encoding - 2, 3 - encoding})
          bytes += static_cast<char>(code >> 8 * byte);
      }
    }
  }

  pinnjet::Random random_;
  std::string separator_, thousands_, line_end_mark_;
  char decimal_ = '.';
  int rows_ = 0;
  bool quotes_all_ = false, quotes_text_ = false, is_aligned_ = false, is_spreadsheet_ = false;
  bool omits_corner_ = false, has_gaps_ = false;
};

/// A `warned` table is misread, but with a warning of how else it may be meant.
enum class Reading { right, refused, warned, wrong };

/// Every column that the table hands out, by number or by name, must be the one that was written.
inline Reading reading_of(const MessyTable& messy, std::string& message) {
  namespace pj = pinnjet;
  Reading reading = Reading::right;
  std::string warning;
  const auto attempt = [&](const auto& is_right) {
    try {
      if (!is_right()) reading = Reading::wrong;
    } catch (const pj::Error& error) {
      if (reading == Reading::right) reading = Reading::refused;
      message = error.what();
    }
  };
  attempt([&] {
    const pj::io::Table table(
        pj::detail::formats::parse_table({"t.csv"}, messy.bytes, messy.options));
    if (!table.warnings().empty()) message = warning = table.warnings()[0];
    const bool has_shape = !messy.is_ragged && table.cols() == std::ssize(messy.columns);
    for (pj::Index j = 0; j < table.cols(); ++j) {
      if (!has_shape) {
        attempt([&] { return table.column(j).size() == 0; });
        continue;
      }
      const MessyTable::Column& column = messy.columns[j];
      const auto agrees = [&](const pj::Vector& found) {
        return std::equal(found.begin(), found.end(), column.values.begin(), column.values.end());
      };
      if (column.values.empty()) continue;
      attempt([&] { return agrees(table.column(j)); });
      if (messy.has_header && !column.name.empty())
        attempt([&] { return agrees(table.column(column.name)); });
    }
    return true;
  });
  if (reading != Reading::wrong || warning.empty()) return reading;
  message = warning;
  return Reading::warned;
}

}  // namespace io_tests
