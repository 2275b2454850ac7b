// The dense algebra of the second-order optimisers, beside Eigen's, in floating-point operations a
// second. The arguments are the order of the matrix and the number of threads.
#include <pinnjet/backend/dense.hpp>
#include <pinnjet/core/random.hpp>

#include <benchmark/benchmark.h>
#include <Eigen/Cholesky>

namespace {

namespace pj = pinnjet;
using Dense = pj::detail::DenseMatrix<pj::Cpu>;

constexpr pj::Index depth = 1024;  // the columns of a panel of the Jacobian

Dense random_panel(pj::Index rows) {
  Dense panel(rows, depth);
  pj::Random random(1);
  for (pj::Index i = 0; i < panel.size(); ++i) panel.data()[i] = random.uniform(-1, 1);
  return panel;
}

void time(benchmark::State& state, double operations, auto work) {
  for ([[maybe_unused]] auto step : state) work();
  state.counters["flops"] = {operations, benchmark::Counter::kIsIterationInvariantRate};
}

void symmetric_product(benchmark::State& state) {
  const pj::Index n = state.range(0);
  pj::Cpu cpu({.threads = static_cast<int>(state.range(1))});
  pj::detail::Algebra<pj::Cpu> algebra(cpu);
  const Dense panel = random_panel(n);
  const Dense gram(n, n);
  time(state, static_cast<double>(n * n * depth),
       [&] { algebra.add_products(1, panel.block(), panel.block(), gram.block(), false); });
}

void cholesky(benchmark::State& state) {
  const pj::Index n = state.range(0);
  pj::Cpu cpu({.threads = static_cast<int>(state.range(1))});
  const Dense panel = random_panel(n);
  const Dense gram(n, n);
  pj::detail::Algebra<pj::Cpu>(cpu).add_products(1, panel.block(), panel.block(), gram.block(),
                                                 false);
  pj::detail::Cholesky<pj::Cpu> factors(cpu, n);
  time(state, static_cast<double>(n * n * n) / 3, [&] {
    if (!factors.factor(gram.block(), 1)) state.SkipWithError("the matrix is not definite");
  });
}

void eigen_symmetric_product(benchmark::State& state) {
  const pj::Index n = state.range(0);
  const Eigen::MatrixXd panel = Eigen::MatrixXd::Random(n, depth);
  Eigen::MatrixXd gram = Eigen::MatrixXd::Zero(n, n);
  time(state, static_cast<double>(n * n * depth),
       [&] { gram.selfadjointView<Eigen::Lower>().rankUpdate(panel); });
}

void eigen_cholesky(benchmark::State& state) {
  const pj::Index n = state.range(0);
  Eigen::MatrixXd gram = Eigen::MatrixXd::Random(n, n);
  gram.diagonal().array() += static_cast<double>(n);
  Eigen::LLT<Eigen::MatrixXd> factors(n);
  time(state, static_cast<double>(n * n * n) / 3, [&] { factors.compute(gram); });
}

BENCHMARK(symmetric_product)->ArgsProduct({{881, 3021}, {1, 2}})->UseRealTime();
BENCHMARK(eigen_symmetric_product)->ArgsProduct({{881, 3021}, {1}})->UseRealTime();
BENCHMARK(cholesky)->ArgsProduct({{881, 3021}, {1, 2}})->UseRealTime();
BENCHMARK(eigen_cholesky)->ArgsProduct({{881, 3021}, {1}})->UseRealTime();

}  // namespace
