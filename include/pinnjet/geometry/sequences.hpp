// Endless sequences of points in the unit cube. Each point on its own is uniformly distributed.
#pragma once

#include <pinnjet/core/random.hpp>

#include <functional>

namespace pinnjet::detail::geo {

/// Each call writes the next point. A sequence may keep a reference to the `Random` that made it.
using Sequence = std::function<void(double*)>;

/// Starts a sequence, of which about `expected` points will be used.
using Design = Sequence (*)(int dimension, Index expected, Random&);

Sequence independent_points(int dimension, Index expected, Random& random);

/// Every run of `expected` points has one in each of that many equal slabs along every axis.
Sequence latin_points(int dimension, Index expected, Random& random);

Sequence halton_points(int dimension, Index expected, Random& random);

inline constexpr int max_sobol_dimension = 1024;

/// Sobol's sequence in Gray-code order, with a random linear scrambling and digital shift.
Sequence sobol_points(int dimension, Index expected, Random& random);

}  // namespace pinnjet::detail::geo

#if !defined(PINNJET_COMPILED)
#include <pinnjet/geometry/sequences.ipp>
#endif
