// The one representation behind shapes and boundaries: a list of disjoint patches, each the image
// of a unit cube under a map of constant Jacobian, less the points that a test rejects. Any way of
// filling the cube evenly therefore fills any region evenly.
#pragma once

#include <pinnjet/geometry/csg.hpp>
#include <pinnjet/geometry/points.hpp>
#include <pinnjet/geometry/sequences.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <optional>
#include <string>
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
  bool counted = false;            ///< `extent` only gives shares, as a point cloud's size does
  std::shared_ptr<const Map> map;
  std::shared_ptr<const Map> uncut;  ///< the map before any cut; tells which patches can overlap
  /// Where the map jumps, as between the facets of a mesh, lists the pieces within which it does
  /// not.
  std::function<std::vector<SmoothPiece>()> pieces;

  Patch(int parameters, double extent, Map map);

  /// The part where `test` holds. It sees the finished point, and may turn its normal.
  Patch cut(Map test) const;

  double measure() const { return extent * kept.value_or(1); }
};

/// A patch in its own right, which stands for a box in the cube of a larger one.
struct SmoothPiece {
  Patch patch;
  std::vector<double> lower, upper;
};

std::vector<SmoothPiece> pieces_of(const Patch& patch);

/// Patches that together are `patch`, and whose maps are smooth inside their cubes.
std::vector<Patch> smooth_pieces(const Patch& patch);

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

/// A point within a named part of a mesh.
struct PartPoint {
  std::string title;
  std::vector<double> x;
};

/// What tells the inside of a shape from its outside.
struct Outline {
  std::vector<double> min, max;
  std::function<bool(const double*)> contains;
  std::vector<Patch> surface;
  Csg::Pointer csg;
  std::vector<PartPoint> parts{};  ///< of all of a mesh's named parts, if this is one of them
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

/// Whether a volume is well within the range of a double. In hundreds of dimensions it is not.
inline bool is_representable(double volume) { return volume > 1e-290 && volume < 1e290; }

Points room_for(const Region& region, Index count);

/// Points spent on a survey, and on a second one of a region that the first hardly met.
inline constexpr Index survey_points = Index{1} << 16;

struct Tally {
  Index hits = 0, trials = 0;
};

bool is_empty(const Region& region);

/// The same region with every patch's kept fraction estimated, and the empty patches gone.
Region surveyed(const Region& region, Index budget = survey_points);

double measure_of(const Region& region);

/// A shape that fills less of its patches than this is given closer ones, where some are known.
inline constexpr double thin_share = 1e-3;

/// Refuses a search for `count` points that would reject nearly all of millions of trials.
void require_findable(const char* name, Index count, double share, const char* remedy);

/// Splits `count` among surveyed patches by measure. Each gets its share rounded up or down, and
/// exactly its share on average if `offset` is uniform on [0, 1).
std::vector<Index> apportion(const Region& region, Index count, double offset);

/// `count` points of a surveyed region, in an order that does not favour any patch.
Points scatter(const Region& region, Index count, Design design, Random& random);

void require_finite_entries(std::string_view name, const Matrix& matrix);

/// Checks that there is one finite, non-zero normal per point, and scales each to unit length.
void normalise(std::string_view owner, const Matrix& coordinates, Matrix& normals);

}  // namespace pinnjet::detail::geo

#if !defined(PINNJET_COMPILED)
#include <pinnjet/geometry/region.ipp>
#endif
