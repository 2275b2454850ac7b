// Random operators, shapes and scales, each with a solution that is chosen first.
#include "problems.hpp"

namespace manufactured {

using namespace adaptive;
using Jet = pj::Jet<double, Second>;

pj::Shape random_shape(pj::Random& random, double width, double height) {
  const pj::Box box({0, 0}, {width, height});
  const double unit = std::min(width, height);
  const auto inside = [&] {
    return std::vector{width * random.uniform(0.3, 0.7), height * random.uniform(0.3, 0.7)};
  };
  switch (random.below(5)) {
    case 0:
      return box - pj::Ball(inside(), unit * random.uniform(0.02, 0.25));
    case 1:
      return box - pj::Box(inside(), {width, height});
    case 2:
      return pj::Ball(inside(), unit * 0.4) | pj::Ball(inside(), unit * 0.3);
    case 3: {
      std::vector<std::array<double, 2>> star;
      for (int k = 0; k < 7; ++k) {
        const double radius = random.uniform(0.4, 1), angle = 2 * pi<> * k / 7;
        star.push_back({width * radius * std::cos(angle), height * radius * std::sin(angle)});
      }
      return pj::Polygon(star);
    }
    default:
      return box;
  }
}

TEST_CASE("the estimate is near the error, for random operators, shapes and scales", "[long]") {
  constexpr int trials = 24;
  int near = 0;
  for (int seed = 0; seed < trials; ++seed) {
    pj::Random random(seed);
    const auto decades = [&](double n) { return std::pow(10, random.uniform(-n, n)); };
    const bool evolves = seed % 3 == 0;
    const double size = decades(8), units = decades(8), width = decades(4);
    const double height = evolves ? decades(4) : width * random.uniform(0.5, 2);
    const std::array k{random.uniform(1, 12), random.uniform(1, 12), random.uniform(1, 15)};
    const auto solution = [=](Point at) {
      const auto [a, b] = pj::variables<Second>(at[x], at[y]);
      const Jet p = a / width, q = b / height;
      return size * (sin(k[0] * p + 1) * cos(k[1] * q) + tanh(k[2] * (p - 0.5 * q - 0.2)));
    };
    const double along = units / width, up = units / height;
    Coefficients c{.xx = -along / width,
                   .x = along * random.uniform(-3, 3),
                   .u = units * random.uniform(0.5, 5)};
    if (seed % 2 == 0) c.cube = units * random.uniform(0, 3) / size / size;
    if (evolves) {
      c.y = up;
      c.xx *= random.uniform(0.01, 1);
    } else {
      c.yy = -up / height * random.uniform(0.3, 3);
      c.xy = along / height * random.uniform(-0.5, 0.5);
    }
    const pj::Box box({0, 0}, {width, height});
    const pj::Shape shape = evolves ? pj::Shape(box) : random_shape(random, width, height);
    const double slope = evolves || random.below(2) == 0 ? 0 : width * random.uniform(0.01, 0.3);
    const auto edge = [=](Point at) {
      const Jet u = solution(at);
      return value(u) + slope * (d<x>(u) * at.normal(x) + d<y>(u) * at.normal(y));
    };
    const double tolerance = std::pow(10, random.uniform(-8, -3));
    const auto [field, report] = pj::solve_adaptive(
        planar(
            shape, c, [=](Point at) { return c(solution(at)); },
            evolves ? box.lower(t) | box.faces(x) : shape.boundary(), edge, 1, slope),
        within(tolerance));

    const double error = error_of(field, shape, [=](Point at) { return value(solution(at)); });
    CAPTURE(seed, tolerance, error, report.error, report.message);
    CHECK(report.reason == pj::Stop::loss_reached);
    CHECK(report.error <= tolerance);
    CHECK(error < 3 * tolerance);
    CHECK(doubts(report).empty());
    CHECK((report.description.find("marching along axis 1") != std::string::npos) == evolves);
    const double ratio = std::max(report.error, 1e-10) / std::max(error, 1e-10);
    near += ratio > 0.1 && ratio < 100 ? 1 : 0;
  }
  CHECK(near >= 0.9 * trials);
}

}  // namespace manufactured
