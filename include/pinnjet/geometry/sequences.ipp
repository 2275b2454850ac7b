// The definitions for sequences.hpp.
#pragma once

#include <pinnjet/geometry/sequences.hpp>

#include <array>

namespace pinnjet::detail::geo {

PINNJET_API Sequence independent_points(int dimension, Index /*expected*/, Random& random) {
  return [dimension, &random](double* u) {
    for (int axis = 0; axis < dimension; ++axis) u[axis] = random.uniform();
  };
}

PINNJET_API Sequence latin_points(int dimension, Index expected, Random& random) {
  return [expected, &random, slabs = std::vector<std::vector<Index>>(dimension),
          row = Index{0}](double* u) mutable {
    for (std::vector<Index>& order : slabs) {
      if (row == 0) order = random.permutation(expected);
      *u++ = (static_cast<double>(order[row]) + random.uniform()) / static_cast<double>(expected);
    }
    row = (row + 1) % expected;
  };
}

/// One axis of Halton's sequence: the index's digits in a prime base, mirrored about the point.
/// Each digit goes through its own random map d → (a d + b) mod base, which keeps the strata and
/// breaks up the correlation between large bases.
class HaltonAxis {
 public:
  HaltonAxis(Index base, Random& random) : base_(base) {
    for (; cells_ < Index{1} << 32; cells_ *= base) {
      const Index slope = 1 + random.below(base - 1);
      digits_.push_back({0, slope, random.below(base)});
    }
    jitter_ = random.uniform();
  }

  double next() {
    Index cell = 0;
    for (const Digit& digit : digits_) cell = cell * base_ + digit.image;
    for (Digit& digit : digits_) {  // add one to the index, with carry
      digit.image = (digit.image + digit.slope) % base_;
      if (++digit.value < base_) break;
      digit.value = 0;
    }
    return (static_cast<double>(cell) + jitter_) / static_cast<double>(cells_);
  }

 private:
  struct Digit {
    Index value, slope, image;
  };

  Index base_;
  Index cells_ = 1;
  double jitter_;
  std::vector<Digit> digits_;
};

PINNJET_API Sequence halton_points(int dimension, Index /*expected*/, Random& random) {
  std::vector<HaltonAxis> axes;
  for (Index base = 2; std::ssize(axes) < dimension; ++base) {
    Index factor = 2;
    while (factor * factor <= base && base % factor != 0) ++factor;
    if (factor * factor > base) axes.emplace_back(base, random);
  }
  return [axes = std::move(axes)](double* u) mutable {
    for (HaltonAxis& axis : axes) *u++ = axis.next();
  };
}

/// The next primitive polynomial over GF(2), with its coefficients as bits. One of degree s is
/// primitive when the powers of x modulo it first return to 1 after 2ˢ − 1 steps.
inline unsigned next_primitive_polynomial(unsigned after) {
  for (unsigned polynomial = after + 2;; polynomial += 2) {
    const unsigned leading = std::bit_floor(polynomial);
    unsigned power = 1, order = 0;
    do {
      power <<= 1;
      if (power & leading) power ^= polynomial;
      ++order;
    } while (power != 1);
    if (order == leading - 1) return polynomial;
  }
}

/// Binary fractions vₖ = mₖ / 2ᵏ⁺¹, as 64-bit words.
using Directions = std::array<std::uint64_t, 64>;

/// For xˢ + a₁xˢ⁻¹ + … + 1, vₖ = a₁vₖ₋₁ ⊕ … ⊕ vₖ₋ₛ ⊕ vₖ₋ₛ / 2ˢ. Any odd starting values
/// mₖ < 2ᵏ⁺¹ give the same stratification, so they are drawn from a fixed seed. The polynomial 1
/// stands for the first axis, whose mₖ are all 1.
inline Directions sobol_directions(unsigned polynomial) {
  const int degree = static_cast<int>(std::bit_width(polynomial)) - 1;
  Random start(polynomial);
  Directions v{};
  for (int k = 0; k < 64; ++k) {
    const std::uint64_t last_bit = std::uint64_t{1} << (63 - k);
    if (degree == 0) {
      v[k] = last_bit;
    } else if (k < degree) {
      v[k] = (start.bits() & -last_bit) | last_bit;
    } else {
      v[k] = v[k - degree] >> degree;
      for (int j = 1; j <= degree; ++j) v[k] ^= polynomial >> (degree - j) & 1 ? v[k - j] : 0;
    }
  }
  return v;
}

/// Multiplies by a random unit triangular matrix: each bit is added to a random set of later bits.
inline Directions scrambled(const Directions& v, Random& random) {
  Directions result{};
  for (int k = 0; k < 64; ++k) {
    const std::uint64_t bit = std::uint64_t{1} << k;
    const std::uint64_t column = bit | (random.bits() & (bit - 1));
    for (int j = 0; j < 64; ++j) result[j] ^= v[j] & bit ? column : 0;
  }
  return result;
}

PINNJET_API Sequence sobol_points(int dimension, Index /*expected*/, Random& random) {
  struct Axis {
    Directions directions;
    std::uint64_t position;
  };
  std::vector<Axis> axes;
  for (unsigned p = 1; std::ssize(axes) < dimension; p = next_primitive_polynomial(p)) {
    axes.push_back({scrambled(sobol_directions(p), random), random.bits()});
  }
  return [axes = std::move(axes), index = std::uint64_t{0}](double* u) mutable {
    const int changed = std::countr_one(index++);
    for (Axis& axis : axes) {
      *u++ = static_cast<double>(axis.position >> 11) * 0x1p-53;
      axis.position ^= axis.directions[changed];
    }
  };
}

}  // namespace pinnjet::detail::geo
