// A term with its residual's type erased, together with where it holds and which derivatives of
// which outputs it reads.
#pragma once

#include <pinnjet/adaptive/problem/quadrature_patch.hpp>
#include <pinnjet/adaptive/space/derivatives.hpp>
#include <pinnjet/pde/term_points.hpp>

#include <functional>
#include <numeric>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

inline Place row_of(const Matrix& matrix, Index row) {
  Place x{};
  for (Index a = 0; a < matrix.cols(); ++a) x[a] = matrix(row, a);
  return x;
}

inline Matrix matrix_of(const std::vector<Place>& places, int dimension) {
  Matrix matrix(std::ssize(places), dimension);
  for (Index i = 0; i < matrix.rows(); ++i) {
    for (int a = 0; a < dimension; ++a) matrix(i, a) = places[i][a];
  }
  return matrix;
}

struct LocatedTerm : Equations {
  /// Fixed terms and readings keep to the user's points, and a prior to an equation's nodes.
  enum Kind { volume, surface, fixed, readings, prior };

  Kind kind = fixed;
  std::vector<std::vector<Derivative>> derivatives{};  // of each component
  Orders orders{};                                     // the highest among them
  std::vector<int> outputs{};                          // of each slot
  Place shift{};                                       // of the second half of the slots
  std::vector<Index> unknowns{};                       // their positions in the problem
  TileRows rows{};
  std::function<Matrix(const Points&)> tabulate{};  // a row for each point, laid out as `rows`

  std::vector<QuadraturePatch> patches{};  // of its region
  std::vector<QuadraturePatch> outline{};  // of a volume's surface
  Bounds bounds{};
  Points probes{};  // its own points and fresh ones, which the boxes' nodes owe nothing to
  std::vector<Partition>
      partitions{};           // of its region or its flat patches, where its data are rough
  bool is_polynomial = true;  // in the solution, and so with nothing narrow in that

  std::size_t region = 0;  // the term whose parts of the cells it holds on; mostly itself
  int first_equation = 0;  // among those of all terms

  /// Whether its residuals are not meant to vanish.
  bool is_soft() const { return kind == readings || kind == prior; }
  bool is_on_given_points() const { return kind == fixed || kind == readings; }
  bool is_integral() const { return spec.reduction == Reduction::integral; }
  bool is_paired() const { return !spec.partner.empty(); }

  /// Whether its region is part of the domain of the outputs that it reads.
  bool is_equation() const { return kind == volume && !is_integral(); }

  int member(int slot) const { return is_paired() && 2 * slot >= slots ? 1 : 0; }
  double weight(int e) const {
    return spec.equation_weights.empty() ? 1 : spec.equation_weights[e];
  }

  bool reads(int output) const {
    return std::find(outputs.begin(), outputs.end(), output) != outputs.end();
  }

  /// For a point in the box around a volume, or in the plane of a flat patch.
  QuadraturePatch::Spot spot_at(const Place& x) const {
    if (kind == volume) return {x, {}, holds(x)};
    for (const QuadraturePatch& patch : patches) {
      if (patch.is_aligned() && patch.bounds().holds(x) && patch.find(x).real) return patch.find(x);
    }
    return {};
  }

  /// For a volume.
  bool holds(const Place& x) const { return region_of(spec.sampler).outline->contains(x.data()); }
};

/// Fills in what a term reads, from a problem of that many outputs.
PINNJET_COLD inline void connect(LocatedTerm& term, int dimension, int outputs) {
  const std::string who = term.spec.who();
  for (const Partial& component : term.components) {
    term.derivatives.push_back(expand(component, dimension));
    require(!term.derivatives.back().empty(), who, " needs a derivative along an axis beyond the ",
            dimension, " of its points");
    for (const Derivative& derivative : term.derivatives.back()) {
      require(derivative.normals.empty() || term.rows.normals > 0, who,
              " needs a derivative along the normal, but its points have none; sample a boundary");
      for (int a = 0; a < dimension; ++a) {
        term.orders[a] = std::max(term.orders[a], derivative.orders[a]);
      }
    }
  }
  const int read = term.slots / term.rows.members;
  require(!term.spec.outputs.empty() || read == outputs, who, " reads ", read,
          " outputs but the problem has ", outputs, "; choose them with on_outputs");
  for (int slot = 0; slot < term.slots; ++slot) {
    term.outputs.push_back(term.spec.outputs.empty() ? slot % read
                                                     : term.spec.outputs[slot % read]);
    require_at_least(who + ": an output", term.outputs.back(), 0);
  }
  require(
      term.spec.equation_weights.empty() || std::ssize(term.spec.equation_weights) == term.count,
      who, " has ", term.count, " equations but ", term.spec.equation_weights.size(),
      " equation weights");
  std::copy(term.spec.partner.begin(), term.spec.partner.end(), term.shift.begin());
}

/// Fills in where a term holds. Its data may be known at its own points only, and then it keeps to
/// those.
PINNJET_COLD inline void locate(LocatedTerm& term, const TermPoints& own) {
  const Sampler& sampler = term.spec.sampler;
  const geo::Region& region = region_of(sampler);
  const int dimension = region.dimension;
  term.probes = own.points();
  if (sampler.has_region() && region.all([](const geo::Patch& patch) { return !patch.is_cloud; })) {
    const int parameters = region.patches[0].parameters;
    Random random = own.random(TermPoints::validating, 0);
    const Points fresh = sampler.fresh(random, parameters == 0      ? 0
                                               : region.is_boundary ? 2000
                                                                    : 6000);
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
