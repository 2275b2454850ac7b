// Preconditioners: maps on the weights of a network's inner layers (Saratchandran, Chng and Lucey,
// "Architectural Strategies for the Optimization of Physics-Informed Neural Networks").
//
// Each divides every row, or every column, of W by a number that depends on that line alone. A
// policy gives the divisor δ and its slope ∂δ/∂w_j. A line whose divisor is zero is left as it is.
// For the Hessian it also gives `slope_change`: how that slope changes when w_j and δ do.
#pragma once

#include <pinnjet/ad/scalar.hpp>

#include <concepts>
#include <string>

namespace pinnjet {

/// A row or a column of a weight matrix.
template <class T>
struct WeightLine {
  T* data;
  Index size;
  Index step;
  Index index;  ///< which row or column this is

  PINNJET_HD T& operator[](Index j) const { return data[j * step]; }
};

enum class Lines { rows, columns };

enum class Division {
  differentiated,  ///< the gradient goes through the divisor
  detached,        ///< the gradient treats the divisor as a constant
  after_step,      ///< the stored weights are divided after each step
};

struct NoPreconditioner {
  static std::string name() { return "none"; }
};

template <class P>
concept Preconditioner = std::same_as<P, NoPreconditioner> || requires(WeightLine<const double> w) {
  { P::lines } -> std::convertible_to<Lines>;
  { P::division } -> std::convertible_to<Division>;
  { P::divisor(w) } -> std::convertible_to<double>;
  { P::slope(w, Index{}, 1.0) } -> std::convertible_to<double>;
};

namespace detail {

/// Σ a_j b_j in double, as four sums that do not wait for one another.
template <class A, class B>
PINNJET_HD double line_dot(const WeightLine<A>& a, const WeightLine<B>& b) {
  double sums[4] = {};
  Index j = 0;
  for (; j + 4 <= a.size; j += 4) {
    PINNJET_UNROLL
    for (int k = 0; k < 4; ++k) sums[k] += static_cast<double>(a[j + k]) * b[j + k];
  }
  for (; j < a.size; ++j) sums[0] += static_cast<double>(a[j]) * b[j];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

template <Lines Along, Division How>
struct Equilibration {
  static constexpr Lines lines = Along;
  static constexpr Division division = How;

  template <class T>
  PINNJET_HD static double divisor(const WeightLine<const T>& w) {
    return std::sqrt(line_dot(w, w));
  }
  template <class T>
  PINNJET_HD static double slope(const WeightLine<const T>& w, Index j, double norm) {
    return w[j] * (1 / norm);
  }
  static double slope_change(double w, double w_change, double norm, double norm_change) {
    return (w_change - w * norm_change / norm) / norm;
  }
};

}  // namespace detail

/// Each row over its Euclidean norm: the EG-PINN.
struct RowEquilibrated : detail::Equilibration<Lines::rows, Division::differentiated> {
  static std::string name() { return "row"; }
};

/// The same forward map, with the norms held constant in the gradient.
struct RowDetached : detail::Equilibration<Lines::rows, Division::detached> {
  static std::string name() { return "row_detached"; }
};

/// A plain layer whose rows are brought back to norm 1 after each step.
struct RowRescaled : detail::Equilibration<Lines::rows, Division::after_step> {
  static std::string name() { return "row_rescaled"; }
};

/// Each column over its Euclidean norm.
struct ColumnEquilibrated : detail::Equilibration<Lines::columns, Division::differentiated> {
  static std::string name() { return "column"; }
};

/// diag(W)⁻¹ W. In a tall matrix, rows below the diagonal's end are left as they are.
struct Jacobi {
  static constexpr Lines lines = Lines::rows;
  static constexpr Division division = Division::differentiated;
  static std::string name() { return "jacobi"; }

  template <class T>
  PINNJET_HD static double divisor(const WeightLine<const T>& w) {
    return w.index < w.size ? w[w.index] : 0;
  }
  template <class T>
  PINNJET_HD static double slope(const WeightLine<const T>& w, Index j, double /*diagonal*/) {
    return j == w.index ? 1 : 0;
  }
  static double slope_change(double /*w*/, double /*w_change*/, double /*diagonal*/,
                             double /*diagonal_change*/) {
    return 0;
  }
};

namespace detail {

/// The kernels that apply a policy to one line of a row-major matrix, and take its adjoint.
template <class P, class T>
struct LineMap {
  const T* weights;
  T* result;
  Index rows, columns;
  Index copies = 1;  // of each entry of the result, one after another

  Index count() const { return (P::lines == Lines::rows ? rows : columns) * copies; }

  template <class U>
  PINNJET_HD WeightLine<U> line(U* matrix, Index i) const {
    if constexpr (P::lines == Lines::rows) return {matrix + i * columns, columns, 1, i};
    if constexpr (P::lines == Lines::columns) return {matrix + i, rows, columns, i};
  }

  /// Below this, 1/δ might overflow.
  PINNJET_HD static bool vanishes(double divisor) {
    return std::abs(divisor) < (sizeof(T) == 4 ? 1e-30 : 1e-150);
  }
};

/// result = w/δ.
template <class P, class T>
struct DivideLine : LineMap<P, T> {
  PINNJET_HD void operator()(Index i) const {
    const WeightLine<const T> w = this->line(this->weights, i);
    const WeightLine<T> out = this->line(this->result, i);
    const double divisor = P::divisor(w);
    const auto inverse = static_cast<T>(this->vanishes(divisor) ? 1 : 1 / divisor);
    for (Index j = 0; j < w.size; ++j) out[j] = w[j] * inverse;
  }
};

/// Turns g, the gradient in w/δ, into the gradient in w: (g − (g·w/δ) ∂δ/∂w)/δ.
template <class P, class T>
struct PullBackLine : LineMap<P, T> {
  PINNJET_HD void operator()(Index i) const {
    const Index copies = this->copies;
    const WeightLine<const T> w = this->line(this->weights, i / copies);
    const WeightLine<T> g{this->result + (w.data - this->weights) * copies + i % copies, w.size,
                          w.step * copies, w.index};
    const double divisor = P::divisor(w);
    if (this->vanishes(divisor)) return;
    const double inverse = 1 / divisor;
    const double along = P::division == Division::differentiated ? line_dot(g, w) * inverse : 0;
    for (Index j = 0; j < w.size; ++j) {
      g[j] = static_cast<T>((g[j] - along * P::slope(w, j, divisor)) * inverse);
    }
  }
};

}  // namespace detail
}  // namespace pinnjet
