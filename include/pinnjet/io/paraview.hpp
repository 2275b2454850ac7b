// A solution for ParaView, with quantities derived from it, on a mesh or on its own boxes.
//
//   const auto flux = equation<Partials<D<x>, D<y>>>([](auto, auto u) {
//     return std::array{-d<x>(u), -d<y>(u)};
//   });
//   io::write_vtk("plate.vtk", field, {{"flux", flux}});
#pragma once

#include <pinnjet/adaptive/field.hpp>
#include <pinnjet/adaptive/space/domain.hpp>
#include <pinnjet/geometry/mesh/cut_boxes.hpp>

#include <pinnjet/io/mesh.hpp>
#include <pinnjet/io/vtk_writer.hpp>
#include <pinnjet/pde/expression.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace pinnjet {
namespace detail {

template <class Model>
concept Predicts = requires(const Model& model, const Points& points) {
  { model.outputs() } -> std::convertible_to<int>;
  { model.predict(points) } -> std::convertible_to<Matrix>;
};

}  // namespace detail

namespace io {

/// A name and an `expression(at, u)`, as `integrate` takes one. It is NaN where it needs an output
/// that is not defined.
template <detail::Predicts Model>
struct Quantity {
  std::string name;
  std::function<Matrix(const Model&, const Points&)> values;

  template <Residual R>
  requires detail::PredictsFor<Model, R> Quantity(const std::string& name, const R& expression)
      : name(name), values([name, expression](const Model& model, const Points& points) {
          return evaluate(name, expression, model, points);
        }) {}

 private:
  template <Residual R>
  static Matrix evaluate(const std::string& name, const R& expression, const Model& model,
                         const Points& points) {
    using Expression = detail::Expression<R>;
    detail::require(model.outputs() == detail::outputs_of<R>, "write_vtk: the solution has ",
                    model.outputs(), " outputs but '", name, "' takes ", detail::outputs_of<R>,
                    "; write equation<Needs, ", model.outputs(), ">(...), or set its `outputs`");
    const auto predicted = model.template predict<typename Expression::P>(points, Compute{});
    Matrix table(points.size(), Index{Expression::count});
    for (Index i = 0; i < points.size(); ++i) {
      const auto found = Expression::at(expression, points, predicted, i);
      for (int j = 0; j < Expression::count; ++j)
        table(i, j) = found ? (*found)[j] : detail::not_a_number;
    }
    return table;
  }
};

struct VtkOptions {
  int divisions = 0;  ///< of each box along each axis; 0 chooses them by the number of boxes
  std::optional<int>
      time{};  ///< its axis, in a series; by default that of the march, or else the last
};

}  // namespace io

namespace detail::formats {

/// By default the boxes share about this many points, which make a file of some tens of megabytes.
/// A file of a series has so many times fewer.
inline constexpr double drawn_points = 250'000, of_series = 8;

/// Fewer steps would hide a box's polynomial, and more than these are finer than a screen shows.
inline constexpr int fewest_divisions = 4, most_divisions = 256;

/// The outputs as "u", or as "u0", "u1" and so on, unless a quantity takes the name.
template <Predicts Model>
std::vector<io::VtkField> fields_at(const Points& points, const Model& model,
                                    const std::vector<io::Quantity<Model>>& quantities) {
  std::vector<io::VtkField> fields;
  const Matrix u = model.predict(points);
  for (Index j = 0; j < u.cols(); ++j) {
    const std::string name = u.cols() == 1 ? "u" : text("u", j);
    const auto takes_name = [&](const io::Quantity<Model>& other) { return other.name == name; };
    if (std::none_of(quantities.begin(), quantities.end(), takes_name))
      fields.push_back({name, u.col(j)});
  }
  for (const io::Quantity<Model>& quantity : quantities)
    fields.push_back({quantity.name, quantity.values(model, points)});
  return fields;
}

using Corners = std::pair<std::vector<double>, std::vector<double>>;

/// A box around a shape.
inline Corners corners_of(const geo::Csg& shape) {
  if (shape.is_primitive()) return {shape.lower, shape.upper};
  auto [lower, upper] = corners_of(*shape.first);
  const auto [low, high] = corners_of(*shape.second);
  for (std::size_t j = 0; j < low.size() && shape.kind != geo::Csg::difference; ++j) {
    if (shape.kind == geo::Csg::product) {
      lower.push_back(low[j]);
      upper.push_back(high[j]);
    } else if (shape.kind == geo::Csg::set_union) {
      std::tie(lower[j], upper[j]) =
          std::pair(std::min(lower[j], low[j]), std::max(upper[j], high[j]));
    } else {
      std::tie(lower[j], upper[j]) =
          std::pair(std::max(lower[j], low[j]), std::min(upper[j], high[j]));
    }
  }
  return {lower, upper};
}

/// A field's boxes and its domain.
struct Drawing {
  std::vector<Corners> boxes;
  Domain domain;

  /// Its section at one time. An instant between two boxes belongs to the earlier.
  Drawing at(int axis, double time) const {
    double first = boxes[0].first[axis], last = first;
    for (const auto& [lower, upper] : boxes)
      std::tie(first, last) = std::pair(std::min(first, lower[axis]), std::max(last, upper[axis]));
    require(std::abs(time - std::clamp(time, first, last)) <= boundary_tolerance * (last - first),
            "write_vtk_series: a time is ", time, ", but the field was solved from ", first, " to ",
            last);
    time = std::clamp(time, first, last);
    Drawing section{{}, domain};
    for (const auto& [lower, upper] : boxes) {
      if (time > upper[axis] || (time <= lower[axis] && lower[axis] > first)) continue;
      Corners& own = section.boxes.emplace_back(lower, upper);
      for (std::vector<double>* corner : {&own.first, &own.second})
        corner->erase(corner->begin() + axis);
    }
    for (geo::Csg::Pointer& shape : section.domain.shapes) {
      const auto own = geo::section_of(shape, axis, time, time);
      require(own.has_value(),
              "write_vtk_series: the domain changes with time; give a mesh to write on");
      shape = own.value_or(nullptr);
    }
    if (!domain.tolerance.empty())
      section.domain.tolerance.erase(section.domain.tolerance.begin() + axis);
    return section;
  }

  /// With no `divisions`, the boxes share about that many points.
  geo::CutBoxes cut(int divisions, double points) const {
    const int d = static_cast<int>(boxes[0].first.size());
    require(d <= 3, "write_vtk: the solution has ", d,
            " coordinates, and a file has at most 3; use write_vtk_series, or write what `predict` "
            "gives on a slice");
    require(divisions >= 0 && std::pow(divisions + 1.0, d) <= max_vtk_points,
            "VtkOptions: divisions is ", divisions,
            "; it must be at least 0, and give a box at most ", max_vtk_points, " points");
    if (divisions == 0) {
      const double share = std::pow(points / static_cast<double>(boxes.size()), 1.0 / d);
      divisions = std::clamp(static_cast<int>(share), fewest_divisions, most_divisions);
    }
    geo::CutBoxes all(d, domain.shapes, domain.tolerance);
    for (const auto& [lower, upper] : boxes) {
      geo::Xyz from{}, to{};
      std::copy(lower.begin(), lower.end(), from.begin());
      std::copy(upper.begin(), upper.end(), to.begin());
      all.add(from, to, divisions);
    }
    require(!all.cells().empty(), "write_vtk: the domain is so thin that it holds no point of ",
            divisions, " divisions of a box; raise VtkOptions::divisions, or give a mesh");
    return all;
  }
};

/// A field that is a network has no boxes, and is drawn in one around its domain.
inline Drawing drawing_of(const AdaptiveField& field) {
  const int d = field.inputs();
  const Matrix table = field.boxes();
  Drawing drawing{std::vector<Corners>(table.rows()),
                  domain_of(field) ? *domain_of(field) : Domain{}};
  for (Index k = 0; k < table.rows(); ++k) {
    for (int j = 0; j < d; ++j) {
      drawing.boxes[k].first.push_back(table(k, j));
      drawing.boxes[k].second.push_back(table(k, d + j));
    }
  }
  if (!drawing.boxes.empty()) return drawing;
  const std::vector<geo::Csg::Pointer>& shapes = drawing.domain.shapes;
  require(!shapes.empty(),
          "write_vtk: the solution has neither boxes nor a domain; give a mesh to write it on");
  geo::Csg::Pointer all = shapes[0];
  for (const auto& shape : shapes) all = geo::combined(geo::Csg::set_union, all, shape);
  drawing.boxes.push_back(corners_of(*all));
  return drawing;
}

}  // namespace detail::formats

namespace io {

/// The outputs of a network or an `AdaptiveField`, and the quantities, on a mesh's own elements.
template <detail::Predicts Model>
void write_vtk(const std::filesystem::path& path, const Mesh& mesh, const Model& model,
               const std::vector<Quantity<std::type_identity_t<Model>>>& quantities = {}) {
  write_vtk(path, mesh, detail::formats::fields_at(Points(mesh.nodes()), model, quantities));
}

/// The same on the field's own boxes, divided and cut to its domain. The cell array "box" holds
/// their rows in `field.boxes()`.
inline void write_vtk(const std::filesystem::path& path, const AdaptiveField& field,
                      const std::vector<Quantity<AdaptiveField>>& quantities = {},
                      const VtkOptions& options = {}) {
  using namespace detail::formats;
  const detail::geo::CutBoxes cut = drawing_of(field).cut(options.divisions, drawn_points);
  const Points points(cut.nodes());
  write_cells(path, points.coordinates, cut.cells(), "box", cut.boxes(),
              fields_at(points, field, quantities));
}

}  // namespace io
}  // namespace pinnjet
