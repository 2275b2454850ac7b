// The threads behind `Cpu::on_workers`: who runs a task, and where they may be used from.
#include <pinnjet/backend/cpu/cpu.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <csignal>
#include <functional>
#include <thread>

#include "support/catch.hpp"

#if defined(_OPENMP)
namespace thread_pool {

namespace pj = pinnjet;

bool runs_each_once(int threads, int rounds) {
  const pj::Cpu backend({.threads = threads});
  std::vector<int> runs(threads);
  for (int round = 1; round <= rounds; ++round) {
    backend.on_workers([&](int worker) { ++runs[worker]; });
    if (std::ranges::count(runs, round) != threads) return false;
  }
  return true;
}

/// Offers `work` until a helper is the one that runs it.
void on_a_helper(const std::function<void()>& work) {
  const std::thread::id caller = std::this_thread::get_id();
  for (bool done = false; !done;) {
    pj::Cpu({.threads = 2}).on_workers([&](int worker) {
      if (worker == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
      if (std::this_thread::get_id() == caller) return;
      work();
      done = true;
    });
  }
}

/// Whether a forked child that runs `program` ends with its `true`, and does not hang.
bool succeeds_in_a_child(bool (*program)()) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(program() ? 0 : 1);
  }
  int status = 1;
  waitpid(child, &status, 0);
  return status == 0;
}

TEST_CASE("each task runs once, from any thread, parallel region or task") {
  for (const int threads : {2, 7, 3}) CHECK(runs_each_once(threads, 3000));
  std::atomic<int> right = 0;
  const auto use = [&](int /*worker*/) { right += runs_each_once(3, 500) ? 1 : 0; };
  std::thread first(use, 0), second(use, 1);
  pj::Cpu({.threads = 3}).on_workers(use);
  first.join();
  second.join();
  CHECK(right == 5);

  int strays = 0;
#pragma omp parallel num_threads(2) reduction(+ : strays)
  {
    const std::thread::id caller = std::this_thread::get_id();
    pj::Cpu({.threads = 2}).on_workers([&](int worker) {
      if (worker == 0) std::this_thread::sleep_for(std::chrono::milliseconds(20));
      if (std::this_thread::get_id() != caller) ++strays;
    });
  }
  CHECK((strays == 0 || omp_get_max_active_levels() > 1));
}

TEST_CASE("a helper rounds as its caller does, and the lowest task's exception is passed on") {
  volatile double sum = 1;
  on_a_helper([] {});
  std::fesetround(FE_UPWARD);
  on_a_helper([&] { sum = sum + 1e-30; });
  std::fesetround(FE_TONEAREST);
  CHECK(sum > 1);

  CHECK_THROWS_WITH(on_a_helper([] { throw pj::Error("lost"); }), "lost");
  const auto failing = [](int worker) { pj::detail::require(worker < 2, worker); };
  for (int round = 0; round < 100; ++round) {
    REQUIRE_THROWS_WITH(pj::Cpu({.threads = 5}).on_workers(failing), "2");
  }
  CHECK(runs_each_once(5, 1));
}

TEST_CASE("a forked child gets helpers of its own, and does not wait for one that has no core") {
  on_a_helper([] {});
  CHECK(succeeds_in_a_child([] {
    static std::atomic<bool> stopped = false;
    std::signal(SIGUSR1, [](int /*signal*/) {
      stopped = true;
      for (;;) pause();
    });
    pthread_t helper{};
    on_a_helper([&] { helper = pthread_self(); });
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    pthread_kill(helper, SIGUSR1);
    while (!stopped) std::this_thread::yield();
    return runs_each_once(2, 100);
  }));
}

TEST_CASE("work that comes after a thread's helpers have ended still runs") {
  struct AtTheEnd {
    bool* right;
    ~AtTheEnd() { *right = runs_each_once(2, 10); }
  };
  bool right = false;
  std::thread([&] {
    thread_local const AtTheEnd last{&right};
    on_a_helper([] {});
  }).join();
  CHECK(right);
}

}  // namespace thread_pool
#endif
