// What the two trainers of this module share: the update rule, and keeping the biases in order.
#pragma once

#include <pinnjet/shallow/quadrature.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <numeric>
#include <vector>

namespace pinnjet::shallow::detail {

/// Kingma and Ba's Adam with the usual constants, in the precision of the parameters.
template <std::floating_point Real>
class AdamRule {
 public:
  using Column = Eigen::Matrix<Real, Eigen::Dynamic, 1>;

  void step(Column& parameters, const Column& gradient, double rate) {
    if (++steps_ == 1) mean_ = square_ = Column::Zero(parameters.size());
    mean_ += Real(1 - 0.9) * (gradient - mean_);
    square_ += Real(1 - 0.999) * (gradient.cwiseAbs2() - square_);
    const auto size = static_cast<Real>(rate / (1 - std::pow(0.9, steps_)));
    const auto correction = static_cast<Real>(1 / (1 - std::pow(0.999, steps_)));
    parameters.array() -=
        size * mean_.array() / ((correction * square_.array()).sqrt() + Real(1e-8));
  }

 private:
  Column mean_;
  Column square_;
  Index steps_ = 0;
};

/// Makes `order` list 0 … count − 1 by ascending key. A step moves few biases past each other, so
/// insertion from the last order takes O(count); when it does not, a full sort takes over.
template <std::floating_point Real>
void update_order(std::vector<Index>& order, const Real* keys, Index count) {
  if (order.empty()) {
    order.resize(count);
    std::iota(order.begin(), order.end(), 0);
  }
  Index moves_left = 16 * count;
  for (Index i = 1; i < count && moves_left > 0; ++i) {
    const Index moving = order[i];
    Index place = i;
    for (; place > 0 && keys[order[place - 1]] > keys[moving]; --place) {
      order[place] = order[place - 1];
    }
    order[place] = moving;
    moves_left -= i - place;
  }
  if (moves_left <= 0) {
    std::stable_sort(order.begin(), order.end(),
                     [=](Index a, Index b) { return keys[a] < keys[b]; });
  }
}

}  // namespace pinnjet::shallow::detail
