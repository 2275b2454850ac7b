// A stand-in for the CUDA runtime, cuBLAS and cuSOLVER, so that the CUDA backend's own code runs on
// a CPU.
//
// It is as strict as the real ones are documented to be, and as late: queued work runs only when
// the host waits for it, and device memory is unreadable at all other times. A recording stream
// refuses to wait or allocate, and a call after `main` ends the program. Products check cuBLAS's
// rules on extents and leading dimensions, and that each operand lies within one allocation.
#include "double.hpp"

#include <cublas_v2.h>
#include <sys/mman.h>

#if defined(PINNJET_WITH_CUSOLVER)
#include <cusolverDn.h>
#endif

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <utility>
#include <vector>

using Work = std::vector<std::function<void()>>;

struct CUstream_st {
  Work* recording = nullptr;
};
struct CUgraph_st {
  Work work;
};
struct CUgraphExec_st {
  Work work;
};
struct cusolverDnContext {
  cudaStream_t stream = nullptr;
};
struct cublasContext {
  cudaStream_t stream = nullptr;
  bool has_workspace = false;
  bool tf32 = false;
};

cuda_double::Machine& cuda_double::machine() {
  static Machine the_machine;
  return the_machine;
}

namespace {

using cuda_double::machine;
using Ranges = std::map<const char*, std::size_t>;

constexpr std::size_t arena_bytes = std::size_t{1} << 36;
char* const arena = static_cast<char*>(
    mmap(nullptr, arena_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
std::size_t arena_used = 0;
Ranges device_ranges, pinned_ranges;
Work queue;
bool capturing = false;

bool main_has_ended = false;

/// The main thread's `thread_local` objects end before any static one does.
const bool watching = [] {
  struct Watch {
    ~Watch() { main_has_ended = true; }
  };
  [[maybe_unused]] thread_local const Watch watch{};
  return true;
}();

void require_main() {
  if (!main_has_ended) return;
  std::fputs("CUDA was called after main, which is undefined\n", stderr);
  std::abort();
}

bool within(const Ranges& ranges, const void* address, std::size_t bytes) {
  const auto* first = static_cast<const char*>(address);
  auto range = ranges.upper_bound(first);
  if (range == ranges.begin()) return false;
  --range;
  return first + bytes <= range->first + range->second;
}

bool on_device(const void* address, std::size_t bytes) {
  return within(device_ranges, address, bytes);
}

void submit(cudaStream_t stream, std::function<void()> work) {
  require_main();
  const bool own = stream != nullptr && stream != cudaStreamPerThread;
  (own && stream->recording != nullptr ? *stream->recording : queue).push_back(std::move(work));
}

void drain() {
  mprotect(arena, arena_used, PROT_READ | PROT_WRITE);
  for (const auto& work : std::exchange(queue, {})) work();
  mprotect(arena, arena_used, PROT_NONE);
}

/// A column-major matrix as cuBLAS takes one.
template <class T>
struct Stored {
  T* data;
  int rows, columns, leading;

  bool valid() const {
    if (rows < 0 || columns < 0 || leading < std::max(1, rows)) return false;
    return rows == 0 || columns == 0 ||
           on_device(data, (std::size_t(leading) * (columns - 1) + rows) * sizeof(T));
  }
  T& operator()(int i, int j) const { return data[std::size_t(j) * leading + i]; }
};

template <class T>
cublasStatus_t gemm(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m,
                    int n, int k, const T* alpha, const T* a_data, int lda, const T* b_data,
                    int ldb, const T* beta, T* c_data, int ldc) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  const bool plain_a = op_a == CUBLAS_OP_N;
  const bool plain_b = op_b == CUBLAS_OP_N;
  const Stored<const T> a{a_data, plain_a ? m : k, plain_a ? k : m, lda};
  const Stored<const T> b{b_data, plain_b ? k : n, plain_b ? n : k, ldb};
  const Stored<T> c{c_data, m, n, ldc};
  if (!a.valid() || !b.valid() || !c.valid() || c_data == a_data || c_data == b_data ||
      on_device(alpha, 1) || on_device(beta, 1)) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  if (capturing && (!handle->has_workspace || handle->stream == nullptr)) {
    return CUBLAS_STATUS_EXECUTION_FAILED;
  }
  machine().tf32_products += handle->tf32 && sizeof(T) == 4 ? 1 : 0;
  submit(handle->stream, [=, scale = *alpha, keep = *beta] {
    for (int j = 0; j < n; ++j) {
      for (int i = 0; i < m; ++i) {
        T sum = 0;
        for (int l = 0; l < k; ++l) {
          sum += (plain_a ? a(i, l) : a(l, i)) * (plain_b ? b(l, j) : b(j, l));
        }
        c(i, j) = scale * sum + (keep == 0 ? 0 : keep * c(i, j));
      }
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

/// A product with one column. The backend uses unit increments only.
template <class T>
cublasStatus_t gemv(cublasHandle_t handle, cublasOperation_t op, int m, int n, const T* alpha,
                    const T* a, int lda, const T* x, int incx, const T* beta, T* y, int incy) {
  if (incx != 1 || incy != 1) return CUBLAS_STATUS_INVALID_VALUE;
  if (op != CUBLAS_OP_N) std::swap(m, n);
  return gemm(handle, op, CUBLAS_OP_N, m, 1, n, alpha, a, lda, x, std::max(n, 1), beta, y,
              std::max(m, 1));
}

/// The backend uses upper triangles only, which is all that these stand in for.
bool usable(cublasHandle_t handle, cublasFillMode_t fill, const double* scalar) {
  return handle != nullptr && fill == CUBLAS_FILL_MODE_UPPER && !on_device(scalar, 1);
}

/// B ← op(A)⁻¹ B, for an upper triangle A.
cublasStatus_t substitute(cublasHandle_t handle, cublasOperation_t op, Stored<const double> a,
                          Stored<double> b) {
  if (!a.valid() || !b.valid()) return CUBLAS_STATUS_INVALID_VALUE;
  submit(handle->stream, [=] {
    const bool plain = op == CUBLAS_OP_N;
    for (int j = 0; j < b.columns; ++j) {
      for (int step = 0; step < b.rows; ++step) {
        const int i = plain ? b.rows - 1 - step : step;
        for (int k = plain ? i + 1 : 0; k < (plain ? b.rows : i); ++k) {
          b(i, j) -= (plain ? a(i, k) : a(k, i)) * b(k, j);
        }
        b(i, j) /= a(i, i);
      }
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

namespace pinnjet::detail::gpu {
void enqueue(cudaStream_t stream, std::function<void()> work) { submit(stream, std::move(work)); }
}  // namespace pinnjet::detail::gpu

// The parameters are named as here, not as in NVIDIA's headers.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t /*status*/) { return "refused by the stand-in"; }
const char* cublasGetStatusString(cublasStatus_t /*status*/) { return "refused by the stand-in"; }

cudaError_t cudaGetDeviceCount(int* count) {
  require_main();
  *count = machine().driver == cudaSuccess ? 1 : 0;
  return machine().driver;
}
cudaError_t cudaGetDevice(int* device) {
  require_main();
  *device = 0;
  return cudaSuccess;
}
cudaError_t cudaSetDevice(int device) {
  require_main();
  return device == 0 ? cudaSuccess : cudaErrorInvalidDevice;
}
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  require_main();
  std::strncpy(properties->name, "stand-in", sizeof properties->name);
  properties->uuid.bytes[15] = machine().card;
  properties->multiProcessorCount = 3;
  properties->sharedMemPerBlockOptin = 227 << 10;
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  require_main();
  *total = machine().memory;
  *free = machine().memory - std::min(machine().in_use, machine().memory);
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** address, std::size_t bytes) {
  require_main();
  if (capturing) return cudaErrorStreamCaptureUnsupported;
  if (machine().in_use + bytes > machine().memory) return cudaErrorMemoryAllocation;
  char* const first = arena + arena_used;
  arena_used += (bytes + 8191) / 4096 * 4096;
  device_ranges[first] = bytes;
  machine().in_use += bytes;
  ++machine().allocations;
  // New memory holds anything; all ones is NaN in both precisions.
  queue.emplace_back([=] { std::memset(first, 0xff, std::min<std::size_t>(bytes, 1 << 20)); });
  *address = first;
  return cudaSuccess;
}

cudaError_t cudaFree(void* address) {
  require_main();
  const auto range = device_ranges.find(static_cast<char*>(address));
  if (capturing || range == device_ranges.end()) return cudaErrorInvalidValue;
  drain();
  madvise(address, range->second, MADV_DONTNEED);
  machine().in_use -= range->second;
  device_ranges.erase(range);
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void** address, std::size_t bytes) {
  require_main();
  if (capturing) return cudaErrorStreamCaptureUnsupported;
  *address = std::malloc(bytes);
  pinned_ranges[static_cast<char*>(*address)] = bytes;
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* address) {
  require_main();
  if (pinned_ranges.erase(static_cast<char*>(address)) == 0) return cudaErrorInvalidValue;
  drain();
  std::free(address);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* address, int value, std::size_t bytes, cudaStream_t stream) {
  if (!on_device(address, bytes)) return cudaErrorInvalidValue;
  if (bytes > 16 << 20 && value == 0) {  // a workspace: pages that are given back read as zero
    submit(stream, [=] { madvise(address, bytes, MADV_DONTNEED); });
  } else {
    submit(stream, [=] { std::memset(address, value, bytes); });
  }
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  if (on_device(to, bytes) != (kind != cudaMemcpyDeviceToHost) ||
      on_device(from, bytes) != (kind != cudaMemcpyHostToDevice)) {
    return cudaErrorInvalidValue;
  }
  const bool pinned = within(pinned_ranges, from, bytes) || within(pinned_ranges, to, bytes);
  if (capturing && kind != cudaMemcpyDeviceToDevice && !pinned) {
    return cudaErrorStreamCaptureUnsupported;
  }
  submit(stream, [=] {
    machine().pinned_copies += pinned ? 1 : 0;
    std::memcpy(to, from, bytes);
  });
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  require_main();
  *stream = new CUstream_st;
  return cudaSuccess;
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  require_main();
  delete stream;
  return cudaSuccess;
}
cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) {
  require_main();
  if (capturing) return cudaErrorStreamCaptureUnsupported;
  ++machine().waits;
  drain();
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  require_main();
  if (stream == nullptr || std::exchange(capturing, true)) return cudaErrorIllegalState;
  stream->recording = new Work;
  return cudaSuccess;
}
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  require_main();
  if (!std::exchange(capturing, false)) return cudaErrorIllegalState;
  *graph = new CUgraph_st{std::move(*stream->recording)};
  delete std::exchange(stream->recording, nullptr);
  return cudaSuccess;
}
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* replay, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  require_main();
  *replay = new CUgraphExec_st{graph->work};
  return cudaSuccess;
}
cudaError_t cudaGraphLaunch(cudaGraphExec_t replay, cudaStream_t stream) {
  ++machine().graph_launches;
  for (const auto& work : replay->work) submit(stream, work);
  return cudaSuccess;
}
cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  require_main();
  delete graph;
  return cudaSuccess;
}
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t replay) {
  require_main();
  delete replay;
  return cudaSuccess;
}

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  require_main();
  ++machine().handles;
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  require_main();
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  require_main();
  handle->stream = stream;
  handle->has_workspace = false;
  return CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, std::size_t bytes) {
  require_main();
  const bool aligned = (static_cast<char*>(workspace) - arena) % 256 == 0;
  if (!aligned || !on_device(workspace, bytes)) return CUBLAS_STATUS_INVALID_VALUE;
  handle->has_workspace = true;
  return CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  require_main();
  handle->tf32 = mode == CUBLAS_TF32_TENSOR_OP_MATH;
  return CUBLAS_STATUS_SUCCESS;
}

#define PRODUCTS(T, matrix_matrix, matrix_vector)                                                 \
  cublasStatus_t matrix_matrix(                                                                   \
      cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k, \
      const T* alpha, const T* a, int lda, const T* b, int ldb, const T* beta, T c[], int ldc) {  \
    return gemm(handle, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);                \
  }                                                                                               \
  cublasStatus_t matrix_vector(cublasHandle_t handle, cublasOperation_t op, int m, int n,         \
                               const T* alpha, const T* a, int lda, const T* x, int incx,         \
                               const T* beta, T y[], int incy) {                                  \
    return gemv(handle, op, m, n, alpha, a, lda, x, incx, beta, y, incy);                         \
  }
PRODUCTS(float, cublasSgemm, cublasSgemv)
PRODUCTS(double, cublasDgemm, cublasDgemv)

cublasStatus_t cublasDsyrk(cublasHandle_t handle, cublasFillMode_t fill, cublasOperation_t op,
                           int n, int k, const double* alpha, const double* a_data, int lda,
                           const double* beta, double* c_data, int ldc) {
  const bool plain = op == CUBLAS_OP_N;
  const Stored<const double> a{a_data, plain ? n : k, plain ? k : n, lda};
  const Stored<double> c{c_data, n, n, ldc};
  if (!usable(handle, fill, alpha) || !a.valid() || !c.valid()) return CUBLAS_STATUS_INVALID_VALUE;
  submit(handle->stream, [=, scale = *alpha, keep = *beta] {
    for (int j = 0; j < n; ++j) {
      for (int i = 0; i <= j; ++i) {
        double sum = 0;
        for (int l = 0; l < k; ++l) sum += plain ? a(i, l) * a(j, l) : a(l, i) * a(l, j);
        c(i, j) = scale * sum + keep * c(i, j);
      }
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDsymv(cublasHandle_t handle, cublasFillMode_t fill, int n, const double* alpha,
                           const double* a_data, int lda, const double* x, int incx,
                           const double* beta, double* y, int incy) {
  const Stored<const double> a{a_data, n, n, lda};
  if (!usable(handle, fill, alpha) || !a.valid() || incx != 1 || incy != 1 || *beta != 0 ||
      !on_device(x, n * sizeof(double)) || !on_device(y, n * sizeof(double))) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  submit(handle->stream, [=, scale = *alpha] {
    for (int i = 0; i < n; ++i) {
      y[i] = 0;
      for (int j = 0; j < n; ++j) y[i] += scale * a(std::min(i, j), std::max(i, j)) * x[j];
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDtrsm(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t fill,
                           cublasOperation_t op, cublasDiagType_t diagonal, int m, int n,
                           const double* alpha, const double* a, int lda, double* b, int ldb) {
  if (!usable(handle, fill, alpha) || side != CUBLAS_SIDE_LEFT ||
      diagonal != CUBLAS_DIAG_NON_UNIT || *alpha != 1) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  return substitute(handle, op, {a, m, m, lda}, {b, m, n, ldb});
}

cublasStatus_t cublasDtrsv(cublasHandle_t handle, cublasFillMode_t fill, cublasOperation_t op,
                           cublasDiagType_t diagonal, int n, const double* a, int lda, double* x,
                           int incx) {
  if (!usable(handle, fill, nullptr) || diagonal != CUBLAS_DIAG_NON_UNIT || incx != 1) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  return substitute(handle, op, {a, n, n, lda}, {x, n, 1, n});
}

#if defined(PINNJET_WITH_CUSOLVER)
cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t* handle) {
  require_main();
  *handle = new cusolverDnContext;
  return CUSOLVER_STATUS_SUCCESS;
}
cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) {
  require_main();
  delete handle;
  return CUSOLVER_STATUS_SUCCESS;
}
cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream) {
  require_main();
  handle->stream = stream;
  return CUSOLVER_STATUS_SUCCESS;
}
cusolverStatus_t cusolverDnDpotrf_bufferSize(cusolverDnHandle_t, cublasFillMode_t, int n, double*,
                                             int, int* size) {
  *size = n;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDpotrf(cusolverDnHandle_t handle, cublasFillMode_t fill, int n,
                                  double* data, int lda, double* work, int size, int* info) {
  const Stored<double> a{data, n, n, lda};
  if (fill != CUBLAS_FILL_MODE_UPPER || !a.valid() || size < n ||
      !on_device(work, size * sizeof(double)) || !on_device(info, sizeof(int))) {
    return CUSOLVER_STATUS_INVALID_VALUE;
  }
  submit(handle->stream, [=] {
    *info = 0;
    for (int j = 0; j < n && *info == 0; ++j) {
      for (int i = 0; i <= j; ++i) {
        double rest = a(i, j);
        for (int l = 0; l < i; ++l) rest -= a(l, i) * a(l, j);
        if (i == j && rest <= 0) *info = j + 1;
        a(i, j) = i < j ? rest / a(i, i) : std::sqrt(rest);
      }
    }
  });
  return CUSOLVER_STATUS_SUCCESS;
}
#endif

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
