// How much readings and priors count beside the equations.
//
// Among themselves they count as in a likelihood: a reading by its noise. All together they count
// `data_weight` times as much as the equations, which are held ever more exactly as that goes to
// zero.
#pragma once

#include <pinnjet/adaptive/assembly/rows.hpp>

#include <span>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

struct Regularisation {
  double data_weight = 1e3;
  double smoothing = 1;  // the weight of the priors beside all readings
  Numbers sizes{};       // of each output, as the priors measure it
  Numbers noise{};       // estimated, for each equation of each term; 0 before it is

  /// Whether the readings fix whole functions, as where a field is unknown or conditions are
  /// lacking. Few cells then smooth the answer, and finer ones let more noise through.
  bool is_open = false;

  /// The standard deviation of one row of readings. Without any knowledge it is the solution's
  /// size.
  double sigma(const Rows& rows, int e, Index p) const {
    const Matrix& given = rows.term->spec.noise;
    if (given.size() > 0) return given(rows.sources[p], given.cols() > 1 ? e : 0);
    const double estimate = noise[rows.term->first_equation + e];
    return estimate > 0 ? estimate : 1 / rows.inverse_sizes[e * rows.size() + p];
  }

  /// Sets the factors of those rows, where `total` is the root of the equations' squared weights.
  /// Returns the size of a weighted residual that is one standard deviation.
  double weigh(std::span<Rows> groups, const PiecewiseField& field, double total) const {
    double squares = 0;
    for (Rows& rows : groups) {
      for (Index i = 0; rows.term->kind == LocatedTerm::readings && i < rows.count(); ++i) {
        const bool counts = rows.inverse_sizes[i] > 0;
        rows.factors[i] =
            counts ? 1 / sigma(rows, static_cast<int>(i / rows.size()), i % rows.size()) : 0;
        if (counts) squares += std::pow(rows.factors[i] / rows.inverse_sizes[i], 2);
      }
    }
    const double deviation = squares > 0 ? data_weight * total / std::sqrt(squares) : 0;
    for (Rows& rows : groups) {
      for (Index i = 0; rows.term->kind == LocatedTerm::readings && i < rows.count(); ++i)
        rows.factors[i] *= deviation;
      if (rows.term->kind != LocatedTerm::prior) continue;
      const double share = field.cells[rows.cells[0]].frame.share_of(field.bounds());
      // It is relative to what a typical mode of the whole domain makes of the prior.
      const double weight = smoothing * data_weight * total / sizes[rows.term->outputs[0]] /
                            std::pow(threshold::typical_radians, prior_order);
      for (Index i = 0; i < rows.count(); ++i) {
        rows.factors[i] = weight * std::sqrt(share * rows.measures[i % rows.size()]);
      }
    }
    return deviation;
  }
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
