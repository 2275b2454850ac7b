// Terms that are given at run time, against closed forms.
#include "problems.hpp"

namespace runtime {

using namespace adaptive;
using pj::ResidualBlock, pj::RuntimeTerm;

void match(ResidualBlock& block) {
  block.residuals = block.inputs - block.data;
  block.slopes.setOnes();
}

const pj::Box line({0}, {1});

/// u″ + k u = 0, with k unknown.
RuntimeTerm oscillator() {
  return {.name = "ode",
          .points = pj::grid(line, 20),
          .residual =
              [](ResidualBlock& block) {
                block.residuals = block.inputs.col(1) + block.unknowns[0] * block.inputs.col(0);
                block.slopes.col(0).setConstant(block.unknowns[0]);
                block.slopes.col(1).setOnes();
                block.slopes.col(2) = block.inputs.col(0);
              },
          .derivatives = {{0, 0}},
          .unknowns = {{.name = "k", .value = 1, .lower = 0}}};
}

RuntimeTerm ends(const Formula& g) {
  return {.name = "ends",
          .points = pj::uniform(line.boundary(), 2),
          .residual = match,
          .data = pj::field(g).evaluate};
}

TEST_CASE("a run-time term finds a bounded unknown from readings, with its error bar") {
  const Formula exact = [](Point at) { return std::sin(2 * at[0]); };
  const pj::Matrix where{{0.5}};
  const RuntimeTerm seen{.name = "seen",
                         .points = pj::Points(where, {}, pj::Matrix{{std::sin(1.0)}}),
                         .residual = match,
                         .noise = pj::Matrix{{1e-4}}};
  const auto [field, report] = pj::solve_adaptive({oscillator(), ends(exact), seen}, within(1e-3));
  CHECK(error_of(field, line, exact) < 1e-7);
  CHECK_THAT(report.unknowns.at(0).value, WithinRel(4, 1e-7));
  // u(½) = sin 2 / (2 cos(√k / 2)), whose slope in k is sin 1 tan 1 / 8.
  CHECK_THAT(report.unknowns.at(0).standard_error,
             WithinRel(8e-4 / std::sin(1) / std::tan(1), 0.01));
}

TEST_CASE("run-time terms give the lowest levels") {
  const RuntimeTerm norm{.name = "norm",
                         .points = pj::grid(line, 20),
                         .residual =
                             [](ResidualBlock& block) {
                               block.residuals = block.inputs.cwiseAbs2();
                               block.slopes = 2 * block.inputs;
                             },
                         .integral = 1};
  const auto levels = pj::lowest_levels({oscillator(), ends(constant(0)), norm}, 2, within(1e-8));
  CHECK_THAT(levels.at(0).value, WithinRel(pi<> * pi<>, 1e-8));
  CHECK_THAT(levels.at(1).value, WithinRel(4 * pi<> * pi<>, 1e-8));
}

TEST_CASE("run-time terms read coordinates, normals and pairs of points") {
  const Formula exact = [](Point at) { return std::cos(2 * pi<> * at[x]) * std::exp(at[y]); };
  const RuntimeTerm pde{.name = "pde",
                        .points = pj::sobol(square, 64),
                        .residual =
                            [](ResidualBlock& block) {
                              const auto at = block.coordinates.array();
                              block.residuals =
                                  block.inputs.col(1) + block.inputs.col(2) - block.inputs.col(0);
                              block.residuals.array() +=
                                  4 * pi<> * pi<> * (2 * pi<> * at.col(x)).cos() * at.col(y).exp();
                              block.slopes.setOnes().col(0).setConstant(-1);
                            },
                        .derivatives = {{x, x}, {y, y}}};
  const RuntimeTerm flux{.name = "flux",
                         .points = pj::grid(square.faces(y), 32),
                         .residual =
                             [](ResidualBlock& block) {
                               block.residuals = block.inputs.col(1) -
                                                 block.normals.col(y).cwiseProduct(block.data);
                               block.slopes.col(1).setOnes();
                             },
                         .derivatives = {{pj::normal}},
                         .data = pj::field(exact).evaluate};
  const RuntimeTerm period{.name = "period",
                           .points = pj::grid(square.lower(x), 32),
                           .residual =
                               [](ResidualBlock& block) {
                                 block.residuals =
                                     block.inputs.leftCols(2) - block.inputs.rightCols(2);
                                 for (const int column : {0, 5}) {
                                   block.slopes.col(column).setOnes();
                                   block.slopes.col(column + 2).setConstant(-1);
                                 }
                               },
                           .derivatives = {{x}},
                           .equations = 2,
                           .shift = {1, 0}};
  const auto [field, report] = pj::solve_adaptive({pde, flux, period}, within(1e-7));
  CHECK(error_of(field, square, exact) < 1e-7);
  CHECK(doubts(report).empty());

  double seconds = 0;
  for (const pj::Phase& phase : report.phases) seconds += phase.seconds;
  CHECK(report.phases.size() == 7);
  CHECK((seconds > 0 && seconds <= report.seconds));
}

TEST_CASE("mistakes in run-time terms are named") {
  const auto refusal = [](const auto& change) {
    RuntimeTerm term = oscillator();
    change(term);
    return pj::solve_adaptive({term, ends(constant(1))}, within(1e-3));
  };
  CHECK_THROWS_WITH(refusal([](RuntimeTerm& term) { term.derivatives = {{1}}; }),
                    says("along axis 1"));
  CHECK_THROWS_WITH(refusal([](RuntimeTerm& term) { term.residual = {}; }),
                    says("has no residual"));
  CHECK_THROWS_WITH(refusal([](RuntimeTerm& term) { term.name = "ends"; }), says("two terms"));
  CHECK_THROWS_WITH(refusal([](RuntimeTerm& term) { term.points = term.points.points(); }),
                    says("run-time terms need boxes"));
}

}  // namespace runtime
