// The definitions for field.hpp.
#pragma once

#include <pinnjet/adaptive/components.hpp>
#include <pinnjet/adaptive/field.hpp>
#include <pinnjet/adaptive/storage.hpp>

namespace pinnjet {
namespace detail::inline PINNJET_ISA::boxes {

PINNJET_API std::vector<Matrix> predict(const Slabs& slabs, const LocationTable& at,
                                        const std::vector<Partial>& components,
                                        const Compute& compute) {
  const int dimension = slabs.all[0]->dimension();
  require(at.table.rows() > 0, "predict: there are no points");
  require(at.dimension == dimension, "predict: the points have ", at.dimension,
          " coordinates but the field has ", dimension);
  require_representable<double>(at.table, "predict: coordinate");
  const Bounds bounds = bounds_of(slabs);
  std::vector<Place> points(at.table.rows());
  for (int a = 0; a < dimension; ++a) {
    for (Index i = 0; i < at.table.rows(); ++i) {
      const double x = at.table(i, a);
      require(std::abs(bounds.xi(a, x)) < 1 + 1e-5, "predict: coordinate ", a, " of point ", i,
              " is ", x, ", but the field was solved from ", bounds.lower[a], " to ",
              bounds.upper[a]);
      points[i][a] = std::clamp(x, bounds.lower[a], bounds.upper[a]);
    }
  }
  const Crew crew(compute);
  return components_at(slabs, points, at.table.rightCols(at.table.cols() - dimension), components,
                       &crew);
}

PINNJET_API void save_slabs(const StateVisitor& visitor, const Slabs& slabs) {
  Slabs copy = slabs;
  visit_slabs(visitor, copy);
}

}  // namespace detail::inline PINNJET_ISA::boxes

inline namespace PINNJET_ISA {

PINNJET_API AdaptiveField::AdaptiveField(detail::boxes::Slabs slabs)
    : slabs_(std::make_shared<const detail::boxes::Slabs>(std::move(slabs))) {}

PINNJET_API AdaptiveField::AdaptiveField(std::shared_ptr<const detail::boxes::Fallback> network)
    : network_(std::move(network)) {}

PINNJET_API int AdaptiveField::inputs() const {
  return slabs_ ? slabs_->all[0]->dimension() : network_->inputs();
}

PINNJET_API int AdaptiveField::outputs() const {
  return slabs_ ? slabs_->outputs() : network_->outputs();
}

PINNJET_API Matrix AdaptiveField::boxes() const {
  const int d = inputs();
  Matrix corners(slabs_ ? slabs_->boxes() : 0, 2 * d);
  for (Index s = 0, row = 0; slabs_ && s < std::ssize(slabs_->all); ++s) {
    for (const detail::boxes::Cell& cell : slabs_->all[s]->cells) {
      for (int a = 0; a < d && cell.is_live(); ++a) {
        corners(row, a) = cell.tile.bounds.lower[a];
        corners(row, d + a) = cell.tile.bounds.upper[a];
      }
      row += cell.is_live() ? 1 : 0;
    }
  }
  return corners;
}

}  // namespace PINNJET_ISA
}  // namespace pinnjet
