// The method of lines, on outputs with no derivative in time: pressures and potentials.
#include "adaptive/lines.hpp"

namespace adaptive::lines {

struct Flow {
  using Needs = pj::Partials<D<t>, pj::Laplacian<x, y>>;
  static constexpr int outputs = 3;
  auto operator()(const auto& /*at*/, const auto& w) const {
    const auto carried = [&](const auto& q) {
      return d<t>(q) + value(w[0]) * d<x>(q) + value(w[1]) * d<y>(q) - pj::laplacian(q) / 100;
    };
    return std::array{carried(w[0]) + d<x>(w[2]), carried(w[1]) + d<y>(w[2]),
                      d<x>(w[0]) + d<y>(w[1])};
  }
};

TEST_CASE("a pressure needs no initial value, and has a mean of zero unless it is pinned",
          "[long]") {
  const pj::Box box({0, 0, 0}, {2 * pi<>, 2 * pi<>, 2});
  const Formula along = [](Point at) { return -cos(at[x]) * sin(at[y]) * exp(-0.02 * at[t]); };
  const Formula pressure = [](Point at) {
    return -(cos(2 * at[x]) + cos(2 * at[y])) / 4 * exp(-0.04 * at[t]);
  };
  const Formula raised = [&](Point at) { return pressure(at) + at[t]; };
  const Pair vortices = [&](Point at) {
    return std::array{along(at), sin(at[x]) * cos(at[y]) * exp(-0.02 * at[t])};
  };
  const auto flow = pj::interior("flow", in(box), Flow{});
  const auto walled = pj::solve_adaptive(
      pj::Problem(
          flow, pj::dirichlet("known", on(sides(box) | box.lower(t)), vortices).on_outputs({0, 1})),
      within(1e-4));
  CHECK(error_of(walled.field, box, pressure, 2) < std::min(1e-4, 10 * walled.report.error));
  CHECK_THAT(doubts(walled.report),
             says("no unique solution: output 2 can change") && says("mean of zero"));

  const pj::Problem periodic(
      flow, pj::dirichlet("start", on(box.lower(t)), vortices).on_outputs({0, 1}),
      pj::periodic<pj::Gradient<2>, 3>("x", on(box.lower(x)), x, 2 * pi<>),
      pj::periodic<pj::Gradient<2>, 3>("y", on(box.lower(y)), y, 2 * pi<>),
      pj::dirichlet("pin", Matrix{{1, 2, 0}, {1, 2, 1}, {1, 2, 2}}, raised).on_outputs({2}));
  const auto found = pj::solve_adaptive(pj::Problem(periodic), within(1e-6));
  check(found, box, along, 1e-6);
  check(found, box, raised, 1e-6, 2);
}

TEST_CASE("a channel that starts at once settles, with nothing across it", "[long]") {
  const pj::Box box({0, 0, 0}, {0.2, 0.1, 2});
  const Pair inflow = [](Point at) { return std::array{40 * at[y] * (0.1 - at[y]), 0.0}; };
  const auto outflow = pj::equation<pj::Partials<D<x>>, 3>([](auto /*at*/, auto w) {
    return std::array{d<x>(w[0]) / 100 - value(w[2]), d<x>(w[1])};
  });
  const auto solve = [&](const Pair& start) {
    return pj::solve_adaptive(
        pj::Problem(
            pj::interior("flow", in(box), Flow{}),
            pj::dirichlet("walls", on(box.lower(x) | box.faces(y)), inflow).on_outputs({0, 1}),
            pj::condition("out", on(box.upper(x)), outflow),
            pj::dirichlet("start", on(box.lower(t)), start).on_outputs({0, 1})),
        within(0.1));
  };
  check(
      solve(inflow), box, [](Point at) { return 0.8 * (0.2 - at[x]); }, 1e-6, 2);
  const auto sudden = solve([](Point) { return std::array{0.0, 0.0}; });
  CHECK(doubts(sudden.report).empty());
  CHECK_THAT(value_at(sudden.field, {0.1, 0.05, 2}, 2), WithinRel(0.08, 1e-3));
}

TEST_CASE("the pressures at its two ends drive a channel", "[long]") {
  const pj::Box box({0, 0, 0}, {2, 1, 2});
  const Formula exact = [](Point at) {
    return at[y] * (1 - at[y]) + exp(-pi<> * pi<> * at[t] / 100) * sin(pi<> * at[y]);
  };
  const Pair velocity = [&](Point at) { return std::array{exact(at), 0.0}; };
  const Pair ends = [](Point at) { return std::array{0.0, 0.02 * (2 - at[x])}; };
  const auto found = pj::solve_adaptive(
      pj::Problem(
          pj::interior("flow", in(box), Flow{}),
          pj::dirichlet("walls", on(box.faces(y) | box.lower(t)), velocity).on_outputs({0, 1}),
          pj::dirichlet("ends", on(box.faces(x)), ends).on_outputs({1, 2})),
      within(1e-3));
  check(found, box, exact, 1e-3);
}

TEST_CASE("a potential needs no initial value") {
  // Ions between electrodes. The reference is from finite volumes on a fine graded mesh.
  const pj::Box box({0, 0}, {10, 100});
  const auto ions = pj::equation<pj::Partials<D<1>, D<x, x>>, 3>([](auto /*at*/, auto w) {
    const auto carried = [&](const auto& c, double charge) {
      return d<1>(c) - d<x, x>(c) - charge * (d<x>(c) * d<x>(w[2]) + value(c) * d<x, x>(w[2]));
    };
    return std::array{carried(w[0], 1), carried(w[1], -1),
                      d<x, x>(w[2]) - value(w[1]) + value(w[0])};
  });
  const auto wall = pj::equation<pj::Partials<D<x>>, 3>([](auto at, auto w) {
    return std::array{d<x>(w[0]) + value(w[0]) * d<x>(w[2]), d<x>(w[1]) - value(w[1]) * d<x>(w[2]),
                      value(w[2]) - 3 * at.normal(x)};
  });
  const auto found = pj::solve_adaptive(
      pj::Problem(
          pj::interior("ions", in(box), ions), pj::condition("walls", on(box.faces(x)), wall),
          pj::dirichlet("start", on(box.lower(1)), std::array{0.5, 0.5}).on_outputs({0, 1})),
      within(1e-5));
  check_answer(found, std::abs(value_at(found.field, {0, 100}) / 5.895791 - 1), 2e-5);
}

}  // namespace adaptive::lines
