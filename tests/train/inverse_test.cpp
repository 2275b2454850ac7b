// What `solve` makes of unknowns, of noisy readings and of an earlier answer.
#include "support/backend.hpp"

namespace inverse {

using namespace equations;

/// a u″ + b u′ + (data + p k₀ + q k₁) u + r k₀ u² = 0.
struct Model {
  using Needs = pj::Partials<pj::D<x, x>>;
  double a = 0, b = 0, p = 0, q = 0, r = 0;
  auto operator()(const auto& at, const auto& u) const {
    const auto k = at.unknown(0);
    const auto rate = at.data() + p * k + r * k * pj::value(u) + (q == 0 ? k : at.unknown(1)) * q;
    return a * pj::d<x, x>(u) + b * pj::d<x>(u) + rate * pj::value(u);
  }
};

pj::SolveOptions patiently(pj::StartingPoint start = {}) {
  return {.seconds = 1e6, .compute = {.threads = 1}, .quiet = true, .start = std::move(start)};
}

auto at_most(pj::Index steps) {
  return [steps](pj::Training& training) {
    if (training.step() >= steps) training.stop();
  };
}

/// A second-order reaction, n′ = −c k n² with n(0) = 1000, over 22,000 hours.
struct Reaction {
  static constexpr double truth = 7.8e8;
  double c = std::exp(-111000 / (8.314 * 371));
  pj::Matrix times, exact, readings, sigmas;

  Reaction(double noise, std::uint64_t seed, pj::Index count = 40) {
    times = pj::Vector::LinSpaced(count, 550, 22000);
    exact = values(truth);
    sigmas = noise * exact;
    readings = exact;
    pj::Random random(seed);
    for (pj::Index i = 0; i < count; ++i) readings(i) += sigmas(i) * random.normal();
  }

  pj::Matrix values(double k) const { return 1000 / (1 + 1000 * c * k * times.array()); }

  /// Weighted least squares on the closed form: the estimate and its standard error.
  std::pair<double, double> regression() const {
    double k = truth, information = 0;
    for (int round = 0; round < 20; ++round) {
      const Eigen::ArrayXd n = values(k), slope = -c * times.array() * n * n / sigmas.array();
      information = slope.square().sum();
      k += (slope * (readings.array() - n) / sigmas.array()).sum() / information;
    }
    return {k, 1 / std::sqrt(information)};
  }

  auto problem(const pj::Unknown& k, bool stated, std::optional<Model> other = {}) const {
    const auto observed = pj::observations("readings", times, readings);
    return pj::Problem(pj::interior("rate", pj::grid(pj::Box({0.0}, {22000.0}), 48),
                                    other.value_or(Model{.b = 1, .r = c}))
                           .with_data(0.0)
                           .learning(k),
                       pj::dirichlet("start", pj::Matrix::Zero(1, 1), 1000.0),
                       stated ? observed.noise(sigmas) : observed);
  }
};

TEST_CASE("solve finds an unknown however far off the guess", "[long]") {
  for (const pj::Unknown& guess :
       {pj::Unknown{"k", 1}, pj::Unknown{"k", 0}, pj::Unknown{"k", 1, 0}, pj::Unknown{"k", 1e14}}) {
    auto problem = Reaction(0, 0).problem(guess, false);
    const pj::Report report = pj::solve(problem, patiently(), at_most(300)).report;
    CHECK_THAT(problem.unknown("k"), WithinRel(Reaction::truth, 1e-6));
    CHECK(report.unknowns.at(0).value == problem.unknown("k"));
    CHECK(report.warnings.empty());
  }
}

TEST_CASE("solve agrees with regression on the closed form, however long it runs", "[long]") {
  const Reaction reaction(0.02, 1);
  const auto [k, error] = reaction.regression();
  for (const double tolerance : {1e-6, 0.0}) {
    pj::SolveOptions options = patiently();
    options.tolerance = tolerance;
    const auto [net, report] =
        pj::solve(reaction.problem({"k", 1e8}, true), options, at_most(1000));
    CHECK(std::abs(report.unknowns.at(0).value - k) < 0.15 * error);
    CHECK_THAT(report.unknowns.at(0).standard_error, WithinRel(error, 0.02));
    const double actual = pj::relative_l2(net.predict(reaction.times), reaction.exact);
    CHECK(actual < 3 * report.error);
    CHECK_THAT(report.error, WithinRel(error / k, 0.05));
    REQUIRE(report.warnings.size() == 1);
    CHECK_THAT(report.warnings[0], says("noise limits unknown 'k'"));
  }
}

TEST_CASE("the 95% interval of solve covers the truth", "[long]") {
  int covered = 0;
  double noise = 0;
  for (int seed = 0; seed < 200; ++seed) {
    Reaction reaction(0, 0, 24);
    pj::Random random(seed);
    for (pj::Index i = 0; i < 24; ++i) reaction.readings(i) += 5 * random.normal();
    reaction.sigmas.setConstant(5);
    const pj::Report report =
        pj::solve(reaction.problem({"k", 1e8}, seed % 2 == 0), patiently(), at_most(100)).report;
    const pj::UnknownEstimate& k = report.unknowns.at(0);
    covered += std::abs(k.value - Reaction::truth) < 1.96 * k.standard_error ? 1 : 0;
    if (seed % 2 == 1) noise += report.terms.back().noise.value() / 100;
  }
  CHECK(covered >= 180);
  CHECK(covered <= 198);
  CHECK_THAT(noise, WithinRel(5, 0.05));
}

TEST_CASE("solve widens its error bars for few readings, and has none for too few", "[long]") {
  const auto report_of = [](pj::Index count) {
    Reaction reaction(0, 0, count);
    for (pj::Index i = 0; i < count; ++i) reaction.readings(i) += i % 2 == 0 ? 1 : -1;
    reaction.sigmas.setOnes();
    const auto [k, error] = reaction.regression();
    const double squares = (reaction.readings - reaction.values(k)).squaredNorm();
    return std::pair(
        pj::solve(reaction.problem({"k", 1e8}, false), patiently(), at_most(300)).report,
        error * std::sqrt(squares / static_cast<double>(count - 1)));
  };
  constexpr double student = 3.182;  // the 97.5% quantile for three degrees of freedom
  const auto [few, plain] = report_of(4);
  CHECK_THAT(1.96 * few.unknowns.at(0).standard_error, WithinRel(student * plain, 0.05));
  const pj::Report one = report_of(1).first;
  CHECK((std::isinf(one.unknowns.at(0).standard_error) && std::isinf(one.error)));
  CHECK_THAT(one.warnings.at(0), says("too few readings"));
}

TEST_CASE("solve warns of a model that does not suit the readings", "[long]") {
  for (const bool stated : {false, true}) {
    const pj::Report report =
        pj::solve(Reaction(0.002, 1).problem({"k", 1}, stated, Model{.b = 1, .p = 1e-4}),
                  patiently(), at_most(150))
            .report;
    CHECK_THAT(report.warnings.at(0), says("times its noise"));
    CHECK(report.error == INFINITY);
  }
}

TEST_CASE("solve gives correlations, and names unknowns that cannot be told apart", "[long]") {
  const Reaction reaction(0.01, 2);
  const auto report = [&](const Model& model) {
    return pj::solve(
               pj::Problem(pj::interior("rate", pj::grid(pj::Box({0.0}, {22000.0}), 48), model)
                               .with_data(0.0)
                               .learning(pj::Unknown{"k", 1}, pj::Unknown{"m", 1}),
                           pj::dirichlet("start", pj::Matrix::Zero(1, 1), 1000.0),
                           pj::observations("readings", reaction.times, reaction.readings)
                               .noise(reaction.sigmas)),
               patiently(), at_most(200))
        .report;
  };
  // With n′ = −c k n² − m n at m = 0, ∂n/∂k = −c t n² and ∂n/∂m = −n² t (1/n₀ + c k t/2).
  const Eigen::ArrayXd t = reaction.times, n = reaction.exact;
  const pj::Vector by_k = t * n, by_m = t * n * (1e-3 + reaction.c * Reaction::truth * t / 2);
  const pj::Report apart = report({.b = 1, .q = 1, .r = reaction.c});
  CHECK_THAT(apart.correlations(0, 1),
             WithinRel(-by_k.dot(by_m) / (by_k.norm() * by_m.norm()), 0.01));
  CHECK(std::abs(apart.unknowns.at(1).value) < 3 * apart.unknowns.at(1).standard_error);

  const pj::Report summed = report({.b = 1, .p = 1e-4, .q = 1e-4});
  CHECK_THAT(summed.warnings.at(0), says("do not determine unknowns 'k', 'm'"));
  CHECK(summed.unknowns.at(1).standard_error == INFINITY);
}

TEST_CASE("solve smooths an unknown field", "[long]") {
  const pj::Box line({0.0}, {2.0});
  const pj::Matrix places = pj::Vector::LinSpaced(200, 0, 2);
  pj::Matrix readings = (3 * places).array().sin();
  pj::Random random(1);
  for (double& reading : readings.reshaped()) reading += 0.02 * random.normal();
  const auto slope = pj::equation<pj::Partials<pj::D<x>>, 2>(
      [](auto /*at*/, auto out) { return pj::d<x>(out[0]) - pj::value(out[1]); });
  const auto [net, report] =
      pj::solve(pj::Problem(pj::interior("slope", pj::grid(line, 128), slope),
                            pj::observations("readings", places, readings).on_outputs({0})),
                patiently(), at_most(300));
  const double error = pj::relative_l2(net.predict(places).col(1), 3 * (3 * places).array().cos());
  CHECK(error < 0.05);  // differences of neighbours would be 130% off
  CHECK((report.error > error / 3 && report.error < 0.5));
}

struct Density {
  auto operator()(const auto& /*at*/, const auto& u) const { return pj::value(u) * pj::value(u); }
};

TEST_CASE("solve finds the level nearest to the guess", "[long]") {
  const pj::Box line({-10.0}, {10.0});
  const auto well = [](pj::Point at) { return -15 / std::pow(std::cosh(at[x]), 2); };
  for (const auto& [guess, level] : {std::pair{-13, -12.5}, {-10, -8}, {-4, -4.5}}) {
    pj::Problem problem(pj::interior("wave", pj::grid(line, 256), Model{.a = -0.5, .p = -1})
                            .with_data(well)
                            .learning(pj::Unknown{"E", static_cast<double>(guess)}),
                        pj::dirichlet("ends", pj::uniform(line.boundary(), 2), 0.0),
                        pj::integral_condition("norm", pj::grid(line, 201), Density{}, 1));
    const pj::Report report = pj::solve(problem, patiently(), at_most(400)).report;
    CHECK(report.warnings.empty());
    // It stops at a residual of 1e-6.
    CHECK_THAT(problem.unknown("E"), WithinRel(level, std::min(report.error, 1e-5)));
  }
}

TEST_CASE("solve starts from an earlier answer", "[long]") {
  const Reaction reaction(0, 0);
  const auto from = [&](pj::StartingPoint start, pj::Index steps) {
    return pj::solve(reaction.problem({"k", 7e8}, false), patiently(std::move(start)),
                     at_most(steps))
        .network;
  };
  const auto first = from({}, 50);
  const pj::Matrix values = first.predict(reaction.times);
  CHECK(pj::relative_l2(from(pj::starting_from(first), 0).predict(reaction.times), values) < 1e-13);

  const pj::Mlp<double> other({1, 3, 1}, {}, {.inputs = pj::Inputs(pj::Box({0.0}, {22000.0}))});
  CHECK(pj::relative_l2(from(pj::starting_from(other), 0).predict(reaction.times),
                        other.predict(reaction.times)) < 1e-4);
  CHECK_THROWS_WITH(from(pj::starting_from(pj::Mlp<double>({2, 3, 1})), 0),
                    says("the start has 2 inputs and 1 outputs, but the problem has 1 and 1"));
}

}  // namespace inverse
