// The few types of problem that the adaptive solver's tests share, since each is slow to compile.
#pragma once

#include <pinnjet/adaptive.hpp>

#include <array>
#include <cmath>
#include <functional>

#include "support/catch.hpp"

namespace adaptive {

namespace pj = pinnjet;
using pj::D, pj::d, pj::pi, pj::Point, pj::value;
enum { x, y };
enum { t = 1 };

/// A second-order operator in two variables, or on a boundary a condition of any kind.
struct Coefficients {
  double xx = 0, xy = 0, yy = 0, x = 0, y = 0, u = 0, cube = 0, transport = 0, growth = 0;

  template <class Jet>
  auto operator()(const Jet& f) const {
    const auto v = value(f);
    auto sum = xx * d<0, 0>(f) + xy * d<0, 1>(f) + yy * d<1, 1>(f) + x * d<0>(f) + y * d<1>(f) +
               v * (u + cube * v * v + transport * d<0>(f));
    if (growth != 0) sum += growth * exp(v);
    return sum;
  }
};

using Second = pj::Partials<D<x, x>, D<x, y>, D<y, y>>;
using Formula = std::function<double(Point)>;

/// The operator on u, less the data.
struct Operator {
  using Needs = Second;
  Coefficients c;
  auto operator()(const auto& at, const auto& u) const { return c(u) - at.data(); }
};

inline constexpr Coefficients laplace{.xx = 1, .yy = 1};
inline Formula constant(double c) {
  return [c](Point) { return c; };
}

/// An equation, and a u + b ∂u/∂n = g on part of the boundary.
inline auto planar(const pj::Shape& shape, const Coefficients& c, const Formula& source,
                   const pj::Boundary& edge, const Formula& g, double a = 1, double b = 0) {
  return pj::Problem(pj::interior("pde", pj::sobol(shape, 256), Operator{c}).with_data(source),
                     pj::robin("edge", pj::sobol(edge, 64), a, b, g));
}

/// a u″ + b u′ + c u + e uᵖ = the data, where p is 2, or ½ with `root`.
struct Ode {
  using Needs = pj::Partials<D<x, x>>;
  double a = 0, b = 0, c = 0, e = 0;
  bool root = false;
  auto operator()(const auto& at, const auto& u) const {
    const auto power = root ? sqrt(value(u) - 5) : value(u) * value(u);
    return a * d<x, x>(u) + b * d<x>(u) + c * value(u) + e * power - at.data();
  }
};

inline auto on_line(const pj::Box& line, const Ode& ode, const Formula& source,
                    const pj::Boundary& ends, const Formula& g) {
  return pj::Problem(pj::interior("ode", pj::grid(line, 50), ode).with_data(source),
                     pj::dirichlet("ends", pj::uniform(ends, 2), g));
}

inline const pj::Box square({0, 0}, {1, 1});

/// Time never cuts a test short.
inline pj::SolveOptions within(double tolerance) {
  return {.tolerance = tolerance, .seconds = 1e4, .quiet = true};
}

/// The warnings about the answer, without any advice on compiler flags.
inline std::string doubts(const pj::Report& report) {
  std::string all;
  for (const std::string& warning : report.warnings) all += warning + "\n";
  return all;
}

inline double error_of(const pj::AdaptiveField& field, const pj::Shape& shape, const Formula& exact,
                       int output = 0) {
  const pj::Points points = pj::sobol(shape, 4096).points(/*seed=*/5);
  return pj::relative_l2(field.predict(points).col(output), pj::field(exact).evaluate(points));
}

}  // namespace adaptive
