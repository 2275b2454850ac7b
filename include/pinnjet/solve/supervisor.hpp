// The callback that moves the points of `solve`, and ends its run at the tolerance.
#pragma once

#include <pinnjet/solve/referee.hpp>
#include <pinnjet/train/resampling.hpp>

#include <algorithm>
#include <cmath>
#include <optional>

namespace pinnjet::detail {

template <Backend B>
class Supervisor {
 public:
  Supervisor(Loss<double, B>& loss, Referee<B>& referee, double tolerance)
      : loss_(loss), referee_(referee), tolerance_(tolerance) {}

  /// Few points can be met to rounding within a period, and the optimiser would then stall.
  void prepare(Training& training) const {
    const bool is_interpolated =
        root(&Supervisor::own_loss) < std::max(far_below * tolerance_, rounding);
    if (!ends_period(training.step()) && !is_interpolated) return;
    for (int k = 0; k < loss_.sampled_terms(); ++k) {
      if (moves(k)) AdaptiveResampling{loss_.terms()[k].name}.prepare(training);
    }
  }

  /// A callback to put after all others, so that none changes what it has checked. A run that had
  /// ended here ends here again when it is resumed.
  struct LastCheck {
    const Supervisor& supervisor;

    static bool due(Index step) { return ends_period(step); }
    void start(Training& training) const {
      if (due(training.step())) supervisor.check(training);
    }
    void operator()(Training& training) const { supervisor.check(training); }
  };

 private:
  /// Fresh points for a first look at a term.
  static constexpr Index glance_size = 2000;
  static constexpr Index period = 10;  // steps between looks, which cost about a step each
  static constexpr double far_below = 1e-3, rounding = 1e-12, overfitted = 4;

  static bool ends_period(Index step) { return step > 0 && step % period == 0; }

  PINNJET_COLD void check(Training& training) const {
    const Stopwatch clock;
    loss_.absorb();
    loss_.refresh();
    loss_.collect();
    if (is_within(root(&Supervisor::fresh_loss))) {
      if (const double worst = root(&Supervisor::worst_loss); is_within(worst))
        consider_ending(training, worst);
    }
    charge(training, clock.seconds());
  }

  bool is_within(double root) const { return is_finite(root) && root <= tolerance_; }

  /// Small batches already bring other points at each step. A grid moves once the network meets the
  /// tolerance on it, and is twice as far off between its points.
  PINNJET_COLD bool moves(int k) const {
    const TermPoints& points = loss_.points(k);
    const TermSpec& spec = points.spec();
    const TermLoss& term = loss_.terms()[k];
    if (!term.squared || !spec.sampler.has_region() || spec.redraw_every > 0) return false;
    if (2 * points.active_size() < spec.sampler.size()) return false;
    if (spec.sampler.is_random() || !points.are_as_drawn()) return true;
    return is_within(std::sqrt(term.weight * term.loss)) && term.weight > 0 &&
           region_of(spec.sampler).all([](const geo::Patch& p) { return p.parameters > 0; }) &&
           fresh_loss(k) > overfitted * term.loss;
  }

  /// A low loss is not enough while the answer is in doubt, and up to three more digits may help.
  PINNJET_COLD void consider_ending(Training& training, double root) const {
    const Verdict verdict = referee_.examine(training);
    const bool is_met = !verdict.curable || verdict.error <= tolerance_;
    if (!is_met && root > far_below * tolerance_) return;
    referee_.keep(verdict);
    bool has_readings = false;
    for (int k = 0; k < loss_.sampled_terms(); ++k) {  // the report is then of the user's points
      const TermPoints& points = loss_.points(k);
      if (!points.are_as_drawn()) training.set_points(points.spec().name, points.first_draw());
      has_readings = has_readings || points.spec().is_observed;
    }
    if (!is_met) {
      return conclude(training, Stop::stalled, "a lower loss does not lower the estimated error");
    }
    conclude(training, Stop::loss_reached,
             text("the root of the loss", has_readings ? " without the readings' noise" : "", ", ",
                  root, ", is within the tolerance",
                  verdict.doubt.empty() ? "" : ", but the answer may be wrong"));
  }

  /// Noisy readings cannot be met, so they count no more than the equations. The verdict sees them.
  double root(double (Supervisor::*loss_of)(int) const) const {
    double equations = 0, readings = 0;
    for (int k = 0; k < loss_.sampled_terms(); ++k) {
      const TermLoss& term = loss_.terms()[k];
      if (term.weight == 0) continue;
      (loss_.points(k).spec().is_observed ? readings : equations) +=
          term.weight * (term.squared ? (this->*loss_of)(k) : term.loss);
    }
    return std::sqrt(equations + (equations > 0 ? std::min(readings, equations) : readings));
  }

  double own_loss(int k) const { return loss_.terms()[k].loss; }

  /// On its own points, if a term has no others.
  double fresh_loss(int k) const {
    const std::optional<Points> points = other_points(loss_.points(k), glance_size);
    return points ? loss_.loss_on(k, *points) : own_loss(k);
  }

  /// The greatest on all that a report rests on: the user's points, those of its validation, and
  /// those of its verdict.
  PINNJET_COLD double worst_loss(int k) const {
    const TermPoints& term = loss_.points(k);
    double worst = loss_.loss_on(k, term.are_as_drawn() ? term.points() : term.first_draw());
    const auto include = [&](const Points& points) {
      const double loss = loss_.loss_on(k, points);
      if (!is_finite(loss) || loss > worst) worst = loss;
    };
    if (const auto pool = other_points(term, pool_size(term.rows().normals > 0))) {
      include(*pool);
      include(term.validation_points());
    }
    return worst;
  }

  Loss<double, B>& loss_;
  Referee<B>& referee_;
  double tolerance_;
};

}  // namespace pinnjet::detail
