// Samplers: a term's source of points. Grids are in grid.hpp.
#pragma once

#include <pinnjet/geometry/shape.hpp>

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

namespace pinnjet {

/// What a sampler can fill: a shape or a boundary.
template <class T>
concept Samplable = std::derived_from<T, Shape> || std::same_as<T, Boundary>;

namespace detail::geo {

class SetProduct;
struct FunctionSpace;

/// All that is known of a sampler.
struct Plan {
  Region region = {};       ///< surveyed; without patches for fixed points
  Design design = nullptr;  ///< null if the points are not drawn from the region
  Index count = 0;
  Points fixed = {};
  Vector weights = {};  ///< empty if all are 1
  /// In place of a region: one draws the points, and the other any number of fresh ones.
  std::function<Points(Random&)> draw = {};
  std::function<Points(Random&, Index)> distribution = {};
  bool varies = false;  ///< whether two of those draws differ
  std::shared_ptr<const SetProduct> product = {};
  std::shared_ptr<const FunctionSpace> functions = {};  ///< if each point stands for a function
};

/// Surveys a region, and checks that `count` points can be shared among its patches.
Plan plan_for(const char* name, const Region& region, Index count);

Plan random_plan(const char* name, const Region& region, Index count, Design design);

Plan distribution_plan(int dimension, Index count, std::function<Points(Random&, Index)> points);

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
  bool is_random() const { return plan_->design != nullptr || plan_->varies; }

  /// Whether the points stand for a shape or a boundary; false for fixed points.
  bool has_region() const { return !plan_->region.patches.empty(); }

  /// Whether `fresh` has other points to give.
  bool has_others() const { return has_region() || plan_->distribution != nullptr; }

  Points draw(Random& random) const;

  Points points(std::uint64_t seed = 0) const;

  /// Uniform points of the same region, or more of the same distribution, that owe nothing to
  /// `draw`'s. They serve validation and resampling.
  Points fresh(Random& random, Index count) const;

  /// The region's volume, or its surface measure if it is a boundary.
  double measure() const { return detail::geo::measure_of(region("measure")); }

  /// Weights w with mean 1, such that ∫f ≈ measure() · mean(w f) over the points of a draw. They
  /// are the trapezoid rule's for a grid of a box or of its faces, and otherwise all 1.
  Vector quadrature() const;

  friend const detail::geo::Region& region_of(const Sampler& sampler) {
    return sampler.plan_->region;
  }

  friend const detail::geo::Plan& plan_of(const Sampler& sampler) { return *sampler.plan_; }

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

/// Points of your own distribution: `draw(random, x)` fills in the coordinates of one.
Sampler distribution(int dimension, Index count,
                     std::function<void(Random&, std::span<double>)> draw);

/// Points of the ball around the origin whose distance from it is uniform. In many dimensions,
/// `uniform` puts nearly all of its points next to the sphere.
Sampler uniform_radius(int dimension, double radius, Index count);

}  // namespace pinnjet

#if !defined(PINNJET_COMPILED)
#include <pinnjet/geometry/sampler.ipp>
#endif
