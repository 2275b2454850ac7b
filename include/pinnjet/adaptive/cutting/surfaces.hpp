// The surfaces of some shapes as a plain list, and which shape holds a point.
//
// Boxes end on every surface that lies across an axis. The others, flat or round, cut through them.
// A shape in the plane counts as a prism, whose section at z = 0 it is.
#pragma once

#include <pinnjet/adaptive/problem/features.hpp>
#include <pinnjet/geometry/mesh/enclosure.hpp>

#include <algorithm>
#include <optional>
#include <set>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// A convex polygon.
struct Flat {
  std::vector<Place> corners;
  Place normal;
};

/// A sphere in `axes`, and so a cylinder along any other.
struct Round {
  Place centre;
  double radius;
  Axes axes;

  bool operator==(const Round&) const = default;

  Place normal_at(const Place& x) const {
    Place normal{};
    for (int a = 0; a < max_dimension; ++a) normal[a] = axes[a] ? (x[a] - centre[a]) / radius : 0;
    return normal;
  }
};

/// The surfaces that reach into one box. The flats are clipped to it.
struct Crossing {
  std::vector<Flat> flats;
  std::vector<Round> rounds;

  bool is_empty() const { return flats.empty() && rounds.empty(); }
};

/// What a box keeps of a convex polygon, by Sutherland and Hodgman's method.
inline std::vector<Place> clipped(std::vector<Place> corners, const Bounds& box) {
  std::vector<Place> kept;
  for (int plane = 0; plane < 2 * max_dimension; ++plane, corners.swap(kept)) {
    const int a = plane / 2;
    const double at = plane % 2 == 0 ? box.lower[a] : box.upper[a], sign = plane % 2 == 0 ? 1 : -1;
    kept.clear();
    for (std::size_t k = 0; k < corners.size(); ++k) {
      const Place &from = corners[k], &to = corners[(k + 1) % corners.size()];
      const double p = sign * (from[a] - at), q = sign * (to[a] - at);
      if (p >= 0) kept.push_back(from);
      if ((p > 0 && q < 0) || (p < 0 && q > 0))
        kept.emplace_back(moved(from, p / (p - q), moved(to, -1, from)))[a] = at;
    }
  }
  return corners;
}

class Surfaces {
 public:
  static constexpr int outside = -1;

  PINNJET_COLD Surfaces(std::vector<geo::Csg::Pointer> all, const Bounds& domain, int dimension)
      : shapes(std::move(all)), dimension(dimension), domain_(domain) {
    constexpr double same_plane = 1e-11;  // of the domain: above the rounding of a mesh file
    for (int a = 0; a < dimension; ++a)
      margins[a] = same_plane * domain.width(a) + 4 * domain.slack(a);
    if (dimension < max_dimension) domain_ = domain_.grown({0, 0, 1});
    for (const geo::Csg::Pointer& shape : shapes) add(*shape, 0);
    Numbers bounds;
    for (const Flat& flat : flats_) {
      Bounds own;
      for (const Place& x : flat.corners) own.include(x);
      for (const Place& corner : {own.lower, own.upper})
        bounds.insert(bounds.end(), corner.begin(), corner.end());
    }
    if (!flats_.empty()) tree_.emplace(max_dimension, bounds);
  }

  std::vector<geo::Csg::Pointer> shapes;
  int dimension;
  Place margins{};            // within which two places are one
  std::vector<Break> planes;  // the surfaces that lie across an axis
  double precision = 0;       // of facets that stand for a curved surface, as in `Csg`

  /// The first shape that holds a point, or `outside`.
  int shape_at(const Place& x) const {
    for (int k = 0; k < std::ssize(shapes); ++k) {
      if (holds(*shapes[k], x.data())) return k;
    }
    return outside;
  }

  /// A point clearly on one side of the surface that `x` is on.
  Place beside(Place x, const Place& normal, double side) const {
    constexpr double clearly = 4;
    for (int a = 0; a < dimension; ++a) x[a] += side * clearly * normal[a] * margins[a];
    return x;
  }

  Crossing crossing(Bounds box) const {
    Crossing found;
    if (dimension < max_dimension) box = box.grown({0, 0, 1});
    const auto touches = [&](const double* lower, const double* upper) {
      return box.touches({{lower[0], lower[1], lower[2]}, {upper[0], upper[1], upper[2]}});
    };
    if (tree_) {
      tree_->search(box.lower.data(), touches, [&](int k) {
        std::vector<Place> corners = clipped(flats_[k].corners, box);
        if (corners.size() > 2) found.flats.push_back({std::move(corners), flats_[k].normal});
      });
    }
    for (const Round& round : rounds_) {
      double nearest = 0, farthest = 0;
      for (int a = 0; a < dimension; ++a) {
        const double below = box.lower[a] - round.centre[a], above = round.centre[a] - box.upper[a];
        nearest += round.axes[a] ? std::pow(std::max({below, above, 0.0}), 2) : 0;
        farthest += round.axes[a] ? std::pow(std::min(below, above), 2) : 0;
      }
      const double square = round.radius * round.radius;
      if (nearest < square && square < farthest) found.rounds.push_back(round);
    }
    return found;
  }

  /// With no tolerance, and by the same surfaces as are listed here.
  static bool holds(const geo::Csg& shape, const double* x) {
    switch (shape.kind) {
      case geo::Csg::set_union:
        return holds(*shape.first, x) || holds(*shape.second, x);
      case geo::Csg::intersection:
        return holds(*shape.first, x) && holds(*shape.second, x);
      case geo::Csg::difference:
        return holds(*shape.first, x) && !holds(*shape.second, x);
      case geo::Csg::product:
        return holds(*shape.first, x) && holds(*shape.second, x + shape.first->dimension);
      case geo::Csg::facets:
        return shape.enclosure->contains(x);
      default:
        double square = 0;
        for (int a = 0; a < shape.dimension; ++a) {
          if (x[a] < shape.lower[a] || x[a] > shape.upper[a]) return false;
          if (shape.kind == geo::Csg::ball) square += std::pow(x[a] - shape.center[a], 2);
        }
        return square <= shape.radius * shape.radius;
    }
  }

 private:
  /// `first` is the axis of the shape's first coordinate.
  PINNJET_COLD void add(const geo::Csg& shape, int first) {
    if (!seen_.emplace(&shape, first).second) return;
    if (!shape.is_primitive()) {
      add(*shape.first, first);
      add(*shape.second, first + (shape.kind == geo::Csg::product ? shape.first->dimension : 0));
    } else if (shape.kind == geo::Csg::box) {
      Bounds box = domain_;
      std::copy(shape.lower.begin(), shape.lower.end(), &box.lower[first]);
      std::copy(shape.upper.begin(), shape.upper.end(), &box.upper[first]);
      for (int a = first; a < first + shape.dimension; ++a) {
        for (const double at : {box.lower[a], box.upper[a]}) add_plane(a, at, box);
      }
    } else if (shape.kind == geo::Csg::ball) {
      Round round{{}, shape.radius, {}};
      std::copy(shape.center.begin(), shape.center.end(), &round.centre[first]);
      std::fill_n(&round.axes[first], shape.dimension, true);
      if (std::count(rounds_.begin(), rounds_.end(), round) == 0) rounds_.push_back(round);
    } else {
      precision = std::max(precision, shape.precision);
      for (const geo::Simplex& s : shape.enclosure->facets().list)
        add_facet(shape.enclosure->facets(), s, first);
    }
  }

  void add_plane(int axis, double at, Bounds extent) {
    extent.lower[axis] = extent.upper[axis] = at;
    planes.push_back({axis, extent, true});
  }

  PINNJET_COLD void add_facet(const geo::Simplices& facets, const geo::Simplex& s, int first) {
    const double measure = facets.measure(s);
    if (measure == 0) return;
    Flat flat{std::vector<Place>(facets.corners), {}};
    for (int a = 0; a < facets.dimension; ++a) {
      flat.normal[first + a] = facets.area_vector(s)[a] / measure;
      for (int k = 0; k < facets.corners; ++k) flat.corners[k][first + a] = facets.corner(s, k)[a];
    }
    if (facets.dimension == 2) {  // a segment becomes a rectangle
      const int along = first == 0 ? 2 : 0;
      flat.corners = {flat.corners[0], flat.corners[1], flat.corners[1], flat.corners[0]};
      for (int k = 0; k < 4; ++k)
        flat.corners[k][along] = (k < 2 ? domain_.lower : domain_.upper)[along];
    }
    Bounds extent;
    for (const Place& x : flat.corners) extent.include(x);
    for (int a = 0; a < dimension; ++a) {
      if (extent.width(a) <= margins[a]) return add_plane(a, extent.lower[a], extent);
    }
    flats_.push_back(std::move(flat));
  }

  Bounds domain_;
  std::set<std::pair<const geo::Csg*, int>> seen_;
  std::vector<Flat> flats_;
  std::vector<Round> rounds_;
  std::optional<geo::BoxTree> tree_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
