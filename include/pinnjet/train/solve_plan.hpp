// What `solve` works out for itself: a network from the problem's shape, the size of the solution,
// and weights for the terms.
#pragma once

#include <pinnjet/nn/composite.hpp>
#include <pinnjet/nn/mlp.hpp>
#include <pinnjet/train/levenberg_marquardt.hpp>
#include <pinnjet/train/training.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace pinnjet::detail {

/// The outputs that the terms read, and the box around their points.
class ProblemShape {
 public:
  int outputs = 0;
  bool has_energy = false;

  template <LossTerm... Terms>
  explicit ProblemShape(const Problem<Terms...>& problem) {
    std::apply(
        [&](const Terms&... term) {
          (add(term.spec(), outputs_of<typename Terms::ResidualType> / Terms::members), ...);
        },
        problem.terms());
  }

  int dimension() const { return static_cast<int>(lower_.size()); }
  double min(int axis) const { return lower_[axis]; }
  double max(int axis) const {
    return upper_[axis] > lower_[axis] ? upper_[axis] : lower_[axis] + 1 + std::abs(lower_[axis]);
  }

  /// Deep and narrow, since a step's cost grows with the square of the number of parameters.
  std::vector<int> widths() const {
    const int width = std::min(10 + 2 * (dimension() + outputs), 32);
    std::vector<int> all(dimension() == 1 ? 4 : 6, width);
    all.front() = dimension();
    all.back() = outputs;
    return all;
  }

 private:
  PINNJET_COLD void add(const TermSpec& spec, int read) {
    for (const int output : spec.outputs) outputs = std::max(outputs, output + 1);
    outputs = std::max(outputs, read);
    has_energy = has_energy || spec.reduction == Reduction::energy;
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
};

/// With zero biases a network of tanh is odd, and has no gradient towards an even solution.
inline double without_symmetry(const WeightSite& site, Random& random) {
  return site.bias ? within(0.5, random) : XavierNormal{}(site, random);
}

/// A callback that divides each squared term's own weight by the mean squared gradient of its
/// residuals. A residual is then a distance in the parameters, whatever its units.
template <Backend B>
class Balance {
 public:
  explicit Balance(Loss<double, B>& loss) : loss_(loss), given_(loss.terms()) {}

  static bool due(Index step) { return step % 25 == 0 && (step <= 100 || step % 100 == 0); }

  void prepare(Training& training) const {
    Jacobian<double, B> jacobian(loss_, Weighting::none);
    const Buffer<B, double> squares(jacobian.entries());
    jacobian.row_squares(loss_.point(), squares.data());
    const std::vector<double> host = to_host(loss_.backend(), squares.data(), squares.size());
    for (int k = 0; k < loss_.sampled_terms(); ++k) {
      double sum = 0;
      if (given_[k].squared) {
        const std::vector<double>& weights = loss_.points(k).spec().equation_weights;
        for (Index e = 0; e < jacobian.equations(k); ++e) {
          for (Index i = 0; i < jacobian.points(k); ++i) {
            sum += (weights.empty() ? 1 : weights[e]) * host[jacobian.position(k, i, e)];
          }
        }
        if (ranks().size > 1) transport.sum(std::span(&sum, 1));
        sum /= static_cast<double>(loss_.points(k).active_size());
      } else {  // the gradient of w (I − c)² is 2 w (I − c) ∇I
        const TermLoss term = training.terms()[k];
        sum = training.gradient(term.name).squaredNorm() /
              (4 * term.weight * term.weight * term.loss);
      }
      if (const double weight = given_[k].weight / sum; is_finite(weight)) {
        training.set_weight(given_[k].name, weight);
      }
    }
  }

 private:
  Loss<double, B>& loss_;
  std::vector<TermLoss> given_;
};

}  // namespace pinnjet::detail
