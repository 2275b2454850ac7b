// How fast small changes of the solution can grow within a slab.
//
// A fit over a long slab damps what it cannot resolve, as any implicit method does, even a change
// that ought to grow. Two such fits then agree, and are both wrong.
#pragma once

#include <pinnjet/adaptive/assembly/rows.hpp>

#include <algorithm>
#include <span>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// M z′ + A z = 0, in small row-major matrices.
struct LinearOde {
  explicit LinearOde(Index size) : size(size), mass(size * size), slopes(size * size) {}

  Index size;
  Numbers mass, slopes;

  /// The largest real part of an eigenvalue, from the powers of a tiny step of implicit Euler. That
  /// serves where M is singular too. It is 0 if the equations do not determine z.
  double growth_rate() const {
    constexpr int halvings = 20, doublings = 4;  // of the unit of time
    Numbers power = euler_step(std::ldexp(1, -halvings)), square(power.size());
    double logarithm = 0, before = 0;
    for (int round = 0; round < halvings + doublings; ++round) {
      std::fill(square.begin(), square.end(), 0.0);
      for (Index i = 0; i < size * size; ++i)
        add_multiple(power[i], &power[i % size * size], &square[i / size * size], size);
      const double norm = std::sqrt(dot(square, square));
      if (!is_finite(norm) || norm == 0) return 0;
      for (Index i = 0; i < size * size; ++i) power[i] = square[i] / norm;
      before = std::exchange(logarithm, 2 * logarithm + std::log(norm));
    }
    return std::ldexp(logarithm - before, 1 - doublings);
  }

  /// (M + h A)⁻¹ M, by Gauss and Jordan.
  Numbers euler_step(double h) const {
    std::vector<Numbers> rows(size, Numbers(2 * size));
    for (Index i = 0; i < size * size; ++i) {
      rows[i / size][i % size] = mass[i] + h * slopes[i];
      rows[i / size][size + i % size] = mass[i];
    }
    for (Index k = 0; k < size; ++k) {
      const auto weaker = [k](const Numbers& a, const Numbers& b) {
        return a[k] * a[k] * dot(b, b) < b[k] * b[k] * dot(a, a);
      };
      rows[k].swap(*std::max_element(rows.begin() + k, rows.end(), weaker));
      if (rows[k][k] == 0) return Numbers(size * size);
      for (Index i = 0; i < size; ++i) {
        if (i != k)
          add_multiple(-rows[i][k] / rows[k][k], rows[k].data(), rows[i].data(), 2 * size);
      }
    }
    Numbers step(size * size);
    for (Index i = 0; i < size * size; ++i)
      step[i] = rows[i / size][size + i % size] / rows[i / size][i / size];
    return step;
  }
};

/// The logarithm of the factor by which a change that is uniform in space would grow, for the
/// linearised equations averaged over space and over each third of the slab.
inline double growth_over(const Structure& structure, const PiecewiseField& slab,
                          std::span<const Rows> groups, const Numbers& scales) {
  constexpr int parts = 3;
  const int time = structure.time;
  const double length = slab.bounds().width(time) / parts;
  // An output's state is its derivatives in time below its order, in units of its size.
  std::vector<Index> firsts{0};
  for (const Orders& orders : structure.orders)
    firsts.push_back(firsts.back() + std::max(orders[time], 1));
  const Index size = firsts.back();
  std::vector<LinearOde> odes(parts, LinearOde(size));
  int first_equation = 0;
  for (const LocatedTerm& term : structure.terms) {
    if (!term.is_equation()) continue;
    for (const Rows& rows : groups) {
      if (rows.term != &term) continue;
      const double share = slab.cells[rows.cells[0]].frame.share_of(slab.bounds());
      for (int n = 0; n < term.count * term.inputs(); ++n) {
        const int e = n / term.inputs(), input = n % term.inputs();
        const Orders& orders = term.orders_of(input);
        const int output = term.outputs[term.slot_of(input)], order = orders[time];
        if (!rows.is_active(e, input) || total_of(orders) != order ||
            term.components[term.component_of(input)].is_sum() ||
            order > structure.orders[output][time])
          continue;
        const bool is_rate = firsts[output] + order == firsts[output + 1];
        const Index row = firsts[(first_equation + e) % structure.outputs + 1] - 1;
        const Index entry = row * size + firsts[output] + order - (is_rate ? 1 : 0);
        const double factor = share * scales[output] / std::pow(length, order);
        for (Index p = 0; p < rows.size(); ++p) {
          const double along = (rows.points[p][time] - slab.bounds().lower[time]) / length;
          LinearOde& ode = odes[std::clamp(static_cast<int>(along), 0, parts - 1)];
          (is_rate ? ode.mass : ode.slopes)[entry] +=
              factor * rows.measures[p] * rows.slopes(e, input)[p];
        }
      }
    }
    first_equation += term.count;
  }
  double growth = 0;
  for (LinearOde& ode : odes) {
    for (Index i = 0; i < size; ++i) {
      if (std::binary_search(firsts.begin(), firsts.end(), i + 1)) continue;
      ode.mass[i * size + i] = 1;
      ode.slopes[i * size + i + 1] = -1;
    }
    if (slab.bounds().upper[time] <= structure.start) {  // the march goes backwards
      for (double& slope : ode.slopes) slope = -slope;
    }
    growth += std::max(ode.growth_rate(), 0.0);
  }
  return growth;
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
