// The levels of a pencil in rising order, by moving its shift up through them.
//
// Seen from a shift far below, the levels crowd together, and Arnoldi's method finds the distance
// to the lowest only to a few percent. That is enough to move most of the way there without passing
// any. Levels that converge are locked, and the shift goes on to the next.
#pragma once

#include <pinnjet/adaptive/algebra/arnoldi.hpp>
#include <pinnjet/adaptive/eigenvalues/pencil.hpp>

#include <algorithm>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

struct Eigenpair {
  double level;
  Numbers vector;   // with a mean square of 1
  double distance;  // from the shift that found it
};

class Slicing {
 public:
  /// Levels that differ by less than `accuracy` times their distance count as one repeated level.
  Slicing(Pencil& pencil, double accuracy)
      : pencil_(pencil),
        accuracy_(accuracy),
        mass_([&pencil](const Numbers& v) { return pencil.mass(v); }),
        locked_(mass_) {}

  /// At least `count`, and all that crowd on the last of those; fewer if there are no more.
  std::vector<Eigenpair> lowest(double floor, int count) {
    pencil_.shift_to(floor);
    for (int idle = 0; idle < most_shifts; ++idle) {
      const double shift = pencil_.shift();
      Arnoldi arnoldi = begin();
      std::vector<RitzPair> pairs;
      double next = shift;
      for (int steps = 0; steps < most_steps; steps += stride) {
        pairs = arnoldi.advance(stride);
        if (pairs.empty()) return finish();
        if (pairs[0].residual <= converged()) break;
        if (steps == 0) continue;
        next = pencil_.level_of(arnoldi.vector_of(pairs[0]), pairs[0].value / approach);
        if (has_all_below(next, count)) break;
      }
      if (const RitzPair& last = pairs.back();
          last.value < -outstanding * std::abs(pairs[0].value) && last.residual < trusted) {
        const double below = pencil_.level_of(arnoldi.vector_of(last), last.value);
        if (pencil_.allows(below - crowded * (shift - below))) {
          move_to(pencil_.allowed(2 * below - shift, below));
          continue;
        }
      }
      if (pairs[0].value <= 0) break;
      if (pairs[0].residual <= converged()) {
        next = pencil_.level_of(arnoldi.vector_of(pairs[0]), pairs[0].value);
      }
      if (has_all_below(next, count) || !pencil_.allows(next)) break;
      if (pairs[0].residual > converged()) move_to(next);
      for (const RitzPair& pair : pairs) {
        if (pair.residual > converged() || pair.value <= 0) break;
        lock(arnoldi.vector_of(pair), pair.value);
        idle = 0;
      }
    }
    return finish();
  }

  /// The nearest to the shift on either side, and any others that converge with it.
  std::vector<Eigenpair> nearest(double shift) {
    pencil_.shift_to(shift);
    for (int shifts = 0; shifts < most_shifts && levels_.empty(); ++shifts) {
      Arnoldi arnoldi = begin();
      std::vector<RitzPair> pairs;
      for (int steps = 0; steps < most_steps; steps += stride) {
        pairs = arnoldi.advance(stride);
        if (pairs.empty()) return finish();
        std::erase_if(pairs, [&](const RitzPair& pair) {
          return !pencil_.allows(pencil_.shift() + 1 / pair.value);
        });
        if (pairs.empty()) continue;
        if (-pairs.back().value > pairs[0].value) std::reverse(pairs.begin(), pairs.end());
        if (pairs[0].residual <= converged()) break;
      }
      if (pairs.empty()) break;
      if (pairs[0].residual > converged()) {
        const double next =
            pencil_.level_of(arnoldi.vector_of(pairs[0]), pairs[0].value / approach);
        move_to(pencil_.allowed(next, pencil_.shift()));
        continue;
      }
      for (const RitzPair& pair : pairs) {
        if (pair.residual <= converged()) lock(arnoldi.vector_of(pair), pair.value);
      }
    }
    return finish();
  }

 private:
  static constexpr int stride = 10;        // steps between looks at the Ritz values
  static constexpr int most_steps = 40;    // beyond which a new factor is cheaper
  static constexpr int most_shifts = 60;   // without a level; together they cross 40 decades
  static constexpr double approach = 0.8;  // of the way; 20 steps leave an error far below the rest
  static constexpr double trusted = 0.01;  // a residual at which a Ritz value shows a level
  static constexpr double outstanding = 0.1;  // of the largest; coarse cells make smaller ones up
  static constexpr double crowded = 1e-3;     // a relative gap that one run may fail to split

  /// A Ritz vector must be much better than the cells, or its error would pass for theirs.
  double converged() const { return std::max(better * accuracy_, rounding); }
  static constexpr double better = 1e-2, rounding = 1e-11;

  Arnoldi begin() {
    return {[this](const Numbers& v) { return pencil_.apply(v); }, locked_, pencil_.noise(random_)};
  }

  void lock(const Numbers& v, double value) {
    const Index before = locked_.size();
    locked_.extend(v);
    if (locked_.size() == before) return;
    const double level = pencil_.level_of(v, value);
    levels_.insert(std::upper_bound(levels_.begin(), levels_.end(), level), level);
  }

  /// Whether `count` levels are locked well below `next`, where the others begin.
  bool has_all_below(double next, int count) const {
    return std::ssize(levels_) >= count &&
           levels_[count - 1] < next - crowded * std::abs(next - pencil_.shift());
  }

  void move_to(double shift) {
    extract();
    pencil_.shift_to(shift);
  }

  /// The locked vectors span the eigenvectors, but are not those unless T is symmetric, and may mix
  /// close levels. Rayleigh and Ritz's method finds those that were locked at this shift.
  void extract() {
    constexpr int corrections = 2;  // each gains as many digits as the first solve has
    const Index all = locked_.size(), old = extracted_;
    if (std::exchange(extracted_, all) == all) return;
    std::vector<Numbers> images, columns(all, Numbers(all));
    for (Index j = 0; j < all; ++j) {
      images.push_back(pencil_.apply(locked_[j], corrections));
      for (Index i = 0; i < all; ++i) columns[j][i] = locked_.part(i, images[j]);
    }
    std::vector<RitzPair> pairs = eigenpairs(columns);
    const auto novelty = [&](const RitzPair& pair) {
      return dot(&pair.coordinates[old], &pair.coordinates[old], all - old);
    };
    while (std::ssize(pairs) > all - old) {
      pairs.erase(std::min_element(pairs.begin(), pairs.end(), [&](const auto& a, const auto& b) {
        return novelty(a) < novelty(b);
      }));
    }
    Subspace repeated(mass_);  // the functions of one level are made orthogonal
    for (std::size_t k = 0; k < pairs.size(); ++k) {
      const RitzPair& pair = pairs[k];
      if (k > 0 && pairs[k - 1].value - pair.value > accuracy_ * std::abs(pair.value))
        repeated = Subspace(mass_);
      Numbers v(images[0].size());
      for (Index i = 0; i < all; ++i)
        add_multiple(pair.coordinates[i], images[i].data(), v.data(), std::ssize(v));
      const double level = pencil_.level_of(v, pair.value);
      const Index before = repeated.size();
      repeated.extend(std::move(v));
      if (repeated.size() > before && pencil_.allows(level))
        found_.push_back({level, repeated[before], std::abs(level - pencil_.shift())});
    }
  }

  std::vector<Eigenpair> finish() {
    extract();
    std::stable_sort(found_.begin(), found_.end(),
                     [](const Eigenpair& a, const Eigenpair& b) { return a.level < b.level; });
    return std::move(found_);
  }

  Pencil& pencil_;
  double accuracy_;
  LinearMap mass_;
  Subspace locked_;
  Numbers levels_;  // of those, in rising order
  Index extracted_ = 0;
  std::vector<Eigenpair> found_;
  Random random_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
