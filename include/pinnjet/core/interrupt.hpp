// The mark that Ctrl-C or SIGTERM leaves on the process, while an `io::Checkpoint` catches them.
#pragma once

#include <atomic>
#include <cstddef>

namespace pinnjet {
namespace detail {

inline constinit std::atomic<bool> interrupt_seen = false;
static_assert(std::atomic<bool>::is_always_lock_free, "a signal handler writes it");

/// Identifies the run that was interrupted, until another begins; otherwise 0.
inline constinit std::atomic<std::size_t> interrupted_run = 0;

}  // namespace detail

/// Whether a run of this process was interrupted. Its weights are unfinished, so each later run
/// returns `Stop::requested` at once, and calls none of its callbacks. Only a next run that
/// resumes the same file with the same limits goes on, and clears the mark.
inline bool interrupted() { return detail::interrupt_seen; }

/// Lets runs train again, in a program that goes on after Ctrl-C. Under MPI, call it on all ranks.
inline void clear_interrupt() { detail::interrupt_seen = false; }

}  // namespace pinnjet
