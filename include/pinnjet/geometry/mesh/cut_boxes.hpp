// Boxes as small cells for drawing, cut to the shapes that a solution is defined on.
//
// Each box gets a lattice of its own. A lattice cell that a surface crosses becomes simplices, and
// these are split where their edges cross the surface, until each lies on one side.
#pragma once

#include <pinnjet/geometry/membership.hpp>
#include <pinnjet/geometry/mesh/elements.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

namespace pinnjet::detail::geo {

class CutBoxes {
 public:
  /// A point within `tolerance` of a shape, along each axis, belongs to it. Without shapes, all do.
  CutBoxes(int dimension, std::vector<Csg::Pointer> shapes, std::vector<double> tolerance)
      : d_(dimension), shapes_(std::move(shapes)), tolerance_(std::move(tolerance)) {
    for (const double t : tolerance_) margin_.push_back(margin_share * t);
  }

  /// Adds a box, in `n` steps along each axis.
  void add(const Xyz& lower, const Xyz& upper, int n) {
    const std::array<int, 4> stride{1, n + 1, (n + 1) * (n + 1), (n + 1) * (n + 1) * (n + 1)};
    lattice_.clear();
    crossings_.clear();
    for (int k = 0; k < stride[d_]; ++k) {
      Xyz x{};
      for (int j = 0; j < d_; ++j) {
        const double t = std::clamp(1.0 * (k / stride[j] % (n + 1)) / n, inset, 1 - inset);
        x[j] = lower[j] + t * (upper[j] - lower[j]);
      }
      add_vertex(x);
    }
    for (int k = 0; k < stride[d_]; ++k) {
      bool starts_cell = true;
      for (int j = 0; j < d_; ++j) starts_cell = starts_cell && k / stride[j] % (n + 1) < n;
      if (starts_cell) add_cell(k, stride);
    }
    boxes_.resize(cells_.size(), count_++);
  }

  Matrix nodes() const {
    Matrix all(std::ssize(nodes_), Index{d_});
    for (Index i = 0; i < all.rows(); ++i) {
      for (int j = 0; j < d_; ++j) all(i, j) = nodes_[i][j];
    }
    return all;
  }

  const Elements& cells() const { return cells_; }

  /// The number of each cell's box, from 0.
  const std::vector<int>& boxes() const { return boxes_; }

 private:
  /// A lattice keeps this share of its box away from the faces. Its points then get the values of
  /// their own box, and a jump in a flux stays sharp.
  static constexpr double inset = 1e-9;
  /// Cuts are this share of the tolerance outside a surface, and so belong to both of its sides.
  static constexpr double margin_share = 0.25;
  /// The search for a cut ends within that margin, or at 10⁻⁶ of an edge, which is no more.
  static constexpr int bisections = 20;

  struct Vertex {
    Xyz x;
    std::vector<bool> is_in;  ///< for each shape
    int node = no_node;       ///< once a cell has it
  };

  /// Part of a lattice cell. A corner that is on the surface of the shape at hand has its bit set.
  struct Piece {
    Simplex corners;
    unsigned on_surface = 0;
  };

  bool holds(std::size_t shape, Xyz x) const {
    return Membership(*shapes_[shape], margin_.data()).admit(x.data());
  }

  bool are_within(const std::vector<double>& reach, const Xyz& a, const Xyz& b) const {
    for (int j = 0; j < d_; ++j) {
      if (std::abs(a[j] - b[j]) > reach[j]) return false;
    }
    return true;
  }

  int add_vertex(const Xyz& x) {
    Vertex& vertex = lattice_.emplace_back(Vertex{x, {}});
    for (std::size_t s = 0; s < shapes_.size(); ++s) vertex.is_in.push_back(holds(s, x));
    return static_cast<int>(lattice_.size()) - 1;
  }

  void emit(const ElementType& type, std::span<const int> corners) {
    std::array<int, topology::hexahedron.corners> nodes{};
    for (int k = 0; k < type.nodes; ++k) {
      Vertex& vertex = lattice_[corners[k]];
      if (vertex.node == no_node) {
        vertex.node = static_cast<int>(nodes_.size());
        nodes_.push_back(vertex.x);
      }
      nodes[k] = vertex.node;
    }
    cells_.add({&type, nodes});
  }

  void add_cell(int first, const std::array<int, 4>& stride) {
    const int x = stride[0], y = stride[1], z = stride[2];
    std::array corners{0, x, x + y, y, z, z + x, z + x + y, z + y};
    for (int& corner : corners) corner += first;
    const std::vector<bool>& is_in = lattice_[first].is_in;
    if (std::all_of(corners.begin(), corners.begin() + (1 << d_),
                    [&](int corner) { return lattice_[corner].is_in == is_in; })) {
      using namespace topology;
      if (is_in.empty() || std::count(is_in.begin(), is_in.end(), true) > 0)
        emit(*element_type(std::array{segment, quadrangle, hexahedron}[d_ - 1], 1 << d_), corners);
      return;
    }
    std::array axes{0, 1, 2};  // Kuhn's simplices: one for each order in which to take the axes
    do {
      Simplex s{first, no_node, no_node, no_node};
      for (int j = 0; j < d_; ++j) s[j + 1] = s[j] + stride[axes[j]];
      if ((axes[0] > axes[1]) ^ (axes[0] > axes[2]) ^ (axes[1] > axes[2])) std::swap(s[0], s[1]);
      cut({s}, 0, false);
    } while (std::next_permutation(axes.begin(), axes.begin() + d_));
  }

  /// Where the edge leaves the shape. That is `in` itself if it is within the tolerance.
  int crossing(std::size_t shape, int in, int out) {
    const auto [found, is_new] = crossings_.try_emplace({shape, in, out}, in);
    if (!is_new) return found->second;
    Xyz a = lattice_[in].x, b = lattice_[out].x;
    for (int step = 0; step < bisections && !are_within(margin_, a, b); ++step) {
      const Xyz middle{(a[0] + b[0]) / 2, (a[1] + b[1]) / 2, (a[2] + b[2]) / 2};
      (holds(shape, middle) ? a : b) = middle;
    }
    return are_within(tolerance_, a, lattice_[in].x) ? in : found->second = add_vertex(a);
  }

  /// Cuts by that shape and the later ones. `is_kept` says whether an earlier one holds the piece.
  void cut(const Piece& piece, std::size_t shape, bool is_kept) {
    if (shape == shapes_.size()) {
      if (is_kept) emit(simplex_type(d_ + 1), piece.corners);
      return;
    }
    int in = -1, out = -1;
    for (int k = 0; k <= d_; ++k) {
      if ((piece.on_surface >> k & 1) == 0)
        (lattice_[piece.corners[k]].is_in[shape] ? in : out) = k;
    }
    if (in < 0 || out < 0) return cut({piece.corners}, shape + 1, is_kept || out < 0);
    const int middle = crossing(shape, piece.corners[in], piece.corners[out]);
    for (const int k : {in, out}) {
      if (k == out && middle == piece.corners[in]) continue;  // this half has no thickness
      Piece half = piece;
      half.corners[k] = middle;
      half.on_surface |= 1U << k;
      cut(half, shape, is_kept);
    }
  }

  int d_, count_ = 0;
  std::vector<Csg::Pointer> shapes_;
  std::vector<double> tolerance_, margin_;
  std::vector<Vertex> lattice_;  // of the box at hand, followed by its crossings
  std::map<std::tuple<std::size_t, int, int>, int> crossings_;
  std::vector<Xyz> nodes_;
  Elements cells_;
  std::vector<int> boxes_;
};

}  // namespace pinnjet::detail::geo
