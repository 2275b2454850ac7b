// What the residuals of readings say of their noise, and of the model. Both solvers go by this.
#pragma once

#include <pinnjet/core/random.hpp>
#include <pinnjet/pde/term.hpp>

#include <numeric>

namespace pinnjet::detail {

/// The residuals of one equation of one term of readings, at a fit.
struct Misfits {
  /// Readings with fewer degrees of freedom than this say nothing of their noise.
  static constexpr double least_freedom = 0.5;

  int term, equation;
  bool is_stated;                             // the noise is, by the user
  std::vector<std::vector<double>> places{};  // in units of the domain's widths
  std::vector<double> residuals{};            // over their noise, if that is stated
  std::vector<Index> rows{};                  // in the solver's vector of residuals
  double size = 0;                            // of the solution, in the residuals' units
  double freedom = 0;                         // how many of them the fit is free to follow

  double count() const { return static_cast<double>(residuals.size()); }
  double spare() const { return count() - freedom; }
  bool has_noise() const { return is_stated || spare() >= least_freedom; }

  double squares() const {
    return std::inner_product(residuals.begin(), residuals.end(), residuals.begin(), 0.0);
  }

  /// The noise, if the model is right.
  double spread() const { return std::sqrt(squares() / std::max(spare(), least_freedom)); }

  /// The noise, even if it is not: a model's error is much the same at neighbouring points.
  PINNJET_COLD double scatter() const {
    constexpr std::size_t most_pairs = 500;  // each takes a search through all readings
    double sum = 0, pairs = 0;
    for (std::size_t i = 0; i < places.size(); i += places.size() / most_pairs + 1, ++pairs) {
      std::pair nearest{std::numeric_limits<double>::max(), i};
      for (std::size_t j = 0; j < places.size(); ++j) {
        double distance = 0;
        for (std::size_t a = 0; a < places[i].size(); ++a)
          distance += std::abs(places[i][a] - places[j][a]);
        if (j != i) nearest = std::min(nearest, {distance, j});
      }
      sum += std::pow(residuals[i] - residuals[nearest.second], 2) / 2;
    }
    return pairs > 1 ? std::sqrt(sum / pairs) : spread();
  }

  /// The most by which two estimates of the noise may differ. Chance alone moves one by 1/√(2n).
  double chance() const { return 1.2 + 3 / std::sqrt(count()); }

  /// Whether neighbours' residuals are more alike than noise would make them.
  bool has_pattern() const { return spread() > chance() * scatter(); }

  /// How many times their noise the residuals are, or 0 if chance explains them. Those below
  /// `slight` times the solution are the fit's own error.
  double excess(double slight) const {
    constexpr double fewest = 20;  // readings whose neighbours tell their noise
    if ((!is_stated && count() < fewest) || spread() < slight * size) return 0;
    const double ratio = spread() / (is_stated ? 1 : scatter());
    return ratio > chance() ? ratio : 0;
  }

  /// The factor on an estimated noise that makes ±1.96 standard errors Student's 95% interval. It
  /// inverts Wallace's (1959) z ≈ (8ν + 1)/(8ν + 3) √(ν ln(1 + t²/ν)), which covers 96.4% at ν = 1
  /// and is closer from there on.
  double widening() const {
    constexpr double quantile = 1.96;
    if (is_stated || !has_noise()) return 1;
    const double z = quantile * (8 * spare() + 3) / (8 * spare() + 1);
    return std::sqrt(spare() * std::expm1(z * z / spare())) / quantile;
  }
};

/// From a change of the residuals to the change of the fitted values: J (JᵀJ)⁻¹ Jᵀ.
using HatMatrix = std::function<std::vector<double>(const std::vector<double>&)>;

/// The degrees of freedom are the trace of the hat matrix, of that many `rows`, and Hutchinson's
/// random signs find it. Each reading joins one of the `probes`, so it is exact for few readings.
PINNJET_COLD inline void measure_freedom(std::vector<Misfits>& all, const HatMatrix& hat,
                                         Index rows, Index probes, double unknowns) {
  Random random;
  Index readings = 1;
  for (Index probe = 0; probe < std::min(probes, readings); ++probe) {
    std::vector<double> signs(rows);
    readings = 0;
    for (const Misfits& own : all) {
      for (const Index row : own.rows) {
        if (readings++ % probes == probe) signs[row] = random.below(2) == 0 ? 1 : -1;
      }
    }
    const std::vector<double> fitted = readings > 0 ? hat(signs) : signs;
    for (Misfits& own : all) {
      for (const Index row : own.rows) own.freedom += signs[row] * fitted[row];
    }
  }
  double total = 0;
  for (Misfits& own : all) total += own.freedom = std::max(own.freedom, 0.0);
  // If only the unknowns seem free, their number is better than a random estimate of it.
  if (readings <= probes || total == 0 || total >= 2 * unknowns + 1) return;
  for (Misfits& own : all) own.freedom *= unknowns / total;
}

}  // namespace pinnjet::detail
