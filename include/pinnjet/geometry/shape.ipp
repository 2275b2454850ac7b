// The definitions for shape.hpp.
#pragma once

#include <pinnjet/geometry/shape.hpp>

namespace pinnjet {
namespace detail::geo {

PINNJET_API Solid::Solid(std::vector<double> lower, std::vector<double> upper)
    : min(std::move(lower)),
      max(std::move(upper)),
      inside{static_cast<int>(min.size()), false, {}},
      surface{static_cast<int>(min.size()), true, {}} {}

PINNJET_COLD PINNJET_API std::shared_ptr<const Solid> finished(Solid solid) {
  solid.inside.outline =
      solid.is_cloud
          ? nullptr
          : std::make_shared<const Outline>(Outline{solid.min, solid.max, solid.contains,
                                                    solid.surface.patches, solid.csg, solid.parts});
  return std::make_shared<const Solid>(std::move(solid));
}

PINNJET_API Patch box_patch(const std::vector<double>& min, const std::vector<double>& max,
                            int axis, int side) {
  const int d = static_cast<int>(min.size());
  double extent = 1;
  for (int j = 0; j < d; ++j) extent *= j == axis ? 1 : max[j] - min[j];
  Patch patch(d - (side != 0), extent, [=](const double* u, double* x, double* normal) {
    for (int j = 0; j < d; ++j) x[j] = between(min[j], max[j], j == axis ? side > 0 : *u++);
    if (side != 0) normal[axis] = side;
    return true;
  });
  patch.is_box = true;
  return patch;
}

PINNJET_API Solid box(const std::vector<double>& min, const std::vector<double>& max) {
  require(!min.empty() && min.size() == max.size(), "Box: the corners have ", min.size(), " and ",
          max.size(), " coordinates; they need the same number, at least 1");
  constexpr std::size_t most_axes = 2000;  // each face keeps both corners
  require(min.size() <= most_axes, "Box: it has ", min.size(), " axes, and the limit is ",
          most_axes, "; draw its points with distribution(...)");
  Solid solid(min, max);
  for (int axis = 0; axis < solid.inside.dimension; ++axis) {
    require(
        is_finite(max[axis] - min[axis]) && min[axis] < max[axis], "Box: axis ", axis,
        " runs from ", min[axis], " to ", max[axis],
        "; both must be finite and the first smaller. A box is Box(lower corner, upper corner)");
    for (const int side : {-1, 1}) solid.surface.patches.push_back(box_patch(min, max, axis, side));
  }
  solid.inside.patches.push_back(box_patch(min, max));
  if (Patch& whole = solid.inside.patches[0]; min.size() > 3 && !is_representable(whole.extent)) {
    whole.extent = 1;
    whole.counted = true;
    for (std::size_t face = 0; face < 2 * min.size(); ++face) {
      solid.surface.patches[face].extent = 1 / (max[face / 2] - min[face / 2]);
      solid.surface.patches[face].counted = true;
    }
  }
  solid.csg = box_csg(min, max);
  solid.contains = [min, max](const double* x) {
    for (std::size_t j = 0; j < min.size(); ++j) {
      if (x[j] < min[j] || x[j] > max[j]) return false;
    }
    return true;
  };
  return solid;
}

}  // namespace detail::geo

PINNJET_API Shape::Shape(detail::geo::Solid solid)
    : solid_(detail::geo::finished(std::move(solid))) {}

PINNJET_API Boundary Shape::boundary() const {
  detail::require(!solid_->surface.patches.empty(),
                  "Shape::boundary: this point cloud was made without boundary points");
  return Boundary(solid_->surface);
}

PINNJET_API Box::Box(const std::vector<double>& lower, const std::vector<double>& upper)
    : Shape(detail::geo::box(lower, upper)) {}

PINNJET_API std::size_t Box::checked(int axis) const {
  detail::require(axis >= 0 && axis < dimension(), "Box: there is no axis ", axis,
                  "; the axes are 0 to ", dimension() - 1);
  return static_cast<std::size_t>(axis);
}

PINNJET_API Boundary Box::face(std::size_t number) const {
  return Boundary({dimension(), true, {solid_of(*this).surface.patches[number]}});
}

}  // namespace pinnjet
