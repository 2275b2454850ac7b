// Periodic conditions, which a mesh meets by joining its two ends, and the equations of fourth
// order that those allow.
#pragma once

#include <pinnjet/adaptive/evolution/dependence.hpp>

#include <algorithm>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// The share of a region's measure that another must have to count as all of it. Both may be
/// estimates.
inline constexpr double nearly_all = 0.97;

class Periods {
 public:
  /// It throws `Unsuitable` unless each row is the jump of one derivative across the whole domain.
  PINNJET_COLD void add(const LocatedTerm& term, const Dependence& dependence,
                        const Structure& space) {
    constexpr double rounding = 1e-12;
    const auto refuse = [&] {
      throw Unsuitable{term.spec.who() +
                       " pairs points, and is not periodic across the whole domain"};
    };
    int axis = 0;
    while (axis + 1 < space.dimension && term.shift[axis] == 0) ++axis;
    if (std::count(term.spec.partner.begin(), term.spec.partner.end(), 0.0) != space.dimension ||
        std::abs(std::abs(term.shift[axis]) / space.bounds.width(axis) - 1) > rounding ||
        !dependence.has_constant_slopes() || !dependence.is_homogeneous || !term.unknowns.empty())
      refuse();
    const Matrix table = term.tabulate(term.probes.select({0}));
    const Numbers slopes = term.linearised(table, term.rows, Numbers(term.inputs()), {}).slopes;
    const int half = term.inputs() / 2;
    for (int row = 0; row < term.count; ++row) {
      const double* const own = &slopes[Index{row} * term.seeds()];
      for (int input = 0; input < half; ++input) {
        if (own[input] != -own[half + input] || std::count(own, own + half, 0.0) < half - 1)
          refuse();
        if (own[input] != 0 && term.component_of(input) == 0)
          joined_.emplace_back(axis, term.outputs[term.slot_of(input)]);
      }
    }
    double sides = 0;
    for (const LocatedTerm& equation : space.terms) {
      for (const QuadraturePatch& patch : equation.outline) {
        if (is_on_end(patch, axis, space.bounds))
          sides += geo::measure_of({space.dimension, true, {patch.source()}});
      }
    }
    const auto is_off = [&](const QuadraturePatch& patch) {
      return !is_on_end(patch, axis, space.bounds);
    };
    if (std::any_of(term.patches.begin(), term.patches.end(), is_off) ||
        2 * term.spec.sampler.measure() < nearly_all * sides)
      refuse();
    axes[axis] = true;
  }

  Axes axes{};

  /// A multiplier need not be named, since its equation has no derivative of it.
  PINNJET_COLD void require_whole(const Formulation& formulation, int outputs) const {
    const Structure& space = formulation.structure;
    for (int a = 0; a < space.dimension; ++a) {
      for (int j = 0; j < outputs && axes[a]; ++j) {
        if (std::count(joined_.begin(), joined_.end(), std::pair(a, j)) == 0 &&
            !formulation.materials[0].sources[j].is_multiplier)
          throw Unsuitable{text("output ", j, " is not periodic where the others are")};
      }
      for (const LocatedTerm* term : formulation.conditions) {
        for (const QuadraturePatch& patch : term->patches) {
          if (axes[a] && is_on_end(patch, a, space.bounds))
            throw Unsuitable{term->spec.who() + " lies on a periodic side"};
        }
      }
    }
  }

 private:
  static bool is_on_end(const QuadraturePatch& patch, int axis, const Bounds& domain) {
    const Bounds& own = patch.bounds();
    return own.upper[axis] <= domain.lower[axis] + domain.slack(axis) ||
           own.lower[axis] >= domain.upper[axis] - domain.slack(axis);
  }

  std::vector<std::pair<int, int>> joined_;  // axes and outputs
};

/// On a ring, gives each output u an auxiliary one, w = u″, of which the terms then read no more
/// than two derivatives. That is the mixed method.
PINNJET_COLD inline void lower_the_order(Structure& space) {
  const int n = std::exchange(space.outputs, 2 * space.outputs);
  const std::size_t count = space.terms.size();
  for (std::size_t t = 0; t < count; ++t) {
    if (!space.terms[t].is_equation()) continue;
    for (std::vector<Derivative>& sum : space.terms[t].derivatives) {
      for (Derivative& summand : sum) {
        if (summand.orders[0] >= 2)
          std::tie(summand.orders[0], summand.shift) = std::pair(summand.orders[0] - 2, n);
      }
    }
  }
  const LocatedTerm model =
      *std::find_if(space.terms.begin(), space.terms.end(), std::mem_fn(&LocatedTerm::is_equation));
  for (int j = 0; j < n; ++j) {
    LocatedTerm& term = space.terms.emplace_back(model);
    term.slots = term.count = 1;
    term.outputs = {j};
    term.components.resize(2);
    term.derivatives = {{{.shift = n}}, {{.orders = {2}}}};
    term.spec.unknowns.clear();
    term.spec.equation_weights.clear();
    term.unknowns.clear();
    term.evaluate = [](const Batch& batch) {
      const Index points = batch.table.points;
      for (Index p = 0; p < points; ++p)
        batch.residuals[p] = batch.inputs[p] - batch.inputs[points + p];
      return Reads{};
    };
    term.call = [evaluate = term.evaluate](const Batch& batch) {
      evaluate(batch);
      std::fill_n(std::fill_n(batch.slopes, batch.table.points, 1.0), batch.table.points, -1.0);
    };
  }
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
