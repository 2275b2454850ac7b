// Expands a zlib stream and verifies its checksum. matio does not verify it, and so reads most
// damage to a compressed `.mat` file as other numbers.
#pragma once

#include <pinnjet/io/file.hpp>

#include <zlib.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace pinnjet::detail::formats {

// Weak references bind to the zlib that matio loads, so a program may link with -lmatio alone. GNU
// ld refuses an ordinary reference to a library that its command line does not name.
[[gnu::weakref("inflateInit_")]] static int zlib_begin(z_streamp, const char*, int);
[[gnu::weakref("inflate")]] static int zlib_inflate(z_streamp, int);
[[gnu::weakref("inflateEnd")]] static int zlib_end(z_streamp);

inline std::string inflated(const Source& source, std::string_view compressed) {
  source.require(zlib_begin != nullptr, "the file is compressed, but matio was built without zlib");
  z_stream stream{};
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(compressed.data()));
  stream.avail_in = static_cast<uInt>(compressed.size());  // an element's size has 32 bits
  int status = zlib_begin(&stream, ZLIB_VERSION, sizeof stream);
  const std::unique_ptr<z_stream, int (*)(z_streamp)> ending(&stream, zlib_end);
  std::string result;
  std::vector<char> block(block_bytes);
  while (status == Z_OK) {
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = static_cast<uInt>(block.size());
    status = zlib_inflate(&stream, Z_NO_FLUSH);
    result.append(block.data(), block.size() - stream.avail_out);
    source.require(std::ssize(result) <= max_file_bytes, "a variable expands beyond the limit of ",
                   max_file_bytes >> 30, " GiB");
  }
  source.require(status != Z_MEM_ERROR, "there is not enough memory to expand a variable");
  source.require(status == Z_STREAM_END, "the file is damaged: its compressed data are invalid or ",
                 "do not match their checksum");
  return result;
}

}  // namespace pinnjet::detail::formats
