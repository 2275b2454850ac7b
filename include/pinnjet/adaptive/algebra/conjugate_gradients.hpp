// Preconditioned conjugate gradients on normal equations JᵀJ v = load. The caller takes the steps,
// since each has its own reason to stop.
#pragma once

#include <pinnjet/adaptive/algebra/vectors.hpp>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

template <class A>
concept NormalEquations = requires(A& a, Numbers v) {
  { a.precondition(a.transposed(a.apply(v))) } -> std::same_as<Numbers>;
};

template <NormalEquations A>
class ConjugateGradients {
 public:
  ConjugateGradients(A& a, Numbers load)
      : solution(load.size()),
        search(a.precondition(load)),
        energy(dot(load, search)),
        a_(a),
        rest_(std::move(load)) {}

  Numbers solution, search;
  double energy;        // of what is left of the load, in the preconditioner's norm
  double decrease = 0;  // of the sum of squares, so far

  /// Moves to the least sum along `search`, and returns the length, unless that is not finite.
  double advance() {
    image_ = a_.apply(search);
    length_ = energy / dot(image_, image_);
    if (!is_finite(length_)) return length_;
    add_multiple(length_, search.data(), solution.data(), std::ssize(search));
    decrease += length_ * energy;
    return length_;
  }

  /// Finds the next direction.
  void turn() {
    add_multiple(-length_, a_.transposed(image_).data(), rest_.data(), std::ssize(rest_));
    Numbers next = a_.precondition(rest_);
    const double left = dot(rest_, next);
    add_multiple(left / std::exchange(energy, left), search.data(), next.data(), std::ssize(next));
    search.swap(next);
  }

 private:
  A& a_;
  Numbers rest_, image_;
  double length_ = 0;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
