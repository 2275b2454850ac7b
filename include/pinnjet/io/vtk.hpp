// Points and grids with fields on them, as legacy binary VTK files, which ParaView opens.
#pragma once

#include <pinnjet/geometry/shape.hpp>
#include <pinnjet/io/characters.hpp>
#include <pinnjet/io/file.hpp>

#include <concepts>
#include <functional>
#include <string>
#include <vector>

namespace pinnjet {
namespace io {

/// One row for each point. One column is a scalar; two or three are a vector.
struct VtkField {
  std::string name = {};
  Matrix values = {};
};

/// Scattered points of 1 to 3 coordinates, one a row.
void write_vtk(const std::filesystem::path& path, const Matrix& coordinates,
               const std::vector<VtkField>& fields = {});

/// The same for `Points`. Their normals, if any, become the field "normal".
template <std::same_as<Points> P>  // a template, so that a matrix expression is not ambiguous
void write_vtk(const std::filesystem::path& path, const P& points,
               std::vector<VtkField> fields = {}) {
  if (points.normals.size() > 0) fields.push_back({"normal", points.normals});
  write_vtk(path, points.coordinates, fields);
}

/// Fields on the points of `grid(box, counts)`, in that sampler's order.
void write_vtk(const std::filesystem::path& path, const Box& box, const std::vector<Index>& counts,
               const std::vector<VtkField>& fields);

}  // namespace io

namespace detail::formats {

/// Checks every time, writes a file for each, and then ParaView's list of them.
void write_series(const std::filesystem::path& path, const std::vector<double>& times,
                  const std::function<void(double)>& check,
                  const std::function<void(const std::filesystem::path&, double)>& write);

}  // namespace detail::formats
}  // namespace pinnjet

#if !defined(PINNJET_COMPILED)
#include <pinnjet/io/vtk.ipp>
#endif
