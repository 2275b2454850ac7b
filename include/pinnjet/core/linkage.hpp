// Eigen, and the checks that the files of one program agree on it and on their flags.
#pragma once

#include <pinnjet/core/config.hpp>
#include <pinnjet/core/intrinsics.hpp>

// With AVX, Eigen allocates in a way of its own, and a matrix must be freed as it was allocated.
// nvcc turns Eigen's SIMD off, and that way with it; this restores what the host compiler would do.
#if defined(__CUDACC__) && defined(__AVX__) && !defined(EIGEN_MAX_ALIGN_BYTES) && \
    !defined(EIGEN_MAX_STATIC_ALIGN_BYTES) && !defined(EIGEN_DONT_ALIGN)
#if defined(__AVX512F__)
#define EIGEN_MAX_ALIGN_BYTES 64
#else
#define EIGEN_MAX_ALIGN_BYTES 32
#endif
#define EIGEN_MAX_STATIC_ALIGN_BYTES EIGEN_MAX_ALIGN_BYTES
#endif

#include <Eigen/Core>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#if !EIGEN_VERSION_AT_LEAST(3, 4, 0)
#error "pinnjet needs Eigen 3.4 or newer"
#endif

namespace pinnjet::detail {

/// Ends a program in which nvcc's files and the others would free one another's matrices wrongly.
/// The linker keeps one copy of each of Eigen's functions, so they need not even exchange any.
inline bool note_allocator(bool by_nvcc, bool eigens_own) {
  static bool seen[2][2];
  seen[by_nvcc][eigens_own] = true;
  if (!seen[!by_nvcc][!eigens_own]) return true;
  std::fputs(
      "pinnjet: this program's .cu and .cpp files allocate matrices in different ways. Give both "
      "the same -march (for nvcc, -Xcompiler=-march=native), and in a .cu file include pinnjet "
      "before Eigen\n",
      stderr);
  std::_Exit(EXIT_FAILURE);
}

#if defined(__CUDACC__)
constexpr bool is_nvcc = true;
#else
constexpr bool is_nvcc = false;
#endif
constexpr bool eigens_own_malloc = EIGEN_DEFAULT_ALIGN_BYTES > 0 && !EIGEN_MALLOC_ALREADY_ALIGNED;

[[maybe_unused]] static const bool allocator_is_noted = note_allocator(is_nvcc, eigens_own_malloc);

#if defined(PINNJET_COMPILED)

/// Only the library defines this, and only for its own settings. So a file that has others does
/// not link, and the linker's message is this name, with that file's settings.
template <class... Settings>
bool use_the_same_march_openmp_and_eigen_flags_as_pinnjet_compiled();

template <bool>
struct OpenMp;
template <bool>
struct Avx512;
template <bool>
struct Avx2AndFma;
template <int Version, int Alignment, bool OwnMalloc, class... Types>
struct DataLayout;

#if defined(_OPENMP)
using ThreadSetting = OpenMp<true>;
#else
using ThreadSetting = OpenMp<false>;
#endif

#if defined(__AVX512F__)
using SimdSetting = Avx512<true>;
#elif defined(__AVX2__) && defined(__FMA__)
using SimdSetting = Avx2AndFma<true>;
#else
using SimdSetting = Avx2AndFma<false>;
#endif

using LayoutSetting =
    DataLayout<10'000 * EIGEN_WORLD_VERSION + 100 * EIGEN_MAJOR_VERSION + EIGEN_MINOR_VERSION,
               EIGEN_MAX_ALIGN_BYTES, eigens_own_malloc, Eigen::Index, Eigen::MatrixXd,
               std::vector<std::string>>;

#if !defined(PINNJET_BUILDING)
[[maybe_unused]] static const bool flags_are_checked =
    use_the_same_march_openmp_and_eigen_flags_as_pinnjet_compiled<SimdSetting, ThreadSetting,
                                                                  LayoutSetting>();
#endif
#endif

}  // namespace pinnjet::detail
