// Narrow features in the solution's own values, such as latent heat in a band of temperature. A fit
// whose nodes step over the band never learns of it.
#pragma once

#include <pinnjet/adaptive/problem/partitioner.hpp>
#include <pinnjet/adaptive/problem/structure.hpp>
#include <pinnjet/adaptive/space/transfer.hpp>

#include <algorithm>
#include <optional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// The first place on a segment at which an output passes `level`, as a share of the way. Within
/// `slack` of the level, it is on neither side.
inline std::optional<double> crossing(const PiecewiseField& field, int output, double level,
                                      double slack, const Place& from, const Place& to) {
  constexpr int parts = 32, rounds = 10;
  double lower = 0, upper = 1;
  for (int round = 0; round < rounds; ++round) {
    std::vector<Place> points;
    for (int i = 0; i <= parts; ++i)
      points.push_back(moved(from, lower + (upper - lower) * i / parts, moved(to, -1, from)));
    const Matrix values = values_at(field, points);
    int last = -1, next = 0;
    for (; next <= parts; ++next) {
      const double above = values(next, output) - level;
      if (round == 0 && std::abs(above) <= slack) continue;
      if (last >= 0 && (above > 0) != (values(last, output) > level)) break;
      last = next;
    }
    if (next > parts) return round == 0 ? std::nullopt : std::optional(upper);
    std::tie(lower, upper) =
        std::pair(lower + (upper - lower) * last / parts, lower + (upper - lower) * next / parts);
  }
  return upper;
}

/// Where a line passes from one switch to the next.
struct Band {
  Place middle;
  double share;  // of the line
};

/// The bands that the lines through the middle of a box cross, one along each axis.
inline std::vector<Band> bands_in(const Structure& structure, const PiecewiseField& field,
                                  const LocatedTerm& term, const Bounds& box) {
  constexpr double inside = 1 - 1e-9;  // so that the ends are in this box
  std::vector<Band> bands;
  for (const Switch& own : structure.switches) {
    for (int a = 0; a < structure.dimension && term.reads(own.output); ++a) {
      Place from = box.centre(), to = from;
      from[a] = box.at(a, -inside);
      to[a] = box.at(a, inside);
      const auto passing = [&](double level) {
        return crossing(field, own.output, level, 0, from, to);
      };
      const std::optional<double> middle = passing((own.level + own.next) / 2);
      if (!middle) continue;
      const double share = 2 * std::abs(passing(own.level).value_or(infinity) - *middle);
      from[a] += *middle * (to[a] - from[a]);
      if (term.holds(from)) bands.push_back({from, share});
    }
  }
  return bands;
}

inline std::string narrow_band_warning(const Switch& band) {
  return text("an equation changes within a narrow band of output ", band.output, ", near ",
              band.level, ", which the quadrature may step over; widen the band");
}

/// Scans each residual over the values that the outputs take, which only a pass can tell.
class SwitchSearch {
 public:
  SwitchSearch(Structure& structure, const Workers& workers)
      : structure_(structure),
        workers_(workers),
        scanned_(structure.outputs, {infinity, -infinity}) {}

  using Range = std::pair<double, double>;

  /// Whether any term does more than add and multiply the solution.
  bool has_candidates() const { return !candidates().empty(); }

  /// Adds to the structure's switches. Returns whether the answer passes a new one.
  bool finds_more(const Slabs& answer, const RoughSolution& solution) {
    return has_candidates() && finds_more(ranges_of(answer), solution);
  }

  /// The same from the values that each output takes.
  PINNJET_COLD bool finds_more(const std::vector<Range>& taken, RoughSolution solution) {
    const auto booking = workers_.book(Activity::scan);
    bool is_new = false;
    for (int j = 0; j < structure_.outputs; ++j) {
      const auto [least, most] = taken[j];
      if (!is_finite(most - least)) return false;
      solution.levels[j] = (least + most) / 2;
      if (least >= scanned_[j].first && most <= scanned_[j].second) continue;
      scanned_[j] = {least - margin * (most - least), most + margin * (most - least)};
      is_new = true;
    }
    const std::size_t known = structure_.switches.size();
    for (const LocatedTerm* term : candidates()) {
      const FrozenResidual frozen(*term, term->rows, solution);
      if (!is_new || scan(frozen, *term, -1).scan.hits.empty()) continue;
      for (int j = 0; j < structure_.outputs; ++j) {
        if (term->reads(j)) add(j, scan(frozen, *term, j));
      }
    }
    if (!structure_.switches.empty()) structure_.is_linear = structure_.is_affine = false;
    return std::any_of(structure_.switches.begin() + static_cast<Index>(known),
                       structure_.switches.end(), [&](const Switch& own) {
                         return own.level > taken[own.output].first &&
                                own.level < taken[own.output].second;
                       });
  }

  /// The first switch that is close to the next, if any.
  const Switch* narrow_band() const {
    for (const Switch& own : structure_.switches) {
      const auto [least, most] = scanned_[own.output];
      if (own.next - own.level < threshold::narrow_band * (most - least)) return &own;
    }
    return nullptr;
  }

 private:
  static constexpr double margin = 0.1;  // of a range, so that the next pass stays within it
  static constexpr double negligible = 1e-8, rounding = 1e-12;
  static constexpr std::size_t most_switches = 64;  // more are a staircase, which nodes do see

  std::vector<const LocatedTerm*> candidates() const {
    std::vector<const LocatedTerm*> terms;
    for (const LocatedTerm& term : structure_.terms) {
      if (!term.is_polynomial && !term.is_on_given_points()) terms.push_back(&term);
    }
    return terms;
  }

  std::vector<Range> ranges_of(const Slabs& answer) const {
    constexpr Index count = 1000;
    std::vector<Range> ranges(structure_.outputs, {infinity, -infinity});
    for (const LocatedTerm& term : structure_.terms) {
      if (term.is_integral() || term.is_soft()) continue;
      std::vector<Place> points = term.last_probes(count);
      for (const auto& slab : answer.all) {
        for (const Cell& cell : slab->cells) {
          if (term.is_equation() && term.holds(cell.tile.bounds.centre()))
            points.push_back(cell.tile.bounds.centre());
        }
      }
      const Matrix values = answer.at(points);
      for (const int j : term.outputs) {
        for (Index i = 0; i < values.rows(); ++i)
          ranges[j] = {std::min(ranges[j].first, values(i, j)),
                       std::max(ranges[j].second, values(i, j))};
      }
    }
    return ranges;
  }

  /// Along the values of one output, or with −1 of all at once, at one of the term's points.
  Partitioner::Task scan(const FrozenResidual& frozen, const LocatedTerm& term, int output) const {
    const Matrix row = term.tabulate(term.probes.select({term.probes.size() - 1}));
    const auto evaluate = [=, this, &frozen, &term](Samples& samples) {
      const Index count = samples.u.rows();
      samples.inside.assign(count, 1);
      samples.table.resize(count, row.cols());
      for (Index c = 0; c < row.cols(); ++c) std::fill_n(&samples.table(0, c), count, row(0, c));
      frozen.freeze(samples);
      for (int slot = 0; slot < term.slots; ++slot) {
        const int j = term.outputs[slot];
        for (int state = 0; state < FrozenResidual::states && (output < 0 || j == output);
             ++state) {
          double* const values = frozen.values_of(samples, state, slot);
          for (Index i = 0; i < count; ++i) values[i] = level_at(j, samples.u(i));
        }
      }
      try {
        frozen.evaluate(samples);
      } catch (const std::exception&) {  // such as a table of a property, beyond its end
        samples.inside.assign(count, 0);
        samples.values.setZero();
      }
    };
    const auto is_late = [this] { return workers_.is_late(); };
    const auto nothing = [](Samples& /*samples*/) {};
    return {.parameters = 1,
            .sample = evaluate,
            .scan = Scanner(workers_.cpu(), is_late)(
                {1, frozen.columns(), nothing, nothing, evaluate}, 2),
            .negligible = negligible,
            .is_late = is_late};
  }

  double level_at(int output, double u) const {
    return scanned_[output].first + u * (scanned_[output].second - scanned_[output].first);
  }

  void add(int output, Partitioner::Task task) {
    if (task.scan.hits.empty()) return;
    const Partitioner found(std::move(task));
    const Numbers edges = Features({{}, {1, 0, 0}}, found.breaks, found.bumps).edges(0);
    const double slack =
        rounding * std::max(std::abs(level_at(output, 0)), std::abs(level_at(output, 1)));
    for (std::size_t k = 0; k < edges.size() && edges.size() <= most_switches; ++k) {
      const double level = level_at(output, edges[k]);
      const double next = level_at(output, k + 1 < edges.size() ? edges[k + 1] : 1);
      const auto covers = [&](const Switch& own) {
        return own.output == output &&
               std::abs(own.level - level) <=
                   std::max(slack, (next - level) / 4 * (found.breaks.empty() ? 1 : 0));
      };
      if (std::none_of(structure_.switches.begin(), structure_.switches.end(), covers))
        structure_.switches.push_back({output, level, next, slack});
    }
  }

  Structure& structure_;
  const Workers& workers_;
  std::vector<Range> scanned_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
