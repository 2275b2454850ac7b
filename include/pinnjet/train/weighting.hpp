// Callbacks that set the weights of terms and of points. They act between steps, so the loss is
// one fixed function during a line search, and what they set is saved in checkpoints.
#pragma once

#include <pinnjet/train/training.hpp>

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

namespace pinnjet {

/// What a weighting is told of a term.
struct PointLosses {
  const Points& points;
  Vector
      losses;  ///< each point's weighted sum of squared residuals, without the weighting's factors
  Index step;
  bool is_new;  ///< the points are new to the weighting, and their factors are all 1
};

/// Turns the factors on a term's points into those for the next step. It may also have
/// `validate()`, and `visit(const StateVisitor&)` for a state beside the factors.
template <class W>
concept PointWeighting = std::movable<W> &&
    requires(W& rule, const PointLosses& at, Vector& factors) {
  rule.update(at, factors);
};

namespace detail {

template <PointWeighting W>
struct Weigher {
  std::string term;
  W rule;
  Index every;
  Vector last{};  // the factors that it set; empty if not known

  void start(Training& training) {
    training.points(term);  // an unknown term is refused before any work
    for (const TermLoss& other : training.terms()) {
      require(other.name != term || other.squared, "weigh_points: term '", term,
              "' is not a mean of squares, so factors on its points would change its meaning");
    }
    if constexpr (requires { rule.validate(); }) rule.validate();
    last = {};
    training.add_state([this](const StateVisitor& visitor) {
      if (visitor.loading()) last = {};
      if constexpr (requires { rule.visit(visitor); }) rule.visit(visitor.within(term));
    });
  }

  bool due(Index step) const { return step % every == 0; }

  void prepare(Training& training) {
    const Points& points = training.points(term);
    const Vector& now = training.point_weights(term);
    const bool is_new = now.size() == 0;
    require(is_new || last.size() == 0 || now == last,
            "weigh_points: another callback also sets "
            "the weights of the points of term '",
            term, "'; combine the two in one weighting");
    last = is_new ? Vector::Ones(points.size()) : now;
    const PointLosses at{points, training.point_losses(term, points), training.step(), is_new};
    // The loop reports a loss that is not finite, and keeps the last good weights.
    if (std::all_of(at.losses.begin(), at.losses.end(), is_finite)) rule.update(at, last);
    training.set_point_weights(term, last);
  }
};

}  // namespace detail

/// A callback that applies a weighting to a term's points, before every `every`-th step.
template <PointWeighting W>
detail::Weigher<W> weigh_points(std::string term, W weighting, Index every = 1) {
  detail::require_at_least("weigh_points: every", every, 1);
  return {std::move(term), std::move(weighting), every};
}

/// Gradient-norm annealing (Wang, Sankaran, Wang and Perdikaris, 2023). Moves each term's weight
/// towards the one at which its gradient is as long as that of the reference term.
struct GradientAnnealing {
  std::string reference{};           ///< keeps its weight; by default the first term
  std::vector<std::string> terms{};  ///< by default all the others, but for slope recovery
  Index every = 100;
  double memory = 0.9;  ///< the share of the old weight in the new
  double limit = 1e6;   ///< on a weight

  void start(Training& /*training*/) const {
    detail::require_at_least("GradientAnnealing: every", every, 1);
    detail::require(memory >= 0 && memory < 1, "GradientAnnealing: memory is ", memory,
                    "; it must be in [0, 1)");
    detail::require_positive("GradientAnnealing: limit", limit);
  }

  bool due(Index step) const { return step % every == 0; }

  void prepare(Training& training) const {
    const std::vector<TermLoss> all = training.terms();
    const std::string anchor = reference.empty() ? all.front().name : reference;
    std::vector<std::string> chosen = terms;
    for (const TermLoss& term : all) {
      if (terms.empty() && term.name != anchor && !term.name.starts_with("slope_recovery")) {
        chosen.push_back(term.name);
      }
    }
    const double wanted = training.gradient(anchor).norm();
    for (const std::string& name : chosen) {
      const double ratio = wanted / training.gradient(name).norm();
      if (!detail::is_finite(ratio)) continue;  // the term is met exactly, or switched off
      const double weight =
          std::find_if(all.begin(), all.end(), [&](auto& t) { return t.name == name; })->weight;
      training.set_weight(name, memory * weight + (1 - memory) * std::min(weight * ratio, limit));
    }
  }
};

/// Causal weighting in time (Wang, Sankaran and Perdikaris, 2024). Time is cut into slabs, and the
/// points of each get the weight exp(−epsilon · the sum of the mean losses of all earlier slabs).
struct CausalWeighting {
  std::string term{};
  int axis = -1;  ///< of time; −1 is the last
  double epsilon = 1;
  int slabs = 32;
  Index every = 10;

  void start(Training& training) const {
    const int dimension = training.points(term).dimension();
    detail::require(axis >= -1 && axis < dimension, "CausalWeighting: axis is ", axis,
                    " but the points have ", dimension, " coordinates");
    detail::require_positive("CausalWeighting: epsilon", epsilon);
    detail::require_at_least("CausalWeighting: slabs", slabs, 1);
    detail::require_at_least("CausalWeighting: every", every, 1);
  }

  bool due(Index step) const { return step % every == 0; }

  void prepare(Training& training) const {
    const Points& points = training.points(term);
    const double* time = &points.coordinates(0, axis < 0 ? points.dimension() - 1 : axis);
    const auto range = std::minmax_element(time, time + points.size());
    const double first = *range.first;
    const double length = *range.second - first;
    const auto slab_of = [&](Index i) {
      return length > 0 ? std::min(static_cast<int>((time[i] - first) / length * slabs), slabs - 1)
                        : 0;
    };
    Vector values = training.point_losses(term, points);
    std::vector<double> sums(slabs);
    std::vector<double> counts(slabs);
    for (Index i = 0; i < points.size(); ++i) {
      sums[slab_of(i)] += values[i];
      counts[slab_of(i)] += 1;
    }
    std::vector<double> weights(slabs);
    double earlier = 0;
    for (int k = 0; k < slabs; ++k) {
      weights[k] = detail::is_finite(earlier) ? std::exp(-epsilon * earlier) : 0;
      earlier += sums[k] / std::max(counts[k], 1.0);
    }
    for (Index i = 0; i < points.size(); ++i) values[i] = weights[slab_of(i)];
    training.set_point_weights(term, values);
  }
};

}  // namespace pinnjet
