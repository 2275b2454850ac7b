// Training a network on a problem.
#pragma once

#include <pinnjet/pde/loss.hpp>
#include <pinnjet/train/loop.hpp>

#include <array>
#include <exception>

namespace pinnjet {

/// Settings of an optimiser that can train `Net`.
template <class O, class Net>
concept Optimizer = OptimizerFor<O, detail::Loss<typename Net::Scalar, typename Net::BackendType>>;

/// Trains from the network's present weights, and leaves the result in the network and, for
/// unknowns, in the problem. Callbacks run in the order given; see train/callback.hpp.
template <Network Net, LossTerm... Terms, Optimizer<Net> Method, Callback... Callbacks>
Report train(Net& net, Problem<Terms...>& problem, const Method& optimizer,
             const TrainOptions& options = {}, Callbacks&&... callbacks) {
  try {
    detail::Loss<typename Net::Scalar, typename Net::BackendType> loss(net, problem, options.seed,
                                                                       options.compute);
    const auto stepper = optimizer.start(loss);
    std::array<detail::Hook, sizeof...(Callbacks)> hooks{detail::hook_for(callbacks)...};
    return detail::Loop(loss, *stepper, options, hooks).run();
  } catch (const std::exception& error) {
    // The other ranks would wait for this one for ever.
    if (ranks().size > 1) detail::transport.abort(error.what());
    throw;
  }
}

/// The same for a problem that is a temporary.
template <Network Net, LossTerm... Terms, Optimizer<Net> Method, Callback... Callbacks>
Report train(Net& net, Problem<Terms...>&& problem, const Method& optimizer,
             const TrainOptions& options = {}, Callbacks&&... callbacks) {
  return train(net, problem, optimizer, options, callbacks...);
}

}  // namespace pinnjet
