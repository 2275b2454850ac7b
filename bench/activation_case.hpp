// One layer's activation on any backend, forward and adjoint, at 128 neurons.
#pragma once

#include <pinnjet/pinnjet.hpp>

#include <benchmark/benchmark.h>

#include <string>
#include <vector>

#include "machine_limits.hpp"

namespace bench {

namespace pj = pinnjet;

/// Loads and stores what an activation or its adjoint does, with next to no arithmetic.
template <class T, class P, bool Adjoint>
struct TrafficKernel {
  template <class V>
  PINNJET_INLINE void run(const pj::detail::Operands<T>& on, pj::Index row, pj::Index point) const {
    const auto in = on.template jet<V, P>(on.in, row, point);
    if constexpr (Adjoint) {
      on.template set<V, P>(on.out, row, point, in + on.template jet<V, P>(on.other, row, point));
    } else {
      on.template set<V, P>(on.out, row, point, in);
      on.template set<V, P>(on.in, row, point, -in);
    }
  }
};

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
    time<false>(state, pj::detail::ActivationKernel<T, P, A>{activation}, block(1), block(0));
  }

  void adjoint(benchmark::State& state) {
    time<true>(state, pj::detail::SlopeKernel<T, P, pj::detail::Op::pull>{}, block(0), block(1));
  }

 private:
  pj::Index stride() const { return B::template stride<T>(P::size * points_); }

  /// Both kernels overwrite their input, so it is put back before each timed run.
  template <class Kernel>
  double seconds_of(const Kernel& code, Block out, Block in) {
    const pj::detail::Bound<T, Kernel> kernel{
        code,
        {.out = out, .in = in, .other = block(0), .parameters = block(4).data, .linearise = true}};
    backend_.copy(block(0).data, block(4).data, rows * stride());
    pj::detail::fetch(backend_, memory_.data());
    return least_seconds(1, [&] {
      backend_.for_each_pack(block(0).values(), kernel);
      benchmark::DoNotOptimize(pj::detail::fetch(backend_, memory_.data()));
    });
  }

  /// The kernel takes turns with its bare traffic, so that both meet the same noise.
  template <bool Adjoint, class Kernel>
  void time(benchmark::State& state, const Kernel& code, Block out, Block in) {
    const pj::detail::FlushDenormals mode;
    double total = 0, traffic = 0;
    for ([[maybe_unused]] auto repeat : state) {
      const double seconds = seconds_of(code, out, in);
      state.SetIterationTime(seconds);
      total += seconds;
      traffic += seconds_of(TrafficKernel<T, P, Adjoint>{}, out, in);
    }
    const pj::Index items = state.iterations() * rows * points_;
    state.SetItemsProcessed(items);
    state.counters["share_of_traffic_limit"] = traffic / total;
    if constexpr (std::derived_from<B, pj::Cpu>) {
      state.counters["cost_in_multiply_adds"] = peak_multiply_adds<T>() * total / double(items);
    }
  }

  B backend_{pj::Compute{}};
  pj::Index points_;
  pj::detail::Buffer<B, T> memory_{5 * rows * stride()};
};

template <class T, int Order, std::invocable<benchmark::State&> Body>
void register_case(const std::string& what, const std::string& path, Body body) {
  const std::string name =
      what + (sizeof(T) == 4 ? "/float" : "/double") + "/order:" + std::to_string(Order);
  benchmark::RegisterBenchmark((name + "/" + path).c_str(), body)->UseManualTime();
}

template <class B, class T, int Order, class A>
void register_forward(const std::string& name, const std::string& path, pj::Index points,
                      const A& activation) {
  register_case<T, Order>("forward/" + name, path, [=](benchmark::State& state) {
    ActivationCase<B, T, Order>(points).forward(state, activation);
  });
}

/// The adjoint is one kernel for all activations.
template <class B, class T, int Order>
void register_activations(const std::string& path, pj::Index points) {
  const auto forward = [&](const std::string& name, auto activation) {
    register_forward<B, T, Order>(name, path, points, activation);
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
  register_case<T, Order>("adjoint", path, [=](benchmark::State& state) {
    ActivationCase<B, T, Order>(points).adjoint(state);
  });
}

}  // namespace bench
