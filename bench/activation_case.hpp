// One layer's activation on any backend, forward and adjoint, at 128 neurons.
#pragma once

#include <pinnjet/pinnjet.hpp>

#include <benchmark/benchmark.h>

#include <chrono>
#include <string>
#include <vector>

namespace bench {

namespace pj = pinnjet;

/// The value and the derivatives up to `Order` in one variable.
template <class B, class T, int Order>
class ActivationCase {
 public:
  using P = pj::detail::Univariate<Order>;
  using Block = pj::detail::Block<T>;
  static constexpr pj::Index rows = 128;

  explicit ActivationCase(pj::Index points) : points_(points) {
    std::vector<T> numbers(memory_.size());
    pj::Random random(1);
    for (T& number : numbers) number = static_cast<T>(random.uniform(-1, 1));
    backend_.upload(memory_.data(), numbers.data(), memory_.size());
  }

  Block block(int k) const {
    return {memory_.data() + k * rows * stride(), rows, points_, P::size, stride()};
  }

  template <class A>
  void forward(benchmark::State& state, const A& activation) {
    time(state, pj::detail::ActivationKernel<T, P, A>{activation}, block(1), block(0), block(0));
  }

  void adjoint(benchmark::State& state) {
    time(state, pj::detail::SlopeKernel<T, P, pj::detail::Op::pull>{}, block(0), block(1),
         block(0));
  }

 private:
  pj::Index stride() const { return B::template stride<T>(P::size * points_); }

  /// Both kernels overwrite their input, so it is put back before each timed run.
  template <class Kernel>
  void time(benchmark::State& state, const Kernel& code, Block out, Block in, Block other) {
    const pj::detail::Bound<T, Kernel> kernel{
        code,
        {.out = out, .in = in, .other = other, .parameters = block(4).data, .linearise = true}};
    const pj::detail::FlushDenormals mode;
    for ([[maybe_unused]] auto repeat : state) {
      backend_.copy(block(0).data, block(4).data, rows * stride());
      pj::detail::fetch(backend_, memory_.data());
      const auto start = std::chrono::steady_clock::now();
      backend_.for_each_pack(block(0).values(), kernel);
      benchmark::DoNotOptimize(pj::detail::fetch(backend_, memory_.data()));
      state.SetIterationTime(
          std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    state.SetItemsProcessed(state.iterations() * rows * points_);
  }

  B backend_{pj::Compute{}};
  pj::Index points_;
  pj::detail::Buffer<B, T> memory_{5 * rows * stride()};
};

template <class T, int Order>
std::string case_name(const std::string& what) {
  return what + (sizeof(T) == 4 ? "/float" : "/double") + "/order:" + std::to_string(Order);
}

/// The adjoint is one kernel for all activations.
template <class B, class T, int Order>
void register_activations(const std::string& path, pj::Index points) {
  const auto add = [&](const std::string& name, auto body) {
    benchmark::RegisterBenchmark((case_name<T, Order>(name) + "/" + path).c_str(), body)
        ->UseManualTime();
  };
  const auto forward = [&](const std::string& name, auto activation) {
    add("forward/" + name, [=](benchmark::State& state) {
      ActivationCase<B, T, Order>(points).forward(state, activation);
    });
  };
  forward("gaussian", pj::Gaussian{});
  forward("tanh", pj::Tanh{});
  forward("sine", pj::Sine{10});
  forward("wavelet", pj::Wavelet{});
  forward("laaf", pj::AdaptiveSlope<pj::Gaussian>{});
  forward("sigmoid", pj::Sigmoid{});
  forward("swish", pj::Swish{});
  forward("relu", pj::Relu{});
  forward("leaky_relu", pj::LeakyRelu{});
  forward("relu3", pj::ReluPower<3>{});
  add("adjoint",
      [=](benchmark::State& state) { ActivationCase<B, T, Order>(points).adjoint(state); });
}

}  // namespace bench
