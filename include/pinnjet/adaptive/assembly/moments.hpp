// Rows that penalise a residual's low moments.
//
// Equilibration suits a typical mode. A smooth residual of the same size changes the solution far
// more, and far from where it is, yet plain least squares takes it on gladly to be rid of a little
// roughness. So the low moments of a residual count again, with large weights. The fit then all but
// conserves what the equations do, as Galerkin's method would.
#pragma once

#include <pinnjet/adaptive/space/tiling.hpp>

#include <cmath>
#include <span>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// The weight of a moment of that degree: about how much further it moves a solution than a typical
/// mode of the residual does. `strictness` is a further factor on the mean.
inline double emphasis(int degree, double strictness) {
  return std::array{100 * strictness, 40 * std::sqrt(strictness), 16.0, 0.0}[std::min(degree, 3)];
}

/// A row for each polynomial of low degree that the points tell apart, to multiply residuals that
/// are weighted by the roots of `measures`. The rows are orthogonal, and as long as their emphasis.
inline std::vector<Numbers> moments_of(std::span<const Place> points, const Numbers& measures,
                                       double strictness) {
  constexpr double dependent = 1e-8;  // of a row's square, that is left after Gram and Schmidt
  Bounds bounds;
  for (const Place& x : points) bounds.include(x);
  const Index size = std::ssize(points);
  struct Monomial {
    int degree, last_axis;
  };
  std::vector<Monomial> monomials{{0, 0}};
  std::vector<Numbers> rows;
  const auto add = [&](Numbers row) {
    const double before = dot(row, row);
    for (const Numbers& other : rows)
      add_multiple(-dot(row, other), other.data(), row.data(), size);
    const double left = dot(row, row);
    if (left <= dependent * before) return false;
    for (double& entry : rows.emplace_back(std::move(row))) entry *= 1 / std::sqrt(left);
    return true;
  };
  Numbers roots = measures;
  for (double& root : roots) root = std::sqrt(root);
  add(roots);
  std::array<Numbers, max_dimension> xi;
  for (int a = 0; a < max_dimension; ++a) {
    for (Index p = 0; bounds.width(a) > 0 && p < size; ++p)
      xi[a].push_back(bounds.xi(a, points[p][a]));
  }
  for (std::size_t k = 0; k < rows.size() && emphasis(monomials[k].degree + 1, strictness) > 0;
       ++k) {
    for (int a = monomials[k].last_axis; a < max_dimension; ++a) {
      Numbers row(size);
      add_products(rows[k].data(), xi[a].data(), row.data(), std::ssize(xi[a]));
      if (add(std::move(row))) monomials.push_back({monomials[k].degree + 1, a});
    }
  }
  for (std::size_t k = 0; k < rows.size(); ++k) {
    const double weight = emphasis(monomials[k].degree, strictness);
    for (double& entry : rows[k]) entry *= weight;
  }
  return rows;
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
