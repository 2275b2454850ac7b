// What a fit on some tiles would cost, before anything is built.
#pragma once

#include <pinnjet/adaptive/frontal.hpp>
#include <pinnjet/adaptive/survey.hpp>

#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// In arbitrary units. The factor's cost depends on the faces that it must cut, so in space it can
/// grow as the square of the number of tiles.
PINNJET_COLD inline double work_of(const Survey& survey, const Basis& basis,
                                   std::vector<Tile> tiles) {
  const Tree tree(tiles, survey.dimension);
  const Index on_face = basis.face_strands.back().offset + basis.face_strands.back().length;
  Pattern pattern{{0}, 0, {}};
  for (int k = 0; k < std::ssize(tiles); ++k) {
    pattern.offsets.push_back(pattern.offsets.back() + survey.outputs * basis.size);
    tree.touching(tiles[k].bounds, [&](int j) {
      const int axis = j > k ? shared_face(tiles[k].bounds, tiles[j].bounds, survey.dimension) : -1;
      for (int output = 0; axis >= 0 && output < survey.outputs; ++output)
        pattern.links.push_back({k, j, survey.orders[output][axis] * on_face});
    });
  }
  return Frontal(tree, std::move(pattern)).work();
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
