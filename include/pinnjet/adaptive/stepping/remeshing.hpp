// The error in space of one slab, from the decay of each element's coefficients, and the tiles that
// would suit it better: finer where it is large, and coarser where a front has passed.
#pragma once

#include <pinnjet/adaptive/galerkin/hp_refinement.hpp>
#include <pinnjet/adaptive/stepping/mesh_transfer.hpp>
#include <pinnjet/adaptive/stepping/stage_system.hpp>

#include <algorithm>
#include <map>
#include <numeric>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// What an element's mean square counts for. The L2 norm would take its share of the domain, and a
/// little more allows for the pollution of a corner.
inline double importance_of(double share) { return std::pow(share, 2 * threshold::element_power); }

/// A factor costs as the square of an element's modes, so high degrees repay only at tight
/// tolerances.
inline int highest_degree(double tolerance, int dimension) {
  return static_cast<int>(std::lround(threshold::degrees_at_one[dimension - 1] -
                                      std::log10(std::min(tolerance, threshold::first_sweep))));
}

/// Halves tiles until they are small enough to see some spots, and have neighbours in each period.
inline std::vector<HpTile> around_spots(std::vector<HpTile> left, const Features& spots,
                                        const Structure& space) {
  std::vector<HpTile> done;
  while (!left.empty()) {
    const HpTile own = left.back();
    left.pop_back();
    Axes axes = spots.too_wide(own.tile.bounds);
    for (int a = 0; a < max_dimension; ++a)
      axes[a] =
          (axes[a] || (space.periodic[a] && own.tile.bounds.width(a) == space.bounds.width(a))) &&
          own.tile.can_halve(a);
    std::vector<Tile> halves;
    add_halves(space, own.tile, axes, halves);
    for (const Tile& half : halves) (axes == Axes{} ? done : left).push_back({half, own.degrees});
  }
  return done;
}

inline double unknowns_in(const std::vector<HpTile>& tiles) {
  double sum = 0;
  for (const auto& [tile, degrees] : tiles)
    sum += (degrees[0] + 1.5) * (degrees[1] + 1.5) * (degrees[2] + 1.5);
  return sum;
}

class Remeshing {
 public:
  /// `x` has a row for each of the `weights` in time. Each output counts by one over its unit, and
  /// those beyond `units` do not.
  Remeshing(const StageSystem& system, const Numbers& x, const Numbers& weights,
            const Numbers& units)
      : system_(system),
        mesh_(system.mesh),
        space_(mesh_.formulation.structure),
        x_(x),
        weights_(weights),
        units_(units),
        indicators_(mesh_.elements.size()),
        errors_(indicators_.size()) {
    system.share([&](int /*worker*/, int k, Index first, Index /*size*/) {
      const Element& element = mesh_.elements[k];
      indicators_[k] = indicator(element, &x[first], mesh_.layout.size());
      for (int a = 0; a < space_.dimension; ++a) {
        indicators_[k].lengths[a] = element.frame.width(a) / length_scale(k, a);
        // What is steep elsewhere moves on, and is better met by halves than by grading.
        double& lean = indicators_[k].lean[a];
        if (space_.periodic[a] ||
            !may_be_singular(mesh_.tiles[element.tile].tile, a, lean, false) || element.is_cut)
          lean = 0;
      }
      errors_[k] = weight_of(k) * indicators_[k].error();
      // A bridge joins what a gap parts, and a sliver with few modes cannot show its error.
      const double share = element.volume / system.volume;
      const double unseen =
          weight_of(k) * jumps_around(k) +
          std::pow(element.is_bridge                                  ? share
                   : element.first_dropped <= threshold::least_degree ? threshold::far_off * share
                                                                      : 0,
                   2);
      indicators_[k].is_doubtful = unseen > errors_[k];
      errors_[k] += unseen;
    });
    error = std::sqrt(std::accumulate(errors_.begin(), errors_.end(), 0.0));
  }

  double error = 0;

  const Element& worst() const {
    return mesh_.elements[std::max_element(errors_.begin(), errors_.end()) - errors_.begin()];
  }

  /// Tiles whose error should be about `aim`. No tile is made too wide for the `spots`.
  std::vector<HpTile> tiles_for(double aim, const Features& spots, bool may_coarsen) const {
    constexpr double most_left = 0.7;
    const double left = std::clamp(std::pow(aim / error, 2),
                                   threshold::least_left[space_.dimension - 1], most_left);
    std::vector<HpTile> tiles = error > aim ? HpRefinement(mesh_, indicators_, errors_,
                                                           highest_degree(aim, space_.dimension))
                                                  .refined(left)
                                            : mesh_.tiles;
    if (!may_coarsen) return tiles;
    const double allowed =
        threshold::coarsened_share * aim * aim / static_cast<double>(errors_.size());
    std::map<Place, HpTile*> unchanged;
    for (HpTile& own : tiles) unchanged[own.tile.bounds.lower] = &own;
    std::vector<HpTile*> kept(mesh_.tiles.size());
    for (std::size_t k = 0; k < kept.size(); ++k) {
      HpTile* const own = unchanged[mesh_.tiles[k].tile.bounds.lower];
      kept[k] = own != nullptr && own->tile == mesh_.tiles[k].tile &&
                        own->degrees == mesh_.tiles[k].degrees
                    ? own
                    : nullptr;
    }
    merge_halves(kept, allowed, spots);
    for (int k = 0; k < std::ssize(kept); ++k) {
      if (kept[k] != nullptr) lower_degrees(k, allowed, kept[k]->degrees);
    }
    std::erase_if(tiles, [](const HpTile& own) { return own.degrees[0] < 0; });
    return tiles;
  }

 private:
  double weight_of(int k) const {
    return importance_of(system_.shares[k]) / mesh_.elements[k].volume;
  }

  /// The square of an error that would explain the jumps, at the slab's end, of what diffuses. A
  /// front that a face holds back shows only there.
  double jumps_around(int k) const {
    constexpr double of_jump = 0.02;  // so that for a smooth solution the modes' decay says more
    thread_local ModeTables tables;
    const int n = space_.outputs;
    const double* const last = &x_[(std::ssize(weights_) - 1) * mesh_.layout.size()];
    double sum = 0;
    for (const auto& [f, side] : mesh_.elements[k].faces) {
      const Face& face = mesh_.faces[f];
      if (face.elements[1] < 0 || !face.is_live || !face.conditions.empty()) continue;
      Numbers jumps(units_.size() * ModeTables::batch);
      for (const int s : {0, 1}) {
        const Element& element = mesh_.elements[face.elements[s]];
        tables.reset(element, face.rule_of(s), 0);
        const Dense& products = tables.products(0);
        for (int j = 0; j < std::ssize(units_); ++j) {
          if (mesh_.formulation.materials[mesh_.elements[k].material].sources[j].diffuses)
            add_transposed_product(
                (s == 0 ? 1 : -1) / units_[j], products.part(0, 0, products.rows(), tables.count),
                element.products(last + mesh_.layout.starts[face.elements[s]], j, n).data(),
                &jumps[j * ModeTables::batch]);
        }
      }
      for (Index c = 0; c < std::ssize(jumps); ++c) {
        const Index p = c % ModeTables::batch;
        if (p < tables.count)
          sum += face.rule.weights[p] * jumps[c] * jumps[c] /
                 mesh_.elements[k].steepness(face.rule.normals[p]);
      }
    }
    return of_jump * sum;
  }

  /// The root of the diffusion along an axis, or the domain's width if there is none along all.
  double length_scale(int k, int axis) const {
    for (int a = 0; a < space_.dimension; ++a) {
      if (system_.inertia[k].diffusion(0, a) == 0) return space_.bounds.width(axis);
    }
    return std::sqrt(system_.inertia[k].diffusion(0, axis));
  }

  /// Each output at each time is one of `indicator_of`'s outputs, in its unit.
  Numbers scaled(const Element& element, const double* x, Index stride) const {
    const Index outputs = std::ssize(units_), count = std::ssize(weights_) * outputs;
    Numbers all(element.set->size() * count);
    for (Index c = 0; c < count; ++c) {
      const double factor = std::sqrt(weights_[c / outputs]) / units_[c % outputs];
      for (Index m = 0; m < element.set->size(); ++m)
        all[m * count + c] = factor * x[c / outputs * stride + m * space_.outputs + c % outputs];
    }
    return all;
  }

  HpIndicator indicator(const Element& element, const double* x, Index stride) const {
    const Numbers all = scaled(element, x, stride);
    return indicator_of(element, all.data(), all.data(),
                        std::vector<Stiffness>(weights_.size() * units_.size(), {.reaction = 1}));
  }

  double error_of_tile(int k) const {
    return std::accumulate(errors_.begin() + mesh_.firsts[k], errors_.begin() + mesh_.firsts[k + 1],
                           0.0);
  }

  /// A degree less raises the squared error by one over the decay.
  void lower_degrees(int k, double allowed, Orders& degrees) const {
    for (int a = 0; a < space_.dimension; ++a) {
      double raised = 0;
      for (int e = mesh_.firsts[k]; e < mesh_.firsts[k + 1]; ++e)
        raised += weight_of(e) * indicators_[e].error() /
                  std::max(indicators_[e].decay[a], threshold::least_contraction);
      if (raised < allowed / space_.dimension)
        degrees[a] = std::max(degrees[a] - 1, threshold::least_degree);
    }
  }

  /// The lower half takes the place of both, and the upper gets a negative degree.
  void merge_halves(std::vector<HpTile*>& kept, double allowed, const Features& spots) const {
    constexpr double least_rise = 8;  // of the squared error, from two halves to their whole
    std::vector<std::vector<std::pair<int, HpTile>>> found(kept.size());
    mesh_.share(std::ssize(kept), [&](int /*worker*/, Index job) {
      const int k = static_cast<int>(job);
      const Tile& tile = mesh_.tiles[k].tile;
      if (kept[k] == nullptr || least_rise * error_of_tile(k) > allowed) return;
      mesh_.tree.touching(tile.bounds, [&](int j) {
        const Tile& twin = mesh_.tiles[j].tile;
        const int axis = shared_face(tile.bounds, twin.bounds, space_.dimension);
        if (axis < 0 || kept[j] == nullptr || least_rise * error_of_tile(j) > allowed) return;
        HpTile both = mesh_.tiles[k];
        both.tile.bounds.include(twin.bounds);
        both.tile.path[axis] /= 2;
        for (int a = 0; a < max_dimension; ++a)
          both.degrees[a] = std::max(both.degrees[a], mesh_.tiles[j].degrees[a]);
        const double cut = twin.bounds.lower[axis];
        if (both.tile.path[axis] > 0 && both.tile.half(axis, 0, cut) == tile &&
            both.tile.half(axis, 1, cut) == twin && spots.too_wide(both.tile.bounds) == Axes{} &&
            merged_error({k, j}, both.degrees) < 2 * allowed)
          found[k].emplace_back(j, both);
      });
    });
    for (std::size_t k = 0; k < kept.size(); ++k) {
      for (const auto& [j, both] : found[k]) {
        if (kept[k] == nullptr || kept[j] == nullptr) continue;
        *std::exchange(kept[k], nullptr) = both;
        std::exchange(kept[j], nullptr)->degrees[0] = -1;
      }
    }
  }

  /// What one element for each material would lose of two tiles, and then show as its own error.
  double merged_error(std::array<int, 2> both, const Orders& degrees) const {
    const ModeSet set(degrees);
    const Index size = set.size() * space_.outputs, rows = std::ssize(weights_),
                stride = mesh_.layout.size();
    double sum = 0;
    for (int material = 0; material < std::ssize(mesh_.formulation.materials); ++material) {
      Element whole{0, material, {}, {}, false, &set};
      std::vector<int> parts;
      for (const int tile : both) {
        const int k = mesh_.element_at(tile, material);
        if (k < 0) continue;
        const Element& part = mesh_.elements[parts.emplace_back(k)];
        whole.frame.include(part.frame);
        whole.volume += part.volume;
        whole.is_cut = whole.is_cut || part.is_cut;
        for (Index p = 0; p < part.rule.size(); ++p)
          whole.rule.add(part.rule.points[p], part.rule.weights[p]);
      }
      if (parts.empty()) continue;
      if (ModeTables tables; whole.is_cut) orthonormalise(whole, tables);
      Numbers y(rows * size);
      std::vector<Dense> maps;
      for (const int k : parts) {
        maps.push_back(overlaps(whole, mesh_.elements[k], mesh_.elements[k].rule));
        add_mapped(false, 1 / whole.volume, maps.back(), space_.outputs,
                   &x_[mesh_.layout.starts[k]], y.data(), {rows, stride, size});
      }
      double squares = indicator(whole, y.data(), size).error();
      for (std::size_t c = 0; c < parts.size(); ++c) {
        const Element& part = mesh_.elements[parts[c]];
        const Index own = mesh_.layout.size(parts[c]);
        Numbers lost(rows * own);
        for (Index r = 0; r < rows; ++r)
          std::copy_n(&x_[r * stride + mesh_.layout.starts[parts[c]]], own, &lost[r * own]);
        add_mapped(true, -1 / part.volume, maps[c], space_.outputs, y.data(), lost.data(),
                   {rows, size, own});
        const Numbers all = scaled(part, lost.data(), own);
        squares += part.volume * dot(all, all);
      }
      double share = 0;
      for (const int k : parts) share += system_.shares[k];
      sum += importance_of(share) / whole.volume * squares;
    }
    return sum;
  }

  const StageSystem& system_;
  const ElementMesh& mesh_;
  const Structure& space_;
  const Numbers &x_, &weights_;
  Numbers units_;
  std::vector<HpIndicator> indicators_;
  Numbers errors_;  // each element's part of the square
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
