// The fused kernel against the path through cuBLAS and Thrust.
#include <pinnjet/fused/cuda.hpp>

#include "support/backend.hpp"

namespace fused {

using namespace equations;

template <pj::Network Net, class Problem>
void check_alike(Net net, Problem problem, double tolerance, bool fits = true,
                 std::size_t memory = 0) {
  auto joined = pj::fused(net);
  pj::Objective plain(net, problem);
  pj::Objective whole(joined, problem, {.compute = {.memory = memory}});
  CHECK(whole.plan("pde").starts_with("in one kernel") == fits);
  CHECK(!plain.plan("pde").starts_with("in one kernel"));
  pj::Vector expected, first, again;
  const double loss = plain.loss_and_gradient(expected);
  CHECK_THAT(whole.loss_and_gradient(first), WithinRel(loss, tolerance));
  CHECK(distance(first, expected) < tolerance);
  for (int repeat = 0; repeat < 2; ++repeat) {  // recorded, and replayed
    whole.loss_and_gradient(again);
    CHECK(distance(again, first) == 0);
  }
}

TEST_CASE("the fused kernel keeps float's accuracy") {
  using Net = TestMlp<pj::Gaussian, pj::RowEquilibrated, float>;
  check_alike(Net({2, 37, 50, 1}, {0.5}), burgers(130), 5e-6);
  check_alike(Net({2, 5, 1}, {0.5}), burgers(300), 5e-6, true, 40'000);  // in several batches
  check_alike(Net({2, 600, 1}, {0.5}), burgers(20), 2e-5);               // 8 points at a time
  check_alike(Net({2, 2000, 1}, {0.5}), burgers(20), 2e-5, false);
}

TEST_CASE("the fused kernel takes gates, trained activations and frozen blocks") {
  pj::ModifiedMlp<double, pj::AdaptiveSlope<pj::Tanh>, pj::RowEquilibrated, TestBackend> net(
      {3, 9, 9, 1}, {}, {.inputs = pj::Inputs(2).periodic(x, 2.0)});
  check_alike(net, burgers(), 1e-13);
  net.parameters().freeze(net.parameters().blocks()[0].name);
  check_alike(net, burgers(), 1e-13);
}

}  // namespace fused
