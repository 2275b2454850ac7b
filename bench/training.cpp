// The tile product, equilibration and whole steps. A `ratio` is the median over pairs of
// alternating calls, so that a change in the machine's speed falls on both.
#include <algorithm>
#include <vector>

#include "machine_limits.hpp"
#include "training_case.hpp"

namespace {

using namespace bench;

template <class A, class B>
void compare(benchmark::State& state, A&& subject, B&& baseline) {
  std::vector<double> ratios;
  for ([[maybe_unused]] auto repeat : state) {
    const double seconds = subject();
    ratios.push_back(seconds / baseline());
    state.SetIterationTime(seconds);
  }
  std::sort(ratios.begin(), ratios.end());
  state.counters["ratio"] = ratios[ratios.size() / 2];
}

void paired(benchmark::internal::Benchmark* b) {
  b->UseManualTime()->Unit(benchmark::kMillisecond)->Iterations(21);
}

/// One layer's product on a tile of 128 columns, and Eigen's general product on the same.
template <class T, bool UseEigen>
void tile_product(benchmark::State& state) {
  const pj::Index width = state.range(0);
  constexpr pj::Index columns = 128;
  const pj::Index stride = pj::Cpu::stride<T>(columns);
  using Plain = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
  const Plain w = Plain::Constant(width, width, T(0.01));
  const Plain in = Plain::Constant(columns, width, T(0.3));
  Plain out(columns, width);
  const pj::Cpu::Buffer<T> tile(2 * width * stride);
  std::fill_n(tile.data(), tile.size(), T(0.3));
  const pj::detail::Block<T> both{tile.data(), 2 * width, columns, 1, stride};
  pj::Cpu::Weights<T> weights{width, width};
  pj::Cpu::prepare(weights, w.data());
  Eigen::setNbThreads(1);
  for ([[maybe_unused]] auto repeat : state) {
    if constexpr (UseEigen) {
      out.noalias() = in * w;
    } else {
      pj::Cpu::multiply(weights, both.slice(0, width), both.slice(width, width));
    }
    benchmark::ClobberMemory();
  }
  state.counters["flop"] = {2.0 * static_cast<double>(width * width * columns),
                            benchmark::Counter::kIsIterationInvariantRate};
}
BENCHMARK(tile_product<float, false>)
    ->Name("tile_product/float/pinnjet")
    ->Arg(20)
    ->Arg(50)
    ->Arg(128);
BENCHMARK(tile_product<float, true>)->Name("tile_product/float/eigen")->Arg(20)->Arg(50)->Arg(128);
BENCHMARK(tile_product<double, false>)
    ->Name("tile_product/double/pinnjet")
    ->Arg(20)
    ->Arg(50)
    ->Arg(128);
BENCHMARK(tile_product<double, true>)
    ->Name("tile_product/double/eigen")
    ->Arg(20)
    ->Arg(50)
    ->Arg(128);

/// The map and its adjoint on one 128 × 128 matrix.
void equilibration(benchmark::State& state) {
  pj::Index width = 128;
  benchmark::DoNotOptimize(width);  // a network gives it at run time
  const std::vector<float> weights(width * width, 1 / std::sqrt(128.0F));
  std::vector<float> result(weights.size());
  const pj::detail::LineMap<pj::RowEquilibrated, float> map{weights.data(), result.data(), width,
                                                            width};
  const pj::detail::FlushDenormals mode;
  for ([[maybe_unused]] auto repeat : state) {
    pj::Cpu::for_each(width, pj::detail::DivideLine<pj::RowEquilibrated, float>{map});
    pj::Cpu::for_each(width, pj::detail::PullBackLine<pj::RowEquilibrated, float>{map});
    benchmark::DoNotOptimize(result.data());
    benchmark::ClobberMemory();
  }
}
BENCHMARK(equilibration)->Unit(benchmark::kMicrosecond);

auto burgers_step(pj::Index points, int threads) {
  return Timed(wide_network<pj::Cpu>(), BurgersData(points).problem<float>(), threads);
}

/// The share of one core's peak, counting only the three products of each layer between hidden
/// ones. `columns` is the points times the numbers that each carries.
template <pj::Network Net, class Problem>
void share_of_peak(benchmark::State& state, Net net, Problem problem, int layers, int width,
                   double columns) {
  using T = typename Net::Scalar;
  Timed step(std::move(net), std::move(problem), 1);
  const double multiply_adds = 3 * columns * layers * width * width;
  compare(
      state, [&] { return multiply_adds / peak_multiply_adds<T>(); }, step);
}

void narrow_share_of_peak(benchmark::State& state) {
  share_of_peak(state, pj::Mlp<double, pj::Tanh>({2, 20, 20, 20, 20, 1}),
                BurgersData().problem<double>(), 3, 20, 3 * 10'000);
}
BENCHMARK(narrow_share_of_peak)->Apply(paired);

void wide_share_of_peak(benchmark::State& state) {
  share_of_peak(state, wide_network<pj::Cpu>(), BurgersData().problem<float>(), 2, 128, 3 * 10'000);
}
BENCHMARK(wide_share_of_peak)->Apply(paired);

void equilibrated_over_plain(benchmark::State& state) {
  compare(state,
          Timed(wide_network<pj::Cpu, pj::RowEquilibrated>(), BurgersData().problem<float>(), 2),
          burgers_step(10'000, 2));
}
BENCHMARK(equilibrated_over_plain)->Apply(paired);

void one_thread_over_two(benchmark::State& state) {
  compare(state, burgers_step(10'000, 1), burgers_step(10'000, 2));
}
BENCHMARK(one_thread_over_two)->Apply(paired);

void tenfold_points_over_plain(benchmark::State& state) {
  compare(state, burgers_step(100'000, 2), burgers_step(10'000, 2));
}
BENCHMARK(tenfold_points_over_plain)->Apply(paired);

/// Δu = 1 in ten dimensions, with the Laplacian carried as `Set` says.
template <class Set>
auto poisson_step() {
  const auto residual = pj::equation<Set>([](const auto& /*at*/, const auto& u) {
    return pj::laplacian<0, 1, 2, 3, 4, 5, 6, 7, 8, 9>(u) - 1;
  });
  const pj::Box cube(std::vector<double>(10, 0), std::vector<double>(10, 1));
  return Timed(pj::Mlp<float, pj::Tanh>({10, 128, 128, 128, 1}),
               pj::Problem(pj::interior("pde", pj::uniform(cube, 2000), residual)), 2);
}

template <int... Axes>
using Separate = pj::Partials<pj::D<Axes, Axes>...>;

void separate_over_summed_laplacian(benchmark::State& state) {
  compare(state, poisson_step<Separate<0, 1, 2, 3, 4, 5, 6, 7, 8, 9>>(),
          poisson_step<pj::Partials<pj::FullLaplacian<10>>>());
}
BENCHMARK(separate_over_summed_laplacian)->Apply(paired);

BENCHMARK(adam_step<pj::Cpu>)->UseManualTime()->Unit(benchmark::kMillisecond)->Iterations(3);

}  // namespace
