// The definitions for resources.hpp.
#pragma once

#include <pinnjet/backend/cpu/resources.hpp>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdio>
#include <fstream>

namespace pinnjet::detail {

PINNJET_COLD PINNJET_API std::vector<double> leading_numbers(const std::string& path) {
  std::ifstream in(path);
  in.imbue(std::locale::classic());
  std::vector<double> numbers;
  for (double number = 0; in >> number;) numbers.push_back(number);
  return numbers;
}

PINNJET_COLD PINNJET_API GroupLimits read_group_limits(const std::string& list,
                                                       const std::string& mount) {
  GroupLimits limits;
  std::ifstream in(list);
  for (std::string id, controllers, path;
       std::getline(in, id, ':') && std::getline(in, controllers, ':') && std::getline(in, path);) {
    for (path += '/'; !path.empty(); path.erase(path.find_last_of('/', path.size() - 2) + 1)) {
      const std::string group = text(mount, "/", controllers, path);
      for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
        for (const double bytes : leading_numbers(group + name)) {
          limits.bytes = std::min(limits.bytes, bytes);
        }
      }
      std::vector<double> quota;  // of time, and the period in which it may be used
      for (const char* name : {"cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"}) {
        for (const double number : leading_numbers(group + name)) quota.push_back(number);
      }
      if (quota.size() == 2 && quota[0] > 0) {
        limits.cores = std::min(limits.cores, quota[0] / quota[1]);
      }
      if (path.size() == 1) break;
    }
  }
  return limits;
}

inline const GroupLimits& group_limits() {
  static const GroupLimits limits = read_group_limits("/proc/self/cgroup", "/sys/fs/cgroup");
  return limits;
}

template <auto Resource>
double soft_limit() {
  rlimit limit{};
  const bool limited = getrlimit(Resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  return limited ? static_cast<double>(limit.rlim_cur) : no_limit;
}

PINNJET_COLD PINNJET_API double memory_room() {
  enum { mapped, resident, data = 5, fields };
  std::vector<double> pages = leading_numbers("/proc/self/statm");
  pages.resize(fields);
  const auto page = static_cast<double>(sysconf(_SC_PAGESIZE));
  return 0.9 *
         std::max(0.0,
                  std::min({soft_limit<RLIMIT_AS>() - page * pages[mapped],
                            soft_limit<RLIMIT_DATA>() - page * pages[data],
                            group_limits().bytes / neighbours().count - page * pages[resident]}));
}

PINNJET_COLD PINNJET_API double memory_limit() {
  const double machine =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  return std::min(machine / neighbours().count / 2, memory_room());
}

PINNJET_API double threads_that_fit() {
  pthread_attr_t attributes;
  std::size_t bytes = 0;
  pthread_attr_init(&attributes);
  pthread_attr_getstacksize(&attributes, &bytes);
  pthread_attr_destroy(&attributes);
  const double stack = std::max(static_cast<double>(bytes), 1.0);
  return 1 + std::min(soft_limit<RLIMIT_AS>() / (stack + (64 << 20)),
                      soft_limit<RLIMIT_DATA>() / stack) /
                 4;
}

PINNJET_API int thread_count(int requested) {
  require_at_least("Compute: threads", requested, 0);
#if defined(_OPENMP)
  if (requested > 0) return requested;
  if (std::getenv("OMP_NUM_THREADS") != nullptr) return omp_get_max_threads();
  const Neighbours others = neighbours();
  const double cores =
      std::min(static_cast<double>(sysconf(_SC_NPROCESSORS_ONLN)), std::ceil(group_limits().cores));
  const double share =
      std::min({cores / others.count, static_cast<double>(omp_get_num_procs()) / others.on_my_cores,
                threads_that_fit()});
  return std::clamp(static_cast<int>(share), 1, omp_get_max_threads());
#else
  return 1;
#endif
}

PINNJET_API std::string threads_warning(int requested) {
  if (requested <= 1 || thread_count(requested) > 1) return "";
  return text("Compute: threads is ", requested,
              ", but this program was compiled without OpenMP and uses one; add -fopenmp");
}

PINNJET_API void print_threads_warning(int requested) {
  static std::atomic<bool> given = false;
  const std::string warning = threads_warning(requested);
  if (warning.empty() || given.exchange(true)) return;
  std::fprintf(stderr, "pinnjet: warning: %s\n", warning.c_str());
}

}  // namespace pinnjet::detail
