// A term's residual with its type erased. This is all of the adaptive solver that a program
// instantiates for its own residuals.
#pragma once

#include <pinnjet/adaptive/tiling.hpp>
#include <pinnjet/pde/problem.hpp>

#include <functional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// One summand of a jet's component: a partial derivative, times some components of the normal.
struct Derivative {
  Orders orders{};
  std::vector<int> normals{};
};

/// The summands of a component. It has none if it names an axis beyond `dimension`.
PINNJET_COLD inline std::vector<Derivative> expand(const Partial& partial, int dimension) {
  std::vector<Derivative> all;
  for (int axis = 0; axis < normal; ++axis) {
    if (!partial.sums(axis)) continue;
    if (axis >= dimension) return {};
    all.emplace_back().orders[axis] = 2;
  }
  if (partial.is_sum()) return all;
  all.emplace_back();
  for (int i = 0; i < partial.order; ++i) {
    std::vector<Derivative> longer;
    for (int axis = 0; axis < dimension; ++axis) {
      if (partial.axes[i] != axis && partial.axes[i] != normal) continue;
      for (Derivative derivative : all) {
        ++derivative.orders[axis];
        if (partial.axes[i] == normal) derivative.normals.push_back(axis);
        longer.push_back(derivative);
      }
    }
    all.swap(longer);
  }
  return all;
}

/// A residual's arguments and results at some points. In each array the points run fastest.
struct Batch {
  Block<const double> table;
  TileRows rows;
  const double* inputs;          // by slot, and then by component
  const Pair<double>* unknowns;  // each with its derivative in θ
  double* residuals;             // by equation
  double* slopes;                // by equation, and then by input or unknown
  double* record;                // see `Record`
};

/// A slot is one of the jets that a residual receives.
struct Equations {
  TermSpec spec;
  int slots;
  int count;
  std::vector<Partial> components;
  std::function<void(const Batch&)> call;

  int inputs() const { return slots * static_cast<int>(components.size()); }
  int seeds() const { return inputs() + static_cast<int>(spec.unknowns.size()); }
};

template <PartialSet P>
std::vector<Partial> components_of() {
  return {P::components.items, P::components.items + P::size};
}

template <Residual R, int Unknowns>
void linearise(const R& residual, const Batch& batch) {
  using Kernel = ResidualKernel<double, R, Unknowns>;
  using S = typename Kernel::S;
  constexpr int size = Kernel::P::size;
  constexpr int seeds = Kernel::seeds + Unknowns;
  const Index count = batch.table.points;
  S unknowns[Unknowns + 1];
  for (int k = 0; k < Unknowns; ++k) {
    unknowns[k] = batch.unknowns[k].first;
    unknowns[k].component(1 + Kernel::seeds + k) = batch.unknowns[k].second;
  }
  for (Index p = 0; p < count; ++p) {
    typename Kernel::Jets u;
    PINNJET_UNROLL
    for (int i = 0; i < Kernel::seeds; ++i) {
      S& input = u[i / size].component(i % size);
      input.component(0) = batch.inputs[i * count + p];
      input.component(1 + i) = 1;
    }
    const typename Kernel::Result result =
        residual(Context<double, S, Unknowns>(batch.table, p, batch.rows, unknowns, batch.record),
                 one_or_many(u));
    for (int e = 0; e < Kernel::equations; ++e) {
      const S r = Kernel::as_number(item(result, e));
      batch.residuals[e * count + p] = value(r);
      for (int i = 0; i < seeds; ++i)
        batch.slopes[(e * seeds + i) * count + p] = r.component(1 + i);
    }
  }
}

template <Residual R, int Unknowns, int Members>
Equations equations_of(const Term<R, Unknowns, Members>& term) {
  using Kernel = ResidualKernel<double, R, Unknowns>;
  return {term.spec(), Kernel::outputs, Kernel::equations, components_of<typename Kernel::P>(),
          [residual = term.residual()](const Batch& batch) {
            linearise<R, Unknowns>(residual, batch);
          }};
}

template <LossTerm... Terms>
std::vector<Equations> equations_of(const Problem<Terms...>& problem) {
  return std::apply([](const Terms&... terms) { return std::vector{equations_of(terms)...}; },
                    problem.terms());
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
