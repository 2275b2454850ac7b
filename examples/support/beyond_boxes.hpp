// The problems of the examples `operator`, `separable` and `high_dimensions`, which the benchmark
// of a step takes too.
#pragma once

#include <pinnjet/factored.hpp>

#include <cmath>
#include <vector>

namespace examples {

namespace pj = pinnjet;

/// u_t = 0.01 u_xx + 0.01 u² + f(x) on (0, 1)², with u = 0 at the start and the ends, for any f of
/// a Gaussian field (Wang, Wang and Perdikaris, 2021).
namespace reaction {

enum { x, t };
inline constexpr double diffusivity = 0.01, rate = 0.01, edge_weight = 10;

struct Equation {
  using Needs = pj::Partials<pj::D<t>, pj::D<x, x>>;
  PINNJET_HD static auto highest_terms(const auto& u) {
    return pj::d<t>(u) - diffusivity * pj::d<x, x>(u);
  }
  PINNJET_HD auto operator()(const auto& at, const auto& u) const {
    return highest_terms(u) - rate * pj::value(u) * pj::value(u) - at.data();
  }
};

inline pj::Box domain() { return {{0.0, 0.0}, {1.0, 1.0}}; }
inline pj::Sensors sensors() { return pj::grid(pj::Box({0.0}, {1.0}), 100); }
inline pj::Sampler sources(pj::Index count) {
  return pj::gaussian_field(sensors(), count, {.length = 0.2});
}

/// A step's functions, points and networks.
inline constexpr pj::Index functions = 64;
inline pj::Sampler inside() { return pj::sobol(domain(), 128); }
inline pj::Sampler edge() { return pj::latin_hypercube(domain().lower(t) | domain().faces(x), 64); }
inline const std::vector<int> trunk_widths{2, 48, 48, 48, 48}, branch_widths{100, 48, 48, 48};

/// The branch sees a source over this, and so starts nearly linear.
inline constexpr double source_range = 5;
inline pj::Inputs branch_inputs() {
  return pj::Inputs(pj::Box(std::vector(100, -source_range), std::vector(100, source_range)));
}

}  // namespace reaction

/// u_tt − Δu + u² = g on [−1, 1]³ × [0, 10] (Cho and others, 2023).
namespace klein_gordon {

enum { x, y, z, t };

struct Equation {
  using Needs = pj::Partials<pj::Laplacian<x, y, z>, pj::D<t, t>>;
  PINNJET_HD static auto highest_terms(const auto& u) { return pj::d<t, t>(u) - pj::laplacian(u); }
  PINNJET_HD auto operator()(const auto& at, const auto& u) const {
    return highest_terms(u) + pj::value(u) * pj::value(u) - at.data();
  }
};

inline double exact(pj::Point at) {
  return (at[x] + at[y] + at[z]) * std::cos(at[t]) + at[x] * at[y] * at[z] * std::sin(at[t]);
}

/// The solution is harmonic, and u_tt = −u.
inline double source(pj::Point at) {
  const double u = exact(at);
  return u * u - u;
}

inline pj::Box domain() { return {{-1.0, -1.0, -1.0, 0.0}, {1.0, 1.0, 1.0, 10.0}}; }

/// The factors and points of a step, for Levenberg–Marquardt or for a gradient's optimisers.
struct Sizes {
  std::vector<int> widths;
  pj::Index side, times;

  pj::Sampler on_side() const { return pj::latin_hypercube(pj::Box({-1.0}, {1.0}), side); }
  pj::Sampler in_time() const { return pj::latin_hypercube(pj::Box({0.0}, {10.0}), times); }
};
inline const Sizes small{{1, 6, 6, 6}, 4, 16}, large{{1, 32, 32, 16}, 12, 12};

/// `side` samples each axis of space. Random points are drawn anew at each step.
inline auto problem(const pj::Sampler& side, const pj::Sampler& times) {
  const pj::Sampler ends = pj::Matrix{{-1.0}, {1.0}};
  const pj::Sampler start = pj::product(side, side, side, pj::Matrix::Zero(1, 1));
  const auto velocity = [](pj::Point at) { return at[x] * at[y] * at[z]; };
  const auto anew = [&](const auto& term) { return side.is_random() ? term.resampled(1) : term; };
  return pj::Problem(
      anew(pj::interior("pde", pj::product(side, side, side, times), Equation{}).with_data(source)),
      anew(pj::dirichlet("walls_x", pj::product(ends, side, side, times), exact)),
      anew(pj::dirichlet("walls_y", pj::product(side, ends, side, times), exact)),
      anew(pj::dirichlet("walls_z", pj::product(side, side, ends, times), exact)),
      anew(pj::dirichlet("start", start, exact)),
      anew(pj::initial_velocity<t>("velocity", start, velocity)));
}

}  // namespace klein_gordon

/// Δu + sin u = g in the unit ball, with u = 0 on the sphere (Shi, Hu, Lin and Kawaguchi, 2024).
namespace ball {

/// Of each of the two estimates.
inline constexpr int directions = 4;
inline constexpr pj::Index batch = 64;
inline std::vector<int> widths(int dimension) { return {dimension, 32, 32, 1}; }

struct Equation {
  using Needs = pj::Partials<pj::RandomLaplacian<directions>>;
  PINNJET_HD auto operator()(const auto& at, const auto& u) const {
    return pj::laplacian(u) + sin(pj::value(u)) - at.data();
  }
};

/// The solution is a sum of as many terms as there are dimensions, and so of about the root of that
/// in size.
struct VanishOnSphere {
  PINNJET_HD auto operator()(const auto& at, const auto& u) const {
    return std::sqrt(1.0 * at.dimension()) * (1 - at.squared_norm()) * u;
  }
};

/// u = (1 − r²) s, where s = Σ cᵢ sin(xᵢ + cos xᵢ₊₁ + xᵢ₊₁ cos xᵢ) with normal cᵢ.
class Solution {
 public:
  Solution(int dimension, std::uint64_t seed) : c_(dimension - 1) {
    pj::Random random(seed, 1);
    for (double& c : c_) c = random.normal();
  }

  double value(pj::Point at) const { return parts(at).u; }
  double source(pj::Point at) const {
    const Parts found = parts(at);
    return found.laplacian + std::sin(found.u);
  }

 private:
  struct Parts {
    double u, laplacian;
  };

  /// Δu = (1 − r²) Δs − 4 x·∇s − 2 d s.
  Parts parts(pj::Point at) const {
    double s = 0, radial = 0, laplacian = 0;
    double b = at[0], cos_b = std::cos(b), sin_b = std::sin(b), square = b * b;
    for (std::size_t i = 0; i < c_.size(); ++i) {
      const double a = b, cos_a = cos_b, sin_a = sin_b;
      b = at[static_cast<int>(i) + 1], cos_b = std::cos(b), sin_b = std::sin(b);
      const double angle = a + cos_b + b * cos_a, by_a = 1 - b * sin_a, by_b = cos_a - sin_b;
      const double sine = c_[i] * std::sin(angle), cosine = c_[i] * std::cos(angle);
      s += sine;
      radial += cosine * (a * by_a + b * by_b);
      laplacian -= sine * (by_a * by_a + by_b * by_b) + cosine * (b * cos_a + cos_b);
      square += b * b;
    }
    return {(1 - square) * s, (1 - square) * laplacian - 4 * radial - 2 * at.dimension() * s};
  }

  std::vector<double> c_;
};

/// The residual is of the size of dimension^(3/2).
inline auto term(const pj::Sampler& points, const Solution& exact) {
  return pj::stochastic("pde", points, Equation{})
      .with_data([exact](pj::Point at) { return exact.source(at); })
      .weighted(std::pow(points.dimension(), -3));
}

}  // namespace ball
}  // namespace examples
