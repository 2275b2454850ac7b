// Whether an output that a network cannot tell from zero ought to grow back.
//
// No change of the network follows a solution through a trough that is far below its own error, so
// the estimate of `solve` is blind there. While outputs are that small, their equations are
// linearised, averaged over space, and integrated for a change of the size of that error.
#pragma once

#include <pinnjet/pde/walls/slopes.hpp>
#include <pinnjet/solve/condition_review.hpp>

#include <algorithm>
#include <cmath>
#include <exception>
#include <numbers>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA {

class Regrowth {
 public:
  PINNJET_COLD Regrowth(const std::vector<Equations>& terms, const TermSet& loss)
      : terms_(terms), loss_(loss) {
    for (int k = 0; k < std::ssize(terms); ++k) {
      const TermSpec& spec = terms[k].spec;
      const geo::Region& region = region_of(spec.sampler);
      if (spec.is_observed || spec.weight == 0 || spec.reduction != Reduction::squares) continue;
      (region.outline && !region.is_boundary && spec.sampler.has_region() ? equations_
                                                                          : conditions_)
          .push_back(k);
    }
  }

  /// The most by which a relative `error` would grow, along any axis that has initial values.
  PINNJET_COLD double factor(const Predictor& predict, double error) const {
    double most = 1;
    try {
      for (int axis = 0; !equations_.empty() && axis < std::ssize(outline().min); ++axis) {
        if (has_conditions_at(axis, outline().min[axis]) &&
            !has_conditions_at(axis, outline().max[axis]))
          most = std::max(most, factor_along(axis, predict, error));
      }
    } catch (const std::exception&) {  // such as data that are known only at a term's own points
    }
    return most;
  }

 private:
  static constexpr Index instants = 256;
  static constexpr double unseen = 100;  // an output below this many errors may be anything

  const geo::Outline& outline() const {
    return *region_of(terms_[equations_[0]].spec.sampler).outline;
  }
  double width(int axis) const { return outline().max[axis] - outline().min[axis]; }

  /// With `of_values`, only those count that read no derivative.
  bool has_conditions_at(int axis, double place, bool of_values = false) const {
    return std::any_of(conditions_.begin(), conditions_.end(), [&](int k) {
      const Matrix& x = loss_.points(k).points().coordinates;
      const Index there = std::count(&x(0, axis), &x(0, axis) + x.rows(), place);
      const Index corners = x.cols() == 1 ? 0 : std::max<Index>(2, x.rows() / 8);  // of other walls
      return there > corners && (!of_values || terms_[k].components.size() == 1);
    });
  }

  /// What a derivative in space makes of the smoothest change that the walls allow.
  double on_lowest_mode(const Partial& partial, int time) const {
    double factor = partial.order == 0 ? 1 : 0;
    for (int a = 0; a < std::ssize(outline().min) && partial.order == 2; ++a) {
      const bool is_along =
          partial.is_sum() ? partial.sums(a) : partial.axes[0] == a && partial.axes[1] == a;
      const int held = static_cast<int>(has_conditions_at(a, outline().min[a], true)) +
                       static_cast<int>(has_conditions_at(a, outline().max[a], true));
      if (is_along && a != time) factor -= std::pow(held * std::numbers::pi / 2 / width(a), 2);
    }
    return factor;
  }

  /// Adds the rates of z′ = A z at one point, for each equation with one derivative in time.
  PINNJET_COLD void add_rates(const Points& at, const Matrix& values, int time, double share,
                              Matrix& rates) const {
    const Jets jets = [&](int output, const Partial& partial) {
      return partial.order == 0 ? values(output) : 0;
    };
    for (const int k : equations_) {
      const std::vector<LinearRows> rows = linear_rows(terms_[k], loss_, k, at, {jets});
      for (const LinearRow& row : rows[0]) {
        std::vector<int> in_time;
        for (int i = 0; i < terms_[k].inputs(); ++i) {
          const Partial& partial = row.partial(i);
          if (row.slopes[0][i] != 0 && !partial.is_sum() &&
              std::count(partial.axes, partial.axes + partial.order, time) > 0)
            in_time.push_back(i);
        }
        if (in_time.size() != 1 || row.partial(in_time[0]).order != 1) continue;
        for (int i = 0; i < terms_[k].inputs(); ++i) {
          rates(row.output(in_time[0]), row.output(i)) -=
              share * on_lowest_mode(row.partial(i), time) * row.slopes[0][i] /
              row.slopes[0][in_time[0]];
        }
      }
    }
  }

  PINNJET_COLD double factor_along(int time, const Predictor& predict, double error) const {
    const Index places = outline().min.size() == 1 ? 1 : 8;
    const double step = width(time) / instants;
    Random random;
    const Points across = terms_[equations_[0]].spec.sampler.fresh(random, places);
    std::vector<Index> rows(instants * places);
    for (Index i = 0; i < std::ssize(rows); ++i) rows[i] = i % places;
    Points at = across.select(rows);
    for (Index i = 0; i < at.size(); ++i) {
      const Index instant = i / places;
      at.coordinates(i, time) = outline().min[time] + (static_cast<double>(instant) + 0.5) * step;
    }
    const Points values(predict(at.coordinates));
    const Index outputs = values.dimension();
    const auto largest = [&](Index j, Index first, Index count) {
      double size = 0;
      for (Index i = first; i < first + count; ++i)
        size = std::max(size, std::abs(values.coordinates(i, j)));
      return size;
    };
    std::vector<double> peaks(outputs), change(outputs);  // the second is in units of the error
    for (Index j = 0; j < outputs; ++j) peaks[j] = largest(j, 0, at.size());
    double most = 1;
    for (Index first = 0; first < at.size() && most * error < 1; first += places) {
      for (Index j = 0; j < outputs; ++j) {
        const bool is_unseen = largest(j, first, places) < unseen * error * peaks[j];
        change[j] = is_unseen ? std::copysign(std::max(std::abs(change[j]), 1.0), change[j]) : 0;
      }
      if (std::count(change.begin(), change.end(), 0) == outputs) continue;
      Matrix rates = Matrix::Zero(outputs, outputs);
      for (Index i = first; i < first + places; ++i)
        add_rates(at.select({i}), values.select({i}).coordinates, time,
                  1 / static_cast<double>(places), rates);
      // Exponential Euler, since a decay may be far faster than a step.
      for (Index j = 0; j < outputs; ++j) {
        double source = 0;
        for (Index k = 0; k < outputs; ++k)
          source += k != j ? rates(j, k) * change[k] * peaks[k] / peaks[j] : 0;
        const double own = rates(j, j) * step, weight = own != 0 ? std::expm1(own) / own : 1;
        if (change[j] != 0) change[j] = std::exp(own) * change[j] + weight * step * source;
        if (is_finite(change[j])) most = std::max(most, std::abs(change[j]));
      }
    }
    return most;
  }

  const std::vector<Equations>& terms_;
  const TermSet& loss_;
  std::vector<int> equations_, conditions_;
};

/// Corrects a report whose error would grow to more than `alarm`, and returns its warning.
PINNJET_COLD inline std::string review_troughs(const std::vector<Equations>& terms,
                                               const TermSet& loss, const Predictor& predict,
                                               double alarm, Report& report) {
  constexpr double explained = 1e3;  // an output that is followed grows so much before it shows
  if (!(report.error < alarm)) return "";
  const double factor = Regrowth(terms, loss).factor(predict, report.error);
  if (factor < explained) return "";
  report.error = std::min(factor * report.error, 1.0);
  if (report.error < alarm) return "";
  if (report.reason == Stop::loss_reached) report.message += ", but the answer may be wrong";
  return "the answer may be wrong: an output falls below what a network can resolve, and the "
         "equations would make it grow back from there";
}

}  // namespace pinnjet::detail::inline PINNJET_ISA
