// Integral equations, input functions, and many dimensions, as users meet them.
#include <pinnjet/baselines.hpp>
#include <pinnjet/factored.hpp>

#include "support/backend.hpp"

namespace beyond {

enum { x, t };
const pj::Box unit({0.0}, {1.0});
const pj::SolveOptions patient{.tolerance = 1e-7, .seconds = 1e4, .quiet = true};

/// u − ∫ k(x, s) u(s) ds = f.
struct SecondKind {
  double (*kernel)(double, double);
  auto integrand(const auto& at, double s, const auto& u) const { return kernel(at[x], s) * u; }
  auto operator()(const auto& at, const auto& u, const auto& integral) const {
    return pj::value(u) - integral - at.data();
  }
};

/// The error and the report, where u = eˣ should be found.
std::pair<double, pj::Report> solve(double (*kernel)(double, double), const pj::Limit& to,
                                    double (*f)(pj::Point), pj::Index steps = 200) {
  const auto [net, report] = pj::solve(
      pj::Problem(pj::integral_equation("equation", pj::sobol(unit, 64), SecondKind{kernel},
                                        {.axis = x, .from = 0.0, .to = to})
                      .with_data(f)),
      patient, [=](pj::Training& training) {
        if (training.step() == steps) training.stop();
      });
  const pj::Matrix at = pj::grid(unit, 101).points().coordinates;
  return {pj::relative_l2(net.predict(at), at.array().exp().matrix()), report};
}

TEST_CASE("solve takes Volterra's, Fredholm's and Abel's equations", "[long]") {
  const auto own = [](pj::Point at) { return at[x]; };
  const auto is_solved = [](const std::pair<double, pj::Report>& found) {
    CHECK(found.first < 1e-6);
    CHECK(found.second.warnings.empty());
  };
  is_solved(
      solve([](double a, double s) { return a - s; }, own, [](pj::Point at) { return 1 + at[x]; }));
  is_solved(solve([](double a, double s) { return std::abs(a - s); }, 1.0,
                  [](pj::Point at) { return 1 + (1 + std::exp(1.0)) * at[x] - std::exp(at[x]); }));
  is_solved(solve([](double a, double s) { return -1 / std::sqrt(a - s); }, own,
                  [](pj::Point at) {
                    return std::exp(at[x]) * (1 + std::sqrt(pj::pi<>) * std::erf(std::sqrt(at[x])));
                  }));
}

TEST_CASE("solve warns of a kernel that the nodes do not resolve", "[long]") {
  const auto [error, report] = solve(
      [](double /*a*/, double s) { return s < 0.37 ? 0.0 : -3.0; }, 1.0,
      [](pj::Point at) { return std::exp(at[x]) + 3 * (std::exp(1.0) - std::exp(0.37)); }, 30);
  CHECK(error > 1e-3);
  CHECK(report.error > error / 10);
  REQUIRE(report.warnings.size() == 1);
  CHECK_THAT(report.warnings[0], says("more nodes"));
}

struct Decay {
  using Needs = pj::Partials<pj::D<0>>;
  auto operator()(const auto& at, const auto& u) const {
    return pj::d<0>(u) + (at[1] + at[2] * at[3]) * pj::value(u) - at[4];
  }
};

TEST_CASE("solve takes a family with four parameters, and judges it fairly", "[long]") {
  const pj::Box box({0.0, 0.5, 0.0, 0.0, 0.0}, {1.0, 2.0, 1.0, 1.0, 1.0});
  const auto exact = [](pj::Point at) {
    const double rate = at[1] + at[2] * at[3];
    return at[4] / rate + (1 - at[4] / rate) * std::exp(-rate * at[0]);
  };
  const auto [net, report] =
      pj::solve(pj::Problem(pj::interior("decay", pj::sobol(box, 64), Decay{}),
                            pj::dirichlet("start", pj::sobol(box.lower(0), 16), 1.0)),
                {.tolerance = 1e-5, .seconds = 1e4, .quiet = true});
  const pj::Points at = pj::uniform(box, 1000).points(3);
  const double error = pj::relative_l2(net.predict(at), pj::field(exact).evaluate(at));
  CHECK(error < 1e-4);
  CHECK(report.error > error);
  CHECK(report.warnings.empty());
}

struct Sum {
  using Needs = pj::Partials<pj::FullLaplacian<9>>;
  auto operator()(const auto& at, const auto& u) const {
    return pj::laplacian(u) + u * pj::d<8>(u) - at[0];
  }
};

TEST_CASE("the first layer's short cut for many axes is exact in every sweep") {
  const pj::Box box(std::vector(9, -1.0), std::vector(9, 3.0));
  pj::Problem problem(pj::interior("pde", pj::uniform(box, 21), Sum{}));
  // Features out of order take the long way.
  pj::Mlp<> net({9, 5, 1}, {}, {.inputs = pj::Inputs(box)});
  pj::Mlp<> other({9, 5, 1}, {}, {.inputs = pj::Inputs(box).only({8, 7, 6, 5, 4, 3, 2, 1, 0})});
  other.parameters()["0.weight"] = net.parameters()["0.weight"].rowwise().reverse();
  CHECK_THAT(pj::Objective(net, problem).plan("pde"), says("first layer"));
  CHECK_THAT(pj::Objective(other, problem).plan("pde"), !says("first layer"));
  CHECK(pj::check_gradient(net, problem, 45).error < 1e-7);
  const auto after = [&](pj::Mlp<> start, const auto& optimizer) {
    return pj::train(start, problem, optimizer, {.steps = 2, .quiet = true}).loss;
  };
  CHECK_THAT(after(net, pj::LevenbergMarquardt{}),
             WithinRel(after(other, pj::LevenbergMarquardt{}), 1e-7));
  const pj::MatrixFreeGaussNewton free{.damping = 1, .iterations = 40};
  CHECK_THAT(after(net, free), WithinRel(after(other, free), 1e-5));
}

TEST_CASE("a Gaussian field has its covariance, between the sensors too") {
  const pj::Sensors sensors = pj::grid(unit, 30);
  const pj::Sampler field =
      pj::gaussian_field(sensors, 4000, {.length = 0.3, .deviation = 2, .mean = 5});
  const pj::Points all = pj::product(pj::Matrix{{0.0}, {0.123}, {0.5}}, field).points();
  const pj::Matrix f = all.data.reshaped(3, 4000).array() - 5;
  CHECK(distance(f.row(0).transpose().array() + 5,
                 all.coordinates.col(1).reshaped(3, 4000).row(0).transpose()) < 1e-9);
  CHECK_THAT(f.row(1).mean(), WithinAbs(0, 0.12));
  CHECK_THAT(f.row(1).squaredNorm() / 4000, WithinRel(4, 0.08));
  CHECK_THAT(f.row(1).dot(f.row(2)) / 4000, WithinAbs(4 * std::exp(-0.377 * 0.377 / 0.18), 0.25));

  const pj::Matrix ends =
      pj::product(pj::Matrix{{0.1}, {1.1}}, pj::gaussian_field(sensors, 1, {.period = 1}))
          .points()
          .data;
  CHECK_THAT(ends(0), WithinAbs(ends(1), 1e-8));
}

struct Slope {
  using Needs = pj::Partials<pj::D<x>>;
  auto operator()(const auto& at, const auto& u) const { return pj::d<x>(u) - at.data(); }
};

const pj::Sensors five = pj::grid(unit, 5);
const pj::Sampler quadratics =
    pj::series(five, 12, 3, [](int k, pj::Point at) { return std::pow(at[x], k); });

pj::DeepOnet<> antiderivative() {
  return {pj::Mlp<>({1, 6, 3}, {}, {.inputs = pj::Inputs(unit)}), pj::Mlp<>({5, 3}), five};
}

TEST_CASE("an operator is learnt from its equation, from pairs, or from both") {
  const pj::Matrix at = pj::grid(unit, 21).points().coordinates;
  const pj::Points drawn = quadratics.points();
  pj::Matrix solutions = pj::Matrix::Zero(12, 21);
  for (int k = 0; k < 3; ++k)
    solutions += drawn.data.col(k) * at.array().pow(k + 1).matrix().transpose() / (k + 1);
  const auto equation =
      pj::interior("slope", pj::product(pj::sobol(unit, 16), quadratics), Slope{});
  const auto start = pj::dirichlet("start", pj::product(pj::Matrix::Zero(1, 1), quadratics), 0.0);
  const auto pairs = pj::solution_pairs("pairs", {{five, drawn.coordinates}}, at, solutions, 8);
  const auto error = [&](auto problem) {
    pj::DeepOnet net = antiderivative();
    pj::train(net, problem, pj::LevenbergMarquardt{}, {.steps = 30, .quiet = true});
    const pj::Matrix u = net(at, [](pj::Point p) { return 3 * p[x] * p[x]; });
    CHECK(u == net(at, std::vector{0.0, 3 / 16.0, 0.75, 27 / 16.0, 3.0}));
    return pj::relative_l2(u, at.array().cube().matrix());
  };
  CHECK(error(pj::Problem(equation, start)) < 1e-3);
  CHECK(error(pj::Problem(pairs)) < 1e-3);
  CHECK(error(pj::Problem(equation, pairs)) < 1e-3);
}

TEST_CASE("a run on a product resumes bit for bit") {
  const auto run = [](pj::Index steps, pj::State& state, bool resume) {
    pj::DeepOnet net = antiderivative();
    pj::Problem problem(
        pj::interior("slope", pj::product(pj::sobol(unit, 16), quadratics), Slope{}).resampled(4));
    pj::train(net, problem, pj::Soap{}, {.steps = steps, .quiet = true}, Keep{state, resume});
    return weights_of(net);
  };
  pj::State state;
  const pj::Vector whole = run(11, state, false);
  run(6, state, false);
  CHECK(run(11, state, true) == whole);
}

TEST_CASE("shapes and sensors that do not match are named") {
  const pj::DeepOnet net = antiderivative();
  const pj::Matrix at = pj::Matrix::Zero(2, 1);
  const auto on = [&](const pj::Sensors& sensors) {
    pj::DeepOnet copy = net;
    pj::train(copy,
              pj::Problem(
                  pj::interior("slope", pj::product(at, pj::gaussian_field(sensors, 2)), Slope{})),
              pj::Adam{});
  };
  CHECK_THROWS_WITH(on(pj::grid(unit, 6)), says("term 'slope': input function 0 has 6 sensors"));
  CHECK_THROWS_WITH(on(pj::grid(pj::Box({0.0}, {2.0}), 5)),
                    says("has sensor 1 at (0.5), but the network has it at (0.25)"));
  CHECK_THROWS_WITH(net(at, pj::Vector::Zero(4)),
                    says("is 4 x 1, but it needs one value for each of 5 sensors"));
  CHECK_THROWS_WITH(net(pj::Matrix::Zero(2, 2), pj::Vector::Zero(5)), says("the trunk takes 1"));
  CHECK_THROWS_WITH(pj::DeepOnet(pj::Mlp<>({1, 3}), pj::Mlp<>({5, 4}), five),
                    says("factor 1 is 4 but that of factor 0 is 3"));
  CHECK_THROWS_WITH(pj::DeepOnet(pj::Mlp<>({1, 3}), pj::Mlp<>({4, 3}), five),
                    says("takes 4 values but has 5 sensors"));
  CHECK_THROWS_WITH(pj::product(quadratics, at), says("put the points first"));
  CHECK_THROWS_WITH(pj::given_functions(five, pj::Matrix::Zero(5, 3)),
                    says("the input values are 5 x 3"));
  CHECK_THROWS_WITH(
      pj::solution_pairs("pairs", {{five, pj::Matrix::Zero(3, 5)}}, at, pj::Matrix::Zero(2, 3)),
      says("the solutions are 2 x 3"));
}

struct Power {
  using Needs = pj::Partials<pj::RandomLaplacian<1>>;
  bool is_squared;
  auto operator()(const auto& /*at*/, const auto& u) const {
    return is_squared ? pj::laplacian(u) * pj::laplacian(u) : pj::laplacian(u) - 1;
  }
};

TEST_CASE("random directions work in 100,000 dimensions, and refuse what would be biased") {
  constexpr int dimension = 100'000;
  pj::Mlp<> large({dimension, 2, 1});
  pj::Problem wide(pj::stochastic("pde", pj::uniform_radius(dimension, 1, 3), Power{false}));
  CHECK(pj::check_gradient(large, wide, 1).error < 1e-6);

  pj::Mlp<> net({500, 3, 1});
  const pj::Ball ball(std::vector(500, 0.0), 0.1);  // whose volume no double holds
  const auto term = [&](bool is_squared) {
    return pj::Problem(pj::stochastic("pde", pj::uniform(ball, 8), Power{is_squared}));
  };
  CHECK_THROWS_WITH(pj::train(net, term(true), pj::Adam{}),
                    says("is not linear in its RandomLaplacian"));
  CHECK_THROWS_WITH(pj::train(net, term(false), pj::Lbfgs{}), says("stochastic optimiser"));
  CHECK_THROWS_WITH(pj::train(net, term(false), pj::LevenbergMarquardt{}),
                    says("stochastic optimiser"));
}

TEST_CASE("the rate's decay follows the steps") {
  pj::Mlp<> net({1, 1});
  pj::Problem problem(pj::energy("height", pj::Matrix::Zero(1, 1),
                                 pj::equation([](auto /*at*/, auto u) { return u; })));
  const double before = net.parameters()["0.bias"](0);
  pj::train(net, problem, pj::GradientDescent{.rate = 1e-3}, {.steps = 1000, .quiet = true},
            pj::RateDecay{.warmup = 0, .every = 1});
  CHECK_THAT(before - net.parameters()["0.bias"](0), WithinRel(1 / 3.0, 1e-5));
}

TEST_CASE("corrections make Levenberg-Marquardt's steps go much further") {
  const pj::Space space = GENERATE(pj::Space::parameters, pj::Space::residuals);
  const auto loss_with = [=](int corrections) {
    pj::Mlp<> net({1, 8, 8, 1});
    return pj::train(net, equations::poisson(200),
                     pj::LevenbergMarquardt{.space = space, .corrections = corrections},
                     {.steps = 40, .quiet = true})
        .loss;
  };
  CHECK(loss_with(24) < loss_with(0) / 10);
}

}  // namespace beyond
