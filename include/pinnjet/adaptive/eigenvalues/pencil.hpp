// An eigenvalue problem (A − E B) u = 0 on one field, inverted about a shift σ.
//
// The map T u = (A − σB)⁻¹ B u has the eigenvalues 1/(E − σ), and one fit's factor applies it. If
// the equations hold a function of the unknown, such as its square, B is their slope at σ.
#pragma once

#include <pinnjet/adaptive/fit/refiner.hpp>

#include <memory>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class Pencil {
 public:
  Pencil(const Setting& setting, std::vector<Tile> tiles)
      : fit{std::make_shared<PiecewiseField>(
            lay(setting.structure, setting.basis, std::move(tiles), std::array{0.0}))},
        map_(setting.structure.maps[0]),
        scales_(setting.start.scales) {
    Refiner(setting, 0).build(fit);
    system().holds_unknowns = system().ignores_integrals = true;
  }

  Fit fit;

  System& system() const { return *fit.system; }
  double shift() const { return shift_; }
  bool allows(double level) const { return is_finite(map_.theta_of(level)); }

  /// The level, or if that is beyond the unknown's bounds one on the way there from `inside`.
  double allowed(double level, double inside) const {
    for (int i = 0; i < most_halvings && !allows(level); ++i) level = (level + inside) / 2;
    return allows(level) ? level : inside;
  }

  void shift_to(double shift) {
    shift_ = shift;
    const LocatedTerm* const bad = system().linearise(at(fit.field->weights, shift));
    if (bad != nullptr)
      fail(bad->spec.who(), " or its slope is not finite at a level of ", shift,
           "; look for a division by zero, or give the unknown bounds");
    system().equilibrate(scales_);
    system().factor();
  }

  /// T v. Each correction wins back digits that the normal equations lose.
  Numbers apply(const Numbers& v, int corrections = 0) const {
    const Numbers load = slope(v, shift_);
    Numbers image = system().precondition(system().transposed(load));
    for (; corrections > 0; --corrections) {
      Numbers left = system().apply(image);
      add_multiple(-1, load.data(), left.data(), std::ssize(left));
      const Numbers change = system().precondition(system().transposed(left));
      add_multiple(-1, change.data(), image.data(), std::ssize(image));
    }
    return image;
  }

  /// M v, where v·Mv is the mean square of the outputs, each in its own size.
  Numbers mass(const Numbers& v) const {
    const PiecewiseField& field = *fit.field;
    return mass_times(field, system().groups, v, [&](const Rows& rows, int slot) {
      return field.cells[rows.cells[slot]].frame.share_of(field.bounds()) /
             std::pow(scales_[rows.term->outputs[slot]], 2);
    });
  }

  /// White noise, which has as large a part in a narrow mode as in a wide one.
  Numbers noise(Random& random) const {
    const PiecewiseField& field = *fit.field;
    Numbers v(field.weights.size());
    for (int k = 0; k < field.size(); ++k) {
      const Cell& cell = field.cells[k];
      for (int j = 0; j < field.outputs(); ++j) {
        if (!cell.has(j)) continue;
        const double size = scales_[j] / std::sqrt(cell.tile.bounds.share_of(field.bounds()));
        for (Index i = 0; i < field.basis->size; ++i)
          v[cell.offsets[j] + i] = size * random.normal();
      }
    }
    return v;
  }

  /// The level of a vector that T multiplies by `value`. That is σ + 1/value if the equations are
  /// linear in the unknown. If not, Newton's method finds where they have changed by as much.
  double level_of(const Numbers& v, double value) const {
    constexpr double settled = 1e-9;  // of the way from the shift
    double level = shift_ + 1 / value;
    if (!allows(level)) return level;
    const Numbers direction = slope(v, shift_);
    const double goal = dot(direction, system().residual(v)) - dot(direction, direction) / value;
    for (int iteration = 0; iteration < most_halvings; ++iteration) {
      const double rate = dot(direction, slope(v, level));
      const double step = (dot(direction, system().residual(v)) - goal) / rate;
      if (!(std::abs(step) > settled * std::abs(level - shift_))) break;
      if (!allows(level + step)) return level + step;
      level += step;
    }
    return level;
  }

  /// The weights `v` with the unknown at a level.
  Numbers at(Numbers v, double level) const {
    v.back() = map_.theta_of(level);
    return v;
  }

  /// A multiple of `v` that meets the first integral condition, with a positive mean if it may.
  Numbers normalised(Numbers v) const {
    const auto scale = [&](double factor) {
      for (Index i = 0; i + 1 < std::ssize(v); ++i) v[i] *= factor;
      system().linearise(v);
      return system().first_integral_over_target();
    };
    const Norms norms(*fit.field, system().groups, v, &fit.field->bounds());
    double once = scale(norms.sums[0] < 0 ? -1 : 1);
    if (once < 0) once = scale(-1);
    const double twice = scale(2), factor = std::pow(twice, -1 / std::log2(twice / once));
    if (is_finite(factor)) scale(factor);
    return v;
  }

 private:
  static constexpr int most_halvings = 60;  // after which nothing is left of a double

  /// The rows of B v, with the system linearised there.
  Numbers slope(const Numbers& v, double level) const {
    const Numbers x = at(v, level);
    Numbers along(x.size());
    along.back() = -1 / map_(x.back()).second;
    system().linearise(x);
    return system().apply(along);
  }

  UnknownMap map_;
  Numbers scales_;
  double shift_ = 0;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
