// Data-parallel training over MPI. Linking pinnjet::mpi brings this in through pinnjet.hpp.
//
// MPI starts on first use, and only under a launcher; a program that calls MPI_Init itself before
// that also ends it itself. Once MPI runs, only `meet` and `sum` wait for other ranks.
#pragma once

#include <pinnjet/core/error.hpp>
#include <pinnjet/core/ranks.hpp>

#include <mpi.h>
#include <sched.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <iostream>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

namespace pinnjet {
namespace detail::mpi {

/// The ranks that train together, and what is known of them so far.
struct Group {
  MPI_Comm own = MPI_COMM_NULL;  // a copy, so that the library's messages cannot meet the user's
  std::optional<Ranks> place{};
  std::optional<Neighbours> neighbours{};
};

inline Group group;
inline std::mutex guard;  // `predict` may be called from several threads

inline bool started() {
  int flag = 0;
  MPI_Initialized(&flag);
  return flag != 0;
}

inline bool finished() {
  int flag = 0;
  MPI_Finalized(&flag);
  return flag != 0;
}

/// The first of these numbers that the launcher has put in the environment.
inline int announced(std::initializer_list<const char*> names, int otherwise) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name)) return std::atoi(value);
  }
  return otherwise;
}

inline bool launched() {
  return announced({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "PMIX_RANK"}, -1) >= 0;
}

/// This process among all of the job, as Open MPI, MPICH, MVAPICH or Slurm tell it.
inline Ranks announced_place() {
  if (!launched()) return {};
  const int rank = announced({"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"}, 0);
  const int size = announced({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_NTASKS"}, 1);
  const int local_rank = announced({"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                    "MV2_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID"},
                                   0);
  const int local_size =
      announced({"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "MV2_COMM_WORLD_LOCAL_SIZE"}, 1);
  return {rank, std::max(size, rank + 1), local_rank, std::max(local_size, local_rank + 1)};
}

inline Ranks place_in(MPI_Comm communicator) {
  Ranks place = announced_place();
  MPI_Comm_rank(communicator, &place.rank);
  MPI_Comm_size(communicator, &place.size);
  return place;
}

/// How many ranks of `machine` may run on a core that this one may run on.
inline int count_on_my_cores([[maybe_unused]] MPI_Comm machine, int size) {
#if defined(CPU_COUNT)
  cpu_set_t mine{};
  sched_getaffinity(0, sizeof mine, &mine);
  struct Cores {  // nvcc 13 crashes on a vector of the unnamed struct itself
    cpu_set_t set;
  };
  std::vector<Cores> all(size);
  MPI_Allgather(&mine, sizeof mine, MPI_BYTE, all.data(), sizeof mine, MPI_BYTE, machine);
  int count = 0;
  for (auto& [other] : all) {
    CPU_AND(&other, &other, &mine);
    count += CPU_COUNT(&other) > 0 ? 1 : 0;
  }
  return std::max(count, 1);
#else
  return size;
#endif
}

/// Every rank of `communicator` must call it.
inline void adopt(MPI_Comm communicator) {
  Group next{.place = place_in(communicator)};
  MPI_Comm_dup(communicator, &next.own);
  MPI_Comm_set_errhandler(next.own, MPI_ERRORS_ARE_FATAL);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(next.own, MPI_COMM_TYPE_SHARED, next.place->rank, MPI_INFO_NULL, &machine);
  const Ranks here = place_in(machine);
  const int sharing = count_on_my_cores(machine, here.size);
  MPI_Comm_free(&machine);
  if (here.size >= here.local_size) {  // otherwise the machine has ranks of other groups too
    next.place->local_rank = here.rank;
    next.place->local_size = here.size;
  }
  const int all = next.place->local_size;
  // If the group's ranks are not bound apart, those of other groups are not either.
  next.neighbours = {all, sharing > 1 && sharing == here.size ? all : sharing, all - here.size};
  const std::lock_guard lock(guard);
  if (group.own != MPI_COMM_NULL) MPI_Comm_free(&group.own);
  group = next;
}

/// MPI_Abort flushes nothing.
inline void flush_and_abort(int status) {
  std::cout.flush();
  std::clog.flush();
  std::fflush(nullptr);
  MPI_Abort(MPI_COMM_WORLD, status);
}

inline int exit_status = 0;

/// A rank that fails must not wait in MPI_Finalize for ranks that wait for its sums.
inline void leave(int status, void* /*unused*/) {
  exit_status = status;
  if (status == 0 && !finished()) MPI_Finalize();
}

/// It ends them instead. This is registered before the program's static objects are made, and so
/// runs after they have closed their files.
inline const int abort_is_registered = std::atexit([] {
  if (exit_status != 0 && !finished()) flush_and_abort(exit_status);
});

/// All ranks wait for one another in MPI_Init anyway, so they meet at once.
inline void start() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
#if defined(__GLIBC__)
  on_exit(leave, nullptr);
#else
  std::atexit([] { leave(0, nullptr); });
#endif
  adopt(MPI_COMM_WORLD);
}

inline Ranks place() {
  static std::once_flag first;
  std::call_once(first, [] {
    if (!started() && launched()) start();
  });
  const std::lock_guard lock(guard);
  if (!group.place && started() && !finished()) group.place = place_in(MPI_COMM_WORLD);
  return group.place ? *group.place : announced_place();
}

inline Neighbours known_neighbours() {
  const std::lock_guard lock(guard);
  return group.neighbours.value_or(Neighbours{announced_place().local_size, 1});
}

inline void meet() {
  if (place().size == 1) return;
  require(!finished(), "the ranks cannot train together after MPI_Finalize");
  if (group.own == MPI_COMM_NULL) adopt(MPI_COMM_WORLD);
}

inline void sum(std::span<double> values) {
  meet();
  if (group.own == MPI_COMM_NULL) return;  // there is one rank
  constexpr std::size_t most = 1 << 30;    // MPI counts in int
  for (std::size_t done = 0; done < values.size(); done += most) {
    MPI_Allreduce(MPI_IN_PLACE, &values[done],
                  static_cast<int>(std::min(most, values.size() - done)), MPI_DOUBLE, MPI_SUM,
                  group.own);
  }
}

inline void abort_all(const char* message) {
  if (finished()) return;  // no rank waits for this one
  std::fprintf(stderr, "pinnjet: error on rank %d: %s\n", place_in(MPI_COMM_WORLD).rank, message);
  flush_and_abort(1);
  std::abort();
}

inline const bool installed = (transport = {place, sum, abort_all, meet, known_neighbours}, true);

}  // namespace detail::mpi

/// From now on the ranks of `communicator` train together, and `ranks()` counts within it. All of
/// them must call this, between runs. The library keeps a copy, so yours may be freed.
inline void use_communicator(MPI_Comm communicator) {
  detail::require(communicator != MPI_COMM_NULL,
                  "use_communicator: the communicator is MPI_COMM_NULL");
  detail::require(!detail::mpi::finished(), "use_communicator: MPI_Finalize has been called");
  if (!detail::mpi::started()) detail::mpi::start();
  int joins_two_groups = 0;
  MPI_Comm_test_inter(communicator, &joins_two_groups);
  detail::require(joins_two_groups == 0,
                  "use_communicator: this is an intercommunicator; pass one of a single group");
  detail::mpi::adopt(communicator);
}

}  // namespace pinnjet
