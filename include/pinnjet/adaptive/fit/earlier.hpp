// A first guess from an earlier answer.
#pragma once

#include <pinnjet/adaptive/fit/refiner.hpp>

#include <functional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

struct Earlier {
  std::function<Matrix(const std::vector<Place>&)> values{};  // empty if there is none
  const Slabs* slabs = nullptr;                               // if it was on boxes
  const PiecewiseField* mode = nullptr;  // or else one of this very problem, to take as it is
};

/// Whether a field's tiles fill the first ones, and cross no edge of theirs.
inline bool subdivides(const PiecewiseField& field, const PiecewiseField& first) {
  return field.bounds() == first.bounds() &&
         std::all_of(field.cells.begin(), field.cells.end(), [&](const Cell& cell) {
           const Bounds& tile = cell.tile.bounds;
           const int k = first.tree.nearest(tile.centre(), [](int) { return true; });
           return (first.cells[k].tile.bounds & tile) == tile;
         });
}

/// The earlier answer to about three digits. Keeping all its cells would leave a trail behind a
/// layer that a sweep moves.
PINNJET_COLD inline PiecewiseField guess_from(const Setting& setting, const Earlier& earlier,
                                              PiecewiseField field) {
  const Structure& structure = setting.structure;
  if (earlier.slabs != nullptr && earlier.slabs->all.size() == 1 &&
      subdivides(*earlier.slabs->all[0], field)) {
    const PiecewiseField& old = *earlier.slabs->all[0];
    const auto tiles = coarsened(structure, old, old.bounds(), setting.start.scales,
                                 [](const Bounds&) { return 1e-4; });
    return retiled(setting, old, around_features(structure, tiles), field.thetas());
  }
  for (int round = 0;; ++round) {
    std::vector<Matrix> values(field.size());
    std::vector<Tile> tiles;
    for (int k = 0; k < field.size(); ++k) {
      const Cell& cell = field.cells[k];
      const Grid grid = whole_grid(cell.frame, setting.basis->plain, structure.dimension);
      Axes axes{};
      if (cell.is_live()) values[k] = earlier.values(places_of(grid));
      for (int j = 0; cell.is_live() && !cell.is_cut() && j < structure.outputs; ++j) {
        const Numbers column(&values[k](0, j), &values[k](0, j) + grid.size());
        const Place rough = roughness(grid, column, setting.basis->count);
        const double size =
            std::max(dot(column, column) / grid.size(), std::pow(setting.start.scales[j], 2));
        for (int a = 0; a < structure.dimension; ++a) axes[a] = axes[a] || rough[a] > 1e-6 * size;
      }
      add_graded(structure, cell.tile, axes, {}, 1, tiles);
    }
    if (std::ssize(tiles) == field.size() || tiles.size() > 300 || round == 20) {
      project(field, setting.workers,
              [&](const Cell& cell, const Grid&) { return values[&cell - field.cells.data()]; });
      return field;
    }
    field = lay(structure, setting.basis, balanced(structure, std::move(tiles)), field.thetas());
  }
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
