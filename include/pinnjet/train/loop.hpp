// The training loop. It knows no precision, backend, network or optimiser.
#pragma once

#include <pinnjet/core/interrupt.hpp>
#include <pinnjet/core/ranks.hpp>
#include <pinnjet/train/callback.hpp>

#include <span>

namespace pinnjet::detail {

/// Runs to its end, unless an earlier run was interrupted.
Report run_steps(Process& process, const TrainOptions& options, std::span<Hook> hooks);

/// The same for an optimiser on a network's loss.
Report run_steps(LossBase& loss, Stepper& stepper, const TrainOptions& options,
                 std::span<Hook> hooks);

/// Trains in the service of another run, which answers for interrupts.
void run_steps_aside(LossBase& loss, Stepper& stepper, const TrainOptions& options,
                     std::span<Hook> hooks);

}  // namespace pinnjet::detail

#if !defined(PINNJET_COMPILED)
#include <pinnjet/train/loop.ipp>
#endif
