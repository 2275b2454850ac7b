// The threads behind `Cpu::on_workers`.
//
// An OpenMP region ends at a barrier, so it waits for every thread of its team, even for one that
// has had no core since the region began. On a busy machine that wait is a whole time slice, for
// work of microseconds. Here the caller takes back each task that its helper has not begun.
#pragma once

#include <pinnjet/core/config.hpp>

namespace pinnjet::detail {

/// A reference to a callable that takes the number of a task.
struct Tasks {
  void (*call)(void* work, int task);
  void* work;
};

/// Runs tasks 0 … count − 1 with denormals flushed, and passes on the exception of the lowest that
/// throws. Any number of them may fall to the calling thread, so none may wait for another. Any
/// thread may call this, and so may a task.
void run_tasks(int count, Tasks tasks);

}  // namespace pinnjet::detail

#if !defined(PINNJET_COMPILED)
#include <pinnjet/backend/cpu/thread_pool.ipp>
#endif
