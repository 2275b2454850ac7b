// The Hessian's leading eigenpairs against autograd, and its products against a run's gradients.
#include <pinnjet/analysis.hpp>

#include "support/autograd_reference.hpp"

namespace hessians {

namespace an = pj::analysis;
using pj::Index;
using pj::Matrix;
using pj::Vector;

constexpr pj::Gaussian gaussian{0.7};

void check_pairs(an::Hessian<double, TestBackend>& hessian, const Matrix& expected) {
  const an::Eigenpairs pairs = hessian.leading_eigenpairs({.count = 3});
  CHECK(distance(pairs.values, expected) < 1e-9);
  const Vector v = pairs.vectors.col(0);
  CHECK(distance(hessian.times(v), pairs.values[0] * v) < 1e-6);
  const Vector losses = an::loss_slice(hessian.objective(), v, Vector{{-1e-4, 0, 1e-4}});
  CHECK_THAT((losses[0] - 2 * losses[1] + losses[2]) / 1e-8, WithinRel(pairs.values[0], 1e-4));
}

TEST_CASE("the Hessian's leading eigenvalues match autograd, and are the loss's curvature") {
  reference::for_each_case([](auto& net, auto& problem, const reference::Json& c) {
    if (c["preconditioner"] == "row_detached") {
      CHECK_THROWS_WITH(an::Hessian(net, problem), says("true gradient"));
      return;
    }
    an::Hessian hessian(net, problem);
    check_pairs(hessian, reference::matrix(c["hessian_top_eigenvalues"]));
  });
}

TEST_CASE("in float the eigenvalues converge too, and bad vectors are refused") {
  TestMlp<pj::Gaussian> exact({2, 8, 8, 1}, gaussian);
  TestMlp<pj::Gaussian, pj::NoPreconditioner, float> rounded({2, 8, 8, 1}, gaussian);
  auto problem = equations::burgers();
  an::Hessian hessian(exact, problem, {.seed = 3});
  CHECK(distance(an::Hessian(rounded, problem, {.seed = 3}).leading_eigenpairs().values,
                 hessian.leading_eigenpairs().values) < 1e-4);
  CHECK_THROWS_WITH(hessian.times(Vector::Ones(2)), says("has 2 entries"));
  CHECK_THROWS_WITH(hessian.times(Vector::Constant(hessian.size(), NAN)), says("must be finite"));
}

struct Scaled {
  using Needs = pj::Partials<>;
  PINNJET_HD auto operator()(const auto& at, const auto& u) const {
    return at.unknown(0) * pj::value(u) * pj::value(u);
  }
};

TEST_CASE("a Hessian follows a run's batches, points, weights and unknowns") {
  const pj::Box line({0.0}, {3.0});
  TestMlp<pj::Gaussian> net({1, 4, 1}, gaussian);
  pj::Problem problem(
      pj::dirichlet("data", pj::uniform(line, 9), [](pj::Point at) { return at[0]; }).batched(3),
      pj::neumann("ends", pj::grid(line.boundary(), 2), 1.0),
      pj::periodic("wrap", Matrix{{0.1}}, 0, 2.0),
      pj::integral_condition("mass", pj::grid(line, 5), Scaled{}, 1.0)
          .learning(pj::Unknown{"k", 0.5}));
  const auto steer = [](pj::Training& run) {
    run.set_weight("ends", 2.0 + static_cast<double>(run.step()));
    run.set_point_weights("data", Vector::LinSpaced(9, 1, 2));
  };
  an::Monitor gaps(2, [&](pj::Training& run) {
    an::Hessian hessian(net, problem, {.training = &run});
    Vector expected = Vector::Zero(hessian.size());
    for (const pj::TermLoss& term : run.terms()) expected += run.gradient(term.name);
    auto& objective = hessian.objective();
    const Vector here = objective.parameters();
    const Vector v = Vector::LinSpaced(hessian.size(), -1, 1);
    const auto gradient_at = [&](double shift) {
      Vector gradient;
      objective.set_parameters(here + shift * v);
      objective.loss_and_gradient(gradient);
      return gradient;
    };
    const Vector change = (gradient_at(1e-5) - gradient_at(-1e-5)) / 2e-5;
    const double of_gradient = distance(gradient_at(0), expected);
    return of_gradient + distance(hessian.times(v), change);
  });
  pj::train(net, problem, pj::Adam{.rate = 0.1}, {.steps = 4, .seed = 2, .quiet = true}, steer,
            gaps);
  REQUIRE(gaps.values().size() == 3);
  for (const double gap : gaps.values()) CHECK(gap < 1e-7);
}

TEST_CASE("a Hessian refuses a run that reweighted slope recovery") {
  TestMlp<pj::AdaptiveSlope<pj::Gaussian>> net({1, 3, 1});
  auto problem = equations::poisson();
  const auto reweigh = [&](pj::Training& run) {
    run.set_weight("slope_recovery", 2);
    an::Hessian(net, problem, {.training = &run}).size();
  };
  CHECK_THROWS_WITH(pj::train(net, problem, pj::Adam{}, {.steps = 1}, reweigh),
                    says("weight of 'slope_recovery'"));
}

}  // namespace hessians
