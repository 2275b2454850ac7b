// Checks the sizes and checksums of a Level 5 `.mat` file before matio, which trusts them, reads
// it.
#pragma once

#include <pinnjet/io/array.hpp>
#include <pinnjet/io/zlib.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pinnjet::detail::formats {

inline constexpr int max_mat_nesting = 32;  // so that a damaged file cannot overflow the stack
inline constexpr std::uint32_t mat_matrix = 14, mat_compressed = 15;  // types of element

/// A Level 5 element: a type and a size, then that many bytes.
struct MatElement {
  std::uint32_t type;
  std::string_view data;

  /// Takes the element from the front of `rest`.
  static MatElement take(const Source& source, std::string_view& rest, bool big_endian) {
    source.require(rest.size() >= 8, "the file is cut short or damaged: an element has no tag");
    const auto first = load<std::uint32_t>(rest.data(), big_endian);
    const bool small = first >> 16 != 0;  // type, size and data all in 8 bytes
    const std::size_t start = small ? 4 : 8;
    const std::size_t size = small ? first >> 16 : load<std::uint32_t>(&rest[4], big_endian);
    source.require(size <= (small ? 4 : rest.size() - start),
                   "the file is cut short or damaged: an element promises ", size,
                   " bytes where there are ", small ? 4 : rest.size() - start);
    const MatElement element{first & 0xffff, rest.substr(start, size)};
    const Index end = round_up(Index(start + size), element.type == mat_compressed ? 1 : 8);
    rest.remove_prefix(std::min<std::size_t>(end, rest.size()));
    return element;
  }
};

/// Checks that an array holds what its extents promise.
inline void check_mat_array(const Source& source, std::string_view rest, bool big_endian,
                            int depth) {
  constexpr unsigned cell_class = 1, struct_class = 2, first_numeric_class = 6,
                     last_numeric_class = 15, complex_flag = 0x800;
  // By an element's type; 0 for a type that is no number.
  constexpr std::array<std::size_t, 14> number_bytes{0, 1, 1, 2, 2, 4, 4, 4, 0, 8, 0, 0, 8, 8};
  if (rest.empty()) return;
  source.require(depth <= max_mat_nesting, "structs or cells nest more deeply than ",
                 max_mat_nesting, " levels");
  const auto take = [&] { return MatElement::take(source, rest, big_endian); };
  const std::string_view flags = take().data;
  source.require(flags.size() == 8, "the file is damaged: an array has no flags");
  const auto flag_bits = load<std::uint32_t>(flags.data(), big_endian);
  const auto type = flag_bits & 0xff;
  const bool is_numeric = type >= first_numeric_class && type <= last_numeric_class;
  if (!is_numeric && type != cell_class && type != struct_class) return;

  const std::string_view extents = take().data;
  std::vector<Index> shape;
  for (std::size_t at = 0; at + 4 <= extents.size(); at += 4) {
    shape.push_back(load<std::int32_t>(&extents[at], big_endian));
  }
  const Index count = element_count(shape);
  const std::string name = excerpt(take().data);
  source.require(count >= 0 && count <= std::ssize(rest), "the array ", name, " promises ",
                 shape_text(shape), " elements in ", rest.size(), " bytes");
  for (int parts = flag_bits & complex_flag ? 2 : 1; is_numeric && parts > 0; --parts) {
    const MatElement part = take();
    const auto size = part.type < number_bytes.size() ? number_bytes[part.type] : 0;
    source.require(size > 0 && part.data.size() == size * static_cast<std::size_t>(count),
                   "the array ", name, " promises ", shape_text(shape), " elements in ",
                   part.data.size(), " bytes");
  }
  while (!is_numeric && !rest.empty()) {
    const MatElement member = take();
    if (member.type == mat_matrix) check_mat_array(source, member.data, big_endian, depth + 1);
  }
}

inline void check_level5(const Source& source, std::string_view bytes) {
  constexpr std::size_t header_bytes = 128;  // which end in "MI" if big-endian, and else "IM"
  source.require(bytes.size() >= header_bytes, "the file ends within its header");
  const bool big_endian = bytes[header_bytes - 2] == 'M';
  for (bytes.remove_prefix(header_bytes); !bytes.empty();) {
    MatElement element = MatElement::take(source, bytes, big_endian);
    std::string expanded;
    if (element.type == mat_compressed) {
      expanded = inflated(source, element.data);
      std::string_view inner = expanded;
      element = MatElement::take(source, inner, big_endian);
    }
    if (element.type == mat_matrix) check_mat_array(source, element.data, big_endian, 1);
  }
}

}  // namespace pinnjet::detail::formats
