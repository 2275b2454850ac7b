// `solve` need not find every answer, but it must not give a wrong one in silence.
#include <functional>

#include "support/backend.hpp"

namespace verdicts {

using namespace equations;
using Function = std::function<double(pj::Point)>;

/// a u″ + b u′ + c u + r exp(−8750/u) = f.
struct Line {
  using Needs = pj::Partials<pj::D<x, x>>;
  double a = 0, b = 0, c = 0, r = 0;
  auto operator()(const auto& at, const auto& u) const {
    auto sum = a * pj::d<x, x>(u) + b * pj::d<x>(u) + c * pj::value(u) - at.data();
    return r == 0 ? sum : sum + r * exp(-8750 / pj::value(u));
  }
};

struct Case {
  double length = 1;
  Line equation{};
  Function source = [](pj::Point /*at*/) { return 0.0; };
  Function exact{};
  Line condition{.c = 1};  // at both ends, or for a first-order equation at the first
  Function target = exact;
  pj::Index points = 24;
};

struct Result {
  pj::Report report;
  double error;
  std::string warning;
  pj::State state;
};

Result solve(const Case& given, pj::Index steps, double tolerance = 1e-6,
             const std::function<void(pj::Training&)>& begin = {}) {
  struct Steer {
    pj::Index last;
    std::function<void(pj::Training&)> begin;
    pj::State& state;
    void finish(pj::Training& training, const pj::Report& /*report*/) const {
      state = training.save();
    }
    void start(pj::Training& training) const {
      if (begin) begin(training);
    }
    void operator()(pj::Training& training) const {
      if (training.step() >= last) training.stop();
    }
  };
  pj::State state;
  const pj::Box line({0.0}, {given.length});
  const pj::Sampler ends =
      given.equation.a == 0 ? pj::uniform(line.lower(x), 1) : pj::uniform(line.boundary(), 2);
  const pj::Solution solution = pj::solve(
      pj::Problem(
          pj::interior("ode", pj::grid(line, given.points), given.equation).with_data(given.source),
          pj::condition("ends", ends, given.condition).with_data(given.target)),
      {.tolerance = tolerance, .seconds = 1e6, .quiet = true}, Steer{steps, begin, state});
  const pj::Points at = pj::grid(line, 200).points();
  const std::vector<std::string>& warnings = solution.report.warnings;
  return {solution.report,
          pj::relative_l2(solution.network.predict(at), pj::field(given.exact).evaluate(at)),
          warnings.empty() ? "" : warnings.back(), state};
}

Case half_wave(double size, double offset) {
  return {.equation = {.a = -1},
          .source = [=](pj::Point at) { return 9 * size * std::sin(3 * at[x]); },
          .exact = [=](pj::Point at) { return offset + size * std::sin(3 * at[x]); }};
}

TEST_CASE("the estimate of solve bounds the error, early and late, in any units", "[long]") {
  pj::Random random(4);
  for (const pj::Index steps : {1, 6, 40}) {
    const double size = std::pow(10, random.uniform(-6, 6));
    const Result result = solve(half_wave(size, size * random.uniform(-1, 1)), steps);
    INFO(steps << " steps, size " << size << ": " << result.warning);
    CHECK(result.report.error > result.error);
    CHECK(result.report.error < 1000 * result.error);
    CHECK((result.error < 1e-2 || !result.warning.empty()));
    CHECK((steps < 40 || result.warning.empty()));
  }
}

TEST_CASE("solve warns of a wrong answer whose loss is low") {
  // The network all but meets u′ = u and u(0) = 1 by staying small.
  const Result growth = solve({.length = 25,
                               .equation = {.b = 1, .c = -1},
                               .exact = [](pj::Point at) { return std::exp(at[x]); }},
                              15);
  CHECK(growth.error > 0.5);
  CHECK_THAT(growth.warning, says("may be wrong"));

  // A source that lies between the points.
  const auto bump = [](pj::Point at) { return std::exp(-std::pow((at[x] - 0.5) / 1e-3, 2)); };
  const Result narrow = solve({.equation = {.b = 1},
                               .source = [=](pj::Point at) { return 1e3 * bump(at); },
                               .exact = [](pj::Point at) { return at[x] < 0.5 ? 1 : 2.77; }},
                              10);
  CHECK((narrow.report.loss < 1e-8 && narrow.error > 0.1));
  CHECK_THAT(narrow.warning, says("term 'ode' is the furthest"));
}

struct Seasons {
  using Needs = pj::Partials<pj::D<x>>;
  auto operator()(const auto& at, const auto& u) const {
    return pj::d<x>(u) + at.data() * pj::value(u);
  }
};

TEST_CASE("solve warns of a trough that it has lost, and not of a plain decay", "[long]") {
  const auto warnings = [](const Function& rate) {
    const pj::Box times({0.0}, {2 * pj::pi<>});
    return pj::solve(
               pj::Problem(pj::interior("ode", pj::grid(times, 200), Seasons{}).with_data(rate),
                           pj::dirichlet("start", pj::uniform(times.lower(x), 1), 1.0)),
               {.seconds = 1e6, .quiet = true},
               [](pj::Training& training) {
                 if (training.step() >= 500) training.stop();
               })
        .report.warnings;
  };
  CHECK_THAT(warnings([](pj::Point at) { return 10 * std::sin(at[x]); }).at(0), says("grow back"));
  CHECK(warnings([](pj::Point /*at*/) { return 10.0; }).empty());
}

TEST_CASE("solve does not miss a pulse of a millionth of the span", "[long]") {
  const double start = GENERATE(0.1234, 0.77);
  const auto passed = [=](pj::Point at) { return std::clamp((at[x] - start) / 1e-6, 0.0, 1.0); };
  const Result result =
      solve({.equation = {.b = 1},
             .source = [=](pj::Point at) { return passed(at) > 0 && passed(at) < 1 ? 1e6 : 0; },
             .exact = [=](pj::Point at) { return 1 + passed(at); }},
            25);
  CHECK(result.report.error > result.error / 10);
  CHECK_THAT(result.warning, says("may be wrong"));
}

TEST_CASE("solve names a problem that has no unique answer") {
  Case slopes = half_wave(1, 0);
  slopes.condition = {.b = 1};
  slopes.target = [](pj::Point at) { return 3 * std::cos(3 * at[x]); };
  const Result result = solve(slopes, 10);
  CHECK_THAT(result.warning, says("no unique solution"));
  CHECK(result.report.error == INFINITY);
}

TEST_CASE("solve starts near the boundary values, where an Arrhenius factor is finite") {
  const auto exact = [](pj::Point at) { return 330 + 20 * at[x]; };
  const Result result =
      solve({.equation = {.b = 1, .r = 1e12},
             .source = [=](pj::Point at) { return 20 + 1e12 * std::exp(-8750 / exact(at)); },
             .exact = exact},
            25);
  CHECK(result.error < 1e-5);
  CHECK(result.warning.empty());
}

TEST_CASE("solve counts its set-up, and says when the time ran out") {
  double at_start = 0;
  const Result result = solve(half_wave(1, 0), 99, 1e-6, [&](pj::Training& training) {
    at_start = training.seconds();
    pj::detail::charge(training, 1e6);
  });
  CHECK(at_start > 0);
  CHECK((result.report.reason == pj::Stop::seconds && result.report.steps == 0));
  CHECK_THAT(result.warning, says("the time ran out"));
}

TEST_CASE("solve is within its tolerance only if it is so between the points of a grid too") {
  Case coarse = half_wave(1, 0);
  coarse.points = 10;
  const Result result = solve(coarse, 400, 1e-4);
  REQUIRE(result.report.reason == pj::Stop::loss_reached);
  double fresh = 0;
  for (const pj::TermLoss& term : result.report.terms) fresh += term.weight * term.fresh.value();
  CHECK((fresh <= 1e-8 && result.report.loss <= 1e-8));
  CHECK(result.error < 1e-3);
}

TEST_CASE("a step that is abandoned at its deadline changes nothing") {
  TestMlp<> net({1, 3, 1});
  auto problem = poisson();
  const pj::Vector before = weights_of(net);
  pj::detail::Loss<double, TestBackend> loss(net, problem, 0, {});
  const pj::detail::Stopwatch clock;
  pj::detail::TimedStepper stepper(pj::LevenbergMarquardt{}.start(loss), loss, {&clock, -1});
  const pj::Report report = pj::detail::run_steps(loss, stepper, {.quiet = true}, {});
  CHECK((report.reason == pj::Stop::seconds && report.steps == 0));
  CHECK(weights_of(net) == before);
  CHECK(report.loss == pj::Objective(net, problem).loss());
}

TEST_CASE("thinned readings keep their own values and noise") {
  const pj::Matrix at = pj::Vector::LinSpaced(1000, 1, 1000);
  pj::detail::TermSpec spec = pj::observations("readings", at, 2 * at).noise(3 * at).spec();
  pj::detail::thin(spec, 10, 0);
  const pj::Points kept = spec.sampler.points();
  REQUIRE(kept.size() == 10);
  CHECK((kept.data == 2 * kept.coordinates && spec.noise == 3 * kept.coordinates));
  for (pj::Index i = 0; i < 10; ++i) CHECK(std::ceil(kept.coordinates(i) / 100) == i + 1);
}

TEST_CASE("solve suggests solve_adaptive only where that has boxes to offer") {
  const auto warning = [](const pj::Sampler& inside) {
    const auto stop = [](pj::Training& training) { training.stop(); };
    return pj::solve(
               pj::Problem(pj::interior("ode", inside, Line{.a = 1, .c = 1}).with_data(1.0),
                           pj::condition("ends", inside.points(), Line{.c = 1}).with_data(1.0)),
               {.seconds = 1e6, .quiet = true}, stop)
        .report.warnings.at(0);
  };
  const pj::Sampler line = pj::grid(pj::Box({0.0}, {1.0}), 8);
  CHECK_THAT(warning(line), says("more points, or solve_adaptive"));
  CHECK_THAT(warning(line.points()), says("try more points") && !says("solve_adaptive"));
  CHECK_THAT(warning(pj::uniform(pj::Box({0, 0, 0, 0}, {1, 1, 1, 1}), 8)),
             says("try more points") && !says("solve_adaptive"));
}

TEST_CASE("a solve that has reached its tolerance takes no step when it is resumed", "[long]") {
  const Result first = solve(half_wave(5e4, 2e5), 99, 1e-3);
  REQUIRE(first.report.reason == pj::Stop::loss_reached);
  const Result again = solve(half_wave(5e4, 2e5), 99, 1e-3,
                             [&](pj::Training& training) { training.restore(first.state); });
  CHECK(again.report.reason == pj::Stop::loss_reached);
  CHECK((again.report.steps == first.report.steps && again.error == first.error));
}

TEST_CASE("balancing lowers a weight by a millionth at most") {
  TestMlp<> net({1, 3, 1});
  auto problem = poisson();
  pj::detail::Loss<double, TestBackend> loss(net, problem, 0, {});
  const std::vector<double> at_start = pj::detail::term_steepness(loss);
  net.parameters()["1.weight"] *= 1e9;
  pj::detail::run_aside(loss, pj::Adam{}, {.steps = 1},
                        pj::detail::Balance<TestBackend>(loss, at_start));
  CHECK_THAT(loss.terms()[0].weight * at_start[0], WithinRel(1e-6, 1e-9));
}

TEST_CASE("train is silent about fresh residuals that are slight beside their term") {
  const auto warnings = [](double ripple) {
    TestMlp<> line({1, 1});
    line.parameters()["0.weight"] << 1;
    line.parameters()["0.bias"] << 0;
    const auto target = [=](pj::Point at) { return at[x] + ripple * at[x] * (1 - at[x]); };
    return pj::train(line,
                     pj::Problem(pj::dirichlet("fit", pj::grid(pj::Box({0.0}, {1.0}), 2), target)),
                     pj::Adam{}, {.steps = 0, .quiet = true})
        .warnings.size();
  };
  CHECK(warnings(1e-4) == 0);
  CHECK(warnings(0.05) == 1);
}

}  // namespace verdicts
