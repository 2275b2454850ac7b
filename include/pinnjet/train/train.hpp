// Training a network on a problem.
#pragma once

#include <pinnjet/pde/loss/jacobian.hpp>
#include <pinnjet/train/loop.hpp>

#include <array>
#include <exception>
#include <new>
#include <string>

namespace pinnjet {
namespace detail {

template <ObjectiveFunction F, class Method, class... Callbacks>
Report run_loop(F& loss, const Method& method, const TrainOptions& options,
                Callbacks&&... callbacks) {
  const auto stepper = method.start(loss);
  std::array<Hook, sizeof...(Callbacks)> hooks{hook_for(callbacks)...};
  return run_steps(loss, *stepper, options, hooks);
}

/// A silent run in the service of another, which answers for interrupts.
template <ObjectiveFunction F, class Method, class... Callbacks>
void run_aside(F& loss, const Method& method, TrainOptions options, Callbacks&&... callbacks) {
  options.validate = false;
  options.quiet = true;
  const auto stepper = method.start(loss);
  std::array<Hook, sizeof...(Callbacks)> hooks{hook_for(callbacks)...};
  run_steps_aside(loss, *stepper, options, hooks);
}

/// Surrounds what all ranks do together. After an error the others would wait for ever.
template <std::invocable Work>
auto ending_all_ranks_on_error(const char* to_save_memory, Work work) {
  try {
    if (transport.meet != nullptr) transport.meet();
    return work();
  } catch (const std::bad_alloc&) {
    const std::string message = text("the call ran out of memory; ", to_save_memory,
                                     ", or raise the limit that `ulimit -v` shows");
    if (ranks().size > 1) transport.abort(message.c_str());
    throw InvalidArgument(message);
  } catch (const std::exception& error) {
    if (ranks().size > 1) transport.abort(error.what());
    throw;
  }
}

}  // namespace detail

/// Settings of an optimiser that can train `Net`.
template <class O, class Net>
concept Optimizer = OptimizerFor<O, detail::Loss<typename Net::Scalar, typename Net::BackendType>>;

/// Trains from the network's present weights, and leaves the result in the network and, for
/// unknowns, in the problem. Callbacks run in the order given; see train/callback.hpp.
template <Network Net, LossTerm... Terms, Optimizer<Net> Method, Callback... Callbacks>
Report train(Net& net, Problem<Terms...>& problem, const Method& optimizer,
             const TrainOptions& options = {}, Callbacks&&... callbacks) {
  return detail::ending_all_ranks_on_error("use a smaller network or fewer points", [&] {
    Net::BackendType::meet(options.compute);
    detail::Loss<typename Net::Scalar, typename Net::BackendType> loss(net, problem, options.seed,
                                                                       options.compute);
    return detail::run_loop(loss, optimizer, options, callbacks...);
  });
}

/// The same for a problem that is a temporary.
template <Network Net, LossTerm... Terms, Optimizer<Net> Method, Callback... Callbacks>
Report train(Net& net, Problem<Terms...>&& problem, const Method& optimizer,
             const TrainOptions& options = {}, Callbacks&&... callbacks) {
  return train(net, problem, optimizer, options, callbacks...);
}

}  // namespace pinnjet
