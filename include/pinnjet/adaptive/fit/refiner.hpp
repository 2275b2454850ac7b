// The adaptive loop on one domain or slab: solve, estimate, mark and refine, until the error
// indicator of every cell is within the tolerance.
#pragma once

#include <pinnjet/adaptive/assembly/projection.hpp>
#include <pinnjet/adaptive/assembly/slab_start.hpp>
#include <pinnjet/adaptive/fit/coarsening.hpp>
#include <pinnjet/adaptive/fit/gauss_newton.hpp>
#include <pinnjet/adaptive/fit/probes.hpp>
#include <pinnjet/adaptive/fit/workload.hpp>

#include <functional>
#include <memory>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// Thrown before a system is allocated that would not fit.
struct OutOfMemory {
  double bytes;
};

/// What stays the same through a call.
struct Setting {
  const Structure& structure;
  Workers& workers;
  std::shared_ptr<const Basis> basis, lesser;  // `lesser` is for the estimate's second fit
  Start start;
  double memory;                   // the most bytes that a system may take
  double strictness = 1;           // see `emphasis` in assembly/moments.hpp
  mutable double fit_seconds = 0;  // that the last fit took, from which the next is forecast
};

/// The function of `old` on other tiles.
inline PiecewiseField retiled(const Setting& setting, const PiecewiseField& old,
                              std::vector<Tile> tiles, std::span<const double> thetas) {
  PiecewiseField field = lay(setting.structure, setting.basis, std::move(tiles), thetas);
  project(field, setting.workers,
          [&](const Cell& cell, const Grid& grid) { return sample(old, cell.tile.bounds, grid); });
  return field;
}

/// A field with the system that it was fitted to.
struct Fit {
  std::shared_ptr<PiecewiseField> field;
  std::unique_ptr<System> system{};
  Numbers scales{};  // of the outputs
  Numbers residual{};
  std::vector<Indicator> indicators{};
  Pull pull{};
  double most_iterations = infinity;  // on a coarse factor, before a whole one would be cheaper
  bool converged = false;
  const LocatedTerm* not_finite = nullptr;
};

class Refiner {
 public:
  /// `too_long` is for a slab that is rough in time, and `hurried` for a lack of time to go on.
  enum Ending { resolved, diverged, too_long, hurried };

  Refiner(const Setting& setting, double tolerance)
      : tolerance(tolerance),
        scales(setting.start.scales),
        floors(scales.size()),
        setting_(setting) {}

  double tolerance;     // on each cell's error indicator, times its `importance`
  Numbers scales;       // of the outputs, from the last fit
  Numbers floors;       // which the scales stay above
  double strength = 1;  // of the data, in continuation; see `Discretisation::weaken`
  SlabStart slab_start;
  Regularisation regularisation;
  bool may_iterate = true;      // on a coarse factor, until that costs as much as a whole one
  bool holds_unknowns = false;  // fixed at their values, in the next fit only

  /// The seconds that one more fit may take.
  std::function<double()> time_left = [] { return infinity; };

  /// The weight of a cell's indicator, by its volume. Else a singular corner is halved for ever.
  double importance(const Bounds& bounds) const {
    const Structure& structure = setting_.structure;
    return structure.dimension == 1
               ? 1
               : std::pow(bounds.share_of(structure.bounds), threshold::importance_power);
  }

  /// The largest error indicator along an axis, or with −1 the largest whole residual, times
  /// importance.
  double worst(const Fit& fit, int axis) const {
    double largest = 0;
    for (int k = 0; k < fit.field->size(); ++k) {
      const Tile& tile = fit.field->cells[k].tile;
      if (axis >= 0 && !tile.can_halve(axis)) continue;
      const double own = axis < 0 ? fit.indicators[k].whole : fit.indicators[k].rough[axis];
      largest = std::max(largest, importance(tile.bounds) * own);
    }
    return largest;
  }

  /// Makes the system of `fit.field`.
  void build(Fit& fit) const {
    const auto booking = setting_.workers.book(Activity::assembly);
    const Structure& structure = setting_.structure;
    const PiecewiseField& field = *fit.field;
    fit.system.reset();
    const auto require_room = [&](double bytes) {
      if (bytes > setting_.memory) throw OutOfMemory{bytes};
    };
    require_room(8 * std::pow(static_cast<double>(field.weights.size()), 2) / field.size());
    Collocation collocation(structure, field);
    for (const LocatedTerm& term : structure.terms) collocation.cover(term);
    slab_start.cover(collocation);
    fit.most_iterations = infinity;
    if (may_iterate && structure.dimension == 3) {
      const Workload work = workload(field, field.tiles());
      if (work.favours_iterating()) fit.most_iterations = work.direct / work.iteration;
    }
    auto system =
        std::make_unique<System>(structure, field, std::move(collocation.groups), setting_.workers,
                                 setting_.strictness, fit.most_iterations < infinity);
    require_room(system->bytes());
    system->prepare();
    for (Rows& rows : system->groups) {
      if (!Projection::is_needed(rows, structure.features)) continue;
      rows.correction = Projection(rows, field.weights, structure, field.starts.back())
                            .correction(setting_.workers);
    }
    system->regularisation = regularisation;
    if (strength < 1) {
      PiecewiseField flat = field;
      set_constant(flat, setting_.workers, setting_.start.constants);
      system->weaken(flat.weights, strength);
    }
    fit.system = std::move(system);
  }

  /// Fits the weights of `fit.field`, from where they are. With `rescaling`, the outputs' sizes
  /// follow what it finds.
  void fit(Fit& fit, bool rescaling = true) {
    const auto booking = setting_.workers.book(Activity::iteration);
    const double began = setting_.workers.elapsed();
    build(fit);
    for (int round = 0; round < threshold::rescalings; ++round) {
      fit.system->holds_unknowns = std::exchange(holds_unknowns, false);
      fit.scales = scales;
      LeastSquaresFit method(*fit.system, fit.field->weights, fit.scales);
      method.iterations_left = fit.most_iterations;
      fit.converged = method.run(setting_.structure.time < 0 ? threshold::steady_factors
                                                             : threshold::slab_factors);
      fit.not_finite = method.not_finite;
      if (fit.not_finite != nullptr) return;
      if (method.iterations_left <= 0) {
        may_iterate = false;
        return this->fit(fit, rescaling);
      }
      if (setting_.structure.has_readings() && regularisation.data_weight < 1)
        fit.pull = method.release();
      fit.residual = std::move(method.residual);
      scales = fit.scales;
      if (!rescaling || !fit.converged || (!rescale(fit) && !fit.system->holds_unknowns)) break;
    }
    fit.indicators = indicators_of(*fit.system, fit.residual);
    if (rescaling) setting_.fit_seconds = setting_.workers.elapsed() - began;
  }

  /// The error indicators of a field that was fitted before. This needs no factor.
  void review(Fit& fit) {
    build(fit);
    fit.not_finite = fit.system->linearise(fit.field->weights);
    if (fit.not_finite != nullptr) return;
    rescale(fit);
    fit.system->equilibrate(fit.scales = scales);
    fit.indicators = indicators_of(*fit.system, fit.system->residual(fit.field->weights));
  }

  /// The adaptive loop: fits and halves in turn, never along time, until every indicator is within
  /// the tolerance. With `strict`, it gives up at the first fit that does not converge.
  /// `was_fitted` says that the field is an earlier pass's, and needs no first fit.
  Ending resolve(Fit& now, bool strict, bool was_fitted = false) {
    const auto booking = setting_.workers.book(Activity::refinement);
    const Structure& structure = setting_.structure;
    double largest_before = 0;
    for (int slow_rounds = 0, levels = 1;;) {
      if (was_fitted) review(now);
      if (!std::exchange(was_fitted, false) || now.not_finite != nullptr ||
          worst_rough(now) <= tolerance)
        fit(now);
      if (now.not_finite != nullptr || (strict && !now.converged)) return diverged;
      if (worst_rough(now) <= tolerance && strength == 1) {
        check_probes(structure, *now.field, setting_.workers, now.scales, now.indicators);
      }
      const double largest = worst_rough(now);
      if (largest <= std::max(tolerance, threshold::safety * now.pull.left)) return resolved;
      if (structure.time >= 0 && worst(now, structure.time) == largest) {
        return time_left() > 0 ? too_long : hurried;
      }
      // Where halving gains little, the solution is singular, and needs many more halvings.
      const double gained = std::exchange(largest_before, largest) / largest;
      slow_rounds =
          gained > threshold::least_gain && gained < threshold::singular_gain ? slow_rounds + 1
          : gained < threshold::singular_gain * std::pow(4, levels - 1) && levels > 1 ? slow_rounds
                                                                                      : 0;
      levels = slow_rounds >= 2 ? std::clamp(static_cast<int>(std::log2(largest / tolerance) / 2),
                                             1, threshold::most_levels)
                                : 1;
      // Where time is short, only the worst cells are halved.
      std::vector<Tile> tiles;
      const double lowest =
          std::max(threshold::marking * tolerance, threshold::marking_of_worst * largest);
      for (double least = lowest;; least *= 2) {
        if (least >= largest && !now.residual.empty()) return hurried;
        if (least >= largest) break;
        tiles = halved(now, least, slow_rounds > 0 ? threshold::marking_of_neighbour : 0, levels);
        if (has_time_for(*now.field, tiles)) break;
      }
      move_to(now, tiles);
    }
  }

  /// The same function on finer tiles.
  void move_to(Fit& fit, const std::vector<Tile>& tiles) {
    PiecewiseField finer = retiled(setting_, *fit.field, tiles, fit.field->thetas());
    last_whole = fit.field;
    fit.system.reset();
    fit.field = std::make_shared<PiecewiseField>(std::move(finer));
  }

  double worst_rough(const Fit& fit) const {
    return std::max({worst(fit, 0), worst(fit, 1), worst(fit, 2)});
  }

  /// The tiles, with those halved whose error indicator is above `least` and above that share of
  /// their neighbours'. Each is halved `levels` times towards its largest residual.
  std::vector<Tile> halved(const Fit& fit, double least, double of_nearby, int levels) const {
    const Structure& structure = setting_.structure;
    std::vector<Tile> tiles;
    for (int k = 0; k < fit.field->size(); ++k) {
      const Tile& tile = fit.field->cells[k].tile;
      const Indicator& own = fit.indicators[k];
      Axes axes{};
      double most = 0;
      for (int a = 0; a < structure.dimension; ++a) {
        if (a != structure.time && tile.can_halve(a)) most = std::max(most, own.rough[a]);
      }
      // A cell passes some of its roughness on through its couplings.
      double nearby = 0;
      fit.field->tree.touching(tile.bounds, [&](int j) {
        const Tile& other = fit.field->cells[j].tile;
        for (int a = 0; a < structure.dimension; ++a) {
          if (a != structure.time && other.can_halve(a))
            nearby = std::max(nearby, fit.indicators[j].rough[a] * importance(other.bounds));
        }
      });
      const bool marked = most * importance(tile.bounds) > std::max(least, of_nearby * nearby);
      for (int a = 0; a < structure.dimension && marked; ++a) {
        axes[a] = a != structure.time && tile.can_halve(a) &&
                  own.rough[a] >= threshold::anisotropy * most;
      }
      add_graded(structure, tile, axes, own.peak, levels, tiles);
    }
    return balanced(structure, std::move(tiles));
  }

  /// The last field that was fitted before the one in hand.
  std::shared_ptr<PiecewiseField> last_whole;

 private:
  bool has_time_for(const PiecewiseField& fitted, const std::vector<Tile>& tiles) const {
    constexpr int steepest_cost = 4;  // no fit's time grows faster than its tiles to this power
    const double left = time_left(), growth = static_cast<double>(tiles.size()) / fitted.size();
    if (left <= 0 || setting_.fit_seconds * std::pow(growth, steepest_cost) < left) return left > 0;
    const Workload next = workload(fitted, tiles), last = workload(fitted, fitted.tiles());
    return setting_.fit_seconds *
               (may_iterate ? next.least() / last.least() : next.direct / last.direct) <
           left;
  }

  Workload workload(const PiecewiseField& like, const std::vector<Tile>& tiles) const {
    return {setting_.structure, *like.basis, tiles};
  }

  /// The size of an output whose level is free in time, from pairs of points at one instant.
  double variation_in_space(const Fit& fit, int output) const {
    const Structure& structure = setting_.structure;
    constexpr Index count = 200;
    std::vector<Place> points;
    for (const LocatedTerm& term : structure.terms) {
      if (!term.is_equation() || !term.reads(output)) continue;
      for (const Place& x : term.last_probes(count))
        points.emplace_back(x)[structure.time] = fit.field->bounds().middle(structure.time);
    }
    const Matrix values = values_at(*fit.field, points);
    double squares = 0;
    for (Index i = 0; i < values.rows(); i += 2)
      squares += std::pow(values(i, output) - values(i + 1, output), 2);
    return std::sqrt(squares / static_cast<double>(values.rows()));
  }

  /// Sets each output's scale from the fit. Returns whether one was over ten times off, so that the
  /// fit is worth repeating.
  bool rescale(const Fit& fit) {
    const Norms norms(*fit.field, fit.system->groups, fit.field->weights, &fit.field->bounds());
    Numbers sizes;
    for (int j = 0; j < std::ssize(scales); ++j) {
      sizes.push_back(setting_.structure.drifts(j) ? variation_in_space(fit, j)
                                                   : norms.variation(j));
    }
    const Balances balances(*fit.field, fit.system->groups);
    bool far = false;
    for (int j = 0; j < std::ssize(scales); ++j) {
      const double natural = balances.natural(j, sizes);
      const double size =
          std::max({sizes[j], threshold::least_natural_size * natural,
                    setting_.structure.drifts(j) ? 0 : std::min(natural, norms.rms(j)), floors[j]});
      if (size == 0 || !is_finite(size)) continue;
      const double old = std::exchange(
          scales[j], std::max(size, threshold::least_scale * setting_.start.scales[j]));
      far = far || std::abs(std::log10(scales[j] / old)) > 1;
    }
    return far;
  }

  const Setting& setting_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
