// A term's residual with its type erased. This is all of the adaptive solver, and of the scan for
// narrow features, that a program instantiates for its own residuals.
#pragma once

#include <pinnjet/backend/cpu/pack.hpp>
#include <pinnjet/pde/problem.hpp>

#include <functional>
#include <memory>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA {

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

/// What a residual has read.
struct Reads {
  bool position = false;
  bool normal = false;
  bool data = false;
  bool is_polynomial = true;  // it has only added and multiplied the solution
};

/// A batch that owns its results.
struct Linearised {
  std::vector<double> residuals, slopes, record;
  Batch batch;
};

/// A residual receives a jet in each of its `slots`: one for each output that it reads, and for a
/// pair of points those of the first member and then those of the second. Its `inputs` are all
/// components of those jets, and its `seeds` are the inputs and then its unknowns.
struct Equations {
  TermSpec spec;
  int slots;
  int count;  // of equations
  std::vector<Partial> components;
  std::function<void(const Batch&)> call;
  std::function<Reads(const Batch&)> evaluate{};  // the residuals alone, several times as fast

  bool is_paired() const { return !spec.partner.empty(); }
  int slots_of_member() const { return slots / (is_paired() ? 2 : 1); }
  int member(int slot) const { return slot / slots_of_member(); }
  int output(int slot) const {
    return spec.outputs.empty() ? slot % slots_of_member() : spec.outputs[slot % slots_of_member()];
  }
  int slot_of(int input) const { return input / static_cast<int>(components.size()); }
  int component_of(int input) const { return input % static_cast<int>(components.size()); }
  int inputs() const { return slots * static_cast<int>(components.size()); }
  int seeds() const { return inputs() + static_cast<int>(spec.unknowns.size()); }

  /// At the points of a table whose columns are as in `rows`.
  Linearised linearised(const Matrix& table, const TileRows& rows, const std::vector<double>& jets,
                        const std::vector<Pair<double>>& unknowns) const {
    using Numbers = std::vector<double>;
    const Index points = table.rows();
    Linearised all{
        Numbers(count * points), Numbers(count * points * seeds()), Numbers(record_size), {}};
    all.batch = {{table.data(), table.cols(), points, 1, points},
                 rows,
                 jets.data(),
                 unknowns.data(),
                 all.residuals.data(),
                 all.slopes.data(),
                 all.record.data()};
    call(all.batch);
    return all;
  }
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
      const S r = number_of<S, typename Kernel::P>(item(result, e));
      batch.residuals[e * count + p] = value(r);
      for (int i = 0; i < seeds; ++i)
        batch.slopes[(e * seeds + i) * count + p] = r.component(1 + i);
    }
  }
}

template <class S, int Unknowns>
struct WatchedContext : Context<double, S, Unknowns> {
  using Base = Context<double, S, Unknowns>;
  Reads* reads;

  double operator[](int axis) const { return reads->position = true, Base::operator[](axis); }
  double normal(int axis) const { return reads->normal = true, Base::normal(axis); }
  double data(int column = 0) const { return reads->data = true, Base::data(column); }
};

template <class V>
double plain_value(const V& number) {
  if constexpr (is_jet<V>) {
    return plain_value(number.component(0));
  } else {
    return number;
  }
}

/// Nothing reads the slopes of the dual numbers, so the compiler drops them.
template <Residual R, int Unknowns>
Reads evaluate_residuals(const R& residual, const Batch& batch) {
  using Kernel = ResidualKernel<double, R, Unknowns>;
  using S = Jet<double, Watched<Gradient<1>>>;
  constexpr int size = Kernel::P::size;
  const Batch own = batch;  // which the results cannot alias
  const Index count = own.table.points;
  S unknowns[Unknowns + 1];
  for (int k = 0; k < Unknowns; ++k) unknowns[k] = own.unknowns[k].first;
  Reads reads;
  is_beyond_polynomial = false;
  for (Index p = 0; p < count; ++p) {
    std::array<Jet<S, typename Kernel::P>, Kernel::outputs> u;
    PINNJET_UNROLL
    for (int i = 0; i < Kernel::seeds; ++i)
      u[i / size].component(i % size).component(0) = own.inputs[i * count + p];
    const WatchedContext<S, Unknowns> at{{own.table, p, own.rows, unknowns, own.record}, &reads};
    const auto result = residual(at, one_or_many(u));
    for (int e = 0; e < Kernel::equations; ++e)
      own.residuals[e * count + p] = plain_value(item(result, e));
  }
  reads.is_polynomial = !is_beyond_polynomial;
  return reads;
}

template <Residual R, int Unknowns, int Members>
Equations equations_of(const Term<R, Unknowns, Members>& term) {
  using Kernel = ResidualKernel<double, R, Unknowns>;
  const auto residual = std::make_shared<const R>(term.residual());
  return {
      term.spec(),
      Kernel::outputs,
      Kernel::equations,
      components_of<typename Kernel::P>(),
      [residual](const Batch& batch) { linearise<R, Unknowns>(*residual, batch); },
      [residual](const Batch& batch) { return evaluate_residuals<R, Unknowns>(*residual, batch); }};
}

template <LossTerm... Terms>
std::vector<Equations> equations_of(const Problem<Terms...>& problem) {
  return std::apply([](const Terms&... terms) { return std::vector{equations_of(terms)...}; },
                    problem.terms());
}

}  // namespace pinnjet::detail::inline PINNJET_ISA
