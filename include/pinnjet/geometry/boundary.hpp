// Boundaries and parts of them.
#pragma once

#include <pinnjet/geometry/region.hpp>

#include <functional>
#include <memory>

namespace pinnjet {

/// The surface of a shape, or part of it. Its points carry outward unit normals.
class Boundary {
 public:
  explicit Boundary(detail::geo::Region region);

  /// The number of coordinates of a point.
  int dimension() const { return region_->dimension; }

  /// Length, area and so on; in one dimension, the number of end points. Estimated where cut.
  double measure() const { return detail::geo::measure_of(*region_); }

  /// The part where `predicate` holds. It may read a point's coordinates and its normal.
  Boundary where(std::function<bool(Point)> predicate) const;

  /// Both parts together. Where two selections from one shape overlap, the overlap counts once.
  friend Boundary operator|(const Boundary& a, const Boundary& b);

  friend const detail::geo::Region& region_of(const Boundary& boundary) {
    return *boundary.region_;
  }

 private:
  std::shared_ptr<const detail::geo::Region> region_;
};

}  // namespace pinnjet

#if !defined(PINNJET_COMPILED)
#include <pinnjet/geometry/boundary.ipp>
#endif
