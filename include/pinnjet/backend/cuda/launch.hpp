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
#include <cub/block/block_reduce.cuh>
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

inline constexpr int line_threads = 1024;

template <class Kernel, class Total>
__global__ void __launch_bounds__(line_threads)
    sum_each_line(Kernel kernel, std::uint32_t count, Total* totals) {
  using Sum = decltype(kernel(0, 0));
  using Reduce = cub::BlockReduce<Sum, line_threads>;
  __shared__ typename Reduce::TempStorage storage;
  Sum sum = 0;
#pragma unroll 8
  for (std::uint32_t i = threadIdx.x; i < count; i += line_threads) sum += kernel(blockIdx.x, i);
  sum = Reduce(storage).Sum(sum);
  if (threadIdx.x == 0) totals[blockIdx.x] += static_cast<Total>(sum);
}

/// totals[line] += Σ kernel(line, i), a block of threads for each line. That is one launch where
/// cuBLAS and CUB's device-wide sums take two, which at these sizes is most of the time.
template <class Kernel, class Total>
void add_line_sums(cudaStream_t stream, Index lines, Index count, const Kernel& kernel,
                   Total* totals) {
  sum_each_line<<<static_cast<unsigned>(lines), line_threads, 0, stream>>>(
      kernel, static_cast<std::uint32_t>(count), totals);
  check(cudaGetLastError(), "launching a sum");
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

template <class Kernel, class Total>
void add_line_sums(cudaStream_t stream, Index lines, Index count, const Kernel& kernel,
                   Total* totals) {
  enqueue(stream, [=] {
    for (std::uint32_t line = 0; line < lines; ++line) {
      double sum = 0;
      for (std::uint32_t i = 0; i < count; ++i) sum += kernel(line, i);
      totals[line] += static_cast<Total>(sum);
    }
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

template <class Kernel>
struct OneLine {
  Kernel kernel;
  PINNJET_HD double operator()(std::uint32_t /*line*/, std::uint32_t i) const { return kernel(i); }
};

template <class T>
struct RowEntry {
  Block<T> block;
  PINNJET_HD T operator()(std::uint32_t row, std::uint32_t i) const { return *block.at(row, i); }
};

/// A line for each entry of out inᵀ.
template <class T>
struct OuterEntry {
  Block<T> out, in;

  PINNJET_HD T operator()(std::uint32_t line, std::uint32_t i) const {
    const auto width = static_cast<std::uint32_t>(in.rows);
    return *out.at(line / width, i) * *in.at(line % width, i);
  }
};

template <class Total>
struct AddTo {
  const double* part;
  Total* total;
  PINNJET_HD void operator()(Index /*once*/) const { *total += static_cast<Total>(*part); }
};

}  // namespace pinnjet::detail::gpu
