// The levels of an eigenvalue problem (A − E B) u = 0 that lie nearest to a shift σ.
//
// Gauss–Newton finds some level, but not always the nearest. The map u → (A − σB)⁻¹ B u has the
// eigenvalues 1/(E − σ), and one fit's factor applies it, so Arnoldi's method finds the largest.
#pragma once

#include <pinnjet/adaptive/resolver.hpp>

#include <memory>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// A rough eigenpair. The mosaic's unknown is the level.
struct Mode {
  double level;
  std::shared_ptr<Mosaic> mosaic;
};

/// The eigenvector of a small matrix for its largest eigenvalue, by repeated squaring.
PINNJET_COLD inline Numbers dominant_vector(std::vector<Numbers> columns) {
  const Index n = std::ssize(columns);
  const auto longest = [&] {
    return *std::max_element(
        columns.begin(), columns.end(),
        [](const Numbers& a, const Numbers& b) { return dot(a, a) < dot(b, b); });
  };
  for (int round = 0; round < 24; ++round) {
    const Numbers top = longest();
    const double size = std::sqrt(dot(top, top));
    std::vector<Numbers> square(n, Numbers(n));
    for (Index j = 0; j < n && round == 0; ++j) columns[j][j] += 1e-4 * size;  // parts μ from −μ
    for (Index j = 0; j < n && size > 0; ++j) {
      for (Index k = 0; k < n; ++k)
        add_multiple(columns[j][k] / size / size, columns[k].data(), square[j].data(), n);
    }
    columns.swap(square);
  }
  return longest();
}

class Spectrum {
 public:
  /// `end` is when to settle for the mosaic in hand, on the crew's clock.
  Spectrum(const Setting& setting, const Mosaic& first, double end)
      : setting_(setting), map_(setting.survey.maps[0]), tiles_(first.tiles()), end_(end) {
    while (std::ssize(tiles_) < std::array{16, 4, 1}[first.dimension() - 1]) halve_all();
  }

  /// On ever finer cells, until the levels stay where they are.
  std::vector<Mode> nearest(double shift, int count) {
    const int d = setting_.survey.dimension;
    // A shift on a level would hide it.
    const double size = shift != 0 ? std::abs(shift) : std::abs(on_tiles(0, 1)[0].level);
    shift = allowed(shift - 1e-3 * size, shift);
    double began = setting_.crew.elapsed();
    for (std::vector<Mode> coarse = on_tiles(shift, count);;) {
      const double now = setting_.crew.elapsed();
      if (now + std::pow(2.5, d) * (now - std::exchange(began, now)) > end_) return coarse;
      if (std::ssize(tiles_) > std::array{2000, 200, 30}[d - 1]) return coarse;
      const std::vector<Tile> before = tiles_;
      halve_all();
      std::vector<Mode> fine = on_tiles(shift, count);
      double moved = 0, reach = 0;
      for (int k = 0; k < count; ++k) {
        moved = std::max(moved, std::abs(fine[k].level - coarse[k].level));
        reach = std::max(reach, std::abs(fine[k].level - shift) + 1e-3 * std::abs(shift));
      }
      if (moved <= 1e-3 * reach) {
        tiles_ = before;
        return coarse;
      }
      coarse = std::move(fine);
    }
  }

  /// Looks ever further down, until no lower level turns up.
  std::vector<Mode> lowest(double guess, int count) {
    std::vector<Mode> low = nearest(guess, 2);
    for (int round = 0; round < 12; ++round) {
      const double reach = std::abs(low[0].level) + (low[1].level - low[0].level);
      const double level = low[0].level;
      low = nearest(allowed(level - 3 * reach, level), 2);
      if (low[0].level > level - 0.01 * reach) break;
    }
    const double gap = low[1].level - low[0].level + 0.01 * std::abs(low[0].level);
    return nearest(allowed(low[0].level - gap, low[0].level), count);
  }

 private:
  void halve_all() {
    const int d = setting_.survey.dimension;
    std::vector<Tile> halves;
    for (const Tile& tile : tiles_) add_halves(tile, {d > 0, d > 1, d > 2}, halves);
    tiles_.swap(halves);
  }

  /// The value, or if that is beyond the unknown's bounds one on the way there from `inside`.
  double allowed(double value, double inside) const {
    for (int i = 0; i < 60 && !is_finite(map_.theta_of(value)); ++i) value = (value + inside) / 2;
    return value;
  }

  static double normalise(Numbers& v) {
    const double length = std::sqrt(dot(v, v));
    for (double& entry : v) entry = length > 0 ? entry / length : 0;
    return length;
  }

  /// In rising order.
  std::vector<Mode> on_tiles(double shift, int count) const {
    const double theta = map_.theta_of(shift);
    Fit fit{
        std::make_shared<Mosaic>(lay(setting_.survey, setting_.basis, tiles_, std::array{theta}))};
    Resolver(setting_, 0).build(fit);
    System& system = *fit.system;
    system.holds_unknowns = system.ignores_integrals = true;
    system.linearise(fit.mosaic->weights);
    system.equilibrate(setting_.start.scales);
    system.factor();
    const auto apply = [&](Numbers v) {
      Numbers along(v.size());
      v.back() = theta;
      along.back() = -1 / map_(theta).second;
      system.linearise(v);
      return system.precondition(system.transposed(system.apply(along)));
    };
    Random random;
    std::vector<Numbers> found;
    std::vector<Mode> modes;
    for (int k = 0; k < count; ++k) {
      Numbers v(fit.mosaic->weights.size());
      for (Index i = 0; i + 1 < std::ssize(v); i += setting_.basis->size)
        v[i] = random.normal(), v[i + 1] = random.normal();
      v = apply(apply(v));
      double inverse = 0;
      for (int restart = 0; restart < 6 && !arnoldi(apply, found, v, inverse); ++restart) {
      }
      const double level = allowed(shift + 1 / inverse, shift);
      found.push_back(v);
      v.back() = map_.theta_of(level);
      modes.push_back({level, std::make_shared<Mosaic>(*fit.mosaic)});
      modes.back().mosaic->weights = normalised(system, std::move(v));
    }
    std::sort(modes.begin(), modes.end(),
              [](const Mode& a, const Mode& b) { return a.level < b.level; });
    return modes;
  }

  /// Improves the largest eigenpair of `apply`, beside the vectors `found`. Whether that is done.
  static bool arnoldi(const std::function<Numbers(Numbers)>& apply,
                      const std::vector<Numbers>& found, Numbers& v, double& value) {
    constexpr int most = 20;
    const Index size = std::ssize(v);
    std::vector<Numbers> basis, columns;
    const auto orthogonalise = [&](Numbers& w) {
      Numbers parts(most + 1);
      for (int twice = 0; twice < 2; ++twice) {
        for (const Numbers& other : found)
          add_multiple(-dot(w, other), other.data(), w.data(), size);
        for (std::size_t i = 0; i < basis.size(); ++i) {
          const double part = dot(w, basis[i]);
          add_multiple(-part, basis[i].data(), w.data(), size);
          parts[i] += part;
        }
      }
      parts[basis.size()] = normalise(w);
      return parts;
    };
    orthogonalise(v);
    while (basis.size() < most) {
      v = apply(basis.emplace_back(v));
      columns.push_back(orthogonalise(v));
    }
    const double leak = columns.back().back();
    for (Numbers& column : columns) column.pop_back();
    Numbers y = dominant_vector(columns);
    normalise(y);
    v.assign(size, 0);
    value = 0;
    for (int i = 0; i < most; ++i) {
      add_multiple(y[i], basis[i].data(), v.data(), size);
      value += y[i] * dot(y, columns[i]);
    }
    return std::abs(leak * y.back()) < 1e-6 * std::abs(value);
  }

  /// A multiple of `v` that meets the first integral condition, with a positive mean if it may.
  Numbers normalised(System& system, Numbers v) const {
    const auto scale = [&](double factor) {
      for (Index i = 0; i + 1 < std::ssize(v); ++i) v[i] *= factor;
      system.linearise(v);
      return system.first_integral_over_target();
    };
    Norms norms(setting_.survey.outputs);
    norms.add(system.mosaic, system.groups, v, &system.mosaic.bounds());
    double once = scale(norms.sums[0] < 0 ? -1 : 1);
    if (once < 0) once = scale(-1);
    const double twice = scale(2), factor = std::pow(twice, -1 / std::log2(twice / once));
    if (is_finite(factor)) scale(factor);
    return v;
  }

  const Setting& setting_;
  UnknownMap map_;
  std::vector<Tile> tiles_;
  double end_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
