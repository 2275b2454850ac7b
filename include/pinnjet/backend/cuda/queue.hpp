// A stream with its cuBLAS handle. Making one takes far longer than a small prediction, so the last
// one that was used is kept for the next.
#pragma once

#include <pinnjet/backend/cuda/blas.hpp>
#include <pinnjet/backend/cuda/launch.hpp>

#include <memory>
#include <mutex>

namespace pinnjet::detail::gpu {

struct Queue {
  int device;
  bool tf32;
  Owned<cudaStream_t, cudaStreamDestroy> stream = make_stream();
  Blas blas{stream.get(), tf32};
  DeviceMemory scratch = allocate(sum_scratch_bytes);
};

struct SpareQueue {
  std::mutex lock;
  std::unique_ptr<Queue> queue;
};

/// It is never destroyed, since no call of CUDA's may come after `main`.
inline SpareQueue& spare_queue() {
  static auto* const spare = new SpareQueue;
  return *spare;
}

struct KeepQueue {
  void operator()(Queue* queue) const {
    const std::lock_guard held(spare_queue().lock);
    spare_queue().queue.reset(queue);
  }
};

/// For the current device.
inline std::unique_ptr<Queue, KeepQueue> take_queue(int device, bool tf32) {
  auto& [lock, spare] = spare_queue();
  const std::lock_guard held(lock);
  const bool fits = spare && spare->device == device && spare->tf32 == tf32;
  return std::unique_ptr<Queue, KeepQueue>(fits ? spare.release() : new Queue{device, tf32});
}

}  // namespace pinnjet::detail::gpu
