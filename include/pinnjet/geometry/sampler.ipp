// The definitions for sampler.hpp.
#pragma once

#include <pinnjet/geometry/sampler.hpp>

namespace pinnjet {
namespace detail::geo {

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

PINNJET_COLD PINNJET_API Plan plan_for(const char* name, const Region& region, Index count) {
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

PINNJET_COLD PINNJET_API Plan random_plan(const char* name, const Region& region, Index count,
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

PINNJET_COLD PINNJET_API Plan distribution_plan(int dimension, Index count,
                                                std::function<Points(Random&, Index)> points) {
  Plan plan{.region = {dimension, false, {}}, .count = count, .varies = true};
  plan.draw = [points, count](Random& random) { return points(random, count); };
  plan.distribution = std::move(points);
  return plan;
}

}  // namespace detail::geo

PINNJET_API Sampler::Sampler(Points points) : Sampler(detail::geo::fixed_plan(std::move(points))) {}

PINNJET_API Sampler::Sampler(detail::geo::Plan plan)
    : plan_(std::make_shared<const detail::geo::Plan>(std::move(plan))) {}

PINNJET_API Points Sampler::draw(Random& random) const {
  if (plan_->draw) return plan_->draw(random);
  return is_random() ? scatter(plan_->region, size(), plan_->design, random) : plan_->fixed;
}

PINNJET_API Points Sampler::points(std::uint64_t seed) const {
  Random random(seed);
  return draw(random);
}

PINNJET_API Points Sampler::fresh(Random& random, Index count) const {
  detail::require_at_least("Sampler::fresh: count", count, 0);
  if (plan_->distribution) return plan_->distribution(random, count);
  return scatter(region("fresh"), count, detail::geo::independent_points, random);
}

PINNJET_API Vector Sampler::quadrature() const {
  if (plan_->weights.size() > 0) return plan_->weights;
  return Vector::Ones(size());
}

PINNJET_API const detail::geo::Region& Sampler::region(const char* caller) const {
  detail::require(has_region(), "Sampler::", caller,
                  ": fixed points have no region; sample a shape or a boundary instead");
  return plan_->region;
}

PINNJET_API Sampler distribution(int dimension, Index count,
                                 std::function<void(Random&, std::span<double>)> draw) {
  detail::require_at_least("distribution: dimension", dimension, 1);
  detail::require_at_least("distribution: the number of points", count, 1);
  detail::require(draw != nullptr, "distribution: the function that draws a point is empty");
  const auto points = [dimension, draw = std::move(draw)](Random& random, Index rows) {
    Matrix by_point = Matrix::Zero(dimension, rows);
    for (Index i = 0; i < rows; ++i) draw(random, std::span(&by_point(0, i), dimension));
    Matrix coordinates = detail::transposed(by_point);
    detail::geo::require_finite_entries("distribution: the coordinates", coordinates);
    return Points(std::move(coordinates));
  };
  return Sampler(detail::geo::distribution_plan(dimension, count, points));
}

PINNJET_API Sampler uniform_radius(int dimension, double radius, Index count) {
  detail::require_positive("uniform_radius: radius", radius);
  return distribution(dimension, count, [radius](Random& random, std::span<double> x) {
    // Normal variates favour no direction. Marsaglia's polar method gives two at a time.
    double squares = 0;
    for (std::size_t a = 0; a < x.size();) {
      const double p = random.uniform(-1, 1), q = random.uniform(-1, 1), s = p * p + q * q;
      if (s >= 1 || p == 0) continue;
      const double stretch = std::sqrt(-std::log(s) / s);
      for (const double variate : {p * stretch, q * stretch}) {
        if (a == x.size()) break;
        x[a++] = variate;
        squares += variate * variate;
      }
    }
    const double factor = radius * random.uniform() / std::sqrt(squares);
    for (double& coordinate : x) coordinate *= factor;
  });
}

}  // namespace pinnjet
