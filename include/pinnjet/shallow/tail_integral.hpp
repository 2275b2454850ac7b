// A function's inner products with ReLU neurons, as a piecewise polynomial of the bias.
#pragma once

#include <pinnjet/shallow/quadrature.hpp>

#include <array>
#include <vector>

namespace pinnjet::shallow::detail {

/// F(b) = ∫ f(x) max(x − b, 0)^P / P! dx over [−1, 1], to rounding error and at a fixed cost.
///
/// F is f integrated P + 1 times leftwards from 1. So f is interpolated in small cells, and the
/// polynomials are integrated exactly. Left of −1, one more cell continues f by zero.
template <int P>
class TailIntegral {
 public:
  struct Value {
    double value;
    double slope;  ///< dF/db, which is minus the same integral for P − 1
  };

  explicit TailIntegral(const Function& f) {
    // The mesh suffices to integrate f², and interpolating f to the same accuracy needs a finer
    // one.
    constexpr int parts = 4;
    const Mesh mesh = resolve(f);
    cells_.push_back({-1, 1, {}});
    for (std::size_t i = 1; i < mesh.size(); ++i) {
      const double width = (mesh[i] - mesh[i - 1]) / parts;
      for (int part = parts - 1; part >= 0; --part) {
        const double right = mesh[i] - part * width;
        if (right > cells_.back().right)
          cells_.push_back(interpolate(f, cells_.back().right, right));
      }
    }
    for (int times = 0; times <= P; ++times) integrate_leftwards();
  }

  /// `cell` is where the search starts and ends, so ascending biases cost O(1) each. Start it at 0.
  Value operator()(double b, std::size_t& cell) const {
    if (b >= 1) return {0, 0};
    while (b > cells_[cell].right) ++cell;
    const auto& [right, inverse_width, coefficients] = cells_[cell];
    const double u = (right - b) * inverse_width;
    double value = 0;
    double slope = 0;
    PINNJET_UNROLL
    for (int k = terms - 1; k >= 0; --k) {
      slope = slope * u + value;
      value = value * u + coefficients[k];
    }
    return {value, -slope * inverse_width};
  }

 private:
  static constexpr int points = cell_points;
  static constexpr int terms = points + P + 1;

  /// A polynomial in u = (right − x) / width.
  struct Cell {
    double right;
    double inverse_width;
    std::array<double, terms> coefficients;
  };

  /// Björck and Pereyra's algorithm: divided differences, then Newton's form multiplied out.
  static Cell interpolate(const Function& f, double left, double right) {
    const auto u = [](int j) { return (1 + cell_rule().nodes[j]) / 2; };
    std::array<double, terms> c{};
    for (int j = 0; j < points; ++j) c[j] = finite_value(f, right - u(j) * (right - left));
    for (int k = 1; k < points; ++k) {
      for (int j = points - 1; j >= k; --j) c[j] = (c[j] - c[j - 1]) / (u(j) - u(j - k));
    }
    for (int k = points - 2; k >= 0; --k) {
      for (int j = k; j < points - 1; ++j) c[j] -= u(k) * c[j + 1];
    }
    return {right, 1 / (right - left), c};
  }

  void integrate_leftwards() {
    double total = 0;
    for (auto cell = cells_.rbegin(); cell != cells_.rend(); ++cell) {
      auto& c = cell->coefficients;
      for (int k = terms - 1; k > 0; --k) c[k] = c[k - 1] / (k * cell->inverse_width);
      c[0] = total;
      double gain = 0;
      for (int k = terms - 1; k > 0; --k) gain += c[k];
      total += gain;
    }
  }

  std::vector<Cell> cells_;
};

}  // namespace pinnjet::shallow::detail
