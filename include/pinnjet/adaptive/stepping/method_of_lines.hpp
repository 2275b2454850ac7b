// The passes of the method of lines. Each is a sweep across the whole span, the first a coarse one.
//
// The distance between two sweeps is the error of the coarser, whatever caused it and however it
// grew. The finer one's error is that, scaled by the ratio of their slabs' own errors.
#pragma once

#include <pinnjet/adaptive/control/method.hpp>
#include <pinnjet/adaptive/galerkin/conversion.hpp>
#include <pinnjet/adaptive/galerkin/first_tiles.hpp>
#include <pinnjet/adaptive/galerkin/mesh_checks.hpp>
#include <pinnjet/adaptive/problem/leading_jumps.hpp>
#include <pinnjet/adaptive/stepping/shooting.hpp>

#include <algorithm>
#include <memory>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class MethodOfLines final : public Method {
 public:
  /// Scans the data, and tries the first mesh. It throws `Unsuitable`; and so may `step`, but only
  /// if there is `another` method.
  PINNJET_COLD MethodOfLines(Evolution& evolution, Workers& workers, const Request& request,
                             const Numbers& thetas, bool another)
      : Method(request),
        evolution_(evolution),
        space_(evolution.space),
        workers_(workers),
        has_another_(another),
        scan_(scanned(evolution, workers, request)),
        switches_(evolution.space, workers),
        course_{evolution,
                scan_,
                workers,
                request.memory,
                evolution.formulation->finder(evolution.formulation->conditions),
                evolution.formulation->finder(evolution.formulation->inner_conditions)} {
    state = {{.history = std::make_shared<const History>(
                  constant_history(evolution, evolution.rough.levels, thetas))},
             Numbers(evolution.outputs),
             Numbers(space_.outputs + thetas.size())};
    state.tolerance = thetas.empty() ? threshold::first_sweep : threshold::first_tolerance;
    state.exponent = threshold::sweep_exponents[space_.dimension - 1];
    state.inferred = {{.sizes = state.sizes, .noise = Numbers(space_.equations())},
                      {.covariance = Numbers(thetas.size() * thetas.size())}};
    const LeadingJumps jumps(space_, evolution.rough);
    jumps.refuse_between_terms();
    if (evolution.order == 1) doubt = jumps.warning();
    state.plan = plan_of(first_tiles());
  }

  const Structure& structure() const override { return space_; }
  int time() const override { return evolution_.slicer.axis; }
  bool is_galerkin() const override { return true; }

  Outcome outcome() const override {
    const SolverState& s = state;
    if (s.passes == 0) return {};
    if (const auto reached = success()) return *reached;
    if (s.has_free()) return {Stop::stalled, "the solution is not unique"};
    if (s.bytes_refused > 0) return {Stop::stalled, "more boxes would not fit in memory"};
    if (s.not_finite >= 0 && s.idle > 0) return {Stop::stalled, "a residual is not finite"};
    if (s.idle > threshold::idle_sweeps || s.tolerance <= least_tolerance)
      return {Stop::stalled, "more boxes do not lower the estimate"};
    if (is_out_of_time_ || affordable() > mildest * s.tolerance)
      return {Stop::seconds, "the time is up"};
    return {};
  }

  void step() override {
    SolverState& s = state;
    const double began = workers_.elapsed();
    const SweepPlan plan = next_plan();
    workers_.deadline = limit();
    try {
      if (space_.maps.empty()) {
        weigh(Sweep(course_, plan).run(), plan, nullptr);
      } else {
        Shooting shooting(course_, plan);
        weigh(shooting.run(), plan, &shooting);
      }
    } catch (const OutOfTime&) {
      is_out_of_time_ = !interrupted();
    } catch (const OutOfMemory& refusal) {
      note(refusal, s.passes > 0);
    } catch (const Unsuitable& refusal) {
      workers_.deadline = infinity;
      require(has_another_, "this problem cannot be marched, since ", refusal.reason);
      throw;
    }
    workers_.deadline = infinity;
    if (interrupted()) return;  // a resumed run makes this pass again, to the same bits
    const double seconds = workers_.elapsed() - began,
                 exponent = std::log(seconds / s.seconds) / std::log(s.tolerance / plan.tolerance);
    constexpr double measurable = 0.05;  // seconds
    if (s.passes > 0 && s.seconds > measurable)
      s.exponent = std::clamp(exponent, threshold::sweep_exponents[space_.dimension - 1] / 2, 1.0);
    s.seconds = seconds;
    s.tolerance = plan.tolerance;
    ++s.passes;
  }

 private:
  static constexpr double least_tolerance = 1e-14;
  static constexpr double later_share =
      0.85;  // of the time that is left, since a sweep that does not end is lost
  static constexpr double mildest =
      0.7;  // factor on the tolerance, for which a sweep is still worth making

  PINNJET_COLD static DataScan scanned(Evolution& evolution, Workers& workers,
                                       const Request& request) {
    constexpr double of_seconds = 0.3;
    workers.deadline = of_seconds * request.seconds;
    DataScan scan(evolution, workers, request.tolerance);
    workers.deadline = infinity;
    return scan;
  }

  /// They are never merged, so their paths start here. Their mesh shows what else is `Unsuitable`.
  PINNJET_COLD std::vector<HpTile> first_tiles() {
    constexpr std::size_t few = 16;
    const int d = space_.dimension;
    const std::vector<Tile> plain = FirstTiles(*evolution_.formulation).tiles;
    const int degree =
        plain.size() <= few ? highest_degree(threshold::first_sweep, d) : threshold::least_degree;
    std::vector<HpTile> tiles;
    for (const Tile& tile : plain)
      tiles.push_back({tile, {degree, d > 1 ? degree : 0, d > 2 ? degree : 0}});
    tiles = around_spots(tiles, {}, space_);
    for (HpTile& own : tiles) own.tile.path = {1, 1, 1};

    const Radau radau(1);
    evolution_.set_time(evolution_.slicer.time_at(0.5));
    StageSystem system(evolution_, tiles, course_.walls, course_.inner, radau, workers_,
                       request_.memory);
    require_covered(system.mesh);
    require_joined(system.mesh);
    system.linearise(initial_state(evolution_, system.mesh), evolution_.slicer.time_at(0.5));
    require_conditions(system.mesh, system.bare);
    std::vector<int> floating = floating_outputs(evolution_, system);
    for (const LocatedTerm& pin : evolution_.pins)
      std::erase(floating, pin.probes.size() > 1 ? pin.outputs[0] : -1);
    if (!floating.empty() && doubt.empty()) {
      doubt =
          text("the problem has no unique solution: output ", floating[0],
               " can change by a constant at each instant. This answer",
               evolution_.pins.empty() ? " gives it a mean of zero" : " holds it at its one point",
               ", and the estimate is for that; to choose its level, give its value at one place "
               "for several times");
    }
    return tiles;
  }

  /// The least tolerance at which a sweep would still end in time.
  double affordable() const {
    const double left = later_share * (limit() - workers_.elapsed());
    return left > 0 ? state.tolerance * std::pow(state.seconds / left, 1 / state.exponent)
                    : infinity;
  }

  SweepPlan next_plan() const {
    constexpr double first_share = 0.25;  // of the time, so that a second sweep can tell its error

    constexpr double loosest = 0.1, of_goal = 0.4, most_tightening = 0.15, fewest_slabs = 6,
                     amplified = 100;
    const SolverState& s = state;
    const double now = workers_.elapsed(), left = limit() - now;
    const bool has_answer = s.passes > 0 && s.misfit < infinity;
    SweepPlan plan{s.tolerance,
                   loosest,
                   now + first_share * left,
                   fewest_slabs + static_cast<double>(s.passes),
                   tiles_of(s.plan, space_.bounds, space_.dimension),
                   has_answer ? s.slabs.history.get() : nullptr,
                   has_answer ? s.sizes : Numbers(),
                   s.passes > 1 && s.error > amplified * s.misfit,
                   {s.slabs.history->thetas}};
    if (s.passes == 0) return plan;
    const double sharpest = threshold::sharpest_sweep[space_.dimension - 1];
    // Slabs that were far within their tolerance would stay as they are at a slightly tighter one.
    const double met =
        std::min(s.tolerance, std::max(threshold::safety * s.misfit, sharpest * goal()));
    const double factor = !has_answer ? most_tightening
                          : s.error > threshold::far_off
                              ? std::sqrt(sharpest)
                              : of_goal * goal() / (s.is_confirmed ? s.error : s.own_error);
    // Two sweeps that are needed anyway share the way.
    const double wanted =
        met * std::clamp(factor < sharpest ? std::sqrt(factor) : factor, sharpest, most_tightening);
    plan.tolerance =
        std::max({wanted, std::min(affordable(), mildest * s.tolerance), least_tolerance});
    plan.loosest = std::max(plan.tolerance, has_answer ? 2 * s.misfit : loosest);
    plan.end = now + later_share * left;
    return plan;
  }

  /// Of each output and then each unknown: what its error is relative to. `gaps` are their
  /// distances from the last answer. An output that those cannot tell from zero has no size of its
  /// own.
  Numbers references_of(const Swept& swept, const Numbers& gaps) const {
    Numbers references = swept.sizes;
    for (int j = 0; j < evolution_.outputs; ++j) {
      const double natural = swept.naturals[j],
                   noise = threshold::safety * gaps[j] + threshold::zero_output * natural;
      if (references[j] <= std::min(noise, threshold::near_enough * natural))
        references[j] = std::max(natural, threshold::least_scale);
    }
    for (std::size_t k = 0; k < space_.maps.size(); ++k) {
      const auto [value, slope] = space_.maps[k](swept.histories[0].thetas[k]);
      references.push_back(value != 0 ? std::abs(value) : std::abs(slope));
    }
    return references;
  }

  /// After a sudden start a pressure goes as one over the root of the time, and so has no finite
  /// norm. A multiplier therefore counts less at the outset.
  Numbers gaps_from(const History& old, const Swept& swept) const {
    constexpr double outset = 0.02;  // of the span
    const auto booking = workers_.book(Activity::estimate);
    const Matrix a = old.at(swept.probes, workers_),
                 b = swept.histories[0].at(swept.probes, workers_);
    Numbers gaps(evolution_.outputs);
    for (int j = 0; j < evolution_.outputs; ++j) {
      for (Index i = 0; i < a.rows(); ++i) {
        const double elapsed =
            std::abs(swept.probes(i, time()) - evolution_.start) / evolution_.slicer.span();
        gaps[j] += swept.shares[i] * std::pow(a(i, j) - b(i, j), 2) *
                   (evolution_.is_multiplier(j) ? std::min(elapsed / outset, 1.0) : 1);
      }
    }
    for (double& gap : gaps) gap = std::sqrt(gap);
    for (std::size_t k = 0; k < space_.maps.size(); ++k)
      gaps.push_back(std::abs(space_.maps[k](old.thetas[k]).first -
                              space_.maps[k](swept.histories[0].thetas[k]).first));
    return gaps;
  }

  /// Of the outputs that cannot be negative.
  double undershoot(const Swept& swept) const {
    double most = 0;
    for (const int j : evolution_.positive) {
      const Matrix values = swept.histories[0].at(swept.probes, workers_);
      double sum = 0;
      for (Index i = 0; i < values.rows(); ++i)
        sum += swept.shares[i] * std::pow(std::min(values(i, j), 0.0), 2);
      most = std::max(most, std::sqrt(sum) / (swept.sizes[j] + tiny));
    }
    return most;
  }

  /// Takes a sweep as the answer, unless it is no finer than the last. `SolverState::misfit` holds
  /// its slabs' own error.
  void weigh(Swept swept, const SweepPlan& plan, const Shooting* shooting) {
    SolverState& s = state;
    workers_.deadline = infinity;
    if (shooting != nullptr && has_another_ && s.passes < 2) {
      // Far from the truth, the readings may not respond to an unknown at all.
      const bool is_flat = std::count(shooting->is_free.begin(), shooting->is_free.end(), 1.0) > 0;
      if (!swept.is_whole || is_flat ||
          (s.passes == 1 && shooting->misfit > threshold::near_enough))
        throw Unsuitable{"marching does not find the unknowns from their guess"};
    }

    if (!swept.is_whole) return take_broken(std::move(swept), plan);
    if (plan.before != nullptr && swept.local >= s.misfit && s.is_confirmed) return void(++s.idle);
    const Numbers gaps =
        plan.before != nullptr ? gaps_from(*plan.before, swept) : Numbers(s.is_free.size());
    const Numbers references = references_of(swept, gaps);
    if (shooting != nullptr) {
      std::copy(shooting->is_free.begin(), shooting->is_free.end(),
                s.is_free.begin() + space_.outputs);
      take_noise(shooting->inferred, references);
    }
    double gap = 0;
    for (std::size_t j = 0; j < references.size(); ++j)
      gap = std::max(gap, gaps[j] / (references[j] + tiny));
    const double least = std::max(
        {threshold::of_misfit * swept.local, swept.lost, undershoot(swept),
         shooting != nullptr ? shooting->unsettled : 0, space_.rounding(), scan_.clock.rounding(),
         evolution_.formulation->surfaces.precision / 3, threshold::last_digit});
    // An error of the size of the solution has stopped growing, and says nothing of the next.
    const double ratio = gap > threshold::saturated
                             ? 1
                             : std::min(threshold::safety * swept.local / (s.misfit + tiny), 1.0);
    const double error = plan.before != nullptr
                             ? std::max(least, threshold::hp_safety * ratio * gap)
                             : threshold::most_understatement * least;
    s.idle = error < threshold::gain * s.error || error > threshold::far_off || !s.is_confirmed
                 ? 0
                 : s.idle + 1;
    s.is_confirmed = plan.before != nullptr;
    s.error = s.is_confirmed ? error : std::max(error, threshold::far_off / 2);
    s.own_error = s.is_confirmed ? error : swept.local;
    s.misfit = swept.local;
    s.sizes.assign(references.begin(), references.begin() + evolution_.outputs);
    s.plan = plan_of(swept.first_tiles);
    s.term = swept.term != nullptr ? swept.term - space_.terms.data() : -1;
    s.place = swept.place;
    s.stuck_at = infinity;
    s.not_finite = -1;
    heed_switches(swept);
    if (plan.before != nullptr) {
      History second = *plan.before;
      second.second = nullptr;
      swept.histories[0].second = std::make_shared<const History>(std::move(second));
    }
    s.slabs = {.history = std::make_shared<const History>(std::move(swept.histories[0]))};
  }

  /// A finer sweep that has crossed most of the span still shows the error of the one before.
  void test_by_part(const Swept& swept, const SweepPlan& plan) {
    if (swept.reach < 0.5 || state.is_confirmed) return;
    const Numbers gaps = gaps_from(*plan.before, swept);
    state.error = threshold::of_misfit * state.misfit;
    for (int j = 0; j < evolution_.outputs; ++j)
      state.error = std::max(state.error, gaps[j] / (state.sizes[j] + tiny) / swept.reach);
  }

  /// A coarse sweep may have stepped over a blow-up that a finer one finds.
  void take_broken(Swept swept, const SweepPlan& plan) {
    SolverState& s = state;
    is_out_of_time_ = !swept.stuck_at;
    if (is_out_of_time_ && plan.before != nullptr) return test_by_part(swept, plan);
    s.idle += s.stuck_at < infinity || plan.before != nullptr ? threshold::idle_sweeps : 0;
    s.idle += s.stuck_at < infinity ? 1 : 0;
    if (plan.before != nullptr && s.is_confirmed && s.error < threshold::near_enough)
      return void(++s.idle);
    s.error = s.own_error = s.misfit = infinity;
    s.is_confirmed = false;
    s.stuck_at = swept.stuck_at.value_or(infinity);
    s.not_finite = swept.not_finite != nullptr ? swept.not_finite - space_.terms.data() : -1;
    s.slabs = {.history = std::make_shared<const History>(std::move(swept.histories[0]))};
  }

  PINNJET_COLD void heed_switches(const Swept& swept) {
    if (!switches_.has_candidates()) return;
    const Matrix values = swept.histories[0].at(swept.probes, workers_);
    std::vector<SwitchSearch::Range> ranges(space_.outputs);
    for (int j = 0; j < evolution_.outputs; ++j) {
      const auto [least, most] = std::minmax_element(&values(0, j), &values(0, j) + values.rows());
      ranges[j] = {*least, *most};
    }
    switches_.finds_more(ranges, evolution_.rough);
    if (const Switch* band = switches_.narrow_band()) doubt = narrow_band_warning(*band);
  }

  Evolution& evolution_;
  const Structure& space_;
  Workers& workers_;
  bool has_another_, is_out_of_time_ = false;
  DataScan scan_;
  SwitchSearch switches_;
  Course course_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
