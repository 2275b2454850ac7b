// The threads and the clock of one call of the adaptive solver.
#pragma once

#include <pinnjet/backend/cpu/cpu.hpp>
#include <pinnjet/core/interrupt.hpp>

#include <atomic>
#include <chrono>
#include <functional>
#include <limits>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// Thrown from within a fit when its time is up, or on an interrupt.
/// Whoever set the deadline catches it.
struct OutOfTime {};

class Workers {
 public:
  explicit Workers(const Compute& compute) : cpu_(compute) {}

  double deadline = infinity;  // on the clock of `elapsed`

  const Cpu& cpu() const { return cpu_; }
  int count() const { return cpu_.workers(); }

  double elapsed() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - began_).count();
  }

  /// Calls work(worker, job) for each job. Whoever is free takes the next one, so no result may
  /// depend on the worker. Jobs too small to repay waking the threads stay on this one.
  void share(Index jobs, const std::function<void(int, Index)>& work, bool large = true) const {
    if (is_late()) throw OutOfTime{};
    std::atomic<Index> next = 0;
    const auto take = [&](int worker) {
      for (Index job = next++; job < jobs; job = next++) {
        if ((jobs < 64 ? large : job % 8 == 7) && is_late()) throw OutOfTime{};
        work(worker, job);
      }
    };
    if (large && jobs > 1) return cpu_.on_workers(take);
    const FlushDenormals mode;
    take(0);
  }

  bool is_late() const { return deadline < infinity && (elapsed() > deadline || interrupted()); }

 private:
  Cpu cpu_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
