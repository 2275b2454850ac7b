// The definitions for operations.hpp.
#pragma once

#include <pinnjet/geometry/operations.hpp>

#include <algorithm>
#include <cmath>

namespace pinnjet {
namespace detail::geo {

inline void require_combinable(const char* operation, const Shape& a, const Shape& b) {
  require(a.dimension() == b.dimension(), operation, ": the dimensions are ", a.dimension(),
          " and ", b.dimension(), "; they must be equal");
  require(!solid_of(a).is_cloud && !solid_of(b).is_cloud, operation,
          ": a point cloud has no inside to combine; choose its points before making it");
}

inline void add_cut(Region& to, const Region& from, const Map& test) {
  for (const Patch& patch : from.patches) to.patches.push_back(patch.cut(test));
}

inline bool is_plain_box(const Solid& solid) {
  return solid.inside.patches.size() == 1 && solid.inside.patches[0].is_box;
}

/// Patches of `a` that hold all that `b` leaves of it: a shell or slabs, where that is thin.
inline Region around_remainder(const Solid& a, const Solid& b) {
  Region close{a.inside.dimension, false, {}};
  if (a.radius > 0 && b.radius > 0) {
    double apart = 0;
    for (int j = 0; j < close.dimension; ++j) apart = std::hypot(apart, a.center[j] - b.center[j]);
    const double inner = b.radius - apart;
    if (inner > 0 && inner < a.radius) close.patches = {shell_patch(a.center, inner, a.radius)};
  } else if (is_plain_box(a) && is_plain_box(b)) {
    std::vector<double> min = a.min, max = a.max;  // what is left as the slabs come off
    for (int j = 0; j < close.dimension; ++j) {
      const double ends[] = {min[j], std::clamp(b.min[j], min[j], max[j]),
                             std::clamp(b.max[j], min[j], max[j]), max[j]};
      for (const int k : {0, 2, 1}) {
        min[j] = ends[k];
        max[j] = ends[k + 1];
        if (Patch slab = box_patch(min, max); k != 1 && slab.extent > 0) {
          close.patches.push_back(std::move(slab));
        }
      }
    }
  }
  return close.total() > 0 && close.total() < thin_share * a.inside.total() ? close : a.inside;
}

/// Adds the points of `own` that are not in `other`.
inline void add_remainder(Solid& to, const Shape& own, const Shape& other) {
  add_cut(to.inside, around_remainder(solid_of(own), solid_of(other)),
          [other](const double*, double* x, double*) { return !solid_of(other).contains(x); });
}

/// Adds the points on the surface of `own` that the table above keeps.
inline void add_surface(Solid& to, const Shape& own, const Shape& other,
                        bool (*stays)(bool behind, bool ahead), bool reverse = false) {
  // Each axis has its own step, since axes may have different units.
  const Solid &a = solid_of(own), &b = solid_of(other);
  std::vector<double> step;
  for (int j = 0; j < own.dimension(); ++j) {
    step.push_back(1e-9 * std::min(a.max[j] - a.min[j], b.max[j] - b.min[j]));
  }
  add_cut(to.surface, a.surface, [=](const double*, double* x, double* normal) {
    thread_local std::vector<double> near;  // kept, since a scan places millions of points
    near.resize(step.size());
    const auto holds = [&](double side) {
      for (std::size_t j = 0; j < near.size(); ++j) {
        near[j] = x[j] + side * normal[j] * (step[j] + 1e-14 * std::abs(x[j]));
      }
      return solid_of(other).contains(near.data());
    };
    if (!stays(holds(-1), holds(1))) return false;
    for (std::size_t j = 0; reverse && j < near.size(); ++j) normal[j] = 0 - normal[j];
    return true;
  });
}

inline bool on_both_sides(bool behind, bool ahead) { return behind && ahead; }

inline std::vector<double> joined(std::vector<double> first, const std::vector<double>& second) {
  for (const double value : second) first.push_back(value);
  return first;
}

/// `p` gives the first `d` coordinates, and `q` the rest.
inline Patch product(const Patch& p, const Patch& q, int d) {
  Patch patch(p.parameters + q.parameters, p.extent * q.extent,
              [first = p.map, second = q.map, k = p.parameters, d](const double* u, double* x,
                                                                   double* normal) {
                const bool in_first = (*first)(u, x, normal);
                return (*second)(u + k, x + d, normal + d) && in_first;
              });
  patch.kept = p.kept && q.kept ? std::optional(*p.kept * *q.kept) : std::nullopt;
  patch.is_box = p.is_box && q.is_box;
  patch.is_cloud = p.is_cloud || q.is_cloud;
  patch.counted = p.counted || q.counted;
  if (!p.pieces && !q.pieces) return patch;
  patch.pieces = [p, q, d] {
    std::vector<SmoothPiece> all;
    const std::vector<SmoothPiece> seconds = pieces_of(q);
    for (const SmoothPiece& a : pieces_of(p)) {
      for (const SmoothPiece& b : seconds) {
        all.push_back(
            {product(a.patch, b.patch, d), joined(a.lower, b.lower), joined(a.upper, b.upper)});
      }
    }
    return all;
  };
  return patch;
}

inline Region product(const Region& a, const Region& b) {
  Region result{a.dimension + b.dimension, a.is_boundary || b.is_boundary, {}};
  for (const Patch& p : a.patches) {
    for (const Patch& q : b.patches) result.patches.push_back(product(p, q, a.dimension));
  }
  return result;
}

}  // namespace detail::geo

PINNJET_API Shape operator|(const Shape& a, const Shape& b) {
  using namespace detail::geo;
  require_combinable("a | b", a, b);
  Solid solid(solid_of(a).min, solid_of(a).max);
  for (int j = 0; j < a.dimension(); ++j) {
    solid.min[j] = std::min(solid.min[j], solid_of(b).min[j]);
    solid.max[j] = std::max(solid.max[j], solid_of(b).max[j]);
  }
  solid.contains = [a, b](const double* x) {
    return solid_of(a).contains(x) || solid_of(b).contains(x);
  };
  solid.csg = combined(Csg::set_union, solid_of(a).csg, solid_of(b).csg);
  solid.inside = solid_of(a).inside;
  add_remainder(solid, b, a);
  add_surface(solid, a, b, [](bool, bool ahead) { return !ahead; });
  add_surface(solid, b, a, [](bool behind, bool ahead) { return !behind && !ahead; });
  return Shape(std::move(solid));
}

PINNJET_API Shape operator&(const Shape& a, const Shape& b) {
  using namespace detail::geo;
  require_combinable("a & b", a, b);
  Solid solid(solid_of(a).min, solid_of(a).max);
  for (int j = 0; j < a.dimension(); ++j) {
    solid.min[j] = std::max(solid.min[j], solid_of(b).min[j]);
    solid.max[j] = std::min(solid.max[j], solid_of(b).max[j]);
    detail::require(solid.min[j] < solid.max[j],
                    "a & b is empty: the shapes do not overlap along axis ", j);
  }
  solid.contains = [a, b](const double* x) {
    return solid_of(a).contains(x) && solid_of(b).contains(x);
  };
  solid.csg = combined(Csg::intersection, solid_of(a).csg, solid_of(b).csg);
  // Points come from the smallest of the two shapes and their common box, to reject the fewest.
  const Shape& smaller = region_of(a).total() <= region_of(b).total() ? a : b;
  const Region frame{a.dimension(), false, {box_patch(solid.min, solid.max)}};
  add_cut(solid.inside, frame.total() < region_of(smaller).total() ? frame : region_of(smaller),
          [contains = solid.contains](const double*, double* x, double*) { return contains(x); });
  detail::require(!is_empty(solid.inside), "a & b is empty: the shapes do not overlap");
  add_surface(solid, a, b, [](bool behind, bool) { return behind; });
  add_surface(solid, b, a, on_both_sides);
  return Shape(std::move(solid));
}

PINNJET_API Shape operator-(const Shape& a, const Shape& b) {
  using namespace detail::geo;
  require_combinable("a - b", a, b);
  Solid solid(solid_of(a).min, solid_of(a).max);
  solid.contains = [a, b](const double* x) {
    return solid_of(a).contains(x) && !solid_of(b).contains(x);
  };
  solid.csg = combined(Csg::difference, solid_of(a).csg, solid_of(b).csg);
  add_remainder(solid, a, b);
  detail::require(!is_empty(solid.inside),
                  "a - b is empty: b covers all of a, or leaves less than about a millionth of it");
  add_surface(solid, a, b, [](bool behind, bool) { return !behind; });
  add_surface(solid, b, a, on_both_sides, /*reverse=*/true);
  return Shape(std::move(solid));
}

PINNJET_API Shape product(const Shape& a, const Shape& b) {
  namespace geo = detail::geo;
  const geo::Solid &first = solid_of(a), &second = solid_of(b);
  geo::Solid solid(geo::joined(first.min, second.min), geo::joined(first.max, second.max));
  solid.is_cloud = first.is_cloud || second.is_cloud;
  solid.contains = [a, b](const double* x) {
    return solid_of(a).contains(x) && solid_of(b).contains(x + a.dimension());
  };
  solid.csg = geo::combined(geo::Csg::product, first.csg, second.csg);
  for (geo::PartPoint part : first.parts) {
    for (int j = 0; j < b.dimension(); ++j) part.x.push_back((second.min[j] + second.max[j]) / 2);
    if (second.contains(&part.x[a.dimension()])) solid.parts.push_back(std::move(part));
  }
  solid.inside = geo::product(first.inside, second.inside);
  if (!first.surface.patches.empty() && !second.surface.patches.empty()) {
    solid.surface = geo::product(first.surface, second.inside);  // ∂(a × b) = ∂a × b ∪ a × ∂b
    for (const geo::Patch& patch : geo::product(first.inside, second.surface).patches) {
      solid.surface.patches.push_back(patch);
    }
  }
  return Shape(std::move(solid));
}

PINNJET_API Box product(const Box& a, const Box& b) {
  return {detail::geo::joined(solid_of(a).min, solid_of(b).min),
          detail::geo::joined(solid_of(a).max, solid_of(b).max)};
}

PINNJET_API Boundary product(const Boundary& a, const Shape& b) {
  return Boundary(detail::geo::product(region_of(a), region_of(b)));
}

PINNJET_API Boundary product(const Shape& a, const Boundary& b) {
  return Boundary(detail::geo::product(region_of(a), region_of(b)));
}

}  // namespace pinnjet
