// The solution on one mesh, by Newton's method, and the two linear solves that measure its error.
#pragma once

#include <pinnjet/adaptive/algebra/block_solver.hpp>
#include <pinnjet/adaptive/fit/refiner.hpp>
#include <pinnjet/adaptive/galerkin/assembly.hpp>

#include <algorithm>
#include <optional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class Newton {
 public:
  /// `x` is the first guess and the result.
  Newton(const Setting& setting, const ElementMesh& mesh, Numbers& x)
      : assembly(mesh, setting.workers),
        setting_(setting),
        mesh_(mesh),
        n_(setting.structure.outputs),
        x_(x),
        lesser_(mesh.layout_of([](const ModeSet& set) { return set.lesser; })) {
    const int d = setting.structure.dimension;
    if (d == 3)
      coarser_ = {mesh.layout_of([](const ModeSet&) { return 10; }),
                  mesh.layout_of([](const ModeSet&) { return 4; })};
    constexpr double padding = 1.15, for_a_point = 100;
    double points = 0;
    for (const Element& element : mesh.elements) {
      points += static_cast<double>(element.rule.size());
      volume += element.volume;
    }
    for (const Face& face : mesh.faces) points += 2 * static_cast<double>(face.rule.size());
    bytes = padding * sizeof(double) * assembly.matrix.entries(mesh.layout) + for_a_point * points;
    bytes += solver_for(mesh.layout).bytes();
    if (bytes > setting.memory) throw OutOfMemory{bytes};
  }

  Assembly assembly;
  double volume = 0, bytes = 0;
  double last_step = 0;  // relative, and so about the error that is left in the equations' solution
  Numbers first_step;    // of each output
  double least_pivot = 1;  // of the last factor

  /// Whether the steps fell below `enough`, or to rounding.
  bool run(double enough) {
    constexpr int most_steps = 60, most_factors = 25;
    constexpr double fresh_enough = 0.2;  // a step's contraction, that keeps a factor
    const auto booking = setting_.workers.book(Activity::iteration);
    const bool is_linear = setting_.structure.is_linear;
    enough_ = enough;
    Numbers step = factor();
    first_step = root_mean_squares(step);
    for (int steps = 0, factors = 1; steps < most_steps && assembly.not_finite == nullptr;
         ++steps) {
      const Numbers whole = stepped(1, step);
      const Numbers units = units_of(whole);
      last_step = size_of(step, units);
      if (!is_finite(last_step)) return false;
      if (last_step <= enough || is_linear) {
        x_ = whole;
        if (is_linear)
          last_step =
              of_shortfall * solver_->shortfall * (change_.empty() ? 1 : size_of(change_, units));
        return true;
      }
      const double contraction = advance(step, units);
      if (contraction < fresh_enough) continue;
      if (is_fresh_ && last_step < threshold::rounding_step) return true;
      if ((contraction == infinity && is_fresh_) || ++factors > most_factors) return false;
      step = factor();
    }
    return false;
  }

  /// After `run`, wins back what a linear problem's factor has lost to rounding, if that may
  /// matter. The residual is far more exact than the matrix, whose rounding gives a slender body's
  /// rigid motions a stiffness. Pins are met only now too.
  void correct(double enough, bool is_needed) {
    constexpr double soft_pivot = 1e-6;
    if (!setting_.structure.is_linear) return;
    if (mesh_.formulation.pins.empty() &&
        (!solver_->is_direct() || (!is_needed && least_pivot > soft_pivot)))
      return;
    for (double before = infinity;; before = last_step) {
      const Numbers step = solver_->solve(assembly.residual(x_, false), rough);
      last_step = size_of(step, units_of(x_));
      if (!(last_step < before / 2)) return;
      x_ = stepped(1, step);
      if (last_step <= enough) return;
    }
  }

  /// After `run`: what the solution would change by with two degrees fewer, to first order.
  Numbers lesser_change() {
    const auto booking = setting_.workers.book(Activity::estimate);
    if (!change_.empty()) return change_;
    Numbers change = mesh_.layout.taken_from(lesser_, lesser_.taken_from(mesh_.layout, x_));
    add_multiple(-1, x_.data(), change.data(), std::ssize(change));
    const Numbers low = lesser_solve(
        assembly.matrix.times(mesh_.layout, false, change, setting_.workers), rough / 10);
    add_multiple(-1, low.data(), change.data(), std::ssize(change));
    return change;
  }

  /// The solution z of the adjoint problem for the mean square of `error`, over `units` squared.
  Numbers adjoint(Numbers error, const Numbers& units) {
    const auto booking = setting_.workers.book(Activity::estimate);
    for (int k = 0; k < mesh_.layout.blocks(); ++k) {
      for (Index m = mesh_.layout.starts[k]; m < mesh_.layout.starts[k + 1]; ++m)
        error[m] *= mesh_.elements[k].volume / volume / std::pow(units[m % n_], 2);
    }
    return solver_->solve(error, rough, true);
  }

  /// Of each output.
  Numbers root_mean_squares(const Numbers& v) const {
    Numbers sums(n_);
    for (int k = 0; k < mesh_.layout.blocks(); ++k) {
      for (Index m = mesh_.layout.starts[k]; m < mesh_.layout.starts[k + 1]; ++m)
        sums[m % n_] += mesh_.elements[k].volume * v[m] * v[m];
    }
    for (double& sum : sums) sum = std::sqrt(sum / volume);
    return sums;
  }

  /// The size at which an output matters to its equation, beside the others of the given sizes.
  double natural(int output, const Numbers& sizes) const {
    return std::max(threshold::zero_output * setting_.start.scales[output],
                    couplings_.natural(output, sizes, output));
  }

  /// The largest of the outputs, each in its unit.
  double size_of(const Numbers& v, const Numbers& units) const {
    const Numbers sizes = root_mean_squares(v);
    double largest = 0;
    for (int j = 0; j < n_; ++j)
      largest = is_finite(sizes[j]) ? std::max(largest, sizes[j] / units[j]) : infinity;
    return largest;
  }

 private:
  static constexpr double rough = 1e-2;       // the tolerance of a solve that only guides
  static constexpr double of_shortfall = 10;  // an iteration's error, against what it sees of it

  Numbers units_of(const Numbers& x) const {
    Numbers sizes = root_mean_squares(x), units = sizes;
    for (int j = 0; j < n_; ++j)
      units[j] = std::max(sizes[j], threshold::least_natural_size * natural(j, sizes));
    return units;
  }

  BlockSolver solver_for(const Layout& layout) const {
    return {assembly.matrix,     layout,          coarser_, setting_.start.scales,
            setting_.memory / 2, setting_.workers};
  }

  Numbers stepped(double length, const Numbers& step) const {
    Numbers to = x_;
    add_multiple(-length, step.data(), to.data(), std::ssize(to));
    return to;
  }

  Numbers solve(const Numbers& residual) { return solver_->solve(residual, rough / 100); }

  /// In the modes of two degrees fewer alone.
  Numbers lesser_solve(const Numbers& load, double tolerance) const {
    BlockSolver solver = solver_for(lesser_);
    solver.factor();
    return mesh_.layout.taken_from(lesser_,
                                   solver.solve(lesser_.taken_from(mesh_.layout, load), tolerance));
  }

  /// The whole step of a linear problem, by iteration. Those with two degrees fewer are cheap, and
  /// leave the others only the small change to find, which the error estimate needs anyway.
  Numbers nested_step(Numbers residual) {
    Numbers step = lesser_solve(residual, std::min(enough_ / of_shortfall, rough));
    add_multiple(-1, assembly.matrix.times(mesh_.layout, false, step, setting_.workers).data(),
                 residual.data(), std::ssize(step));
    change_ = solver_->solve(residual, rough / of_shortfall);
    add_multiple(1, change_.data(), step.data(), std::ssize(step));
    return step;
  }

  /// Returns the step from the present solution.
  Numbers factor() {
    const Numbers residual = assembly.residual(x_, true);
    if (assembly.not_finite != nullptr) return residual;
    couplings_ = Couplings(assembly.matrix, n_, setting_.structure.dimension, false);
    solver_.emplace(solver_for(mesh_.layout));
    solver_->factor();
    least_pivot = solver_->least_pivot();
    age_ = 0;
    return setting_.structure.is_linear && !solver_->is_direct() ? nested_step(residual)
                                                                 : solve(residual);
  }

  /// Takes the longest halving of `step` after which the next step, on the same factor, is shorter.
  /// That is Deuflhard's test, which no scaling of the equations changes. Replaces the step by the
  /// next, and returns their ratio.
  double advance(Numbers& step, const Numbers& units) {
    is_fresh_ = age_++ == 0;
    const int tries = is_fresh_ && last_step > threshold::rounding_step ? threshold::halvings : 1;
    for (int halving = 0; halving < tries; ++halving) {
      const double length = std::ldexp(1, -halving);
      Numbers trial = stepped(length, step);
      const Numbers residual = assembly.residual(trial, false);
      if (std::exchange(assembly.not_finite, nullptr) != nullptr) continue;
      Numbers next = solve(residual);
      const double ratio = size_of(next, units) / last_step;
      if (!(ratio < 1 - length / 8)) continue;
      x_.swap(trial);
      step.swap(next);
      return ratio;
    }
    return infinity;
  }

  const Setting& setting_;
  const ElementMesh& mesh_;
  int n_;
  Numbers& x_;
  Layout lesser_;
  std::vector<Layout> coarser_;  // the modes up to degree 2, and up to degree 1
  Couplings couplings_;
  std::optional<BlockSolver> solver_;
  Numbers change_;  // as `lesser_change`, if it is known already
  double enough_ = 0;
  int age_ = 0;            // the steps on the present factor
  bool is_fresh_ = false;  // the last of them was Newton's own
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
