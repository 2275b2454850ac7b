// Rank-1 lattices on the unit cube, as straight runs of evenly spaced points.
//
// Point k of n is (k z + ½)/n modulo 1. With n prime, the points take n evenly spaced values along
// every axis, so none of them misses a slab of width 1/n. The vectors z are short, so that
// neighbours in k are neighbours in space. They were picked by a search for even cover: in the
// largest lattices, every ball or cube of 2/n of the volume holds a point, as does every rectangle
// of 4/n of the area.
#pragma once

#include <pinnjet/pde/scan/chart.hpp>

#include <algorithm>
#include <array>
#include <vector>

namespace pinnjet::detail::scan {

/// The points start + i · step, for i below `count`.
struct Run {
  Tuple start{}, step{};
  Index count = 0;

  Tuple at(Index i) const {
    Tuple u = start;
    for (int k = 0; k < most_axes; ++k) u[k] += static_cast<double>(i) * step[k];
    return u;
  }
};

struct Lattice {
  Index size;
  std::array<Index, most_axes> generator;

  /// All its points, cut where they wrap round.
  PINNJET_COLD std::vector<Run> runs() const {
    std::vector<Run> all;
    std::array<Index, most_axes> position{};
    for (Index left = size; left > 0; left -= all.back().count) {
      Run& run = all.emplace_back(Run{.count = left});
      for (int k = 0; k < most_axes && generator[k] > 0; ++k) {
        run.start[k] = (static_cast<double>(position[k]) + 0.5) / static_cast<double>(size);
        run.step[k] = static_cast<double>(generator[k]) / static_cast<double>(size);
        run.count = std::min(run.count, ceil_div(size - position[k], generator[k]));
      }
      for (int k = 0; k < most_axes; ++k)
        position[k] = (position[k] + run.count * generator[k]) % size;
    }
    return all;
  }
};

/// The points for a whole axis, area or volume of the domain.
inline constexpr Index finest_lattice = 1'048'573;

/// From the finest, for a chart that takes `share` of the domain. Each has about eight times the
/// spacing of the one before, down to what a solver's own points resolve.
PINNJET_COLD inline std::vector<Lattice> lattices_for(int parameters, double share, bool is_wall) {
  constexpr Index coarsest = 250;
#if defined(PINNJET_COARSE_SCAN)  // for the tests under sanitizers, where a whole scan takes
                                  // seconds
  share /= 64;
#endif
  const auto wanted = static_cast<Index>(std::min(share, 8.0) * finest_lattice);
  if (parameters == 4) return {{finest_lattice, {14606, 20161, 12784, 18273}}};
  constexpr std::array<Lattice, 3> solid{
      {{2039, {72, 88, 119}}, {16'381, {367, 425, 344}}, {finest_lattice, {7946, 3778, 5241}}}};
  if (parameters == 3)
    return {solid[!is_wall || wanted > solid[1].size ? 2 : wanted > solid[0].size ? 1 : 0]};
  std::vector<Lattice> all;
  if (parameters == 1) {
    for (Index size = wanted; all.empty() || size >= coarsest; size /= 8)
      all.push_back({std::max(size, coarsest), {1}});
    return all;
  }
  constexpr std::array<Lattice, 5> planar{{{finest_lattice, {1040, 321}},
                                           {131'071, {283, 246}},
                                           {16'381, {116, 45}},
                                           {2039, {41, 24}},
                                           {251, {14, 11}}}};
  std::size_t first = 0;
  while (first + 1 < planar.size() && planar[first + 1].size >= wanted) ++first;
  all.push_back(planar[first]);
  if (first + 2 < planar.size()) all.push_back(planar[first + 2]);
  return all;
}

}  // namespace pinnjet::detail::scan
