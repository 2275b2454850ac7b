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

/// What train/mpi.hpp fills in. Nothing else in the library knows of MPI.
struct Transport {
  Ranks (*ranks)() = nullptr;
  void (*sum)(std::span<double>) = nullptr;  // in place, over all ranks
  void (*abort)(const char* message) = nullptr;
};

inline constinit Transport transport;

}  // namespace detail

/// Starts MPI on first use, if the program links pinnjet::mpi and runs under a launcher.
inline Ranks ranks() {
  return detail::transport.ranks != nullptr ? detail::transport.ranks() : Ranks{};
}

}  // namespace pinnjet
