// The one representation behind shapes and boundaries: a list of disjoint patches, each the image
// of a unit cube under a map of constant Jacobian, less the points that a test rejects. Any way of
// filling the cube evenly therefore fills any region evenly.
#pragma once

#include <pinnjet/geometry/points.hpp>
#include <pinnjet/geometry/sequences.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace pinnjet::detail::geo {

/// Maps parameters `u` to a point `x` and, on a boundary, its normal, which arrives as zeros.
/// Returns whether the point belongs to the patch, and sets `x` either way.
using Map = std::function<bool(const double* u, double* x, double* normal)>;

struct SmoothPiece;

struct Patch {
  int parameters = 0;
  double extent = 1;               ///< the measure of the whole cube's image
  std::optional<double> kept = 1;  ///< the fraction that is not rejected, where it is known
  bool is_box = false;             ///< an uncut box, or face of one
  bool is_cloud = false;           ///< made of given points, and so not smooth in `u`
  bool counted = false;            ///< `extent` is a point cloud's size, not a true measure
  std::shared_ptr<const Map> map;
  std::shared_ptr<const Map> uncut;  ///< the map before any cut; tells which patches can overlap
  /// Where the map jumps, as between the facets of a mesh, lists the pieces within which it does
  /// not.
  std::function<std::vector<SmoothPiece>()> pieces;

  Patch(int parameters, double extent, Map map)
      : parameters(parameters),
        extent(extent),
        map(std::make_shared<const Map>(std::move(map))),
        uncut(this->map) {}

  /// The part where `test` holds. It sees the finished point, and may turn its normal.
  Patch cut(Map test) const;

  double measure() const { return extent * kept.value_or(1); }
};

/// A patch in its own right, which stands for a box in the cube of a larger one.
struct SmoothPiece {
  Patch patch;
  std::vector<double> lower, upper;
};

inline std::vector<SmoothPiece> pieces_of(const Patch& patch) {
  if (patch.pieces) return patch.pieces();
  return {{patch, std::vector<double>(patch.parameters, 0.0),
           std::vector<double>(patch.parameters, 1.0)}};
}

/// Patches that together are `patch`, and whose maps are smooth inside their cubes.
inline std::vector<Patch> smooth_pieces(const Patch& patch) {
  std::vector<Patch> patches;
  for (SmoothPiece& piece : pieces_of(patch)) patches.push_back(std::move(piece.patch));
  return patches;
}

inline Patch Patch::cut(Map test) const {
  const auto shared = std::make_shared<const Map>(std::move(test));
  Patch part = *this;
  part.kept.reset();
  part.is_box = false;
  part.map = std::make_shared<const Map>(
      [whole = map, shared](const double* u, double* x, double* normal) {
        return (*whole)(u, x, normal) && (*shared)(u, x, normal);
      });
  if (!pieces) return part;
  part.pieces = [list = pieces, shared] {
    std::vector<SmoothPiece> all = list();
    for (SmoothPiece& piece : all) {
      // The test expects the whole patch's parameters, and a piece's ends belong to its neighbours.
      piece.patch = piece.patch.cut([shared, lower = piece.lower, upper = piece.upper](
                                        const double* u, double* x, double* normal) {
        std::vector<double> outer(lower.size());
        for (std::size_t k = 0; k < outer.size(); ++k) {
          outer[k] =
              std::min(lower[k] + (upper[k] - lower[k]) * u[k], std::nextafter(upper[k], lower[k]));
        }
        return (*shared)(outer.data(), x, normal);
      });
    }
    return all;
  };
  return part;
}

/// What tells the inside of a shape from its outside.
struct Outline {
  std::vector<double> min, max;
  std::function<bool(const double*)> contains;
  std::vector<Patch> surface;
};

struct Region {
  int dimension = 0;
  bool is_boundary = false;
  std::vector<Patch> patches;
  std::shared_ptr<const Outline> outline = {};  ///< of a shape that is not a point cloud

  /// The measure, counting in full the patches that have not been surveyed.
  double total() const {
    double sum = 0;
    for (const Patch& patch : patches) sum += patch.measure();
    return sum;
  }

  bool all(bool (*holds)(const Patch&)) const {
    return std::all_of(patches.begin(), patches.end(), holds);
  }
};

/// Working space for one point of a patch.
struct Probe {
  const Patch& patch;
  std::vector<double> u, x, normal;

  Probe(const Patch& patch, int dimension)
      : patch(patch), u(patch.parameters), x(dimension), normal(dimension) {}

  bool place() {
    std::fill(normal.begin(), normal.end(), 0.0);
    return (*patch.map)(u.data(), x.data(), normal.data());
  }

  void store(Points& points, Index row) const {
    for (Index j = 0; j < points.coordinates.cols(); ++j) points.coordinates(row, j) = x[j];
    for (Index j = 0; j < points.normals.cols(); ++j) points.normals(row, j) = normal[j];
  }
};

inline Points room_for(const Region& region, Index count) {
  return {Matrix(count, region.dimension),
          region.is_boundary ? Matrix(count, region.dimension) : Matrix()};
}

/// Points spent on a survey, and on a second one of a region that the first hardly met.
inline constexpr Index survey_points = Index{1} << 16;
inline constexpr Index thorough_survey_points = Index{1} << 20;

struct Tally {
  Index hits = 0, trials = 0;
};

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

inline bool is_empty(const Region& region) {
  for (const Index budget : {survey_points, thorough_survey_points}) {
    for (const Patch& patch : region.patches) {
      if (patch.kept || try_points(region, patch, budget, 1).hits > 0) return false;
    }
  }
  return true;
}

/// The same region with every patch's kept fraction estimated, and the empty patches gone.
inline Region surveyed(const Region& region, Index budget = survey_points) {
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

inline double measure_of(const Region& region) {
  require(region.all([](const Patch& patch) { return !patch.counted; }),
          "the measure of a point cloud is unknown; give .measure and .boundary_measure when "
          "making the PointCloud");
  return surveyed(region).total();
}

/// A shape that fills less of its patches than this is given closer ones, where some are known.
inline constexpr double thin_share = 1e-3;

/// Refuses a search for `count` points that would reject nearly all of millions of trials.
inline void require_findable(const char* name, Index count, double share, const char* remedy) {
  require(share >= 1e-4 || static_cast<double>(count) <= share * 0x1p23, name,
          ": the region is too thin: it fills ", share, " of the space that is searched, so ",
          count, " points would take ", static_cast<double>(count) / share, " trials. ", remedy);
}

/// Splits `count` among surveyed patches by measure. Each gets its share rounded up or down, and
/// exactly its share on average if `offset` is uniform on [0, 1).
inline std::vector<Index> apportion(const Region& region, Index count, double offset) {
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

/// `count` points of a surveyed region, in an order that does not favour any patch.
inline Points scatter(const Region& region, Index count, Design design, Random& random) {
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

inline void require_finite_entries(std::string_view name, const Matrix& matrix) {
  for (Index j = 0; j < matrix.cols(); ++j) {
    for (Index i = 0; i < matrix.rows(); ++i) {
      require(is_finite(matrix(i, j)), name, " hold ", matrix(i, j), " at row ", i, ", column ", j,
              "; every entry must be finite");
    }
  }
}

/// Checks that there is one finite, non-zero normal per point, and scales each to unit length.
inline void normalise(std::string_view owner, const Matrix& coordinates, Matrix& normals) {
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
