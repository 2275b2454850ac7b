// Error indicators: which cells are too large, and along which axes.
//
// Least squares spreads a residual to wherever it is cheapest, so its size marks the wrong cells.
// But it has high Legendre coefficients only where a cell's modes run out. The indicator is the
// norm of those.
#pragma once

#include <pinnjet/adaptive/assembly/system.hpp>

#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// Turns values on a whole grid into coefficients of Legendre polynomials, in the same order.
inline void analyse(const Grid& grid, Numbers& values) {
  Numbers row, turned(values.size());
  for (int a = 0; a < grid.dimension; ++a) {  // the slowest axis is done, and becomes the fastest
    const Index count = grid.count(a), rest = std::ssize(values) / count;
    if (count == 1) continue;
    for (Index k = 0; k < count; ++k) {
      row.assign(rest, 0);
      for (Index i = 0; i < count; ++i) {
        add_multiple(grid.rule->analysis[k][i], &values[i * rest], row.data(), rest);
      }
      for (Index j = 0; j < rest; ++j) turned[j * count + k] = row[j];
    }
    values.swap(turned);
  }
}

/// The mean square of the rough part of values on a grid, by the axis along which it is roughest.
inline Place roughness(const Grid& grid, Numbers values, int modes) {
  analyse(grid, values);
  Place squares{};
  const double smooth = threshold::smooth_modes * modes;
  for (int i = 0, p = 0; i < grid.count(0); ++i) {
    for (int j = 0; j < grid.count(1); ++j) {
      for (int k = 0; k < grid.count(2); ++k, ++p) {
        const int highest = std::max({i, j, k});
        if (i + j + k + highest < 2 * smooth) continue;
        if (i == highest) squares[0] += values[p] * values[p];
        if (j == highest) squares[1] += values[p] * values[p];
        if (k == highest) squares[2] += values[p] * values[p];
      }
    }
  }
  return squares;
}

/// The equilibrated residuals of one cell, as root mean squares.
struct Indicator {
  Place rough{};                      // their part in high Legendre coefficients, along each axis
  double whole = 0;                   // all of them, with the jumps across its faces
  double largest = 0;                 // the largest part that one term has
  const LocatedTerm* term = nullptr;  // and which that is

  Place peak{};  // where its residual is largest

  double worst() const { return *std::max_element(rough.begin(), rough.end()); }
};

inline Numbers equilibrated(const Rows& rows, int e) {
  Numbers values(rows.size());
  add_products(&rows.residuals[e * rows.size()], &rows.inverse_sizes[e * rows.size()],
               values.data(), rows.size());
  return values;
}

/// `residual` is the system's, from its last linearisation.
inline std::vector<Indicator> indicators_of(const System& system, const Numbers& residual) {
  std::vector<Indicator> of_groups(system.groups.size());  // all in squares at first
  system.share(std::ssize(of_groups), [&](int /*worker*/, Index g) {
    const Rows& rows = system.groups[g];
    for (int e = 0; e < rows.term->count && !rows.term->is_integral() && !rows.term->is_soft();
         ++e) {
      const Numbers values = equilibrated(rows, e);
      for (Index p = 0; p < rows.size(); ++p) {
        of_groups[g].whole += rows.measures[p] * values[p] * values[p];
        if (std::abs(values[p]) <= of_groups[g].largest) continue;
        of_groups[g].largest = std::abs(values[p]);
        of_groups[g].peak = rows.points[p];
      }
      if (!rows.grid) continue;
      Numbers filled(rows.grid->size());
      for (Index p = 0; p < rows.size(); ++p) filled[rows.grid->kept[p]] = values[p];
      of_groups[g].rough =
          moved(of_groups[g].rough, 1, roughness(*rows.grid, filled, system.field.basis->count));
    }
  });
  std::vector<Indicator> all(system.field.size());
  for (std::size_t g = 0; g < of_groups.size(); ++g) {
    const Rows& rows = system.groups[g];
    for (const int cell : rows.chain) {
      Indicator& own = all[cell];
      own.rough = moved(own.rough, 1, of_groups[g].rough);
      own.whole += of_groups[g].whole;
      if (of_groups[g].whole <= own.largest) continue;
      own.largest = of_groups[g].whole;
      own.term = rows.term;
      own.peak = of_groups[g].peak;
    }
  }
  const Numbers jumps = system.jumps(residual);
  for (std::size_t k = 0; k < all.size(); ++k) {
    Indicator& own = all[k];
    for (double& square : own.rough) square = std::sqrt(square);
    own.whole = std::sqrt(own.whole + jumps[k]);
    own.largest = std::sqrt(own.largest);
  }
  return all;
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
