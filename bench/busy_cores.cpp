// Usage: busy_cores [ROUNDS [PROCESSES...]]
// Times whole runs on one thread and on the default threads, in turns, beside busy processes.
// By default there are nine rounds, beside none, one, as many as the cores, and twice as many.
#include <pinnjet/adaptive.hpp>
#include <pinnjet/pinnjet.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <string>
#include <vector>

namespace {

namespace pj = pinnjet;
enum { x, t };

struct Burgers {
  using Needs = pj::Partials<pj::D<t>, pj::D<x, x>>;
  double nu;
  auto operator()(const auto& /*at*/, const auto& u) const {
    return pj::d<t>(u) + pj::value(u) * pj::d<x>(u) - nu * pj::d<x, x>(u);
  }
};

/// With 2048 points and ν = 0.01/π, the README's problem.
auto burgers(pj::Index points, double nu) {
  const pj::Box domain({-1.0, 0.0}, {1.0, 1.0});
  return pj::Problem(pj::interior("pde", pj::sobol(domain, points), Burgers{nu / pj::pi<>}),
                     pj::dirichlet("start", pj::grid(domain.lower(t), points / 16),
                                   [](auto at) { return -std::sin(pj::pi<> * at[x]); }),
                     pj::dirichlet("walls", pj::grid(domain.faces(x), points / 16), 0.0));
}

pj::Report adaptive(const pj::Compute& compute) {
  return pj::solve_adaptive(burgers(2048, 0.01), {.tolerance = 1e-8, .compute = compute}).report;
}

pj::Report adam(const pj::Compute& compute) {
  pj::Mlp<> net({2, 20, 20, 20, 1});
  return pj::train(net, burgers(128, 0.01), pj::Adam{},
                   {.steps = 3000, .compute = compute, .quiet = true});
}

pj::Report solve(const pj::Compute& compute) {
  return pj::solve(burgers(512, 1), {.tolerance = 1e-2, .compute = compute, .quiet = true}).report;
}

/// A process that computes until this object or its program ends.
class BusyProcess {
 public:
  BusyProcess() {
    if (id_ < 0) throw pj::Error("a busy process could not be started");
    if (id_ > 0) return;
    while (getppid() == parent_) {
      for (volatile int count = 0; count < 1'000'000;) count = count + 1;
    }
    _exit(0);
  }
  ~BusyProcess() {
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }
  BusyProcess(const BusyProcess&) = delete;
  BusyProcess& operator=(const BusyProcess&) = delete;

 private:
  pid_t parent_ = getpid();
  pid_t id_ = fork();
};

using Run = pj::Report (*)(const pj::Compute&);

/// Sorted times, of runs that must all end on the same loss.
struct Times {
  std::vector<double> seconds;
  double loss = 0;

  void add(Run run, int threads) {
    const auto began = std::chrono::steady_clock::now();
    const double reached = run({.threads = threads}).loss;
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
    if (!seconds.empty() && reached != loss) throw pj::Error("a run did not repeat its bits");
    loss = reached;
    seconds.insert(std::ranges::upper_bound(seconds, took.count()), took.count());
  }
  double median() const { return seconds[seconds.size() / 2]; }
};

void compare(const char* name, Run run, int processes, int rounds) {
  const std::vector<BusyProcess> load(processes);
  Times one, all;
  for (int round = 0; round < rounds; ++round) {
    one.add(run, 1);
    all.add(run, 0);
  }
  std::printf("| %s | %d | %.3f | %.3f | %.2f | %.2f |\n", name, processes, one.median(),
              all.median(), all.median() / one.median(), all.seconds.back() / one.seconds.back());
  std::fflush(stdout);
}

}  // namespace

int main(int argc, char** argv) try {
  const int rounds = argc > 1 ? std::stoi(argv[1]) : 9;
  if (rounds < 1) throw pj::Error("there must be at least one round");
  const int cores = pj::Cpu().workers();
  std::vector<int> loads;
  for (int k = 2; k < argc; ++k) loads.push_back(std::stoi(argv[k]));
  if (loads.empty()) loads = {0, 1, cores, 2 * cores};
  std::printf(
      "| Run | Busy processes | One thread, s | %d threads, s | Ratio | Of the slowest |\n"
      "|---|---|---|---|---|---|\n",
      cores);
  for (const int processes : loads) {
    compare("solve_adaptive", adaptive, processes, rounds);
    compare("Adam", adam, processes, rounds);
    compare("solve", solve, processes, rounds);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "busy_cores [ROUNDS [PROCESSES...]]: %s\n", error.what());
  return 2;
}
