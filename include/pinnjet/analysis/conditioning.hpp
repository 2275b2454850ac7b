// Condition numbers of weight matrices, with the bounds in appendix A.3 of Saratchandran, Chng and
// Lucey, "Architectural Strategies for the Optimization of Physics-Informed Neural Networks".
#pragma once

#include <pinnjet/analysis/spectrum.hpp>
#include <pinnjet/nn/network.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

namespace pinnjet::detail {

/// The matrix or its transpose, whichever is not wide, over its largest entry.
inline Matrix tall_and_scaled(const Matrix& a) {
  Matrix tall = a;
  if (a.rows() < a.cols()) tall = a.transpose();
  if (const double scale = largest_magnitude(a); scale > 0) tall /= scale;
  return tall;
}

/// Of a matrix from `tall_and_scaled`, ascending. Reflections make it bidiagonal, and those entries
/// beside a zero diagonal form a matrix with eigenvalues ±σ (Golub and Kahan). That is as accurate
/// as Eigen's SVD classes, and compiles in a fraction of their time.
inline Vector singular_values(Matrix a) {
  const Index m = a.rows();
  const Index n = a.cols();
  Vector beside(2 * n - 1);
  Vector work(m);
  Vector line, reflector;
  double tau = 0;
  for (Index k = 0; k < n; ++k) {
    line = a.col(k).tail(m - k);
    line.makeHouseholder(reflector, tau, beside[2 * k]);
    if (k + 1 == n) break;
    a.bottomRightCorner(m - k, n - k - 1).applyHouseholderOnTheLeft(reflector, tau, work.data());
    line = a.row(k).tail(n - k - 1).transpose();
    line.makeHouseholder(reflector, tau, beside[2 * k + 1]);
    a.bottomRightCorner(m - k - 1, n - k - 1)
        .applyHouseholderOnTheRight(reflector, tau, work.data());
  }
  SymmetricSolver solver;
  solver.computeFromTridiagonal(Vector::Zero(2 * n), beside, Eigen::EigenvaluesOnly);
  require_solved(solver);
  return solver.eigenvalues().tail(n);
}

/// Below one rounding of the largest singular value, the smallest is not known to differ from 0.
inline double ratio_of_ends(const Vector& sigma) {
  const double largest = sigma[sigma.size() - 1];
  return sigma[0] > std::numeric_limits<double>::epsilon() * largest
             ? largest / sigma[0]
             : std::numeric_limits<double>::infinity();
}

/// The best bound from two columns X and Y at the angle θ: √(‖X‖/‖Y‖ + ‖Y‖/‖X‖ + 2) / (2 sin θ).
/// The paper writes sin²θ as ε(2 − ε), and asks for an acute angle; a column's sign does not
/// change κ, so any angle will do.
inline double best_pair_bound(Matrix a) {
  Vector norms(a.cols());
  for (Index j = 0; j < a.cols(); ++j) {
    norms[j] = a.col(j).norm();
    if (norms[j] > 0) a.col(j) /= norms[j];
  }
  double best = 1;
  for (Index j = 0; j < a.cols(); ++j) {
    for (Index i = 0; i < j; ++i) {
      // The diagonals of a rhombus give 2 sin θ without the cancellation in 1 − cos²θ.
      const double area = (a.col(i) - a.col(j)).norm() * (a.col(i) + a.col(j)).norm();
      if (area == 0 || norms[i] == 0 || norms[j] == 0) {
        return std::numeric_limits<double>::infinity();
      }
      best = std::max(best, std::sqrt(norms[i] / norms[j] + norms[j] / norms[i] + 2) / area);
    }
  }
  return best;
}

}  // namespace pinnjet::detail

namespace pinnjet::analysis {

/// κ = σ_max/σ_min over the min(rows, columns) singular values. It is infinite for a matrix that
/// is singular to double precision.
inline double condition_number(const Matrix& a) {
  detail::require_finite_matrix("condition_number: the matrix", a);
  return detail::ratio_of_ends(detail::singular_values(detail::tall_and_scaled(a)));
}

struct Conditioning {
  double condition_number = 0;
  /// The largest that any two rows give (Lemma A.17), and at least 1. A tall matrix's rows are
  /// dependent whatever its κ, so there the columns are used.
  double lower_bound = 0;
  /// Of U = (2/|det A|)(‖A‖_F²/n)^(n/2), which overflows for wide layers. For a matrix that is not
  /// square, n is the smaller extent and |det A| the product of the singular values.
  double log10_upper_bound = 0;
};

inline Conditioning conditioning(const Matrix& a) {
  detail::require_finite_matrix("conditioning: the matrix", a);
  const Matrix tall = detail::tall_and_scaled(a);
  const Vector sigma = detail::singular_values(tall);
  Conditioning result{
      detail::ratio_of_ends(sigma),
      detail::best_pair_bound(a.rows() == a.cols() ? Matrix(tall.transpose()) : tall),
      std::numeric_limits<double>::infinity()};
  if (!detail::is_finite(result.condition_number)) return result;
  const double root_mean_square = sigma.norm() / std::sqrt(static_cast<double>(sigma.size()));
  result.log10_upper_bound = std::log10(2.0);
  for (const double value : sigma) result.log10_upper_bound += std::log10(root_mean_square / value);
  return result;
}

/// What a layer with the policy `Pre` makes of its weights: `preconditioned<RowEquilibrated>(w)`.
template <Preconditioner Pre>
Matrix preconditioned(const Matrix& weights) {
  detail::require_finite_matrix("preconditioned: the matrix", weights);
  Matrix by_rows = weights.transpose();
  if constexpr (!std::same_as<Pre, NoPreconditioner>) {
    const detail::DivideLine<Pre, double> divide{
        {by_rows.data(), by_rows.data(), weights.rows(), weights.cols()}};
    for (Index i = 0; i < divide.count(); ++i) divide(i);
  }
  return by_rows.transpose();
}

struct WeightConditioning {
  std::string name;     ///< such as "1.weight"
  Conditioning stored;  ///< of the matrix that the optimiser updates
  Conditioning used;    ///< after the network's preconditioner
};

/// One entry for each matrix among the network's parameters, in their order.
template <Network Net>
std::vector<WeightConditioning> weight_conditioning(const Net& net) {
  const auto folded = net.folded();
  std::vector<WeightConditioning> all;
  for (const ParameterBlock& block : folded.blocks()) {
    if (block.shape.size() != 2) continue;
    const Matrix stored = net.parameters()[block.name].template cast<double>();
    const Matrix used = folded[block.name].template cast<double>();
    detail::require_finite_matrix("parameter '" + block.name + "'", stored);
    const Conditioning before = conditioning(stored);
    all.push_back({block.name, before, used == stored ? before : conditioning(used)});
  }
  return all;
}

}  // namespace pinnjet::analysis
