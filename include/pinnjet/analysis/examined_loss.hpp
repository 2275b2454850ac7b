// Which loss a diagnostic looks at: that of a new draw of points, or that of a run in progress.
#pragma once

#include <pinnjet/pde/loss/loss.hpp>
#include <pinnjet/train/training.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace pinnjet::analysis {

struct LossOptions {
  std::uint64_t seed = 0;  ///< of the points; the same seed in `train` starts from the same points
  Compute compute{};
  /// Inside a callback: takes the run's present points, weights, seed and `compute` instead.
  Training* training = nullptr;
  std::size_t memory = 0;  ///< bytes that a dense matrix may need; 0 is half of the backend's
};

}  // namespace pinnjet::analysis

namespace pinnjet::detail {

/// A loss with its own buffers, so that a diagnostic cannot disturb an optimiser's.
template <std::floating_point T, Backend B>
struct ExaminedLoss {
  Loss<T, B> loss;

  template <Network Net, LossTerm... Terms>
  ExaminedLoss(Net& net, Problem<Terms...>& problem, const analysis::LossOptions& options)
      : loss(net, problem, options.training ? options.training->options().seed : options.seed,
             options.training ? options.training->options().compute : options.compute) {
    if (options.training) follow(*options.training, net.parameters(), unknowns_of(problem));
  }

 private:
  /// Loading a run's state also writes its parameters, which must not replace the caller's.
  PINNJET_COLD void follow(Training& training, Parameters<T>& network, UnknownSet& unknowns) {
    const std::vector<T> values(network.values().begin(), network.values().end());
    const std::vector<double> thetas = unknowns.thetas;
    const auto put_back = [&] {
      std::copy(values.begin(), values.end(), network.values().begin());
      std::copy(thetas.begin(), thetas.end(), unknowns.thetas.begin());
    };
    try {
      const State state = training.save();
      loss.visit(StateVisitor::loading_from(state));
    } catch (const Error& error) {
      put_back();
      fail("LossOptions: the network and the problem must be those of the run: ", error.what());
    }
    put_back();
  }
};

template <Network Net>
using ExaminedLossOf = ExaminedLoss<typename Net::Scalar, typename Net::BackendType>;

}  // namespace pinnjet::detail
