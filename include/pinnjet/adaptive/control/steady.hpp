// A pass over a domain that is fitted all at once, with continuation where Gauss–Newton fails.
#pragma once

#include <pinnjet/adaptive/fit/estimate.hpp>

#include <memory>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class SteadyPass {
 public:
  /// `end` is when the pass should be over, on the workers' clock. `fit_seconds` is what the last
  /// fit took.
  SteadyPass(const Setting& setting, double tolerance, double end,
             const Regularisation& regularisation, double fit_seconds)
      : setting_(setting), refiner_(setting, tolerance), end_(end) {
    refiner_.regularisation = regularisation;
    refiner_.fit_seconds = fit_seconds;
    refiner_.time_left = [this] {
      const double second_fit = 0.7;
      return (end_ - setting_.workers.elapsed()) / (1 + second_fit);
    };
  }

  /// Goes on from `from`. `is_first` says that this is a mere guess.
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
    pass.fit_seconds = refiner_.fit_seconds;
    pass.slabs.all = {refiner_.last_whole ? refiner_.last_whole : fit.field};
    return pass;
  }

 private:
  /// Whether a rough solution was found at that strength of the data. A false minimum has a large
  /// residual that is smooth.
  bool attempt(Fit& fit, double strength) {
    Refiner rough(setting_, 1e-3);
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
    double reached = 0;
    for (double step = 1; reached < 1 && setting_.workers.elapsed() < give_up;) {
      const double strength = std::min(reached + step, 1.0);
      if (attempt(fit, strength)) {
        step = std::min(2 * (strength - reached), 2 * strength);
        reached = strength;
      } else {
        step = (strength - reached) / (reached == 0 ? 8 : 3);
        if (step < std::max(1e-7, 1e-3 * reached)) break;
      }
    }
    return reached == 1;
  }

  const Setting& setting_;
  Refiner refiner_;
  double end_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
