// The error of a solution on one mesh, and each element's part in it.
//
// The solution with two degrees fewer is at a known distance. The decay of the coefficients says
// how much nearer the truth this one is. To that is added what both would miss alike.
#pragma once

#include <pinnjet/adaptive/galerkin/hp_refinement.hpp>
#include <pinnjet/adaptive/galerkin/newton.hpp>

#include <algorithm>
#include <numeric>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class HpEstimate {
 public:
  HpEstimate() = default;

  /// After `newton` has run on `x`. It may correct `x` for rounding, to within `enough`.
  HpEstimate(const ElementMesh& mesh, Newton& newton, const Numbers& x, double goal,
             double enough) {
    const Structure& structure = mesh.formulation.structure;
    const int n = structure.outputs;
    lesser = newton.lesser_change();
    units = units_of(newton, x);
    const double distance = newton.size_of(lesser, units);
    const Numbers z = newton.adjoint(lesser, units);
    double before = tiny, left = 0, doubts = 0;
    for (int k = 0; k < mesh.layout.blocks(); ++k) {
      const Index first = mesh.layout.starts[k];
      const HpIndicator& own = indicators.emplace_back(
          indicator_of(mesh.elements[k], &x[first], &z[first],
                       std::span(newton.assembly.stiffness).subspan(Index{k} * n, n)));
      before += own.lesser;
      left += own.error();
      doubts += structure.has_laws() ? own.quadrature * own.quadrature : 0;
    }
    const double rho = std::clamp(std::sqrt(left / before), threshold::least_contraction,
                                  threshold::most_contraction);
    const double of_modes = threshold::hp_safety * rho / (1 - rho * rho) * distance;
    newton.correct(enough,
                   of_modes < threshold::safety * goal || of_modes < threshold::rounding_step);
    const double of_quadrature = std::sqrt(doubts) / (distance + tiny);
    double of_pins = 0, of_shapes = 0;
    for (int k = 0; k < mesh.layout.blocks(); ++k) {
      double gap = 0;
      for (int j = 0; j < n; ++j)
        gap = std::max(gap, newton.assembly.pin_gaps[k * n + j] / units[j]);
      const double hidden = unseen(mesh, newton, k);
      of_pins = std::max(of_pins, gap);
      of_shapes += hidden;
      const double own = of_modes * indicators[k].error() / (left + tiny);
      const double rest =
          gap + hidden +
          (doubts > 0 ? of_quadrature * std::pow(indicators[k].quadrature, 2) / doubts : 0);
      indicators[k].is_doubtful = rest > own;
      errors.push_back(own + rest);
    }
    error = std::max({of_modes + of_quadrature + of_pins + of_shapes, newton.last_step,
                      structure.rounding(), mesh.formulation.surfaces.precision / 3,
                      threshold::last_digit});
    add_multiple(1, x.data(), lesser.data(), std::ssize(x));
  }

  double error = infinity;  // of the worst output, in its unit
  Numbers units;
  Numbers errors;  // each element's part of it
  std::vector<HpIndicator> indicators;
  Numbers lesser;  // the solution with two degrees fewer

 private:
  /// An output that cannot be told from zero has no size of its own.
  Numbers units_of(const Newton& newton, const Numbers& x) const {
    const Numbers sizes = newton.root_mean_squares(x), changes = newton.root_mean_squares(lesser);
    Numbers all = sizes;
    for (int j = 0; j < std::ssize(sizes); ++j) {
      const double natural = newton.natural(j, sizes);
      const double noise = threshold::safety * changes[j] + threshold::zero_output * natural;
      if (sizes[j] <= std::min(noise, threshold::alarm * natural)) all[j] = natural;
    }
    return all;
  }

  /// The error that an element may cause since no degree follows what is in it.
  static double unseen(const ElementMesh& mesh, const Newton& newton, int k) {
    const Element& element = mesh.elements[k];
    const Structure& structure = mesh.formulation.structure;
    const double share = element.volume / newton.volume, d = structure.dimension;
    double sum = element.is_bridge ? std::pow(share, (d - 1) / d) : 0;
    // A thin, slanted part has too few modes across it.
    if (element.first_dropped <= threshold::least_degree) sum += threshold::far_off * share;
    // Where a law's coefficient jumps the solution has a kink, which is misplaced by a node's
    // spacing.
    for (int j = 0; j < structure.outputs; ++j) {
      const Stiffness& own = newton.assembly.stiffness[k * structure.outputs + j];
      if (own.most > 0 && mesh.formulation.materials[element.material].sources[j].is_law)
        sum += share * (1 - own.least / own.most) / total_of(element.set->degrees);
    }
    return sum;
  }
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
