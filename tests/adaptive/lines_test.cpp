// The method of lines, against closed forms.
#include <pinnjet/adaptive/stepping/radau.hpp>
#include <pinnjet/integrate.hpp>

#include <array>
#include <cmath>

#include "adaptive/lines.hpp"

namespace adaptive::lines {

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

TEST_CASE("a disturbance of a rest at zero costs no more for being tiny", "[long]") {
  const double seed = GENERATE(1e-8, 1e-20), growth = -std::log(seed);
  CAPTURE(seed);
  const Formula exact = [=](Point at) { return seed * exp(growth * at[t]) * mode(at); };
  const auto found = pj::solve_adaptive(
      boxed(cube, {}, exact, 1, 0, {}, constant(growth + 2 * pi<> * pi<>)), within(1e-3));
  check(found, cube, exact, 1e-3);
  CHECK(found.field.boxes().rows() < 5 * growth);  // a few for each factor of e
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

}  // namespace adaptive::lines
