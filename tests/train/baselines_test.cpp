// What the baselines do on the host alone, and what they refuse.
#include <pinnjet/baselines.hpp>

#include "support/backend.hpp"

namespace baselines {

using namespace equations;

TEST_CASE("SOAP's frames are whole bases at any rank and scale") {
  using Array = pj::BackendArray<double, pj::Cpu>;
  pj::Cpu cpu(pj::Compute{});
  pj::Random random(3);
  for (const auto& [size, rank] : {std::pair{2, 2}, {7, 0}, {40, 1}, {40, 12}, {67, 90}}) {
    for (const double scale : {1e-100, 1.0, 1e100}) {
      INFO(size << " " << rank << " " << scale);
      pj::Matrix factor(size, rank);
      for (pj::Index i = 0; i < factor.size(); ++i) factor(i) = random.normal();
      const pj::Matrix gram = factor * factor.transpose(), one = pj::Matrix::Identity(size, size);
      const pj::Matrix scaled = scale * scale * gram;
      pj::baselines::detail::FrameSide<Array> side(Array(cpu, 1), size, true);
      side.gram.upload(std::vector(scaled.data(), scaled.data() + scaled.size()));
      side.start();
      for (int round = 0; round < 2; ++round, side.follow()) {
        const pj::Matrix u = pj::Matrix::Map(side.basis.download().data(), size, size);
        const pj::Matrix diagonal = u.transpose() * gram * u;
        CHECK(distance(u.transpose() * u, one) < 1e-13);
        CHECK(distance(diagonal, diagonal.cwiseProduct(one)) < 1e-13);
      }
    }
  }
}

/// NaN once the output passes 1, which its own gradient drives it to.
struct Ledge {
  auto operator()(const auto& /*at*/, const auto& u) const {
    return 2 - pj::value(u) + 0 * log(1 - pj::value(u));
  }
};

TEST_CASE("a blockwise optimiser keeps the last good weights") {
  pj::Problem problem(pj::interior("ledge", pj::uniform(pj::Box({0.0}, {1.0}), 8), Ledge{}));
  TestMlp<> net({1, 3, 1});
  TestMlp<> again = net;
  const pj::Report report = pj::train(net, problem, pj::Soap{0.02}, {.steps = 500, .quiet = true});
  CHECK(report.reason == pj::Stop::non_finite);
  CHECK_THAT(report.message, says("term 'ledge'"));
  REQUIRE((report.steps > 1 && report.steps < 500));
  pj::train(again, problem, pj::Soap{0.02}, {.steps = report.steps, .quiet = true});
  CHECK(weights_of(net) == weights_of(again));
}

TEST_CASE("Levenberg-Marquardt leaves frozen parameters out of its system") {
  TestMlp<> net({2, 60, 60, 1});
  const pj::LevenbergMarquardt method{.space = pj::Space::parameters, .memory = 50'000'000};
  const pj::TrainOptions options{.steps = 3, .compute = {.threads = 1}, .quiet = true};
  CHECK_THROWS_WITH(pj::train(net, burgers(), method, options), says("on 3901 parameters"));
  net.parameters().freeze("1");
  const TestMlp<> before = net;
  CHECK(pj::train(net, burgers(), method, options).steps == 3);
  CHECK(net.parameters()["1.weight"] == before.parameters()["1.weight"]);
  CHECK(net.parameters()["2.weight"] != before.parameters()["2.weight"]);
}

TEST_CASE("the baselines name a setting that they refuse") {
  TestMlp<> net({2, 9, 9, 1});
  const auto run = [&](const auto& method, auto... callbacks) {
    pj::train(net, burgers(), method, {.steps = 3, .quiet = true}, callbacks...);
  };
  CHECK_THROWS_WITH(run(pj::AdamW{.weight_decay = -1}), says("AdamW: weight_decay is -1"));
  CHECK_THROWS_WITH(run(pj::AdamW{.weight_decay = 2000}), says("rate times weight_decay is 2"));
  CHECK_THROWS_WITH(run(pj::Muon{.momentum = 1}), says("Muon: momentum is 1"));
  CHECK_THROWS_WITH(run(pj::Muon{.narrowest = 10}), says("all would follow AdamW"));
  CHECK_THROWS_WITH(run(pj::Soap{.rate = 0}), says("SOAP: rate is 0"));
  CHECK_THROWS_WITH(run(pj::Soap{.every = 0}), says("SOAP: every is 0"));
  CHECK_THROWS_WITH(run(pj::MatrixFreeGaussNewton{.rate = 2}), says("GaussNewton: rate is 2"));
  CHECK_THROWS_WITH(run(pj::MatrixFreeGaussNewton{.probes = 0}), says("GaussNewton: probes is 0"));

  const auto attention = pj::weigh_points("pde", pj::ResidualAttention{});
  CHECK_THROWS_WITH(run(pj::Adam{}, pj::weigh_points("pde", pj::ResidualAttention{.decay = 1})),
                    says("ResidualAttention: decay is 1"));
  CHECK_THROWS_WITH(run(pj::Adam{}, pj::weigh_points("ode", pj::ResidualAttention{})),
                    says("there is no term 'ode'"));
  CHECK_THROWS_WITH(run(pj::Adam{}, attention, pj::CausalWeighting{"pde"}),
                    says("another callback also sets the weights"));
  pj::State state;
  run(pj::Adam{}, attention, Keep{state, false});
  CHECK_THROWS_WITH(run(pj::Adam{}, Keep{state, true}, attention), says("put the checkpoint last"));
}

}  // namespace baselines
