// Where `solve` starts: each output near the values that the conditions give it, and in units of
// about the size of its variation.
#pragma once

#include <pinnjet/solve/plan.hpp>
#include <pinnjet/solve/variation.hpp>
#include <pinnjet/train/train.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace pinnjet::detail {

/// Of an output's offset. A smaller scale would take many steps to outgrow.
inline constexpr double least_variation = 0.05;

/// The constants that meet those residuals of a term that are linear in output j, while the other
/// outputs are 0. The network of `flat` has no scale, and so gives its offsets everywhere.
template <Backend B>
PINNJET_COLD std::vector<double> levels_of(Variation<B>& flat, int term, int j) {
  const TermPoints& points = flat.loss->points(term);
  const Matrix table = points.table_for(points.points());
  const auto residuals_at = [&](double level) {
    flat.net.offset(j) = level;
    flat.loss->absorb();
    return flat.loss->residuals(term, table);
  };
  constexpr double step = 1024, straight = 1e-3;  // so far out, any curve bends more than that
  const Matrix far = residuals_at(2 * step), near = residuals_at(step), r = residuals_at(0);
  std::vector<double> levels;
  for (Index i = 0; i < r.size(); ++i) {
    const double rise = near(i) - r(i);
    const double level = -step * r(i) / rise;
    if (is_finite(level) && std::abs(far(i) - near(i) - rise) < straight * std::abs(rise)) {
      levels.push_back(level);
    }
  }
  return levels;
}

/// The mean of the values that an output is given, if they have one sign; otherwise 0. Terms that
/// read values alone come first, and then other conditions on a boundary.
template <Backend B>
PINNJET_COLD double level_of(Variation<B>& flat, const ProblemShape& shape, int j) {
  std::vector<double> levels;
  for (const bool values_alone : {true, false}) {
    for (int k = 0; k < flat.loss->sampled_terms(); ++k) {
      const TermLoss& term = flat.loss->terms()[k];
      const bool chosen =
          values_alone ? shape.reads_values_alone[k] : flat.loss->points(k).rows().normals > 0;
      if (!chosen || !term.squared || term.weight == 0) continue;
      for (const double level : levels_of(flat, k, j)) levels.push_back(level);
    }
    if (levels.empty()) continue;
    const auto [least, most] = std::minmax_element(levels.begin(), levels.end());
    if (*least <= 0 && *most >= 0) return 0;
    return std::accumulate(levels.begin(), levels.end(), 0.0) / static_cast<double>(levels.size());
  }
  return 0;
}

/// To a power of ten. Within a factor of 30 it is 1.
inline double order_of_magnitude(double size) {
  constexpr double tolerable = 1.5;  // decades
  const double power = std::log10(size);
  return is_finite(power) && std::abs(power) > tolerable ? std::pow(10, std::round(power)) : 1;
}

/// Whether all residuals are linear on constants, from the offsets of `net` to twice as much.
template <Backend B>
PINNJET_COLD bool is_linear(Variation<B>& flat, InUnits<B>& net) {
  constexpr double straight = 1e-6;
  for (int k = 0; k < flat.loss->sampled_terms(); ++k) {
    const TermPoints& points = flat.loss->points(k);
    const Matrix table = points.table_for(points.points());
    const auto residuals_at = [&](double factor) {
      for (int j = 0; j < net.outputs(); ++j) flat.net.offset(j) = factor * net.offset(j);
      flat.loss->absorb();
      return flat.loss->residuals(k, table);
    };
    const Matrix low = residuals_at(1), middle = residuals_at(1.5), high = residuals_at(2);
    const double bend = (low + high - 2 * middle).norm();
    if (!is_finite(bend) || bend > straight * (low.norm() + high.norm())) return false;
  }
  return true;
}

/// Brings each output that has an offset to within a tenth of it, where an Arrhenius factor or a
/// logarithm is tame. A linear problem has no need of so flat a start, and trains faster without.
template <Backend B>
PINNJET_COLD void draw_near(InUnits<B>& net, const Matrix& points, const Compute& compute) {
  constexpr double nearness = 0.1;
  const Matrix u = net.predict(points, compute);
  for (int j = 0; j < net.outputs(); ++j) {
    double farthest = 0;
    for (Index i = 0; i < u.rows(); ++i) {
      farthest = std::max(farthest, std::abs(u(i, j) - net.offset(j)));
    }
    const double factor = nearness * std::abs(net.offset(j)) / farthest;
    if (factor > 0 && factor < 1) net.transform(j, factor, 0);
  }
}

/// Sets the units of `net`, the scales by a rough fit of the last layer alone. It uses few points,
/// so that its cost does not grow with the problem's. Returns each term's steepness at the start.
template <Backend B>
PINNJET_COLD std::vector<double> choose_units(InUnits<B>& net, const ProblemShape& shape,
                                              const Variations<B>& variations, std::uint64_t seed,
                                              double seconds) {
  const Index parameters = net.parameters().size();
  constexpr Index steps = 12, fewest = 128, operations = 100'000'000;  // for a term in a step
  const Index most = std::max(fewest, operations / (parameters * parameters));
  const auto on_few_points = [&](const InUnits<B>& of) {
    return variations.make(
        of, seed, [](int /*k*/, TermSpec& spec) { spec.redraw_every = 0; }, most);
  };
  const auto flat = on_few_points(net);
  for (int j = 0; j < net.outputs(); ++j) flat->net.scale(j) = 0;
  for (int j = 0; j < net.outputs(); ++j) net.offset(j) = level_of(*flat, shape, j);
  const bool linear = is_linear(*flat, net);
  const Matrix everywhere = points_of(*flat->loss, most, false);

  InUnits<B> start = net;
  start.freeze_hidden_layers();
  if (!linear) draw_near(start, everywhere, variations.compute);
  const auto rough = on_few_points(start);
  rough->loss->adapts_units = !rough->loss->unknowns().thetas.empty();
  run_aside(*rough->loss, LevenbergMarquardt{}, {.steps = steps, .seconds = seconds, .seed = seed},
            Balance<B>(*rough->loss));

  std::vector<double> sizes(net.outputs());
  for (int k = 0; k < rough->loss->sampled_terms(); ++k) {
    const Matrix u = rough->net.predict(rough->loss->points(k).points(), variations.compute);
    for (int j = 0; j < net.outputs(); ++j) {
      double squares = 0;
      for (Index i = 0; i < u.rows(); ++i) squares += std::pow(u(i, j) - net.offset(j), 2);
      sizes[j] = std::max({sizes[j], std::sqrt(squares / static_cast<double>(u.rows())),
                           least_variation * std::abs(net.offset(j))});
    }
  }
  // An output that the rough fit leaves near 0 may yet grow to the size of the others.
  const double common = order_of_magnitude(*std::max_element(sizes.begin(), sizes.end()));
  for (int j = 0; j < net.outputs(); ++j) {
    net.scale(j) = net.offset(j) == 0 ? common : order_of_magnitude(sizes[j]);
  }
  if (!linear) draw_near(net, everywhere, variations.compute);
  return term_steepness(*on_few_points(net)->loss);
}

}  // namespace pinnjet::detail
