// Damped Gauss–Newton, with geodesic acceleration (Transtrum and Sethna, arXiv 1201.5885).
//
// For a loss r·r the step is v + a/2, where (JᵀJ + λ) v = −Jᵀ r, and a solves the same system with
// the second derivative of r along v in the place of r. So it bends with the valley that it
// follows. With fewer residuals than parameters it uses (JᵀJ + λ)⁻¹ Jᵀ = Jᵀ (JJᵀ + λ)⁻¹.
//
// What the bend leaves of r's higher terms is soon far larger than r itself, and would call for a
// high λ. So the step s is then corrected towards Jᵀ r(x + s) + λ s = 0, by the chord method: with
// the same J and the same factor, at the cost of a gradient each time.
#pragma once

#include <pinnjet/core/ranks.hpp>
#include <pinnjet/optim/anderson.hpp>
#include <pinnjet/optim/vectors.hpp>

#include <algorithm>
#include <cmath>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace pinnjet {

/// Where the linear system is solved.
enum class Space {
  smaller,     ///< whichever of the two is smaller; under MPI, that of the parameters
  parameters,  ///< with JᵀJ
  residuals,   ///< with JJᵀ, the neural tangent kernel
};

struct LevenbergMarquardt {
  double damping = 1e-3;  ///< λ at the first step, over the trace of JᵀJ; at most 1
  bool geodesic = true;
  double tolerance = 0;  ///< stops when the gradient's norm is at most this
  Space space = Space::smaller;
  std::size_t memory = 0;  ///< the bytes that it may use; 0 is half of the backend's
  int corrections = 24;    ///< the most for a step

  static constexpr const char* name = "Levenberg-Marquardt";

  template <ObjectiveFunction F>
  std::unique_ptr<Stepper> start(F& function) const;
};

namespace detail {

template <ObjectiveFunction F>
class GaussNewton final : public Stepper {
  using T = typename F::Scalar;
  using B = typename F::BackendType;
  using Vector = Buffer<B, double>;

 public:
  PINNJET_COLD GaussNewton(const LevenbergMarquardt& settings, F& function)
      : settings_(settings), f_(function) {}

  std::string name() const override { return LevenbergMarquardt::name; }

  void restart() override {
    loss_ = loss_at(f_.point());
    outcome_ = {is_finite(loss_) ? Stop::running : Stop::non_finite};
  }

  void step() override {
    if (outcome_.reason == Stop::running && linearise() && advance()) return;
    loss_at(f_.point());
    ++outcome_.steps_undone;
  }

  Outcome poll() override { return outcome_; }

  PINNJET_COLD void visit(const StateVisitor& visitor) override {
    visitor.scalar("damping", damping_);
    require_non_negative("the saved damping", damping_);
    // A run that was saved without corrections goes on without them.
    if (visitor.loading() && !visitor.has("corrections", "chord")) settings_.corrections = 0;
    if (!visitor.loading() && settings_.corrections > 0) visitor.expect("corrections", "chord");
  }

 private:
  /// Checks the settings before anything large is allocated.
  PINNJET_COLD bool choose_residual_space() {
    checks::require_exact_gradient(f_.has_exact_gradient(), LevenbergMarquardt::name);
    require_positive("LevenbergMarquardt: damping", settings_.damping);
    require(settings_.damping <= 1, "LevenbergMarquardt: damping is ", settings_.damping,
            "; it must be at most 1");
    require_non_negative("LevenbergMarquardt: tolerance", settings_.tolerance);
    require_at_least("LevenbergMarquardt: corrections", settings_.corrections, 0);
    require(settings_.space != Space::residuals || ranks().size == 1,
            "LevenbergMarquardt: under MPI the space must be that of the parameters");
    const bool fewer = ranks().size == 1 && jacobian_.entries() < jacobian_.parameters();
    const bool residuals =
        settings_.space == Space::smaller ? fewer : settings_.space == Space::residuals;
    const Index size = residuals ? jacobian_.entries() : jacobian_.parameters();
    require_memory(backend_, 2 * DenseMatrix<B>::bytes(size, size) + jacobian_.work_bytes(),
                   settings_.memory,
                   text(name(), " on ", jacobian_.parameters(), " parameters and ",
                        jacobian_.entries(), " residuals"),
                   "use a smaller network, fewer points, or Lbfgs");
    return residuals;
  }

  double loss_at(const T* x) {
    f_.evaluate(x, nullptr);
    return read_loss(f_);
  }

  double norm(const Vector& v) const { return std::sqrt(p_.dot(v.data(), v.data())); }

  /// The point moved by `length` times `direction`.
  const T* moved(double length, const Vector& direction) {
    backend_.copy(trial_.data(), f_.point(), f_.size());
    jacobian_.displace(length, direction.data(), trial_.data());
    return trial_.data();
  }

  /// Whether there is a gradient to follow.
  bool linearise() {
    jacobian_.residuals(f_.point(), residuals_.data());
    jacobian_.rescale(f_.point(), residuals_.data(), damping_, settings_.damping, gradient_.data());
    jacobian_.transpose_times(f_.point(), residuals_.data(), gradient_.data());
    const double slope = 2 * norm(gradient_);
    if (!is_finite(slope)) outcome_.reason = Stop::non_finite;
    if (slope <= settings_.tolerance) {
      outcome_ = {Stop::converged,
                  text("the gradient's norm, ", slope, ", is within the tolerance")};
    }
    if (outcome_.reason != Stop::running) return false;
    if (in_residuals_) {
      jacobian_.residual_gram(f_.point(), gram_);
    } else {
      jacobian_.parameter_gram(f_.point(), gram_);
    }
    backend_.zero(scalar_.data(), 1);
    backend_.add_sum(order_, DiagonalEntry{gram_.block()}, scalar_.data());
    trace_ = fetch(backend_, scalar_.data());
    if (damping_ == 0) damping_ = settings_.damping * trace_;
    return true;
  }

  /// out = (JᵀJ + λ)⁻¹ (Jᵀ r − λ step), where a null step is zero.
  void divide(const Vector& r, const double* step, const Vector& out) {
    if (in_residuals_) {
      double* const y = out.data() + p_.size;
      backend_.copy(y, r.data(), r_.size);
      if (step != nullptr) r_.combine(1, y, -damping_, step + p_.size, y);
      cholesky_.solve(y);
      return jacobian_.transpose_times(f_.point(), y, out.data());
    }
    jacobian_.transpose_times(f_.point(), r.data(), out.data());
    if (step != nullptr) p_.combine(1, out.data(), -damping_, step, out.data());
    cholesky_.solve(out.data());
  }

  /// Leaves minus the step in `step_`. Whether the valley bends little enough to trust it.
  bool propose() {
    if (in_residuals_) {
      divide(residuals_, nullptr, step_);
    } else {
      backend_.copy(step_.data(), gradient_.data(), p_.size);
      cholesky_.solve(step_.data());
    }
    if (!settings_.geodesic) return true;
    jacobian_.residuals(moved(-probe, step_), ahead_.data());
    jacobian_.residuals(moved(probe, step_), behind_.data());
    r_.combine(1, ahead_.data(), 1, behind_.data(), ahead_.data());
    r_.combine(1 / (probe * probe), ahead_.data(), -2 / (probe * probe), residuals_.data(),
               ahead_.data());
    divide(ahead_, nullptr, bend_);
    const bool gentle = norm(bend_) <= most_bend * norm(step_);
    s_.combine(1, step_.data(), 0.5, bend_.data(), step_.data());
    return gentle;
  }

  /// The loss after minus `step`, whose residuals it leaves in `ahead_`.
  double look_ahead(const Vector& step) {
    jacobian_.residuals(moved(-1, step), ahead_.data());
    double sum = r_.dot(ahead_.data(), ahead_.data());
    if (ranks().size > 1) transport.sum(std::span(&sum, 1));
    return sum;
  }

  /// Improves `step_` for as long as the loss falls by some percent.
  void correct() {
    Anderson anderson;
    double best = look_ahead(step_);
    for (int k = 0; k < settings_.corrections; ++k) {
      divide(ahead_, step_.data(), bend_);
      std::vector<double> change = to_host(backend_, bend_.data(), p_.size);
      change.resize(s_.size);  // the parameters alone count in its norm
      s_.combine(1, step_.data(), 1, bend_.data(), bend_.data());
      const std::vector<double> mixed =
          anderson.next(to_host(backend_, bend_.data(), s_.size), std::move(change));
      backend_.upload(bend_.data(), mixed.data(), s_.size);
      const double loss = look_ahead(bend_);
      if (!is_finite(loss) || loss >= best) return;
      std::swap(step_, bend_);
      if (std::exchange(best, loss) < least_gain * loss) return;
    }
  }

  /// Raises the damping until a step lowers the loss, and says whether one did.
  bool advance() {
    damping_ =
        std::clamp(damping_, least_damping * trace_, trace_);  // the weights may have changed
    const double first = damping_;
    for (double raise = 2; is_finite(damping_) && damping_ < 1e6 * trace_; raise *= 2) {
      if (cholesky_.factor(gram_.block(), damping_) && propose()) {
        if (settings_.corrections > 0) correct();
        if (const double loss = loss_at(moved(-1, step_)); loss < loss_) {
          backend_.copy(f_.point(), trial_.data(), f_.size());
          loss_ = loss;
          damping_ /= lower;
          return true;
        }
      }
      damping_ *= raise;
    }
    damping_ = is_finite(first) ? first : 0;
    outcome_ = {Stop::stalled, text("no damping gives a step that lowers the loss of ", loss_,
                                    rounding_remark<T>)};
    return false;
  }

  static constexpr double probe = 0.5;  // of the step, for the second difference
  static constexpr double most_bend = 0.75;
  static constexpr double least_gain = 1.02;  // of a correction that earns another
  static constexpr double lower = 3;
  static constexpr double least_damping = 1e-17;

  LevenbergMarquardt settings_;
  F& f_;
  B& backend_ = f_.backend();
  decltype(f_.linearization()) jacobian_ = f_.linearization();
  bool in_residuals_ = choose_residual_space();
  Vectors<double, B> p_{backend_, jacobian_.parameters()}, r_{backend_, jacobian_.entries()};
  // In the space of the residuals a step is Jᵀ y, and y comes after it.
  Vectors<double, B> s_{backend_, p_.size + (in_residuals_ ? r_.size : 0)};
  Index order_ = in_residuals_ ? r_.size : p_.size;
  DenseMatrix<B> gram_{order_, order_};
  Cholesky<B> cholesky_{backend_, order_};
  Vector gradient_{p_.size}, step_{s_.size}, bend_{s_.size}, scalar_{1};
  Vector residuals_{r_.size}, ahead_{r_.size}, behind_{r_.size};
  Buffer<B, T> trial_{f_.size()};
  double loss_ = 0;
  double damping_ = 0;  // 0 until the first step sets it
  double trace_ = 0;
  Outcome outcome_;
};

}  // namespace detail

template <ObjectiveFunction F>
std::unique_ptr<Stepper> LevenbergMarquardt::start(F& function) const {
  return std::make_unique<detail::GaussNewton<F>>(*this, function);
}

}  // namespace pinnjet
