// How `solve` weighs readings against equations.
//
// The readings' share of the loss is kept level with what is left of the equations. Exact readings
// fall along with those. Noisy ones cannot, so their weight falls instead, and the fit tends to
// that of least squares among the solutions of the equations. Once that weight is low, it falls
// only so far that the equations count as a χ² of a quarter. Any lower, and the fit would favour
// unknowns for which the network meets the equations more easily.
#pragma once

#include <pinnjet/solve/plan.hpp>

#include <algorithm>
#include <limits>
#include <optional>
#include <vector>

namespace pinnjet::detail {

inline bool is_reading(const TermSpec& spec) {
  return spec.is_observed && spec.weight > 0 && spec.reduction == Reduction::squares;
}

inline std::optional<int> smoothness_term(const LossBase& loss) {
  const int last = loss.sampled_terms() - 1;
  return loss.terms()[last].name == smoothness_name ? std::optional(last) : std::nullopt;
}

/// One term's readings at the present parameters. Each matrix is points × equations.
struct Readings {
  Matrix misfits;
  Matrix weights;  ///< the term's loss is the mean over the points of Σ weight · misfit²
  Matrix noise;    ///< as stated, or empty

  PINNJET_COLD Readings(LossBase& loss, int k) {
    const TermSpec& spec = loss.points(k).spec();
    const Matrix table = loss.points(k).table_for(loss.points(k).points());
    misfits = loss.residuals(k, table);
    weights = table.rightCols(1).replicate(1, misfits.cols());
    for (Index e = 0; e < std::ssize(spec.equation_weights); ++e) {
      weights.col(e) *= spec.equation_weights[e];
    }
    const Matrix& stated = spec.noise;
    if (stated.size() > 0) noise = stated.replicate(1, misfits.cols() / stated.cols());
  }

  bool is_stated() const { return noise.size() > 0; }
  double count() const { return static_cast<double>((weights.array() > 0).count()); }
  double loss() const { return loss_of(misfits); }

  /// The loss that a change of one standard error makes: with a weight of its inverse, the term is
  /// χ².
  double unit_loss() const { return loss_of(is_stated() ? noise : misfits) / count(); }

  double loss_of(const Matrix& r) const {
    return weights.cwiseProduct(r.cwiseAbs2()).sum() / static_cast<double>(r.rows());
  }
};

/// A callback that sets the weights of the readings. It keeps no state, so a checkpoint needs none.
template <Backend B>
class NoiseBalance {
 public:
  explicit NoiseBalance(Loss<double, B>& loss) : loss_(loss) {
    bool equations = false;
    for (int k = 0; k < loss.sampled_terms(); ++k) {
      const TermSpec& spec = loss.points(k).spec();
      if (is_reading(spec) && k != smoothness_term(loss)) readings_.push_back(k);
      equations = equations || (!spec.is_observed && spec.weight > 0);
    }
    if (!equations) readings_.clear();
  }

  bool due(Index step) const { return !readings_.empty() && step > 0 && step % period == 0; }

  PINNJET_COLD void prepare(Training& training) const {
    const std::vector<double> steep = term_steepness(loss_);
    loss_.refresh();
    loss_.collect();
    double left = 0;
    for (int k = 0; k < loss_.sampled_terms(); ++k) {
      const TermLoss& term = loss_.terms()[k];
      if (!loss_.points(k).spec().is_observed) left += term.weight * term.loss;
    }
    // Terms of stated noise keep their proportions, so the first to reach its cap holds them all.
    std::vector<Readings> all;
    double chi_square = 0, noisiest = 0, most_stated = std::numeric_limits<double>::infinity();
    for (const int k : readings_) {
      const Readings& term = all.emplace_back(loss_, k);
      if (term.unit_loss() > 0) chi_square += term.loss() / term.unit_loss();
      if (is_finite(cap(k, steep))) noisiest = std::max(noisiest, cap(k, steep) * term.unit_loss());
      if (term.is_stated()) most_stated = std::min(most_stated, cap(k, steep) * term.unit_loss());
    }
    const double level =
        training.step() < patience
            ? std::numeric_limits<double>::infinity()
            : std::max(left / chi_square, std::min(left / least_chi_square, low * noisiest));
    const double before = loss_.terms()[readings_[0]].weight;
    for (std::size_t i = 0; i < all.size(); ++i) {
      const int k = readings_[i];
      const double wanted =
          (all[i].is_stated() ? std::min(level, most_stated) : level) / all[i].unit_loss();
      const double least =
          std::max(loss_.terms()[k].weight / fastest_fall, faintest * cap(k, steep));
      const double weight = std::min(std::max(wanted, is_finite(least) ? least : 0), cap(k, steep));
      if (is_finite(weight)) training.set_weight(loss_.terms()[k].name, weight);
    }
    if (const std::optional<int> k = smoothness_term(loss_)) {
      training.set_weight(smoothness_name,
                          loss_.terms()[*k].weight * loss_.terms()[readings_[0]].weight / before);
    }
  }

 private:
  /// What `Balance` would give.
  double cap(int k, const std::vector<double>& steep) const {
    return loss_.points(k).spec().weight / steep[k];
  }

  static constexpr Index patience = 25;  // steps in which the readings guide the fit in full
  static constexpr Index period = 5;
  static constexpr double low = 1e-4, least_chi_square = 0.25;  // see the top of this file
  static constexpr double fastest_fall = 10;  // of a weight in a period, that the fit can follow
  static constexpr double faintest = 1e-8;    // of the cap; less would be lost in a Gram matrix

  Loss<double, B>& loss_;
  std::vector<int> readings_;
};

}  // namespace pinnjet::detail
