// Whether a point lies on a patch of a boundary. A patch only maps parameters to points, so the map
// of each smooth piece near the point is inverted by Gauss–Newton.
#pragma once

#include <pinnjet/geometry/box_tree.hpp>
#include <pinnjet/geometry/region.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <vector>

namespace pinnjet::detail::geo {

class Locator {
 public:
  using Numbers = std::vector<double>;

  /// Lengths count in the `widths` of the domain, since axes may have different units.
  Locator(Patch patch, Numbers widths) : patch_(std::move(patch)), widths_(std::move(widths)) {}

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
            (piece.is_box ? 0 : bulge * (upper[a] - lower[a])) + nearness * widths_[a];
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
  PINNJET_COLD std::optional<Numbers> invert(int item, const Numbers& x) const {
    constexpr std::size_t tries = 5;
    Probe probe(pieces_[item], dimension());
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
      if (descend(probe, x)) return probe.place() ? std::optional(probe.normal) : std::nullopt;
    }
    return {};
  }

  /// Whether the probe reaches `x`.
  PINNJET_COLD bool descend(Probe& probe, const Numbers& x) const {
    constexpr int most_steps = 30;
    Numbers left = gap(probe, x);
    for (int iteration = 0; iteration < most_steps; ++iteration) {
      const double before = inner(left, left);
      if (before <= nearness * nearness) return true;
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
  std::vector<Patch> pieces_;
  std::vector<Numbers> seeds_;
  Numbers bounds_;
  std::optional<BoxTree> tree_;
};

}  // namespace pinnjet::detail::geo
