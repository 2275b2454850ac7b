// The first tiles of Galerkin's method. They end on each surface that lies across an axis, and have
// a corner wherever a condition ends or a polygon has one.
#pragma once

#include <pinnjet/adaptive/assembly/cells.hpp>
#include <pinnjet/adaptive/galerkin/formulation.hpp>

#include <algorithm>
#include <map>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class FirstTiles {
 public:
  PINNJET_COLD explicit FirstTiles(const Formulation& formulation)
      : structure_(formulation.structure),
        surfaces_(formulation.surfaces),
        planes_(surfaces_.planes) {
    for (const LocatedTerm* term : formulation.conditions) {
      add_aligned(*term);
      if (structure_.dimension == 2) add_corners(term->patches, false);
    }
    for (const Material& material : formulation.materials) {
      if (structure_.dimension == 2) add_corners(material.terms[0]->outline, true);
    }
    divide({structure_.bounds}, planes_);
    for (const Tile& tile : std::exchange(tiles, {})) add_with_ends(tile);
    tiles = around_features(structure_, tiles, false);
  }

  std::vector<Tile> tiles;

 private:
  /// Has tiles end at `at`, as far as they touch `extent`.
  void add(int axis, double at, Bounds extent) {
    constexpr double beyond = 10;  // margins
    extent = extent.grown(moved({}, beyond, surfaces_.margins));
    extent.lower[axis] = extent.upper[axis] = at;
    planes_.push_back({axis, extent, true});
  }

  void add_sides(const Bounds& box) {
    for (int a = 0; a < structure_.dimension; ++a) {
      for (const double at : {box.lower[a], box.upper[a]}) add(a, at, box);
    }
  }

  /// The sides of a condition's faces of boxes, and of the box around its facets in each plane.
  PINNJET_COLD void add_aligned(const LocatedTerm& term) {
    for (const Place& x : places_of(term.is_on_given_points() ? term.probes.coordinates : Matrix()))
      add_sides({x, x});
    std::map<std::pair<int, double>, Bounds> facets;
    for (const QuadraturePatch& patch : term.patches) {
      const Bounds& own = patch.bounds();
      if (patch.is_whole()) add_sides(own);
      for (const auto& [axis, at] : patch.edges()) add(axis, at, own);
      for (int a = 0; a < structure_.dimension && !patch.is_whole(); ++a) {
        if (own.width(a) <= surfaces_.margins[a]) facets[{a, own.lower[a]}].include(own);
      }
    }
    for (const auto& [plane, box] : facets) add_sides(box);
  }

  /// The loose ends of some curves, or else the points at which they turn sharply.
  PINNJET_COLD void add_corners(const std::vector<QuadraturePatch>& curves, bool is_outline) {
    constexpr double lattice = 1e8;  // points within one step of it are the same
    constexpr double sharp = 0.85;   // a cosine between two normals
    constexpr int steps = 1024;      // of the search for cuts, shared among the curves
    std::map<Place, std::vector<QuadraturePatch::Spot>> ends;
    for (const QuadraturePatch& curve : curves) {
      const auto keeps = [&](double u) { return curve.at({u}).real; };
      Numbers stops = geo::cuts_along(keeps, 4 + steps / static_cast<int>(1 + curves.size() / 16));
      for (const double end : {0.0, 1.0}) {
        if (keeps(std::abs(end - 1 / lattice))) stops.push_back(end);
      }
      for (const double u : stops) {
        const QuadraturePatch::Spot spot = curve.at({u});
        const Bounds& whole = structure_.bounds;
        ends[{std::round(lattice * whole.xi(0, spot.x[0])),
              std::round(lattice * whole.xi(1, spot.x[1]))}]
            .push_back(spot);
      }
    }
    for (const auto& [key, spots] : ends) {
      if (is_outline ? spots.size() > 1 && geo::inner(spots[0].normal, spots[1].normal) < sharp
                     : spots.size() == 1)
        add_sides({spots[0].x, spots[0].x});
    }
  }

  /// Cuts a tile on the plane that covers most of its section, and then halves it until it is no
  /// wider than the radius of a round surface in it, and has not too many facets.
  PINNJET_COLD void divide(const Tile& tile, std::vector<Break> planes) {
    constexpr double centring = 0.01, widest = 1.5, smallest = 1e-3;
    constexpr std::size_t most_flats = 800;  // since a section compares each pair of them
    const Bounds& box = tile.bounds;
    std::erase_if(planes, [&](const Break& plane) {
      for (int a = 0; a < structure_.dimension; ++a) {
        const double reach =
            std::min(plane.extent.upper[a] - box.lower[a], box.upper[a] - plane.extent.lower[a]);
        if (reach <= surfaces_.margins[a]) return true;
      }
      return false;
    });
    std::tuple best{-infinity, -1, 0.0};
    for (const Break& plane : planes) {
      const double off_centre = std::abs(box.xi(plane.axis, plane.position()));
      best = std::max(best, {(plane.extent & box).share_of(box) - centring * off_centre, plane.axis,
                             plane.position()});
    }
    const Crossing crossing = planes.empty() ? surfaces_.crossing(box) : Crossing{};
    for (int a = 0; a < structure_.dimension; ++a) {
      const auto is_small = [&](const Round& round) {
        return round.axes[a] && box.width(a) > widest * round.radius;
      };
      if (std::any_of(crossing.rounds.begin(), crossing.rounds.end(), is_small) ||
          (crossing.flats.size() > most_flats &&
           box.width(a) > smallest * structure_.bounds.width(a)))
        best = std::max(best, {box.width(a), a, structure_.features.middle(box, a)});
    }
    const auto [score, axis, at] = best;
    if (axis < 0) return tiles.push_back(tile);
    for (const int side : {0, 1}) divide({tile.half(axis, side, at).bounds}, planes);
  }

  /// A slender tile's ends become tiles of their own. What happens there is as short as the tile is
  /// thick, and would hide behind the long modes.
  void add_with_ends(const Tile& tile) {
    constexpr double slender = 5, of_thickness = 1;
    Place widths = tile.bounds.widths();

    const int axis =
        static_cast<int>(std::max_element(widths.begin(), widths.end()) - widths.begin());
    const double length = std::exchange(widths[axis], 0),
                 end = of_thickness * *std::max_element(widths.begin(), widths.end());
    if (end == 0 || length < slender * end) return tiles.push_back(tile);
    const Tile rest = tile.half(axis, 1, tile.bounds.lower[axis] + end);
    tiles.push_back(tile.half(axis, 0, rest.bounds.lower[axis]));
    for (const int side : {0, 1})
      tiles.push_back(rest.half(axis, side, rest.bounds.upper[axis] - end));
  }

  const Structure& structure_;
  const Surfaces& surfaces_;
  std::vector<Break> planes_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
