// The narrow features of a march's data.
//
// Each term is scanned over space and time. If that finds something, it is scanned again over space
// at the instant of the largest feature, and over time at its place, as a steady problem and an ODE
// are. That puts the sides of tiles and the ends of slabs on its jumps. A spot that moves, or comes
// and goes, is kept as a list of boxes that the slabs of those times must be fine enough to see.
#pragma once

#include <pinnjet/adaptive/evolution/evolution.hpp>
#include <pinnjet/adaptive/problem/feature_search.hpp>

#include <algorithm>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class DataScan {
 public:
  /// It also gives the evolution's space its features.
  PINNJET_COLD DataScan(Evolution& evolution, const Workers& workers, double tolerance)
      : evolution_(evolution),
        slicer_(evolution.slicer),
        workers_(workers),
        rough_(evolution.rough) {
    Structure& space = evolution.space;
    for (int a = space.dimension; a > slicer_.axis; --a) rough_.widths[a] = rough_.widths[a - 1];
    rough_.widths[slicer_.axis] = slicer_.span();
    clock.dimension = 1;
    clock.time = 0;
    clock.bounds = {{slicer_.lower}, {slicer_.upper}};
    clock.cuts[0] = {slicer_.lower, slicer_.upper};
    FeatureSearch in_space(space, rough_, workers, tolerance),
        in_time(clock, rough_, workers, tolerance);
    for (std::size_t t = 0; t < space.terms.size(); ++t) {
      LocatedTerm& term = space.terms[t];
      const std::optional<Points> largest =
          term.is_on_given_points() ? std::nullopt : scan_whole(term, evolution.dependences[t]);
      if (!largest) continue;
      evolution.set_time(largest->coordinates(0, slicer_.axis));
      in_space.add(term);
      if (!evolution.of(term).moves()) continue;
      // Leaves around a smooth spot would be of use only for that instant.
      std::erase_if(term.partitions, [](const Partition& partition) {
        return std::none_of(
            partition.nodes.begin(), partition.nodes.end(),
            [](const Partition::Node& node) { return node.is_leaf() && node.has_jump; });
      });
      LocatedTerm line = through(term, *largest);
      in_time.add(line);
    }
    for (LocatedTerm& term : evolution.initial.terms) {
      const auto is_used = [&](const Material& material) {
        return region_of(material.terms[0]->spec.sampler).outline ==
               region_of(term.spec.sampler).outline;
      };
      if (std::any_of(evolution.formulation->materials.begin(),
                      evolution.formulation->materials.end(), is_used))
        in_space.add(term);
    }
    in_space.finish();
    in_time.finish();
  }

  Structure clock;  // time alone, with its features

  /// The spots of some time.
  Features spots(double from, double to) const {
    std::vector<Bump> bumps;
    for (const Spot& spot : spots_) {
      if (spot.overlaps(from, to)) bumps.push_back(spot.bump);
    }
    return {evolution_.space.bounds, {}, std::move(bumps)};
  }

  /// How long a slab from `now` may be, up to `length`, if it is to see each spot with so many
  /// nodes.
  double longest(double now, double length, int nodes) const {
    const double direction = evolution_.direction();
    for (const Spot& spot : spots_) {
      if (!spot.is_brief || !spot.overlaps(now, now + direction * length)) continue;
      length = std::min(length, std::max(direction * ((direction > 0 ? spot.from : spot.to) - now),
                                         nodes * (spot.to - spot.from) / 2));
    }
    return length;
  }

 private:
  struct Spot {
    Bump bump;
    double from, to;
    bool is_brief;

    bool overlaps(double a, double b) const { return std::min(a, b) < to && std::max(a, b) > from; }
  };

  /// Returns the place and time of the largest feature, if there is any.
  PINNJET_COLD std::optional<Points> scan_whole(const LocatedTerm& term, Dependence& dependence) {
    constexpr std::size_t most_hits = 4000;
    const auto booking = workers_.book(Activity::scan);
    if (term.outputs.size() == 1 && term.derivatives[0][0].shift > 0)
      return {};  // an auxiliary equation has no data
    const FrozenResidual frozen(term, term.rows, rough_);
    std::optional<Points> largest;
    double height = 0;
    for (const scan::Chart& chart : scan::charts_of(dependence.source->spec().sampler)) {
      if ((term.kind == LocatedTerm::surface && slicer_.kind_of(chart.patch()) != Slicer::wall) ||
          !frozen.varies(chart))
        continue;
      ScanResult found = Scanner(workers_.cpu(), [this] { return workers_.is_late(); })(
          frozen, chart, rough_.widths);
      if (found.hits.empty()) continue;
      std::vector<Hit> hits;
      for (std::size_t k = 0; k < found.hits.size();
           k += k < most_hits / 2 ? 1 : 1 + 2 * found.hits.size() / most_hits)
        hits.push_back(found.hits[k]);
      Samples centres = centres_of(hits, frozen, chart);
      dependence.watch(term, centres.points, &slicer_);
      if (hits[0].size > height)
        std::tie(height, largest) = std::pair(hits[0].size, centres.points.select({0}));
      for (std::size_t k = 0; k < hits.size() && dependence.moves() && !workers_.is_late(); ++k) {
        constexpr double prominent = 1e-3;  // of the largest feature or the variation
        if (hits[k].size >
            prominent * std::max(found.variations[hits[k].column],
                                 hits[k].column == hits[0].column ? hits[0].size : 0))
          add_spot(hits[k], centres, static_cast<Index>(k), frozen, chart);
      }
    }
    return largest;
  }

  /// The point of each stencil with the largest second difference.
  PINNJET_COLD static Samples centres_of(const std::vector<Hit>& hits, const FrozenResidual& frozen,
                                         const scan::Chart& chart) {
    const Index length = hits[0].stencil.count, count = std::ssize(hits);
    Samples all{Matrix(count * length, chart.parameters())},
        centres{Matrix(count, chart.parameters())};
    for (Index i = 0; i < all.u.size(); ++i)
      all.u(i) = hits[i % all.u.rows() / length].stencil.at(i % length)[i / all.u.rows()];
    frozen.sample(chart, all);
    for (Index k = 0; k < count; ++k) {
      const double* const f = &all.values(k * length, hits[k].column);
      std::pair<double, Index> best{0, length / 2};
      for (Index i = 1; i + 1 < length; ++i)
        best = std::max(best, {std::abs(f[i - 1] - 2 * f[i] + f[i + 1]), i});
      for (Index c = 0; c < all.u.cols(); ++c) centres.u(k, c) = all.u(k * length + best.second, c);
    }
    frozen.sample(chart, centres);
    return centres;
  }

  /// Along each parameter, a spot ends where doubling a step to both sides no longer changes much.
  PINNJET_COLD void add_spot(const Hit& hit, const Samples& centres, Index row,
                             const FrozenResidual& frozen, const scan::Chart& chart) {
    constexpr int scales = 19, coarsest = 2;  // steps of two to the minus those powers
    constexpr double of_hit = 0.3, level = 1.4, lopsided = 0.25, core = 0.6;
    const auto [x, t] = split(centres.points.coordinates, row);
    const auto holds = [&, x = x, t = t](const Spot& spot) {
      return spot.overlaps(t, t) && spot.bump.bounds.holds(x);
    };
    if (std::any_of(spots_.begin(), spots_.end(), holds)) return;
    const int count = chart.parameters();
    Samples lines{Matrix(Index{2} * scales * count, count)};
    for (Index i = 0; i < lines.u.rows(); ++i) {
      for (int k = 0; k < count; ++k) {
        const double step = k == i / 2 / scales
                                ? std::ldexp(i % 2 == 0 ? -1 : 1, static_cast<int>(i / 2 % scales) -
                                                                      scales - coarsest + 1)
                                : 0;
        lines.u(i, k) = std::clamp(centres.u(row, k) + step, 0.0, 1.0);
      }
    }
    frozen.sample(chart, lines);
    Spot spot{{{x, x}, {}}, t, t, false};
    for (int k = 0; k < count; ++k) {
      const Index first = Index{2} * scales * k;
      const auto drop = [&](Index i) {
        return lines.inside[first + i] != 0
                   ? centres.values(row, hit.column) - lines.values(first + i, hit.column)
                   : 0;
      };
      const auto is_end = [&](Index i) {
        return lines.inside[first + i] == 0 || lines.u(first + i, k) == 0 ||
               lines.u(first + i, k) == 1;
      };
      Index i = 0;
      for (; i + 2 < 2 * scales; i += 2) {
        const double sum = drop(i) + drop(i + 1);
        const bool is_even =
            std::min(drop(i) / sum, drop(i + 1) / sum) > lopsided || is_end(i) || is_end(i + 1);
        if (std::abs(sum) > of_hit * hit.size && is_even &&
            std::abs(drop(i + 2) + drop(i + 3)) < level * std::abs(sum))
          break;
      }
      const bool is_narrow = i + 2 < 2 * scales;
      for (const Index side : {0, 1}) {
        const auto [y, then] = split(lines.points.coordinates, first + i + side);
        spot.bump.bounds.include(moved(x, core, moved(y, -1, x)));
        spot.from = std::min(spot.from, t + core * (then - t));
        spot.to = std::max(spot.to, t + core * (then - t));
        if (!is_narrow || lines.inside[first + i + side] == 0) continue;
        spot.is_brief = spot.is_brief || then != t;
        for (int a = 0; a < max_dimension; ++a)
          spot.bump.axes[a] = spot.bump.axes[a] || y[a] != x[a];
      }
    }
    if (spot.is_brief || spot.bump.axes != Axes{}) spots_.push_back(spot);
  }

  std::pair<Place, double> split(const Matrix& points, Index row) const {
    return {slicer_.place_in(points, row), points(row, slicer_.axis)};
  }

  /// A term at one place, for all times.
  LocatedTerm through(const LocatedTerm& term, const Points& point) const {
    LocatedTerm line{static_cast<const Equations&>(term), LocatedTerm::volume};
    line.rows = term.rows;
    line.spec.sampler = uniform(Box({slicer_.lower}, {slicer_.upper}), 1);
    const auto numbers = [](const Matrix& row) {
      return Numbers(row.data(), row.data() + row.size());
    };
    line.embedding = std::make_shared<Embedding>(
        Embedding{{slicer_.axis}, numbers(point.coordinates), numbers(point.normals)});
    return line;
  }

  Evolution& evolution_;
  const Slicer& slicer_;
  const Workers& workers_;
  RoughSolution rough_;  // with the widths of all axes
  std::vector<Spot> spots_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
