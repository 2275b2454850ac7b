// Under mpiexec: several ranks must match one. With the argument "fail", one rank throws;
// with "differ", one starts from other weights.
#include <pinnjet/pinnjet.hpp>

#include <cmath>
#include <cstdio>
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
  const pj::Report report = pj::train(
      net, problem,
      pj::then(pj::then(pj::then(pj::Adam{}, 10, pj::Lbfgs{}), 16, pj::LevenbergMarquardt{}), 19,
               pj::SelfScaledBroyden{}),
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

}  // namespace

int main(int argc, char** argv) try {
  const pj::Ranks ranks = pj::ranks();
  const bool last = ranks.rank == ranks.size - 1;
  if (argc > 1 && std::string(argv[1]) == "fail") {
    train([last](pj::Training& training) {
      if (last && training.step() == 3) throw pj::Error("deliberate failure");
    });
    return 0;
  }

  if (argc > 1 && std::string(argv[1]) == "differ") {
    pj::Mlp<> net({1, 2, 1}, {}, {.seed = last ? 1U : 0U});
    pj::train(net, pj::Problem(pj::dirichlet("pin", pj::Matrix::Zero(1, 1), 1.0)), pj::Adam{});
    return 0;
  }

  const auto nothing = [](pj::Training& /*training*/) {};
  const pj::Vector together = train(nothing);
  const pj::detail::Transport transport = std::exchange(pj::detail::transport, {});
  const pj::Vector alone = train(nothing);
  pj::detail::transport = transport;

  pj::Vector mean = together / ranks.size;
  transport.sum(std::span(mean.data(), mean.size()));
  const pj::Vector stopped = train([last](pj::Training& training) {
    if (last && training.step() == 3) training.stop();
  });

  bool passed = check(ranks.size > 1, "there are several ranks");
  passed &= check((together - alone).norm() < 1e-9, "ranks match one rank");
  passed &= check((together - mean).norm() < 1e-13, "ranks agree with one another");
  passed &= check(stopped[stopped.size() - 1] == 4, "one rank's stop ends all at the next step");
  return passed ? 0 : 1;
} catch (const std::exception& error) {
  std::printf("%s\n", error.what());
  return 1;
}
