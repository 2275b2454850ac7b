// The conditions at the first instant, solved for the values and the rates that they give.
#pragma once

#include <pinnjet/adaptive/evolution/dependence.hpp>

#include <deque>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class InitialValues {
 public:
  /// One row of a term, which gives an output or its rate on the region of one equation.
  struct Given {
    const LocatedTerm *region, *term;
    int row, input;
    int output, order;
    double factor;  // from the input to that
    bool is_affine;
  };

  std::deque<LocatedTerm> terms;  // each on the region of one equation
  std::vector<Given> rows;

  /// It throws `Unsuitable`.
  PINNJET_COLD void add(const LocatedTerm& region, LocatedTerm own, const TermPoints& source,
                        int time) {
    constexpr Index tried = 64;
    const LocatedTerm& term = terms.emplace_back(std::move(own));
    Dependence dependence(term, source);
    dependence.watch(
        term, (*term.embedding)(Points(matrix_of(region.last_probes(tried), region.dimension()))),
        nullptr);
    for (int k = 0; k < term.count * term.inputs(); ++k) {
      const int row = k / term.inputs(), input = k % term.inputs();
      if (!dependence.reads(row, input) || term.weight(row) == 0) continue;
      // The normal lies along time, so only the summand that does too is left of such a derivative.
      const Derivative& summand = *std::max_element(
          term.derivatives[term.component_of(input)].begin(),
          term.derivatives[term.component_of(input)].end(),
          [](const Derivative& a, const Derivative& b) { return a.in_time < b.in_time; });
      const int output = term.outputs[term.slot_of(input)];
      if (summand.orders != Orders{} || summand.in_time > 1 ||
          find(region, output, summand.in_time) != nullptr ||
          (!rows.empty() && rows.back().term == &term && rows.back().row == row))
        throw Unsuitable{
            term.spec.who() +
            " does not give one initial value or rate with each residual, or repeats one"};
      rows.push_back({&region, &term, row, input, output, summand.in_time,
                      summand.normals.empty() ? 1 : term.embedding->normal[time],
                      dependence.has_constant_slopes()});
    }
  }

  const Given* find(const LocatedTerm& region, int output, int order) const {
    for (const Given& given : rows) {
      if (given.region == &region && given.output == output && given.order == order) return &given;
    }
    return nullptr;
  }

  std::vector<const LocatedTerm*> terms_on(const LocatedTerm& region) const {
    std::vector<const LocatedTerm*> all;
    for (const Given& given : rows) {
      if (given.region == &region && (all.empty() || all.back() != given.term))
        all.push_back(given.term);
    }
    return all;
  }

  /// A column for each output, and then one for each rate. What is not given is zero.
  Matrix at(const LocatedTerm& region, const std::vector<Place>& points, int outputs) const {
    constexpr int newton_steps = 30;
    const Index count = std::ssize(points);
    Matrix values = Matrix::Zero(count, Index{2} * outputs), table;
    const LocatedTerm* tabulated = nullptr;
    for (const Given& given : rows) {
      if (given.region != &region) continue;
      const LocatedTerm& term = *given.term;
      if (std::exchange(tabulated, &term) != &term) table = table_at(term, points);
      Numbers inputs(term.inputs() * count, given.is_affine ? 0 : 1);
      double* const own = &inputs[given.input * count];
      for (int step = 0; step < (given.is_affine ? 1 : newton_steps); ++step) {
        const Linearised found = term.linearised(table, term.rows, inputs, term.values);
        for (Index p = 0; p < count; ++p)
          own[p] -= found.residuals[given.row * count + p] /
                    found.slopes[(given.row * term.seeds() + given.input) * count + p];
      }
      add_multiple(given.factor, own, &values(0, given.order * outputs + given.output), count);
    }
    return values;
  }
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
