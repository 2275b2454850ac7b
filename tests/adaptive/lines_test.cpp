// The method of lines, against closed forms.
#include <pinnjet/adaptive/stepping/radau.hpp>
#include <pinnjet/integrate.hpp>
#include <pinnjet/io.hpp>
#include <pinnjet/io/model.hpp>
#include <pinnjet/io/vtk_series.hpp>

#include <nlohmann/json.hpp>

#include <array>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "adaptive/laws.hpp"
#include "adaptive/vtk.hpp"
#include "io/files.hpp"

namespace adaptive::lines {

namespace fs = std::filesystem;
using io_tests::Scratch;
using pj::Matrix, std::cos, std::exp, std::sin;
enum { z = 2, t = 2 };
using Pair = std::function<std::array<double, 2>(Point)>;

pj::Sampler in(const pj::Shape& shape) { return pj::sobol(shape, 64); }
pj::Boundary sides(const pj::Box& box) { return box.faces(x) | box.faces(y); }

/// a u_tt + b u_t − (k + m u) Δu − m |∇u|² + w (x u_y − y u_x) − (r + g u) u = f, where the data
/// are f and r.
struct Scalar {
  using Needs = pj::Partials<D<t, t>, pj::Laplacian<x, y>>;
  double a = 0, b = 1, k = 1, m = 0, w = 0, g = 0;
  auto operator()(const auto& at, const auto& u) const {
    return a * d<t, t>(u) + b * d<t>(u) - (k + m * value(u)) * pj::laplacian(u) -
           m * (d<x>(u) * d<x>(u) + d<y>(u) * d<y>(u)) + w * (at[x] * d<y>(u) - at[y] * d<x>(u)) -
           (at.data(1) + g * value(u)) * value(u) - at.data(0);
  }
};

auto equation(const pj::Shape& shape, const Scalar& scalar, const Formula& source = {},
              const Formula& rate = {}) {
  const auto plain = pj::interior("pde", in(shape), scalar);
  const auto with_source = source ? plain.with_data(source) : plain.with_data(0.0);
  return rate ? with_source.with_data(rate) : with_source.with_data(0.0);
}

/// With a u + b ∂u/∂n = 0 on the sides.
auto boxed(const pj::Box& box, const Scalar& scalar, const Formula& start, double a, double b,
           const Formula& source = {}, const Formula& rate = {}) {
  return pj::Problem(equation(box, scalar, source, rate),
                     pj::robin("sides", on(sides(box)), a, b, 0.0),
                     pj::dirichlet("start", on(box.lower(t)), start));
}

void check(const pj::AdaptiveSolution& found, const pj::Shape& shape, const Formula& exact,
           double bound, int output = 0) {
  CHECK_THAT(found.report.description,
             says("galerkin on adaptive boxes") && says("marching along axis"));
  check_answer(found, error_of(found.field, shape, exact, output), bound);
}

const pj::Box cube({0, 0, 0}, {1, 1, 1});
const Formula mode = [](Point at) { return sin(pi<> * at[x]) * sin(pi<> * at[y]); };

TEST_CASE("Radau's matrices differentiate and integrate polynomials") {
  const int stages = GENERATE(1, 4, 8);
  const pj::detail::boxes::Radau radau(stages);
  for (int i = 0; i < stages; ++i) {
    double slope = 0, integral = 0, mean = 0;
    for (int j = 0; j < stages; ++j) {
      slope += radau.derivative[i][j] * std::pow(radau.nodes[j], stages);
      integral += radau.integral[i][j] * stages * std::pow(radau.nodes[j], stages - 1);
      mean += radau.weights[j] * std::pow(radau.nodes[j], 2 * stages - 2);
    }
    CHECK_THAT(slope, WithinAbs(stages * std::pow(radau.nodes[i], stages - 1), 1e-11));
    CHECK_THAT(integral, WithinAbs(std::pow(radau.nodes[i], stages), 1e-13));
    CHECK_THAT(mean, WithinAbs(1.0 / (2 * stages - 1), 1e-13));
  }
}

TEST_CASE("a march meets its tolerance for random operators and scales", "[long]") {
  pj::Random random(GENERATE(range(0, 6)));
  const double length = std::pow(10, random.uniform(-4, 4)),
               span = std::pow(10, random.uniform(-4, 4)),
               height = std::pow(10, random.uniform(-8, 8));
  const double p = random.uniform(1, 6) / length, q = random.uniform(1, 6) / length,
               speed = random.uniform(-6, 6) / span;
  const Scalar scalar{.k = std::pow(10, random.uniform(-2, 1)) * length * length / span,
                      .w = random.uniform(-2, 2) / span,
                      .g = -1 / span / height};
  const auto phase = [=](Point at) { return p * at[x] + q * at[y] - speed * at[t]; };
  const Formula exact = [=](Point at) { return height * (2 + sin(phase(at))); };
  const Formula source = [=](Point at) {
    return height * (cos(phase(at)) * (scalar.w * (at[x] * q - at[y] * p) - speed) +
                     scalar.k * (p * p + q * q) * sin(phase(at))) -
           scalar.g * std::pow(exact(at), 2);
  };
  const pj::Box box({0, 0, 0}, {length, length, span});
  check(
      pj::solve_adaptive(pj::Problem(equation(box, scalar, source),
                                     pj::dirichlet("known", on(sides(box) | box.lower(t)), exact)),
                         within(1e-6)),
      box, exact, 1e-6);
}

TEST_CASE("a quench is resolved from its first instant, and final values are marched backwards") {
  const auto slab = [](double s, double time) {
    double sum = 0;
    for (int n = 1; n < 400; n += 2)
      sum += 4 / (n * pi<>)*sin(n * pi<> * s) * exp(-0.1 * std::pow(n * pi<>, 2) * time);
    return sum;
  };
  check(
      pj::solve_adaptive(boxed(cube, {.k = 0.1}, constant(1), 1, 0), within(3e-3)), cube,
      [&](Point at) { return slab(at[x], at[t]) * slab(at[y], at[t]); }, 3e-3);
  const pj::Problem back(equation(cube, {.k = -0.1}),
                         pj::robin("sides", on(sides(cube)), 1.0, 0.0, 0.0),
                         pj::dirichlet("end", on(cube.upper(t)), mode));
  check(
      pj::solve_adaptive(pj::Problem(back), within(1e-5)), cube,
      [](Point at) { return mode(at) * exp(0.2 * pi<> * pi<> * (at[t] - 1)); }, 1e-5);
}

TEST_CASE("a membrane swings for many periods, and a wall absorbs a wave", "[long]") {
  const pj::Box box({0, 0, 0}, {1, 1, 20});
  const auto swinging =
      pj::solve_adaptive(boxed(box, {.a = 1, .b = 0}, mode, 1, 0)
                             .with(pj::initial_velocity<t>("rest", on(box.lower(t)), 0.0)),
                         within(1e-4));
  check(
      swinging, box, [](Point at) { return mode(at) * cos(std::sqrt(2) * pi<> * at[t]); }, 1e-4);

  const auto pulse = [](double s) { return exp(-100 * (s - 0.5) * (s - 0.5)); };
  const Formula halves = [&](Point at) {
    return (pulse(at[x] - at[t]) + pulse(at[x] + at[t])) / 2;
  };
  const auto open = pj::equation<pj::Partials<D<t>, D<pj::normal>>>(
      [](auto /*at*/, auto u) { return d<t>(u) + d<pj::normal>(u); });
  const pj::Problem leaving(equation(cube, {.a = 1, .b = 0}),
                            pj::robin("sides", on(cube.faces(y)), 0.0, 1.0, 0.0),
                            pj::dirichlet("start", on(cube.lower(t)), halves),
                            pj::initial_velocity<t>("rest", on(cube.lower(t)), 0.0),
                            pj::condition("ends", on(cube.faces(x)), open));
  check(pj::solve_adaptive(pj::Problem(leaving), within(1e-3)), cube, halves, 1e-3);
}

TEST_CASE("a spot is carried round, and leaves no trail of boxes", "[long]") {
  const pj::Box box({-1, -1, 0}, {1, 1, 1});
  const Formula spot = [](Point at) {
    return exp(-100 * (std::pow(at[x] - cos(pi<> * at[t]) / 2, 2) +
                       std::pow(at[y] - sin(pi<> * at[t]) / 2, 2)));
  };
  const auto found = pj::solve_adaptive(boxed(box, {.k = 0, .w = pi<>}, spot, 1, 0), within(1e-2));
  CHECK(error_of(found.field, box, spot) < std::min(1e-2, 10 * found.report.error));
  const Matrix boxes = found.field.boxes();
  const auto on_right = [&](int column, double time) {
    return (boxes.col(column).array() == time && boxes.col(x).array() >= 0).count();
  };
  CHECK(2 * on_right(3 + t, 1) < on_right(t, 0));
}

struct Porous {
  using Needs = pj::Gradient<2>;
  auto flux(const auto& /*at*/, const auto& u) const {
    return std::array{-2 * value(u) * d<x>(u), -2 * value(u) * d<y>(u)};
  }
  auto storage(const auto& /*at*/, const auto& u) const { return value(u); }
};

TEST_CASE("a front enters where nothing diffuses yet", "[long]") {
  const pj::Box box({0, 0, 0.1}, {2, 2, 1});
  const Formula barenblatt = [](Point at) {
    return std::max(0.0, 0.1 - (at[x] * at[x] + at[y] * at[y]) / 16 / std::sqrt(at[t])) /
           std::sqrt(at[t]);
  };
  check(pj::solve_adaptive(pj::Problem(pj::conservation_law("gas", box, Porous{}),
                                       pj::dirichlet("start", on(box.lower(t)), barenblatt)),
                           within(0.1)),
        box, barenblatt, 3e-2);
  check(pj::solve_adaptive(boxed(box, {.k = 0, .m = 2}, barenblatt, 0, 1), within(0.1)), box,
        barenblatt, 3e-2);
  const Formula still = [](Point at) { return cos(pi<> * at[x]) * cos(pi<> * at[y]); };
  check(pj::solve_adaptive(boxed(cube, {.k = 1e-170}, still, 0, 1), within(1e-3)), cube, still,
        1e-3);
}

TEST_CASE("a tiny seed grows, a trough grows back, and a blow-up is named", "[long]") {
  const pj::Box box({0, 0, 0}, {1, 1, 100});
  const auto logistic = [](double seed) {
    return [seed](Point at) { return 1 / (1 + (1 / seed - 1) * exp(-at[t])); };
  };
  check(pj::solve_adaptive(boxed(box, {.g = -1}, constant(1e-12), 0, 1, {}, constant(1)),
                           within(1e-3)),
        box, logistic(1e-12), 1e-3);
  // From just below an unstable rest, where every error is small beside the solution.
  check(
      pj::solve_adaptive(boxed(box, {.g = 1}, constant(1 - 1e-9), 0, 1, {}, constant(-1)),
                         within(1e-3)),
      box, [&](Point at) { return 1 - logistic(1e-9)(at); }, 1e-3);
  const Formula rate = [](Point at) { return 200 * (at[t] - 0.5); };
  check(
      pj::solve_adaptive(boxed(cube, {}, constant(1), 0, 1, {}, rate), within(1e-4)), cube,
      [](Point at) { return exp(100 * at[t] * (at[t] - 1)); }, 1e-4);
  const pj::Report report =
      pj::solve_adaptive(boxed(cube, {.g = 2}, constant(1), 0, 1), within(1e-3)).report;
  CHECK_THAT(doubts(report),
             says("no solution was found beyond 0.5") || says("no solution was found beyond 0.49"));
}

TEST_CASE("a disturbance far below the tolerance grows from an unstable rest", "[long]") {
  const double seed = GENERATE(1e-6, 1e-8, 1e-10), tolerance = GENERATE(1e-2, 1e-4),
               slope = GENERATE(0, 1);
  CAPTURE(seed, tolerance, slope);
  const double growth = -std::log(seed), rate = growth + 2 * pi<> * pi<>;
  const Formula rest = [=](Point at) { return 1 + slope * at[x]; };
  const Formula exact = [=](Point at) { return rest(at) + seed * exp(growth * at[t]) * mode(at); };
  const Formula source = [=](Point at) { return -rate * rest(at); };
  pj::Problem problem(equation(cube, {}, source, constant(rate)),
                      pj::robin("sides", on(sides(cube)), 1.0, 0.0, rest),
                      pj::dirichlet("start", on(cube.lower(t)), exact));
  check(pj::solve_adaptive(problem, within(tolerance)), cube, exact, tolerance);
}

TEST_CASE("all the heat of a narrow source arrives, however it moves or is switched", "[long]") {
  const auto heat = [](const Formula& source, double total) {
    const auto found =
        pj::solve_adaptive(boxed(cube, {.k = 0.05}, constant(0), 0, 1, source), within(3e-3));
    CHECK(doubts(found.report).empty());
    CHECK_THAT(pj::integrate(found.field, cube.upper(t), Itself{}, {.tolerance = 1e-4}).value,
               WithinRel(total, 3e-3));
  };
  heat(
      [](Point at) {
        return exp(-(std::pow(at[x] - 0.3 - 0.2 * at[t], 2) + std::pow(at[y] - 0.61, 2)) / 1e-4);
      },
      pi<> * 1e-4);
  heat(
      [](Point at) {
        return at[t] > 0.371 && at[t] < 0.372 && at[x] > 0.21 && at[x] < 0.26 ? 1 : 0;
      },
      5e-5);
  heat(
      [](Point at) {
        return exp(
            -(std::pow(at[x] - 0.7, 2) + std::pow(at[y] - 0.2, 2) + std::pow(at[t] - 0.4, 2)) /
            1e-4);
      },
      std::pow(pi<> * 1e-4, 1.5));
}

struct Flow {
  using Needs = pj::Partials<D<t>, pj::Laplacian<x, y>>;
  static constexpr int outputs = 3;
  auto operator()(const auto& /*at*/, const auto& w) const {
    const auto carried = [&](const auto& q) {
      return d<t>(q) + value(w[0]) * d<x>(q) + value(w[1]) * d<y>(q) - pj::laplacian(q) / 100;
    };
    return std::array{carried(w[0]) + d<x>(w[2]), carried(w[1]) + d<y>(w[2]),
                      d<x>(w[0]) + d<y>(w[1])};
  }
};

TEST_CASE("a pressure needs no initial value, and has a mean of zero unless it is pinned",
          "[long]") {
  const pj::Box box({0, 0, 0}, {2 * pi<>, 2 * pi<>, 2});
  const Formula along = [](Point at) { return -cos(at[x]) * sin(at[y]) * exp(-0.02 * at[t]); };
  const Formula pressure = [](Point at) {
    return -(cos(2 * at[x]) + cos(2 * at[y])) / 4 * exp(-0.04 * at[t]);
  };
  const Formula raised = [&](Point at) { return pressure(at) + at[t]; };
  const Pair vortices = [&](Point at) {
    return std::array{along(at), sin(at[x]) * cos(at[y]) * exp(-0.02 * at[t])};
  };
  const auto flow = pj::interior("flow", in(box), Flow{});
  const auto walled = pj::solve_adaptive(
      pj::Problem(
          flow, pj::dirichlet("known", on(sides(box) | box.lower(t)), vortices).on_outputs({0, 1})),
      within(1e-4));
  CHECK(error_of(walled.field, box, pressure, 2) < std::min(1e-4, 10 * walled.report.error));
  CHECK_THAT(doubts(walled.report),
             says("no unique solution: output 2 can change") && says("mean of zero"));

  const pj::Problem periodic(
      flow, pj::dirichlet("start", on(box.lower(t)), vortices).on_outputs({0, 1}),
      pj::periodic<pj::Gradient<2>, 3>("x", on(box.lower(x)), x, 2 * pi<>),
      pj::periodic<pj::Gradient<2>, 3>("y", on(box.lower(y)), y, 2 * pi<>),
      pj::dirichlet("pin", Matrix{{1, 2, 0}, {1, 2, 1}, {1, 2, 2}}, raised).on_outputs({2}));
  const auto found = pj::solve_adaptive(pj::Problem(periodic), within(1e-6));
  check(found, box, along, 1e-6);
  check(found, box, raised, 1e-6, 2);
}

TEST_CASE("a channel that starts at once settles, with nothing across it", "[long]") {
  const pj::Box box({0, 0, 0}, {0.2, 0.1, 2});
  const Pair inflow = [](Point at) { return std::array{40 * at[y] * (0.1 - at[y]), 0.0}; };
  const auto outflow = pj::equation<pj::Partials<D<x>>, 3>([](auto /*at*/, auto w) {
    return std::array{d<x>(w[0]) / 100 - value(w[2]), d<x>(w[1])};
  });
  const auto solve = [&](const Pair& start) {
    return pj::solve_adaptive(
        pj::Problem(
            pj::interior("flow", in(box), Flow{}),
            pj::dirichlet("walls", on(box.lower(x) | box.faces(y)), inflow).on_outputs({0, 1}),
            pj::condition("out", on(box.upper(x)), outflow),
            pj::dirichlet("start", on(box.lower(t)), start).on_outputs({0, 1})),
        within(0.1));
  };
  check(
      solve(inflow), box, [](Point at) { return 0.8 * (0.2 - at[x]); }, 1e-6, 2);
  const auto sudden = solve([](Point) { return std::array{0.0, 0.0}; });
  CHECK(doubts(sudden.report).empty());
  CHECK_THAT(value_at(sudden.field, {0.1, 0.05, 2}, 2), WithinRel(0.08, 1e-3));
}

TEST_CASE("the pressures at its two ends drive a channel", "[long]") {
  const pj::Box box({0, 0, 0}, {2, 1, 2});
  const Formula exact = [](Point at) {
    return at[y] * (1 - at[y]) + exp(-pi<> * pi<> * at[t] / 100) * sin(pi<> * at[y]);
  };
  const Pair velocity = [&](Point at) { return std::array{exact(at), 0.0}; };
  const Pair ends = [](Point at) { return std::array{0.0, 0.02 * (2 - at[x])}; };
  const auto found = pj::solve_adaptive(
      pj::Problem(
          pj::interior("flow", in(box), Flow{}),
          pj::dirichlet("walls", on(box.faces(y) | box.lower(t)), velocity).on_outputs({0, 1}),
          pj::dirichlet("ends", on(box.faces(x)), ends).on_outputs({1, 2})),
      within(1e-3));
  check(found, box, exact, 1e-3);
}

TEST_CASE("a potential needs no initial value") {
  // Ions between electrodes. The reference is from finite volumes on a fine graded mesh.
  const pj::Box box({0, 0}, {10, 100});
  const auto ions = pj::equation<pj::Partials<D<1>, D<x, x>>, 3>([](auto /*at*/, auto w) {
    const auto carried = [&](const auto& c, double charge) {
      return d<1>(c) - d<x, x>(c) - charge * (d<x>(c) * d<x>(w[2]) + value(c) * d<x, x>(w[2]));
    };
    return std::array{carried(w[0], 1), carried(w[1], -1),
                      d<x, x>(w[2]) - value(w[1]) + value(w[0])};
  });
  const auto wall = pj::equation<pj::Partials<D<x>>, 3>([](auto at, auto w) {
    return std::array{d<x>(w[0]) + value(w[0]) * d<x>(w[2]), d<x>(w[1]) - value(w[1]) * d<x>(w[2]),
                      value(w[2]) - 3 * at.normal(x)};
  });
  const auto found = pj::solve_adaptive(
      pj::Problem(
          pj::interior("ions", in(box), ions), pj::condition("walls", on(box.faces(x)), wall),
          pj::dirichlet("start", on(box.lower(1)), std::array{0.5, 0.5}).on_outputs({0, 1})),
      within(1e-5));
  check_answer(found, std::abs(value_at(found.field, {0, 100}) / 5.895791 - 1), 2e-5);
}

TEST_CASE("an equation of fourth order on a ring, with time as the first axis") {
  const pj::Box box({0, 0}, {1, 2 * pi<>});
  const Formula exact = [](Point at) { return exp(-0.7 * at[0]) * sin(2 * (at[1] - at[0])); };
  const auto pde = pj::equation<pj::Partials<D<0>, D<1, 1, 1, 1>>>([](auto /*at*/, auto u) {
    return d<0>(u) + d<1>(u) + d<1, 1>(u) / 40 + d<1, 1, 1, 1>(u) / 20;
  });
  check(pj::solve_adaptive(
            pj::Problem(
                pj::interior("pde", in(box), pde), pj::dirichlet("start", on(box.lower(0)), exact),
                pj::periodic<pj::Partials<D<1, 1, 1>>>("ring", on(box.lower(1)), 1, 2 * pi<>)),
            within(1e-7)),
        box, exact, 1e-7);
}

TEST_CASE("a pumping test gives its two unknowns, with error bars that hold", "[long]") {
  const double noise = GENERATE(0.0, 0.01);
  const pj::Box box({0.2, 0}, {1e4, 0.6});
  Matrix places(68, 2), heads(68, 1);
  pj::Random random(1);
  for (int i = 0; i < 68; ++i) {
    const double r = i < 34 ? 30 : 90, time = 0.1 * std::pow(8450, i % 34 / 33.0) / 1440,
                 u = r * r * 1.78e-4 / (4 * 462.6 * time);
    double well = -std::numbers::egamma - std::log(u), term = -1;  // Theis's function
    for (int k = 1; k < 80; ++k) well += (term *= -u / k) / k;
    places.row(i) << r, time;
    heads(i) = -788 / (4 * pi<> * 462.6) * well + noise * random.normal();
  }
  const pj::Unknown transmissivity{"T", 100}, storativity{"S", 1e-3};
  const auto pde = pj::equation<pj::Partials<D<1>, D<x, x>>>([](auto at, auto h) {
    return at.unknown(1) * d<1>(h) - at.unknown(0) * (d<x, x>(h) + d<x>(h) / at[x]);
  });
  const auto pump = pj::equation<pj::Partials<D<x>>>(
      [](auto at, auto h) { return 2 * pi<> * at[x] * at.unknown(0) * d<x>(h) - 788; });
  const pj::Report report =
      pj::solve_adaptive(
          pj::Problem(pj::interior("pde", in(box), pde).learning(transmissivity, storativity),
                      pj::condition("well", on(box.lower(x)), pump).learning(transmissivity),
                      pj::dirichlet("rest", on(box.lower(1) | box.upper(x)), 0.0),
                      pj::observations("heads", places, heads)),
          within(1e-4))
          .report;
  for (const auto& [k, truth] : {std::pair{0, 462.6}, {1, 1.78e-4}}) {
    CHECK(std::abs(report.unknowns[k].value - truth) <
          1e-4 * truth + 3 * report.unknowns[k].standard_error);
    CHECK(report.unknowns[k].standard_error < (1e-4 + 3 * noise) * truth);
  }
}

TEST_CASE("a delay is marched, whichever point of the pair is the earlier") {
  // u′ = −u(t − 1) from a history of 1 is a polynomial on each step.
  const Formula exact = [](Point at) {
    double sum = 0;
    for (int k = 0; k - 1 <= at[0]; ++k) sum += std::pow(k - 1 - at[0], k) / std::tgamma(k + 1);
    return sum;
  };
  const int later = GENERATE(0, 1);
  const auto dde = pj::equation<pj::Partials<D<0>>, 2>(
      [later](auto /*at*/, auto u) { return d<0>(u[later]) + value(u[1 - later]); });
  const auto found =
      pj::solve_adaptive(pj::Problem(pj::paired("dde", in(pj::Box({0.0 - later}, {8.0 - later})),
                                                {later == 1 ? 1.0 : -1.0}, dde),
                                     pj::dirichlet("history", in(pj::Box({-1}, {0})), 1.0)),
                         within(1e-9));
  CHECK_THAT(found.report.description, says("marching"));
  check_answer(found, std::max(error_of(found.field, pj::Box({0}, {8}), exact), 1e-13) - 1e-13,
               1e-9);
}

TEST_CASE("a ball in three dimensions and time is solved, saved and written as a series",
          "[long]") {
  const pj::Ball ball({0, 0, 0}, 1);
  const pj::Box span({0}, {0.2});
  const Formula exact = [](Point at) {
    const double angle = pi<> * std::hypot(at[x], at[y], at[z]) + 1e-9;
    return exp(-pi<> * pi<> * at[3]) * sin(angle) / angle;
  };
  const pj::Shape whole = pj::product(ball, span);
  const auto found = pj::solve_adaptive(
      pj::Problem(pj::conservation_law("ball", whole, Warming<3>{}),
                  pj::dirichlet("skin", on(pj::product(ball.boundary(), span)), 0.0),
                  pj::dirichlet("start", on(pj::product(ball, span.lower(0))), exact)),
      within(1e-2));
  check(found, whole, exact, 1e-2);
  const Matrix points{{0.1, 0.2, 0.3, 0.05}, {0.9, 0.9, 0, 0.1}};
  const auto rates = found.field.predict<pj::Partials<D<3>>>(points);
  CHECK_THAT(d<3>(rates)(0), WithinRel(-pi<> * pi<> * value(rates)(0), 0.05));
  CHECK(std::isnan(value(rates)(1)));

  const Scratch scratch;
  pj::io::save(scratch / "ball", found.field);
  CHECK(pj::io::read_model(scratch / "ball").predict(points)(0) == value(rates)(0));
  const fs::path list = scratch / "a \"ball\".vtk.series";
  CHECK_THROWS_WITH(pj::io::write_vtk_series(list, found.field, {0, 0.3}),
                    says("solved from 0 to 0.2"));
  CHECK_THROWS_WITH(pj::io::write_vtk_series(list, found.field, {0.1, 0}), says("and rise"));
  CHECK_THROWS_WITH(pj::io::write_vtk_series(scratch / "ball.pvd", found.field, {0}),
                    says("end in .vtk.series"));
  CHECK(std::distance(fs::directory_iterator(scratch / ""), {}) == 1);
  pj::io::write_vtk_series(list, found.field, {0, 0.2}, {}, {.divisions = 4});
  const nlohmann::json files = nlohmann::json::parse(std::ifstream(list))["files"];
  CHECK(files[1]["time"] == 0.2);
  std::ostringstream bytes;
  bytes << std::ifstream(scratch / files[1]["name"].get<std::string>()).rdbuf();
  const pj::Index count = std::stol(bytes.str().substr(bytes.str().find("POINTS ") + 7));
  Matrix nodes(count, 4);
  nodes << field_in(bytes.str(), "POINTS", count, 3), pj::Vector::Constant(count, 0.2);
  CHECK(pj::relative_l2(field_in(bytes.str(), "\nu 1", count, 1),
                        pj::field(exact).evaluate(pj::Points(nodes))) < 0.05);
}

auto two_materials(const pj::Boundary& started) {
  const pj::Ball core({0.5, 0.5}, 0.3);
  const pj::Box span({0}, {1});
  return pj::Problem(
      pj::conservation_law("shell", pj::product(square - core, span), Warming<2>{{0.2}, 2}),
      pj::conservation_law("core", pj::product(core, span), Warming<2>{{5, 1}, 1}),
      pj::dirichlet("start", on(started), 0.0));
}

TEST_CASE("a march keeps its heat, and its bits on any threads and when it is resumed") {
  const auto whole = pj::solve_adaptive(two_materials(cube.lower(t)), within(3e-3));
  const auto heat = [&](const pj::Shape& part) {
    return pj::integrate(whole.field, pj::product(part, pj::Box({0}, {1}).upper(0)), Itself{},
                         {.tolerance = 1e-4})
        .value;
  };
  const pj::Ball core({0.5, 0.5}, 0.3);
  CHECK_THAT(heat(core) + 2 * heat(square - core), WithinRel(0.09 * pi<>, 1e-3));

  const Scratch scratch;
  const pj::io::Checkpoint checkpoint{.path = scratch / "run", .resume = true};
  pj::SolveOptions alone = within(3e-3);
  alone.compute.threads = 1;
  const auto stop = [](pj::Training& training) {
    if (training.step() == 1) training.stop();
  };
  CHECK(pj::solve_adaptive(two_materials(cube.lower(t)), alone, stop, checkpoint).report.steps ==
        1);
  std::FILE* const out = std::tmpfile();
  const auto resumed = pj::solve_adaptive(two_materials(cube.lower(t)), alone,
                                          pj::Progress{.interval = 1e-9, .out = out}, checkpoint);
  CHECK(resumed.field.predict(in(cube)) == whole.field.predict(in(cube)));
  std::string text(4096, '\0');
  std::rewind(out);
  text.resize(std::fread(text.data(), 1, text.size(), out));
  std::fclose(out);
  CHECK_THAT(text, says("pass 2  marched to 1, 100% of the span"));
}

TEST_CASE("what cannot be marched is named, and no time still leaves a whole answer") {
  CHECK_THROWS_WITH(pj::solve_adaptive(two_materials(pj::Box({0, 0, 0}, {0.5, 1, 1}).lower(t))),
                    says("holds on only a part of the shape of term 'shell'"));
  CHECK_THROWS_WITH(pj::solve_adaptive(two_materials(cube.lower(x))), says("no initial value"));
  const auto hurried =
      pj::solve_adaptive(two_materials(cube.lower(t)), {.seconds = 1e-6, .quiet = true});
  CHECK(hurried.field.predict(in(cube)).allFinite());
  CHECK_THAT(doubts(hurried.report), says("the time ran out"));
}

}  // namespace adaptive::lines
