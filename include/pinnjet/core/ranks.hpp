// This process's place in a parallel job. Without MPI there is one rank.
#pragma once

#include <span>

namespace pinnjet {

struct Ranks {
  int rank = 0;
  int size = 1;
  int local_rank = 0;  ///< among the ranks on this machine
  int local_size = 1;

  /// Whether this is the rank that prints and writes.
  bool is_root() const { return rank == 0; }
};

namespace detail {

/// The ranks that draw on the same resources as this one, itself included.
struct Neighbours {
  int count = 1;            // on this machine
  int on_my_cores = 1;      // of those, the ones whose affinity mask overlaps this one's
  int in_other_groups = 0;  // of those on this machine, the ones that do not train with this one
};

/// What train/mpi.hpp fills in. Nothing else in the library knows of MPI.
struct Transport {
  Ranks (*ranks)() = nullptr;
  void (*sum)(std::span<double>) = nullptr;  // in place, over all ranks
  void (*abort)(const char* message) = nullptr;
  void (*meet)() = nullptr;  // all ranks call it before they train, and learn their neighbours
  Neighbours (*neighbours)() = nullptr;
};

inline constinit Transport transport;

/// Neither starts MPI nor waits for another rank.
inline Neighbours neighbours() {
  return transport.neighbours != nullptr ? transport.neighbours() : Neighbours{};
}

}  // namespace detail

/// Starts MPI on first use, if the program links pinnjet::mpi and runs under a launcher. Once MPI
/// runs, this waits for no other rank.
inline Ranks ranks() {
  return detail::transport.ranks != nullptr ? detail::transport.ranks() : Ranks{};
}

namespace detail {

/// Every rank must call it.
inline bool on_any_rank(bool holds) {
  double count = holds ? 1 : 0;
  if (ranks().size > 1) transport.sum(std::span(&count, 1));
  return count > 0;
}

}  // namespace detail
}  // namespace pinnjet
