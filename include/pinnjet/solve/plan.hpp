// What `solve` works out for itself: a network from the problem's shape, and weights for the terms.
#pragma once

#include <pinnjet/nn/mlp.hpp>
#include <pinnjet/optim/levenberg_marquardt.hpp>
#include <pinnjet/pde/loss/jacobian.hpp>
#include <pinnjet/solve/options.hpp>
#include <pinnjet/solve/variation.hpp>
#include <pinnjet/train/training.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

namespace pinnjet::detail {

/// The outputs that the terms read, and the box around their points.
class ProblemShape {
 public:
  int outputs = 0;
  bool has_energy = false;
  bool has_integral = false;
  bool has_readings = false;
  bool has_inner_integral = false;
  std::vector<bool> reads_values_alone;  // for each term
  std::vector<Index> readings;           // of each output
  int equations = 0;                     // inside a region
  std::optional<Sampler> region;         // of the first of those

  template <LossTerm... Terms>
  explicit ProblemShape(const Problem<Terms...>& problem) {
    std::apply(
        [&](const Terms&... term) {
          (add(term.spec(), outputs_of<typename Terms::ResidualType> / Terms::members), ...);
        },
        problem.terms());
    readings.resize(outputs);
    has_shape_.resize(outputs);
    std::apply([&](const Terms&... term) { (count(term), ...); }, problem.terms());
    reads_values_alone = {(NeedsOf<typename Terms::ResidualType>::Type::size == 1)...};
  }

  int dimension() const { return static_cast<int>(lower_.size()); }
  double min(int axis) const { return lower_[axis]; }
  double max(int axis) const {
    return upper_[axis] > lower_[axis] ? upper_[axis] : lower_[axis] + 1 + std::abs(lower_[axis]);
  }

  /// Whether `solve_adaptive` would use its boxes. They need an equation on a shape for each
  /// output, and all other terms within those shapes.
  bool suits_boxes() const {
    bool suits = dimension() <= 3 && !has_energy && !has_inner_integral && !has_loose_equation_ &&
                 std::find(has_shape_.begin(), has_shape_.end(), false) == has_shape_.end();
    for (int axis = 0; suits && axis < dimension(); ++axis) {
      const double margin = reach_beyond_shapes * (max(axis) - min(axis));
      suits = shapes_lower_[axis] <= lower_[axis] + margin &&
              shapes_upper_[axis] >= upper_[axis] - margin;
    }
    return suits;
  }

  /// Whether there are more coordinates than space and time have, such as a problem's parameters.
  bool has_many_axes() const { return dimension() > 4; }

  /// Deep and narrow, since a step's cost grows with the square of the number of parameters.
  std::vector<int> widths() const {
    if (has_many_axes()) return widths_for_many_axes();
    const int width = std::min(10 + 2 * (dimension() + outputs), 32);
    std::vector<int> all(dimension() == 1 ? 4 : 6, width);
    all.front() = dimension();
    all.back() = outputs;
    return all;
  }

  /// Points cannot fill many axes, so a network would fit each of a few and miss all between them.
  Index fewest_points() const { return has_many_axes() ? 2048 : 0; }

 private:
  /// A first layer that can tell all axes apart, as far as its share of the parameters allows, and
  /// then as many narrow ones as the rest pay for.
  std::vector<int> widths_for_many_axes() const {
    constexpr int in_all = 1000, of_first_layer = 900, per_axis = 4, fewest_units = 4;
    const int narrow = std::min(10 + 2 * outputs, 32), d = dimension();
    const int first = std::max(fewest_units, std::min(per_axis * d, of_first_layer / (d + 1)));
    std::vector<int> all{d, first, narrow};
    for (int used = first * (d + 1 + narrow); used < in_all; used += narrow * (narrow + 1))
      all.push_back(narrow);
    all.push_back(outputs);
    return all;
  }

  template <class R, int Unknowns, int Members>
  void count(const Term<R, Unknowns, Members>& term) {
    const TermSpec& spec = term.spec();
    for (int j = 0; spec.is_observed && j < outputs_of<R> / Members; ++j) {
      readings[spec.outputs.empty() ? j : spec.outputs[j]] += spec.sampler.size();
    }
    place(spec, outputs_of<R> / Members, NeedsOf<R>::Type::size > 1);
    const bool coupling = NeedsOf<R>::Type::size > 1 || outputs_of<R> > 1;
    if (!coupling || Members > 1 || spec.target || !spec.sampler.has_region()) return;
    if (spec.reduction != Reduction::squares || region_of(spec.sampler).is_boundary) return;
    equations += ResidualKernel<double, R, Unknowns>::equations;
    if (!region) region = spec.sampler;
  }

  PINNJET_COLD void place(const TermSpec& spec, int read, bool has_derivatives) {
    if (spec.is_observed || spec.reduction != Reduction::squares) return;
    if (!spec.sampler.has_region()) {
      has_loose_equation_ =
          has_loose_equation_ || (has_derivatives && spec.sampler.size() > most_point_conditions &&
                                  spec.sampler.points().normals.size() == 0);
      return;
    }
    const auto& outline = region_of(spec.sampler).outline;
    if (region_of(spec.sampler).is_boundary || !outline) return;
    for (int j = 0; j < read; ++j) has_shape_[spec.outputs.empty() ? j : spec.outputs[j]] = true;
    if (shapes_lower_.empty()) shapes_lower_ = outline->min, shapes_upper_ = outline->max;
    for (int axis = 0; axis < dimension(); ++axis) {
      shapes_lower_[axis] = std::min(shapes_lower_[axis], outline->min[axis]);
      shapes_upper_[axis] = std::max(shapes_upper_[axis], outline->max[axis]);
    }
  }

  PINNJET_COLD void add(const TermSpec& spec, int read) {
    for (const int output : spec.outputs) outputs = std::max(outputs, output + 1);
    outputs = std::max(outputs, read);
    has_energy = has_energy || spec.reduction == Reduction::energy;
    has_integral = has_integral || spec.reduction == Reduction::integral;
    has_readings = has_readings || spec.is_observed;
    has_inner_integral = has_inner_integral || spec.integration;
    spec.require_exact();
    const Matrix at = spec.sampler.points().coordinates;
    if (lower_.empty()) {
      lower_.assign(at.cols(), std::numeric_limits<double>::max());
      upper_.assign(at.cols(), std::numeric_limits<double>::lowest());
    }
    require(at.cols() == dimension(), spec.who(), ": its points have ", at.cols(),
            " coordinates but those of the first term have ", dimension());
    for (int axis = 0; axis < dimension(); ++axis) {
      const auto range = std::minmax_element(&at(0, axis), &at(0, axis) + at.rows());
      lower_[axis] = std::min(lower_[axis], *range.first);
      upper_[axis] = std::max(upper_[axis], *range.second);
    }
  }

  std::vector<double> lower_, upper_;
  std::vector<double> shapes_lower_, shapes_upper_;
  std::vector<bool> has_shape_;  // for each output
  bool has_loose_equation_ = false;
};

/// With zero biases a network of tanh is odd, and has no gradient towards an even solution.
inline double without_symmetry(const WeightSite& site, Random& random) {
  return site.bias ? within(0.5, random) : XavierNormal{}(site, random);
}

/// Up to `count` of each term's points. With `inside`, those of boundaries are left out if there
/// are others.
PINNJET_COLD inline Matrix points_of(const LossBase& loss, Index count, bool inside) {
  Matrix all(0, loss.points(0).points().dimension());
  for (int k = 0; k < loss.sampled_terms(); ++k) {
    if (inside && loss.points(k).rows().normals > 0) continue;
    Random random = loss.points(k).random(TermPoints::choosing, 0);
    const Matrix more = thinned(loss.points(k).points(), count, random).coordinates;
    Matrix joined(all.rows() + more.rows(), all.cols());
    joined << all, more;
    all.swap(joined);
  }
  return all.rows() > 0 ? all : points_of(loss, count, false);
}

/// With more parameters than residuals, corrected steps would soon fit the readings' noise by
/// breaking the equations between their points.
template <Backend B>
PINNJET_COLD LevenbergMarquardt method_for(Loss<double, B>& loss, const ProblemShape& shape) {
  if (!shape.has_readings || ranks().size > 1) return {};
  const Jacobian<double, B> jacobian(loss);
  if (jacobian.entries() >= jacobian.parameters()) return {};
  return {.corrections = 0};
}

/// The mean squared gradient of the residuals in the network's parameters, by term and equation. An
/// integral is one equation.
template <Backend B>
PINNJET_COLD std::vector<std::vector<double>> steepness(Loss<double, B>& loss) {
  const Index unknowns = std::ssize(loss.unknowns().thetas);
  std::vector<double> units = std::exchange(loss.units, std::vector<double>(unknowns));
  Jacobian<double, B> jacobian(loss, Weighting::none);
  const Buffer<B, double> squares(jacobian.entries());
  jacobian.row_squares(loss.point(), squares.data());
  loss.units = std::move(units);
  const std::vector<double> host = to_host(loss.backend(), squares.data(), squares.size());
  std::vector<std::vector<double>> all(loss.sampled_terms());
  for (int k = 0; k < loss.sampled_terms(); ++k) {
    if (!loss.terms()[k].squared) {  // the gradient of w (I − c)² is 2 w (I − c) ∇I
      loss.refresh();
      loss.collect();
      const TermLoss term = loss.terms()[k];
      all[k] = {loss.gradient_of(k).head(loss.size() - unknowns).squaredNorm() /
                (4 * term.weight * term.weight * term.loss)};
      continue;
    }
    all[k].resize(jacobian.equations(k));
    for (Index e = 0; e < jacobian.equations(k); ++e) {
      for (Index i = 0; i < jacobian.points(k); ++i) all[k][e] += host[jacobian.position(k, i, e)];
      all[k][e] /= static_cast<double>(loss.points(k).active_size());
    }
    if (ranks().size > 1) transport.sum(all[k]);
  }
  return all;
}

/// The same for whole terms, with the weights of their equations.
template <Backend B>
PINNJET_COLD std::vector<double> term_steepness(Loss<double, B>& loss) {
  const std::vector<std::vector<double>> parts = steepness(loss);
  std::vector<double> sums(parts.size());
  for (int k = 0; k < loss.sampled_terms(); ++k) {
    const std::vector<double>& weights = loss.points(k).spec().equation_weights;
    const bool weighted = loss.terms()[k].squared && !weights.empty();
    for (std::size_t e = 0; e < parts[k].size(); ++e) {
      sums[k] += (weighted ? weights[e] : 1) * parts[k][e];
    }
  }
  return sums;
}

/// A callback that divides each term's own weight by its steepness. A residual is then a distance
/// in the parameters, whatever its units. A network could escape an equation by growing steep in
/// it, so a weight falls to no less than a millionth of what the steepness `at_start` gives.
/// An unknown may rightly change its term by more. After step 0 `NoiseBalance` weighs the readings.
template <Backend B>
class Balance {
 public:
  explicit Balance(Loss<double, B>& loss, std::vector<double> at_start = {})
      : loss_(loss), given_(loss.terms()), at_start_(std::move(at_start)) {}

  bool due(Index step) const {
    // Steepness changes most at first, and above all while unknowns are far off.
    constexpr Index often = 5, early = 25, late = 100;
    if (loss_.adapts_units && step <= 2 * early) return step % often == 0;
    return step % (step <= late ? early : late) == 0;
  }

  void prepare(Training& training) const {
    const std::vector<double> steep = term_steepness(loss_);
    for (std::size_t k = 0; k < steep.size(); ++k) {
      const TermSpec& spec = loss_.points(static_cast<int>(k)).spec();
      if (spec.is_observed && training.step() > 0) continue;
      const bool bounded = !at_start_.empty() && is_finite(at_start_[k]) && at_start_[k] > 0 &&
                           spec.unknowns.empty();
      const double weight =
          given_[k].weight /
          (bounded ? std::min(steep[k], most_steepening * at_start_[k]) : steep[k]);
      if (is_finite(weight)) training.set_weight(given_[k].name, weight);
    }
  }

 private:
  Loss<double, B>& loss_;
  static constexpr double most_steepening = 1e6;
  std::vector<TermLoss> given_;
  std::vector<double> at_start_;
};

}  // namespace pinnjet::detail
