// Changes to a tiling: halving tiles, keeping neighbours within a factor of four, and joining
// again.
#pragma once

#include <pinnjet/adaptive/blame.hpp>
#include <pinnjet/adaptive/transfer.hpp>

#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

using Axes = std::array<bool, max_dimension>;

inline void add_halves(const Tile& tile, Axes axes, std::vector<Tile>& to) {
  const auto marked = std::find(axes.begin(), axes.end(), true);
  if (marked == axes.end()) return to.push_back(tile);
  *marked = false;
  for (const int side : {0, 1})
    add_halves(tile.half(static_cast<int>(marked - axes.begin()), side), axes, to);
}

/// Halves a tile, and then again and again the part that holds `peak`.
inline void add_graded(const Tile& tile, Axes axes, const Place& peak, int levels,
                       std::vector<Tile>& to) {
  for (int a = 0; a < max_dimension; ++a) axes[a] = axes[a] && tile.can_halve(a);
  std::vector<Tile> halves;
  add_halves(tile, axes, halves);
  for (const Tile& half : halves) {
    levels > 1 && half.bounds.holds(peak) ? add_graded(half, axes, peak, levels - 1, to)
                                          : to.push_back(half);
  }
}

/// Halves tiles until none is more than four times as wide as one across a face. A joint with a
/// much larger cell would leave that cell's side unresolved.
inline std::vector<Tile> balanced(std::vector<Tile> tiles, int dimension) {
  for (;;) {
    const Tree tree(tiles, dimension);
    std::vector<Tile> next;
    for (const Tile& tile : tiles) {
      Axes axes{};
      tree.touching(tile.bounds, [&](int j) {
        const int across = shared_face(tile.bounds, tiles[j].bounds, dimension);
        for (int a = 0; across >= 0 && a < dimension; ++a) {
          axes[a] = axes[a] || (tiles[j].depth(a) > tile.depth(a) + 2 && tile.can_halve(a) &&
                                tile.bounds.width(a) > 2 * tiles[j].bounds.width(a));
        }
      });
      add_halves(tile, axes, next);
    }
    if (next.size() == tiles.size()) return tiles;
    tiles.swap(next);
  }
}

/// The tiles of a slab, with two halves joined again wherever one would hold the function on the
/// slab's `face` to within `allowed(joined tile)`. A moving front would leave a trail without this.
inline std::vector<Tile> coarsened(const Mosaic& slab, const Bounds& face, const Numbers& scales,
                                   const std::function<double(const Bounds&)>& allowed) {
  const Basis& basis = *slab.basis;
  std::vector<Tile> tiles;
  std::vector<bool> taken(slab.size());
  const auto holds = [&](const Bounds& both, int axis) {
    const Grid grid = whole_grid(both & face, basis.fine, basis.dimension);
    const Matrix values = sample(slab, grid.bounds, grid);
    for (int output = 0; output < slab.outputs(); ++output) {
      Numbers c(values.col(output).data(), values.col(output).data() + grid.size());
      analyse(grid, c);
      double squares = 0;
      for (int p = 0; p < grid.size(); ++p) {
        if (grid.index(p)[axis] >= basis.count - 2) squares += c[p] * c[p];
      }
      if (std::sqrt(squares) > scales[output] * allowed(both)) return false;
    }
    return true;
  };
  for (int k = 0; k < slab.size(); ++k) {
    const Cell& cell = slab.cells[k];
    slab.tree.touching(cell.tile.bounds, [&](int j) {
      const Cell& twin = slab.cells[j];
      const int axis = shared_face(cell.tile.bounds, twin.tile.bounds, basis.dimension);
      if (axis < 0 || taken[k] || taken[j] || cell.is_cut() || twin.is_cut()) return;
      Tile both = cell.tile;
      both.bounds.include(twin.tile.bounds);
      both.path[axis] /= 2;
      const auto is_half = [&](const Tile& tile, int side) {
        Tile half = both.half(axis, side);
        (side == 0 ? half.bounds.upper : half.bounds.lower)[axis] = twin.tile.bounds.lower[axis];
        return half == tile;
      };
      if (both.path[axis] == 0 || !is_half(cell.tile, 0) || !is_half(twin.tile, 1)) return;
      for (int output = 0; output < slab.outputs(); ++output) {
        if (cell.has(output) != twin.has(output)) return;
      }
      if (cell.is_live() && !holds(both.bounds, axis)) return;
      taken[k] = taken[j] = true;
      tiles.push_back(both);
    });
  }
  for (int k = 0; k < slab.size(); ++k) {
    if (!taken[k]) tiles.push_back(slab.cells[k].tile);
  }
  return balanced(std::move(tiles), basis.dimension);
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
