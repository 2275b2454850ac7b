// What an optimiser sees, and what the training loop sees of an optimiser.
//
// An optimiser is an aggregate of settings. `start` binds it to a function and returns its running
// state. Between steps that state always holds the loss and the gradient at the current point.
#pragma once

#include <pinnjet/backend/backend.hpp>
#include <pinnjet/core/state.hpp>

#include <memory>
#include <string>

namespace pinnjet {

/// Why training ended.
enum class Stop {
  running,       ///< it has not
  steps,         ///< all steps were taken
  seconds,       ///< the time is up
  loss_reached,  ///< the loss fell to the target
  converged,     ///< the gradient vanishes
  stalled,       ///< no step lowers the loss any more
  non_finite,    ///< the loss or its gradient is NaN or infinite; the last good weights are kept
  requested,     ///< by a callback
};

namespace detail {

/// A function to minimise. Every pointer is into the backend's memory, and `evaluate` only queues
/// work: its result is at `loss()` once that is fetched.
template <class F>
concept Differentiable = Backend<typename F::BackendType> &&
    requires(F& f, typename F::Scalar* vector) {
  { f.backend() } -> std::same_as<typename F::BackendType&>;
  { f.size() } -> std::same_as<Index>;
  { f.point() } -> std::same_as<typename F::Scalar*>;  // the optimiser moves this
  f.evaluate(vector, vector);                          // at a point, into a gradient
  { f.loss() } -> std::same_as<const double*>;
  f.project(vector);  // after a step
  { f.has_exact_gradient() } -> std::same_as<bool>;
  { f.needs_host() } -> std::same_as<bool>;  // whether `evaluate` waits for the backend
};

struct Outcome {
  Stop reason = Stop::running;
  std::string message{};
  Index steps_undone = 0;  // of those asked for, how many did not take effect
};

class Stepper {
 public:
  virtual ~Stepper() = default;
  virtual std::string name() const = 0;

  /// Evaluates at the current point: at the start, and after the function or the point has changed.
  virtual void restart() = 0;

  /// Whether the gradient from the points drawn before will do for one more step.
  virtual bool is_stochastic() const { return false; }

  /// May return before the backend has finished.
  virtual void step() = 0;

  /// Waits for the backend. After a failure, puts the last good point back.
  virtual Outcome poll() = 0;

  virtual void visit(const StateVisitor& visitor) = 0;
};

template <class B, Storable T>
void visit_buffer(const StateVisitor& visitor, const std::string& name, B& backend, T* data,
                  Index count) {
  std::vector<T> host = to_host(backend, data, count);
  visitor.array(name, std::span(host));
  if (visitor.loading()) backend.upload(data, host.data(), count);
}

/// A vector as a block of one row.
template <class T>
Block<T> as_row(T* data, Index size) {
  return {data, 1, size, 1, size};
}

/// Ends the message of an optimiser that has stalled.
template <class T>
inline constexpr const char* rounding_remark =
    sizeof(T) == 4 ? ": float's rounding hides any further decrease; train in double to go on"
                   : " by more than its rounding";

inline void require_exact_gradient(bool exact, const char* optimizer) {
  require(exact, optimizer,
          " needs the loss's true gradient, which a detached or rescaled preconditioner does not "
          "give; use RowEquilibrated, or Adam");
}

}  // namespace detail

/// Settings that can be started on the function F.
template <class O, class F>
concept OptimizerFor = detail::Differentiable<F> && requires(const O& settings, F& function) {
  { settings.start(function) } -> std::same_as<std::unique_ptr<detail::Stepper>>;
};

}  // namespace pinnjet
