// What a backend provides: memory, loops, sums and the three products of a dense layer.
//
// Layers, residuals and optimisers are function objects handed to these loops, so each piece of
// mathematics is written once. Pointers are into the backend's memory unless called `host`.
#pragma once

#include <pinnjet/ad/jet.hpp>
#include <pinnjet/core/error.hpp>

#include <cstring>
#include <string>
#include <vector>

namespace pinnjet {

/// How much of the machine to use. Each backend reads its own fields.
struct Compute {
  int threads = 0;         ///< CPU: 0 takes OpenMP's default, shared among the ranks of a machine
  int device = -1;         ///< GPU: −1 takes the current device, or under MPI one for each rank
  bool tf32 = false;       ///< GPU: lets float products round to 10 bits on tensor cores
  std::size_t memory = 0;  ///< GPU: bytes for layer values and points; 0 is half of a rank's share
};

namespace detail {

template <class V, class T>
PINNJET_INLINE V load(const T* from) {
  if constexpr (std::is_same_v<V, T>) {
    return *from;
  } else {
    V lanes;
    std::memcpy(&lanes.v, from, sizeof lanes);
    return lanes;
  }
}

/// A load that stays one. GCC would repeat it as an operand of each instruction that uses it.
template <class V, class T>
PINNJET_INLINE V load_once(const T* from) {
  V lanes = load<V>(from);
#if defined(__x86_64__) && !defined(__CUDACC__)
  if constexpr (!std::is_same_v<V, T>) asm("" : "+v"(lanes.v));
#endif
  return lanes;
}

template <class V, class T>
PINNJET_INLINE void store(T* to, const V& lanes) {
  if constexpr (std::is_same_v<V, T>) {
    *to = lanes;
  } else {
    std::memcpy(to, &lanes.v, sizeof lanes);
  }
}

/// The jets of some neurons at a tile of points, as one plain row-major matrix. A row is a neuron:
/// its value at every point, then its next component at every point, and so on.
template <class T>
struct Block {
  T* data = nullptr;
  Index rows = 0;
  Index points = 0;
  Index components = 1;
  Index stride = 0;

  PINNJET_INLINE Index columns() const { return components * points; }
  PINNJET_INLINE T* at(Index row, Index column) const { return data + row * stride + column; }
  PINNJET_INLINE Block values() const { return {data, rows, points, 1, stride}; }
  PINNJET_INLINE Block slice(Index first, Index count) const {
    return {at(first, 0), count, points, components, stride};
  }
};

/// The size of one pass of points through a network, from which a backend chooses its tile.
struct Footprint {
  Index rows = 0;
  Index components = 0;
  Index points = 0;
  Index largest = 0;  // the entries of its largest matrix
};

/// Stands for any kernel in the concept below.
struct AnyKernel {
  PINNJET_HD double operator()(Index /*i*/) const { return 0; }
  template <class V>
  PINNJET_HD void run(Index /*row*/, Index /*column*/) const {}
};

template <class B, class T>
concept BackendFor = requires(B& backend, typename B::template Buffer<T> buffer,
                              typename B::template Weights<T> weights,
                              typename B::template Tiles<T> tiles, Block<T> block, T* data,
                              double* total, Index n, AnyKernel kernel, void (*work)(int)) {
  { buffer.data() } -> std::same_as<T*>;
  backend.upload(data, data, n);
  backend.download(data, data, n);  // waits for all earlier work
  backend.copy(data, data, n);
  backend.zero(data, n);

  backend.for_each(n, kernel);           // kernel(i)
  backend.for_each_pack(block, kernel);  // kernel.run<V>(row, column), V a number or a pack
  backend.add_sum(n, kernel, total);     // *total += Σ kernel(i)
  backend.add_dot(block, block, total);  // *total += Σ a ∘ b
  backend.add_row_sums(block, data);     // data[row] += Σ over its columns

  backend.prepare(weights, data);                            // once a step, from a row-major matrix
  backend.multiply(weights, block, block, true);             // out = W in, or +=
  backend.multiply_transposed(weights, block, block, true);  // in = Wᵀ out, or +=
  backend.add_outer(block, block, data, data);               // W += out inᵀ, with scratch
  // Rows have room for whole granules, and so have the columns of a transpose.
  backend.multiply(block, block, block, true);  // C = A B, or +=
  backend.transpose(block, block);

  { backend.template tile_points<T>(Footprint{}) } -> std::same_as<Index>;
  { tiles.fetch(backend, n) } -> std::same_as<const T*>;
  { backend.workers() } -> std::same_as<int>;
  backend.on_workers(work);
  B::meet(Compute{});  // all ranks call it before they train, and learn what they share
  { backend.description() } -> std::same_as<std::string>;
};

template <class B, class T>
using Buffer = typename B::template Buffer<T>;

template <class B, class T>
Buffer<B, T> to_backend(B& backend, const std::vector<T>& host) {
  Buffer<B, T> buffer(std::ssize(host));
  backend.upload(buffer.data(), host.data(), std::ssize(host));
  return buffer;
}

template <class B, class T>
std::vector<T> to_host(B& backend, const T* data, Index count) {
  std::vector<T> host(count);
  backend.download(host.data(), data, count);
  return host;
}

template <class B, class T>
T fetch(B& backend, const T* data) {
  T host{};
  backend.download(&host, data, 1);
  return host;
}

}  // namespace detail

template <class B>
concept Backend = std::constructible_from<B, Compute> && detail::BackendFor<B, float> &&
    detail::BackendFor<B, double>;

}  // namespace pinnjet
