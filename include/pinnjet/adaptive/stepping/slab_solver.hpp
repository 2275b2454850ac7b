// The stages of one slab, by an accelerated iteration on a factor that is renewed only when it must
// be.
#pragma once

#include <pinnjet/adaptive/algebra/vectors.hpp>
#include <pinnjet/adaptive/stepping/remeshing.hpp>
#include <pinnjet/optim/anderson.hpp>

#include <algorithm>
#include <functional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// Of each output, over some rows of a vector.
struct Sizes {
  Numbers whole;    // root mean squares over the domain
  Numbers largest;  // the same over the element where that is largest

  Sizes(const StageSystem& system, const double* x, const Numbers& weights)
      : whole(system.mesh.formulation.structure.outputs), largest(whole) {
    const Layout& layout = system.mesh.layout;
    const Index n = std::ssize(whole);
    for (int k = 0; k < layout.blocks(); ++k) {
      for (Index j = 0; j < n; ++j) {
        double sum = 0;
        for (Index r = 0; r < std::ssize(weights); ++r) {
          const double* const own = x + r * layout.size() + layout.starts[k];
          double squares = n == 1 ? dot(own, own, layout.size(k)) : 0;
          for (Index m = j; n > 1 && m < layout.size(k); m += n) squares += own[m] * own[m];
          sum += weights[r] * squares;
        }
        whole[j] += sum * system.mesh.elements[k].volume / system.volume;
        largest[j] = std::max(largest[j], sum);
      }
    }
    for (Numbers* all : {&whole, &largest}) {
      for (double& size : *all) size = std::sqrt(size);
    }
  }
};

class SlabSolver {
 public:
  /// `units_for` gives the size that an error of each of the user's outputs counts against.
  SlabSolver(const Evolution& evolution, StageSystem& system, const Radau& radau,
             const std::vector<int>& floating, std::function<Numbers(const Numbers& x)> units_for)
      : evolution_(evolution),
        system_(system),
        radau_(radau),
        floating_(floating),
        units_for_(std::move(units_for)),
        n_(evolution.space.outputs),
        size_(system.mesh.layout.size()),
        is_linear_(evolution.is_linear()) {}

  Numbers units;
  double shortfall = 0;  // of the last iteration, in the units
  Numbers lost;          // for each floating output, the constant that no iteration removes
  int iterations = 0;    // in all

  /// Readies the factor for a slab. `x` is its first guess, and `growth` that of the next slabs.
  void prepare(const Numbers& x, double from, double to, double growth) {
    constexpr double furthest = 2.3;  // between the factor's σ and the best

    from_ = from;
    to_ = to;
    is_fresh_ = false;
    if (!system_.is_linearised() || (!is_linear_ && excess_ >= of_factor)) linearise(x);
    const double best = radau_.rate() / (to - from), ratio = system_.rate / best;
    if (ratio > furthest || ratio < 1 / furthest)
      system_.factor(best / std::clamp(growth, 1.0, std::sqrt(furthest)), floating_);
  }

  /// Whether the residual, less any `offset`, has become so small that the stages are within
  /// `enough`. An iteration that stalls within `bearable` will do too. One that diverges is tried
  /// again from the start's values.
  bool solve(Numbers& x, const Numbers& start, double enough, double bearable,
             const Numbers& offset = {}) {
    constexpr int most_jacobians = 3;
    bool has_diverged = false;
    for (int jacobians = is_fresh_ ? 1 : 0;; ++jacobians) {
      const int before = iterations;
      const Ending ending = iterate(x, start, enough, offset);
      if (ending == converged ||
          (ending == slow && (is_fresh_ || is_linear_) && shortfall < bearable)) {
        if (is_fresh_ && offset.empty()) usual_ = std::min(iterations - before, usual_ + 2);
        excess_ += offset.empty() ? std::max(iterations - before - usual_, 0) : 0;
        return true;
      }
      excess_ = of_factor;
      if (is_linear_ || jacobians == most_jacobians ||
          (ending == diverged && std::exchange(has_diverged, true)))
        return false;
      if (ending == diverged) x = held(start);
      const LocatedTerm* const culprit = system_.not_finite;
      linearise(x);
      if (system_.not_finite != nullptr) return excess_ = of_factor, false;
      system_.not_finite = culprit;
      system_.factor(radau_.rate() / (to_ - from_), floating_);
    }
  }

  /// Stages that keep the values of a start.
  Numbers held(const Numbers& start) const {
    Numbers x;
    for (Index r = 0; r < Index{evolution_.order} * radau_.stages; ++r)
      x.insert(x.end(), start.begin() + r / radau_.stages * size_,
               start.begin() + (r / radau_.stages + 1) * size_);
    return x;
  }

  /// Takes the mean of the floating outputs out of each row, and returns the largest.
  Numbers remove_means(Numbers& x) const {
    const ElementMesh& mesh = system_.mesh;
    Numbers largest(floating_.size());
    const auto constant = [&](int k) {
      return mesh.elements[k].is_cut ? 1 / mesh.elements[k].transform[0][0] : 1;
    };
    for (Index row = 0; row < std::ssize(x); row += size_) {
      for (std::size_t c = 0; c < floating_.size(); ++c) {
        double* const own = &x[row + floating_[c]];
        double mean = 0;
        for (int k = 0; k < mesh.layout.blocks(); ++k)
          mean += own[mesh.layout.starts[k]] * mesh.elements[k].volume / system_.volume;
        for (int k = 0; k < mesh.layout.blocks(); ++k)
          own[mesh.layout.starts[k]] -= mean * constant(k);
        largest[c] = std::max(largest[c], std::abs(mean));
      }
    }
    return largest;
  }

  /// Makes a start meet the constraints. A multiplier would otherwise have to do that at once, with
  /// a spike as high as the slab is short. It leaves the system to `begin` again.
  void constrain(Numbers& start) {
    constexpr double instant = 1e-9;  // of the slab
    const ElementMesh& mesh = system_.mesh;
    const auto role = [&](int k, Index m) {
      return mesh.formulation.materials[mesh.elements[k].material]
          .sources[(m - mesh.layout.starts[k]) % n_];
    };
    system_.begin(from_, from_ + instant * (to_ - from_));
    Numbers load = system_.residual(held(start), start);
    load.resize(size_);
    system_.share([&](int /*worker*/, int k, Index first, Index size) {
      for (Index m = first; m < first + size; ++m) load[m] = role(k, m).is_multiplier ? load[m] : 0;
    });
    const Numbers change = system_.solve_in_space(std::move(load));
    system_.share([&](int /*worker*/, int k, Index first, Index size) {
      for (Index m = first; m < first + size; ++m)
        start[m] -= role(k, m).in_time > 0 ? change[m] : 0;
    });
  }

 private:
  enum Ending { converged, slow, diverged };

  static constexpr int of_factor = 4;  // about the iterations that a new Jacobian costs

  void linearise(const Numbers& x) {
    const int middle = radau_.stages / 2;
    system_.linearise({x.begin() + middle * size_, x.begin() + (middle + 1) * size_},
                      from_ + radau_.nodes[middle] * (to_ - from_));
    is_fresh_ = true;
    excess_ = 0;
  }

  /// Returns whether the weights have changed.
  bool weigh(const Numbers& x) {
    constexpr double alike = 2;
    const Numbers next = units_for_(x);
    const auto is_alike = [](double a, double b) { return a < alike * b && b < alike * a; };
    if (!units.empty() && std::equal(units.begin(), units.end(), next.begin(), is_alike))
      return false;
    units = next;
    weights_.resize(size_);
    system_.share([&](int /*worker*/, int k, Index first, Index size) {
      const double own = std::sqrt(importance_of(system_.shares[k]) / radau_.stages);
      for (Index m = 0; m < size; ++m)
        weights_[first + m] = m % n_ < evolution_.outputs ? own / units[m % n_] : 0;
    });
    return true;
  }

  Ending iterate(Numbers& x, const Numbers& start, double enough, const Numbers& offset) {
    constexpr int most = 40, settling = 3,
                  patience =
                      5;  // iterations: in all, that may change the units, and without a gain
    constexpr double fastest = 0.25, runaway = 100, rounding = 1e-9;
    Anderson anderson;
    double best = infinity, last = infinity;
    for (int count = 0, idle = 0; count < most; ++count) {
      ++iterations;
      Numbers f = system_.residual(x, start);
      if (system_.not_finite != nullptr) return diverged;
      add_multiple(-1, offset.data(), f.data(), std::ssize(offset));
      f = system_.correction(std::move(f));
      lost = remove_means(f);
      add_multiple(-1, f.data(), x.data(), std::ssize(x));
      if (count < settling && offset.empty() && weigh(x)) {
        anderson.restart();
        best = last = infinity;
      }
      for (Index row = 0; row < std::ssize(f); row += size_) {
        const double of_row = row < radau_.stages * size_ ? 1 : 1 / std::abs(system_.rate);
        for (Index m = 0; m < size_; ++m) f[row + m] *= of_row * weights_[m];
      }
      const double size = std::sqrt(dot(f, f));
      if (!is_finite(size) || size > runaway * std::max(best, enough)) return diverged;
      shortfall = size * (last < infinity ? std::clamp(size / last, fastest, 1.0) : 1);
      last = size;
      x = anderson.next(std::move(x), std::move(f));
      if (shortfall <= enough) return converged;
      if (!is_linear_ && !is_fresh_ && offset.empty() && count > usual_ + 2 * of_factor && size < 1)
        return slow;
      idle = size < threshold::gain * best ? 0 : idle + 1;
      best = idle == 0 ? size : best;
      if (idle >= (size < rounding ? 2 : is_linear_ ? 2 * patience : patience))
        return size < rounding ? converged : size < 1 ? slow : diverged;
    }
    return slow;
  }

  const Evolution& evolution_;
  StageSystem& system_;
  const Radau& radau_;
  const std::vector<int>& floating_;
  std::function<Numbers(const Numbers&)> units_for_;
  int n_;
  Index size_;
  bool is_linear_;
  double from_ = 0, to_ = 0;
  bool is_fresh_ = false;       // the Jacobian is this slab's
  int usual_ = 6, excess_ = 0;  // the iterations on a fresh one, and those beyond that since
  Numbers weights_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
