// A term with its residual's type erased, together with where it holds and which derivatives of
// which outputs it reads.
#pragma once

#include <pinnjet/adaptive/problem/quadrature_patch.hpp>
#include <pinnjet/adaptive/space/derivatives.hpp>
#include <pinnjet/pde/scan/frozen_residual.hpp>
#include <pinnjet/pde/term_points.hpp>

#include <functional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

inline std::string place_text(const Place& x, int dimension) {
  std::string words;
  for (int a = 0; a < dimension; ++a) words += text(a == 0 ? "(" : ", ", x[a]);
  return words + ")";
}

struct LocatedTerm : Equations {
  /// The solver puts its own nodes on a volume or a surface. Fixed terms and readings keep to the
  /// user's points, and a prior to an equation's nodes.
  enum Kind { volume, surface, fixed, readings, prior };

  Kind kind = fixed;
  std::vector<std::vector<Derivative>> derivatives{};  // of each component
  Orders orders{};                                     // the highest among them
  std::vector<int> outputs{};                          // of each slot
  Place shift{};                                       // of the second half of the slots
  std::vector<Index> unknowns{};                       // their positions in the problem
  TileRows rows{};                                     // the columns of its table
  std::function<Matrix(const Points&)> tabulate{};     // a row for each point, laid out as `rows`

  // A term that is marched holds on its region at one instant. Its table still has all axes.
  std::shared_ptr<Embedding> embedding{};
  std::vector<Pair<double>> values{};  // of its unknowns

  std::vector<QuadraturePatch> patches{};  // of its region
  std::vector<QuadraturePatch> outline{};  // of a volume's surface
  Bounds bounds{};
  Points probes{};  // its own points and then fresh ones, for checks apart from the nodes
  std::vector<Partition> partitions{};  // of where its data are rough
  bool is_polynomial = true;            // in the solution, and so with nothing narrow in that

  std::size_t region = 0;  // the term whose parts of the cells it holds on; mostly itself
  int first_equation = 0;  // among those of all terms

  int dimension() const { return spec.sampler.dimension(); }

  /// Whether its residuals are not meant to vanish.
  bool is_soft() const { return kind == readings || kind == prior; }
  bool is_on_given_points() const { return kind == fixed || kind == readings; }
  bool is_law() const { return spec.form == Form::steady_law || spec.form == Form::transient_law; }
  bool is_integral() const { return spec.reduction == Reduction::integral; }
  /// Whether its region is part of the domain of the outputs that it reads.
  bool is_equation() const { return kind == volume && !is_integral(); }

  double weight(int e) const {
    return spec.equation_weights.empty() ? 1 : spec.equation_weights[e];
  }

  bool reads(int output) const {
    return std::find(outputs.begin(), outputs.end(), output) != outputs.end();
  }

  /// The first summand of an input: all of it, unless that is a Laplacian or along the normal.
  const Orders& orders_of(int input) const { return derivatives[component_of(input)][0].orders; }

  /// Its last probes, which are fresh random points if it has a region.
  std::vector<Place> last_probes(Index count) const {
    std::vector<Place> places;
    for (Index i = 1; i <= std::min(count, probes.size()); ++i)
      places.push_back(row_of(probes.coordinates, probes.size() - i));
    return places;
  }

  /// The value of each of its unknowns, with its slope in θ, given all of the problem's θ.
  std::vector<Pair<double>> unknowns_at(const std::vector<UnknownMap>& maps,
                                        const double* thetas) const {
    std::vector<Pair<double>> all;
    for (const Index k : unknowns) all.push_back(maps[k](thetas[k]));
    return all;
  }

  /// For a volume.
  bool holds(const Place& x) const { return region_of(spec.sampler).outline->contains(x.data()); }
};

/// Fills in what a term reads, from a problem of that many outputs. `time` is as for `expand`.
PINNJET_COLD inline void connect(LocatedTerm& term, int dimension, int outputs, int time = -1) {
  const std::string who = term.spec.who();
  for (const Partial& component : term.components) {
    term.derivatives.push_back(expand(component, dimension, time));
    require(!term.derivatives.back().empty(), who, " needs a derivative along an axis beyond the ",
            dimension, " of its points");
    for (const Derivative& derivative : term.derivatives.back()) {
      require(derivative.normals.empty() || term.rows.normals > 0, who,
              " needs a derivative along the normal, but its points have none; sample a boundary");
      for (int a = 0; a < max_dimension; ++a) {
        term.orders[a] = std::max(term.orders[a], derivative.orders[a]);
      }
    }
  }
  const int read = term.slots_of_member();
  require(!term.spec.outputs.empty() || read == outputs, who, " reads ", read,
          " outputs but the problem has ", outputs, "; choose them with on_outputs");
  for (int slot = 0; slot < term.slots; ++slot) {
    term.outputs.push_back(term.output(slot));
    require_at_least(who + ": an output", term.outputs.back(), 0);
  }
  require(
      term.spec.equation_weights.empty() || std::ssize(term.spec.equation_weights) == term.count,
      who, " has ", term.count, " equations but ", term.spec.equation_weights.size(),
      " equation weights");
  const int storage = term.spec.form == Form::transient_law ? 1 : 0;
  const int space = dimension - (time >= 0 ? 1 : storage);
  require(!term.is_law() || term.count == term.slots * (space + storage + 1), who,
          ": the flux has ", term.count / term.slots - 1 - storage, " entries, but the shape has ",
          space, space < dimension ? " axes besides its last, which is time" : " axes");
  require(term.spec.form != Form::wall_flux || term.count == term.slots, who, " returns ",
          term.count, " fluxes but reads ", term.slots, " outputs; it needs one for each");
  for (int a = 0, own = 0; a < std::ssize(term.spec.partner); ++a) {
    if (a != time) term.shift[own++] = term.spec.partner[a];
  }
}

/// Fills in where a term holds. Its data may be known at its own points only, and then it keeps to
/// those.
PINNJET_COLD inline void locate(LocatedTerm& term, const Points& own, Random random) {
  const Sampler& sampler = term.spec.sampler;
  const geo::Region& region = region_of(sampler);
  const int dimension = region.dimension;
  term.probes = own;
  if (sampler.has_region() && region.all([](const geo::Patch& patch) { return !patch.is_cloud; })) {
    const int parameters = region.patches[0].parameters;

    const Index count = region.is_boundary ? threshold::surface_probes : threshold::volume_probes;
    const Points fresh = sampler.fresh(random, parameters == 0 ? 0 : count);
    try {
      if (fresh.size() > 0) term.tabulate(fresh);
      term.kind = region.is_boundary ? LocatedTerm::surface : LocatedTerm::volume;
      for (const auto part : {&Points::coordinates, &Points::normals}) {
        Matrix& both = term.probes.*part;
        if (both.size() == 0 || fresh.size() == 0) continue;
        both.conservativeResize(both.rows() + fresh.size(), Eigen::NoChange);
        both.bottomRows(fresh.size()) = fresh.*part;
      }
    } catch (const std::exception&) {  // such as a target that looks up a table
      term.kind = LocatedTerm::fixed;
    }
  }
  for (Index i = 0; i < term.probes.size(); ++i) {
    term.bounds.include(row_of(term.probes.coordinates, i));
  }
  if (term.kind == LocatedTerm::fixed) return;
  term.patches = patches_of(region.patches, dimension);
  if (term.kind == LocatedTerm::surface) return;
  term.outline = patches_of(region.outline->surface, dimension);
  term.bounds = {{}, {}};
  std::copy_n(region.outline->min.begin(), dimension, term.bounds.lower.begin());
  std::copy_n(region.outline->max.begin(), dimension, term.bounds.upper.begin());
}

/// A residual may read a coordinate, a normal, a column or an unknown that is not there.
inline void require_good_reads(const LocatedTerm& term, const double* record) {
  const auto check = [&](Record fault, const char* what, auto count, const char* remedy) {
    if (record[fault] == 0) return;
    fail(term.spec.who(), " reads ", what, " beyond the ", count, " that it has", remedy);
  };
  check(bad_coordinate, "a coordinate", term.rows.dimension, "");
  check(bad_normal, "a normal component", term.rows.normals, "; sample a boundary");
  check(bad_data, "a data column", term.rows.data, "; add columns with with_data");
  check(bad_unknown, "an unknown", term.unknowns.size(), "; declare them with learning");
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
