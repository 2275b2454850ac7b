// How many conditions some equations ask for at a wall, from their symbol.
//
// With its coefficients frozen, a linear system P(∂) u = 0 has the solutions exp((iξ + τn)·x),
// where ξ is a frequency along the wall, n is the outward normal and det P(iξ + τn) = 0. A root
// whose real part is positive and grows with ξ is a solution that lives in a thin layer at the
// wall, and only a condition there can rule it out (Lopatinsky's count). Laplace's equation has one
// at every wall, and the heat equation one at its first instant and none at its last. Imaginary
// roots are waves that cross the domain, and their condition may be at either end.
#pragma once

#include <pinnjet/ad/partials.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <vector>

namespace pinnjet::detail::symbol {

/// A determinant of high frequencies in SI units would overflow a double.
using Real = long double;
using Complex = std::complex<Real>;

/// A polynomial in τ, with a bound on what has been summed into each coefficient.
struct Polynomial {
  std::vector<Complex> at{};
  std::vector<Real> bounds{};

  static Polynomial of(Complex constant) { return {{constant}, {size_of(constant)}}; }
  static Real size_of(Complex z) { return std::abs(z.real()) + std::abs(z.imag()); }

  int degree() const { return static_cast<int>(at.size()) - 1; }

  /// Adds factor · a · b.
  void add_product(Real factor, const Polynomial& a, const Polynomial& b) {
    if (a.at.empty() || b.at.empty()) return;
    at.resize(std::max(at.size(), a.at.size() + b.at.size() - 1));
    bounds.resize(at.size());
    for (std::size_t i = 0; i < a.at.size(); ++i) {
      for (std::size_t j = 0; j < b.at.size(); ++j) {
        at[i + j] += factor * a.at[i] * b.at[j];
        bounds[i + j] += std::abs(factor) * a.bounds[i] * b.bounds[j];
      }
    }
  }

  /// Drops what is left of terms that cancel.
  void trim() {
    constexpr Real rounding = 1e-13;  // of the slopes, which are doubles
    for (std::size_t i = 0; i < at.size(); ++i) {
      if (size_of(at[i]) <= rounding * bounds[i]) at[i] = 0;
    }
    while (!at.empty() && at.back() == Complex()) at.pop_back();
    bounds.resize(at.size());
  }
};

/// The wave vector `along` + τ `across`.
struct Wave {
  std::vector<Complex> along;
  std::vector<double> across;
};

/// What a partial derivative multiplies the wave by. `direction` is that of a normal derivative.
PINNJET_COLD inline Polynomial symbol_of(const Partial& partial, const Wave& wave,
                                         const std::vector<double>& direction) {
  const int dimension = static_cast<int>(wave.along.size());
  const Polynomial one = Polynomial::of(1);
  const auto factor = [&](int axis) {
    return Polynomial{{wave.along[axis], wave.across[axis]},
                      {Polynomial::size_of(wave.along[axis]), std::abs(wave.across[axis])}};
  };
  Polynomial result = partial.is_sum() ? Polynomial{} : one;
  for (int a = 0; partial.is_sum() && a < dimension; ++a) {
    if (partial.sums(a)) result.add_product(1, factor(a), factor(a));
  }
  for (int i = 0; !partial.is_sum() && i < partial.order; ++i) {
    Polynomial next, longer;
    if (partial.axes[i] < dimension) next = factor(partial.axes[i]);
    for (int a = 0; partial.axes[i] == normal && a < std::ssize(direction); ++a)
      next.add_product(direction[a], factor(a), one);
    longer.add_product(1, result, next);
    result = std::move(longer);
  }
  return result;
}

/// By expanding along the rows, with one minor for each set of columns.
PINNJET_COLD inline Polynomial determinant(const std::vector<std::vector<Polynomial>>& matrix) {
  std::vector<Polynomial> minors(std::size_t{1} << matrix.size());
  minors[0] = Polynomial::of(1);
  for (std::size_t used = 0; used + 1 < minors.size(); ++used) {
    for (std::size_t j = 0; j < matrix.size(); ++j) {
      if ((used >> j & 1) != 0) continue;
      minors[used | std::size_t{1} << j].add_product(std::popcount(used >> j) % 2 == 0 ? 1 : -1,
                                                     minors[used], matrix[std::popcount(used)][j]);
    }
  }
  minors.back().trim();
  return minors.back();
}

/// By Laguerre's method from zero. That finds the small roots first, so deflation is stable.
PINNJET_COLD inline std::vector<Complex> roots_of(std::vector<Complex> c) {
  constexpr int most_steps = 60;
  constexpr Real settled = 1e-12;
  std::vector<Complex> roots;
  for (; c.size() > 1; c.erase(c.begin())) {
    const auto n = static_cast<Real>(c.size() - 1);
    Complex z;
    for (int iteration = 1; iteration <= most_steps; ++iteration) {
      Complex p, slope, bend;
      for (auto k = c.rbegin(); k != c.rend(); ++k) {
        bend = bend * z + slope * Real{2};
        slope = slope * z + p;
        p = p * z + *k;
      }
      if (p == Complex()) break;
      const Complex g = slope / p, root = std::sqrt((n - 1) * (n * (g * g - bend / p) - g * g));
      const Complex divisor = std::norm(g + root) > std::norm(g - root) ? g + root : g - root;
      const Real radius = std::pow(std::abs(p / c.back()), 1 / n);  // the mean distance of a root
      Complex step = divisor != Complex() ? n / divisor : std::polar<Real>(radius, iteration);
      if (std::abs(step) > 2 * radius) step *= radius / std::abs(step);
      z -= iteration % 10 == 0 ? step * Real{0.6} : step;  // which breaks a cycle
      if (std::abs(step) <= settled * std::abs(z)) break;
    }
    roots.push_back(z);
    for (std::size_t k = c.size() - 1; k > 1; --k) c[k - 1] += z * c[k];
  }
  return roots;
}

/// Of one root's two parts, the lesser counts beside the greater if it is this share of it.
inline constexpr Real least_angle = 0.05;

/// How many roots make a layer at the wall, or with `side` = −1 at one that faces the other way.
/// The second roots are those for a frequency a hundred times as high, which at least doubles
/// such a root up to the sixth order, and leaves a rate of growth or decay as it is.
PINNJET_COLD inline int layers(const std::vector<Complex>& low, const std::vector<Complex>& high,
                               int side) {
  const auto rates = [&](const std::vector<Complex>& roots, Real angle) {
    std::vector<Real> all;
    for (const Complex& z : roots)
      all.push_back(side * z.real() > angle * std::abs(z) ? side * z.real() : 0);
    std::sort(all.rbegin(), all.rend());
    return all;
  };
  const std::vector<Real> before = rates(low, 0), after = rates(high, least_angle);
  int count = 0;
  for (std::size_t i = 0; i < std::min(before.size(), after.size()); ++i)
    count += before[i] > 0 && after[i] > 2 * before[i] ? 1 : 0;
  return count;
}

/// Of the roots that are waves, how many more run one way than the other.
inline int drift(const std::vector<Complex>& roots) {
  int sum = 0;
  for (const Complex& z : roots) {
    if (std::abs(z.real()) < least_angle * std::abs(z)) sum += z.imag() > 0 ? 1 : -1;
  }
  return sum;
}

}  // namespace pinnjet::detail::symbol
