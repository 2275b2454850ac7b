// Halving tiles, on a break in the data where there is one, and keeping neighbours alike in size.
#pragma once

#include <pinnjet/adaptive/problem/structure.hpp>

#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

inline void add_halves(const Structure& structure, const Tile& tile, Axes axes,
                       std::vector<Tile>& to) {
  const auto marked = std::find(axes.begin(), axes.end(), true);
  if (marked == axes.end()) return to.push_back(tile);
  *marked = false;
  const int axis = static_cast<int>(marked - axes.begin());
  const double cut = structure.features.middle(tile.bounds, axis);
  for (const int side : {0, 1}) add_halves(structure, tile.half(axis, side, cut), axes, to);
}

/// Halves a tile, and then again and again the part that holds `peak`.
inline void add_graded(const Structure& structure, const Tile& tile, Axes axes, const Place& peak,
                       int levels, std::vector<Tile>& to) {
  for (int a = 0; a < max_dimension; ++a) axes[a] = axes[a] && tile.can_halve(a);
  std::vector<Tile> halves;
  add_halves(structure, tile, axes, halves);
  for (const Tile& half : halves) {
    levels > 1 && half.bounds.holds(peak) ? add_graded(structure, half, axes, peak, levels - 1, to)
                                          : to.push_back(half);
  }
}

/// Halves tiles until none is more than four times as wide as one across a face. A coupling with a
/// much larger cell would leave that cell's side unresolved.
inline std::vector<Tile> balanced(const Structure& structure, std::vector<Tile> tiles) {
  const int dimension = structure.dimension;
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
      add_halves(structure, tile, axes, next);
    }
    if (next.size() == tiles.size()) return tiles;
    tiles.swap(next);
  }
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
