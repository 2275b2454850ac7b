// Programs of several runs, interrupted at every step.
#include <pinnjet/io/checkpoint.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <thread>

#include "support/backend.hpp"

namespace interrupts {

namespace fs = std::filesystem;
using namespace equations;

/// One program's folder, and the signal that it gets at its `when`-th callback.
struct Process {
  fs::path folder = fs::temp_directory_path() / ("pinnjet-stages-" + std::to_string(getpid()));
  int when = -1;
  int calls = 0;
  std::chrono::milliseconds gap{0};  // until the signal comes again, as it does from `timeout`
  std::vector<pj::Report> reports{};

  Process() { fs::create_directories(folder); }
  ~Process() {
    pj::clear_interrupt();
    std::error_code ignored;
    fs::remove_all(folder, ignored);
  }

  void restart(int signal_at) {
    pj::clear_interrupt();
    reports.clear();
    when = signal_at;
    calls = 0;
  }

  /// A callback ends it at `last_step`, if that comes before the limit of 4.
  template <class Problem, class Optimizer>
  void stage(TestMlp<>& net, Problem problem, const Optimizer& optimizer, pj::Index last_step) {
    const std::string name = std::to_string(reports.size());
    reports.push_back(
        pj::train(net, problem, optimizer, {.steps = 4, .validate = false, .quiet = true},
                  std::function([&](pj::Training& training) {
                    if (training.step() == last_step) training.stop();
                    if (calls++ != when) return;
                    const int signal = when % 2 == 0 ? SIGINT : SIGTERM;
                    std::raise(signal);
                    std::this_thread::sleep_for(gap);
                    std::raise(signal);
                  }),
                  pj::io::Checkpoint{.path = folder / name, .every = 3, .resume = true}));
  }

  std::ptrdiff_t files() const { return std::distance(fs::directory_iterator(folder), {}); }
};

pj::Vector staged(Process& process) {
  TestMlp<> net({2, 4, 1});
  process.stage(net, burgers(9), pj::Adam{}, 2);
  process.stage(net, burgers(9), pj::Lbfgs{}, 9);
  process.stage(net, burgers(9), pj::Adam{}, 9);
  return weights_of(net);
}

pj::Vector marched(Process& process) {
  const auto solution =
      pj::march(TestMlp<>({1, 3, 1}), 0, {0, 1, 2, 3}, [&](auto& net, auto window) {
        const pj::Box span({window.begin}, {window.end});
        const auto start = window.previous ? pj::values_of(*window.previous) : pj::field(1.0);
        process.stage(net,
                      pj::Problem(pj::dirichlet("start", pj::uniform(span.lower(0), 1), start),
                                  pj::dirichlet("fit", pj::uniform(span, 5), window.end)),
                      pj::Lbfgs{}, window.index == 1 ? 2 : 9);
      });
  return solution.predict(pj::grid(pj::Box({0.0}, {3.0}), 7));
}

TEST_CASE("stages and windows that are interrupted anywhere resume to the same bits") {
  for (const auto program : {staged, marched}) {
    pj::Vector whole;
    int calls = 0;
    {
      Process process;
      whole = program(process);
      calls = process.calls;
    }
    REQUIRE(calls == 13);
    for (int when = 0; when < calls; ++when) {
      INFO("at call " << when);
      Process process;
      process.restart(when);
      program(process);
      CHECK(pj::interrupted());
      CHECK(process.calls <= when + 2);
      for (std::size_t later = process.files(); later < 3; ++later) {
        CHECK(process.reports[later].reason == pj::Stop::requested);
        CHECK(process.reports[later].steps == 0);
        CHECK_THAT(process.reports[later].warnings.at(0), says("has not trained"));
      }
      CHECK((when > 2 || process.files() == 1));
      process.restart(1);  // and once more, soon after
      pj::Vector resumed = program(process);
      if (pj::interrupted()) {
        process.restart(-1);
        resumed = program(process);
      }
      CHECK(resumed == whole);
    }
  }
}

TEST_CASE("a signal that comes again after a while ends the program") {
  Process process;
  process.restart(1);
  process.gap = std::chrono::milliseconds(1100);
  const pid_t child = fork();
  if (child == 0) {
    staged(process);
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  CHECK((WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM));
}

TEST_CASE("a run that a callback paused goes on when it is resumed") {
  Process process;
  for (const pj::Index expected : {2, 4}) {
    TestMlp<> net({2, 4, 1});
    process.restart(-1);
    process.stage(net, burgers(9), pj::Adam{}, 2);
    CHECK(process.reports[0].steps == expected);
  }
}

}  // namespace interrupts
