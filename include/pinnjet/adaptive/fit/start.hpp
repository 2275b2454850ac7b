// The first guess: a constant for each output near its boundary values, and each output's size.
#pragma once

#include <pinnjet/adaptive/assembly/sizes.hpp>
#include <pinnjet/adaptive/space/transfer.hpp>

#include <numeric>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// The rows of some groups, ready to be linearised.
inline std::vector<Rows> rows_of(Collocation& collocation, const PiecewiseField& field,
                                 const Workers& workers) {
  std::vector<Rows> all;
  for (Group& group : collocation.groups) all.emplace_back(std::move(group), field);
  workers.share(
      std::ssize(all), [&](int, Index g) { all[g].prepare(); }, field.dimension() > 1);
  return all;
}

struct Start {
  Numbers constants, scales;
  const LocatedTerm* not_finite = nullptr;  // a term that no constant suits
};

/// One step of Newton's method for each constant alone, on the rows that ask for values. Those that
/// ask for derivatives too count only where there are no others.
PINNJET_COLD inline void meet_conditions(const std::vector<Rows>& groups, Numbers& constants) {
  constexpr double last_resort = 1e-9;
  Numbers steps(constants.size()), weights(constants.size());
  for (const Rows& rows : groups) {
    const LocatedTerm& term = *rows.term;
    if (term.is_paired() || term.is_integral()) continue;
    const int components = static_cast<int>(term.components.size());
    for (int e = 0; e < term.count; ++e) {
      int values = 0, derivatives = 0;
      for (int input = 0; input < term.inputs(); ++input) {
        (input % components == 0 ? values : derivatives) += rows.is_active(e, input) ? 1 : 0;
      }
      if (term.is_equation() && term.orders != Orders{}) continue;
      for (int slot = 0; slot < term.slots; ++slot) {
        for (Index p = 0; p < rows.size(); ++p) {
          const double step =
              -rows.residuals[e * rows.size() + p] / rows.slopes(e, slot * components)[p];
          if (!is_finite(step)) continue;
          const double weight =
              rows.measures[p] * (derivatives > 0 || term.is_equation() ? last_resort : 1);
          steps[term.outputs[slot]] += weight * step / values;
          weights[term.outputs[slot]] += weight;
        }
      }
    }
  }
  for (std::size_t j = 0; j < constants.size(); ++j) {
    if (weights[j] > 0) constants[j] += steps[j] / weights[j];
  }
}

/// Looks at every term's probes, so that a narrow source has its say. `field` covers the whole
/// domain, and is left at the constants.
PINNJET_COLD inline Start find_start(const Structure& structure, PiecewiseField& field,
                                     const Workers& workers) {
  constexpr int most_points = 3000, newton_steps = 4;  // a first guess need only be rough
  constexpr double zero = 1e-100, rounding = 1e-9, flattest = 1e-6;  // the last two of a constant
  Collocation collocation(structure, field);
  for (const LocatedTerm& term : structure.terms) {
    if (term.kind == LocatedTerm::prior) continue;
    std::vector<Index> rows(term.probes.size());
    std::iota(rows.begin(), rows.end(), 0);
    if (std::ssize(rows) > most_points) rows.erase(rows.begin(), rows.end() - most_points);
    collocation.scatter(term, term.probes.select(rows));
  }
  std::vector<Rows> groups = rows_of(collocation, field, workers);
  Start start{Numbers(structure.outputs), Numbers(structure.outputs)};
  const auto linearise = [&](bool all) {
    set_constant(field, workers, start.constants);
    start.not_finite = nullptr;
    for (Rows& rows : groups) {
      if (!all && rows.term->is_equation() && rows.term->orders != Orders{}) continue;
      if (!rows.linearise(field.weights, structure.maps)) start.not_finite = rows.term;
    }
  };
  for (int round = 0; round < (structure.is_linear ? 1 : newton_steps); ++round) {
    linearise(false);
    meet_conditions(groups, start.constants);
  }
  linearise(true);
  if (start.not_finite != nullptr) {  // such as the root or the logarithm of zero
    for (double& constant : start.constants) constant = std::abs(constant) > zero ? constant : 1;
    linearise(true);
  }

  const Balances balances(field, groups);
  for (int j = 0; j < structure.outputs; ++j) {
    const double asked = balances.asked(j);
    // A formula that vanishes on a curved wall asks only for its rounding.
    const double driven = balances.natural(j, Numbers(structure.outputs), true);
    start.scales[j] =
        asked > std::max(rounding * std::abs(start.constants[j]), threshold::last_digit * driven)
            ? asked
            : 0;
  }
  const Numbers asked = start.scales;
  for (int round = 0; round < structure.outputs; ++round) {  // one output may drive the next
    for (int j = 0; j < structure.outputs; ++j) {
      if (asked[j] == 0)
        start.scales[j] = std::max(start.scales[j], balances.natural(j, start.scales, true));
    }
  }
  for (int j = 0; j < structure.outputs; ++j) {
    const double level = std::abs(start.constants[j]);
    start.scales[j] = start.scales[j] > 0 ? std::max(start.scales[j], flattest * level)
                      : level > 0         ? level
                                          : 1;
  }
  return start;
}

/// A condition such as ∫ψ² = 1 has no slope at zero. This adds a lopsided bump, which has a part in
/// every eigenfunction.
PINNJET_COLD inline void add_bump(PiecewiseField& field, const Workers& workers,
                                  const Start& start) {
  project(field, workers, [&](const Cell&, const Grid& grid) {
    Matrix values(grid.size(), field.outputs());
    grid.for_each([&](int p, const Place& x, double) {
      double bump = 1;
      for (int a = 0; a < field.dimension(); ++a) {
        const double xi = field.bounds().xi(a, x[a]);
        bump *= (1 - xi * xi) * std::exp(xi / (1.5 + a));
      }
      for (int j = 0; j < field.outputs(); ++j)
        values(p, j) = start.constants[j] + start.scales[j] * bump;
    });
    return values;
  });
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
