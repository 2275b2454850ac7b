// Whether a point belongs to a shape, given that its coordinates are rounded.
//
// A point within a tolerance of the surface belongs, and is moved onto it. For a primitive that is
// a matter of distance, so the sharpest corner of a mesh belongs. But where the surfaces of two
// operands meet, the shape may have no interior nearby, as along the edge that a notch takes from a
// plate. Then only the point's neighbourhood tells.
#pragma once

#include <pinnjet/core/random.hpp>
#include <pinnjet/geometry/mesh/enclosure.hpp>

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

namespace pinnjet::detail::geo {

/// The point of a facet that is nearest the origin.
inline Xyz nearest_on(const std::array<Xyz, 3>& corners, int count) {
  const auto along = [](const Xyz& from, double t, const Xyz& step) {
    return Xyz{from[0] + t * step[0], from[1] + t * step[1], from[2] + t * step[2]};
  };
  if (count == 3) {  // the foot of the perpendicular, if the triangle holds it
    const Xyz a = difference(corners[1], corners[0]), b = difference(corners[2], corners[0]);
    const Xyz n = cross(a, b);
    const double s = inner(cross(b, corners[0]), n), t = inner(cross(corners[0], a), n);
    if (const double whole = inner(n, n); s > 0 && t > 0 && s + t < whole) {
      return along({}, inner(corners[0], n) / whole, n);
    }
  }
  Xyz best = corners[0];
  for (int k = 0; k < count; ++k) {
    const Xyz edge = difference(corners[(k + 1) % count], corners[k]);
    if (inner(edge, edge) == 0) continue;
    const double t = std::clamp(-inner(corners[k], edge) / inner(edge, edge), 0.0, 1.0);
    if (const Xyz y = along(corners[k], t, edge); inner(y, y) < inner(best, best)) best = y;
  }
  return best;
}

/// A shape, and the tolerance along each of its axes.
class Membership {
 public:
  Membership(const Csg& shape, const double* tolerance) : shape_(shape), tolerance_(tolerance) {}

  /// With no tolerance. What is subtracted takes its surface with it.
  bool contains(const double* x, bool is_subtracted = false) const {
    switch (shape_.kind) {
      case Csg::set_union:
        return second().contains(x, is_subtracted) || first().contains(x, is_subtracted);
      case Csg::intersection:
      case Csg::product:
        return first().contains(x, is_subtracted) && second().contains(x + shift(), is_subtracted);
      case Csg::difference:
        return first().contains(x, is_subtracted) && !second().contains(x, !is_subtracted);
      default:
        return encloses(x) || (is_subtracted && is_near(x, Margin::uncertainty));
    }
  }

  /// Whether `x` belongs, within the tolerance. It may be moved either way.
  bool admit(double* x) const {
    if (shape_.kind == Csg::set_union) return first().admit(x) || second().admit(x);
    if (shape_.kind == Csg::product) return first().admit(x) && second().admit(x + shift());
    if (contains(x)) return true;
    if (!move_to_side(x, /*inside=*/true)) return false;
    std::vector<double> reach(shape_.dimension);
    return surfaces_near(x, reach.data()) < 2 || has_interior_near(x, reach);
  }

 private:
  /// How well a primitive's surface is known; or that and the tolerance.
  enum class Margin { uncertainty, tolerance };

  /// Of a coordinate that took a few operations to compute, relative to its size.
  static constexpr double rounding = 4e-15;
  /// The tolerance is at most this share of a primitive, so that it does not fill a small hole.
  static constexpr double largest_share = 0.01;
  /// A neighbourhood is probed at that many points, at distances that fall by halves. They find a
  /// wedge of three degrees, and they stay far above rounding.
  static constexpr int probes = 512, probe_halvings = 16;

  int shift() const { return shape_.kind == Csg::product ? shape_.first->dimension : 0; }
  Membership first() const { return {*shape_.first, tolerance_}; }
  Membership second() const { return {*shape_.second, tolerance_ + shift()}; }

  double margin(int axis, Margin which) const {
    const double lower = shape_.lower[axis], upper = shape_.upper[axis];
    return rounding * (std::abs(lower) + std::abs(upper)) + shape_.precision * (upper - lower) +
           (which == Margin::tolerance ? std::min(tolerance_[axis], largest_share * (upper - lower))
                                       : 0);
  }

  double squared_distance_from_center(const double* x) const {
    double sum = 0;
    for (int j = 0; j < shape_.dimension; ++j)
      sum += (x[j] - shape_.center[j]) * (x[j] - shape_.center[j]);
    return sum;
  }

  bool encloses(const double* x) const {
    for (int j = 0; j < shape_.dimension; ++j) {
      if (x[j] < shape_.lower[j] || x[j] > shape_.upper[j]) return false;
    }
    if (shape_.kind == Csg::box) return true;
    if (shape_.kind == Csg::ball)
      return squared_distance_from_center(x) <= shape_.radius * shape_.radius;
    if (shape_.precision == 0) return shape_.enclosure->contains(x);
    // A ray may slip through the gap between two faces. But rays from the corners of a pentagon
    // vote, and a gap of two thirds of its radius has room for only two of them.
    constexpr double pentagon[5][2] = {
        {0.988, 0.156}, {0.156, 0.988}, {-0.891, 0.454}, {-0.707, -0.707}, {0.454, -0.891}};
    int lead = 0;
    for (int k = 0; k < 5 && std::abs(lead) <= 5 - k; ++k) {
      Xyz y{};
      std::copy_n(x, shape_.dimension, y.begin());
      for (const int j : {0, 1}) y[j] += pentagon[k][j] * margin(j, Margin::uncertainty);
      lead += shape_.enclosure->contains(y.data()) ? 1 : -1;
    }
    return lead > 0;
  }

  /// Whether the surface of a primitive is within a margin of `x`. If so, `foot` gets its nearest
  /// point; it may be `x` itself.
  bool is_near(const double* x, Margin which, double* foot = nullptr) const {
    for (int j = 0; j < shape_.dimension; ++j) {
      if (std::max(shape_.lower[j] - x[j], x[j] - shape_.upper[j]) > margin(j, which)) return false;
    }
    return shape_.kind == Csg::box    ? is_near_box(x, which, foot)
           : shape_.kind == Csg::ball ? is_near_sphere(x, which, foot)
                                      : is_near_facets(x, which, foot);
  }

  bool is_near_box(const double* x, Margin which, double* foot) const {
    bool near = false;
    for (int j = 0; j < shape_.dimension; ++j) {
      for (const double face : {shape_.lower[j], shape_.upper[j]}) {
        if (std::abs(x[j] - face) > margin(j, which)) continue;
        near = true;
        if (foot != nullptr) foot[j] = face;
      }
    }
    return near;
  }

  bool is_near_sphere(const double* x, Margin which, double* foot) const {
    const double distance = std::sqrt(squared_distance_from_center(x));
    if (distance == 0) return false;
    const auto step = [&](int j) {
      return (x[j] - shape_.center[j]) * (shape_.radius / distance - 1);
    };
    for (int j = 0; j < shape_.dimension; ++j) {
      if (std::abs(step(j)) > margin(j, which)) return false;
    }
    for (int j = 0; foot != nullptr && j < shape_.dimension; ++j) foot[j] = x[j] + step(j);
    return true;
  }

  /// Distances count in margins, since axes may have different units.
  bool is_near_facets(const double* x, Margin which, double* foot) const {
    const Simplices& facets = shape_.enclosure->facets();
    const int d = shape_.dimension;
    Xyz unit{};
    for (int j = 0; j < d; ++j) unit[j] = margin(j, which);
    const auto is_within = [&](const double* lower, const double* upper) {
      for (int j = 0; j < d; ++j) {
        if (std::max(lower[j] - x[j], x[j] - upper[j]) > unit[j]) return false;
      }
      return true;
    };
    std::optional<Xyz> best;
    shape_.enclosure->tree().search(x, is_within, [&](int facet) {
      std::array<Xyz, 3> corners{};
      for (int k = 0; k < d; ++k) {
        for (int j = 0; j < d; ++j)
          corners[k][j] = (facets.corner(facets.list[facet], k)[j] - x[j]) / unit[j];
      }
      const Xyz y = nearest_on(corners, d);
      if (inner(y, y) <= (best ? inner(*best, *best) : 1)) best = y;
    });
    for (int j = 0; best && foot != nullptr && j < d; ++j) foot[j] = x[j] + (*best)[j] * unit[j];
    return best.has_value();
  }

  /// Moves `x` onto each surface that it is just on the wrong side of. Whether that is enough.
  bool move_to_side(double* x, bool inside) const {
    if (shape_.is_primitive()) {
      return encloses(x) == inside ||
             (is_near(x, Margin::tolerance) &&
              (is_near(x, Margin::uncertainty) || is_near(x, Margin::tolerance, x)));
    }
    const bool needs_both = (shape_.kind == Csg::set_union) != inside;
    if (first().move_to_side(x, inside) != needs_both) return !needs_both;
    return second().move_to_side(x + shift(), inside != (shape_.kind == Csg::difference));
  }

  /// Counts them, and raises `reach` to their margins.
  int surfaces_near(const double* x, double* reach) const {
    if (!shape_.is_primitive()) {
      return first().surfaces_near(x, reach) + second().surfaces_near(x + shift(), reach + shift());
    }
    const bool near = is_near(x, Margin::tolerance);
    for (int j = 0; j < shape_.dimension; ++j)
      reach[j] = std::max(reach[j], near ? margin(j, Margin::tolerance) : tolerance_[j]);
    return near ? 1 : 0;
  }

  /// The first probes go along the axes, into the cusp between a wall and a hole that touches it.
  bool has_interior_near(const double* x, const std::vector<double>& reach) const {
    const int d = shape_.dimension;
    std::vector<double> y(d);
    Random random;
    for (int k = -2 * d; k < probes; ++k) {
      const double distance = std::ldexp(4.0, -(std::max(k, 0) % probe_halvings));
      for (int j = 0; j < d; ++j) {
        const double direction = k >= 0 ? random.uniform(-1, 1) : (k == ~j) - (k == ~j - d);
        y[j] = x[j] + distance * direction * reach[j];
      }
      if (contains(y.data())) return true;
    }
    return false;
  }

  const Csg& shape_;
  const double* tolerance_;
};

/// Points by which to find a shape's holes and parts, however small: the middle of each box and
/// ball, and points on both sides of facets. Those of a product pair its factors' in turn.
inline std::vector<std::vector<double>> landmarks_of(const Csg& shape) {
  constexpr double offset = 0.05;  // from a facet, as a share of its size
  std::vector<std::vector<double>> all;
  if (shape.kind == Csg::box || shape.kind == Csg::ball) {
    std::vector<double>& middle = all.emplace_back(shape.lower);
    for (int j = 0; j < shape.dimension; ++j) middle[j] += (shape.upper[j] - shape.lower[j]) / 2;
  } else if (shape.kind == Csg::facets) {
    const Simplices& facets = shape.enclosure->facets();
    for (const Simplex& s : facets.list) {
      const double measure = facets.measure(s);
      const double size = shape.dimension == 2 ? measure : std::sqrt(measure);
      for (const double side : {-offset, offset}) {
        if (measure == 0) break;
        std::vector<double>& x = all.emplace_back(shape.dimension);
        for (int j = 0; j < shape.dimension; ++j) {
          for (int k = 0; k < facets.corners; ++k) x[j] += facets.corner(s, k)[j] / facets.corners;
          x[j] += side * size * facets.area_vector(s)[j] / measure;
        }
      }
    }
  } else {
    all = landmarks_of(*shape.first);
    const std::vector<std::vector<double>> more = landmarks_of(*shape.second);
    if (shape.kind != Csg::product) {
      all.insert(all.end(), more.begin(), more.end());
      return all;
    }
    if (all.empty() || more.empty()) return {};
    for (std::size_t k = 0; all.size() < more.size(); ++k) all.push_back(all[k]);
    for (std::size_t k = 0; k < all.size(); ++k) {
      const std::vector<double>& rest = more[k % more.size()];
      all[k].insert(all[k].end(), rest.begin(), rest.end());
    }
  }
  return all;
}

}  // namespace pinnjet::detail::geo
