// Tangent kernels, the Gauss–Newton spectrum and the weights that come from the kernel's traces.
#include <pinnjet/analysis.hpp>

#include "support/autograd_reference.hpp"

namespace kernels {

namespace an = pj::analysis;
using pj::Index;
using pj::Matrix;
using pj::Vector;
using Plain = TestMlp<pj::Gaussian>;

constexpr pj::Gaussian gaussian{0.7};

void check_kernel(const an::TangentKernel& kernel, const std::vector<an::KernelTerm>& traces,
                  const Matrix& expected) {
  REQUIRE(distance(kernel.matrix, expected) < 1e-10);
  const Index u = kernel.term("data").rows();
  const Index r = expected.rows() - u;
  const Matrix k_uu = expected.block(0, 0, u, u);
  const Matrix k_rr = expected.block(u, u, r, r);
  CHECK(distance(kernel.block("data", "data"), k_uu) < 1e-10);
  CHECK(distance(kernel.block("data", "pde"), expected.block(0, u, u, r)) < 1e-10);
  CHECK(distance(kernel.eigenvalues("pde"), an::eigenvalues(k_rr)) < 1e-10);
  for (const std::vector<an::KernelTerm>& terms : {kernel.terms, traces}) {
    REQUIRE(terms.size() == 2);
    CHECK_THAT(terms[0].trace, WithinRel(k_uu.trace(), 1e-10));
    CHECK_THAT(terms[1].trace, WithinRel(k_rr.trace(), 1e-10));
  }
}

TEST_CASE("the kernel, its blocks, spectra and traces match autograd") {
  reference::for_each_case([](auto& net, auto& problem, const reference::Json& c) {
    check_kernel(an::ntk(net, problem), an::ntk_traces(net, problem), reference::matrix(c["ntk"]));
  });
}

TEST_CASE("a kernel made from several chunks equals the layer-wise one, whatever the weights") {
  Plain net({1, 5, 4, 1}, gaussian);
  net.parameters().freeze("1.bias");
  const Matrix points = Vector::LinSpaced(1100, -1, 1);
  pj::Problem problem(pj::observations("data", points, points).weighted(7));
  CHECK(distance(an::ntk(net, problem).matrix, an::layerwise_ntk(net, points)) < 1e-12);
}

struct Density {
  using Needs = pj::Partials<>;
  PINNJET_HD auto operator()(const auto& /*at*/, const auto& u) const { return pj::value(u); }
};

TEST_CASE("the Gauss–Newton spectrum of a linear model is that of its Hessian") {
  Plain net({1, 1}, gaussian);  // u = w x + b
  const Matrix points{{-2}, {0}, {2}};
  pj::Problem three(pj::observations("data", points, points).weighted(3));
  CHECK(distance(an::gauss_newton_eigenvalues(net, three), Vector{{16, 6}}) < 1e-14);

  Plain wide({3, 1}, gaussian);  // more parameters than residuals
  pj::Problem two(
      pj::observations("data", Matrix{{1, 0, 0}}, Matrix{{5}}).weighted(3),
      pj::integral_condition("mean", Matrix{{-1, 1, 0}, {-1, 3, 0}}, Density{}, 9.0).weighted(2));
  // The rows of J, (1, 0, 0, 1)√3 and (−1, 2, 0, 1)√2, are orthogonal.
  CHECK(distance(an::gauss_newton_eigenvalues(wide, two), Vector{{24, 12}}) < 1e-14);
  CHECK(distance(an::ntk(wide, two).matrix, Matrix{{2}}) < 1e-15);
}

TEST_CASE("kernels name what is wrong") {
  Plain net({1, 4, 1}, gaussian);
  auto problem = equations::poisson();
  CHECK_THROWS_WITH(an::ntk(net, problem).block("pde", "walls"), says("it has pde, ends"));
  CHECK_THROWS_WITH(an::ntk(net, problem, {.memory = 1000}), says("or ntk_traces"));
  CHECK_THROWS_WITH(an::gauss_newton_eigenvalues(net, problem, {.memory = 1000}),
                    says("fewer points"));
  pj::Problem energy(pj::energy("energy", Matrix{{0.5}}, Density{}));
  CHECK_THROWS_WITH(an::ntk(net, energy), says("no tangent kernel"));
  CHECK_THROWS_WITH(an::gauss_newton_eigenvalues(net, energy), says("is an energy"));

  auto other = equations::poisson(9);
  const auto wrong = [&](pj::Training& run) { an::ntk(net, other, {.training = &run}); };
  CHECK_THROWS_WITH(pj::train(net, problem, pj::Adam{}, {.steps = 1}, wrong),
                    says("those of the run"));
}

TEST_CASE("a kernel follows a run's points, and disturbs neither the run nor another network") {
  Plain net({1, 5, 1}, gaussian);
  Plain unwatched = net;
  Plain first = net;
  const Vector start = weights_of(net);
  pj::Problem problem(
      pj::dirichlet("data", pj::uniform(pj::Box({0.0}, {1.0}), 6), 1.0).resampled(2));
  an::Monitor gaps(3, [&](pj::Training& run) {
    const Matrix& points = run.points("data").coordinates;
    return distance(an::ntk(net, problem, {.training = &run}).matrix,
                    an::layerwise_ntk(net, points)) +
           distance(an::ntk(first, problem, {.training = &run}).matrix,
                    an::layerwise_ntk(first, points));
  });
  const pj::TrainOptions options{.steps = 7, .seed = 4, .quiet = true};
  pj::train(net, problem, pj::Adam{}, options, gaps);
  REQUIRE(gaps.values().size() == 4);
  for (const double gap : gaps.values()) CHECK(gap < 1e-12);
  pj::train(unwatched, problem, pj::Adam{}, options);
  CHECK(distance(weights_of(net), weights_of(unwatched)) == 0);
  CHECK(distance(weights_of(first), start) == 0);
}

TEST_CASE("NTK weighting gives the terms one mean rate") {
  // For u = w x + b, the kernel's diagonal is x² + 1 at every step.
  const auto at = [](const char* name, const Matrix& x) { return pj::observations(name, x, x); };
  pj::Problem problem(at("far", Matrix{{3}, {-3}, {3}}).weighted(2), at("near", Matrix{{0}, {1}}),
                      at("off", Matrix{{2}}).weighted(0));
  const auto weights = [&](const an::NtkWeightingOptions& options) {
    Plain net({1, 1}, gaussian);
    const pj::Report report = pj::train(net, problem, pj::Adam{}, {.steps = 3, .quiet = true},
                                        an::NtkWeighting(net, problem, options));
    return Vector{{report.terms[0].weight, report.terms[1].weight, report.terms[2].weight}};
  };
  constexpr double even = 2 * 10 / 1.5;
  CHECK(distance(weights({}), Vector{{2, even, 0}}) < 1e-14);
  CHECK(distance(weights({.reference = "near"}), Vector{{0.15, 1, 0}}) < 1e-14);
  CHECK(distance(weights({.terms = {"off"}}), Vector{{2, 1, 0}}) == 0);
  CHECK(distance(weights({.every = 2, .memory = 0.5}), Vector{{2, 0.25 + 0.75 * even, 0}}) < 1e-14);
  CHECK(distance(weights({.limit = 5}), Vector{{2, 5, 0}}) == 0);

  CHECK_THROWS_WITH(weights({.reference = "wall"}), says("no term 'wall'"));
  CHECK_THROWS_WITH(weights({.every = 0}), says("every is 0"));
  CHECK_THROWS_WITH(weights({.memory = 1}), says("memory is 1"));
  CHECK_THROWS_WITH(weights({.limit = 0}), says("limit is 0"));
}

}  // namespace kernels
