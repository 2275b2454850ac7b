// A pass over a domain that is fitted all at once, with continuation where Gauss–Newton fails.
#pragma once

#include <pinnjet/adaptive/fit/estimate.hpp>

#include <memory>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class SteadyPass {
 public:
  /// `end` is when the pass should be over, on the workers' clock.
  SteadyPass(const Setting& setting, double tolerance, double end,
             const Regularisation& regularisation)
      : setting_(setting), refiner_(setting, tolerance), end_(end) {
    refiner_.regularisation = regularisation;
    refiner_.time_left = [this] {
      constexpr double second_fit = 0.7;  // its time, against the first
      return (end_ - setting_.workers.elapsed()) / (1 + second_fit);
    };
  }

  /// Refines from the last pass's answer, or with `is_first` from a mere guess.
  Pass run(const PiecewiseField& from, bool is_first, bool may_continue) {
    const Structure& structure = setting_.structure;
    Pass pass{{}, ErrorEstimate(structure)};
    Fit fit{std::make_shared<PiecewiseField>(retiled(setting_, from, from.tiles(), from.thetas()))};
    try {
      const bool doubtful = is_first && may_continue && !structure.is_linear &&
                            structure.maps.empty() && !structure.has_readings();
      const bool was_fitted = doubtful ? find_branch(fit) : !is_first;
      refiner_.holds_unknowns = is_first && !structure.maps.empty();
      try {
        if (structure.has_readings()) {
          Inference inference(setting_, refiner_, fit);
          pass.is_hurried = inference.run(is_first) == Refiner::hurried;
          if (fit.not_finite == nullptr) pass.inferred = inference.result();
        } else {
          pass.is_hurried = refiner_.resolve(fit, false, was_fitted) == Refiner::hurried;
        }
      } catch (const OutOfMemory& refusal) {
        if (!refiner_.last_whole) throw;
        pass.bytes_refused = refusal.bytes;
        refiner_.fit(fit = {refiner_.last_whole});
      }
      refiner_.last_whole = fit.field;
      pass.not_finite = fit.not_finite;
      if (fit.not_finite == nullptr) {
        pass.estimate.roughest = refiner_.worst_rough(fit);
        pass.estimate.add(setting_, fit, {}, setting_.strictness == 1);
        pass.is_estimated = pass.inferred || !structure.has_readings();
      }
    } catch (const OutOfTime&) {
      pass.is_hurried = true;
    }
    pass.slabs.all = {refiner_.last_whole ? refiner_.last_whole : fit.field};
    return pass;
  }

 private:
  /// One step of continuation: whether a coarse solution was found with the data at `strength`,
  /// from 0 to 1. A false minimum is told by a residual that is large but smooth.
  bool attempt(Fit& fit, double strength) {
    Refiner rough(setting_, threshold::first_tolerance);
    rough.strength = strength;
    rough.time_left = refiner_.time_left;
    rough.scales = refiner_.scales;
    Fit trial{std::make_shared<PiecewiseField>(*fit.field)};
    const Refiner::Ending ending = rough.resolve(trial, true);
    if (ending == Refiner::diverged ||
        (ending == Refiner::resolved &&
         rough.worst(trial, -1) > threshold::smooth_residual * rough.tolerance))
      return false;
    refiner_.scales = rough.scales;
    refiner_.last_whole = trial.field;
    fit = {trial.field};
    return true;
  }

  /// Tries the true problem, and otherwise turns its data up from where the first guess solves it.
  /// For a flow that raises the Reynolds number, and for a boundary layer it lengthens the
  /// interval.
  bool find_branch(Fit& fit) {
    const double give_up = (setting_.workers.elapsed() + 2 * end_) / 3;
    constexpr double first_retreat = 8, retreat = 3;  // factors on a step that has failed
    constexpr double weakest = 1e-7, fold = 1e-3;     // steps so short mean that the branch ends
    double reached = 0;
    for (double step = 1; reached < 1 && setting_.workers.elapsed() < give_up;) {
      const double strength = std::min(reached + step, 1.0);
      if (attempt(fit, strength)) {
        step = std::min(2 * (strength - reached), 2 * strength);
        reached = strength;
      } else {
        step = (strength - reached) / (reached == 0 ? first_retreat : retreat);
        if (step < std::max(weakest, fold * reached)) break;
      }
    }
    return reached == 1;
  }

  const Setting& setting_;
  Refiner refiner_;
  double end_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
