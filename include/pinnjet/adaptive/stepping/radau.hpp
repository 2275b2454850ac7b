// Galerkin's method in time, with polynomials that may jump at the start of each slab. With Radau's
// quadrature it is the Runge–Kutta method Radau IIA: of order 2s − 1 at the ends of the slabs,
// stable for any stiffness, and exact in every constraint at its s nodes.
#pragma once

#include <pinnjet/adaptive/space/history.hpp>

#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// A small matrix, by its rows.
using Tableau = std::vector<Numbers>;

struct Radau {
  int stages;
  Numbers nodes, weights;  // on a slab from 0 to 1
  Tableau derivative;      // from the changes since the start, at the nodes, to the rates there
  Tableau integral;        // its inverse
  Tableau analysis;        // from values at the nodes to Legendre coefficients

  PINNJET_COLD explicit Radau(int count)
      : stages(count),
        derivative(count, Numbers(count)),
        integral(derivative),
        analysis(derivative) {
    constexpr int newton_steps = 8;
    for (int i = 0; i < count; ++i) {  // the roots of P_s − P_{s−1}
      double xi = std::cos(2 * pi<> * (count - 1 - i) / (2 * count - 1));
      const auto difference = [&](int order) {
        const Line p = legendre_line(xi, count + 1, order);
        return p.at[count] / std::sqrt(2 * count + 1) - p.at[count - 1] / std::sqrt(2 * count - 1);
      };
      for (int step = 0; step < newton_steps && i + 1 < count; ++step)
        xi -= difference(0) / difference(1);
      const Line p = legendre_line(xi, count);
      nodes.push_back((xi + 1) / 2);
      weights.push_back(1 / dot(p.at, p.at, count));
      for (int k = 0; k < count; ++k) analysis[k][i] = weights[i] * p.at[k];
    }
    Numbers spread = nodes;  // the inverse barycentric weights, with the start as one more node
    for (int k = 0; k < count * count; ++k)
      spread[k / count] *= k / count == k % count ? 1 : nodes[k / count] - nodes[k % count];
    const Quadrature gauss(count);
    for (int i = 0; i < count; ++i) {
      derivative[i][i] = 1 / nodes[i];
      for (int j = 0; j < count; ++j) {
        if (j != i) derivative[i][j] = spread[i] / spread[j] / (nodes[i] - nodes[j]);
        if (j != i) derivative[i][i] += 1 / (nodes[i] - nodes[j]);
        const Line p = legendre_line(nodes[i] * (gauss.nodes[j] + 1) - 1, count);
        for (int k = 0; k < count; ++k)
          add_multiple(nodes[i] * gauss.weights[j] * p.at[k], analysis[k].data(),
                       integral[i].data(), count);
      }
    }
  }

  /// About the modulus of the eigenvalue of `derivative` that is nearest to the imaginary axis.
  double rate() const { return 1.75 * stages - 1.2; }
};

/// y += factor · T x, for vectors whose rows of that length are `stride` apart.
inline void add_combined(double factor, const Tableau& tableau, const double* x, double* y,
                         Index length, Index stride) {
  for (Index i = 0; i < std::ssize(tableau); ++i) {
    for (Index j = 0; j < std::ssize(tableau[i]); ++j)
      add_multiple(factor * tableau[i][j], x + j * stride, y + i * stride, length);
  }
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
