// What the host compiler and nvcc both compile.
#pragma once

#include <pinnjet/pinnjet.hpp>

namespace pj = pinnjet;

/// −u″ = 2, whose solution between zero ends is x (1 − x).
struct Poisson {
  using Needs = pj::Partials<pj::D<0, 0>>;
  PINNJET_HD auto operator()(const auto& /*at*/, const auto& u) const {
    return pj::d<0, 0>(u) + 2.0;
  }
};

struct Result {
  pj::Report report;
  pj::Matrix values;
};

template <pj::Backend B>
Result train_and_predict(const pj::Box& domain, const pj::Matrix& at) {
  pj::Problem problem(pj::interior("pde", pj::grid(domain, 16), Poisson{}),
                      pj::dirichlet("ends", pj::uniform(domain.faces(0), 2), 0.0));
  pj::Mlp<double, pj::Tanh, pj::NoPreconditioner, B> net({1, 8, 1});
  pj::Report report = pj::train(net, problem, pj::Lbfgs{}, {.steps = 200, .quiet = true});
  return {std::move(report), net.predict(at)};
}

/// Takes over a matrix that the other file made, and returns one for that file to free.
Result train_under_nvcc(const pj::Box& domain, pj::Matrix at);
pj::Matrix square_under_nvcc(pj::Matrix matrix);
