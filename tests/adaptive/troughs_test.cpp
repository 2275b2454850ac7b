// Solutions that fall far below their peak and grow back, with any error that they took on there.
#include "problems.hpp"

namespace troughs {

using namespace adaptive;
using std::cos, std::exp, std::sin;

/// Two equations in time.
struct Populations {
  using Needs = pj::Partials<D<0>>;
  static constexpr int outputs = 2;
  enum Kind { seasons, predators, tumour } kind;
  double rate = 0;

  template <class Jets>
  auto operator()(const auto& at, const Jets& u) const {
    const auto a = value(u[0]), b = value(u[1]);
    const auto less = [&](auto f, auto g) { return std::array{d<0>(u[0]) - f, d<0>(u[1]) - g}; };
    if (kind == seasons) return less(-rate * sin(at[0]) * a, -b);
    if (kind == predators) return less(a * (1 - b), b * (a - 1));
    return less(a * (1 - a / 1e9) - 4 * a * b / (1 + b), -0.2 * b);
  }
};

pj::AdaptiveSolution march(const Populations& equations, double end, double a, double b) {
  const pj::Box times({0}, {end});
  const auto start = pj::uniform(times.lower(0), 1);
  return pj::solve_adaptive(pj::Problem(pj::interior("rates", pj::grid(times, 64), equations),
                                        pj::dirichlet("a", start, a).on_outputs({0}),
                                        pj::dirichlet("b", start, b).on_outputs({1})),
                            within(1e-6));
}

/// The classical Runge–Kutta method on the logarithms, which have no trough. Returns the worse
/// relative error of the field's two outputs.
double error_beside_logarithms(const pj::AdaptiveField& field, double end, Eigen::Array2d z,
                               const std::function<Eigen::Array2d(Eigen::Array2d)>& rates) {
  constexpr int steps = 400'000, stride = 200;
  const double h = end / steps;
  pj::Matrix times(steps / stride, 1), exact(steps / stride, 2);
  z = z.log();
  for (int n = 0; n < steps; ++n) {
    times(n / stride, 0) = n * h;
    exact.row(n / stride) = z.exp().transpose();
    const Eigen::Array2d a = rates(z.exp()), b = rates((z + h / 2 * a).exp()),
                         c = rates((z + h / 2 * b).exp());
    z += h / 6 * (a + 2 * b + 2 * c + rates((z + h * c).exp()));
  }
  const pj::Matrix found = field.predict(times);
  return std::max(pj::relative_l2(found.col(0), exact.col(0)),
                  pj::relative_l2(found.col(1), exact.col(1)));
}

void check(const pj::AdaptiveSolution& found, double error) {
  CAPTURE(found.report.message, found.report.error);
  CHECK(error < 1e-5);
  CHECK(error < std::max(10 * found.report.error, 1e-9));
  CHECK(doubts(found.report).empty());
}

double error_of_seasons(const pj::AdaptiveSolution& found, double rate) {
  return error_of(found.field, pj::Box({0}, {2 * pi<>}),
                  [=](Point at) { return exp(rate * (cos(at[0]) - 1)); });
}

TEST_CASE("a trough of any depth down to 1e-30 grows back to the right height") {
  pj::Random random(22);
  for (int trial = 0; trial < 6; ++trial) {
    const double rate = trial == 0 ? 35 : random.uniform(2, 35), size = random.uniform(-8, 8);
    CAPTURE(rate, size);
    const auto found = march({Populations::seasons, rate}, 2 * pi<>, 1, std::pow(10, size));
    check(found, error_of_seasons(found, rate));
  }
}

TEST_CASE("a trough that is too deep for a double gets a warning", "[long]") {
  const auto found = march({Populations::seasons, 400}, 2 * pi<>, 1, 1);
  CHECK(found.report.error > 0.1);
  CHECK_THAT(doubts(found.report), says("may be wrong"));
}

TEST_CASE("prey that all but dies out comes back on time") {
  const double predators = GENERATE(10, 25, 60);
  CAPTURE(predators);
  const auto found = march({Populations::predators}, 2.9 * predators, 1, predators);
  check(found, error_beside_logarithms(found.field, 2.9 * predators, {1, predators},
                                       [](auto n) { return Eigen::Array2d(1 - n[1], n[0] - 1); }));
}

TEST_CASE("a tumour that a drug all but kills relapses") {
  const auto found = march({Populations::tumour}, 80, 1e8, 8);
  check(found, error_beside_logarithms(found.field, 80, {1e8, 8}, [](auto n) {
          return Eigen::Array2d(1 - n[0] / 1e9 - 4 * n[1] / (1 + n[1]), -0.2);
        }));
}

struct Seasonal {
  using Needs = pj::Partials<D<x, x>, D<t>>;
  double rate;
  auto operator()(const auto& at, const auto& u) const {
    return d<t>(u) - 0.01 * d<x, x>(u) + rate * sin(at[t]) * value(u);
  }
};

TEST_CASE("a field that falls to 1e-15 of its peak grows back", "[long]") {
  const double rate = GENERATE(6, 17);
  CAPTURE(rate);
  const pj::Box domain({0, 0}, {1, 2 * pi<>});
  const Formula exact = [=](Point at) {
    return sin(pi<> * at[x]) * exp(rate * (cos(at[t]) - 1) - 0.01 * pi<> * pi<> * at[t]);
  };
  const auto found =
      pj::solve_adaptive(pj::Problem(pj::interior("pde", pj::sobol(domain, 256), Seasonal{rate}),
                                     pj::dirichlet("start", pj::grid(domain.lower(t), 32), exact),
                                     pj::dirichlet("ends", pj::grid(domain.faces(x), 32), 0.0)),
                         within(1e-6));
  check(found, error_of(found.field, domain, exact));
}

TEST_CASE("a seed in the last digits of a level is no staircase of jumps, and grows", "[long]") {
  const double seed = GENERATE(1e-11, 3e-13, 3e-14);
  CAPTURE(seed);
  const double growth = -std::log(seed), rate = growth + pi<> * pi<>;
  const Formula exact = [=](Point at) {
    return 1 + seed * exp(growth * at[t]) * sin(pi<> * at[x]);
  };
  const auto found =
      pj::solve_adaptive(planar(square, {.xx = -1, .y = 1, .u = -rate}, constant(-rate),
                                square.lower(t) | square.faces(x), exact),
                         within(1e-2));
  // The data hold the seed only to their last digit.
  CHECK(error_of(found.field, square, exact) < 1e-15 / seed / 3);
  CHECK(found.field.boxes().rows() < 20);
}

}  // namespace troughs
