// The threads and the memory that this process may use: the machine's, less what the other ranks
// on it take, within the limits of `ulimit` and of its control groups.
#pragma once

#include <pinnjet/core/error.hpp>
#include <pinnjet/core/ranks.hpp>

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <limits>
#include <string>
#include <vector>

#if defined(_OPENMP)
#include <omp.h>
#endif

namespace pinnjet::detail {

inline constexpr double no_limit = std::numeric_limits<double>::max();

/// The numbers that a file starts with; none if it is missing.
std::vector<double> leading_numbers(const std::string& path);

struct GroupLimits {
  double bytes = no_limit;
  double cores = no_limit;
};

/// The tightest limits of a process's control groups, of either version, and of their ancestors.
/// `list` has lines of "id:controllers:path". No limit is written as "max" or −1.
GroupLimits read_group_limits(const std::string& list, const std::string& mount);

/// The bytes that can still be allocated before a limit refuses them or ends the process, less a
/// tenth for all that is small.
double memory_room();

/// The bytes that a method may allocate unless it is told otherwise: half of this rank's share of
/// the machine's memory, or the room that is left if that is less.
double memory_limit();

/// How many threads leave three quarters of a limited address space for data. Each but the first
/// maps a stack, and an arena of 64 MiB for malloc.
double threads_that_fit();

int thread_count(int requested);

/// Empty unless the build cannot give the threads that were asked for.
std::string threads_warning(int requested);

/// For a call that has no report to put the warning in. It is printed once.
void print_threads_warning(int requested);

}  // namespace pinnjet::detail

#if !defined(PINNJET_COMPILED)
#include <pinnjet/backend/cpu/resources.ipp>
#endif
