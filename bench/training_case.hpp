// Whole steps on any backend.
#pragma once

#include <benchmark/benchmark.h>

#include <chrono>

#include "burgers_case.hpp"

namespace bench {

template <class B, class Pre = pj::NoPreconditioner>
auto wide_network() {
  return pj::Mlp<float, pj::Gaussian, Pre, B>({2, 128, 128, 128, 1}, {.s = 0.2});
}

/// A timed call of the loss and its gradient, in seconds.
template <pj::Network Net, class Problem>
class Timed {
 public:
  Timed(Net net, Problem problem, int threads = 0)
      : net_(std::move(net)),
        problem_(std::move(problem)),
        objective_(net_, problem_, {.compute = {.threads = threads}}) {
    (*this)();
  }

  double operator()() {
    const auto start = std::chrono::steady_clock::now();
    benchmark::DoNotOptimize(objective_.loss_and_gradient(gradient_));
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

 private:
  Net net_;
  Problem problem_;
  pj::Objective<typename Net::Scalar, typename Net::BackendType> objective_;
  pj::Vector gradient_;
};

/// Adam steps on Burgers, as `train` takes them; the time is that of one.
template <class B>
void adam_step(benchmark::State& state) {
  auto net = wide_network<B>();
  auto problem = BurgersData().problem<float>();
  for ([[maybe_unused]] auto repeat : state) {
    const pj::Report report = pj::train(net, problem, pj::Adam{.rate = 1e-4},
                                        {.steps = 16 * B::steps_in_flight, .validate = false});
    state.SetIterationTime(report.ms_per_step / 1e3);
  }
}

}  // namespace bench
