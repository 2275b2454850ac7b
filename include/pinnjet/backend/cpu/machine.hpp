// The processor: its floating-point mode, and what it could do with other flags.
#pragma once

#include <cstdint>
#include <string_view>

#if defined(_OPENMP)
#include <omp.h>
#endif

namespace pinnjet::detail {

#if defined(__x86_64__)
using FloatMode = std::uint32_t;
inline constexpr FloatMode flush_bits = 0x8040;  // MXCSR: flush to zero, denormals are zero
inline FloatMode float_mode() {
  FloatMode mode = 0;
  asm volatile("stmxcsr %0" : "=m"(mode));
  return mode;
}
inline void set_float_mode(FloatMode mode) { asm volatile("ldmxcsr %0" : : "m"(mode) : "memory"); }
inline void spin_hint() { asm volatile("pause"); }
#elif defined(__aarch64__)
using FloatMode = std::uint64_t;
inline constexpr FloatMode flush_bits = FloatMode{1} << 24;  // FPCR: flush to zero
inline FloatMode float_mode() {
  FloatMode mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
inline void set_float_mode(FloatMode mode) {
  asm volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}
inline void spin_hint() { asm volatile("yield"); }
#else
using FloatMode = int;
inline constexpr FloatMode flush_bits = 0;
inline FloatMode float_mode() { return 0; }
inline void set_float_mode(FloatMode /*mode*/) {}
inline void spin_hint() {}
#endif

/// While it lives, this thread treats denormal numbers as zero. Gaussians underflow all the time,
/// and arithmetic on a denormal costs a hundred times the usual.
///
/// Meanwhile an OpenMP region, such as a product of Eigen's, runs on this thread alone. Threads
/// that it started would inherit the mode, and OpenMP keeps them for the program's own loops.
class FlushDenormals {
 public:
  FlushDenormals() {
    set_float_mode(saved_ | flush_bits);
#if defined(_OPENMP)
    if (depth_++ > 0) return;
    program_levels_ = omp_get_max_active_levels();
    omp_set_max_active_levels(0);
#endif
  }
  ~FlushDenormals() {
    set_float_mode(saved_);
#if defined(_OPENMP)
    if (--depth_ == 0) omp_set_max_active_levels(program_levels_);
#endif
  }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

  /// While one lives: how deeply the program itself lets parallel regions nest.
  static int program_levels() { return program_levels_; }

 private:
  static inline thread_local int depth_ = 0;
  static inline thread_local int program_levels_ = 0;
  FloatMode saved_ = float_mode();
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
