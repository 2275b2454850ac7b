// What is known of the narrow features in a problem's data, and where that says to cut a box.
#pragma once

#include <pinnjet/adaptive/space/tiling.hpp>

#include <algorithm>
#include <functional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// A piece of a plane across `axis` on which data jump, or a table has nodes.
struct Break {
  int axis;
  Bounds extent;
  bool is_jump;

  double position() const { return extent.lower[axis]; }
};

/// A bump that the nodes of a box miss unless, along `axes`, it is about as small as `bounds`.
struct Bump {
  Bounds bounds;
  Axes axes;
};

/// A binary tree of boxes, on each of whose leaves some data are smooth or too slight to matter.
struct Partition {
  struct Node : Branch {
    Orders degrees{};       // of a polynomial that stands for the data along each axis
    bool has_jump = false;  // or a kink, which no cut could follow
  };

  std::vector<Node> nodes;  // the root comes first

  /// Visits the positions of the leaves that touch `region`.
  void touching(const Bounds& region, const std::function<void(int)>& visit) const {
    visit_leaves(nodes, 0, region, visit);
  }

  /// Visits what each leaf takes of a box or a face, unless that is only its edge.
  void overlapping(const Bounds& piece,
                   const std::function<void(const Node&, const Bounds&)>& visit) const {
    const Place slack{piece.slack(0), piece.slack(1), piece.slack(2)};
    touching(piece.grown(slack), [&](int leaf) {
      Bounds both = piece & nodes[leaf].bounds;
      for (int a = 0; a < max_dimension; ++a) {
        if (piece.width(a) > 0 && both.width(a) <= slack[a]) return;
        if (piece.width(a) == 0) both.lower[a] = both.upper[a] = piece.lower[a];
      }
      visit(nodes[leaf], both);
    });
  }
};

class Features {
 public:
  Features() = default;

  PINNJET_COLD Features(const Bounds& domain, const std::vector<Break>& breaks,
                        std::vector<Bump> bumps)
      : bumps_(std::move(bumps)) {
    for (int a = 0; a < max_dimension; ++a)
      margins_[a] = on_edge * domain.width(a) + domain.slack(a);
    for (const Break& own : breaks) breaks_[own.axis].push_back(own);
    for (std::vector<Break>& all : breaks_) {
      std::stable_sort(all.begin(), all.end(),
                       [](const Break& a, const Break& b) { return a.position() < b.position(); });
    }
  }

  /// The breaks strictly between two places on an axis, in order.
  std::span<const Break> between(int axis, double lower, double upper) const {
    return from_to(axis, lower + margins_[axis], upper - margins_[axis]);
  }

  /// Whether rounding decides which side of a jump a point is on.
  bool is_on_jump(const Place& x) const {
    for (int a = 0; a < max_dimension; ++a) {
      for (const Break& own : from_to(a, x[a] - margins_[a], x[a] + margins_[a])) {
        if (own.is_jump) return true;
      }
    }
    return false;
  }

  /// Where to halve a box: on a break near its middle, if there is one. A break near its end is
  /// near the middle after some halvings, so boxes are graded towards it.
  double middle(const Bounds& box, int axis) const {
    const Bounds around = box.grown(box.widths());
    std::pair best{infinity, box.middle(axis)};
    for (const Break& own : between(axis, box.at(axis, -reach), box.at(axis, reach))) {
      const double cost = std::abs(box.xi(axis, own.position())) + (own.is_jump ? 0 : 1);
      if (own.extent.touches(around)) best = std::min(best, {cost, own.position()});
    }
    return best.second;
  }

  /// The axes along which a box holds a jump, or is too wide to see a bump.
  Axes too_wide(const Bounds& box) const {
    Axes axes{};
    const auto mark = [&](int axis, const Bounds& feature) {
      axes[axis] = true;
      // What lies on a wall reaches as far into the domain as it is wide.
      for (int a = 0; a < max_dimension; ++a) {
        axes[a] = axes[a] || (feature.width(a) == 0 && box.width(a) > 0 &&
                              box.width(a) * margins_[axis] > box.width(axis) * margins_[a]);
      }
    };
    for (int a = 0; a < max_dimension; ++a) {
      for (const Break& own : between(a, box.lower[a], box.upper[a])) {
        if (own.is_jump && enters(own.extent, box)) mark(a, own.extent);
      }
    }
    for (const Bump& bump : bumps_) {
      for (int a = 0; a < max_dimension && enters(bump.bounds, box); ++a) {
        if (bump.axes[a] && box.width(a) > 2 * bump.bounds.width(a)) mark(a, bump.bounds);
      }
    }
    return axes;
  }

  /// The axes along which a box is too wide for the field around a spot, which varies on the scale
  /// of its distance from that.
  Axes too_near(const Bounds& box) const {
    constexpr double widest = 2.5;  // times that distance
    Axes axes{};
    for (const Bump& bump : bumps_) {
      if (std::count(bump.axes.begin(), bump.axes.end(), true) < 2) continue;
      double squares = 0;  // in units of the margins, which go with the domain's widths
      for (int a = 0; a < max_dimension; ++a) {
        const double x = bump.bounds.middle(a);
        const double gap = std::max({box.lower[a] - x, x - box.upper[a], 0.0});
        if (bump.axes[a] || bump.bounds.width(a) == 0) squares += std::pow(gap / margins_[a], 2);
      }
      for (int a = 0; a < max_dimension; ++a) {
        const double least =
            std::max(widest * std::sqrt(squares) * margins_[a], bump.bounds.width(a));
        axes[a] = axes[a] || (bump.axes[a] && box.width(a) > least);
      }
    }
    return axes;
  }

  /// The jumps along an axis and the ends of its bumps, in order, each once.
  PINNJET_COLD Numbers edges(int axis) const {
    Numbers all;
    for (const Break& own : breaks_[axis]) {
      if (own.is_jump) all.push_back(own.position());
    }
    for (const Bump& bump : bumps_) {
      if (bump.axes[axis])
        all.insert(all.end(), {bump.bounds.lower[axis], bump.bounds.upper[axis]});
    }
    std::sort(all.begin(), all.end());
    const auto same = [&](double a, double b) { return b - a <= margins_[axis]; };
    all.erase(std::unique(all.begin(), all.end(), same), all.end());
    return all;
  }

  /// What the rounding of two jumps' places may do to the distance between them, at most.
  double rounding() const {
    double most = 0;
    for (int a = 0; a < max_dimension; ++a) {
      double last = -infinity;
      for (const Break& own : breaks_[a]) {
        if (!own.is_jump || own.position() - last <= margins_[a]) continue;
        most = std::max(most, std::numeric_limits<double>::epsilon() * std::abs(own.position()) /
                                  (own.position() - last));
        last = own.position();
      }
    }
    return most;
  }

  double margin(int axis) const { return margins_[axis]; }

 private:
  static constexpr double on_edge = 1e-12;  // of the domain: a break so near an edge is on it
  static constexpr double reach = 0.6;      // so that no half is over four times the other

  std::span<const Break> from_to(int axis, double lower, double upper) const {
    const std::vector<Break>& all = breaks_[axis];
    const auto first = std::partition_point(
        all.begin(), all.end(), [&](const Break& own) { return own.position() < lower; });
    return {first, std::partition_point(first, all.end(),
                                        [&](const Break& own) { return own.position() <= upper; })};
  }

  bool enters(const Bounds& feature, const Bounds& box) const {
    const Bounds both = feature & box;
    for (int a = 0; a < max_dimension; ++a) {
      if (both.width(a) < (feature.width(a) > 0 ? margins_[a] : -margins_[a])) return false;
    }
    return true;
  }

  std::array<std::vector<Break>, max_dimension> breaks_;
  std::vector<Bump> bumps_;
  Place margins_{};
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
