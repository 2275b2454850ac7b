// Splits a shape along its slits, so that no element lies on both sides of one.
//
// A polynomial cannot differ much across a crack or a thin coat, and would join what they part.
// Tiles end on a slit that lies across an axis. For any other, the wall is continued through the
// shape as a plane or a round surface, and each side becomes a piece of its own.
#pragma once

#include <pinnjet/adaptive/cutting/surfaces.hpp>
#include <pinnjet/adaptive/problem/quadrature_patch.hpp>

#include <algorithm>
#include <optional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class Slits {
 public:
  /// `outline` is the shape's surface.
  PINNJET_COLD Slits(const geo::Csg::Pointer& shape, const std::vector<QuadraturePatch>& outline,
                     const Bounds& domain, int dimension)
      : pieces{shape},
        whole_({shape}, domain, dimension),
        domain_(domain),
        dimension_(dimension),
        size_(std::sqrt(geo::inner(domain.widths(), domain.widths()))) {
    constexpr Index spots = 512;
    Random random;
    for (const QuadraturePatch& patch : outline) {
      for (Index k = 0; k <= spots / std::ssize(outline) && !patch.is_aligned(); ++k) {
        const QuadraturePatch::Spot spot = patch.at({random.uniform(), random.uniform()});
        if (spot.real) split_at(spot.x, spot.normal);
      }
    }
  }

  std::vector<geo::Csg::Pointer> pieces;
  std::optional<Place> left_over;  // on a slit that is too narrow for tiles to follow

 private:
  static constexpr std::size_t most_pieces =
      12;  // a faceted, curved slit would need one for each facet
  static constexpr double widest = 1 / 32.0, hopeless = 1e-3, narrowest = 1e-9;  // of the domain
  static constexpr double slender = 5;  // a slit's length over its width; what is shorter is a hole

  Index piece_at(const Place& x) const {
    const auto holds = [&](const geo::Csg::Pointer& piece) {
      return Surfaces::holds(*piece, x.data());
    };
    return std::find_if(pieces.begin(), pieces.end(), holds) - pieces.begin();
  }

  bool is_inside(const Place& x) const { return whole_.shape_at(x) != Surfaces::outside; }

  PINNJET_COLD void split_at(const Place& x, const Place& normal) {
    if (std::count(normal.begin(), normal.end(), 0.0) == max_dimension - 1) return;
    double gap = narrowest * size_;
    const Index own = piece_at(moved(x, -gap, normal));
    while (gap < widest * size_ && !is_inside(moved(x, gap, normal))) gap *= 2;
    if (gap >= widest * size_ || own == std::ssize(pieces) ||
        piece_at(moved(x, gap, normal)) != own)
      return;
    const Crossing near = whole_.crossing(Bounds{x, x}.grown(whole_.margins));
    const geo::Csg::Pointer side =
        near.rounds.empty() ? half_space(x, normal, gap) : inside_of(near.rounds[0], gap);
    if (side && pieces.size() == most_pieces && gap < hopeless * size_) left_over = x;
    if (!side || pieces.size() == most_pieces) return;
    pieces.push_back(geo::combined(geo::Csg::difference, pieces[own], side));
    pieces[own] = geo::combined(geo::Csg::intersection, pieces[own], side);
  }

  /// Null if the gap is the round's own inside.
  geo::Csg::Pointer inside_of(const Round& round, double gap) const {
    if (round.radius < slender * gap) return nullptr;
    Numbers centre;
    geo::Csg::Pointer length;
    for (int a = 0; a < dimension_; ++a) {
      if (round.axes[a]) centre.push_back(round.centre[a]);
      if (!round.axes[a]) length = geo::box_csg({domain_.lower[a]}, {domain_.upper[a]});
    }
    const geo::Csg::Pointer ball = geo::ball_csg(centre, round.radius);
    if (!length) return ball;
    return round.axes[0] ? geo::combined(geo::Csg::product, ball, length)
                         : geo::combined(geo::Csg::product, length, ball);
  }

  /// A simplex that is far larger than the domain, with one facet on the wall. Null if the gap is a
  /// hole.
  PINNJET_COLD geo::Csg::Pointer half_space(const Place& x, const Place& normal, double gap) const {
    Place along = geo::cross(normal, {0, 0, 1});
    along = moved({}, 1 / std::sqrt(geo::inner(along, along)), along);
    const Place across = geo::cross(normal, along), middle = moved(x, gap / 4, normal);
    const auto ends = [&](const Place& way) {
      return is_inside(moved(middle, slender * gap, way)) &&
             is_inside(moved(middle, -slender * gap, way));
    };
    if (ends(along) || (dimension_ == max_dimension && ends(across))) return nullptr;
    const double far = 8 * size_;
    const Place base = dimension_ == max_dimension ? moved(x, -far, across) : x;
    const std::array vertices{moved(x, -far, normal), moved(base, far, along),
                              moved(base, -far, along), moved(x, far, across)};
    std::vector<geo::Xyz> corners;
    for (int left_out = 0; left_out <= dimension_; ++left_out) {
      for (int k = 0; k <= dimension_; ++k) {
        if (k != left_out) corners.push_back(vertices[k]);
      }
    }
    return geo::facets_csg(geo::loose_facets(dimension_, std::move(corners)));
  }

  Surfaces whole_;
  Bounds domain_;
  int dimension_;
  double size_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
