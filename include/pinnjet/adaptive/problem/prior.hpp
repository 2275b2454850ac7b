// The prior on an unknown field, as a term like any other.
#pragma once

#include <pinnjet/adaptive/problem/located_term.hpp>
#include <pinnjet/inference/unknown_fields.hpp>

#include <algorithm>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// The unknown fields, given each output's `orders` in the equations.
PINNJET_COLD inline std::vector<int> fields_among(const std::vector<LocatedTerm>& terms,
                                                  const std::vector<Orders>& orders) {
  int equations = 0;
  std::vector<Index> readings(orders.size());
  for (const LocatedTerm& term : terms) {
    equations += term.is_equation() ? term.count : 0;
    for (const int j : term.outputs)
      readings[j] += term.kind == LocatedTerm::readings ? term.probes.size() : 0;
  }
  std::vector<int> totals;
  for (const Orders& own : orders) totals.push_back(total_of(own));
  return unknown_fields(equations, readings, totals);
}

/// A term on the region of `equation` whose residuals are all derivatives of `prior_order` of one
/// output, with lengths in units of the region's. Each is weighted by how often it occurs, so that
/// their sum of squares favours no direction.
PINNJET_COLD inline LocatedTerm prior_for(const LocatedTerm& equation, int output) {
  const int dimension = equation.rows.dimension;
  LocatedTerm term{
      {{text("the smoothness of output ", output), equation.spec.sampler}, 1, 0, {}, {}},
      LocatedTerm::prior};
  Numbers weights;
  for (int n = 0; n < std::pow(dimension, prior_order); ++n) {
    Orders orders{};
    double length = 1;
    for (int i = 0, rest = n; i < prior_order; ++i, rest /= dimension) {
      ++orders[rest % dimension];
      length *= equation.bounds.width(rest % dimension);
    }
    std::size_t c = 0;
    while (c < weights.size() && term.derivatives[c][0].orders != orders) ++c;
    if (c == weights.size()) {
      term.derivatives.push_back({{orders}});
      weights.push_back(0);
    }
    weights[c] = std::hypot(weights[c], length);
  }
  term.count = static_cast<int>(weights.size());
  term.components.resize(weights.size());
  term.call = [weights](const Batch& batch) {
    const Index points = batch.table.points, count = std::ssize(weights);
    std::fill_n(batch.slopes, count * count * points, 0.0);
    for (Index i = 0; i < count * points; ++i) {
      batch.residuals[i] = weights[i / points] * batch.inputs[i];
      batch.slopes[i / points * count * points + i] = weights[i / points];
    }
  };
  std::fill_n(term.orders.begin(), dimension, prior_order);
  term.outputs = {output};
  term.rows = {.dimension = dimension};
  term.tabulate = [](const Points& at) {
    return Matrix(Matrix::Ones(at.size(), at.dimension() + 1));
  };
  term.patches = equation.patches;
  term.bounds = equation.bounds;
  term.region = equation.region;
  return term;
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
