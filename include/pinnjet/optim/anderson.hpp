// Anderson's acceleration of an iteration x ← x − f(x). It mixes the last iterates so that the same
// mixture of their corrections is least. For a linear f that is GMRES.
#pragma once

#include <pinnjet/backend/cpu/vectors.hpp>

#include <algorithm>
#include <deque>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA {

class Anderson {
  using Numbers = std::vector<double>;

 public:
  /// Forgets the iterates, as it must when f or the weights change.
  void restart() {
    steps_.clear();
    last_ = {};
  }

  /// Takes x − f(x), and f(x) times the weights of the norm. Returns the next x.
  Numbers next(Numbers plain, Numbers weighted) {
    constexpr double dependent = 1e-12;  // of a square, that the newer steps leave of it
    const Index size = std::ssize(plain);
    if (!last_.plain.empty()) {
      add_multiple(-1, plain.data(), last_.plain.data(), size);
      add_multiple(-1, weighted.data(), last_.weighted.data(), size);
      if (std::ssize(steps_) == depth) steps_.pop_back();
      Step& step = steps_.emplace_front(std::move(last_));
      for (const Step& other : steps_) step.products.push_back(dot(step.weighted, other.weighted));
    }
    last_ = {plain, std::move(weighted)};
    const Index count = std::ssize(steps_);
    const Dense gram(depth, depth);
    Numbers parts(depth), least(depth), inverses(depth);
    for (Index i = 0; i < count; ++i) {
      std::copy_n(steps_[i].products.begin(), count - i, gram[i] + i);
      least[i] = dependent * gram[i][i];
      parts[i] = dot(steps_[i].weighted, last_.weighted);
    }
    eliminate(gram, depth, least.data(), inverses.data(), {});
    substitute_forward(gram, depth, inverses.data(), parts.data());
    substitute_back(gram, depth, inverses.data(), parts.data());
    for (Index i = 0; i < count; ++i)
      add_multiple(-parts[i], steps_[i].plain.data(), plain.data(), size);
    return plain;
  }

 private:
  static constexpr Index depth = grain;

  struct Step {
    Numbers plain, weighted;
    Numbers products{};  // with itself and the older ones
  };

  std::deque<Step> steps_;  // the newest first
  Step last_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA
