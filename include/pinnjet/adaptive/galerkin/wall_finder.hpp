// Which conditions hold at a point of a wall.
#pragma once

#include <pinnjet/adaptive/cutting/surfaces.hpp>
#include <pinnjet/adaptive/problem/located_term.hpp>
#include <pinnjet/geometry/locator.hpp>

#include <algorithm>
#include <optional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// A condition at a point.
struct Applied {
  const LocatedTerm* term;
  double sign = 1;   // of its own normal against the wall's
  Index given = -1;  // which of its points this is, if it has no region

  auto operator<=>(const Applied&) const = default;
};

class WallFinder {
 public:
  /// `precision` is how far a wall may be from a patch, as a share of the domain.
  PINNJET_COLD WallFinder(const std::vector<const LocatedTerm*>& terms, const Bounds& domain,
                          int dimension, double precision)
      : dimension_(dimension),
        nearness_(std::max(geo::Locator::nearness, precision)),
        widths_(domain.widths()) {
    Numbers bounds;
    for (const LocatedTerm* term : terms) {
      if (term->is_on_given_points()) given_.push_back(term);
      for (const QuadraturePatch& patch : term->patches) {
        Candidate& own = candidates_.emplace_back(Candidate{term, &patch, {}, polygon_of(patch)});
        constexpr double bulge = 0.05;     // of a curved patch, beyond its lattice
        constexpr double thinnest = 1e-3;  // of the nearness: a box's face is known to rounding
        own.bounds = patch.bounds().grown(
            moved({}, nearness_ * (patch.is_aligned() && precision == 0 ? thinnest : 1), widths_));
        if (!patch.is_aligned() && !own.polygon)
          own.bounds = own.bounds.grown(moved({}, bulge, own.bounds.widths()));
        for (const Place& corner : {own.bounds.lower, own.bounds.upper})
          bounds.insert(bounds.end(), corner.begin(), corner.end());
      }
    }
    if (!bounds.empty()) tree_.emplace(max_dimension, bounds);
  }

  bool is_empty() const { return !tree_ && given_.empty(); }

  /// In the order of the terms. A user's predicate may run, so it is for the caller's thread alone.
  void find(const Place& x, const Place& normal, std::vector<Applied>& found) {
    constexpr double aligned = 0.5;  // the least cosine between two normals of one wall
    found.clear();
    const auto holds = [&](const double* lower, const double* upper) {
      return Bounds{{lower[0], lower[1], lower[2]}, {upper[0], upper[1], upper[2]}}.holds(x);
    };
    const auto visit = [&](int k) {
      Candidate& own = candidates_[k];
      const auto is_same = [&](const Applied& other) { return other.term == own.term; };
      if (!own.bounds.holds(x) || std::any_of(found.begin(), found.end(), is_same)) return;
      for (int a = 0; a < dimension_; ++a) {
        if (std::abs(normal[a]) > aligned && !own.patch->faces(a)) return;
      }
      const double cosine = geo::inner(normal_at(own, x), normal);
      if (std::abs(cosine) > aligned) found.push_back({own.term, cosine > 0 ? 1.0 : -1.0});
    };
    if (tree_) tree_->search(x.data(), holds, visit);
    for (const LocatedTerm* term : given_) {
      for (Index i = 0; i < term->probes.size(); ++i) {
        if (std::abs(term->probes.coordinates(i, 0) - x[0]) > nearness_ * widths_[0]) continue;
        found.push_back({term, 1, i});
        break;
      }
    }
    std::sort(found.begin(), found.end());
  }

 private:
  struct Candidate {
    const LocatedTerm* term;
    const QuadraturePatch* patch;
    Bounds bounds;
    std::optional<Flat> polygon;
    std::optional<geo::Locator> locator{};
  };

  /// A segment, a triangle or a parallelogram is the hull of the images of its corners.
  std::optional<Flat> polygon_of(const QuadraturePatch& patch) const {
    constexpr double rounding = 1e-9;
    if (patch.is_aligned()) return {};
    Flat flat{{patch.at({0, 0}).x, patch.at({1, 0}).x}, {}};
    if (dimension_ == 3)
      flat.corners.insert(flat.corners.end(), {patch.at({1, 1}).x, patch.at({0, 1}).x});
    const std::vector<Place>& c = flat.corners;
    const Place area = dimension_ == 2 ? geo::cross(moved(c[1], -1, c[0]), {0, 0, 2})
                                       : geo::cross(moved(c[2], -1, c[0]), moved(c[3], -1, c[1]));
    const double twice = std::sqrt(geo::inner(area, area));
    if (std::abs(twice / 2 / patch.source().extent - 1) > rounding) return {};
    flat.normal = moved({}, 1 / twice, area);
    return flat;
  }

  bool is_on(const Flat& flat, const Place& x) const {
    const auto beyond = [&](const Place& direction, const Place& origin) {
      double reach = 0;
      for (int a = 0; a < dimension_; ++a) reach += nearness_ * widths_[a] * std::abs(direction[a]);
      return geo::inner(direction, moved(x, -1, origin)) > reach;
    };
    const std::vector<Place>& c = flat.corners;
    for (std::size_t k = 0; k < c.size() && dimension_ == 3; ++k) {
      if (beyond(geo::cross(moved(c[(k + 1) % c.size()], -1, c[k]), flat.normal), c[k]))
        return false;
    }
    return !beyond(flat.normal, c[0]) && !beyond(moved({}, -1, flat.normal), c[0]);
  }

  /// Zero if the patch lacks the point.
  Place normal_at(Candidate& own, const Place& x) const {
    if (own.patch->is_aligned()) {
      const QuadraturePatch::Spot spot = own.patch->find(x);
      return spot.real ? spot.normal : Place{};
    }
    const geo::Patch& source = own.patch->source();
    if (own.polygon && !is_on(*own.polygon, x)) return {};
    if (own.polygon && source.map == source.uncut && source.kept == 1)
      return own.patch->at({0.5, 0.5}).normal;
    if (!own.locator)
      own.locator.emplace(source, Numbers(&widths_[0], &widths_[0] + dimension_), nearness_);
    const auto found = own.locator->normal_at(Numbers(&x[0], &x[0] + dimension_));
    Place normal{};
    if (found) std::copy(found->begin(), found->end(), normal.begin());
    return normal;
  }

  int dimension_;
  double nearness_;
  Place widths_;
  std::vector<Candidate> candidates_;
  std::vector<const LocatedTerm*> given_;  // at the ends of an interval
  std::optional<geo::BoxTree> tree_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
