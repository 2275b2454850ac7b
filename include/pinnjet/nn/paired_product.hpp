// Sums of products of jets, out(i) = Σ a(j) b(k) over a list of triples (i, j, k), as one step.
// Composed from `select`, `multiply` and `add`, each triple would take three rows of the workspace.
#pragma once

#include <pinnjet/nn/graph.hpp>

#include <array>
#include <vector>

namespace pinnjet::detail {

/// A row of the result, of the first factor and of the second.
using Triple = std::array<int, 3>;

/// The triples grouped by their entry `by`, which is below `rows`. Entries i and i + 1 of the table
/// bound the part of it that has, for each triple of group i, its entries `in` and `other`.
PINNJET_ONCE std::vector<int> grouped(const std::vector<Triple>& triples, int rows, int by, int in,
                                      int other) {
  std::vector<int> table(rows + 1 + 2 * triples.size());
  table[0] = rows + 1;
  for (const Triple& triple : triples) table[triple[by] + 1] += 2;
  for (int row = 0; row < rows; ++row) table[row + 1] += table[row];
  std::vector<int> next(table.begin(), table.begin() + rows);
  for (const Triple& triple : triples) {
    table[next[triple[by]]++] = triple[in];
    table[next[triple[by]]++] = triple[other];
  }
  return table;
}

/// The sums. Each factor is the other's slope, so copies of both follow the result.
template <class T, class Q>
struct PairedProductKernel {
  const int* table;

  template <class V>
  PINNJET_INLINE void run(const Operands<T>& on, Index row, Index point) const {
    Jet<NumberFor<V, Q>, PlainOf<Q>> sum(T(0));
    for (int at = table[row]; at < table[row + 1]; at += 2) {
      sum += on.template jet<V, Q>(on.in, table[at], point) *
             on.template jet<V, Q>(on.other, table[at + 1], point);
    }
    on.template set<V, Q>(on.out, row, point, sum);
    for (Index i = row; on.linearise && i < on.in.rows + on.other.rows; i += on.out.rows) {
      const T* from = i < on.in.rows ? on.in.at(i, 0) : on.other.at(i - on.in.rows, 0);
      for (Index column = point; column < on.out.columns(); column += on.out.points) {
        on.template put<V, Q>(on.out.at(on.out.rows + i, column),
                              on.template get<V, Q>(from + column));
      }
    }
  }
};

/// A `SlopeKernel` that sums over a group.
template <class T, class Q, Op How>
struct PairedSlopeKernel {
  using One = SlopeKernel<T, Q, How>;
  const int* table;

  template <class V>
  PINNJET_INLINE void run(const Operands<T>& on, Index row, Index point) const {
    V sum[One::size], term[One::size];
    PINNJET_UNROLL
    for (int c = 0; c < One::size; ++c) sum[c] = T(0);
    for (int at = table[row]; at < table[row + 1]; at += 2) {
      One::product(on, table[at], table[at + 1], point, term);
      PINNJET_UNROLL
      for (int c = 0; c < One::written; ++c) sum[c] += term[c];
    }
    One::write(on, row, point, sum);
  }
};

struct PairedProduct {
  /// A node of that width.
  template <class T, class B, PartialSet P>
  PINNJET_COLD static Node of(Graph<T, B, P>& graph, Node a, Node b, int width,
                              const std::vector<Triple>& triples) {
    using Q = WithoutChanges<P>;
    Recorder& to = graph.to_;
    Engine<T, B>& engine = graph.engine_;
    const int rows[] = {width, a.width, b.width};
    const auto table = [&](int by, int in, int other) {
      const std::vector<int> host = grouped(triples, rows[by], by, in, other);
      return engine.tables.emplace_back(to_backend(engine.backend, host)).data();
    };

    int slopes[2];
    for (int k = 0; k < 2; ++k) {
      const int* const back = table(1 + k, 0, 2 - k);
      slopes[k] =
          to.keep("paired push",
                  new KernelOn<T, B, PairedSlopeKernel<T, Q, Op::push>>({table(0, 1 + k, 2 - k)}));
      to.keep("paired pull", new KernelOn<T, B, PairedSlopeKernel<T, Q, Op::pull>>({back}));
      if constexpr (can_collapse<P>) {
        to.keep("paired collapsed_pull",
                new KernelOn<T, B, PairedSlopeKernel<T, Q, Op::collapsed_pull>>({back}));
      }
    }

    const Slot first = to.take(a);
    const Slot second = to.take(b);
    const int* const forward = table(0, 1, 2);
    const Slot out =
        to.call("paired product", new KernelOn<T, B, PairedProductKernel<T, P>>({forward}), first,
                second, width, a.width + b.width);
    to.by_input(Op::paired, out, first, out.slice(width + a.width, b.width), false, slopes[0]);
    to.by_input(Op::paired, out, second, out.slice(width, a.width), true, slopes[1]);
    return to.publish(out, to.is_from_layer(a) || to.is_from_layer(b));
  }
};

}  // namespace pinnjet::detail
