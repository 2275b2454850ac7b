// What one core can do at best, measured in the same run as the kernel that is held against it.
#pragma once

#include <pinnjet/pinnjet.hpp>

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>

namespace bench {

/// The least time of some calls, since noise only adds to it.
template <std::invocable Work>
double least_seconds(int calls, const Work& work) {
  std::chrono::duration<double> least = std::chrono::hours(1);
  for (int call = 0; call < calls; ++call) {
    const auto start = std::chrono::steady_clock::now();
    work();
    least = std::min<decltype(least)>(least, std::chrono::steady_clock::now() - start);
  }
  return least.count();
}

/// Multiply-adds of single numbers in a second, on full registers that never wait for one another.
template <std::floating_point T>
double peak_multiply_adds() {
  using namespace pinnjet::detail;
  using V = Pack<T>;
  constexpr int chains = 12, length = 2000, calls = 20;
  T factor = 0.5;
  const double seconds = least_seconds(calls, [&] {
    benchmark::DoNotOptimize(factor);
    V sums[chains];
    PINNJET_UNROLL
    for (int k = 0; k < chains; ++k) sums[k] = T(k) * factor;
    for (int i = 0; i < length; ++i) {
      PINNJET_UNROLL
      for (V& sum : sums) sum = multiply_add(sum, V(factor), V(1));
    }
    V total = 0;
    PINNJET_UNROLL
    for (const V& sum : sums) total += sum;
    benchmark::DoNotOptimize(total);
  });
  return chains * length * pack_width<T> / seconds;
}

}  // namespace bench
