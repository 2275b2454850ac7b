// The user's terms with their own points. Those serve reports, callbacks and checkpoints, as they
// do for a network's loss. The solver places its own nodes.
#pragma once

#include <pinnjet/adaptive/space/components.hpp>
#include <pinnjet/pde/term_set.hpp>
#include <pinnjet/solve/options.hpp>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// A part of a mesh that has no law would be a hole that no flux enters.
PINNJET_COLD inline void require_every_part(const std::vector<Equations>& terms) {
  const auto outline_of = [](const Equations& term) {
    return region_of(term.spec.sampler).outline;
  };
  for (const Equations& term : terms) {
    if (term.spec.form == Form::residual || !outline_of(term)) continue;
    for (const geo::PartPoint& part : outline_of(term)->parts) {
      const auto covers = [&](const Equations& other) {
        return outline_of(other) && outline_of(other)->contains(part.x.data());
      };
      require(
          std::any_of(terms.begin(), terms.end(), covers), part.title,
          " has no material; give it a term, or leave it out by subtracting it from the shape of ",
          term.spec.who());
    }
  }
}

class AnswerTerms final : public TermSet {
 public:
  PINNJET_COLD AnswerTerms(std::vector<Equations> all, UnknownSet& unknowns,
                           const SolveOptions& options, const Workers& workers)
      : equations(std::move(all)), workers_(workers) {
    unknowns_ = &unknowns;
    for (const Equations& term : equations) {
      points_.emplace_back(term.spec, options.seed, false);
      terms_.push_back(
          {term.spec.name, 0, term.spec.weight,
           term.spec.reduction == Reduction::squares && term.spec.form == Form::residual});
    }
    require_every_part(equations);
  }

  std::vector<Equations> equations;
  const Slabs* answer = nullptr;

  const std::vector<TermPoints>& all_points() const { return points_; }

  /// Sets each term's loss, and returns the weighted sum.
  double evaluate() {
    double total = 0;
    for (int k = 0; k < sampled_terms(); ++k) {
      terms_[k].loss = own_loss(k);
      total += terms_[k].weight * terms_[k].loss;
    }
    return total;
  }

  Matrix residuals(int k, const Matrix& table) override { return residuals_of(*answer, k, table); }

  PINNJET_COLD Residuals frozen_residuals() override {
    return [this, kept = *answer](int k, const Matrix& table, Random* random) {
      if (random == nullptr) return residuals_of(kept, k, table);
      Slabs moved = kept;
      for (std::shared_ptr<const PiecewiseField>& slab : moved.all) {
        PiecewiseField copy = *slab;
        jitter(std::span(copy.weights), *random);
        slab = std::make_shared<const PiecewiseField>(std::move(copy));
      }
      if (moved.history) {
        History copy = *moved.history;
        for (History::Slab& slab : copy.slabs) jitter(std::span(slab.weights), *random);
        moved.history = std::make_shared<const History>(std::move(copy));
      }
      return residuals_of(moved, k, table);
    };
  }

 private:
  double own_loss(int k) {
    const TermPoints& own = points_[k];
    if (own.spec().form != Form::residual) return 0;  // a flux is not meant to vanish
    if (terms_[k].squared) return loss_on(k, own.points());
    const Vector rule = own.spec().sampler.quadrature(), losses = point_losses(k, own.points());
    return std::pow(
        own.scale(rule.size()) * dot(rule.data(), losses.data(), rule.size()) - own.spec().integral,
        2);
  }

  Matrix residuals_of(const Slabs& slabs, int k, const Matrix& table) const {
    const Equations& term = equations[k];
    if (term.spec.weight == 0) return Matrix::Zero(table.rows(), term.count);
    std::vector<Pair<double>> values;
    for (const Unknown& unknown : term.spec.unknowns)
      values.push_back(UnknownMap(unknown, 0)(slabs.thetas()[unknowns_->position(unknown.name)]));
    return boxes::residuals_of(slabs, term, points_[k].rows(), table, values, workers_);
  }

  const Workers& workers_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
