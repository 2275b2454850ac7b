// Integrals over a region, with error estimates.
//
// Smooth pieces get product rules on cells, which are halved where the integrand's last Legendre
// coefficients are large. A cut curve is first split at its cuts. Other cut patches get
// independent scramblings of Sobol's points, whose spread gives the error.
#pragma once

#include <pinnjet/core/gauss.hpp>
#include <pinnjet/geometry/cuts.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

namespace pinnjet::detail::geo {

/// A row of values for each point.
using Integrand = std::function<Matrix(const Points&)>;

/// ∫ f, its error, and ∫ |f|.
struct Total {
  double value = 0, error = 0, size = 0;

  void add(const Total& part) { value += part.value, error += part.error, size += part.size; }
};
using Totals = std::vector<Total>;  // one for each column of the integrand

/// Points of patches with their weights. A rejected point keeps its place, and adds nothing.
class WeightedPoints {
 public:
  explicit WeightedPoints(const Region& region) : region_(region) {}

  void add(Probe& probe, double weight) {
    if (probe.place()) {
      kept_.emplace_back(count_, weight);
      numbers_.insert(numbers_.end(), probe.x.begin(), probe.x.end());
      numbers_.insert(numbers_.end(), probe.normal.begin(), probe.normal.end());
    }
    ++count_;
  }

  /// The weight times the integrand, in the order in which the points were added.
  Matrix terms(const Integrand& integrand, Index columns) const {
    Matrix terms(count_, columns);
    std::fill_n(terms.data(), terms.size(), 0.0);
    if (kept_.empty()) return terms;
    Points points = room_for(region_, std::ssize(kept_));
    const Index d = region_.dimension;
    for (Index i = 0; i < points.size(); ++i) {
      for (Index j = 0; j < d; ++j) points.coordinates(i, j) = numbers_[2 * d * i + j];
      for (Index j = 0; j < points.normals.cols(); ++j) {
        points.normals(i, j) = numbers_[2 * d * i + d + j];
      }
    }
    const Matrix values = integrand(points);
    for (Index i = 0; i < points.size(); ++i) {
      for (Index j = 0; j < columns; ++j) terms(kept_[i].first, j) = kept_[i].second * values(i, j);
    }
    return terms;
  }

 private:
  const Region& region_;
  std::vector<std::pair<Index, double>> kept_;
  std::vector<double> numbers_;
  Index count_ = 0;
};

inline bool is_cut(const Patch& patch) {
  return patch.map != patch.uncut || patch.kept.value_or(0) < 1;
}

/// The stretches that a cut curve keeps, from a scan of `steps` steps.
inline std::vector<Patch> stretches_of(const Patch& curve, int dimension, int steps) {
  Probe probe(curve, dimension);
  const auto keeps = [&](double u) { return probe.u[0] = u, probe.place(); };
  std::vector<double> ends = cuts_along(keeps, steps);
  if (keeps(0x1p-50)) ends.insert(ends.begin(), 0);
  ends.push_back(1);
  std::vector<Patch> stretches;
  for (std::size_t k = 0; k + 1 < ends.size(); k += 2) {
    const double start = ends[k], length = ends[k + 1] - start;
    stretches.emplace_back(1, curve.extent * length,
                           [=, map = curve.map](const double* u, double* x, double* normal) {
                             const double along = start + length * u[0];
                             return (*map)(&along, x, normal);
                           });
  }
  return stretches;
}

/// The interpolatory rule on Chebyshev's extreme points, moved just inside [−1, 1]. Gauss's nodes
/// would miss a jump near a cell's end, and the ends themselves may be singular.
struct CellRule {
  std::vector<double> nodes, weights;
  std::vector<double> last, previous;  ///< Σ last[i] weights[i] f(nodes[i]) is f's top coefficient

  explicit CellRule(int n) : nodes(n), weights(n), last(n), previous(n) {
    for (int i = 0; i < n; ++i) nodes[i] = -(1 - 1e-4) * std::cos(pi<> * i / (n - 1));
    const GaussRule exact = gauss_rule(n);
    Vector p(n);
    for (int i = 0; i < n; ++i) {
      for (int g = 0; g < n; ++g) {
        double lagrange = exact.weights[g];
        for (int k = 0; k < n; ++k) {
          if (k != i) lagrange *= (exact.nodes[g] - nodes[k]) / (nodes[i] - nodes[k]);
        }
        legendre(exact.nodes[g], p);
        weights[i] += lagrange;
        last[i] += lagrange * p[n - 1] * (2 * n - 1);
        previous[i] += lagrange * p[n - 2] * (2 * n - 3);
      }
      last[i] /= weights[i];
      previous[i] /= weights[i];
    }
  }
};

/// Adaptive cubature over a region whose patches are smooth, with `order` nodes along each axis.
class AdaptiveCells {
 public:
  AdaptiveCells(const Region& region, const Integrand& integrand, Index columns, int order)
      : region_(region), integrand_(integrand), columns_(columns), rule_(order) {}

  static double nodes_in(const Patch& patch, double order) {
    return std::pow(order, patch.parameters);
  }

  Totals integrate(double tolerance, double budget) {
    const double whole = region_.total();
    for (const Patch& patch : region_.patches) {
      const auto p = static_cast<std::size_t>(patch.parameters);
      cells_.push_back({&patch, std::vector(p, 0.0), std::vector(p, 1.0)});
      // Some thousands of points at the least, or a narrow peak could fall between them all.
      const double wanted = std::min(budget / 4, 8192.0) * patch.extent / whole / nodes_in(patch);
      const std::size_t first = cells_.size() - 1;
      for (std::size_t k = 0; p > 0 && std::exp2(k + 1) <= wanted; ++k) {
        for (std::size_t c = cells_.size(); c-- > first;) halve(cells_[c], k % p);
      }
    }
    for (;;) {
      Totals totals(columns_);
      for (Cell& cell : cells_) {
        if (cell.totals.empty()) budget -= nodes_in(*cell.patch);
      }
      evaluate_new_cells();
      for (const Cell& cell : cells_) {
        for (Index j = 0; j < columns_; ++j) totals[j].add(cell.totals[j]);
      }
      const auto is_met = [&](const Total& total) { return total.error <= tolerance * total.size; };
      if (std::all_of(totals.begin(), totals.end(), is_met) || !refine(totals, budget)) {
        return totals;
      }
    }
  }

 private:
  struct Cell {
    const Patch* patch;
    std::vector<double> lower, width;
    Totals totals{};                    // empty until it is evaluated
    std::vector<double> axis_errors{};  // axes × columns
  };

  double nodes_in(const Patch& patch) const {
    return nodes_in(patch, static_cast<double>(rule_.nodes.size()));
  }

  void halve(Cell& cell, std::size_t axis) {
    cell.totals.clear();
    cell.width[axis] /= 2;
    Cell upper = cell;
    upper.lower[axis] += upper.width[axis];
    cells_.push_back(std::move(upper));
  }

  /// Halves the worst cells along their worst axes. Returns whether there was room for any.
  bool refine(const Totals& totals, double budget) {
    struct Choice {
      double error;
      std::size_t cell, axis;
    };
    std::vector<Choice> choices;
    for (std::size_t c = 0; c < cells_.size(); ++c) {
      Choice worst{0, c, 0};
      for (std::size_t k = 0; k < cells_[c].axis_errors.size(); ++k) {
        const double size = totals[k % totals.size()].size, error = cells_[c].axis_errors[k];
        if (error > worst.error * size) worst = {error / size, c, k / totals.size()};
      }
      if (worst.error > 0 && cells_[c].width[worst.axis] > 1e-10) choices.push_back(worst);
    }
    std::stable_sort(choices.begin(), choices.end(),
                     [](const Choice& a, const Choice& b) { return a.error > b.error; });
    const std::size_t before = cells_.size();
    for (const Choice& choice : choices) {
      budget -= 2 * nodes_in(*cells_[choice.cell].patch);
      if (budget < 0 || choice.error < choices[0].error / 16) break;
      halve(cells_[choice.cell], choice.axis);
    }
    return cells_.size() > before;
  }

  void evaluate_new_cells() {
    WeightedPoints points(region_);
    for (const Cell& cell : cells_) {
      if (cell.totals.empty()) place_nodes(cell, points);
    }
    const Matrix terms = points.terms(integrand_, columns_);
    Index first = 0;
    for (Cell& cell : cells_) {
      if (!cell.totals.empty()) continue;
      cell.axis_errors.resize(cell.width.size() * columns_);
      for (Index j = 0; j < columns_; ++j) add_column(cell, j, &terms(first, j));
      first += static_cast<Index>(nodes_in(*cell.patch));
    }
  }

  void place_nodes(const Cell& cell, WeightedPoints& points) const {
    const Patch& patch = *cell.patch;
    const Index n = std::ssize(rule_.nodes);
    // The maps of balls and simplices go as √u at their ends, which u = s² (3 − 2s) makes smooth.
    const bool has_roots = !patch.is_box && patch.parameters > 1;
    Probe probe(patch, region_.dimension);
    for (Index i = 0, count = static_cast<Index>(nodes_in(patch)); i < count; ++i) {
      double weight = patch.extent;
      for (Index a = 0, rest = i; a < patch.parameters; ++a, rest /= n) {
        const double s = cell.lower[a] + cell.width[a] * (1 + rule_.nodes[rest % n]) / 2;
        probe.u[a] = has_roots ? s * s * (3 - 2 * s) : s;
        weight *= cell.width[a] * rule_.weights[rest % n] / 2 * (has_roots ? 6 * s * (1 - s) : 1);
      }
      points.add(probe, weight);
    }
  }

  /// Along each axis, the error is taken as the last two Legendre coefficients that the nodes see.
  void add_column(Cell& cell, Index column, const double* terms) const {
    const Index n = std::ssize(rule_.nodes), count = static_cast<Index>(nodes_in(*cell.patch));
    Total total;
    for (Index i = 0; i < count; ++i) total.add({terms[i], 0, std::abs(terms[i])});
    for (Index a = 0, stride = 1; a < cell.patch->parameters; ++a, stride *= n) {
      double last = 0, previous = 0;
      for (Index i = 0; i < count; ++i) {
        last += rule_.last[i / stride % n] * terms[i];
        previous += rule_.previous[i / stride % n] * terms[i];
      }
      const double error = 2 * std::hypot(last, previous);
      cell.axis_errors[a * columns_ + column] = error;
      total.error += error;
    }
    cell.totals.push_back(total);
  }

  const Region& region_;
  const Integrand& integrand_;
  Index columns_;
  CellRule rule_;
  std::vector<Cell> cells_;
};

/// The mean of 16 scramblings. Its error is four standard errors, and three points' worth for a
/// sliver that all of them treat alike.
inline Totals sampled_totals(const Region& region, const Patch& patch, const Integrand& integrand,
                             Index columns, double budget, Random& random) {
  constexpr int rounds = 16;
  const auto count = static_cast<Index>(
      std::bit_floor(static_cast<std::uint64_t>(std::max(budget / rounds, 16.0))));
  const Design design = patch.parameters > max_sobol_dimension ? independent_points : sobol_points;
  WeightedPoints points(region);
  Probe probe(patch, region.dimension);
  for (int round = 0; round < rounds; ++round) {
    const Sequence next = design(patch.parameters, count, random);
    for (Index i = 0; i < count; ++i) {
      next(probe.u.data());
      points.add(probe, patch.extent / static_cast<double>(count * rounds));
    }
  }
  const Matrix terms = points.terms(integrand, columns);
  Totals totals(columns);
  for (Index j = 0; j < columns; ++j) {
    std::vector<double> sums(rounds);
    double largest = 0, spread = 0;
    for (Index i = 0; i < terms.rows(); ++i) {
      sums[i / count] += terms(i, j);
      totals[j].add({terms(i, j), 0, std::abs(terms(i, j))});
      largest = std::max(largest, std::abs(terms(i, j)));
    }
    for (const double sum : sums) spread = std::hypot(spread, sum - totals[j].value / rounds);
    totals[j].error = 4 * spread * std::sqrt(rounds / (rounds - 1.0)) + 3 * largest;
  }
  return totals;
}

/// Integrates each column to `tolerance` times its ∫ |f|, or at about `budget` points.
inline Totals cubature(const Region& region, const Integrand& integrand, Index columns,
                       double tolerance, double budget) {
  Region smooth{region.dimension, region.is_boundary, {}};
  std::vector<const Patch*> rough;
  double whole = 0, rough_extent = 0;
  for (const Patch& patch : region.patches) whole += patch.extent;
  const auto nodes_at = [&](int order) {
    double nodes = 0;
    for (const Patch& piece : smooth.patches) nodes += AdaptiveCells::nodes_in(piece, order);
    return nodes;
  };
  constexpr int least_order = 5;
  for (const Patch& patch : region.patches) {
    const auto before = std::ssize(smooth.patches);
    if (patch.parameters == 1 && is_cut(patch)) {
      for (const Patch& piece : smooth_pieces(patch)) {
        const int steps = 16 + static_cast<int>(survey_points * piece.extent / whole);
        for (const Patch& stretch : stretches_of(piece, region.dimension, steps)) {
          smooth.patches.push_back(stretch);
        }
      }
      continue;
    }
    if (patch.parameters == 0 || (patch.parameters <= 4 && !is_cut(patch))) {
      for (const Patch& piece : smooth_pieces(patch)) smooth.patches.push_back(piece);
      if (patch.parameters < 2 || nodes_at(least_order) <= budget) continue;
      smooth.patches.erase(smooth.patches.begin() + before, smooth.patches.end());
    }
    rough.push_back(&patch);
    rough_extent += patch.extent;
  }
  if (!rough.empty() && !smooth.patches.empty()) budget /= 2;

  int order = 12;
  while (order > least_order && nodes_at(order) > budget / 2) --order;
  Totals totals = AdaptiveCells(smooth, integrand, columns, order).integrate(tolerance, budget);
  Random random;
  for (const Patch* patch : rough) {
    const Totals part = sampled_totals(region, *patch, integrand, columns,
                                       budget * patch->extent / rough_extent, random);
    for (Index j = 0; j < columns; ++j) totals[j].add(part[j]);
  }
  for (Total& total : totals) total.error += 1e-13 * total.size;  // rounding
  return totals;
}

}  // namespace pinnjet::detail::geo
