// A thread block as one worker: loops that its threads share, and products on its tensor cores.
//
// Every member ends at a barrier. Where Thrust has a host system, as in the tests, one thread plays
// all parts, and a warp's product is worked out from its lanes as NVIDIA documents them.
#pragma once

#include <pinnjet/backend/cuda/launch.hpp>

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#if defined(__CUDACC__)
#define PINNJET_TEAM __device__ __forceinline__
#else
#define PINNJET_TEAM inline
#endif

namespace pinnjet::detail::gpu {

/// A matrix with any steps between its entries, and zeros around it.
template <class T>
struct Strided {
  T* data;
  int rows, columns, down, across;

  PINNJET_TEAM bool has(int i, int j) const { return i < rows && j < columns; }
  PINNJET_TEAM T& at(int i, int j) const { return data[i * down + j * across]; }
  PINNJET_TEAM std::remove_const_t<T> operator()(int i, int j) const {
    return has(i, j) ? at(i, j) : 0;
  }
  PINNJET_TEAM Strided transposed() const { return {data, columns, rows, across, down}; }
};

class Team {
 public:
  static constexpr int threads = 256;

  /// kernel(i) for each i below `count`.
  template <class Kernel>
  PINNJET_TEAM static void for_each(int count, const Kernel& kernel) {
    for (int i = thread(); i < count; i += playing) kernel(count - 1 - i);
    barrier();
  }

  template <class T, class Kernel>
  PINNJET_TEAM static void for_each_pack(const Block<T>& shape, const Kernel& kernel) {
    for_each(static_cast<int>(shape.rows * shape.columns()),
             AtEntry<T, const Kernel&>{kernel, static_cast<std::uint32_t>(shape.columns())});
  }

  /// C = A B, or C += A B. A warp's job is 16 rows by some strips of 8 columns. A sum may take any
  /// order, so lane (g, t) reads neighbours in k, where the instruction has t and t + 4.
  template <class T>
  PINNJET_TEAM static void multiply(Strided<const T> a, Strided<const T> b, Strided<T> c,
                                    bool add) {
    constexpr int most = 6, warps = threads / 32;
    const int bands = (c.rows + 15) / 16, all = (c.columns + 7) / 8;
    const int fair = (bands * all + warps - 1) / warps, strips = fair < most ? fair : most;
    const int jobs = bands * ((all + strips - 1) / strips);
    for (int job = thread() / 32; job < jobs; job += (playing + 31) / 32) {
      const int top = job % bands * 16, left = job / bands * strips * 8;
      T sums[most][lanes][4] = {};
      for (int k = 0; k < a.columns; k += 8) {
        T of_a[lanes][4], of_b[lanes][2];
        for_lanes<4>([&](int own, int g, int t, int e) {
          of_a[own][e] = a(top + g + e % 2 * 8, k + 2 * t + e / 2);
        });
        PINNJET_UNROLL
        for (int j = 0; j < most; ++j) {
          if (j >= strips) continue;
          for_lanes<2>([&](int own, int g, int t, int e) {
            of_b[own][e] = b(k + 2 * t + e, left + 8 * j + g);
          });
          add_product(sums[j], of_a, of_b);
        }
      }
      PINNJET_UNROLL
      for (int j = 0; j < most; ++j) {
        for_lanes<4>([&](int own, int g, int t, int e) {
          const int row = top + g + e / 2 * 8, column = left + 8 * j + 2 * t + e % 2;
          if (j >= strips || !c.has(row, column)) return;
          if (add) add_to(c.at(row, column), sums[j][own][e]);
          if (!add) c.at(row, column) = sums[j][own][e];
        });
      }
    }
    barrier();
  }

 private:
#if defined(__CUDACC__)
  static constexpr int playing = threads, lanes = 1;
  PINNJET_TEAM static int thread() { return static_cast<int>(threadIdx.x); }
  PINNJET_TEAM static void barrier() { __syncthreads(); }
  PINNJET_TEAM static std::uint32_t bits(float x) { return __float_as_uint(x); }
  PINNJET_TEAM static float number(std::uint32_t x) { return __uint_as_float(x); }

  /// One thread owns each address, so the bits are fixed; the atomic saves the wait for a load.
  template <class T>
  PINNJET_TEAM static void add_to(T& total, T part) {
#if __CUDA_ARCH__ >= 800
    atomicAdd(&total, part);
#endif
  }

  PINNJET_TEAM static void mma(float (&c)[1][4], const float (&a)[1][4], const float (&b)[1][2]) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, "
        "{%8,%9}, {%0,%1,%2,%3};"
        : "+f"(c[0][0]), "+f"(c[0][1]), "+f"(c[0][2]), "+f"(c[0][3])
        : "r"(bits(a[0][0])), "r"(bits(a[0][1])), "r"(bits(a[0][2])), "r"(bits(a[0][3])),
          "r"(bits(b[0][0])), "r"(bits(b[0][1])));
#endif
  }

  /// In four quarters of 8 × 4 by 4 × 8.
  PINNJET_TEAM static void mma(double (&c)[1][4], const double (&a)[1][4],
                               const double (&b)[1][2]) {
#if __CUDA_ARCH__ >= 800
    PINNJET_UNROLL
    for (int e = 0; e < 4; ++e) {
      asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
          : "+d"(c[0][e % 2 * 2]), "+d"(c[0][e % 2 * 2 + 1])
          : "d"(a[0][e]), "d"(b[0][e / 2]));
    }
#endif
  }
#else
  static constexpr int playing = 1, lanes = 32;
  static int thread() { return 0; }
  static void barrier() {}
  static std::uint32_t bits(float x) { return std::bit_cast<std::uint32_t>(x); }
  static float number(std::uint32_t x) { return std::bit_cast<float>(x); }

  template <class T>
  static void add_to(T& total, T part) {
    total += part;
  }

  /// Lane 4g + t holds A(g, t), A(g + 8, t), A(g, t + 4), A(g + 8, t + 4); B(t, g), B(t + 4, g);
  /// and C(g, 2t), C(g, 2t + 1), C(g + 8, 2t), C(g + 8, 2t + 1). A float's last 13 bits are unread.
  template <class T>
  static void mma(T (&c)[32][4], const T (&a)[32][4], const T (&b)[32][2]) {
    double left[16][8], right[8][8];
    const auto read = [](T x) { return sizeof(T) == 4 ? number(bits(float(x)) >> 13 << 13) : x; };
    for_lanes<4>([&](int own, int g, int t, int e) {
      left[g + e % 2 * 8][t + e / 2 * 4] = read(a[own][e]);
    });
    for_lanes<2>([&](int own, int g, int t, int e) { right[t + e * 4][g] = read(b[own][e]); });
    for_lanes<4>([&](int own, int g, int t, int e) {
      double products[8];
      for (int k = 0; k < 8; ++k) products[k] = left[g + e / 2 * 8][k] * right[k][2 * t + e % 2];
      accumulate(c[own][e], products);
    });
  }

  static void accumulate(double& sum, const double (&products)[8]) {
    for (const double product : products) sum += product;
  }

  /// In float, a tensor core aligns the exact products and the sum with the largest of them, and
  /// drops the bits that fall off the end, there and in the result. It never rounds.
  static void accumulate(float& sum, const double (&products)[8]) {
    double largest = std::fabs(sum);
    for (const double product : products) largest = std::fmax(largest, std::fabs(product));
    if (largest == 0 || !std::isfinite(largest)) largest = 1;
    const double unit =
        std::ldexp(double{std::numeric_limits<float>::epsilon()}, std::ilogb(largest));
    double total = std::trunc(sum / unit) * unit;
    for (const double product : products) total += std::trunc(product / unit) * unit;
    sum = static_cast<float>(total);
    if (std::fabs(sum) > std::fabs(total)) sum = std::nextafter(sum, 0.0F);
  }
#endif

  /// work(own, g, t, e) for the `Count` entries e of each lane that this thread plays.
  template <int Count, class Work>
  PINNJET_TEAM static void for_lanes(Work work) {
    for (int own = 0; own < lanes; ++own) {
      const int lane = thread() % 32 + own;
      PINNJET_UNROLL
      for (int e = 0; e < Count; ++e) work(own, lane / 4, lane % 4, e);
    }
  }

  /// A float is the sum of two TF32 numbers, and three products of those keep its accuracy. The
  /// tensor cores truncate, always towards zero, so the error of a sum that stayed in them would
  /// grow with its length. They get eight terms at a time, and an ordinary addition rounds those
  /// into C.
  template <class T>
  PINNJET_TEAM static void add_product(T (&c)[lanes][4], const T (&a)[lanes][4],
                                       const T (&b)[lanes][2]) {
    if constexpr (sizeof(T) == 8) {
      mma(c, a, b);
    } else {
      float a_parts[2][lanes][4], b_parts[2][lanes][2];
      split(a, a_parts);
      split(b, b_parts);
      float sum[lanes][4] = {};
      mma(sum, a_parts[1], b_parts[0]);
      mma(sum, a_parts[0], b_parts[1]);
      mma(sum, a_parts[0], b_parts[0]);
      for_lanes<4>([&](int own, int /*g*/, int /*t*/, int e) { c[own][e] += sum[own][e]; });
    }
  }

  template <int Count>
  PINNJET_TEAM static void split(const float (&x)[lanes][Count], float (&parts)[2][lanes][Count]) {
    for_lanes<Count>([&](int own, int /*g*/, int /*t*/, int e) {
      parts[0][own][e] = number((bits(x[own][e]) + 0x1000) >> 13 << 13);
      parts[1][own][e] = x[own][e] - parts[0][own][e];
    });
  }
};

/// Teams that each call body(team, teams, rows), with that many bytes of rows in shared memory.
template <class T, class Body>
struct Teams {
#if defined(__CUDACC__)
  /// How many the device holds at once; 0 if the rows do not fit, or there are no tensor cores.
  static int resident(const cudaDeviceProp& device, std::size_t bytes);
  static void launch(cudaStream_t stream, int teams, std::size_t bytes, const Body& body);
#else
  static int resident(const cudaDeviceProp& device, std::size_t bytes) {
    return bytes <= device.sharedMemPerBlockOptin ? device.multiProcessorCount : 0;
  }

  static void launch(cudaStream_t stream, int teams, std::size_t bytes, const Body& body) {
    enqueue(stream, [=] {
      for (int team = 0; team < teams; ++team) {
        body(team, teams, std::vector<T>(bytes / sizeof(T), NAN).data());
      }
    });
  }
#endif
};

#if defined(__CUDACC__)
template <class T, class Body>
__global__ void __launch_bounds__(Team::threads) run_teams(const Body body) {
  extern __shared__ double shared_rows[];
  body(static_cast<int>(blockIdx.x), static_cast<int>(gridDim.x),
       reinterpret_cast<T*>(shared_rows));
}

template <class T, class Body>
int Teams<T, Body>::resident(const cudaDeviceProp& device, std::size_t bytes) {
  cudaFuncAttributes compiled{};
  check(cudaFuncGetAttributes(&compiled, run_teams<T, Body>), "loading the fused kernel");
  const std::size_t room = device.sharedMemPerBlockOptin - compiled.sharedSizeBytes;
  if (compiled.ptxVersion < 80 || bytes > room) return 0;
  check(cudaFuncSetAttribute(run_teams<T, Body>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             static_cast<int>(room)),
        "asking for shared memory");
  int each = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, run_teams<T, Body>, Team::threads,
                                                      bytes),
        "sizing the fused kernel");
  return each * device.multiProcessorCount;
}

template <class T, class Body>
void Teams<T, Body>::launch(cudaStream_t stream, int teams, std::size_t bytes, const Body& body) {
  run_teams<T, Body><<<teams, Team::threads, bytes, stream>>>(body);
  check(cudaGetLastError(), "launching the fused kernel");
}
#endif

}  // namespace pinnjet::detail::gpu
