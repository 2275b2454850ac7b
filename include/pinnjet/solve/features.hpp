// The narrow features of a problem's data, which the random points of `solve` would miss.
#pragma once

#include <pinnjet/pde/scan/scanner.hpp>
#include <pinnjet/solve/plan.hpp>

#include <algorithm>
#include <vector>

namespace pinnjet::detail {

/// For each term, points on and around its features. Each stands for one point of the scan.
template <Backend B>
PINNJET_COLD std::vector<Points> find_features(const InUnits<B>& net, const ProblemShape& shape,
                                               const Variations<B>& variations) {
  constexpr Index most = 4096, few = 64;
  std::vector<Points> all(variations.equations.size());
  if (shape.dimension() > scan::most_axes || shape.has_energy) return all;
  const auto made = variations.make(
      net, 0, [](int /*k*/, TermSpec& /*spec*/) {}, few);
  const Matrix values = net.predict(points_of(*made->loss, few, true), variations.compute);
  RoughSolution rough{{}, {}, {1, 1, 1, 1}};
  for (int a = 0; a < shape.dimension(); ++a) rough.widths[a] = shape.max(a) - shape.min(a);
  for (Index j = 0; j < values.cols(); ++j) {
    const auto [least, greatest] =
        std::minmax_element(&values(0, j), &values(0, j) + values.rows());
    rough.levels.push_back((*least + *greatest) / 2);
    rough.sizes.push_back(*greatest > *least ? (*greatest - *least) / 2 : 1);
  }
  const Cpu cpu({.threads = variations.compute.threads});
  const Scanner scanner(cpu, [] { return false; });
  for (int k = 0; k < std::ssize(all); ++k) {
    const Equations& term = variations.equations[k];
    if (term.spec.weight == 0 || term.spec.reduction != Reduction::squares) continue;
    all[k] = points_on_features(FrozenResidual(term, made->loss->points(k).rows(), rough), scanner,
                                rough.widths, most);
  }
  return all;
}

}  // namespace pinnjet::detail
