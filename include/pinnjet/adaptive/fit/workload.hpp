// What a fit on some tiles would cost, before anything is built.
#pragma once

#include <pinnjet/adaptive/algebra/frontal.hpp>
#include <pinnjet/adaptive/problem/structure.hpp>

#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// In operations. The factor's cost depends on the faces that it must cut, so in space it can grow
/// as the square of the number of tiles.
PINNJET_COLD inline double work_of_factor(const Structure& structure, const Basis& basis,
                                          std::vector<Tile> tiles) {
  const Tree tree(tiles, structure.dimension);
  const Index on_face = basis.face_strands.back().offset + basis.face_strands.back().length;
  Pattern pattern{{0}, 0, {}};
  for (int k = 0; k < std::ssize(tiles); ++k) {
    pattern.offsets.push_back(pattern.offsets.back() + structure.outputs * basis.size);
    tree.touching(tiles[k].bounds, [&](int j) {
      const int axis =
          j > k ? shared_face(tiles[k].bounds, tiles[j].bounds, structure.dimension) : -1;
      for (int output = 0; axis >= 0 && output < structure.outputs; ++output)
        pattern.links.push_back({k, j, structure.orders[output][axis] * on_face});
    });
  }
  return Frontal(tree, std::move(pattern)).work();
}

/// A steady problem in space may be fitted by conjugate gradients on a coarse factor instead.
struct Workload {
  double direct, iteration;

  Workload(const Structure& structure, const Basis& basis, const std::vector<Tile>& tiles)
      : direct(work_of_factor(structure, basis, tiles)) {
    constexpr double per_entry = 150;  // of a cell's matrix, as an iteration waits for memory
    const bool may_iterate = structure.dimension == 3 && structure.time < 0 &&
                             structure.maps.empty() && !structure.has_readings();
    iteration = may_iterate ? per_entry * std::pow(structure.outputs * basis.size, 2) *
                                  static_cast<double>(tiles.size())
                            : infinity;
  }

  bool favours_iterating() const { return usual_iterations * iteration < direct; }
  double least() const { return std::min(direct, usual_iterations * iteration); }

  static constexpr double usual_iterations = 60;  // with the cost of the coarse factor
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
