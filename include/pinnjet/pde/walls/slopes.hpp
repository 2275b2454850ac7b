// The terms' slopes in their jets at chosen points, apart from any fit.
#pragma once

#include <pinnjet/pde/equations.hpp>
#include <pinnjet/pde/term_set.hpp>

#include <algorithm>
#include <functional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA {

/// One equation of one term at one point, linearised.
struct LinearRow {
  const Equations* term;
  int equation;
  std::vector<double> normal;               // at the point, if it has one
  std::vector<std::vector<double>> slopes;  // for each of some solutions, in each input

  const Partial& partial(int input) const { return term->components[term->component_of(input)]; }
  int member(int input) const { return term->member(term->slot_of(input)); }
  int output(int input) const { return term->output(term->slot_of(input)); }

  /// Those that it has a slope in, each once.
  std::vector<int> outputs() const {
    std::vector<int> all;
    for (const std::vector<double>& own : slopes) {
      for (int input = 0; input < std::ssize(own); ++input) {
        if (own[input] != 0 && std::find(all.begin(), all.end(), output(input)) == all.end())
          all.push_back(output(input));
      }
    }
    return all;
  }
};

using LinearRows = std::vector<LinearRow>;

/// A solution to linearise at: the value of one partial of one output, the same at every point.
using Jets = std::function<double(int output, const Partial&)>;

/// For each point, the rows of term k that have a weight and a slope there.
PINNJET_COLD inline std::vector<LinearRows> linear_rows(const Equations& term, const TermSet& loss,
                                                        int k, const Points& at,
                                                        const std::vector<Jets>& solutions) {
  const Index count = at.size();
  const Matrix table = loss.points(k).table_for(at);
  const TileRows& layout = loss.points(k).rows();
  const UnknownSet& set = loss.unknowns();
  std::vector<Pair<double>> unknowns;
  for (const Unknown& unknown : term.spec.unknowns)
    unknowns.push_back({set.value(set.position(unknown.name)), 1});
  std::vector<LinearRows> all(count);
  for (Index p = 0; p < count; ++p) {
    std::vector<double> normal(layout.normals);
    for (int a = 0; a < layout.normals; ++a) normal[a] = at.normals(p, a);
    for (int e = 0; e < term.count; ++e) all[p].push_back({&term, e, normal, {}});
  }
  for (const Jets& solution : solutions) {
    std::vector<double> inputs;
    for (int i = 0; i < term.inputs(); ++i)
      inputs.insert(inputs.end(), count, solution(all[0][0].output(i), all[0][0].partial(i)));
    const std::vector<double> slopes = term.linearised(table, layout, inputs, unknowns).slopes;
    for (Index p = 0; p < count; ++p) {
      for (LinearRow& row : all[p]) {
        std::vector<double>& own = row.slopes.emplace_back(term.inputs());
        for (int i = 0; i < term.inputs(); ++i)
          own[i] = slopes[(row.equation * term.seeds() + i) * count + p];
      }
    }
  }
  const std::vector<double>& weights = term.spec.equation_weights;
  for (Index p = 0; p < count; ++p) {
    std::erase_if(all[p], [&](const LinearRow& row) {
      return table(p, layout.weight()) == 0 || (!weights.empty() && weights[row.equation] == 0) ||
             row.outputs().empty();
    });
  }
  return all;
}

}  // namespace pinnjet::detail::inline PINNJET_ISA
