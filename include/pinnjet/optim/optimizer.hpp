// What an optimiser sees, and what the training loop sees of an optimiser.
//
// An optimiser is an aggregate of settings. `start` binds it to a function and returns its running
// state. Between steps that state always holds the loss and the gradient at the current point.
#pragma once

#include <pinnjet/backend/dense.hpp>
#include <pinnjet/core/checks.hpp>
#include <pinnjet/nn/parameters.hpp>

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

/// `GramMatrix<B>(n, n)` has its lower triangle at `block().at(row, column)`.
template <Backend B>
using GramMatrix = detail::DenseMatrix<B>;

/// A loss as r·r at the point x, and J = ∂r/∂θ. Its columns are the parameters that are not frozen.
template <class J, class T, class B>
concept Linearization = requires(J& j, T* x, double* v, const GramMatrix<B>& gram) {
  { j.entries() + j.parameters() } -> std::same_as<Index>;  // its rows on this rank, and columns
  j.residuals(x, v);
  j.times(x, v, v);
  j.transpose_times(x, v, v);    // summed over the ranks
  j.parameter_gram(x, gram);     // JᵀJ, likewise
  j.residual_gram(x, gram);      // JJᵀ
  j.displace(1.0, v, x);         // x += length · v
  j.rescale(x, v, 1.0, 1.0, v);  // lets `solve` choose the units of its unknowns for a damping
  { j.work_bytes() } -> std::same_as<double>;  // what a Gram matrix needs beside itself
};

/// A function to minimise. Every pointer is into the backend's memory, and `evaluate` only queues
/// work: its result is at `loss()` once that is fetched.
template <class F>
concept ObjectiveFunction = Backend<typename F::BackendType> &&
    requires(F& f, typename F::Scalar* vector) {
  { f.backend() } -> std::same_as<typename F::BackendType&>;
  { f.size() } -> std::same_as<Index>;
  { f.blocks() } -> std::convertible_to<std::vector<ParameterBlock>>;
  { f.point() } -> std::same_as<typename F::Scalar*>;  // the optimiser moves this
  f.evaluate(vector, vector);                          // at a point, into a gradient
  { f.loss() } -> std::same_as<const double*>;
  { f.linearization() } -> Linearization<typename F::Scalar, typename F::BackendType>;
  f.project(vector);  // after a step
  { f.has_exact_gradient() } -> std::same_as<bool>;
  { f.needs_host() } -> std::same_as<bool>;  // whether `evaluate` waits for the backend
};

/// The result of the last `evaluate`. Waits for the backend.
template <ObjectiveFunction F>
double read_loss(F& function) {
  return detail::fetch(function.backend(), function.loss());
}

struct Outcome {
  Stop reason = Stop::running;
  std::string message{};
  Index steps_undone = 0;  // of those asked for, how many did not take effect
};

/// A running optimiser. The loop reports the loss that it evaluated last.
class Stepper {
 public:
  virtual ~Stepper() = default;
  virtual std::string name() const = 0;

  /// Evaluates at the current point: at the start, and after the function or the point has changed.
  virtual void restart() = 0;

  /// Whether the gradient from the points drawn before will do for one more step.
  virtual bool is_stochastic() const { return false; }

  /// Multiplies the learning rate of the steps to come.
  virtual void set_rate_factor(double /*factor*/) { detail::fail(name(), " has no learning rate"); }

  /// May return before the backend has finished.
  virtual void step() = 0;

  /// Waits for the backend. After a failure, puts the last good point back.
  virtual Outcome poll() = 0;

  virtual void visit(const StateVisitor& visitor) = 0;
};

/// Settings that can be started on the function F.
template <class O, class F>
concept OptimizerFor = ObjectiveFunction<F> && requires(const O& settings, F& function) {
  { settings.start(function) } -> std::convertible_to<std::unique_ptr<Stepper>>;
};

namespace detail {

using pinnjet::Outcome, pinnjet::Stepper;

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

}  // namespace detail
}  // namespace pinnjet
