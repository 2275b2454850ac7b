// A fit to readings, with the equations held.
//
// At first the readings outweigh the equations. The solution then follows them, and the unknowns
// are found by regression however far off their guess. Step by step the equations take over, until
// nothing moves any more. Last, the priors are weakened for as long as the readings repay it.
#pragma once

#include <pinnjet/adaptive/posterior.hpp>
#include <pinnjet/adaptive/second_guess.hpp>

#include <memory>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// What a pass has learned of the readings.
struct Inferred {
  Trust trust{};
  Posterior posterior{};
  Index unexplained = -1;  // a term whose residuals are more than noise
  double excess = 0;       // and how many times; infinite if they cannot tell their noise
};

class Inference {
 public:
  Inference(const Setting& setting, Resolver& resolver, Fit& fit)
      : setting_(setting),
        resolver_(resolver),
        trust_(resolver.trust),
        fit_(fit),
        tolerance_(resolver.tolerance) {}

  Resolver::Ending run(bool is_first) {
    if (is_first) begin();
    if (fit_.not_finite != nullptr) return ending_;
    refit();
    tighten();
    if (setting_.survey.has_priors() && ending_ == Resolver::resolved) {
      choose_smoothing(is_first);
      tighten();
    }
    return ending_;
  }

  /// After `run`.
  Inferred result() const {
    Inferred inferred;
    fit_.system->trust = inferred.trust = trust_;
    fit_.system->equilibrate(fit_.scales);
    fit_.system->factor();
    inferred.posterior = posterior_of(fit_, readings_);
    for (const Readings& own : readings_) {
      const std::size_t unknowns = setting_.survey.maps.size();
      if (!own.has_noise() && unknowns > 0 && !trust_.is_open) {
        for (std::size_t k = 0; k < unknowns; ++k)
          inferred.posterior.covariance[k * (unknowns + 1)] = infinity;
        inferred.unexplained = own.term - setting_.survey.terms.data();
        inferred.excess = infinity;
      }
      const bool given = own.term->spec.noise.size() > 0;
      if (!given && own.count() < 20) continue;
      const double excess = own.spread() / (given ? 1 : own.scatter(setting_.survey.bounds));
      if (excess < std::max(own.chance(), inferred.excess) || own.spread() < 1e-4 * own.size)
        continue;
      inferred.excess = excess;
      inferred.unexplained = own.term - setting_.survey.terms.data();
    }
    return inferred;
  }

 private:
  /// Starts from the user's guess. Unless that leads near the problem's own, it tries that too.
  void begin() {
    Fit other{std::make_shared<Mosaic>(*fit_.mosaic)};
    const Numbers thetas = balancing_thetas(setting_, *other.mosaic);
    const std::pair fresh{trust_, resolver_.scales};
    const double misfit = follow_readings();
    bool is_near = fit_.converged;
    for (std::size_t k = 0; k < thetas.size(); ++k) {
      const UnknownMap& map = setting_.survey.maps[k];
      const double ratio = map(fit_.mosaic->thetas()[k]).first / map(thetas[k]).first;
      is_near = is_near && ratio > 0.1 && ratio < 10;
      other.mosaic->weights[other.mosaic->starts.back() + k] = thetas[k];
    }
    if (!is_near && !thetas.empty()) {
      const std::pair first{trust_, resolver_.scales};
      std::tie(trust_, resolver_.scales) = fresh;
      std::swap(fit_, other);
      resolver_.last_whole = other.mosaic;
      if (!(follow_readings() < 0.9 * misfit)) {
        std::tie(trust_, resolver_.scales) = first;
        std::swap(fit_, other);
      }
      resolver_.last_whole = fit_.mosaic;
    }
    if (fit_.not_finite == nullptr) learn_noise();
  }

  /// Returns the readings' misfit once the equations count as much as they do.
  double follow_readings() {
    for (int round = 0;; ++round) {
      resolver_.build(fit_);
      trust_.grip = 1e3 * fit_.system->softness();
      resolver_.holds_unknowns = true;
      resolver_.fit(fit_);
      if (fit_.not_finite != nullptr || round == 12) break;
      const std::vector<Tile> tiles = tiles_for_readings();
      if (std::ssize(tiles) == fit_.mosaic->size()) break;
      resolver_.move_to(fit_, tiles);
    }
    while (fit_.not_finite == nullptr && trust_.grip > 1) {
      Norms norms(setting_.survey.outputs);
      norms.add(*fit_.mosaic, fit_.system->groups, fit_.mosaic->weights, &fit_.mosaic->bounds());
      for (int j = 0; j < setting_.survey.outputs; ++j)
        trust_.sizes[j] = std::max(norms.rms(j), fit_.scales[j]);
      trust_.grip = std::max(trust_.grip / 10, 1.0);
      resolver_.fit(fit_);
    }
    if (fit_.not_finite != nullptr) return infinity;
    double logarithms = 0, count = 0;
    for (const Readings& own : readings_of(*fit_.system)) {
      logarithms += own.count() * std::log(own.squares() + 1e-300);
      count += own.count();
    }
    return std::exp(logarithms / count);
  }

  /// Halves the cells that cannot follow their readings even when nothing else holds them.
  std::vector<Tile> tiles_for_readings() const {
    const Mosaic& mosaic = *fit_.mosaic;
    std::vector<bool> marked(mosaic.size());
    for (const Readings& own : readings_of(*fit_.system)) {
      const double allowed = std::max(1.5 * own.scatter(mosaic.bounds()), 1e-3 * own.size);
      Numbers excess(mosaic.size()), counts(mosaic.size());
      for (std::size_t i = 0; i < own.points.size(); ++i) {
        const int k = mosaic.find(own.points[i], own.term->outputs[0]);
        excess[k] += own.residuals[i] * own.residuals[i] - allowed * allowed;
        ++counts[k];
      }
      for (int k = 0; k < mosaic.size(); ++k) {
        marked[k] =
            marked[k] || (excess[k] > 0 && counts[k] > static_cast<double>(mosaic.basis->size));
      }
    }
    std::vector<Tile> tiles;
    for (int k = 0; k < mosaic.size(); ++k) {
      const int d = marked[k] ? mosaic.dimension() : 0;
      add_graded(setting_.survey, mosaic.cells[k].tile, {d > 0, d > 1, d > 2}, {}, 1, tiles);
    }
    return balanced(setting_.survey, std::move(tiles));
  }

  void learn_noise() {
    readings_ = readings_of(*fit_.system);
    fit_.system->factor();  // the equations outweigh the readings so far that an old one misleads
    measure_freedom(*fit_.system, readings_);
    relative_noise_ = 0;
    const Survey& survey = setting_.survey;
    trust_.is_open = survey.has_priors();
    for (const Readings& own : readings_) {
      const bool is_free = own.freedom > 2 * static_cast<double>(survey.maps.size()) + 8;
      trust_.is_open = trust_.is_open || (is_free && survey.dimension > 1);
      const bool given = own.term->spec.noise.size() > 0;
      // Exact readings must not drown those of another term.
      if (!given)
        trust_.noise[own.term->first_equation + own.equation] =
            std::max(own.spread(), 1e-13 * own.size);
      const double unfitted = std::max(1 - own.freedom / own.count(), 1 / own.count());
      const double noise =
          given ? 1
                : std::min(own.spread(), own.scatter(setting_.survey.bounds) / std::sqrt(unfitted));
      relative_noise_ = std::max(relative_noise_, noise / own.size);
    }
  }

  /// Until the equations are held, noise makes their residual rough, and no cells mend that. Their
  /// own error, in turn, must not outweigh the readings.
  bool refit() {
    const double grip = trust_.grip;
    resolver_.tolerance = std::max(std::min(tolerance_, 1e-2 * grip),
                                   relative_noise_ * std::min(2 * grip, 300 * std::pow(grip, 4)));
    ending_ = resolver_.resolve(fit_, false);
    if (fit_.not_finite == nullptr) learn_noise();
    return ending_ == Resolver::resolved && fit_.converged;
  }

  void tighten() {
    while (ending_ == Resolver::resolved && trust_.grip > 2e-4) {
      const bool is_loose = trust_.grip > 0.1;
      const double before = fit_.pull.first;
      // Readings that are as exact as the equations need no holding back.
      const double slight = setting_.survey.has_priors() ? 1 : 0.3;
      if (!is_loose && (before < slight || relative_noise_ < 3 * resolver_.worst(fit_, -1))) return;
      trust_.grip /= 5;
      const bool is_fitted = refit();
      if (is_loose || ending_ != Resolver::resolved || (is_fitted && fit_.pull.first < before / 2))
        continue;
      trust_.grip *= 5;  // it is the cells' own error that moves the fit
      refit();
      return;
    }
  }

  /// Akaike's criterion, with a larger price on freedom: the plain one suits the fitted values, but
  /// leaves the field behind them rough. A weaker prior has a price of its own, since on few cells
  /// the freedom soon stops growing.
  double criterion() const {
    double sum = -3 * std::log(trust_.smoothing);
    for (const Readings& own : readings_) {
      const bool given = own.term->spec.noise.size() > 0;
      sum += 3 * own.freedom +
             (given ? own.squares()
                    : own.count() * std::log(own.squares() + std::pow(1e-12 * own.size, 2)));
    }
    return sum;
  }

  /// A prior that is far too strong leaves misfits that neighbours share, and easing it a little
  /// gains nothing.
  bool has_pattern() const {
    return std::any_of(readings_.begin(), readings_.end(), [&](const Readings& own) {
      return own.spread() > own.chance() * own.scatter(setting_.survey.bounds);
    });
  }

  void choose_smoothing(bool is_first) {
    std::tuple best{criterion(), trust_.smoothing, std::make_shared<Mosaic>(*fit_.mosaic)};
    while (trust_.smoothing > 1e-8) {
      trust_.smoothing /= 3;
      refit();
      if (ending_ != Resolver::resolved) return;
      if (!fit_.converged) break;
      const double score = criterion();
      if (score < std::get<0>(best) - (is_first ? 0 : 3)) {
        best = {score, trust_.smoothing, std::make_shared<Mosaic>(*fit_.mosaic)};
      } else if (!is_first || (score > std::get<0>(best) + 8 && !has_pattern())) {
        break;
      }
    }
    trust_.smoothing = std::get<1>(best);
    fit_ = {std::get<2>(best)};
    refit();
  }

  const Setting& setting_;
  Resolver& resolver_;
  Trust& trust_;
  Fit& fit_;
  double tolerance_;
  Resolver::Ending ending_ = Resolver::diverged;
  std::vector<Readings> readings_;
  double relative_noise_ = 0;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
