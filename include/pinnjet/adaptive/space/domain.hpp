// Where each output of a solution is defined: the union of the shapes on which its equations hold.
#pragma once

#include <pinnjet/geometry/membership.hpp>
#include <pinnjet/pde/term.hpp>

#include <algorithm>
#include <limits>
#include <vector>

namespace pinnjet::detail {

/// How far outside a point may be and still count as on the boundary, as a share of the domain's
/// width along each axis. It lets in coordinates that were floats, or printed to six digits.
inline constexpr double boundary_tolerance = 5e-6;

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

struct Domain {
  static constexpr int unknown = -1;

  std::vector<geo::Csg::Pointer> shapes;
  std::vector<int> shape_of;      ///< for each output; `unknown` lets every point in
  std::vector<double> tolerance;  ///< along each axis

  int dimension() const { return static_cast<int>(tolerance.size()); }

  /// For some output at least.
  bool is_known() const { return *std::max_element(shape_of.begin(), shape_of.end()) != unknown; }

  /// Whether a point is in a shape, or close enough, and then it is moved onto the boundary.
  bool admit(int shape, double* x) const {
    if (shape == unknown) return true;
    const geo::Membership membership(*shapes[shape], tolerance.data());
    return membership.contains(x) || membership.admit(x);
  }

  bool admits(int shape, const Matrix& points, Index row, std::vector<double>& scratch) const {
    scratch.resize(tolerance.size());
    for (int a = 0; a < dimension(); ++a) scratch[a] = points(row, a);
    return admit(shape, scratch.data());
  }

  /// Puts NaN in each matrix of points × outputs, where an output is not defined.
  void blank(const Matrix& points, std::vector<Matrix>& components) const {
    std::vector<double> scratch;
    for (int shape = 0; shape < std::ssize(shapes); ++shape) {
      for (Index i = 0; i < points.rows(); ++i) {
        if (admits(shape, points, i, scratch)) continue;
        for (int j = 0; j < std::ssize(shape_of); ++j) {
          if (shape_of[j] != shape) continue;
          for (Matrix& component : components) component(i, j) = not_a_number;
        }
      }
    }
  }

  /// A few points in each hole, at which some output is not defined.
  std::vector<std::vector<double>> gaps() const {
    std::vector<std::vector<double>> all;
    for (const geo::Csg::Pointer& marked : shapes) {
      for (std::vector<double>& x : geo::landmarks_of(*marked)) {
        const auto lacks = [&](int shape) { return !admit(shape, std::vector(x).data()); };
        if (std::any_of(shape_of.begin(), shape_of.end(), lacks)) all.push_back(std::move(x));
      }
    }
    return all;
  }
};

/// From the shapes of each output's equations. An output that has none is left unknown.
PINNJET_COLD inline Domain domain_on(const std::vector<std::vector<const geo::Outline*>>& outlines,
                                     int dimension) {
  Domain domain{{}, {}, std::vector<double>(dimension)};
  std::vector<std::vector<geo::Csg::Pointer>> unions;
  std::vector<double> lower(dimension, std::numeric_limits<double>::max());
  std::vector<double> upper(dimension, std::numeric_limits<double>::lowest());
  for (const std::vector<const geo::Outline*>& own : outlines) {
    std::vector<geo::Csg::Pointer> parts;
    for (const geo::Outline* outline : own) {
      if (std::count(parts.begin(), parts.end(), outline->csg) == 0) parts.push_back(outline->csg);
      for (int a = 0; a < dimension; ++a) {
        lower[a] = std::min(lower[a], outline->min[a]);
        upper[a] = std::max(upper[a], outline->max[a]);
        domain.tolerance[a] = boundary_tolerance * (upper[a] - lower[a]);
      }
    }
    const auto shape = std::find(unions.begin(), unions.end(), parts) - unions.begin();
    domain.shape_of.push_back(parts.empty() ? Domain::unknown : static_cast<int>(shape));
    if (parts.empty() || shape < std::ssize(unions)) continue;
    geo::Csg::Pointer& whole = domain.shapes.emplace_back();
    for (const geo::Csg::Pointer& part : parts)
      whole = whole ? geo::combined(geo::Csg::set_union, whole, part) : part;
    unions.push_back(std::move(parts));
  }
  return domain;
}

/// The domain of a network that was fitted to these terms. That of an output is unknown if a term
/// reads it beyond the shapes, as an equation on given points may.
PINNJET_COLD inline Domain domain_of_network(const std::vector<const TermSpec*>& terms, int outputs,
                                             std::uint64_t seed) {
  const auto reads = [](const TermSpec& term, int output) {
    return term.weight != 0 && (term.outputs.empty() ||
                                std::count(term.outputs.begin(), term.outputs.end(), output) > 0);
  };
  const auto outline_of = [](const TermSpec& term) {
    return term.reduction == Reduction::integral ? nullptr : region_of(term.sampler).outline.get();
  };
  std::vector<std::vector<const geo::Outline*>> outlines(outputs);
  for (const TermSpec* term : terms) {
    for (int j = 0; j < outputs; ++j) {
      if (reads(*term, j) && outline_of(*term) != nullptr) outlines[j].push_back(outline_of(*term));
    }
  }
  Domain domain = domain_on(outlines, terms[0]->sampler.dimension());
  std::vector<double> scratch;
  for (const TermSpec* term : terms) {
    if (outline_of(*term) != nullptr) continue;
    const Matrix points = term->sampler.points(seed).coordinates;
    for (int j = 0; j < outputs; ++j) {
      int& shape = domain.shape_of[j];
      for (Index i = 0; reads(*term, j) && i < points.rows(); ++i) {
        if (!domain.admits(shape, points, i, scratch)) shape = Domain::unknown;
      }
    }
  }
  return domain;
}

}  // namespace pinnjet::detail
