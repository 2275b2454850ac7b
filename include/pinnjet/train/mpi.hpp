// Data-parallel training over MPI. Linking pinnjet::mpi brings this in through pinnjet.hpp.
//
// MPI starts on first use, and only under a launcher; a program that calls MPI_Init itself before
// that also ends it itself.
#pragma once

#include <pinnjet/core/error.hpp>
#include <pinnjet/core/ranks.hpp>

#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <span>

namespace pinnjet::detail::mpi {

/// The library's own copy of the world, so that its messages cannot meet the user's.
inline MPI_Comm world = MPI_COMM_NULL;

inline bool launched() {
  constexpr const char* marks[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "PMIX_RANK"};
  return std::any_of(std::begin(marks), std::end(marks),
                     [](const char* name) { return std::getenv(name) != nullptr; });
}

[[noreturn]] inline void abort_all(const char* message) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::fprintf(stderr, "pinnjet: error on rank %d: %s\n", rank, message);
  std::fflush(nullptr);
  MPI_Abort(MPI_COMM_WORLD, 1);
  std::abort();
}

inline void sum(std::span<double> values) {
  constexpr std::size_t most = 1 << 30;  // MPI counts in int
  for (std::size_t done = 0; done < values.size(); done += most) {
    MPI_Allreduce(MPI_IN_PLACE, &values[done],
                  static_cast<int>(std::min(most, values.size() - done)), MPI_DOUBLE, MPI_SUM,
                  world);
  }
}

/// A rank that fails must not wait in MPI_Finalize for ranks that wait for its sums.
inline void leave(int status, void* /*unused*/) {
  int finished = 0;
  MPI_Finalized(&finished);
  if (finished != 0) return;
  if (status != 0) MPI_Abort(MPI_COMM_WORLD, status);
  MPI_Finalize();
}

inline Ranks join() {
  int started = 0;
  MPI_Initialized(&started);
  if (started == 0) {
    if (!launched()) return {};
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
#if defined(__GLIBC__)
    on_exit(leave, nullptr);
#else
    std::atexit([] { leave(0, nullptr); });
#endif
  }
  Ranks place;
  MPI_Comm_dup(MPI_COMM_WORLD, &world);
  MPI_Comm_set_errhandler(world, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_rank(world, &place.rank);
  MPI_Comm_size(world, &place.size);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, place.rank, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &place.local_rank);
  MPI_Comm_size(machine, &place.local_size);
  MPI_Comm_free(&machine);
  return place;
}

inline Ranks place() {
  static const Ranks joined = join();
  return joined;
}

inline const bool installed = (transport = {place, sum, abort_all}, true);

}  // namespace pinnjet::detail::mpi
