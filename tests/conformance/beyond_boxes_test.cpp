// Products of factors, integrals inside residuals and random directions: against autograd, and the
// fast paths against the plain ones.
#include <pinnjet/baselines.hpp>
#include <pinnjet/factored.hpp>

#include <fstream>

#include "support/autograd_reference.hpp"

namespace beyond_boxes {

using reference::Json;
using Net = TestMlp<>;

pj::Sampler line(pj::Index count) { return pj::grid(pj::Box({0.0}, {1.0}), count); }

template <class Objective>
void match_autograd(Objective&& objective, const char* name) {
  std::ifstream file(PINNJET_SOURCE_DIR "/tests/conformance/beyond-boxes-reference.json");
  const Json expected = Json::parse(file)[name];
  pj::Vector theta(objective.size()), gradient;
  for (pj::Index i = 0; i < theta.size(); ++i) theta[i] = 0.6 * std::sin(1.7 * double(i) + 0.3);
  objective.set_parameters(theta);
  CHECK_THAT(objective.loss_and_gradient(gradient),
             WithinRel(expected["loss"].get<double>(), 1e-10));
  CHECK(distance(gradient, reference::matrix(expected["gradient"])) < 1e-10);
}

struct Pair {
  using Needs = pj::Partials<pj::Laplacian<0, 1>, pj::D<0, 2>>;
  static constexpr int outputs = 2;
  PINNJET_HD auto operator()(const auto& at, const auto& all) const {
    const auto &u = all[0], &v = all[1];
    return std::array{pj::d<2>(u) - at.unknown() * pj::laplacian(u) + pj::value(v) * pj::d<0>(u),
                      pj::d<0, 2>(v) + pj::value(u) * at[1] - 1};
  }
};

struct Reaction {
  using Needs = pj::Partials<pj::D<1>, pj::D<0, 0>>;
  PINNJET_HD static auto highest_terms(const auto& u) { return pj::d<1>(u) - 0.1 * pj::d<0, 0>(u); }
  PINNJET_HD auto operator()(const auto& at, const auto& u) const {
    return highest_terms(u) + at.data(1) * pj::value(u) * pj::value(u) - at.data(0);
  }
};

struct Memory {
  using Needs = pj::Partials<pj::D<0>, pj::D<1>>;
  PINNJET_HD auto integrand(const auto& at, double s, const auto& u) const {
    return exp(at.unknown() * (s - at[0])) * (pj::value(u) * pj::value(u) + pj::d<0>(u));
  }
  PINNJET_HD auto operator()(const auto& /*at*/, const auto& u, const auto& integral) const {
    return pj::d<1>(u) + pj::value(u) * integral - 1;
  }
};

TEST_CASE("a separable network with two outputs and an unknown matches autograd") {
  using Factor = TestMlp<pj::Gaussian, pj::RowEquilibrated>;
  pj::Separable net(std::vector(3, Factor({1, 4, 4, 6}, {0.7})), 2);
  pj::Problem problem(pj::interior("pde", pj::product(line(5), line(3), line(4)), Pair{})
                          .learning(pj::Unknown{"k", 1}));
  match_autograd(pj::Objective(net, problem), "separable");
}

TEST_CASE("an operator network with two branches matches autograd") {
  const pj::Sensors sensors = line(3);
  pj::Matrix values(2, 3);
  for (pj::Index i = 0; i < 6; ++i) values(i) = std::cos(0.9 * double(i));
  pj::DeepOnet net(Net({2, 5, 4}), std::vector(2, Net({3, 5, 4})), {sensors, sensors});
  pj::Problem problem(
      pj::interior("pde",
                   pj::product(line(3), line(4), pj::given_functions(sensors, values),
                               pj::given_functions(sensors, 2 * values)),
                   Reaction{}));
  match_autograd(pj::Objective(net, problem), "operator");
}

TEST_CASE("an integral inside a residual matches autograd, and so does its Jacobian") {
  Net net({2, 5, 1});
  const pj::Integration range{.axis = 0, .from = 0.0, .to = [](pj::Point at) { return at[0]; }};
  pj::Problem problem(pj::integral_equation("pde", pj::product(line(4), line(3)), Memory{}, range)
                          .learning(pj::Unknown{"k", 1}));
  match_autograd(pj::Objective(net, problem), "integral");
  CHECK(pj::train(net, problem, pj::LevenbergMarquardt{}, {.steps = 40, .quiet = true}).loss <
        1e-12);
}

/// The loss and gradient on products of samplers, and on the same points one by one.
template <class Network, class Make>
void match_single_points(Network net, Make make, int threads) {
  auto on_sets = make([](const pj::Sampler& sets) { return sets; });
  pj::Objective fast(net, on_sets, {.compute = {.threads = threads}});
  auto on_points = make([](const pj::Sampler& sets) { return pj::Sampler(sets.points()); });
  pj::Objective plain(net, on_points);
  pj::Vector found, expected;
  CHECK_THAT(fast.loss_and_gradient(found), WithinRel(plain.loss_and_gradient(expected), 1e-11));
  CHECK(distance(found, expected) < 1e-11);
  CHECK_THAT(fast.loss(), WithinRel(plain.loss(), 1e-11));
}

TEST_CASE("any factors on any sets give what single points do") {
  pj::Random random(5);
  for (int round = 0; round < 24; ++round) {
    INFO(round);
    // The factors and the sets each cut the three axes in one of three ways.
    const auto cuts = [](pj::Index way) {
      return std::vector<std::vector<int>>{{1, 1, 1}, {2, 1}, {1, 2}}[way];
    };
    const int rank = 1 + static_cast<int>(random.below(20));
    std::vector<Net> factors;
    for (const int axes : cuts(round % 3))
      factors.push_back(Net({axes, 3, rank}, {}, {.seed = random.bits()}));
    std::vector<pj::Sampler> inside, wall;
    for (const int axes : cuts(round / 3 % 3)) {
      const pj::Ball ball(std::vector<double>(axes), 1);
      const pj::Index count = 2 + random.below(18);
      inside.emplace_back(pj::uniform(ball, count).points(round));
      wall.emplace_back(wall.size() == std::size_t(round % 2)
                            ? pj::uniform(ball.boundary(), 4).points(round)
                            : inside.back().points());
    }
    const auto data = [](pj::Point at) { return std::array{at[0] - at[2], at[1]}; };
    const auto make = [&](auto on) {
      return pj::Problem(pj::interior("pde", on(pj::product(inside)), Reaction{}).with_data(data),
                         pj::neumann("flux", on(pj::product(wall)), 0.5).weighted(3),
                         pj::dirichlet("point", pj::Matrix::Zero(1, 3), 1.0));
    };
    match_single_points(pj::Separable(factors), make, 1 + round % 3);
  }
}

TEST_CASE("tiles of a product that end unevenly give what single points do") {
  const pj::Separable net(std::vector{Net({1, 3, 2}), Net({1, 4, 2}), Net({1, 2, 2})});
  const auto make = [](auto on) {
    return pj::Problem(
        pj::interior("pde", on(pj::product(line(131), line(13), line(15))), Reaction{})
            .with_data(std::array{1.0, 2.0}),
        pj::neumann(
            "flux",
            on(pj::product(pj::uniform(pj::Box({0.0}, {1.0}).boundary(), 2), line(3), line(170))),
            0.5),
        pj::dirichlet("point", on(pj::product(line(2), line(2), line(2))), 1.0));
  };
  match_single_points(net, make, 2);
  const pj::Sampler all = pj::product(line(7), line(3), line(5));
  CHECK(distance(net.predict(all), net.predict(all.points())) < 1e-13);
}

TEST_CASE("each kind of optimiser trains a separable network") {
  const pj::Box square({0.0, 0.0}, {1.0, 1.0});
  const auto target = [](pj::Point at) { return at[0] * std::exp(at[1]); };
  const pj::Sampler side = pj::latin_hypercube(pj::Box({0.0}, {1.0}), 9);
  const auto error_after = [&](const auto& optimizer, pj::Index steps) {
    pj::Separable<Net> net(square, {1, 4, 2});
    pj::Problem problem(pj::dirichlet("u", pj::product(side, side), target).resampled(50));
    pj::train(net, problem, optimizer, {.steps = steps, .quiet = true});
    const pj::Points unseen = pj::uniform(square, 50).points();
    return pj::relative_l2(net.predict(unseen), pj::field(target).evaluate(unseen));
  };
  CHECK(error_after(pj::Adam{.rate = 0.03}, 150) < 0.1);
  CHECK(error_after(pj::Soap{.rate = 0.03, .beta1 = 0.9}, 150) < 0.1);
  CHECK(error_after(pj::Lbfgs{}, 100) < 0.01);
  CHECK(error_after(pj::LevenbergMarquardt{}, 60) < 1e-3);
  CHECK(error_after(pj::MatrixFreeGaussNewton{.iterations = 8}, 20) < 0.02);
}

/// u_t − tr(σσᵀH) + |σᵀ∇u|² + b·σᵀ∇u + u³ on (t, x₁, x₂, x₃), with σ = diag(1 + x²) and b = x.
struct Estimated {
  using Needs = pj::Partials<pj::D<0>, pj::RandomLaplacian<2>>;
  PINNJET_HD auto operator()(const auto& at, const auto& u) const {
    return pj::d<0>(u) - pj::laplacian(u) + pj::squared_gradient(u) +
           pj::drift(at, u, [&](int axis) { return at[axis]; }) + pow(pj::value(u), 3);
  }
};

struct Exact {
  using Needs = pj::Partials<pj::D<0>, pj::D<1, 1>, pj::D<2, 2>, pj::D<3, 3>>;
  int first;
  PINNJET_HD auto operator()(const auto& at, const auto& u) const {
    const auto part = [&](int axis, auto slope, auto bend) {
      const double sigma = axis < first ? 0 : 1 + at[axis] * at[axis];
      return sigma * sigma * (slope * slope - bend) + at[axis] * sigma * slope;
    };
    return pj::d<0>(u) + pow(pj::value(u), 3) + part(1, pj::d<1>(u), pj::d<1, 1>(u)) +
           part(2, pj::d<2>(u), pj::d<2, 2>(u)) + part(3, pj::d<3>(u), pj::d<3, 3>(u));
  }
};

struct Bubble {
  PINNJET_HD auto operator()(const auto& at, const auto& u) const {
    return at[0] * (3 - at.squared_norm(1)) * u + at.squared_norm() * at[2];
  }
};

TEST_CASE("random directions give the loss and its gradient without bias", "[long]") {
  const pj::Box box({0.0, -1.0, -2.0, 0.0}, {1.0, 1.0, 0.5, 1.0});
  const pj::Points points = pj::uniform(box, 7).points();
  auto net = pj::constrained(Net({4, 6, 5, 1}, {}, {.inputs = pj::Inputs(box)}), Bubble{});
  pj::Problem exact(pj::interior("pde", points, Exact{1}));
  pj::Vector expected, gradient;
  const double loss = pj::Objective(net, exact).loss_and_gradient(expected);

  const auto sigma = [](pj::Point at, int axis) { return 1 + at[axis] * at[axis]; };
  const auto column = [&](pj::Point at, int i, std::span<double> entries) {
    if (i > 0) entries[i] = sigma(at, i);
  };
  const bool dense = GENERATE(false, true);
  const pj::Diffusion diffusion = dense ? pj::Diffusion{.column = column, .columns = 4}
                                        : pj::Diffusion{.first_axis = 1, .scale = sigma};
  // Each point many times over, since each has its own directions.
  constexpr pj::Index copies = 600, draws = 32;
  pj::Problem problem(pj::stochastic("pde", points.coordinates.replicate(copies, 1).eval(),
                                     Estimated{}, diffusion));
  pj::Objective objective(net, problem);
  pj::Vector mean = pj::Vector::Zero(expected.size()), losses(draws);
  for (pj::Index step = 0; step < draws; ++step) {
    objective.redraw(step);
    losses[step] = objective.loss_and_gradient(gradient);
    mean += gradient / draws;
  }
  // The square of one estimate would be too high by its variance.
  const double standard_error = (losses.array() - losses.mean()).matrix().norm() / draws;
  CHECK(standard_error > 0);
  CHECK(standard_error < 0.015 * loss);
  CHECK(std::abs(losses.mean() - loss) < 4 * standard_error);
  CHECK(distance(mean, expected) < 4 * standard_error / loss);

  // With as many directions as axes, the estimates are exact.
  pj::Problem whole(pj::stochastic("pde", points, Estimated{}, {.first_axis = 2, .scale = sigma}));
  pj::Problem reduced(pj::interior("pde", points, Exact{2}));
  CHECK_THAT(pj::Objective(net, whole).loss_and_gradient(gradient),
             WithinRel(pj::Objective(net, reduced).loss_and_gradient(expected), 1e-11));
  CHECK(distance(gradient, expected) < 1e-11);
}

}  // namespace beyond_boxes
