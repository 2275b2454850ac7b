// A pass over a domain that is fitted all at once, with continuation where Gauss–Newton fails.
#pragma once

#include <pinnjet/adaptive/estimate.hpp>

#include <memory>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class SteadyPass {
 public:
  /// `end` is when the pass should be over, on the crew's clock. `fit_seconds` is what the last fit
  /// took.
  SteadyPass(const Setting& setting, double tolerance, double end, const Trust& trust,
             double fit_seconds)
      : setting_(setting), resolver_(setting, tolerance), end_(end) {
    resolver_.trust = trust;
    resolver_.fit_seconds = fit_seconds;
    resolver_.time_left = [this] {
      const double second_fit = 0.7;
      return (end_ - setting_.crew.elapsed()) / (1 + second_fit);
    };
  }

  /// Goes on from `from`. `is_first` says that this is a mere guess.
  Pass run(const Mosaic& from, bool is_first, bool may_continue) {
    const Survey& survey = setting_.survey;
    Pass pass{{}, Tally(survey)};
    Fit fit{std::make_shared<Mosaic>(retiled(setting_, from, from.tiles(), from.thetas()))};
    try {
      const bool doubtful = is_first && may_continue && !survey.is_linear && survey.maps.empty() &&
                            !survey.has_readings();
      const bool was_fitted = doubtful ? find_branch(fit) : !is_first;
      resolver_.holds_unknowns = is_first && !survey.maps.empty();
      try {
        if (survey.has_readings()) {
          Inference inference(setting_, resolver_, fit);
          pass.is_hurried = inference.run(is_first) == Resolver::hurried;
          if (fit.not_finite == nullptr) pass.inferred = inference.result();
        } else {
          pass.is_hurried = resolver_.resolve(fit, false, was_fitted) == Resolver::hurried;
        }
      } catch (const OutOfMemory& refusal) {
        if (!resolver_.last_whole) throw;
        pass.bytes_refused = refusal.bytes;
        resolver_.fit(fit = {resolver_.last_whole});
      }
      resolver_.last_whole = fit.mosaic;
      pass.not_finite = fit.not_finite;
      if (fit.not_finite == nullptr) {
        pass.tally.roughest = resolver_.worst_rough(fit);
        pass.tally.add(setting_, fit, {}, setting_.strictness == 1);
        pass.is_estimated = pass.inferred || !survey.has_readings();
      }
    } catch (const OutOfTime&) {
      pass.is_hurried = true;
    }
    pass.fit_seconds = resolver_.fit_seconds;
    pass.slabs.all = {resolver_.last_whole ? resolver_.last_whole : fit.mosaic};
    return pass;
  }

 private:
  /// Whether a rough solution was found at that strength of the data. A false minimum has a large
  /// residual that is smooth.
  bool attempt(Fit& fit, double strength) {
    Resolver rough(setting_, 1e-3);
    rough.strength = strength;
    rough.time_left = resolver_.time_left;
    rough.scales = resolver_.scales;
    Fit trial{std::make_shared<Mosaic>(*fit.mosaic)};
    const Resolver::Ending ending = rough.resolve(trial, true);
    if (ending == Resolver::diverged ||
        (ending == Resolver::resolved && rough.worst(trial, -1) > 30 * rough.tolerance))
      return false;
    resolver_.scales = rough.scales;
    resolver_.last_whole = trial.mosaic;
    fit = {trial.mosaic};
    return true;
  }

  /// Tries the true problem, and otherwise turns its data up from where the first guess solves it.
  /// For a flow that raises the Reynolds number, and for a boundary layer it lengthens the
  /// interval.
  bool find_branch(Fit& fit) {
    const double give_up = (setting_.crew.elapsed() + 2 * end_) / 3;
    double reached = 0;
    for (double step = 1; reached < 1 && setting_.crew.elapsed() < give_up;) {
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
  Resolver resolver_;
  double end_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
