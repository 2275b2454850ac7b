// The value type of all shapes, and the box.
#pragma once

#include <pinnjet/geometry/boundary.hpp>

#include <cmath>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace pinnjet {
namespace detail::geo {

/// All that is known of a shape.
struct Solid {
  std::vector<double> min, max;  ///< the corners of a box around it
  std::function<bool(const double*)> contains;
  Region inside, surface;
  bool is_cloud = false;
  std::vector<double> center;  ///< of a ball; otherwise empty
  double radius = 0;

  Solid(std::vector<double> lower, std::vector<double> upper)
      : min(std::move(lower)),
        max(std::move(upper)),
        inside{static_cast<int>(min.size()), false, {}},
        surface{static_cast<int>(min.size()), true, {}} {}
};

PINNJET_COLD inline std::shared_ptr<const Solid> finished(Solid solid) {
  solid.inside.outline = solid.is_cloud
                             ? nullptr
                             : std::make_shared<const Outline>(Outline{
                                   solid.min, solid.max, solid.contains, solid.surface.patches});
  return std::make_shared<const Solid>(std::move(solid));
}

/// Runs from a at u = 0 to exactly b at u = 1, and rounds alike under any compiler flags.
inline double between(double a, double b, double u) { return u < 1 ? std::fma(b - a, u, a) : b; }

/// A box, or with `side` = ∓1 its lower or upper face across `axis`.
inline Patch box_patch(const std::vector<double>& min, const std::vector<double>& max,
                       int axis = -1, int side = 0) {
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

inline Solid box(const std::vector<double>& min, const std::vector<double>& max) {
  require(!min.empty() && min.size() == max.size(), "Box: the corners have ", min.size(), " and ",
          max.size(), " coordinates; they need the same number, at least 1");
  Solid solid(min, max);
  for (int axis = 0; axis < solid.inside.dimension; ++axis) {
    require(
        is_finite(max[axis] - min[axis]) && min[axis] < max[axis], "Box: axis ", axis,
        " runs from ", min[axis], " to ", max[axis],
        "; both must be finite and the first smaller. A box is Box(lower corner, upper corner)");
    for (const int side : {-1, 1}) solid.surface.patches.push_back(box_patch(min, max, axis, side));
  }
  solid.inside.patches.push_back(box_patch(min, max));
  solid.contains = [min, max](const double* x) {
    for (std::size_t j = 0; j < min.size(); ++j) {
      if (x[j] < min[j] || x[j] > max[j]) return false;
    }
    return true;
  };
  return solid;
}

}  // namespace detail::geo

class Box;

/// A region of space. `Box`, `Ball`, `Polygon` and `PointCloud` are shapes, and so is whatever
/// `|`, `&`, `-` and `product` make of them. A shape never changes, and copying it is cheap.
class Shape {
 public:
  explicit Shape(detail::geo::Solid solid) : solid_(detail::geo::finished(std::move(solid))) {}

  int dimension() const { return solid_->inside.dimension; }

  /// A box around the shape; after `&` or `-`, not always the smallest.
  Box bounds() const;

  /// Length, area or volume. After a set operation it is a repeatable quasi-Monte-Carlo estimate.
  double measure() const { return detail::geo::measure_of(solid_->inside); }

  /// A box contains its faces. On other boundaries, rounding decides.
  bool contains(std::span<const double> point) const {
    detail::require(std::ssize(point) == dimension(), "Shape::contains: the point has ",
                    point.size(), " coordinates but the shape has ", dimension());
    return std::all_of(point.begin(), point.end(), [](double x) { return detail::is_finite(x); }) &&
           solid_->contains(point.data());
  }

  bool contains(std::initializer_list<double> point) const {
    return contains(std::span(point.begin(), point.size()));
  }

  bool contains(Point point) const {
    std::vector<double> x(point.dimension());
    for (int axis = 0; axis < point.dimension(); ++axis) x[axis] = point[axis];
    return contains(x);
  }

  /// The whole surface. For a product with time, that includes the first and last instants.
  Boundary boundary() const {
    detail::require(!solid_->surface.patches.empty(),
                    "Shape::boundary: this point cloud was made without boundary points");
    return Boundary(solid_->surface);
  }

  friend const detail::geo::Solid& solid_of(const Shape& shape) { return *shape.solid_; }
  friend const detail::geo::Region& region_of(const Shape& shape) { return shape.solid_->inside; }

 private:
  std::shared_ptr<const detail::geo::Solid> solid_;
};

/// An interval, rectangle or box, from its lower and upper corners: `Box({-1, 0}, {1, 1})`.
class Box : public Shape {
 public:
  Box(const std::vector<double>& lower, const std::vector<double>& upper)
      : Shape(detail::geo::box(lower, upper)) {}

  double min(int axis) const { return solid_of(*this).min[checked(axis)]; }
  double max(int axis) const { return solid_of(*this).max[checked(axis)]; }

  /// The face where coordinate `axis` is least. Its normal is −1 along that axis.
  Boundary lower(int axis) const { return face(2 * checked(axis)); }

  /// The face where coordinate `axis` is greatest.
  Boundary upper(int axis) const { return face(2 * checked(axis) + 1); }

  /// Both faces across `axis`.
  Boundary faces(int axis) const { return lower(axis) | upper(axis); }

 private:
  std::size_t checked(int axis) const {
    detail::require(axis >= 0 && axis < dimension(), "Box: there is no axis ", axis,
                    "; the axes are 0 to ", dimension() - 1);
    return static_cast<std::size_t>(axis);
  }

  Boundary face(std::size_t number) const {
    return Boundary({dimension(), true, {solid_of(*this).surface.patches[number]}});
  }
};

inline Box Shape::bounds() const { return {solid_->min, solid_->max}; }

}  // namespace pinnjet
