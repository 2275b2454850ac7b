// A callback that shows how training goes.
#pragma once

#include <pinnjet/core/ranks.hpp>
#include <pinnjet/train/training.hpp>

#include <unistd.h>

#include <chrono>
#include <cstdio>

namespace pinnjet {
namespace detail {

struct ProgressClock {
  std::chrono::steady_clock::time_point shown{};
  Index first_step = 0;
  double first_seconds = 0;
  bool started = false;
  bool terminal = false;
  bool each_step = false;  // for the few and long steps of solve_adaptive
};

}  // namespace detail

/// Prints what runs where, then the loss and the time left, and at the end each term's loss. On a
/// terminal one line is rewritten. Only rank 0 prints. Under `solve_adaptive` it prints a
/// line for each pass: the boxes, the unknowns and the estimate. Within a pass it shows how far a
/// march is.
struct Progress {
  double interval = 0;  ///< seconds between lines; 0 is 0.2 on a terminal and 5 elsewhere
  std::FILE* out = stdout;
  detail::ProgressClock clock{};

  void start(Training& training);

  bool due(Index step) const;

  void operator()(Training& training);

  void finish(Training& training, const Report& report) const;
};

}  // namespace pinnjet

#if !defined(PINNJET_COMPILED)
#include <pinnjet/train/progress.ipp>
#endif
