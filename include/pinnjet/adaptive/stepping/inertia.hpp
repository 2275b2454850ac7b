// An element's mass matrices, and what its mean coefficients say of the speeds and rates in it.
#pragma once

#include <pinnjet/adaptive/galerkin/point_forms.hpp>

#include <algorithm>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// The slopes of an element's residual in one derivative in time.
struct Mass {
  Numbers uniform;  // for each equation and output: a multiple of the identity, as the modes are
                    // orthonormal
  Dense rest{};     // transposed; it may be empty

  /// y += factor · M x, for an element's part of several vectors.
  void add_product(double factor, int n, Index size, const double* x, double* y,
                   const Several& several) const {
    for (Index r = 0; r < several.count; ++r) {
      for (int k = 0; k < n * n; ++k) {
        const double own = factor * uniform[k];
        const double* const from = x + r * several.from + k % n;
        double* const to = y + r * several.to + k / n;
        for (Index m = 0; own != 0 && m < size; m += n) to[m] += own * from[m];
      }
    }
    if (rest.rows() > 0) add_applied(true, factor, rest.part(0, 0, size, size), x, y, several);
  }

  void add_transposed(double factor, int n, const Dense& block) const {
    for (Index m = 0; m < block.rows(); m += n) {
      for (int k = 0; k < n * n; ++k) block[m + k % n][m + k / n] += factor * uniform[k];
    }
    for (Index r = 0; r < rest.rows(); ++r) add_multiple(factor, rest[r], block[r], rest.columns());
  }
};

class Inertia {
 public:
  Inertia() = default;

  /// Of the element that `state` has entered.
  explicit Inertia(LocalState& state)
      : n_(state.n), d_(state.d), means_(Index{n_} * n_), sources_(&state.material->sources) {
    const Element& element = *state.element;
    std::vector<Numbers> densities(Index{2} * n_ * n_);
    for (Index first = 0; first < element.rule.size(); first += ModeTables::batch) {
      state.move(element.rule, first);
      state.take(element.tables, false);
      for (int k = 0; k < n_ * n_; ++k) {
        for (const int order : {1, 2})
          add_densities(state, k / n_, k % n_, order, first, densities[(order - 1) * n_ * n_ + k]);
        add_means(state, k / n_, k % n_);
      }
    }
    for (Mass& mass : masses) mass.uniform.resize(means_.size());
    for (int k = 0; k < 2 * n_ * n_; ++k) {
      if (!densities[k].empty())
        add_mass(masses[k / n_ / n_], k % (n_ * n_), densities[k], element, state.modes);
    }
  }

  std::array<Mass, 2> masses;  // for the first derivative, and for the second

  double mass(int i) const {
    return std::abs(at(i, i).masses[std::max((*sources_)[i].in_time - 1, 0)]);
  }
  double diffusion(int i, int axis) const { return std::abs(at(i, i).diffusion[axis]); }

  /// The fastest rate at which the reactions of one or two outputs make a disturbance grow.
  double growth() const {
    double most = 0;
    for (int k = 0; k < n_ * n_; ++k) {
      const int i = k / n_, j = k % n_, order = (*sources_)[i].in_time;
      if (j > i || order == 0 || (*sources_)[j].in_time != order || !(mass(i) * mass(j) > 0))
        continue;
      const double a = -at(i, i).reaction / mass(i), b = -at(j, j).reaction / mass(j);
      const double both = i == j ? 0 : at(i, j).reaction * at(j, i).reaction / mass(i) / mass(j);
      const double rate = (a + b) / 2 + std::sqrt(std::max((a - b) * (a - b) / 4 + both, 0.0));
      most = std::max(most, order == 1 ? rate : std::sqrt(std::max(rate, 0.0)));
    }
    return most;
  }

  /// As an `Element` holds it. Outputs that carry each other make waves, and get the penalty of
  /// their speed. A multiplier gets the inverse of that on the outputs that it constrains.
  std::vector<Place> dissipation(const Element& element, double span) const {
    std::vector<Place> all(n_);
    for (int k = 0; k < n_ * n_ * d_; ++k) {
      const int i = k / d_ / n_, j = k / d_ % n_, a = k % d_;
      const double both = at(i, j).drift[a] * at(j, i).drift[a];
      if (i == j || both == 0) continue;
      const double carried = std::sqrt(geo::inner(at(j, j).drift, at(j, j).drift));
      Place normal{};
      normal[a] = 1;
      if ((*sources_)[i].is_multiplier) {
        all[i][a] += both / (diffusion(j, a) * element.steepness(normal) + carried +
                             mass(j) * element.frame.width(a) / span + tiny);
      } else if ((*sources_)[i].in_time == 1 && (*sources_)[j].in_time == 1 && mass(j) > 0) {
        all[i][a] = std::max(
            all[i][a], std::sqrt(std::abs(both) * mass(i) / mass(j)) + carried * mass(i) / mass(j));
      }
    }
    return std::count(all.begin(), all.end(), Place{}) == n_ ? std::vector<Place>() : all;
  }

 private:
  /// Of equation i in output j.
  struct Means {
    std::array<double, 2> masses{};
    double reaction = 0;
    Place drift{}, diffusion{};
  };

  const Means& at(int i, int j) const { return means_[i * n_ + j]; }

  /// The factor on a slope of the row that holds no flux.
  double sign(const LocalState& state, int i) const {
    return state.is_law(i) ? -1 : (*sources_)[i].sign;
  }

  void add_densities(const LocalState& state, int i, int j, int order, Index first,
                     Numbers& to) const {
    const double* const stored = state.storage_slope(i, j, order);
    const double* const own = state.slope(i, state.is_law(i) ? d_ : 0, j, rate_partial + order - 1);
    if (stored != nullptr || own != nullptr) to.resize(state.element->rule.size());
    if (stored != nullptr) add_multiple(1, stored, &to[first], state.modes.count);
    if (own != nullptr) add_multiple(sign(state, i), own, &to[first], state.modes.count);
  }

  void add_means(const LocalState& state, int i, int j) {
    const auto mean = [&](std::pair<double, const double*> entry) {
      return entry.second == nullptr
                 ? 0
                 : entry.first * dot(entry.second, state.modes.weights.data(), state.modes.count) /
                       state.element->volume;
    };
    Means& own = means_[i * n_ + j];
    own.reaction += mean({sign(state, i), state.slope(i, state.is_law(i) ? d_ : 0, j, 0)});
    for (int a = 0; a < d_; ++a) {
      own.drift[a] += mean(state.drift(i, a, j));
      own.diffusion[a] += mean(state.diffusion(i, a, j, a));
    }
  }

  void add_mass(Mass& mass, int k, const Numbers& density, const Element& element,
                ModeTables& tables) {
    means_[k].masses[&mass - masses.data()] = dot(density, element.rule.weights) / element.volume;
    if (std::count(density.begin(), density.end(), density[0]) == std::ssize(density)) {
      mass.uniform[k] = density[0] * element.volume;
      return;
    }
    const Index modes = element.set->size();
    const Dense moments(modes, modes);
    add_moments(
        element, element.rule, tables, [&](Index p) { return density[p]; }, moments);
    if (mass.rest.rows() == 0) mass.rest.reset(modes * n_, modes * n_);
    for (Index m = 0; m < modes * modes; ++m)
      mass.rest[m / modes * n_ + k % n_][m % modes * n_ + k / n_] = moments[m / modes][m % modes];
  }

  int n_ = 0, d_ = 0;
  std::vector<Means> means_;
  const std::vector<Material::Source>* sources_ = nullptr;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
