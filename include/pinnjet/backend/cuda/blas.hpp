// cuBLAS on row-major blocks.
//
// cuBLAS is column-major, so it sees each block as its transpose: C = A B becomes Cᵀ = Bᵀ Aᵀ with
// no data moved. A row holds all jet components, so one call serves them all.
#pragma once

#include <pinnjet/backend/backend.hpp>
#include <pinnjet/backend/cuda/runtime.hpp>

#include <climits>

namespace pinnjet::detail::gpu {

/// An operand of a product: a row-major matrix, or its transpose.
template <class T>
struct Operand {
  const T* data;
  Index stride;
  bool transposed = false;
};

class Blas {
 public:
  Blas(cudaStream_t stream, bool tf32) {
    cublasHandle_t handle = nullptr;
    check(cublasCreate(&handle), "starting");
    handle_.reset(handle);
    // Setting the stream resets the workspace. Without one of its own, cuBLAS would allocate
    // inside a recorded step.
    check(cublasSetStream(handle, stream), "setting its stream");
    check(cublasSetWorkspace(handle, workspace_.get(), workspace_bytes), "setting its workspace");
    check(cublasSetMathMode(handle, tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH),
          "setting its precision");
  }

  /// C = A B + keep · C, for C of rows × columns. With keep = 0, C is not read.
  template <class T>
  void multiply(Index rows, Index columns, Index depth, Operand<T> a, Operand<T> b, T keep, T* c,
                Index c_stride) const {
    const T one = 1;
    check(pick<T>(cublasSgemm, cublasDgemm)(handle_.get(), operation(b), operation(a),
                                            narrow(columns), narrow(rows), narrow(depth), &one,
                                            b.data, narrow(b.stride), a.data, narrow(a.stride),
                                            &keep, c, narrow(c_stride)),
          "multiplying matrices");
  }

  /// y += A x.
  template <class T>
  void add_product(const Block<T>& a, const T* x, T* y) const {
    const T one = 1;
    check(pick<T>(cublasSgemv, cublasDgemv)(handle_.get(), CUBLAS_OP_T, narrow(a.columns()),
                                            narrow(a.rows), &one, a.data, narrow(a.stride), x, 1,
                                            &one, y, 1),
          "multiplying a matrix by a vector");
  }

  cublasHandle_t handle() const { return handle_.get(); }

  static int narrow(Index extent) {
    require<DeviceError>(extent <= INT_MAX, "a matrix extent of ", extent, " is beyond cuBLAS");
    return static_cast<int>(extent);
  }

 private:
  static constexpr std::size_t workspace_bytes = 32 << 20;  // what NVIDIA advises for Hopper

  template <class T, class Single, class Twice>
  static auto pick(Single single, Twice twice) {
    if constexpr (std::is_same_v<T, float>) {
      return single;
    } else {
      return twice;
    }
  }

  template <class T>
  static cublasOperation_t operation(const Operand<T>& operand) {
    return operand.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
  }

  DeviceMemory workspace_ = allocate(workspace_bytes);
  Owned<cublasHandle_t, cublasDestroy> handle_;
};

}  // namespace pinnjet::detail::gpu
