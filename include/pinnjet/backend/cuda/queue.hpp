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

/// It holds the spare's place too, since a backend may be a static object that ends after that.
struct KeepQueue {
  std::shared_ptr<SpareQueue> spare;

  void operator()(Queue* queue) const {
    const std::lock_guard held(spare->lock);
    spare->queue.reset(queue);
  }
};

/// For the current device.
inline std::unique_ptr<Queue, KeepQueue> take_queue(int device, bool tf32) {
  static const auto spare = std::make_shared<SpareQueue>();
  const std::lock_guard held(spare->lock);
  const bool fits = spare->queue && spare->queue->device == device && spare->queue->tf32 == tf32;
  return {fits ? spare->queue.release() : new Queue{device, tf32}, {spare}};
}

}  // namespace pinnjet::detail::gpu
