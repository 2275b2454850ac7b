// Fits one mosaic, and halves its cells until their residual is smooth.
#pragma once

#include <pinnjet/adaptive/coarsening.hpp>
#include <pinnjet/adaptive/gauss_newton.hpp>
#include <pinnjet/adaptive/hand_over.hpp>
#include <pinnjet/adaptive/projection.hpp>
#include <pinnjet/adaptive/witness.hpp>
#include <pinnjet/adaptive/workload.hpp>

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
  const Survey& survey;
  Crew& crew;
  std::shared_ptr<const Basis> basis, lesser;  // the second has two modes fewer
  Start start;
  double memory;          // the most bytes that a system may take
  double strictness = 1;  // see `emphasis`
};

/// The function of `old` on other tiles.
inline Mosaic retiled(const Setting& setting, const Mosaic& old, std::vector<Tile> tiles,
                      std::span<const double> thetas) {
  Mosaic mosaic = lay(setting.survey, setting.basis, std::move(tiles), thetas);
  project(mosaic, setting.crew,
          [&](const Cell& cell, const Grid& grid) { return sample(old, cell.tile.bounds, grid); });
  return mosaic;
}

/// A mosaic with the system that it was fitted to.
struct Fit {
  std::shared_ptr<Mosaic> mosaic;
  std::unique_ptr<System> system{};
  Numbers scales{};  // of the outputs
  Numbers residual{};
  std::vector<Blame> blames{};
  Pull pull{};
  bool converged = false;
  const Subject* not_finite = nullptr;
};

class Resolver {
 public:
  enum Ending { resolved, diverged, too_long, hurried };

  Resolver(const Setting& setting, double tolerance)
      : tolerance(tolerance),
        scales(setting.start.scales),
        floors(scales.size()),
        setting_(setting) {}

  double tolerance;     // on each cell's blame, times its `importance`
  Numbers scales;       // of the outputs, from the last fit
  Numbers floors;       // which the scales stay above
  double strength = 1;  // see `System::weaken`
  HandOver hand_over;
  Trust trust;
  bool may_iterate = true;      // until that has cost as much as a whole factor
  bool holds_unknowns = false;  // in the next fit

  double fit_seconds = 0;  // that the last one took

  /// The seconds that one more fit may take.
  std::function<double()> time_left = [] { return infinity; };

  /// How much a cell's residual matters. Without this, a singular corner is halved for ever. In a
  /// march, a cell that holds much of the solution's integral matters however small it is.
  double importance(const Bounds& bounds) const {
    const Survey& survey = setting_.survey;
    if (survey.dimension == 1) return 1;
    Bounds face = bounds;
    if (survey.time >= 0) face.upper[survey.time] = face.lower[survey.time];
    return std::max(std::pow(bounds.share_of(survey.bounds), 0.45),
                    std::min(concentration_ * face.share_of(survey.bounds), 1.0));
  }

  /// The largest blame along an axis, or with −1 the largest whole residual, times importance.
  double worst(const Fit& fit, int axis) const {
    double largest = 0;
    for (int k = 0; k < fit.mosaic->size(); ++k) {
      const Tile& tile = fit.mosaic->cells[k].tile;
      if (axis >= 0 && !tile.can_halve(axis)) continue;
      const double own = axis < 0 ? fit.blames[k].whole : fit.blames[k].rough[axis];
      largest = std::max(largest, importance(tile.bounds) * own);
    }
    return largest;
  }

  /// Makes the system of `fit.mosaic`.
  void build(Fit& fit) const {
    const Survey& survey = setting_.survey;
    const Mosaic& mosaic = *fit.mosaic;
    fit.system.reset();
    const auto require_room = [&](double bytes) {
      if (bytes > setting_.memory) throw OutOfMemory{bytes};
    };
    require_room(8 * std::pow(static_cast<double>(mosaic.weights.size()), 2) / mosaic.size());
    Collocation collocation(survey, mosaic);
    for (const Subject& term : survey.terms) collocation.cover(term);
    hand_over.cover(collocation);
    auto system = std::make_unique<System>(
        survey, mosaic, std::move(collocation.groups), setting_.crew, setting_.strictness,
        may_iterate && survey.dimension == 3 &&
            workload(mosaic, mosaic.tiles()).favours_iterating());
    require_room(system->bytes());
    system->prepare();
    for (Rows& rows : system->groups) {
      if (!Projection::is_needed(rows, survey.features)) continue;
      rows.correction =
          Projection(rows, mosaic.weights, survey, mosaic.starts.back()).correction(setting_.crew);
    }
    system->trust = trust;
    if (strength < 1) {
      Mosaic flat = mosaic;
      set_constant(flat, setting_.crew, setting_.start.constants);
      system->weaken(flat.weights, strength);
    }
    fit.system = std::move(system);
  }

  /// Fits the weights of `fit.mosaic`, from where they are. With `rescaling`, the outputs' sizes
  /// follow what it finds.
  void fit(Fit& fit, bool rescaling = true) {
    const double began = setting_.crew.elapsed();
    build(fit);
    for (int round = 0; round < 4; ++round) {
      fit.system->holds_unknowns = std::exchange(holds_unknowns, false);
      fit.scales = scales;
      GaussNewton method(*fit.system, fit.mosaic->weights, fit.scales);
      if (fit.system->is_iterative) {
        const Workload work = workload(*fit.mosaic, fit.mosaic->tiles());
        method.iterations_left = work.direct / work.iteration;
      }
      fit.converged = method.run(setting_.survey.time < 0 ? 20 : 8);
      fit.not_finite = method.not_finite;
      if (fit.not_finite != nullptr) return;
      if (method.iterations_left <= 0) {
        may_iterate = false;
        return this->fit(fit, rescaling);
      }
      if (setting_.survey.has_readings() && trust.grip < 1) fit.pull = method.release();
      fit.residual = std::move(method.residual);
      scales = fit.scales;
      if (!rescaling || !fit.converged || (!rescale(fit) && !fit.system->holds_unknowns)) break;
    }
    fit.blames = blame(*fit.system, fit.residual);
    fit_seconds = setting_.crew.elapsed() - began;
  }

  /// The blame of a mosaic that was fitted before. This needs no factor.
  void review(Fit& fit) {
    build(fit);
    fit.not_finite = fit.system->linearise(fit.mosaic->weights);
    if (fit.not_finite != nullptr) return;
    rescale(fit);
    fit.system->equilibrate(fit.scales = scales);
    fit.blames = blame(*fit.system, fit.system->residual(fit.mosaic->weights));
  }

  /// Fits and halves in turn. A slab keeps its length, and says if that is too long. With `strict`,
  /// it gives up at the first fit that does not converge.
  Ending resolve(Fit& now, bool strict, bool was_fitted = false) {
    const Survey& survey = setting_.survey;
    double largest_before = 0;
    for (int slow_rounds = 0, levels = 1;;) {
      if (was_fitted) review(now);
      if (!std::exchange(was_fitted, false) || now.not_finite != nullptr ||
          worst_rough(now) <= tolerance)
        fit(now);
      if (now.not_finite != nullptr || (strict && !now.converged)) return diverged;
      if (worst_rough(now) <= tolerance && strength == 1) {
        Witnesses(survey, *now.mosaic, setting_.crew, now.scales).check(now.blames);
      }
      const double largest = worst_rough(now);
      if (largest <= std::max(tolerance, 3 * now.pull.left)) return resolved;
      if (survey.time >= 0 && worst(now, survey.time) == largest) {
        return time_left() > 0 ? too_long : hurried;
      }
      // Where halving gains little, the solution is singular, and needs many more halvings.
      const double gained = std::exchange(largest_before, largest) / largest;
      slow_rounds = gained > 1.2 && gained < 10                           ? slow_rounds + 1
                    : gained < 10 * std::pow(4, levels - 1) && levels > 1 ? slow_rounds
                                                                          : 0;
      levels = slow_rounds >= 2
                   ? std::clamp(static_cast<int>(std::log2(largest / tolerance) / 2), 1, 3)
                   : 1;
      // Where time is short, only the worst cells are halved.
      std::vector<Tile> tiles;
      for (double threshold = std::max(0.7 * tolerance, 0.01 * largest);; threshold *= 2) {
        if (threshold >= largest && !now.residual.empty()) return hurried;
        if (threshold >= largest) break;
        tiles = halved(now, threshold, slow_rounds > 0 ? 0.25 : 0, levels);
        if (has_time_for(*now.mosaic, tiles)) break;
      }
      move_to(now, tiles);
    }
  }

  /// The same function on finer tiles.
  void move_to(Fit& fit, const std::vector<Tile>& tiles) {
    Mosaic finer = retiled(setting_, *fit.mosaic, tiles, fit.mosaic->thetas());
    last_whole = fit.mosaic;
    fit.system.reset();
    fit.mosaic = std::make_shared<Mosaic>(std::move(finer));
  }

  double worst_rough(const Fit& fit) const {
    return std::max({worst(fit, 0), worst(fit, 1), worst(fit, 2)});
  }

  /// The tiles, with those halved whose blame is above the threshold.
  std::vector<Tile> halved(const Fit& fit, double threshold, double of_nearby, int levels) const {
    const Survey& survey = setting_.survey;
    std::vector<Tile> tiles;
    for (int k = 0; k < fit.mosaic->size(); ++k) {
      const Tile& tile = fit.mosaic->cells[k].tile;
      const Blame& own = fit.blames[k];
      Axes axes{};
      double most = 0;
      for (int a = 0; a < survey.dimension; ++a) {
        if (a != survey.time && tile.can_halve(a)) most = std::max(most, own.rough[a]);
      }
      // A cell passes some of its roughness on through its joints.
      double nearby = 0;
      fit.mosaic->tree.touching(tile.bounds, [&](int j) {
        const Tile& other = fit.mosaic->cells[j].tile;
        for (int a = 0; a < survey.dimension; ++a) {
          if (a != survey.time && other.can_halve(a))
            nearby = std::max(nearby, fit.blames[j].rough[a] * importance(other.bounds));
        }
      });
      const bool marked = most * importance(tile.bounds) > std::max(threshold, of_nearby * nearby);
      for (int a = 0; a < survey.dimension && marked; ++a) {
        axes[a] = a != survey.time && tile.can_halve(a) && own.rough[a] >= 0.3 * most;
      }
      add_graded(survey, tile, axes, own.peak, levels, tiles);
    }
    return balanced(survey, std::move(tiles));
  }

  /// The last mosaic that was fitted before the one in hand.
  std::shared_ptr<Mosaic> last_whole;

 private:
  bool has_time_for(const Mosaic& fitted, const std::vector<Tile>& tiles) const {
    const double left = time_left(), growth = static_cast<double>(tiles.size()) / fitted.size();
    if (left <= 0 || fit_seconds * std::pow(growth, 4) < left) return left > 0;
    const Workload next = workload(fitted, tiles), last = workload(fitted, fitted.tiles());
    return fit_seconds * (may_iterate ? next.least() / last.least() : next.direct / last.direct) <
           left;
  }

  Workload workload(const Mosaic& like, const std::vector<Tile>& tiles) const {
    return {setting_.survey, *like.basis, tiles};
  }

  /// From pairs of points at the same time.
  double variation_in_space(const Fit& fit, int output) const {
    const Survey& survey = setting_.survey;
    std::vector<Place> points;
    for (const Subject& term : survey.terms) {
      if (!term.is_equation() || !term.reads(output)) continue;
      for (Index i = 1; i <= 200; ++i) {
        points.push_back(row_of(term.witnesses.coordinates, term.witnesses.size() - i));
        points.back()[survey.time] = fit.mosaic->bounds().middle(survey.time);
      }
    }
    const Matrix values = Slabs{{fit.mosaic}}.at(points);
    double squares = 0;
    for (Index i = 0; i < values.rows(); i += 2)
      squares += std::pow(values(i, output) - values(i + 1, output), 2);
    return std::sqrt(squares / static_cast<double>(values.rows()));
  }

  /// Whether a size was so far off that the fit is worth repeating.
  bool rescale(const Fit& fit) {
    Norms norms(setting_.survey.outputs);
    norms.add(*fit.mosaic, fit.system->groups, fit.mosaic->weights, &fit.mosaic->bounds());
    Numbers sizes;
    for (int j = 0; j < std::ssize(scales); ++j) {
      sizes.push_back(setting_.survey.drifts(j) ? variation_in_space(fit, j) : norms.variation(j));
    }
    concentration_ = 0;
    for (int j = 0; j < std::ssize(scales) && setting_.survey.time >= 0; ++j)
      concentration_ = std::max(concentration_, norms.concentration(j) - spread_out);
    const Balances balances(*fit.mosaic, fit.system->groups);
    bool far = false;
    for (int j = 0; j < std::ssize(scales); ++j) {
      const double natural = balances.natural(j, sizes);
      const double size =
          std::max({sizes[j], 1e-2 * natural,
                    setting_.survey.drifts(j) ? 0 : std::min(natural, norms.rms(j)), floors[j]});
      if (size == 0 || !is_finite(size)) continue;
      const double old =
          std::exchange(scales[j], std::max(size, 1e-110 * setting_.start.scales[j]));
      far = far || std::abs(std::log10(scales[j] / old)) > 1;
    }
    return far;
  }

  static constexpr double spread_out = 3;  // a concentration that calls for no more care

  const Setting& setting_;
  double concentration_ = 0;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
