#include "problems.hpp"

namespace spectra {

using namespace adaptive;

const auto density = pj::equation([](auto /*at*/, auto u) { return u * u; });

TEST_CASE("a repeated level gets no warning", "[long]") {
  const auto drum =
      pj::equation<Second>([](auto at, auto u) { return laplace(u) + at.unknown() * value(u); });
  const std::vector<pj::Level> levels = pj::lowest_levels(
      pj::Problem(pj::interior("drum", pj::sobol(square, 256), drum).learning(pj::Unknown{"k", 1}),
                  pj::dirichlet("rim", pj::sobol(square.boundary(), 64), 0.0),
                  pj::integral_condition("norm", pj::sobol(square, 256), density, 1)),
      3, within(1e-8));
  for (int k = 0; k < 3; ++k) {
    CHECK_THAT(levels.at(k).value, WithinRel((k == 0 ? 2 : 5) * pi<> * pi<>, 1e-8));
    CHECK(doubts(levels[k].report).empty());
  }
  const pj::Sampler probes = pj::sobol(square, 1024);
  const pj::Matrix a = levels[1].field.predict(probes), b = levels[2].field.predict(probes);
  CHECK(std::abs(a.cwiseProduct(b).sum()) < 0.1 * a.norm() * b.norm());
}

/// −ψ″/2 + V ψ = weight · E^power ψ.
struct Schroedinger {
  using Needs = pj::Partials<D<x, x>>;
  double weight = 1;
  int power = 1;
  auto operator()(const auto& at, const auto& psi) const {
    const auto level = power == 1 ? at.unknown() : at.unknown() * at.unknown();
    return (at.data() - weight * level) * value(psi) - d<x, x>(psi) / 2;
  }
};

/// With a ψ + b ∂ψ/∂n = 0 at both ends.
auto particle(const Formula& potential, const pj::Box& line, const pj::Unknown& guess,
              Schroedinger equation = {}, double a = 1, double b = 0) {
  return pj::Problem(
      pj::interior("psi", pj::sobol(line, 128), equation).with_data(potential).learning(guess),
      pj::robin("ends", pj::uniform(line.boundary(), 2), a, b, 0.0),
      pj::integral_condition("norm", pj::grid(line, 100), density, 1));
}

double sech2(double s) { return std::pow(1 / std::cosh(s), 2); }

/// The bound states of −15 sech² x have E = −n²/2 for n = 5, 4, …
auto well(double guess) {
  return particle([](Point at) { return -15 * sech2(at[x]); }, pj::Box({-10}, {10}), {"E", guess});
}

void check_levels(const std::vector<pj::Level>& found, const std::vector<double>& exact,
                  double tolerance) {
  REQUIRE(found.size() == exact.size());
  for (std::size_t k = 0; k < exact.size(); ++k) {
    CHECK_THAT(found[k].value, WithinRel(exact[k], tolerance));
    CHECK(doubts(found[k].report).empty());
  }
}

/// On [−half, half], by bisecting Sturm's count for central differences, with Richardson's step.
std::vector<double> by_differences(const Formula& potential, double half, int count) {
  std::vector<double> levels(count);
  for (const auto& [cells, share] : {std::pair{12'000, -1.0 / 3}, {24'000, 4.0 / 3}}) {
    const pj::Matrix v = pj::field(potential).evaluate(
        pj::Points(pj::Matrix(pj::Vector::LinSpaced(cells + 1, -half, half))));
    const double hop = std::pow(cells / half, 2) / 8;
    for (int k = 0; k < count; ++k) {
      double low = v.minCoeff(), high = v.maxCoeff();
      for (int halving = 0; halving < 56; ++halving) {
        const double level = (low + high) / 2;
        double pivot = INFINITY;
        int below = 0;
        for (int i = 1; i < cells; ++i) {
          pivot = 2 * hop + v(i) - level - hop * hop / pivot;
          below += pivot < 0 ? 1 : 0;
        }
        (below > k ? high : low) = level;
      }
      levels[k] += share * low;
    }
  }
  return levels;
}

TEST_CASE("an eigenvalue problem gives the level nearest to its guess") {
  const auto [guess, level] = GENERATE(table<double, double>(
      {{-100, -12.5}, {-13, -12.5}, {-10.4, -12.5}, {-10, -8}, {-8, -8}, {-4, -4.5}, {-3.1, -2}}));
  auto problem = well(guess);
  const pj::Report report = pj::solve_adaptive(problem, within(1e-8)).report;
  CHECK_THAT(problem.unknown("E"), WithinRel(level, 1e-8));
  CHECK(doubts(report).empty());
}

TEST_CASE("the lowest levels come in order, whatever the guess") {
  const std::vector<pj::Level> levels =
      pj::lowest_levels(well(GENERATE(-1e9, 3.0, 1e9)), 4, within(1e-8));
  REQUIRE(levels.size() == 4);
  for (int k = 0; k < 4; ++k) CHECK_THAT(levels[k].value, WithinRel(-std::pow(5 - k, 2) / 2, 1e-8));
  const Formula ground = [](Point at) {
    return std::sqrt(315.0 / 256) * std::pow(std::cosh(at[x]), -5);
  };
  CHECK(error_of(levels[0].field, pj::Box({-10}, {10}), ground) < 1e-8);
}

TEST_CASE("a narrow well anywhere in a trap holds the lowest levels") {
  pj::Random random(GENERATE(range(0, 6)));
  const double k = random.uniform(3, 20), depth = k * k * random.uniform(0.5, 5);
  const double centre = random.uniform(-7, 7);
  const Formula v = [=](Point at) {
    return at[x] * at[x] / 2 - depth * sech2(k * (at[x] - centre));
  };
  CAPTURE(k, depth, centre);
  check_levels(pj::lowest_levels(particle(v, pj::Box({-8}, {8}), {"E", 1}), 4, within(1e-7)),
               by_differences(v, 8, 4), 1e-4);
}

TEST_CASE("the close levels of a double well are told apart") {
  const double height = GENERATE(30.0, 80.0);  // they differ by 2e-4 and 4e-7 of their value
  const Formula v = [=](Point at) { return height * std::pow(at[x] * at[x] - 1, 2); };
  const auto levels =
      pj::lowest_levels(particle(v, pj::Box({-3}, {3.4}), {"E", 50}), 2, within(1e-9));
  check_levels(levels, by_differences(v, 3, 2), 1e-8);
  for (int k = 0; k < 2; ++k) {
    const pj::Matrix psi = levels[k].field.predict(pj::Matrix(pj::Vector::LinSpaced(2, -1, 1)));
    CHECK_THAT(psi(0) / psi(1), WithinRel(k == 0 ? 1 : -1, 1e-3));
  }
}

TEST_CASE("levels are found at a wall, beside a singularity and within bounds") {
  const pj::Box line({0}, {pi<>});
  const auto lowest = [](auto problem) { return pj::lowest_levels(problem, 2, within(1e-8)); };
  check_levels(lowest(particle(constant(0), line, {"E", 1}, {}, -2000, 1)), {-2e6, -2e6}, 1e-7);
  check_levels(lowest(particle([](Point at) { return -1 / at[x]; }, pj::Box({0}, {80}), {"E", 1})),
               {-0.5, -0.125}, 1e-7);
  check_levels(lowest(particle(constant(0), line, {"E", 500, 10})), {12.5, 18}, 1e-7);
  check_levels(lowest(particle(constant(0), line, {"k", 1e4, 0}, {0.5, 2})), {1, 2}, 1e-7);
  CHECK_THROWS_WITH(lowest(particle(constant(0), line, {"E", 1}, {-1})),
                    says("none is the lowest"));
}

}  // namespace spectra
