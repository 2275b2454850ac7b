// The neural tangent kernel of a problem, K = J Jᵀ, where J has the gradient of each residual in
// the parameters as a row (Wang, Yu and Perdikaris, 2022). With a boundary term u and a PDE term r,
//
//   K = [ K_uu  K_ur ]
//       [ K_ru  K_rr ].
//
// J is made in chunks, so memory grows as residuals², not residuals × parameters.
#pragma once

#include <pinnjet/analysis/examined_loss.hpp>
#include <pinnjet/analysis/spectrum.hpp>
#include <pinnjet/pde/loss/jacobian.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace pinnjet::analysis {

/// A term's part in the kernel.
struct KernelTerm {
  std::string name;
  Index first = 0;  ///< its first row; the rows run point by point, and within a point by equation
  Index points = 0;
  Index equations = 0;
  double trace = 0;  ///< of its diagonal block

  Index rows() const { return points * equations; }
};

struct TangentKernel {
  Matrix matrix;
  std::vector<KernelTerm> terms;  ///< the problem's sums of squares, in its order

  const KernelTerm& term(const std::string& name) const& {
    std::string names;
    for (const KernelTerm& candidate : terms) {
      if (candidate.name == name) return candidate;
      names += (names.empty() ? "" : ", ") + candidate.name;
    }
    detail::fail("there is no term '", name, "' in the kernel; it has ", names);
  }
  KernelTerm term(const std::string& name) const&& { return term(name); }

  /// K_ur is `block("boundary", "pde")`.
  Matrix block(const std::string& rows, const std::string& columns) const {
    const KernelTerm& row = term(rows);
    const KernelTerm& column = term(columns);
    return matrix.block(row.first, column.first, row.rows(), column.rows());
  }

  /// Of a term's diagonal block, the largest first.
  Vector eigenvalues(const std::string& name) const {
    return analysis::eigenvalues(block(name, name));
  }
};

}  // namespace pinnjet::analysis

namespace pinnjet::detail {

/// Where the rows of one term are among the Jacobian's entries, which also hold padding.
template <class T, class B>
std::vector<Index> positions_of(const Jacobian<T, B>& jacobian, int term) {
  std::vector<Index> positions;
  for (Index point = 0; point < jacobian.points(term); ++point) {
    for (Index equation = 0; equation < jacobian.equations(term); ++equation) {
      positions.push_back(jacobian.position(term, point, equation));
    }
  }
  return positions;
}

/// The terms that have residuals, without their traces. `positions` gets each one's entries.
template <class T, class B>
std::vector<analysis::KernelTerm> kernel_terms(const Loss<T, B>& loss,
                                               const Jacobian<T, B>& jacobian,
                                               std::vector<std::vector<Index>>& positions) {
  std::vector<analysis::KernelTerm> terms;
  Index first = 0;
  for (int k = 0; k < loss.sampled_terms(); ++k) {
    if (!loss.terms()[k].squared) continue;
    terms.push_back(
        {loss.terms()[k].name, first, loss.points(k).active_size(), jacobian.equations(k)});
    first += terms.back().rows();
    positions.push_back(positions_of(jacobian, k));
  }
  require(!terms.empty(),
          "the problem has no tangent kernel: none of its terms is a mean of squares");
  return terms;
}

inline void require_one_rank(std::string_view who) {
  require(ranks().size == 1, who, " needs all the points in one process, but there are ",
          ranks().size, " ranks; ntk_traces works on any number");
}

/// The symmetric matrix of the chosen rows and columns, from the lower triangle of `gram`.
template <class B>
Matrix gather_symmetric(B& backend, const DenseMatrix<B>& gram, const std::vector<Index>& chosen) {
  const Index n = std::ssize(chosen);
  Matrix result(n, n);
  std::vector<double> row(gram.block().rows);
  for (Index i = 0; i < n; ++i) {
    backend.download(row.data(), gram.block().at(chosen[i], 0), chosen[i] + 1);
    for (Index j = 0; j < n; ++j) {
      if (chosen[j] <= chosen[i]) result(i, j) = result(j, i) = row[chosen[j]];
    }
  }
  return result;
}

template <class T, class B>
analysis::TangentKernel tangent_kernel(Loss<T, B>& loss, std::size_t memory) {
  require_one_rank("ntk");
  Jacobian<T, B> jacobian(loss, Weighting::none);
  analysis::TangentKernel kernel;
  std::vector<std::vector<Index>> positions;
  kernel.terms = kernel_terms(loss, jacobian, positions);
  std::vector<Index> all;
  for (const std::vector<Index>& part : positions) all.insert(all.end(), part.begin(), part.end());

  const Index n = jacobian.entries();
  require_memory(loss.backend(), 2 * DenseMatrix<B>::bytes(n, n) + jacobian.work_bytes(), memory,
                 "ntk", "use fewer points, or ntk_traces");
  const DenseMatrix<B> gram(n, n);
  jacobian.residual_gram(loss.point(), gram);
  kernel.matrix = gather_symmetric(loss.backend(), gram, all);
  for (analysis::KernelTerm& term : kernel.terms) {
    for (Index i = term.first; i < term.first + term.rows(); ++i) term.trace += kernel.matrix(i, i);
  }
  return kernel;
}

template <class T, class B>
std::vector<analysis::KernelTerm> kernel_traces(Loss<T, B>& loss) {
  Jacobian<T, B> jacobian(loss, Weighting::none);
  std::vector<std::vector<Index>> positions;
  std::vector<analysis::KernelTerm> terms = kernel_terms(loss, jacobian, positions);
  Buffer<B, double> squares(jacobian.entries());
  jacobian.row_squares(loss.point(), squares.data());
  const std::vector<double> diagonal = to_host(loss.backend(), squares.data(), jacobian.entries());
  std::vector<double> traces(terms.size());
  for (std::size_t k = 0; k < terms.size(); ++k) {
    for (const Index position : positions[k]) traces[k] += diagonal[position];
  }
  if (ranks().size > 1) transport.sum(traces);
  for (std::size_t k = 0; k < terms.size(); ++k) terms[k].trace = traces[k];
  return terms;
}

template <class T, class B>
Vector gauss_newton_spectrum(Loss<T, B>& loss, std::size_t memory) {
  Jacobian<T, B> jacobian(loss);
  std::vector<Index> chosen;
  for (int k = 0; k < std::ssize(loss.terms()); ++k) {
    const std::vector<Index> part = loss.terms()[k].squared
                                        ? positions_of(jacobian, k)
                                        : std::vector<Index>{jacobian.position(k, 0)};
    chosen.insert(chosen.end(), part.begin(), part.end());
  }
  // JᵀJ and JJᵀ differ only in their zero eigenvalues.
  const bool by_residuals = ranks().size == 1 && std::ssize(chosen) < jacobian.parameters();
  const Index n = by_residuals ? jacobian.entries() : jacobian.parameters();
  require_memory(loss.backend(), 3 * DenseMatrix<B>::bytes(n, n) + jacobian.work_bytes(), memory,
                 "gauss_newton_eigenvalues", "use fewer points, on one rank");
  const DenseMatrix<B> gram(n, n);
  if (by_residuals) {
    jacobian.residual_gram(loss.point(), gram);
  } else {
    jacobian.parameter_gram(loss.point(), gram);
    chosen.resize(n);
    for (Index i = 0; i < n; ++i) chosen[i] = i;
  }
  return 2 * analysis::eigenvalues(gather_symmetric(loss.backend(), gram, chosen));
}

}  // namespace pinnjet::detail

namespace pinnjet::analysis {

/// The kernel of the plain residuals, without any weights, over the unknowns and the parameters
/// that are not frozen. Integrals, energies and slope recovery have no part in it.
template <Network Net, LossTerm... Terms>
TangentKernel ntk(Net& net, Problem<Terms...>& problem, const LossOptions& options = {}) {
  detail::ExaminedLossOf<Net> examined(net, problem, options);
  return detail::tangent_kernel(examined.loss, options.memory);
}

/// The `terms` of `ntk` without its matrix, in time proportional to the number of points.
template <Network Net, LossTerm... Terms>
std::vector<KernelTerm> ntk_traces(Net& net, Problem<Terms...>& problem,
                                   const LossOptions& options = {}) {
  detail::ExaminedLossOf<Net> examined(net, problem, options);
  return detail::kernel_traces(examined.loss);
}

/// Of 2 JᵀJ, the Gauss–Newton part of the Hessian, where the loss with all its weights is r·r. The
/// largest comes first. With fewer residuals than parameters, the zeros beyond may be left out.
template <Network Net, LossTerm... Terms>
Vector gauss_newton_eigenvalues(Net& net, Problem<Terms...>& problem,
                                const LossOptions& options = {}) {
  detail::ExaminedLossOf<Net> examined(net, problem, options);
  return detail::gauss_newton_spectrum(examined.loss, options.memory);
}

}  // namespace pinnjet::analysis
