// The processor: its floating-point mode, and what it could do with other flags.
#pragma once

#include <cstdint>
#include <string_view>

#if defined(_OPENMP)
#include <omp.h>
#endif

namespace pinnjet::detail {

/// While it lives, this thread treats denormal numbers as zero. Gaussians underflow all the time,
/// and arithmetic on a denormal costs a hundred times the usual.
class FlushDenormals {
 public:
  FlushDenormals() {
    if (depth_++ == 0) programs_ = saved_;
    write(saved_ | flush);
  }
  ~FlushDenormals() {
    --depth_;
    write(saved_);
  }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

  /// Calls `work` in the program's own mode. A new thread inherits the mode of the one that starts
  /// it, and OpenMP keeps its threads for the program's own loops, so this surrounds every team.
  static void lifted(auto&& work) {
    const Mode present = read();
    if (depth_ > 0) write(programs_);
    work();
    write(present);
  }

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

  static inline thread_local int depth_ = 0;
  static inline thread_local Mode programs_ = 0;
  Mode saved_ = read();
};

/// The same around code that would start a team by itself, as Eigen's products do: while it lives,
/// that code runs on this thread alone.
class FlushDenormalsAlone : FlushDenormals {
#if defined(_OPENMP)
 public:
  FlushDenormalsAlone() { omp_set_max_active_levels(0); }
  ~FlushDenormalsAlone() { omp_set_max_active_levels(levels_); }

 private:
  int levels_ = omp_get_max_active_levels();
#endif
};

/// Advice for a build that uses the instruction set `in_use`; empty if there is little to gain.
/// Each file has its own copy, since the answer depends on its compiler.
static inline const char* speed_advice([[maybe_unused]] std::string_view in_use) {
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
