// Boxes that tile a region, and a tree that finds them. A tile is only geometry. With the part of
// it that the domain takes, and its coefficients, it becomes a cell of piecewise_field.hpp.
#pragma once

#include <pinnjet/adaptive/space/basis.hpp>
#include <pinnjet/core/matrix.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <functional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// Axes beyond the problem's dimension hold 0.
using Place = std::array<double, max_dimension>;

inline Place moved(Place x, double length, const Place& direction) {
  for (int a = 0; a < max_dimension; ++a) x[a] += length * direction[a];
  return x;
}

inline Place row_of(const Matrix& matrix, Index row) {
  Place x{};
  for (Index a = 0; a < matrix.cols(); ++a) x[a] = matrix(row, a);
  return x;
}

inline std::vector<Place> places_of(const Matrix& matrix) {
  std::vector<Place> places;
  for (Index i = 0; i < matrix.rows(); ++i) places.push_back(row_of(matrix, i));
  return places;
}

inline Matrix matrix_of(const std::vector<Place>& places, int dimension) {
  Matrix matrix(std::ssize(places), dimension);
  for (Index i = 0; i < matrix.rows(); ++i) {
    for (int a = 0; a < dimension; ++a) matrix(i, a) = places[i][a];
  }
  return matrix;
}

using Axes = std::array<bool, max_dimension>;

struct Bounds {
  Place lower{infinity, infinity, infinity};  // empty at first
  Place upper{-infinity, -infinity, -infinity};

  bool operator==(const Bounds&) const = default;

  bool is_empty() const {
    return lower[0] > upper[0] || lower[1] > upper[1] || lower[2] > upper[2];
  }
  double width(int axis) const { return upper[axis] - lower[axis]; }
  double middle(int axis) const { return lower[axis] + width(axis) / 2; }
  Place widths() const { return {width(0), width(1), width(2)}; }
  Place centre() const { return {middle(0), middle(1), middle(2)}; }

  /// Between a box's own coordinate ξ, from −1 to 1, and the problem's.
  double at(int axis, double xi) const { return lower[axis] + (xi + 1) * width(axis) / 2; }
  double xi(int axis, double x) const { return 2 * (x - lower[axis]) / width(axis) - 1; }

  /// What rounding may do to a coordinate in here.
  double slack(int axis) const {
    return threshold::last_digit * (std::abs(lower[axis]) + std::abs(upper[axis]));
  }

  void include(const Bounds& other) {
    for (int a = 0; a < max_dimension; ++a) {
      lower[a] = std::min(lower[a], other.lower[a]);
      upper[a] = std::max(upper[a], other.upper[a]);
    }
  }
  void include(const Place& x) { include(Bounds{x, x}); }

  Bounds operator&(Bounds other) const {
    for (int a = 0; a < max_dimension; ++a) {
      other.lower[a] = std::max(lower[a], other.lower[a]);
      other.upper[a] = std::min(upper[a], other.upper[a]);
    }
    return other;
  }

  bool touches(const Bounds& other) const { return !(*this & other).is_empty(); }
  bool holds(const Place& x) const { return touches({x, x}); }

  /// With a margin on each side.
  Bounds grown(const Place& margins) const {
    return {moved(lower, -1, margins), moved(upper, 1, margins)};
  }

  /// Point n of a lattice with `side` points along each of so many axes, the first fastest, drawn
  /// towards the middle by the factor `within`.
  Place lattice_point(int n, int side, int axes, double within = 1) const {
    Place x{};
    for (int a = 0; a < axes; ++a, n /= side)
      x[a] = at(a, within * (2.0 * (n % side) / (side - 1) - 1));
    return x;
  }

  Bounds shifted(double length, const Place& direction) const {
    return {moved(lower, length, direction), moved(upper, length, direction)};
  }

  /// The share of `whole` that this takes, over the axes along which it has a width.
  double share_of(const Bounds& whole) const {
    double share = 1;
    for (int a = 0; a < max_dimension; ++a) share *= width(a) > 0 ? width(a) / whole.width(a) : 1;
    return share;
  }
};

struct Tile {
  Bounds bounds;
  /// Along each axis, a 1 and then a bit for each halving: 0 for the lower half.
  std::array<std::uint64_t, max_dimension> path{1, 1, 1};

  bool operator==(const Tile&) const = default;

  int depth(int axis) const { return static_cast<int>(std::bit_width(path[axis])) - 1; }

  bool can_halve(int axis) const {
    constexpr int deepest = 44;     // so that a double holds its path
    constexpr double fewest = 1e3;  // roundings across it, which keep its nodes apart
    return depth(axis) < deepest && bounds.width(axis) > fewest * bounds.slack(axis);
  }

  Tile half(int axis, int side) const { return half(axis, side, bounds.middle(axis)); }

  Tile half(int axis, int side, double cut) const {
    Tile result = *this;
    (side == 0 ? result.bounds.upper : result.bounds.lower)[axis] = cut;
    result.path[axis] = 2 * path[axis] + side;
    return result;
  }
};

/// The axis across which two boxes share a piece of a face, or −1.
inline int shared_face(const Bounds& a, const Bounds& b, int dimension) {
  const Bounds both = a & b;
  int across = -1;
  for (int axis = 0; axis < dimension; ++axis) {
    if (both.width(axis) > 0) continue;
    if (both.width(axis) < 0 || across >= 0) return -1;
    across = axis;
  }
  return across;
}

/// A node of a binary tree of boxes, which lies in a vector.
struct Branch {
  Bounds bounds;
  std::array<int, 2> children{-1, -1};

  bool is_leaf() const { return children[0] < 0; }
};

/// Visits the positions of the leaves under `node` that touch `region`.
template <std::derived_from<Branch> Node>
void visit_leaves(const std::vector<Node>& nodes, int node, const Bounds& region,
                  const std::function<void(int)>& visit) {
  if (!nodes[node].bounds.touches(region)) return;
  if (nodes[node].is_leaf()) return visit(node);
  for (const int child : nodes[node].children) visit_leaves(nodes, child, region, visit);
}

/// A binary tree of tiles. Each branch is cut where few tiles meet, so it serves as an order of
/// elimination too: nested dissection.
class Tree {
 public:
  struct Node : Branch {
    int first, end;  // its tiles
  };

  Tree() = default;

  /// Puts the tiles in the tree's order.
  Tree(std::vector<Tile>& tiles, int dimension) : dimension_(dimension) {
    grow(tiles, 0, static_cast<int>(tiles.size()));
  }

  /// Children come before their parents.
  const std::vector<Node>& nodes() const { return nodes_; }
  const Bounds& bounds() const { return nodes_.back().bounds; }

  /// Visits the tiles that touch `region`.
  void touching(const Bounds& region, const std::function<void(int)>& visit) const {
    const int root = static_cast<int>(nodes_.size()) - 1;
    visit_leaves(nodes_, root, region, [&](int leaf) { visit(nodes_[leaf].first); });
  }

  /// The nearest tile that is `wanted`, or −1.
  int nearest(const Place& x, const std::function<bool(int)>& wanted) const {
    std::pair best{infinity, -1};
    approach(nodes_.back(), x, wanted, best);
    return best.second;
  }

 private:
  int grow(std::vector<Tile>& tiles, int first, int end) {
    Node node{{}, first, end};
    for (int k = first; k < end; ++k) node.bounds.include(tiles[k].bounds);
    if (end - first > 1) {
      const std::span<Tile> own(tiles.data() + first, end - first);
      std::tuple best{infinity, 0, 0};
      for (int axis = 0; axis < dimension_; ++axis) {
        const auto [cost, position] = best_cut(own, axis);
        best = std::min(best, {cost, axis, position});
      }
      sort_along(own, std::get<1>(best));
      const int middle = first + std::get<2>(best);
      node.children[0] = grow(tiles, first, middle);
      node.children[1] = grow(tiles, middle, end);
    }
    nodes_.push_back(node);
    return static_cast<int>(nodes_.size()) - 1;
  }

  static void sort_along(std::span<Tile> tiles, int axis) {
    std::sort(tiles.begin(), tiles.end(), [axis](const Tile& a, const Tile& b) {
      return std::tie(a.bounds.lower[axis], a.bounds.lower) <
             std::tie(b.bounds.lower[axis], b.bounds.lower);
    });
  }

  /// A plane that crosses no tile costs the tiles on it, over those of its smaller side.
  static std::pair<double, int> best_cut(std::span<Tile> tiles, int axis) {
    sort_along(tiles, axis);
    const int count = static_cast<int>(tiles.size());
    std::pair best{std::numeric_limits<double>::max(), count / 2};
    double reach = -infinity;
    int ending = 0;
    for (int k = 0; k < count; ++k) {
      const Bounds& next = tiles[k].bounds;
      if (k > 0 && next.lower[axis] >= reach) {
        int starting = 0;
        while (k + starting < count && tiles[k + starting].bounds.lower[axis] == next.lower[axis]) {
          ++starting;
        }
        best = std::min(best, {1.0 * std::max(starting, ending) / std::min(k, count - k), k});
      }
      if (next.upper[axis] > reach) ending = 0;
      reach = std::max(reach, next.upper[axis]);
      ending += static_cast<int>(next.upper[axis] == reach);
    }
    return best;
  }

  double distance(const Node& node, const Place& x) const {
    double sum = 0;
    for (int a = 0; a < dimension_; ++a) {
      const double gap = std::max(node.bounds.lower[a] - x[a], x[a] - node.bounds.upper[a]);
      if (gap > 0) sum += gap / bounds().width(a);
    }
    return sum;
  }

  void approach(const Node& node, const Place& x, const std::function<bool(int)>& wanted,
                std::pair<double, int>& best) const {
    if (node.is_leaf()) {
      if (wanted(node.first)) best = {distance(node, x), node.first};
      return;
    }
    const double gaps[] = {distance(nodes_[node.children[0]], x),
                           distance(nodes_[node.children[1]], x)};
    const int nearer = gaps[1] < gaps[0] ? 1 : 0;
    for (const int side : {nearer, 1 - nearer}) {
      if (gaps[side] < best.first) approach(nodes_[node.children[side]], x, wanted, best);
    }
  }

  int dimension_ = 0;
  std::vector<Node> nodes_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
