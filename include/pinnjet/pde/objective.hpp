// The loss and its gradient, for a training loop of your own, and a check of that gradient.
#pragma once

#include <pinnjet/pde/loss/loss.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

namespace pinnjet {

struct ObjectiveOptions {
  std::uint64_t seed = 0;  ///< of the points
  Compute compute{};
};

/// Each call reads the network's and the problem's present parameters. Both must outlive it.
template <std::floating_point T, Backend B>
class Objective {
 public:
  template <Network Net, LossTerm... Terms>
  Objective(Net& net, Problem<Terms...>& problem, const ObjectiveOptions& options = {})
      : loss_(net, problem, options.seed, options.compute),
        network_(net.parameters()),
        unknowns_(unknowns_of(problem)) {
    detail::print_threads_warning(options.compute.threads);
  }

  /// The length of the flat vector: the network's parameters, then one number for each unknown.
  Index size() const { return loss_.size(); }

  Vector parameters() const {
    Vector flat(size());
    std::copy(unknowns_.thetas.begin(), unknowns_.thetas.end(),
              std::copy_n(network_.values().begin(), network_.size(), flat.data()));
    return flat;
  }

  /// Writes to the network and the problem.
  void set_parameters(const Vector& flat) {
    detail::require(flat.size() == size(), "set_parameters: there are ", flat.size(),
                    " values but ", size(), " parameters");
    for (Index i = 0; i < network_.size(); ++i) network_.values()[i] = static_cast<T>(flat[i]);
    std::copy(flat.data() + network_.size(), flat.data() + size(), unknowns_.thetas.begin());
  }

  double loss() {
    loss_.absorb();
    loss_.refresh();
    return loss_.collect();
  }

  /// Allocates nothing once `gradient` has the right size.
  double loss_and_gradient(Vector& gradient) {
    loss_.absorb();
    loss_.write_gradient(-1, gradient);
    return loss_.collect();
  }

  /// Takes the points that `train` has at that step, for the terms that are resampled or in
  /// batches.
  /// Until it is called, they are those of step 0. Returns whether it drew any.
  bool redraw(Index step) {
    detail::require_at_least("Objective::redraw: step", step, 0);
    return loss_.advance(step);
  }

  /// The steps that a tile of a term's points takes, forward and back, one to a line. It is for
  /// reading, and its form may change.
  std::string plan(const std::string& term) const {
    return listing(loss_.program(loss_.find(term)));
  }

  /// Each term's part in the last loss.
  const std::vector<TermLoss>& terms() const& { return loss_.terms(); }
  std::vector<TermLoss> terms() const&& { return loss_.terms(); }

  /// The points that a term drew.
  const Points& points(const std::string& term) const& {
    return loss_.points(loss_.find(term)).points();
  }
  Points points(const std::string& term) const&& { return points(term); }

  /// A term's residuals, points × equations, at its own points or at others.
  Matrix residuals(const std::string& term) { return residuals(term, points(term)); }
  Matrix residuals(const std::string& term, const Sampler& at) {
    const int k = loss_.find(term);
    loss_.absorb();
    return loss_.residuals(k, loss_.points(k).table_for(at.points()));
  }

  /// The backend, instruction set, threads, precision and ranks in use.
  std::string description() const { return loss_.description(); }

 private:
  detail::Loss<T, B> loss_;
  Parameters<T>& network_;
  detail::UnknownSet& unknowns_;
};

template <Network Net, LossTerm... Terms>
Objective(Net&, Problem<Terms...>&, const ObjectiveOptions& = {})
    -> Objective<typename Net::Scalar, typename Net::BackendType>;

struct GradientCheck {
  double error = 0;       ///< the largest difference, over the gradient's largest entry
  std::string parameter;  ///< where it is, such as "1.weight[7]"
  double computed = 0;
  double estimated = 0;
};

/// Compares the gradient with fourth-order central differences, at up to `per_block` entries of
/// each block that is not frozen, and at each unknown. In double, right code gives 1e-7 or less.
template <Network Net, LossTerm... Terms>
GradientCheck check_gradient(Net net, Problem<Terms...> problem, int per_block = 8) {
  detail::require_at_least("check_gradient: per_block", per_block, 1);
  Objective objective(net, problem);
  const Vector start = objective.parameters();
  Vector gradient;
  objective.loss_and_gradient(gradient);
  const double step = std::pow(std::numeric_limits<typename Net::Scalar>::epsilon(), 0.3);
  const auto loss_at = [&](Index i, double shift) {
    Vector moved = start;
    moved[i] += shift;
    objective.set_parameters(moved);
    return objective.loss();
  };

  const auto blocks = detail::blocks_of(net.parameters(), unknowns_of(problem));
  double largest = std::numeric_limits<double>::min();
  for (const double g : gradient) largest = std::max(largest, std::abs(g));

  GradientCheck worst;
  Random random(1);
  for (const ParameterBlock& block : blocks) {
    std::vector<Index> entries = random.permutation(block.frozen ? 0 : block.size());
    entries.resize(std::min<std::size_t>(entries.size(), per_block));
    for (const Index entry : entries) {
      const Index i = block.offset + entry;
      const double near = loss_at(i, step) - loss_at(i, -step);
      const double far = loss_at(i, 2 * step) - loss_at(i, -2 * step);
      const double estimate = (8 * near - far) / (12 * step);
      const double error = std::abs(estimate - gradient[i]) / largest;
      if (detail::is_finite(error) && error < worst.error) continue;
      worst = {error, detail::text(block.name, "[", entry, "]"), gradient[i], estimate};
      if (!detail::is_finite(error)) return worst;
    }
  }
  return worst;
}

}  // namespace pinnjet
