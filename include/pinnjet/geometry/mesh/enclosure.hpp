// Whether a closed surface of facets encloses a point: a ray from the point along the last axis
// then crosses it an odd number of times. Which way the facets face does not matter.
//
// A ray through an edge or a node must count once. So the side of each edge on which it passes is
// found exactly, and a tie is broken as if the point had moved by (ε, ε²).
#pragma once

#include <pinnjet/geometry/box_tree.hpp>
#include <pinnjet/geometry/mesh/simplices.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

namespace pinnjet::detail::geo {

/// The box around each simplex, as `BoxTree` takes them.
inline std::vector<double> bounds_of(const Simplices& simplices) {
  const auto d = static_cast<std::size_t>(simplices.dimension);
  std::vector<double> bounds(simplices.list.size() * 2 * d);
  double* box = bounds.data();
  for (const Simplex& s : simplices.list) {
    for (std::size_t j = 0; j < d; ++j) {
      box[j] = box[d + j] = simplices.corner(s, 0)[j];
      for (int k = 1; k < simplices.corners; ++k) {
        box[j] = std::min(box[j], simplices.corner(s, k)[j]);
        box[d + j] = std::max(box[d + j], simplices.corner(s, k)[j]);
      }
    }
    box += 2 * d;
  }
  return bounds;
}

/// aₓ b_y − a_y bₓ by Kahan's method, whose small relative error leaves the sign exact.
inline double determinant(const Xyz& a, const Xyz& b) {
  const double rounded = a[1] * b[0];
  return std::fma(a[0], b[1], -rounded) + std::fma(-a[1], b[0], rounded);
}

/// Whether the ray up from the origin meets the segment ab.
inline bool is_overhead(const Xyz& a, const Xyz& b) {
  return (a[0] > 0) != (b[0] > 0) && (determinant(a, b) > 0) == (a[0] > 0);
}

/// Whether it meets the triangle. The determinants are barycentric coordinates, up to a factor.
inline bool is_overhead(const std::array<Xyz, 3>& corners) {
  int turns = 0;
  double height = 0;
  for (int k = 0; k < 3; ++k) {
    const Xyz &a = corners[(k + 1) % 3], &b = corners[(k + 2) % 3];
    const double weight = determinant(a, b);
    const double side = weight != 0 ? weight : a[1] != b[1] ? a[1] - b[1] : b[0] - a[0];
    turns += (side > 0) - (side < 0);
    if (std::abs(turns) <= k) return false;
    height += weight * corners[k][2];
  }
  return turns * height > 0;
}

class Enclosure {
 public:
  /// A surface with gaps gets no voxels, since one ray through a gap would spoil a column of them.
  explicit Enclosure(const Simplices& facets, bool has_gaps = false)
      : Enclosure(facets, bounds_of(facets), has_gaps) {}

  const Simplices& facets() const { return facets_; }
  const BoxTree& tree() const { return tree_; }

  bool contains(const double* x) const {
    Index voxel = 0;
    for (int j = 0; j < facets_.dimension; ++j) {
      if (x[j] < tree_.lower()[j] || x[j] > tree_.upper()[j]) return false;
      voxel = voxel * side_ + slot(j, x[j]);
    }
    if (voxels_[voxel] != mixed) return voxels_[voxel] == inside;
    // The ray can stop in the first voxel above whose state is known.
    for (Index level = voxel % side_ + 1; level < side_; ++level) {
      if (voxels_[++voxel] == mixed) continue;
      return crosses_oddly(x, middle(facets_.dimension - 1, level)) != (voxels_[voxel] == inside);
    }
    return crosses_oddly(x, std::nullopt);
  }

 private:
  enum State : char { outside, inside, mixed };

  Enclosure(Simplices facets, const std::vector<double>& bounds, bool has_gaps)
      : facets_(std::move(facets)), tree_(facets_.dimension, bounds) {
    // Most points need no ray, because they are in a voxel that no facet's box touches.
    const double each = std::pow(static_cast<double>(facets_.list.size()), 1.0 / facets_.dimension);
    side_ = std::min<Index>(static_cast<Index>(4 * each), facets_.dimension == 2 ? 1024 : 160);
    if (has_gaps) side_ = 1;
    while (!mark_mixed(bounds)) side_ /= 2;
    for (Index voxel = 0; voxel < std::ssize(voxels_); ++voxel) {
      if (voxels_[voxel] == mixed) continue;
      if (voxel % side_ > 0 && voxels_[voxel - 1] != mixed) {
        voxels_[voxel] = voxels_[voxel - 1];
        continue;
      }
      Xyz centre{};
      for (Index j = facets_.dimension - 1, rest = voxel; j >= 0; --j, rest /= side_) {
        centre[j] = middle(j, rest % side_);
      }
      voxels_[voxel] = crosses_oddly(centre.data(), std::nullopt) ? inside : outside;
    }
  }

  double middle(Index axis, Index slot) const {
    const double along = (static_cast<double>(slot) + 0.5) / static_cast<double>(side_);
    return tree_.lower()[axis] + along * (tree_.upper()[axis] - tree_.lower()[axis]);
  }

  Index slot(int axis, double x) const {
    const double low = tree_.lower()[axis], along = (x - low) / (tree_.upper()[axis] - low);
    return std::clamp<Index>(static_cast<Index>(along * static_cast<double>(side_)), 0, side_ - 1);
  }

  /// Gives up where long, slanted facets would make it slow.
  bool mark_mixed(const std::vector<double>& bounds) {
    const int d = facets_.dimension;
    voxels_.assign(side_ * side_ * (d == 3 ? side_ : 1), outside);
    Index allowance = 16 * (std::ssize(facets_.list) + std::ssize(voxels_));
    for (Index at = 0; at < std::ssize(bounds); at += 2 * Index{d}) {
      std::array<Index, 3> low{}, count{1, 1, 1};
      for (int j = 0; j < d; ++j) {
        low[3 - d + j] = slot(j, bounds[at + j]);
        count[3 - d + j] = slot(j, bounds[at + d + j]) - low[3 - d + j] + 1;
      }
      if ((allowance -= count[0] * count[1] * count[2]) < 0) return false;
      for (Index a = low[0]; a < low[0] + count[0]; ++a) {
        for (Index b = low[1]; b < low[1] + count[1]; ++b) {
          std::fill_n(&voxels_[(a * side_ + b) * side_ + low[2]], count[2], mixed);
        }
      }
    }
    return true;
  }

  /// Whether an odd number of facets lie above `x`, and below the height `top` if there is one.
  bool crosses_oddly(const double* x, std::optional<double> top) const {
    const int up = facets_.dimension - 1;
    const double end = top.value_or(tree_.upper()[up]);
    const auto is_above = [&](const Simplex& s, double height) {
      const Xyz origin = up == 1 ? Xyz{x[0], height, 0} : Xyz{x[0], x[1], height};
      const auto at = [&](int k) { return difference(facets_.corner(s, k), origin); };
      return up == 1 ? is_overhead(at(0), at(1)) : is_overhead({at(0), at(1), at(2)});
    };
    const auto on_ray = [&](const double* lower, const double* upper) {
      for (int j = 0; j < up; ++j) {
        if (x[j] < lower[j] || x[j] > upper[j]) return false;
      }
      return x[up] <= upper[up] && lower[up] <= end;
    };
    bool odd = false;
    tree_.search(x, on_ray, [&](int facet) {
      const Simplex& s = facets_.list[facet];
      odd ^= is_above(s, x[up]) && !(top && is_above(s, end));
    });
    return odd;
  }

  Simplices facets_;
  BoxTree tree_;
  Index side_ = 1;
  std::vector<State> voxels_;
};

inline Csg::Pointer facets_csg(const std::shared_ptr<const Enclosure>& enclosure,
                               double precision = 0) {
  const BoxTree& tree = enclosure->tree();
  const int d = enclosure->facets().dimension;
  return std::make_shared<const Csg>(Csg{.kind = Csg::facets,
                                         .dimension = d,
                                         .lower = {tree.lower(), tree.lower() + d},
                                         .upper = {tree.upper(), tree.upper() + d},
                                         .enclosure = enclosure,
                                         .precision = precision});
}

/// Facets that only stand for a curved surface may leave gaps of two thirds of `precision`.
inline Csg::Pointer facets_csg(const Simplices& facets, double precision = 0) {
  return facets_csg(std::make_shared<const Enclosure>(facets, precision > 0), precision);
}

}  // namespace pinnjet::detail::geo
