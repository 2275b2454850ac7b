// A slab's error in time.
#pragma once

#include <pinnjet/adaptive/stepping/stage_system.hpp>

#include <cmath>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// The jump at a slab's start, times the size of Radau's polynomial, is its error in time. An
/// output with no rate may jump for other reasons, and goes by its last mode.
inline double error_in_time(const Evolution& evolution, const StageSystem& system,
                            const Radau& radau, const Numbers& stages, const Numbers& start,
                            const Numbers& units) {
  const int n = evolution.space.outputs, s = radau.stages;
  const Index size = system.mesh.layout.size();
  const Line at_start = legendre_line(-1, s);
  Tableau rows{Numbers(s), radau.analysis.back()};
  for (int k = 0; k < s; ++k)
    add_multiple(at_start.at[k], radau.analysis[k].data(), rows[0].data(), s);
  Numbers both(2 * size);
  add_combined(1, rows, stages.data(), both.data(), size, size);
  const ElementMesh& mesh = system.mesh;
  double sum = 0;
  for (int k = 0; k < mesh.layout.blocks(); ++k) {
    for (int j = 0; j < evolution.outputs; ++j) {
      const Material::Source& source =
          mesh.formulation.materials[mesh.elements[k].material].sources[j];
      double squares = 0;
      for (Index m = mesh.layout.starts[k] + j;
           m < mesh.layout.starts[k + 1] && !source.is_multiplier; m += n)
        squares += std::pow(source.in_time > 0 ? both[m] - start[m] : both[size + m], 2);
      sum += squares * system.shares[k] / (units[j] * units[j]);
    }
  }
  return std::sqrt(sum / (4 * s));
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
