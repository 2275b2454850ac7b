// Large dense matrices on the GPU, for the second-order optimisers and the NTK. To cuBLAS, a
// row-major lower triangle is the upper triangle of the transpose.
#pragma once

#include <pinnjet/backend/array.hpp>
#include <pinnjet/backend/cuda/cuda.hpp>

#if defined(PINNJET_WITH_CUSOLVER)
#include <cusolverDn.h>
#endif

namespace pinnjet {

/// See `detail::AlgebraFor`.
template <class T>
class Cuda::Algebra {
  using Blas = detail::gpu::Blas;

 public:
  explicit Algebra(Cuda& backend) : backend_(backend) {}

  double capacity() const { return room() / 2; }
  double room() const {
    backend_.make_current();
    return static_cast<double>(detail::gpu::free_memory()) / backend_.sharers_;
  }

  void add_products(T factor, const Block<T>& a, const Block<T>& b, const Block<T>& c,
                    bool transposed) const {
    const T one = 1;
    const int depth = Blas::narrow(transposed ? a.rows : a.points);
    const cublasOperation_t left = transposed ? CUBLAS_OP_N : CUBLAS_OP_T;
    const cublasOperation_t right = transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    detail::gpu::check(
        a.data == b.data
            ? cublasDsyrk(handle(), CUBLAS_FILL_MODE_UPPER, left, rows(c), depth, &factor, a.data,
                          stride(a), &one, c.data, stride(c))
            : cublasDgemm(handle(), left, right, Blas::narrow(c.points), rows(c), depth, &factor,
                          b.data, stride(b), a.data, stride(a), &one, c.data, stride(c)),
        "multiplying matrices");
  }

  void multiply(const detail::Factor<T>& a, const detail::Factor<T>& b, T* c) const {
    backend_.blas().multiply<T>(
        a.rows, b.columns, b.rows, {a.data, a.transposed ? a.rows : a.columns, a.transposed},
        {b.data, b.transposed ? b.rows : b.columns, b.transposed}, 0, c, b.columns);
  }

  template <std::invocable<Index> Kernel>
  double sum(Index count, const Kernel& kernel) const {
    double* const total = backend_.partial_.data();
    detail::gpu::sum(backend_.stream(), count, kernel, total, backend_.queue_->scratch.get());
    return detail::fetch(backend_, total);
  }

  void divide_by_transpose(const Block<T>& lower, const Block<T>& x) const {
    const T one = 1;
    detail::gpu::check(cublasDtrsm(handle(), CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_T,
                                   CUBLAS_DIAG_NON_UNIT, rows(lower), rows(x), &one, lower.data,
                                   stride(lower), x.data, stride(x)),
                       "solving triangular systems");
  }

  void solve_factored(const Block<T>& lower, T* x) const {
    for (const cublasOperation_t operation : {CUBLAS_OP_T, CUBLAS_OP_N}) {
      detail::gpu::check(
          cublasDtrsv(handle(), CUBLAS_FILL_MODE_UPPER, operation, CUBLAS_DIAG_NON_UNIT,
                      rows(lower), lower.data, stride(lower), x, 1),
          "solving a triangular system");
    }
  }

  void multiply_symmetric(const Block<T>& lower, const T* x, T* y) const {
    const T one = 1;
    const T zero = 0;
    detail::gpu::check(cublasDsymv(handle(), CUBLAS_FILL_MODE_UPPER, rows(lower), &one, lower.data,
                                   stride(lower), x, 1, &zero, y, 1),
                       "multiplying a symmetric matrix by a vector");
  }

  template <class Kernel>
  void for_each_lower(const Block<T>& shape, const Kernel& kernel) const {
    backend_.for_each_pack(shape, detail::gpu::OnOrBelowDiagonal<Kernel>{kernel});
  }

#if defined(PINNJET_WITH_CUSOLVER)
  /// Replaces the lower triangle by its Cholesky factor, and says whether there is one.
  bool factor(const Block<T>& a) {
    if (!solver_) {
      cusolverDnHandle_t made = nullptr;
      check(cusolverDnCreate(&made), "starting");
      solver_.reset(made);
      check(cusolverDnSetStream(made, backend_.stream()), "setting its stream");
      failed_row_ = Buffer<int>(1);
    }
    int size = 0;
    check(cusolverDnDpotrf_bufferSize(solver_.get(), CUBLAS_FILL_MODE_UPPER, rows(a), a.data,
                                      stride(a), &size),
          "sizing its workspace");
    if (work_.size() < size) work_ = Buffer<T>(size);
    check(cusolverDnDpotrf(solver_.get(), CUBLAS_FILL_MODE_UPPER, rows(a), a.data, stride(a),
                           work_.data(), size, failed_row_.data()),
          "factoring a matrix");
    const int row = detail::fetch(backend_, failed_row_.data());
    detail::require<DeviceError>(row >= 0, "cuSOLVER refused argument ", -row,
                                 " of a factorisation");
    return row == 0;
  }

 private:
  static void check(cusolverStatus_t status, const char* doing) {
    detail::require<DeviceError>(status == CUSOLVER_STATUS_SUCCESS, "cuSOLVER failed while ", doing,
                                 ", with status ", static_cast<int>(status));
  }

  detail::gpu::Owned<cusolverDnHandle_t, cusolverDnDestroy> solver_;
  Buffer<T> work_;
  Buffer<int> failed_row_;
#endif

 private:
  cublasHandle_t handle() const { return backend_.blas().handle(); }
  static int rows(const Block<T>& block) { return Blas::narrow(block.rows); }
  static int stride(const Block<T>& block) { return Blas::narrow(block.stride); }

  Cuda& backend_;
};

}  // namespace pinnjet
