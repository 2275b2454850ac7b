// The fit of one mosaic's weights by Gauss–Newton.
//
// A factor of JᵀJ is kept for as long as it serves, as the preconditioner of conjugate gradients on
// the present Jacobian. Every step starts from the true residual, which wins back the digits that
// the normal equations lose.
#pragma once

#include <pinnjet/adaptive/sizes.hpp>
#include <pinnjet/adaptive/system.hpp>

#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class GaussNewton {
 public:
  /// `x` is the first guess and the result. `scales` are the outputs' sizes, and grow if they prove
  /// far too small.
  GaussNewton(System& system, Numbers& x, Numbers& scales)
      : system_(system), x_(x), scales_(scales) {}

  Numbers residual;
  const Subject* not_finite = nullptr;  // a term that is not finite at the first guess

  /// Whether it found a minimum with at most that many factors.
  bool run(int factors) {
    not_finite = system_.linearise(x_);
    if (not_finite != nullptr) return false;
    refactor();
    double last_size = infinity;
    for (int iteration = 0; iteration < 12 * factors; ++iteration) {
      const double before = dot(residual, residual);
      Step step = direction();
      if (step.is_poor && moved_ > 1e-5) {
        if (factors_ >= factors) return false;
        refactor();
        step = direction();
      }
      const double size = size_of(step.change);
      // Rounding decides whether so small a step lowers the sum.
      const bool negligible =
          size < 2e-15 || (size < 0.1 * system_.typical(before) && step.decrease < before / 2);
      const double length =
          advance(step.change, before, negligible || step.decrease < 1e-6 * before ? 1 : 12);
      const double gained = 1 - dot(residual, residual) / before;
      moved_ += system_.survey.is_linear ? 0 : length * size;
      fresh_ = false;
      if (negligible) return true;
      // What is left of a linear problem lies in directions that the rows hardly see.
      if (system_.survey.is_linear && iteration >= 3) return true;
      const bool at_rounding = size < 1e-7 && (length < 1 || size > last_size / 2);
      if (at_rounding) return true;
      if (length == 0) return step.decrease < 0.1 * before || system_.typical(before) < 1e-12;
      if (gained < 0.01 && step.decrease < 0.02 * before && size > last_size / 2) return true;
      if (length < 1) moved_ = infinity;
      last_size = size;
    }
    return false;
  }

 private:
  struct Step {
    Numbers change;
    double decrease;  // of the sum of squares, if the problem were linear
    bool is_poor;
  };

  void refactor() {
    Norms norms(system_.survey.outputs);
    norms.add(system_.mosaic, system_.groups, x_, &system_.mosaic.bounds());
    for (int j = 0; j < std::ssize(scales_) && factors_ > 0; ++j) {
      if (norms.variation(j) > 4 * scales_[j]) scales_[j] = norms.variation(j);
    }
    system_.equilibrate(scales_);
    system_.factor();
    residual = system_.residual(x_);
    ++factors_;
    moved_ = 0;
    fresh_ = true;
  }

  Step direction() {
    if (moved_ > 0.1) return {{}, 0, true};
    Numbers gradient = system_.transposed(residual);
    Numbers search = system_.precondition(gradient);
    double energy = dot(gradient, search);
    if (fresh_ || !(energy > 0)) return {search, energy, false};
    const double first = energy;
    Step step{Numbers(x_.size()), 0, true};
    for (int iteration = 0; iteration < (moved_ > 1e-5 ? 4 : 12); ++iteration) {
      const Numbers image = system_.apply(search);
      const double length = energy / dot(image, image);
      if (!is_finite(length)) break;
      add_multiple(length, search.data(), step.change.data(), std::ssize(search));
      step.decrease += length * energy;
      // What is left would not change the residual, and the factor is nearly exact.
      if (iteration == 0 && std::abs(length - 1) < 0.02) return step.is_poor = false, step;
      add_multiple(-length, system_.transposed(image).data(), gradient.data(), std::ssize(search));
      Numbers next = system_.precondition(gradient);
      const double left = dot(gradient, next);
      if (left < 1e-3 * first) return step.is_poor = false, step;
      add_multiple(left / std::exchange(energy, left), search.data(), next.data(),
                   std::ssize(next));
      search.swap(next);
    }
    return step;
  }

  double size_of(const Numbers& change) const {
    Norms norms(system_.survey.outputs);
    norms.add(system_.mosaic, system_.groups, change, nullptr);
    double size = norms.relative_to(scales_);
    for (Index k = system_.mosaic.starts.back(); k < std::ssize(x_); ++k) {
      size = std::max(size, std::abs(change[k]) / std::max(std::abs(x_[k]), 1.0));
    }
    return size;
  }

  /// Takes the longest of that many halvings of the step that lowers the sum, and returns it.
  double advance(const Numbers& change, double before, int tries) {
    for (double length = 1; tries-- > 0; length /= 2) {
      Numbers trial = x_;
      add_multiple(-length, change.data(), trial.data(), std::ssize(trial));
      if (system_.linearise(trial) != nullptr) continue;
      Numbers lower = system_.residual(trial);
      if (!(dot(lower, lower) < before * (1 + 1e-9))) continue;
      x_.swap(trial);
      residual.swap(lower);
      return length;
    }
    system_.linearise(x_);
    return 0;
  }

  System& system_;
  Numbers& x_;
  Numbers& scales_;
  int factors_ = 0;
  double moved_ = 0;    // since the last factor, in the outputs' sizes
  bool fresh_ = false;  // the factor is of the present Jacobian, and has not been used
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
