// From tiles, which cover the bounding box, to cells, which also know the part of them that the
// domain reaches.
#pragma once

#include <pinnjet/adaptive/assembly/halving.hpp>
#include <pinnjet/adaptive/space/piecewise_field.hpp>

#include <memory>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// Rounding hides the highest derivative that joins two cells if they are thinner than this. It is
/// then enough to integrate a feature exactly, since the solution is that much smoother.
inline double thinnest(const Structure& structure, int axis) {
  constexpr double softest = 1e-7;  // of the stiffest row, so that its square is above rounding
  const int order = structure.order(axis);
  return order > 2 ? 4 * structure.bounds.width(axis) * std::pow(softest, 1.0 / (order - 1)) : 0;
}

/// The tiles, halved until each jump in the data is on an edge and each bump is in sight. Where
/// that would take too many, they are left to the residuals. In space a fit is too slow to grade
/// them towards a spot round by round, so that is done here too.
inline std::vector<Tile> around_features(const Structure& structure, const std::vector<Tile>& tiles,
                                         bool may_grade = true) {
  const bool grades = may_grade && structure.dimension == 3 && structure.time < 0;
  // About as many as a fit can take in a few seconds.
  const std::size_t most =
      tiles.size() + std::array{4000, 600, grades ? 500 : 200}[structure.dimension - 1];
  std::vector<Tile> done, left(tiles.rbegin(), tiles.rend());
  while (!left.empty() && done.size() + left.size() <= most) {
    const Tile tile = left.back();
    left.pop_back();
    Axes axes = structure.features.too_wide(tile.bounds);
    const Axes near = grades ? structure.features.too_near(tile.bounds) : Axes{};
    for (int a = 0; a < max_dimension; ++a)
      axes[a] = (axes[a] || near[a]) && a != structure.time && tile.can_halve(a) &&
                tile.bounds.width(a) > thinnest(structure, a);
    add_halves(structure, tile, axes, axes == Axes{} ? done : left);
  }
  if (grades && !left.empty()) return around_features(structure, tiles, false);
  return left.empty() && done.size() > tiles.size() ? balanced(structure, std::move(done)) : tiles;
}

/// One tile between each pair of the structure's cuts, within `bounds`, and more around features.
PINNJET_COLD inline std::vector<Tile> first_tiles(const Structure& structure,
                                                  const Bounds& bounds) {
  std::vector<Tile> tiles{{bounds}};
  for (int a = 0; a < structure.dimension; ++a) {
    for (const double x : structure.cuts[a]) {
      for (std::size_t k = 0, count = tiles.size(); k < count; ++k) {
        if (x <= tiles[k].bounds.lower[a] || x >= tiles[k].bounds.upper[a]) continue;
        tiles.push_back(tiles[k]);
        tiles[k].bounds.upper[a] = tiles.back().bounds.lower[a] = x;
      }
    }
  }
  return around_features(structure, tiles);
}

/// For a walk over a patch: the least widths among the cells that touch `region`.
inline std::optional<Place> least_widths(const PiecewiseField& field, const Bounds& region) {
  std::optional<Place> least;
  field.tree.touching(region, [&](int k) {
    const Cell& cell = field.cells[k];
    const Bounds& bounds = cell.frame.touches(region) ? cell.frame : cell.tile.bounds;
    if (!least) least = Place{infinity, infinity, infinity};
    for (int a = 0; a < max_dimension; ++a) (*least)[a] = std::min((*least)[a], bounds.width(a));
  });
  return least;
}

/// A close box around what a region takes of a tile, given some points of its surface there. In a
/// sliver of the whole tile there would be too few nodes, and the modes would be nearly dependent.
inline Bounds close_around(const LocatedTerm& term, const Bounds& tile, const Bounds& surface,
                           int dimension) {
  const int side = dimension == 2 ? 13 : 9;  // of a lattice that finds the inside
  constexpr int rounds = 3;                  // each on the box that the last one found
  constexpr double inside = 1 - 1e-6, least_margins = 200;  // the second of the tile
  Bounds around = tile;
  for (int round = 0; round < rounds; ++round) {
    Bounds found = surface;
    for (int n = 0, all = static_cast<int>(std::pow(side, dimension)); n < all; ++n) {
      const Place x = around.lattice_point(n, side, dimension, inside);
      if (!found.holds(x) && term.holds(x)) found.include(x);
    }
    for (int a = 0; a < dimension; ++a) {
      const double margin = std::max(around.width(a) / (2 * side), tile.width(a) / least_margins);
      found.lower[a] -= margin;
      found.upper[a] += margin;
    }
    const double before = around.share_of(tile);
    around = found & tile;
    if (around.share_of(tile) > before / 2) break;
  }
  return around;
}

/// What the region of an equation takes of each cell. A walk over its surface finds the cut ones.
inline std::vector<Part> parts_of(const Structure& structure, const LocatedTerm& term,
                                  const PiecewiseField& field) {
  constexpr double on_face = 1 - 1e-9;                        // in a tile's own coordinate
  const double density = structure.dimension == 2 ? 48 : 12;  // across a tile: more than its nodes
  std::vector<Part> parts(field.size());
  const auto mark = [&](const QuadraturePatch::Spot& spot, double /*measure*/) {
    field.tree.touching({spot.x, spot.x}, [&](int k) {
      const Bounds& tile = field.cells[k].tile.bounds;
      for (int a = 0; a < structure.dimension; ++a) {
        if (std::abs(tile.xi(a, spot.x[a])) > on_face) return;
      }
      parts[k].is_cut = true;
      parts[k].bounds.include(spot.x);
    });
  };
  for (const QuadraturePatch& patch : term.outline) {
    bool between_tiles = false;
    for (int a = 0; a < structure.dimension; ++a) {
      const Bounds& plane = patch.bounds();
      between_tiles = between_tiles || (plane.width(a) == 0 && structure.is_cut(a, plane.lower[a]));
    }
    if (between_tiles) continue;
    patch.walk(
        {[&](const Bounds& region) { return least_widths(field, region); }, density, 0, mark});
  }
  for (int k = 0; k < field.size(); ++k) {
    const Bounds& tile = field.cells[k].tile.bounds;
    if (parts[k].is_cut) {
      parts[k].bounds = close_around(term, tile, parts[k].bounds, structure.dimension);
    } else if (term.holds(tile.centre())) {
      parts[k].bounds = tile;
    }
  }
  return parts;
}

/// Cells on the given tiles, with all weights zero.
inline PiecewiseField lay(const Structure& structure, std::shared_ptr<const Basis> basis,
                          std::vector<Tile> tiles, std::span<const double> thetas) {
  PiecewiseField field{std::move(basis), Tree(tiles, structure.dimension)};
  for (const Tile& tile : tiles) {
    field.cells.push_back({tile, {}, std::vector<Index>(structure.outputs, -1)});
  }
  std::vector<std::vector<Part>> parts;
  for (const LocatedTerm& term : structure.terms) {
    parts.push_back(term.is_equation() ? parts_of(structure, term, field)
                                       : std::vector<Part>(tiles.size()));
  }
  for (std::size_t k = 0; k < tiles.size(); ++k) {
    Cell& cell = field.cells[k];
    for (std::size_t t = 0; t < parts.size(); ++t) {
      cell.parts.push_back(parts[t][k]);
      if (parts[t][k].bounds.is_empty()) continue;
      cell.frame.include(parts[t][k].bounds);
      for (const int output : structure.terms[t].outputs) cell.offsets[output] = 0;
    }
  }
  field.allot(thetas);
  return field;
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
