// The GPU backend. One stream takes large batches through the same operations as the CPU's tiles.
// Nothing here waits for the device but `upload`, `download` and an allocation.
#pragma once

#include <pinnjet/backend/backend.hpp>
#include <pinnjet/backend/cuda/blas.hpp>
#include <pinnjet/backend/cuda/launch.hpp>
#include <pinnjet/backend/cuda/queue.hpp>
#include <pinnjet/backend/cuda/runtime.hpp>
#include <pinnjet/backend/cuda/sharing.hpp>

#include <algorithm>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace pinnjet {

/// The backend policy for an NVIDIA GPU. Its members serve the library, and are not API.
class Cuda {
  template <class T>
  using Block = detail::Block<T>;

 public:
  static constexpr Index steps_in_flight = 64;

  /// A warp, so that every row and component starts aligned.
  template <class T>
  static constexpr Index granule = 32;

  template <class T>
  class Buffer {
   public:
    Buffer() = default;
    explicit Buffer(Index size) : memory_(detail::gpu::allocate(size * sizeof(T))), size_(size) {}
    T* data() const { return static_cast<T*>(memory_.get()); }
    Index size() const { return size_; }

   private:
    detail::gpu::DeviceMemory memory_;
    Index size_ = 0;
  };

  /// cuBLAS reads a matrix where it lies.
  template <class T>
  struct Weights {
    Index rows, columns;
    const T* matrix = nullptr;
  };

  /// Points stay on the device if they fit. Otherwise they stay in pinned host memory, and each
  /// tile is copied over when its turn comes.
  template <class T>
  class Tiles {
   public:
    Tiles() = default;
    Tiles(Cuda& backend, Index count, Index size) : size_(size) {
      backend.make_current();
      const std::size_t bytes = count * size * sizeof(T);
      if (count <= 1 ||
          2 * bytes <= std::min(backend.budget_, detail::gpu::free_memory() / backend.sharers_)) {
        host_.resize(count * size);
        device_ = Buffer<T>(count * size);
        return;
      }
      void* address = nullptr;
      detail::gpu::check(cudaMallocHost(&address, bytes), "pinning host memory for the points");
      pinned_.reset(address);
      device_ = Buffer<T>(size);
    }

    T* edit(Cuda& backend) {
      if (!pinned_) return host_.data();
      backend.wait();  // queued copies still read the old points
      return static_cast<T*>(pinned_.get());
    }

    void commit(Cuda& backend) { backend.upload(device_.data(), host_.data(), std::ssize(host_)); }

    const T* fetch(Cuda& backend, Index tile) const {
      if (!pinned_) return device_.data() + tile * size_;
      backend.transfer(device_.data(), static_cast<const T*>(pinned_.get()) + tile * size_, size_,
                       cudaMemcpyHostToDevice);
      return device_.data();
    }

   private:
    std::vector<T> host_;
    detail::gpu::PinnedMemory pinned_;
    Buffer<T> device_;
    Index size_ = 0;
  };

  /// Large dense matrices; see algebra.hpp.
  template <class T>
  class Algebra;

  /// Runs the first step as it is, which loads every kernel. The second is recorded as a graph, and
  /// from then on a step is one launch.
  class Replay {
   public:
    template <std::invocable Step>
    void operator()(Cuda& backend, bool may_record, Step step) {
      if (!may_record || !std::exchange(warm_, true)) {
        step();
        return;
      }
      if (!graph_) graph_ = detail::gpu::record(backend.stream(), step);
      detail::gpu::check(cudaGraphLaunch(graph_.get(), backend.stream()), "replaying a step");
    }

   private:
    detail::gpu::Owned<cudaGraphExec_t, cudaGraphExecDestroy> graph_;
    bool warm_ = false;
  };

  explicit Cuda(const Compute& compute = {})
      : device_(detail::gpu::select_device(compute.device)),
        tf32_(compute.tf32),
        sharers_(detail::gpu::DeviceSharing::count(device_, compute.device >= 0)),
        budget_(compute.memory > 0 ? compute.memory
                                   : detail::gpu::memory_info().total / 2 / sharers_) {}

  static void meet(const Compute& compute) {
    if (ranks().size == 1) return;
    detail::gpu::DeviceSharing::compare(detail::gpu::select_device(compute.device));
  }

  cudaDeviceProp properties() const {
    cudaDeviceProp found{};
    detail::gpu::check(cudaGetDeviceProperties(&found, device_), "describing the device");
    return found;
  }

  cudaStream_t stream() const {
    make_current();
    return queue_->stream.get();
  }

  std::string description() const {
    return detail::text("cuda, ", properties().name, tf32_ ? ", TF32" : "");
  }
  static const char* advice() { return ""; }

  static int workers() { return 1; }

  template <std::invocable<int> Work>
  static void on_workers(Work work) {
    work(0);
  }

  /// Equal batches, as few as fit in half the budget. Past a GiB there is nothing left to amortise.
  template <class T>
  Index tile_points(const detail::Footprint& pass) {
    const auto bytes = static_cast<Index>(std::min<std::size_t>(budget_ / 2, 1 << 30));
    const Index per_granule = pass.rows * pass.components * granule<T> * Index{sizeof(T)};
    const Index most = std::max<Index>(bytes / per_granule, 1) * granule<T>;
    const Index points = detail::round_up(
        detail::ceil_div(pass.points, detail::ceil_div(pass.points, most)), granule<T>);
    if (auto& ones = std::get<Buffer<T>>(ones_); ones.size() < points) {
      ones = detail::to_backend(*this, std::vector<T>(points, 1));
    }
    return points;
  }

  template <class T>
  static Index stride(Index columns) {
    return columns;
  }
  template <class T>
  static Index scratch_size(Index /*rows*/, Index /*columns*/) {
    return 0;
  }

  template <class T>
  void copy(T* to, const T* from, Index count) const {
    transfer(to, from, count, cudaMemcpyDeviceToDevice);
  }
  template <class T>
  void upload(T* to, const T* host, Index count) const {
    transfer(to, host, count, cudaMemcpyHostToDevice);
    if (count > 0) wait();
  }
  template <class T>
  void download(T* host, const T* from, Index count) const {
    transfer(host, from, count, cudaMemcpyDeviceToHost);
    wait();
  }
  template <class T>
  void zero(T* data, Index count) const {
    if (count == 0) return;
    detail::gpu::check(cudaMemsetAsync(data, 0, count * sizeof(T), stream()), "clearing memory");
  }

  template <std::invocable<Index> Kernel>
  void for_each(Index count, const Kernel& kernel) const {
    static_assert(std::is_trivially_copyable_v<Kernel>,
                  "a residual or transform on the GPU must hold plain values: no containers");
    if (count > 0) detail::gpu::for_each(stream(), count, kernel);
  }

  template <class T, class Kernel>
  void for_each_pack(const Block<T>& shape, const Kernel& kernel) const {
    for_each(entries(shape),
             detail::gpu::AtEntry<T, Kernel>{kernel, static_cast<std::uint32_t>(shape.columns())});
  }

  template <std::invocable<Index> Kernel, class Total>
  void add_sum(Index count, const Kernel& kernel, Total* total) const {
    detail::gpu::sum(stream(), count, kernel, partial_.data(), queue_->scratch.get());
    for_each(1, detail::gpu::AddTo<Total>{partial_.data(), total});
  }

  template <class T, class Total>
  void add_dot(const Block<T>& a, const Block<T>& b, Total* total) const {
    add_sum(entries(a), detail::gpu::EntryProduct<T>{a, b}, total);
  }

  template <class T>
  void add_row_sums(const Block<T>& block, T* sums) const {
    blas().add_product(block, std::get<Buffer<T>>(ones_).data(), sums);
  }

  template <class T>
  static void prepare(Weights<T>& w, const T* matrix) {
    w.matrix = matrix;
  }

  template <class T>
  void multiply(const Weights<T>& w, const Block<T>& in, const Block<T>& out,
                bool add = false) const {
    blas().multiply<T>(w.rows, in.columns(), w.columns, {w.matrix, w.columns}, {in.data, in.stride},
                       add ? 1 : 0, out.data, out.stride);
  }

  template <class T>
  void multiply_transposed(const Weights<T>& w, const Block<T>& out, const Block<T>& in,
                           bool add = false) const {
    blas().multiply<T>(w.columns, in.columns(), w.rows, {w.matrix, w.columns, true},
                       {out.data, out.stride}, add ? 1 : 0, in.data, in.stride);
  }

  template <class T>
  void add_outer(const Block<T>& out, const Block<T>& in, T* w, T* /*scratch*/) const {
    blas().multiply<T>(out.rows, in.rows, in.columns(), {out.data, out.stride},
                       {in.data, in.stride, true}, 1, w, in.rows);
  }

  template <class T>
  void multiply(const Block<T>& a, const Block<T>& b, const Block<T>& c, bool add) const {
    blas().multiply<T>(c.rows, c.columns(), b.rows, {a.data, a.stride}, {b.data, b.stride},
                       add ? 1 : 0, c.data, c.stride);
  }

  template <class T>
  void transpose(const Block<T>& from, const Block<T>& to) const {
    const Block<T> shape{to.data, from.columns(), detail::round_up(from.rows, granule<T>), 1,
                         to.stride};
    for_each_pack(shape, detail::gpu::Transpose<T>{from, to});
  }

 private:
  /// A stream works only while its device is current, and a callback may have chosen another.
  void make_current() const { detail::gpu::check(cudaSetDevice(device_), "selecting the device"); }
  const detail::gpu::Blas& blas() const {
    make_current();
    return queue_->blas;
  }

  void wait() const { detail::gpu::check(cudaStreamSynchronize(stream()), "running queued work"); }

  template <class T>
  void transfer(T* to, const T* from, Index count, cudaMemcpyKind kind) const {
    if (count == 0) return;
    detail::gpu::check(cudaMemcpyAsync(to, from, count * sizeof(T), kind, stream()), "copying");
  }

  template <class T>
  static Index entries(const Block<T>& block) {
    const Index count = block.rows * block.columns();
    detail::require<DeviceError>(count <= UINT32_MAX, "a block of ", count,
                                 " numbers is too large for one kernel");
    return count;
  }

  int device_;
  bool tf32_;
  int sharers_;
  std::size_t budget_;  // it sets the order of sums, so it must not depend on what is free
  std::unique_ptr<detail::gpu::Queue, detail::gpu::KeepQueue> queue_ =
      detail::gpu::take_queue(device_, tf32_);
  Buffer<double> partial_{1};
  std::tuple<Buffer<float>, Buffer<double>> ones_;
};

static_assert(Backend<Cuda>);

}  // namespace pinnjet
