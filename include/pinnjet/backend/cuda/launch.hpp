// Loops and sums on a stream. Neither allocates nor waits, so both can be recorded in a graph.
#pragma once

#include <pinnjet/backend/backend.hpp>
#include <pinnjet/backend/cuda/runtime.hpp>

#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cstdint>

#if THRUST_DEVICE_SYSTEM == THRUST_DEVICE_SYSTEM_CUDA
#if !defined(__CUDACC__)
#error "a file that includes pinnjet/cuda.hpp must be compiled by nvcc: name it .cu"
#endif
#include <thrust/system_error.h>
#include <cub/device/device_reduce.cuh>
#else
#include <thrust/reduce.h>
#include <functional>
#endif

namespace pinnjet::detail::gpu {

inline constexpr std::size_t sum_scratch_bytes = 1 << 20;

/// The i-th term of a sum. Thrust wants the result's type without calling the kernel on the host.
template <class Kernel>
struct Summand {
  Kernel kernel;
  PINNJET_HD double operator()(Index i) const { return kernel(i); }
};

template <class Kernel>
auto summands(const Kernel& kernel) {
  return thrust::make_transform_iterator(thrust::counting_iterator<Index>(0),
                                         Summand<Kernel>{kernel});
}

#if THRUST_DEVICE_SYSTEM == THRUST_DEVICE_SYSTEM_CUDA

template <class Kernel>
void for_each(cudaStream_t stream, Index count, const Kernel& kernel) {
  try {
    thrust::for_each_n(thrust::cuda::par_nosync.on(stream), thrust::counting_iterator<Index>(0),
                       count, kernel);
  } catch (const thrust::system_error& error) {
    fail<DeviceError>("CUDA failed while launching a kernel: ", error.what());
  }
}

/// Thrust's own reductions allocate and wait; CUB takes its scratch from the caller.
template <class Kernel>
void sum(cudaStream_t stream, Index count, const Kernel& kernel, double* result, void* scratch) {
  std::size_t bytes = sum_scratch_bytes;  // CUB returns an error if this is too little
  check(cub::DeviceReduce::Sum(scratch, bytes, summands(kernel), result, count, stream), "summing");
}

#else

/// With a host system of Thrust, whoever stands in for the CUDA runtime queues the kernels.
void enqueue(cudaStream_t stream, std::function<void()> work);

template <class Kernel>
void for_each(cudaStream_t stream, Index count, const Kernel& kernel) {
  enqueue(stream, [=] {
    thrust::for_each_n(thrust::device, thrust::counting_iterator<Index>(0), count, kernel);
  });
}

template <class Kernel>
void sum(cudaStream_t stream, Index count, const Kernel& kernel, double* result,
         void* /*scratch*/) {
  enqueue(stream, [=] {
    *result = thrust::reduce(thrust::device, summands(kernel), summands(kernel) + count, 0.0);
  });
}

#endif

/// One thread for each entry of a block; neighbours in a row are neighbours in a warp. The division
/// is in 32 bits, which a GPU does several times faster.
template <class T, class Kernel>
struct AtEntry {
  Kernel kernel;
  std::uint32_t columns;

  PINNJET_HD void operator()(Index i) const {
    const auto entry = static_cast<std::uint32_t>(i);
    kernel.template run<T>(entry / columns, entry % columns);
  }
};

template <class Kernel>
struct OnOrBelowDiagonal {
  Kernel kernel;

  template <class V>
  PINNJET_HD void run(Index row, Index column) const {
    if (column <= row) kernel.template run<V>(row, column);
  }
};

template <class T>
struct EntryProduct {
  Block<T> a, b;

  PINNJET_HD double operator()(Index i) const {
    const auto entry = static_cast<std::uint32_t>(i);
    const auto columns = static_cast<std::uint32_t>(a.columns());
    return double{*a.at(entry / columns, entry % columns)} *
           *b.at(entry / columns, entry % columns);
  }
};

/// Each row of the result is filled up with zeros, as on the CPU.
template <class T>
struct Transpose {
  Block<T> from, to;

  template <class V>
  PINNJET_HD void run(Index row, Index column) const {
    *to.at(row, column) = column < from.rows ? *from.at(column, row) : T(0);
  }
};

template <class Total>
struct AddTo {
  const double* part;
  Total* total;
  PINNJET_HD void operator()(Index /*once*/) const { *total += static_cast<Total>(*part); }
};

}  // namespace pinnjet::detail::gpu
