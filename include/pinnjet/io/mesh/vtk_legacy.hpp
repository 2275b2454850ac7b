// Legacy VTK files of an unstructured grid, as text or binary. Up to version 4.2 each cell starts
// with its count of nodes, and from 5.1 there are offsets.
#pragma once

#include <pinnjet/io/array.hpp>
#include <pinnjet/io/mesh/cursor.hpp>
#include <pinnjet/io/mesh/vtk_grid.hpp>

#include <charconv>
#include <map>
#include <string>
#include <string_view>
#include <utility>

namespace pinnjet::detail::formats {

class LegacyVtkReader {
 public:
  LegacyVtkReader(const Source& source, std::string_view bytes)
      : source_(source), cursor_(source, bytes) {}

  VtkGrid read() {
    cursor_.rest_of_line();  // the version
    cursor_.rest_of_line();  // the title
    const std::string encoding = keyword();
    if (encoding != "ascii" && encoding != "binary")
      cursor_.unexpected(encoding, "ASCII or BINARY");
    is_binary_ = encoding == "binary";
    if (const std::string word = keyword(); word != "dataset") cursor_.unexpected(word, "DATASET");
    if (const std::string_view kind = cursor_.word(); lower_case(kind) != "unstructured_grid") {
      cursor_.fail("the data set is ", excerpt(kind), ", and only UNSTRUCTURED_GRID is read; ",
                   "ParaView's filter Append Datasets makes one");
    }
    for (std::string word = keyword(); !word.empty(); word = keyword()) read_section(word);
    return std::move(grid_);
  }

 private:
  /// The next word, after any METADATA, which run to an empty line.
  std::string_view word() {
    std::string_view found = cursor_.word();
    for (; found == "METADATA"; found = cursor_.word()) {
      cursor_.rest_of_line();
      while (!cursor_.rest_of_line().empty()) continue;
    }
    return found;
  }

  std::string keyword() { return lower_case(word()); }
  Index count() { return cursor_.checked(cursor_.written_integer("a count"), "a count"); }

  bool is_next(std::string_view expected) const {
    return lower_case(MeshCursor(cursor_).word()) == expected;
  }

  /// Turns %20 and its like back into bytes.
  static std::string unescaped(std::string_view word) {
    std::string name;
    for (std::size_t k = 0; k < word.size(); ++k) {
      unsigned char byte = word[k];
      if (byte == '%' && k + 2 < word.size()) {
        std::from_chars(word.data() + k + 1, word.data() + k + 3, byte, 16);
        k += 2;
      }
      name += static_cast<char>(byte);
    }
    return name;
  }

  /// The numbers that start on the next line.
  Numbers numbers(Index size, const std::string& type) {
    static const std::map<std::string, std::pair<char, int>> kinds{
        {"float", {'f', 4}},          {"double", {'f', 8}},        {"char", {'i', 1}},
        {"signed_char", {'i', 1}},    {"unsigned_char", {'u', 1}}, {"short", {'i', 2}},
        {"unsigned_short", {'u', 2}}, {"int", {'i', 4}},           {"unsigned_int", {'u', 4}},
        {"long", {'i', 8}},           {"unsigned_long", {'u', 8}}, {"vtkidtype", {'i', 4}},
        {"vtktypeint8", {'i', 1}},    {"vtktypeuint8", {'u', 1}},  {"vtktypeint16", {'i', 2}},
        {"vtktypeuint16", {'u', 2}},  {"vtktypeint32", {'i', 4}},  {"vtktypeuint32", {'u', 4}},
        {"vtktypeint64", {'i', 8}},   {"vtktypeuint64", {'u', 8}}};
    if (!kinds.contains(type)) cursor_.unexpected(type, "a type of number, such as double,");
    const auto [kind, width] = kinds.at(type);
    const Decoder decode = decoder_for(kind, width);
    if (is_binary_) cursor_.rest_of_line();
    Numbers values(cursor_.checked(size, "the size of an array"));
    for (double& value : values) {
      value = is_binary_ ? decode(source_, cursor_.take(width, "a number").data(), true)
                         : cursor_.real("a number");
    }
    return values;
  }

  void read_cells() {
    const Index cells = count(), size = count();
    if (is_next("offsets")) {
      keyword();
      grid_.ends = numbers(cells, keyword());
      if (cells > 0) grid_.ends.erase(grid_.ends.begin());
      if (const std::string word = keyword(); word != "connectivity")
        cursor_.unexpected(word, "CONNECTIVITY");
      grid_.connectivity = numbers(size, keyword());
      return;
    }
    const Numbers all = numbers(size, "int");
    for (auto at = all.begin(); at != all.end(); at += 1 + static_cast<Index>(*at)) {
      if (!is_int(*at) || *at < 0 || *at >= static_cast<double>(all.end() - at))
        cursor_.fail("a cell has ", *at, " nodes, which CELLS cannot hold");
      grid_.connectivity.insert(grid_.connectivity.end(), at + 1, at + 1 + static_cast<Index>(*at));
      grid_.ends.push_back(static_cast<double>(grid_.connectivity.size()));
    }
  }

  void read_array(std::string_view name, Index width, Index rows, const std::string& type) {
    Numbers values = numbers(element_count({width, rows}), type);
    if (is_on_cells_ && width == 1) grid_.cell_arrays[unescaped(name)] = std::move(values);
  }

  void read_section(const std::string& section) {
    if (section == "points") {
      const Index points = count();
      grid_.points = numbers(3 * points, keyword());
    } else if (section == "cells") {
      read_cells();
    } else if (section == "cell_types") {
      grid_.types = numbers(count(), "int");
    } else if (section == "cell_data" || section == "point_data") {
      is_on_cells_ = section == "cell_data";
      rows_ = cursor_.written_integer("a count");
    } else if (section == "field") {
      word();
      for (Index arrays = count(); arrays > 0; --arrays) {
        const std::string_view name = word();
        const Index width = count(), rows = count();
        read_array(name, width, rows, keyword());
      }
    } else if (section == "scalars") {
      const std::string_view name = word();
      const std::string type = keyword();
      const Index width = is_next("lookup_table") ? 1 : count();
      for (int k = 0; k < 2; ++k) word();  // LOOKUP_TABLE and its name
      read_array(name, width, rows_, type);
    } else {
      static const std::map<std::string, int> widths{{"vectors", 3},    {"normals", 3},
                                                     {"tensors", 9},    {"tensors6", 6},
                                                     {"global_ids", 1}, {"pedigree_ids", 1}};
      if (!widths.contains(section)) cursor_.unexpected(section, "a section, such as CELLS,");
      word();
      numbers(element_count({widths.at(section), rows_}), keyword());
    }
  }

  const Source& source_;
  MeshCursor cursor_;
  VtkGrid grid_;
  bool is_binary_ = false, is_on_cells_ = false;
  Index rows_ = 0;  // of the arrays in this section
};

}  // namespace pinnjet::detail::formats
