// A fit to readings, with the equations held.
//
// At first the readings outweigh the equations. The solution then follows them, and the unknowns
// are found by regression however far off their guess. Step by step the equations take over, until
// nothing moves any more. Last, the priors are weakened for as long as the readings repay it.
#pragma once

#include <pinnjet/adaptive/fit/posterior.hpp>
#include <pinnjet/adaptive/fit/second_guess.hpp>

#include <memory>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// What a pass has learned of the readings.
struct Inferred {
  Regularisation regularisation{};
  Posterior posterior{};
  Index unexplained = -1;  // a term whose residuals are more than noise
  double excess = 0;       // and how many times; infinite if they cannot tell their noise
};

class Inference {
 public:
  Inference(const Setting& setting, Refiner& refiner, Fit& fit)
      : setting_(setting),
        refiner_(refiner),
        regularisation_(refiner.regularisation),
        fit_(fit),
        tolerance_(refiner.tolerance) {}

  Refiner::Ending run(bool is_first) {
    if (is_first) begin();
    if (fit_.not_finite != nullptr) return ending_;
    refit();
    tighten();
    if (setting_.structure.has_priors() && ending_ == Refiner::resolved) {
      choose_smoothing(is_first);
      tighten();
    }
    return ending_;
  }

  /// After `run`.
  Inferred result() const {
    Inferred inferred;
    fit_.system->regularisation = inferred.regularisation = regularisation_;
    fit_.system->equilibrate(fit_.scales);
    fit_.system->factor();
    inferred.posterior = posterior_of(fit_, readings_);
    for (const Misfits& own : readings_) {
      const std::size_t unknowns = setting_.structure.maps.size();
      if (!own.has_noise() && unknowns > 0 && !regularisation_.is_open) {
        for (std::size_t k = 0; k < unknowns; ++k)
          inferred.posterior.covariance[k * (unknowns + 1)] = infinity;
        inferred.unexplained = own.term;
        inferred.excess = infinity;
      }
      if (own.excess(threshold::slight_misfit) <= inferred.excess) continue;
      inferred.excess = own.excess(threshold::slight_misfit);
      inferred.unexplained = own.term;
    }
    return inferred;
  }

 private:
  // Values of `Regularisation::data_weight`.
  static constexpr double following = 1e3;  // at which the equations hardly count
  static constexpr double loose = 0.1;      // above which the equations are not yet held
  static constexpr double tightest =
      2e-4;  // below which the readings are lost in a factor's rounding
  // Its falls from one fit to the next, above and below 1. Gauss–Newton must follow each.
  static constexpr double easy_step = 10, hard_step = 5;

  static constexpr double near = 10;      // a factor between two guesses that lead to one minimum
  static constexpr double better = 0.9;   // of a misfit, for the user's guess to be given up
  static constexpr int most_rounds = 12;  // of halving cells for the readings' sake
  static constexpr double price = 3;      // of a degree of freedom, where Akaike's is 2
  static constexpr double past_the_best = 8;  // in that criterion, so that no dip is missed
  static constexpr double exact = 1e-13;  // of their size, the least noise that readings are given
  static constexpr double prior_step = 3, weakest_prior = 1e-8;

  /// Starts from the user's guess of the unknowns. Unless that leads near the one that
  /// second_guess.hpp makes, it tries that too, and keeps the better.
  void begin() {
    Fit other{std::make_shared<PiecewiseField>(*fit_.field)};
    const Numbers thetas = balancing_thetas(setting_, *other.field);
    const std::pair fresh{regularisation_, refiner_.scales};
    const double misfit = follow_readings();
    bool is_near = fit_.converged;
    for (std::size_t k = 0; k < thetas.size(); ++k) {
      const UnknownMap& map = setting_.structure.maps[k];
      const double ratio = map(fit_.field->thetas()[k]).first / map(thetas[k]).first;
      is_near = is_near && ratio > 1 / near && ratio < near;
      other.field->weights[other.field->starts.back() + k] = thetas[k];
    }
    if (!is_near && !thetas.empty()) {
      const std::pair first{regularisation_, refiner_.scales};
      std::tie(regularisation_, refiner_.scales) = fresh;
      std::swap(fit_, other);
      refiner_.last_whole = other.field;
      if (!(follow_readings() < better * misfit)) {
        std::tie(regularisation_, refiner_.scales) = first;
        std::swap(fit_, other);
      }
      refiner_.last_whole = fit_.field;
    }
    if (fit_.not_finite == nullptr) learn_noise();
  }

  /// Returns the readings' misfit once the equations count as much as they do.
  double follow_readings() {
    for (int round = 0;; ++round) {
      refiner_.build(fit_);
      regularisation_.data_weight = following * fit_.system->softness();
      refiner_.holds_unknowns = true;
      refiner_.fit(fit_);
      if (fit_.not_finite != nullptr || round == most_rounds) break;
      const std::vector<Tile> tiles = tiles_for_readings();
      if (std::ssize(tiles) == fit_.field->size()) break;
      refiner_.move_to(fit_, tiles);
    }
    while (fit_.not_finite == nullptr && regularisation_.data_weight > 1) {
      const Norms norms(*fit_.field, fit_.system->groups, fit_.field->weights,
                        &fit_.field->bounds());
      for (int j = 0; j < setting_.structure.outputs; ++j)
        regularisation_.sizes[j] = std::max(norms.rms(j), fit_.scales[j]);
      regularisation_.data_weight = std::max(regularisation_.data_weight / easy_step, 1.0);
      refiner_.fit(fit_);
    }
    if (fit_.not_finite != nullptr) return infinity;
    double logarithms = 0, count = 0;
    for (const Misfits& own : misfits_of(*fit_.system)) {
      logarithms += own.count() * std::log(own.squares() + tiny);
      count += own.count();
    }
    return std::exp(logarithms / count);
  }

  /// Halves the cells that cannot follow their readings even when nothing else holds them.
  std::vector<Tile> tiles_for_readings() const {
    constexpr double of_noise = 1.5, of_size = 1e-3;  // a misfit below either is no lack of modes
    const PiecewiseField& field = *fit_.field;
    std::vector<bool> marked(field.size());
    for (const Misfits& own : misfits_of(*fit_.system)) {
      const double allowed = std::max(of_noise * own.scatter(), of_size * own.size);
      Numbers excess(field.size()), counts(field.size());
      for (std::size_t i = 0; i < own.places.size(); ++i) {
        Place x{};
        for (int a = 0; a < field.dimension(); ++a)
          x[a] = own.places[i][a] * field.bounds().width(a);
        const int k = field.find(x, setting_.structure.terms[own.term].outputs[0]);
        excess[k] += own.residuals[i] * own.residuals[i] - allowed * allowed;
        ++counts[k];
      }
      for (int k = 0; k < field.size(); ++k) {
        marked[k] =
            marked[k] || (excess[k] > 0 && counts[k] > static_cast<double>(field.basis->size));
      }
    }
    std::vector<Tile> tiles;
    for (int k = 0; k < field.size(); ++k) {
      const int d = marked[k] ? field.dimension() : 0;
      add_graded(setting_.structure, field.cells[k].tile, {d > 0, d > 1, d > 2}, {}, 1, tiles);
    }
    return balanced(setting_.structure, std::move(tiles));
  }

  /// Estimates the noise, and finds whether the readings fix whole functions or only the unknowns.
  void learn_noise() {
    constexpr double chance = 8;  // degrees of freedom that the random trace may be off by
    readings_ = misfits_of(*fit_.system);
    fit_.system->factor();  // the equations outweigh the readings so far that an old one misleads
    System& system = *fit_.system;
    const auto hat = [&](const Numbers& r) {
      return system.apply(system.solve(system.transposed(r)));
    };
    measure_freedom(readings_, hat, system.size(), threshold::freedom_probes,
                    static_cast<double>(system.structure.maps.size()));
    relative_noise_ = 0;
    const Structure& structure = setting_.structure;
    regularisation_.is_open = structure.has_priors();
    for (const Misfits& own : readings_) {
      const bool is_free = own.freedom > 2 * static_cast<double>(structure.maps.size()) + chance;
      regularisation_.is_open = regularisation_.is_open || (is_free && structure.dimension > 1);
      // Exact readings must not drown those of another term.
      if (!own.is_stated)
        regularisation_.noise[structure.terms[own.term].first_equation + own.equation] =
            std::max(own.spread(), exact * own.size);
      const double unfitted = std::max(1 - own.freedom / own.count(), 1 / own.count());
      const double noise =
          own.is_stated ? 1 : std::min(own.spread(), own.scatter() / std::sqrt(unfitted));
      relative_noise_ = std::max(relative_noise_, noise / own.size);
    }
  }

  /// Until the equations are held, noise makes their residual rough, and no cells mend that. Their
  /// own error, in turn, must not outweigh the readings.
  bool refit() {
    constexpr double of_weight = 1e-2;  // the equations' error beside the readings' weight
    // Noise pulls in proportion to the weight at first, and after `release` by its fourth power.
    constexpr double plain_pull = 2, released_pull = 300;
    const double data_weight = regularisation_.data_weight;
    refiner_.tolerance =
        std::max(std::min(tolerance_, of_weight * data_weight),
                 relative_noise_ *
                     std::min(plain_pull * data_weight, released_pull * std::pow(data_weight, 4)));
    ending_ = refiner_.resolve(fit_, false);
    if (fit_.not_finite == nullptr) learn_noise();
    return ending_ == Refiner::resolved && fit_.converged;
  }

  /// Lowers the readings' weight until they no longer pull the fit off the equations.
  void tighten() {
    while (ending_ == Refiner::resolved && regularisation_.data_weight > tightest) {
      const bool is_loose = regularisation_.data_weight > loose;
      const double before = fit_.pull.first;
      const double slight = setting_.structure.has_priors() ? 1 : 0.3;  // in standard deviations
      // Readings that are as exact as the equations need no holding back.
      if (!is_loose &&
          (before < slight || relative_noise_ < threshold::safety * refiner_.worst(fit_, -1)))
        return;
      regularisation_.data_weight /= hard_step;
      const bool is_fitted = refit();
      if (is_loose || ending_ != Refiner::resolved || (is_fitted && fit_.pull.first < before / 2))
        continue;
      regularisation_.data_weight *= hard_step;  // it is the cells' own error that moves the fit
      refit();
      return;
    }
  }

  /// Akaike's criterion, with a larger price on freedom: the plain one suits the fitted values, but
  /// leaves the field behind them rough. A weaker prior has a price of its own, since on few cells
  /// the freedom soon stops growing.
  double criterion() const {
    double sum = -price * std::log(regularisation_.smoothing);
    for (const Misfits& own : readings_) {
      sum += price * own.freedom +
             (own.is_stated
                  ? own.squares()
                  : own.count() * std::log(own.squares() + std::pow(10 * exact * own.size, 2)));
    }
    return sum;
  }

  /// Weakens the prior step by step, and keeps the weight with the best `criterion`.
  void choose_smoothing(bool is_first) {
    std::tuple best{criterion(), regularisation_.smoothing,
                    std::make_shared<PiecewiseField>(*fit_.field)};
    while (regularisation_.smoothing > weakest_prior) {
      regularisation_.smoothing /= prior_step;
      refit();
      if (ending_ != Refiner::resolved) return;
      if (!fit_.converged) break;
      const double score = criterion();
      if (score < std::get<0>(best) - (is_first ? 0 : price)) {
        best = {score, regularisation_.smoothing, std::make_shared<PiecewiseField>(*fit_.field)};
      } else if (!is_first || score > std::get<0>(best) + past_the_best) {
        break;
      }
    }
    regularisation_.smoothing = std::get<1>(best);
    fit_ = {std::get<2>(best)};
    refit();
  }

  const Setting& setting_;
  Refiner& refiner_;
  Regularisation& regularisation_;
  Fit& fit_;
  double tolerance_;
  Refiner::Ending ending_ = Refiner::diverged;
  std::vector<Misfits> readings_;
  double relative_noise_ = 0;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
