// The definitions for thread_pool.hpp.
#pragma once

#include <pinnjet/backend/cpu/machine.hpp>
#include <pinnjet/backend/cpu/thread_pool.hpp>

#if defined(_OPENMP)
#include <omp.h>
#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <concepts>
#include <condition_variable>
#include <ctime>
#include <exception>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

namespace pinnjet::detail::pool {

using Clock = std::chrono::steady_clock;
using Duration = std::chrono::nanoseconds;

/// A wait spins this long before it sleeps. Waking costs up to some 50 µs, so a longer wait loses
/// at most a twentieth.
inline constexpr Duration longest_spin = std::chrono::milliseconds(1);

/// After this long without a task, a helper offers its core to others between looks. So on a busy
/// machine it mostly loses the core while it holds no work. Shorter gaps do not repay the call.
inline constexpr Duration yield_after = std::chrono::microseconds(20);

/// The helpers rest once waiting for them has cost this much more than they have saved: less than
/// a time slice, and more than a wake-up.
inline constexpr Duration tolerated_loss = std::chrono::milliseconds(2);

/// They rest for this multiple of the loss, so that trying them again costs at most a fifth.
inline constexpr int rest_per_loss = 5;

/// A load comes and goes, and a process may be suspended for hours. So no gain or loss counts for
/// more than this, which is about ten time slices.
inline constexpr Duration longest_memory = std::chrono::milliseconds(50);

/// How long the calling thread has had a core.
inline Duration thread_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

/// Under OMP_PROC_BIND the program's thread is bound to one place, which a new thread inherits.
/// This lets the calling thread run on all of the places.
inline void use_all_places() {
#if defined(CPU_SET)
  if (omp_get_proc_bind() == omp_proc_bind_false) return;
  cpu_set_t all{};
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> cores(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, cores.data());
    for (const int core : cores) CPU_SET(core, &all);
  }
  sched_setaffinity(0, sizeof all, &all);
#endif
}

/// Where one thread waits for a condition on atomics that another makes true.
class Event {
 public:
  /// Spins from `began` on, yields from `patience` after that, and at last sleeps. A helper that
  /// wakes too late for its task spins again, since more are likely to follow.
  template <std::predicate Ready>
  void wait(Ready ready, Clock::time_point began, Duration patience) {
    while (!ready()) {
      const Duration spent = Clock::now() - began;
      if (spent > longest_spin) {
        std::unique_lock lock(mutex_);
        asleep_ = true;
        if (!ready()) woken_.wait(lock);
        asleep_ = false;
        began = Clock::now();
      } else if (spent > patience) {
        std::this_thread::yield();
      } else {
        spin_hint();
      }
    }
  }

  void notify() {
    if (!asleep_.exchange(false)) return;
    { const std::lock_guard between_look_and_sleep(mutex_); }
    woken_.notify_one();
  }

 private:
  std::atomic<bool> asleep_ = false;
  std::mutex mutex_;
  std::condition_variable woken_;
};

/// Whether this thread may hand out tasks. A helper may not, nor a thread that is within a task or
/// whose pool has ended.
inline constinit thread_local bool may_delegate = true;

struct Task {
  Tasks tasks{};
  int number = 0;

  std::exception_ptr run() const {
    try {
      tasks.call(tasks.work, number);
    } catch (...) {
      return std::current_exception();
    }
    return nullptr;
  }
};

/// A thread, and the one task that is offered to it. On idle cores the same helper gets the same
/// task each time, and finds its data in cache. No two share a pair of cache lines.
class alignas(128) Helper {
 public:
  Helper() = default;
  ~Helper() {
    dismissed_ = true;
    offered_.notify();
    thread_.join();
  }
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;

  /// With the caller's rounding, so that the bits do not depend on who runs the task.
  void offer(const Task& task) {
    task_ = task;
    mode_ = float_mode();
    state_ = State::offered;
    offered_.notify();
  }

  /// Runs the task on the calling thread, unless the helper has begun it.
  void take_back() {
    if (claim(State::idle)) failure_ = task_.run();
  }

  /// Returns the processor time that the helper gave to the task. The caller never yields: it would
  /// lose a time slice to another process for a wait of microseconds.
  Duration wait(Clock::time_point began) {
    finished_.wait([this] { return state_ == State::idle; }, began, longest_spin);
    return std::exchange(worked_, {});
  }

  std::exception_ptr take_failure() { return std::exchange(failure_, nullptr); }

 private:
  enum class State { idle, offered, working };

  bool claim(State next) {
    State expected = State::offered;
    return state_.compare_exchange_strong(expected, next);
  }

  void serve() {
    may_delegate = false;
    const FlushDenormals mode;
    use_all_places();
    while (!dismissed_) {
      offered_.wait([this] { return state_ == State::offered || dismissed_; }, Clock::now(),
                    yield_after);
      if (!claim(State::working)) continue;
      set_float_mode(mode_);
      const Duration before = thread_time();
      failure_ = task_.run();
      worked_ = thread_time() - before;
      state_ = State::idle;
      finished_.notify();
    }
  }

  std::atomic<State> state_ = State::idle;
  std::atomic<bool> dismissed_ = false;
  FloatMode mode_ = 0;
  Task task_;
  std::exception_ptr failure_;
  Duration worked_{};
  Event offered_, finished_;
  std::thread thread_{[this] { serve(); }};
};

/// The helpers of one of the program's threads. They end with it.
///
/// A helper that loses its core within a task does hold the caller up. So the pool weighs the
/// helpers' processor time against the caller's waits, and rests them while that is a loss. On idle
/// cores it never is, however uneven the tasks: a wait lasts only as long as some helper works.
class Pool {
 public:
  static Pool& of_this_thread() {
    thread_local Pool pool;
    return pool;
  }

  ~Pool() { may_delegate = false; }
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  /// Helper k is offered task k + 1.
  void run(int count, Tasks tasks) {
    const int helpers = Clock::now() < rest_until_ ? 0 : hire(count - 1);
    std::exception_ptr failure;
    const auto keep_first = [&](const std::exception_ptr& next) {
      if (!failure) failure = next;
    };
    may_delegate = false;
    for (int k = 0; k < helpers; ++k) helpers_[k]->offer({tasks, k + 1});
    keep_first(Task{tasks, 0}.run());
    for (int k = 0; k < helpers; ++k) helpers_[k]->take_back();
    const Clock::time_point began = Clock::now();
    for (int k = 0; k < helpers; ++k) {
      balance_ += helpers_[k]->wait(began);
      keep_first(helpers_[k]->take_failure());
    }
    if (helpers > 0) charge_wait(began);
    for (int task = helpers + 1; task < count; ++task) keep_first(Task{tasks, task}.run());
    may_delegate = true;
    if (failure) std::rethrow_exception(failure);
  }

 private:
  /// A forked child has none of the threads, and can neither join them nor destroy their events.
  Pool() {
    [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] {
      if (!may_delegate) return;
      auto& helpers = of_this_thread().helpers_;
      for (auto& helper : helpers) static_cast<void>(helper.release());
      helpers.clear();
    });
  }

  /// Returns how many there are for the work, which is fewer where a limit on threads says so.
  int hire(int wanted) {
    wanted = std::min(wanted, omp_get_thread_limit() - 1);
    try {
      while (std::ssize(helpers_) < wanted) helpers_.push_back(std::make_unique<Helper>());
    } catch (const std::system_error&) {
      return static_cast<int>(helpers_.size());
    }
    return wanted;
  }

  void charge_wait(Clock::time_point began) {
    const Clock::time_point now = Clock::now();
    balance_ = std::clamp<Duration>(balance_ - (now - began), -longest_memory, longest_memory);
    if (balance_ < -tolerated_loss) rest_until_ = now - rest_per_loss * std::exchange(balance_, {});
  }

  std::vector<std::unique_ptr<Helper>> helpers_;
  Duration balance_{};
  Clock::time_point rest_until_{};
};

}  // namespace pinnjet::detail::pool
#endif

namespace pinnjet::detail {

PINNJET_API void run_tasks(int count, Tasks tasks) {
  const FlushDenormals mode;
#if defined(_OPENMP)
  // Within a parallel region of the program's, OpenMP's rule on nesting holds.
  if (count > 1 && pool::may_delegate &&
      omp_get_active_level() < FlushDenormals::program_levels()) {
    return pool::Pool::of_this_thread().run(count, tasks);
  }
#endif
  for (int task = 0; task < count; ++task) tasks.call(tasks.work, task);
}

}  // namespace pinnjet::detail
