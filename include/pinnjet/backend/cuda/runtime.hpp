// CUDA's and cuBLAS's resources as owning types, and their statuses as exceptions.
#pragma once

#include <pinnjet/core/error.hpp>
#include <pinnjet/core/ranks.hpp>

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <cstdio>
#include <memory>
#include <type_traits>

namespace pinnjet::detail::gpu {

inline void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or a later, unrelated launch would report it again
  fail<DeviceError>("CUDA failed while ", doing, ": ", cudaGetErrorString(status));
}

inline void check(cublasStatus_t status, const char* doing) {
  require<DeviceError>(status == CUBLAS_STATUS_SUCCESS, "cuBLAS failed while ", doing, ": ",
                       cublasGetStatusString(status));
}

/// True in the destructors of static objects, where CUDA leaves any call undefined. The main
/// thread's `thread_local` objects end before all of those, whenever they were made.
inline constinit thread_local bool main_has_ended = false;

struct EndOfMain {
  ~EndOfMain() { main_has_ended = true; }

  static bool watch() {
    [[maybe_unused]] thread_local const EndOfMain end{};
    return true;
  }
};

inline const bool end_of_main_is_watched = EndOfMain::watch();

/// A destructor cannot throw, so it reports. After `main`, the end of the process frees all.
template <auto Release>
struct Releaser {
  template <class Handle>
  void operator()(Handle handle) const {
    if (main_has_ended) return;
    const auto status = static_cast<int>(Release(handle));
    if (status == 0 || status == cudaErrorCudartUnloading) return;
    std::fprintf(stderr, "pinnjet: releasing a GPU resource failed with status %d\n", status);
  }
};

template <class Handle, auto Release>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<Release>>;

using DeviceMemory = Owned<void*, cudaFree>;
using PinnedMemory = Owned<void*, cudaFreeHost>;

struct MemoryInfo {
  std::size_t free = 0, total = 0;
};

inline MemoryInfo memory_info() {
  MemoryInfo info;
  check(cudaMemGetInfo(&info.free, &info.total), "asking for the free memory");
  return info;
}

inline std::size_t free_memory() { return memory_info().free; }

/// Zeroed before it returns, so that any stream may use it.
inline DeviceMemory allocate(std::size_t bytes) {
  if (bytes == 0) return {};
  void* address = nullptr;
  const cudaError_t status = cudaMalloc(&address, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    fail<DeviceError>("the GPU is out of memory: ", bytes >> 20, " MiB more are needed and ",
                      free_memory() >> 20,
                      " MiB are free; lower Compute::memory, or use a smaller network");
  }
  check(status, "allocating memory");
  DeviceMemory memory(address);
  check(cudaMemsetAsync(address, 0, bytes, cudaStreamPerThread), "clearing memory");
  check(cudaStreamSynchronize(cudaStreamPerThread), "clearing memory");
  return memory;
}

/// Makes a device current, and returns its number.
inline int select_device(int requested) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  require<DeviceError>(status != cudaErrorInsufficientDriver,
                       "there is no NVIDIA driver, or it is too old for CUDA ",
                       CUDART_VERSION / 1000, "; install one, or use the Cpu backend");
  require<DeviceError>(status != cudaErrorNoDevice && (status != cudaSuccess || count > 0),
                       "no CUDA device is visible; check nvidia-smi and CUDA_VISIBLE_DEVICES, or "
                       "use the Cpu backend");
  check(status, "looking for a device");
  require(requested >= -1 && requested < count, "Compute: device is ", requested,
          "; it must be from 0 to ", count - 1, ", or -1");
  int device = requested;
  if (device < 0 && ranks().size > 1) device = ranks().local_rank % count;
  if (device < 0) check(cudaGetDevice(&device), "asking for the current device");
  check(cudaSetDevice(device), "selecting the device");
  return device;
}

inline Owned<cudaStream_t, cudaStreamDestroy> make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "making a stream");
  return Owned<cudaStream_t, cudaStreamDestroy>(stream);
}

/// Records what `work` queues on the stream, without running it.
template <std::invocable Work>
Owned<cudaGraphExec_t, cudaGraphExecDestroy> record(cudaStream_t stream, Work& work) {
  using Graph = Owned<cudaGraph_t, cudaGraphDestroy>;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "starting to record");
  cudaGraph_t graph = nullptr;
  try {
    work();
  } catch (...) {
    if (cudaStreamEndCapture(stream, &graph) == cudaSuccess) Graph{graph}.reset();
    throw;
  }
  check(cudaStreamEndCapture(stream, &graph), "recording a step");
  const Graph owner(graph);
  cudaGraphExec_t replay = nullptr;
  check(cudaGraphInstantiateWithFlags(&replay, graph, 0), "preparing a recorded step");
  return Owned<cudaGraphExec_t, cudaGraphExecDestroy>(replay);
}

}  // namespace pinnjet::detail::gpu
