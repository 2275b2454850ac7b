// How much finer than its tolerance a slab must be, because small disturbances grow.
//
// Near an unstable rest the disturbance is all that matters. Sweeps whose tolerance is above it all
// lose it, and so agree on a wrong answer.
#pragma once

#include <pinnjet/adaptive/stepping/stage_system.hpp>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// The fastest rate at which a disturbance grows in a wide part of the domain. In a smaller part it
/// escapes before it grows.
inline double growth_rate(const StageSystem& system) {
  constexpr double wide = 0.1;  // of the domain
  std::vector<std::pair<double, double>> rates;
  for (std::size_t k = 0; k < system.inertia.size(); ++k)
    rates.emplace_back(system.inertia[k].growth(), system.mesh.elements[k].volume);
  std::sort(rates.begin(), rates.end());
  double growth = tiny;
  for (double volume = 0; !rates.empty() && volume < wide * system.volume; rates.pop_back()) {
    growth = rates.back().first + tiny;
    volume += rates.back().second;
  }
  return growth;
}

class Instability {
 public:
  /// `before` is the last sweep's answer, or null, and `known` its outputs' sizes over the span.
  Instability(const Evolution& evolution, const Radau& radau, Workers& workers,
              const History* before, Numbers known)
      : evolution_(evolution),
        radau_(radau),
        workers_(workers),
        before_(before),
        known_(std::move(known)) {}

  /// Lowers the units of a slab that starts `now` and has these stages and sizes, to no less than
  /// the share `least`. Diffusion may undo the growth that the reactions promise, so that is only a
  /// bound.
  Numbers tightened(Numbers units, const StageSystem& system, const Numbers& stages,
                    const Numbers& sizes, double now, double least) {
    const double rate = growth_rate(system);
    least = std::max(least, harmless * std::exp(-rate * std::abs(evolution_.goal - now)));
    if (least >= 1) return units;
    if (before_ != nullptr && rises_.empty()) find_rises(system.mesh, rate);
    const auto ahead = std::partition_point(rises_.begin(), rises_.end(), [&](const Rise& rise) {
      return evolution_.direction() * (rise.end - now) <= 0;
    });
    const double uneven = unevenness(system, stages, sizes);
    for (std::size_t j = 0; j < units.size(); ++j) {
      // An output that grows from nothing has a unit that is small already.
      const double seed =
          ahead != rises_.end() ? std::exp(-ahead->logarithm) * known_[j] / units[j] : 1;
      units[j] *= std::clamp(harmless * std::min(uneven, seed), least, 1.0);
    }
    return units;
  }

 private:
  static constexpr double harmless = 30;  // a growth that the distance between two sweeps shows

  /// The most that the solution speeds up, in or after the last sweep's slab with that end.
  struct Rise {
    double end, logarithm;
  };

  /// How far the stages stray from a uniform rest: the largest of the outputs' standard deviations
  /// over the slab, each against its size.
  double unevenness(const StageSystem& system, const Numbers& stages, const Numbers& sizes) const {
    const Layout& layout = system.mesh.layout;
    const auto mean_of = [&](const auto& on_element) {
      double sum = 0;
      for (int r = 0; r < radau_.stages; ++r) {
        for (int k = 0; k < layout.blocks(); ++k)
          sum += radau_.weights[r] * system.mesh.elements[k].volume *
                 on_element(&stages[r * layout.size() + layout.starts[k]], layout.size(k));
      }
      return sum / system.volume;
    };
    const int n = evolution_.space.outputs;
    double most = 0;
    for (int j = 0; j < evolution_.outputs; ++j) {
      const double mean = mean_of([&](const double* modes, Index /*count*/) { return modes[j]; });
      const double variance = mean_of([&](const double* modes, Index count) {
        double squares = std::pow(modes[j] - mean, 2);
        for (Index m = j + n; m < count; m += n) squares += modes[m] * modes[m];
        return squares;
      });
      most = std::max(most, std::sqrt(variance) / (sizes[j] + tiny));
    }
    return most > 0 ? most : 1;
  }

  /// The solution's rate of change is itself a disturbance, and shows how those really grow. What
  /// rises faster than `rate` is the data's doing.
  PINNJET_COLD void find_rises(const ElementMesh& mesh, double rate) {
    const std::vector<Place> places = places_in(mesh);
    const Index count = std::ssize(before_->slabs);
    const bool is_forward = evolution_.direction() > 0;
    rises_.resize(count);
    double rise = 0, most = 0, later_speed = 0, later_middle = 0;
    for (Index k = count; k-- > 0;) {
      const History::Slab& slab = before_->slabs[is_forward ? k : count - 1 - k];
      const double speed = speed_in(slab, places), middle = (slab.from + slab.to) / 2;
      rise = std::max(0.0, rise + std::min(std::log((later_speed + tiny) / (speed + tiny)),
                                           rate * std::abs(later_middle - middle)));
      most = std::max(most, rise);
      rises_[k] = {is_forward ? slab.to : slab.from, most};
      later_speed = speed, later_middle = middle;
    }
  }

  static std::vector<Place> places_in(const ElementMesh& mesh) {
    constexpr int count = 64;
    Random random;
    std::vector<Place> places;
    for (int i = 0; i < count; ++i) {
      const Rule& rule = mesh.elements[random.below(std::ssize(mesh.elements))].rule;
      places.push_back(rule.points[random.below(rule.size())]);
    }
    return places;
  }

  /// The norm of the rate of change at some places, over the middle half of a slab.
  double speed_in(const History::Slab& slab, const std::vector<Place>& places) const {
    const double length = slab.to - slab.from;
    Matrix points(2 * std::ssize(places), evolution_.slicer.dimension);
    for (Index i = 0; i < points.rows(); ++i) {
      const double t = slab.from + (i % 2 == 0 ? 0.25 : 0.75) * length;
      evolution_.slicer.set_row(points, i, places[i / 2], t);
    }
    const Matrix values = before_->at(points, workers_);
    double squares = 0;
    for (int j = 0; j < evolution_.outputs; ++j) {
      for (Index i = 0; i < values.rows() && !evolution_.is_multiplier(j); i += 2)
        squares += std::pow((values(i + 1, j) - values(i, j)) / evolution_.rough.sizes[j], 2);
    }
    return std::sqrt(squares) / length;
  }

  const Evolution& evolution_;
  const Radau& radau_;
  Workers& workers_;
  const History* before_;
  Numbers known_;
  std::vector<Rise> rises_;  // in the order of the march
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
