// A first guess from an earlier answer.
#pragma once

#include <pinnjet/adaptive/fit/refiner.hpp>

#include <functional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

struct Earlier {
  std::function<Matrix(const std::vector<Place>&)> values{};  // empty if there is none
  const PiecewiseField* mode = nullptr;  // or else one of this very problem, to take as it is
};

/// The earlier answer to about three digits. Keeping all its cells would leave a trail behind a
/// layer that a sweep moves.
PINNJET_COLD inline PiecewiseField guess_from(const Setting& setting, const Earlier& earlier,
                                              PiecewiseField field) {
  constexpr double allowed = 1e-6;         // of the mean square, in the rough part
  constexpr std::size_t most_tiles = 300;  // beyond which a guess costs as much as a fit
  constexpr int most_rounds = 20;
  const Structure& structure = setting.structure;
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
        for (int a = 0; a < structure.dimension; ++a)
          axes[a] = axes[a] || rough[a] > allowed * size;
      }
      add_graded(structure, cell.tile, axes, {}, 1, tiles);
    }
    if (std::ssize(tiles) == field.size() || tiles.size() > most_tiles || round == most_rounds) {
      project(field, setting.workers,
              [&](const Cell& cell, const Grid&) { return values[&cell - field.cells.data()]; });
      return field;
    }
    field = lay(structure, setting.basis, balanced(structure, std::move(tiles)), field.thetas());
  }
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
