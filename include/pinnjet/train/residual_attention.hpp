// Residual-based attention (Anagnostopoulos, Toscano, Stergiopulos and Karniadakis, arXiv
// 2307.00379). Each point's residual r is multiplied by a λ that grows while r stays large:
//
//   λ ← decay · λ + rate · |r| / max |r|.
#pragma once

#include <pinnjet/train/weighting.hpp>

#include <algorithm>
#include <cmath>

namespace pinnjet {

/// For `weigh_points`. The factor on a point's loss is λ², so the factors are its whole state.
struct ResidualAttention {
  double decay = 0.999;
  double rate = 0.01;  ///< λ tends to at most rate / (1 − decay)
  double initial = 1;  ///< λ of a new point

  void validate() const {
    checks::require_fraction("ResidualAttention: decay", decay);
    checks::require_positive("ResidualAttention: rate", rate);
    checks::require_non_negative("ResidualAttention: initial", initial);
  }

  void update(const PointLosses& at, Vector& factors) const {
    const double largest = *std::max_element(at.losses.begin(), at.losses.end());
    for (Index i = 0; i < factors.size(); ++i) {
      const double share = largest > 0 ? std::sqrt(at.losses[i] / largest) : 0;
      const double lambda = decay * (at.is_new ? initial : std::sqrt(factors[i])) + rate * share;
      factors[i] = lambda * lambda;
    }
  }
};

}  // namespace pinnjet
