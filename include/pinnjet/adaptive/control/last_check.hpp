// The last check of an answer: its residuals at the user's points and at fresh ones.
//
// It owes nothing to how the answer was found, so it also holds for a pass that gave up a
// refinement, ran out of time or came from a checkpoint.
#pragma once

#include <pinnjet/adaptive/fit/probes.hpp>
#include <pinnjet/adaptive/problem/switches.hpp>

#include <algorithm>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class LastCheck {
 public:
  /// `sizes` are those of the outputs' changes, as far as they are known.
  PINNJET_COLD LastCheck(const Structure& structure, const Slabs& answer, const Workers& workers,
                         const Start& start, const Numbers& sizes)
      : structure_(structure), answer_(answer), workers_(workers), scales_(sizes) {
    find_scales(start);
    for (const LocatedTerm& own : structure.terms) {
      if (!own.is_soft() && !own.is_integral()) add(own);
    }
  }

  const LocatedTerm* term = nullptr;  // that has the largest residual
  Bounds place;                       // and where

  /// The least relative error that such residuals allow.
  double error() const { return std::max(of_residual * std::sqrt(squares_), lost_in_bands_); }

 private:
  static constexpr double of_residual = 0.1;   // a rough one moves the solution less than a mode
  static constexpr double unseen_band = 0.03;  // of a cell: no wider than its nodes are apart

  void find_scales(const Start& start) {
    constexpr Index count = 256;
    for (const LocatedTerm& own : structure_.terms) {
      if (!own.is_equation()) continue;
      const Matrix values = answer_.at(own.last_probes(count));
      for (const int j : own.outputs)
        scales_[j] =
            std::max(scales_[j], std::sqrt(dot(&values(0, j), &values(0, j), count) / count));
    }
    for (int j = 0; j < structure_.outputs; ++j) {
      if (!(scales_[j] > threshold::zero_output * start.scales[j])) scales_[j] = start.scales[j];
    }
  }

  void add(const LocatedTerm& own) {
    const auto rows = answer_.sort_by_slab(places_of(own.probes.coordinates));
    for (std::size_t s = 0; s < rows.size(); ++s) {
      const PiecewiseField& slab = *answer_.all[s];
      if (own.is_equation() && structure_.dimension > 1) add_bands(own, slab);
      for (const Rows& group :
           residuals_at(structure_, slab, workers_, scales_, own, own.probes.select(rows[s])))
        add(group, slab.cells[group.cells[0]].tile.bounds);
    }
  }

  /// A point stands for no more than its cell, which beside a singular corner is next to nothing.
  void add(const Rows& group, const Bounds& cell) {
    const double share =
        std::min(1 / static_cast<double>(group.term->probes.size()),
                 cell.share_of(structure_.bounds) / static_cast<double>(group.size()));
    double squares = 0;
    for (Index i = 0; i < group.count(); ++i) {
      const double residual = group.residuals[i] * group.inverse_sizes[i];
      if (is_finite(residual)) squares += share * residual * residual;
    }
    squares_ += squares;
    if (squares <= largest_) return;
    largest_ = squares;
    term = group.term;
    place = cell;
  }

  /// A front of melting that passes between the nodes loses its latent heat. That is the residual
  /// within the band times the band's volume, against what the solution's size does beside it.
  void add_bands(const LocatedTerm& own, const PiecewiseField& slab) {
    for (std::size_t k = 0; k < slab.cells.size() && !structure_.switches.empty(); ++k) {
      const Bounds& frame = slab.cells[k].frame;
      if (own.is_polynomial || !slab.cells[k].is_live()) continue;
      double most = 0;
      for (const Band& band : bands_in(structure_, slab, own, frame)) {
        if (band.share > unseen_band) continue;
        const Points points(matrix_of({band.middle, frame.centre()}, structure_.dimension));
        for (const Rows& group : residuals_at(structure_, slab, workers_, scales_, own, points)) {
          for (int e = 0; e < own.count && group.size() == 2; ++e) {
            Numbers gains(2);
            for (int slot = 0; slot < own.slots; ++slot)
              group.add_squared_gains(e, slot, structure_.bounds, scales_[own.outputs[slot]],
                                      gains.data());
            const double lost = band.share * std::abs(group.residuals[2 * e]) / std::sqrt(gains[1]);
            if (is_finite(lost)) most = std::max(most, lost);
          }
        }
      }
      lost_in_bands_ += of_gain * frame.share_of(structure_.bounds) * most;
    }
  }

  static constexpr double of_gain = 10;  // a typical mode is that much steeper than the softest

  const Structure& structure_;
  const Slabs& answer_;
  const Workers& workers_;
  Numbers scales_;
  double squares_ = 0, largest_ = 0, lost_in_bands_ = 0;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
