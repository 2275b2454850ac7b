// The seconds that the parts of `solve` will take.
//
// Three rates are measured on a few of the problem's points: of residuals, of rows of the Jacobian,
// and of dense products. The rest is counting.
#pragma once

#include <pinnjet/core/deadline.hpp>
#include <pinnjet/solve/survey.hpp>

#include <algorithm>
#include <array>
#include <vector>

namespace pinnjet::detail {

class Costs {
 public:
  /// Measures for up to `seconds`, or only until a step and a verdict prove to cost less than
  /// `negligible`. All ranks get the same.
  template <Backend B>
  PINNJET_COLD Costs(const InUnits<B>& net, const Variations<B>& variations, double seconds,
                     double negligible) {
    const auto made = variations.make(
        net, 0,
        [](int /*k*/, TermSpec& spec) {
          if (spec.reduction != Reduction::squares) thin(spec, sample, 0);
        },
        sample);
    Loss<double, B>& loss = *made->loss;
    Jacobian<double, B> jacobian(loss, Weighting::none);
    parameters_ = static_cast<double>(loss.size());
    outputs_ = net.outputs();
    unknowns_ = static_cast<double>(loss.unknowns().thetas.size());
    double points = 0, rows = 0;
    for (int k = 0; k < loss.sampled_terms(); ++k) {
      const TermSpec& spec = variations.spec(k);
      const TermCost& term = terms_.emplace_back(TermCost{
          &spec, loss.points(k).rows().normals > 0, jacobian.equations(k),
          loss.program(k).components * (spec.integration ? 1 + spec.integration->nodes : 1)});
      const auto count = static_cast<double>(loss.points(k).points().size());
      points += count * term.work();
      rows += term.is_squared() ? count * static_cast<double>(term.equations) * term.work() : 0;
    }

    const Index order = std::min<Index>(loss.size(), 2 * sample);
    const DenseMatrix<B> panel(order, sample), gram(order, order);
    const Buffer<B, double> squares(jacobian.entries() + 1);
    Algebra<B> algebra(loss.backend());
    const auto time = [&](const auto& work) {
      const Stopwatch clock;
      work();
      fetch(loss.backend(), squares.data());  // waits for the backend
      return clock.seconds();
    };
    const auto measure = [&] {
      return std::array{
          time([&] { loss.refresh(); }),
          time([&] { jacobian.row_squares(loss.point(), squares.data()); }), time([&] {
            algebra.add_products(1, panel.block(), panel.block(), gram.block(), false);
          })};
    };
    measure();  // the first time is for memory and threads
    const Stopwatch clock;
    std::array<double, 3> sums{};
    for (double rounds = 1;; ++rounds) {
      std::array<double, 3> times = measure();
      if (ranks().size > 1) transport.sum(times);
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += times[i] / ranks().size;
      point_ = sums[0] / rounds / points;
      row_ = sums[1] / rounds / std::max(rows, 1.0);
      flop_ = sums[2] / rounds / static_cast<double>(order * order * sample);
      if (step(most_points()) + verdict(most_points(), 1) < negligible) break;
      if (on_any_rank(clock.seconds() > seconds)) break;
    }
  }

  // In all of these, no squared term has more than `most` points.

  Index most_points() const {
    Index most = 0;
    for (const TermCost& term : terms_) most = std::max(most, term.spec->sampler.size());
    return most;
  }

  PINNJET_ONCE double residuals_per_parameter(Index most) const {
    double rows = 0;
    for (const TermCost& term : terms_) rows += term.rows(term.points(most));
    return rows / parameters_;
  }

  /// One evaluation of the loss.
  PINNJET_ONCE double pass(Index most) const {
    double sum = 0;
    for (const TermCost& term : terms_) sum += evaluation(term, term.points(most));
    return sum;
  }

  /// A quasi-Newton run of no steps: drawing the points, a gradient, and the loss for its report.
  double idle_run() const { return 5 * pass(most_points()); }

  PINNJET_ONCE double validation() const {
    double sum = 0;
    for (const TermCost& term : terms_) {
      if (term.spec->sampler.has_others()) sum += evaluation(term, validation_size(*term.spec));
    }
    return sum;
  }

  /// Of Levenberg–Marquardt, which tries 1.5 dampings on average. It evaluates the loss some twelve
  /// times, if a gradient counts as three, and for its corrections twice as often again. For JJᵀ it
  /// makes each panel of J again for each later one.
  PINNJET_ONCE double step(Index most) const {
    constexpr double panel = 1024;
    const double rows = residuals_per_parameter(most) * parameters_;
    double jacobian = 0;
    for (const TermCost& term : terms_) jacobian += linearisation(term, term.points(most));
    const bool kernel = rows < parameters_ && ranks().size == 1;
    const double order = kernel ? rows : parameters_;
    const double jacobians = (kernel ? std::max(1.0, (1 + rows / panel) / 2) : 1) + (unknowns_ > 0);
    return (kernel ? 12 : 36) * pass(most) + jacobians * jacobian +
           products(rows * parameters_ * order) + 1.5 * factorisation(order);
  }

  /// Of an `Examination`.
  PINNJET_ONCE double verdict(Index most, Index density) const {
    double rows = 0, sum = 0, once = 0, readings = 0;
    for (const TermCost& term : terms_) {
      Index points = term.points(most);
      sum += evaluation(term, points);
      if (is_reading(*term.spec)) {
        readings += evaluation(term, points);
      } else if (term.is_squared()) {
        const Index pool = term.spec->sampler.has_others() ? pool_size(term.is_boundary) : points;
        sum += 2 * evaluation(term, pool);
        points = sample_size(pool, term.is_boundary,
                             density * static_cast<Index>(parameters_) / term.equations);
      }
      once += evaluation(term, points);
      sum += (unknowns_ > 0 ? 3 : 2) * linearisation(term, points);
      rows += term.rows(points) + (term.is_boundary ? 0 : outputs_ * 256);
    }
    // Each probe of the readings' noise takes a gradient, and two evaluations of them.
    if (readings > 0) sum += (48 + outputs_ + unknowns_) * (3 * once + 2 * readings);
    return sum + products(rows * parameters_ * parameters_) + factorisation(parameters_);
  }

 private:
  /// Points of each term, and rows of a panel: enough to keep some threads busy.
  static constexpr Index sample = 256;

  struct TermCost {
    const TermSpec* spec;
    bool is_boundary;
    Index equations;
    int components;

    bool is_squared() const { return spec->reduction == Reduction::squares; }
    Index points(Index most) const {
      return is_squared() ? std::min(most, spec->sampler.size()) : spec->sampler.size();
    }
    double rows(Index points) const {
      return is_squared() ? static_cast<double>(points * equations) : 1;
    }
    /// What does not grow with the jets, such as the activations, costs about one more component.
    double work() const { return components + 1; }
  };

  double evaluation(const TermCost& term, Index points) const {
    return point_ * term.work() * static_cast<double>(points);
  }
  double linearisation(const TermCost& term, Index points) const {
    return term.is_squared() ? row_ * term.work() * term.rows(points)
                             : 4 * evaluation(term, points);
  }
  double products(double flops) const { return flop_ * flops / ranks().size; }

  /// Its order³ / 3 operations run at about half the rate of a product.
  double factorisation(double order) const { return flop_ * 2 * order * order * order / 3; }

  std::vector<TermCost> terms_;
  double parameters_ = 0, outputs_ = 0, unknowns_ = 0;
  double point_ = 0, row_ = 0, flop_ = 0;  // seconds for a unit of work
};

}  // namespace pinnjet::detail
