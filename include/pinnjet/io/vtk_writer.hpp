// The sections of a legacy binary VTK file.
#pragma once

#include <pinnjet/geometry/mesh/elements.hpp>
#include <pinnjet/io/vtk.hpp>

#include <cstdint>
#include <functional>
#include <limits>
#include <set>
#include <string>
#include <vector>

namespace pinnjet::detail::formats {

/// The format counts in 32 bits, and lists two numbers for each point's cell.
inline constexpr Index max_vtk_points = std::numeric_limits<std::int32_t>::max() / 2;

/// A name as one word. VTK's reader turns %20 and its like back into bytes.
inline std::string vtk_name(const std::string& name) {
  constexpr const char* hex = "0123456789ABCDEF";
  // The reader takes these for its own keywords, unless their first letter is escaped.
  const bool is_keyword = name == "NULL_ARRAY" || lower_case(name).starts_with("metadata");
  std::string word;
  for (const char c : name) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_plain =
        byte > ' ' && byte <= '~' && c != '%' && c != '"' && !(is_keyword && word.empty());
    word += is_plain ? std::string{c} : std::string{'%', hex[byte >> 4], hex[byte & 15]};
  }
  require(!name.empty() && word.size() < 256 && name.find('\0') == name.npos,
          "write_vtk: the field name ", excerpt(name), " takes ", word.size(),
          " bytes in the file; it must take 1 to 255, and hold no zero byte");
  return word;
}

class VtkWriter {
 public:
  VtkWriter(const Path& path, int dimension, Index count, const char* dataset)
      : file_(path), count_(count) {
    require(path.extension() == ".vtk", "write_vtk: the path is '", path.string(),
            "'; ParaView needs it to end in .vtk");
    require(dimension >= 1 && dimension <= 3, "write_vtk: the points have ", dimension,
            " coordinates; they must have 1 to 3");
    require(count >= 1 && count <= max_vtk_points, "write_vtk: the number of points must be 1 to ",
            max_vtk_points);
    line("# vtk DataFile Version 4.2\npinnjet\nBINARY\nDATASET ", dataset);
  }

  template <class... Parts>
  void line(const Parts&... parts) {
    file_.write(text(parts..., "\n"));
  }

  /// A block of `width` numbers for each point.
  template <class T>
  void block(Index width, const std::function<T(Index point, Index component)>& entry) {
    for (Index i = 0; i < count_; ++i) {
      for (Index j = 0; j < width; ++j) file_.write_value(entry(i, j), /*big_endian=*/true);
    }
    line();
  }

  void number(Index value) {
    file_.write_value(static_cast<std::int32_t>(value), /*big_endian=*/true);
  }

  void points(const Matrix& coordinates) {
    line("POINTS ", count_, " double");
    block<double>(3,
                  [&](Index i, Index j) { return j < coordinates.cols() ? coordinates(i, j) : 0; });
  }

  /// Writes the fields, whose `row(i)` belongs to the file's i-th point, and ends the file.
  void finish(const std::vector<io::VtkField>& fields, const std::function<Index(Index)>& row) {
    if (!fields.empty()) line("POINT_DATA ", count_, "\nFIELD fields ", fields.size());
    std::set<std::string> names;
    for (const io::VtkField& field : fields) {
      const Matrix& values = field.values;
      require(names.insert(field.name).second, "write_vtk: two fields are named ",
              excerpt(field.name));
      require(values.rows() == count_ && values.cols() > 0, "write_vtk: the field ",
              excerpt(field.name), " is ", values.rows(), " x ", values.cols(),
              "; it needs one row for each of the ", count_, " points");
      const Index width = values.cols() == 2 ? 3 : values.cols();  // VTK's vectors have 3 entries
      line(vtk_name(field.name), " ", width, " ", count_, " double");
      block<double>(width,
                    [&](Index i, Index j) { return j < values.cols() ? values(row(i), j) : 0; });
    }
    file_.commit();
  }

 private:
  AtomicFile file_;
  Index count_;
};

/// Cells, with a whole number for each under the name `label`, and fields on their nodes.
inline void write_cells(const Path& path, const Matrix& nodes, const geo::Elements& cells,
                        const char* label, const std::vector<int>& numbers,
                        const std::vector<io::VtkField>& fields) {
  // VTK's pyramid has no node in the middle of its base.
  const auto type_of = [&](Index k) { return cells[k].type - (cells[k].type->vtk == 0 ? 1 : 0); };
  VtkWriter vtk(path, static_cast<int>(nodes.cols()), nodes.rows(), "UNSTRUCTURED_GRID");
  vtk.points(nodes);
  Index entries = 0;
  for (Index k = 0; k < cells.size(); ++k) entries += 1 + type_of(k)->nodes;
  require(entries <= 2 * max_vtk_points, "write_vtk: ", cells.size(),
          " cells are more than the format can count");
  vtk.line("CELLS ", cells.size(), " ", entries);
  for (Index k = 0; k < cells.size(); ++k) {
    vtk.number(type_of(k)->nodes);
    for (const int node : cells[k].nodes.first(type_of(k)->nodes)) vtk.number(node);
  }
  vtk.line("\nCELL_TYPES ", cells.size());
  for (Index k = 0; k < cells.size(); ++k) vtk.number(type_of(k)->vtk);
  vtk.line("\nCELL_DATA ", cells.size(), "\nFIELD labels 1\n", label, " 1 ", cells.size(), " int");
  for (const int number : numbers) vtk.number(number);
  vtk.line();
  vtk.finish(fields, [](Index i) { return i; });
}

}  // namespace pinnjet::detail::formats
