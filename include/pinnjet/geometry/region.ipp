// The definitions for region.hpp.
#pragma once

#include <pinnjet/geometry/region.hpp>

#include <algorithm>
#include <cmath>

namespace pinnjet::detail::geo {

PINNJET_API Patch::Patch(int parameters, double extent, Map map)
    : parameters(parameters),
      extent(extent),
      map(std::make_shared<const Map>(std::move(map))),
      uncut(this->map) {}

PINNJET_API std::vector<SmoothPiece> pieces_of(const Patch& patch) {
  if (patch.pieces) return patch.pieces();
  return {{patch, std::vector<double>(patch.parameters, 0.0),
           std::vector<double>(patch.parameters, 1.0)}};
}

PINNJET_API std::vector<Patch> smooth_pieces(const Patch& patch) {
  std::vector<Patch> patches;
  for (SmoothPiece& piece : pieces_of(patch)) patches.push_back(std::move(piece.patch));
  return patches;
}

PINNJET_API Points room_for(const Region& region, Index count) {
  return {Matrix(count, region.dimension),
          region.is_boundary ? Matrix(count, region.dimension) : Matrix()};
}

inline constexpr Index thorough_survey_points = Index{1} << 20;

/// Tries the patch's share of `budget` fixed Sobol points, stopping early after `enough` hits.
inline Tally try_points(const Region& region, const Patch& patch, Index budget, Index enough) {
  const double share = static_cast<double>(budget) * (patch.measure() / region.total());
  const auto trials =
      patch.parameters == 0 ? 1 : std::bit_ceil(std::uint64_t(share > 256 ? share : 256));
  Random random;
  const Design design = patch.parameters > max_sobol_dimension ? independent_points : sobol_points;
  const Sequence next = design(patch.parameters, budget, random);
  Probe probe(patch, region.dimension);
  Tally tally;
  for (; tally.trials < static_cast<Index>(trials) && tally.hits < enough; ++tally.trials) {
    next(probe.u.data());
    tally.hits += probe.place();
  }
  return tally;
}

PINNJET_API bool is_empty(const Region& region) {
  for (const Index budget : {survey_points, thorough_survey_points}) {
    for (const Patch& patch : region.patches) {
      if (patch.kept || try_points(region, patch, budget, 1).hits > 0) return false;
    }
  }
  return true;
}

PINNJET_API Region surveyed(const Region& region, Index budget) {
  Region result = region;
  result.patches.clear();
  for (Patch patch : region.patches) {
    if (!patch.kept) {
      const Tally tally = try_points(region, patch, budget, budget);
      patch.kept = static_cast<double>(tally.hits) / static_cast<double>(tally.trials);
    }
    if (*patch.kept > 0) result.patches.push_back(std::move(patch));
  }
  const bool hardly_met = result.total() < region.total() / 16;
  return hardly_met && budget == survey_points ? surveyed(region, thorough_survey_points) : result;
}

PINNJET_API double measure_of(const Region& region) {
  require(region.all([](const Patch& patch) { return !patch.counted; }),
          "the measure of a point cloud is unknown; give .measure and .boundary_measure when "
          "making the PointCloud. That of a shape in hundreds of dimensions is beyond a double");
  return surveyed(region).total();
}

PINNJET_API void require_findable(const char* name, Index count, double share, const char* remedy) {
  require(share >= 1e-4 || static_cast<double>(count) <= share * 0x1p23, name,
          ": the region is too thin: it fills ", share, " of the space that is searched, so ",
          count, " points would take ", static_cast<double>(count) / share, " trials. ", remedy);
}

PINNJET_API std::vector<Index> apportion(const Region& region, Index count, double offset) {
  const double total = region.total();
  std::vector<Index> counts;
  double measure_so_far = 0;
  Index given = 0;
  for (const Patch& patch : region.patches) {
    measure_so_far += patch.measure();
    const double due = static_cast<double>(count) * (measure_so_far / total) + offset;
    counts.push_back(std::min(static_cast<Index>(due), count) - given);
    given += counts.back();
  }
  counts.back() += count - given;
  return counts;
}

PINNJET_API Points scatter(const Region& region, Index count, Design design, Random& random) {
  Points points = room_for(region, count);
  const std::vector<Index> counts = apportion(region, count, random.uniform());
  const std::vector<Index> order = random.permutation(counts.size() > 1 ? count : 0);
  Index row = 0;
  for (std::size_t p = 0; p < counts.size(); ++p) {
    if (counts[p] == 0) continue;
    const Patch& patch = region.patches[p];
    const auto expected = static_cast<Index>(static_cast<double>(counts[p]) / *patch.kept);
    const Sequence next =
        design(patch.parameters, std::min(expected, counts[p] + thorough_survey_points), random);
    Probe probe(patch, region.dimension);
    for (Index i = 0; i < counts[p]; ++i, ++row) {
      Index misses = 0;
      for (next(probe.u.data()); !probe.place(); next(probe.u.data())) {
        require(++misses < 64 * thorough_survey_points, "no point of the region was found in ",
                misses, " trials; it is too thin, or a predicate has changed its answers");
      }
      probe.store(points, order.empty() ? row : order[row]);
    }
  }
  return points;
}

PINNJET_API void require_finite_entries(std::string_view name, const Matrix& matrix) {
  for (Index j = 0; j < matrix.cols(); ++j) {
    for (Index i = 0; i < matrix.rows(); ++i) {
      require(is_finite(matrix(i, j)), name, " hold ", matrix(i, j), " at row ", i, ", column ", j,
              "; every entry must be finite");
    }
  }
}

PINNJET_API void normalise(std::string_view owner, const Matrix& coordinates, Matrix& normals) {
  require(normals.rows() == coordinates.rows() && normals.cols() == coordinates.cols(), owner,
          ": the normals are ", normals.rows(), " x ", normals.cols(), " but their points are ",
          coordinates.rows(), " x ", coordinates.cols(), "; the two must match");
  require_finite_entries(text(owner, ": the normals"), normals);
  for (Index i = 0; i < normals.rows(); ++i) {
    double length = 0;
    for (Index j = 0; j < normals.cols(); ++j) length = std::hypot(length, normals(i, j));
    require(length > 0, owner, ": the normal at row ", i, " is zero; it must have a direction");
    if (std::abs(length - 1) < 1e-14) continue;  // a unit normal keeps its bits
    for (Index j = 0; j < normals.cols(); ++j) normals(i, j) /= length;
  }
}

}  // namespace pinnjet::detail::geo
