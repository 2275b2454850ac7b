// The Allen–Cahn equation u_t = 10⁻⁴ u_xx + 5u − 5u³ from x² cos πx, periodic on [−1, 1], solved
// by fourth-order differences in space and the classical Runge–Kutta method in time.
#pragma once

#include <cmath>
#include <numbers>
#include <vector>

namespace examples {

/// u at x = −1 + i/256 and t = j/200, as entry 201 i + j: the grid of Raissi's AC.mat.
inline std::vector<double> allen_cahn_solution() {
  constexpr std::size_t kept = 512;
  constexpr std::size_t times = 201;
  constexpr std::size_t n = 16 * kept;
  constexpr int substeps = 25;  // the method is stable from 17 on
  constexpr double h = 2.0 / n;
  constexpr double dt = 1.0 / (200 * substeps);
  using Field = std::vector<double>;

  const auto rate = [](const Field& u) {
    Field result(n);
    for (std::size_t i = 0; i < n; ++i) {
      const double near = u[(i + 1) % n] + u[(i + n - 1) % n];
      const double far = u[(i + 2) % n] + u[(i + n - 2) % n];
      result[i] =
          1e-4 * (16 * near - far - 30 * u[i]) / (12 * h * h) + 5 * u[i] * (1 - u[i] * u[i]);
    }
    return result;
  };
  const auto moved = [](Field u, double step, const Field& slope) {
    for (std::size_t i = 0; i < n; ++i) u[i] += step * slope[i];
    return u;
  };

  Field u(n);
  for (std::size_t i = 0; i < n; ++i) {
    const double x = -1 + h * static_cast<double>(i);
    u[i] = x * x * std::cos(std::numbers::pi * x);
  }
  std::vector<double> table(kept * times);
  for (std::size_t j = 0; j < times; ++j) {
    for (std::size_t i = 0; i < kept; ++i) table[i * times + j] = u[i * (n / kept)];
    for (int step = 0; step < substeps; ++step) {
      const Field a = rate(u);
      const Field b = rate(moved(u, dt / 2, a));
      const Field c = rate(moved(u, dt / 2, b));
      const Field d = rate(moved(u, dt, c));
      for (std::size_t i = 0; i < n; ++i) u[i] += dt / 6 * (a[i] + 2 * b[i] + 2 * c[i] + d[i]);
    }
  }
  return table;
}

}  // namespace examples
