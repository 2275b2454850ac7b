// A solution on boxes, read as the jets that a residual receives.
#pragma once

#include <pinnjet/adaptive/space/derivatives.hpp>
#include <pinnjet/adaptive/space/piecewise_field.hpp>

#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

inline Bounds bounds_of(const Slabs& slabs) {
  Bounds bounds;
  for (const auto& slab : slabs.all) bounds.include(slab->bounds());
  return bounds;
}

/// The lower corner of the whole answer, and the upper.
inline std::array<Numbers, 2> corners_of(const Slabs& slabs) {
  if (const History* history = slabs.history.get())
    return history->corners(history->slabs[0].space->bounds(), history->slabs[0].from,
                            history->slabs.back().to);
  const Bounds bounds = bounds_of(slabs);
  return {Numbers(&bounds.lower[0], &bounds.lower[0] + slabs.inputs()),
          Numbers(&bounds.upper[0], &bounds.upper[0] + slabs.inputs())};
}

/// Each component of a jet, as points × outputs. `normals` may be empty if no component needs them.
inline Values components_at(const Slabs& slabs, const Matrix& points,
                            const Eigen::Ref<const Matrix>& normals,
                            const std::vector<Partial>& components, const Workers& workers) {
  if (slabs.history) return slabs.history->at(points, normals, components, workers);
  const auto summands = summands_of(components, slabs.inputs(), -1, normals.cols());
  std::vector<Orders> wanted;
  for (const std::vector<Derivative>& own : summands) {
    for (const Derivative& derivative : own) wanted.push_back(derivative.orders);
  }
  Values parts = slabs.at(places_of(points), wanted, &workers), sums;
  auto part = parts.begin();
  for (const std::vector<Derivative>& own : summands) {
    Matrix& sum = sums.emplace_back(Matrix::Zero(part->rows(), part->cols()));
    for (const Derivative& derivative : own) {
      for (const int axis : derivative.normals) {
        for (Index i = 0; i < part->size(); ++i) (*part)(i) *= normals(i % part->rows(), axis);
      }
      add_multiple(1, (part++)->data(), sum.data(), sum.size());
    }
  }
  return sums;
}

/// What an answer leaves of a term, as points × equations, at a table whose columns are as in
/// `rows`.
inline Matrix residuals_of(const Slabs& slabs, const Equations& term, const TileRows& rows,
                           const Matrix& table, const std::vector<Pair<double>>& unknowns,
                           const Workers& workers) {
  Numbers inputs;
  for (int member = 0, slot = 0; member < rows.members; ++member) {
    const Values jets = components_at(
        slabs, table.middleCols(Index{member} * rows.dimension, rows.dimension),
        table.middleCols(rows.first_normal(), rows.normals), term.components, workers);
    for (; slot < term.slots && term.member(slot) == member; ++slot) {
      for (const Matrix& component : jets) {
        const double* const column = &component(0, term.output(slot));
        inputs.insert(inputs.end(), column, column + table.rows());
      }
    }
  }
  Matrix result(table.rows(), term.count);
  std::copy_n(term.linearised(table, rows, inputs, unknowns).residuals.begin(), result.size(),
              result.data());
  return result;
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
