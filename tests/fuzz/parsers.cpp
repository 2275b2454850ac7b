// A libFuzzer program for the parsers of pinnjet::io. Every input goes to each of them, and each
// must return or throw a FileError. Valid files of any of the formats make a good corpus, such as
// those in tests/io/meshes.
#include <pinnjet/io/mat_check.hpp>
#include <pinnjet/io/mesh.hpp>
#include <pinnjet/io/npy.hpp>
#include <pinnjet/io/safetensors.hpp>
#include <pinnjet/io/table.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace {

template <class Parse>
void attempt(Parse parse) {
  try {
    parse();
  } catch (const pinnjet::FileError&) {
    return;  // a refusal is a right answer
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace pinnjet::detail::formats;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const Source source{"input"};
  pinnjet::io::TableOptions options;
  if (size % 2 == 1) options.missing = 0;
  if (size % 3 == 1) options.header = size % 4 < 2;
  if (size % 5 == 1) options.decimal = ',';
  if (size % 7 == 1) options.skip_lines = 1;
  if (size % 11 == 1) options.last_line = 3;
  if (size % 13 == 1) options.comments = "!;";
  attempt([&] { parse_table(source, std::string(bytes), options); });
  attempt([&] { parse_npy(source, bytes, size % 3 == 0 ? "real" : ""); });
  attempt([&] { parse_safetensors(source, bytes); });
  attempt([&] { check_level5(source, bytes); });
  attempt([&] { parse_mesh(source, std::string(bytes), {.facets = 256}); });  // few, to be quick
  return 0;
}
