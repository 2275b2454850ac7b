// Problems that users of other PINN libraries could not get right, each in its own units.
#pragma once

#include "fields.hpp"

namespace bench {

/// u⁗ = the first data column.
struct Bending {
  using Needs = Partials<D<x, x, x, x>>;
  auto operator()(const auto& at, const auto& u) const { return d<x, x, x, x>(u) - at.data(); }
};

inline Case clamped_beam() {
  const pj::Box beam({0}, {1});
  const pj::Sampler ends = pj::uniform(beam.boundary(), 2);
  return {"clamped_beam", 1e-7, 15,
          solver(pj::interior("bending", pj::grid(beam, 64), Bending{}).with_data(-1.0),
                 pj::dirichlet("held", ends, 0.0), pj::neumann("clamped", ends, 0.0)),
          [=] {
            return exactly(beam, [](Point at) { return -std::pow(at[x] * (1 - at[x]), 2) / 24; });
          }};
}

inline Case plucked_string() {
  enum { t = 1 };
  const pj::Box domain({0, 0}, {1, 1});
  const pj::Sampler start = pj::grid(domain.lower(t), 64);
  const auto pde = pj::equation<Partials<D<x, x>, D<t, t>>>(
      [](auto /*at*/, auto u) { return d<t, t>(u) - d<x, x>(u); });
  return {"string", 1e-7, 15,
          solver(pj::interior("wave", pj::sobol(domain, 512), pde),
                 pj::dirichlet("ends", pj::grid(domain.faces(x), 128), 0.0),
                 pj::dirichlet("shape", start, [](Point at) { return sin(pi<> * at[x]) / 2; }),
                 pj::initial_velocity<t>("velocity", start,
                                         [](Point at) { return pi<> * sin(3 * pi<> * at[x]); })),
          [=] {
            return exactly(domain, [](Point at) {
              return sin(pi<> * at[x]) * cos(pi<> * at[t]) / 2 +
                     sin(3 * pi<> * at[x]) * sin(3 * pi<> * at[t]) / 3;
            });
          }};
}

/// u″ + k² u = 0.
struct Oscillator {
  using Needs = Partials<D<x, x>>;
  double k2;
  auto operator()(const auto& /*at*/, const auto& u) const {
    return (d<x, x>(u) + k2 * value(u)) / 2;
  }
};

inline Case particle() {
  const pj::Box box({0}, {1});
  const auto density = pj::equation([](auto /*at*/, auto psi) { return psi * psi; });
  return {"particle", 1e-7, 15,
          solver(pj::interior("schroedinger", pj::grid(box, 64), Oscillator{pi<> * pi<>}),
                 pj::dirichlet("walls", pj::uniform(box.boundary(), 2), 0.0),
                 pj::integral_condition("norm", pj::grid(box, 201), density, 1)),
          [=] { return exactly(box, [](Point at) { return std::sqrt(2) * sin(pi<> * at[x]); }); }};
}

inline Case cut_plate() {
  const pj::Shape plate =
      pj::Box({0, 0}, {1, 1}) - pj::Box({0.5, 0.5}, {1, 1}) - pj::Ball({0.25, 0.5}, 0.125);
  const auto f = [](Point at) { return 0.1 / std::hypot(at[x] - 0.25, at[y] - 0.5); };
  const auto pde = pj::equation<Partials<pj::Laplacian<x, y>>>(
      [](auto at, auto u) { return pj::laplacian(u) - 100 * std::pow(at.data(), 3); });
  return {"cut_plate", 1e-7, 15,
          solver(pj::interior("poisson", pj::sobol(plate, 2048), pde).with_data(f),
                 pj::dirichlet("edge", pj::sobol(plate.boundary(), 400), f)),
          [=] { return exactly(plate, f); }};
}

inline Case duct() {
  constexpr double k = 5;
  const pj::Box line({0}, {1});
  const auto pde = pj::equation<Partials<D<x, x>>, 2>([](auto /*at*/, auto p) {
    return std::array{d<x, x>(p[0]) + k * k * value(p[0]), d<x, x>(p[1]) + k * k * value(p[1])};
  });
  const auto radiation = pj::equation<Partials<D<x>>, 2>([](auto /*at*/, auto p) {
    return std::array{d<x>(p[0]) - k * value(p[1]), d<x>(p[1]) + k * value(p[0])};
  });
  return {
      "duct", 1e-7, 15,
      solver(
          pj::interior("helmholtz", pj::grid(line, 100), pde),
          pj::derivative_condition<x>("source", pj::uniform(line.lower(x), 1), std::array{0.0, k}),
          pj::condition("outlet", pj::uniform(line.upper(x), 1), radiation)),
      [=] {
        return exactly(line, [](Point at) { return std::array{-cos(k * at[x]), sin(k * at[x])}; });
      }};
}

/// A cantilever under a Gaussian load. Its deflection is ramp⁽⁻²⁾ of the load, plus a cubic.
inline Case narrow_load(const char* name, double sigma) {
  const pj::Box beam({0}, {1});
  const pj::Sampler root = pj::uniform(beam.lower(x), 1), tip = pj::uniform(beam.upper(x), 1);
  const auto load = [=](Point at) {
    return exp(-std::pow((at[x] - 0.5) / sigma, 2) / 2) / (sigma * std::sqrt(2 * pi<>));
  };
  const auto f = [=](Point at) {
    const double z = at[x] - 0.5, s2 = sigma * sigma;
    const double below = std::erfc(-z / sigma / std::sqrt(2)) / 2;
    return ((z * z + 3 * s2) * z * below + (z * z + 2 * s2) * s2 * load(at)) / 6 +
           at[x] * at[x] * (1.5 - at[x]) / 6;
  };
  return {name, 1e-6, 15,
          solver(pj::interior("bending", pj::grid(beam, 64), Bending{}).with_data(load),
                 pj::dirichlet("held", root, 0.0), pj::neumann("clamped", root, 0.0),
                 pj::derivative_condition<x, x>("moment", tip, 0.0),
                 pj::derivative_condition<x, x, x>("shear", tip, 0.0)),
          [=] { return exactly(beam, f); }};
}

inline Case oscillator() {
  const pj::Box line({-300}, {300});
  const pj::Sampler middle = pj::Matrix::Zero(1, 1);
  return {"oscillator", 1e-6, 15,
          solver(pj::interior("ode", pj::grid(line, 2000), Oscillator{2}),
                 pj::dirichlet("value", middle, 1.0),
                 pj::derivative_condition<x>("slope", middle, 0.0)),
          [=] { return exactly(line, [](Point at) { return cos(std::sqrt(2) * at[x]); }); }};
}

template <std::size_t N, class Rate>
Case initial_value(const char* name, std::array<double, N> start, double end, int substeps,
                   Rate rate) {
  const pj::Box times({0}, {end});
  const auto ode = pj::equation<Partials<D<0>>, N>([rate](auto /*at*/, auto u) {
    std::array<decltype(value(u[0])), N> values;
    for (std::size_t j = 0; j < N; ++j) values[j] = value(u[j]);
    values = rate(values);
    for (std::size_t j = 0; j < N; ++j) values[j] -= d<0>(u[j]);
    return values;
  });
  return {name, 1e-6, 15,
          solver(pj::interior("ode", pj::grid(times, 200), ode),
                 pj::dirichlet("start", pj::uniform(times.lower(0), 1), start)),
          [=] { return integrated(start, end, substeps, rate); }};
}

inline Case epidemic(const char* name, double people) {
  return initial_value(name, std::array{0.995 * people, 0.005 * people, 0.0}, 60, 100,
                       [people](auto u) {
                         const auto cases = 0.8 / people * u[0] * u[1];
                         return std::array{-cases, cases - u[1] / 4, u[1] / 4};
                       });
}

inline Case robertson() {
  return initial_value("robertson", std::array{1.0, 0.0, 0.0}, 100, 4000, [](auto u) {
    const auto back = 1e4 * u[1] * u[2] - 0.04 * u[0], on = 3e7 * u[1] * u[1];
    return std::array{back, -back - on, on};
  });
}

inline Case reactor() {
  return initial_value("reactor", std::array{324.475, 0.87725}, 10, 200, [](auto u) {
    const auto rate = 7.2e10 * exp(-8750 / u[0]) * u[1];
    return std::array{350 - u[0] + 5e4 / 239 * rate + 5e4 / 23900 * (280 - u[0]), 1 - u[1] - rate};
  });
}

inline Case blasius() {
  const pj::Box layer({0}, {100});
  const pj::Sampler wall = pj::uniform(layer.lower(x), 1);
  const auto ode = pj::equation<Partials<D<x, x, x>>>(
      [](auto /*at*/, auto f) { return d<x, x, x>(f) + value(f) * d<x, x>(f) / 2; });
  return {"blasius", 1e-6, 15,
          solver(pj::interior("ode", pj::grid(layer, 400), ode), pj::dirichlet("wall", wall, 0.0),
                 pj::derivative_condition<x>("no slip", wall, 0.0),
                 pj::derivative_condition<x>("stream", pj::uniform(layer.upper(x), 1), 1.0)),
          [] {
            // From f″(0) = 1, and then by the symmetry f → a f(a x), to the f″(0) for f′(∞) = 1.
            const auto rate = [](auto f) { return std::array{f[1], f[2], -f[0] * f[2] / 2}; };
            const double far = integrated(std::array{0.0, 0.0, 1.0}, 20, 100, rate).values(999, 1);
            Answer answer = integrated(std::array{0.0, 0.0, std::pow(far, -1.5)}, 100, 200, rate);
            answer.values.conservativeResize(Eigen::NoChange, 1);
            return answer;
          }};
}

inline Case steel_beam() {
  enum { t = 1 };
  constexpr double stiffness = 666.7, mass = 3.14, drive = 20 * pi<>;
  const pj::Box domain({0, 0}, {0.5, 0.1});
  const pj::Sampler ends = pj::grid(domain.faces(x), 128), start = pj::grid(domain.lower(t), 64);
  const auto pde = pj::equation<Partials<D<x, x, x, x>, D<t, t>>>([](auto at, auto w) {
    return stiffness * d<x, x, x, x>(w) + mass * d<t, t>(w) - 5e4 * sin(drive * at[t]);
  });
  const auto series = [](Point at) {
    double sum = 0;
    for (int n = 1; n < 400; n += 2) {
      const double own = std::pow(2 * n * pi<>, 2) * std::sqrt(stiffness / mass);
      sum += 2e5 / (n * pi<> * mass * (own * own - drive * drive)) * sin(2 * n * pi<> * at[x]) *
             (sin(drive * at[t]) - drive / own * sin(own * at[t]));
    }
    return sum;
  };
  return {
      "steel_beam", 1e-5, 15,
      solver(pj::interior("beam", pj::sobol(domain, 1024), pde), pj::dirichlet("pinned", ends, 0.0),
             pj::derivative_condition<x, x>("hinged", ends, 0.0),
             pj::dirichlet("straight", start, 0.0), pj::initial_velocity<t>("rest", start, 0.0)),
      [=] { return exactly(domain, series); }};
}

/// The error is that of T − 300, from t = 0.05 on.
inline Case quench() {
  enum { t = 2 };
  const pj::Box domain({0, 0, 0}, {0.04, 0.02, 30});
  const auto slab = [](double s, double length, double time) {
    double sum = 0;
    for (int n = 1; n < 100; n += 2) {
      const double k = n * pi<> / length;
      sum += 4 / (n * pi<>)*sin(k * s) * exp(-5e-5 * k * k * time);
    }
    return sum;
  };
  return {"quench", 3e-3, 15,
          solver(pj::interior("pde", pj::sobol(domain, 2048), Heat{4e6, 200, 200}),
                 pj::dirichlet("start", pj::grid(domain.lower(t), 400), 1000.0),
                 pj::dirichlet("walls", pj::grid(domain.faces(x) | domain.faces(y), 400), 300.0)),
          [=] {
            Answer answer = exactly(pj::Box({0, 0, 0.05}, {0.04, 0.02, 30}), [=](Point at) {
              return 300 + 700 * slab(at[x], 0.04, at[t]) * slab(at[y], 0.02, at[t]);
            });
            answer.offset = 300;
            return answer;
          }};
}

inline std::vector<Case> forum() {
  return {clamped_beam(),
          plucked_string(),
          particle(),
          cut_plate(),
          duct(),
          narrow_load("load_0.01", 0.01),
          narrow_load("load_0.001", 0.001),
          oscillator(),
          epidemic("epidemic", 1),
          epidemic("epidemic_people", 1e6),
          robertson(),
          reactor(),
          blasius(),
          steel_beam(),
          quench()};
}

}  // namespace bench
