// Each kind of term against a closed form, on a network that is the plane u = 2x − 3t + 1/2.
#include "support/backend.hpp"

namespace terms {

using namespace equations;

const pj::Box square({0.0, 0.0}, {2.0, 1.0});

TestMlp<> plane() {
  TestMlp<> net({2, 1});
  net.parameters()["0.weight"] << 2, -3;
  net.parameters()["0.bias"] << 0.5;
  return net;
}

template <class Term>
double loss_of(const Term& term) {
  auto net = plane();
  pj::Problem problem(term);
  return pj::Objective(net, problem).loss();
}

/// The gradient on a network that bends.
template <class... Terms>
double gradient_error(const Terms&... all) {
  return pj::check_gradient(TestMlp<>({2, 5, 4, 1}), pj::Problem(all...)).error;
}

double exact(pj::Point at) { return 2 * at[x] - 3 * at[t] + 0.5; }

TEST_CASE("conditions measure what they say") {
  const pj::Sampler rim = pj::uniform(pj::Ball({0.0, 0.0}, 1.0).boundary(), 45);
  const auto flux = [](pj::Point at) { return 2 * at[x] - 3 * at[t]; };
  const auto mixed = [&](pj::Point at) { return at[x] * exact(at) + 4 * flux(at) + 1; };
  const auto first = [](pj::Point at) { return at[x]; };
  CHECK(loss_of(pj::dirichlet("a", rim, exact)) < 1e-28);
  CHECK(loss_of(pj::dirichlet("a", rim, pj::values_of(plane()))) < 1e-28);
  CHECK(loss_of(pj::neumann("a", rim, flux)) < 1e-28);
  CHECK_THAT(loss_of(pj::robin("a", rim, first, 4, mixed)), WithinRel(1, 1e-13));
  CHECK_THAT(loss_of(pj::initial_velocity<t>("a", rim, 1.0).weighted(2)), WithinRel(32, 1e-13));

  const auto wrap =
      pj::periodic<pj::Partials<pj::D<x>>>("wrap", pj::uniform(square.lower(x), 35), x, 2.0);
  CHECK_THAT(loss_of(wrap.with_equation_weights({3, 7})), WithinRel(3 * 16, 1e-13));
  CHECK(gradient_error(wrap.with_equation_weights({3, 7}),
                       pj::robin("a", rim, first, 4, mixed).with_point_weights([](pj::Point at) {
                         return 2 + at[x];
                       })) < 1e-7);
}

struct Scaled {
  PINNJET_HD auto operator()(const auto& at, const auto& u) const {
    return at.unknown(0) * pj::value(u) + at.unknown(1) * at[x];
  }
};

TEST_CASE("integrals, energies and bounded unknowns") {
  const pj::Sampler all = pj::grid(square, {9, 5});  // its trapezoid rule is exact for a plane
  const pj::Unknown a{.name = "a", .value = 3, .lower = 1, .upper = 4};
  const pj::Unknown b{.name = "b", .value = -1, .upper = 0};
  const pj::Unknown c{.name = "c", .value = 0.02, .scale = 0.01};
  CHECK_THAT(loss_of(pj::energy("e", all, Scaled{}).learning(a, b)), WithinRel(6 - 2, 1e-13));
  CHECK_THAT(loss_of(pj::integral_condition("i", all, Scaled{}, 7).learning(a, b)),
             WithinRel(9, 1e-13));
  CHECK(gradient_error(pj::energy("e", all, Scaled{}).learning(a, b).weighted(0.3),
                       pj::integral_condition("i", all, Scaled{}, 7).learning(c, a).weighted(2),
                       pj::condition("c", all, Scaled{}).learning(b, c)) < 1e-7);

  auto net = plane();
  net.parameters().freeze("0");
  pj::Problem problem(pj::condition("c", all, Scaled{}).learning(a, b));
  pj::train(net, problem, pj::Adam{.rate = 0.5}, {.steps = 60, .quiet = true});
  CHECK(weights_of(net) == weights_of(plane()));
  CHECK((problem.unknown("a") > 1 && problem.unknown("a") < 1.1));  // it would like to be 0
}

struct Reads {
  int what;
  PINNJET_HD auto operator()(const auto& at, const auto& u) const {
    if (what == 0) return pj::value(u) + at[2];
    if (what == 1) return pj::value(u) + at.normal(0);
    return what == 2 ? pj::value(u) + at.data(0) : at.unknown(0);
  }
};

TEST_CASE("a residual that reads what is not there is named") {
  const auto loss = [](int what) {
    return loss_of(pj::interior("odd", pj::uniform(square, 5), Reads{what}));
  };
  CHECK_THROWS_WITH(loss(0), says("'odd' reads at[axis] beyond the points' 2"));
  CHECK_THROWS_WITH(loss(1), says("'odd' reads at.normal"));
  CHECK_THROWS_WITH(loss(2), says("with_data"));
  CHECK_THROWS_WITH(loss(3), says("learning"));
  auto net = plane();
  pj::Problem problem(pj::interior("odd", pj::uniform(square, 5), Reads{2}));
  CHECK_THROWS_WITH(pj::Objective(net, problem).residuals("odd"), says("with_data"));
}

TEST_CASE("a small memory budget changes nothing but the batches") {
  TestMlp<> net({2, 8, 8, 1});
  auto problem = burgers(700);
  pj::Vector whole;
  pj::Vector pieces;
  const double loss = pj::Objective(net, problem).loss_and_gradient(whole);
  pj::Objective tight(net, problem, {.compute = {.threads = 3, .memory = 20'000}});
  CHECK_THAT(tight.loss_and_gradient(pieces), WithinRel(loss, 1e-13));
  CHECK(distance(pieces, whole) < 1e-13);
}

TEST_CASE("threads that take parts in any order give the same bits") {
  TestMlp<> net({2, 4, 1});
  auto problem = burgers(2000);
  pj::Vector alone, first, again;
  const double loss =
      pj::Objective(net, problem, {.compute = {.threads = 1}}).loss_and_gradient(alone);
  pj::Objective shared(net, problem, {.compute = {.threads = 3}});
  const double first_loss = shared.loss_and_gradient(first);
  CHECK_THAT(first_loss, WithinRel(loss, 1e-13));
  CHECK(distance(first, alone) < 1e-13);
  for (int run = 0; run < 10; ++run) {
    CHECK(shared.loss_and_gradient(again) == first_loss);
    CHECK(distance(again, first) == 0);
  }
}

}  // namespace terms
