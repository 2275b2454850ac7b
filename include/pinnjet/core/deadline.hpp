// Wall-clock time, and a way to abandon work that has outlasted it.
#pragma once

#include <chrono>

namespace pinnjet::detail {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - began_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point began_ = Clock::now();
};

/// Whoever sets a deadline catches this.
struct Overdue {};

struct Deadline {
  const Stopwatch* clock = nullptr;  // null for no deadline
  double seconds = 0;

  void check() const {
    if (clock != nullptr && clock->seconds() > seconds) throw Overdue{};
  }
};

}  // namespace pinnjet::detail
