// What a program around the library may rely on.
#include <new>
#include <span>

#include "support/backend.hpp"

namespace host {

using namespace equations;

TEST_CASE("what a temporary hands out outlives it") {
  const TestMlp<> net({2, 4, 1});
  const pj::Vector weights = weights_of(net);
  const auto other = [] { return TestMlp<>({2, 4, 1}, {}, {.seed = 5}); };
  const auto& values = net.folded().values();
  const auto& block = net.folded()["0.weight"];
  const auto& copied = TestMlp<>(net).parameters().values();
  const std::array recycled{other(), other(), other(), other()};  // into what has been freed
  CHECK(weights_of(recycled[3]) != weights);
  CHECK(std::equal(values.begin(), values.end(), weights.begin(), weights.end()));
  CHECK(std::equal(copied.begin(), copied.end(), weights.begin(), weights.end()));
  CHECK(block(0, 1) == weights[1]);
  CHECK([](std::span<double> view) { return view[2]; }(net.folded().values()) == weights[2]);

  STATIC_REQUIRE(!std::is_reference_v<decltype(net.folded().blocks())>);
  STATIC_REQUIRE(!std::is_reference_v<decltype(net.folded().block("0.bias"))>);
  STATIC_REQUIRE(!std::is_reference_v<decltype(other().widths())>);
  STATIC_REQUIRE(!std::is_reference_v<decltype(burgers().terms())>);
  STATIC_REQUIRE(std::is_reference_v<decltype(net.widths())>);
}

TEST_CASE("threads that the build cannot give are reported, as is memory that runs out") {
  TestMlp<> net({2, 4, 1});
  const pj::Report report =
      pj::train(net, burgers(), pj::Adam{},
                {.steps = 0, .compute = {.threads = 2}, .validate = false, .quiet = true});
#if defined(_OPENMP)
  CHECK(report.warnings.empty());
#else
  CHECK_THAT(report.warnings.at(0), says("without OpenMP"));
#endif
  CHECK_THROWS_WITH(pj::train(net, burgers(), pj::Adam{}, {.quiet = true},
                              [](pj::Training& /*training*/) { throw std::bad_alloc(); }),
                    says("ran out of memory"));
}

}  // namespace host
