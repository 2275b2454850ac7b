// The coefficients on one mesh, by Gauss–Newton.
//
// A factor of JᵀJ is kept for as long as it serves, as the preconditioner of conjugate gradients on
// the present Jacobian. Every step starts from the true residual, which wins back the digits that
// the normal equations lose.
#pragma once

#include <pinnjet/adaptive/assembly/sizes.hpp>
#include <pinnjet/adaptive/assembly/system.hpp>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// How far readings pull a fit off its equations; see `release`.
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
    const double slack = system_.structure.has_readings() ? slight_with_readings : slight;
    double last_size = infinity;
    for (int iteration = 0; iteration < steps_on_a_factor * factors; ++iteration) {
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
          size < threshold::last_digit ||
          (size < of_residual * system_.typical(before) && step.decrease < before / 2);
      const double length =
          advance(step.change, before,
                  negligible || step.decrease < invisible * before ? 1 : threshold::halvings);
      const double gained = 1 - dot(residual, residual) / before;
      moved_ += system_.structure.is_linear ? 0 : length * size;
      fresh_ = false;
      if (negligible) return true;
      // What is left of a linear problem lies in directions that the rows hardly see.
      if (system_.structure.is_linear && iteration >= linear_steps && gained < 0.5) return true;
      const bool at_rounding =
          size < threshold::rounding_step && (length < 1 || size > last_size / 2);
      if (at_rounding) return true;
      if (length == 0)
        return step.decrease < stuck * slack * before || system_.typical(before) < solved;
      if (gained < slight / 2 && step.decrease < slack * before && size > last_size / 2)
        return true;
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
    for (int round = 0; round < most_releases; ++round) {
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
      if (squares < released * dot(hard, hard)) break;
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
    const Norms norms(system_.field, system_.groups, x_, &system_.field.bounds());
    for (int j = 0; j < std::ssize(scales_) && factors_ > 0; ++j) {
      if (norms.variation(j) > outgrown * scales_[j] && !system_.structure.drifts(j))
        scales_[j] = norms.variation(j);
    }
    system_.equilibrate(scales_);
    system_.factor();
    residual = system_.residual(x_);
    ++factors_;
    moved_ = 0;
    fresh_ = true;
  }

  /// The Gauss–Newton step, on the factor in hand. It `is_poor` if that factor no longer serves.
  Step direction() {
    if (moved_ > threshold::stale_factor) return {{}, 0, true};
    ConjugateGradients method(system_, system_.transposed(residual));
    const double first = method.energy;
    if ((fresh_ && !system_.is_iterative) || !(first > 0))
      return {std::move(method.search), first, false};
    const bool is_current = moved_ <= threshold::same_jacobian;
    const int iterations = system_.is_iterative ? most_iterations
                           : is_current         ? patience_
                                                : threshold::stale_iterations;
    bool is_solved = false;
    for (int iteration = 0; iteration < iterations && !is_solved && --iterations_left > 0;
         ++iteration) {
      const double length = method.advance();
      if (!is_finite(length)) break;
      // A first step of full length shows that the factor is still nearly exact.
      is_solved =
          iteration == 0 && !system_.is_iterative && std::abs(length - 1) < threshold::exact_factor;
      if (!is_solved) method.turn();
      is_solved = is_solved || method.energy < threshold::inner_reduction * first;
    }
    // Rounding hides some directions from any factor, and each restart would lose them again.
    if (!is_solved && is_current && method.decrease > dot(residual, residual) / 4)
      patience_ = most_iterations;
    return {std::move(method.solution), method.decrease, !is_solved};
  }

  /// Relative to the sizes of the outputs and the unknowns.
  double size_of(const Numbers& change) const {
    const Norms norms(system_.field, system_.groups, change, nullptr);
    double size = norms.relative_to(scales_);
    for (Index k = system_.field.starts.back(); k < std::ssize(x_); ++k) {
      const double unit = system_.units[k - system_.field.starts.back()];
      if (unit > 0) size = std::max(size, std::abs(change[k]) / unit);
    }
    return size;
  }

  /// A bounded unknown is a function of a free number θ. The step is taken in the unknown's own
  /// value, short of a bound, so that one that enters linearly is found at once from any guess.
  Numbers stepped(const Numbers& from, double length, const Numbers& change) const {
    constexpr double nearest = 0.02;  // of its distance from a bound
    Numbers to = from;
    const Index first = system_.field.starts.back();
    add_multiple(-length, change.data(), to.data(), std::ssize(to));
    for (Index k = first; k < std::ssize(to); ++k) {
      const UnknownMap::Kind kind = system_.structure.maps[k - first].kind;
      if (kind == UnknownMap::free) continue;
      const double step = -length * change[k];
      // The shares of the distance from each bound that are left.
      const double shape = kind == UnknownMap::one_sided ? 0 : 1 / (1 + std::exp(-from[k]));
      const double below = std::max(1 + (1 - shape) * step, nearest),
                   above = std::max(1 - shape * step, nearest);
      to[k] = from[k] + std::log(below / above);
    }
    return to;
  }

  /// Takes the longest of that many halvings of the step that lowers the sum, and returns it.
  double advance(const Numbers& change, double before, int tries) {
    constexpr double narrow = 10;   // below this weight of the readings, the valley is narrow
    constexpr int corrections = 3;  // steps back to its floor, for as many of the longest trials
    for (double length = 1; tries-- > 0; length /= 2) {
      Numbers trial = stepped(x_, length, change);
      if (system_.linearise(trial) != nullptr) continue;
      Numbers lower = system_.residual(trial);
      // Equations that are held make a narrow, curved valley, which a good step leaves at first.
      const bool in_valley = system_.structure.has_readings() &&
                             system_.regularisation.data_weight < narrow &&
                             tries >= threshold::halvings - corrections;
      for (int more = 0; in_valley && more < corrections && dot(lower, lower) > before; ++more) {
        system_.factor();
        moved_ = infinity;
        trial = stepped(trial, 1, system_.precondition(system_.transposed(lower)));
        if (system_.linearise(trial) != nullptr) break;
        lower = system_.residual(trial);
      }
      if (!(dot(lower, lower) < before * (1 + sum_rounding))) continue;
      x_.swap(trial);
      residual.swap(lower);
      return length;
    }
    system_.linearise(x_);
    return 0;
  }

  static constexpr int most_iterations = 200;  // of conjugate gradients in a step
  static constexpr int steps_on_a_factor = 12, linear_steps = 3;  // the latter win back all digits
  // Shares of the sum of squares. A step that promises less than `slight` ends the fit, as does a
  // failed one that promises less than `stuck` times that.
  static constexpr double slight = 0.02, slight_with_readings = 1e-4, stuck = 5;
  static constexpr double invisible = 1e-6, sum_rounding = 1e-9;
  static constexpr double of_residual = 0.1;  // a smaller step is lost in the cells' own error
  static constexpr double solved = 1e-12;     // a residual that is only rounding
  static constexpr double outgrown = 4;       // times its scale, an output is equilibrated anew
  static constexpr int most_releases = 5;
  static constexpr double released =
      0.01;  // of the equations' squares: a round that eases less is the last

  System& system_;
  Numbers& x_;
  Numbers& scales_;
  int factors_ = 0;
  int patience_ = 12;   // iterations of conjugate gradients on a factor of the present Jacobian
  double moved_ = 0;    // since the last factor, in the outputs' sizes
  bool fresh_ = false;  // the factor is of the present Jacobian, and has not been used
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
