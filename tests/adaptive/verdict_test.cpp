#include "problems.hpp"

namespace verdict {

using namespace adaptive;

TEST_CASE("a problem with no unique solution is named as such") {
  const auto check = [](auto problem) {
    const pj::Report report = pj::solve_adaptive(problem, within(1e-6)).report;
    CHECK_THAT(doubts(report), says("no unique solution"));
    CHECK(std::isinf(report.error));
  };
  const Formula wave = [](Point at) { return std::sin(pi<> * at[x]); };
  const Formula harmonic = [](Point at) { return std::exp(at[x]) * std::sin(at[y]); };
  check(planar(square - pj::Box({0.5, 0.5}, {1, 1}), laplace, constant(-1), square.lower(x),
               constant(0), 0, 1));
  check(planar(
      square, laplace, [](Point at) { return std::cos(pi<> * at[x]); }, square.boundary(),
      constant(0), 0, 1));
  check(planar(square, laplace, constant(0), square.faces(x) | square.lower(y), harmonic));
  check(planar(square, {.xx = -0.1, .y = 1}, constant(0), square.lower(t) | square.lower(x), wave));
  const pj::Box line({0}, {pi<>});
  check(on_line(line, {.a = 1, .c = 1}, constant(0), line.boundary(), constant(0)));
}

TEST_CASE("near a resonance the estimate holds, or there is a warning", "[long]") {
  const int level = GENERATE(100, 125, 200);  // a sum of two squares
  const double detuning = GENERATE(1e-4, 1e-6, 1e-7, 1e-8);
  const double k = pi<> * std::sqrt(level) * (1 + detuning);
  const Formula waves = [=](Point at) {
    return std::sin(k * (0.6 * at[x] + 0.8 * at[y])) + std::cos(k * at[x]);
  };
  const auto [field, report] = pj::solve_adaptive(
      planar(square, {.xx = 1, .yy = 1, .u = k * k}, constant(0), square.boundary(), waves),
      within(1e-7));
  INFO(level << ", " << detuning);
  CHECK(error_of(field, square, waves) < 10 * report.error);
  CHECK(report.warnings.empty() == (report.error < 1e-3));
  CHECK((detuning < 1e-6 || report.error < 1e-7));
}

TEST_CASE("a problem with no solution gets a warning that says where") {
  const pj::Box line({0}, {1}), times({0}, {3});
  const auto warning = [](auto problem) {
    return doubts(pj::solve_adaptive(problem, within(1e-6)).report);
  };
  // u″ + 4 u² + 20 = 0 is beyond its fold. A fit hides the defect in tiny boxes.
  CHECK_THAT(warning(on_line(line, {.a = 1, .e = 4}, constant(-20), line.boundary(), constant(0))),
             says("term 'ode', in ["));
  CHECK_THAT(warning(on_line(line, {.b = 1}, constant(1), line.boundary(), constant(2))),
             says("terms agree"));
  CHECK_THAT(warning(on_line(times, {.b = 1, .e = -1}, constant(0), times.lower(0), constant(1))),
             says("no solution was found beyond 1 ") || says("no solution was found beyond 0.99"));
  CHECK_THAT(warning(on_line(line, {.a = 1, .e = 1, .root = true}, constant(0), line.boundary(),
                             constant(1))),
             says("term 'ode' or its slope is not finite"));
}

TEST_CASE("with no time at all there is still a whole answer, and a warning") {
  const Formula start = [](Point at) { return std::sin(pi<> * at[x]); };
  const bool marches = GENERATE(true, false);
  const auto [field, report] = pj::solve_adaptive(
      planar(square, {.xx = -1e-3, .yy = marches ? 0.0 : -1e-3, .y = 1, .transport = 1},
             constant(0), marches ? square.lower(t) | square.faces(x) : square.boundary(), start),
      {.seconds = 1e-6, .quiet = true});
  CHECK(report.reason == pj::Stop::seconds);
  CHECK_THAT(doubts(report), says("the time ran out"));
  CHECK(field.predict(pj::grid(square, 100)).allFinite());
}

TEST_CASE("a fit that would not fit in memory is refused") {
  const Formula waves = [](Point at) { return std::sin(30 * at[x] + 40 * at[y]); };
  auto problem =
      planar(square, {.xx = 1, .yy = 1, .u = 2500}, constant(0), square.boundary(), waves);
  pj::SolveOptions options = within(1e-8);
  options.adaptive.memory = 1000;
  CHECK_THROWS_WITH(pj::solve_adaptive(problem, options), says("MB for its first boxes"));
  options.adaptive.memory = 3'000'000;
  CHECK_THAT(doubts(pj::solve_adaptive(problem, options).report),
             says("allow more with adaptive.memory"));
}

TEST_CASE("mistakes in a problem are named") {
  const auto edge = pj::dirichlet("edge", pj::sobol(square.boundary(), 64), 0.0);
  const auto solve = [&](const pj::Sampler& points) {
    return pj::solve_adaptive(pj::Problem(pj::interior("pde", points, Operator{laplace}), edge));
  };
  CHECK_THROWS_WITH(solve(pj::sobol(square, 64)), says("term 'pde' reads a data column"));
  CHECK_THROWS_WITH(solve(pj::sobol(pj::Box({0}, {1}), 64)),
                    says("those of the first term have 1"));
}

TEST_CASE("on bare points one network is trained, and the report says so") {
  const pj::Box line({0}, {1});
  const Formula exact = [](Point at) { return std::exp(at[x]); };
  const auto [field, report] = pj::solve_adaptive(
      pj::Problem(
          pj::interior("ode", pj::grid(line, 40).points(), Ode{.a = 1, .c = -1}).with_data(0.0),
          pj::dirichlet("ends", pj::uniform(line.boundary(), 2), exact)),
      within(1e-4));
  CHECK_THAT(report.description,
             says("one network in place of boxes, since no equation for output 0"));
  CHECK(field.boxes().rows() == 0);
  CHECK(error_of(field, line, exact) < 1e-3);
}

}  // namespace verdict
