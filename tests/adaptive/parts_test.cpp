// Clamps, corners and materials. The references are from bench/peers/finite_elements.py
// --references.
#include <pinnjet/integrate.hpp>
#include <pinnjet/io/model.hpp>
#include <pinnjet/maximum.hpp>
#include <pinnjet/mesh.hpp>

#include <array>
#include <cmath>

#include "adaptive/laws.hpp"
#include "io/files.hpp"

namespace adaptive::parts {

/// Navier's equations for `Elastic<2>`, as a strong form.
struct Navier {
  using Needs = Second;
  static constexpr int outputs = 2;
  auto operator()(const auto& /*at*/, const auto& w) const {
    constexpr double mu = Elastic<2>::mu, both = Elastic<2>::lambda + mu;
    const auto& [u, v] = w;
    return std::array{mu * (d<x, x>(u) + d<y, y>(u)) + both * (d<x, x>(u) + d<x, y>(v)),
                      mu * (d<x, x>(v) + d<y, y>(v)) + both * (d<x, y>(u) + d<y, y>(v))};
  }
};

struct Load {
  using Needs = pj::Gradient<2>;
  static constexpr int outputs = 2;
  double down = 0;
  auto operator()(const auto& at, const auto& w) const {
    const auto f = Elastic<2>().flux(at, w);
    return std::array{f[x][x] * at.normal(x) + f[x][y] * at.normal(y),
                      f[y][x] * at.normal(x) + f[y][y] * at.normal(y) - down};
  }
};

TEST_CASE("a cantilever in strong form bends as finite elements say") {
  const auto [length, tip] = GENERATE(std::pair(10.0, -4024.02979), std::pair(50.0, -499990.725));
  const pj::Box beam({0, -0.5}, {length, 0.5});
  const auto solution = pj::solve_adaptive(
      pj::Problem(pj::interior("navier", pj::sobol(beam, 256), Navier{}),
                  pj::dirichlet("clamp", on(beam.lower(x)), std::array{0.0, 0.0}),
                  pj::condition("free", on(beam.faces(y)), Load{}),
                  pj::condition("tip", on(beam.upper(x)), Load{1})),
      within(1e-4));
  check_answer(solution, std::abs(value_at(solution.field, {length, 0}, y) / tip - 1), 1e-4);
}

TEST_CASE(
    "a bracket's sharp corner has a finite displacement, and a stress whose error says it is not") {
  const pj::Box post({0, 0}, {1, 4}), arm({0, 3}, {4, 4});
  const auto solution = pj::solve_adaptive(
      pj::Problem(pj::conservation_law("sheet", post | arm, Elastic<2>{}),
                  pj::dirichlet("clamp", on(post.lower(y)), std::array{0.0, 0.0}),
                  pj::traction("load", arm.upper(x), std::array{0.0, -1.0})),
      within(1e-5));
  check_answer(solution, std::abs(value_at(solution.field, {4, 3.5}, y) / -652.892722 - 1), 1e-5);
  const auto squeeze =
      pj::equation<pj::Gradient<2>, 2>([](auto /*at*/, auto w) { return -d<y>(w[y]); });
  const pj::Maximum peak = pj::maximum(solution.field, post | arm, squeeze);
  CHECK(std::hypot(peak.place[x] - 1, peak.place[y] - 3) < 1e-3);
  CHECK(peak.error > 0.1 * peak.value);
}

TEST_CASE("a plate with a hole, on a curved mesh, has its stress factor") {
  const pj::Mesh plate = pj::io::read_mesh(PINNJET_SOURCE_DIR "/tests/adaptive/kirsch.msh");
  const auto solution = pj::solve_adaptive(
      pj::Problem(pj::conservation_law("plate", plate, Elastic<2>{}),
                  pj::dirichlet("left", on(plate.boundary("left")), 0.0).on_outputs({x}),
                  pj::dirichlet("bottom", on(plate.boundary("bottom")), 0.0).on_outputs({y}),
                  pj::traction("pull", plate.boundary("right"), std::array{1.0, 0.0})),
      within(1e-6));
  CHECK(doubts(solution.report).empty());
  CHECK(std::abs(value_at(solution.field, {1, 0}) / 3.0870192 - 1) < 1e-4);
  const auto pull = pj::equation<pj::Gradient<2>, 2>(
      [](auto at, auto w) { return -Elastic<2>().flux(at, w)[x][x]; });
  const pj::Maximum peak = pj::maximum(solution.field, plate, pull);
  CHECK(std::abs(peak.value / 3.086085 - 1) < 1e-3);
  CHECK(std::hypot(peak.place[x], peak.place[y] - 1) < 0.02);
}

TEST_CASE("a cantilever in space bends as finite elements say", "[long]") {
  const pj::Box beam({0, -0.5, -0.5}, {10, 0.5, 0.5});
  const auto solution = pj::solve_adaptive(
      pj::Problem(pj::conservation_law("beam", beam, Elastic<3>{}),
                  pj::dirichlet("clamp", on(beam.lower(x)), std::array{0.0, 0.0, 0.0}),
                  pj::traction("tip", beam.upper(x), std::array{0.0, -1.0, 0.0})),
      within(1e-3));
  check_answer(solution, std::abs(value_at(solution.field, {10, 0, 0}, y) / -4004 - 1), 1e-3);
}

TEST_CASE("a narrow heater strip warms a plate as its cosine series says") {
  constexpr double width = 0.002, middle = 0.7;
  const Formula heater = [](Point at) {
    return std::abs(at[x] - middle) < width / 2 ? 1 / width : 0;
  };
  const auto solution = pj::solve_adaptive(
      pj::Problem(pj::interior("pde", pj::sobol(square, 256), Operator{laplace}).with_data(0.0),
                  pj::dirichlet("top", on(square.upper(y)), 0.0),
                  pj::neumann("sides", on(square.faces(x)), 0.0),
                  pj::neumann("floor", on(square.lower(y)), heater)),
      within(1e-5));
  const Formula series = [](Point at) {
    double u = 1 - at[y];
    for (int n = 1; n * pi<> * at[y] < 30; ++n) {
      const double k = n * pi<>, decay = (std::exp(-k * at[y]) - std::exp(k * (at[y] - 2))) /
                                         (1 + std::exp(-2 * k));
      u += 4 / (width * k * k) * std::cos(k * middle) * std::sin(k * width / 2) *
           std::cos(k * at[x]) * decay;
    }
    return u;
  };
  check_answer(solution, error_of(solution.field, pj::Box({0, 0.002}, {1, 1}), series), 1e-5);
}

TEST_CASE("a board of three materials") {
  const pj::Mesh mesh =
      pj::io::read_mesh(PINNJET_SOURCE_DIR "/examples/fin/board.msh", {.scale = 1e-3});
  const auto air = pj::flux_condition("air", mesh.boundary("air"), Air{});
  const auto fr4 = pj::conservation_law("fr4", mesh.part("fr4"), Conductor<2>{0.3});
  const auto copper = pj::conservation_law("copper", mesh.part("copper"), Conductor<2>{400});
  const auto chip = pj::conservation_law("chip", mesh.part("chip"), Conductor<2>{150, 1e7});

  SECTION(
      "has the right peak and heat flows, within their error bars, and so has its saved field") {
    const double tolerance = GENERATE(1e-3, 1e-6);
    const auto solution =
        pj::solve_adaptive(pj::Problem(fr4, copper, chip, air), within(tolerance));
    check_answer(solution, std::abs(value_at(solution.field, {0.018, 0.0026}) / 63.9614183 - 1),
                 tolerance);
    const io_tests::Scratch scratch;
    pj::io::save(scratch / "board.safetensors", solution.field);
    const pj::io::Model field = pj::io::read_model(scratch / "board.safetensors");
    CHECK(pj::maximum(field, mesh, Itself{}).value ==
          Approx(pj::maximum(solution.field, mesh, Itself{}).value).epsilon(1e-7));
    const pj::Maximum peak = pj::maximum(field, mesh, Itself{});
    const pj::Integral under = pj::integrate(field, mesh.boundary("underside"), Air{});
    CHECK(std::abs(peak.value - 63.9666021) <= peak.error);
    CHECK(std::abs(peak.place[x] - 0.01759105) < 1e-4);
    CHECK(std::abs(under.value - 17.7898169) <= under.error);
    CHECK(std::max(peak.error / peak.value, under.error / under.value) < 100 * tolerance);
    CHECK(pj::integrate(field, mesh.boundary("air"), Air{}).value == Approx(40).epsilon(1e-6));
  }
  SECTION("names a part that has no material, unless it is left out on purpose") {
    CHECK_THROWS_WITH(pj::solve_adaptive(pj::Problem(fr4, copper, air), within(1e-3)),
                      PINNJET_CONTAINS("'chip'") && PINNJET_CONTAINS("no material"));
    const auto rest = pj::conservation_law("rest", mesh - mesh.part("chip") - mesh.part("fr4"),
                                           Conductor<2>{400});
    const auto lower =
        pj::conservation_law("fr4", mesh.part("fr4") - mesh.part("chip"), Conductor<2>{0.3});
    CHECK(value_at(pj::solve_adaptive(pj::Problem(lower, rest, air), within(1e-3)).field,
                   {0.02, 0.001}) == Approx(25));
  }
  SECTION("refuses materials that overlap") {
    const auto all = pj::conservation_law("all", mesh, Conductor<2>{1});
    CHECK_THROWS_WITH(pj::solve_adaptive(pj::Problem(all, chip, air), within(1e-3)),
                      PINNJET_CONTAINS("overlap"));
  }
}

TEST_CASE("a wall of two layers conserves its flux as a law, and is refused as a strong form") {
  const pj::Box copper({0}, {0.3}), foam({0.3}, {1});
  const auto hot = pj::dirichlet("hot", pj::uniform(copper.lower(x), 1), 1.0);
  const auto cold = pj::dirichlet("cold", pj::uniform(foam.upper(x), 1), 0.0);
  pj::Problem laws(pj::conservation_law("copper", copper, Conductor<1>{400}),
                   pj::conservation_law("foam", foam, Conductor<1>{0.4}), hot, cold);
  CHECK(value_at(pj::solve_adaptive(laws, within(1e-8)).field, {0.3}) ==
        Approx(1.75 / (1.75 + 0.3 / 400)).epsilon(1e-10));
  pj::Problem strong(pj::interior("copper", pj::grid(copper, 50), Ode{400}).with_data(0.0),
                     pj::interior("foam", pj::grid(foam, 50), Ode{0.4}).with_data(0.0), hot, cold);
  CHECK_THROWS_WITH(pj::solve_adaptive(strong, within(1e-8)), PINNJET_CONTAINS("conservation_law"));
}

}  // namespace adaptive::parts
