// A problem of the benchmark: how to solve it, what is asked of it, and its independent answer.
#pragma once

#include <pinnjet/adaptive.hpp>

#include <functional>
#include <string>
#include <utility>

#include "answers.hpp"

namespace bench {

struct Solver {
  std::function<pj::AdaptiveSolution(const pj::SolveOptions&)> solve;
  pj::Sampler inside;  // where to compare two runs
};

struct Case {
  std::string name;
  double required, seconds;  // the relative L2 error, and the time on two cores
  Solver solver;
  std::function<Answer()> answer;
};

/// The first term is the equation.
template <pj::LossTerm First, pj::LossTerm... Rest>
Solver solver(const First& first, const Rest&... rest) {
  return {[=](const pj::SolveOptions& options) {
            return pj::solve_adaptive(pj::Problem(first, rest...), options);
          },
          first.spec().sampler};
}

/// The first `outputs` fields of one of PINNacle's files, which is read only if its folder is
/// given.
inline Answer from_comsol(std::string file, int outputs) {
  return {{}, pj::Matrix(0, outputs), 0, true, std::move(file)};
}

}  // namespace bench
