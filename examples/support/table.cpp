#include "table.hpp"

#include <pinnjet/core/checks.hpp>

#include <algorithm>
#include <iostream>
#include <sstream>

namespace examples {
namespace {

/// Counts UTF-8 characters rather than bytes, since headings hold λ and ‖·‖.
std::size_t width(const std::string& text) {
  return std::count_if(text.begin(), text.end(), [](char c) { return (c & 0xc0) != 0x80; });
}

std::string formatted(double value, std::ios::fmtflags form, int decimals) {
  std::ostringstream out;
  out.setf(form, std::ios::floatfield);
  out.precision(decimals);
  out << value;
  return out.str();
}

}  // namespace

std::string scientific(double value, int digits) {
  return formatted(value, std::ios::scientific, digits - 1);
}

std::string fixed(double value, int decimals) {
  return formatted(value, std::ios::fixed, decimals);
}

Table::Table(std::string title, std::vector<std::string> headings) : title_(std::move(title)) {
  rows_.push_back(std::move(headings));
}

void Table::add_row(const std::vector<Cell>& cells) {
  pinnjet::checks::require(cells.size() == rows_[0].size(), "a row of the table '", title_,
                           "' has ", cells.size(), " cells; it must have ", rows_[0].size());
  std::vector<std::string>& row = rows_.emplace_back();
  for (const Cell& cell : cells) row.push_back(cell.text);
}

std::string Table::text() const {
  std::vector<std::size_t> widths(rows_[0].size());
  for (const auto& row : rows_) {
    for (std::size_t j = 0; j < row.size(); ++j) widths[j] = std::max(widths[j], width(row[j]));
  }
  const auto line = [&](const std::vector<std::string>& row) {
    std::string result;
    for (std::size_t j = 0; j < row.size(); ++j) {
      const std::string padding(widths[j] - width(row[j]), ' ');
      result += j == 0 ? row[j] + padding : "  " + padding + row[j];
    }
    return result + "\n";
  };
  std::vector<std::string> rule(widths.size());
  for (std::size_t j = 0; j < rule.size(); ++j) rule[j].assign(widths[j], '-');

  std::string result = (title_.empty() ? "" : title_ + "\n") + line(rows_[0]) + line(rule);
  for (std::size_t i = 1; i < rows_.size(); ++i) result += line(rows_[i]);
  return result;
}

void Table::print() const { std::cout << "\n" << text() << std::flush; }

}  // namespace examples
