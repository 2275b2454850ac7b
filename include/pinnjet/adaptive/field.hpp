// What `solve_adaptive` finds: a function that predicts as a network does.
#pragma once

#include <pinnjet/adaptive/storage.hpp>
#include <pinnjet/adaptive/subject.hpp>
#include <pinnjet/nn/mlp.hpp>

#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace pinnjet {
namespace detail::inline PINNJET_ISA::boxes {

inline Bounds bounds_of(const Slabs& slabs) {
  Bounds bounds;
  for (const auto& slab : slabs.all) bounds.include(slab->bounds());
  return bounds;
}

/// Each component of a jet, as points × outputs. `normals` may be empty if no component needs them.
inline Values components_at(const Slabs& slabs, const std::vector<Place>& points,
                            const Eigen::Ref<const Matrix>& normals,
                            const std::vector<Partial>& components, const Crew* crew) {
  const int dimension = slabs.all[0]->dimension();
  std::vector<Orders> wanted;
  for (const Partial& component : components) {
    const std::vector<Derivative> derivatives = expand(component, dimension);
    require(!derivatives.empty(), "predict: a derivative is along an axis beyond the field's ",
            dimension);
    for (const Derivative& derivative : derivatives) {
      require(
          derivative.normals.empty() || normals.cols() == dimension,
          "predict: a derivative is along the normal, but the points have none; sample a boundary");
      wanted.push_back(derivative.orders);
    }
  }
  Values parts = slabs.at(points, wanted, crew), sums;
  auto part = parts.begin();
  for (const Partial& component : components) {
    Matrix& sum = sums.emplace_back(Matrix::Zero(part->rows(), part->cols()));
    for (const Derivative& derivative : expand(component, dimension)) {
      for (const int axis : derivative.normals) {
        for (Index i = 0; i < part->size(); ++i) (*part)(i) *= normals(i % part->rows(), axis);
      }
      add_multiple(1, (part++)->data(), sum.data(), sum.size());
    }
  }
  return sums;
}

/// Beyond its boxes a field is a polynomial that soon grows huge, so such points are refused.
inline Values predict(const Slabs& slabs, const LocationTable& at,
                      const std::vector<Partial>& components, const Compute& compute) {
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

}  // namespace detail::inline PINNJET_ISA::boxes

inline namespace PINNJET_ISA {

/// A solution on boxes, or one network where boxes did not suit the problem. It never changes, and
/// copying it is cheap.
class AdaptiveField {
 public:
  using Fallback = Mlp<double, Tanh>;

  explicit AdaptiveField(detail::boxes::Slabs slabs)
      : slabs_(std::make_shared<const detail::boxes::Slabs>(std::move(slabs))) {}
  explicit AdaptiveField(std::shared_ptr<const Fallback> network) : network_(std::move(network)) {}

  int inputs() const { return slabs_ ? slabs_->all[0]->dimension() : network_->inputs(); }
  int outputs() const { return slabs_ ? slabs_->outputs() : network_->outputs(); }

  /// The outputs, one row per point.
  template <detail::Locations Where>
  Matrix predict(const Where& where, const Compute& compute = {}) const {
    if (network_) return network_->predict(where, compute);
    return std::move(
        detail::boxes::predict(*slabs_, detail::location_table(where, false), {{}}, compute)[0]);
  }

  /// The outputs with derivatives: `d<x>(field.predict<Partials<D<x>>>(points))`.
  template <PartialSet P, detail::Locations Where>
  Prediction<P> predict(const Where& where, const Compute& compute = {}) const {
    if (network_) return network_->predict<P>(where, compute);
    return Prediction<P>(
        detail::boxes::predict(*slabs_, detail::location_table(where, detail::axis_use<P>.normal),
                               detail::boxes::components_of<P>(), compute));
  }

  /// A row for each box: its lower corner, and then its upper one. A network has no rows.
  Matrix boxes() const {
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

 private:
  friend const detail::boxes::Slabs* slabs_of(const AdaptiveField& field) {
    return field.slabs_.get();
  }
  friend const Fallback* network_of(const AdaptiveField& field) { return field.network_.get(); }

  std::shared_ptr<const detail::boxes::Slabs> slabs_;
  std::shared_ptr<const Fallback> network_;
};

}  // namespace PINNJET_ISA

/// What a field predicts, as a target or a coefficient of another problem.
template <int Outputs = 1>
Field<Outputs> values_of(const AdaptiveField& field) {
  detail::require(field.outputs() == Outputs, "values_of: the field has ", field.outputs(),
                  " outputs; write values_of<", field.outputs(), ">(...)");
  return {[field](const Points& points) { return field.predict(points); }};
}

}  // namespace pinnjet
