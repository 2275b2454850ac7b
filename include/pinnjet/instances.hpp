// The instances of templates that pinnjet::compiled holds, and that a program therefore need not
// generate. Each list follows `extern` here, and nothing in the library's sources.
#pragma once

#include <pinnjet/optim/broyden.hpp>
#include <pinnjet/optim/first_order.hpp>
#include <pinnjet/optim/lbfgs.hpp>
#include <pinnjet/train/solve.hpp>

#define PINNJET_DENSE_INSTANCE(prefix, T, how)                      \
  prefix template class QuasiNewton<DenseQuasiNewton<Scaling::how>, \
                                    InverseHessian<T, Cpu, Scaling::how>, Loss<T, Cpu>>

#define PINNJET_TRAINING_INSTANCES(prefix, T)                                    \
  prefix template class Engine<T, Cpu>;                                          \
  prefix template class Loss<T, Cpu>;                                            \
  prefix template class Jacobian<T, Cpu>;                                        \
  prefix template class FirstOrder<Adam, Loss<T, Cpu>>;                          \
  prefix template class QuasiNewton<Lbfgs, SecantHistory<T, Cpu>, Loss<T, Cpu>>; \
  PINNJET_DENSE_INSTANCE(prefix, T, none);                                       \
  PINNJET_DENSE_INSTANCE(prefix, T, bfgs);                                       \
  PINNJET_DENSE_INSTANCE(prefix, T, broyden);                                    \
  prefix template class GaussNewton<T, Cpu>

#define PINNJET_SOLVE_INSTANCES(prefix)                                          \
  prefix template Solution<Cpu> fit_erased<Cpu>(                                 \
      const ProblemShape&, Variations<Cpu>&, const LossMaker<Cpu>&, UnknownSet&, \
      const SolveOptions&, const Stopwatch&, std::vector<Hook>)

#if defined(PINNJET_COMPILED_CPU)
namespace pinnjet::detail {

PINNJET_TRAINING_INSTANCES(extern, float);
PINNJET_TRAINING_INSTANCES(extern, double);
PINNJET_SOLVE_INSTANCES(extern);

}  // namespace pinnjet::detail
#endif
