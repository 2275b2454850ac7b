// The coefficients on one mesh, by Gauss–Newton.
//
// A factor of JᵀJ is kept for as long as it serves, as the preconditioner of conjugate gradients on
// the present Jacobian. Every step starts from the true residual, which wins back the digits that
// the normal equations lose.
#pragma once

#include <pinnjet/adaptive/assembly/sizes.hpp>
#include <pinnjet/adaptive/assembly/system.hpp>
#include <pinnjet/adaptive/thresholds.hpp>

#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

struct Pull {
  double first = 0;  // how far the first release moved the fitted values, in standard deviations
  double left = 0;   // about how much of the equilibrated residual is still its doing
};

class LeastSquaresFit {
 public:
  /// `x` is the first guess and the result. `scales` are the outputs' sizes, and grow if they prove
  /// far too small.
  LeastSquaresFit(System& system, Numbers& x, Numbers& scales)
      : system_(system), x_(x), scales_(scales) {}

  Numbers residual;
  double iterations_left = infinity;        // of conjugate gradients, after which it gives up
  const LocatedTerm* not_finite = nullptr;  // a term that is not finite at the first guess

  /// Whether it found a minimum with at most that many factors.
  bool run(int factors) {
    not_finite = system_.linearise(x_);
    if (not_finite != nullptr) return false;
    refactor();
    // Most of a sum over readings is noise, beside which a gain that matters is small.
    const double slack = system_.structure.has_readings() ? 1e-4 : 0.02;
    double last_size = infinity;
    for (int iteration = 0; iteration < 12 * factors; ++iteration) {
      const double before = dot(residual, residual);
      Step step = direction();
      if (iterations_left <= 0) return false;
      if (step.is_poor && moved_ > threshold::same_jacobian) {
        if (factors_ >= factors) return false;
        refactor();
        step = direction();
      }
      const double size = size_of(step.change);
      // Rounding decides whether so small a step lowers the sum.
      const bool negligible =
          size < 2e-15 || (size < 0.1 * system_.typical(before) && step.decrease < before / 2);
      const double length =
          advance(step.change, before,
                  negligible || step.decrease < 1e-6 * before ? 1 : threshold::halvings);
      const double gained = 1 - dot(residual, residual) / before;
      moved_ += system_.structure.is_linear ? 0 : length * size;
      fresh_ = false;
      if (negligible) return true;
      // What is left of a linear problem lies in directions that the rows hardly see.
      if (system_.structure.is_linear && iteration >= 3 && gained < 0.5) return true;
      const bool at_rounding =
          size < threshold::rounding_step && (length < 1 || size > last_size / 2);
      if (at_rounding) return true;
      if (length == 0) return step.decrease < 5 * slack * before || system_.typical(before) < 1e-12;
      if (gained < 0.01 && step.decrease < slack * before && size > last_size / 2) return true;
      if (length < 1) moved_ = infinity;
      last_size = size;
    }
    return false;
  }

  /// After `run`. Readings pull the solution off the equations, by the square of their weight. A
  /// fit to its own values in their place is pulled by the fourth power, and so on; the limit is
  /// the fit that holds the equations exactly. This is the method of multipliers.
  Pull release() {
    Pull pull;
    Numbers hard = system_.hard_part(residual);
    if (!system_.structure.is_linear) system_.factor();
    for (int round = 0; round < 5; ++round) {
      const Numbers change = system_.solve(system_.transposed(hard));
      Numbers trial = stepped(x_, 1, change);
      const bool is_finite = system_.linearise(trial) == nullptr;
      Numbers all = system_.residual(trial), lower = system_.hard_part(all);
      if (!is_finite || !(dot(lower, lower) < dot(hard, hard))) {
        system_.linearise(x_);
        break;
      }
      add_multiple(-1, all.data(), residual.data(), std::ssize(all));
      const Numbers eased = system_.hard_part(residual);
      const double squares = dot(eased, eased);
      if (round == 0)
        pull.first =
            std::sqrt(std::max(dot(residual, residual) - squares, 0.0)) / system_.deviation;
      pull.left = system_.typical(squares);
      x_.swap(trial);
      residual.swap(all);
      hard.swap(lower);
      if (squares < 0.01 * dot(hard, hard)) break;
    }
    return pull;
  }

 private:
  struct Step {
    Numbers change;
    double decrease;  // of the sum of squares, if the problem were linear
    bool is_poor;
  };

  void refactor() {
    Norms norms(system_.structure.outputs);
    norms.add(system_.field, system_.groups, x_, &system_.field.bounds());
    for (int j = 0; j < std::ssize(scales_) && factors_ > 0; ++j) {
      if (norms.variation(j) > 4 * scales_[j] && !system_.structure.drifts(j))
        scales_[j] = norms.variation(j);
    }
    system_.equilibrate(scales_);
    system_.factor();
    residual = system_.residual(x_);
    ++factors_;
    moved_ = 0;
    fresh_ = true;
  }

  Step direction() {
    if (moved_ > threshold::stale_factor) return {{}, 0, true};
    Numbers gradient = system_.transposed(residual);
    Numbers search = system_.precondition(gradient);
    double energy = dot(gradient, search);
    if ((fresh_ && !system_.is_iterative) || !(energy > 0)) return {search, energy, false};
    const double first = energy;
    Step step{Numbers(x_.size()), 0, true};
    for (int iteration = 0; iteration < (system_.is_iterative                ? most_iterations
                                         : moved_ > threshold::same_jacobian ? 4
                                                                             : patience_);
         ++iteration) {
      if (--iterations_left <= 0) break;
      const Numbers image = system_.apply(search);
      const double length = energy / dot(image, image);
      if (!is_finite(length)) break;
      add_multiple(length, search.data(), step.change.data(), std::ssize(search));
      step.decrease += length * energy;
      // What is left would not change the residual, and the factor is nearly exact.
      if (iteration == 0 && !system_.is_iterative && std::abs(length - 1) < 0.02)
        return step.is_poor = false, step;
      add_multiple(-length, system_.transposed(image).data(), gradient.data(), std::ssize(search));
      Numbers next = system_.precondition(gradient);
      const double left = dot(gradient, next);
      if (left < threshold::inner_reduction * first) return step.is_poor = false, step;
      add_multiple(left / std::exchange(energy, left), search.data(), next.data(),
                   std::ssize(next));
      search.swap(next);
    }
    // Rounding hides some directions from any factor, and each restart would lose them again.
    if (moved_ <= threshold::same_jacobian && step.decrease > dot(residual, residual) / 4)
      patience_ = most_iterations;
    return step;
  }

  double size_of(const Numbers& change) const {
    Norms norms(system_.structure.outputs);
    norms.add(system_.field, system_.groups, change, nullptr);
    double size = norms.relative_to(scales_);
    for (Index k = system_.field.starts.back(); k < std::ssize(x_); ++k) {
      const double unit = system_.units[k - system_.field.starts.back()];
      if (unit > 0) size = std::max(size, std::abs(change[k]) / unit);
    }
    return size;
  }

  /// An unknown moves in its own value, not in θ, and at most nearly all the way to a bound. Many
  /// enter linearly, and are then found in one step from any guess.
  Numbers stepped(const Numbers& from, double length, const Numbers& change) const {
    Numbers to = from;
    const Index first = system_.field.starts.back();
    add_multiple(-length, change.data(), to.data(), std::ssize(to));
    for (Index k = first; k < std::ssize(to); ++k) {
      const UnknownMap::Kind kind = system_.structure.maps[k - first].kind;
      if (kind == UnknownMap::free) continue;
      const double step = -length * change[k];
      // The shares of the distance from each bound that are left.
      const double shape = kind == UnknownMap::one_sided ? 0 : 1 / (1 + std::exp(-from[k]));
      const double below = std::max(1 + (1 - shape) * step, 0.02),
                   above = std::max(1 - shape * step, 0.02);
      to[k] = from[k] + std::log(below / above);
    }
    return to;
  }

  /// Takes the longest of that many halvings of the step that lowers the sum, and returns it.
  double advance(const Numbers& change, double before, int tries) {
    for (double length = 1; tries-- > 0; length /= 2) {
      Numbers trial = stepped(x_, length, change);
      if (system_.linearise(trial) != nullptr) continue;
      Numbers lower = system_.residual(trial);
      // Equations that are held make a narrow, curved valley, which a good step leaves at first.
      const bool in_valley =
          system_.structure.has_readings() && system_.regularisation.data_weight < 10 && tries > 8;
      for (int more = 0; in_valley && more < 3 && dot(lower, lower) > before; ++more) {
        system_.factor();
        moved_ = infinity;
        trial = stepped(trial, 1, system_.precondition(system_.transposed(lower)));
        if (system_.linearise(trial) != nullptr) break;
        lower = system_.residual(trial);
      }
      if (!(dot(lower, lower) < before * (1 + 1e-9))) continue;
      x_.swap(trial);
      residual.swap(lower);
      return length;
    }
    system_.linearise(x_);
    return 0;
  }

  static constexpr int most_iterations = 200;

  System& system_;
  Numbers& x_;
  Numbers& scales_;
  int factors_ = 0;
  int patience_ = 12;   // iterations of conjugate gradients on a factor of the present Jacobian
  double moved_ = 0;    // since the last factor, in the outputs' sizes
  bool fresh_ = false;  // the factor is of the present Jacobian, and has not been used
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
