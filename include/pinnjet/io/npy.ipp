// The definitions for npy.hpp.
#pragma once

#include <pinnjet/io/npy.hpp>

#include <charconv>

namespace pinnjet {
namespace detail::formats {

inline constexpr std::string_view npy_signature = "\x93NUMPY";

/// The signature, the version and the header's length, which has two bytes in version 1 and then
/// four.
inline constexpr std::size_t npy_1_prefix_bytes = 10, npy_2_prefix_bytes = 12;

/// All that version 1 can state. An array of numbers needs far less, so more is taken for damage.
inline constexpr std::size_t max_npy_header_bytes = 1 << 16;

/// One number in each element. A plain array has a single field, without a name.
struct NpyField {
  std::string name, type;
  Index offset = 0;
  Decoder decoder = nullptr;
};

/// Reads {'descr': '<f8', 'fortran_order': False, 'shape': (4, 3)}, where the type may also be a
/// list of (name, type) pairs. Nothing nests more deeply, so nothing recurses.
class NpyHeader {
 public:
  std::vector<NpyField> fields;
  Index element_bytes = 0;
  std::optional<bool> column_major;
  std::optional<std::vector<Index>> shape;

  NpyHeader(const Source& source, std::string_view contents) : source_(source), rest_(contents) {
    expect("{");
    items("}", [&] { entry(); });
    skip_spaces();
    source_.require(rest_.empty() && !fields.empty() && column_major && shape,
                    "the header must hold 'descr', 'fortran_order' and 'shape', and nothing else");
  }

 private:
  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool accept(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  [[noreturn]] void unexpected(std::string_view wanted) const {
    source_.fail("the header has ", excerpt(rest_), " where ", wanted, " should be");
  }

  void expect(std::string_view token) {
    if (!accept(token)) unexpected(excerpt(token));
  }

  template <class Item>
  void items(std::string_view closing, Item item) {
    while (!accept(closing)) {
      item();
      if (!accept(",")) return expect(closing);
    }
  }

  std::string string() {
    skip_spaces();
    const bool opens = rest_.starts_with('\'') || rest_.starts_with('"');
    const std::size_t end = opens ? rest_.find(rest_[0], 1) : rest_.npos;
    if (end == rest_.npos) unexpected("a name or a plain type in quotes");
    std::string result(rest_.substr(1, end - 1));
    rest_.remove_prefix(end + 1);
    return result;
  }

  Index integer() {
    skip_spaces();
    Index value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc() || value < 0) unexpected("an extent");
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    accept("L");  // as Python 2 wrote them
    return value;
  }

  /// A type is a byte order, a kind and a size. A complex number becomes two fields.
  void add_field(const std::string& name, const std::string& type) {
    int size = 0;
    const char* end = type.data() + type.size();
    source_.require(type.size() > 2 && std::string_view("<>|=").find(type[0]) != type.npos &&
                        std::from_chars(type.data() + 2, end, size).ptr == end && size > 0,
                    "the type ", excerpt(type), " is not numeric; save the array as float64");
    const char kind = type[1];
    if (kind == 'c' && size % 2 == 0) {
      const std::string prefix = name.empty() ? "" : name + ".";
      const Decoder half = decoder_for('f', size / 2);
      fields.push_back({prefix + "real", type, element_bytes, half});
      fields.push_back({prefix + "imag", type, element_bytes + size / 2, half});
    } else {
      fields.push_back({name, type, element_bytes, decoder_for(kind == 'b' ? 'u' : kind, size)});
    }
    element_bytes += Index{size} * (kind == 'U' ? 4 : 1);
  }

  void entry() {
    const std::string key = string();
    expect(":");
    if (key == "descr" && fields.empty()) {
      if (!accept("[")) return add_field("", string());
      items("]", [&] {
        expect("(");
        const std::string name = string();
        expect(",");
        add_field(name, string());
        source_.require(accept(")"), "the field ", excerpt(name), " is not a single number");
      });
    } else if (key == "fortran_order" && !column_major) {
      column_major = accept("True");
      if (!*column_major) expect("False");
    } else if (key == "shape" && !shape) {
      std::vector<Index> extents;
      expect("(");
      items(")", [&] { extents.push_back(integer()); });
      source_.require(std::ssize(extents) <= max_rank, "the array has ", extents.size(),
                      " axes; the limit is ", max_rank);
      shape = extents;
    } else {
      source_.fail("the header has an unknown or repeated key ", excerpt(key));
    }
  }

  const Source& source_;
  std::string_view rest_;
};

inline const NpyField& npy_field(const Source& source, const std::vector<NpyField>& fields,
                                 std::string_view name) {
  std::vector<std::string> names;
  for (const NpyField& field : fields) {
    if (field.name == name && (!name.empty() || fields.size() == 1)) {
      source.require(field.decoder != nullptr, "the type ", excerpt(field.type),
                     " cannot be read; save the array as float32 or float64");
      return field;
    }
    if (!field.name.empty()) names.push_back(field.name);
  }
  source.require(!name.empty(), "each element has the fields ", listing(names),
                 "; name one as read_npy's second argument");
  source.fail("there is no field ", excerpt(name), "; the fields are: ", listing(names));
}

PINNJET_API io::Array parse_npy(const Source& source, std::string_view bytes,
                                std::string_view name) {
  source.require(!bytes.starts_with("PK"), "this is a zip archive, such as .npz; unzip it first");
  source.require(bytes.starts_with(npy_signature),
                 "this is not a .npy file: it lacks the signature");
  source.require(bytes.size() >= npy_2_prefix_bytes, "the file ends within its header");
  const int version = static_cast<unsigned char>(bytes[6]);
  source.require(version >= 1 && version <= 3, "the format version is ", version,
                 "; versions 1 to 3 can be read");
  const std::size_t length =
      version == 1 ? load<std::uint16_t>(&bytes[8]) : load<std::uint32_t>(&bytes[8]);
  bytes.remove_prefix(version == 1 ? npy_1_prefix_bytes : npy_2_prefix_bytes);
  source.require(length <= max_npy_header_bytes, "the header has ", length, " bytes; the limit is ",
                 max_npy_header_bytes);
  source.require(length <= bytes.size(), "the file ends within its header");

  const NpyHeader header(source, bytes.substr(0, length));
  bytes.remove_prefix(length);
  const NpyField& field = npy_field(source, header.fields, name);
  const std::vector<Index>& shape = *header.shape;
  source.require(std::ssize(bytes) % header.element_bytes == 0 &&
                     std::ssize(bytes) / header.element_bytes == element_count(shape),
                 "the header promises ", shape_text(shape), " elements of ", header.element_bytes,
                 " bytes, but the file holds ", bytes.size(), " bytes of data");
  return {shape, gather(shape, *header.column_major, [&](Index k) {
            return field.decoder(source, &bytes[k * header.element_bytes + field.offset],
                                 field.type[0] == '>');
          })};
}

}  // namespace detail::formats

namespace io {

PINNJET_API Array read_npy(const std::filesystem::path& path, std::string_view field) {
  return detail::formats::parse_npy({path.string()}, detail::formats::read_file(path), field);
}

PINNJET_API void write_npy(const std::filesystem::path& path, const Array& array) {
  detail::formats::require_filled("write_npy: the array", array.shape, std::ssize(array.values));
  std::string header = "{'descr': '<f8', 'fortran_order': False, 'shape': (";
  for (const Index extent : array.shape) header += detail::text(extent, ", ");
  header += ")}";
  constexpr Index alignment = 64;  // of the data, as the format asks
  constexpr Index around = detail::formats::npy_1_prefix_bytes + 1;  // with the newline
  header.resize(detail::round_up(std::ssize(header) + around, alignment) - around, ' ');
  header += '\n';

  detail::formats::AtomicFile file(path);
  file.write(detail::formats::npy_signature);
  file.write({"\1\0", 2});
  file.write_value(static_cast<std::uint16_t>(header.size()));
  file.write(header);
  file.write_values(array.values);
  file.commit();
}

}  // namespace io
}  // namespace pinnjet
