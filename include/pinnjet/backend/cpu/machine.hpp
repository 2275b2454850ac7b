// The processor: its floating-point mode, its threads, and what it could do with other flags.
#pragma once

#include <pinnjet/core/error.hpp>
#include <pinnjet/core/ranks.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include <unistd.h>

#if defined(_OPENMP)
#include <omp.h>
#endif

namespace pinnjet::detail {

/// While it lives, this thread treats denormal numbers as zero. Gaussians underflow all the time,
/// and arithmetic on a denormal costs a hundred times the usual.
class FlushDenormals {
 public:
  FlushDenormals() { write(saved_ | flush); }
  ~FlushDenormals() { write(saved_); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
#if defined(__x86_64__)
  using Mode = std::uint32_t;
  static constexpr Mode flush = 0x8040;  // MXCSR: flush to zero, denormals are zero
  static Mode read() {
    Mode mode = 0;
    asm volatile("stmxcsr %0" : "=m"(mode));
    return mode;
  }
  static void write(Mode mode) { asm volatile("ldmxcsr %0" : : "m"(mode) : "memory"); }
#elif defined(__aarch64__)
  using Mode = std::uint64_t;
  static constexpr Mode flush = Mode{1} << 24;  // FPCR: flush to zero
  static Mode read() {
    Mode mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(Mode mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else
  using Mode = int;
  static constexpr Mode flush = 0;
  static Mode read() { return 0; }
  static void write(Mode /*mode*/) {}
#endif

  Mode saved_ = read();
};

inline int thread_count(int requested) {
  require_at_least("Compute: threads", requested, 0);
#if defined(_OPENMP)
  if (requested > 0) return requested;
  if (std::getenv("OMP_NUM_THREADS") != nullptr) return omp_get_max_threads();
  const auto share = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN)) / ranks().local_size;
  return std::clamp(share, 1, omp_get_max_threads());
#else
  return 1;
#endif
}

/// In bytes: this rank's share of the machine's.
inline double physical_memory() {
  return static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE)) /
         ranks().local_size;
}

/// Advice for a build that uses the instruction set `in_use`; empty if there is little to gain.
inline const char* speed_advice([[maybe_unused]] std::string_view in_use) {
#if defined(__CUDACC__)
  return "nvcc compiles pinnjet::Cpu without SIMD; train on the CPU from a .cpp file";
#elif !defined(__OPTIMIZE__)
  return "this program was compiled without optimisation and trains many times slower than it "
         "could; add -O2 -march=native, or build in Release and link pinnjet::native";
#elif defined(__x86_64__)
  if (in_use == "sse2" && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return "this processor has AVX2 but the program uses only SSE2, which is several times "
           "slower; add -march=native, or link pinnjet::native";
  }
  return "";
#else
  return "";
#endif
}

}  // namespace pinnjet::detail
