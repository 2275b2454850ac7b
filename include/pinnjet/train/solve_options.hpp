// What a call that solves a problem by itself may be asked for.
#pragma once

#include <pinnjet/backend/backend.hpp>

#include <cstdint>

namespace pinnjet {

struct SolveOptions {
  /// Stops once the root of the balanced loss, on fresh points, is this low. That is a guide to the
  /// relative error, not a bound on it. 0 uses all the time.
  double tolerance = 1e-6;
  double seconds = 30;     ///< of training, at most
  std::uint64_t seed = 0;  ///< of the weights and the points
  Compute compute{};
  bool quiet = false;  ///< keeps warnings in the report, off the standard error stream
};

}  // namespace pinnjet
