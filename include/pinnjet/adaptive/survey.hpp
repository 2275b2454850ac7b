// What the adaptive solver works out from a problem before it fits anything: the domain and its
// natural cuts, the order of each output along each axis, and whether one axis is time.
#pragma once

#include <pinnjet/adaptive/prior.hpp>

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

struct Survey {
  int dimension = 0;
  int outputs = 0;
  std::vector<Subject> terms;  // without those of no weight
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

  Features features;
  std::vector<Switch> switches;

  /// Whether a point is in the domain of an output.
  bool holds(int output, const Place& x) const {
    return std::any_of(terms.begin(), terms.end(), [&](const Subject& term) {
      return term.is_equation() && term.reads(output) && term.holds(x);
    });
  }

  bool has(Subject::Kind kind) const {
    return std::any_of(terms.begin(), terms.end(),
                       [&](const Subject& term) { return term.kind == kind; });
  }
  /// As a pressure does that nothing pins: in time, by any amount and to no effect.
  bool drifts(int output) const {
    return time >= 0 && dimension > 1 && is_floating[output] && orders[output][time] == 0;
  }
  bool has_priors() const { return has(Subject::prior); }
  bool has_readings() const { return has(Subject::readings); }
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
PINNJET_COLD inline Linearity probe(const Subject& term,
                                    const std::function<void(int, int)>& visit) {
  Random random;
  std::vector<Index> chosen(64);
  for (Index& row : chosen) row = random.below(term.witnesses.size());
  const Matrix table = term.tabulate(term.witnesses.select(chosen));
  const Index count = table.rows();
  Numbers inputs(term.inputs() * count), residuals(term.count * count);
  Numbers slopes(residuals.size() * term.seeds()), first;
  std::vector<Pair<double>> unknowns(term.unknowns.size());
  for (std::size_t k = 0; k < unknowns.size(); ++k) {
    const UnknownMap map(term.spec.unknowns[k], 0);
    const double theta = map.theta_of(term.spec.unknowns[k].value);
    unknowns[k] = map(theta != 0 ? theta * random.uniform(0.9, 1.1) : random.uniform(0.1, 1));
  }
  Linearity linearity;
  for (const double size : {1.0, -1.0, 1e-3, 1e3, 0.0}) {
    for (double& input : inputs) input = size * random.uniform(size < 0 ? -1 : 0.1, 1);
    double record[record_size] = {};
    const Batch batch{{table.data(), table.cols(), count, 1, count},
                      term.rows,
                      inputs.data(),
                      unknowns.data(),
                      residuals.data(),
                      slopes.data(),
                      record};
    linearity.is_polynomial = linearity.is_polynomial && term.evaluate(batch).is_polynomial;
    term.call(batch);
    require_good_reads(term, record);
    if (first.empty()) first = slopes;
    if (size == 0) linearity.is_homogeneous = dot(residuals, residuals) == 0;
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

PINNJET_COLD inline void find_orders(Survey& survey) {
  survey.orders.assign(survey.outputs, {});
  survey.is_floating.assign(survey.outputs, true);
  bool is_homogeneous = true, is_normalised = false;
  for (Subject& term : survey.terms) {
    const int size = static_cast<int>(term.components.size());
    const Linearity linearity = probe(term, [&](int /*equation*/, int input) {
      if (input % size == 0 && !term.is_paired())
        survey.is_floating[term.outputs[input / size]] = false;
      if (!term.is_equation()) return;
      Orders& orders = survey.orders[term.outputs[input / size]];
      for (const Derivative& derivative : term.derivatives[input % size]) {
        for (int a = 0; a < survey.dimension; ++a) {
          orders[a] = std::max(orders[a], derivative.orders[a]);
        }
      }
    });
    term.is_polynomial = linearity.is_polynomial;
    survey.is_affine = survey.is_affine && (linearity.is_affine || term.is_integral());
    survey.is_linear = survey.is_linear && linearity.is_affine && term.unknowns.empty();
    is_normalised = is_normalised || (term.is_integral() && term.spec.integral != 0);
    is_homogeneous =
        is_homogeneous && (term.is_integral() || (linearity.is_affine && linearity.is_homogeneous));
  }
  survey.is_eigenproblem = is_homogeneous && is_normalised && survey.maps.size() == 1;
}

/// Observations become readings, unless they are exact initial values.
PINNJET_COLD inline void find_readings(Survey& survey) {
  for (Subject& term : survey.terms) {
    if (term.spec.noise.size() > 0) survey.time = -1;
  }
  for (Subject& term : survey.terms) {
    if (term.spec.is_observed && !term.is_integral() && survey.time < 0)
      term.kind = Subject::readings;
  }
  for (const int output :
       survey.has_readings() ? unknown_fields(survey.terms, survey.orders) : std::vector<int>()) {
    for (std::size_t t = 0, count = survey.terms.size(); t < count; ++t) {
      if (!survey.terms[t].is_equation() || !survey.terms[t].reads(output)) continue;
      survey.terms.push_back(prior_for(survey.terms[t], output));
    }
    for (int a = 0; a < survey.dimension; ++a)
      survey.orders[output][a] = std::max(survey.orders[output][a], prior_order);
  }
  for (std::size_t t = 1; t < survey.terms.size(); ++t) {
    survey.terms[t].first_equation = survey.terms[t - 1].first_equation + survey.terms[t - 1].count;
  }
}

/// The first boxes end where a region does, or a condition.
PINNJET_COLD inline void find_cuts(Survey& survey) {
  const Bounds& whole = survey.bounds;
  const auto add = [&](int axis, double x) {
    Numbers& cuts = survey.cuts[axis];
    const auto near = [&](double y) { return std::abs(x - y) < 1e-7 * whole.width(axis); };
    const std::size_t most = survey.dimension == 1 ? 200 : survey.dimension == 2 ? 18 : 8;
    if (x >= whole.lower[axis] && x <= whole.upper[axis] && cuts.size() < most &&
        std::none_of(cuts.begin(), cuts.end(), near)) {
      cuts.push_back(x);
    }
  };
  const auto add_planes = [&](const Bounds& bounds, bool all) {
    for (int a = 0; a < survey.dimension; ++a) {
      if (!all && bounds.width(a) > 0) continue;
      add(a, bounds.lower[a]);
      add(a, bounds.upper[a]);
    }
  };
  add_planes(whole, true);
  for (const Subject& term : survey.terms) {
    for (const Sheet& sheet : term.outline) add_planes(sheet.bounds(), false);
    for (const Sheet& sheet : term.sheets) {
      if (term.kind == Subject::surface) add_planes(sheet.bounds(), sheet.is_whole());
    }
  }
  for (const Subject& term : survey.terms) {
    for (const Sheet& sheet : term.sheets) {
      if (term.kind != Subject::surface) continue;
      for (const auto& [axis, x] : sheet.edges()) add(axis, x);
    }
  }
  for (Numbers& cuts : survey.cuts) std::sort(cuts.begin(), cuts.end());
}

/// Where along `axis` the initial values are, if the problem is one of initial values along it:
/// every condition holds either at that instant or on a wall that stands still, there are enough of
/// the first kind, and nothing ties one time to another.
PINNJET_COLD inline std::optional<double> initial_instant(const Survey& survey, int axis) {
  std::optional<double> instant;
  int wanted = 0;
  for (const Orders& orders : survey.orders) wanted += orders[axis];
  if (wanted == 0 || !survey.maps.empty()) return {};
  for (const Subject& term : survey.terms) {
    if (term.is_integral() || term.shift[axis] != 0) return {};
    for (const Sheet& sheet : term.outline) {
      if (sheet.faces(axis) && sheet.bounds().width(axis) > 0) return {};
    }
    std::vector<Bounds> pieces;
    if (term.kind == Subject::fixed) pieces.push_back(term.bounds);
    for (const Sheet& sheet : term.sheets) {
      if (term.kind == Subject::surface && sheet.faces(axis)) pieces.push_back(sheet.bounds());
    }
    for (const Bounds& piece : pieces) {
      if (piece.width(axis) > 0 || piece.lower[axis] != instant.value_or(piece.lower[axis])) {
        return {};
      }
      instant = piece.lower[axis];
    }
    if (!pieces.empty()) wanted -= term.count;
  }
  // Equations over space seldom run both ways, and a line across a plate is no instant.
  const bool at_an_end =
      instant == survey.bounds.lower[axis] || instant == survey.bounds.upper[axis];
  return wanted <= 0 && (at_an_end || survey.dimension == 1) ? instant : std::nullopt;
}

PINNJET_COLD inline std::string find_obstacle(const Survey& survey) {
  for (int output = 0; output < survey.outputs; ++output) {
    const auto covers = [&](const Subject& term) {
      return term.is_equation() && term.reads(output);
    };
    if (std::none_of(survey.terms.begin(), survey.terms.end(), covers)) {
      return text("no equation for output ", output, " holds on a shape, only on given points");
    }
  }
  Bounds room = survey.bounds;
  for (int a = 0; a < survey.dimension; ++a) {
    room.lower[a] -= 1e-6 * survey.bounds.width(a);
    room.upper[a] += 1e-6 * survey.bounds.width(a);
    if (survey.order(a) > 6) return text("an equation is of order ", survey.order(a));
  }
  for (const Subject& term : survey.terms) {
    for (const Bounds& read : {term.bounds, term.bounds.shifted(1, term.shift)}) {
      if (!room.holds(read.lower) || !room.holds(read.upper)) {
        return text(term.spec.who(), " reaches beyond the region of the equations");
      }
    }
    const int highest = *std::max_element(term.orders.begin(), term.orders.end());
    if (term.kind == Subject::fixed && !term.spec.is_observed && term.witnesses.size() > 8 &&
        term.rows.normals == 0 &&
        std::all_of(survey.orders.begin(), survey.orders.end(), [&](const Orders& orders) {
          return highest > *std::max_element(orders.begin(), orders.end());
        })) {
      return text(term.spec.who(), " is an equation that holds on given points, not on a shape");
    }
  }
  return "";
}

/// `points` are the terms' own, and must outlive the survey.
PINNJET_COLD inline Survey survey_of(const std::vector<Equations>& all,
                                     const std::vector<TermPoints>& points,
                                     const UnknownSet& unknowns, bool may_march) {
  Survey survey;
  survey.dimension = all[0].spec.sampler.dimension();
  for (const Equations& term : all) {
    require(term.spec.sampler.dimension() == survey.dimension, term.spec.who(),
            ": its points have ", term.spec.sampler.dimension(),
            " coordinates but those of the first term have ", survey.dimension);
    for (const int output : term.spec.outputs)
      survey.outputs = std::max(survey.outputs, output + 1);
    survey.outputs = std::max(survey.outputs, term.slots / (term.spec.partner.empty() ? 1 : 2));
    if (term.spec.reduction == Reduction::energy)
      survey.obstacle = term.spec.who() + " is an energy";
  }
  if (survey.dimension > max_dimension) {
    survey.obstacle = text("the problem has ", survey.dimension, " dimensions");
  }
  if (!survey.obstacle.empty()) return survey;

  for (const Unknown& unknown : unknowns.declared) survey.maps.emplace_back(unknown, 0);
  for (std::size_t k = 0; k < all.size(); ++k) {
    if (all[k].spec.weight == 0) continue;
    Subject& term = survey.terms.emplace_back(Subject{all[k]});
    term.region = survey.terms.size() - 1;
    term.rows = points[k].rows();
    term.tabulate = [own = &points[k]](const Points& at) { return own->table_for(at); };
    for (const Unknown& unknown : term.spec.unknowns) {
      term.unknowns.push_back(unknowns.position(unknown.name));
    }
    connect(term, survey.dimension, survey.outputs);
    locate(term, points[k]);
    if (term.is_equation()) survey.bounds.include(term.bounds);
  }
  find_orders(survey);
  survey.obstacle = find_obstacle(survey);
  if (!survey.obstacle.empty()) return survey;
  find_cuts(survey);
  for (int axis = 0; axis < survey.dimension; ++axis) {
    if (const auto instant = initial_instant(survey, axis)) {
      survey.time = axis;
      survey.start = *instant;
    }
  }
  if (!may_march) survey.time = -1;
  find_readings(survey);
  return survey;
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
