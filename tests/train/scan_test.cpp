#include <pinnjet/geometry.hpp>
#include <pinnjet/pde/conditions.hpp>
#include <pinnjet/pde/scan/scanner.hpp>
#include <pinnjet/pde/term_points.hpp>

#include <atomic>
#include <cmath>
#include <functional>

#include "support/catch.hpp"

namespace scanning {

namespace pj = pinnjet;
using Formula = std::function<double(pj::Point)>;

pj::Points found_in(const pj::detail::Equations& term) {
  const pj::detail::TermPoints own(term.spec, 0, false);
  const pj::detail::FrozenResidual frozen(term, own.rows(), {{0}, {1}, {1, 1, 1}});
  const pj::Cpu cpu;
  return points_on_features(frozen, {cpu, [] { return false; }}, {1, 1, 1}, 100'000);
}

pj::Points found_in(const pj::Sampler& points, const Formula& data) {
  return found_in(pj::detail::equations_of(pj::dirichlet("data", points, data)));
}

pj::Box unit_cube(int dimension) {
  return {std::vector<double>(dimension, 0.0), std::vector<double>(dimension, 1.0)};
}

TEST_CASE("a scan meets every slab and ball down to the stated size", "[long]") {
  const int dimension = GENERATE(1, 2, 3);
  const double radius = std::array{5e-7, 1.128e-3, 9.84e-3}[dimension - 1];
  pj::Random random(dimension);
  std::vector<std::function<bool(pj::Point)>> features;
  for (int k = 0; k < 4; ++k) {
    std::array<double, 3> centre{};
    for (double& c : centre) c = k == 0 ? 1 - radius : random.uniform(radius, 1 - radius);
    features.emplace_back([=](pj::Point at) {
      double squares = 0;
      for (int a = 0; a < dimension; ++a) squares += (at[a] - centre[a]) * (at[a] - centre[a]);
      return squares < radius * radius;
    });
  }
  for (int a = 0; a < dimension; ++a) {
    features.emplace_back([a, from = random.uniform(0, 1)](pj::Point at) {
      return at[a] > from && at[a] < from + 1e-6;
    });
  }
  const pj::Points found = found_in(pj::sobol(unit_cube(dimension), 16), [&](pj::Point at) {
    double sum = at[0] * at[0];
    for (const auto& holds : features) sum += holds(at) ? 0.01 : 0;
    return sum;
  });
  for (const auto& holds : features) {
    bool is_met = false;
    for (pj::Index i = 0; i < found.size(); ++i) is_met = is_met || holds({found, i});
    CHECK(is_met);
  }
}

TEST_CASE("a scan finds nothing in smooth data, or in data that are not read") {
  const pj::Box square = unit_cube(2);
  const Formula waves = [](pj::Point at) { return std::sin(100 * at[0] + 30 * at[1]); };
  CHECK(found_in(pj::sobol(square - pj::Ball({0.3, 0.3}, 0.1), 16), waves).size() == 0);
  CHECK(found_in(pj::sobol(square.lower(1), 16), waves).size() == 0);

  std::atomic<int> calls = 0;
  const auto counted = pj::equation([&](auto /*at*/, auto u) { return ++calls, value(u); });
  CHECK(found_in(pj::detail::equations_of(pj::interior("pde", pj::sobol(square, 16), counted)))
            .size() == 0);
  CHECK(calls < 100);
}

}  // namespace scanning
