// The Burgers problem that the step benchmarks time.
#pragma once

#include <pinnjet/pinnjet.hpp>

#include <cmath>

namespace bench {

namespace pj = pinnjet;
enum { x, t };

template <class Real>
struct Burgers {
  using Needs = pj::Partials<pj::D<t>, pj::D<x, x>>;
  PINNJET_HD static auto highest_terms(const auto& u) {
    return pj::d<t>(u) - Real(0.01 / pj::pi<>) * pj::d<x, x>(u);
  }
  PINNJET_HD auto operator()(const auto& /*at*/, const auto& u) const {
    return highest_terms(u) + pj::value(u) * pj::d<x>(u);
  }
};

struct BurgersData {
  pj::Matrix interior, points, values;

  explicit BurgersData(pj::Index count = 10'000) {
    const pj::Box domain({-1.0, 0.0}, {1.0, 1.0});
    interior = pj::latin_hypercube(domain, count).points().coordinates;
    points = pj::uniform(domain.lower(t) | domain.faces(x), 100).points().coordinates;
    values.resize(points.rows(), 1);
    for (pj::Index i = 0; i < points.rows(); ++i) values(i) = -std::sin(pj::pi<> * points(i, x));
  }

  template <class Real>
  auto problem() const {
    return pj::Problem(pj::interior("pde", interior, Burgers<Real>{}),
                       pj::observations("data", points, values));
  }
};

}  // namespace bench
