// From the hits of a scan to a partition of the unit cube on whose leaves a function is smooth.
//
// A leaf is judged by the last Chebyshev coefficients along the lines of a grid, and then along
// lines through the hits in it, which the grid may miss. A rough leaf is cut on a table's nodes, or
// on a jump that bisection finds, and otherwise near its middle. The largest errors go first, since
// a jump along a curve could take any number of leaves.
#pragma once

#include <pinnjet/adaptive/problem/jump_search.hpp>
#include <pinnjet/pde/scan/scanner.hpp>

#include <algorithm>
#include <functional>
#include <optional>
#include <queue>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class Partitioner {
 public:
  struct Task {
    int parameters;
    std::function<void(Samples&)> sample;
    ScanResult scan;
    std::array<Numbers, max_dimension> ticks{};  // of tables, in order
    double negligible;  // a leaf's error times its measure, against the function's variation
    std::function<bool()> is_late;
  };

  Partition partition;
  std::vector<Break> breaks;
  std::vector<Bump> bumps;

  PINNJET_COLD explicit Partitioner(Task task)
      : task_(std::move(task)), axes_(task_.parameters), side_(sides[axes_ - 1]) {
    for (int i = 0; i < side_; ++i) nodes_.push_back((1 - std::cos(pi<> * i / (side_ - 1))) / 2);
    Bounds cube{{}, {}};
    std::fill_n(cube.upper.begin(), axes_, 1.0);
    partition.nodes.push_back({{cube}});
    std::vector<int>& hits = leaves_.emplace_back().hits;
    for (const Hit& hit : task_.scan.hits) {
      if (std::ssize(hits) < most_hits) hits.push_back(static_cast<int>(hits.size()));
      double& variation = task_.scan.variations[hit.column];
      variation = std::max(variation, hit.size / scan::finest_lattice);
    }
    examine(0);
    while (!queue_.empty() && partition.nodes.size() < most_nodes[axes_ - 1] && !task_.is_late()) {
      const int node = -queue_.top().second;
      queue_.pop();
      if (partition.nodes[node].is_leaf()) refine(node);
    }
    for (std::size_t k = 0; k < bumps.size() && axes_ > 1; ++k) tighten(bumps[k]);
  }

 private:
  // By the dimension. They bound the work to a fraction of a second.
  static constexpr std::array sides{9, 9, 7};  // of a leaf's grid
  static constexpr std::array<std::size_t, 3> most_nodes{1 << 18, 1 << 15, 1 << 14};
  static constexpr Index most_hits = 1 << 17;
  static constexpr int hits_tried = 16;      // in one leaf
  static constexpr double smooth = 1e-3;     // last coefficients so small leave quadrature exact
  static constexpr double of_hit = 0.01;     // and they must be this far below any hit's size
  static constexpr double rounding = 1e-13;  // of a function's values
  static constexpr double prominent = 1e-3;  // of its variation: a lower bump is left to residuals
  static constexpr double narrowest = SampledFunction::narrowest;
  static constexpr double off_centre = -0.0326;  // so that no cut falls on a jump by chance
  static constexpr int smooth_degree = 22, rough_degree = 8;  // for a leaf's quadrature

  /// The values along one line of a leaf.
  struct Line {
    int axis, column;
    Place through;
    const double* values;
    Index stride;

    double operator[](int i) const { return values[i * stride]; }
  };

  struct Leaf {
    std::vector<int> hits;
    Place errors{};  // along each axis, against the variation; 0 where it is smooth
    std::array<Step, max_dimension> steps{};  // the steepest along each
    std::optional<Place> unseen{};            // a hit that its grid misses
    Axes narrowed{};                          // along which its ancestors missed that
  };

  Bounds& bounds(int node) { return partition.nodes[node].bounds; }
  double variation(int column) const { return std::max(task_.scan.variations[column], tiny); }

  /// The ends are drawn in, to stay on this side of a jump there.
  double node_at(const Bounds& box, int axis, int i) const {
    constexpr double of_width = 1e-9, ulps = 1e-15;
    const double inset = std::min(of_width * box.width(axis) + ulps, box.width(axis) / 8);
    return box.lower[axis] + inset + (box.width(axis) - 2 * inset) * nodes_[i];
  }

  /// The larger of the last two Chebyshev coefficients.
  double tail(const Line& line) const {
    double last = 0, before = 0;
    for (int i = 0; i < side_; ++i) {
      const double term =
          (i % 2 == 0 ? 1 : -1) * (i % (side_ - 1) == 0 ? 0.5 : 1) * (line[i] - line[0]);
      last += term;
      before += term * (1 - 2 * nodes_[i]);
    }
    return std::max(std::abs(last), 2 * std::abs(before)) / (side_ - 1);
  }

  /// By the barycentric formula.
  double interpolate(const Line& line, const Bounds& box, double u) const {
    double above = 0, below = 0;
    for (int i = 0; i < side_; ++i) {
      const double gap = u - node_at(box, line.axis, i);
      if (gap == 0) return line[i];
      const double weight = (i % 2 == 0 ? 1 : -1) * (i % (side_ - 1) == 0 ? 0.5 : 1) / gap;
      above += weight * line[i];
      below += weight;
    }
    return above / below;
  }

  void note(Leaf& leaf, int axis, double error, const Step& step) const {
    leaf.errors[axis] = std::max(leaf.errors[axis], error / variation(step.column));
    const Step& old = leaf.steps[axis];
    if (step.height / variation(step.column) > old.height / variation(old.column))
      leaf.steps[axis] = step;
  }

  void note(Leaf& leaf, const Bounds& box, const Line& line, double error) const {
    Step step{line.column, line.through};
    for (int i = 1; i < side_; ++i) {
      if (std::abs(line[i] - line[i - 1]) <= step.height) continue;
      step.height = std::abs(line[i] - line[i - 1]);
      step.from[line.axis] = node_at(box, line.axis, i - 1);
      step.to = node_at(box, line.axis, i);
    }
    note(leaf, line.axis, error, step);
  }

  /// Finds a leaf's errors, and queues it if they matter. Where a hit first comes into the grid's
  /// sight, the leaf is the size of a bump.
  void examine(int node) {
    Leaf& leaf = leaves_[node];
    const Bounds box = bounds(node);
    const bool was_unseen = std::exchange(leaf.unseen, {}).has_value();
    examine_grid(node);
    if (may_miss_hit(leaf)) {
      const Place of_grid = std::exchange(leaf.errors, {});
      examine_hits(node);
      if (of_hit * largest(leaf.errors) <= largest(of_grid)) leaf.unseen.reset();
      if (!leaf.unseen) leaf.errors = of_grid;
    }
    const double seen = largest(leaf.errors);
    partition.nodes[node].has_jump = seen > of_hit;
    if (was_unseen && !leaf.unseen && seen > prominent) bumps.push_back({box, leaf.narrowed});
    double error = 0;
    for (int a = 0; a < axes_; ++a) {
      if (leaf.errors[a] > 0) partition.nodes[node].degrees[a] = rough_degree;
      if (box.width(a) < narrowest) leaf.errors[a] = 0;
      error = std::max(error, leaf.errors[a] * box.share_of(bounds(0)));
    }
    if (error > 0 && leaf.unseen) error = infinity;
    if (error > task_.negligible) queue_.emplace(error, -node);
  }

  /// Shrinks a bump to the leaves that stay rough, which outline a spot with a curved edge. Boxes
  /// that start at its true size save several fits.
  void tighten(Bump& bump) const {
    const Place widths = bump.bounds.widths();
    Bounds spot;
    partition.touching(bump.bounds.grown(widths), [&](int node) {
      if (largest(leaves_[node].errors) > 1) spot.include(partition.nodes[node].bounds);
    });
    if (spot.is_empty() || largest(widths) < largest(spot.widths())) return;
    bump.bounds = spot;
  }

  static double largest(const Place& numbers) {
    return *std::max_element(numbers.begin(), numbers.end());
  }

  /// A grid may meet only the far tail of a peak.
  bool may_miss_hit(const Leaf& leaf) const {
    const double seen = largest(leaf.errors);
    return std::any_of(leaf.hits.begin(), leaf.hits.end(), [&](int k) {
      const Hit& hit = task_.scan.hits[k];
      return seen < of_hit * hit.size / variation(hit.column);
    });
  }

  void examine_grid(int node) {
    Leaf& leaf = leaves_[node];
    const Bounds box = bounds(node);
    std::vector<Place> points(1);
    for (int a = 0; a < axes_; ++a) {  // the first axis runs fastest
      const std::size_t count = points.size();
      for (std::size_t p = count; p < count * side_; ++p) points.push_back(points[p - count]);
      for (std::size_t p = 0; p < points.size(); ++p)
        points[p][a] = node_at(box, a, static_cast<int>(p / count));
    }
    function_.sample(points);
    for (int column = 0; column < samples_.values.cols(); ++column) {
      const double* const values = &samples_.values(0, column);
      double least = infinity, most = -infinity;
      for (std::size_t p = 0; p < points.size(); ++p) {
        if (samples_.inside[p] == 0) continue;
        least = std::min(least, values[p]);
        most = std::max(most, values[p]);
      }
      const double noise = rounding * std::max(std::abs(least), std::abs(most));
      if (!(most - least > noise)) continue;
      double allowed = smooth * (most - least);
      for (const int k : leaf.hits) {
        const Hit& hit = task_.scan.hits[k];
        if (hit.column == column) allowed = std::min(allowed, of_hit * hit.size);
      }
      for (Index a = 0, stride = 1; a < axes_; ++a, stride *= side_) {
        for (Index p = 0; p < std::ssize(points); ++p) {
          if (p / stride % side_ != 0 || !function_.is_inside(p, stride, side_)) continue;
          const Line line{static_cast<int>(a), column, points[p], values + p, stride};
          const double error = tail(line);
          if (std::max(error, std::abs(line[0] - line[side_ / 2])) > noise)
            partition.nodes[node].degrees[a] = smooth_degree;
          if (error > std::max(allowed, noise)) note(leaf, box, line, error);
        }
      }
    }
  }

  /// Stops at the first point that a line through it does not predict.
  void examine_hits(int node) {
    Leaf& leaf = leaves_[node];
    const Bounds box = bounds(node);
    // One that crosses the leaf's face may be of a jump there.
    std::stable_partition(leaf.hits.begin(), leaf.hits.end(), [&](int k) {
      const scan::Run& stencil = task_.scan.hits[k].stencil;
      return box.holds(place_of(stencil.start)) &&
             box.holds(place_of(stencil.at(stencil.count - 1)));
    });
    for (int k = 0; k < std::min<Index>(hits_tried, std::ssize(leaf.hits)); ++k) {
      const Hit& hit = task_.scan.hits[leaf.hits[k]];
      std::vector<Place> points;
      for (Index i = 0; i < hit.stencil.count; ++i) {
        const Place u = place_of(hit.stencil.at(i));
        if (!holds_clearly(box, u)) continue;
        points.push_back(u);
        for (int n = 0; n < axes_ * side_; ++n)
          points.emplace_back(u)[n / side_] = node_at(box, n / side_, n % side_);
      }
      if (!points.empty()) function_.sample(points);
      for (Index p = 0; p < std::ssize(points); p += 1 + axes_ * side_) {
        if (samples_.inside[p] != 0) examine_point(leaf, box, hit, points[p], p);
        if (leaf.errors == Place{}) continue;
        leaf.unseen = points[p];
        return;
      }
    }
  }

  bool holds_clearly(const Bounds& box, const Place& u) const {
    for (int a = 0; a < axes_; ++a) {
      if (u[a] < node_at(box, a, 0) || u[a] > node_at(box, a, side_ - 1)) return false;
    }
    return true;
  }

  /// The samples from `row` on are of the point, and then of its line along each axis.
  void examine_point(Leaf& leaf, const Bounds& box, const Hit& hit, const Place& u, Index row) {
    const double value = samples_.values(row, hit.column);
    const double allowed = std::max(of_hit * hit.size, 10 * rounding * std::abs(value));
    for (int a = 0; a < axes_; ++a) {
      const Index first = row + 1 + Index{a} * side_;
      if (!function_.is_inside(first, 1, side_)) {  // a smaller leaf may be clear of the boundary
        if (box.width(a) > hit.stencil.step[a]) note(leaf, a, hit.size, {hit.column});
        continue;
      }
      const Line line{a, hit.column, u, &samples_.values(first, hit.column), 1};
      const double misfit = std::abs(value - interpolate(line, box, u[a]));
      if (tail(line) > allowed) note(leaf, box, line, tail(line));
      if (misfit <= allowed) continue;
      int next = 1;
      while (node_at(box, a, next) < u[a]) ++next;
      note(leaf, a, misfit, {hit.column, u, node_at(box, a, next), std::abs(line[next] - value)});
    }
  }

  std::optional<double> tick_in(const Bounds& box, int axis) const {
    const Numbers& ticks = task_.ticks[axis];
    const auto first = std::upper_bound(ticks.begin(), ticks.end(), box.lower[axis] + narrowest);
    const auto end = std::lower_bound(first, ticks.end(), box.upper[axis] - narrowest);
    if (first == end) return {};
    return first[(end - first) / 2];
  }

  void refine(int node) {
    const Leaf leaf = leaves_[node];
    const Bounds box = bounds(node);
    const auto worst = std::max_element(leaf.errors.begin(), leaf.errors.end());
    const int axis = static_cast<int>(worst - leaf.errors.begin());
    Axes axes{};
    for (int a = 0; a < axes_; ++a)
      axes[a] = leaf.errors[a] > (leaf.unseen ? 0 : threshold::anisotropy * *worst);
    // A jump of something small is cut only once the leaf is as small, or it would cut far beyond.
    const bool is_local = leaf.unseen && std::count(axes.begin(), axes.end(), true) > 1;
    const bool is_tick = tick_in(box, axis).has_value();
    const double cut = is_local  ? infinity
                       : is_tick ? tick_in(box, axis).value_or(infinity)
                       : leaf.steps[axis].height > 0
                           ? jump_in(leaf.steps[axis], axis, box, function_).value_or(infinity)
                           : infinity;
    const bool is_cut = cut < infinity;
    std::vector<int> fresh{node};
    if (is_cut) {
      breaks.push_back({axis, box, !is_tick});
      breaks.back().extent.lower[axis] = breaks.back().extent.upper[axis] = cut;
      split(fresh, 0, axis, cut);
    }
    for (int a = 0; a < axes_ && !is_cut; ++a) {
      for (std::size_t k = 0, count = fresh.size(); axes[a] && k < count; ++k)
        split(fresh, k, a, tick_in(box, a).value_or(box.at(a, off_centre)));
    }
    for (const int child : fresh) {
      if (is_cut || !leaf.unseen || !bounds(child).holds(*leaf.unseen)) continue;
      leaves_[child].unseen = leaf.unseen;
      for (int a = 0; a < axes_; ++a) leaves_[child].narrowed[a] = leaf.narrowed[a] || axes[a];
    }
    for (const int child : fresh) examine(child);
    for (std::size_t k = 0; k < fresh.size() && axes_ > 1; ++k) balance(bounds(fresh[k]));
  }

  /// Replaces `fresh[k]` by its lower part, and appends the upper.
  void split(std::vector<int>& fresh, std::size_t k, int axis, double position) {
    const int node = fresh[k];
    const std::vector<int> hits = std::exchange(leaves_[node].hits, {});
    for (const int side : {0, 1}) {
      Bounds part = bounds(node);
      (side == 0 ? part.upper : part.lower)[axis] = position;
      const int child = static_cast<int>(partition.nodes.size());
      partition.nodes[node].children[side] = child;
      partition.nodes.push_back({{part}});
      std::vector<int>& own = leaves_.emplace_back().hits;
      for (const int hit : hits) {
        const scan::Run& stencil = task_.scan.hits[hit].stencil;
        Index i = 0;
        while (i < stencil.count && !part.holds(place_of(stencil.at(i)))) ++i;
        if (i < stencil.count) own.push_back(hit);
      }
      side == 0 ? void(fresh[k] = child) : fresh.push_back(child);
    }
  }

  /// A feature may go on across a leaf's face, where only a grid about as fine would see it.
  void balance(const Bounds box) {
    constexpr double ratio = 3;  // of widths across a face
    std::vector<int> near;
    partition.touching(box, [&](int leaf) { near.push_back(leaf); });
    const int first_new = static_cast<int>(partition.nodes.size());
    for (std::size_t k = 0; k < near.size();) {
      const Bounds other = bounds(near[k]);
      const int across = shared_face(box, other, axes_);
      int axis = 0;
      while (axis < axes_ && (axis == across || other.width(axis) <= ratio * box.width(axis)))
        ++axis;
      if (across < 0 || axis == axes_) {
        if (near[k] >= first_new) examine(near[k]);
        ++k;
      } else {
        split(near, k, axis, tick_in(other, axis).value_or(other.at(axis, off_centre)));
      }
    }
  }

  Task task_;
  int axes_, side_;
  Numbers nodes_;  // Chebyshev's extreme points on [0, 1]
  std::vector<Leaf> leaves_;
  std::priority_queue<std::pair<double, int>> queue_;  // errors, and minus their nodes
  SampledFunction function_{axes_, task_.sample};
  const Samples& samples_ = function_.samples;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
