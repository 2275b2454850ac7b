// One march across the whole span, at one tolerance.
//
// A slab whose jump in time is too large is shortened, and one whose coefficients in space do not
// decay gets a finer mesh. A sweep that falls behind the clock loosens its tolerance, so that it
// still ends, with an error that is spread over the span.
#pragma once

#include <pinnjet/adaptive/control/slab_ends.hpp>
#include <pinnjet/adaptive/stepping/error_in_time.hpp>
#include <pinnjet/adaptive/stepping/gauge.hpp>
#include <pinnjet/adaptive/stepping/instability.hpp>
#include <pinnjet/adaptive/stepping/pacing.hpp>
#include <pinnjet/adaptive/stepping/sweep_plan.hpp>
#include <pinnjet/adaptive/stepping/units.hpp>

#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class Sweep {
 public:
  Sweep(Course& course, const SweepPlan& plan)
      : course_(course),
        evolution_(course.evolution),
        workers_(course.workers),
        plan_(plan),
        radau_(stages_for(plan.tolerance)),
        ends_(course.scan.clock),
        units_(evolution_, plan.sizes, plan.follows_troughs),
        instability_(evolution_, radau_, workers_, plan.before, plan.sizes),
        recorder_(evolution_, radau_),
        tracks_(plan.thetas.size()),
        pacing_(evolution_, workers_, plan.tolerance, plan.loosest, plan.end, plan.before),
        now_(evolution_.start),
        since_(now_) {
    for (const Numbers& thetas : plan.thetas) {
      swept_.histories.push_back(constant_history(evolution_, evolution_.rough.levels, thetas));
      swept_.histories.back().slabs.clear();
    }
    length_ = span() / plan.fewest_slabs;
    if (plan.before != nullptr) {
      const History::Slab& first =
          evolution_.direction() > 0 ? plan.before->slabs[0] : plan.before->slabs.back();
      length_ = std::min(length_, first.to - first.from);
    }
  }

  /// One that runs out of time holds its last values.
  Swept run() {
    try {
      evolution_.set_unknowns(plan_.thetas[0]);
      move_to(plan_.tiles);
      while (now_ != evolution_.goal && next_slab())
        workers_.on_march(now_, std::abs(now_ - evolution_.start) / span());
    } catch (const OutOfTime&) {
      if (interrupted()) throw;
    }
    swept_.is_whole = now_ == evolution_.goal;
    swept_.reach = std::abs(now_ - evolution_.start) / span();
    for (std::size_t k = 0; k < tracks_.size(); ++k) {
      History& history = swept_.histories[k];
      if (!swept_.is_whole) hold_last_values(evolution_, now_, history);
      if (evolution_.direction() < 0) std::reverse(history.slabs.begin(), history.slabs.end());
    }
    std::tie(swept_.probes, swept_.shares) = recorder_.probes();
    for (int j = 0; j < evolution_.outputs; ++j) swept_.sizes.push_back(units_.size(j));
    swept_.naturals = units_.naturals;
    swept_.local = std::sqrt(swept_.local);
    return std::move(swept_);
  }

 private:
  // Shares of the tolerance: that a slab or a mesh aims at, at which the next slab gets a new mesh,
  // and beyond which a slab is rejected.
  static constexpr double time_aim = 0.4, space_aim = 0.35, renewing = 1, rejecting = 2;
  // The shortest slab, as a share of the time so far and of the span.
  static constexpr double shortest = 1e-11, shortest_at_start = 1e-16;

  /// The solution for one θ, as rows in the layout of the mesh. All but the first hold differences.
  struct Track {
    Numbers start;  // of the next slab
    Numbers modes;  // in time, of the last one
    Numbers stages;
  };

  static int stages_for(double tolerance) {
    constexpr int fewest = 4, most = 8;
    return std::clamp(static_cast<int>(std::lround(1.7 - std::log10(tolerance))), fewest, most);
  }

  double span() const { return evolution_.slicer.span(); }
  bool is_first() const { return now_ == evolution_.start; }
  Index size() const { return system_->mesh.layout.size(); }
  double least_length() const {
    return std::max(shortest * std::abs(now_), shortest_at_start * span());
  }

  bool diffuses() const {
    return evolution_.order == 1 && evolution_.formulation->materials[0].sources[0].diffuses;
  }

  /// Diffusion soon damps the errors of a sudden start, which are all but impossible to avoid. A
  /// nonlinear equation may remember them, and is forgiven less.
  double weight(double then) const {
    constexpr double of_nonlinear = 0.02;
    const double horizon = evolution_.first_interest * (evolution_.is_linear() ? 1 : of_nonlinear);
    return diffuses() ? std::min(std::sqrt(std::abs(then - since_) / horizon), 1.0) : 1;
  }

  /// What the errors of the present slab count against.
  Numbers units_for(const Numbers& stages, const Sizes& sizes) {
    constexpr double rounding = 1e-13;  // of an output's size: no less is asked for
    return instability_.tightened(units_.of(*system_, sizes), *system_, stages, sizes.whole, now_,
                                  rounding / pacing_.tolerance);
  }

  void move_to(const std::vector<HpTile>& tiles) {
    const auto booking = workers_.book(Activity::refinement);
    evolution_.set_time(now_ + evolution_.direction() *
                                   std::min(length_, std::abs(evolution_.goal - now_)) / 2);
    solver_.reset();
    if (system_) system_->release();
    auto next = std::make_unique<StageSystem>(evolution_, tiles, course_.walls, course_.inner,
                                              radau_, workers_, course_.memory);
    for (std::size_t k = tracks_.size(); k-- > 0;) {
      evolution_.set_unknowns(plan_.thetas[k]);
      tracks_[k].start = is_first() ? initial_state(evolution_, next->mesh)
                                    : transferred(system_->mesh, tracks_[k].start, next->mesh);
      if (!is_first()) tracks_[k].modes = transferred(system_->mesh, tracks_[k].modes, next->mesh);
    }
    system_ = std::move(next);
    for (std::size_t k = 1; k < tracks_.size() && is_first(); ++k)
      add_multiple(-1, tracks_[0].start.data(), tracks_[k].start.data(),
                   std::ssize(tracks_[0].start));
    if (is_first()) units_.begin(Sizes(*system_, tracks_[0].start.data(), {1}));
    solver_.emplace(evolution_, *system_, radau_, swept_.floating, [this](const Numbers& x) {
      return units_for(x, Sizes(*system_, x.data(), radau_.weights));
    });
    recorder_.use(system_->mesh);
    is_new_mesh_ = true;
  }

  /// Continues the last slab's polynomial, up to the mode beyond which its terms grow.
  Numbers guess(const Track& track, double length) const {
    const int s = radau_.stages;
    Numbers x = solver_->held(track.start);
    if (track.modes.empty()) return x;
    const Line at_end = legendre_line(1, s),
               furthest = legendre_line(1 + 2 * length / last_length_, s);
    int count = 1;
    while (count < s && heights_[count] * furthest.at[count] <
                            (count == 1 ? 1 : heights_[count - 1] * furthest.at[count - 1]))
      ++count;
    Tableau factors;
    for (const double node : radau_.nodes) {
      const Line there = legendre_line(1 + 2 * node * length / last_length_, s);
      Numbers& row = factors.emplace_back();
      for (int k = 0; k < count; ++k) row.push_back(there.at[k] - at_end.at[k]);
    }
    for (Index level = 0; level < std::ssize(x); level += s * size())
      add_combined(1, factors, &track.modes[level], &x[level], size(), size());
    return x;
  }

  /// Finds the stages of the first track. `start` becomes what they start from.
  bool solve(double then, Numbers& start) {
    const auto booking = workers_.book(Activity::iteration);
    Numbers& x = tracks_[0].stages = guess(tracks_[0], std::abs(then - now_));
    start = tracks_[0].start;
    if (!system_->is_linearised()) {
      system_->linearise({start.begin(), start.begin() + size()}, (now_ + then) / 2);
      if (is_first()) swept_.floating = floating_outputs(evolution_, *system_);
    }
    solver_->remove_means(x);
    solver_->prepare(x, now_, then, growth_);
    const std::vector<Material::Source>& sources = evolution_.formulation->materials[0].sources;
    if (is_new_mesh_ &&
        std::any_of(sources.begin(), sources.end(), std::mem_fn(&Material::Source::is_multiplier)))
      solver_->constrain(start);
    system_->begin(now_, then);
    return solver_->solve(x, start, enough(then), time_aim * pacing_.tolerance);
  }

  /// What is left of an iteration adds up over the slabs, unlike their own errors, unless diffusion
  /// damps it.
  double enough(double then) const {
    constexpr double of_span = 2, most = 0.1;
    const double least = diffuses() ? 0.03 : 3e-3;
    return pacing_.tolerance / weight(then) *
           std::clamp(of_span * std::abs(then - now_) / span(), least, most);
  }

  /// A slab that is long against an instability would damp it, however small its error then seems.
  double longest() const {
    constexpr double of_stages = 0.6, most_slabs = 1000;
    return std::clamp(of_stages * radau_.stages / growth_rate(*system_), span() / most_slabs,
                      std::max(span() / plan_.fewest_slabs, span() / most_slabs));
  }

  /// Returns false if there is no solution.
  bool next_slab() {
    constexpr double mildest = 0.7, sharpest = 0.05, singular_order = 1, relenting = 0.04;
    constexpr int most_refinements = 40;
    struct {
      double length = infinity, error = infinity;
    } rejected;
    for (int failures = 0, refinements = 0;;) {
      length_ = course_.scan.longest(now_, std::min({length_, longest(), ceiling_}), radau_.stages);
      const double then = ends_.next(now_, length_, evolution_.goal),
                   length = std::abs(then - now_);
      const Features spots = course_.scan.spots(now_, then);
      if (around_spots(system_->mesh.tiles, spots, evolution_.space).size() >
          system_->mesh.tiles.size())
        move_to(around_spots(system_->mesh.tiles, course_.scan.spots(now_, then + (then - now_)),
                             evolution_.space));
      Numbers start;
      if (!solve(then, start)) {
        length_ = (failures == 0 ? 0.5 : threshold::failure_shrink) * length;
        ceiling_ = mildest * length;
        successes_ = 0;
        growth_ = 1;
        if (++failures > threshold::most_failures || length_ < least_length()) return give_up();
        continue;
      }
      const auto booking = workers_.book(Activity::refinement);
      const Sizes sizes(*system_, tracks_[0].stages.data(), radau_.weights);
      const Numbers units = units_for(tracks_[0].stages, sizes);
      const Remeshing remeshing(*system_, tracks_[0].stages, radau_.weights, units);
      const double allowed = pacing_.tolerance / weight(then),
                   in_time =
                       error_in_time(evolution_, *system_, radau_, tracks_[0].stages, start, units);
      const bool is_desperate = pacing_.is_desperate();
      if (in_time > rejecting * allowed && sharpest * length > least_length() && !is_desperate) {
        // After a sudden start the error falls far more slowly than the stages' order says.
        const double order =
            std::log(rejected.error / (in_time / allowed)) / std::log(rejected.length / length);
        rejected = {length, in_time / allowed};
        const double power = order < radau_.stages / 2.0 || now_ == since_
                                 ? (order < singular_order ? singular_order : 2)
                                 : radau_.stages;
        length_ = length *
                  std::clamp(std::pow(time_aim * allowed / in_time, 1 / power), sharpest, mildest);
        growth_ = 1;
        ends_.reject(now_, then);
        continue;
      }
      if (remeshing.error > rejecting * allowed && refinements++ < most_refinements &&
          !is_desperate) {
        const std::vector<HpTile> tiles =
            remeshing.tiles_for(space_aim * allowed, spots, refinements == 1 && !is_first());
        pace();
        if (tiles != system_->mesh.tiles) {
          move_to(tiles);
          continue;
        }
      }
      if (!follow(then, start)) return give_up();
      accept(then, sizes, std::hypot(in_time, remeshing.error, solver_->shortfall),
             remeshing.worst());
      growth_ = std::clamp(std::pow(time_aim * allowed / in_time, 1.0 / radau_.stages), mildest,
                           failures > 0 ? 1 : threshold::most_lengthening);
      length_ = std::max(growth_ * length, length < length_ && growth_ > 1 ? length_ : 0);
      if (length < shortest * std::abs(now_ - evolution_.start) && growth_ < 1) return give_up();
      ceiling_ *= 1 + relenting * ++successes_;
      pace();
      if (now_ != evolution_.goal) renew_mesh(remeshing, allowed, spots);
      return true;
    }
  }

  /// For the next slab, if the error is near the tolerance or far fewer unknowns would do.
  void renew_mesh(const Remeshing& remeshing, double allowed, const Features& spots) {
    constexpr double worthwhile = 0.7;
    if (remeshing.error < renewing * allowed &&
        (remeshing.error > space_aim * allowed || ++calm_ < patience_))
      return;
    const std::vector<HpTile> tiles = remeshing.tiles_for(space_aim * allowed, spots, true);
    const bool is_new = remeshing.error >= renewing * allowed
                            ? tiles != system_->mesh.tiles
                            : unknowns_in(tiles) < worthwhile * unknowns_in(system_->mesh.tiles);
    patience_ = is_new ? 2 : 2 * patience_;
    calm_ = 0;
    if (is_new) move_to(tiles);
  }

  /// Finds the stages of the other tracks, from the difference of their residuals from the first's.
  bool follow(double then, const Numbers& start) {
    constexpr double of_step = 1e-4;
    if (tracks_.size() == 1) return true;
    const auto booking = workers_.book(Activity::iteration);
    const Numbers& base = tracks_[0].stages;
    const Numbers offset = system_->residual(base, start);
    const double shortfall = solver_->shortfall;
    bool converged = true;
    for (std::size_t k = 1; k < tracks_.size() && converged; ++k) {
      Numbers &x = tracks_[k].stages = guess(tracks_[k], std::abs(then - now_)), own = start;
      add_multiple(1, base.data(), x.data(), std::ssize(x));
      add_multiple(1, tracks_[k].start.data(), own.data(), std::ssize(own));
      evolution_.set_unknowns(plan_.thetas[k]);
      converged = solver_->solve(x, own, of_step * threshold::sensitivity_step,
                                 std::sqrt(of_step) * threshold::sensitivity_step, offset);
      add_multiple(-1, base.data(), x.data(), std::ssize(x));
    }
    evolution_.set_unknowns(plan_.thetas[0]);
    solver_->shortfall = shortfall;
    return converged;
  }

  void accept(double then, const Sizes& sizes, double error, const Element& worst) {
    const int s = radau_.stages;
    const double length = std::abs(then - now_), part = length / span() * error * error;
    if (is_first()) swept_.first_tiles = system_->mesh.tiles;
    swept_.local += part;
    if (part > largest_part_) {
      largest_part_ = part;
      swept_.place = worst.frame;
      swept_.term = evolution_.formulation->materials[worst.material].terms[0];
    }
    for (std::size_t c = 0; c < swept_.floating.size(); ++c) {
      const int j = swept_.floating[c];
      swept_.lost +=
          length / span() * solver_->lost[c] /
          std::max({system_->couplings.natural(j, sizes.whole, j), sizes.whole[j], tiny});
    }
    units_.accept(*system_, sizes, length / span());
    for (std::size_t k = 0; k < tracks_.size(); ++k) {
      Track& track = tracks_[k];
      Numbers whole = track.stages;
      if (k > 0) add_multiple(1, tracks_[0].stages.data(), whole.data(), std::ssize(whole));
      meet_pins(evolution_, system_->mesh, radau_, now_, then, whole);
      swept_.histories[k].slabs.push_back(recorder_.slab_of(whole, now_, then));
      track.modes.assign(track.stages.size(), 0);
      for (int level = 0; level < evolution_.order; ++level) {
        std::copy_n(&track.stages[((level + 1) * s - 1) * size()], size(),
                    &track.start[level * size()]);
        add_combined(1, radau_.analysis, &track.stages[level * s * size()],
                     &track.modes[level * s * size()], size(), size());
      }
    }
    heights_.clear();
    for (int k = 0; k < s; ++k) {
      const Sizes own(*system_, &tracks_[0].modes[k * size()], {1});
      heights_.push_back(0);
      for (int j = 0; j < evolution_.outputs; ++j)
        heights_[k] += own.whole[j] / solver_->units[j] / evolution_.outputs;
    }
    recorder_.add_probes(now_, then);
    ends_.accept(now_, then);
    last_length_ = length;
    now_ = then;
    is_new_mesh_ = false;
    if (course_.scan.clock.features.is_on_jump({now_})) since_ = now_;
  }

  bool give_up() {
    swept_.stuck_at = now_;
    swept_.not_finite = system_->not_finite;
    return false;
  }

  void pace() {
    if (pacing_.loosens(now_)) patience_ = 1;
  }

  Course& course_;
  Evolution& evolution_;
  Workers& workers_;
  const SweepPlan& plan_;
  Radau radau_;
  SlabEnds ends_;
  Units units_;
  Instability instability_;
  Recorder recorder_;
  Swept swept_;
  std::unique_ptr<StageSystem> system_;
  std::optional<SlabSolver> solver_;
  std::vector<Track> tracks_;

  Pacing pacing_;
  double now_, since_;  // the second is the start, or the last jump in the data
  double length_ = 0, last_length_ = 0, growth_ = 1;
  double ceiling_ = infinity;  // on the length, since the iteration last failed
  int successes_ = 0;          // since then
  Numbers heights_;            // of the last slab's modes in time
  double largest_part_ = 0;
  bool is_new_mesh_ = true;
  int calm_ = 0, patience_ = 2;  // slabs since the mesh was last looked at, and before it is again
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
