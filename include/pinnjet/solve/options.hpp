// What a call that solves a problem by itself may be asked for.
#pragma once

#include <pinnjet/backend/backend.hpp>
#include <pinnjet/core/matrix.hpp>

#include <any>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>

namespace pinnjet {

namespace detail {

/// Boxes do not suit a term that reaches this share of the domain beyond the equations' shapes, nor
/// derivatives on more given points than this, which stand for a region.
inline constexpr double reach_beyond_shapes = 1e-6;
inline constexpr Index most_point_conditions = 8;

}  // namespace detail

/// Overrides of what `solve_adaptive` would choose. `solve` ignores them.
struct AdaptiveOptions {
  bool marching = true;      ///< false fits an initial-value problem over all times at once
  bool continuation = true;  ///< false keeps to what Gauss–Newton finds from the first guess
  std::size_t memory = 0;    ///< the most bytes for one fit; 0 is half of the machine's
};

/// Made by `starting_from`. Its members are not API.
struct StartingPoint {
  std::function<Matrix(const Matrix&)> predict{};  // empty to start afresh
  std::any source{};                               // a copy of the network or the field
  int inputs = 0, outputs = 0;
};

template <class Model>
requires requires(const Model& model, const Matrix& points) {
  { model.predict(points) } -> std::same_as<Matrix>;
  { model.inputs() + model.outputs() } -> std::same_as<int>;
}
StartingPoint starting_from(const Model& model) {
  return {[model](const Matrix& points) { return model.predict(points); }, model, model.inputs(),
          model.outputs()};
}

struct SolveOptions {
  /// For `solve_adaptive`, the relative L2 error to reach, by its estimate. `solve` stops once the
  /// root of the balanced loss, on its own points and fresh ones, is this low; that is a guide to
  /// the error, not a bound on it. 0 uses all the time.
  double tolerance = 1e-6;
  double seconds = 30;     ///< of the whole call
  std::uint64_t seed = 0;  ///< of the weights and the points
  Compute compute{};
  bool quiet = false;  ///< keeps warnings in the report, off the standard error stream
  AdaptiveOptions adaptive{};
  /// An earlier answer to start from, for a sweep over a parameter: `starting_from(network)` or
  /// `starting_from(field)`. The unknowns start from their values in the problem.
  StartingPoint start{};
};

}  // namespace pinnjet
