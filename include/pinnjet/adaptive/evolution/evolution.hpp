// A problem as the method of lines sees it: terms on regions of space whose tables are made at any
// instant, initial values, periods, and readings. A problem that does not have that form says why.
#pragma once

#include <pinnjet/adaptive/evolution/initial_values.hpp>
#include <pinnjet/adaptive/evolution/periods.hpp>
#include <pinnjet/adaptive/evolution/reflection.hpp>
#include <pinnjet/adaptive/evolution/roles.hpp>

#include <algorithm>
#include <optional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

inline bool has_smooth_region(const TermSpec& spec) {
  return spec.sampler.has_region() &&
         region_of(spec.sampler).all([](const geo::Patch& patch) { return !patch.is_cloud; });
}

class Evolution {
 public:
  /// `points` are the terms' own, and must outlive this. It throws `Unsuitable`.
  PINNJET_COLD Evolution(const std::vector<Equations>& all, const std::vector<TermPoints>& points,
                         const UnknownSet& unknowns, const Slicer& own, Slicer::Kind first)
      : slicer(own),
        start(first == Slicer::lower_end ? own.lower : own.upper),
        goal(first == Slicer::lower_end ? own.upper : own.lower),
        unknowns_(unknowns) {
    space.is_instant = true;
    space.dimension = slicer.dimension - 1;
    for (const Unknown& unknown : unknowns.declared) space.maps.emplace_back(unknown, 0);
    for (const Equations& term : all) {
      for (int slot = 0; slot < term.slots; ++slot)
        outputs = std::max(outputs, term.output(slot) + 1);
    }
    space.outputs = outputs;
    space.terms.reserve(all.size() + outputs);
    for (const bool is_equation : {true, false}) {
      for (std::size_t k = 0; k < all.size(); ++k) {
        const TermSpec& spec = all[k].spec;
        if (spec.weight == 0 ||
            (has_smooth_region(spec) && !region_of(spec.sampler).is_boundary) != is_equation)
          continue;
        if (spec.reduction != Reduction::squares) throw Unsuitable{spec.who() + " is an integral"};
        has_smooth_region(spec) && !spec.is_observed ? add_on_region(all[k], points[k], first)
                                                     : add_on_points(all[k], points[k]);
      }
    }
    if (space.has_readings() == space.maps.empty())
      throw Unsuitable{"it has readings without unknowns, or unknowns without readings"};
    formulate();
  }

  Evolution(const Evolution&) = delete;
  Evolution& operator=(const Evolution&) = delete;

  Slicer slicer;
  double start, goal;
  int outputs = 0;  // the user's; `space` may have auxiliary ones after them
  int order = 1;    // in time
  double first_interest =
      slicer.span() / 2;  // after the start: from then on, all errors count in full

  Structure space;
  std::vector<Dependence> dependences;  // of its terms
  InitialValues initial;
  std::vector<LocatedTerm> pins;  // values at one place for all times
  RoughSolution rough;
  std::vector<int> positive;  // outputs whose equations mean nothing below zero
  std::optional<Formulation> formulation;

  double direction() const { return goal > start ? 1 : -1; }
  bool is_multiplier(int output) const {
    return formulation->materials[0].sources[output].is_multiplier;
  }
  const Dependence& of(const LocatedTerm& term) const {
    return dependences[&term - space.terms.data()];
  }

  /// And with coefficients that do not change with time.
  bool is_linear() const {
    return std::all_of(space.terms.begin(), space.terms.end(), [&](const LocatedTerm& term) {
      return term.is_on_given_points() || of(term).has_constant_slopes();
    });
  }

  /// Whether a term cannot be assembled once and for all.
  bool is_live(const LocatedTerm& term) const {
    return !space.maps.empty() || of(term).moves() || !of(term).has_constant_slopes() ||
           reads_rate(term);
  }

  /// The same for the terms on the faces between elements.
  bool has_live_faces() const {
    for (const LocatedTerm& term : space.terms) {
      for (int k = 0; term.is_equation() && k < term.count * term.inputs(); ++k) {
        const int row = k / term.inputs(), input = k % term.inputs();
        const std::vector<Derivative>& sum = term.derivatives[term.component_of(input)];
        const bool is_flux = term.is_law() && row % (term.count / term.slots) < space.dimension;
        if (is_flux && (of(term).moves(row) || !of(term).is_polynomial)) return true;
        if (of(term).varies(row, input) &&
            (is_flux || (!term.is_law() && !sum.empty() && sum[0].orders != Orders{})))
          return true;
      }
    }
    return !space.maps.empty();
  }

  /// Of a condition on a wall, as one that absorbs waves does.
  bool reads_rate(const LocatedTerm& term) const {
    for (int input = 0; input < term.inputs() && !term.is_equation(); ++input) {
      const std::vector<Derivative>& sum = term.derivatives[term.component_of(input)];
      if (of(term).reads(input) && sum.size() == 1 && sum[0].in_time > 0) return true;
    }
    return false;
  }

  /// For the tables of a new mesh, and for a scan.
  void set_time(double t) {
    for (LocatedTerm& term : space.terms) {
      if (term.embedding) term.embedding->anchor[slicer.axis] = t;
    }
  }

  void set_unknowns(const Numbers& thetas) {
    const auto set = [&](auto& terms) {
      for (LocatedTerm& term : terms) term.values = term.unknowns_at(space.maps, thetas.data());
    };
    set(space.terms);
    set(initial.terms);
    set(pins);
  }

  /// The rows of a term's table, for each of some times in turn.
  Matrix at_times(const LocatedTerm& term, const Matrix& table,
                  std::span<const double> times) const {
    const Index count = table.rows();
    Matrix all(count * std::ssize(times), table.cols());
    for (Index k = 0; k < std::ssize(times); ++k) {
      for (Index c = 0; c < table.cols(); ++c) std::copy_n(&table(0, c), count, &all(k * count, c));
      std::fill_n(&all(k * count, slicer.axis), count, times[k]);
    }
    if (!of(term).moves() || !(term.spec.has_varying_data || term.spec.point_weights)) return all;
    const TileRows& rows = term.rows;
    return of(term).source->table_for(
        {all.leftCols(rows.dimension),
         rows.normals > 0 ? Matrix(all.middleCols(rows.first_normal(), rows.normals)) : Matrix()});
  }

 private:
  LocatedTerm connected(const Equations& term, const TermPoints& own) const {
    LocatedTerm located{term};
    located.rows = own.rows();
    for (const Unknown& unknown : term.spec.unknowns)
      located.unknowns.push_back(unknowns_.position(unknown.name));
    located.values = located.unknowns_at(space.maps, unknowns_.thetas.data());
    connect(located, slicer.dimension, outputs, slicer.axis);
    return located;
  }

  /// On a region of space, at the first instant.
  PINNJET_COLD LocatedTerm embedded(const Equations& term, const TermPoints& own,
                                    const Sampler& sampler) const {
    LocatedTerm located = connected(term, own);
    located.spec.sampler = sampler;
    located.embedding = std::make_shared<Embedding>(
        Embedding{{}, Numbers(slicer.dimension, start), Numbers(located.rows.normals)});
    for (int a = 0; a < space.dimension; ++a)
      located.embedding->axes.push_back(a < slicer.axis ? a : a + 1);
    located.tabulate = [&own, embedding = located.embedding](const Points& at) {
      return own.table_for((*embedding)(at));
    };
    return located;
  }

  PINNJET_COLD void add_on_region(const Equations& term, const TermPoints& own,
                                  Slicer::Kind first) {
    const geo::Region& region = region_of(term.spec.sampler);
    geo::Region instant{region.dimension, true, {}};
    for (const geo::Patch& patch : region.patches) {
      if (region.is_boundary && slicer.kind_of(patch) == first) instant.patches.push_back(patch);
    }
    if (term.is_paired() && (!region.is_boundary || !instant.patches.empty()))
      throw Unsuitable{term.spec.who() + " pairs two points"};
    if (!instant.patches.empty()) add_initial(term, own, instant);
    if (instant.patches.size() == region.patches.size()) return;

    LocatedTerm located = embedded(term, own, slicer.sliced(term.spec));
    located.embedding->anchor[slicer.axis] = slicer.time_at(0.5);
    locate(located, located.spec.sampler.points(), own.random(TermPoints::validating, 0));
    if (located.kind == LocatedTerm::fixed)
      throw Unsuitable{term.spec.who() + " has data only at its own points"};
    const Dependence dependence = dependence_of(located, own);
    if (term.is_paired()) return periods_.add(located, dependence, space);
    if (located.is_equation()) space.bounds.include(located.bounds);
    located.is_polynomial = dependence.is_polynomial;
    dependences.push_back(dependence);
    space.terms.push_back(std::move(located));
  }

  PINNJET_COLD Dependence dependence_of(const LocatedTerm& term, const TermPoints& own) const {
    constexpr Index tried = 1500;
    Random random;
    std::vector<Index> rows(tried);
    for (Index k = 0; k < tried; ++k) rows[k] = k % term.probes.size();
    Points points = (*term.embedding)(term.probes.select(rows));
    for (Index i = 0; i < tried; ++i)
      points.coordinates(i, slicer.axis) = slicer.time_at(random.uniform());
    Dependence dependence(term, own);
    dependence.watch(term, points, &slicer);
    return dependence;
  }

  /// It holds on each equation's region that gets its share of some points, to within chance.
  PINNJET_COLD void add_initial(const Equations& term, const TermPoints& own,
                                const geo::Region& instant) {
    constexpr Index tried = 2048;
    constexpr double deviations = 5;
    const Sampler sampler(geo::random_plan("uniform", instant, tried, geo::independent_points));
    const Matrix points = sampler.points().coordinates;
    for (const LocatedTerm& region : space.terms) {
      if (!region.is_equation()) continue;
      double landed = 0;
      for (Index i = 0; i < tried; ++i) landed += region.holds(slicer.place_in(points, i)) ? 1 : 0;
      const double share = region.spec.sampler.measure() / sampler.measure(),
                   expected = tried * share;
      const bool is_whole = share < 1 / nearly_all &&
                            landed >= nearly_all * expected - deviations * std::sqrt(expected);
      if (!is_whole && landed > 0)
        throw Unsuitable{term.spec.who() + " holds on only a part of the shape of " +
                         region.spec.who()};
      if (!is_whole) continue;
      LocatedTerm located = embedded(term, own, region.spec.sampler);
      located.embedding->normal[slicer.axis] = -direction();
      located.kind = LocatedTerm::volume;
      // A region that is too small for any point takes a condition only if no other is there.
      (landed > 0 ? sure_ : unsure_).push_back({&region, std::move(located), &own});
    }
  }

  PINNJET_COLD void add_on_points(const Equations& term, const TermPoints& own) {
    if (term.is_paired()) throw Unsuitable{term.spec.who() + " pairs two points"};
    LocatedTerm located = connected(term, own);
    located.probes = own.points();
    located.tabulate = [&own](const Points& at) { return own.table_for(at); };
    const Matrix& points = located.probes.coordinates;
    Bounds place;
    for (Index i = 0; i < points.rows(); ++i) {
      const Place x = slicer.place_in(points, i);
      const double share = (points(i, slicer.axis) - slicer.lower) / slicer.span();
      if (!space.bounds.grown(moved({}, reach_beyond_shapes, space.bounds.widths())).holds(x) ||
          std::abs(share - 0.5) > 0.5 + reach_beyond_shapes)
        throw Unsuitable{term.spec.who() + " reaches beyond the region of the equations"};
      place.include(x);
      const double elapsed = std::abs(points(i, slicer.axis) - start);
      if (term.spec.is_observed && elapsed > 0) first_interest = std::min(first_interest, elapsed);
    }
    located.bounds = place;
    if (term.spec.is_observed) {
      located.kind = LocatedTerm::readings;
      dependences.emplace_back(term, own);
      return space.terms.push_back(std::move(located));
    }
    if (place.lower != place.upper || term.inputs() != 1 || term.count != 1 ||
        located.probes.data.size() > 0 || located.rows.normals > 0)
      throw Unsuitable{term.spec.who() + " holds on given points, and not on a boundary"};
    pins.push_back(std::move(located));
  }

  /// Leaves out the derivatives that the weak form has no place for, and refuses those that are
  /// read.
  PINNJET_COLD void limit_orders() {
    for (LocatedTerm& term : space.terms) {
      for (int input = 0; input < term.inputs() && term.kind != LocatedTerm::readings; ++input) {
        const int most = term.is_equation() ? 2 : 1;
        std::erase_if(term.derivatives[term.component_of(input)], [&](const Derivative& summand) {
          if (std::count(summand.normals.begin(), summand.normals.end(), slicer.axis) > 0)
            return true;  // no wall faces time
          const int in_space = total_of(summand.orders);
          if (std::max(in_space, summand.in_time) <= most &&
              std::min(in_space, summand.in_time) == 0)
            return false;
          for (int slot = 0; slot < term.slots; ++slot) {
            if (of(term).reads(slot * static_cast<int>(term.components.size()) +
                               term.component_of(input)))
              throw Unsuitable{text(term.spec.who(), " needs a derivative of order ", in_space,
                                    " in space and ", summand.in_time, " in time")};
          }
          return true;
        });
      }
      for (int row = 0; row < term.count && reads_rate(term) && term.spec.form == Form::residual;
           ++row) {
        bool has_rate = false, has_gradient = false;
        for (int input = 0; input < term.inputs(); ++input) {
          for (const Derivative& summand : term.derivatives[term.component_of(input)]) {
            if (of(term).reads(row, input) && input % term.components.size() > 0)
              (summand.in_time > 0 ? has_rate : has_gradient) = true;
          }
        }
        if (has_rate && !has_gradient)
          throw Unsuitable{term.spec.who() + " gives a rate on a wall"};
      }
    }
  }

  bool has_fourth_order() const {
    for (const LocatedTerm& term : space.terms) {
      for (int input = 0; input < term.inputs() && term.is_equation(); ++input) {
        if (of(term).reads(input) && term.orders_of(input)[0] == 4) return true;
      }
    }
    return false;
  }

  PINNJET_COLD void find_rough_solution() {
    constexpr Index tried = 256;
    const LocatedTerm& region = space.terms[0];
    const Matrix values = initial.at(region, region.last_probes(tried), space.outputs);
    for (int j = 0; j < space.outputs; ++j) {
      const auto [least, most] = std::minmax_element(&values(0, j), &values(0, j) + values.rows());
      rough.levels.push_back((*least + *most) / 2);
      rough.sizes.push_back(*most > *least ? (*most - *least) / 2
                            : *most != 0   ? std::abs(*most)
                                           : 1);
    }
    rough.widths = {space.bounds.width(0), space.bounds.width(1), space.bounds.width(2)};
  }

  PINNJET_COLD void formulate() {
    space.periodic = periods_.axes;
    if (space.dimension == 1 && space.periodic[0] && !space.has_laws() && has_fourth_order()) {
      lower_the_order(space);
      for (std::size_t t = dependences.size(); t < space.terms.size(); ++t)
        dependences.push_back(dependence_of(space.terms[t], *dependences[0].source));
    }
    limit_orders();
    for (std::size_t t = 1; t < space.terms.size(); ++t)
      space.terms[t].first_equation = space.terms[t - 1].first_equation + space.terms[t - 1].count;
    for (Candidate& own : sure_)
      initial.add(*own.region, std::move(own.term), *own.source, slicer.axis);
    for (Candidate& own : unsure_) {
      if (initial.find(*own.region, own.term.outputs[0], 0) == nullptr)
        initial.add(*own.region, std::move(own.term), *own.source, slicer.axis);
    }
    find_rough_solution();
    formulation.emplace(space, rough, [&](Material& material) {
      const Roles roles(material, space, rough, direction());
      for (int j = 0; j < space.outputs; ++j) {
        const int own = roles.order_of(j);
        order = std::max(order, own);
        for (const int k : {0, 1}) {
          const bool is_given = initial.find(*material.terms[0], j, k) != nullptr;
          if (k < own ? is_given : !is_given || own == 0) continue;
          throw Unsuitable{text("output ", j, is_given ? " needs no initial " : " has no initial ",
                                k == 0 ? "value" : "rate", " on the shape of ",
                                material.terms[0]->spec.who())};
        }
      }
    });
    const auto evolves = [](const Material& material) {
      return std::any_of(material.sources.begin(), material.sources.end(),
                         [](const Material::Source& source) { return source.in_time > 0; });
    };
    if (std::none_of(formulation->materials.begin(), formulation->materials.end(), evolves))
      throw Unsuitable{"no equation has a derivative in time"};
    periods_.require_whole(*formulation, outputs);
    if (space.outputs == outputs) positive = reflect_at_zero(space, rough);
  }

  /// An initial condition on the region of one equation.
  struct Candidate {
    const LocatedTerm* region;
    LocatedTerm term;
    const TermPoints* source;
  };

  const UnknownSet& unknowns_;
  Periods periods_;
  std::vector<Candidate> sure_, unsure_;
};

/// Null if no axis is time, or if the method does not suit. Then `reason` says why.
PINNJET_COLD inline std::unique_ptr<Evolution> evolution_of(const std::vector<Equations>& all,
                                                            const std::vector<TermPoints>& points,
                                                            const UnknownSet& unknowns,
                                                            std::string& reason) {
  const int dimension = all[0].spec.sampler.dimension();
  const auto stores = [](const Equations& term) { return term.spec.form == Form::transient_law; };
  const bool has_storage = std::any_of(all.begin(), all.end(), stores);
  const auto is_steady_law = [](const Equations& term) {
    return term.spec.form == Form::steady_law;
  };
  reason = text("it has ", dimension, " dimensions");
  if (dimension < 2 || dimension > max_dimension + 1 ||
      (!has_storage && std::any_of(all.begin(), all.end(), is_steady_law)))
    return nullptr;
  reason =
      "it has no initial value, or a condition that lies neither at the first instant nor on a "
      "wall that stands still";
  for (int axis = dimension - 1; axis >= (has_storage ? dimension - 1 : 0); --axis) {
    Slicer slicer{dimension, axis, infinity, -infinity};
    for (const Equations& term : all) {
      const auto& outline = region_of(term.spec.sampler).outline;
      if (term.spec.weight == 0 || !has_smooth_region(term.spec) || !outline) continue;
      slicer.lower = std::min(slicer.lower, outline->min[axis]);
      slicer.upper = std::max(slicer.upper, outline->max[axis]);
    }
    std::array<bool, 4> kinds{};
    for (const Equations& term : all) {
      const geo::Region& region = region_of(term.spec.sampler);
      if (term.spec.weight == 0 || !has_smooth_region(term.spec) || !region.is_boundary) continue;
      for (const geo::Patch& patch : region.patches) kinds[slicer.kind_of(patch)] = true;
    }
    if (kinds[Slicer::other] || kinds[Slicer::lower_end] == kinds[Slicer::upper_end] ||
        slicer.span() < 0)
      continue;
    try {
      return std::make_unique<Evolution>(
          all, points, unknowns, slicer,
          kinds[Slicer::lower_end] ? Slicer::lower_end : Slicer::upper_end);
    } catch (const Unsuitable& refusal) {
      reason = refusal.reason;
    }
  }
  return nullptr;
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
