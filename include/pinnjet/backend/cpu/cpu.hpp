// The CPU backend. Each thread takes a small tile of points through the whole network and back
// while it is in cache. Sums are taken in a fixed order, so a thread count fixes the bits.
#pragma once

#include <pinnjet/backend/backend.hpp>
#include <pinnjet/backend/cpu/machine.hpp>
#include <pinnjet/backend/cpu/matrix_vector.hpp>
#include <pinnjet/backend/cpu/pack_math.hpp>
#include <pinnjet/backend/cpu/point_sums.hpp>
#include <pinnjet/backend/cpu/products.hpp>
#include <pinnjet/backend/cpu/resources.hpp>
#include <pinnjet/backend/cpu/thread_pool.hpp>

#include <algorithm>
#include <atomic>
#include <memory>
#include <new>

#define PINNJET_QUOTE(name) #name
#define PINNJET_NAME_OF(macro) PINNJET_QUOTE(macro)

namespace pinnjet {
inline namespace PINNJET_ISA {

/// The backend policy for the CPU. Its members serve the library, and are not API.
class Cpu {
  template <class T>
  using Block = detail::Block<T>;

 public:
  static constexpr const char* instruction_set = PINNJET_NAME_OF(PINNJET_ISA);

  /// How many steps may run between two looks at the loss.
  static constexpr Index steps_in_flight = 1;

  /// A tile's point count is a multiple of this.
  template <class T>
  static constexpr Index granule = detail::pack_width<T>;

  /// Zeroed memory on a cache line's edge, with a spare line at its end.
  template <class T>
  class Buffer {
   public:
    Buffer() = default;
    explicit Buffer(Index size) : Buffer(unset(size)) {
      std::memset(static_cast<void*>(data()), 0, size * sizeof(T) + 64);
    }
    /// The same without the zeros.
    static Buffer unset(Index size) {
      Buffer buffer;
      buffer.data_.reset(static_cast<T*>(::operator new(size * sizeof(T) + 64, line)));
      buffer.size_ = size;
      return buffer;
    }

    T* data() const { return data_.get(); }
    Index size() const { return size_; }

   private:
    static constexpr std::align_val_t line{64};
    struct Free {
      void operator()(T* data) const { ::operator delete(data, line); }
    };
    std::unique_ptr<T, Free> data_;
    Index size_ = 0;
  };

  /// A layer's matrix and its transpose, each with padded rows.
  template <class T>
  struct Weights {
    Index rows, columns;
    Buffer<T> plain{rows * detail::padded<T>(columns)};
    Buffer<T> transposed{detail::round_up(columns, granule<T>) * detail::padded<T>(rows)};
  };

  /// A term's points, in tiles of equal size that the host fills.
  template <class T>
  class Tiles {
   public:
    Tiles() = default;
    Tiles(Cpu& /*backend*/, Index count, Index size) : data_(count * size), size_(size) {}
    T* edit(Cpu& /*backend*/) { return data_.data(); }
    void commit(Cpu& /*backend*/) {}
    const T* fetch(Cpu& /*backend*/, Index tile) const { return data_.data() + tile * size_; }

   private:
    Buffer<T> data_;
    Index size_ = 0;
  };

  /// Large dense matrices; see algebra.hpp.
  template <class T>
  class Algebra;

  /// Runs a step. Another backend may record the first call, if allowed to, and repeat that.
  struct Replay {
    void operator()(Cpu& /*backend*/, bool /*may_record*/, auto&& step) const {
      const detail::FlushDenormals mode;
      step();
    }
  };

  explicit Cpu(const Compute& compute = {}) : workers_(detail::thread_count(compute.threads)) {}

  /// The ranks have compared their cores already; see `detail::Transport`.
  static void meet(const Compute& /*compute*/) {}

  std::string description() const {
    return detail::text("cpu, ", instruction_set, ", ", workers_,
                        workers_ == 1 ? " thread" : " threads");
  }
  static const char* advice() { return detail::speed_advice(instruction_set); }

  int workers() const { return workers_; }

  /// Calls work(0) … work(workers − 1), in parallel as far as cores are free, and passes on an
  /// exception. No call may wait for another.
  template <std::invocable<int> Work>
  void on_workers(Work work) const {
    const auto call = [](void* erased, int worker) { (*static_cast<Work*>(erased))(worker); };
    detail::run_tasks(workers_, {call, &work});
  }

  /// Calls work(worker, job) for each job. Whoever is free takes the next one, so no result may
  /// depend on the worker.
  template <std::invocable<int, Index> Work>
  void share(Index jobs, const Work& work) const {
    std::atomic<Index> next = 0;
    on_workers([&](int worker) {
      for (Index job = next++; job < jobs; job = next++) work(worker, job);
    });
  }

  /// Enough columns to amortise a product's set-up; beyond that, what fits a level-2 cache. Rows
  /// that would overflow a core's share of the next cache get as few columns as fill a product's
  /// patch. Weights that do not fit level 2 are fetched for each tile, so those tiles are as long
  /// as any.
  template <class T>
  static Index tile_points(const detail::Footprint& pass) {
    constexpr Index cache = 400 << 10, far_cache = 4 << 20;
    const Index bytes = pass.rows * pass.components * granule<T> * Index{sizeof(T)};
    constexpr Index line = detail::packs_in_line<T>;
    const auto packs_for = [&](Index row) { return detail::ceil_div(row, pass.components); };
    const Index most = packs_for(24 * line);
    const Index least = pass.largest * Index{sizeof(T)} > cache
                            ? most
                            : std::clamp(far_cache / bytes, packs_for(3), packs_for(9 * line));
    const Index packs = std::clamp(cache / bytes, least, most);
    return std::min(packs, detail::ceil_div(pass.points, granule<T>)) * granule<T>;
  }

  template <class T>
  static Index stride(Index columns) {
    return detail::padded<T>(columns);
  }

  /// What `add_outer` needs for inputs of this size.
  template <class T>
  static Index scratch_size(Index rows, Index columns) {
    return columns * detail::padded<T>(rows);
  }

  template <class T>
  static void copy(T* to, const T* from, Index count) {
    std::copy_n(from, count, to);
  }
  template <class T>
  static void upload(T* to, const T* host, Index count) {
    copy(to, host, count);
  }
  template <class T>
  static void download(T* host, const T* from, Index count) {
    copy(host, from, count);
  }
  template <class T>
  static void zero(T* data, Index count) {
    std::fill_n(data, count, T{});
  }

  // The loops take their kernel by value: a local copy cannot alias the data, so it stays in
  // registers.
  template <std::invocable<Index> Kernel>
  static void for_each(Index count, const Kernel kernel) {
    for (Index i = 0; i < count; ++i) kernel(i);
  }

  template <class T, class Kernel>
  static void for_each_pack(const Block<T>& shape, const Kernel& shared) {
    const Kernel kernel = shared;
    const Index rows = shape.rows;
    const Index columns = shape.columns();
    for (Index row = 0; row < rows; ++row) {
      // Halves have shorter chains of instructions, so more of them overlap.
      if constexpr (requires { requires Kernel::has_halves; }) {
        for (Index column = 0; column < columns; column += granule<T>)
          kernel.template begin<detail::Pack<T>>(row, column);
        for (Index column = 0; column < columns; column += granule<T>)
          kernel.template finish<detail::Pack<T>>(row, column);
      } else {
        for (Index column = 0; column < columns; column += granule<T>)
          kernel.template run<detail::Pack<T>>(row, column);
      }
    }
  }

  template <std::invocable<Index> Kernel>
  static void add_sum(Index count, const Kernel kernel, double* total) {
    double sum = 0;
    for (Index i = 0; i < count; ++i) sum += kernel(i);
    *total += sum;
  }

  template <class T, class Total>
  static void add_dot(const Block<T>& a, const Block<T>& b, Total* total) {
    detail::Pack<T> lanes = 0;
    T sum = 0;
    const Index whole = a.columns() / granule<T> * granule<T>;
    for (Index row = 0; row < a.rows; ++row) {
      lanes += detail::partial_dot(a.at(row, 0), b.at(row, 0), whole);
      for (Index i = whole; i < a.columns(); ++i) sum += *a.at(row, i) * *b.at(row, i);
    }
    *total += sum + detail::sum_of_lanes<T>(lanes);
  }

  template <class T>
  static void add_row_sums(const Block<T>& block, T* sums) {
    detail::add_row_sums(block, sums);
  }

  template <class T>
  static void prepare(Weights<T>& w, const T* matrix) {
    const Index stride = detail::padded<T>(w.columns);
    for (Index row = 0; row < w.rows; ++row) {
      copy(w.plain.data() + row * stride, matrix + row * w.columns, w.columns);
    }
    detail::transpose<T>({w.plain.data(), w.rows, w.columns, 1, stride}, w.transposed.data(),
                         detail::padded<T>(w.rows));
  }

  template <class T>
  static void multiply(const Weights<T>& w, const Block<T>& in, const Block<T>& out,
                       bool add = false) {
    apply(w.plain.data(), in, out, add);
  }

  template <class T>
  static void multiply_transposed(const Weights<T>& w, const Block<T>& out, const Block<T>& in,
                                  bool add = false) {
    apply(w.transposed.data(), out, in, add);
  }

  template <class T>
  static void add_outer(const Block<T>& out, const Block<T>& in, T* w, T* scratch) {
    detail::add_outer(out, in, w, scratch);
  }

  template <class T>
  static void multiply(const Block<T>& a, const Block<T>& b, const Block<T>& c, bool add) {
    detail::multiply<T>({a.data, a.stride, b.data, b.stride, c.data, c.stride, b.rows, add}, c.rows,
                        c.columns());
  }

  template <class T>
  static void transpose(const Block<T>& from, const Block<T>& to) {
    detail::transpose(from, to.data, to.stride);
  }

 private:
  template <class T>
  static void apply(const T* matrix, const Block<T>& from, const Block<T>& to, bool add) {
    detail::multiply<T>({matrix, detail::padded<T>(from.rows), from.data, from.stride, to.data,
                         to.stride, from.rows, add},
                        to.rows, to.columns());
  }

  int workers_;
};

}  // namespace PINNJET_ISA

static_assert(Backend<Cpu>);

}  // namespace pinnjet

#undef PINNJET_NAME_OF
#undef PINNJET_QUOTE
