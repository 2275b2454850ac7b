// The random directions of a point, along which a trace of the Hessian is estimated.
//
// tr(σ σᵀ H) is the sum of σᵢᵀ H σᵢ over the m columns of σ. So K different columns, each times
// √(m/K), give an unbiased estimate (Shi, Hu, Lin and Kawaguchi, 2024), and with K ≥ m the sum.
#pragma once

#include <pinnjet/core/random.hpp>
#include <pinnjet/geometry/points.hpp>
#include <pinnjet/nn/engine/seeds.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace pinnjet {

/// The σ of a `RandomLaplacian`, which estimates tr(σ σᵀ H). By default it is the identity.
struct Diffusion {
  /// Earlier axes, such as time, are left out. It must be given if `Needs` has other derivatives.
  std::optional<int> first_axis{};
  /// The diagonal of σ.
  std::function<double(Point, int axis)> scale{};
  /// In place of those two, any σ: `column(at, i, entries)` fills in one of its `columns`, which
  /// arrives as zeros. Each direction then costs the first layer as much as the value does.
  std::function<void(Point, int, std::span<double>)> column{};
  int columns = 0;
};

namespace detail {

struct DirectionSpec {
  Diffusion sigma;
  int count;  // for each of the two estimates

  DirectionRows rows(int first, int dimension) const {
    return {first, 2 * count, sigma.column ? dimension : 0};
  }
};

/// Two independent estimates' directions for each point, in the layout of `DirectionRows`.
PINNJET_ONCE Matrix directions_of(const DirectionSpec& spec, const Points& points,
                                  const std::vector<Index>& chosen, Random& random) {
  const Diffusion& sigma = spec.sigma;
  const int dimension = points.dimension(), first = sigma.column ? 0 : sigma.first_axis.value_or(0);
  const int columns = sigma.column ? sigma.columns : dimension - first;
  const int used = std::min(spec.count, columns);
  const double stretch = std::sqrt(1.0 * columns / used);
  const DirectionRows rows = spec.rows(0, dimension);
  Matrix all = Matrix::Zero(chosen.empty() ? points.size() : std::ssize(chosen), rows.size());
  std::vector<double> entries(rows.dense);
  std::vector<int> taken;
  for (Index i = 0; i < all.rows(); ++i) {
    const Point point(points, chosen.empty() ? i : chosen[i]);
    for (int k = 0; k < rows.count; ++k) {
      if (k % spec.count == 0) taken.clear();
      int column = first;
      while (std::ssize(taken) < used) {
        column = first + static_cast<int>(random.below(columns));
        if (std::find(taken.begin(), taken.end(), column) == taken.end()) break;
      }
      all(i, rows.column(k)) = column;
      if (std::ssize(taken) == used) continue;
      taken.push_back(column);
      all(i, rows.stretch(k)) = stretch;
      all(i, rows.length(k)) = stretch * (sigma.scale ? sigma.scale(point, column) : 1);
      if (!sigma.column) continue;
      std::fill(entries.begin(), entries.end(), 0.0);
      sigma.column(point, column, entries);
      for (int a = 0; a < dimension; ++a) all(i, rows.entry(k, a)) = stretch * entries[a];
    }
  }
  return all;
}

}  // namespace detail
}  // namespace pinnjet
