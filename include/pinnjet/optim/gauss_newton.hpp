// Gauss–Newton without a matrix, for networks that are too large for Levenberg–Marquardt.
//
// Conjugate gradients solve (JᵀJ + λ) d = Jᵀ r from products with J and Jᵀ, and start from a share
// of the last d (Martens, "Deep learning via Hessian-free optimization", 2010). For a vector z of
// random signs, g = Jᵀ z has the covariance JᵀJ. So a few such g at each step teach each block an
// `EigenFrame`, and the diagonal of JᵀJ in that frame is the preconditioner.
#pragma once

#include <pinnjet/core/random.hpp>
#include <pinnjet/core/ranks.hpp>
#include <pinnjet/optim/eigen_frame.hpp>
#include <pinnjet/optim/schedule.hpp>

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace pinnjet {

struct MatrixFreeGaussNewton {
  double rate = 1;        ///< the share of d that a step takes; lower it if the points are redrawn
  double damping = 1e-2;  ///< λ is at least this times the loss
  int iterations = 20;    ///< of conjugate gradients in a step
  double warm_start = 0.9;
  int probes = 2;       ///< vectors z in a step
  double beta2 = 0.95;  ///< the share of the preconditioner's means that each z leaves
  Index widest = 1024;  ///< a longer side of a matrix is not rotated
  Schedule schedule{};

  static constexpr const char* name = "matrix-free Gauss-Newton";

  template <ObjectiveFunction F>
  std::unique_ptr<Stepper> start(F& function) const;
};

namespace baselines::detail {

template <ObjectiveFunction F>
class ConjugateGaussNewton final : public Stepper {
  using Array = BackendArray<double, typename F::BackendType>;
  using Point = BackendArray<typename F::Scalar, typename F::BackendType>;

 public:
  ConjugateGaussNewton(const MatrixFreeGaussNewton& settings, F& function)
      : s_(settings), f_(function), jacobian_(function.linearization()) {
    Index column = 0;
    for (ParameterBlock block : function.blocks()) {
      if (block.frozen) continue;
      block.offset = std::exchange(column, column + block.size());
      const Array x = part(z_, block);
      parts_.push_back({block, {block, x, s_.widest}, x.zeros()});
    }
  }

  std::string name() const override { return s_.name; }
  void set_rate_factor(double factor) override { factor_ = factor; }

  void restart() override {
    loss_ = loss_at(x_);
    outcome_ = {checks::is_finite(loss_) ? Stop::running : Stop::non_finite};
  }

  void step() override {
    if (outcome_.reason == Stop::running && linearise() && advance()) return;
    loss_at(x_);
    ++outcome_.steps_undone;
  }

  Outcome poll() override { return outcome_; }

  void visit(const StateVisitor& visitor) override {
    visitor.scalar("steps", taken_);
    checks::require_at_least("the optimiser's saved steps", taken_, 0);
    visitor.scalar("caution", caution_);
    checks::require_positive("the optimiser's saved caution", caution_);
    d_.visit(visitor, "direction");
    for (Part& p : parts_) {
      p.frame.visit(visitor.within(p.block.name));
      p.diagonal.visit(visitor.within(p.block.name), "diagonal");
    }
  }

 private:
  struct Part {
    ParameterBlock block;  // at its offset among the columns
    EigenFrame<Array> frame;
    Array diagonal;
  };

  static Array part(const Array& all, const ParameterBlock& block) {
    return Array::view(all.backend(), all.data() + block.offset, block.rows(), block.columns());
  }

  double loss_at(const Point& x) {
    f_.evaluate(x.data(), nullptr);
    return read_loss(f_);
  }

  /// Whether there is a gradient to follow.
  bool linearise() {
    jacobian_.residuals(x_.data(), r_.data());
    jacobian_.transpose_times(x_.data(), r_.data(), gradient_.data());
    const double slope = (gradient_ * gradient_).sum();
    if (!checks::is_finite(slope)) outcome_.reason = Stop::non_finite;
    if (slope == 0) outcome_ = {Stop::converged, "the gradient is zero"};
    if (outcome_.reason != Stop::running) return false;
    Random random(ranks().rank, taken_);
    for (int k = 0; k < s_.probes; ++k) probe(random, taken_ * s_.probes + k);
    return true;
  }

  void probe(Random& random, Index earlier) {
    std::vector<double> signs(r_.size());
    for (double& sign : signs) sign = random.uniform() < 0.5 ? -1 : 1;
    r_.upload(signs);
    jacobian_.transpose_times(x_.data(), r_.data(), z_.data());
    const double kept = std::min(s_.beta2, 1 - 1 / static_cast<double>(earlier + 1));
    for (Part& p : parts_) {
      Array g = part(z_, p.block);
      p.frame.absorb(g, kept);
      if (earlier == 0) p.frame.start();
      if (earlier % 8 == 7 && p.frame.rotates()) p.frame.follow(p.diagonal);
      p.frame.enter(g, g);
      p.diagonal = kept * p.diagonal + (1 - kept) * g * g;
    }
  }

  /// q = (JᵀJ + λ) v.
  void multiply(const Array& v, double lambda) {
    jacobian_.times(x_.data(), v.data(), r_.data());
    jacobian_.transpose_times(x_.data(), r_.data(), q_.data());
    q_ += lambda * v;
  }

  /// Divides the remainder by the preconditioner, into z. Returns the product of the two.
  double precondition(double lambda) {
    z_ = rest_;
    for (Part& p : parts_) {
      Array z = part(z_, p.block);
      p.frame.enter(z, z);
      z /= p.diagonal + lambda;
      p.frame.leave(z, z);
    }
    return (z_ * rest_).sum();
  }

  void solve(double lambda) {
    rest_ = gradient_;
    if (s_.warm_start > 0) {
      d_ *= s_.warm_start;
      multiply(d_, lambda);
      rest_ -= q_;
    } else {
      d_ = 0;
    }
    double before = 0;
    for (int k = 0; k < s_.iterations; ++k) {
      const double now = precondition(lambda);
      k == 0 ? p_ = z_ : p_ = z_ + now / before * p_;
      multiply(p_, lambda);
      const double length = now / (p_ * q_).sum();
      if (!checks::is_finite(length) || length <= 0) return;  // solved, to rounding
      d_ += length * p_;
      rest_ -= length * q_;
      before = now;
    }
  }

  /// Raises the damping until a step lowers the loss, and says whether one did.
  bool advance() {
    const double first = caution_, rate = s_.rate * s_.schedule(taken_) * factor_;
    for (; caution_ * s_.damping < 1e32; caution_ *= 4) {
      solve(caution_ * s_.damping * loss_);
      trial_ = x_;
      jacobian_.displace(-rate, d_.data(), trial_.data());
      const double loss = loss_at(trial_);
      // Where a schedule is near 0, a step may be too short to change the loss.
      if (checks::is_finite(loss) && (loss < loss_ || (loss == loss_ && rate < 0.01))) {
        x_ = trial_;
        loss_ = loss;
        caution_ = std::max(caution_ / 1.5, 1.0);
        ++taken_;
        return true;
      }
      d_ = 0;
      if (loss == loss_) break;
    }
    caution_ = first;
    outcome_ = {Stop::stalled, "no damping gives a step that lowers the loss"};
    return false;
  }

  const MatrixFreeGaussNewton s_;
  F& f_;
  decltype(f_.linearization()) jacobian_;
  Point x_ = Point::view(f_.backend(), f_.point(), f_.size()), trial_ = x_.zeros();
  Array r_{f_.backend(), jacobian_.entries()}, d_{f_.backend(), jacobian_.parameters()};
  Array gradient_ = d_.zeros(), rest_ = d_.zeros(), z_ = d_.zeros(), p_ = d_.zeros(),
        q_ = d_.zeros();
  std::vector<Part> parts_;
  double loss_ = 0, factor_ = 1;
  double caution_ = 1;  // λ over the least λ
  Index taken_ = 0;
  Outcome outcome_;
};

}  // namespace baselines::detail

template <ObjectiveFunction F>
std::unique_ptr<Stepper> MatrixFreeGaussNewton::start(F& function) const {
  checks::require_exact_gradient(function.has_exact_gradient(), name);
  checks::require(rate > 0 && rate <= 1, "MatrixFreeGaussNewton: rate is ", rate,
                  "; it must be in (0, 1]");
  checks::require_positive("MatrixFreeGaussNewton: damping", damping);
  checks::require_at_least("MatrixFreeGaussNewton: iterations", iterations, 1);
  checks::require_fraction("MatrixFreeGaussNewton: warm_start", warm_start);
  checks::require_at_least("MatrixFreeGaussNewton: probes", probes, 1);
  checks::require_fraction("MatrixFreeGaussNewton: beta2", beta2);
  checks::require_at_least("MatrixFreeGaussNewton: widest", widest, 1);
  schedule.validate();
  return std::make_unique<baselines::detail::ConjugateGaussNewton<F>>(*this, function);
}

}  // namespace pinnjet
