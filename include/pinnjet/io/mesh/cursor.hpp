// A place in a mesh file, which may mix lines of words with binary numbers.
#pragma once

#include <pinnjet/io/characters.hpp>
#include <pinnjet/io/file.hpp>
#include <pinnjet/io/table/number.hpp>

#include <algorithm>
#include <charconv>
#include <limits>
#include <optional>
#include <string_view>

namespace pinnjet::detail::formats {

class MeshCursor {
 public:
  MeshCursor(const Source& source, std::string_view bytes) : source_(source), bytes_(bytes) {}

  /// From here on, `integer` and `real` read the bytes of their type in place of a word.
  void read_binary(bool big_endian) { big_endian_ = big_endian; }
  bool is_binary() const { return big_endian_.has_value(); }

  /// The next word, which is empty at the end of the file.
  std::string_view word() {
    while (at_ < bytes_.size() && is_gap(bytes_[at_])) ++at_;
    const std::size_t start = at_;
    while (at_ < bytes_.size() && !is_gap(bytes_[at_])) ++at_;
    return bytes_.substr(start, at_ - start);
  }

  /// What is left of the line, without blanks around it. Moves to the start of the next.
  std::string_view rest_of_line() {
    const std::size_t start = at_, end = std::min(bytes_.find_first_of("\r\n", at_), bytes_.size());
    at_ = std::min(end + (bytes_.substr(end).starts_with("\r\n") ? 2 : 1), bytes_.size());
    return trimmed(bytes_.substr(start, end - start));
  }

  std::string_view take(std::size_t size, const char* what) {
    if (bytes_.size() - at_ < size) unexpected("", what);
    at_ += size;
    return bytes_.substr(at_ - size, size);
  }

  void skip_past(std::string_view marker) {
    const std::size_t found = bytes_.find(marker, at_);
    if (found == bytes_.npos) fail("the file ends before ", excerpt(marker));
    at_ = found + marker.size();
  }

  /// A whole number that is a word even in a binary file.
  Index written_integer(const char* what) {
    const std::string_view found = word();
    Index value = 0;
    const auto [end, error] = std::from_chars(found.data(), found.data() + found.size(), value);
    if (error != std::errc() || end != found.data() + found.size()) unexpected(found, what);
    if (value == std::numeric_limits<Index>::min()) unexpected(found, what);  // has no negative
    return value;
  }

  template <class T>
  Index integer(const char* what) {
    if (!is_binary()) return written_integer(what);
    return load<T>(take(sizeof(T), what).data(), *big_endian_);
  }

  double real(const char* what) {
    if (is_binary()) return load<double>(take(sizeof(double), what).data(), *big_endian_);
    const std::string_view found = word();
    const std::optional<double> value = to_number(found);
    if (!value) unexpected(found, what);
    return *value;
  }

  double coordinate() {
    const double value = real("a coordinate");
    if (!is_finite(value)) fail("a coordinate is ", value, "; it must be finite");
    return value;
  }

  /// Refuses a count of more things than the file has bytes left.
  Index checked(Index count, const char* what) const {
    if (count < 0 || count > static_cast<Index>(bytes_.size() - at_)) {
      fail(what, " is ", count, ", which the file cannot hold; it is damaged or cut short");
    }
    return count;
  }

  [[noreturn]] void unexpected(std::string_view found, std::string_view what) const {
    if (found.empty()) fail("the file ends where ", what, " should be; it is cut short");
    fail("expected ", what, " but found ", excerpt(found));
  }

  template <class... Parts>
  [[noreturn]] void fail(const Parts&... parts) const {
    if (is_binary()) source_.fail("at byte ", at_, ", ", parts...);
    const char line_end = bytes_.find('\n') == bytes_.npos ? '\r' : '\n';
    source_.at(1 + std::count(bytes_.begin(), bytes_.begin() + at_, line_end)).fail(parts...);
  }

 private:
  static bool is_gap(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

  const Source& source_;
  std::string_view bytes_;
  std::size_t at_ = 0;
  std::optional<bool> big_endian_;
};

}  // namespace pinnjet::detail::formats
