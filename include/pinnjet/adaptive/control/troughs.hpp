// The control of a march through a trough.
//
// An error that is slight beside an output's peak may be all of it later, and grow back with it.
// So an output is resolved against its present size, for as long as the two fits agree on it.
#pragma once

#include <pinnjet/adaptive/control/growth.hpp>
#include <pinnjet/adaptive/fit/refiner.hpp>

#include <algorithm>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class Troughs {
 public:
  explicit Troughs(const Structure& structure)
      : structure_(structure), peaks_(structure.outputs), distances_(structure.outputs) {}

  /// The factor on a slab's length that would let it resolve growth; 1 if it does.
  double shrinkage(const Fit& fit) {
    constexpr double leeway = 1.5, sharpest = 0.05;  // since the rate is only known roughly
    if (unseen_growth_ > all_digits) return 1;
    growth_ = growth_over(structure_, *fit.field, fit.system->groups, fit.scales);
    return growth_ > leeway * growth_in_slab ? std::max(growth_in_slab / growth_, sharpest) : 1;
  }

  /// Compares the two fits of a slab from `from` to `to`. Lowers the refiner's floor under each
  /// output that they agree on, and returns the most that the next slab's length may grow by.
  double follow(const PiecewiseField& first, const PiecewiseField& second, double from, double to,
                Refiner& refiner) {
    const std::vector<Place> points = places(first, from, to);
    const Matrix a = values_at(first, points), b = values_at(second, points);
    const Index half = a.rows() / 2;
    double steepest = growth_ / growth_in_slab;
    bool has_grown = false;
    for (int j = 0; j < structure_.outputs; ++j) {
      double early = 0, late = 0, distance = 0;
      for (Index i = 0; i < half; ++i) {
        early += std::pow(a(i, j), 2) / static_cast<double>(half);
        late += std::pow(a(half + i, j), 2) / static_cast<double>(half);
        distance += std::pow(a(half + i, j) - b(half + i, j), 2) / static_cast<double>(half);
      }
      early = std::sqrt(early), late = std::sqrt(late), distance = std::sqrt(distance);
      has_grown = has_grown || late > std::exp(growth_ / 2) * early ||
                  distance > std::exp(growth_ / 2) * std::exchange(distances_[j], distance);
      const double scale = refiner.scales[j];
      peaks_[j] = std::max(peaks_[j], scale);
      const double deepest =
          (structure_.dimension == 1 ? deepest_in_time : deepest_in_space) * peaks_[j];
      const bool is_followed =
          late > agreement * distance && late > deepest && !structure_.drifts(j);
      const double least = std::max(of_distance * distance, rounding * late) / refiner.tolerance;
      refiner.floors[j] = is_followed ? std::min(std::max(least, deepest), scale) : scale;
      if (is_followed && early > late)
        steepest = std::max(steepest, std::log(early / late) / decay_in_slab);
    }
    seen_growth_ += has_grown ? growth_ : 0;
    // Diffusion may undo the growth that a reaction promises, and then nothing comes of it.
    unseen_growth_ = has_grown ? 0 : unseen_growth_ + (growth_ > growth_in_slab / 2 ? growth_ : 0);
    if (unseen_growth_ > all_digits) growth_ = 0;
    return 1 / std::max(steepest, tiny);
  }

  /// Whether the error may be mostly that of one early slab, or of rounding there.
  bool has_grown() const { return seen_growth_ > growth_in_slab; }

 private:
  // As natural logarithms of factors.
  static constexpr double growth_in_slab = 8;  // which the modes still resolve
  static constexpr double decay_in_slab = 4;   // by which an error at the start exceeds the end's
  static constexpr double all_digits = 60;     // so much growth would have shown, even of rounding

  static constexpr double agreement = 30;      // times the fits' distance, an output is no noise
  static constexpr double of_distance = 1e-3;  // new errors need be no less than this of old ones
  // Of its peak. In space, the rounding of one place spreads to the others.
  static constexpr double deepest_in_time = 1e-100, deepest_in_space = 1e-20;
  static constexpr double rounding = 1e-13;

  /// Random points in the first eighth of a slab, and then their mirror images in its last.
  std::vector<Place> places(const PiecewiseField& slab, double from, double to) const {
    constexpr int at_least = 8;
    std::vector<Place> points;
    for (const bool is_late : {false, true}) {
      Random random;
      for (const Cell& cell : slab.cells) {
        for (int n = 0; cell.is_live() && n * slab.size() < at_least * structure_.dimension; ++n) {
          Place x{};
          for (int a = 0; a < structure_.dimension; ++a)
            x[a] = cell.frame.at(a, random.uniform(-1, 1));
          const double along = random.uniform(0, 0.125);
          bool is_inside = !cell.is_cut();
          for (int j = 0; j < structure_.outputs && !is_inside; ++j)
            is_inside = structure_.holds(j, x);
          x[structure_.time] = from + (to - from) * (is_late ? 1 - along : along);
          if (is_inside) points.push_back(x);
        }
      }
    }
    return points;
  }

  const Structure& structure_;
  Numbers peaks_, distances_;
  double growth_ = 0, seen_growth_ = 0, unseen_growth_ = 0;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
