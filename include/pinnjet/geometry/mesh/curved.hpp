// Sides of the second order, split into small flat facets.
//
// A parabola that stands s above its chord, cut into n equal steps of its parameter, stands s / n²
// above each. Each edge and each side is split once, so all surfaces that hold it agree exactly.
#pragma once

#include <pinnjet/geometry/mesh/data.hpp>
#include <pinnjet/geometry/mesh/sides.hpp>

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <limits>
#include <map>
#include <utility>
#include <vector>

namespace pinnjet::detail::geo {

/// The sag that is aimed for, as a share of the radius of curvature, or of the mesh's width if that
/// is less. It is above the rounding of a float, so edges that were stored as floats stay straight.
inline constexpr double sag_share = 1e-6;

/// By default, about the most flat facets in the plane and in space. A solver's work grows with
/// them.
inline constexpr Index most_segments = 1'000'000, most_triangles = 20'000;

/// Even, so that the middle node is on the surface.
inline int even_above(double steps) { return 2 * static_cast<int>(std::ceil(steps / 2)); }

class CurvedSides {
 public:
  /// New nodes are appended to `nodes`.
  CurvedSides(std::vector<Xyz>& nodes, const Elements& elements, int dimension)
      : nodes_(nodes), dimension_(dimension) {
    for (Index k = 0; k < elements.size(); ++k) {
      const Xyz apart = difference(nodes[elements[k].nodes[0]], nodes[elements[0].nodes[1]]);
      width_ = std::max(width_, length(apart));
    }
    for (Index k = 0; k < elements.size(); ++k) note_middles(elements[k]);
  }

  void add(const std::vector<Side>& sides) {
    for (const Side& side : sides) sides_.try_emplace(side.key(), Pieces{side});
  }

  /// Splits the sides that were added, unless all are flat, into about `most` facets at most, or
  /// the default if that is 0. Returns whether it did.
  bool split(Index most) {
    bool is_curved = false;
    for (auto& [key, pieces] : sides_) is_curved |= (pieces.steps = steps_for(pieces.side)) > 1;
    if (!is_curved) return false;
    if (most == 0) most = dimension_ == 2 ? most_segments : most_triangles;
    dimension_ == 2 ? limit_segments(static_cast<double>(most))
                    : limit_triangles(static_cast<double>(most));
    for (auto& [key, pieces] : sides_) {
      if (pieces.steps > 1) split_curved(pieces);
    }
    for (auto& [key, pieces] : sides_) {
      if (pieces.steps == 1) split_flat(pieces);
    }
    return true;
  }

  std::vector<Simplex> facets_of(const std::vector<Side>& sides) const {
    std::vector<Simplex> all;
    for (const Side& side : sides) {
      const std::vector<Simplex>& own = sides_.at(side.key()).facets;
      all.insert(all.end(), own.begin(), own.end());
    }
    return all;
  }

 private:
  using Edge = std::pair<int, int>;

  struct Pieces {
    Side side;
    int steps = 1;  ///< along each edge
    std::vector<Simplex> facets = {};
  };

  static Edge sorted(Edge edge) { return std::minmax(edge.first, edge.second); }
  static double length(const Xyz& x) { return std::sqrt(inner(x, x)); }

  /// A sum with weights that add up to 1. A coordinate that all the points share stays exact.
  static Xyz blend(std::initializer_list<std::pair<double, Xyz>> terms) {
    const Xyz& first = terms.begin()->second;
    Xyz sum = first;
    for (const auto& [weight, x] : terms) {
      for (int j = 0; j < 3; ++j) sum[j] += weight * (x[j] - first[j]);
    }
    return sum;
  }

  /// The parabola through a, middle and b, at t = 0, ½ and 1.
  static Xyz parabola(const Xyz& a, const Xyz& middle, const Xyz& b, double t) {
    return blend({{(1 - t) * (1 - 2 * t), a}, {4 * t * (1 - t), middle}, {t * (2 * t - 1), b}});
  }

  void note_middles(const Element& element) {
    const ElementType& type = *element.type;
    for (int k = 0; type.is_second_order() && k < type.edges(); ++k) {
      const auto end = [&](int i) { return element.nodes[type.shape.edges[3 * k + i] - '0']; };
      const int own = element.nodes[type.shape.corners + k];
      const int known = middles_.try_emplace(sorted({end(0), end(1)}), own).first->second;
      if (length(difference(nodes_[own], nodes_[known])) <= sag_share * width_) continue;
      fail("two elements give different middles to the edge from ",
           place_text(nodes_[end(0)], dimension_), " to ", place_text(nodes_[end(1)], dimension_),
           ", so their nodes are not in the format's order. meshio leaves prisms of 18 nodes in "
           "Gmsh's order; read Gmsh's own file instead");
    }
  }

  Xyz middle(Edge edge) const {
    const auto found = middles_.find(sorted(edge));
    if (found != middles_.end()) return nodes_[found->second];
    return blend({{0.5, nodes_[edge.first]}, {0.5, nodes_[edge.second]}});
  }

  /// Without a node there, the point that makes the nine nodes' surface that of the eight.
  Xyz centre(const Side& side) const {
    if (side.centre != no_node) return nodes_[side.centre];
    const auto c = [&](int k) { return std::pair{-0.25, nodes_[side.corners[k]]}; };
    const auto m = [&](int k) { return std::pair{0.5, middle(side.edge(k))}; };
    return blend({c(0), c(1), c(2), c(3), m(0), m(1), m(2), m(3)});
  }

  /// For an arc that stands `sag` above its chord.
  int steps_for(double sag, double chord) const {
    if (!(sag > 0)) return 1;
    const double radius = std::max(chord * chord / (8 * sag), sag / 2);
    const double ratio = sag / (sag_share * std::max(std::min(radius, width_), sag / 2));
    return ratio > 1 ? even_above(std::sqrt(ratio)) : 1;
  }

  int steps_for(const Side& side) const {
    const auto corner = [&](int k) { return nodes_[side.corners[k]]; };
    int steps = 1;
    for (int k = 0; k < side.edges(); ++k) {
      const Xyz chord = difference(nodes_[side.edge(k).second], corner(k));
      const double area = length(cross(chord, difference(middle(side.edge(k)), corner(k))));
      if (area > 0) steps = std::max(steps, steps_for(area / length(chord), length(chord)));
    }
    if (side.count < 4 || !side.is_second_order) return steps;
    const Xyz diagonal = difference(corner(2), corner(0));
    const Xyz normal = cross(diagonal, difference(corner(3), corner(1)));
    for (int k = 0; k < 2 && length(normal) > 0; ++k) {  // it may be twisted, or bulge
      const double sag = std::abs(inner(normal, difference(centre(side), corner(k))));
      steps = std::max(steps, steps_for(sag / length(normal), length(diagonal)));
    }
    return steps;
  }

  void limit_segments(double most) {
    double total = 0;
    for (const auto& [key, pieces] : sides_) total += pieces.steps;
    for (auto& [key, pieces] : sides_) {
      if (total > most && pieces.steps > 1) pieces.steps = even_above(pieces.steps * most / total);
    }
  }

  /// In space all curved sides take the same number n of steps, so that neighbours agree. There are
  /// then about `squares` n² + `lines` n + `rest` facets.
  void limit_triangles(double most) {
    double squares = 0, lines = 0, rest = 0;
    int n = 2;
    for (const auto& [key, pieces] : sides_) {
      if (pieces.steps == 1) continue;
      n = std::max(n, pieces.steps);
      squares += pieces.side.count - 2;
      for (int k = 0; k < pieces.side.edges(); ++k) chains_[sorted(pieces.side.edge(k))];
    }
    for (const auto& [key, pieces] : sides_) {
      if (pieces.steps > 1) continue;
      rest += pieces.side.count - 2;
      for (int k = 0; k < pieces.side.edges(); ++k)
        lines += chains_.contains(sorted(pieces.side.edge(k))) ? 1 : 0;
    }
    while (n > 2 && (squares * n + lines) * n + rest > most) n -= 2;
    for (auto& [key, pieces] : sides_) pieces.steps = pieces.steps > 1 ? n : 1;
  }

  int add_node(const Xyz& x) {
    require(nodes_.size() < std::numeric_limits<int>::max(), "there are too many curved sides");
    nodes_.push_back(x);
    return static_cast<int>(nodes_.size()) - 1;
  }

  /// The nodes along an edge, from its first end to its second. It takes `steps` if it is new.
  std::vector<int> chain(Edge edge, int steps) {
    const auto [a, b] = sorted(edge);
    std::vector<int>& known = chains_[{a, b}];
    if (known.empty()) {
      known.push_back(a);
      const Xyz half = middle(edge);
      for (int i = 1; i < steps; ++i)
        known.push_back(add_node(parabola(nodes_[a], half, nodes_[b], 1.0 * i / steps)));
      known.push_back(b);
    }
    return edge.first == a ? known : std::vector(known.rbegin(), known.rend());
  }

  void split_curved(Pieces& pieces) {
    const Side& side = pieces.side;
    const int n = pieces.steps;
    std::array<std::vector<int>, 4> rim;
    std::array<Xyz, 4> c{}, m{};
    for (int k = 0; k < side.edges(); ++k) {
      rim[k] = chain(side.edge(k), n);
      c[k] = nodes_[side.corners[k]];
      m[k] = middle(side.edge(k));
    }
    if (side.count == 2) {
      for (int i = 0; i < n; ++i)
        pieces.facets.push_back({rim[0][i], rim[0][i + 1], no_node, no_node});
      return;
    }

    const bool is_triangle = side.count == 3;
    const Xyz heart = is_triangle ? Xyz{} : centre(side);
    const auto node = [&](int i, int j) {  // i counts along the first edge, and j away from it
      if (j == 0) return rim[0][i];
      if (i == 0) return rim[side.count - 1][n - j];
      if (i == (is_triangle ? n - j : n)) return rim[1][j];
      if (j == n) return rim[2][n - i];
      const double u = 1.0 * i / n, v = 1.0 * j / n, w = 1 - u - v;
      if (is_triangle) {
        return add_node(blend({{w * (2 * w - 1), c[0]},
                               {u * (2 * u - 1), c[1]},
                               {v * (2 * v - 1), c[2]},
                               {4 * w * u, m[0]},
                               {4 * u * v, m[1]},
                               {4 * v * w, m[2]}}));
      }
      return add_node(parabola(parabola(c[0], m[0], c[1], u), parabola(m[3], heart, m[1], u),
                               parabola(c[3], m[2], c[2], u), v));
    };
    std::vector<int> below = rim[0], above;
    for (int j = 1; j <= n; ++j, below = std::exchange(above, {})) {
      for (int i = 0; i <= (is_triangle ? n - j : n); ++i) above.push_back(node(i, j));
      for (std::size_t i = 0; i + 1 < below.size(); ++i) {
        pieces.facets.push_back({below[i], below[i + 1], above[i], no_node});
        if (i + 1 < above.size())
          pieces.facets.push_back({below[i + 1], above[i + 1], above[i], no_node});
      }
    }
  }

  /// Beside a curved side, a flat one becomes a fan that meets the nodes of their common edge.
  void split_flat(Pieces& pieces) {
    const Side& side = pieces.side;
    std::vector<int> rim;
    Xyz mean = nodes_[side.corners[0]];
    for (int k = 0; k < side.edges(); ++k) {
      const std::vector<int> along = chain(side.edge(k), 1);
      rim.insert(rim.end(), along.begin(), along.end() - 1);
      mean = blend({{k / (k + 1.0), mean}, {1 / (k + 1.0), nodes_[side.corners[k]]}});
    }
    if (std::ssize(rim) == side.edges()) return add_flat(side, pieces.facets);
    const int hub = add_node(mean);
    for (std::size_t k = 0; k < rim.size(); ++k)
      pieces.facets.push_back({hub, rim[k], rim[(k + 1) % rim.size()], no_node});
  }

  std::vector<Xyz>& nodes_;
  int dimension_;
  double width_ = 0;
  std::map<Edge, int> middles_;
  std::map<Edge, std::vector<int>> chains_;
  std::map<Simplex, Pieces> sides_;
};

}  // namespace pinnjet::detail::geo
