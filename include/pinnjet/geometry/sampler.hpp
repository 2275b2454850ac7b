// Samplers: a term's source of points. Grids are in grid.hpp.
#pragma once

#include <pinnjet/geometry/shape.hpp>

#include <concepts>
#include <cstdint>
#include <memory>

namespace pinnjet {

/// What a sampler can fill: a shape or a boundary.
template <class T>
concept Samplable = std::derived_from<T, Shape> || std::same_as<T, Boundary>;

namespace detail::geo {

/// All that is known of a sampler.
struct Plan {
  Region region = {};       ///< surveyed; without patches for fixed points
  Design design = nullptr;  ///< null if every draw gives `fixed`
  Index count = 0;
  Points fixed = {};
  Vector weights = {};  ///< empty if all are 1
};

/// Surveys a region, and checks that `count` points can be shared among its patches.
Plan plan_for(const char* name, const Region& region, Index count);

Plan random_plan(const char* name, const Region& region, Index count, Design design);

}  // namespace detail::geo

/// A recipe for a set of points. It has no state: a draw depends on the `Random` alone.
class Sampler {
 public:
  /// Fixed points, with any normals and data. Normals are scaled to unit length.
  Sampler(Points points);

  /// Fixed points, one a row.
  template <class Derived>
  Sampler(const Eigen::MatrixBase<Derived>& coordinates) : Sampler(Points(Matrix(coordinates))) {}

  explicit Sampler(detail::geo::Plan plan);

  Index size() const { return plan_->count; }
  int dimension() const { return plan_->region.dimension; }

  /// Whether two draws differ.
  bool is_random() const { return plan_->design != nullptr; }

  /// Whether the points stand for a shape or a boundary; false for fixed points.
  bool has_region() const { return !plan_->region.patches.empty(); }

  Points draw(Random& random) const;

  Points points(std::uint64_t seed = 0) const;

  /// Uniform points of the same region that owe nothing to `draw`'s, for validation and resampling.
  Points fresh(Random& random, Index count) const;

  /// The region's volume, or its surface measure if it is a boundary.
  double measure() const { return detail::geo::measure_of(region("measure")); }

  /// Weights w with mean 1, such that ∫f ≈ measure() · mean(w f) over the points of a draw. They
  /// are the trapezoid rule's for a grid of a box or of its faces, and otherwise all 1.
  Vector quadrature() const;

  friend const detail::geo::Region& region_of(const Sampler& sampler) {
    return sampler.plan_->region;
  }

 private:
  const detail::geo::Region& region(const char* caller) const;

  std::shared_ptr<const detail::geo::Plan> plan_;
};

/// Independent uniform points. The faces or pieces of a region get their shares to within a point.
inline Sampler uniform(const Samplable auto& region, Index count) {
  using namespace detail::geo;
  return Sampler(random_plan("uniform", region_of(region), count, independent_points));
}

/// In a box, one point in each of `count` equal slabs along every axis.
inline Sampler latin_hypercube(const Samplable auto& region, Index count) {
  using namespace detail::geo;
  return Sampler(random_plan("latin_hypercube", region_of(region), count, latin_points));
}

/// Halton's low-discrepancy points, scrambled anew at each draw.
inline Sampler halton(const Samplable auto& region, Index count) {
  using namespace detail::geo;
  return Sampler(random_plan("halton", region_of(region), count, halton_points));
}

/// Sobol's low-discrepancy points, scrambled anew at each draw. Best when `count` is a power of 2.
inline Sampler sobol(const Samplable auto& region, Index count) {
  using namespace detail::geo;
  detail::require(region.dimension() <= max_sobol_dimension, "sobol: the dimension is ",
                  region.dimension(), "; it must be at most ", max_sobol_dimension);
  return Sampler(random_plan("sobol", region_of(region), count, sobol_points));
}

}  // namespace pinnjet

#if !defined(PINNJET_COMPILED)
#include <pinnjet/geometry/sampler.ipp>
#endif
