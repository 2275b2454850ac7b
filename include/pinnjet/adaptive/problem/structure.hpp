// What the solver works out from a problem before it fits anything: the domain and the planes where
// its regions and conditions end, the order of each output along each axis, whether the problem is
// linear, and whether one axis is time.
#pragma once

#include <pinnjet/adaptive/problem/prior.hpp>
#include <pinnjet/solve/options.hpp>

#include <optional>
#include <string>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// A value of an output at which a residual jumps, or a narrow bump in it begins or ends.
struct Switch {
  int output;
  double level, next;  // and the next one above it
  double slack;        // within this of the level, rounding decides the side
};

struct Slabs;

struct Structure {
  int dimension = 0;
  int outputs = 0;
  std::vector<LocatedTerm> terms;  // without those of no weight
  std::vector<UnknownMap> maps;
  std::string obstacle;  // why boxes do not suit the problem; empty if they do

  Bounds bounds;
  std::array<Numbers, max_dimension> cuts;  // along each axis, with both ends
  std::vector<Orders> orders;               // of each output
  std::vector<bool> is_floating;            // for each output: terms read only its derivatives
  bool is_affine = true;                    // in the solution, for given unknowns
  bool is_linear = true;                    // and there are no unknowns
  bool is_eigenproblem = false;             // homogeneous but for an integral, and with one unknown
  int time = -1;                            // the axis of an initial-value problem
  double start = 0;                         // and where on it the initial values are

  // With delays: where the terms read their earlier values from, and more ends for the slabs.
  const Slabs** past = nullptr;
  Numbers stops;

  // Of the space in which a problem is marched by the method of lines.
  bool is_instant = false;
  Axes periodic{};

  Features features;
  std::vector<Switch> switches;

  /// Whether a point is in the domain of an output.
  bool holds(int output, const Place& x) const {
    return std::any_of(terms.begin(), terms.end(), [&](const LocatedTerm& term) {
      return term.is_equation() && term.reads(output) && term.holds(x);
    });
  }

  /// Of a term among `terms`, or −1.
  Index position(const std::string& name) const {
    const auto is_named = [&](const LocatedTerm& term) { return term.spec.name == name; };
    const auto found = std::find_if(terms.begin(), terms.end(), is_named);
    return found == terms.end() ? -1 : found - terms.begin();
  }

  void read_past_from(const Slabs* slabs) const {
    if (past != nullptr) *past = slabs;
  }

  bool has(LocatedTerm::Kind kind) const {
    return std::any_of(terms.begin(), terms.end(),
                       [&](const LocatedTerm& term) { return term.kind == kind; });
  }
  /// Whether an output's level is free at each instant, as that of a pressure that nothing pins is.
  bool drifts(int output) const {
    return time >= 0 && dimension > 1 && is_floating[output] && orders[output][time] == 0;
  }
  /// Whether a term states a flux, which only Galerkin's method takes.
  bool has_laws() const {
    return std::any_of(terms.begin(), terms.end(),
                       [](const LocatedTerm& term) { return term.spec.form != Form::residual; });
  }
  bool has_priors() const { return has(LocatedTerm::prior); }
  bool has_readings() const { return has(LocatedTerm::readings); }
  int equations() const { return terms.back().first_equation + terms.back().count; }

  int order(int axis) const {
    int highest = 0;
    for (const Orders& own : orders) highest = std::max(highest, own[axis]);
    return highest;
  }

  /// How well the width of the narrowest feature is known.
  double rounding() const {
    double most = features.rounding();
    for (const Switch& own : switches) most = std::max(most, own.slack / (own.next - own.level));
    return most;
  }

  bool is_cut(int axis, double x) const {
    return std::find(cuts[axis].begin(), cuts[axis].end(), x) != cuts[axis].end();
  }
};

struct Linearity {
  bool is_affine = true;       // in the solution, for given unknowns
  bool is_homogeneous = true;  // zero where the solution is
  bool is_polynomial = true;
};

/// Calls a term's residual on random jets of several sizes. `visit(equation, input)` learns of each
/// slope that is not zero.
PINNJET_COLD inline Linearity linearity_of(const LocatedTerm& term,
                                           const std::function<void(int, int)>& visit) {
  Random random;
  constexpr int points = 64;
  std::vector<Index> chosen(points);
  for (Index& row : chosen) row = random.below(term.probes.size());
  const Matrix table = term.tabulate(term.probes.select(chosen));
  const Index count = table.rows();
  Numbers inputs(term.inputs() * count), first;
  std::vector<Pair<double>> unknowns(term.unknowns.size());
  for (std::size_t k = 0; k < unknowns.size(); ++k) {
    const UnknownMap map(term.spec.unknowns[k], 0);
    const double theta = map.theta_of(term.spec.unknowns[k].value);
    unknowns[k] = map(theta != 0 ? theta * random.uniform(0.9, 1.1) : random.uniform(0.1, 1));
  }
  Linearity linearity;
  for (const double size : {1.0, -1.0, 1e-3, 1e3, 0.0}) {
    for (double& input : inputs) input = size * random.uniform(size < 0 ? -1 : 0.1, 1);
    const auto [residuals, slopes, record, batch] =
        term.linearised(table, term.rows, inputs, unknowns);
    require_good_reads(term, record.data());
    if (first.empty()) first = slopes;
    if (size == 0) linearity.is_homogeneous = dot(residuals, residuals) == 0;
    linearity.is_polynomial = linearity.is_polynomial && term.evaluate(batch).is_polynomial;
    for (Index i = 0; i < std::ssize(slopes); ++i) {
      const int seed = static_cast<int>(i / count % term.seeds());
      const int e = static_cast<int>(i / count / term.seeds());
      if (seed >= term.inputs() || term.weight(e) == 0) continue;
      linearity.is_affine = linearity.is_affine && slopes[i] == first[i];
      if (is_finite(slopes[i]) && slopes[i] != 0) visit(e, seed);
    }
  }
  return linearity;
}

/// The order of each output along each axis, and the kind of problem.
PINNJET_COLD inline void find_orders(Structure& structure) {
  structure.orders.assign(structure.outputs, {});
  structure.is_floating.assign(structure.outputs, true);
  bool is_homogeneous = true, is_normalised = false;
  for (LocatedTerm& term : structure.terms) {
    const Linearity linearity = linearity_of(term, [&](int /*equation*/, int input) {
      if (term.component_of(input) == 0 && !term.is_paired())
        structure.is_floating[term.outputs[term.slot_of(input)]] = false;
      if (!term.is_equation()) return;
      Orders& orders = structure.orders[term.outputs[term.slot_of(input)]];
      for (const Derivative& derivative : term.derivatives[term.component_of(input)]) {
        for (int a = 0; a < structure.dimension; ++a) {
          orders[a] = std::max(orders[a], derivative.orders[a]);
        }
      }
    });
    term.is_polynomial = linearity.is_polynomial;
    structure.is_affine = structure.is_affine && (linearity.is_affine || term.is_integral());
    structure.is_linear = structure.is_linear && linearity.is_affine && term.unknowns.empty();
    is_normalised = is_normalised || (term.is_integral() && term.spec.integral != 0);
    is_homogeneous =
        is_homogeneous && (term.is_integral() || (linearity.is_affine && linearity.is_homogeneous));
  }
  structure.is_eigenproblem = is_homogeneous && is_normalised && structure.maps.size() == 1;
}

/// Observations become readings, unless they are exact initial values.
PINNJET_COLD inline void find_readings(Structure& structure) {
  for (LocatedTerm& term : structure.terms) {
    if (term.spec.noise.size() > 0) structure.time = -1;
  }
  for (LocatedTerm& term : structure.terms) {
    if (term.spec.is_observed && !term.is_integral() && structure.time < 0)
      term.kind = LocatedTerm::readings;
  }
  for (const int output : structure.has_readings() ? fields_among(structure.terms, structure.orders)
                                                   : std::vector<int>()) {
    for (std::size_t t = 0, count = structure.terms.size(); t < count; ++t) {
      if (!structure.terms[t].is_equation() || !structure.terms[t].reads(output)) continue;
      structure.terms.push_back(prior_for(structure.terms[t], output));
    }
    for (int a = 0; a < structure.dimension; ++a)
      structure.orders[output][a] = std::max(structure.orders[output][a], prior_order);
  }
  for (std::size_t t = 1; t < structure.terms.size(); ++t) {
    structure.terms[t].first_equation =
        structure.terms[t - 1].first_equation + structure.terms[t - 1].count;
  }
}

/// The first boxes end where a region does, or a condition.
PINNJET_COLD inline void find_cuts(Structure& structure) {
  constexpr double same = 1e-7;  // of the domain: a tile between two such cuts would be a sliver
  const std::size_t most = std::array{200, 18, 8}[structure.dimension - 1];  // for some 300 tiles
  const Bounds& whole = structure.bounds;
  const auto add = [&](int axis, double x) {
    Numbers& cuts = structure.cuts[axis];
    const auto near = [&](double y) { return std::abs(x - y) < same * whole.width(axis); };
    if (x >= whole.lower[axis] && x <= whole.upper[axis] && cuts.size() < most &&
        std::none_of(cuts.begin(), cuts.end(), near)) {
      cuts.push_back(x);
    }
  };
  const auto add_planes = [&](const Bounds& bounds, bool all) {
    for (int a = 0; a < structure.dimension; ++a) {
      if (!all && bounds.width(a) > 0) continue;
      add(a, bounds.lower[a]);
      add(a, bounds.upper[a]);
    }
  };
  add_planes(whole, true);
  for (const LocatedTerm& term : structure.terms) {
    for (const QuadraturePatch& patch : term.outline) add_planes(patch.bounds(), false);
    for (const QuadraturePatch& patch : term.patches) {
      if (term.kind == LocatedTerm::surface) add_planes(patch.bounds(), patch.is_whole());
    }
  }
  for (const LocatedTerm& term : structure.terms) {
    for (const QuadraturePatch& patch : term.patches) {
      if (term.kind != LocatedTerm::surface) continue;
      for (const auto& [axis, x] : patch.edges()) add(axis, x);
    }
  }
  for (Numbers& cuts : structure.cuts) std::sort(cuts.begin(), cuts.end());
}

/// Where along `axis` the initial values are, if the problem is one of initial values along it:
/// every condition holds either at that instant or on a wall that stands still, there are enough of
/// the first kind, and nothing ties one time to another. With `has_delays`, an equation that gives
/// the values up to some time stands for those at the start.
PINNJET_COLD inline std::optional<double> initial_instant(const Structure& structure, int axis,
                                                          bool has_delays) {
  std::optional<double> instant;
  int wanted = 0;
  for (const Orders& orders : structure.orders) wanted += orders[axis];
  if (wanted == 0 || !structure.maps.empty()) return {};
  std::optional<double> history_ends;
  for (const LocatedTerm& term : structure.terms) {
    if (!has_delays || !term.is_equation() || term.orders[axis] > 0 ||
        term.bounds.lower[axis] != structure.bounds.lower[axis] ||
        term.bounds.upper[axis] == structure.bounds.upper[axis])
      continue;
    instant = term.bounds.lower[axis];
    history_ends = term.bounds.upper[axis];
    wanted = 0;
  }
  for (const LocatedTerm& term : structure.terms) {
    if (term.is_integral() || term.shift[axis] != 0) return {};
    for (const QuadraturePatch& patch : term.outline) {
      if (patch.faces(axis) && patch.bounds().width(axis) > 0) return {};
    }
    std::vector<Bounds> pieces;
    if (term.kind == LocatedTerm::fixed) pieces.push_back(term.bounds);
    for (const QuadraturePatch& patch : term.patches) {
      if (term.kind == LocatedTerm::surface && patch.faces(axis)) pieces.push_back(patch.bounds());
    }
    for (const Bounds& piece : pieces) {
      if (history_ends && piece.upper[axis] <= *history_ends) continue;
      if (piece.width(axis) > 0 || piece.lower[axis] != instant.value_or(piece.lower[axis])) {
        return {};
      }
      instant = piece.lower[axis];
    }
    if (!pieces.empty()) wanted -= term.count;
  }
  // Equations over space seldom run both ways, and a line across a plate is no instant.
  const bool at_an_end =
      instant == structure.bounds.lower[axis] || instant == structure.bounds.upper[axis];
  return wanted <= 0 && (at_an_end || structure.dimension == 1) ? instant : std::nullopt;
}

PINNJET_COLD inline std::string find_obstacle(const Structure& structure) {
  for (int output = 0; output < structure.outputs; ++output) {
    const auto covers = [&](const LocatedTerm& term) {
      return term.is_equation() && term.reads(output);
    };
    if (std::none_of(structure.terms.begin(), structure.terms.end(), covers)) {
      return text("no equation for output ", output, " holds on a shape, only on given points");
    }
  }
  constexpr int highest_order = 6;  // beyond which rounding hides the jumps across faces
  const Bounds room =
      structure.bounds.grown(moved({}, reach_beyond_shapes, structure.bounds.widths()));
  for (int a = 0; a < structure.dimension; ++a) {
    if (structure.order(a) > highest_order)
      return text("an equation is of order ", structure.order(a));
  }
  for (const LocatedTerm& term : structure.terms) {
    for (const Bounds& read : {term.bounds, term.bounds.shifted(1, term.shift)}) {
      if (!room.holds(read.lower) || !room.holds(read.upper)) {
        return text(term.spec.who(), " reaches beyond the region of the equations");
      }
    }
    const int highest = *std::max_element(term.orders.begin(), term.orders.end());
    if (term.kind == LocatedTerm::fixed && !term.spec.is_observed &&
        term.probes.size() > most_point_conditions && term.rows.normals == 0 &&
        std::all_of(structure.orders.begin(), structure.orders.end(), [&](const Orders& orders) {
          return highest > *std::max_element(orders.begin(), orders.end());
        })) {
      return text(term.spec.who(), " is an equation that holds on given points, not on a shape");
    }
  }
  return "";
}

/// `points` are the terms' own, and must outlive the structure.
PINNJET_COLD inline Structure structure_of(const std::vector<Equations>& all,
                                           const std::vector<TermPoints>& points,
                                           const UnknownSet& unknowns, bool may_march,
                                           bool has_delays = false) {
  Structure structure;
  structure.dimension = all[0].spec.sampler.dimension();
  for (const Equations& term : all) {
    require(term.spec.sampler.dimension() == structure.dimension, term.spec.who(),
            ": its points have ", term.spec.sampler.dimension(),
            " coordinates but those of the first term have ", structure.dimension);
    for (const int output : term.spec.outputs)
      structure.outputs = std::max(structure.outputs, output + 1);
    structure.outputs = std::max(structure.outputs, term.slots_of_member());
    if (term.spec.reduction == Reduction::energy)
      structure.obstacle = term.spec.who() + " is an energy";
  }
  if (structure.dimension > max_dimension) {
    structure.obstacle = text("the problem has ", structure.dimension, " dimensions");
  }
  if (!structure.obstacle.empty()) return structure;

  for (const Unknown& unknown : unknowns.declared) structure.maps.emplace_back(unknown, 0);
  for (std::size_t k = 0; k < all.size(); ++k) {
    if (all[k].spec.weight == 0) continue;
    LocatedTerm& term = structure.terms.emplace_back(LocatedTerm{all[k]});
    term.region = structure.terms.size() - 1;
    term.rows = points[k].rows();
    term.tabulate = [own = &points[k]](const Points& at) { return own->table_for(at); };
    for (const Unknown& unknown : term.spec.unknowns) {
      term.unknowns.push_back(unknowns.position(unknown.name));
    }
    connect(term, structure.dimension, structure.outputs);
    locate(term, points[k].points(), points[k].random(TermPoints::validating, 0));
    if (term.is_equation()) structure.bounds.include(term.bounds);
  }
  find_orders(structure);
  structure.obstacle = find_obstacle(structure);
  if (!structure.obstacle.empty()) return structure;
  find_cuts(structure);
  for (int axis = 0; axis < structure.dimension; ++axis) {
    if (const auto instant = initial_instant(structure, axis, has_delays)) {
      structure.time = axis;
      structure.start = *instant;
    }
  }
  if (!may_march || structure.has_laws()) structure.time = -1;
  find_readings(structure);
  return structure;
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
