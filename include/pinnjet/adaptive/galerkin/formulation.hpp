// A problem as Galerkin's method sees it: materials, an equation for each output in each of them,
// and conditions on the walls. A problem that does not have that form says why.
#pragma once

#include <pinnjet/adaptive/algebra/block_matrix.hpp>
#include <pinnjet/adaptive/cutting/slits.hpp>
#include <pinnjet/adaptive/galerkin/linearisation.hpp>
#include <pinnjet/adaptive/galerkin/wall_finder.hpp>
#include <pinnjet/adaptive/problem/structure.hpp>
#include <pinnjet/pde/scan/frozen_residual.hpp>

#include <algorithm>
#include <string>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// Thrown where Galerkin's method does not suit a problem. Least squares may.
struct Unsuitable {
  std::string reason;
  bool has_short_waves = false;
};

/// The equations that hold on one shape, or on one side of its slits.
struct Material {
  /// Where an output's equation is. For a law, `row` is that of its flux along the first axis.
  struct Source {
    int term = -1, row = 0;
    bool is_law = false;
    double sign = 1;             // which makes a strong form like −Δu
    int storage = -1;            // the row of a law's, if it has one
    int in_time = 0;             // the order of the output's derivative in time
    bool diffuses = false;       // in a march
    bool is_multiplier = false;  // the equation is a constraint on other outputs, as ∇·u = 0 is
  };
  std::vector<const LocatedTerm*> terms;
  std::vector<Source> sources;
  geo::Csg::Pointer shape;
};

/// A term's slopes at one point, for a solution that is near `state` and nearly flat. Only its
/// second derivatives depend on `seed`.
PINNJET_COLD inline TermSlopes slopes_near(const RoughSolution& state, const LocatedTerm& term,
                                           const Place& x, const Place& normal = {}, int seed = 0) {
  TermSlopes slopes;
  double entry = 0;
  slopes.take(term, table_at(term, {x}, {normal}), 0, 1, static_cast<int>(state.levels.size()),
              [&](int output, int partial) {
                constexpr double slight = 0.01;
                entry = 0;
                if (partial >= rate_partial) return &entry;
                entry =
                    slight * state.sizes[output] *
                    Random(output, partial + (partial < first_partials ? 0 : all_partials * seed))
                        .uniform(0.5, 1);
                for (int a = 0; a < max_dimension; ++a)
                  entry /= std::pow(state.widths[a], partials[partial][a]);
                entry += partial == 0 ? state.levels[output] : 0;
                return &entry;
              });
  return slopes;
}

class Formulation {
 public:
  /// `assign` fills in a material's sources. Without it, the equations must be elliptic.
  PINNJET_COLD Formulation(const Structure& structure, const RoughSolution& state,
                           const std::function<void(Material&)>& assign = {})
      : structure(structure),
        materials(split_at_slits(sorted_terms())),
        surfaces(shapes(), structure.bounds, structure.dimension) {
    if (!structure.has_laws() && surfaces.precision > 0)
      refuse("a shape is known only by a predicate");
    for (Material& material : materials)
      assign ? assign(material) : assign_equations(material, state);
    require_disjoint();
    for (const LocatedTerm* term : conditions) locate(*term);
    const int n = structure.outputs;
    // Navier's equations then have the flux of μ ∇u + (λ + μ) ∇·u, which is coercive.
    for (int k = 0; k < n * n * max_dimension; ++k) {
      const int i = k / max_dimension / n, j = k / max_dimension % n;
      shares_.push_back(n == structure.dimension && i != j && i + j == 1 + k % max_dimension
                            ? (i < j ? 1 : 0)
                            : 0.5);
    }
    if (n > 1 && !structure.has_laws()) fit_shares(state);
  }

  const Structure& structure;

  std::vector<const LocatedTerm*> conditions, inner_conditions;
  std::vector<const LocatedTerm*> pins;  // values at a few given points
  std::vector<Material> materials;
  Surfaces surfaces;

  /// A strong form is −Σ A(i, a, j, b) ∂a ∂b u_j + …, and has the flux −Σ A(i, a, j, b) ∂b u_j
  /// along axis a. This is what a slope in ∂a ∂b u_j adds to that entry.
  double share(int i, int a, int j, int b) const {
    if (a == b) return 1;
    const double own = shares_[share_index(i, a, j, b)];
    return a < b ? own : 1 - own;
  }

  WallFinder finder(const std::vector<const LocatedTerm*>& terms) const {
    return {terms, structure.bounds, structure.dimension, surfaces.precision};
  }

 private:
  template <class... Parts>
  [[noreturn]] static void refuse(const Parts&... parts) {
    throw Unsuitable{text(parts...)};
  }

  int share_index(int i, int a, int j, int b) const {
    return (i * structure.outputs + j) * max_dimension + a + b - 1;
  }

  PINNJET_COLD std::vector<Material> split_at_slits(const std::vector<Material>& whole) const {
    std::vector<Material> all;
    for (const Material& material : whole) {
      const LocatedTerm& term = *material.terms[0];
      const Slits slits(region_of(term.spec.sampler).outline->csg, term.outline, structure.bounds,
                        structure.dimension);
      if (slits.left_over)
        refuse(term.spec.who(), " lies on both sides of a slit at ",
               place_text(*slits.left_over, structure.dimension),
               "; give each side a term of its own");
      for (const geo::Csg::Pointer& piece : slits.pieces) all.emplace_back(material).shape = piece;
    }
    return all;
  }

  std::vector<geo::Csg::Pointer> shapes() const {
    std::vector<geo::Csg::Pointer> all;
    for (const Material& material : materials) all.push_back(material.shape);
    return all;
  }

  static bool covers(const LocatedTerm& term, const LocatedTerm& other) {
    constexpr Index tried = 1000;
    const std::vector<Place> points = other.last_probes(tried);
    return std::all_of(points.begin(), points.end(), [&](const Place& x) { return term.holds(x); });
  }

  /// Fills in the conditions and the pins.
  PINNJET_COLD std::vector<Material> sorted_terms() {
    std::vector<Material> all;
    for (const LocatedTerm& term : structure.terms) {
      const std::string who = term.spec.who();
      const int order = order_of(term);
      if (term.kind == LocatedTerm::readings && structure.is_instant) continue;
      if (!term.unknowns.empty() && !structure.is_instant) refuse(who, " has unknowns");
      if (term.spec.is_observed) refuse(who, " has readings");
      if (term.is_integral()) refuse(who, " is an integral");
      if (term.is_paired()) refuse(who, " pairs two points");
      if (order > (term.is_equation() && !term.is_law() ? 2 : 1))
        refuse(who, " needs a derivative of order ", order);

      if (term.kind == LocatedTerm::fixed && structure.dimension > 1) {
        if (order > 0 || term.probes.size() > most_point_conditions ||
            term.spec.form != Form::residual)
          refuse(who, " holds on given points, and not on a boundary");
        pins.push_back(&term);
      } else if (!term.is_equation()) {
        conditions.push_back(&term);
      } else {
        const auto same = std::find_if(all.begin(), all.end(), [&](const Material& own) {
          return covers(*own.terms[0], term) && covers(term, *own.terms[0]);
        });
        (same != all.end() ? *same : all.emplace_back()).terms.push_back(&term);
        const std::vector<double>& weights = term.spec.equation_weights;
        if (term.spec.point_weights || std::count(weights.begin(), weights.end(), 0) > 0)
          refuse(who, " is switched off by its weights");
      }
    }
    return all;
  }

  PINNJET_COLD void assign_equations(Material& material, const RoughSolution& state) const {
    material.sources.resize(structure.outputs);
    const int width = structure.dimension + 1;
    for (int t = 0; t < std::ssize(material.terms); ++t) {
      const LocatedTerm& term = *material.terms[t];
      for (int e = 0; e < (term.is_law() ? term.slots : term.count); ++e) {
        int j = term.is_law() ? term.outputs[e] : 0;
        double sign = 1;
        while (!term.is_law() && j < structure.outputs &&
               (material.sources[j].term >= 0 || (sign = elliptic_sign(term, e, j, state)) == 0))
          ++j;
        if (j == structure.outputs) refuse(term.spec.who(), " is not elliptic");
        if (material.sources[j].term >= 0)
          refuse_overlap(*material.terms[material.sources[j].term], term);
        material.sources[j] = {t, term.is_law() ? e * width : e, term.is_law(), sign};
      }
    }
    for (int j = 0; j < structure.outputs; ++j) {
      if (material.sources[j].term < 0)
        refuse("output ", j, " has no equation on the whole of the shape of ",
               material.terms[0]->spec.who());
    }
  }

  /// 1 if a row is like −Δ of an output and linear in the second derivatives, −1 if it is like Δ,
  /// and otherwise 0.
  PINNJET_COLD double elliptic_sign(const LocatedTerm& term, int row, int output,
                                    const RoughSolution& state) const {
    constexpr Index tried = 32;
    constexpr double most_radians = 25;  // of a wave across the domain
    double sign = 0;
    for (const Place& x : term.last_probes(tried)) {
      const TermSlopes one = slopes_near(state, term, x),
                       other = slopes_near(state, term, x, {}, 1);
      const auto slope = [&](int a, int b) {
        return *one.slopes(row, output, second_partial(a, b));
      };
      if (sign == 0) sign = slope(0, 0) < 0 ? 1 : -1;
      if (*one.slopes(row, output, 0) / slope(0, 0) >
              std::pow(most_radians / structure.bounds.width(0), 2) &&
          !structure.has_laws())
        throw Unsuitable{"the factor of least squares is smaller for short waves", true};
      for (int a = 0; a < structure.dimension; ++a) {
        if (!(sign * slope(a, a) < 0)) return 0;
        for (int b = 0; b <= a; ++b) {
          if (b < a && std::pow(slope(a, b), 2) >= 4 * slope(a, a) * slope(b, b)) return 0;
          for (int j = 0; j < structure.outputs; ++j) {
            if (*one.slopes(row, j, second_partial(a, b)) !=
                *other.slopes(row, j, second_partial(a, b)))
              return 0;
          }
        }
      }
    }
    return sign;
  }

  [[noreturn]] static void refuse_overlap(const LocatedTerm& a, const LocatedTerm& b) {
    refuse("the shapes of ", a.spec.who(), " and ", b.spec.who(),
           " overlap; subtract one from the other");
  }

  PINNJET_COLD void require_disjoint() const {
    for (const Material& own : materials) {
      for (const Place& x :
           own.terms[0]->last_probes(materials.size() > 1 ? threshold::surface_probes : 0)) {
        for (const Material& other : materials) {
          if (other.terms != own.terms && other.terms[0]->holds(x))
            refuse_overlap(*own.terms[0], *other.terms[0]);
        }
      }
    }
  }

  /// The material on one side of a point of a condition.
  int side_of(Place x, const Place& normal, double side) const {
    const double step = side * std::max(geo::Locator::nearness, surfaces.precision);
    for (int a = 0; a < structure.dimension; ++a)
      x[a] += step * normal[a] * structure.bounds.width(a);
    return surfaces.shape_at(x);
  }

  /// Finds whether a condition lies on the walls, or within the domain.
  PINNJET_COLD void locate(const LocatedTerm& term) {
    constexpr double stray = 2e-3;  // of its probes: those at a corner may seem to be anywhere
    const Index count = std::min<Index>(term.probes.size(), threshold::surface_probes);
    std::array<double, 3> shares{};  // by the number of sides that have a material
    for (Index i = term.probes.size() - count; i < term.probes.size(); ++i) {
      const Place x = row_of(term.probes.coordinates, i);
      const Place normal = structure.dimension == 1 ? Place{1} : row_of(term.probes.normals, i);
      shares[(side_of(x, normal, -1) >= 0 ? 1 : 0) + (side_of(x, normal, 1) >= 0 ? 1 : 0)] +=
          1 / static_cast<double>(count);
    }
    if (shares[1] + shares[2] <= stray || (!structure.has_laws() && shares[1] < 1 - stray))
      refuse(term.spec.who(), " is not on the boundary of the equations' shapes");
    if (shares[2] > stray) inner_conditions.push_back(&term);
  }

  /// A mixed derivative may be shared in any way between the fluxes along its two axes. This finds
  /// the way that makes the walls' conditions ones on the flux, as tractions are on the stress.
  PINNJET_COLD void fit_shares(const RoughSolution& state) {
    constexpr Index tried = 8;
    constexpr double ridge = 1e-12;  // which keeps a share that no condition speaks of
    const Index size = std::ssize(shares_), padded = round_up(size, grain);
    Dense gram(padded, padded);
    Numbers load(padded);
    WallFinder walls = finder(conditions);
    std::vector<Applied> found;
    for (const LocatedTerm* term : conditions) {
      for (Index i = std::max<Index>(term->probes.size() - tried, 0); i < term->probes.size();
           ++i) {
        const Place x = row_of(term->probes.coordinates, i),
                    normal = row_of(term->probes.normals, i);
        const int material = std::max(side_of(x, normal, -1), side_of(x, normal, 1));
        walls.find(x, normal, found);
        if (material >= 0)
          add_share_equations(materials[material], found, x, normal, state, gram, load);
      }
    }
    for (Index k = 0; k < size; ++k) gram[k][k] += ridge;
    invert(gram, Numbers(padded).data());
    add_product(1.0, gram.part(0, 0, size, size), load.data(), shares_.data());
  }

  PINNJET_COLD void add_share_equations(const Material& material, const std::vector<Applied>& found,
                                        const Place& x, const Place& normal,
                                        const RoughSolution& state, const Dense& gram,
                                        Numbers& load) const {
    const int n = structure.outputs, d = structure.dimension;
    std::vector<TermSlopes> inside;
    for (const LocatedTerm* term : material.terms) inside.push_back(slopes_near(state, *term, x));
    const auto second = [&](int i, int a, int j, int b) {
      const Material::Source& source = material.sources[i];
      return *inside[source.term].slopes(source.row, j, second_partial(a, b));
    };
    Dense inverse(round_up(n, grain), round_up(n, grain));
    for (int k = 0; k < n * n * d * d; ++k) {
      const int i = k % n, j = k / n % n, a = k / n / n % d, b = k / n / n / d;
      inverse[i][j] += normal[a] * normal[b] * share(i, a, j, b) * second(i, a, j, b);
    }
    invert(inverse, Numbers(inverse.rows()).data());
    std::vector<std::vector<Place>> rows;  // each condition's slopes in the outputs' gradients
    for (const Applied& applied : found) {
      const TermSlopes own = slopes_near(state, *applied.term, x, moved({}, applied.sign, normal));
      for (int e = 0; e < applied.term->count; ++e) {
        std::vector<Place>& row = rows.emplace_back(n);
        for (int k = 0; k < n * d; ++k) row[k / d][k % d] = *own.slopes(e, k / d, 1 + k % d);
        // Beside a value, a condition may leave out that value's derivatives along the wall.
        if (std::count(row.begin(), row.end(), Place{}) == n) return;
      }
    }
    for (const std::vector<Place>& row : rows) {
      Numbers parts(n);  // of each equation's flux in this condition
      double size = 0;
      for (int j = 0; j < n; ++j) {
        add_multiple(geo::inner(row[j], normal), inverse[j], parts.data(), n);
        size = std::hypot(size, std::sqrt(geo::inner(row[j], row[j])) * state.sizes[j]);
      }
      for (int k = 0; k < n * d; ++k) {
        const int j = k / d, b = k % d;
        Numbers slopes(load.size());
        double misfit = row[j][b] * state.sizes[j] / size;
        for (int l = 0; l < n * d; ++l) {
          const int i = l / d, a = l % d;
          const double own = parts[i] * normal[a] * second(i, a, j, b) * state.sizes[j] / size;
          misfit -= own * share(i, a, j, b);
          if (a != b && i != j) slopes[share_index(i, a, j, b)] += a < b ? own : -own;
        }
        if (!is_finite(misfit)) continue;
        for (Index r = 0; r < std::ssize(load); ++r)
          add_multiple(slopes[r], slopes.data(), gram[r], std::ssize(load));
        add_multiple(misfit, slopes.data(), load.data(), std::ssize(load));
      }
    }
  }

  Numbers shares_;  // for each equation, output and pair of axes: that of the lesser axis
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
