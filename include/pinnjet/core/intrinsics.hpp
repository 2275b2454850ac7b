// The processor's SIMD intrinsics.
//
// GCC 12 warns that some of its own AVX-512 intrinsics read an undefined register, wherever Eigen
// inlines them (GCC bug 105593). Being the first to include them keeps that off users' builds.
#pragma once

#if defined(__CUDACC__)
#elif defined(__AVX512F__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#include <immintrin.h>
#pragma GCC diagnostic pop
#elif defined(__AVX2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif
