// Muon (Jordan and others, 2024). A matrix moves along its momentum X = U Σ Vᵀ with Σ brought close
// to 1 by Newton–Schulz iterations,
//
//   X ← a X + (b A + c A²) X,  where A = X Xᵀ.
//
// The step is scaled to the size of Adam's (Liu and others, arXiv 2502.16982), so one rate serves
// these matrices and the other blocks, which follow AdamW.
#pragma once

#include <pinnjet/optim/weight_decay.hpp>

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>

namespace pinnjet {

struct Muon {
  double rate = 1e-3;
  double momentum = 0.95;  ///< Nesterov's
  int iterations = 5;
  Index narrowest =
      8;  ///< a matrix with a shorter side, such as a first or last layer, follows AdamW
  double beta1 = 0.9;  ///< these three are AdamW's
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;
  Schedule schedule{};

  static constexpr const char* name = "Muon";

  template <ObjectiveFunction F>
  std::unique_ptr<Stepper> start(F& function) const;
};

namespace baselines::detail {

inline bool follows_muon(const Muon& settings, const ParameterBlock& block) {
  return block.shape.size() == 2 && std::min(block.rows(), block.columns()) >= settings.narrowest;
}

template <class Array>
class MuonRule {
 public:
  MuonRule(const Muon& settings, const ParameterBlock& block, const Array& x)
      : s_(settings), adam_(settings, block, x) {
    if (!follows_muon(settings, block)) return;
    const Index side = std::min(x.rows(), x.columns());
    work_.emplace(Work{x.zeros(), x.zeros(), {x.backend(), side, side}, {x.backend(), side, side}});
  }

  void update(Array& x, const Array& gradient, Index taken) {
    if (!work_) return adam_.update(x, gradient, taken);
    adam_.mean = s_.momentum * adam_.mean + (1 - s_.momentum) * gradient;
    work_->x = s_.momentum * adam_.mean + (1 - s_.momentum) * gradient;
    orthogonalise(*work_);
    const double scale = 0.2 * std::sqrt(static_cast<double>(std::max(x.rows(), x.columns())));
    adam_.move(x, scale * work_->x, taken);
  }

  void visit(const StateVisitor& visitor) {
    work_ ? adam_.mean.visit(visitor, "momentum") : adam_.visit(visitor);
  }

 private:
  struct Work {
    Array x, product, gram, polynomial;
  };

  /// A tall X takes the transposed formula, whose A is the smaller one.
  void orthogonalise(Work& w) const {
    constexpr double a = 3.4445, b = -4.7750, c = 2.0315;
    const bool wide = w.x.rows() <= w.x.columns();
    // By the mean magnitude first, so that no square leaves float's range.
    w.x *= 1 / std::max(abs(w.x).sum() / static_cast<double>(w.x.size()), 1e-30);
    w.x *= 1 / std::max(std::sqrt((w.x * w.x).sum()), 1.0);
    for (int k = 0; k < s_.iterations; ++k) {
      wide ? w.gram.set_product(w.x, w.x.transposed()) : w.gram.set_product(w.x.transposed(), w.x);
      w.polynomial.set_product(w.gram, w.gram);
      w.polynomial = b * w.gram + c * w.polynomial;
      wide ? w.product.set_product(w.polynomial, w.x) : w.product.set_product(w.x, w.polynomial);
      w.x = a * w.x + w.product;
    }
  }

  Muon s_;
  AdamWRule<Array> adam_;
  std::optional<Work> work_;
};

}  // namespace baselines::detail

template <ObjectiveFunction F>
std::unique_ptr<Stepper> Muon::start(F& function) const {
  checks::require_fraction("Muon: momentum", momentum);
  checks::require_at_least("Muon: iterations", iterations, 1);
  checks::require_at_least("Muon: narrowest", narrowest, 1);
  bool any = false;
  for (const ParameterBlock& block : function.blocks()) {
    any = any || (!block.frozen && baselines::detail::follows_muon(*this, block));
  }
  checks::require(any, "Muon: no matrix in training has both sides of at least ", narrowest,
                  ", so all would follow AdamW; lower `narrowest`, or use AdamW");
  return blockwise<baselines::detail::MuonRule>(*this, function);
}

}  // namespace pinnjet
