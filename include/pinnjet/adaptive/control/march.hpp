// A pass over an initial-value problem, one space-time slab after another.
//
// A slab is one cell thick in time. It is refined in space until its residual is within the
// tolerance, or shortened if the residual is rough in time. Its end gives the next slab its initial
// values, and its mesh, coarsened, gives the next slab its first one.
#pragma once

#include <pinnjet/adaptive/control/slab_ends.hpp>
#include <pinnjet/adaptive/control/troughs.hpp>
#include <pinnjet/adaptive/fit/estimate.hpp>

#include <algorithm>
#include <memory>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class March {
 public:
  /// `end` is when the pass should be over, on the workers' clock. `before` is the last pass, if
  /// any, and `guides` says whether it is near enough to be a first guess.
  March(const Setting& setting, double tolerance, double end, const Slabs* before, bool guides)
      : setting_(setting),
        structure_(setting.structure),
        time_(structure_.time),
        tolerance_(tolerance),
        end_(end),
        before_(before),
        guides_(guides && !structure_.is_linear && structure_.switches.empty()),
        pass_{{{}, time_}, ErrorEstimate(structure_)},
        ends_(structure_) {}

  /// `floors` are sizes below which an output's scale need not go.
  Pass run(const Numbers& floors) {
    pass_.is_estimated = true;
    structure_.read_past_from(&pass_.slabs);
    for (const double goal : {structure_.bounds.lower[time_], structure_.bounds.upper[time_]}) {
      if (goal != structure_.start) sweep(goal, floors);
    }
    std::sort(pass_.slabs.all.begin(), pass_.slabs.all.end(), [&](const auto& a, const auto& b) {
      return a->bounds().lower[time_] < b->bounds().lower[time_];
    });
    return std::move(pass_);
  }

 private:
  static constexpr double free_share = 0.35;  // of a pass's time, allowed for a singular start
  static constexpr double grace = 0.15;       // of it: further behind the clock, refinement stops
  static constexpr double first_slabs = 8;    // in the span, until more is known
  // A slab's roughness in time falls about as its length to these powers.
  static constexpr double smooth_order = 8, singular_order = 2;
  static constexpr double growth_order = 10;  // above `smooth_order`, to lengthen slabs warily
  static constexpr double far_above = 100;    // times the tolerance; a singular start is above it
  // Factors on the length of a rejected slab: enough to gain, and not so much as to overshoot.
  static constexpr double mildest = 0.8, sharpest = 0.15, sharpest_if_singular = 0.05;
  static constexpr int most_doubts = 12;  // shortenings that leave a smooth residual
  // The shortest slab: against the time itself, which rounds, and against what is left.
  static constexpr double shortest = 1e-11, shortest_at_zero = 1e-40;
  // Factors on the tolerance after a slab that is behind the clock, and after one that is not.
  static constexpr double loosening = 4, tightening = 0.5;

  /// Marches from the initial instant to one end of the span. `second` starts the second fit.
  void sweep(double goal, const Numbers& floors) {
    now_ = structure_.start;
    last_.reset();
    length_ = std::abs(goal - now_) / first_slabs;
    tiles_ = first_tiles(structure_, between(now_, next_time(goal)));
    if (before_ != nullptr) resume_first_slab(goal);
    Refiner refiner(setting_, tolerance_);
    refiner.floors = floors;
    Troughs troughs(structure_);
    Numbers parted;  // the outputs' sizes when the two fits parted
    refiner.time_left = [&] { return is_behind(grace) ? 0 : infinity; };
    try {
      for (SlabStart second; now_ != goal;) {
        Fit fit = next_slab(refiner, troughs, goal);
        // Once the two fits have parted, a solution that runs away may be the error's own doing.
        bool runs_away = false;
        for (std::size_t j = 0; j < parted.size(); ++j)
          runs_away = runs_away || fit.scales[j] > threshold::runaway * parted[j];
        if (fit.not_finite != nullptr || !fit.converged || runs_away) {
          pass_.not_finite = fit.not_finite;
          if (!is_behind(grace)) pass_.stuck_at = now_;
          break;
        }
        const double then = far_end(*fit.field, goal);
        pass_.estimate.roughest = std::max(pass_.estimate.roughest, refiner.worst_rough(fit));
        const double in_time = refiner.worst(fit, time_);
        structure_.read_past_from(&seconds_);
        const auto other = pass_.estimate.add(setting_, fit, std::move(second), !last_);
        if (structure_.past != nullptr) seconds_.all.push_back(other);
        structure_.read_past_from(&pass_.slabs);
        second = SlabStart(structure_, other, then);
        const double most = troughs.follow(*fit.field, *other, now_, then, refiner);
        pass_.estimate.has_grown = pass_.estimate.has_grown || troughs.has_grown();
        ends_.accept(now_, then);
        accept(fit.field, then);
        setting_.workers.on_march(now_,
                                  std::abs((now_ - structure_.start) / (goal - structure_.start)));
        if (parted.empty() && pass_.estimate.last_distance > threshold::parted)
          parted = refiner.scales;
        refiner.slab_start = SlabStart(structure_, last_, now_);
        length_ *=
            std::min(most, std::clamp(std::pow(threshold::slab_margin * refiner.tolerance / in_time,
                                               1 / growth_order),
                                      mildest, cautious_ ? 1.0 : threshold::most_lengthening));
        tiles_ = coarsened(
            structure_, *last_, between(now_, now_), refiner.scales,
            [&](const Bounds& both) { return refiner.tolerance / refiner.importance(both); });
        refiner.tolerance = std::clamp((is_behind(0) ? loosening : tightening) * refiner.tolerance,
                                       tolerance_, std::max(tolerance_, threshold::far_off));
      }
    } catch (const OutOfTime&) {
      pass_.is_hurried = true;
    } catch (const OutOfMemory& refusal) {
      if (!last_ && before_ == nullptr) throw;
      pass_.bytes_refused = refusal.bytes;
    }
    if (now_ != goal) fill(goal);
  }

  /// Fits and refines the next slab, and shortens it until it is resolved in time.
  Fit next_slab(Refiner& refiner, Troughs& troughs, double goal) {
    const Numbers scales = refiner.scales;
    cautious_ = false;
    struct {
      double length = infinity, rough = infinity;
    } rejected;
    for (int failures = 0, doubts = 0;;) {
      Fit fit{guess(next_time(goal))};
      length_ = fit.field->bounds().width(time_);
      refiner.scales = scales;
      const Refiner::Ending ending = refiner.resolve(fit, true);
      double shrink = threshold::failure_shrink;
      if (ending == Refiner::hurried) {
        pass_.is_hurried = true;
        return fit;
      }
      if (ending == Refiner::diverged) {
        if (++failures > threshold::most_failures) return fit;
      } else if (ending == Refiner::too_long) {
        // At a singular start the roughness falls far more slowly than the modes' order says.
        const double rough = refiner.worst(fit, time_);
        const double order = std::log(rejected.rough / rough) / std::log(rejected.length / length_);
        const bool is_singular = order < singular_order && rough > far_above * refiner.tolerance;
        shrink = std::clamp(std::pow(threshold::slab_margin * refiner.tolerance / rough,
                                     1 / (is_singular ? singular_order : smooth_order)),
                            is_singular ? sharpest_if_singular : sharpest, mildest);
        rejected = {length_, rough};
      } else if (ends_.passes_switch(*fit.field, now_, far_end(*fit.field, goal))) {
        continue;
      } else if (const double factor = troughs.shrinkage(fit); factor < 1) {
        shrink = factor;
      } else {
        // A slab too long for a growing solution misses its initial values, with a smooth residual.
        // So do terms that contradict one another, and then no length helps.
        if (contradictory_ ||
            refiner.worst(fit, -1) < threshold::smooth_residual * refiner.tolerance)
          return fit;
        contradictory_ = ++doubts > most_doubts;
      }
      if (length_ * shrink <
          std::max(shortest * std::abs(now_), shortest_at_zero * std::abs(goal - now_)))
        return fit;
      if (ending != Refiner::diverged) tiles_ = fit.field->tiles();
      ends_.reject(now_, far_end(*fit.field, goal));
      length_ *= shrink;
      cautious_ = ending != Refiner::too_long;
    }
  }

  double spent() const { return (setting_.workers.elapsed() - began_) / (end_ - began_); }

  /// Whether the share of the time that is spent exceeds the share of the work that is done.
  bool is_behind(double allowance) {
    const bool behind =
        spent() > std::min(free_share + allowance + (1 - free_share) * done_, 1.0) ||
        end_ <= began_;
    pass_.is_hurried = pass_.is_hurried || behind;
    return behind;
  }

  /// A slab's share of the pass, judged by the cells that the last pass needed at those times.
  double share_of_work(const Bounds& slab) const {
    if (before_ == nullptr) return slab.share_of(structure_.bounds);
    double own = 0, all = 0;
    for (const auto& old : before_->all) {
      own += old->size() * std::max((slab & old->bounds()).width(time_), 0.0) /
             old->bounds().width(time_);
      all += old->size();
    }
    return own / all;
  }

  void accept(std::shared_ptr<const PiecewiseField> slab, double then) {
    done_ += share_of_work(slab->bounds());
    pass_.slabs.all.push_back(last_ = std::move(slab));
    now_ = then;
  }

  /// What is left gets the last values, so that the answer is whole. Its error is unknown.
  void fill(double goal) {
    pass_.is_estimated = false;
    guides_ = false;
    const double deadline = std::exchange(setting_.workers.deadline, infinity);
    accept(guess(goal), goal);
    setting_.workers.deadline = deadline;
  }

  /// Begins with the tiles and the length that the last pass found for its first slab.
  void resume_first_slab(double goal) {
    for (const auto& slab : before_->all) {
      const Bounds& bounds = slab->bounds();
      if ((goal > now_ ? bounds.lower : bounds.upper)[time_] != now_) continue;
      tiles_ = slab->tiles();
      length_ = bounds.width(time_);
    }
  }

  double far_end(const PiecewiseField& slab, double goal) const {
    return (goal > now_ ? slab.bounds().upper : slab.bounds().lower)[time_];
  }

  double next_time(double goal) const { return ends_.next(now_, length_, goal); }

  Bounds between(double a, double b, Bounds bounds) const {
    bounds.lower[time_] = std::min(a, b);
    bounds.upper[time_] = std::max(a, b);
    return bounds;
  }
  Bounds between(double a, double b) const { return between(a, b, structure_.bounds); }

  /// A slab up to `then` that keeps the present values, or changes them as the last pass did.
  std::shared_ptr<PiecewiseField> guess(double then) const {
    std::vector<Tile> tiles = tiles_;
    for (Tile& tile : tiles) tile.bounds = between(now_, then, tile.bounds);
    auto slab = std::make_shared<PiecewiseField>(
        lay(structure_, setting_.basis, around_features(structure_, tiles), {}));
    project(*slab, setting_.workers, [&](const Cell& cell, const Grid& grid) {
      const Grid face = whole_grid(between(now_, now_, grid.bounds), *grid.rule, grid.dimension);
      const bool guided = guides_ && !cell.is_cut();
      Matrix values =
          guided ? before_->at(places_of(grid)) : Matrix::Zero(grid.size(), structure_.outputs);
      if (guided && !last_) return values;
      Matrix present(face.size(), structure_.outputs);
      for (int j = 0; j < structure_.outputs; ++j)
        std::fill_n(&present(0, j), face.size(), setting_.start.constants[j]);
      if (last_) present = sample(*last_, between(now_, now_, cell.tile.bounds), face);
      if (guided)
        add_multiple(-1, before_->at(places_of(face)).data(), present.data(), present.size());
      for (int p = 0; p < grid.size(); ++p) {
        Orders index = grid.index(p);
        index[time_] = 0;
        const int on_face = (index[0] * face.count(1) + index[1]) * face.count(2) + index[2];
        for (int j = 0; j < structure_.outputs; ++j) values(p, j) += present(on_face, j);
      }
      return values;
    });
    return slab;
  }

  const Setting& setting_;
  const Structure& structure_;
  int time_;
  double tolerance_;
  double began_ = setting_.workers.elapsed(), end_;
  const Slabs* before_;
  bool guides_;
  Pass pass_;
  SlabEnds ends_;
  Slabs seconds_{{}, time_};  // the second fits, if a delay reads them

  double now_ = 0, length_ = 0, done_ = 0;
  std::vector<Tile> tiles_;
  std::shared_ptr<const PiecewiseField> last_;
  bool cautious_ = false;  // the last slab failed at a greater length
  bool contradictory_ = false;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
