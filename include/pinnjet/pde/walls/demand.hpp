// What the equations ask for at one point of the boundary, and how much some conditions give.
#pragma once

#include <pinnjet/pde/walls/symbol.hpp>
#include <pinnjet/pde/walls/terms.hpp>

#include <optional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA {

/// Numbers of conditions.
struct Demand {
  int least = 0, most = 0;  // at this wall
  int order = 0;            // at this one and the opposite one together
};

/// The sign of b·n for an equation b·∇u + f(u) = 0, and 0 for any other or for a flow along the
/// wall.
PINNJET_COLD inline int flow_along(const LinearRow& row, const std::vector<double>& normal,
                                   const std::vector<double>& widths) {
  constexpr double grazing = 1e-4;  // of the speed
  double across = 0, speed = 0, width = 0;
  for (int input = 0; input < row.term->inputs(); ++input) {
    const Partial& partial = row.partial(input);
    const double slope = row.slopes[0][input];
    for (const std::vector<double>& own : row.slopes) {
      if (partial.order > 0 && own[input] != (partial.order == 1 ? slope : 0)) return 0;
    }
    if (partial.order != 1) continue;
    across += slope * normal[partial.axes[0]];
    speed += std::abs(slope) / widths[partial.axes[0]];
  }
  for (std::size_t a = 0; a < normal.size(); ++a) width += std::abs(normal[a]) * widths[a];
  return std::abs(across) > grazing * speed * width ? (across > 0 ? 1 : -1) : 0;
}

class WallDemand {
 public:
  using Numbers = std::vector<double>;

  /// For the equations that read only `outputs`, behind the point `x` of a wall.
  WallDemand(const WallTerms& terms, std::vector<int> outputs, Numbers x, Numbers normal)
      : terms_(terms), outputs_(std::move(outputs)), x_(std::move(x)), normal_(std::move(normal)) {}

  /// What holds for every solution that was tried. It is not known if there are more equations than
  /// outputs or fewer, nor where the highest derivative vanishes at the wall beside a lower one, as
  /// on the axis of polar coordinates: there the solution's being finite is a condition.
  PINNJET_COLD std::optional<Demand> at_wall() const {
    constexpr double depth =
        1e-3;                    // of the domain, over which a regular coefficient hardly changes
    constexpr double steep = 3;  // and a factor that is more than that
    const LinearRows rows = rows_at(WallTerms::side_step);
    const std::vector<Polynomial> slow = determinants(rows, low), fast = determinants(rows, high);
    const std::vector<Polynomial> deeper = determinants(rows_at(depth), low);
    if (slow.empty() || deeper.size() != slow.size() || fast.size() != slow.size()) return {};
    Demand demand{slow[0].degree(), 0, slow[0].degree()};
    for (std::size_t s = 0; s < slow.size(); ++s) {
      const int order = slow[s].degree();
      if (order != demand.order || order != deeper[s].degree()) return {};
      for (int k = 0; k < order; ++k) {
        if (std::abs(slow[s].at[k] / slow[s].at[order]) >
            steep * std::abs(deeper[s].at[k] / deeper[s].at[order]))
          return {};
      }
      if (std::abs(deeper[s].at[order]) > steep * std::abs(slow[s].at[order])) return {};
      const auto before = symbol::roots_of(slow[s].at), after = symbol::roots_of(fast[s].at);
      demand.least = std::min(demand.least, symbol::layers(before, after, 1));
      demand.most = std::max(demand.most, order - symbol::layers(before, after, -1));
    }
    return demand;
  }

  /// Whether the same waves cross the whole domain behind the wall. A flow that turns round on the
  /// way, where the highest derivative vanishes, may leave by both ends or enter by both.
  PINNJET_COLD bool is_crossed_alike(double length) const {
    constexpr int stations = 8;
    std::optional<Polynomial> first;
    bool is_constant = true, drifts_alike = true;
    for (int i = 0, drift = 0; i <= stations; ++i) {
      const double depth =
          std::clamp(length * i / stations, WallTerms::side_step, length - WallTerms::side_step);
      const std::vector<Polynomial> all = determinants(rows_at(depth), high);
      if (all.empty()) return false;
      for (const Polynomial& own : all) {
        const int own_drift = symbol::drift(symbol::roots_of(own.at));
        if (!first) first = own, drift = own_drift;
        const symbol::Complex ratio = own.at.back() / first->at.back();
        if (own.degree() != first->degree() || ratio.real() <= 0) return false;
        is_constant = is_constant && ratio == symbol::Complex(1);
        drifts_alike = drifts_alike && own_drift == drift;
      }
    }
    return is_constant || drifts_alike;
  }

  /// How many of some conditions on the outputs are independent, by what they make of a few waves.
  PINNJET_COLD int rank(const LinearRows& conditions) const {
    constexpr double rounding = 1e-18;  // of a square
    std::vector<Numbers> basis;
    const auto inner = [](const Numbers& a, const Numbers& b) {
      double sum = 0;
      for (std::size_t i = 0; i < a.size(); ++i) sum += a[i] * b[i];
      return sum;
    };
    int unknown = 0;
    for (const LinearRow& row : conditions) {
      Numbers v = responses(row, conditions.size());
      const double before = inner(v, v);
      unknown += is_finite(before) ? 0 : 1;
      for (const Numbers& other : basis) {
        const double part = inner(v, other) / inner(other, other);
        for (std::size_t i = 0; i < v.size(); ++i) v[i] -= part * other[i];
      }
      if (is_finite(before) && inner(v, v) > rounding * before) basis.push_back(std::move(v));
    }
    return unknown + static_cast<int>(basis.size());
  }

 private:
  using Polynomial = symbol::Polynomial;

  /// Radians across the domain: enough for the highest derivatives to rule.
  static constexpr double low = 1e4, high = 1e6;
  /// A determinant takes 2 to this power minors.
  static constexpr std::size_t most_outputs = 8;

  Index column(int output) const {
    return std::find(outputs_.begin(), outputs_.end(), output) - outputs_.begin();
  }

  LinearRows rows_at(double depth) const {
    const Numbers x = terms_.beyond(x_, normal_, -depth);
    LinearRows rows = terms_.rows_of(terms_.equations_at(x), x);
    std::erase_if(rows, [&](const LinearRow& row) {
      const std::vector<int> read = row.outputs();
      return std::all_of(read.begin(), read.end(),
                         [&](int output) { return column(output) == std::ssize(outputs_); });
    });
    return rows;
  }

  /// One for each solution at which the slopes are finite, or one for all if they are the same.
  PINNJET_COLD std::vector<Polynomial> determinants(const LinearRows& rows,
                                                    double frequency) const {
    if (rows.empty() || rows.size() > most_outputs || rows.size() != outputs_.size() ||
        WallTerms::outputs_of_rows(rows) != outputs_)
      return {};
    const symbol::Wave wave = along_wall(frequency);
    const bool is_affine = std::all_of(rows.begin(), rows.end(), [](const LinearRow& row) {
      return std::count(row.slopes.begin(), row.slopes.end(), row.slopes[0]) ==
             std::ssize(row.slopes);
    });
    std::vector<Polynomial> all;
    for (std::size_t s = 0; s < (is_affine ? 1 : rows[0].slopes.size()); ++s) {
      std::vector<std::vector<Polynomial>> matrix;
      bool finite = true;
      for (const LinearRow& row : rows) {
        std::vector<Polynomial>& entries = matrix.emplace_back(rows.size());
        for (int input = 0; input < row.term->inputs(); ++input) {
          const double slope = row.slopes[s][input];
          finite = finite && is_finite(slope);
          if (slope == 0) continue;
          entries[column(row.output(input))].add_product(
              slope, symbol::symbol_of(row.partial(input), wave, {}), Polynomial::of(1));
        }
      }
      if (!finite) continue;
      if (all.emplace_back(symbol::determinant(matrix)).degree() < 0) return {};
    }
    return all;
  }

  /// A frequency with a part along every direction of the wall.
  symbol::Wave along_wall(double frequency) const {
    const Numbers& widths = terms_.widths();
    Random random;
    Numbers xi(widths.size());
    double across = 0, squares = 0;
    for (std::size_t a = 0; a < xi.size(); ++a) {
      xi[a] = random.uniform(0.5, 1);
      across += xi[a] * normal_[a] * widths[a];
      squares += std::pow(normal_[a] * widths[a], 2);
    }
    symbol::Wave wave{{}, normal_};
    for (std::size_t a = 0; a < xi.size(); ++a) {
      const double own = xi[a] - across * normal_[a] * widths[a] / squares;
      wave.along.emplace_back(0, std::abs(normal_[a]) == 1 ? 0 : frequency * own / widths[a]);
    }
    return wave;
  }

  /// What a condition makes of that many smooth waves in each output, at each point of its pair.
  PINNJET_COLD Numbers responses(const LinearRow& row, std::size_t waves) const {
    Numbers all(2 * outputs_.size() * waves);
    Random random;
    for (std::size_t w = 0; w < waves; ++w) {
      symbol::Wave wave{{}, Numbers(x_.size())};
      for (const double width : terms_.widths())
        wave.along.emplace_back(random.uniform(-4, 4) / width);
      for (int input = 0; input < row.term->inputs(); ++input) {
        const auto j = static_cast<std::size_t>(column(row.output(input)));
        double slope = 0;  // the first that is not zero
        for (const Numbers& own : row.slopes) slope = slope != 0 ? slope : own[input];
        if (slope == 0 || j == outputs_.size()) continue;
        const Polynomial effect = symbol::symbol_of(row.partial(input), wave, row.normal);
        all[(2 * j + row.member(input)) * waves + w] +=
            slope * static_cast<double>(effect.at.at(0).real());
      }
    }
    return all;
  }

  const WallTerms& terms_;
  std::vector<int> outputs_;
  Numbers x_, normal_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA
