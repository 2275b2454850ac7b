// How the highest partials of a jet lie in a row: last, and either all or as a few combinations.
// The chain and product rules work on jets in that form.
#pragma once

#include <pinnjet/ad/jet.hpp>

#include <utility>

namespace pinnjet::detail {

/// The components of P in a row: the highest partials, which no other contains, come last.
template <class P>
inline constexpr auto row_layout = [] {
  struct {
    int places[P::size] = {};
    int lower = 0;
  } layout;
  bool contained[P::size] = {};
  for (int e = 0; e < rule_table<P, false>.size; ++e) {
    const TableEntry& entry = rule_table<P, false>.entries[e];
    contained[entry.left] = contained[entry.left] || entry.left != entry.out;
  }
  for (int c = 0; c < P::size; ++c) layout.places[c] = contained[c] ? layout.lower++ : 0;
  for (int c = 0, next = layout.lower; c < P::size; ++c)
    layout.places[c] += contained[c] ? 0 : next++;
  return layout;
}();

template <class P, int... C>
PINNJET_INLINE int place_among(int c, std::integer_sequence<int, C...>) {
  const int places[] = {std::integral_constant<int, row_layout<P>.places[C]>::value...};
  return places[c];
}

/// For use in unrolled loops, where it is a constant.
template <class P>
PINNJET_INLINE int place_of(int c) {
  return place_among<P>(c, UpTo<P::size>{});
}

/// How many numbers a row holds for each point.
template <class Q>
inline constexpr int stored_size =
    combinations<Q> == 0 ? Q::size : row_layout<PlainOf<Q>>.lower + combinations<Q>;

/// A row may hold y = C h in place of the highest partials h. All h with the same y give the same
/// y after any step, so a kernel takes h = E y, where C E = 1. Adjoints go by the transposes.
/// `mixing` has C and then Eᵀ.
template <class Q, class T, class N>
PINNJET_INLINE Jet<N, PlainOf<Q>> unpack(const T* mixing, const N* stored, bool adjoint = false) {
  constexpr int count = combinations<Q>, first = stored_size<Q> - count;
  Jet<N, PlainOf<Q>> jet;
  PINNJET_UNROLL
  for (int c = 0; c < Q::size; ++c) {
    const int place = place_of<PlainOf<Q>>(c);
    if (place < first) jet.component(c) = stored[place];
    PINNJET_UNROLL
    for (int i = 0; i < count; ++i) {
      if (place < first) continue;
      N part = mixing[(adjoint ? i : count + i) * Q::size + c] * stored[first + i];
      jet.component(c) = i == 0 ? part : jet.component(c) + part;
    }
  }
  return jet;
}

template <class Q, class T, class N>
PINNJET_INLINE void pack(const T* mixing, const Jet<N, PlainOf<Q>>& jet, N* stored,
                         bool adjoint = false) {
  constexpr int count = combinations<Q>, first = stored_size<Q> - count;
  PINNJET_UNROLL
  for (int c = 0; c < Q::size; ++c) {
    const int place = place_of<PlainOf<Q>>(c);
    if (place < first) stored[place] = jet.component(c);
    PINNJET_UNROLL
    for (int i = 0; i < count; ++i) {
      if (place < first) continue;
      N part = mixing[(adjoint ? count + i : i) * Q::size + c] * jet.component(c);
      stored[first + i] = place == first ? part : stored[first + i] + part;
    }
  }
}

// The rules below are on stored jets. A term that has a value as one factor scales the other jet
// as it is stored, so only the inner terms go through C, and nothing goes through E.

template <class Q, bool Chain, Rule How, class T, class N>
PINNJET_INLINE void inner_terms(const T* mixing, const Jet<N, PlainOf<Q>>& f, const N* g, N* out) {
  constexpr bool adjoint = How == Rule::inner_transposed;
  using P = PlainOf<Q>;
  Jet<N, P> right = unpack<Q>(mixing, g, adjoint);
  Jet<N, P> terms;
  PINNJET_UNROLL
  for (int c = 0; c < Q::size; ++c) terms.component(c) = T(-0.0);  // compilers drop a sum with −0
  apply_entries<P, Chain, How, max_order>(&terms.component(0), &f.component(0), &right.component(0),
                                          UpTo<rule_table<P, Chain>.size>{});
  pack<Q>(mixing, terms, out, adjoint);
  constexpr int reached = adjoint ? row_layout<P>.lower : stored_size<Q>;
  PINNJET_UNROLL
  for (int c = reached; c < stored_size<Q>; ++c) out[c] = T(-0.0);
}

/// φ(z), from its value and the jet φ′(z).
template <class Q, class T, class N>
PINNJET_INLINE void stored_chain(const T* mixing, const N& phi, const Jet<N, PlainOf<Q>>& slope,
                                 const N* z, N* out) {
  inner_terms<Q, true, Rule::inner>(mixing, slope, z, out);
  out[0] = phi;
  PINNJET_UNROLL
  for (int c = 1; c < stored_size<Q>; ++c) out[c] += value(slope) * z[c];
}

/// f·g, or the adjoint of (f·) on g.
template <class Q, bool Adjoint, class T, class N>
PINNJET_INLINE void stored_product(const T* mixing, const N* f, const N* g, N* out) {
  constexpr Rule how = Adjoint ? Rule::inner_transposed : Rule::inner;
  inner_terms<Q, false, how>(mixing, unpack<Q>(mixing, f), g, out);
  out[0] = f[0] * g[0];
  PINNJET_UNROLL
  for (int c = 1; c < stored_size<Q>; ++c) {
    out[c] += f[0] * g[c];
    out[Adjoint ? 0 : c] += f[c] * g[Adjoint ? c : 0];
  }
}

}  // namespace pinnjet::detail
