// Equations that mean nothing below zero, such as a diffusion that goes as a power of the solution.
//
// Polynomials undershoot at the foot of a front, and the diffusion would be negative or not finite
// there. So a law or a condition R is continued below zero by its reflection, 2 R(0) − R(−u), which
// leaves whatever is linear as it is. That would make a strong form's |∇u|² jump, so a strong form
// reads a value of zero instead. The undershoot counts as an error.
#pragma once

#include <pinnjet/adaptive/galerkin/formulation.hpp>

#include <algorithm>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// Whether an equation is sound for a solution a little above zero, and not for one below.
PINNJET_COLD inline bool needs_positive(const LocatedTerm& term, RoughSolution state, int output) {
  constexpr double little = 0.1;
  std::array<TermSlopes, 2> sides;
  for (const int side : {0, 1}) {
    state.levels[output] = (side == 0 ? little : -little) * state.sizes[output];
    sides[side] = slopes_near(state, term, term.last_probes(1)[0]);
  }
  for (int row = 0; row < term.count; ++row) {
    const auto diffusion = [&](int side) {
      return *sides[side].slopes(row, output, term.is_law() ? 1 : second_partial(0, 0));
    };
    if (is_finite(*sides[0].values(row)) && !is_finite(*sides[1].values(row))) return true;
    const bool is_own = term.is_law() ? row % (term.count / term.slots) == 0 &&
                                            term.outputs[row / (term.count / term.slots)] == output
                                      : *sides[0].slopes(row, output, rate_partial) != 0;
    if (is_own && diffusion(0) * diffusion(1) < 0) return true;
  }
  return false;
}

class Reflection {
 public:
  Reflection(const LocatedTerm& term, const std::vector<int>& outputs)
      : is_strong_(term.is_equation() && !term.is_law()),
        call_(term.call),
        evaluate_(term.evaluate),
        count_(term.count),
        inputs_(term.inputs()),
        seeds_(term.seeds()),
        components_(static_cast<int>(term.components.size())) {
    for (int slot = 0; slot < term.slots; ++slot) {
      if (std::count(outputs.begin(), outputs.end(), term.outputs[slot]) > 0)
        slots_.push_back(slot);
    }
  }

  /// With the slopes, if the batch has room for them.
  Reads operator()(const Batch& batch) const {
    const Index points = batch.table.points;
    const auto plain = [&](const Batch& own) {
      return own.slopes != nullptr ? call_(own), Reads{} : evaluate_(own);
    };

    const auto has_any = [&](int slot) {
      const double* const values = batch.inputs + slot * components_ * points;
      return *std::min_element(values, values + points) < 0;
    };
    if (std::none_of(slots_.begin(), slots_.end(), has_any)) return plain(batch);
    thread_local Numbers mirrored, zeroed, at_zero, slopes;
    thread_local std::vector<char> is_moved;
    mirrored.assign(batch.inputs, batch.inputs + inputs_ * points);
    zeroed = mirrored;
    is_moved.assign(points, 0);
    for (const int slot : slots_) {
      const Index first = Index{slot} * components_ * points;
      for (Index p = 0; p < points; ++p) {
        if (batch.inputs[first + p] >= 0) continue;
        is_moved[p] = 1;
        for (Index k = first + p; k < first + (is_strong_ ? 1 : components_) * points; k += points)
          std::tie(mirrored[k], zeroed[k]) = std::pair(-mirrored[k], 0);
      }
    }
    if (is_strong_)
      return plain({batch.table, batch.rows, zeroed.data(), batch.unknowns, batch.residuals,
                    batch.slopes, batch.record});
    at_zero.resize(count_ * points);
    slopes.resize(batch.slopes != nullptr ? count_ * points * seeds_ : 0);
    plain({batch.table, batch.rows, zeroed.data(), batch.unknowns, at_zero.data(),
           slopes.empty() ? nullptr : slopes.data(), batch.record});
    const Reads reads = plain({batch.table, batch.rows, mirrored.data(), batch.unknowns,
                               batch.residuals, batch.slopes, batch.record});
    const auto reflect = [&](const double* centre, double* own, const double* unless_below) {
      for (Index p = 0; p < points; ++p) {
        if (is_moved[p] != 0 && (unless_below == nullptr || unless_below[p] >= 0))
          own[p] = 2 * centre[p] - own[p];
      }
    };
    for (Index e = 0; e < count_; ++e)
      reflect(&at_zero[e * points], batch.residuals + e * points, nullptr);
    for (Index k = 0; k < Index{count_} * seeds_ && !slopes.empty();
         ++k) {  // a mirrored input's slope stays
      const Index slot = k % seeds_ < inputs_ ? k % seeds_ / components_ : -1;
      const bool is_mirrored = std::count(slots_.begin(), slots_.end(), slot) > 0;
      reflect(&slopes[k * points], batch.slopes + k * points,
              is_mirrored ? batch.inputs + slot * components_ * points : nullptr);
    }
    return reads;
  }

 private:
  bool is_strong_;
  std::function<void(const Batch&)> call_;
  std::function<Reads(const Batch&)> evaluate_;
  int count_, inputs_, seeds_, components_;
  std::vector<int> slots_;
};

/// Continues all terms below zero, in the outputs that need it. Returns those.
PINNJET_COLD inline std::vector<int> reflect_at_zero(Structure& space, const RoughSolution& state) {
  std::vector<int> outputs;
  for (int j = 0; j < space.outputs; ++j) {
    const auto needs = [&](const LocatedTerm& term) {
      return term.is_equation() && term.reads(j) && needs_positive(term, state, j);
    };
    if (state.levels[j] >= 0 && std::any_of(space.terms.begin(), space.terms.end(), needs))
      outputs.push_back(j);
  }
  for (LocatedTerm& term : space.terms) {
    if (outputs.empty() || term.is_on_given_points()) continue;
    const Reflection reflection(term, outputs);
    term.call = reflection;
    term.evaluate = [reflection](Batch batch) { return batch.slopes = nullptr, reflection(batch); };
  }
  return outputs;
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
