// Conditions that are missing or contradict each other, and well-posed problems that look so.
#include <pinnjet/geometry/locator.hpp>

#include "problems.hpp"

namespace conditions {

using namespace adaptive;

/// An equation, u = g on `fixed`, and ∂u/∂n = flux on `loaded`.
pj::Report report_of(const pj::Shape& shape, const Coefficients& c, const pj::Boundary& fixed,
                     const Formula& g, const pj::Boundary& loaded, double flux,
                     double tolerance = 1e-3) {
  const auto stop_early = [](pj::Training& training) {
    if (training.step() > 0) training.stop();
  };
  return pj::solve_adaptive(
             planar(shape, c, constant(0), fixed, g)
                 .with(pj::robin("flux", pj::sobol(loaded, 64), 0.0, 1.0, constant(flux))),
             within(tolerance), stop_early)
      .report;
}

const Formula ramp = [](Point at) { return at[x]; };

TEST_CASE("a hole with no condition is named, with its place") {
  const pj::Ball hole({0.5, 0.5}, 0.2);
  const pj::Report report =
      report_of(square - hole, laplace, square.faces(x), ramp, square.faces(y), 0);
  CHECK_THAT(doubts(report),
             says("a condition is missing") && says("x0 in [0.3, 0.7], x1 in [0.3, 0.7]"));
  CHECK(std::isinf(report.error));
}

TEST_CASE("every point of a small pipe is found on it, in a long channel") {
  const pj::Boundary pipe = pj::product(pj::Ball({0.2, 0.2}, 0.05).boundary(), pj::Box({0}, {4}));
  pj::detail::geo::Locator locator(region_of(pipe).patches[0], {2.2, 0.41, 4});
  const pj::Matrix points = pj::uniform(pipe, 3000).points().coordinates;
  int lost = 0;
  for (pj::Index i = 0; i < points.rows(); ++i)
    lost += locator.normal_at(std::vector{points(i, 0), points(i, 1), points(i, 2)}) ? 0 : 1;
  CHECK(lost == 0);
}

TEST_CASE("a bare stretch of a wall is named wherever it is") {
  pj::Random random(5);
  for (int trial = 0; trial < 4; ++trial) {
    const double from = random.uniform(0, 0.8), to = from + random.uniform(0.03, 0.2);
    CAPTURE(from, to);
    const auto covered = [=](Point at) { return at[x] < from || at[x] > to; };
    const pj::Report report = report_of(square, laplace, square.faces(x), ramp,
                                        square.lower(y) | square.upper(y).where(covered), 0);
    CHECK_THAT(doubts(report), says("a condition is missing") && says("x1 = 1 has no condition"));
  }
}

TEST_CASE("two conditions on one wall are a fault only if they disagree", "[long]") {
  const Formula warm = [](Point at) { return 300 + at[x]; };
  const auto with_flux = [&](double flux) {
    return doubts(report_of(square, laplace, square.boundary(), warm, square.lower(x), flux));
  };
  CHECK_THAT(with_flux(-2), says("contradict") && says("x0 = 0") && says("term 'flux'"));
  CHECK(with_flux(-1).empty());
}

TEST_CASE("each kind of equation is asked for its own conditions") {
  const auto warning = [](const Coefficients& c, const pj::Boundary& edge, const Formula& exact) {
    return doubts(
        pj::solve_adaptive(planar(square, c, constant(0), edge, exact), within(1e-4)).report);
  };
  const Coefficients heat{.xx = -1, .y = 1}, transport{.x = 1, .y = 1};
  const Formula warming = [](Point at) { return at[x] * at[x] + 2 * at[t]; };
  const Formula moving = [](Point at) { return at[x] - at[t]; };
  CHECK(warning(heat, square.lower(t) | square.faces(x), warming).empty());
  CHECK_THAT(warning(heat, square.lower(t) | square.lower(x), warming), says("x0 = 1"));
  CHECK_THAT(warning(heat, square.faces(x), warming), says("x1 = 0 has no condition"));
  CHECK(warning(transport, square.lower(t) | square.lower(x), moving).empty());
  CHECK_THAT(warning(transport, square.lower(t), moving), says("a condition is missing"));
}

}  // namespace conditions
