// VTK's XML files of an unstructured grid, through pugixml and zlib.
//
// An array is text, or bytes that stand in its element or after the XML. Bytes start with their
// count. Compressed ones start with the number of blocks, the size of a block, that of the last
// block, and the compressed size of each.
#pragma once

#include <pinnjet/io/array.hpp>
#include <pinnjet/io/mesh/cursor.hpp>
#include <pinnjet/io/mesh/vtk_grid.hpp>

#include <zlib.h>
#include <pugixml.hpp>

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pinnjet::detail::formats {

/// Bytes that are raw or in base64. VTK may pad a header's base64, and go on with the data's.
class EncodedBytes {
 public:
  EncodedBytes(const Source& source, std::string_view stored, bool is_base64)
      : source_(source), stored_(stored), is_base64_(is_base64) {}

  std::string take(std::size_t size) {
    constexpr std::string_view alphabet =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::string bytes;
    if (!is_base64_) {
      bytes = stored_.substr(0, size);
      stored_.remove_prefix(bytes.size());
    }
    for (; bytes.size() < size && !stored_.empty(); stored_.remove_prefix(1)) {
      const std::size_t digit = alphabet.find(stored_[0]);
      if (digit == alphabet.npos) {
        source_.require(is_one_of(stored_[0], "= \t\r\n"), "its base64 is damaged or cut short");
        if (stored_[0] == '=') spare_ = 0;
        continue;
      }
      bits_ = bits_ << 6 | static_cast<unsigned>(digit);
      if ((spare_ += 6) >= 8) bytes += static_cast<char>(bits_ >> (spare_ -= 8) & 0xff);
    }
    source_.require(bytes.size() == size, "its data are cut short");
    return bytes;
  }

 private:
  const Source& source_;
  std::string_view stored_;
  bool is_base64_;
  unsigned bits_ = 0, spare_ = 0;  // the last `spare_` of the bits start the next byte
};

class VtuReader {
 public:
  VtuReader(const Source& source, std::string_view bytes) : source_(source) {
    // Appended bytes are not XML, so the parser gets the file without them.
    std::string xml(bytes.substr(0, bytes.find('_', bytes.find("<AppendedData"))));
    if (xml.size() < bytes.size()) {
      appended_ = bytes.substr(xml.size() + 1);
      xml += "</AppendedData></VTKFile>";
    }
    const pugi::xml_parse_result parsed =
        document_.load_buffer(xml.data(), xml.size(), pugi::parse_default, pugi::encoding_utf8);
    source.require(parsed.status == pugi::status_ok, "the XML is damaged or cut short at byte ",
                   parsed.offset, ": ", parsed.description());
    root_ = document_.child("VTKFile");
    is_big_endian_ = attribute(root_, "byte_order") == "BigEndian";
  }

  VtkGrid read() const {
    const std::string_view kind = attribute(root_, "type");
    source_.require(kind == "UnstructuredGrid", "the file holds VTK's ", excerpt(kind),
                    ", and only an UnstructuredGrid is read; in ParaView, apply Merge Blocks or "
                    "Append Datasets, and save a .vtu file");
    VtkGrid grid;
    for (const pugi::xml_node piece : root_.child("UnstructuredGrid").children("Piece"))
      add_piece(piece, grid);
    return grid;
  }

 private:
  /// Deflate cannot shrink data by more than this factor.
  static constexpr std::size_t max_expansion = 1032;

  static std::string_view attribute(pugi::xml_node node, const char* name) {
    return node.attribute(name).value();
  }

  void add_piece(pugi::xml_node piece, VtkGrid& grid) const {
    const auto append = [](Numbers& all, const Numbers& more, std::size_t shift = 0) {
      for (const double x : more) all.push_back(x + static_cast<double>(shift));
    };
    const auto of_cells = [&](const char* name) {
      return numbers(piece.child("Cells").find_child_by_attribute("DataArray", "Name", name), name);
    };
    const std::size_t cells = piece.attribute("NumberOfCells").as_ullong();
    const std::size_t count = piece.attribute("NumberOfPoints").as_ullong();
    if (cells == 0) return;
    const Numbers points = numbers(piece.child("Points").child("DataArray"), "Points");
    const Numbers types = of_cells("types");
    source_.require(points.size() % 3 == 0 && points.size() / 3 == count && types.size() == cells,
                    "a piece states ", count, " points and ", cells, " cells, but has ",
                    points.size(), " coordinates and ", types.size(), " types of cell");
    append(grid.ends, of_cells("offsets"), grid.connectivity.size());
    append(grid.connectivity, of_cells("connectivity"), grid.points.size() / 3);
    append(grid.points, points);
    append(grid.types, types);
    for (const pugi::xml_node array : piece.child("CellData").children("DataArray")) {
      const std::string name(attribute(array, "Name"));
      if (array.attribute("NumberOfComponents").as_int(1) == 1 &&
          decoder_of(array).first != nullptr)
        append(grid.cell_arrays[name], numbers(array, name));
    }
  }

  /// With the size of a number. It is null for other types, such as strings.
  static std::pair<Decoder, std::size_t> decoder_of(pugi::xml_node array) {
    for (const std::string kind : {"Float", "Int", "UInt"}) {
      for (const int size : {1, 2, 4, 8}) {
        if (attribute(array, "type") == kind + std::to_string(8 * size))
          return {decoder_for(lower_case(kind)[0], size), size};
      }
    }
    return {};
  }

  Numbers numbers(pugi::xml_node array, std::string_view name) const {
    const Source source{text(source_.name, ", array ", excerpt(name))};
    source.require(!array.empty(), "it is missing");
    const std::string_view format = attribute(array, "format");
    Numbers values;
    if (format == "ascii") {
      for (const std::string_view word : words(array.child_value(), " \t\r\n")) {
        const std::optional<double> value = to_number(word);
        if (!value) source.fail("expected a number but found ", excerpt(word));
        values.push_back(*value);
      }
      return values;
    }
    source.require(format == "binary" || format == "appended", "its format is ", excerpt(format),
                   "; it must be ascii, binary or appended");
    const auto [decode, size] = decoder_of(array);
    source.require(decode != nullptr, "its type ", excerpt(attribute(array, "type")),
                   " is not one of numbers");
    const auto offset =
        std::min<std::size_t>(array.attribute("offset").as_ullong(), appended_.size());
    const bool is_raw = attribute(root_.child("AppendedData"), "encoding") == "raw";
    const std::string bytes = unpacked(
        source, format == "binary" ? EncodedBytes(source, array.child_value(), true)
                                   : EncodedBytes(source, appended_.substr(offset), !is_raw));
    for (std::size_t at = 0; at + size <= bytes.size(); at += size)
      values.push_back(decode(source, bytes.data() + at, is_big_endian_));
    return values;
  }

  std::string unpacked(const Source& source, EncodedBytes stored) const {
    const auto count = [&]() -> std::size_t {
      return attribute(root_, "header_type") == "UInt64"
                 ? load<std::uint64_t>(stored.take(8).data(), is_big_endian_)
                 : load<std::uint32_t>(stored.take(4).data(), is_big_endian_);
    };
    const std::string_view compressor = attribute(root_, "compressor");
    if (compressor.empty()) return stored.take(count());
    source_.require(compressor == "vtkZLibDataCompressor", "the data are compressed by ",
                    excerpt(compressor), "; save the file with zlib, or without compression");
    const std::size_t blocks = count(), full = count(), last = count();
    std::vector<std::size_t> sizes;
    while (sizes.size() < blocks) sizes.push_back(count());
    std::string bytes;
    for (std::size_t k = 0; k < blocks; ++k) {
      const std::string block = stored.take(sizes[k]);
      const std::size_t size = k + 1 == blocks && last > 0 ? last : full, start = bytes.size();
      source.require(size <= max_expansion * block.size(), "its header is damaged");
      source.require(start + size <= max_file_bytes, "it expands beyond the limit of ",
                     max_file_bytes >> 30, " GiB");
      bytes.resize(start + size);
      uLongf found = size;
      const int status = ::uncompress(reinterpret_cast<Bytef*>(bytes.data() + start), &found,
                                      reinterpret_cast<const Bytef*>(block.data()), block.size());
      source.require(status == Z_OK && found == size,
                     "its compressed data are invalid or do not match their checksum");
    }
    return bytes;
  }

  const Source& source_;
  pugi::xml_document document_;
  pugi::xml_node root_;
  std::string_view appended_;
  bool is_big_endian_ = false;
};

}  // namespace pinnjet::detail::formats
