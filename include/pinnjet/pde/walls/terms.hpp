// Which of a problem's terms hold at a point of the boundary: the equations on either side of it,
// and the conditions on it.
#pragma once

#include <pinnjet/geometry/locator.hpp>
#include <pinnjet/pde/walls/slopes.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA {

class WallTerms {
 public:
  using Numbers = std::vector<double>;

  /// A condition that holds at a point, which is the second of its pair if `member` is 1.
  struct Cover {
    int term, member;
    Numbers x, normal;  // as the term has them
    Index given = -1;   // the nearest of its points, if it has no region
  };

  PINNJET_COLD WallTerms(const std::vector<Equations>& terms, const TermSet& loss)
      : terms_(terms),
        loss_(loss),
        locators_(terms.size()),
        clouds_(terms.size()),
        reaches_(terms.size()) {
    for (int k = 0; k < std::ssize(terms); ++k) {
      const TermSpec& spec = terms[k].spec;
      const geo::Region& region = region_of(spec.sampler);
      if (spec.weight == 0) continue;
      is_countable_ =
          is_countable_ && spec.reduction != Reduction::energy && spec.form == Form::residual;
      if (spec.is_observed) {
        has_readings_ = true;
      } else if (spec.reduction == Reduction::integral) {
        ++integrals_;
      } else if (!spec.sampler.has_region() ||
                 !region.all([](const geo::Patch& patch) { return !patch.is_cloud; })) {
        given_.push_back(k);
      } else {
        (region.is_boundary ? conditions_ : equations_).push_back(k);
        is_countable_ = is_countable_ && (region.is_boundary || spec.partner.empty());
      }
    }
    is_countable_ = is_countable_ && !equations_.empty();
    if (!is_countable_) return;
    lower_ = outline(equations_[0]).min;
    widths_ = outline(equations_[0]).max;
    for (int a = 0; a < dimension(); ++a) {
      for (const int k : equations_) {
        lower_[a] = std::min(lower_[a], outline(k).min[a]);
        widths_[a] = std::max(widths_[a], outline(k).max[a]);
      }
      widths_[a] -= lower_[a];
    }
    for (const int k : conditions_) {
      for (const geo::Patch& patch : region_of(terms[k].spec.sampler).patches)
        locators_[k].emplace_back(patch, widths_);
    }
    for (const int k : given_) {
      constexpr Index most = 4000;  // points, which mark a boundary as well as more would
      const Points& own = loss.points(k).points();
      std::vector<Index> rows = Random().permutation(own.size());
      rows.resize(std::min(most, own.size()));
      clouds_[k] = own.select(rows);
      reaches_[k] = reach_of(clouds_[k]);
    }
    for (const double size : {1.0, -1.0, 1e-3, 1e3}) {
      solutions_.emplace_back([size](int output, const Partial& partial) {
        const int key = 1 + partial.order + 8 * partial.axes[0] + 64 * partial.axes[1];
        return size * Random(output, key).uniform(0.5, 1);
      });
    }
  }

  /// Not with an energy or a flux, whose conditions may be natural, nor with an equation that ties
  /// distant points together.
  bool is_countable() const { return is_countable_; }

  int dimension() const { return static_cast<int>(widths_.size()); }
  int integrals() const { return integrals_; }
  const Numbers& lower() const { return lower_; }
  const Numbers& widths() const { return widths_; }
  const std::vector<int>& equations() const { return equations_; }
  const geo::Outline& outline(int k) const { return *region_of(terms_[k].spec.sampler).outline; }

  /// That share of the domain further along the normal.
  Numbers beyond(Numbers x, const Numbers& normal, double share) const {
    for (int a = 0; a < dimension(); ++a) x[a] += share * normal[a] * widths_[a];
    return x;
  }

  std::vector<int> equations_at(const Numbers& x) const {
    std::vector<int> found = equations_;
    std::erase_if(found, [&](int k) { return !outline(k).contains(x.data()); });
    return found;
  }

  /// The conditions with a region that hold at `x`, which is quicker if its probe is given.
  PINNJET_COLD std::vector<Cover> covers(const Numbers& x, const geo::Probe* probe = nullptr) {
    std::vector<Cover> found;
    for (const int k : conditions_) {
      for (int member = 0; member < loss_.points(k).rows().members; ++member) {
        const Numbers first = first_of(k, member, x);
        for (geo::Locator& locator : locators_[k]) {
          const auto normal = probe != nullptr && member == 0 ? locator.normal_at(*probe)
                                                              : locator.normal_at(first);
          if (!normal) continue;
          found.push_back({k, member, first, *normal});
          break;
        }
      }
    }
    return found;
  }

  /// Adds the conditions on given points that come near enough to stand for `x`.
  PINNJET_COLD void add_given(const Numbers& x, std::vector<Cover>& to) const {
    for (const int k : given_) {
      for (int member = 0; member < loss_.points(k).rows().members; ++member) {
        const auto [distance, row] = nearest(clouds_[k], first_of(k, member, x), -1);
        if (distance <= reaches_[k]) to.push_back({k, member, {}, {}, row});
      }
    }
  }

  /// For solutions of several sizes and both signs, since a nonlinear term's slopes depend on it.
  std::vector<LinearRows> rows_at(int k, const Points& at) const {
    return linear_rows(terms_[k], loss_, k, at, solutions_);
  }

  Points given_point(const Cover& cover) const { return clouds_[cover.term].select({cover.given}); }

  PINNJET_COLD LinearRows rows_of(const Cover& cover) const {
    return rows_at(cover.term,
                   cover.given >= 0 ? given_point(cover) : points_of({cover.x}, {cover.normal}))[0];
  }

  PINNJET_COLD LinearRows rows_of(const std::vector<int>& equations, const Numbers& x) const {
    LinearRows all;
    for (const int k : equations) {
      const LinearRows own = rows_at(k, points_of({x}, {}))[0];
      all.insert(all.end(), own.begin(), own.end());
    }
    return all;
  }

  /// Whether something holds within the domain that may stand in for a condition on its boundary.
  PINNJET_COLD bool has_inner_conditions() const {
    constexpr Index tries = 64;
    if (has_readings_) return true;
    for (const int k : conditions_) {
      Random random;
      const Points at = terms_[k].spec.sampler.fresh(random, tries);
      bool touches = false;
      for (Index i = 0; i < at.size(); ++i) {
        const Numbers x = row(at.coordinates, i), normal = row(at.normals, i);
        const std::vector<int> behind = equations_at(beyond(x, normal, -side_step));
        const bool is_wall = behind != equations_at(beyond(x, normal, side_step));
        if (!is_wall && !behind.empty()) return true;
        touches = touches || is_wall;
      }
      if (!touches) return true;
    }
    for (const int k : given_) {
      const Matrix& at = clouds_[k].coordinates;
      for (Index i = 0; reaches_[k] >= 0 && i < at.rows(); i += 1 + at.rows() / (4 * tries)) {
        if (!is_on_a_wall(row(at, i))) return true;
      }
    }
    return std::any_of(equations_.begin(), equations_.end(), [&](int k) {
      Random random;
      const Numbers x = row(terms_[k].spec.sampler.fresh(random, 1).coordinates, 0);
      const LinearRows rows = rows_of(equations_at(x), x);
      return rows.size() > outputs_of_rows(rows).size();
    });
  }

  /// Of the domain's width: from a wall to a point that is clearly on one side of it.
  static constexpr double side_step = 1e-8;

  static Numbers row(const Matrix& matrix, Index i) {
    Numbers x(matrix.cols());
    for (Index a = 0; a < matrix.cols(); ++a) x[a] = matrix(i, a);
    return x;
  }

  static Points points_of(const std::vector<Numbers>& places, const std::vector<Numbers>& normals) {
    const auto stacked = [](const std::vector<Numbers>& rows) {
      Matrix matrix(std::ssize(rows), rows.empty() ? 0 : std::ssize(rows[0]));
      for (Index i = 0; i < matrix.size(); ++i)
        matrix(i) = rows[i % matrix.rows()][i / matrix.rows()];
      return matrix;
    };
    return {stacked(places), stacked(normals)};
  }

  static std::vector<int> outputs_of_rows(const LinearRows& rows) {
    std::vector<int> all;
    for (const LinearRow& own : rows) {
      for (const int output : own.outputs()) all.push_back(output);
    }
    std::sort(all.begin(), all.end());
    all.erase(std::unique(all.begin(), all.end()), all.end());
    return all;
  }

 private:
  Numbers first_of(int k, int member, Numbers x) const {
    for (int a = 0; member == 1 && a < dimension(); ++a) x[a] -= terms_[k].spec.partner[a];
    return x;
  }

  bool is_on_a_wall(const Numbers& x) const {
    const std::vector<int> here = equations_at(x);
    for (int i = 0; i < 2 * dimension(); ++i) {
      Numbers y = x;
      y[i / 2] += (i % 2 == 0 ? 1 : -1) * geo::Locator::nearness * widths_[i / 2];
      if (equations_at(y) != here) return true;
    }
    return false;
  }

  std::pair<double, Index> nearest(const Points& points, const Numbers& x, Index but) const {
    std::pair best{std::numeric_limits<double>::infinity(), Index{0}};
    for (Index i = 0; i < points.size(); ++i) {
      double distance = 0;
      for (int a = 0; a < dimension(); ++a)
        distance = std::max(distance, std::abs(points.coordinates(i, a) - x[a]) / widths_[a]);
      if (i != but) best = std::min(best, {distance, i});
    }
    return best;
  }

  /// How far given points stand for the boundary around them. On a line they stand for themselves.
  /// Otherwise one or two only fix a constant, and random ones leave gaps of a few spacings.
  PINNJET_COLD double reach_of(const Points& points) const {
    constexpr double spacings = 4, least = 0.05;
    constexpr Index tries = 64;
    if (dimension() == 1) return geo::Locator::nearness;
    if (points.size() <= 2) return -1;
    double reach = least;
    for (Index i = 0; i < points.size(); i += 1 + points.size() / tries)
      reach = std::max(reach, spacings * nearest(points, row(points.coordinates, i), i).first);
    return reach;
  }

  const std::vector<Equations>& terms_;
  const TermSet& loss_;
  std::vector<int> equations_, conditions_, given_;
  int integrals_ = 0;
  bool is_countable_ = true, has_readings_ = false;
  Numbers lower_, widths_;
  std::vector<std::vector<geo::Locator>> locators_;  // for each term and patch
  std::vector<Points> clouds_;                       // of each term on given points
  Numbers reaches_;                                  // and how far those stand for
  std::vector<Jets> solutions_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA
