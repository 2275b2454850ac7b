// Whether a point lies on a patch of a boundary. A patch only maps parameters to points, so the map
// of each smooth piece near the point is inverted by Gauss–Newton.
#pragma once

#include <pinnjet/geometry/box_tree.hpp>
#include <pinnjet/geometry/region.hpp>

#include <algorithm>
#include <limits>
#include <optional>
#include <vector>

namespace pinnjet::detail::geo {

class Locator {
 public:
  using Numbers = std::vector<double>;

  /// Lengths count in the `widths` of the domain, since axes may have different units.
  Locator(Patch patch, Numbers widths, double reach = nearness)
      : patch_(std::move(patch)), widths_(std::move(widths)), reach_(reach) {}

  /// Of the domain's width: far above rounding, and below any gap that is meant.
  static constexpr double nearness = 1e-7;

  /// The normal at the point of a probe of another patch, if this one has that point.
  std::optional<Numbers> normal_at(const Probe& other) {
    if (other.patch.uncut != patch_.uncut) return normal_at(other.x);
    Probe probe(patch_, dimension());
    probe.u = other.u;
    return probe.place() ? std::optional(probe.normal) : std::nullopt;
  }

  PINNJET_COLD std::optional<Numbers> normal_at(const Numbers& x) {
    if (!tree_) plant();
    std::optional<Numbers> normal;
    const auto around = [&](const double* lower, const double* upper) {
      for (int a = 0; a < dimension(); ++a) {
        if (x[a] < lower[a] || x[a] > upper[a]) return false;
      }
      return !normal;
    };
    tree_->search(x.data(), around, [&](int item) {
      const double* const lower = &bounds_[2 * widths_.size() * item];
      if (around(lower, lower + dimension())) normal = invert(item, x);
    });
    return normal;
  }

 private:
  int dimension() const { return static_cast<int>(widths_.size()); }

  /// The corners of the cube of parameters, and then points within it.
  PINNJET_COLD void plant() {
    constexpr double bulge = 0.25;  // of a piece's extent, beyond the points that were tried
    constexpr int most_corners = 8;
    pieces_ = smooth_pieces(patch_);
    const int count = patch_.is_box ? 2 : pieces_.size() < 100 ? 128 : 12;
    Random random;
    for (int i = 0; i < count; ++i) {
      Numbers& u = seeds_.emplace_back(patch_.parameters);
      for (int k = 0; k < patch_.parameters; ++k) {
        const int corner = patch_.is_box ? i : i >> k % 3 & 1;
        u[k] = i < most_corners ? corner : random.uniform();
      }
    }
    for (const Patch& piece : pieces_) {
      Numbers lower(widths_.size(), std::numeric_limits<double>::max());
      Numbers upper(widths_.size(), std::numeric_limits<double>::lowest());
      Probe probe(piece, dimension());
      for (const Numbers& u : seeds_) {
        std::copy_n(u.begin(), piece.parameters, probe.u.begin());
        probe.place();
        for (int a = 0; a < dimension(); ++a) {
          lower[a] = std::min(lower[a], probe.x[a]);
          upper[a] = std::max(upper[a], probe.x[a]);
        }
      }
      for (int a = 0; a < dimension(); ++a) {
        const double margin =
            (piece.is_box ? 0 : bulge * (upper[a] - lower[a])) + reach_ * widths_[a];
        lower[a] -= margin;
        upper[a] += margin;
      }
      bounds_.insert(bounds_.end(), lower.begin(), lower.end());
      bounds_.insert(bounds_.end(), upper.begin(), upper.end());
    }
    tree_.emplace(dimension(), bounds_);
  }

  static double inner(const Numbers& a, const Numbers& b) {
    double sum = 0;
    for (std::size_t i = 0; i < a.size(); ++i) sum += a[i] * b[i];
    return sum;
  }

  /// From the probe's point to `x`, once it is placed.
  Numbers gap(Probe& probe, const Numbers& x) const {
    probe.place();
    Numbers left(x.size());
    for (int a = 0; a < dimension(); ++a) left[a] = (x[a] - probe.x[a]) / widths_[a];
    return left;
  }

  /// The nearest seed may lie across the seam of a closed curve, so a few are tried.
  PINNJET_COLD std::optional<Numbers> invert(int item, const Numbers& x) {
    constexpr std::size_t tries = 5;
    Probe probe(pieces_[item], dimension());
    const auto finish = [&] {
      last_ = probe.u;
      return probe.place() ? std::optional(probe.normal) : std::nullopt;
    };
    if (!last_.empty() && pieces_.size() == 1 && (probe.u = last_, descend(probe, x)))
      return finish();
    std::vector<std::pair<double, const Numbers*>> ranked;
    for (const Numbers& u : seeds_) {
      std::copy_n(u.begin(), probe.u.size(), probe.u.begin());
      const Numbers left = gap(probe, x);
      if (probe.patch.is_box) return probe.normal;
      ranked.emplace_back(inner(left, left), &u);
    }
    std::sort(ranked.begin(), ranked.end());
    for (std::size_t i = 0; i < std::min(tries, ranked.size()); ++i) {
      std::copy_n(ranked[i].second->begin(), probe.u.size(), probe.u.begin());
      if (descend(probe, x)) return finish();
      if (i == 0 && escapes(probe, x)) return finish();
    }
    return {};
  }

  /// A descent may end on the wrong side of a curve that the widths have made slender. This goes on
  /// from each other dip in the distance along one parameter.
  PINNJET_COLD bool escapes(Probe& probe, const Numbers& x) const {
    constexpr int stations = 24;
    const Numbers stuck = probe.u;
    for (std::size_t k = 0; k < stuck.size(); ++k) {
      Numbers distances(stations + 2, std::numeric_limits<double>::max());
      const auto go_to = [&](int i) { (probe.u = stuck)[k] = (i - 0.5) / stations; };
      for (int i = 1; i <= stations; ++i) {
        go_to(i);
        const Numbers left = gap(probe, x);
        distances[i] = inner(left, left);
      }
      for (int i = 1; i <= stations; ++i) {
        go_to(i);
        if (distances[i] < std::min(distances[i - 1], distances[i + 1]) && descend(probe, x))
          return true;
      }
    }
    return false;
  }

  /// Whether the probe reaches `x`.
  PINNJET_COLD bool descend(Probe& probe, const Numbers& x) const {
    constexpr int most_steps = 30;
    Numbers left = gap(probe, x);
    for (int iteration = 0; iteration < most_steps; ++iteration) {
      const double before = inner(left, left);
      if (before <= reach_ * reach_) return true;
      const Numbers from = probe.u, step = newton_step(probe, x, left);
      for (double length = 1; length > 0.01 && !(inner(left, left) < before); length /= 2) {
        for (std::size_t k = 0; k < step.size(); ++k)
          probe.u[k] = std::clamp(from[k] + length * step[k], 0.0, 1.0);
        left = gap(probe, x);
      }
      if (!(inner(left, left) < 0.99 * before)) break;
    }
    return false;
  }

  /// By Gram–Schmidt on the tangents, each with the change of parameters that makes it.
  PINNJET_COLD Numbers newton_step(Probe& probe, const Numbers& x, const Numbers& left) const {
    constexpr double difference = 1e-6;
    const auto add = [](double factor, const Numbers& from, Numbers& to) {
      for (std::size_t i = 0; i < to.size(); ++i) to[i] += factor * from[i];
    };
    Numbers step(probe.u.size());
    std::vector<std::pair<Numbers, Numbers>> done;
    for (std::size_t k = 0; k < step.size(); ++k) {
      Numbers change(step.size()), tangent = left;
      const double kept = probe.u[k];
      probe.u[k] += change[k] = kept < 0.5 ? difference : -difference;
      add(-1, gap(probe, x), tangent);
      probe.u[k] = kept;
      for (const auto& [other, its_change] : done) {
        const double part = inner(tangent, other) / inner(other, other);
        add(-part, other, tangent);
        add(-part, its_change, change);
      }
      if (!(inner(tangent, tangent) > 0)) continue;
      add(inner(left, tangent) / inner(tangent, tangent), change, step);
      done.emplace_back(std::move(tangent), std::move(change));
    }
    return step;
  }

  Patch patch_;
  Numbers widths_;
  double reach_;
  Numbers last_;  // the parameters of the last point found, since the next is often near it
  std::vector<Patch> pieces_;
  std::vector<Numbers> seeds_;
  Numbers bounds_;
  std::optional<BoxTree> tree_;
};

}  // namespace pinnjet::detail::geo
