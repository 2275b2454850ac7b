// The value type of all shapes, and the box.
#pragma once

#include <pinnjet/geometry/boundary.hpp>

#include <cmath>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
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
  Csg::Pointer csg;  ///< null for a point cloud
  std::vector<PartPoint> parts;

  Solid(std::vector<double> lower, std::vector<double> upper);
};

std::shared_ptr<const Solid> finished(Solid solid);

/// Runs from a at u = 0 to exactly b at u = 1, and rounds alike under any compiler flags.
inline double between(double a, double b, double u) { return u < 1 ? std::fma(b - a, u, a) : b; }

/// A box, or with `side` = ∓1 its lower or upper face across `axis`.
Patch box_patch(const std::vector<double>& min, const std::vector<double>& max, int axis = -1,
                int side = 0);

Solid box(const std::vector<double>& min, const std::vector<double>& max);

}  // namespace detail::geo

class Box;

/// A region of space. `Box`, `Ball`, `Polygon` and `PointCloud` are shapes, and so is whatever
/// `|`, `&`, `-` and `product` make of them. A shape never changes, and copying it is cheap.
class Shape {
 public:
  explicit Shape(detail::geo::Solid solid);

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
  Boundary boundary() const;

  friend const detail::geo::Solid& solid_of(const Shape& shape) { return *shape.solid_; }
  friend const detail::geo::Region& region_of(const Shape& shape) { return shape.solid_->inside; }

 private:
  std::shared_ptr<const detail::geo::Solid> solid_;
};

/// An interval, rectangle or box, from its lower and upper corners: `Box({-1, 0}, {1, 1})`.
class Box : public Shape {
 public:
  Box(const std::vector<double>& lower, const std::vector<double>& upper);

  double min(int axis) const { return solid_of(*this).min[checked(axis)]; }
  double max(int axis) const { return solid_of(*this).max[checked(axis)]; }

  /// The face where coordinate `axis` is least. Its normal is −1 along that axis.
  Boundary lower(int axis) const { return face(2 * checked(axis)); }

  /// The face where coordinate `axis` is greatest.
  Boundary upper(int axis) const { return face(2 * checked(axis) + 1); }

  /// Both faces across `axis`.
  Boundary faces(int axis) const { return lower(axis) | upper(axis); }

 private:
  std::size_t checked(int axis) const;

  Boundary face(std::size_t number) const;
};

inline Box Shape::bounds() const { return {solid_->min, solid_->max}; }

}  // namespace pinnjet

#if !defined(PINNJET_COMPILED)
#include <pinnjet/geometry/shape.ipp>
#endif
