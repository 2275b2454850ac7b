// The modes of elements at the points of their rules, kept for the many residuals of a march. Whole
// elements of one degree differ only by a scale, so they share their tables, which stay in cache.
#pragma once

#include <pinnjet/adaptive/galerkin/element.hpp>

#include <bitset>
#include <deque>
#include <map>
#include <tuple>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class ModeValues {
 public:
  using Wanted = std::bitset<all_partials>;

  struct Tables {
    const Element* element;
    const Rule* rule;
    Wanted wanted{};
    int tested = 0;                             // how many of the first partials
    std::array<Dense, all_partials> trials{};   // modes × points
    std::array<Dense, first_partials> tests{};  // points × modes, with the weights
  };

  /// One element on one rule.
  struct Placed {
    const Tables* tables = nullptr;
    std::array<double, all_partials> scales{};
    double measure = 1;

    Index points() const { return tables->rule->size(); }

    /// Adds a partial at all points, for each row of `coefficients`.
    void add_values(const Block<double>& coefficients, int partial, double* to,
                    Dense& scratch) const {
      const Dense& table = tables->trials[partial];
      scratch.reshape(coefficients.rows, points());
      multiply<double>({coefficients.data, coefficients.stride, table[0], table.stride(),
                        scratch[0], scratch.stride(), table.rows(), false},
                       coefficients.rows, points());
      for (Index r = 0; r < coefficients.rows; ++r)
        add_multiple(scales[partial], scratch[r], to + r * points(), points());
    }

    /// Adds factor · ∫ values · (a partial of each mode), for each row of `loads`.
    void add_loads(double factor, const double* values, int partial, const Block<double>& loads,
                   Dense& scratch) const {
      const Dense& table = tables->tests[partial];
      scratch.reshape(loads.rows, table.columns());
      multiply<double>({values, points(), table[0], table.stride(), scratch[0], scratch.stride(),
                        points(), false},
                       loads.rows, table.columns());
      for (Index r = 0; r < loads.rows; ++r)
        add_multiple(factor * measure * scales[partial], scratch[r], loads.at(r, 0),
                     round_up(table.columns(), lanes));
    }
  };

  /// The tables are not there before `fill`.
  Placed place(const Element& element, const Rule& rule, Wanted wanted, int tested) {
    Tables* own = nullptr;
    Tables*& tables = element.is_cut ? own : shared_[key_of(element, rule)];
    if (tables == nullptr) tables = &all_.emplace_back(Tables{&element, &rule});
    tables->wanted |= wanted;
    tables->tested = std::max(tables->tested, tested);
    Placed placed{tables, {}, rule.weights[0] / tables->rule->weights[0]};
    for (int t = 0; t < all_partials; ++t) {
      placed.scales[t] = 1;
      for (int a = 0; a < max_dimension && element.frame.width(a) > 0; ++a) {
        for (int k = 0; k < partials[t][a]; ++k)
          placed.scales[t] *= tables->element->frame.width(a) / element.frame.width(a);
      }
    }
    return placed;
  }

  void fill(const Workers& workers) {
    std::vector<ModeTables> rooms(workers.count());
    workers.share(std::ssize(all_), [&](int worker, Index k) { fill(all_[k], rooms[worker]); });
  }

 private:
  using Key = std::tuple<Orders, Index, Place>;

  /// Rules that differ all but surely differ in the moments of their points.
  static Key key_of(const Element& element, const Rule& rule) {
    constexpr double lattice = 1e9;
    Place moments{};
    for (int a = 0; a < max_dimension && element.frame.width(a) > 0; ++a) {
      for (Index p = 0; p < rule.size(); ++p) {
        const double xi = element.frame.xi(a, rule.points[p][a]);
        moments[a] += xi * (xi + pi<>)*static_cast<double>(p + 1);
      }
      moments[a] =
          std::round(lattice * moments[a] / static_cast<double>(rule.size() * rule.size()));
    }
    return {element.set->degrees, rule.size(), moments};
  }

  static void fill(Tables& tables, ModeTables& room) {
    const Index modes = tables.element->set->size(), points = tables.rule->size();
    for (Index first = 0; first < points; first += ModeTables::batch) {
      room.reset(*tables.element, *tables.rule, first);
      for (int t = 0; t < all_partials; ++t) {
        if (first == 0 && tables.wanted[t]) tables.trials[t].reset(modes, points);
        if (first == 0 && t < tables.tested) tables.tests[t].reset(points, modes);
        for (Index m = 0; m < modes && (tables.wanted[t] || t < tables.tested); ++m) {
          const double* const values = room.modes(t)[m];
          if (tables.wanted[t]) std::copy_n(values, room.count, tables.trials[t][m] + first);
          for (Index p = 0; p < room.count && t < tables.tested; ++p)
            tables.tests[t][first + p][m] = room.weights[p] * values[p];
        }
      }
    }
  }

  std::deque<Tables> all_;
  std::map<Key, Tables*> shared_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
