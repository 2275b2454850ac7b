// Problems in two and three dimensions and time. bench/peers/transients.py also solves the first
// three.
#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "parts.hpp"

namespace bench {

/// Its answer is a tighter run.
inline Case transient(const char* name, double required, double seconds, Solver solver,
                      const pj::Shape& whole) {
  solver.inside = pj::sobol(whole, 16'384);
  return {name, required, seconds, solver, [] { return Answer{{}, {}, 0, true}; }};
}

struct Warming : Conductor {
  double capacity;
  auto storage(const auto& /*at*/, const auto& u) const { return capacity * value(u); }
};

inline Case warming_board() {
  const pj::Box fr4({0, 0}, {0.04, 0.0016}), copper({0.01, 0.0016}, {0.03, 0.0021});
  const pj::Box chip({0.016, 0.0021}, {0.02, 0.0031}), span({0}, {60});
  const pj::Shape whole = fr4 | copper | chip;
  const auto air = pj::equation([](auto /*at*/, auto u) { return 20 * (value(u) - 25); });
  return transient(
      "warming_board", 1e-3, 3,
      solver(pj::conservation_law("fr4", pj::product(fr4, span), Warming{{0.3}, 1.9e6}),
             pj::conservation_law("copper", pj::product(copper, span), Warming{{400}, 3.45e6}),
             pj::conservation_law("chip", pj::product(chip, span), Warming{{150, 1e7}, 1.65e6}),
             pj::flux_condition("air", pj::product(whole.boundary(), span), air),
             pj::dirichlet("start", pj::sobol(pj::product(whole, span.lower(0)), 64), 25.0)),
      pj::product(whole, span));
}

/// PINNacle's heat exchanger.
inline Case heated_holes() {
  const pj::Box plate({-8, -12}, {8, 12}), span({0}, {3});
  pj::Shape large = pj::Ball({0, 0}, 1), small = pj::Ball({-3.2, 0}, 0.4) | pj::Ball({3.2, 0}, 0.4);
  for (const double up : {-1, 1}) {
    large = large | pj::Ball({0, 6 * up}, 1);
    for (const double side : {-1, 1}) {
      large = large | pj::Ball({4 * side, 3 * up}, 1) | pj::Ball({4 * side, 9 * up}, 1);
      small = small | pj::Ball({3.2 * side, 6 * up}, 0.4);
    }
  }
  const pj::Shape solid = plate - large - small;
  const auto wall = [&](const char* name, const pj::Shape& shape, double outwards, double level) {
    return pj::robin(name, pj::sobol(pj::product(shape.boundary(), span), 256), 1.0, outwards,
                     level);
  };
  return transient(
      "heated_holes", 1e-3, 3,
      solver(pj::interior("pde", pj::sobol(pj::product(solid, span), 2048), Heat{1, 1, 1}),
             wall("edge", plate, 1, 0.1), wall("large", large, -1, 5), wall("small", small, -1, 1),
             pj::dirichlet("start", pj::sobol(pj::product(solid, span.lower(0)), 256), 0.0)),
      pj::product(solid, span));
}

inline Case gray_scott() {
  enum { t = 2 };
  const pj::Box box({-1, -1, 0}, {1, 1, 200});
  const auto pde = pj::equation<Partials<D<t>, pj::Laplacian<x, y>>, 2>([](auto /*at*/, auto both) {
    const auto& [u, v] = both;
    const auto rate = value(u) * value(v) * value(v);
    return std::array{d<t>(u) - 1e-5 * pj::laplacian(u) - 0.04 * (1 - value(u)) + rate,
                      d<t>(v) - 5e-6 * pj::laplacian(v) + 0.1 * value(v) - rate};
  });
  const auto start = [](Point at) {
    const auto spot = [&](double side) {
      return exp(-80 * (std::pow(at[x] - 0.05 * side, 2) + std::pow(at[y] - 0.02 * side, 2)));
    };
    return std::array{1 - spot(-1), spot(1)};
  };
  const auto period = [&](const char* name, int axis) {
    return pj::periodic<pj::Gradient<2>, 2>(name, pj::sobol(box.lower(axis), 256), axis, 2);
  };
  return transient(
      "gray_scott", 1e-2, 15,
      solver(pj::interior("pde", pj::sobol(box, 2048), pde), period("x", x), period("y", y),
             pj::dirichlet("start", pj::sobol(box.lower(t), 256), start)),
      box);
}

/// A Gaussian source that moves along an insulated plate.
template <int N>
struct Weld {
  using Needs = std::conditional_t<N == 2, Partials<D<2>, pj::Laplacian<0, 1>>,
                                   Partials<D<3>, pj::Laplacian<0, 1, 2>>>;
  static constexpr double capacity = 4.005e-3, conductivity = 0.05;
  static constexpr std::array radii{1.002, 1.67, 1.67}, lower{0.0, -10.0, 0.0},
      upper{40.0, 10.0, 5.0};

  static double centre(int axis, double time) {
    return axis == 0 ? 10 + 10 * time : axis == 1 ? 0 : 5;
  }

  auto operator()(const auto& at, const auto& u) const {
    double square = 0;
    for (int a = 0; a < N; ++a) square += std::pow((at[a] - centre(a, at[N])) / radii[a], 2);
    return capacity * d<N>(u) - conductivity * pj::laplacian(u) - exp(-3 * square);
  }

  /// The source of each earlier time spreads, and has its images in the walls.
  static double exact(Point at) {
    static const pj::detail::GaussRule rule = pj::detail::gauss_rule(60);
    double sum = 0;
    for (pj::Index i = 0; i < rule.nodes.size(); ++i) {
      const double root = (rule.nodes[i] + 1) / 2, age = at[N] * root * root;
      double product = rule.weights[i] * root * at[N] / capacity;
      for (int a = 0; a < N; ++a) {
        const double first = radii[a] * radii[a] / 3,
                     spread = first + 4 * conductivity / capacity * age, c = centre(a, at[N] - age);
        double images = 0;
        for (int n = -3; n <= 3; ++n) {
          const double place = at[a] - 2 * n * (upper[a] - lower[a]);
          images += exp(-std::pow(place - c, 2) / spread) +
                    (c == upper[a] ? 0 : exp(-std::pow(place - 2 * lower[a] + c, 2) / spread));
        }
        product *= images * std::sqrt(first / spread);
      }
      sum += product;
    }
    return sum;
  }
};

template <int N>
Case weld(const char* name, double required, double seconds) {
  const pj::Box body({Weld<N>::lower.begin(), Weld<N>::lower.begin() + N},
                     {Weld<N>::upper.begin(), Weld<N>::upper.begin() + N}),
      span({0}, {2});
  const pj::Box whole = pj::product(body, span);
  return {name, required, seconds,
          solver(pj::interior("pde", pj::sobol(whole, 2048), Weld<N>{}),
                 pj::neumann("walls", pj::sobol(pj::product(body.boundary(), span), 256), 0.0),
                 pj::dirichlet("start", pj::sobol(whole.lower(N), 256), 0.0)),
          [=] { return exactly(whole, [](Point at) { return Weld<N>::exact(at); }); }};
}

/// A plate whose wall swings in temperature, for so many periods.
inline Case seasons(const char* name, double periods) {
  enum { t = 2 };
  const pj::Box box({0, 0, 0}, {1, 1, periods});
  const auto f = [](Point at) {
    const double depth = 4 * at[x] + 3 * at[y];
    return exp(-depth) * sin(2 * pi<> * at[t] - depth);
  };
  return {
      name, 1e-5, 15,
      solver(pj::interior("pde", pj::sobol(box, 2048), Heat{1, pi<> / 25, pi<> / 25}),
             pj::dirichlet("known", pj::sobol(box.lower(t) | box.faces(x) | box.faces(y), 256), f)),
      [=] { return exactly(box, f); }};
}

inline std::vector<Case> transients() {
  return {warming_board(),
          heated_holes(),
          gray_scott(),
          weld<2>("weld", 1e-4, 5),
          weld<3>("weld_in_space", 1e-2, 30),
          seasons("seasons_20", 20),
          seasons("seasons_200", 200)};
}

}  // namespace bench
