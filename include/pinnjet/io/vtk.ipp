// The definitions for vtk.hpp.
#pragma once

#include <pinnjet/io/vtk.hpp>
#include <pinnjet/io/vtk_writer.hpp>

#include <nlohmann/json.hpp>

#include <iomanip>

namespace pinnjet {
namespace io {

PINNJET_API void write_vtk(const std::filesystem::path& path, const Matrix& coordinates,
                           const std::vector<VtkField>& fields) {
  const Index count = coordinates.rows(), d = coordinates.cols();
  detail::geo::require_finite_entries("write_vtk: the coordinates", coordinates);
  detail::formats::VtkWriter vtk(path, static_cast<int>(d), count, "UNSTRUCTURED_GRID");
  vtk.points(coordinates);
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

namespace pinnjet::detail::formats {

PINNJET_COLD PINNJET_API void write_series(
    const std::filesystem::path& path, const std::vector<double>& times,
    const std::function<void(double)>& check,
    const std::function<void(const std::filesystem::path&, double)>& write) {
  require(path.extension() == ".series" && path.stem().extension() == ".vtk",
          "write_vtk_series: the path is '", path.string(),
          "'; ParaView needs it to end in .vtk.series");
  require(!times.empty(), "write_vtk_series: there are no times");
  const auto name = [&](std::size_t k) {
    return text(path.stem().stem().string(), ".", k, ".vtk");
  };
  nlohmann::json list{{"file-series-version", "1.0"}};
  for (std::size_t k = 0; k < times.size(); ++k) {
    require(is_finite(times[k]) && (k == 0 || times[k] > times[k - 1]), "write_vtk_series: time ",
            k, " is ", times[k], "; the times must be finite, and rise");
    check(times[k]);
    list["files"].push_back({{"name", name(k)}, {"time", times[k]}});
  }
  AtomicFile file(path);
  try {
    file.write(list.dump(1) + "\n");
  } catch (const nlohmann::json::type_error&) {
    fail("write_vtk_series: the name of the file is not UTF-8, which ParaView's list must be");
  }
  for (std::size_t k = 0; k < times.size(); ++k) write(path.parent_path() / name(k), times[k]);
  file.commit();
}

}  // namespace pinnjet::detail::formats
