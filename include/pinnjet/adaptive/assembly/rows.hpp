// The rows of one group of points: a term's residuals there, linearised and equilibrated.
//
// Each row is divided by what its operator does to a typical mode of its cell, in the size of each
// output. A residual is then a relative change of the solution, whatever its units, and no term
// needs a weight.
#pragma once

#include <pinnjet/adaptive/assembly/collocation.hpp>
#include <pinnjet/adaptive/assembly/moments.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// The size of a derivative of a typical mode of size 1.
inline double gain(const Bounds& frame, const Orders& orders) {
  double product = 1;
  for (int a = 0; a < max_dimension; ++a) {
    for (int n = 0; n < orders[a]; ++n) product *= threshold::typical_radians / frame.width(a);
  }
  return product;
}

/// Arrays over rows go by equation, with the points fastest. `Equations` in pde/equations.hpp says
/// what slots, inputs and seeds are.
class Rows : public Group {
 public:
  Rows(Group group, const PiecewiseField& field) : Group(std::move(group)), field_(&field) {
    for (int slot = 0; slot < term->slots; ++slot) {
      const int cell = cells[slot];
      if (std::find(chain.begin(), chain.end(), cell) == chain.end()) chain.push_back(cell);
    }
  }

  std::vector<int> chain;  // the cells that it reads, each once
  Numbers residuals;       // in the user's units
  Numbers inverse_sizes;   // which put them in units of the solution
  Numbers factors;         // the same, times the weight in the sum of squares
  Numbers origin;          // taken from the residuals, to make a milder problem

  /// Added to the residuals: for each equation, a number at each point, and then for each slot a
  /// slope in how far its value is from `values`. See projection.hpp.
  struct Correction {
    Numbers values, terms;
  } correction;

  std::vector<Numbers> moments;  // each makes one more row of each equation, after all the others

  Index count() const { return term->count * size(); }
  Index count_with_moments() const { return count() + term->count * std::ssize(moments); }

  /// Fills in the rows of the moments, from those before them.
  void append_moments(double* r) const {
    double* next = r + count();
    for (int e = 0; e < term->count; ++e) {
      for (const Numbers& moment : moments) *next++ = dot(moment.data(), r + e * size(), size());
    }
  }
  const Nodes& nodes(int slot) const { return nodes_[side_of_[slot]]; }

  /// Tabulates the modes. This is apart from the constructor so that it can run on any thread.
  void prepare() {
    for (int slot = 0; slot < term->slots; ++slot) {
      const int member = term->member(slot);
      if (slot == 0 || cells[slot] != cells[slot - 1] || member != term->member(slot - 1)) {
        const Bounds frame = field_->cells[cells[slot]].frame.shifted(-member, term->shift);
        nodes_.push_back(grid ? Nodes(basis(), frame, *grid, term->orders)
                              : Nodes(basis(), frame, points, term->orders));
      }
      side_of_.push_back(static_cast<int>(nodes_.size()) - 1);
    }
    residuals.resize(count());
    slopes_.resize(count() * term->seeds());
    active_.resize(static_cast<std::size_t>(term->count) * term->seeds());
  }

  /// The residuals and their slopes at the weights `x`. Returns whether all are finite.
  bool linearise(const Numbers& x, const std::vector<UnknownMap>& maps) {
    Numbers inputs(term->inputs() * size());
    gather(x, inputs, false);
    const auto unknowns = term->unknowns_at(maps, x.data() + field_->starts.back());
    double record[record_size] = {};
    term->call({{column(0), table->cols(), size(), 1, table->rows()},
                term->rows,
                inputs.data(),
                unknowns.data(),
                residuals.data(),
                slopes_.data(),
                record});
    require_good_reads(*term, record);
    correct(inputs);
    add_multiple(-1, origin.data(), residuals.data(), std::ssize(origin));
    double sum = dot(residuals, residuals);
    for (std::size_t i = 0; i < active_.size(); ++i) {
      const double squares = dot(&slopes_[i * size()], &slopes_[i * size()], size());
      active_[i] = static_cast<char>(squares != 0);
      sum += squares;
    }
    return is_finite(sum);
  }

  /// The mean of each of the residual's inputs, at the weights `x`.
  Numbers mean_inputs(const Numbers& x) const {
    Numbers inputs(term->inputs() * size()), means(term->inputs());
    gather(x, inputs, false);
    const double whole = std::accumulate(measures.begin(), measures.end(), 0.0);
    for (int i = 0; i < term->inputs(); ++i)
      means[i] = dot(measures.data(), &inputs[i * size()], size()) / whole;
    return means;
  }

  /// Adds to `squares`, for each point, the square of what one slot's typical mode in `frame` does
  /// to an equation, times `scale`².
  void add_squared_gains(int e, int slot, const Bounds& frame, double scale,
                         double* squares) const {
    for_each_derivative(slot, [&](int input, const Derivative& derivative) {
      if (!is_active(e, input)) return;
      const double factor = scale * gain(frame, derivative.orders);
      const double* const slope = slopes(e, input);
      for (Index p = 0; p < size(); ++p) {
        const double term_size = factor * slope[p] * along_normal(derivative, p);
        squares[p] += term_size * term_size;
      }
    });
  }

  /// `scales` are the outputs' sizes, and `weight` is that of the group in the sum of squares.
  void equilibrate(const Numbers& scales, double weight) {
    inverse_sizes.assign(count(), 0);
    factors.resize(count());
    const double* const point_weights = column(term->rows.weight());
    for (int e = 0; e < term->count; ++e) {
      double* const sizes = &inverse_sizes[e * size()];
      for (int slot = 0; slot < term->slots; ++slot) {
        add_squared_gains(e, slot, field_->cells[cells[slot]].frame, scales[term->outputs[slot]],
                          sizes);
      }
      // Where an operator vanishes at a point, its neighbours say how large it is.
      constexpr double of_mean = 1e-6;
      const double floor =
          of_mean * std::accumulate(sizes, sizes + size(), 0.0) / static_cast<double>(size());
      for (Index p = 0, row = e * size(); p < size(); ++p, ++row) {
        const double own = floor > 0 ? std::sqrt(sizes[p] + floor) : std::abs(residuals[row]);
        const double given = term->weight(e) * point_weights[p];
        sizes[p] = own > 0 && given > 0 ? 1 / own : 0;
        factors[row] =
            term->is_integral() ? given * measures[p] : weight * std::sqrt(measures[p]) * sizes[p];
      }
    }
  }

  /// out = J v.
  void apply(const Numbers& v, double* out) const {
    Numbers inputs(term->inputs() * size()), sums(count());
    gather(v, inputs, true);
    for (int e = 0; e < term->count; ++e) {
      for (int seed = 0; seed < term->seeds(); ++seed) {
        if (!is_active(e, seed)) continue;
        if (seed < term->inputs()) {
          add_products(slopes(e, seed), &inputs[seed * size()], &sums[e * size()], size());
        } else {
          const double change = v[field_->starts.back() + term->unknowns[seed - term->inputs()]];
          add_multiple(change, slopes(e, seed), &sums[e * size()], size());
        }
      }
    }
    std::fill_n(out, count(), 0.0);
    add_products(factors.data(), sums.data(), out, count());
  }

  /// Adds the part of Jᵀ r in one cell to `out`. The first cell adds that in the unknowns too.
  void add_transposed(int cell, const double* r, Numbers& out, double* unknowns) const {
    Numbers pulls(count()), sum(r, r + count());
    const double* next = r + count();
    for (int e = 0; e < term->count; ++e) {
      for (const Numbers& moment : moments)
        add_multiple(*next++, moment.data(), &sum[e * size()], size());
    }
    add_products(factors.data(), sum.data(), pulls.data(), count());
    sum.resize(size());
    Lines lines;
    for (int slot = 0; slot < term->slots; ++slot) {
      if (cells[slot] != cell) continue;
      basis().clear(lines);
      for_each_derivative(slot, [&](int input, const Derivative& derivative) {
        if (!is_read(input)) return;
        std::fill(sum.begin(), sum.end(), 0.0);
        for (int e = 0; e < term->count; ++e) {
          if (is_active(e, input))
            add_products(slopes(e, input), &pulls[e * size()], sum.data(), size());
        }
        turn(derivative, sum);
        nodes(slot).add_transposed(sum.data(), derivative.orders, lines);
      });
      basis().add_packed(lines, &out[offset(slot)]);
    }
    for (int k = 0; cell == chain[0] && k < std::ssize(term->unknowns); ++k) {
      for (int e = 0; e < term->count; ++e) {
        unknowns[term->unknowns[k]] +=
            dot(slopes(e, term->inputs() + k), &pulls[e * size()], size());
      }
    }
  }

  /// The columns of a cell, counted from its first, that an equation's rows reach.
  std::pair<Index, Index> reach(int cell, int e) const {
    std::pair<Index, Index> range{field_->starts[cell + 1] - field_->starts[cell], 0};
    for (int input = 0; input < term->inputs(); ++input) {
      if (cells[term->slot_of(input)] != cell || !is_active(e, input)) continue;
      const Index at = offset(term->slot_of(input)) - field_->starts[cell];
      range = {std::min(range.first, at), std::max(range.second, at + basis().size)};
    }
    return range.first < range.second ? range : std::pair<Index, Index>{0, 0};
  }

  /// Writes those columns of the rows of one equation, from the point `first` on, times `factor`.
  /// Each row needs room for `max_modes` numbers more.
  void write(int cell, int e, Index first, double factor, const Block<double>& out) const {
    struct Summand {
      int slot;
      const Derivative* derivative;
      const double* slopes;
      double scale;
    };
    const Index begin = field_->starts[cell] + reach(cell, e).first;
    Lines lines;
    for (Index column = 0; column < out.points; column += basis().size) {
      std::vector<Summand> summands;
      for (int slot = 0; slot < term->slots; ++slot) {
        if (cells[slot] != cell || offset(slot) != begin + column) continue;
        for_each_derivative(slot, [&](int input, const Derivative& derivative) {
          if (!is_active(e, input)) return;
          summands.push_back({slot, &derivative, slopes(e, input),
                              factor * nodes(slot).stretch(derivative.orders)});
        });
      }
      for (Index p = first; p < first + out.rows; ++p) {
        basis().clear(lines);
        for (const Summand& s : summands) {
          const double weight = s.scale * factors[e * size() + p] * s.slopes[p];
          nodes(s.slot).add_row(p, weight * along_normal(*s.derivative, p), s.derivative->orders,
                                lines);
        }
        basis().pack(lines, out.at(p - first, column));
      }
    }
  }

  /// The same rows in the columns of all `total` unknowns; empty if the term has none.
  Numbers unknown_columns(int e, Index first, Index rows, double factor, Index total) const {
    Numbers out(term->unknowns.empty() ? 0 : rows * total);
    for (int k = 0; k < std::ssize(term->unknowns); ++k) {
      for (Index p = first; p < first + rows; ++p) {
        out[(p - first) * total + term->unknowns[k]] +=
            factor * factors[e * size() + p] * slopes(e, term->inputs() + k)[p];
      }
    }
    return out;
  }

  bool is_active(int e, int seed) const { return active_[e * term->seeds() + seed] != 0; }
  const double* slopes(int e, int seed) const {
    return &slopes_[(e * term->seeds() + seed) * size()];
  }
  Index offset(int slot) const { return field_->cells[cells[slot]].offsets[term->outputs[slot]]; }

 private:
  const Basis& basis() const { return *field_->basis; }

  void correct(const Numbers& inputs) {
    const double* next = correction.terms.data();
    for (int e = 0; e < term->count && !correction.terms.empty(); ++e) {
      double* const r = &residuals[e * size()];
      add_multiple(1, std::exchange(next, next + size()), r, size());
      for (int slot = 0; slot < term->slots; ++slot, next += size()) {
        const Index input = slot * std::ssize(term->components);
        add_multiple(1, next, &slopes_[(e * term->seeds() + input) * size()], size());
        for (Index p = 0; p < size(); ++p)
          r[p] += next[p] * (inputs[input * size() + p] - correction.values[slot]);
      }
    }
  }

  bool is_read(int input) const {
    for (int e = 0; e < term->count; ++e) {
      if (is_active(e, input)) return true;
    }
    return false;
  }

  template <std::invocable<int, const Derivative&> Visit>
  void for_each_derivative(int slot, Visit visit) const {
    const int components = static_cast<int>(term->components.size());
    for (int c = 0; c < components; ++c) {
      for (const Derivative& derivative : term->derivatives[c]) {
        visit(slot * components + c, derivative);
      }
    }
  }

  double along_normal(const Derivative& derivative, Index p) const {
    double product = 1;
    for (const int axis : derivative.normals) product *= normals[p][axis];
    return product;
  }

  /// Multiplies by the components of the normal that go with a derivative.
  void turn(const Derivative& derivative, Numbers& values) const {
    if (derivative.normals.empty()) return;
    for (Index p = 0; p < size(); ++p) values[p] *= along_normal(derivative, p);
  }

  /// Adds up the components of the jets of `x`; only those with a slope, if asked.
  void gather(const Numbers& x, Numbers& inputs, bool only_read) const {
    Numbers values(size());
    Lines lines;
    for (int slot = 0; slot < term->slots; ++slot) {
      basis().unpack(&x[offset(slot)], lines);
      for_each_derivative(slot, [&](int input, const Derivative& derivative) {
        if (only_read && !is_read(input)) return;
        nodes(slot).evaluate(lines, derivative.orders, values.data());
        turn(derivative, values);
        add_multiple(1, values.data(), &inputs[input * size()], size());
      });
    }
  }

  const PiecewiseField* field_;
  std::vector<Nodes> nodes_;
  std::vector<int> side_of_;
  Numbers slopes_;
  std::vector<char> active_;  // for each equation and seed, whether any slope is not zero
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
