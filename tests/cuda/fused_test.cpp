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

struct Product {
  pj::detail::gpu::Strided<const float> a, b;
  pj::detail::gpu::Strided<float> c;
  PINNJET_TEAM void operator()(int /*team*/, int /*teams*/, float* /*rows*/) const {
    pj::detail::gpu::Team::multiply(a, b, c, false);
  }
};

TEST_CASE("a long product on the tensor cores is as accurate as a loop in float") {
  using Teams = pj::detail::gpu::Teams<float, Product>;
  constexpr int size = 16, depth = 600;
  pj::Cuda device;
  REQUIRE(Teams::resident(device.properties(), 0) > 0);
  pj::Random random(1);
  for (const double least : {-1.0, 0.0}) {
    std::vector<float> a(size * depth), b(depth * size);
    for (float& entry : a) entry = static_cast<float>(random.uniform(least, 1));
    for (float& entry : b) entry = static_cast<float>(random.uniform(least, 1));
    const auto left = pj::detail::to_backend(device, a), right = pj::detail::to_backend(device, b);
    const pj::Cuda::Buffer<float> result(size * size);
    Teams::launch(device.stream(), 1, 0,
                  {{left.data(), size, depth, depth, 1},
                   {right.data(), depth, size, size, 1},
                   {result.data(), size, size, size, 1}});
    const std::vector<float> c = pj::detail::to_host(device, result.data(), result.size());
    double error = 0, error_of_loop = 0;
    for (int i = 0; i < size * size; ++i) {
      double exact = 0;
      float loop = 0;
      for (int k = 0; k < depth; ++k) {
        const float p = a[i / size * depth + k], q = b[k * size + i % size];
        exact += double{p} * q;
        loop += p * q;
      }
      error = std::hypot(error, c[i] - exact);
      error_of_loop = std::hypot(error_of_loop, loop - exact);
    }
    CHECK(error < 1.5 * error_of_loop);
  }
}

TEST_CASE("the fused kernel keeps float's accuracy") {
  using Net = TestMlp<pj::Gaussian, pj::RowEquilibrated, float>;
  check_alike(Net({2, 37, 50, 1}, {0.5}), burgers(130), 5e-6);
  check_alike(Net({2, 5, 1}, {0.5}), burgers(300), 5e-6, true, 40'000);  // in several batches
  check_alike(Net({2, 600, 1}, {0.5}), burgers(20), 2e-6);               // 8 points at a time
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
