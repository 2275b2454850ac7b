// Turns the accepted slabs of a sweep into a `History`, and picks the points at which two sweeps
// are compared.
#pragma once

#include <pinnjet/adaptive/stepping/stage_system.hpp>

#include <algorithm>
#include <memory>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// Each output at one value everywhere.
inline History constant_history(const Evolution& evolution, const Numbers& values, Numbers thetas) {
  History history{evolution.slicer.dimension, evolution.outputs, evolution.slicer.axis,
                  evolution.formulation->surfaces.shapes};
  const Bounds& bounds = evolution.space.bounds;
  history.slabs = {{std::make_shared<const Frames>(std::vector<Tile>{{bounds}},
                                                   std::vector<Frames::Frame>{{0, 0, bounds, {}}},
                                                   evolution.space.dimension),
                    evolution.slicer.lower,
                    evolution.slicer.upper,
                    1,
                    {values.begin(), values.begin() + evolution.outputs}}};
  history.thetas = std::move(thetas);
  return history;
}

class Recorder {
 public:
  Recorder(const Evolution& evolution, const Radau& radau) : evolution_(evolution), radau_(radau) {}

  void use(const ElementMesh& mesh) {
    mesh_ = &mesh;
    space_ = nullptr;
  }

  /// From the values at the stages, of a slab that was marched from `now` to `then`.
  History::Slab slab_of(const Numbers& x, double now, double then) {
    const Layout& layout = mesh_->layout;
    const int n = evolution_.space.outputs, s = radau_.stages;
    if (!space_) describe_mesh();
    History::Slab slab{space_, std::min(now, then), std::max(now, then), s};
    slab.weights.resize(space_->starts.back() * evolution_.outputs * s);
    Numbers modes(s * layout.size());
    add_combined(1, radau_.analysis, x.data(), modes.data(), layout.size(), layout.size());
    double* to = slab.weights.data();
    for (int k = 0; k < layout.blocks(); ++k) {
      const Element& element = mesh_->elements[k];
      const std::vector<Index>& places = places_.at(element.set);
      for (int r = 0; r < evolution_.outputs * s; ++r, to += places.size()) {
        const Numbers products =
            element.products(&modes[r % s * layout.size() + layout.starts[k]], r / s, n);
        const double sign = then < now && r % s % 2 == 1 ? -1 : 1;
        for (std::size_t m = 0; m < places.size(); ++m) to[places[m]] = sign * products[m];
      }
    }
    return slab;
  }

  void add_probes(double now, double then) {
    constexpr std::size_t fewest = 256, most = 30'000;  // for a slab, and for a sweep
    const std::size_t count = mesh_->elements.size(), each = 1 + fewest / count;
    for (std::size_t k = 0; k < count * each; ++k) {
      if (random_.uniform() > kept_) continue;
      const Rule& rule = mesh_->elements[k % count].rule;
      const Index p = random_.below(rule.size());
      const double t = now + random_.uniform() * (then - now);
      probes_.push_back({rule.points[p], t,
                         std::abs(rule.weights[p] * (then - now)) *
                             static_cast<double>(rule.size()) / static_cast<double>(each)});
    }
    if (probes_.size() < most) return;
    std::erase_if(probes_, [&](const Probe&) { return random_.below(2) == 0; });
    kept_ /= 2;
  }

  /// Points of space and time, and the share of the whole that each stands for. Each element of
  /// each slab has as many as any other, so they are dense where the solution is hard.
  std::pair<Matrix, Numbers> probes() const {
    Matrix points(std::ssize(probes_), evolution_.slicer.dimension);
    Numbers shares;
    double sum = 0;
    for (const Probe& probe : probes_) sum += probe.weight;
    for (Index i = 0; i < points.rows(); ++i) {
      evolution_.slicer.set_row(points, i, probes_[i].x, probes_[i].t);
      shares.push_back(probes_[i].weight / sum);
    }
    return {points, shares};
  }

 private:
  struct Probe {
    Place x;
    double t, weight;
  };

  void describe_mesh() {
    std::vector<Tile> tiles;
    std::vector<Frames::Frame> frames;
    for (const HpTile& own : mesh_->tiles) tiles.push_back(own.tile);
    places_.clear();
    for (const Element& element : mesh_->elements) {
      frames.push_back({element.tile, element.material, element.frame, element.set->degrees});
      if (places_.contains(element.set)) continue;
      const std::vector<Orders> sorted = modes_within(element.set->degrees);
      for (const Orders& mode : element.set->modes)
        places_[element.set].push_back(std::lower_bound(sorted.begin(), sorted.end(), mode) -
                                       sorted.begin());
    }
    space_ = std::make_shared<const Frames>(std::move(tiles), std::move(frames),
                                            evolution_.space.dimension);
  }

  const Evolution& evolution_;
  const Radau& radau_;
  const ElementMesh* mesh_ = nullptr;
  std::shared_ptr<const Frames> space_;
  std::map<const ModeSet*, std::vector<Index>> places_;  // of an element's modes among a frame's
  Random random_;
  std::vector<Probe> probes_;
  double kept_ = 1;
};

/// Ends a history that has only reached `now` with its last values.
inline void hold_last_values(const Evolution& evolution, double now, History& history) {
  if (history.slabs.empty())
    return void(history = constant_history(evolution, evolution.rough.levels, history.thetas));
  History::Slab slab = history.slabs.back();
  const Line at_end = legendre_line(evolution.direction(), slab.count);
  Numbers held;
  const double* own = slab.weights.data();
  for (std::size_t k = 0; k < slab.space->frames.size() * history.outputs; ++k) {
    const Index modes =
        slab.space->starts[k / history.outputs + 1] - slab.space->starts[k / history.outputs];
    held.resize(held.size() + modes);
    for (int r = 0; r < slab.count; ++r, own += modes)
      add_multiple(at_end.at[r], own, &held[held.size() - modes], modes);
  }
  history.slabs.push_back({slab.space, std::min(now, evolution.goal), std::max(now, evolution.goal),
                           1, std::move(held)});
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
