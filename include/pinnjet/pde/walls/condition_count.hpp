// Counts the conditions on each piece of the boundary against what the equations ask for there.
//
// Residuals cannot show that a condition is missing: boxes and networks are both so smooth that
// they carry the data of other walls across a bare one. A piece is a set of points of one patch at
// which the same terms hold.
#pragma once

#include <pinnjet/pde/walls/demand.hpp>

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA {

/// A piece of the boundary with too few conditions, or with too many.
struct Imbalance {
  int given, asked;
  std::vector<int> outputs;                 // that the equations and conditions there couple
  std::vector<std::vector<double>> points;  // spread over it
  bool is_initial = false;        // several outputs start here, and may have to meet a constraint
  std::optional<int> axis{};      // if the numbers are for both ends of this one together
  std::map<int, Points> terms{};  // that have a region, each with its points there
};

class ConditionCount {
 public:
  std::vector<Imbalance> missing, surplus;

  /// `unknowns` is how many numbers are to be found besides the solution.
  PINNJET_COLD ConditionCount(WallTerms& terms, int unknowns) : terms_(terms), unknowns_(unknowns) {
    std::size_t patches = 0;
    for (const int k : terms.equations()) patches += terms.outline(k).surface.size();
    for (const int k : terms.equations()) {
      for (const geo::Patch& patch : terms.outline(k).surface) {
        const Index count = patch.parameters == 0 ? 1
                            : patch.pieces        ? 4 * probes
                                           : std::clamp<Index>(16 * probes / patches, 8, probes);
        for (const std::vector<Spot>& piece : pieces_of(k, patch, count)) {
          for (std::size_t i = 0; i < std::min(piece.size(), patches < 16 ? counts : 1); ++i) {
            if (count_at(piece, piece[i])) break;
          }
        }
      }
    }
    for (const auto& [k, bare] : bare_) {
      if (!bare.outflow.empty())
        missing.insert(missing.end(), bare.inflow.begin(), bare.inflow.end());
    }
    if (!missing.empty() && terms.has_inner_conditions()) missing.clear();
    // A wall that lacks a condition of its own explains why the two ends together do.
    const auto is_joint = [](const Imbalance& own) { return own.axis.has_value(); };
    if (!std::all_of(missing.begin(), missing.end(), is_joint)) std::erase_if(missing, is_joint);
  }

 private:
  using Numbers = std::vector<double>;
  using Cover = WallTerms::Cover;

  static constexpr Index probes = 256;      // of a patch; a piece needs two, so about a hundredth
  static constexpr std::size_t counts = 3;  // points of a piece at which the symbol is taken

  struct Spot {
    Numbers x, normal;
    std::vector<Cover> covers;
  };

  /// The pieces of a transport equation's boundary that have no condition. Each characteristic
  /// needs one where it enters, or else each needs one where it leaves.
  struct Bare {
    std::vector<Imbalance> inflow, outflow;
  };

  /// The conditions on some outputs at one point.
  struct Supply {
    LinearRows all, paired;
    int exact = 0, exact_paired = 0;  // rows that hold at the very point
  };

  PINNJET_COLD std::vector<std::vector<Spot>> pieces_of(int k, const geo::Patch& patch,
                                                        Index count) {
    constexpr Index most_trials = 16;  // for each point, on a patch that is mostly cut away
    Random random;
    const geo::Sequence next = (patch.parameters > 3 ? geo::independent_points : geo::sobol_points)(
        patch.parameters, count, random);
    geo::Probe probe(patch, terms_.dimension());
    std::vector<Spot> spots;
    std::vector<std::vector<int>> keys;
    for (Index trial = 0, placed = 0; trial < most_trials * count && placed < count; ++trial) {
      next(probe.u.data());
      if (!probe.place()) continue;
      ++placed;
      std::vector<int> key = terms_.equations_at(side(probe.x, probe.normal, -1));
      const std::vector<int> ahead = terms_.equations_at(side(probe.x, probe.normal, 1));
      // Of several equations that end here, the first has the point.
      const auto ends = [&](int other) { return common({other}, ahead).empty(); };
      const auto first = std::find_if(key.begin(), key.end(), ends);
      if (first == key.end() || *first != k) continue;
      key.push_back(-1);
      key.insert(key.end(), ahead.begin(), ahead.end());
      keys.push_back(std::move(key));
      spots.push_back({probe.x, probe.normal, terms_.covers(probe.x, &probe)});
      terms_.add_given(probe.x, spots.back().covers);
    }
    // A condition may also be switched off by its weights or its coefficients.
    std::map<int, Index> taken;
    std::map<int, std::vector<LinearRows>> rows;
    for (const auto& [term, points] : points_by_term(spots))
      rows[term] = terms_.rows_at(term, points);
    std::map<std::vector<int>, std::vector<Spot>> sorted;
    for (std::size_t i = 0; i < spots.size(); ++i) {
      for (const Cover& cover : spots[i].covers) {
        keys[i].insert(keys[i].end(), {-1, cover.term, cover.member});
        if (cover.given >= 0) continue;
        for (const LinearRow& row : rows[cover.term][taken[cover.term]++])
          keys[i].push_back(row.equation);
      }
      sorted[keys[i]].push_back(std::move(spots[i]));
    }
    std::vector<std::vector<Spot>> pieces;
    for (auto& [key, piece] : sorted) {
      if (piece.size() > 1 || count == 1) pieces.push_back(std::move(piece));
    }
    return pieces;
  }

  static std::map<int, Points> points_by_term(const std::vector<Spot>& spots) {
    std::map<int, std::pair<std::vector<Numbers>, std::vector<Numbers>>> lists;
    for (const Spot& spot : spots) {
      for (const Cover& cover : spot.covers) {
        if (cover.given >= 0) continue;
        lists[cover.term].first.push_back(cover.x);
        lists[cover.term].second.push_back(cover.normal);
      }
    }
    std::map<int, Points> all;
    for (const auto& [term, list] : lists)
      all[term] = WallTerms::points_of(list.first, list.second);
    return all;
  }

  Numbers side(const Numbers& x, const Numbers& normal, int sign) const {
    return terms_.beyond(x, normal, sign * WallTerms::side_step);
  }

  static Numbers reversed(Numbers normal) {
    for (double& entry : normal) entry = -entry;
    return normal;
  }

  static std::vector<int> common(std::vector<int> a, const std::vector<int>& b) {
    std::erase_if(a, [&](int j) { return std::find(b.begin(), b.end(), j) == b.end(); });
    return a;
  }

  /// Those that have an equation on that side of a point.
  std::vector<int> outputs_at(const Spot& spot, int sign) const {
    const Numbers x = side(spot.x, spot.normal, sign);
    return WallTerms::outputs_of_rows(terms_.rows_of(terms_.equations_at(x), x));
  }

  /// The sets of outputs that the terms at a point couple.
  PINNJET_COLD std::vector<std::vector<int>> systems_at(const Spot& spot) const {
    std::vector<LinearRows> all;
    for (const int sign : {-1, 1}) {
      const Numbers x = side(spot.x, spot.normal, sign);
      all.push_back(terms_.rows_of(terms_.equations_at(x), x));
    }
    for (const Cover& cover : spot.covers) all.push_back(terms_.rows_of(cover));
    std::vector<std::vector<int>> systems;
    for (const LinearRows& rows : all) {
      for (const LinearRow& row : rows) {
        std::vector<int> joined = row.outputs();
        std::erase_if(systems, [&, own = joined](const std::vector<int>& system) {
          if (common(system, own).empty()) return false;
          joined.insert(joined.end(), system.begin(), system.end());
          return true;
        });
        std::sort(joined.begin(), joined.end());
        joined.erase(std::unique(joined.begin(), joined.end()), joined.end());
        systems.push_back(std::move(joined));
      }
    }
    return systems;
  }

  PINNJET_COLD Supply supply_at(const Spot& spot, const std::vector<int>& outputs) const {
    Supply supply;
    for (const Cover& cover : spot.covers) {
      const bool is_exact = cover.given < 0 || terms_.dimension() == 1;
      for (const LinearRow& row : terms_.rows_of(cover)) {
        if (common(row.outputs(), outputs).empty()) continue;
        const bool is_paired = !row.term->spec.partner.empty();
        supply.all.push_back(row);
        if (is_paired) supply.paired.push_back(row);
        (is_paired ? supply.exact_paired : supply.exact) += is_exact ? 1 : 0;
      }
    }
    return supply;
  }

  /// Whether it found anything amiss.
  PINNJET_COLD bool count_at(const std::vector<Spot>& piece, const Spot& spot) {
    const std::size_t before = missing.size() + surplus.size();
    const std::vector<int> behind = outputs_at(spot, -1), ahead = outputs_at(spot, 1);
    for (const std::vector<int>& outputs : systems_at(spot)) {
      const std::vector<int> inner = common(outputs, behind), outer = common(outputs, ahead);
      if (inner.empty() || !common(inner, outer).empty()) continue;  // the domain goes on
      std::optional<Demand> demand = WallDemand(terms_, inner, spot.x, spot.normal).at_wall();
      const std::optional<Demand> other =
          outer.empty() ? Demand{}
                        : WallDemand(terms_, outer, spot.x, reversed(spot.normal)).at_wall();
      if (!demand || !other) continue;
      const Supply supply = supply_at(spot, outputs);
      const int given = WallDemand(terms_, outputs, spot.x, spot.normal).rank(supply.all);
      const int least = demand->least + other->least, most = demand->most + other->most;
      if (given == 0 && outer.empty() && &spot == piece.data()) note_bare(piece, outputs);
      if (given < least) {
        missing.push_back(imbalance(given, least, outputs, piece, spot));
      } else if (supply.exact > most + (terms_.dimension() == 1 ? unknowns_ : 0)) {
        surplus.push_back(imbalance(supply.exact, most, outputs, piece, spot));
        surplus.back().is_initial = outputs.size() > 1 && most > 0 && most == demand->order;
      } else if (outer.empty() && (least < most || !supply.paired.empty())) {
        count_across(piece, spot, inner, supply, demand->order);
      }
    }
    return missing.size() + surplus.size() > before;
  }

  PINNJET_COLD void note_bare(const std::vector<Spot>& piece, const std::vector<int>& outputs) {
    const std::vector<int> equations = terms_.equations_at(side(piece[0].x, piece[0].normal, -1));
    if (equations.size() > 1 || outputs.size() > 1) return;
    std::vector<Numbers> places(piece.size());
    for (std::size_t i = 0; i < piece.size(); ++i)
      places[i] = side(piece[i].x, piece[i].normal, -1);
    const std::vector<LinearRows> rows =
        terms_.rows_at(equations[0], WallTerms::points_of(places, {}));
    Imbalance in{0, 1, outputs, {}}, out = in;
    for (std::size_t i = 0; i < piece.size(); ++i) {
      const int flow =
          rows[i].size() == 1 ? flow_along(rows[i][0], piece[i].normal, terms_.widths()) : 0;
      if (flow != 0) (flow < 0 ? in : out).points.push_back(piece[i].x);
    }
    if (in.points.size() > 1) bare_[equations[0]].inflow.push_back(std::move(in));
    if (out.points.size() > 1) bare_[equations[0]].outflow.push_back(std::move(out));
  }

  /// For a wall across an axis, together with the one at the other end of that.
  PINNJET_COLD void count_across(const std::vector<Spot>& piece, const Spot& spot,
                                 const std::vector<int>& outputs, const Supply& supply, int order) {
    const auto is_unit = [](double entry) { return std::abs(entry) == 1; };
    const int axis = static_cast<int>(
        std::find_if(spot.normal.begin(), spot.normal.end(), is_unit) - spot.normal.begin());
    if (axis == terms_.dimension()) return;
    Spot far{spot.x, reversed(spot.normal), {}};
    const auto is_end = [&](int sign) {
      return common(outputs_at(far, sign), outputs) == (sign < 0 ? outputs : std::vector<int>());
    };
    const bool has_end =
        std::any_of(terms_.equations().begin(), terms_.equations().end(), [&](int k) {
          far.x[axis] =
              (spot.normal[axis] < 0 ? terms_.outline(k).max : terms_.outline(k).min)[axis];
          return is_end(-1) && is_end(1);
        });
    if (!has_end) return;
    far.covers = terms_.covers(far.x);
    terms_.add_given(far.x, far.covers);
    const Supply other = supply_at(far, outputs);
    const WallDemand demand(terms_, outputs, spot.x, spot.normal);
    const bool is_line = terms_.dimension() == 1;
    const int pairs = std::min(demand.rank(supply.paired), demand.rank(other.paired));
    const int extra = is_line ? terms_.integrals() : 0;
    const int given = demand.rank(supply.all) + demand.rank(other.all) - pairs + extra;
    const int exact =
        supply.exact + other.exact + std::min(supply.exact_paired, other.exact_paired);
    const bool is_over = exact > order + (is_line ? unknowns_ : 0) && outputs_at(far, 1).empty();
    if (given >= order && !is_over) return;
    const double length = std::abs(far.x[axis] - spot.x[axis]) / terms_.widths()[axis];
    if (!WallDemand(terms_, outputs, far.x, far.normal).at_wall() ||
        !demand.is_crossed_alike(length))
      return;
    std::vector<Imbalance>& list = given < order ? missing : surplus;
    list.push_back(imbalance(given < order ? given : exact, order, outputs, piece, spot));
    list.back().axis = axis;
    if (is_line) list.back().terms.merge(imbalance(0, 0, outputs, {far}, far).terms);
  }

  PINNJET_COLD Imbalance imbalance(int given, int asked, const std::vector<int>& outputs,
                                   const std::vector<Spot>& piece, const Spot& spot) const {
    Imbalance found{given, asked, outputs, {}};
    for (const Spot& own : piece) found.points.push_back(own.x);
    const std::map<int, Points> points = points_by_term(piece);
    for (const Cover& cover : spot.covers) {
      if (common(WallTerms::outputs_of_rows(terms_.rows_of(cover)), outputs).empty()) continue;
      if (cover.given < 0) found.terms[cover.term] = points.at(cover.term);
      if (cover.given >= 0 && terms_.dimension() == 1)
        found.terms[cover.term] = terms_.given_point(cover);
    }
    return found;
  }

  WallTerms& terms_;
  int unknowns_;
  std::map<int, Bare> bare_;  // by term
};

}  // namespace pinnjet::detail::inline PINNJET_ISA
