#include "support/backend.hpp"

namespace training {

using namespace equations;

TEST_CASE("Adam and then L-BFGS solve a Poisson problem") {
  TestMlp<> net({1, 10, 1});
  const pj::Report report =
      pj::train(net, poisson(), pj::then(pj::Adam{.rate = 1e-2}, 20, pj::Lbfgs{.history = 20}),
                {.steps = 2000, .target_loss = 1e-4, .quiet = true});
  CHECK(report.reason == pj::Stop::loss_reached);
  const pj::Matrix at = pj::grid(pj::Box({0.0}, {1.0}), 50).points().coordinates;
  pj::Matrix exact = at;
  for (double& value : exact.col(0)) value = std::sin(pj::pi<> * value);
  CHECK(pj::relative_l2(net.predict(at), exact) < 1e-2);
  CHECK(report.terms[0].fresh.value_or(1) < 1e-3);
}

TEST_CASE("gradient descent follows its momentum and its schedule") {
  TestMlp<> net({2, 4, 1});
  TestMlp<> by_hand = net;
  auto problem = burgers();
  pj::Objective objective(by_hand, problem);
  pj::Vector velocity = pj::Vector::Zero(objective.size());
  pj::Vector gradient;
  for (const double rate : {0.05, 0.1, 0.1, 0.1, 0.03, 0.03}) {
    objective.loss_and_gradient(gradient);
    velocity = 0.5 * velocity + gradient;
    objective.set_parameters(objective.parameters() - rate * velocity);
  }
  pj::train(net, problem, pj::GradientDescent{0.1, 0.5, pj::step_decay(2, 0.3).after_warmup(2)},
            {.steps = 6, .quiet = true});
  CHECK(distance(weights_of(net), weights_of(by_hand)) < 1e-13);
}

/// NaN once the output passes 1, which its own gradient drives it to.
struct Cliff {
  PINNJET_HD auto operator()(const auto& /*at*/, const auto& u) const {
    return 2 - pj::value(u) + 0 * log(1 - pj::value(u));
  }
};

TEST_CASE("a non-finite loss stops training, names the term, and keeps the last good weights") {
  const pj::Sampler at = pj::uniform(pj::Box({0.0}, {1.0}), 8);
  pj::Problem problem(pj::dirichlet("fine", at, 2.0), pj::interior("cliff", at, Cliff{}));
  TestMlp<> net({1, 3, 1});
  TestMlp<> again = net;
  const pj::Report report = pj::train(net, problem, pj::Adam{0.02}, {.steps = 500, .quiet = true});
  CHECK(report.reason == pj::Stop::non_finite);
  CHECK_THAT(report.message, says("term 'cliff'"));
  CHECK(std::isfinite(report.loss));
  REQUIRE((report.steps > 0 && report.steps < 500));
  pj::train(again, problem, pj::Adam{0.02}, {.steps = report.steps, .quiet = true});
  CHECK(weights_of(net) == weights_of(again));
}

TEST_CASE("a resumed run equals an uninterrupted one, bit for bit") {
  const pj::Box domain({-1.0, 0.0}, {1.0, 1.0});
  const auto run = [&](pj::Index steps, pj::State& state, bool resume) {
    TestMlp<pj::Gaussian, pj::RowEquilibrated> net({2, 5, 5, 1}, {0.4}, {.seed = resume ? 9U : 1U});
    auto problem = burgers(40).with(
        pj::interior("batches", pj::uniform(domain, 30), Burgers{}).batched(9).resampled(7));
    pj::train(net, problem, pj::then(pj::Adam{.schedule = pj::cosine_decay(20)}, 12, pj::Lbfgs{4}),
              {.steps = steps, .seed = 3, .validate = false, .quiet = true},
              pj::AdaptiveResampling{"pde", 5}, pj::CausalWeighting{.term = "pde", .every = 3},
              pj::GradientAnnealing{.every = 4},
              pj::every(6,
                        [](pj::Training& training) {
                          training.set_weight("edge", 2 * training.terms()[1].weight);
                        }),
              Keep{state, resume});
    return weights_of(net);
  };
  pj::State state;
  const pj::Vector whole = run(22, state, false);
  for (const pj::Index pause : {5, 7, 12, 19}) {
    INFO(pause);
    CHECK(run(pause, state, false) != whole);
    CHECK(run(22, state, true) == whole);
  }
}

}  // namespace training
