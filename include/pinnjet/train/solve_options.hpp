// What a call that solves a problem by itself may be asked for.
#pragma once

#include <pinnjet/backend/backend.hpp>

#include <cstddef>
#include <cstdint>

namespace pinnjet {

/// Overrides of what `solve_adaptive` would choose. `solve` ignores them.
struct AdaptiveOptions {
  bool marching = true;      ///< false fits an initial-value problem over all times at once
  bool continuation = true;  ///< false keeps to what Gauss–Newton finds from the first guess
  std::size_t memory = 0;    ///< the most bytes for one fit; 0 is half of the machine's
};

struct SolveOptions {
  /// For `solve_adaptive`, the relative L2 error to reach, by its estimate. `solve` stops once the
  /// root of the balanced loss, on fresh points, is this low; that is a guide to the error, not a
  /// bound on it. 0 uses all the time.
  double tolerance = 1e-6;
  double seconds = 30;     ///< of the whole call, at most
  std::uint64_t seed = 0;  ///< of the weights and the points
  Compute compute{};
  bool quiet = false;  ///< keeps warnings in the report, off the standard error stream
  AdaptiveOptions adaptive{};
};

}  // namespace pinnjet
