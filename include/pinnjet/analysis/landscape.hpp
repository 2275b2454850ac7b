// The loss along a line, or over a plane, through the present parameters.
#pragma once

#include <pinnjet/pde/objective.hpp>

#include <string_view>

namespace pinnjet::detail {

inline void require_finite_entries(std::string_view name, const Vector& v) {
  require(v.size() > 0, name, " has no entries");
  for (Index i = 0; i < v.size(); ++i) {
    require(is_finite(v[i]), name, " has ", v[i], " at ", i, "; every entry must be finite");
  }
}

inline void require_direction(std::string_view name, const Vector& direction, Index parameters) {
  require(direction.size() == parameters, name, " has ", direction.size(),
          " entries but there are ", parameters, " parameters");
  require_finite_entries(name, direction);
}

}  // namespace pinnjet::detail

namespace pinnjet::analysis {

/// Entry (i, j) is the loss at θ + first_offsets[i] · first + second_offsets[j] · second. The
/// directions are taken as they are, not normalised. θ is put back, even after an error.
template <std::floating_point T, Backend B>
Matrix loss_slice(Objective<T, B>& objective, const Vector& first, const Vector& first_offsets,
                  const Vector& second, const Vector& second_offsets) {
  detail::require_direction("loss_slice: the first direction", first, objective.size());
  detail::require_direction("loss_slice: the second direction", second, objective.size());
  detail::require_finite_entries("loss_slice: the first list of offsets", first_offsets);
  detail::require_finite_entries("loss_slice: the second list of offsets", second_offsets);
  const Vector centre = objective.parameters();
  Matrix losses(first_offsets.size(), second_offsets.size());
  try {
    for (Index j = 0; j < losses.cols(); ++j) {
      for (Index i = 0; i < losses.rows(); ++i) {
        objective.set_parameters(centre + first_offsets[i] * first + second_offsets[j] * second);
        losses(i, j) = objective.loss();
      }
    }
  } catch (...) {
    objective.set_parameters(centre);
    throw;
  }
  objective.set_parameters(centre);
  return losses;
}

/// Entry i is the loss at θ + offsets[i] · direction.
template <std::floating_point T, Backend B>
Vector loss_slice(Objective<T, B>& objective, const Vector& direction, const Vector& offsets) {
  return loss_slice(objective, direction, offsets, direction, Vector::Zero(1));
}

}  // namespace pinnjet::analysis
