// Opt-in: lets Eigen's matrices hold jets, and mix them with plain numbers.
#pragma once

#include <pinnjet/ad/functions.hpp>
#include <pinnjet/core/linkage.hpp>

template <class T, class P>
struct Eigen::NumTraits<pinnjet::Jet<T, P>> : Eigen::NumTraits<pinnjet::detail::ScalarOf<T>> {
  using Real = pinnjet::Jet<T, P>;
  using NonInteger = Real;
  using Nested = Real;
  using Literal = pinnjet::detail::ScalarOf<T>;

  enum {
    RequireInitialization = 1,
    ReadCost = P::size,
    AddCost = P::size,
    MulCost = 2 * pinnjet::detail::rule_table<P, false>.size,
  };

  static Real epsilon() { return NumTraits<Literal>::epsilon(); }
  static Real dummy_precision() { return NumTraits<Literal>::dummy_precision(); }
  static Real highest() { return NumTraits<Literal>::highest(); }
  static Real lowest() { return NumTraits<Literal>::lowest(); }
};

template <class T, class P, class Operation>
struct Eigen::ScalarBinaryOpTraits<pinnjet::Jet<T, P>, T, Operation> {
  using ReturnType = pinnjet::Jet<T, P>;
};

template <class T, class P, class Operation>
struct Eigen::ScalarBinaryOpTraits<T, pinnjet::Jet<T, P>, Operation> {
  using ReturnType = pinnjet::Jet<T, P>;
};

template <class T, class P>
struct std::numeric_limits<pinnjet::Jet<T, P>> : std::numeric_limits<T> {};
