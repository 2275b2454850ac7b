// A hierarchy of bounding boxes, for finding the few items among millions that a query concerns.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

namespace pinnjet::detail::geo {

/// Halves the items along their longest axis, down to leaves of a few. Node k has the children
/// 2k + 1 and 2k + 2.
class BoxTree {
 public:
  /// For each item, `bounds` holds its lower corner and then its upper one.
  BoxTree(int dimension, const std::vector<double>& bounds)
      : d_(static_cast<std::size_t>(dimension)),
        order_(bounds.size() / (2 * d_)),
        axes_(2 * std::bit_ceil(order_.size() / leaf_size + 1)),
        boxes_(axes_.size() * 2 * d_) {
    std::iota(order_.begin(), order_.end(), 0);
    std::vector<std::pair<double, int>> keys(order_.size());
    build(bounds, keys, 0, 0, order_.size());
  }

  /// The items, with neighbours in space mostly close together. Every standard library gives the
  /// same order.
  const std::vector<int>& order() const { return order_; }

  /// The corners of the box around all items.
  const double* lower() const { return boxes_.data(); }
  const double* upper() const { return boxes_.data() + d_; }

  /// Calls `visit(item)` within the boxes for which `wanted(lower, upper)`, starting at `near`.
  template <class Wanted, class Visit>
  void search(const double* near, const Wanted& wanted, const Visit& visit) const {
    descend(near, wanted, visit, 0, 0, order_.size());
  }

 private:
  static constexpr std::size_t leaf_size = 8;

  void build(const std::vector<double>& bounds, std::vector<std::pair<double, int>>& keys,
             std::size_t node, std::size_t begin, std::size_t end) {
    double* box = &boxes_[node * 2 * d_];
    std::fill_n(box, d_, std::numeric_limits<double>::max());
    std::fill_n(box + d_, d_, std::numeric_limits<double>::lowest());
    std::vector<double> middles(box, box + 2 * d_);  // bounds of twice the items' centres
    for (std::size_t i = begin; i < end; ++i) {
      const double* item = &bounds[order_[i] * 2 * d_];
      for (std::size_t j = 0; j < d_; ++j) {
        box[j] = std::min(box[j], item[j]);
        box[d_ + j] = std::max(box[d_ + j], item[d_ + j]);
        middles[j] = std::min(middles[j], item[j] + item[d_ + j]);
        middles[d_ + j] = std::max(middles[d_ + j], item[j] + item[d_ + j]);
      }
    }
    if (end - begin <= leaf_size) return std::sort(order_.data() + begin, order_.data() + end);
    std::size_t& axis = axes_[node];
    for (std::size_t j = 1; j < d_; ++j) {
      if (middles[d_ + j] - middles[j] > middles[d_ + axis] - middles[axis]) axis = j;
    }
    for (std::size_t i = begin; i < end; ++i) {
      const double* item = &bounds[order_[i] * 2 * d_];
      keys[i] = {item[axis] + item[d_ + axis], order_[i]};
    }
    const std::size_t middle = (begin + end) / 2;
    std::nth_element(keys.data() + begin, keys.data() + middle, keys.data() + end);
    for (std::size_t i = begin; i < end; ++i) order_[i] = keys[i].second;
    build(bounds, keys, 2 * node + 1, begin, middle);
    build(bounds, keys, 2 * node + 2, middle, end);
  }

  template <class Wanted, class Visit>
  void descend(const double* near, const Wanted& wanted, const Visit& visit, std::size_t node,
               std::size_t begin, std::size_t end) const {
    const double* box = &boxes_[node * 2 * d_];
    if (!wanted(box, box + d_)) return;
    if (end - begin <= leaf_size) {
      for (std::size_t i = begin; i < end; ++i) visit(order_[i]);
      return;
    }
    const std::size_t ends[] = {begin, (begin + end) / 2, end}, axis = axes_[node];
    const std::size_t first = near[axis] > boxes_[(2 * node + 1) * 2 * d_ + d_ + axis];
    for (const std::size_t k : {first, 1 - first}) {
      descend(near, wanted, visit, 2 * node + 1 + k, ends[k], ends[k + 1]);
    }
  }

  std::size_t d_;
  std::vector<int> order_;
  std::vector<std::size_t> axes_;
  std::vector<double> boxes_;
};

}  // namespace pinnjet::detail::geo
