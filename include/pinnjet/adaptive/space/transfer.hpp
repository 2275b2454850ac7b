// Projection onto a mesh's modes of a function that is already known: a formula, or a field on
// another mesh.
#pragma once

#include <pinnjet/adaptive/space/piecewise_field.hpp>

#include <functional>
#include <numeric>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

inline Grid whole_grid(const Bounds& bounds, const Quadrature& rule, int dimension) {
  Grid grid{bounds, &rule, dimension};
  grid.kept.resize(grid.size());
  std::iota(grid.kept.begin(), grid.kept.end(), 0);
  return grid;
}

inline std::vector<Place> places_of(const Grid& grid) {
  std::vector<Place> places;
  grid.for_each([&](int, const Place& x, double) { places.push_back(x); });
  return places;
}

/// A derivative of a field, as a matrix of points × outputs.
inline Matrix values_at(const PiecewiseField& field, std::span<const Place> points,
                        const Orders& orders = {}) {
  Values values{Matrix::Zero(std::ssize(points), field.outputs())};
  std::vector<Index> rows(points.size());
  std::iota(rows.begin(), rows.end(), 0);
  field.evaluate(points, rows, std::span(&orders, 1), values);
  return std::move(values[0]);
}

/// A function's values on a grid within one tile, as a matrix of nodes × outputs. Where one cell
/// covers the tile they are all that cell's, and so smooth beyond the boundary too.
inline Matrix sample(const PiecewiseField& from, const Bounds& tile, const Grid& grid) {
  Values values{Matrix::Zero(grid.size(), from.outputs())};
  const int k = from.tree.nearest(tile.centre(), [&](int j) { return from.cells[j].is_live(); });
  if (k < 0) return values[0];
  const Cell& cell = from.cells[k];
  if (!cell.is_cut() && (cell.tile.bounds & tile) != tile) return values_at(from, places_of(grid));
  const Nodes nodes(*from.basis, cell.frame, grid, {});
  Lines lines;
  for (int output = 0; output < from.outputs(); ++output) {
    if (!cell.has(output)) continue;
    from.basis->unpack(&from.weights[cell.offsets[output]], lines);
    nodes.evaluate(lines, {}, values[0].col(output).data());
  }
  return std::move(values[0]);
}

/// Sets each cell to the function that `values(cell, grid)` gives on a grid of its frame. The modes
/// are orthonormal, so this is a product and no solve.
inline void project(PiecewiseField& field, const Workers& workers,
                    const std::function<Matrix(const Cell&, const Grid&)>& values) {
  const Basis& basis = *field.basis;
  const auto work = [&](int /*worker*/, Index k) {
    const Cell& cell = field.cells[k];
    if (!cell.is_live()) return;
    const Grid grid = whole_grid(cell.frame, basis.plain, basis.dimension);
    const Nodes nodes(basis, cell.frame, grid, {});
    Matrix known = values(cell, grid);
    Lines lines;
    for (int output = 0; output < field.outputs(); ++output) {
      if (!cell.has(output)) continue;
      grid.for_each([&](int p, const Place&, double weight) { known(p, output) *= weight; });
      basis.clear(lines);
      nodes.add_transposed(known.col(output).data(), {}, lines);
      std::fill_n(&field.weights[cell.offsets[output]], basis.size, 0.0);
      basis.add_packed(lines, &field.weights[cell.offsets[output]]);
    }
  };
  workers.share(field.size(), work, std::ssize(field.weights) > 2 * threshold::parallel_weights);
}

inline void set_constant(PiecewiseField& field, const Workers& workers, const Numbers& constants) {
  project(field, workers, [&](const Cell&, const Grid& grid) {
    Matrix values(grid.size(), std::ssize(constants));
    for (Index j = 0; j < values.cols(); ++j) std::fill_n(&values(0, j), grid.size(), constants[j]);
    return values;
  });
}

/// The same cells with more or fewer of the same modes.
inline PiecewiseField in_basis(const PiecewiseField& from, std::shared_ptr<const Basis> basis) {
  PiecewiseField to{std::move(basis), from.tree, from.cells};
  to.allot(from.thetas());
  for (const Strand& strand : to.basis->strands) {
    for (const Strand& old : from.basis->strands) {
      for (int k = 0; old.index == strand.index && k < to.size(); ++k) {
        for (int output = 0; output < to.outputs(); ++output) {
          if (!to.cells[k].has(output)) continue;
          std::copy_n(&from.weights[from.cells[k].offsets[output] + old.offset],
                      std::min(strand.length, old.length),
                      &to.weights[to.cells[k].offsets[output] + strand.offset]);
        }
      }
    }
  }
  return to;
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
