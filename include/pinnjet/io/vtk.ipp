// The definitions for vtk.hpp.
#pragma once

#include <pinnjet/io/vtk.hpp>

#include <iomanip>
#include <set>

namespace pinnjet {
namespace detail::formats {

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

}  // namespace detail::formats

namespace io {

PINNJET_API void write_vtk(const std::filesystem::path& path, const Matrix& coordinates,
                           const std::vector<VtkField>& fields) {
  const Index count = coordinates.rows(), d = coordinates.cols();
  detail::geo::require_finite_entries("write_vtk: the coordinates", coordinates);
  detail::formats::VtkWriter vtk(path, static_cast<int>(d), count, "UNSTRUCTURED_GRID");
  vtk.line("POINTS ", count, " double");
  vtk.block<double>(3, [&](Index i, Index j) { return j < d ? coordinates(i, j) : 0; });
  vtk.line("CELLS ", count, " ", 2 * count);  // each point is a cell of one vertex, to be visible
  vtk.block<std::int32_t>(2, [](Index i, Index j) { return j == 0 ? 1 : static_cast<int>(i); });
  vtk.line("CELL_TYPES ", count);
  vtk.block<std::int32_t>(1, [](Index, Index) { return 1; });
  vtk.finish(fields, [](Index i) { return i; });
}

PINNJET_API void write_vtk(const std::filesystem::path& path, const Box& box,
                           const std::vector<Index>& counts, const std::vector<VtkField>& fields) {
  const int d = box.dimension();
  detail::require(std::ssize(counts) == d, "write_vtk: there are ", counts.size(),
                  " counts but the box has ", d, " axes; give one for each");
  for (const Index n : counts) detail::require_at_least("write_vtk: an axis's count", n, 2);
  detail::formats::VtkWriter vtk(path, d, detail::formats::element_count(counts),
                                 "STRUCTURED_POINTS");
  std::vector<Index> n = counts;
  n.resize(3, 1);
  const auto origin = [&](int j) { return j < d ? box.min(j) : 0; };
  const auto step = [&](int j) {
    return j < d ? (box.max(j) - box.min(j)) / static_cast<double>(n[j] - 1) : 1;
  };
  const auto all_digits = std::setprecision(17);
  vtk.line("DIMENSIONS ", n[0], " ", n[1], " ", n[2]);
  vtk.line(all_digits, "ORIGIN ", origin(0), " ", origin(1), " ", origin(2));
  vtk.line(all_digits, "SPACING ", step(0), " ", step(1), " ", step(2));
  vtk.finish(fields, [&](Index i) {  // in VTK the first axis is fastest
    return (i % n[0] * n[1] + i / n[0] % n[1]) * n[2] + i / (n[0] * n[1]);
  });
}

}  // namespace io
}  // namespace pinnjet
