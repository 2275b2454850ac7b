// Questions about ASCII text, answered without a locale.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pinnjet::detail::formats {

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

/// The stretches of `line` between any of the characters `gaps`.
inline std::vector<std::string_view> words(std::string_view line, std::string_view gaps = " \t") {
  std::vector<std::string_view> result;
  for (std::size_t at = 0; (at = line.find_first_not_of(gaps, at)) != line.npos;) {
    result.push_back(line.substr(at, line.find_first_of(gaps, at) - at));
    at += result.back().size();
  }
  return result;
}

}  // namespace pinnjet::detail::formats
