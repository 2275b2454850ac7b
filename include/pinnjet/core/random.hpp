// Random numbers that depend on the seed alone, not on the standard library.
#pragma once

#include <pinnjet/core/error.hpp>

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

namespace pinnjet {

/// The xoshiro256++ generator of Blackman and Vigna, seeded through SplitMix64.
class Random {
 public:
  /// Different `stream`s of one seed are unrelated sequences.
  explicit Random(std::uint64_t seed = 0, std::uint64_t stream = 0) {
    std::uint64_t counter = seed ^ mix(stream);
    for (std::uint64_t& word : state_) word = mix(counter += 0x9e3779b97f4a7c15);
  }

  /// 64 uniform bits.
  std::uint64_t bits() {
    auto& [a, b, c, d] = state_;
    const std::uint64_t result = std::rotl(a + d, 23) + a;
    const std::uint64_t shifted = b << 17;
    c ^= a;
    d ^= b;
    b ^= c;
    a ^= d;
    c ^= shifted;
    d = std::rotl(d, 45);
    return result;
  }

  /// Uniform on [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

  /// Uniform between `lower` and `upper`. The explicit fma rounds alike under any compiler flags.
  double uniform(double lower, double upper) { return std::fma(upper - lower, uniform(), lower); }

  /// Standard normal, by the Box–Muller transform.
  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * pi<> * uniform());
  }

  /// Uniform on 0 … count − 1, without the bias of a plain remainder.
  Index below(Index count) {
    detail::require_at_least("Random::below: count", count, 1);
    const auto n = static_cast<std::uint64_t>(count);
    std::uint64_t draw = bits();
    while (draw < -n % n) draw = bits();
    return static_cast<Index>(draw % n);
  }

  /// 0 … count − 1 in random order.
  std::vector<Index> permutation(Index count) {
    detail::require_at_least("Random::permutation: count", count, 0);
    std::vector<Index> order(count);
    std::iota(order.begin(), order.end(), 0);
    for (Index i = count - 1; i > 0; --i) std::swap(order[i], order[below(i + 1)]);
    return order;
  }

  /// The generator's whole state, for saving and restoring.
  std::array<std::uint64_t, 4>& state() { return state_; }

 private:
  static constexpr std::uint64_t mix(std::uint64_t z) {
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  }

  std::array<std::uint64_t, 4> state_{};
};

}  // namespace pinnjet
