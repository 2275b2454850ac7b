// The definitions for safetensors.hpp.
#pragma once

#include <pinnjet/io/safetensors.hpp>

#include <algorithm>
#include <array>
#include <cstring>
#include <nlohmann/json.hpp>
#include <variant>

namespace pinnjet {
namespace detail::formats {

using Json = nlohmann::json;

/// Room for some 100,000 tensors. It bounds the parser's memory, which is many times the text's.
inline constexpr std::size_t max_safetensors_header_bytes = 16 << 20;

inline constexpr int max_safetensors_nesting = 3;  // the header, a tensor, its shape

inline constexpr const char* metadata_key = "__metadata__";

/// In the order of the alternatives of `Tensor::values`.
inline constexpr std::array<std::string_view, 4> dtypes = {"F32", "F64", "I64", "U64"};

/// Bounds the nesting before the parser sees it, and refuses repeated keys, which it would drop.
inline Json parse_safetensors_header(const Source& source, std::string_view header) {
  std::size_t keys = 0;
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < header.size(); ++i) {
    const char c = header[i];
    if (c == '"') in_string = !in_string;
    if (c == '\\') ++i;
    if (in_string) continue;
    keys += c == ':';
    depth += (c == '{' || c == '[') - (c == '}' || c == ']');
    source.require(depth <= max_safetensors_nesting, "the header nests more deeply than ",
                   max_safetensors_nesting, " levels");
  }
  Json json;
  try {
    json = Json::parse(header.begin(), header.end());
  } catch (const Json::parse_error& error) {
    source.fail("the header is not valid JSON, at its byte ", error.byte);
  } catch (const Json::out_of_range&) {
    source.fail("the header holds a number that is out of range");
  }
  source.require(json.is_object(), "the header is not a JSON object");
  for (const Json& value : json) keys -= 1 + (value.is_object() ? value.size() : 0);
  source.require(keys == 0, "the header repeats a key, or has an object where none belongs");
  return json;
}

inline std::vector<Index> index_list(const Source& source, const Json& entry, const char* key) {
  source.require(entry.contains(key) && entry[key].is_array(), "it has no list '", key, "'");
  constexpr int bits = 62;  // so that sums and differences of two fit in an `Index`
  std::vector<Index> list;
  for (const Json& value : entry[key]) {
    source.require(value.is_number_unsigned() && value.get<std::uint64_t>() >> bits == 0, "'", key,
                   "' must hold whole numbers from 0 to 2^", bits);
    list.push_back(value.get<Index>());
  }
  return list;
}

/// Where a tensor's bytes are.
struct Extent {
  Index begin, end;
  Tensor* tensor;
};

/// Gives `tensor` its shape and element type, but no storage yet.
inline Extent describe(const Source& source, const Json& entry, Tensor& tensor) {
  source.require(entry.contains("dtype") && entry["dtype"].is_string(), "it has no 'dtype'");
  const auto dtype = entry["dtype"].get<std::string>();
  if (dtype == dtypes[1]) tensor.values.emplace<1>();
  if (dtype == dtypes[2]) tensor.values.emplace<2>();
  if (dtype == dtypes[3]) tensor.values.emplace<3>();
  source.require(dtype == dtypes[tensor.values.index()], "its dtype is ", excerpt(dtype),
                 "; F32, F64, I64 and U64 can be read");
  tensor.shape = index_list(source, entry, "shape");
  source.require(std::ssize(tensor.shape) <= max_rank, "it has ", tensor.shape.size(),
                 " axes; the limit is ", max_rank);
  const std::vector<Index> offsets = index_list(source, entry, "data_offsets");
  source.require(offsets.size() == 2, "'data_offsets' must hold two numbers");
  const Index count = element_count(tensor.shape), size = offsets[1] - offsets[0];
  source.require(count >= 0 && size == count * element_bytes(tensor), "its shape ",
                 shape_text(tensor.shape), " of ", dtype, " does not fit its ", size, " bytes");
  return {offsets[0], offsets[1], &tensor};
}

PINNJET_API State parse_safetensors(const Source& source, std::string_view bytes) {
  source.require(bytes.size() > 8 && bytes[8] == '{',
                 "this is not a safetensors file: no JSON header follows its first 8 bytes");
  const auto length = load<std::uint64_t>(bytes.data());
  source.require(length <= max_safetensors_header_bytes, "the header has ", length,
                 " bytes; the limit is ", max_safetensors_header_bytes);
  source.require(length <= bytes.size() - 8, "the file ends within its header");
  const Json header = parse_safetensors_header(source, bytes.substr(8, length));
  const std::string_view data = bytes.substr(8 + length);

  State state;
  std::vector<Extent> extents;
  for (const auto& item : header.items()) {
    if (item.key() != metadata_key) {
      const Source part{source.name + ": tensor " + excerpt(item.key())};
      extents.push_back(describe(part, item.value(), state.tensors[item.key()]));
      continue;
    }
    source.require(item.value().is_object() || item.value().is_null(), metadata_key,
                   " is not a JSON object");
    for (const auto& note : item.value().items()) {
      source.require(note.value().is_string(), "the metadata ", excerpt(note.key()),
                     " is not text");
      state.texts[note.key()] = note.value().get<std::string>();
    }
  }

  // The tensors must tile the data exactly, so together they need no more memory than the file.
  std::sort(extents.begin(), extents.end(), [](const Extent& a, const Extent& b) {
    return std::pair(a.begin, a.end) < std::pair(b.begin, b.end);
  });
  Index promised = 0;
  for (const Extent& extent : extents) {
    source.require(extent.begin == promised, "the tensors overlap or leave a gap at byte ",
                   promised, " of the data");
    promised = extent.end;
  }
  source.require(promised == std::ssize(data), "the header promises ", promised,
                 " bytes of data, but the file holds ", data.size());
  for (const Extent& extent : extents) {
    const std::string_view stored = data.substr(extent.begin, extent.end - extent.begin);
    const auto fill = [&](auto& values) {
      values.resize(stored.size() / sizeof(values[0]));
      if (!values.empty()) std::memcpy(values.data(), stored.data(), stored.size());
    };
    std::visit(fill, extent.tensor->values);
  }
  return state;
}

}  // namespace detail::formats

namespace io {

PINNJET_API State read_safetensors(const std::filesystem::path& path) {
  return detail::formats::parse_safetensors({path.string()}, detail::formats::read_file(path));
}

PINNJET_API void write_safetensors(const std::filesystem::path& path, const State& state) {
  using namespace detail::formats;
  detail::require(!state.tensors.contains(metadata_key), "write_safetensors: the name '",
                  metadata_key, "' is reserved; give the tensor another");
  Json json = Json::object();
  for (const auto& [name, contents] : state.texts) json[metadata_key][name] = contents;
  std::vector<const Tensor*> order;
  Index offset = 0;
  for (const Index width : {8, 4}) {  // the widest first, so that every tensor is aligned
    for (const auto& [name, tensor] : state.tensors) {
      if (element_bytes(tensor) != width) continue;
      const Index count = std::visit([](const auto& v) { return std::ssize(v); }, tensor.values);
      require_filled("write_safetensors: " + excerpt(name), tensor.shape, count);
      json[name] = {{"dtype", std::string(dtypes[tensor.values.index()])},
                    {"shape", tensor.shape},
                    {"data_offsets", {offset, offset + count * width}}};
      offset += count * width;
      order.push_back(&tensor);
    }
  }
  std::string header;
  try {
    header = json.dump();
  } catch (const Json::type_error&) {
    detail::fail("write_safetensors: a name or a text is not valid UTF-8");
  }
  header.resize(detail::round_up(std::ssize(header), 8), ' ');
  detail::require(header.size() <= max_safetensors_header_bytes &&
                      8 + std::ssize(header) + offset <= max_file_bytes,
                  "write_safetensors: the header has ", header.size(), " bytes and the data ",
                  offset, "; the limits are ", max_safetensors_header_bytes, " and, in all, ",
                  max_file_bytes);

  AtomicFile file(path);
  file.write_value<std::uint64_t>(header.size());
  file.write(header);
  for (const Tensor* tensor : order) {
    std::visit([&](const auto& values) { file.write_values(values); }, tensor->values);
  }
  file.commit();
}

}  // namespace io
}  // namespace pinnjet
