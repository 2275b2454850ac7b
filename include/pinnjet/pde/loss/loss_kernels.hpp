// The small kernels that turn residuals into a loss, and workers' sums into one.
#pragma once

#include <pinnjet/pde/residual.hpp>

#include <cmath>

namespace pinnjet::detail {

/// A tile's residuals, with what weighs them. Called, it gives one point's part of the term's sum.
template <class T>
struct PointLoss {
  Block<T> residuals;
  const T* weights;
  const double* equation_weights;
  const TermScalars* scalars;

  PINNJET_INLINE bool squares() const { return scalars->reduction == Reduction::squares; }

  /// The factor on a residual's square, or on a density, in the loss.
  PINNJET_INLINE double share(Index equation, Index point) const {
    return scalars->weight * scalars->scale * equation_weights[equation] * weights[point];
  }

  PINNJET_HD double operator()(Index point) const {
    double sum = 0;
    for (Index e = 0; e < residuals.rows; ++e) {
      const double r = *residuals.at(e, point);
      sum += equation_weights[e] * (squares() ? r * r : r);
    }
    return sum * weights[point];
  }
};

/// Leaves the slopes of the loss in the place of the residuals, and likewise their changes if those
/// lie `changes` further on. An integral's pull changes with its value.
template <class T>
struct SeedLoss {
  PointLoss<T> loss;
  Index changes = 0;
  double pull_change = 0;

  PINNJET_HD void operator()(Index point) const {
    for (Index e = 0; e < loss.residuals.rows; ++e) {
      T* const r = loss.residuals.at(e, point);
      const double share = loss.share(e, point);
      if (changes > 0) r[changes] = T(share * (loss.squares() ? 2 * r[changes] : pull_change));
      *r = T(share * (loss.squares() ? 2 * *r : loss.scalars->pull));
    }
  }
};

/// Sums the rows of `parts`, in order.
template <class T>
struct SumRows {
  Block<T> parts;
  T* total;

  template <class V>
  PINNJET_INLINE void run(Index /*row*/, Index i) const {
    V sum = load<V>(parts.at(0, i));
    for (Index row = 1; row < parts.rows; ++row) sum += load<V>(parts.at(row, i));
    store(total + i, sum);
  }

  PINNJET_HD void operator()(Index i) const { run<T>(0, i); }
};

/// S = 1/mean(exp a), whose slope in a_k is −S² exp(a_k)/n.
template <class T>
struct RecoverSlopes {
  const Index* offsets;
  Index count;
  const T* parameters;
  T* gradient;
  const TermScalars* scalars;
  double* record;

  PINNJET_HD void operator()(Index /*once*/) const {
    const auto n = static_cast<double>(count);
    double sum = 0;
    for (Index k = 0; k < count; ++k) sum += std::exp(double{parameters[offsets[k]]});
    record[record_sum] = n / sum;
    for (Index k = 0; k < count && gradient != nullptr; ++k) {
      const double slope = -n / (sum * sum) * std::exp(double{parameters[offsets[k]]});
      gradient[offsets[k]] += static_cast<T>(scalars->weight * slope);
    }
  }
};

/// From the terms' sums: losses[0] the total, losses[1 + k] each term, and each integral's pull.
struct Settle {
  const double* records;
  TermScalars* scalars;
  Index terms;
  double* losses;

  PINNJET_HD void operator()(Index /*once*/) const {
    double total = 0;
    for (Index k = 0; k < terms; ++k) {
      const double* record = records + k * record_size;
      double loss = record[record_sum] * scalars[k].scale;
      if (scalars[k].reduction == Reduction::integral) {
        const double excess = loss - scalars[k].integral;
        scalars[k].pull = 2 * excess;
        loss = excess * excess;
      }
      for (int fault = record_sum + 1; fault < record_size; ++fault) {
        if (record[fault] != 0) loss = NAN;
      }
      losses[1 + k] = loss;
      total += scalars[k].weight * loss;
    }
    losses[0] = total;
  }
};

}  // namespace pinnjet::detail
