// What the solver knows between two passes, which is also what its checkpoint holds.
#pragma once

#include <pinnjet/adaptive/fit/inference.hpp>
#include <pinnjet/adaptive/space/domain_storage.hpp>

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <string>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// An estimate deserves two digits.
inline std::string short_text(double value) {
  if (!is_finite(value)) return "unknown";
  return text(std::setiosflags(std::ios::scientific), std::setprecision(1), value);
}

/// The best answer so far, and all that the next pass needs. `report.error` is its `whole_error`.
struct SolverState {
  Slabs slabs;
  Numbers sizes;                // each output's standard deviation over the domain
  Numbers is_free;              // 1 for each output and unknown that the problem does not determine
  double error = infinity;      // estimated and relative, of the worst output that is not free
  double own_error = infinity;  // the same, before comparing with the pass before
  bool is_confirmed = false;    // by that comparison
  Index passes = 0;
  Index idle = 0;  // passes in a row that gained nothing

  // Of the last pass, which need not be the best.
  double tolerance = threshold::first_tolerance;  // on the error indicators, not the user's
  double misfit = infinity;                       // see `ErrorEstimate::misfit`
  double seconds = 0;
  double exponent = 0;  // a pass takes a time in proportion to tolerance^−exponent

  double strictness = 1;  // for the next pass; see `emphasis` in assembly/moments.hpp

  /// The tiles that Galerkin's method solves on next. A row has a tile's corners, path and degrees.
  Numbers plan{};
  static constexpr Index plan_columns = 4 * max_dimension;

  // Of the readings, if there are any.
  Inferred inferred{};
  double noise_error = 0;  // relative, the worst over the outputs and unknowns
  Index noisiest = 0;      // and which of those that is
  double noise_floor = 0;  // the least of them

  // What a verdict would name.
  Index term = -1;  // with the largest residual
  Bounds place{};
  Index not_finite = -1;  // a term
  double bytes_refused = 0;
  double stuck_at = infinity;  // the time beyond which a march found no solution
  bool contradictory = false;  // a smooth residual stays, as if the terms disagreed

  double whole_error() const { return has_free() ? infinity : std::hypot(error, noise_error); }
  bool has_free() const { return std::find(is_free.begin(), is_free.end(), 1) != is_free.end(); }

  /// All but the slabs.
  PINNJET_COLD void visit(const StateVisitor& visitor) {
    visitor.array("sizes", std::span(sizes));
    visitor.array("is_free", std::span(is_free));
    visitor.scalar("error", error);
    visitor.scalar("own_error", own_error);
    visitor.scalar("is_confirmed", is_confirmed);
    visitor.scalar("passes", passes);
    visitor.scalar("idle", idle);
    visitor.scalar("tolerance", tolerance);
    visitor.scalar("misfit", misfit);
    visitor.scalar("seconds", seconds);
    visitor.scalar("exponent", exponent);
    visitor.scalar("strictness", strictness);
    visitor.scalar("grip", inferred.regularisation.data_weight);
    visitor.scalar("smoothing", inferred.regularisation.smoothing);
    visitor.array("prior_sizes", std::span(inferred.regularisation.sizes));
    visitor.array("noise", std::span(inferred.regularisation.noise));
    visitor.array("covariance", std::span(inferred.posterior.covariance));
    visitor.scalar("unexplained", inferred.unexplained);
    visitor.scalar("excess", inferred.excess);
    visitor.scalar("noise_error", noise_error);
    visitor.scalar("noisiest", noisiest);
    visitor.scalar("noise_floor", noise_floor);
    visitor.scalar("term", term);
    visitor.array("lower", std::span<double>(place.lower));
    visitor.array("upper", std::span<double>(place.upper));
    visitor.scalar("not_finite", not_finite);
    visitor.scalar("stuck_at", stuck_at);
    visitor.scalar("contradictory", contradictory);
    if (visitor.loading()) plan.clear();
    if (visitor.loading() ? !visitor.has("method", "galerkin") : plan.empty()) return;
    visitor.expect("method", "galerkin");
    visit_rows(visitor, "plan", plan, plan_columns);
  }
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
