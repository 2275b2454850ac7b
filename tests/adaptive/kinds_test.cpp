// One problem of each kind that the solver covers, against its closed form. bench/adaptive has
// more.
#include <pinnjet/integrate.hpp>

#include "problems.hpp"

namespace kinds {

using namespace adaptive;
using std::cos, std::exp, std::sin;

void check(const pj::AdaptiveSolution& found, const pj::Shape& shape, const Formula& exact,
           double tolerance, int output = 0) {
  CAPTURE(found.report.message, found.report.error);
  CHECK(error_of(found.field, shape, exact, output) < tolerance);
  CHECK(found.report.error <= tolerance);
  CHECK(doubts(found.report).empty());
}

TEST_CASE("a re-entrant corner does not pollute the rest") {
  const pj::Shape ell = square - pj::Box({0.5, 0.5}, {1, 1});
  const Formula corner = [](Point at) {
    const double a = at[x] - 0.5, b = at[y] - 0.5, angle = std::atan2(-a, b);
    return std::cbrt(a * a + b * b) * sin(2 * (angle < -1e-9 ? angle + 2 * pi<> : angle) / 3);
  };
  const auto found =
      pj::solve_adaptive(planar(ell, laplace, constant(0), ell.boundary(), corner), within(1e-5));
  check(found, ell, corner, 1e-5);
  CHECK(found.field.boxes().rows() < 150);
}

TEST_CASE("no flux leaks through slivers and corners", "[long]") {
  // A tapered fin with a slot. The heat that its source makes must leave through its edges.
  const pj::Shape fin =
      pj::Shape(pj::Polygon({{0, 15}, {0, -15}, {60, -7}, {60, 7}})) - pj::Box({20, -3}, {28, 3});
  const auto [field, report] = pj::solve_adaptive(
      planar(
          fin, laplace, [](Point at) { return at[x] - 60; }, fin.boundary(), constant(0), 0.004, 1),
      within(3e-3));
  const pj::Integral sum = pj::integrate(
      field, fin.boundary(), pj::equation([](auto /*at*/, auto u) { return value(u); }));
  CHECK_THAT(0.004 * sum.value, WithinRel(44'400 - 48 * 36, 1e-3));
  CHECK(doubts(report).empty());
}

TEST_CASE("a source between the nodes is found") {
  const auto r2 = [](Point at) { return std::pow(at[x] - 0.31, 2) + std::pow(at[y] - 0.62, 2); };
  const Formula exact = [=](Point at) { return exp(-5e4 * r2(at)) + 0.01 * at[x]; };
  const Formula source = [=](Point at) { return exp(-5e4 * r2(at)) * (1e10 * r2(at) - 2e5); };
  // The tolerance is for the whole square, and the check for a window with 70% of the norm.
  const auto found =
      pj::solve_adaptive(planar(square, laplace, source, square.boundary(), exact), within(5e-5));
  check(found, pj::Box({0.3, 0.61}, {0.32, 0.63}), exact, 1e-4);

  const pj::Box times({0}, {60});
  const Formula pulse = [](Point at) { return at[0] > 20.1 && at[0] < 20.2 ? 1 : 0; };
  check(
      pj::solve_adaptive(on_line(times, {.b = 1}, pulse, times.lower(0), constant(0)),
                         within(1e-6)),
      times, [](Point at) { return std::clamp(at[0] - 20.1, 0.0, 0.1); }, 1e-6);
}

TEST_CASE("thin layers, many waves, and growth from a tiny seed") {
  const pj::Box line({0}, {1}), times({0}, {60});
  const auto solves = [](const pj::Box& box, const Ode& ode, const pj::Boundary& ends,
                         const Formula& exact) {
    check(pj::solve_adaptive(on_line(box, ode, constant(0), ends, exact), within(1e-7)), box, exact,
          1e-7);
  };
  solves(line, {.a = 1e-6, .b = -1}, line.boundary(),
         [](Point at) { return 1 - exp(1e6 * (at[x] - 1)); });
  solves(line, {.a = 1, .c = 1e6}, line.boundary(), [](Point at) { return cos(1000 * at[x]); });
  solves(times, {.b = 1, .c = -1, .e = 1}, times.lower(0),
         [](Point at) { return 1 / (1 + 1e12 * exp(-at[0])); });
}

TEST_CASE("final values are marched backwards, and marching can be turned off") {
  const Formula exact = [](Point at) { return exp(0.9 * (at[t] - 1)) * sin(3 * at[x]); };
  auto problem =
      planar(square, {.xx = 0.1, .y = 1}, constant(0), square.upper(t) | square.faces(x), exact);
  pj::SolveOptions options = within(1e-9);
  options.adaptive.marching = GENERATE(true, false);
  const auto found = pj::solve_adaptive(problem, options);
  check(found, square, exact, 1e-9);
  CHECK((found.report.description.find("marching") != std::string::npos) ==
        options.adaptive.marching);
}

TEST_CASE("a front into an unstable state survives passes that blow up") {
  // Fisher's equation with a cubic growth term has a travelling wave in closed form.
  const pj::Box domain({-20, 0}, {40, 16});
  const Formula exact = [](Point at) { return 1 / (1 + exp(at[x] / std::sqrt(2) - 1.5 * at[t])); };
  check(pj::solve_adaptive(planar(domain, {.xx = -1, .y = 1, .u = -1, .cube = 1}, constant(0),
                                  domain.lower(t) | domain.faces(x), exact),
                           within(1e-4)),
        domain, exact, 1e-4);
}

TEST_CASE("each output may have a domain of its own, with an interface between them") {
  const bool round = GENERATE(true, false);
  const pj::Box plate({-1, -1}, {1, 1}), strip({-0.3, -1}, {0.3, 1});
  const pj::Shape inner = round ? pj::Shape(pj::Ball({0, 0}, 0.5)) : pj::Shape(strip);
  // A field along x meets a disc, or a strip, that conducts ten times as well.
  const Formula inside = [=](Point at) { return at[x] * (round ? 2.0 / 11 : 0.1); };
  const Formula outside = [=](Point at) {
    if (round) return at[x] * (1 - 9.0 / 44 / (at[x] * at[x] + at[y] * at[y]));
    return at[x] - std::copysign(0.27, at[x]);
  };
  const auto contact = pj::equation<pj::Partials<D<pj::normal>>, 2>([](auto /*at*/, auto u) {
    return std::array{value(u[0]) - value(u[1]), d<pj::normal>(u[0]) - 10 * d<pj::normal>(u[1])};
  });
  const pj::Boundary rim = plate.boundary().where([=](Point at) { return !inner.contains(at); });
  const auto found = pj::solve_adaptive(
      pj::Problem(pj::interior("outer", pj::sobol(plate - inner, 256), Operator{laplace})
                      .with_data(0.0)
                      .on_outputs({0}),
                  pj::interior("inner", pj::sobol(inner, 256), Operator{laplace})
                      .with_data(0.0)
                      .on_outputs({1}),
                  pj::dirichlet("rim", pj::sobol(rim, 64), outside).on_outputs({0}),
                  pj::dirichlet("ends", pj::sobol(strip.faces(y), 64), inside)
                      .on_outputs({1})
                      .weighted(round ? 0 : 1),
                  pj::condition("contact", pj::sobol(round ? inner.boundary() : strip.faces(x), 64),
                                contact)),
      within(1e-6));
  check(found, plate - inner, outside, 1e-6);
  check(found, inner, inside, 1e-6, 1);

  const pj::Points across(pj::Matrix{{0.1, 0}, {round ? 0.5 : 0.3, 0}, {0.9, 0}});
  const pj::Matrix u = found.field.predict(across);
  CHECK((std::isnan(u(0, 0)) && std::isnan(u(2, 1))));
  CHECK_THAT(u(1, 0), WithinAbs(u(1, 1), 1e-6));
  CHECK(pj::values_of(found.field, {1}).evaluate(across.select({0, 1})) == u.col(1).head(2));
  const auto is_warm = pj::equation<pj::Partials<>, 2>(
      [](auto /*at*/, auto v) { return value(v[1]) > -9 ? 1.0 : 0.0; });
  CHECK_THAT(pj::integrate(found.field, inner, is_warm).value, WithinRel(inner.measure(), 1e-8));
  CHECK_THROWS_WITH(pj::integrate(found.field, plate, is_warm), says("is not defined at ("));
}

TEST_CASE("an integral over a cut shape fixes a constant") {
  const pj::Ball disc({0, 0}, 1);
  const auto identity = pj::equation([](auto /*at*/, auto u) { return u; });
  const auto problem = planar(
      disc, laplace, [](Point at) { return 8 * at[x]; }, disc.boundary(),
      [](Point at) { return 3 * at[x]; }, 0, 1);
  check(
      pj::solve_adaptive(
          problem.with(pj::integral_condition("mean", pj::sobol(disc, 64), identity, pi<>)),
          within(1e-8)),
      disc, [](Point at) { return 1 + at[x] * (at[x] * at[x] + at[y] * at[y]); }, 1e-8);
}

TEST_CASE("a channel in SI units, with an output that is zero and one with a large offset") {
  const pj::Box channel({0, 0}, {0.1, 0.002});
  const auto water = pj::equation<pj::Partials<pj::Laplacian<x, y>>, 3>([](auto /*at*/, auto out) {
    const auto& [u, v, p] = out;
    return std::array{
        1e3 * (value(u) * d<x>(u) + value(v) * d<y>(u)) + d<x>(p) - 1e-3 * pj::laplacian(u),
        1e3 * (value(u) * d<x>(v) + value(v) * d<y>(v)) + d<y>(p) - 1e-3 * pj::laplacian(v),
        d<x>(u) + d<y>(v)};
  });
  const Formula speed = [](Point at) { return 1e4 * at[y] * (0.002 - at[y]); };
  const bool has_outlet = GENERATE(true, false);
  const auto found = pj::solve_adaptive(
      pj::Problem(pj::interior("flow", pj::sobol(channel, 256), water),
                  pj::dirichlet("walls", pj::sobol(channel.boundary(), 64),
                                [=](Point at) {
                                  return std::array{speed(at), 0.0};
                                })
                      .on_outputs({0, 1}),
                  pj::dirichlet("outlet", pj::sobol(channel.upper(x), 8), 101'325.0)
                      .on_outputs({2})
                      .weighted(has_outlet ? 1 : 0)),
      within(1e-6));
  CHECK(error_of(found.field, channel, speed) < 1e-6);
  if (has_outlet) {
    check(
        found, channel, [](Point at) { return 101'325 + 20 * (0.1 - at[x]); }, 1e-6, 2);
  } else {
    CHECK_THAT(doubts(found.report), says("no unique solution: output 2 can change"));
  }
}

TEST_CASE("three dimensions: a disc through time") {
  const pj::Ball disc({0, 0}, 1);
  const pj::Box times({0}, {1});
  const pj::Shape cylinder = pj::product(disc, times);
  const Formula exact = [](Point at) { return exp(-0.5 * at[2]) * sin(at[x] + 2 * at[y] + 1); };
  const auto heat = pj::equation<pj::Partials<pj::Laplacian<x, y>, D<2>>>(
      [](auto /*at*/, auto u) { return d<2>(u) - 0.1 * pj::laplacian(u); });
  const pj::Boundary known =
      pj::product(disc.boundary(), times) | pj::product(disc, times.lower(0));
  const auto found =
      pj::solve_adaptive(pj::Problem(pj::interior("heat", pj::sobol(cylinder, 256), heat),
                                     pj::dirichlet("known", pj::sobol(known, 256), exact)),
                         within(1e-5));
  check(found, cylinder, exact, 1e-5);
  CHECK_THAT(found.report.description, says("marching along axis 2"));
}

TEST_CASE("the field's derivatives are those of the solution") {
  const pj::Ball disc({0, 0}, 1);
  const Formula exact = [](Point at) { return exp(2 * at[x]) * sin(2 * at[y]); };
  const auto [field, report] =
      pj::solve_adaptive(planar(disc, laplace, constant(0), disc.boundary(), exact), within(1e-10));
  const pj::Points rim = pj::sobol(disc.boundary(), 100).points();
  const auto u = field.predict<pj::Partials<D<x, y>, D<pj::normal>, pj::Laplacian<x, y>>>(rim);
  const auto near = [&](const pj::Matrix& found, const Formula& f) {
    return pj::relative_l2(found, pj::field(f).evaluate(rim)) < 1e-6;
  };
  const Formula other = [](Point at) { return exp(2 * at[x]) * cos(2 * at[y]); };
  CHECK(near(d<x, y>(u), [&](Point at) { return 4 * other(at); }));
  CHECK(near(d<pj::normal>(u),
             [&](Point at) { return 2 * (exact(at) * at[x] + other(at) * at[y]); }));
  CHECK(pj::laplacian(u).norm() < 1e-4);
  CHECK(pj::values_of(field).evaluate(rim) == value(u));

  CHECK_THROWS_WITH(field.predict(pj::Matrix::Constant(1, 2, 1.5)),
                    says("was solved from -1 to 1"));
  CHECK_THROWS_WITH(field.predict(pj::Matrix::Zero(1, 3)),
                    says("3 coordinates but the field has 2"));
  CHECK_THROWS_WITH(field.predict<pj::Partials<D<pj::normal>>>(rim.coordinates),
                    says("points have none"));
}

}  // namespace kinds
