// The backend that the conformance suite runs over, and what its tests share.
#pragma once

#if defined(PINNJET_TEST_CUDA)
#include <pinnjet/cuda.hpp>
using TestBackend = pinnjet::Cuda;
#else
#include <pinnjet/pinnjet.hpp>
using TestBackend = pinnjet::Cpu;
#endif

#include <cmath>

#include "support/catch.hpp"

namespace pj = pinnjet;

template <class A = pj::Tanh, class Pre = pj::NoPreconditioner, class T = double>
using TestMlp = pj::Mlp<T, A, Pre, TestBackend>;

/// The largest difference over the largest expected entry; NaN if there is one, or the shapes
/// differ.
inline double distance(const pj::Matrix& found, const pj::Matrix& expected) {
  if (found.rows() != expected.rows() || found.cols() != expected.cols()) return NAN;
  double difference = 0;
  double largest = 1e-300;
  for (pj::Index i = 0; i < found.size(); ++i) {
    if (std::isnan(found(i) - expected(i))) return NAN;
    difference = std::max(difference, std::abs(found(i) - expected(i)));
    largest = std::max(largest, std::abs(expected(i)));
  }
  return difference / largest;
}

template <pj::Network Net>
pj::Vector weights_of(const Net& net) {
  pj::Vector flat(net.parameters().size());
  std::copy_n(net.parameters().values().begin(), flat.size(), flat.data());
  return flat;
}

/// Saves the end of a run, and may start the next one from it.
struct Keep {
  pj::State& state;
  bool resume;
  void start(pj::Training& training) const {
    if (resume) training.restore(state);
  }
  void finish(pj::Training& training, const pj::Report& /*report*/) const {
    state = training.save();
  }
};

namespace equations {

enum { x, t };

struct Burgers {
  using Needs = pj::Partials<pj::D<t>, pj::D<x, x>>;
  PINNJET_HD auto operator()(const auto& /*at*/, const auto& u) const {
    return pj::d<t>(u) + pj::value(u) * pj::d<x>(u) - 0.01 / pj::pi<> * pj::d<x, x>(u);
  }
};

/// −u″ = f, with f the point's data.
struct Poisson {
  using Needs = pj::Partials<pj::D<x, x>>;
  PINNJET_HD auto operator()(const auto& at, const auto& u) const {
    return -pj::d<x, x>(u) - at.data();
  }
};

inline auto burgers(const pj::Sampler& inside) {
  const pj::Box domain({-1.0, 0.0}, {1.0, 1.0});
  return pj::Problem(pj::interior("pde", inside, Burgers{}),
                     pj::dirichlet("edge", pj::uniform(domain.lower(t) | domain.faces(x), 20),
                                   [](pj::Point at) { return -std::sin(pj::pi<> * at[x]); }));
}

inline auto burgers(pj::Index points = 70) {
  return burgers(pj::uniform(pj::Box({-1.0, 0.0}, {1.0, 1.0}), points));
}

/// The solution is sin πx on [0, 1].
inline auto poisson(pj::Index points = 24) {
  const pj::Box line({0.0}, {1.0});
  return pj::Problem(
      pj::interior("pde", pj::grid(line, points), Poisson{}).with_data([](pj::Point at) {
        return pj::pi<> * pj::pi<> * std::sin(pj::pi<> * at[x]);
      }),
      pj::dirichlet("ends", pj::uniform(line.boundary(), 2), 0.0));
}

}  // namespace equations
