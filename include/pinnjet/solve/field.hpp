// An unknown field: an output that no equation is left for.
//
// Readings alone would make it follow their noise. So it gets one more term, of pretended readings
// that its third derivative is zero, and their weight is chosen from the real ones.
#pragma once

#include <pinnjet/inference/unknown_fields.hpp>
#include <pinnjet/pde/conditions.hpp>
#include <pinnjet/solve/statistics.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <vector>

namespace pinnjet::detail {

/// The field's output, if there are readings and one output more than equations inside the region.
PINNJET_COLD inline std::optional<int> unknown_field(const ProblemShape& shape) {
  if (shape.has_energy || !shape.has_readings || !shape.region) return {};
  if (shape.outputs != shape.equations + 1) return {};
  return unknown_fields(shape.equations, shape.readings, std::vector<int>(shape.outputs))[0];
}

/// The third derivative of an output along random directions, with each axis in units of its
/// extent.
PINNJET_COLD inline Term<Match<1, normal, normal, normal>> smoothness(const ProblemShape& shape,
                                                                      int output,
                                                                      std::uint64_t seed) {
  Random random(seed);
  const Index count = Index{128} * std::min(shape.dimension(), 4);
  Points points = shape.region->fresh(random, count);
  Matrix directions(count, shape.dimension()), lengths(count, 1);
  for (Index i = 0; i < count; ++i) {
    for (double& entry : directions.row(i)) entry = random.normal();
    directions.row(i).normalize();
    for (int axis = 0; axis < shape.dimension(); ++axis) {
      directions(i, axis) *= shape.max(axis) - shape.min(axis);
    }
    lengths(i) = directions.row(i).norm();
    directions.row(i) /= lengths(i);
  }
  const Matrix weights = (lengths / lengths.maxCoeff()).array().pow(2 * prior_order);
  return derivative_condition<normal, normal, normal>(smoothness_name,
                                                      Points(points.coordinates, directions), 0.0)
      .on_outputs({output})
      .with_point_weights(Field<>{[weights](const Points& /*at*/) { return weights; }})
      .weighted(1e-2)
      .noise(1.0);
}

/// A callback that sets the weight of the smoothness, so that the field is ten times as rough, in
/// the mean square, as the readings' noise alone would make it. If it is rougher, the readings show
/// more than the weight lets through.
template <Backend B>
class Smoothing {
 public:
  explicit Smoothing(Loss<double, B>& loss) : loss_(loss) {}

  bool due(Index step) const {
    return smoothness_term(loss_) && step > period && step % period == 0;
  }

  PINNJET_COLD void prepare(Training& training) const {
    const int k = *smoothness_term(loss_);
    const double weight = loss_.terms()[k].weight;
    const double roughness = weight * Readings(loss_, k).loss();
    const double factor = is_unexplained(k)
                              ? 1 / most_change
                              : std::clamp(above_noise * roughness_of_noise(k) / roughness,
                                           1 / most_change, most_change);
    if (is_finite(factor)) training.set_weight(smoothness_name, factor * weight);
  }

 private:
  static constexpr Index period = 10;  // steps in which the fit follows a new weight
  static constexpr double above_noise = 10, most_change = 10;

  /// A field that is far too smooth is not rough either, but it leaves a pattern in the misfits.
  PINNJET_COLD bool is_unexplained(int k) const {
    for (const Misfits& own : Statistics<B>(loss_).misfits) {
      if (own.term != k && own.has_pattern()) return true;
    }
    return false;
  }

  /// The weighted loss of term k that a step of Gauss–Newton makes of drawn noise. Damping can
  /// hide that, so it is at least what one reading counts for.
  PINNJET_COLD double roughness_of_noise(int k) const {
    Jacobian<double, B> jacobian(loss_);
    Linearisation<B> linear(loss_, jacobian);
    if (!linear.factor()) return std::numeric_limits<double>::quiet_NaN();
    constexpr int draws = 8;
    const Readings prior(loss_, k);
    Random random(2);
    struct Noisy {
      int term;
      double size;
      Matrix noise;
    };
    std::vector<Noisy> terms;
    double sum = 0, unit = 0;
    for (int j = 0; j < k; ++j) {
      if (!is_reading(loss_.points(j).spec())) continue;
      const Readings readings(loss_, j);
      const double size = std::sqrt(loss_.terms()[j].weight * readings.unit_loss());
      unit = std::max(unit, size * size);
      terms.push_back({j, size, readings.misfits});
    }
    for (int draw = 0; draw < draws; ++draw) {
      std::vector<double> entries(jacobian.entries());
      for (auto& [j, size, noise] : terms) {
        for (double& entry : noise.reshaped()) entry = size * random.normal();
        linear.place(j, noise, entries);
      }
      sum += prior.loss_of(linear.change_of(k, linear.fitted(entries)));
    }
    return std::max(loss_.terms()[k].weight * sum / draws, unit);
  }

  Loss<double, B>& loss_;
};

/// The noise at which the pretended readings weigh as they do in `loss`, beside the real ones.
PINNJET_COLD inline double smoothness_noise(LossBase& loss) {
  const std::optional<int> k = smoothness_term(loss);
  for (int j = 0; k && j < *k; ++j) {
    if (!is_reading(loss.points(j).spec())) continue;
    const double level = loss.terms()[j].weight * Readings(loss, j).unit_loss();
    const double noise =
        std::sqrt(level / (loss.terms()[*k].weight * Readings(loss, *k).unit_loss()));
    if (is_finite(noise) && noise > 0) return noise;
  }
  return 1;
}

/// A state from a release without the smoothness takes that term from the present one.
PINNJET_COLD inline State with_smoothness(State saved, const State& present) {
  const std::string prefix = text("terms.", smoothness_name);
  const auto terms = saved.texts.find("terms");
  if (terms == saved.texts.end()) return saved;
  if (text(terms->second, ", ", smoothness_name) != present.texts.at("terms")) return saved;
  terms->second = present.texts.at("terms");
  for (const auto& entry : present.texts) {
    if (entry.first.starts_with(prefix)) saved.texts.insert(entry);
  }
  for (const auto& entry : present.tensors) {
    if (entry.first.starts_with(prefix)) saved.tensors.insert(entry);
  }
  return saved;
}

}  // namespace pinnjet::detail
