#include "problems.hpp"

namespace inverse {

using namespace adaptive;
using std::exp, std::sin;

pj::Matrix measured(const pj::Points& at, const Formula& truth, double sigma, std::uint64_t seed) {
  pj::Random random(seed);
  pj::Matrix readings = pj::field(truth).evaluate(at);
  for (pj::Index i = 0; i < readings.size(); ++i) readings(i) += sigma * random.normal();
  return readings;
}

/// n′ = −rate · (first unknown + share · second) n² + source · second, with n(0) given.
struct Kinetics {
  using Needs = pj::Partials<D<0>>;
  double rate, share, source;
  auto operator()(const auto& at, const auto& n) const {
    return d<0>(n) + rate * (at.unknown(0) + share * at.unknown(1)) * value(n) * value(n) -
           source * at.unknown(1);
  }
};

const pj::Box hours({0}, {22'000});
const double arrhenius = exp(-111'000 / (8.314 * 371));
const pj::Points times = pj::grid(pj::Box({550}, {22'000}), 40).points();
const Formula decay = [](Point at) { return 1000 / (1 + 7.8e11 * arrhenius * at[0]); };

/// The second unknown is a source, which is truly zero.
auto kinetics(const pj::Unknown& guess, const pj::Matrix& readings, std::optional<double> sigma,
              const Kinetics& ode = {arrhenius, 0, 1}) {
  const auto seen = pj::observations("readings", times.coordinates, readings);
  return pj::Problem(
      pj::interior("ode", pj::grid(hours, 50), ode).learning(guess, pj::Unknown{"s", 0}),
      pj::dirichlet("start", pj::uniform(hours.lower(0), 1), 1000.0),
      sigma ? seen.noise(*sigma) : seen);
}

TEST_CASE("an unknown is found in any units, from any guess") {
  const double guess = GENERATE(1e-6, 1.0, 1e8, 1e15);
  const std::optional<double> lower = GENERATE(std::optional<double>(), 0.0);
  auto problem = kinetics({"A", guess, lower}, measured(times, decay, 0, 0), {});
  const pj::Report report = pj::solve_adaptive(problem, within(1e-7)).report;
  CAPTURE(guess, lower.has_value(), report.message);
  CHECK_THAT(problem.unknown("A"), WithinRel(7.8e8, 1e-7));
  CHECK(report.unknowns[0].value == problem.unknown("A"));
  CHECK(doubts(report).empty());
}

TEST_CASE("with noise, the 95% interval covers the truth that often", "[long]") {
  const bool given = GENERATE(true, false);
  int covered = 0;
  double products = 0, correlation = 0;
  for (int seed = 0; seed < 200; ++seed) {
    auto problem = kinetics({"A", 1}, measured(times, decay, 10, seed),
                            given ? std::optional(10.0) : std::nullopt);
    const pj::Report report = pj::solve_adaptive(problem, within(1e-6)).report;
    const double a = (report.unknowns[0].value - 7.8e8) / report.unknowns[0].standard_error;
    covered += std::abs(a) < 1.96 ? 1 : 0;
    products += a * report.unknowns[1].value / report.unknowns[1].standard_error / 200;
    correlation += report.correlations(0, 1) / 200;
    REQUIRE_THAT(*report.terms[2].noise, WithinRel(10, 0.45));
    REQUIRE(report.error >= report.unknowns[0].standard_error / report.unknowns[0].value);
  }
  CHECK(covered >= 180);
  CHECK(covered <= 198);
  CHECK_THAT(products, WithinAbs(correlation, 0.25));
}

pj::Report with_few_readings(pj::Index count, std::uint64_t seed,
                             std::optional<double> sigma = {}) {
  const pj::Points when = pj::grid(pj::Box({4000}, {22'000}), count).points();
  const auto seen =
      pj::observations("readings", when.coordinates, measured(when, decay, 0.2, seed));
  return pj::solve_adaptive(
             pj::Problem(pj::interior("ode", pj::grid(hours, 50), Kinetics{arrhenius, 0, 1})
                             .learning(pj::Unknown{"A", 1e9}, pj::Unknown{"s", 0}),
                         pj::dirichlet("start", pj::uniform(hours.lower(0), 1), 1000.0),
                         sigma ? seen.noise(*sigma) : seen),
             within(1e-6))
      .report;
}

TEST_CASE("the 95% interval holds from three readings up", "[long]") {
  const pj::Index count = GENERATE(3, 4, 7);
  int covered = 0;
  for (int seed = 0; seed < 200; ++seed) {
    const pj::UnknownEstimate rate = with_few_readings(count, seed).unknowns[0];
    covered += std::abs(rate.value - 7.8e8) < 1.96 * rate.standard_error ? 1 : 0;
  }
  CAPTURE(count);
  CHECK(covered >= 180);
  CHECK(covered <= 198);
}

TEST_CASE("as many readings as unknowns give error bars only if their noise is stated") {
  const pj::Report report = with_few_readings(2, 0);
  CHECK((std::isinf(report.unknowns[0].standard_error) && std::isinf(report.error)));
  CHECK_THAT(report.unknowns[0].value, WithinRel(7.8e8, 0.01));
  CHECK_THAT(doubts(report), says("term 'readings' has too few readings"));
  CHECK(with_few_readings(2, 0, 0.2).unknowns[0].standard_error < 0.01 * 7.8e8);
}

TEST_CASE("unknowns that the readings cannot tell apart are named") {
  const double sigma = GENERATE(0.0, 10.0);
  const double share = GENERATE(0.0, 1.0);
  auto problem = kinetics({"A", 1}, measured(times, decay, sigma, 1), {}, {arrhenius, share, 0});
  const pj::Report report = pj::solve_adaptive(problem, within(1e-6)).report;
  CHECK_THAT(doubts(report), says(share > 0 ? "do not determine unknown 'A' and unknown 's'"
                                            : "do not determine unknown 's';"));
  CHECK(std::isinf(report.unknowns[1].standard_error));
  CHECK(std::isinf(report.unknowns[0].standard_error) == (share > 0));
}

TEST_CASE("readings that the model cannot explain get a warning") {
  const Formula wavy = [](Point at) { return decay(at) + 40 * sin(at[0] / 1500); };
  auto problem =
      kinetics({"A", 1}, measured(times, wavy, 3, 1), GENERATE(std::optional<double>(), 3.0));
  CHECK_THAT(doubts(pj::solve_adaptive(problem, within(0.5)).report), says("times its noise"));
  CHECK_THROWS_WITH(
      pj::observations("seen", times.coordinates, times.coordinates).noise(std::vector{1.0, 2.0}),
      says("the noise is 2 x 1"));
  CHECK_THROWS_WITH(pj::dirichlet("wall", pj::grid(hours, 5), 0.0).noise(1),
                    says("has no readings"));
}

TEST_CASE("a diffusivity in SI units from noisy sensors, with the equation held") {
  const pj::Box cell({0, 0}, {1e-3, 200});
  const Formula truth = [](Point at) {
    const double k = 1e3 * pi<>, s = 2e-9 * k * k * at[t];
    return exp(-s) * sin(k * at[x]) + exp(-9 * s) * sin(3 * k * at[x]);
  };
  const auto fick = pj::equation<pj::Partials<D<t>, D<x, x>>>(
      [](auto at, auto u) { return d<t>(u) - at.unknown() * d<x, x>(u); });
  const pj::Points sensors = pj::uniform(cell, GENERATE(30, 1000)).points();
  pj::Problem problem(
      pj::interior("fick", pj::sobol(cell, 256), fick)
          .learning(pj::Unknown{"D", GENERATE(1.0, 1e-14)}),
      pj::dirichlet("known", pj::sobol(cell.lower(t) | cell.faces(x), 64), truth),
      pj::observations("sensors", sensors.coordinates, measured(sensors, truth, 0.01, 3)));
  const auto [field, report] = pj::solve_adaptive(problem, within(1e-6));
  const auto& [name, found, standard_error] = report.unknowns[0];
  CAPTURE(found, standard_error, report.message);
  CHECK(std::abs(found - 2e-9) < 3 * standard_error);
  CHECK(standard_error < 0.15 * 2e-9 / std::sqrt(sensors.size()));
  CHECK(report.reason == pj::Stop::converged);
  CHECK(error_of(field, cell, truth) < 3 * report.error);
  CHECK_THAT(doubts(report), says("noise limits"));
}

TEST_CASE("an unknown field is recognised, and not fitted to the noise", "[long]") {
  const auto a = [](auto p, auto q) {
    return 1 / (1 + p * p + q * q + (p - 1) * (p - 1) + (q - 1) * (q - 1));
  };
  const auto flux = [](const auto& k, const auto& u) {
    return value(k) * pj::laplacian(u) + d<x>(k) * d<x>(u) + d<y>(k) * d<y>(u);
  };
  using Needs = pj::Partials<pj::Laplacian<x, y>>;
  const Formula source = [=](Point at) {
    const auto [p, q] = pj::variables<Needs>(at[x], at[y]);
    return flux(a(p, q), sin(pi<> * p) * sin(pi<> * q));
  };
  const Formula conductivity = [=](Point at) { return a(at[x], at[y]); };
  const pj::Points sensors = pj::grid(square, {50, 50}).points();
  const Formula u = [](Point at) { return sin(pi<> * at[x]) * sin(pi<> * at[y]); };
  const auto pde =
      pj::equation<Needs, 2>([=](auto at, auto out) { return flux(out[1], out[0]) - at.data(); });
  const auto [field, report] = pj::solve_adaptive(
      pj::Problem(
          pj::interior("pde", pj::sobol(square, 256), pde).with_data(source),
          pj::dirichlet("edge", pj::sobol(square.boundary(), 64), conductivity).on_outputs({1}),
          pj::observations("sensors", sensors.coordinates,
                           measured(sensors, u, 0.1, GENERATE(1, 2, 3)))
              .on_outputs({0})),
      within(1e-6));
  const double error = error_of(field, square, conductivity, 1);
  CAPTURE(error, report.error, doubts(report));
  CHECK(error < 2e-2);
  CHECK(report.error > error / 3);
  CHECK(report.error < 0.1);
  CHECK_THAT(*report.terms[2].noise, WithinRel(0.1, 0.05));
}

TEST_CASE("an unknown source is smoothed, though its readings hardly feel it", "[long]") {
  const Formula u = [](Point at) { return sin(pi<> * at[x]) * sin(2 * pi<> * at[y]); };
  const auto pde = pj::equation<pj::Partials<pj::Laplacian<x, y>>, 2>(
      [](auto /*at*/, auto out) { return pj::laplacian(out[0]) + value(out[1]); });
  const pj::Points sensors = pj::uniform(square, 400).points();
  const auto [field, report] = pj::solve_adaptive(
      pj::Problem(pj::interior("pde", pj::sobol(square, 256), pde),
                  pj::dirichlet("edge", pj::sobol(square.boundary(), 64), 0.0).on_outputs({0}),
                  pj::observations("sensors", sensors.coordinates, measured(sensors, u, 0.01, 1))
                      .on_outputs({0})),
      within(1e-6));
  const double error = error_of(
      field, square, [&](Point at) { return 5 * pi<> * pi<> * u(at); }, 1);
  CHECK(error < 0.08);
  CHECK((report.error > error / 3 && report.error < 3 * error));
}

TEST_CASE("lowest_levels refuses a problem that has no levels") {
  CHECK_THROWS_WITH(pj::lowest_levels(kinetics({"A", 1}, times.coordinates, {}), 2),
                    says("needs one unknown"));
}

TEST_CASE("a sweep that starts from an earlier answer stays on its branch") {
  // u″ + u² + c = 0 with zero ends has a low solution, near c/8 in the middle, and a high one.
  const pj::Box line({0}, {1});
  const auto middle = [&](double c, const pj::StartingPoint& start,
                          pj::StartingPoint* next = nullptr) {
    pj::SolveOptions options = within(1e-8);
    options.start = start;
    const auto [field, report] = pj::solve_adaptive(
        on_line(line, {.a = 1, .e = 1}, constant(-c), line.boundary(), constant(0)), options);
    CHECK(doubts(report).empty());
    if (next != nullptr) *next = pj::starting_from(field);
    return field.predict(pj::Matrix::Constant(1, 1, 0.5))(0);
  };
  struct Arch {
    static int inputs() { return 1; }
    static int outputs() { return 1; }
    static pj::Matrix predict(const pj::Matrix& at) { return 48 * at.array() * (1 - at.array()); }
  };
  pj::StartingPoint high;
  CHECK_THAT(middle(0, pj::starting_from(Arch{}), &high),
             WithinRel(11.7966879, 1e-7));  // 3/2 · B(1/3, 1/2)² · 4/9
  CHECK(middle(5, high, &high) > 10);
  CHECK(middle(10, high) > 9);
  CHECK(middle(10, {}) < 2);
  CHECK_THROWS_WITH(
      pj::solve_adaptive(planar(square, laplace, constant(0), square.boundary(), constant(0)),
                         {.start = high}),
      says("start has 1 inputs"));
}

}  // namespace inverse
