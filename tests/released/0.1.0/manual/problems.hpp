#pragma once

#include <pinnjet/pinnjet.hpp>

#include <array>

namespace manual {

namespace pj = pinnjet;
enum { x, t };

inline const pj::Box square({0.0, 0.0}, {1.0, 1.0});

/// u = 2x + 3t.
inline pj::Mlp<> plane() {
  pj::Mlp<> net({2, 1});
  net.parameters()["0.weight"] << 2, 3;
  net.parameters()["0.bias"].setZero();
  return net;
}

struct Heat {
  using Needs = pj::Partials<pj::D<t>, pj::D<x, x>>;
  PINNJET_HD auto operator()(const auto& at, const auto& u) const {
    return pj::d<t>(u) - at.unknown(0) * pj::d<x, x>(u);
  }
};

inline auto heat() {
  return pj::Problem(pj::interior("pde", pj::uniform(square, 8), Heat{})
                         .learning(pj::Unknown{.name = "kappa", .value = 1, .lower = 0}),
                     pj::dirichlet("edge", pj::uniform(square.boundary(), 8),
                                   [](pj::Point at) { return at[x] * at[x] + at[t]; }));
}

}  // namespace manual

namespace manual::problems {

struct Value {
  PINNJET_HD auto operator()(const auto& /*at*/, const auto& u) const { return pj::value(u); }
};

struct Pair {
  static constexpr int outputs = 2;
  PINNJET_HD auto operator()(const auto& /*at*/, const auto& u) const {
    return std::array{pj::value(u[0]), pj::value(u[1]) - pj::value(u[0])};
  }
};

template <class Net, class Term>
double loss(Net net, const Term& term) {
  pj::Problem problem(term);
  return pj::Objective(net, problem).loss();
}

inline void terms() {
  const pj::Mlp<> u = plane();
  const pj::Matrix corner = pj::Matrix::Ones(1, 2);
  const pj::Sampler right = pj::grid(square.upper(x), 2);  // where u is 2 and 5
  const pj::Sampler left = pj::grid(square.lower(x), 2);
  EXPECT(near(loss(u, pj::interior("a", right, Value{})), 14.5));
  EXPECT(near(loss(u, pj::condition("a", corner, Value{})), 25));
  EXPECT(near(loss(u, pj::dirichlet("a", corner, 1.0)), 16));
  EXPECT(near(loss(u, pj::neumann("a", left, 1.0)), 9));
  EXPECT(near(loss(u, pj::robin("a", right, 1.0, 2.0, 6.0)), 4.5));
  EXPECT(near(loss(u, pj::initial_velocity<t>("a", corner, 1.0)), 4));
  EXPECT(near(loss(u, pj::derivative_condition<x, x>("a", corner, 2.0)), 4));
  EXPECT(near(loss(u, pj::periodic("a", left, x, 1)), 4));
  EXPECT(near(loss(u, pj::periodic<pj::Partials<pj::D<t>>, 1>("a", left, x, 1)), 4));
  EXPECT(near(loss(u, pj::paired("a", corner, {0, 1}, Pair{})), 25 + 9));
  EXPECT(near(loss(u, pj::observations<1>("a", corner, pj::Matrix::Ones(1, 1))), 16));
  EXPECT(near(loss(u, pj::integral_condition("a", pj::grid(square, {2, 2}), Value{}, 0.5)), 4));
  EXPECT(near(loss(u, pj::energy("a", pj::grid(square, {2, 2}), Value{})), 2.5));

  const pj::Field<1> table{[](const pj::Points& at) { return pj::Matrix::Ones(at.size(), 1); }};
  static_assert(pj::PointFunction<pj::Field<1>> && pj::PointFunction<double>);
  EXPECT(near(loss(u, pj::dirichlet("a", corner, table)), 16));
  EXPECT(near(loss(u, pj::dirichlet("a", right, pj::values_of(u))), 0));
  EXPECT(near(loss(u, pj::dirichlet("a", corner, pj::field([](auto at) { return at[t]; }))), 16));

  const pj::Joint both(u, u);
  EXPECT(near(loss(both, pj::dirichlet("a", corner, std::array{4.0, 3.0})), 5));
  EXPECT(near(loss(both, pj::interior("a", corner, Pair{}).with_equation_weights({2, 1})), 50));
  EXPECT(near(loss(both, pj::interior("a", corner, Value{}).on_outputs({1}).weighted(2)), 50));
  EXPECT(near(loss(u, pj::interior("a", corner, Value{}).with_point_weights(3.0)), 75));
  EXPECT(near(
      loss(u, pj::neumann("a", pj::uniform(square.lower(x), 4), 1.0).batched(2).resampled(3)), 9));
}

inline void unknowns() {
  const auto flux = pj::equation<pj::Partials<pj::D<pj::normal>>, 1>([](auto at, auto u) {
    return pj::d<pj::normal>(u) * at.normal(x) + at[x] * at.dimension() + at.data() * at.unknown() +
           at.data(0) * at.unknown(1);
  });
  const pj::Unknown a{.name = "a", .value = 1, .lower = 0, .upper = 4, .scale = 1};
  auto problem = pj::Problem(pj::condition("flux", pj::grid(square.upper(x), 2), flux)
                                 .with_data(10.0)
                                 .learning(a, pj::Unknown{"b", 2}))
                     .with(pj::dirichlet("pin", pj::Matrix::Zero(1, 2), 0.0));
  problem.set_unknown("a", 3);
  pj::Mlp<> u = plane();
  EXPECT(near(problem.unknown("a"), 3) && near(pj::Objective(u, problem).loss(), 54 * 54));
}

inline void run() {
  terms();
  unknowns();
}

}  // namespace manual::problems
