// The threads and the clock of one call of the adaptive solver.
#pragma once

#include <pinnjet/adaptive/thresholds.hpp>
#include <pinnjet/backend/cpu/cpu.hpp>
#include <pinnjet/core/deadline.hpp>
#include <pinnjet/core/interrupt.hpp>

#include <array>
#include <atomic>
#include <functional>
#include <limits>
#include <utility>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double tiny = 1e-300;  // keeps a divisor or a logarithm's argument above zero

/// Thrown from within a fit when its time is up, or on an interrupt.
/// Whoever set the deadline catches it.
struct OutOfTime {};

enum class Activity { other, assembly, factorisation, iteration, refinement, estimate, scan };
inline constexpr std::array activity_names{"set-up and checks",  "assembly",   "factorisation",
                                           "Gauss-Newton steps", "refinement", "error estimate",
                                           "scan for features"};

class Workers {
 public:
  explicit Workers(const Compute& compute) : cpu_(compute) {}

  double deadline = infinity;  // on the clock of `elapsed`

  /// A march tells this the time that it has reached, and the share of the span that it has
  /// crossed.
  std::function<void(double now, double share)> on_march = [](double, double) {};

  const Cpu& cpu() const { return cpu_; }
  int count() const { return cpu_.workers(); }

  double elapsed() const { return clock_.seconds(); }

  /// While it lives, time is booked to an activity. An inner booking takes over, except within the
  /// estimate and the scan, whose times include all that they call.
  class [[nodiscard]] Booking {
   public:
    Booking(const Workers& workers, Activity activity)
        : workers_(workers), before_(workers.present_) {
      if (before_ < Activity::estimate) workers.begin(activity);
    }
    Booking(const Booking&) = delete;
    Booking& operator=(const Booking&) = delete;
    ~Booking() { workers_.begin(before_); }

   private:
    const Workers& workers_;
    Activity before_;
  };

  Booking book(Activity activity) const { return {*this, activity}; }

  /// The seconds of each activity so far.
  auto booked() const {
    begin(present_);
    return booked_;
  }

  /// Calls work(worker, job) for each job. Whoever is free takes the next one, so no result may
  /// depend on the worker. Jobs too small to repay waking the threads stay on this one.
  void share(Index jobs, const std::function<void(int, Index)>& work, bool large = true) const {
    constexpr Index many = 64, between_looks = 8;  // jobs, that a look at the clock would slow
    if (is_late()) throw OutOfTime{};
    std::atomic<Index> next = 0;
    const auto take = [&](int worker) {
      for (Index job = next++; job < jobs; job = next++) {
        if ((jobs < many ? large : (job + 1) % between_looks == 0) && is_late()) throw OutOfTime{};
        work(worker, job);
      }
    };
    if (large && jobs > 1) return cpu_.on_workers(take);
    const FlushDenormals mode;
    take(0);
  }

  bool is_late() const { return deadline < infinity && (elapsed() > deadline || interrupted()); }

 private:
  void begin(Activity activity) const {
    const double now = elapsed();
    booked_[static_cast<int>(std::exchange(present_, activity))] +=
        now - std::exchange(since_, now);
  }

  Cpu cpu_;
  Stopwatch clock_;
  mutable Activity present_ = Activity::other;
  mutable double since_ = 0;
  mutable std::array<double, activity_names.size()> booked_{};
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
