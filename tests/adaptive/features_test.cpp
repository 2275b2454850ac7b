// Narrow features in a problem's data, moved about and narrowed, against closed forms.
#include <pinnjet/tabulated.hpp>

#include "problems.hpp"

namespace features {

using namespace adaptive;
using std::exp, std::sin;

const pj::Box line({0}, {1});

void check(const pj::AdaptiveSolution& found, const pj::Shape& shape, const Formula& exact,
           double bound = 1e-5) {
  const double error = error_of(found.field, shape, exact);
  CAPTURE(found.report.message, found.report.error);
  CHECK(error < bound);
  CHECK(error < std::max(10 * found.report.error, 1e-8));
  CHECK(doubts(found.report).empty());
}

/// Of unit area.
struct TopHat {
  double start, width;

  static TopHat drawn(pj::Random& random, double narrowest) {
    return {random.uniform(0.05, 0.85), std::pow(10, random.uniform(std::log10(narrowest), -1.5))};
  }
  double operator()(double s) const { return s > start && s < start + width ? 1 / width : 0; }
  double integral(double s) const { return std::clamp((s - start) / width, 0.0, 1.0); }
};

TEST_CASE("a pulse is found wherever it is, down to a millionth of the span", "[long]") {
  pj::Random random(1);
  for (int trial = 0; trial < 12; ++trial) {
    TopHat f = TopHat::drawn(random, 1e-6);
    if (trial < 4) f.width = 1e-6;
    CAPTURE(f.start, f.width);
    pj::SolveOptions options = within(1e-6);
    options.seed = trial;
    const auto found = pj::solve_adaptive(
        on_line(
            line, {.b = 1, .c = 1}, [=](Point at) { return f(at[0]); }, line.lower(0), constant(1)),
        options);
    check(found, line, [=](Point at) {
      return exp(-at[0]) * (1 + exp(f.start) * std::expm1(f.integral(at[0]) * f.width) / f.width);
    });
    const pj::Matrix boxes = found.field.boxes();
    for (const double jump : {f.start, f.start + f.width})
      CHECK((boxes.col(0).array() - jump).abs().minCoeff() < 1e-14);
  }
}

TEST_CASE("a smooth spike loads a string wherever it is", "[long]") {
  pj::Random random(2);
  for (int trial = 0; trial < 6; ++trial) {
    const auto [centre, width] = TopHat::drawn(random, 1e-6);
    CAPTURE(centre, width);
    const Formula exact = [c = centre, w = width](Point at) {
      const double s = (at[0] - c) / w;
      return w * (s * std::erf(s) + exp(-s * s) / std::sqrt(pi<>));
    };
    const Formula load = [c = centre, w = width](Point at) {
      return 2 * exp(-std::pow((at[0] - c) / w, 2)) / (w * std::sqrt(pi<>));
    };
    check(pj::solve_adaptive(on_line(line, {.a = 1}, load, line.boundary(), exact), within(1e-6)),
          line, exact);
  }
}

TEST_CASE("every node of a table counts") {
  const pj::Index nodes = GENERATE(8761, 200'001), raised = nodes * 37 / 100;
  const double step = 1 / static_cast<double>(nodes - 1), when = step * static_cast<double>(raised);
  pj::Matrix values = pj::Matrix::Ones(nodes, 1);
  values(raised) += 1 / step;
  const pj::Tabulated table(pj::Vector::LinSpaced(nodes, 0, 1), values);
  const auto found = pj::solve_adaptive(
      on_line(line, {.b = 1, .c = 1}, table, line.lower(0), constant(1)), within(1e-6));
  check(found, pj::Box({0.371}, {1}), [=](Point at) { return 1 + exp(when - at[0]); });
}

/// (1 + c) u′ = 1, where c is a top hat in the time or in u itself.
struct Heating {
  using Needs = pj::Partials<D<0>>;
  TopHat capacity;
  bool is_latent;
  auto operator()(const auto& at, const auto& u) const {
    if (!is_latent) return d<0>(u) / (1 + capacity(at[0])) - 1;
    const bool melts = value(u) > capacity.start && value(u) < capacity.start + capacity.width;
    return d<0>(u) * (1 + (melts ? 1 / capacity.width : 0)) - 1;
  }
};

TEST_CASE("a thin layer in a coefficient, and latent heat in a narrow band, are found") {
#if defined(PINNJET_COARSE_SCAN)
  const TopHat hat{0.37, 1e-2};
#else
  const TopHat hat{0.37, GENERATE(1e-2, 1e-4, 1e-6)};
#endif
  const bool is_latent = GENERATE(false, true);
  CAPTURE(hat.width, is_latent);
  const pj::Box times({0}, {is_latent ? 2.0 : 1.0});
  const auto found = pj::solve_adaptive(
      pj::Problem(pj::interior("ode", pj::grid(times, 50), Heating{hat, is_latent}),
                  pj::dirichlet("start", pj::uniform(times.lower(0), 1), 0.0)),
      within(1e-6));
  check(found, times, [=](Point at) {
    if (!is_latent) return at[0] + hat.integral(at[0]);
    return at[0] - TopHat{hat.start, 1 + hat.width}.integral(at[0]);
  });
}

TEST_CASE("a small disc heats a plate", "[long]") {
  const double radius = 0.003;
  const auto distance = [](Point at) { return std::hypot(at[x] - 0.37, at[y] - 0.61); };
  const Formula green = [=](Point at) {
    const double r = distance(at);
    return r < radius ? std::log(radius) + (std::pow(r / radius, 2) - 1) / 2 : std::log(r);
  };
  const Formula disc = [=](Point at) { return distance(at) < radius ? 2 / radius / radius : 0; };
  check(pj::solve_adaptive(planar(square, laplace, disc, square.boundary(), green), within(3e-5)),
        square, green, 1e-4);
}

TEST_CASE("a thin strip heats a plate", "[long]") {
  const TopHat strip{0.37, GENERATE(1e-3, 1e-6)};
  const Formula kink = [=](Point at) {
    return std::max(at[x] - strip.start - strip.width, 0.0) +
           strip.width * std::pow(strip.integral(at[x]), 2) / 2;
  };
  check(pj::solve_adaptive(
            planar(
                square, laplace, [=](Point at) { return strip(at[x]); }, square.boundary(), kink),
            within(1e-5)),
        square, kink, 1e-4);
}

struct Poisson {
  using Needs = pj::Partials<pj::Laplacian<0, 1, 2>>;
  auto operator()(const auto& at, const auto& u) const { return pj::laplacian(u) + at.data(); }
};

TEST_CASE("a ball of four millionths of a cube heats it", "[long]") {
  const pj::Box cube({0, 0, 0}, {1, 1, 1});
  const double radius = 0.01;
  const auto distance = [](Point at) {
    return std::hypot(at[0] - 0.37, at[1] - 0.61, at[2] - 0.45);
  };
  const Formula green = [=](Point at) {
    const double r = distance(at) / radius;
    return (r < 1 ? 1.5 - r * r / 2 : 1 / r) / radius;
  };
  const Formula source = [=](Point at) {
    return distance(at) < radius ? 3 / std::pow(radius, 3) : 0;
  };
  const auto one_pass = [](pj::Training& training) {
    if (training.step() > 0) training.stop();
  };
  const auto [field, report] = pj::solve_adaptive(
      pj::Problem(pj::interior("pde", pj::sobol(cube, 256), Poisson{}).with_data(source),
                  pj::dirichlet("walls", pj::sobol(cube.boundary(), 128), green)),
      within(1e-4), one_pass);
  CHECK(error_of(field, cube - pj::Ball({0.37, 0.61, 0.45}, 0.05), green) < 3e-4);
  CHECK(error_of(field, cube, green) < 10 * report.error);
}

struct Bending {
  using Needs = pj::Partials<D<x, x, x, x>, D<x, x, y, y>, D<y, y, y, y>>;
  auto operator()(const auto& at, const auto& u) const {
    return d<x, x, x, x>(u) + 2 * d<x, x, y, y>(u) + d<y, y, y, y>(u) - at.data();
  }
};

TEST_CASE("a plate bears all of a small load", "[long]") {
  const double width = 0.01;
  const Formula load = [=](Point at) {
    return TopHat{0.4, width}(at[x]) * TopHat{0.57, width}(at[y]);
  };
  const auto factor = [=](int n, double start, double s) {
    const double k = n * pi<>;
    return 2 * sin(k * s) * (std::cos(k * start) - std::cos(k * (start + width))) / (k * width);
  };
  double navier = 0;
  for (int m = 1; m < 400; ++m) {
    for (int n = 1; n < 400; ++n)
      navier +=
          factor(m, 0.4, 0.7) * factor(n, 0.57, 0.3) / std::pow(pi<> * pi<> * (m * m + n * n), 2);
  }
  const auto edge = pj::grid(square.boundary(), 64);
  const auto [field, report] = pj::solve_adaptive(
      pj::Problem(pj::interior("plate", pj::sobol(square, 256), Bending{}).with_data(load),
                  pj::dirichlet("edge", edge, 0.0),
                  pj::condition("moment", edge, Operator{laplace}).with_data(0.0)),
      within(1e-5));
  CHECK_THAT(field.predict(pj::Matrix{{0.7, 0.3}})(0), WithinRel(navier, 1e-5));
}

TEST_CASE("a patch in a wall's values is found", "[long]") {
  const TopHat patch{0.37, 1e-3};
  const Formula angle = [=](Point at) {
    return std::atan2(at[y], at[x] - patch.start - patch.width) -
           std::atan2(at[y], at[x] - patch.start);
  };
  check(pj::solve_adaptive(planar(square, laplace, constant(0), square.boundary(), angle),
                           within(1e-5)),
        square, angle, 1e-4);
}

TEST_CASE("heat that starts in a narrow place is all kept", "[long]") {
  const double width = GENERATE(1e-3, 1e-6);
  const bool is_smooth = GENERATE(true, false);
  CAPTURE(width, is_smooth);
  const pj::Box domain({0, 0}, {1, 0.1});
  const Formula exact = [=](Point at) {
    const double s = at[x] - 0.37, spread = std::sqrt(4 * at[t] + (is_smooth ? width * width : 0));
    if (is_smooth) return exp(-std::pow(s / spread, 2)) / (spread * std::sqrt(pi<>));
    if (at[t] == 0) return TopHat{0, width}(s);
    return (std::erf(s / spread) - std::erf((s - width) / spread)) / (2 * width);
  };
  check(pj::solve_adaptive(planar(domain, {.xx = -1, .y = 1}, constant(0),
                                  domain.lower(t) | domain.faces(x), exact),
                           within(3e-5)),
        pj::Box({0, 0.001}, {1, 0.1}), exact, 1e-4);
}

/// Electrons and lattice in a metal film, in SI units.
struct TwoTemperatures {
  using Needs = pj::Partials<D<x, x>, D<t>>;
  static constexpr int outputs = 2;
  auto operator()(const auto& at, const auto& u) const {
    const auto exchange = 1e17 * (value(u[0]) - value(u[1]));
    return std::array{96.8 * value(u[0]) * d<t>(u[0]) - 391 * d<x, x>(u[0]) + exchange - at.data(),
                      3.62e6 * d<t>(u[1]) - 7 * d<x, x>(u[1]) - exchange};
  }
};

TEST_CASE("a laser pulse of a ten-thousandth of the span heats a film", "[long]") {
  const pj::Box film({0, 0}, {500e-9, 1e-9});
  const Formula laser = [](Point at) {
    const double depth = 14.087e-9, spread = 1e-13 / (2 * std::sqrt(std::log(2)));
    return 170 * exp(-at[x] / depth - std::pow((at[t] - 1e-12) / spread, 2)) /
           (depth * spread * std::sqrt(pi<>));
  };
  const auto start = pj::grid(film.lower(t), 32), faces = pj::grid(film.faces(x), 32);
  const auto [field, report] = pj::solve_adaptive(
      pj::Problem(pj::interior("pde", pj::sobol(film, 256), TwoTemperatures{}).with_data(laser),
                  pj::dirichlet("E", start, 300.0).on_outputs({0}),
                  pj::dirichlet("L", start, 300.0).on_outputs({1}),
                  pj::neumann("E insulated", faces, 0.0).on_outputs({0}),
                  pj::neumann("L insulated", faces, 0.0).on_outputs({1})),
      within(1e-6));
  const pj::Matrix surface = field.predict(pj::Matrix{{0, 1e-11}, {0, 1e-9}});
  CHECK_THAT(surface(0, 1), WithinRel(852.4296, 1e-5));
  CHECK_THAT(surface(1, 1), WithinRel(396.9076, 1e-5));
  CHECK(doubts(report).empty());
}

}  // namespace features
