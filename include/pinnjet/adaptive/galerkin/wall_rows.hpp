// What the conditions at a point of a wall ask for.
//
// Each row fixes a combination of the outputs, or one of their normal fluxes. Together they give
// the gap, by which the outputs exceed what is fixed, and the excess, by which the element's own
// flux does. A law's flux that no row speaks of is the sum of the flux conditions there, and so
// zero on a bare wall.
#pragma once

#include <pinnjet/adaptive/galerkin/point_forms.hpp>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class WallRows {
 public:
  /// For each output: its value, and then its slopes in each output's first partials.
  SparseArrays gaps, excesses;
  double bare = 0;  // the measure of the walls on which a strong form has lacked a condition

  Index entry(int i, int j, int t) const { return i * width_ + 1 + j * first_partials + t; }
  Index entry(int i) const { return i * width_; }

  /// `conditions` are the rows of the face's terms on the batch from `first` on.
  void take(const Face& face, Index first, LocalState& state, const Normals& normals,
            const NormalParts& parts, std::span<const TermSlopes> conditions) {
    n_ = state.n;
    in_march_ = state.formulation().structure.is_instant;
    width_ = 1 + n_ * first_partials;
    for (SparseArrays* all : {&gaps, &excesses, &natural_}) all->reset(n_ * width_);
    find_natural(face, state, normals, conditions);
    for (Index p = 0; p < state.modes.count; ++p) {
      rows_.clear();
      pivots_.clear();
      const Place& x = face.rule.points[first + p];
      for (const bool of_values : {true, false}) {
        for (std::size_t k = 0; k < conditions.size(); ++k) {
          const LocatedTerm& term = *face.conditions[k].term;
          if (term.spec.form == Form::wall_flux ||
              face.condition_tables[k](first + p, term.rows.weight()) == 0)
            continue;
          for (int e = 0; e < term.count; ++e) {
            if (term.weight(e) == 0 ||
                add_condition(conditions[k], e, p, of_values, state.d, normals, parts))
              continue;
            throw Unsuitable{
                text(term.spec.who(), " is one condition too many at ", place_text(x, state.d))};
          }
        }
      }
      complete(face, state, parts, p, x);
      for (int k = 0; k < n_; ++k) {
        for (Index c = 0; c < 2 * width_; ++c) {
          if (const double own = row(k)[n_ + c]; own != 0)
            (c < width_ ? gaps : excesses).edit(entry(pivots_[k]) + c % width_)[p] = own;
        }
      }
    }
  }

 private:
  static constexpr double dependent = 1e-8;  // what is left of a row of length 1

  /// A row is its combination, then what that makes of the gap, and then of the excess.
  Index stride() const { return n_ + 2 * width_; }
  double* row(int k) { return &rows_[k * stride()]; }
  double* fresh_row() {
    rows_.resize(pivots_.size() * stride());
    rows_.resize(rows_.size() + stride());
    return row(static_cast<int>(pivots_.size()));
  }

  /// The element's own flux, less that of the flux conditions.
  void find_natural(const Face& face, const LocalState& state, const Normals& normals,
                    std::span<const TermSlopes> conditions) {
    const Index count = state.modes.padded;
    for (int i = 0; i < n_; ++i) {
      for (int a = 0; a < state.d && state.is_law(i); ++a) {
        natural_.add(entry(i), 1, state.row(i, a), normals[a], count);
        for (int k = 0; k < n_ * first_partials; ++k)
          natural_.add(entry(i) + 1 + k, 1,
                       state.slope(i, a, k / first_partials, k % first_partials), normals[a],
                       count);
      }
    }
    for (std::size_t c = 0; c < conditions.size(); ++c) {
      const LocatedTerm& term = *face.conditions[c].term;
      for (int e = 0; e < term.count && term.spec.form == Form::wall_flux; ++e) {
        add_multiple(-1, conditions[c].values(e), natural_.edit(entry(term.outputs[e])), count);
        for (int k = 0; k < n_ * first_partials; ++k) {
          if (conditions[c].has_slopes(e, k / first_partials, k % first_partials))
            add_multiple(-1, conditions[c].slopes(e, k / first_partials, k % first_partials),
                         natural_.edit(entry(term.outputs[e]) + 1 + k), count);
        }
      }
    }
  }

  /// Adds a row if it is of the kind that is asked for. Returns false if the others repeat it.
  bool add_condition(const TermSlopes& rows, int e, Index p, bool of_values, int d,
                     const Normals& normals, const NormalParts& parts) {
    double* const own = fresh_row();
    double* const misfit = own + n_ + (of_values ? 0 : width_);
    bool has_values = false, has_gradient = false;
    misfit[0] = rows.values(e)[p];
    for (int k = 0; k < n_ * first_partials; ++k) {
      misfit[1 + k] = rows.slopes(e, k / first_partials, k % first_partials)[p];
      if (misfit[1 + k] != 0) (k % first_partials == 0 ? has_values : has_gradient) = true;
    }
    if (of_values ? has_gradient || !has_values : !has_gradient) return true;
    for (int j = 0; j < n_; ++j) {
      own[j] = misfit[1 + j * first_partials] * (of_values ? 1 : 0);
      for (int b = 0; b < d; ++b)
        own[j] -= misfit[2 + j * first_partials + b] * normals.components.at(b, p);
    }
    if (!of_values) divide_by_diffusion(own, parts, p);
    // Where nothing diffuses, as ahead of a front, a condition on the gradient has no flux to set.

    return (in_march_ && !of_values && !std::isnormal(length_of(own))) || eliminate_last();
  }

  /// t ← t A⁻¹, for the diffusion A across the wall. An output that has none is left as it is.
  void divide_by_diffusion(double* t, const NormalParts& parts, Index p) {
    small_.resize(Index{n_} * n_);
    for (int k = 0; k < n_ * n_; ++k) small_[k] = parts.across(k % n_, k / n_, p);
    for (int k = 0; k < n_; ++k) {
      // An equation may have the diffusion of another output alone, as Schrödinger's do.
      for (int j = k + 1; j < n_ && small_[k * n_ + k] == 0; ++j) {
        if (small_[j * n_ + k] == 0) continue;
        std::swap_ranges(&small_[Index{k} * n_], &small_[Index{k} * n_] + n_,
                         &small_[Index{j} * n_]);
        std::swap(t[k], t[j]);
      }
      const double pivot = small_[k * n_ + k];
      for (int j = 0; j < n_ && pivot != 0; ++j) {
        if (j == k) continue;
        const double factor = small_[j * n_ + k] / pivot;
        add_multiple(-factor, &small_[Index{k} * n_], &small_[Index{j} * n_], n_);
        t[j] -= factor * t[k];
      }
    }
    for (int k = 0; k < n_; ++k) t[k] = small_[k * n_ + k] != 0 ? t[k] / small_[k * n_ + k] : 0;
  }

  /// Of a row's combination, whose square would overflow where next to nothing diffuses.
  double length_of(const double* own) const {
    double sum = 0;
    for (int j = 0; j < n_; ++j) sum += std::abs(own[j]);
    return sum;
  }

  /// One step of Gauss and Jordan, with the last row. Returns whether that was independent.
  bool eliminate_last() {
    const int count = static_cast<int>(pivots_.size());
    double* const own = row(count);
    const double before = length_of(own);
    for (int k = 0; k < count; ++k) add_multiple(-own[pivots_[k]], row(k), own, stride());
    const int pivot = static_cast<int>(
        std::max_element(own, own + n_,
                         [](double a, double b) { return std::abs(a) < std::abs(b); }) -
        own);
    if (!(std::abs(own[pivot]) > dependent * before)) return false;
    const double inverse = 1 / own[pivot];
    for (Index c = 0; c < stride(); ++c) own[c] *= inverse;
    for (int k = 0; k < count; ++k) add_multiple(-row(k)[pivot], own, row(k), stride());
    pivots_.push_back(pivot);
    return true;
  }

  bool is_given(int i) const {
    return std::find(pivots_.begin(), pivots_.end(), i) != pivots_.end();
  }

  /// A multiplier's value stands for a condition on what it pushes across the wall, as the pressure
  /// at an outlet does. The outputs there keep their own flux.
  bool is_outlet(const LocalState& state, const NormalParts& parts, Index p) const {
    for (const int m : pivots_) {
      for (int i = 0; i < n_ && state.material->sources[m].is_multiplier; ++i) {
        if (!is_given(i) && parts.speeds(i, m) != nullptr && parts.speeds(i, m)[p] != 0)
          return true;
      }
    }
    return false;
  }

  /// Adds a row for each direction that the others leave free.
  void complete(const Face& face, const LocalState& state, const NormalParts& parts, Index p,
                const Place& x) {
    const int given = static_cast<int>(pivots_.size());
    small_.clear();
    for (int i = 0; i < n_; ++i) {
      if (is_given(i)) continue;
      const bool needs_one = parts.across(i, i, p) != 0 ||
                             (parts.speed(i, p) < 0 && state.element->dissipation.empty());
      if (!state.is_law(i) && !face.is_pin && needs_one && !is_outlet(state, parts, p))
        bare += face.rule.weights[&x - face.rule.points.data()];
      small_.resize(small_.size() + n_);
      double* const direction = &small_[small_.size() - n_];
      direction[i] = 1;
      for (int k = 0; k < given; ++k) direction[pivots_[k]] = -row(k)[i];
    }
    for (std::size_t first = 0; first < small_.size(); first += n_) {
      double* const own = fresh_row();
      for (int i = 0; i < n_; ++i) {
        own[i] = small_[first + i];
        // What is only carried leaves as it arrives, or as the other outputs' conditions say.
        const bool follows = state.material->sources[i].is_multiplier ||
                             (given > 0 && !state.element->dissipation.empty());
        const bool leaves = parts.across(i, i, p) == 0 && (parts.speed(i, p) > 0 || follows);
        for (Index c = 0; c < width_ && own[i] != 0 && !leaves; ++c)
          own[n_ + width_ + c] += own[i] * natural_.at(entry(i) + c, p);
      }
      eliminate_last();
    }
  }

  int n_ = 0;
  bool in_march_ = false;
  Index width_ = 0;
  SparseArrays natural_;
  Numbers rows_, small_;
  std::vector<int> pivots_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
