// Norms of a piecewise field, and the size at which each output matters to the equations.
#pragma once

#include <pinnjet/adaptive/assembly/rows.hpp>

#include <span>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// Calls `visit(rows, slot, values)` with the function `v` at the nodes of each equation.
inline void for_each_value(const PiecewiseField& field, std::span<const Rows> groups,
                           const Numbers& v,
                           const std::function<void(const Rows&, int, Numbers&)>& visit) {
  Lines lines;
  Numbers values;
  for (const Rows& rows : groups) {
    const LocatedTerm& term = *rows.term;
    for (int slot = 0; term.is_equation() && slot < term.slots_of_member(); ++slot) {
      values.resize(rows.size());
      field.basis->unpack(&v[rows.offset(slot)], lines);
      rows.nodes(slot).evaluate(lines, {}, values.data());
      visit(rows, slot, values);
    }
  }
}

/// The mass matrix times `v`. `weight(rows, slot)` is the factor on one cell and output.
inline Numbers mass_times(const PiecewiseField& field, std::span<const Rows> groups,
                          const Numbers& v, const std::function<double(const Rows&, int)>& weight) {
  Numbers load(v.size());
  Lines lines;
  for_each_value(field, groups, v, [&](const Rows& rows, int slot, Numbers& values) {
    const double factor = weight(rows, slot);
    for (Index p = 0; p < rows.size(); ++p) values[p] *= factor * rows.measures[p];
    field.basis->clear(lines);
    rows.nodes(slot).add_transposed(values.data(), {}, lines);
    field.basis->add_packed(lines, &load[rows.offset(slot)]);
  });
  return load;
}

/// For each output, the integrals of a function, its square and 1, over the volume
/// of `whole`.
struct Norms {
  Numbers sums, squares, volumes;

  explicit Norms(int outputs) : sums(outputs), squares(outputs), volumes(outputs) {}

  /// Of the function with the weights `v`. Without a `whole`, every cell counts alike.
  Norms(const PiecewiseField& field, std::span<const Rows> groups, const Numbers& v,
        const Bounds* whole)
      : Norms(field.outputs()) {
    for_each_value(field, groups, v, [&](const Rows& rows, int slot, Numbers& values) {
      const double share = whole ? field.cells[rows.cells[slot]].frame.share_of(*whole) : 1;
      double sum = 0, volume = 0;
      for (Index p = 0; p < rows.size(); ++p) {
        sum += rows.measures[p] * values[p] * values[p];
        volume += rows.measures[p];
      }
      sums[rows.term->outputs[slot]] += share * dot(rows.measures, values);
      squares[rows.term->outputs[slot]] += share * sum;
      volumes[rows.term->outputs[slot]] += share * volume;
    });
  }

  void operator+=(const Norms& other) {
    add_multiple(1, other.sums.data(), sums.data(), std::ssize(sums));
    add_multiple(1, other.squares.data(), squares.data(), std::ssize(squares));
    add_multiple(1, other.volumes.data(), volumes.data(), std::ssize(volumes));
  }

  double rms(int output) const {
    return volumes[output] > 0 ? std::sqrt(squares[output] / volumes[output]) : 0;
  }

  /// An output's standard deviation. An offset, such as the air's pressure, drives nothing.
  double variation(int output) const {
    constexpr double flattest = 1e-12;  // of the mean square: less is lost in the difference
    const double size = rms(output), mean = size > 0 ? sums[output] / volumes[output] : 0;
    return std::sqrt(std::max(size * size - mean * mean, flattest * size * size));
  }

  /// The largest of the outputs, each in its own size.
  double relative_to(const Numbers& scales) const {
    double largest = 0;
    for (int j = 0; j < std::ssize(scales); ++j) largest = std::max(largest, rms(j) / scales[j]);
    return largest;
  }
};

/// A dimensional analysis of the equations. For each one it holds the size of its residual, and of
/// what an output of size 1 that varies over the whole mesh would add to that.
class Balances {
 public:
  Balances(const PiecewiseField& field, std::span<const Rows> groups) : outputs_(field.outputs()) {
    Numbers squares;
    for (const Rows& rows : groups) {
      const LocatedTerm& term = *rows.term;
      if (term.is_integral() || term.kind == LocatedTerm::prior) continue;
      if (all_.empty() || all_.back().term != &term) {
        all_.resize(all_.size() + term.count, {&term, 0, Numbers(outputs_), 0});
      }
      const double share = field.cells[rows.cells[0]].frame.share_of(field.bounds());
      for (int e = 0; e < term.count; ++e) {
        Balance& balance = all_[all_.size() - term.count + e];
        for (int slot = 0; slot < term.slots; ++slot) {
          squares.assign(rows.size(), 0);
          rows.add_squared_gains(e, slot, field.bounds(), 1, squares.data());
          balance.gains[term.outputs[slot]] += share * dot(squares, rows.measures);
        }
        squares.assign(rows.size(), 0);
        const double* const r = &rows.residuals[e * rows.size()];
        add_products(r, r, squares.data(), rows.size());
        balance.residual += share * dot(squares, rows.measures);
        balance.defect += share * std::abs(mean_residual(rows, e));
      }
    }
  }

  /// The size of an output that would meet the conditions; 0 if they ask for nothing.
  double asked(int output) const {
    double largest = 0;
    for (const Balance& balance : all_) {
      const double size = std::sqrt(balance.residual / balance.gains[output]);
      if (!balance.term->is_equation() && is_finite(size)) largest = std::max(largest, size);
    }
    return largest;
  }

  /// The least size at which an output matters to some equation, beside the other outputs of the
  /// given sizes; 0 if there is nothing to compare it with. Before any fit the residual is the
  /// source, and counts too. After one it would make a bad fit's own scale, and hide itself.
  double natural(int output, const Numbers& sizes, bool with_residual = false) const {
    double least = infinity;
    for (const Balance& balance : all_) {
      double others = with_residual ? balance.residual : 0;
      for (int j = 0; j < outputs_; ++j) {
        if (j != output) others += balance.gains[j] * sizes[j] * sizes[j];
      }
      const double size = std::sqrt(others / balance.gains[output]);
      if (balance.term->is_equation() && is_finite(size) && size > 0) least = std::min(least, size);
    }
    return least < infinity ? least : 0;
  }

  /// What the equations fail to conserve, as a relative change of the solution. Where there is no
  /// solution, a fit hides a point source in cells so small that their residuals seem slight.
  double defect(const Numbers& sizes) const {
    double largest = 0;
    for (const Balance& balance : all_) {
      double gain = 0;
      for (int j = 0; j < outputs_; ++j) gain += balance.gains[j] * sizes[j] * sizes[j];
      if (balance.term->is_equation() && gain > 0)
        largest = std::max(largest, balance.defect / std::sqrt(gain));
    }
    return largest;
  }

 private:
  struct Balance {
    const LocatedTerm* term;
    double residual;  // in squares,
    Numbers gains;    // as these are
    double defect;
  };

  /// The moment that the fit weighs most, in the user's units; 0 before any fit.
  static double mean_residual(const Rows& rows, int e) {
    if (rows.inverse_sizes.empty()) return 0;
    double mean = 0, inverse_size = 0, measure = 0;
    for (Index p = 0, row = e * rows.size(); p < rows.size(); ++p, ++row) {
      mean += rows.measures[p] * rows.inverse_sizes[row] * rows.residuals[row];
      inverse_size += rows.measures[p] * rows.inverse_sizes[row];
      measure += rows.measures[p];
    }
    return inverse_size > 0 ? mean * measure / inverse_size : 0;
  }

  int outputs_;
  std::vector<Balance> all_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
