#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <set>
#include <string>

#include "support/backend.hpp"

namespace {
std::atomic<long> allocations = 0;
}

// Sanitizers bring their own allocator, and a hook on it.
#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define COUNT_BY_HOOK
#endif
#endif
#if defined(COUNT_BY_HOOK) || defined(__SANITIZE_ADDRESS__)
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" void __sanitizer_malloc_hook(const volatile void* /*address*/, std::size_t /*bytes*/) {
  ++allocations;
}
#elif defined(__GLIBC__)
extern "C" void* __libc_malloc(std::size_t bytes);    // NOLINT(bugprone-reserved-identifier)
extern "C" void* malloc(std::size_t size) noexcept {  // behind both Eigen and operator new
  ++allocations;
  return __libc_malloc(size);
}
#else
void* operator new(std::size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
void operator delete(void* address) noexcept { std::free(address); }
#endif

namespace loop {

using namespace equations;
const pj::Box domain({-1.0, 0.0}, {1.0, 1.0});

TEST_CASE("a step allocates nothing") {
  TestMlp<pj::Gaussian, pj::RowEquilibrated> net({2, 9, 9, 1}, {0.4});
  for (const int threads : {1, 2}) {
    std::array<long, 21> counts{};
    pj::train(net, burgers(300), pj::then(pj::Adam{}, 10, pj::Lbfgs{}),
              {.steps = 20, .compute = {.threads = threads}, .quiet = true},
              [&](pj::Training& training) { counts[training.step()] = allocations; });
    CHECK(counts[1] > 0);
    CHECK(counts[20] == counts[1]);
  }
}

TEST_CASE("a seed and a thread count fix the bits, and threads change only the rounding") {
  const auto run = [](std::uint64_t seed, int threads) {
    TestMlp<> net({2, 9, 9, 1});
    pj::train(net, burgers(500), pj::Adam{},
              {.steps = 5, .seed = seed, .compute = {.threads = threads}, .quiet = true});
    return weights_of(net);
  };
  CHECK(run(1, 3) == run(1, 3));
  CHECK(distance(run(1, 3), run(1, 1)) < 1e-12);
  CHECK(distance(run(1, 3), run(2, 3)) > 1e-6);
}

TEST_CASE("training says why it stopped") {
  const auto reason = [](const auto& optimizer, pj::TrainOptions options, auto... callbacks) {
    TestMlp<> line({1, 1});
    options.quiet = true;
    const auto target = [](pj::Point at) { return at[x] * at[x]; };
    pj::Problem problem(pj::dirichlet("fit", pj::grid(pj::Box({0.0}, {1.0}), 3), target));
    const pj::Report report = pj::train(line, problem, optimizer, options, callbacks...);
    CHECK(!report.message.empty());
    if (report.reason == pj::Stop::converged || report.reason == pj::Stop::stalled) {
      CHECK_THAT(report.loss, WithinRel(1.0 / 72, 1e-9));  // the least-squares line's
    }
    return report.reason;
  };
  CHECK(reason(pj::Adam{}, {.steps = 0}) == pj::Stop::steps);
  CHECK(reason(pj::Adam{}, {.seconds = 1e-12}) == pj::Stop::seconds);
  CHECK(reason(pj::Lbfgs{.tolerance = 1e-6}, {}) == pj::Stop::converged);
  const pj::Stop exhausted = reason(pj::Lbfgs{}, {});
  CHECK((exhausted == pj::Stop::stalled || exhausted == pj::Stop::converged));
  CHECK(reason(pj::then(pj::Lbfgs{.tolerance = 1e-6}, 500, pj::Adam{}), {.steps = 50}) ==
        pj::Stop::steps);
  CHECK(reason(pj::Adam{}, {}, pj::every(7, [](pj::Training& training) {
                 if (training.step() > 0) training.stop();
               })) == pj::Stop::requested);
}

TEST_CASE("a report has the last of several reasons to stop") {
  TestMlp<> net({1, 3, 1});
  const auto twice = [](pj::Training& training) {
    training.stop("first");
    training.stop("second");
  };
  CHECK(pj::train(net, poisson(), pj::Adam{}, {.quiet = true}, twice).message == "second");
}

TEST_CASE("L-BFGS in float says that rounding stopped it") {
  TestMlp<pj::Tanh, pj::NoPreconditioner, float> net({1, 3, 1});
  const pj::Report report =
      pj::train(net, poisson(), pj::Lbfgs{}, {.steps = 100'000, .quiet = true});
  CHECK(report.reason == pj::Stop::stalled);
  CHECK_THAT(report.message, says("train in double"));
  CHECK(report.loss < 0.1);
}

TEST_CASE("the line search meets the strong Wolfe conditions, and backs away from NaN") {
  pj::Random random(5);
  for (int trial = 0; trial < 200; ++trial) {
    const double centre = std::exp(random.uniform(-6, 6));
    const pj::WolfeSearch settings{.curvature = random.uniform(0.05, 0.9)};
    const auto probe = [&](double step) {
      const double z = step / centre - 1;
      return pj::detail::Probe{step, z > 3 ? NAN : z * z * z * z + z * z,
                               (4 * z * z * z + 2 * z) / centre};
    };
    const pj::detail::Probe start = probe(0);
    const pj::detail::Probe found = pj::detail::search_line(settings, start, 1, probe);
    REQUIRE(found.loss <= start.loss + settings.decrease * found.step * start.slope);
    REQUIRE(std::abs(found.slope) <= -settings.curvature * start.slope);
  }
}

TEST_CASE("schedules") {
  CHECK_THAT(pj::exponential_decay(10, 0.25)(5), WithinRel(0.5, 1e-14));
  CHECK_THAT(pj::cosine_decay(10, 0.2)(5), WithinRel(0.6, 1e-14));
  CHECK(pj::cosine_decay(10, 0.2)(99) == 0.2);
}

TEST_CASE("callbacks may edit the network, and an exception keeps the steps so far") {
  TestMlp<> net({2, 3, 1});
  pj::train(net, burgers(), pj::GradientDescent{1e-9}, {.steps = 2, .quiet = true},
            [&](pj::Training& training) {
              if (training.step() == 1) net.parameters()["1.bias"](0) = 5;
            });
  CHECK_THAT(net.parameters()["1.bias"](0), WithinAbs(5, 1e-6));

  TestMlp<> twin = net;
  pj::train(twin, burgers(), pj::Adam{}, {.steps = 3, .quiet = true});
  CHECK_THROWS(pj::train(net, burgers(), pj::Adam{}, {.quiet = true}, [](pj::Training& training) {
    if (training.step() == 3) throw pj::Error("enough");
  }));
  CHECK(weights_of(net) == weights_of(twin));
}

TEST_CASE("a low loss on too few points is reported") {
  TestMlp<> net({1, 10, 1});
  const pj::Report report = pj::train(net, poisson(2), pj::Lbfgs{}, {.steps = 60, .quiet = true});
  CHECK(report.terms[0].fresh.value_or(0) > 1);
  CHECK(std::any_of(report.warnings.begin(), report.warnings.end(), [](const std::string& w) {
    return w.find("term 'pde'") != std::string::npos && w.find("fresh") != std::string::npos;
  }));
}

TEST_CASE("an epoch of batches visits every point once") {
  TestMlp<> net({1, 1});
  net.parameters()["0.weight"] << 0;
  net.parameters()["0.bias"] << 0;
  net.parameters().freeze("0");
  const auto code = [](pj::Point at) { return std::pow(2, at[x]); };  // its square is a power of 4
  pj::Problem problem(pj::dirichlet("a", pj::grid(pj::Box({0}, {5}), 6), code).batched(2));
  std::vector<double> sums;
  pj::train(net, problem, pj::Adam{}, {.steps = 6, .quiet = true}, [&](pj::Training& training) {
    if (training.step() > 0) sums.push_back(2 * training.loss());
  });
  CHECK_THAT(sums[0] + sums[1] + sums[2], WithinRel(1365, 1e-12));
  CHECK_THAT(sums[3] + sums[4] + sums[5], WithinRel(1365, 1e-12));
  CHECK(std::set(sums.begin(), sums.end()).size() > 3);
}

/// On the network u = 0, which is frozen, a Dirichlet term's residual is its target.
template <class Target, class Rule, class Check>
void after_one_step(const pj::Sampler& points, Target target, Rule rule, Check check) {
  TestMlp<> net({2, 1}, {}, {.init = [](const pj::WeightSite&, pj::Random&) { return 0.0; }});
  net.parameters().freeze("0");
  pj::train(net, pj::Problem(pj::dirichlet("a", points, target)), pj::Adam{},
            {.steps = 2, .quiet = true}, rule, [&](pj::Training& training) {
              if (training.step() == 2) check(training);
            });
}

TEST_CASE("causal weights decay with the loss of earlier times") {
  after_one_step(pj::grid(domain, {3, 4}), 2.0,
                 pj::CausalWeighting{.term = "a", .epsilon = 0.25, .slabs = 4},
                 [](pj::Training& training) {
                   const double weights = 1 + std::exp(-1) + std::exp(-2) + std::exp(-3);
                   CHECK_THAT(training.loss(), WithinRel(4 * weights / 4, 1e-13));
                 });
}

TEST_CASE("adaptive resampling follows the residual") {
  const auto right_half = [](pj::Point at) { return at[x] > 0 ? 1.0 : 0.0; };
  after_one_step(pj::uniform(domain, 1000), right_half,
                 pj::AdaptiveResampling{.term = "a", .every = 1, .candidates = 40},
                 [](pj::Training& training) {  // densities 2 + 1 and 0 + 1
                   CHECK_THAT(training.loss(), WithinAbs(0.75, 0.05));
                 });
}

TEST_CASE("annealing evens out the gradients' norms") {
  TestMlp<> net({2, 4, 1});
  pj::train(net, burgers(), pj::GradientDescent{1e-14}, {.steps = 1, .quiet = true},
            pj::GradientAnnealing{.memory = 0}, [](pj::Training& training) {
              const double ratio =
                  training.gradient("edge").norm() / training.gradient("pde").norm();
              CHECK((std::abs(ratio - 1) < 1e-9) == (training.step() == 1));
            });
}

TEST_CASE("progress names the run and its terms, and gives a pace only if steps were timed") {
  for (const pj::Index steps : {0, 3}) {
    TestMlp<> net({2, 4, 1});
    std::FILE* file = std::tmpfile();
    REQUIRE(file != nullptr);
    pj::train(net, burgers(), pj::Adam{}, {.steps = steps, .quiet = true},
              pj::Progress{.out = file});
    std::rewind(file);
    std::string text(4096, ' ');
    text.resize(std::fread(text.data(), 1, text.size(), file));
    std::fclose(file);
    INFO(text);
    CHECK(text.starts_with("pinnjet: Adam"));
    CHECK(text.find("edge") != std::string::npos);
    CHECK((text.find("ms a step") != std::string::npos) == (steps > 0));
  }
}

TEST_CASE("marching hands each window's end to the next") {
  const auto decay = pj::equation<pj::Partials<pj::D<0>>>(
      [](const auto& /*at*/, const auto& u) { return pj::d<0>(u) + pj::value(u); });
  const auto solution =
      pj::march(TestMlp<>({1, 6, 1}), 0, {0, 0.5, 1, 1.5}, [&](auto& net, auto window) {
        const pj::Box span({window.begin}, {window.end});
        const auto start = window.previous ? pj::values_of(*window.previous) : pj::field(1.0);
        pj::train(net,
                  pj::Problem(pj::interior("ode", pj::grid(span, 16), decay),
                              pj::dirichlet("start", pj::uniform(span.lower(0), 1), start)),
                  pj::Lbfgs{}, {.steps = 150, .quiet = true});
      });
  const pj::Matrix u = solution.predict(pj::grid(pj::Box({0.0}, {1.5}), 7));
  for (int i = 0; i < 7; ++i) CHECK_THAT(u(i), WithinAbs(std::exp(-0.25 * i), 2e-3));
}

}  // namespace loop
