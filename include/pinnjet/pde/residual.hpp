// What a residual is, what it is given, and how it is linearised.
//
//   struct Heat {
//     using Needs = Partials<D<t>, D<x, x>>;   // optional; the value alone by default
//     static constexpr int outputs = 1;        // optional; for more, u is a std::array of jets
//     auto highest_terms(const auto& u) const;  // optional; see highest_terms.hpp
//     PINNJET_HD auto operator()(const auto& at, const auto& u) const;   // one number, or an array
//   };
//
// Every component of u, and every unknown, is a dual number seeded along its own direction. One
// call therefore gives the residual and all the slopes that start the reverse sweep.
#pragma once

#include <pinnjet/ad/functions.hpp>
#include <pinnjet/pde/highest_terms.hpp>
#include <pinnjet/pde/unknown.hpp>

#include <array>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace pinnjet {
namespace detail {

template <class R>
struct NeedsOf {
  using Type = Partials<>;
};
template <class R>
requires requires { typename R::Needs; }
struct NeedsOf<R> {
  using Type = typename R::Needs;
};

template <class R>
inline constexpr int outputs_of = 1;
template <class R>
requires requires { R::outputs; }
inline constexpr int outputs_of<R> = R::outputs;

/// How a term's residuals become its loss. `estimates` are of squares already, and are averaged.
enum class Reduction { squares, energy, integral, estimates };

/// What a worker gathers for one term: its sum, then a mark for each kind of read out of range.
enum Record {
  record_sum,
  bad_coordinate,
  bad_normal,
  bad_data,
  bad_unknown,
  bad_highest,
  bad_estimate,
  record_size
};

/// A term's numbers in the backend's memory, where they may change under a recorded step.
struct TermScalars {
  Reduction reduction = Reduction::squares;
  double weight = 1;
  double scale = 1;  // 1/points, times the measure for an integral
  double integral = 0;
  double pull = 1;  // the slope of the term's loss in its mean
};

/// The rows of a tile: each member's coordinates, the normal, data, extras, and last the point's
/// weight. The extras are the nodes of an integral, or random directions.
struct TileRows {
  int dimension = 0;
  int normals = 0;
  int data = 0;
  int members = 1;
  int extras = 0;

  PINNJET_HD int first_normal() const { return members * dimension; }
  PINNJET_HD int first_data() const { return first_normal() + normals; }
  PINNJET_HD int first_extra() const { return first_data() + data; }
  PINNJET_HD int weight() const { return first_extra() + extras; }
};

/// Marks a fault in a worker's record, or without a branch as one of some bits.
PINNJET_INLINE void note(double* record, Record fault, bool found) {
  if (found) record[fault] = 1;
}
template <std::integral Bits>
PINNJET_INLINE void note(Bits* bits, Record fault, bool found) {
  *bits |= Bits{found} << fault;
}

/// The `at` of a residual. A read out of range is marked, and becomes an error on the host.
template <class T, class S, int Unknowns, class Marks = double>
class Context {
 public:
  PINNJET_INLINE Context(const Block<const T>& tile, Index point, const TileRows& rows,
                         const S* unknowns, Marks* record)
      : first_(tile.at(0, point)),
        stride_(tile.stride),
        rows_(rows),
        unknowns_(unknowns),
        record_(record) {}

  PINNJET_INLINE int dimension() const { return rows_.dimension; }
  PINNJET_INLINE T operator[](int axis) const {
    return read(0, axis, rows_.dimension, bad_coordinate);
  }
  PINNJET_INLINE T normal(int axis) const {
    return read(rows_.first_normal(), axis, rows_.normals, bad_normal);
  }
  PINNJET_INLINE T data(int column = 0) const {
    return read(rows_.first_data(), column, rows_.data, bad_data);
  }
  PINNJET_INLINE S unknown(int k = 0) const {
    return k >= 0 && k < Unknowns ? unknowns_[k] : S(mark(bad_unknown));
  }

  // These two are for the library's own residuals.
  PINNJET_INLINE T extra(int i) const { return first_[(rows_.first_extra() + i) * stride_]; }
  PINNJET_INLINE T mark(Record fault) const {
    note(record_, fault, true);
    return NAN;
  }

 private:
  PINNJET_INLINE T read(int first, int i, int count, Record fault) const {
    const bool exists = static_cast<unsigned>(i) < static_cast<unsigned>(count);
    if constexpr (std::is_same_v<Marks, double>) {
      return exists ? first_[(first + i) * stride_] : mark(fault);
    } else {
      note(record_, fault, !exists);
      return first_[(first + i) * int{exists} * stride_];
    }
  }

  const T* first_;
  Index stride_;
  TileRows rows_;
  const S* unknowns_;
  Marks* record_;
};

/// What a residual returns. Where it cannot be called, a stand-in keeps more errors from following.
template <class R, class At, class U>
auto result_of(const R& residual, const At& at, const U& u) {
  if constexpr (requires { residual(at, u); }) {
    return std::type_identity<decltype(residual(at, u))>();
  } else {
    static_assert(
        never<R>,
        "the residual does not compile as operator()(at, u) const. If it is a system, give "
        "it `static constexpr int outputs = N;` or write equation<Needs, N>(...)");
    return std::type_identity<double>();
  }
}

/// A residual may give a jet, of which the value counts, or a constant.
template <class S, class P, class V>
PINNJET_INLINE S number_of(const V& result) {
  if constexpr (std::is_same_v<V, Jet<S, P>>) {
    return result.component(0);
  } else {
    return S(result);
  }
}

/// Its result is followed by the slopes of each equation in all outputs, and then by those of all
/// equations in each unknown. Q is the residual's set of partials: plain, Combined or Tangent.
template <class T, class R, int Unknowns, class Q = typename NeedsOf<R>::Type>
struct ResidualKernel {
  using P = PlainOf<Q>;
  using N = NumberFor<T, Q>;
  static constexpr int outputs = outputs_of<R>;
  static constexpr int seeds = outputs * P::size;
  using S = Dual<N, seeds + Unknowns>;
  using Jets = std::array<Jet<S, P>, outputs>;
  using Result =
      typename decltype(result_of(std::declval<R>(), std::declval<Context<T, S, Unknowns>>(),
                                  one_or_many(std::declval<Jets>())))::type;
  static constexpr int equations = count_of<std::remove_cvref_t<Result>>;

  R residual;
  TileRows rows;
  std::array<UnknownMap, Unknowns + 1> maps;

  /// Larger residuals would not stay in registers.
  static constexpr bool is_staged = !is_tangent<Q> && seeds + Unknowns <= 12 && equations <= 4;

  /// On the CPU. A residual may branch, so it cannot take SIMD packs. But a compiler vectorises a
  /// loop of a fixed length over local arrays, if the residual is plain arithmetic.
  template <Index Lanes>
  [[gnu::flatten]] void run_staged(const Operands<T>& shared) const {
    constexpr int size = stored_size<Q>, written = equations * (1 + outputs + Unknowns);
    constexpr int first_values = equations, end_jets = equations * (1 + outputs);
    T in[outputs * size * Lanes], out[written * size * Lanes];
    std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t> marks[Lanes] = {};
    Operands<T> on = shared;
    on.in = {in, outputs, Lanes, size, size * Lanes};
    on.out = {out, equations, Lanes, size, size * Lanes};
    const Block<T> from = shared.in, to = shared.out;
    for (Index first = 0; first < to.points; first += Lanes, on.tile.data += Lanes) {
      PINNJET_UNROLL
      for (int k = 0; k < outputs * size; ++k)
        std::memcpy(in + k * Lanes, from.at(k / size, k % size * to.points + first),
                    sizeof(T) * Lanes);
      for (Index lane = 0; lane < Lanes; ++lane) evaluate(on, lane, marks + lane);
      PINNJET_UNROLL
      for (int k = 0; k < written * size; ++k) {
        if (k % size > 0 && (k / size < first_values || k / size >= end_jets)) continue;
        std::memcpy(to.at(k / size, k % size * to.points + first), out + k * Lanes,
                    sizeof(T) * Lanes);
      }
    }
    std::int64_t all = 0;
    for (const auto lane : marks) all |= lane;
    for (int fault = 0; all >> fault != 0; ++fault)
      note(shared.record, Record(fault), (all >> fault & 1) != 0);
  }

  PINNJET_HD void operator()(const Operands<T>& on, Index point) const {
    evaluate(on, point, on.record);
  }

  template <class Marks>
  PINNJET_INLINE void evaluate(const Operands<T>& on, Index point, Marks* marks) const {
    Jets u;
    PINNJET_UNROLL
    for (int j = 0; j < outputs; ++j) {
      const Jet<N, P> plain = on.template jet<T, Q>(on.in, j, point);
      PINNJET_UNROLL
      for (int c = 0; c < P::size; ++c) {
        u[j].component(c).component(0) = plain.component(c);
        u[j].component(c).component(1 + j * P::size + c) = 1;
      }
    }
    S unknowns[Unknowns + 1];
    PINNJET_UNROLL
    for (int k = 0; k < Unknowns; ++k) {
      const Pair<N> mapped = maps[k](on.template parameter<T, Q>(maps[k].offset));
      unknowns[k] = mapped.first;
      unknowns[k].component(1 + seeds + k) = mapped.second;
    }
    const auto result = residual(
        Context<T, S, Unknowns, Marks>(on.tile, point, rows, unknowns, marks), one_or_many(u));
    PINNJET_UNROLL
    for (int e = 0; e < equations; ++e) {
      const S r = number_of<S, P>(item(result, e));
      on.template put<T, Q>(on.out.at(e, point), r.component(0));
      PINNJET_UNROLL
      for (int j = 0; j < outputs; ++j) {
        Jet<N, P> slopes;
        PINNJET_UNROLL
        for (int c = 0; c < P::size; ++c) slopes.component(c) = r.component(1 + j * P::size + c);
        on.template set<T, Q>(on.out, equations + e * outputs + j, point, slopes, true);
        if constexpr (combinations < Q >> 0) {
          note(marks, bad_highest, !are_as_declared<Q>(on, slopes));
        }
      }
      PINNJET_UNROLL
      for (int k = 0; k < Unknowns; ++k) {
        on.template put<T, Q>(on.out.at(equations * (1 + outputs + k) + e, point),
                              r.component(1 + seeds + k));
      }
    }
  }
};

template <class P, int Outputs, class F>
struct Equation : F {
  using Needs = P;
  static constexpr int outputs = Outputs;
};

}  // namespace detail

template <class R>
concept Residual = std::is_class_v<R> && std::copy_constructible<R> &&
    PartialSet<typename detail::NeedsOf<R>::Type> && detail::outputs_of<R>
>= 1;

/// A lambda as a residual: `equation<Partials<D<x, x>>>([](auto at, auto u) { … })`. nvcc takes no
/// generic lambdas, so code for the GPU uses a struct.
template <PartialSet Needs = Partials<>, int Outputs = 1, std::copy_constructible F>
detail::Equation<Needs, Outputs, F> equation(const F& function) {
  return {function};
}

}  // namespace pinnjet
