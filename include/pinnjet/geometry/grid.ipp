// The definitions for grid.hpp.
#pragma once

#include <pinnjet/geometry/grid.hpp>

#include <cmath>

namespace pinnjet {
namespace detail::geo {

inline constexpr double max_grid_nodes = 1e9;

/// A lattice in a patch's cube: with its ends, or else at the centres of its cells.
struct Lattice {
  Patch patch;
  std::vector<Index> counts;
  bool with_ends;

  double nodes() const {
    double total = 1;
    for (const Index count : counts) total *= static_cast<double>(count);
    return total;
  }

  /// Calls `take(probe, weight)` at each node that the patch keeps, first axis slowest.
  void visit(int dimension, const std::function<void(const Probe&, double)>& take) const {
    require(nodes() <= max_grid_nodes, "grid: the lattice has ", nodes(),
            " nodes; it may have at most ", max_grid_nodes, ". In many dimensions, use sobol");
    Probe probe(patch, dimension);
    for (Index node = 0, end = static_cast<Index>(nodes()); node < end; ++node) {
      double weight = patch.extent;
      for (Index j = patch.parameters - 1, rest = node; j >= 0; rest /= counts[j--]) {
        const Index i = rest % counts[j];
        const auto cells = static_cast<double>(counts[j] - with_ends);
        probe.u[j] = (static_cast<double>(i) + (with_ends ? 0 : 0.5)) / cells;
        weight *= (with_ends && (i == 0 || i == counts[j] - 1) ? 0.5 : 1) / cells;
      }
      if (probe.place()) take(probe, weight);
    }
  }
};

/// A lattice of about `nodes` nodes, with nearly the same number along every axis.
inline Lattice even_lattice(const Patch& patch, double nodes, bool with_ends) {
  Lattice lattice{patch, {}, with_ends};
  for (int axes = patch.parameters; axes > 0; --axes) {
    const double along = std::min(std::round(std::pow(nodes, 1.0 / axes)), 2 * max_grid_nodes);
    lattice.counts.push_back(std::max<Index>(static_cast<Index>(along), with_ends ? 2 : 1));
    nodes /= static_cast<double>(lattice.counts.back());
  }
  return lattice;
}

inline bool only_boxes(const Region& region) {
  return region.all([](const Patch& patch) { return patch.is_box; });
}

/// The box around a shape, cut down to the shape.
inline Patch framed(const Shape& shape) {
  return box_patch(solid_of(shape).min, solid_of(shape).max)
      .cut([shape](const double*, double* x, double*) { return solid_of(shape).contains(x); });
}

inline Sampler lattice_sampler(Plan plan, const std::vector<Lattice>& lattices) {
  const int dimension = plan.region.dimension;
  plan.count = 0;
  for (const Lattice& lattice : lattices) {
    lattice.visit(dimension, [&](const Probe&, double) { ++plan.count; });
  }
  require(plan.count > 0, "grid: no node falls in the region; ask for more points");

  plan.fixed = room_for(plan.region, plan.count);
  if (only_boxes(plan.region)) plan.weights.resize(plan.count);
  const double to_mean_one = static_cast<double>(plan.count) / plan.region.total();
  Index row = 0;
  for (const Lattice& lattice : lattices) {
    lattice.visit(dimension, [&](const Probe& probe, double weight) {
      require(row < plan.count, "grid: a predicate has changed its answers");
      if (plan.weights.size() > 0) plan.weights[row] = weight * to_mean_one;
      probe.store(plan.fixed, row++);
    });
  }
  require(row == plan.count, "grid: a predicate has changed its answers");
  return Sampler(std::move(plan));
}

/// One lattice in each patch, with that patch's share of the points.
inline Sampler patch_grid(const Region& region, Index count) {
  Plan plan = plan_for("grid", region, count);
  if (plan.region.all([](const Patch& patch) { return patch.parameters == 0; })) {
    return Sampler(random_plan("grid", plan.region, count, independent_points));
  }
  if (!plan.region.all([](const Patch& patch) { return !patch.pieces || patch.parameters == 1; })) {
    // One parameter chooses the facet, so a lattice would put all its points on a few of them.
    Random fixed;
    plan.fixed = scatter(plan.region, count, sobol_points, fixed);
    return Sampler(std::move(plan));
  }
  const bool with_ends = only_boxes(plan.region);
  const std::vector<Index> shares = apportion(plan.region, count, 0.5);
  std::vector<Lattice> lattices;
  double corners = 0;
  for (std::size_t p = 0; p < shares.size(); ++p) {
    const Patch& patch = plan.region.patches[p];
    if (with_ends) corners += std::exp2(patch.parameters);
    if (shares[p] == 0 && !with_ends) continue;
    lattices.push_back(
        even_lattice(patch, static_cast<double>(shares[p]) / *patch.kept, with_ends));
  }
  require(static_cast<double>(count) >= corners, "grid: the number of points is ", count,
          "; it must be at least ", corners, " to reach the corners");
  return lattice_sampler(std::move(plan), lattices);
}

}  // namespace detail::geo

PINNJET_API Sampler grid(const Shape& shape, const std::vector<Index>& counts) {
  using namespace detail::geo;
  detail::require(std::ssize(counts) == shape.dimension(), "grid: there are ", counts.size(),
                  " counts but the shape has ", shape.dimension(), " axes; give one for each");
  detail::require(!solid_of(shape).is_cloud,
                  "grid: a point cloud has no axes to count along; give one number of points");
  for (const Index count : counts) detail::require_at_least("grid: an axis's count", count, 2);
  return lattice_sampler(plan_for("grid", region_of(shape), 1), {{framed(shape), counts, true}});
}

PINNJET_API Sampler grid(const Shape& shape, std::initializer_list<Index> counts) {
  return grid(shape, std::vector<Index>(counts));
}

PINNJET_API Sampler grid(const Shape& shape, Index count) {
  using namespace detail::geo;
  if (solid_of(shape).is_cloud || only_boxes(region_of(shape))) {
    return patch_grid(region_of(shape), count);
  }
  Plan plan = plan_for("grid", region_of(shape), count);
  const Patch frame = framed(shape);
  require_findable("grid", count, plan.region.total() / frame.extent, "Use sobol or uniform");
  const double nodes = static_cast<double>(count) * frame.extent / plan.region.total();
  return lattice_sampler(std::move(plan), {even_lattice(frame, nodes, false)});
}

PINNJET_API Sampler grid(const Boundary& boundary, Index count) {
  return detail::geo::patch_grid(region_of(boundary), count);
}

}  // namespace pinnjet
