// A solution in space and time for ParaView, as a file for each instant and a list of them.
//
//   io::write_vtk_series("flow.vtk.series", field, {0, 0.5, 1});
#pragma once

#include <pinnjet/io/paraview.hpp>

#include <filesystem>
#include <vector>

namespace pinnjet {
namespace detail::formats {

/// Points of space at one instant, which is coordinate `axis`.
inline Points at_instant(const Matrix& places, int axis, double time) {
  Matrix all(places.rows(), places.cols() + 1);
  for (Index a = 0; a < all.cols(); ++a) {
    for (Index i = 0; i < all.rows(); ++i)
      all(i, a) = a == axis ? time : places(i, a < axis ? a : a - 1);
  }
  return Points(all);
}

inline int checked_time_axis(int inputs, int usual, const io::VtkOptions& options) {
  require(inputs >= 2 && inputs <= 4, "write_vtk_series: the solution has ", inputs,
          " coordinates; it must have 2 to 4, with time among them");
  const int axis = options.time.value_or(usual);
  require(axis >= 0 && axis < inputs, "VtkOptions: time is ", axis, "; it must be one of the ",
          inputs, " axes");
  return axis;
}

}  // namespace detail::formats

namespace io {

/// The outputs and the quantities at each of some `times`, on a mesh of space. For
/// `flow.vtk.series` it writes `flow.0.vtk`, `flow.1.vtk` and so on beside that. ParaView opens the
/// first.
template <detail::Predicts Model>
void write_vtk_series(const std::filesystem::path& path, const Mesh& mesh, const Model& model,
                      const std::vector<double>& times,
                      const std::vector<Quantity<std::type_identity_t<Model>>>& quantities = {},
                      const VtkOptions& options = {}) {
  using namespace detail::formats;
  int usual = mesh.dimension();
  if constexpr (requires { time_of(model); }) usual = time_of(model);
  const int axis = checked_time_axis(mesh.dimension() + 1, usual, options);
  write_series(
      path, times,
      [&](double time) { (void)model.predict(at_instant(mesh.nodes().topRows(1), axis, time)); },
      [&](const std::filesystem::path& file, double time) {
        write_vtk(file, mesh, fields_at(at_instant(mesh.nodes(), axis, time), model, quantities));
      });
}

/// The same on the boxes that the field has at each time, divided and cut to its domain.
inline void write_vtk_series(const std::filesystem::path& path, const AdaptiveField& field,
                             const std::vector<double>& times,
                             const std::vector<Quantity<AdaptiveField>>& quantities = {},
                             const VtkOptions& options = {}) {
  using namespace detail::formats;
  const int axis = checked_time_axis(field.inputs(), time_of(field), options);
  const Drawing whole = drawing_of(field);
  write_series(
      path, times, [&](double time) { (void)whole.at(axis, time); },
      [&](const std::filesystem::path& file, double time) {
        const detail::geo::CutBoxes cut =
            whole.at(axis, time).cut(options.divisions, drawn_points / of_series);
        const Matrix nodes = cut.nodes();
        write_cells(file, nodes, cut.cells(), "box", cut.boxes(),
                    fields_at(at_instant(nodes, axis, time), field, quantities));
      });
}

}  // namespace io
}  // namespace pinnjet
