// Text as UTF-8, through iconv.
#pragma once

#include <pinnjet/io/file.hpp>

#include <iconv.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace pinnjet::detail::formats {

/// Nothing if `bytes` are not valid in `encoding`.
inline std::optional<std::string> to_utf8(std::string bytes, const char* encoding) {
  std::string result(2 * bytes.size(), '\0');  // enough for UTF-16 and Latin-1
  const iconv_t converter = ::iconv_open("UTF-8", encoding);
  require<FileError>(reinterpret_cast<std::intptr_t>(converter) != -1,
                     "this system's iconv cannot read ", encoding, "; save the file as UTF-8");
  char *from = bytes.data(), *to = result.data();
  std::size_t unread = bytes.size(), room = result.size();
  ::iconv(converter, &from, &unread, &to, &room);
  ::iconv_close(converter);
  result.resize(result.size() - room);
  return unread == 0 ? std::optional(std::move(result)) : std::nullopt;
}

/// Drops a byte-order mark, converts UTF-16, and refuses what is not text.
inline std::string decoded(const Source& source, std::string bytes) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    std::optional<std::string> converted = to_utf8(std::move(bytes), "UTF-16");
    source.require(converted.has_value(), "the file is damaged, or ends within a UTF-16 character");
    bytes = std::move(*converted);
  }
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.erase(0, 3);
  if (const std::size_t zero = bytes.find('\0'); zero != bytes.npos) {
    source.at(1 + std::count(bytes.data(), bytes.data() + zero, '\n'))
        .fail("a zero byte: the file is damaged, compressed or not a text table. Save a workbook ",
              "as CSV in UTF-8, and read arrays with read_npy or read_mat");
  }
  return bytes;
}

/// A name that is not UTF-8 comes from an older Windows program, and is taken as Latin-1.
inline std::string as_utf8(const std::string& name) {
  const bool is_ascii = std::none_of(name.begin(), name.end(), [](char c) { return c & 0x80; });
  return is_ascii || to_utf8(name, "UTF-8") ? name : to_utf8(name, "ISO-8859-1").value();
}

}  // namespace pinnjet::detail::formats
