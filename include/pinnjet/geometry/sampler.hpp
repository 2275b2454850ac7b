// Samplers: a term's source of points. Grids are in grid.hpp.
#pragma once

#include <pinnjet/geometry/shape.hpp>

#include <concepts>
#include <cstdint>
#include <memory>
#include <utility>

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

PINNJET_COLD inline Plan fixed_plan(Points points) {
  require(points.coordinates.size() > 0, "Sampler: the coordinates are ", points.size(), " x ",
          points.dimension(), "; at least one point with one coordinate is needed");
  require(points.data.size() == 0 || points.data.rows() == points.size(), "Sampler: the data have ",
          points.data.rows(), " rows but there are ", points.size(), " points; the two must match");
  require_finite_entries("Sampler: the coordinates", points.coordinates);
  require_finite_entries("Sampler: the data", points.data);
  if (points.normals.size() > 0) normalise("Sampler", points.coordinates, points.normals);
  Plan plan{.region = {points.dimension(), false, {}}, .count = points.size()};
  plan.fixed = std::move(points);
  return plan;
}

/// Surveys a region, and checks that `count` points can be shared among its patches.
PINNJET_COLD inline Plan plan_for(const char* name, const Region& region, Index count) {
  require(count >= 1, name, ": the number of points is ", count, "; it must be at least 1");
  Plan plan{.region = surveyed(region), .count = count};
  const double total = plan.region.total();
  require(is_finite(total) && total > 0, name, ": the region's measure is ", total,
          "; it must be positive and finite");
  require(region.all([](const Patch& patch) { return patch.counted; }) ||
              region.all([](const Patch& patch) { return !patch.counted; }),
          name, ": points cannot be shared between a point cloud and other parts unless the ",
          "PointCloud has its .measure and .boundary_measure");
  return plan;
}

PINNJET_COLD inline Plan random_plan(const char* name, const Region& region, Index count,
                                     Design design) {
  Plan plan = plan_for(name, region, count);
  if (plan.region.all([](const Patch& patch) { return patch.parameters == 0; })) {
    // The ends of intervals leave nothing to chance.
    require(count >= std::ssize(plan.region.patches), name, ": the number of points is ", count,
            " but the boundary has ", plan.region.patches.size(), " ends; each needs a point");
    Random fixed;
    plan.fixed = scatter(plan.region, count, independent_points, fixed);
  } else {
    double searched = 0;
    for (const Patch& patch : plan.region.patches) searched += patch.extent;
    require_findable(
        name, count, plan.region.total() / searched,
        "Make it from a Box, a Polygon, a Mesh of cells, Ball - Ball or Box - Box, which "
        "may be as thin as you like, or give its points as a Matrix");
    plan.design = design;
  }
  return plan;
}

}  // namespace detail::geo

/// A recipe for a set of points. It has no state: a draw depends on the `Random` alone.
class Sampler {
 public:
  /// Fixed points, with any normals and data. Normals are scaled to unit length.
  Sampler(Points points) : Sampler(detail::geo::fixed_plan(std::move(points))) {}

  /// Fixed points, one a row.
  template <class Derived>
  Sampler(const Eigen::MatrixBase<Derived>& coordinates) : Sampler(Points(Matrix(coordinates))) {}

  explicit Sampler(detail::geo::Plan plan)
      : plan_(std::make_shared<const detail::geo::Plan>(std::move(plan))) {}

  Index size() const { return plan_->count; }
  int dimension() const { return plan_->region.dimension; }

  /// Whether two draws differ.
  bool is_random() const { return plan_->design != nullptr; }

  /// Whether the points stand for a shape or a boundary; false for fixed points.
  bool has_region() const { return !plan_->region.patches.empty(); }

  Points draw(Random& random) const {
    return is_random() ? scatter(plan_->region, size(), plan_->design, random) : plan_->fixed;
  }

  Points points(std::uint64_t seed = 0) const {
    Random random(seed);
    return draw(random);
  }

  /// Uniform points of the same region that owe nothing to `draw`'s, for validation and resampling.
  Points fresh(Random& random, Index count) const {
    detail::require_at_least("Sampler::fresh: count", count, 0);
    return scatter(region("fresh"), count, detail::geo::independent_points, random);
  }

  /// The region's volume, or its surface measure if it is a boundary.
  double measure() const { return detail::geo::measure_of(region("measure")); }

  /// Weights w with mean 1, such that ∫f ≈ measure() · mean(w f) over the points of a draw. They
  /// are the trapezoid rule's for a grid of a box or of its faces, and otherwise all 1.
  Vector quadrature() const {
    if (plan_->weights.size() > 0) return plan_->weights;
    return Vector::Ones(size());
  }

  friend const detail::geo::Region& region_of(const Sampler& sampler) {
    return sampler.plan_->region;
  }

 private:
  const detail::geo::Region& region(const char* caller) const {
    detail::require(has_region(), "Sampler::", caller,
                    ": fixed points have no region; sample a shape or a boundary instead");
    return plan_->region;
  }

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
