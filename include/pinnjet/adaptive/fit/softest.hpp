// The changes of a solution that its rows hardly resist, as near a resonance or a bifurcation.
#pragma once

#include <pinnjet/adaptive/fit/refiner.hpp>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// The Jacobian's lowest singular vector: the change of the solution that the rows resist least.
struct Softest {
  double amplification = 0;  // its size over that of the residual that it leaves
  double hiding = 1;         // how much stiffer the factor takes it to be than it is
  bool is_free = false;      // no problem with a unique solution is so soft
  Numbers shares;            // of each output in it, and then of each unknown, at most 1
};

/// By inverse iteration with the fit's factor.
inline Softest softest_change(const Fit& fit) {
  constexpr int rounds = 3;  // a change that nothing resists stands out by many decades
  System& system = *fit.system;
  const PiecewiseField& field = *fit.field;
  const Index first_unknown = field.starts.back();
  if (system.structure.has_readings()) {  // what they determine, they do at any weight
    system.regularisation.data_weight = system.softness();
    system.regularisation.smoothing = 1;
    system.equilibrate(fit.scales);
    system.factor();
  }
  const auto unit = [&](Index k) {
    return system.units[k - first_unknown] > 0 ? system.units[k - first_unknown] : 1;
  };
  Random random;
  Numbers v(field.weights.size());
  for (const Cell& cell : field.cells) {
    for (int output = 0; output < field.outputs(); ++output) {
      for (Index i = 0; cell.has(output) && i < field.basis->size; ++i) {
        v[cell.offsets[output] + i] = fit.scales[output] * random.uniform(-1, 1);
      }
    }
  }
  for (Index k = first_unknown; k < std::ssize(v); ++k) v[k] = unit(k) * random.uniform(-1, 1);
  Softest softest;
  double by_factor = 0;  // the squared residual that the factor expects of v
  for (int round = 0; round < rounds; ++round) {
    Numbers load = mass_times(field, system.groups, v, [&](const Rows& rows, int slot) {
      return std::pow(fit.scales[rows.term->outputs[slot]], -2);
    });
    for (Index k = first_unknown; k < std::ssize(v); ++k) load[k] = v[k] / unit(k) / unit(k);
    v = system.precondition(load);
    const Norms norms(field, system.groups, v, nullptr);
    softest.shares.clear();
    for (int j = 0; j < field.outputs(); ++j)
      softest.shares.push_back(norms.rms(j) / fit.scales[j]);
    for (Index k = first_unknown; k < std::ssize(v); ++k)
      softest.shares.push_back(std::abs(v[k]) / unit(k));
    const double size = *std::max_element(softest.shares.begin(), softest.shares.end());
    if (!(size > 0)) return softest;
    by_factor = dot(load, v) / size / size;
    for (double& share : softest.shares) share /= size;
    for (double& entry : v) entry /= size;
  }
  const Numbers image = system.apply(v);
  softest.amplification = 1 / (system.typical(dot(image, image)) + tiny);
  softest.hiding = by_factor / (dot(image, image) + tiny);

  // Bending a chain of cells is soft too, by their number to the order of the equations.
  constexpr double of_one_cell = 1e5, of_rounding = 1e12;  // amplifications
  const Structure& structure = system.structure;
  const int order = std::max({structure.order(0), structure.order(1), structure.order(2)});
  const bool moves_unknown =
      std::any_of(softest.shares.begin() + structure.outputs, softest.shares.end(),
                  [](double share) { return share == 1; });
  softest.is_free =
      softest.amplification >
      (moves_unknown ? of_one_cell
                     : std::min(of_one_cell * std::pow(field.size(), order), of_rounding));
  return softest;
}

/// Rounding makes the factor too stiff for such a change, so Gauss–Newton creeps along it by steps
/// that look like rounding. This finishes the fit by conjugate gradients, until the next step times
/// `hiding` is below the residual. Returns the relative error that may still be left.
inline double settle(Fit& fit, const Softest& softest) {
  constexpr double harmless = 2;  // of the hiding
  constexpr int most_iterations = 40;
  System& system = *fit.system;
  const Structure& structure = system.structure;
  if (softest.hiding < harmless || softest.is_free || !fit.converged || system.is_iterative ||
      structure.has_readings() || !structure.maps.empty())
    return 0;
  const auto size_of = [&](const Numbers& change) {
    return Norms(*fit.field, system.groups, change, nullptr).relative_to(fit.scales);
  };
  const double enough = system.typical(dot(fit.residual, fit.residual));
  ConjugateGradients method(system, system.transposed(fit.residual));
  double left = softest.hiding * size_of(method.search);
  for (int k = 0; k < most_iterations && left > enough && is_finite(method.advance()); ++k) {
    method.turn();
    left = softest.hiding * size_of(method.search);
  }
  const double moved = size_of(method.solution);
  if (moved > (structure.is_linear ? threshold::alarm : threshold::same_jacobian))
    return moved + left;
  add_multiple(-1, method.solution.data(), fit.field->weights.data(), std::ssize(method.solution));
  return left;
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
