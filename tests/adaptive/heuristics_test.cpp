// For each heuristic that no other test needs, a problem that goes wrong without it.
#include <pinnjet/tabulated.hpp>

#include "problems.hpp"

namespace heuristics {

using namespace adaptive;
using pj::Matrix, std::sin;

const pj::Box line({0}, {1});

/// u′ = a table of values, from u(0) = 0.
pj::AdaptiveSolution integrated(const Matrix& values) {
  const pj::Tabulated table(pj::Vector::LinSpaced(values.rows(), 0, 1), values);
  return pj::solve_adaptive(on_line(line, {.b = 1}, table, line.lower(0), constant(0)),
                            within(1e-6));
}

TEST_CASE("a march through a noisy table takes about one slab for each node") {
  pj::Random random(1);
  Matrix values(300, 1);
  for (pj::Index i = 0; i < values.size(); ++i) values(i) = 1 + random.normal();
  const pj::AdaptiveField field = integrated(values).field;
  CHECK_THAT(field.predict(Matrix{{1.0}})(0),
             WithinRel((values.sum() - (values(0) + values(299)) / 2) / 299, 1e-9));
  CHECK(field.boxes().rows() < 400);
}

TEST_CASE("a table's peak counts even if it is narrower than the scan's spacing", "[long]") {
  constexpr pj::Index steps = 3'000'000;
  Matrix values = Matrix::Ones(steps + 1, 1);
  values(1'110'001 + GENERATE(0, 1, 2)) += steps;
  CHECK_THAT(integrated(values).field.predict(Matrix{{1.0}})(0), WithinRel(2.0, 1e-6));
}

TEST_CASE("a point of the user's that lies on a jump costs no boxes") {
  const Formula step = [](Point at) { return at[0] < 0.5 ? 1.0 : 0.0; };
  const auto found = pj::solve_adaptive(
      pj::Problem(pj::interior("ode", pj::grid(line, 51), Ode{.a = 1}).with_data(step),
                  pj::dirichlet("ends", pj::uniform(line.boundary(), 2), constant(0))),
      within(1e-8));
  CHECK_THAT(found.field.predict(Matrix{{0.5}})(0), WithinRel(-1 / 16.0, 1e-10));
  CHECK(found.field.boxes().rows() <= 4);
}

struct Beam {
  using Needs = pj::Partials<D<x, x, x, x>>;
  auto operator()(const auto& at, const auto& u) const { return d<x, x, x, x>(u) - at.data(); }
};

TEST_CASE("cells around a point load stay thick enough to pass its shear force on", "[long]") {
  const Formula load = [](Point at) { return std::abs(at[0] - 0.37) < 5e-7 ? 1e6 : 0; };
  const auto found = pj::solve_adaptive(
      pj::Problem(pj::interior("beam", pj::grid(line, 50), Beam{}).with_data(load),
                  pj::robin("held", pj::uniform(line.boundary(), 2), 1, 0, constant(0)),
                  pj::robin("clamped", pj::uniform(line.boundary(), 2), 0, 1, constant(0))),
      within(1e-6));
  CHECK_THAT(found.field.predict(Matrix{{0.37}})(0), WithinRel(std::pow(0.37 * 0.63, 3) / 3, 1e-6));
}

struct Spring {
  using Needs = pj::Partials<D<x, x>>;
  auto operator()(const auto& at, const auto& u) const {
    return d<x, x>(u) + at.unknown(0) * value(u);
  }
};

TEST_CASE("thirty periods of readings give the frequency, from a guess twenty times too low") {
  const Matrix times = pj::Vector::LinSpaced(2000, 0, 1);
  Matrix readings = times;
  pj::Random random(1);
  for (double& reading : readings.reshaped()) reading = sin(200 * reading) + 0.01 * random.normal();
  const pj::Report report =
      pj::solve_adaptive(pj::Problem(pj::interior("ode", pj::grid(line, 50), Spring{})
                                         .learning(pj::Unknown{"k", 100, 0.0}),
                                     pj::dirichlet("start", pj::uniform(line.lower(0), 1), 0.0),
                                     pj::observations("readings", times, readings)),
                         within(1e-6))
          .report;
  CHECK(doubts(report).empty());
  CHECK(report.unknowns[0].standard_error < 1);
  CHECK(std::abs(report.unknowns[0].value - 200 * 200) < 3 * report.unknowns[0].standard_error);
}

/// Heat with a latent part in a narrow band of temperature.
struct Melting {
  using Needs = pj::Partials<D<t>, D<x, x>>;
  auto operator()(const auto& /*at*/, const auto& u) const {
    const bool melts = value(u) > 0.5 && value(u) < 0.5001;
    return (melts ? 3001 : 1) * d<t>(u) - d<x, x>(u);
  }
};

TEST_CASE("a front of melting that passes between the nodes is not lost in silence", "[long]") {
  const pj::Box rod({0, 0}, {1, 0.2});
  const Formula warm = [](Point at) { return sin(pi<> * at[x]); };
  const auto stop = [](pj::Training& run) {
    if (run.step() == 3) run.stop();
  };
  const auto found = pj::solve_adaptive(
      pj::Problem(pj::interior("pde", pj::sobol(rod, 256), Melting{}),
                  pj::robin("edge", pj::sobol(rod.lower(t) | rod.faces(x), 64), 1, 0, warm)),
      within(1e-3), stop);
  // Without its latent heat, the middle would cool to exp(−π²/5).
  const bool has_lost_it =
      found.field.predict(Matrix{{0.5, 0.2}})(0) < 1.1 * std::exp(-pi<> * pi<> / 5);
  CHECK((!has_lost_it || found.report.error > 0.05));
  CHECK(found.report.error < std::numeric_limits<double>::infinity());
}

}  // namespace heuristics
