// The symmetric interior penalty method, with Nitsche's conditions on the walls.
//
// For a law ∇·F = s and a test function v on one element, the residual is
//
//   −∫ F·∇v − ∫ s v + ∮ F̂ v − ∮ ω (A n [u])·∇v,   F̂ = ω F·n + ω′ F′·n + σ [u],
//
// where A = −∂F/∂∇u, a prime marks the neighbour, and [u] = u − u′. The weights ω favour the softer
// side, so that neither a contrast of materials nor a sliver needs a large penalty σ. That also
// holds what makes a drift upwind. A strong form R is tested as it is written: ∫ R v − ∮ F·n v
// replaces the first two terms, with F = −A ∇u from its slopes in the second derivatives.
//
// In a march, first derivatives may couple the outputs, as in a flow or in acoustics. Those take
// the mean of both sides, and a penalty on the jumps as in Rusanov's flux.
#pragma once

#include <pinnjet/adaptive/galerkin/wall_rows.hpp>

#include <algorithm>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// The mean sizes of an equation's slopes in its own output.
struct Stiffness {
  double reaction = 0;
  Place drift{}, diffusion{};
  double least = infinity, most = 0;  // of the diffusion along the first axis, where the data jump
};

/// Makes the integrands of one element, a batch of points at a time.
class WeakForm {
 public:
  LocalState own, other;
  Integrand integrand;
  WallRows wall;
  const LocatedTerm* not_finite = nullptr;
  double rate = 0;  // for the conditions, as in `TermSlopes`

  void take_volume(Index first, Stiffness* stiffness) {
    const Element& element = *own.element;
    own.move(element.rule, first);
    begin(own.take(element.tables, false));
    const auto mean = [&](std::pair<double, const double*> entry) {
      double sum = 0;
      for (Index p = 0; entry.second != nullptr && p < own.modes.count; ++p)
        sum += own.modes.weights[p] * std::abs(entry.second[p]);
      return sum / element.volume;
    };
    for (int i = 0; i < own.n; ++i) {
      const int last = own.is_law(i) ? own.d : 0;
      for (int a = 0; a <= last; ++a)
        add_row(i, a == last ? 0 : 1 + a, 0, own.is_law(i) ? -1 : own.material->sources[i].sign,
                own, a, ones_.data());
      if (stiffness == nullptr) continue;
      stiffness[i].reaction += mean({1, own.slope(i, last, i, 0)});
      const double* const diffusion = own.diffusion(i, 0, i, 0).second;
      for (Index p = 0; element.has_jump && diffusion != nullptr && p < own.modes.count; ++p) {
        stiffness[i].least = std::min(stiffness[i].least, std::abs(diffusion[p]));
        stiffness[i].most = std::max(stiffness[i].most, std::abs(diffusion[p]));
      }
      for (int a = 0; a < own.d; ++a) {
        stiffness[i].drift[a] += mean(own.drift(i, a, i));
        stiffness[i].diffusion[a] += mean(own.diffusion(i, a, i, a));
      }
    }
  }

  /// For a wall, or else after `other` has entered the element on the face's other side.
  void take_face(const Formulation& formulation, const Face& face, int side, Index first) {
    const bool is_wall = face.elements[1] < 0;
    // With coefficients at the mean of both sides, a front can enter where nothing diffuses yet.
    const bool at_mean = !is_wall && formulation.structure.is_instant;
    own.move(face.rule_of(side), first);
    if (!is_wall) other.move(face.rule_of(1 - side), first);
    begin(own.take(face.tables[side], true, at_mean ? &other : nullptr));
    normals_.take(face.rule, first, own.modes.count, side == 0 ? 1 : -1);
    near_.take(own, normals_);
    conditions_.resize(face.conditions.size());
    for (std::size_t k = 0; k < conditions_.size(); ++k) {
      const LocatedTerm& term = *face.conditions[k].term;
      const auto jets = [&](int j, int t) { return own.jet(j, t); };
      conditions_[k].rate = rate;
      if (!conditions_[k].take(term, face.condition_tables[k], first, own.modes.count, own.n, jets))
        not_finite = &term;
    }
    if (is_wall) {
      if (not_finite != nullptr) return;
      wall.take(face, first, own, normals_, near_, conditions_);
      for (int i = 0; i < own.n; ++i) add_wall(i, face.is_pin);
      return;
    }
    if (at_mean && !formulation.structure.has_laws()) {
      far_.take_penalty(other, normals_);
    } else {
      if (const LocatedTerm* term =
              other.take(face.tables[1 - side], true, at_mean ? &own : nullptr))
        not_finite = term;
      far_.take(other, normals_);
    }
    for (int i = 0; i < own.n; ++i) add_interior(i, face);
  }

 private:
  void begin(const LocatedTerm* faulty) {
    if (faulty != nullptr) not_finite = faulty;
    integrand.reset(own.n);
    count_ = own.modes.padded;
  }

  /// Adds factor · weights · (row `a` of equation i on one side) to a row of the integrand.
  void add_row(int i, int s, int side, double factor, const LocalState& state, int a,
               const double* weights) {
    integrand.values.add(Integrand::row(i, s), factor, state.row(i, a), weights, count_);
    for (int k = 0; k < own.n * all_partials && integrand.has_slopes; ++k) {
      const int j = k / all_partials, t = k % all_partials;
      integrand.slopes.add(integrand.entry(i, s, side, j, t), factor, state.slope(i, a, j, t),
                           weights, count_);
    }
  }

  /// The same for the jump of partial t of output j, times two arrays.
  void add_jump(int i, int s, int j, int t, double factor, const double* a, const double* b) {
    if (a == nullptr) return;
    BatchValues jump{};
    const double *near = own.jet(j, t), *far = other.jet(j, t);
    for (Index p = 0; p < count_; ++p) jump[p] = b[p] * (near[p] - far[p]);
    integrand.values.add(Integrand::row(i, s), factor, a, jump.data(), count_);
    for (int side = 0; side < 2 && integrand.has_slopes; ++side)
      integrand.slopes.add(integrand.entry(i, s, side, j, t), side == 0 ? factor : -factor, a, b,
                           count_);
  }

  /// Of equation i across a face: that of its own output, or else of the others.
  double diffusion(const NormalParts& parts, int i, Index p) const {
    double sum = std::abs(parts.across(i, i, p));
    for (int j = 0; j < own.n && parts.across(i, i) == nullptr; ++j)
      sum += std::abs(parts.across(i, j, p));
    return sum;
  }

  /// A strong form says that the gradient is continuous, whatever its coefficients do. So each side
  /// takes its own for both.
  void add_interior(int i, const Face& face) {
    const bool is_law = own.is_law(i);
    const NormalParts& beyond = is_law ? far_ : near_;
    BatchValues weights{}, others{}, near_penalty{}, far_penalty{}, upwind{};
    for (Index p = 0; p < own.modes.count; ++p) {
      const double a = near_.penalty[p] * (is_law ? diffusion(near_, i, p) : 1),
                   b = far_.penalty[p] * (is_law ? diffusion(far_, i, p) : 1);
      const double dissipation =
          (normals_.dissipation(*own.element, i, p) + normals_.dissipation(*other.element, i, p)) /
          2;
      // A law that only carries its own output takes the flux from upwind.
      const bool is_carried = a + b == 0 && dissipation == 0;
      weights[p] = a + b > 0                                  ? b / (a + b)
                   : !is_carried                              ? 0.5
                   : near_.speed(i, p) + far_.speed(i, p) > 0 ? 1
                                                              : 0;
      others[p] = a + b > 0 ? a / (a + b) : 1 - weights[p];
      near_penalty[p] = weights[p] * weights[p] * near_.penalty[p];
      far_penalty[p] = others[p] * others[p] * far_.penalty[p];
      const double inflow = std::max(-near_.speed(i, p), 0.0);
      upwind[p] = dissipation / 2 + (!is_law      ? inflow
                                     : is_carried ? 0
                                                  : others[p] * std::max(far_.speed(i, p), 0.0) +
                                                        weights[p] * inflow);
    }
    add_jump(i, 0, i, 0, 1, upwind.data(), ones_.data());
    for (int j = 0; j < own.n; ++j) {
      if (!is_law && j != i && near_.across(i, j) == nullptr)
        add_jump(i, 0, j, 0, -0.5, near_.speeds(i, j), ones_.data());
      add_jump(i, 0, j, 0, 1, near_.across(i, j), near_penalty.data());
      add_jump(i, 0, j, 0, 1, beyond.across(i, j), far_penalty.data());
      for (int a = 0; a < own.d; ++a) {
        add_jump(i, 1 + a, j, 0, -1, near_.column(i, a, j), weights.data());
        if (!is_law) add_jump(i, 0, j, 1 + a, 1, near_.row(i, j, a), others.data());
      }
    }
    for (int a = 0; a < own.d && is_law; ++a) {
      for (int side = 0; side < 2 && normals_[a] != nullptr; ++side) {
        BatchValues along{};
        add_products(normals_[a], (side == 0 ? weights : others).data(), along.data(), count_);
        add_row(i, 0, side, 1, side == 0 ? own : other, a, along.data());
      }
    }
    // A flux condition within the domain takes its flux from both sides together.
    for (std::size_t k = 0; k < conditions_.size(); ++k) {
      const LocatedTerm& term = *face.conditions[k].term;
      for (int e = 0; e < term.count; ++e) {
        if (term.outputs[e] != i) continue;
        integrand.values.add(Integrand::row(i, 0), 1, conditions_[k].values(e), others.data(),
                             count_);
        for (int c = 0; c < own.n * first_partials && integrand.has_slopes; ++c) {
          const int j = c / first_partials, t = c % first_partials;
          if (conditions_[k].has_slopes(e, j, t))
            integrand.slopes.add(integrand.entry(i, 0, 0, j, t), 1, conditions_[k].slopes(e, j, t),
                                 others.data(), count_);
        }
      }
    }
  }

  /// Adds factor · weights · (output k of the wall's gaps or excesses).
  void add_misfit(int i, int s, const SparseArrays& misfits, int k, double factor,
                  const double* weights) {
    integrand.values.add(Integrand::row(i, s), factor, misfits[wall.entry(k)], weights, count_);
    for (int c = 0; c < own.n * first_partials && integrand.has_slopes; ++c) {
      const int j = c / first_partials, t = c % first_partials;
      integrand.slopes.add(integrand.entry(i, s, 0, j, t), factor, misfits[wall.entry(k, j, t)],
                           weights, count_);
    }
  }

  /// F̂ is the element's own flux, less its excess, with a penalty on the gap.
  void add_wall(int i, bool is_pin) {
    for (int j = 0; j < own.n; ++j) {
      BatchValues penalty{};
      for (Index p = 0; p < own.modes.count; ++p)
        penalty[p] =
            near_.penalty[p] * near_.across(i, j, p) +
            (i == j ? std::max(-near_.speed(i, p), 0.0) + normals_.dissipation(*own.element, i, p)
             : near_.speeds(i, j) != nullptr && near_.across(i, j) == nullptr
                 ? -near_.speeds(i, j)[p]
                 : 0);
      add_misfit(i, 0, wall.gaps, j, 1, penalty.data());
      for (int a = 0; a < own.d && !is_pin; ++a)
        add_misfit(i, 1 + a, wall.gaps, j, -1, near_.column(i, a, j));
    }
    if (is_pin) return;
    add_misfit(i, 0, wall.excesses, i, -1, ones_.data());
    for (int a = 0; a < own.d && own.is_law(i); ++a) add_row(i, 0, 0, 1, own, a, normals_[a]);
  }

  const Numbers ones_ = Numbers(ModeTables::batch, 1);
  Index count_ = 0;
  Normals normals_;
  NormalParts near_, far_;
  std::vector<TermSlopes> conditions_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
