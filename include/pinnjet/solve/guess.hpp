// How `solve` honours the first guess of an eigenvalue, which a random network would throw away.
#pragma once

#include <pinnjet/solve/linearisation.hpp>
#include <pinnjet/solve/restart.hpp>
#include <pinnjet/solve/survey.hpp>

#include <cmath>
#include <memory>
#include <optional>
#include <vector>

namespace pinnjet::detail {

inline bool is_parametric(const TermSpec& spec) {
  return !spec.unknowns.empty() && spec.reduction == Reduction::squares;
}

/// Fits the network while the unknowns stay as they are.
template <Backend B>
PINNJET_COLD void fit_at_guess(InUnits<B>& net, const Variations<B>& variations,
                               const TrainOptions& budget) {
  constexpr double weaker = 1e-2;  // for the terms that read them, which cannot be met yet
  const auto held = variations.make(net, budget.seed, [&](int /*k*/, TermSpec& spec) {
    if (is_parametric(spec)) spec.weight *= weaker;
  });
  Loss<double, B>& loss = *held->loss;
  loss.units.assign(loss.unknowns().thetas.size(), 0);
  run_aside(loss, LevenbergMarquardt{}, budget, Balance<B>(loss));
  net.parameters() = held->net.parameters();
}

/// The level of Hψ = Eψ that is nearest to a guess g has the least ‖(H − g)ψ‖ / ‖ψ‖. Training may
/// be caught at another, so the least is also sought among the changes that the network can make,
/// by inverse iteration.
template <Backend B>
class NearestLevel {
 public:
  PINNJET_COLD NearestLevel(const InUnits<B>& net, const Variations<B>& variations,
                            std::uint64_t seed, double seconds)
      : variations_(variations), seed_(seed), seconds_(seconds / (2 * rounds + 1)) {
    const auto given = variations.make(net, seed, [](int /*k*/, TermSpec& /*spec*/) {});
    for (int k = 0; k < given->loss->sampled_terms(); ++k) {
      dense_.push_back(other_points(given->loss->points(k), dense));
    }
    domain_ = points_of(*at_guess(net)->loss, dense / 2, true);
  }

  PINNJET_COLD void approach(InUnits<B>& net) const {
    InUnits<B> trial = net;
    double least = distance(net);
    for (int round = 0; round < rounds; ++round) {
      const Matrix u = net.predict(domain_, variations_.compute);
      const Matrix mode = best_change(trial);
      if (mode.allFinite()) {
        const double likeness = std::abs(mode.cwiseProduct(u).sum()) / (mode.norm() * u.norm());
        if (round > 0 && likeness > same_mode) return;
        imitate(trial, domain_, mode * (u.norm() / mode.norm()), variations_, seconds_);
      }
      fit_at_guess(trial, variations_, {.steps = steps, .seconds = seconds_, .seed = seed_});
      if (const double found = distance(trial); found < least || !is_finite(least)) {
        least = found;
        net.parameters() = trial.parameters();
      }
    }
  }

 private:
  /// On many points, and without the integrals.
  std::unique_ptr<Variation<B>> at_guess(const InUnits<B>& net) const {
    return variations_.make(net, seed_, [&](int k, TermSpec& spec) {
      if (spec.reduction != Reduction::squares) spec.weight = 0;
      if (spec.reduction == Reduction::squares && dense_[k]) spec.sampler = *dense_[k];
    });
  }

  PINNJET_COLD double distance(const InUnits<B>& net) const {
    const auto made = at_guess(net);
    Loss<double, B>& loss = *made->loss;
    loss.refresh();
    loss.collect();
    double sum = 0;
    for (int k = 0; k < loss.sampled_terms(); ++k) {
      if (is_parametric(loss.points(k).spec()))
        sum += loss.terms()[k].weight * loss.terms()[k].loss;
    }
    return sum / net.predict(domain_, variations_.compute).squaredNorm();
  }

  /// The change of the outputs that is the largest beside the change of the residuals.
  PINNJET_COLD Matrix best_change(const InUnits<B>& net) const {
    const auto made = at_guess(net);
    Loss<double, B>& loss = *made->loss;
    loss.units.assign(loss.unknowns().thetas.size(), 0);
    const std::vector<double> steep = term_steepness(loss);
    for (int k = 0; k < loss.sampled_terms(); ++k) {
      const double share = is_parametric(loss.points(k).spec()) ? off_level : 1;
      const double weight = share * loss.terms()[k].weight / steep[k];
      if (is_finite(weight)) loss.set_weight(k, weight);
    }
    Jacobian<double, B> jacobian(loss);
    Linearisation<B> linear(loss, jacobian);
    Matrix mode = Matrix::Constant(domain_.rows(), net.outputs(), NAN);
    if (!linear.factor()) return mode;

    UnknownSet unknowns = loss.unknowns();
    const Matrix zero = Matrix::Zero(domain_.rows(), net.outputs());
    Loss<double, B> values(made->net, terms_for(domain_, zero), unknowns, variations_.compute);
    Jacobian<double, B> of_values(values);
    of_values.parameter_gram(values.point(), linear.gram());
    const Buffer<B, double> v = linear.dominant_change(seed_, iterations).second;
    Linearisation<B> outputs(values, of_values);
    for (int j = 0; j < net.outputs(); ++j) mode.col(j) = outputs.change_of(j, v);
    return mode;
  }

  static constexpr int rounds = 4, steps = 25;  // each round a fit of so many steps
  static constexpr int iterations = 60;  // of the power method, which is slow between close levels
  static constexpr Index dense = 1000;   // points of a term, so that no change hides between them
  static constexpr double same_mode = 0.99;  // a cosine between two functions
  static constexpr double off_level = 1e-3;  // the weight of an equation that the guess cannot meet

  const Variations<B>& variations_;
  std::uint64_t seed_;
  double seconds_;  // of one fit
  std::vector<std::optional<Points>> dense_;
  Matrix domain_;
};

/// An eigenvalue problem is one with an integral condition and no readings. Other problems are left
/// alone: a fit at a poor guess would trap them.
template <Backend B>
PINNJET_COLD void settle_at_guess(InUnits<B>& net, const Variations<B>& variations,
                                  const ProblemShape& shape, std::uint64_t seed, double seconds) {
  constexpr int steps = 15;  // enough to meet the conditions
  if (!shape.has_integral || shape.has_readings) return;
  fit_at_guess(net, variations, {.steps = steps, .seconds = seconds / 2, .seed = seed});
  NearestLevel<B>(net, variations, seed, seconds).approach(net);
}

}  // namespace pinnjet::detail
