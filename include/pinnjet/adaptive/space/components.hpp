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

/// Each component of a jet, as points × outputs. `normals` may be empty if no component needs them.
inline Values components_at(const Slabs& slabs, const std::vector<Place>& points,
                            const Eigen::Ref<const Matrix>& normals,
                            const std::vector<Partial>& components, const Workers* workers) {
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
  Values parts = slabs.at(points, wanted, workers), sums;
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

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
