// The error of a pass, from a second fit on the same cells with two modes fewer and other nodes.
// In a march the second fit starts from its own last slab, so their distance accumulates in time.
#pragma once

#include <pinnjet/adaptive/fit/inference.hpp>
#include <pinnjet/adaptive/fit/softest.hpp>

#include <string>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// What a pass has found out about its own error, over all its slabs.
class ErrorEstimate {
 public:
  explicit ErrorEstimate(const Structure& structure)
      : is_free(structure.outputs + structure.maps.size()),
        structure_(&structure),
        sizes_(structure.outputs),
        differences_(structure.outputs),
        natural_(structure.outputs),
        peaks_(structure.outputs) {}

  std::vector<bool> is_free;   // for each output and unknown: the problem does not determine it
  std::string term;            // that has the largest residual
  Bounds place;                // and where
  double roughest = 0;         // the largest error indicator of an accepted fit
  double last_distance = 0;    // between the fits of the last slab, relative to its sizes
  Numbers unknown_references;  // what each unknown's error is relative to
  bool converged = true;
  bool has_grown = false;  // early errors have grown, and more modes may not have shrunk those

  /// The root mean square of the equilibrated residual.
  double misfit() const { return std::sqrt(squares_[0]); }
  double size(int output) const { return sizes_.rms(output); }
  double variation(int output) const { return sizes_.variation(output); }

  /// Adds one slab: fits it again with fewer modes, from `slab_start`, and sums both residuals and
  /// the distance between the fits. Returns the second fit's field, and frees `fit.system`.
  std::shared_ptr<PiecewiseField> add(const Setting& setting, Fit& fit, SlabStart slab_start,
                                      bool check_uniqueness) {
    const auto booking = setting.workers.book(Activity::estimate);
    const PiecewiseField& field = *fit.field;
    const Regularisation regularisation = fit.system->regularisation;
    is_open_ = regularisation.is_open;
    height_ = 0;
    for (std::size_t j = 0; j < peaks_.size(); ++j) {
      peaks_[j] = std::max(peaks_[j], fit.scales[j]);
      height_ = std::max(height_, fit.scales[j] / peaks_[j]);
    }
    add_residual(fit, 0);
    add_sizes(fit);
    const bool is_probed = check_uniqueness || structure_->time < 0;
    const Softest softest = is_probed ? softest_change(fit) : Softest{};
    unsettled_ = std::max(unsettled_, settle(fit, softest));
    const Numbers units = fit.system->units;
    const bool was_iterative = fit.system->is_iterative;
    std::vector<Rows> groups = std::move(fit.system->groups);
    fit.system.reset();

    Refiner second(setting, 0);
    second.scales = fit.scales;
    second.regularisation = regularisation;
    second.may_iterate = was_iterative;
    second.slab_start = std::move(slab_start);
    Fit other{std::make_shared<PiecewiseField>(in_basis(field, setting.lesser))};
    second.fit(other, false);
    converged = converged && fit.converged && other.not_finite == nullptr;
    if (other.not_finite != nullptr) return other.field;
    add_residual(other, 1);
    const Softest other_softest = is_probed ? softest_change(other) : Softest{};
    settle(other, other_softest);
    Numbers difference = fit.field->second = in_basis(*other.field, setting.basis).weights;
    add_multiple(-1, field.weights.data(), difference.data(), std::ssize(difference));
    const Norms own(field, groups, difference, &structure_->bounds);
    last_distance = own.relative_to(fit.scales);
    differences_ += own;
    for (std::size_t k = 0; k < units.size(); ++k) {
      const auto [value, slope] = structure_->maps[k](field.thetas()[k]);
      const double natural = std::abs(slope) * units[k];
      unknown_references.push_back(
          std::abs(value) > threshold::zero_output * natural ? std::abs(value) : natural);
      unknown_differences_.push_back(std::abs(slope * difference[field.starts.back() + k]));
      if (units[k] == 0) is_free[structure_->outputs + k] = true;
    }
    if (check_uniqueness) judge(softest, other_softest);
    // Any mixture of the functions of a repeated level is an answer, so only the level is judged.
    const auto level = is_free.begin() + structure_->outputs;
    if (structure_->is_eigenproblem && !*level &&
        std::find(is_free.begin(), level, true) != level) {
      std::fill(is_free.begin(), level, false);
      differences_ = Norms(structure_->outputs);
    }
    return other.field;
  }

  /// What an output's error is relative to. One that is zero but for rounding takes the size at
  /// which it would matter.
  double reference(int output) const {
    return size(output) > threshold::zero_output * natural_[output] ? size(output)
                                                                    : natural_[output];
  }

  /// The relative error of the worst output that the problem determines.
  ///
  /// The distance between the fits is about the error of the lesser one. If two more modes shrink
  /// the residual by ρ, and so would each further two, the error of the other is ρ/(1 − ρ) of that.
  double error() const {
    if (!converged) return infinity;
    const double rho = squares_[1] > 0
                           ? std::clamp(std::sqrt(squares_[0] / squares_[1]),
                                        threshold::least_contraction, threshold::most_contraction)
                           : 0.5;
    // Where readings fix whole functions, most of the residual is theirs, and no modes shrink it.
    const double factor = std::clamp(threshold::safety * rho / (1 - rho), has_grown ? 1.0 : 0.0,
                                     is_open_ ? 1 : infinity);
    double worst = std::max({threshold::of_misfit * misfit(), threshold::safety * defect_,
                             threshold::last_digit / 2 * amplification_, structure_->rounding()});
    const auto end = is_free.begin() + structure_->outputs;
    if (std::find(is_free.begin(), end, true) == end) worst = std::max(worst, unsettled_);
    const bool any_determined = std::find(is_free.begin(), end, false) != end;
    for (int j = 0; j < structure_->outputs; ++j) {
      if ((is_free[j] && any_determined) || differences_.rms(j) == 0) continue;
      worst = std::max(worst, factor * differences_.rms(j) / reference(j));
    }
    for (std::size_t k = 0; k < unknown_differences_.size(); ++k) {
      if (is_free[structure_->outputs + k]) continue;
      worst = std::max(worst, factor * unknown_differences_[k] / unknown_references[k]);
    }
    return worst;
  }

 private:
  /// The outputs' norms, and what the fit fails to conserve.
  void add_sizes(const Fit& fit) {
    const Norms own(*fit.field, fit.system->groups, fit.field->weights, &structure_->bounds);
    Numbers sizes;
    for (int j = 0; j < structure_->outputs; ++j) sizes.push_back(own.variation(j));
    sizes_ += own;
    const Balances balances(*fit.field, fit.system->groups);
    defect_ += height_ * fit.field->bounds().share_of(structure_->bounds) *
               (balances.defect(fit.scales) + fit.system->lost_flux(fit.residual));
    for (int j = 0; j < structure_->outputs; ++j)
      natural_[j] = std::max(natural_[j], balances.natural(j, sizes));
  }

  /// Sums the squared residual of fit 0 or 1. Fit 0 also gives `term` and `place`.
  void add_residual(const Fit& fit, int which) {
    const auto note = [&](double squares, const LocatedTerm* culprit, const Bounds& where) {
      squares *= height_ * height_;
      squares_[which] += squares;
      if (which > 0 || squares <= largest_ || culprit == nullptr) return;
      largest_ = squares;
      term = culprit->spec.name;
      place = where;
    };
    for (int k = 0; k < fit.field->size(); ++k) {
      const Bounds& tile = fit.field->cells[k].tile.bounds;
      note(tile.share_of(structure_->bounds) * std::pow(fit.indicators[k].whole, 2),
           fit.indicators[k].term, tile);
    }
    for (const auto& [culprit, misfit] : fit.system->integral_misfits(fit.residual)) {
      note(misfit * misfit, culprit, culprit->bounds);
    }
  }

  /// Sets `is_free`. The softest change of a unique solution is a property of the equations, and
  /// the same for both fits. Otherwise more modes come closer to a change that costs nothing.
  void judge(const Softest& more, const Softest& fewer) {
    constexpr double stiff = 100;  // the most amplification of a well-posed problem in one cell
    constexpr double steady = 3;   // a growth that the other nodes alone may cause
    const double growth = more.amplification / fewer.amplification;
    if (!more.is_free && (more.amplification < stiff || growth < steady)) {
      amplification_ = std::max(amplification_, more.amplification);
      return;
    }
    for (std::size_t j = 0; j < is_free.size(); ++j)
      is_free[j] = is_free[j] || more.shares[j] > threshold::free_share;
  }

  const Structure* structure_;
  Norms sizes_, differences_;
  Numbers natural_, peaks_, unknown_differences_;
  double height_ = 1;  // this slab's scale over the peak's, to put all residuals in one unit
  std::array<double, 2> squares_{};  // of the residuals of both fits
  double largest_ = 0, defect_ = 0;  // the worst cell's squares, and what is not conserved
  double unsettled_ = 0;             // see `settle`
  bool is_open_ = false;             // see `Regularisation`
  double amplification_ = 1;         // of rounding
};

/// One whole answer, and what is known of it.
struct Pass {
  Slabs slabs;
  ErrorEstimate estimate;
  bool is_estimated = false;
  bool is_hurried = false;   // time kept it from its tolerance
  double bytes_refused = 0;  // that a finer system would have needed
  const LocatedTerm* not_finite = nullptr;
  std::optional<Inferred> inferred{};
  std::optional<double> stuck_at{};  // the time beyond which a march found no solution
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
