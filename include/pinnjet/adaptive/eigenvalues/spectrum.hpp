// The lowest levels of an eigenvalue problem, or the nearest to a guess, on cells that hold them.
//
// Gauss–Newton finds some level, but not always the one that is wanted, so it starts from these.
// Cells are halved where a mode's residual is rough. A mode that the cells cannot hold leaves no
// such trace, so they are also halved where the coefficients make a well that is too deep for them.
#pragma once

#include <pinnjet/adaptive/eigenvalues/slicing.hpp>
#include <pinnjet/adaptive/eigenvalues/wells.hpp>

#include <memory>
#include <optional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// A rough eigenpair. The field's unknown is the level.
struct Mode {
  double level;
  std::shared_ptr<PiecewiseField> field;
};

struct LowestModes {
  std::vector<Mode> modes;  // in rising order
  bool is_complete;         // false if time or memory ran out before the cells held every well
};

class Spectrum {
 public:
  /// `end` is when to settle for the cells in hand, on the workers' clock.
  Spectrum(const Setting& setting, double guess, double tolerance, double end)
      : setting_(setting), guess_(guess), tolerance_(tolerance), end_(end) {}

  PINNJET_COLD std::vector<Mode> nearest() {
    return search(1, [&](Pencil& pencil, Slicing& slicing, std::optional<double>) {
      // A shift on a level would hide it.
      const double aside = beside * (guess_ != 0 ? std::abs(guess_) : Wells(pencil, 0).unit());
      std::vector<Eigenpair> pairs = slicing.nearest(pencil.allowed(guess_ - aside, guess_));
      std::stable_sort(pairs.begin(), pairs.end(), [&](const Eigenpair& a, const Eigenpair& b) {
        return std::abs(a.level - guess_) < std::abs(b.level - guess_);
      });
      return pairs;
    });
  }

  PINNJET_COLD LowestModes lowest(int count) {
    const auto find = [&](Pencil& pencil, Slicing& slicing, std::optional<double> below) {
      return slicing.lowest(below ? pencil.allowed(*below, guess_) : floor_of(pencil), count);
    };
    std::vector<Mode> modes = search(count, find);
    return {std::move(modes), is_complete_};
  }

 private:
  /// Finds the levels of a pencil, the wanted ones first. It may be told a value below them all.
  using Finder = std::function<std::vector<Eigenpair>(Pencil&, Slicing&, std::optional<double>)>;

  /// Of the residuals, where levels are well apart: Gauss–Newton then stays with its own.
  static constexpr double rough = 1e-4;
  /// Of the domain's width. A singular potential would have its cell halved for ever.
  static constexpr double narrowest = 1e-7;

  static constexpr double beside = 1e-3;  // of a guess, to the first shift
  static constexpr double leeway = 10;    // a change of the accuracy that is worth another search
  static constexpr double cost_power = 1.5;  // of the number of tiles, as for nested dissection

  /// Finds the levels and halves cells in turn, until the cells hold all of them.
  std::vector<Mode> search(int count, const Finder& find) {
    std::vector<Tile> tiles = first(count);
    std::vector<Mode> modes;
    std::optional<double> below;
    for (double accuracy = rough;;) {
      const double began = setting_.workers.elapsed();
      std::optional<Pencil> pencil;
      try {
        pencil.emplace(setting_, tiles);
      } catch (const OutOfMemory&) {
        if (modes.empty()) throw;
        return modes;
      }
      Slicing slicing(*pencil, accuracy);
      std::vector<Eigenpair> pairs = find(*pencil, slicing, below);
      if (pairs.empty()) return modes;
      const double used = std::exchange(accuracy, std::min(accuracy, accuracy_for(pairs, count)));
      pairs.resize(std::min<std::size_t>(pairs.size(), count));
      const Wells wells(*pencil, pairs.back().level);
      const auto for_wells = [&](bool grossly) {
        return halved(*pencil->fit.field,
                      wells.too_wide(pairs[0].level, pairs.back().level, grossly));
      };
      is_complete_ = for_wells(true).size() == tiles.size();
      std::vector<Tile> finer = for_wells(false);
      below.reset();
      if (finer.size() == tiles.size()) {
        finer = for_modes(*pencil, pairs, accuracy);
        below = pairs[0].level - pairs[0].distance;
      }
      modes.clear();
      for (const Eigenpair& pair : pairs) {
        modes.push_back({pair.level, std::make_shared<PiecewiseField>(*pencil->fit.field)});
        modes.back().field->weights = pencil->normalised(pencil->at(pair.vector, pair.level));
      }
      if (finer.size() == tiles.size() && used < leeway * accuracy) return modes;
      const double growth = static_cast<double>(finer.size()) / static_cast<double>(tiles.size());
      const double now = setting_.workers.elapsed();
      if (now + (now - began) * std::pow(growth, cost_power) > end_) return modes;
      tiles.swap(finer);
    }
  }

  /// Tiles with many more weights than there are levels to find.
  std::vector<Tile> first(int count) const {
    constexpr int weights_for_a_level = 30;
    const Structure& structure = setting_.structure;
    std::vector<Tile> tiles = first_tiles(structure, structure.bounds);
    for (double widest = std::array{0.1, 0.6, 1.0}[structure.dimension - 1];;) {
      std::vector<Tile> halves;
      for (const Tile& tile : tiles) {
        Axes axes{};
        for (int a = 0; a < structure.dimension; ++a)
          axes[a] = tile.bounds.width(a) > widest * structure.bounds.width(a);
        add_halves(structure, tile, axes, halves);
      }
      tiles.swap(halves);
      if (tiles.size() > halves.size()) continue;
      if (std::ssize(tiles) * setting_.basis->size >= weights_for_a_level * count) break;
      widest /= 2;
    }
    return balanced(structure, std::move(tiles));
  }

  /// A value below every level that the unknown's bounds allow. It owes nothing to the guess, whose
  /// rounding may hide the potential at first. Where the equations are not linear in the unknown,
  /// each round is a step of the secant method.
  double floor_of(const Pencil& pencil) const {
    constexpr double margin = 1e-4;  // of the least gap, from a bound
    constexpr double settled = 0.1;  // of that gap
    constexpr int most_rounds = 40;  // which cross 20 decades
    const UnknownMap& map = setting_.structure.maps[0];
    const bool is_bounded = map.kind != UnknownMap::free && map.extent > 0;
    double floor = guess_;
    for (int round = 0; round < most_rounds; ++round) {
      const double before = floor;
      const Wells wells(pencil, floor);
      require(is_bounded || !wells.is_bottomless(),
              "lowest_levels: ever shorter waves have ever lower levels, so none is the lowest; "
              "change the sign of the unknown in the equation, or give it a lower bound");
      const double least = is_bounded ? map.origin + margin * wells.unit() : -infinity;
      floor = wells.is_bottomless() ? least : std::max(least, wells.floor());
      floor = pencil.allowed(floor, guess_);
      if (floor == least || std::abs(floor - before) < settled * wells.unit()) break;
    }
    return floor;
  }

  /// Close levels need cells that are exact enough to tell them apart, unless the tolerance cannot.
  double accuracy_for(const std::vector<Eigenpair>& pairs, int count) const {
    constexpr double share = 1e-3;   // of a gap, that the cells' error may take
    constexpr double least = 1e-10;  // that rounding leaves of a residual
    double accuracy = rough;
    for (int k = 0; k < count && k + 1 < std::ssize(pairs); ++k) {
      const double gap = std::abs(pairs[k + 1].level - pairs[k].level);
      const double unseen =
          tolerance_ / leeway * std::min(std::abs(pairs[k].level), pairs[k].distance);
      accuracy = std::min(accuracy, std::max(share * gap, unseen) / pairs[k].distance);
    }
    return std::max(accuracy, least);
  }

  std::vector<Tile> halved(const PiecewiseField& field, std::vector<Axes> marks) {
    std::vector<Tile> tiles;
    for (int k = 0; k < field.size(); ++k) {
      const Tile& tile = field.cells[k].tile;
      for (int a = 0; a < field.dimension(); ++a)
        marks[k][a] = marks[k][a] && tile.bounds.width(a) > narrowest * field.bounds().width(a);
      add_graded(setting_.structure, tile, marks[k], {}, 1, tiles);
    }
    return balanced(setting_.structure, std::move(tiles));
  }

  std::vector<Tile> for_modes(Pencil& pencil, const std::vector<Eigenpair>& pairs,
                              double accuracy) const {
    Fit& fit = pencil.fit;
    fit.indicators.assign(fit.field->size(), {});
    for (const Eigenpair& pair : pairs) {
      const Numbers x = pencil.at(pair.vector, pair.level);
      fit.system->linearise(x);
      const std::vector<Indicator> own = indicators_of(*fit.system, fit.system->residual(x));
      for (std::size_t k = 0; k < own.size(); ++k) {
        if (own[k].worst() > fit.indicators[k].worst()) fit.indicators[k] = own[k];
      }
    }
    const Refiner refiner(setting_, accuracy);
    const double largest = refiner.worst_rough(fit);
    return refiner.halved(fit, std::max(accuracy, threshold::marking_of_worst * largest), 0, 1);
  }

  const Setting& setting_;
  double guess_, tolerance_, end_;
  bool is_complete_ = false;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
