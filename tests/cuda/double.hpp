// Controls and counters of the stand-in for the CUDA runtime and cuBLAS.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

namespace cuda_double {

struct Machine {
  cudaError_t driver = cudaSuccess;  ///< what asking for the devices returns
  std::size_t memory = std::size_t{1} << 30;
  char card = 0;  ///< the last byte of the device's UUID

  long allocations = 0;
  long handles = 0;
  long waits = 0;
  long graph_launches = 0;
  long pinned_copies = 0;
  long tf32_products = 0;
  std::size_t in_use = 0;
};

Machine& machine();

}  // namespace cuda_double
