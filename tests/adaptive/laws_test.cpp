// Conservation laws of many kinds, against closed forms.
#include <algorithm>
#include <array>
#include <cmath>

#include "adaptive/laws.hpp"

namespace adaptive::laws {

/// The flux is wind·u − k(u) |∇u|^power K ∇u, and the source is the data.
struct Medium {
  using Needs = pj::Gradient<2>;
  double xx = 1, xy = 0, yy = 1, wind = 0, power = 0;
  double rise = 0, knee = -1e9;  // k(u) is 1 + rise · max(u − knee, 0)
  double band = 0;  // the width of a band about u = ½ in which there is a further source

  auto flux(const auto& /*at*/, const auto& u) const {
    auto k = 1 + 0 * value(u);
    if (rise != 0 && value(u) > knee) k += rise * (value(u) - knee);
    if (power != 0) k *= pow(d<x>(u) * d<x>(u) + d<y>(u) * d<y>(u) + 1e-30, power / 2);
    return std::array{wind * value(u) - k * (xx * d<x>(u) + xy * d<y>(u)),
                      -k * (xy * d<x>(u) + yy * d<y>(u))};
  }
  auto source(const auto& at, const auto& u) const {
    return at.data() + (abs(value(u) - 0.5) < band / 2 ? 1 / band : 0.0);
  }
};

auto medium(const char* name, const pj::Shape& shape, const Medium& law,
            const Formula& source = constant(0)) {
  return pj::conservation_law(name, shape, law).with_data(source);
}

pj::AdaptiveSolution held(const pj::Shape& shape, const Medium& law, const Formula& source,
                          const Formula& exact, double tolerance) {
  return pj::solve_adaptive(pj::Problem(medium("law", shape, law, source),
                                        pj::dirichlet("wall", on(shape.boundary()), exact)),
                            within(tolerance));
}

void check_held(const pj::Shape& shape, const Medium& law, const Formula& source,
                const Formula& exact, double tolerance = 1e-6) {
  const auto solution = held(shape, law, source, exact, tolerance);
  check_answer(solution, error_of(solution.field, shape, exact), 2 * tolerance);
}

TEST_CASE("a conductivity that rises with the temperature, from a knee in its table") {
  const double knee = GENERATE(-1.0, 0.6);
  // Kirchhoff's potential, ∫ k du, is harmonic.
  check_held(
      square, {.rise = 3, .knee = knee}, constant(0),
      [=](Point at) {
        const double above = std::exp(at[x]) * std::sin(at[y]) - knee;
        return knee + (above > 0 ? (std::sqrt(1 + 6 * above) - 1) / 3 : above);
      },
      1e-5);
}

TEST_CASE("a flux that is cubic in the gradient, with wall values that are only rounding") {
  check_held(
      pj::Ball({0, 0}, 1), {.power = 2}, constant(2),
      [](Point at) { return 0.75 * (1 - std::pow(std::hypot(at[x], at[y]), 4 / 3.0)); }, 1e-5);
}

TEST_CASE("a wind makes a thin layer at the outflow") {
  const double wind = GENERATE(30.0, 3000.0);
  check_held(square, {.wind = wind}, constant(0),
             [=](Point at) { return (1 - std::exp(wind * (at[x] - 1))) * (1 + at[y]); });
}

TEST_CASE("fibres that conduct a hundred times as well along a slanted direction") {
  const Formula exact = [](Point at) { return std::sin(3 * at[x] + at[y]); };
  check_held(
      pj::Polygon({{0, 0}, {1, 0.2}, {0.8, 1}, {0.4, 0.5}, {-0.1, 0.9}}),
      {.xx = 50.5, .xy = 49.5, .yy = 50.5}, [&](Point at) { return (505 + 6 * 49.5) * exact(at); },
      exact);
}

TEST_CASE("a slender strip that lies askew") {
  check_held(pj::Polygon({{0, 0}, {8, 6}, {7.88, 6.16}, {-0.12, 0.16}}), {}, constant(0),
             [](Point at) { return std::exp(at[x] / 4) * std::cos(at[y] / 4); });
}

TEST_CASE("a re-entrant corner between slanted sides") {
  constexpr double power = 0.6, turn = 0.3, end = turn + pi<> / power;
  const pj::Polygon shape({{0, 0},
                           {std::cos(turn), std::sin(turn)},
                           {0.1, 1},
                           {-1, 0.2},
                           {-0.3, -1},
                           {std::cos(end), std::sin(end)}});
  check_held(shape, {}, constant(0), [](Point at) {
    const double angle = std::atan2(at[y], at[x]) - turn;
    return std::pow(std::hypot(at[x], at[y]), power) *
           std::sin(power * (angle < -0.2 ? angle + 2 * pi<> : angle));
  });
}

TEST_CASE("a slanted crack parts its two sides, however narrow it is") {
  const double width = GENERATE(1e-2, 1e-5), c = std::cos(0.4), s = std::sin(0.4);
  const pj::Box plate({-1, -1}, {1, 1});
  const pj::Shape cracked = plate - pj::Polygon({{0, 0},
                                                 {-3 * c - width * s, width * c - 3 * s},
                                                 {width * s - 3 * c, -3 * s - width * c}});
  const double power = pi<> / 2 / (pi<> - std::atan(width / 3));
  const Formula exact = [=](Point at) {
    return std::pow(std::hypot(at[x], at[y]), power) *
           std::sin(power * std::atan2(c * at[y] - s * at[x], c * at[x] + s * at[y]));
  };
  const auto solution = pj::solve_adaptive(
      pj::Problem(medium("plate", cracked, {}), pj::dirichlet("rim", on(plate.boundary()), exact)),
      within(1e-5));
  check_answer(solution, error_of(solution.field, cracked, exact), 1e-5);
}

TEST_CASE("a thin coat insulates a material from itself, and is refused if it has many facets") {
  const pj::Ball bore({0, 0}, 0.5), skin({0, 0}, 2);
  const Formula exact = [](Point at) {
    const double r = std::hypot(at[x], at[y]);
    return std::log(r) + 999 * std::log(std::clamp(r, 1.0, 1.001));
  };
  const auto solve = [&](const pj::Shape& coat) {
    return pj::solve_adaptive(
        pj::Problem(medium("pipe", skin - bore - coat, {}),
                    medium("coat", coat, {.xx = 1e-3, .yy = 1e-3}),
                    pj::dirichlet("walls", on(bore.boundary() | skin.boundary()), exact)),
        within(1e-5));
  };
  const auto solution = solve(pj::Ball({0, 0}, 1.001) - pj::Ball({0, 0}, 1));
  check_answer(solution, error_of(solution.field, skin - bore, exact), 1e-5);
  pj::Matrix corners(100, 2);
  for (int k = 0; k < 100; ++k) corners.row(k) << std::cos(k * pi<> / 50), std::sin(k * pi<> / 50);
  CHECK_THROWS_WITH(solve(pj::Polygon(pj::Matrix(1.001 * corners)) - pj::Polygon(corners)),
                    PINNJET_CONTAINS("slit"));
}

TEST_CASE("materials that miss each other by a hair are refused") {
  const pj::Box next({1 + 1e-8, 0}, {2, 1});
  CHECK_THROWS_WITH(
      pj::solve_adaptive(
          pj::Problem(medium("left", square, {}), medium("right", next, {}),
                      pj::dirichlet("ends", on(square.lower(x) | next.upper(x)), constant(1))),
          within(1e-5)),
      PINNJET_CONTAINS("by a hair"));
}

struct Tabulated {
  using Needs = pj::Gradient<2>;
  auto flux(const auto& at, const auto& u) const {
    return std::array{-at.data() * d<x>(u), -at.data() * d<y>(u)};
  }
};

TEST_CASE("a conductivity that jumps within its data") {
  const auto check = [](const Formula& k, const Formula& exact, double tolerance) {
    const auto solution = pj::solve_adaptive(
        pj::Problem(pj::conservation_law("law", square, Tabulated{}).with_data(k),
                    pj::dirichlet("wall", on(square.boundary()), exact)),
        within(tolerance));
    const double error = error_of(solution.field, square, exact);
    CHECK(error < std::min(2 * tolerance, 3 * solution.report.error + 1e-10));
  };
  SECTION("in a thin layer across an axis") {
    check([](Point at) { return std::abs(at[x] - 0.3) < 5e-5 ? 1 / 10'001.0 : 1; },
          [](Point at) { return at[x] + std::clamp(1e4 * (at[x] - 0.3), -0.5, 0.5); }, 1e-8);
  }
  SECTION("along a slanted line") {
    const Formula side = [](Point at) { return at[x] + 0.3 * at[y] - 0.6; };
    check([&](Point at) { return side(at) < 0 ? 1 : 50; },
          [&](Point at) { return std::min(side(at), side(at) / 50); }, 3e-3);
  }
}

TEST_CASE("round inclusions of any contrast and place") {
  pj::Random random(GENERATE(1, 2, 3));
  const double k = std::pow(10, random.uniform(-4, 4)), radius = random.uniform(0.05, 0.3);
  const double cx = random.uniform(0.35, 0.65), cy = random.uniform(0.35, 0.65);
  const pj::Ball inclusion({cx, cy}, radius);
  const Formula exact = [=](Point at) {
    const double r = std::max(std::hypot(at[x] - cx, at[y] - cy) / radius, 1.0);
    return (at[x] - cx) * (1 + (1 - k) / (1 + k) / (r * r));
  };
  const auto solution =
      pj::solve_adaptive(pj::Problem(medium("matrix", square - inclusion, {}),
                                     medium("inclusion", inclusion, {.xx = k, .yy = k}),
                                     pj::dirichlet("wall", on(square.boundary()), exact)),
                         within(1e-7));
  check_answer(solution, error_of(solution.field, square, exact), 1e-7);
}

TEST_CASE("a pipe that radiates, and a heater foil between its two layers") {
  const pj::Ball bore({0, 0}, 1), joint({0, 0}, 2), skin({0, 0}, 3);
  // With u = 2 on the skin, which loses 16 · 0.1 there, the foil gives 2.4 on each unit of its
  // length.
  const auto solution =
      pj::solve_adaptive(pj::Problem(medium("inner", joint - bore, {}),
                                     medium("outer", skin - joint, {.xx = 4, .yy = 4}),
                                     pj::flux_condition("foil", joint.boundary(), -2.4),
                                     pj::flux_condition("sky", skin.boundary(), Air{0, 0, 0.1})),
                         within(1e-6));
  const Formula exact = [](Point at) {
    return 2 + 1.2 * std::log(3 / std::max(std::hypot(at[x], at[y]), 2.0));
  };
  check_answer(solution, error_of(solution.field, skin - bore, exact), 1e-6);
}

TEST_CASE("an insulated plate needs a pin, and says so without one") {
  const Formula exact = [](Point at) {
    return 3 + std::cos(pi<> * at[x]) * std::cos(2 * pi<> * at[y]);
  };
  const auto plate =
      medium("plate", square, {}, [&](Point at) { return 5 * pi<> * pi<> * (exact(at) - 3); });
  const auto solution = pj::solve_adaptive(
      pj::Problem(plate, pj::dirichlet("pin", pj::Matrix::Zero(1, 2), 4.0)), within(1e-6));
  check_answer(solution, error_of(solution.field, square, exact), 1e-6);
  CHECK_THAT(doubts(pj::solve_adaptive(pj::Problem(plate), within(1e-6)).report),
             PINNJET_CONTAINS("unique") || PINNJET_CONTAINS("determine"));
}

TEST_CASE("a source in a narrow band of the solution's values earns a warning") {
  const auto solution = held(
      square, {.band = 1e-5}, constant(0), [](Point at) { return at[x] + 0.013; }, 1e-2);
  CHECK_THAT(doubts(solution.report), PINNJET_CONTAINS("narrow band"));
}

struct Layer {
  using Needs = pj::Partials<D<x>>;
  double k, capacity;
  auto flux(const auto& /*at*/, const auto& u) const { return std::array{-k * d<x>(u)}; }
  auto storage(const auto& /*at*/, const auto& u) const { return capacity * value(u); }
};

TEST_CASE("two layers with their own capacities cool in one mode") {
  // The modes sin(x) and cos(2 (x − 1)) + b sin(2 (x − 1)) meet at x = 1 with one value and flux.
  const pj::Box left({0, 0}, {1, 2}), right({1, 0}, {2, 2}), both({0, 0}, {2, 2});
  const Formula exact = [](Point at) {
    const double beyond =
        std::sin(1) * std::cos(2 * at[x] - 2) + std::cos(1) / 10 * std::sin(2 * at[x] - 2);
    return std::exp(-at[t]) * (at[x] < 1 ? std::sin(at[x]) : beyond);
  };
  const auto solution =
      pj::solve_adaptive(pj::Problem(pj::conservation_law("left", left, Layer{1, 1}),
                                     pj::conservation_law("right", right, Layer{5, 20}),
                                     pj::dirichlet("start", on(both.lower(t)), exact),
                                     pj::dirichlet("ends", on(both.faces(x)), exact)),
                         within(1e-7));
  check_answer(solution, error_of(solution.field, both, exact), 1e-7);
}

TEST_CASE("a ball of another material in a cube", "[long]") {
  const pj::Box cube({0, 0, 0}, {1, 1, 1});
  const pj::Ball ball({0.5, 0.45, 0.52}, 0.25);
  const Formula exact = [](Point at) {
    const double r = std::max(4 * std::hypot(at[x] - 0.5, at[y] - 0.45, at[2] - 0.52), 1.0);
    return (at[x] - 0.5) * (1 - 0.75 / (r * r * r));
  };
  const auto solution =
      pj::solve_adaptive(pj::Problem(pj::conservation_law("cube", cube - ball, Conductor<3>{1}),
                                     pj::conservation_law("ball", ball, Conductor<3>{10}),
                                     pj::dirichlet("wall", on(cube.boundary()), exact)),
                         within(1e-3));
  check_answer(solution, error_of(solution.field, cube, exact), 1e-3);
}

TEST_CASE("a law is refused by a network, and beside readings") {
  const auto law = medium("law", square, {});
  const auto wall = pj::dirichlet("wall", on(square.boundary()), constant(0));
  pj::Problem problem(law, wall);
  pj::Mlp<> network({2, 4, 1});
  CHECK_THROWS_WITH(pj::Objective(network, problem), PINNJET_CONTAINS("solve_adaptive"));
  const auto readings =
      pj::observations("readings", pj::Matrix::Constant(1, 2, 0.5), pj::Matrix::Ones(1, 1));
  CHECK_THROWS_WITH(pj::solve_adaptive(pj::Problem(law, wall, readings), within(1e-3)),
                    PINNJET_CONTAINS("has readings"));
}

}  // namespace adaptive::laws
