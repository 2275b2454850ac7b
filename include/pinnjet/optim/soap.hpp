// SOAP (Vyas and others, arXiv 2409.11321; for PINNs, Wang and others, arXiv 2502.00604): Adam in
// the eigenvectors of Shampoo's preconditioner.
//
// For a matrix with the gradient G, the rows of U and V are the eigenvectors of the running means
// of G Gᵀ and Gᵀ G. Adam sees U G Vᵀ, and its direction N moves the matrix by Uᵀ N V. The first
// step only finds U and V. Later they follow by one power iteration and a QR factorisation.
#pragma once

#include <pinnjet/optim/eigen_frame.hpp>
#include <pinnjet/optim/weight_decay.hpp>

#include <memory>

namespace pinnjet {

/// Biases, other vectors and unknowns follow Adam.
struct Soap {
  double rate = 1e-3;
  double beta1 = 0.99;
  double beta2 = 0.999;  ///< of the second moment, and of G Gᵀ and Gᵀ G
  double epsilon = 1e-8;
  Index every = 10;     ///< steps between two updates of the eigenvectors
  Index widest = 1024;  ///< a longer side of a matrix is not rotated
  double weight_decay = 0;
  Schedule schedule{};

  static constexpr const char* name = "SOAP";

  template <ObjectiveFunction F>
  std::unique_ptr<Stepper> start(F& function) const;
};

namespace baselines::detail {

template <class Array>
class SoapRule {
 public:
  static constexpr bool is_independent = true;  // of the other blocks' rules

  SoapRule(const Soap& settings, const ParameterBlock& block, const Array& x)
      : s_(settings), adam_(settings, block, x), frame_(block, x, s_.widest), turned_(x.zeros()) {}

  void update(Array& x, const Array& gradient, Index taken) {
    frame_.absorb(gradient, s_.beta2);
    if (taken == 0) return frame_.start();
    frame_.enter(gradient, turned_);
    turned_ = adam_.direction(turned_, taken - 1);
    frame_.leave(turned_, turned_);
    adam_.move(x, turned_, taken);
    if (taken % s_.every != 0 || !frame_.rotates()) return;
    frame_.leave(adam_.mean, adam_.mean);
    frame_.follow(adam_.square);
    frame_.enter(adam_.mean, adam_.mean);
  }

  void visit(const StateVisitor& visitor) {
    adam_.visit(visitor);
    frame_.visit(visitor);
  }

 private:
  Soap s_;
  AdamWRule<Array> adam_;
  EigenFrame<Array> frame_;
  Array turned_;
};

}  // namespace baselines::detail

template <ObjectiveFunction F>
std::unique_ptr<Stepper> Soap::start(F& function) const {
  checks::require_at_least("SOAP: every", every, 1);
  checks::require_at_least("SOAP: widest", widest, 2);
  return blockwise<baselines::detail::SoapRule>(*this, function);
}

}  // namespace pinnjet
