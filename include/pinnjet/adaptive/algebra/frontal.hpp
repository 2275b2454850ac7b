// The Cholesky factor of the normal equations, by the multifrontal method.
//
// Every row belongs to one box. A row a + b that would span two is split by a further variable, a
// link, since (a + b)² is the least of 2 (a − μ)² + 2 (b + μ)² over μ; more boxes take a chain of
// links. So each box is eliminated alone, and only links, which are far fewer, pass up the tree.
#pragma once

#include <pinnjet/adaptive/space/tiling.hpp>

#include <algorithm>
#include <functional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// Variables that belong to the tiles from `first` to `last`: the links of some rows, or unknowns.
struct Shared {
  int first, last;
  Index size;
};

/// Which variables there are. A vector holds each tile's own in turn, and then the unknowns.
struct Pattern {
  std::vector<Index> offsets;  // of each tile's, and at the end of the unknowns
  Index unknowns = 0;
  std::vector<Shared> links;
};

/// Some rows of one box: its own columns from `first` on, and then those of the unknowns.
struct RowBlock {
  Block<double> own;
  Index first = 0;
  const double* unknowns = nullptr;  // row-major
  std::array<int, 2> links{-1, -1};  // each row adds one variable of the first, and takes one of
  Index link_row = 0;                // the second, counted from this one
};

class Frontal {
 public:
  using AddRows = std::function<void(const RowBlock&)>;

  /// Works out the shapes, and allocates nothing large.
  Frontal(const Tree& tree, Pattern pattern)
      : tree_(tree), pattern_(std::move(pattern)), fronts_(tree.nodes().size()) {
    const int tiles = tree.nodes().back().end;
    std::vector<Shared>& shared = pattern_.links;
    const int links = static_cast<int>(shared.size());
    if (pattern_.unknowns > 0) shared.push_back({0, tiles, pattern_.unknowns});
    std::vector<std::vector<int>> touched(tiles);
    for (int s = 0; s < std::ssize(shared); ++s) {
      homes_.push_back(home_of(shared[s]));
      for (int k = 0; s == links && k < tiles; ++k) touched[k].push_back(s);
      if (s == links) continue;
      touched[shared[s].first].push_back(s);
      touched[shared[s].last].push_back(s);
    }
    for (int n = 0; n < std::ssize(fronts_); ++n) lay_out(n, touched);
  }

  double bytes() const { return bytes_; }

  /// Of a factor and the solves with it, in about as many operations.
  double work() const { return work_; }

  /// `rows(worker, tile, add)` hands over all rows of a tile.
  void factor(const Workers& workers, const std::function<void(int, int, const AddRows&)>& rows) {
    std::vector<Dense> scratch(workers.count());
    for (const Level& level : levels_) {
      const auto work = [&](int worker, int n, const Share& helpers) {
        Front& front = fronts_[n];
        Dense& f = scratch[worker];
        f.reshape(front.size, front.size);
        for (Index i = 0; i < front.size; ++i) {
          std::fill(f[i] + std::max<Index>(i / grain - 3, 0) * grain, f[i] + f.stride(), 0.0);
        }
        front.least.assign(front.size, 0);
        if (const Tree::Node& node = tree_.nodes()[n]; node.is_leaf()) {
          rows(worker, node.first, [&](const RowBlock& block) { add(front, f, block); });
          damp(front, f, own_size(node));
        } else {
          for (const int child : node.children) extend(front, f, fronts_[child]);
        }
        finish(front, f, helpers);
      };
      const bool is_few = std::ssize(level.nodes) < 2 * workers.count() - 1;
      if (level.largest > (is_few ? shared_front : slow_front) && &level != &levels_[0]) {
        for (const int n : level.nodes)
          work(0, n, [&](Index jobs, const auto& job) { workers.share(jobs, job); });
      } else {
        workers.share(
            std::ssize(level.nodes),
            [&](int worker, Index job) { work(worker, level.nodes[job], {}); },
            level.entries > parallel_factor);
      }
    }
  }

  /// x ← (JᵀJ)⁻¹ x, up to the damping.
  void solve(const Workers& workers, Numbers& x) {
    for (const Level& level : levels_) {
      workers.share(
          std::ssize(level.nodes), [&](int, Index job) { ascend(level.nodes[job], x); },
          level.entries > parallel_solve);
    }
    for (auto level = levels_.rbegin(); level != levels_.rend(); ++level) {
      workers.share(
          std::ssize(level->nodes), [&](int, Index job) { descend(level->nodes[job], x); },
          level->entries > parallel_solve);
    }
  }

 private:
  /// Relative to the diagonal. It is about what rounding takes from a pivot.
  static constexpr double damping = 4e-15;
  static constexpr double solves_cost = 600;  // for an entry of the factor: they wait for memory
  static constexpr double parallel_factor = 1e4,
                          parallel_solve = 5e4;  // entries that repay threads
  static constexpr Index shared_front = 500;     // large enough for all threads to work on
  static constexpr Index slow_front = 2000;  // too large to be done between two looks at the clock

  /// Consecutive variables of a front, and where they are in its parent's.
  struct Span {
    int shared;
    Index at;
    Index above = 0;
  };

  /// A dense symmetric matrix: first the variables that are eliminated here, then the rest.
  struct Front {
    std::vector<Span> spans;
    std::size_t passed = 0;  // the first span that goes on to the parent
    Index count = 0, size = 0;
    int level = 0;
    UpperRows factor, complement;
    Numbers inverses, least, work;
  };

  struct Level {
    std::vector<int> nodes;
    double entries = 0;
    Index largest = 0;
  };

  Index own_size(const Tree::Node& leaf) const {
    return pattern_.offsets[leaf.end] - pattern_.offsets[leaf.first];
  }

  /// The smallest branch that has all the tiles of a variable. It is eliminated there.
  int home_of(const Shared& shared) const {
    const auto [first, last] = std::minmax(shared.first, shared.last);
    int n = static_cast<int>(fronts_.size()) - 1;
    while (!tree_.nodes()[n].is_leaf()) {
      const auto [left, right] = tree_.nodes()[n].children;
      const Tree::Node& upper = tree_.nodes()[right];
      if (first < upper.first && last >= upper.first) break;
      n = last < upper.first ? left : right;
    }
    return n;
  }

  /// Finds the variables of one front, given those that each tile touches.
  void lay_out(int n, const std::vector<std::vector<int>>& touched) {
    const Tree::Node& node = tree_.nodes()[n];
    Front& front = fronts_[n];
    std::vector<int> all = node.is_leaf() ? touched[node.first] : std::vector<int>();
    for (int side = 0; side < 2 && !node.is_leaf(); ++side) {
      const Front& child = fronts_[node.children[side]];
      for (std::size_t s = child.passed; s < child.spans.size(); ++s) {
        all.push_back(child.spans[s].shared);
      }
      front.level = std::max(front.level, child.level + 1);
    }
    // One order for all fronts keeps upper triangles upper.
    std::sort(all.begin(), all.end(),
              [&](int a, int b) { return std::pair(homes_[a], a) < std::pair(homes_[b], b); });
    all.erase(std::unique(all.begin(), all.end()), all.end());
    Index at = node.is_leaf() ? own_size(node) : 0;
    for (const int s : all) {
      if (homes_[s] != n) break;
      front.spans.push_back({s, std::exchange(at, at + pattern_.links[s].size)});
    }
    front.passed = front.spans.size();
    front.count = at = round_up(at, grain);
    for (std::size_t s = front.passed; s < all.size(); ++s) {
      front.spans.push_back({all[s], std::exchange(at, at + pattern_.links[all[s]].size)});
    }
    front.size = round_up(at, grain);
    for (int side = 0; side < 2 && !node.is_leaf(); ++side) {
      Front& child = fronts_[node.children[side]];
      for (std::size_t s = child.passed; s < child.spans.size(); ++s) {
        child.spans[s].above = position(front, child.spans[s].shared);
      }
    }
    levels_.resize(std::max<std::size_t>(levels_.size(), front.level + 1));
    Level& level = levels_[front.level];
    const auto size = static_cast<double>(front.size), count = static_cast<double>(front.count);
    level.nodes.push_back(n);
    level.entries += count * size;
    level.largest = std::max(level.largest, front.size);
    work_ += count * size * (size + solves_cost);
    // Complements live only until their parent is made, and those of the leaves are the most.
    bytes_ += 8 * count * size + (node.is_leaf() ? 16 * (size - count) * (size - count) : 0);
  }

  static Index position(const Front& front, int shared) {
    return std::find_if(front.spans.begin(), front.spans.end(),
                        [&](const Span& span) { return span.shared == shared; })
        ->at;
  }

  Index unknowns_in(const Front& front) const {
    return position(front, static_cast<int>(pattern_.links.size()) - 1);
  }

  /// Adds the normal equations of some rows to a leaf's front.
  void add(const Front& front, const Dense& f, const RowBlock& block) const {
    const Block<double>& a = block.own;
    add_gram(1, a, f[block.first] + block.first, f.stride());
    const Index unknowns = block.unknowns != nullptr ? pattern_.unknowns : 0;
    const Index u0 = unknowns > 0 ? unknowns_in(front) : 0;
    for (Index u = 0; u < unknowns; ++u) {
      Numbers column(a.points);
      for (Index r = 0; r < a.rows; ++r) {
        const double* const slopes = block.unknowns + r * unknowns;
        add_multiple(slopes[u], a.at(r, 0), column.data(), a.points);
        add_multiple(slopes[u], slopes + u, f[u0 + u] + u0 + u, unknowns - u);
      }
      for (Index i = 0; i < a.points; ++i) f[block.first + i][u0 + u] += column[i];
    }
    Index columns[2] = {};
    for (int side = 0; side < 2; ++side) {
      if (block.links[side] < 0) continue;
      const double sign = side == 0 ? 1 : -1;
      const Index at = columns[side] = position(front, block.links[side]) + block.link_row;
      for (Index i = 0; i < a.points; ++i) {
        double* const to = f[block.first + i] + at;
        for (Index r = 0; r < a.rows; ++r) to[r] = sign * *a.at(r, i);
      }
      for (Index r = 0; r < a.rows; ++r) {
        f[at + r][at + r] = 1;
        add_multiple(sign, block.unknowns + r * unknowns, f[at + r] + u0, unknowns);
      }
    }
    if (block.links[0] < 0 || block.links[1] < 0) return;
    const auto [row, column] = std::minmax(columns[0], columns[1]);
    for (Index r = 0; r < a.rows; ++r) f[row + r][column + r] = -1;
  }

  /// A box that a boundary cuts has modes that no row sees. A link gets a shift from each side, so
  /// less from one. A pivot far below its shift is rounding, and its variable is held at zero.
  static void damp(Front& front, const Dense& f, Index own) {
    for (Index i = 0; i < front.size; ++i) {
      const double shift = damping * f[i][i] * (i < own ? 1 : 0.25);
      f[i][i] += shift;
      front.least[i] = shift / 8;
    }
  }

  /// Adds a child's Schur complement to its parent's front.
  void extend(Front& front, const Dense& f, Front& child) const {
    for (std::size_t s = child.passed; s < child.spans.size(); ++s) {
      const Span& rows = child.spans[s];
      for (Index i = 0; i < pattern_.links[rows.shared].size; ++i) {
        front.least[rows.above + i] += child.least[rows.at + i];
        const double* const from = child.complement[rows.at + i - child.count];
        for (std::size_t t = s; t < child.spans.size(); ++t) {
          const Span& columns = child.spans[t];
          const Index skip = t == s ? i : 0;
          add_multiple(1, from + (columns.at - child.count) + skip,
                       f[rows.above + i] + columns.above + skip,
                       pattern_.links[columns.shared].size - skip);
        }
      }
    }
    child.complement = {};
  }

  static void finish(Front& front, const Dense& f, const Share& helpers) {
    front.inverses.resize(front.count);
    if (front.count > 0)
      eliminate(f, front.count, front.least.data(), front.inverses.data(), helpers);
    front.factor.assign(f, 0, front.count);
    front.complement.assign(f, front.count, front.size);
  }

  /// Calls `pair(part of x, part of the front, count)` for the variables of x that end here.
  template <std::invocable<double*, double*, Index> Pair>
  void for_own(int n, Numbers& x, Pair pair) {
    const Tree::Node& node = tree_.nodes()[n];
    double* const work = fronts_[n].work.data();
    if (node.is_leaf()) pair(x.data() + pattern_.offsets[node.first], work, own_size(node));
    if (n + 1 == std::ssize(fronts_) && pattern_.unknowns > 0) {
      pair(x.data() + pattern_.offsets.back(), work + unknowns_in(fronts_[n]), pattern_.unknowns);
    }
  }

  /// The same for the variables that a front shares with each child.
  template <std::invocable<double*, double*, Index> Pair>
  void for_children(int n, Pair pair) {
    for (const int c : tree_.nodes()[n].children) {
      if (c < 0) return;
      Front& child = fronts_[c];
      for (std::size_t s = child.passed; s < child.spans.size(); ++s) {
        const Span& span = child.spans[s];
        pair(child.work.data() + span.at, fronts_[n].work.data() + span.above,
             pattern_.links[span.shared].size);
      }
    }
  }

  void ascend(int n, Numbers& x) {
    Front& front = fronts_[n];
    front.work.assign(front.size, 0);
    const auto gather = [](double* from, double* to, Index k) { add_multiple(1, from, to, k); };
    for_own(n, x, gather);
    for_children(n, gather);
    substitute_forward(front.factor, front.count, front.inverses.data(), front.work.data());
  }

  void descend(int n, Numbers& x) {
    Front& front = fronts_[n];
    substitute_back(front.factor, front.count, front.inverses.data(), front.work.data());
    const auto scatter = [](double* to, double* from, Index k) { std::copy_n(from, k, to); };
    for_own(n, x, scatter);
    for_children(n, scatter);
  }

  const Tree& tree_;
  Pattern pattern_;
  std::vector<int> homes_;
  std::vector<Front> fronts_;
  std::vector<Level> levels_;
  double bytes_ = 0, work_ = 0;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
