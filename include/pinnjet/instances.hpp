// The instances of templates that pinnjet::compiled holds, and that a program therefore need not
// generate. Each list follows `extern` here, and nothing in the library's sources.
#pragma once

#include <pinnjet/optim/broyden.hpp>
#include <pinnjet/optim/first_order.hpp>
#include <pinnjet/optim/lbfgs.hpp>
#include <pinnjet/solve/solve.hpp>

#define PINNJET_DENSE_INSTANCE(prefix, T, Method, how) \
  prefix template class QuasiNewton<Method, InverseHessian<T, Cpu, Scaling::how>, Loss<T, Cpu>>

#define PINNJET_TRAINING_INSTANCES(prefix, T)                                               \
  prefix template class Parameters<T>;                                                      \
  prefix template Linear add_linear(Parameters<T>&, const std::string&, WeightSite,         \
                                    const Initializer&, Random&);                           \
  namespace detail {                                                                        \
  prefix template class Perceptron<Mlp<T>, T, Tanh, NoPreconditioner, Cpu>;                 \
  prefix template Program record<Partials<>>(const Mlp<T>&, Engine<T, Cpu>&, const Ports&); \
  prefix template struct KernelOn<T, Cpu, SeedKernel<T, Partials<>>>;                       \
  prefix template struct KernelOn<T, Cpu, FeatureKernel<T, Partials<>>>;                    \
  prefix template struct KernelOn<T, Cpu, SlopeKernel<T, Partials<>, Op::push>>;            \
  prefix template struct KernelOn<T, Cpu, SlopeKernel<T, Partials<>, Op::pull>>;            \
  prefix template struct KernelOn<T, Cpu, ResidualKernel<T, Match<1>, 0>>;                  \
  prefix template class WeightBank<T, Cpu>;                                                 \
  prefix template class FlatParameters<T, Cpu>;                                             \
  prefix template class Evaluator<T, Cpu>;                                                  \
  prefix template class Engine<T, Cpu>;                                                     \
  prefix template class Loss<T, Cpu>;                                                       \
  prefix template class Jacobian<T, Cpu>;                                                   \
  prefix template class FirstOrder<Adam, Loss<T, Cpu>>;                                     \
  prefix template class QuasiNewton<Lbfgs, SecantHistory<T, Cpu>, Loss<T, Cpu>>;            \
  PINNJET_DENSE_INSTANCE(prefix, T, Bfgs, none);                                            \
  PINNJET_DENSE_INSTANCE(prefix, T, SelfScaledBfgs, bfgs);                                  \
  PINNJET_DENSE_INSTANCE(prefix, T, SelfScaledBroyden, broyden);                            \
  prefix template class GaussNewton<Loss<T, Cpu>>;                                          \
  }

#define PINNJET_SOLVE_INSTANCES(prefix)                                                 \
  namespace detail {                                                                    \
  prefix template class InUnits<Cpu>;                                                   \
  prefix template Program record<Partials<>>(const InUnits<Cpu>&, Engine<double, Cpu>&, \
                                             const Ports&);                             \
  prefix template Solution<Cpu> fit_erased<Cpu>(const ProblemShape&, Variations<Cpu>&,  \
                                                const LossMaker<Cpu>&, UnknownSet&,     \
                                                const SolveCall&, std::vector<Hook>);   \
  }

#if defined(PINNJET_COMPILED_CPU)
namespace pinnjet {

PINNJET_TRAINING_INSTANCES(extern, float)
PINNJET_TRAINING_INSTANCES(extern, double)
PINNJET_SOLVE_INSTANCES(extern)

}  // namespace pinnjet
#endif
