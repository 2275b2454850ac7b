// Under mpiexec: several ranks must match one. With the argument "fail", one rank throws; with
// "differ", one starts from other weights; with "drift", one changes a weight by its last bit;
// with "leave", one returns a failure; and with "own", the program starts and ends MPI itself.
#include <pinnjet/adaptive.hpp>
#include <pinnjet/baselines.hpp>
#include <pinnjet/factored.hpp>

#include <sched.h>

#include <cmath>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <string>
#include <utility>

namespace {

namespace pj = pinnjet;
enum { x, t };

struct Heat {
  using Needs = pj::Partials<pj::D<t>, pj::D<x, x>>;
  auto operator()(const auto& at, const auto& u) const {
    return pj::d<t>(u) - at.unknown() * pj::d<x, x>(u);
  }
};

struct Square {
  auto operator()(const auto& /*at*/, const auto& u) const { return pj::value(u) * pj::value(u); }
};

/// Uneven shards, a term of one point, batches, an integral, an unknown, and slope recovery.
template <class Callback>
pj::Vector train(Callback callback) {
  const pj::Box domain({0.0, 0.0}, {1.0, 1.0});
  pj::Problem problem(
      pj::interior("pde", pj::uniform(domain, 101), Heat{}).learning(pj::Unknown{"k", 0.3}),
      pj::dirichlet("pin", pj::Matrix::Zero(1, 2), 1.0),
      pj::dirichlet("walls", pj::uniform(domain.faces(x), 23), 0.0).batched(7),
      pj::integral_condition("norm", pj::uniform(domain, 31), Square{}, 1).resampled(5));
  pj::Mlp<double, pj::AdaptiveSlope<pj::Tanh>, pj::RowEquilibrated> net({2, 7, 5, 1});
  const pj::Report report =
      pj::train(net, problem,
                pj::then(pj::then(pj::then(pj::Adam{}, 10, pj::Lbfgs{}), 16,
                                  pj::LevenbergMarquardt{.space = pj::Space::parameters}),
                         19, pj::SelfScaledBroyden{}),
                {.steps = 22, .quiet = true}, pj::GradientAnnealing{.every = 4},
                pj::AdaptiveResampling{"pde", 6}, callback);
  pj::Vector result = pj::Objective(net, problem).parameters();
  result.conservativeResize(result.size() + 2);
  result.tail(2) << report.loss, static_cast<double>(report.steps);
  return result;
}

bool check(bool holds, const char* what) {
  if (!holds) std::printf("rank %d: FAILED: %s\n", pj::ranks().rank, what);
  return holds;
}

/// Rounding has nowhere to hide in a dense quasi-Newton method of 141 parameters.
template <class Callback>
pj::Vector fit(double target, int threads, Callback callback) {
  pj::Mlp<> net({1, 10, 10, 1});
  pj::Problem problem(pj::dirichlet("fit", pj::uniform(pj::Box({0.0}, {1.0}), 50), target));
  pj::train(net, problem, pj::SelfScaledBroyden{},
            {.steps = 15, .compute = {.threads = threads}, .quiet = true},
            [&](pj::Training& training) { callback(training, net); });
  return net.predict(pj::Matrix::Constant(1, 1, 0.5)).col(0);
}

/// The weights after a blockwise optimiser, and then Gauss–Newton with its system solved.
pj::Vector train_baselines() {
  pj::Mlp<> net({1, 2, 3, 1});
  const auto target = [](pj::Point at) { return std::sin(3 * at[x]); };
  pj::Problem problem(pj::dirichlet("fit", pj::uniform(pj::Box({0.0}, {1.0}), 31), target));
  pj::train(net, problem,
            pj::then(pj::Soap{.epsilon = 1e-2, .every = 3}, 8,
                     pj::MatrixFreeGaussNewton{.damping = 1, .iterations = 40}),
            {.steps = 11, .quiet = true}, pj::weigh_points("fit", pj::ResidualAttention{}));
  return pj::Objective(net, problem).parameters();
}

/// The weights of a separable network. One rank has no share of the second term.
pj::Vector train_factors() {
  const pj::Sampler side = pj::uniform(pj::Box({0.0}, {1.0}), 7);
  pj::Separable<> net(pj::Box({0.0, 0.0}, {1.0, 1.0}), {1, 3, 2});
  pj::Problem problem(pj::interior("pde", pj::product(side, side), Heat{})
                          .learning(pj::Unknown{"k", 0.3})
                          .resampled(2),
                      pj::dirichlet("start", pj::product(side, pj::Matrix::Zero(1, 1)),
                                    [](pj::Point at) { return at[x]; }));
  pj::train(net, problem, pj::Adam{.rate = 0.01}, {.steps = 20, .quiet = true},
            pj::RateDecay{.every = 3});
  pj::train(net, problem, pj::LevenbergMarquardt{.space = pj::Space::parameters},
            {.steps = 2, .quiet = true});
  return pj::Objective(net, problem).parameters();
}

const auto idle = [](pj::Training& /*training*/, pj::Mlp<>& /*net*/) {};

/// The error that `solve` estimates at its start.
double estimate() {
  const pj::Box line({0.0}, {1.0});
  const auto target = [](pj::Point at) { return 50 + 9 * std::sin(3 * at[x]); };
  return pj::solve(pj::Problem(pj::dirichlet("fit", pj::uniform(line, 300).points(), target)),
                   {.seconds = 1e6, .quiet = true},
                   [](pj::Training& training) {
                     pj::detail::conclude(training, pj::Stop::requested, "enough");
                   })
      .report.error;
}

/// Whether this rank gets the whole of an adaptive answer, whose unknown is 3.
bool solves_adaptively() {
  const pj::Box line({0.0}, {1.0});
  const auto decay = pj::equation<pj::Partials<pj::D<x>>>(
      [](auto at, auto u) { return pj::d<x>(u) + at.unknown() * pj::value(u); });
  const pj::Points points = pj::grid(line, 9).points();
  const pj::Matrix exact = (-3 * points.coordinates).array().exp();
  pj::Problem problem(
      pj::interior("decay", pj::grid(line, 20), decay).learning(pj::Unknown{"k", 1}),
      pj::observations("seen", points.coordinates, exact));
  const auto [field, report] = pj::solve_adaptive(problem, {.seconds = 1e4, .quiet = true});
  return std::abs(problem.unknown("k") - 3) < 1e-6 && report.error < 1e-6 &&
         pj::relative_l2(field.predict(points), exact) < 1e-6;
}

std::ofstream log_file;

bool own_mpi() {
  MPI_Init(nullptr, nullptr);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const pj::Mlp<> net({1, 2, 1});
  bool passed = true;
  if (rank == 0) {  // the others are in the barrier
    passed &= check(pj::ranks().size == size, "one rank may ask for its place");
    passed &= check(net.predict(pj::Matrix::Zero(1, 1)).size() == 1, "one rank may predict");
  }
  MPI_Barrier(MPI_COMM_WORLD);

#if defined(CPU_COUNT)
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  MPI_Bcast(&cores, sizeof cores, MPI_BYTE, 0, MPI_COMM_WORLD);
  sched_setaffinity(0, sizeof cores, &cores);
#endif
  passed &= check(std::abs(fit(3, 1, idle)[0] - 3) < 0.02, "the world trains together");
  passed &= check(pj::detail::neighbours().on_my_cores == size, "ranks see that they share cores");

  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  pj::use_communicator(half);
  MPI_Comm_free(&half);
  passed &= check(pj::ranks().rank == rank / 2 && pj::ranks().local_size == size,
                  "ranks count within their group, and share the machine with all");
  passed &= check(std::abs(fit(rank % 2, 1, idle)[0] - rank % 2) < 0.02, "groups train apart");
  MPI_Finalize();
  passed &= check(net.predict(pj::Matrix::Zero(1, 1)).size() == 1 && pj::ranks().rank == rank / 2,
                  "a network predicts after MPI has ended");
  return passed;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 1 && std::string(argv[1]) == "own") return own_mpi() ? 0 : 1;
  const pj::Ranks ranks = pj::ranks();
  const bool last = ranks.rank == ranks.size - 1;
  if (argc > 1 && std::string(argv[1]) == "fail") {
    train([last](pj::Training& training) {
      if (last && training.step() == 3) throw pj::Error("deliberate failure");
    });
    return 0;
  }

  if (argc > 2 && std::string(argv[1]) == "leave") {
    if (!last) return static_cast<int>(fit(1, 1, idle).size());  // which waits for the last
    std::ios::sync_with_stdio(false);
    // A launcher that aborts may lose what it has yet to forward, so all goes to a file.
    if (std::freopen(argv[2], "a", stdout) == nullptr) return 0;
    log_file.open(argv[2], std::ios::app);
    log_file << "all ";
    std::cout << "streams are ";
    std::printf("flushed");
    return 3;
  }

  if (argc > 1 && std::string(argv[1]) == "differ") {
    pj::Mlp<> net({1, 2, 1}, {}, {.seed = last ? 1U : 0U});
    pj::train(net, pj::Problem(pj::dirichlet("pin", pj::Matrix::Zero(1, 1), 1.0)), pj::Adam{});
    return 0;
  }

  if (argc > 1 && std::string(argv[1]) == "drift") {
    fit(1, 1, [last](pj::Training& training, pj::Mlp<>& net) {
      double& weight = net.parameters().values()[7];
      if (last && training.step() == 3) weight = std::nextafter(weight, 9);
    });
    return 0;
  }

  const auto nothing = [](pj::Training& /*training*/) {};
  const pj::Vector together = train(nothing);
  const pj::Vector baselines_together = train_baselines();
  const pj::Vector factors_together = train_factors();
  const double estimated_together = estimate();
  const pj::detail::Transport transport = std::exchange(pj::detail::transport, {});
  const pj::Vector alone = train(nothing);
  const pj::Vector baselines_alone = train_baselines();
  const pj::Vector factors_alone = train_factors();
  const double estimated_alone = estimate();
  pj::detail::transport = transport;

  pj::Vector mean = together / ranks.size;
  transport.sum(std::span(mean.data(), mean.size()));
  const pj::Vector stopped = train([last](pj::Training& training) {
    if (last && training.step() == 3) training.stop();
  });

  bool passed = check(ranks.size > 1, "there are several ranks");
  passed &= check((together - alone).norm() < 1e-9, "ranks match one rank");
  passed &= check((baselines_together - baselines_alone).norm() < 1e-8, "so do the baselines");
  passed &= check((factors_together - factors_alone).norm() < 1e-8, "so does a product");
  passed &= check((together - mean).norm() < 1e-13, "ranks agree with one another");
  passed &= check(stopped[stopped.size() - 1] == 4, "one rank's stop ends all at the next step");
  passed &= check(std::abs(estimated_together / estimated_alone - 1) < 0.01, "estimates match");

  passed &= check(solves_adaptively(), "every rank has the adaptive answer");

  // Training compares the ranks' bits at every sum.
  passed &= check(std::abs(fit(1, 1 + ranks.rank, idle)[0] - 1) < 0.02, "threads may differ");

  fit(1, 1, [last](pj::Training& training, pj::Mlp<>& /*net*/) {
    if (last && training.step() == 15) pj::detail::interrupt_seen = true;
  });
  passed &= check(pj::interrupted() && train(nothing).tail(1)[0] == 0,
                  "one rank's interrupt keeps all from training again");
  return passed ? 0 : 1;
} catch (const std::exception& error) {
  std::printf("%s\n", error.what());
  return 1;
}
