// A table for the terminal, with columns that line up.
//
//   Table table("Relative error", {"model", "ours", "paper"});
//   table.add_row({"tanh", scientific(error), "2.1e-01"});
//   table.print();
#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <vector>

namespace examples {

/// 1.23e-04, with `digits` significant digits.
std::string scientific(double value, int digits = 3);
/// 12.30, with `decimals` digits after the point.
std::string fixed(double value, int decimals = 2);

class Table {
 public:
  /// Text, a whole number, or a real number in scientific form. An empty optional is a dash.
  struct Cell {
    Cell(std::string text) : text(std::move(text)) {}
    Cell(const char* text) : text(text) {}
    Cell(std::integral auto value) : text(std::to_string(value)) {}
    Cell(double value) : text(scientific(value)) {}
    template <class T>
    Cell(const std::optional<T>& value) : text(value ? Cell(*value).text : "-") {}

    std::string text;
  };

  Table(std::string title, std::vector<std::string> headings);

  void add_row(const std::vector<Cell>& cells);

  /// The first column is aligned left, the others right.
  std::string text() const;
  void print() const;

 private:
  std::string title_;
  std::vector<std::vector<std::string>> rows_;  ///< the headings first
};

}  // namespace examples
