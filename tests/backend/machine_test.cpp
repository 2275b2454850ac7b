// What the CPU backend takes from the process, and what it leaves as it was.
#include <pinnjet/backend/dense.hpp>
#include <pinnjet/core/random.hpp>

#include <sys/resource.h>
#include <unistd.h>

#include <cfloat>
#include <filesystem>
#include <fstream>
#include <thread>

#include "support/catch.hpp"

namespace machine {

namespace fs = std::filesystem;
namespace pj = pinnjet;

#if defined(_OPENMP)
/// How many of the program's own threads flush after `use`. A new thread has a pool of its own.
template <std::invocable Use>
int flushing_after(Use use) {
  int count = 0;
  std::thread([&] {
    use();
    int flushing = 0;
#pragma omp parallel num_threads(3) reduction(+ : flushing)
    {
      volatile double tiny = DBL_MIN;
      tiny = tiny / 4;
      flushing += tiny > 0 ? 0 : 1;
    }
    count = flushing;
  }).join();
  return count;
}

TEST_CASE("no thread of the program's is born within a step, to go on flushing denormals") {
  std::array<int, 2> teams{};
  const auto region = [&](int worker) {
#pragma omp parallel num_threads(3)
#pragma omp single
    teams.at(worker) = omp_get_num_threads();
  };
  CHECK(flushing_after([&] {
          pj::Cpu backend({.threads = 2});
          pj::Cpu::Replay{}(backend, false, [&] {
            region(0);
            backend.on_workers(region);
          });
        }) == 0);
  CHECK(teams == std::array{1, 1});
}
#endif

TEST_CASE("a symmetric product is right, and has the same bits on any number of threads") {
  pj::Random random(2);
  for (const pj::Index n : {1, 31, 64, 141, 530}) {
    const pj::detail::DenseMatrix<pj::Cpu> matrix(n, n);
    for (pj::Index i = 0; i < matrix.size(); ++i) matrix.data()[i] = random.uniform(-1, 1);
    std::vector<double> x(n);
    for (double& entry : x) entry = random.uniform(-1, 1);
    const auto product = [&](int threads) {
      pj::Cpu backend({.threads = threads});
      std::vector<double> y(n, 7);
      pj::detail::Algebra<pj::Cpu>(backend).multiply_symmetric(matrix.block(), x.data(), y.data());
      return y;
    };
    const std::vector<double> y = product(1);
    for (const int threads : {2, 3, 5}) CHECK(product(threads) == y);
    for (pj::Index i = 0; i < n; ++i) {
      double sum = 0;
      for (pj::Index j = 0; j < n; ++j) {
        sum += *matrix.block().at(std::max(i, j), std::min(i, j)) * x[j];
      }
      REQUIRE_THAT(y[i], WithinAbs(sum, 1e-12));
    }
  }
}

TEST_CASE("the tightest limit of the control groups and their ancestors counts") {
  const fs::path root = fs::temp_directory_path() / ("pinnjet-groups-" + std::to_string(getpid()));
  const auto write = [&](const std::string& name, const char* words) {
    fs::create_directories((root / name).parent_path());
    std::ofstream(root / name) << words;
  };
  const auto limits_of = [&](const char* list) {
    write("list", list);
    const auto [bytes, cores] = pj::detail::read_group_limits(root / "list", root);
    return std::pair(bytes, cores);
  };
  write("job/memory.max", "3000000\n");
  write("job/cpu.max", "max 100000\n");
  write("job/step/memory.max", "max\n");
  write("job/step/cpu.max", "250000 100000\n");
  CHECK(limits_of("0::/job/step\n") == std::pair(3e6, 2.5));
  CHECK(limits_of("0::/\n") == std::pair(pj::detail::no_limit, pj::detail::no_limit));

  // Version 1, in a container that sees its own group as the root.
  write("memory/memory.limit_in_bytes", "5000\n");
  write("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  write("cpu,cpuacct/cpu.cfs_period_us", "1000\n");
  write("cpu,cpuacct/a/cpu.cfs_quota_us", "4000\n");
  write("cpu,cpuacct/a/cpu.cfs_period_us", "1000\n");
  CHECK(limits_of("4:memory:/docker/1f\n3:cpu,cpuacct:/a\n0::/\n") == std::pair(5e3, 4.0));
  fs::remove_all(root);
}

#if defined(__linux__)
TEST_CASE("the memory guard sees a limit on the address space, whatever it is allowed") {
  pj::Cpu backend;
  const auto refused = [&](double needed, std::size_t allowed) {
    try {
      pj::detail::require_memory(backend, needed, allowed, "it", "ask for less");
    } catch (const pj::InvalidArgument&) {
      return true;
    }
    return false;
  };
  CHECK(!refused(3e8, 0));
  rlimit before{};
  getrlimit(RLIMIT_AS, &before);
  const double mapped = pj::detail::leading_numbers("/proc/self/statm").at(0) * getpagesize();
  const rlimit tight{static_cast<rlim_t>(mapped + 2e8), before.rlim_max};
  setrlimit(RLIMIT_AS, &tight);
  const std::array found{refused(3e8, 0), refused(3e8, 1'000'000'000), refused(1.5e8, 0)};
  const double threads = pj::detail::threads_that_fit();
  setrlimit(RLIMIT_AS, &before);
  CHECK(found == std::array{true, true, false});
  CHECK((threads - 1) * (64 << 20) < (mapped + 2e8) / 4);
}
#endif

TEST_CASE("ranks share the cores that their masks have in common") {
  const pj::detail::Transport before = pj::detail::transport;
  pj::detail::transport.neighbours = [] { return pj::detail::Neighbours{1, 4096}; };
  const int threads = pj::detail::thread_count(0);
  pj::detail::transport = before;
  CHECK((threads == 1 || std::getenv("OMP_NUM_THREADS") != nullptr));
}

}  // namespace machine
