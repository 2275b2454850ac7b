// The problems of the table in docs/adaptive.md, which the PINN literature uses.
#pragma once

#include <examples/support/cole_hopf.hpp>

#include <cmath>

#include "case.hpp"

namespace bench {

using pj::D, pj::d, pj::Partials, pj::pi, pj::Point, pj::value;
using std::cos, std::exp, std::sin;
enum { x, y };

inline Case burgers() {
  enum { t = 1 };
  const pj::Box domain({-1, 0}, {1, 1});
  const auto pde = pj::equation<Partials<D<t>, D<x, x>>>(
      [](auto /*at*/, auto u) { return d<t>(u) + value(u) * d<x>(u) - 0.01 / pi<> * d<x, x>(u); });
  return {"burgers", 1e-8, 2,
          solver(pj::interior("pde", pj::sobol(domain, 2048), pde),
                 pj::dirichlet("start", pj::grid(domain.lower(t), 128),
                               [](Point at) { return -sin(pi<> * at[x]); }),
                 pj::dirichlet("walls", pj::grid(domain.faces(x), 128), 0.0)),
          [=] {
            return exactly(domain,
                           [](Point at) { return examples::cole_hopf(at[x], at[t], 0.01 / pi<>); });
          }};
}

inline Case diffusion() {
  enum { t = 1 };
  const pj::Box domain({-1, 0}, {1, 1});
  const auto f = [](Point at) { return exp(-at[t]) * sin(30 * pi<> * at[x]); };
  const auto pde = pj::equation<Partials<D<t>, D<x, x>>>(
      [](auto at, auto u) { return d<t>(u) - d<x, x>(u) - (900 * pi<> * pi<> - 1) * at.data(); });
  return {"diffusion", 1e-7, 2,
          solver(pj::interior("pde", pj::sobol(domain, 2048), pde).with_data(f),
                 pj::dirichlet("edges", pj::grid(domain.lower(t) | domain.faces(x), 256), f)),
          [=] { return exactly(domain, f); }};
}

inline Case wave() {
  enum { t = 1 };
  const pj::Box domain({0, 0}, {1, 1});
  const auto f = [](Point at) {
    return sin(pi<> * at[x]) * cos(2 * pi<> * at[t]) +
           sin(4 * pi<> * at[x]) * cos(8 * pi<> * at[t]) / 2;
  };
  const auto pde = pj::equation<Partials<D<x, x>, D<t, t>>>(
      [](auto /*at*/, auto u) { return d<t, t>(u) - 4 * d<x, x>(u); });
  return {"wave", 1e-9, 1,
          solver(pj::interior("pde", pj::sobol(domain, 2048), pde),
                 pj::dirichlet("edges", pj::grid(domain.lower(t) | domain.faces(x), 256), f),
                 pj::initial_velocity<t>("rest", pj::grid(domain.lower(t), 128), 0.0)),
          [=] { return exactly(domain, f); }};
}

inline Case convection() {
  enum { t = 1 };
  const pj::Box domain({0, 0}, {2 * pi<>, 1});
  const auto f = [](Point at) { return sin(at[x] - 80 * at[t]); };
  const auto pde = pj::equation<Partials<D<x>, D<t>>>(
      [](auto /*at*/, auto u) { return d<t>(u) + 80 * d<x>(u); });
  return {"convection", 1e-7, 2,
          solver(pj::interior("pde", pj::sobol(domain, 2048), pde),
                 pj::dirichlet("start", pj::grid(domain.lower(t), 128), f),
                 pj::periodic("ends", pj::grid(domain.lower(x), 128), x, 2 * pi<>)),
          [=] { return exactly(domain, f); }};
}

/// Δu + k² u = 0.
struct Helmholtz {
  using Needs = Partials<pj::Laplacian<x, y>>;
  double k;
  auto operator()(const auto& /*at*/, const auto& u) const {
    return pj::laplacian(u) + k * k * value(u);
  }
};

inline Case helmholtz() {
  const pj::Box square({0, 0}, {1, 1});
  const auto f = [](Point at) { return sin(60 * at[x] + 80 * at[y]) + cos(100 * at[x]); };
  return {"helmholtz", 1e-7, 15,
          solver(pj::interior("pde", pj::sobol(square, 2048), Helmholtz{100}),
                 pj::dirichlet("edges", pj::grid(square.boundary(), 512), f)),
          [=] { return exactly(square, f); }};
}

/// An equation that is periodic in x, with every derivative in `Needs`.
template <pj::PartialSet Needs, pj::Residual R>
Case periodic_case(const char* name, double required, double seconds, const R& pde,
                   const Evolution& e) {
  const pj::Box domain({e.lower, 0}, {e.upper, 1});
  return {name, required, seconds,
          solver(pj::interior("pde", pj::sobol(domain, 2048), pde),
                 pj::dirichlet("start", pj::grid(domain.lower(1), 128),
                               [e](Point at) { return e.start(at[x]); }),
                 pj::periodic<Needs>("ends", pj::grid(domain.lower(x), 128), x, e.upper - e.lower)),
          [e] { return evolved(e); }};
}

inline Case kdv() {
  enum { t = 1 };
  constexpr double b = 0.022 * 0.022;
  const auto pde = pj::equation<Partials<D<t>, D<x, x, x>>>(
      [](auto /*at*/, auto u) { return d<t>(u) + value(u) * d<x>(u) + b * d<x, x, x>(u); });
  return periodic_case<Partials<D<x, x>>>(
      "kdv", 1e-7, 10, pde,
      {-1, 1, [](double s) { return cos(pi<> * s); },
       [](double k) { return std::complex(0.0, b * k * k * k); },
       [](double k) { return std::complex(0.0, -k / 2); }, 2, 512, 20'000});
}

inline Case allen_cahn() {
  enum { t = 1 };
  const auto pde = pj::equation<Partials<D<t>, D<x, x>>>([](auto /*at*/, auto u) {
    return d<t>(u) - 1e-4 * d<x, x>(u) + 5 * value(u) * (value(u) * value(u) - 1);
  });
  return periodic_case<Partials<D<x>>>("allen_cahn", 5e-7, 20, pde,
                                       {-1, 1, [](double s) { return s * s * cos(pi<> * s); },
                                        [](double k) { return 5 - 1e-4 * k * k; },
                                        [](double /*k*/) { return -5.0; }, 3, 8192, 2000});
}

inline Case kuramoto() {
  enum { t = 1 };
  constexpr double a = 100.0 / 16, b = a / 16, c = b / 256;
  const auto pde = pj::equation<Partials<D<t>, D<x, x, x, x>>>([](auto /*at*/, auto u) {
    return d<t>(u) + a * value(u) * d<x>(u) + b * d<x, x>(u) + c * d<x, x, x, x>(u);
  });
  return periodic_case<Partials<D<x, x, x>>>(
      "kuramoto", 1e-6, 4, pde,
      {0, 2 * pi<>, [](double s) { return cos(s) * (1 + sin(s)); },
       [](double k) { return k * k * (b - c * k * k); },
       [](double k) { return std::complex(0.0, -a * k / 2); }, 2, 512, 50'000});
}

inline Case holes() {
  const pj::Box square({-0.5, -0.5}, {0.5, 0.5});
  const pj::Shape discs = pj::Ball({-0.3, -0.3}, 0.1) | pj::Ball({-0.3, 0.3}, 0.1) |
                          pj::Ball({0.3, -0.3}, 0.1) | pj::Ball({0.3, 0.3}, 0.1);
  return {"holes", 5e-5, 3,
          solver(pj::interior("pde", pj::sobol(square - discs, 2048), Helmholtz{0}),
                 pj::dirichlet("square", pj::sobol(square.boundary(), 400), 1.0),
                 pj::dirichlet("holes", pj::sobol(discs.boundary(), 400), 0.0)),
          [] { return from_comsol("poisson1_cg_data.dat", 1); }};
}

inline Solver cavity_at(double nu) {
  const pj::Box square({0, 0}, {1, 1});
  const auto flow = pj::equation<Partials<pj::Laplacian<x, y>>, 3>([nu](auto /*at*/, auto out) {
    const auto& [u, v, p] = out;
    return std::array{value(u) * d<x>(u) + value(v) * d<y>(u) + d<x>(p) - nu * pj::laplacian(u),
                      value(u) * d<x>(v) + value(v) * d<y>(v) + d<y>(p) - nu * pj::laplacian(v),
                      d<x>(u) + d<y>(v)};
  });
  const auto lid = [](Point at) {
    return std::array{at[y] == 1 ? 4 * at[x] * (1 - at[x]) : 0, 0.0};
  };
  return solver(pj::interior("flow", pj::sobol(square, 2048), flow),
                pj::dirichlet("walls", pj::grid(square.boundary(), 512), lid).on_outputs({0, 1}),
                pj::dirichlet("pressure", pj::Matrix::Zero(1, 2), 0.0).on_outputs({2}));
}

inline Case cavity() {
  return {"cavity", 4e-4, 10, cavity_at(0.01), [] { return from_comsol("lid_driven_a4.dat", 2); }};
}

/// There is no reference for this one but a tighter run.
inline Case fast_cavity() {
  return {
      "cavity_1000", 4e-4, 30, cavity_at(0.001), [] {
        return Answer{pj::sobol(pj::Box({0, 0}, {1, 1}), 4096).points().coordinates, {}, 0, true};
      }};
}

/// u_t = a u_xx + b u_yy.
struct Heat {
  using Needs = Partials<D<x, x>, D<y, y>, D<2>>;
  double capacity, a, b;
  auto operator()(const auto& /*at*/, const auto& u) const {
    return capacity * d<2>(u) - a * d<x, x>(u) - b * d<y, y>(u);
  }
};

inline Case heat() {
  enum { t = 2 };
  const pj::Box domain({0, 0, 0}, {1, 1, 5});
  const auto f = [](Point at) {
    return sin(20 * pi<> * at[x]) * sin(pi<> * at[y]) * exp(-1.0016 * at[t]);
  };
  return {"heat", 1e-5, 20,
          solver(pj::interior("pde", pj::sobol(domain, 2048),
                              Heat{1, std::pow(500 * pi<>, -2), std::pow(pi<>, -2)}),
                 pj::dirichlet("start", pj::grid(domain.lower(t), 400), f),
                 pj::dirichlet("walls", pj::grid(domain.faces(x) | domain.faces(y), 400), 0.0)),
          [=] { return exactly(domain, f); }};
}

inline std::vector<Case> fields() {
  return {burgers(),    diffusion(), wave(),  convection(), helmholtz(),   kdv(),
          allen_cahn(), kuramoto(),  holes(), cavity(),     fast_cavity(), heat()};
}

}  // namespace bench
