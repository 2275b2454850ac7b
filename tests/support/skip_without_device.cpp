// Linked into the tests that need a GPU. Without one they end before main(), as skipped.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstdlib>

namespace {

[[gnu::constructor]] void skip_without_device() {
  int devices = 0;
  const cudaError_t status = cudaGetDeviceCount(&devices);
  if (status == cudaSuccess && devices > 0) return;
  std::printf("Skipped: there is no CUDA device (%s)\n", cudaGetErrorString(status));
  std::exit(77);
}

}  // namespace
