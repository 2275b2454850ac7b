// Outputs whose level no equation or wall fixes, as that of a pressure between walls. The march
// gives such an output a mean of zero, and a pin then moves it by a constant at each stage.
#pragma once

#include <pinnjet/adaptive/stepping/stage_system.hpp>

#include <algorithm>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// After `system` has been linearised. It throws `Unsuitable` for a pin on any other output.
PINNJET_COLD inline std::vector<int> floating_outputs(const Evolution& evolution,
                                                      const StageSystem& system) {
  std::vector<int> floating;
  for (int j = 0; j < evolution.outputs; ++j) {
    bool is_read = false, is_multiplier = true;
    for (const LocatedTerm& term : evolution.space.terms) {
      for (int input = 0; input < term.inputs() && !term.is_on_given_points(); ++input)
        is_read = is_read || (term.outputs[term.slot_of(input)] == j &&
                              term.component_of(input) == 0 && evolution.of(term).reads(input));
    }
    for (const Material& material : evolution.formulation->materials) {
      is_read = is_read || material.sources[j].in_time > 0;
      is_multiplier = is_multiplier && material.sources[j].is_multiplier;
    }
    if (is_multiplier ? system.leaves_free(j) : !is_read) floating.push_back(j);
  }
  std::vector<int> free = floating;
  for (const LocatedTerm& pin : evolution.pins) {
    if (std::erase(free, pin.outputs[0]) == 0)
      throw Unsuitable{pin.spec.who() + " holds on given points, and not on a boundary"};
  }
  return floating;
}

/// Moves the stages of a slab from `now` to `then` so that they meet the pins.
inline void meet_pins(const Evolution& evolution, const ElementMesh& mesh, const Radau& radau,
                      double now, double then, Numbers& x) {
  const int n = evolution.space.outputs;
  for (const LocatedTerm& pin : evolution.pins) {
    Rule place;
    place.add(pin.bounds.lower, 1);
    const int k = mesh.nearest(place.points[0]);
    ModeTables tables;
    tables.reset(mesh.elements[k], place, 0);
    const Dense& modes = tables.modes(0);
    Points points = pin.probes.select(std::vector<Index>(radau.stages));
    Numbers values(radau.stages);
    for (int r = 0; r < radau.stages; ++r) {
      points.coordinates(r, evolution.slicer.axis) = now + radau.nodes[r] * (then - now);
      for (Index m = 0; m < modes.rows(); ++m)
        values[r] += modes[m][0] *
                     x[r * mesh.layout.size() + mesh.layout.starts[k] + m * n + pin.outputs[0]];
    }
    const Linearised found = pin.linearised(pin.tabulate(points), pin.rows, values, pin.values);
    for (int r = 0; r < radau.stages; ++r) {
      for (int e = 0; e < mesh.layout.blocks(); ++e) {
        const Element& element = mesh.elements[e];
        x[r * mesh.layout.size() + mesh.layout.starts[e] + pin.outputs[0]] -=
            found.residuals[r] / found.slopes[r] / (element.is_cut ? element.transform[0][0] : 1);
      }
    }
  }
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
