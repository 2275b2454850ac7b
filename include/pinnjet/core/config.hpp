// The version, and the macros that let one function serve the host and the device.
#pragma once

#include <cstddef>
#include <numbers>

/// Marks a function that runs on either backend, such as a residual's `operator()`.
#if defined(__CUDACC__)
#define PINNJET_HD __host__ __device__
#else
#define PINNJET_HD
#endif

// Jets stay in registers only if every small function on them is inlined, whatever the -O level.
#if defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__)
#define PINNJET_INLINE PINNJET_HD inline __attribute__((always_inline))
#else
#define PINNJET_INLINE PINNJET_HD inline
#endif

#if defined(__CUDA_ARCH__) || (defined(__clang__) && defined(__OPTIMIZE__))
#define PINNJET_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__) || defined(__clang__)
#define PINNJET_UNROLL
#else
#define PINNJET_UNROLL _Pragma("GCC unroll 32")
#endif

// Set-up and bookkeeping. They are optimised for size, which takes less time to compile. If
// pinnjet::compiled holds one, a program must call it, and not inline it.
#if defined(PINNJET_COMPILED) && !defined(__CUDACC__)
#define PINNJET_COLD __attribute__((cold, noinline))
#else
#define PINNJET_COLD __attribute__((cold))
#endif

// A header's .ipp file defines what does not depend on the user's types. The header includes it,
// unless the program links pinnjet::compiled, which defines PINNJET_COMPILED and holds those files.
#if defined(PINNJET_BUILDING)
#define PINNJET_API
#else
#define PINNJET_API inline
#endif

// A cold function that is no template, and whose body stays in its header. src/core.cpp emits all
// that pinnjet.hpp includes, and GCC then neither optimises nor emits them in any other file.
#if defined(PINNJET_EMITTING)
#define PINNJET_ONCE __attribute__((cold, used)) inline
#elif defined(PINNJET_COMPILED) && !defined(__clang__) && !defined(__CUDACC__)
#define PINNJET_ONCE __attribute__((cold, gnu_inline, optimize("O0"))) inline
#else
#define PINNJET_ONCE PINNJET_COLD inline
#endif

// Whether that library also holds this file's `Cpu`. For nvcc that is another type, without SIMD.
#if defined(PINNJET_COMPILED) && !defined(__CUDACC__)
#define PINNJET_COMPILED_CPU
#endif

namespace pinnjet {

inline constexpr const char* version = "0.3.0";

/// The type of sizes and positions; the same as `Eigen::Index`.
using Index = std::ptrdiff_t;

template <class Real = double>
inline constexpr Real pi = std::numbers::pi_v<Real>;

namespace detail {

constexpr Index ceil_div(Index n, Index step) { return (n + step - 1) / step; }
constexpr Index round_up(Index n, Index step) { return ceil_div(n, step) * step; }

}  // namespace detail
}  // namespace pinnjet
