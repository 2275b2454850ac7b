// Unknowns from readings, by marching: Gauss–Newton steps within a trust region, on the
// sensitivities that a sweep carries along. The equations hold at every iterate.
#pragma once

#include <pinnjet/adaptive/fit/inference.hpp>
#include <pinnjet/adaptive/space/components.hpp>
#include <pinnjet/adaptive/stepping/sweep.hpp>

#include <algorithm>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class Shooting {
 public:
  Shooting(Course& course, SweepPlan plan)
      : course_(course),
        space_(course.evolution.space),
        plan_(std::move(plan)),
        count_(std::ssize(space_.maps)) {}

  Inferred inferred;
  Numbers is_free;       // 1 for each unknown that the readings do not determine
  double unsettled = 0;  // the relative step that was not taken, unless noise hides it
  double misfit = 0;     // of the worst readings that noise does not explain, against their size

  /// From the plan's first θ.
  Swept run() {
    constexpr int most_steps = 60;
    constexpr double widest = 1.5, of_tolerance = 0.3, hidden = 0.01;  // the last of a variance
    best_ = iterate_at(plan_.thetas[0]);
    double radius = widest;
    for (int steps = 0; best_.swept.is_whole; ++steps) {
      weigh();
      double gain = 0;
      const Numbers step = step_within(radius, gain);
      const double length = largest(step);
      unsettled = gain < hidden ? 0 : length;
      if (unsettled <
              of_tolerance * std::min(plan_.tolerance, best_.swept.local * threshold::safety) ||
          steps == most_steps)
        break;
      try {
        Iterate next = iterate_at(moved_by(step));
        if (course_.workers.is_late()) break;
        const bool is_better = next.swept.is_whole && cost(next) < cost(best_);
        radius = is_better ? std::min(2 * radius, widest) : length / 3;
        if (is_better) best_ = std::move(next);
        // The meshes of two sweeps differ, and so a step within their error cannot be judged.
        if (!is_better && length < threshold::safety * plan_.tolerance) break;
      } catch (const OutOfTime&) {
        if (interrupted()) throw;
        break;
      }
    }
    if (best_.swept.is_whole) conclude();
    return std::move(best_.swept);
  }

 private:
  struct Iterate {
    Numbers thetas, scales;  // a step of 1 changes an unknown by about its own size
    Swept swept;
    std::vector<Misfits> readings{};
    std::vector<std::vector<Numbers>> slopes{};  // of each of those, in each step
  };

  static double largest(const Numbers& v) {
    return std::abs(*std::max_element(
        v.begin(), v.end(), [](double a, double b) { return std::abs(a) < std::abs(b); }));
  }

  /// A free unknown is moved by a factor, until it has twice been asked to pass zero.
  Numbers moved_by(const Numbers& step) {
    Numbers thetas = best_.thetas;
    crossings_.resize(count_);
    for (Index k = 0; k < count_; ++k) {
      const double relative = step[k] * best_.scales[k] / thetas[k];
      crossings_[k] = relative < -1 ? crossings_[k] + 1 : 0;
      const bool by_factor = space_.maps[k].kind == UnknownMap::free && thetas[k] != 0 &&
                             relative < 0 && crossings_[k] < 8;
      thetas[k] =
          by_factor ? thetas[k] * std::exp(relative) : thetas[k] + step[k] * best_.scales[k];
    }
    return thetas;
  }

  Iterate iterate_at(Numbers thetas) {
    Iterate own{thetas, {}, {}};
    plan_.thetas = {thetas};
    for (Index k = 0; k < count_; ++k) {
      own.scales.push_back(
          space_.maps[k].kind == UnknownMap::free && thetas[k] != 0 ? std::abs(thetas[k]) : 1);
      plan_.thetas.emplace_back(thetas)[k] += threshold::sensitivity_step * own.scales[k];
    }
    SweepPlan plan = plan_;
    const double now = course_.workers.elapsed();
    plan.end = now + (plan_.end - now) / 2;
    own.swept = Sweep(course_, plan).run();
    const History zero = constant_history(course_.evolution, Numbers(space_.outputs), thetas);
    for (const LocatedTerm& term : space_.terms) {
      if (term.kind != LocatedTerm::readings) continue;
      const Matrix table = term.tabulate(term.probes);
      const auto residuals = [&](const History& history) {
        const Slabs answer{.history = {std::shared_ptr<void>(), &history}};
        return residuals_of(answer, term, term.rows, table,
                            term.unknowns_at(space_.maps, history.thetas.data()), course_.workers);
      };
      std::vector<Matrix> all;
      for (const History& history : own.swept.histories) all.push_back(residuals(history));
      all.push_back(residuals(zero));
      for (int e = 0; e < term.count; ++e) {
        if (term.weight(e) > 0) add_readings(term, table, e, all, own);
      }
    }
    return own;
  }

  /// `all` are the residuals for each θ, and then those of zero.
  void add_readings(const LocatedTerm& term, const Matrix& table, int e,
                    const std::vector<Matrix>& all, Iterate& to) const {
    const Matrix& noise = term.spec.noise;
    const Slicer& slicer = course_.evolution.slicer;
    Misfits& own = to.readings.emplace_back(
        Misfits{static_cast<int>(&term - space_.terms.data()), e, noise.size() > 0});
    std::vector<Numbers>& slopes = to.slopes.emplace_back(count_);
    for (Index i = 0; i < table.rows(); ++i) {
      if (table(i, term.rows.weight()) == 0) continue;
      const double sigma = own.is_stated ? noise(i, noise.cols() > 1 ? e : 0) : 1;
      own.residuals.push_back(all[0](i, e) / sigma);
      own.size += (std::abs(all.back()(i, e)) / sigma - own.size) / own.count();
      Numbers& place = own.places.emplace_back();
      for (int a = 0; a < slicer.dimension; ++a)
        place.push_back(table(i, a) / (a == slicer.axis
                                           ? slicer.span()
                                           : space_.bounds.width(a < slicer.axis ? a : a - 1)));
      for (Index k = 0; k < count_; ++k)
        slopes[k].push_back((all[1 + k](i, e) - all[0](i, e)) / sigma /
                            threshold::sensitivity_step);
    }
  }

  /// Gives each group of readings the noise that its residuals show, and makes the normal
  /// equations.
  void weigh() {
    constexpr double exact = 1e-13;  // of their size, the least noise that readings are given
    sigmas_.clear();
    const Index padded = round_up(count_, grain);
    normal_.reset(padded, padded);
    gradient_.assign(padded, 0);
    for (std::size_t g = 0; g < best_.readings.size(); ++g) {
      const Misfits& own = best_.readings[g];
      const double sigma = sigmas_.emplace_back(
          own.is_stated ? 1 : std::max({own.spread(), exact * own.size, threshold::least_scale}));
      for (Index k = 0; k < count_; ++k) {
        gradient_[k] += dot(best_.slopes[g][k], own.residuals) / sigma / sigma;
        for (Index l = 0; l < count_; ++l)
          normal_[k][l] += dot(best_.slopes[g][k], best_.slopes[g][l]) / sigma / sigma;
      }
    }
  }

  double cost(const Iterate& own) const {
    double sum = 0;
    for (std::size_t g = 0; g < sigmas_.size(); ++g)
      sum += own.readings[g].squares() / sigmas_[g] / sigmas_[g];
    return sum;
  }

  /// The inverse of the normal matrix, with `damping` on its diagonal and a little of that itself.
  Dense inverse(double damping) const {
    Dense own(normal_.rows(), normal_.rows());
    for (Index k = 0; k < count_; ++k) {
      std::copy_n(normal_[k], count_, own[k]);
      own[k][k] += damping + dependent * dependent * normal_[k][k];
    }
    invert(own, Numbers(own.rows()).data());
    return own;
  }

  /// `gain` is what the step should take off the cost.
  Numbers step_within(double radius, double& gain) const {
    constexpr double raise = 2;
    double damping = 0;
    for (Numbers step;;
         damping = std::max(raise * damping, dependent * largest(gradient_) / radius)) {
      step.assign(count_, 0);
      add_product(-1.0, inverse(damping).part(0, 0, count_, count_), gradient_.data(), step.data());
      gain = -dot(step.data(), gradient_.data(), count_);
      if (!(largest(step) > radius)) return step;
    }
  }

  PINNJET_COLD void conclude() {
    weigh();
    const Dense hat = inverse(0);
    for (std::size_t g = 0; g < best_.readings.size(); ++g) {
      for (Index k = 0; k < count_ * count_; ++k)
        best_.readings[g].freedom += hat[k / count_][k % count_] *
                                     dot(best_.slopes[g][k / count_], best_.slopes[g][k % count_]) /
                                     sigmas_[g] / sigmas_[g];
    }
    weigh();
    inferred.regularisation.noise.assign(space_.equations(), 0);
    double widening = 1;
    for (std::size_t g = 0; g < best_.readings.size(); ++g) {
      const Misfits& own = best_.readings[g];
      inferred.regularisation.noise[space_.terms[own.term].first_equation + own.equation] =
          sigmas_[g];
      widening = std::max(widening, own.widening());
      const double excess =
          own.has_noise()
              ? own.excess(std::max(threshold::slight_misfit, threshold::safety * plan_.tolerance))
              : infinity;
      if (excess > inferred.excess)
        std::tie(inferred.excess, inferred.unexplained) = std::pair(excess, own.term);
      if (excess > 0 && own.has_noise()) misfit = std::max(misfit, own.spread() / own.size);
    }
    const Dense spread = inverse(0);
    for (Index k = 0; k < count_; ++k)
      is_free.push_back(
          normal_[k][k] == 0 || spread[k][k] * normal_[k][k] > 1 / dependent / dependent / 10 ? 1
                                                                                              : 0);
    const auto slope = [&](Index k) {
      return space_.maps[k](best_.thetas[k]).second * best_.scales[k] * widening;
    };
    for (Index k = 0; k < count_ * count_; ++k) {
      const bool is_unknown = inferred.excess == infinity && k / count_ == k % count_;
      inferred.posterior.covariance.push_back(
          is_unknown ? infinity
                     : spread[k / count_][k % count_] * slope(k / count_) * slope(k % count_));
    }
    std::vector<Matrix> values;
    for (const History& history : best_.swept.histories)
      values.push_back(history.at(best_.swept.probes, course_.workers));
    for (int j = 0; j < course_.evolution.outputs; ++j) {
      double sum = 0;
      for (Index k = 0; k < count_ * count_ && largest(is_free) == 0; ++k) {
        for (Index i = 0; i < values[0].rows(); ++i)
          sum += best_.swept.shares[i] * spread[k / count_][k % count_] *
                 (values[1 + k / count_](i, j) - values[0](i, j)) *
                 (values[1 + k % count_](i, j) - values[0](i, j));
      }
      inferred.posterior.outputs.push_back(widening * std::sqrt(std::max(sum, 0.0)) /
                                           threshold::sensitivity_step);
    }
  }

  /// Of its length: a sensitivity that the others repeat to within this is not told apart from
  /// them.
  static constexpr double dependent = 10 * threshold::sensitivity_step;

  Course& course_;
  const Structure& space_;
  SweepPlan plan_;
  Index count_;
  Iterate best_;
  Numbers sigmas_, gradient_;
  Dense normal_;
  std::vector<int> crossings_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
