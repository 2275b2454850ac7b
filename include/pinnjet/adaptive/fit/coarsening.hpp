// Joining halves of tiles again, where the solution has become smooth.
#pragma once

#include <pinnjet/adaptive/fit/indicators.hpp>
#include <pinnjet/adaptive/space/transfer.hpp>

#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// The tiles of a slab, with two halves joined again wherever one would hold the function on the
/// slab's `face` to within `allowed(joined tile)`. A moving front would leave a trail without this.
inline std::vector<Tile> coarsened(const Structure& structure, const PiecewiseField& slab,
                                   const Bounds& face, const Numbers& scales,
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
        if (grid.index(p)[axis] >= basis.count - threshold::fewer_modes) squares += c[p] * c[p];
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
        return both.half(axis, side, twin.tile.bounds.lower[axis]) == tile;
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
  return balanced(structure, std::move(tiles));
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
