// A term's rows at some points, with their slopes in the outputs' partial derivatives.
#pragma once

#include <pinnjet/adaptive/problem/located_term.hpp>

#include <algorithm>
#include <array>
#include <functional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// The partial derivatives that Galerkin's method reads: the value, the gradient, then the rest.
inline constexpr std::array<Orders, 10> partials{{{0, 0, 0},
                                                  {1, 0, 0},
                                                  {0, 1, 0},
                                                  {0, 0, 1},
                                                  {2, 0, 0},
                                                  {0, 2, 0},
                                                  {0, 0, 2},
                                                  {1, 1, 0},
                                                  {1, 0, 1},
                                                  {0, 1, 1}}};
inline constexpr int first_partials = 4, all_partials = 10;

/// The first derivative in time comes after those, and then the second.
inline constexpr int rate_partial = all_partials, with_rates = all_partials + 2;

inline int partial_of(const Derivative& summand) {
  if (summand.in_time > 0) return rate_partial + summand.in_time - 1;
  return static_cast<int>(std::find(partials.begin(), partials.end(), summand.orders) -
                          partials.begin());
}

constexpr int second_partial(int a, int b) { return a == b ? 4 + a : 6 + a + b; }

inline int order_of(const LocatedTerm& term) {
  int order = 0;
  for (const std::vector<Derivative>& sum : term.derivatives) {
    for (const Derivative& summand : sum) order = std::max(order, total_of(summand.orders));
  }
  return order;
}

class TermSlopes {
 public:
  /// One partial of one output at all the points; null for zeros.
  using Jets = std::function<const double*(int output, int partial)>;

  /// If this is not zero, a slope in a derivative in time counts as so much of one in the value.
  double rate = 0;

  /// At `count` rows of a term's table, from `first` on. Returns whether all is finite.
  bool take(const LocatedTerm& term, const Matrix& table, Index first, Index count, int outputs,
            const Jets& jets) {
    count_ = count;
    outputs_ = outputs;
    const auto each_summand = [&](const auto& visit) {
      for (int input = 0; input < term.inputs(); ++input) {
        for (const Derivative& summand : term.derivatives[term.component_of(input)]) {
          factors_.assign(count, 1);
          for (const int axis : summand.normals) {
            for (Index p = 0; p < count; ++p)
              factors_[p] *= table(first + p, term.rows.first_normal() + axis);
          }
          visit(input, term.outputs[term.slot_of(input)] + summand.shift, partial_of(summand));
        }
      }
    };
    inputs_.assign(term.inputs() * count, 0);
    each_summand([&](int input, int output, int partial) {
      if (const double* const own = jets(output, partial))
        add_products(factors_.data(), own, &inputs_[input * count], count);
    });
    values_.assign(term.count * count + grain, 0);  // a row may be read in whole packs
    seeds_.resize(term.count * count * term.seeds());
    double record[record_size] = {};
    term.call({{table.data() + first, table.cols(), count, 1, table.rows()},
               term.rows,
               inputs_.data(),
               term.values.data(),
               values_.data(),
               seeds_.data(),
               record});
    require_good_reads(term, record);
    slopes_.assign(round_up(count, grain), 0);
    places_.assign(Index{term.count} * outputs * with_rates, 0);
    double squares = dot(values_, values_);
    each_summand([&](int input, int output, int partial) {
      if (partial == rate_partial && rate != 0) {
        for (double& factor : factors_) factor *= rate;
        partial = 0;
      }
      for (int row = 0; row < term.count; ++row) {
        const double* const own = &seeds_[(row * term.seeds() + input) * count];
        if (std::all_of(own, own + count, [](double slope) { return slope == 0; })) continue;
        squares += dot(own, own, count);
        Index& place = places_[(row * outputs + output) * with_rates + partial];
        if (place == 0) slopes_.resize((place = std::ssize(slopes_)) + round_up(count, grain));
        add_products(factors_.data(), own, &slopes_[place], count);
      }
    });
    return is_finite(squares);
  }

  const double* values(int row) const { return &values_[row * count_]; }
  bool has_slopes(int row, int output, int partial) const {
    return place(row, output, partial) > 0;
  }
  const double* slopes(int row, int output, int partial) const {
    return &slopes_[place(row, output, partial)];
  }

 private:
  Index place(int row, int output, int partial) const {
    return places_[(row * outputs_ + output) * with_rates + partial];
  }

  Index count_ = 0;
  int outputs_ = 0;
  Numbers inputs_, factors_, values_, seeds_;
  Numbers slopes_;             // zeros first, and then each array that is not zero
  std::vector<Index> places_;  // among those
};

/// A term's table at some places. `normals` may be empty for a volume.
inline Matrix table_at(const LocatedTerm& term, const std::vector<Place>& points,
                       const std::vector<Place>& normals = {}) {
  return term.tabulate({matrix_of(points, term.dimension()),
                        matrix_of(normals, std::min(term.rows.normals, term.dimension()))});
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
