// What the readings say of themselves at a fit, and how far their noise moves it.
#pragma once

#include <pinnjet/adaptive/fit/refiner.hpp>
#include <pinnjet/core/student.hpp>

#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// The residuals of one equation of one term of readings.
struct Misfits {
  const LocatedTerm* term;
  int equation;
  std::vector<Place> points{};
  Numbers residuals{};        // in standard deviations, if those were given
  std::vector<Index> rows{};  // in the system
  double size = 0;            // of the solution, in the same units
  double freedom = 0;         // how many of them the fit is free to follow

  double count() const { return static_cast<double>(residuals.size()); }
  double squares() const { return dot(residuals, residuals); }

  double spare() const { return count() - freedom; }
  bool is_stated() const { return term->spec.noise.size() > 0; }
  bool has_noise() const { return is_stated() || spare() >= least_freedom; }

  /// The most by which two estimates of the noise may differ. Chance alone moves one by 1/√(2n).
  double chance() const { return 1.2 + 3 / std::sqrt(count()); }

  /// The noise, if the model is right.
  double spread() const { return std::sqrt(squares() / std::max(spare(), least_freedom)); }

  /// The noise, even if it is not: a model's error is much the same at neighbouring points.
  double scatter(const Bounds& whole) const {
    const std::size_t stride = points.size() / 500 + 1;
    double sum = 0, pairs = 0;
    for (std::size_t i = 0; i < points.size() && points.size() > 1; i += stride, ++pairs) {
      std::pair nearest{infinity, i};
      for (std::size_t j = 0; j < points.size(); ++j) {
        double distance = 0;
        for (int a = 0; a < max_dimension && whole.width(a) > 0; ++a) {
          distance += std::abs(points[i][a] - points[j][a]) / whole.width(a);
        }
        if (j != i) nearest = std::min(nearest, {distance, j});
      }
      sum += std::pow(residuals[i] - residuals[nearest.second], 2) / 2;
    }
    return pairs > 0 ? std::sqrt(sum / pairs) : spread();
  }
};

inline std::vector<Misfits> misfits_of(const System& system) {
  std::vector<Misfits> all;
  for (std::size_t g = 0; g < system.groups.size(); ++g) {
    const Rows& rows = system.groups[g];
    if (rows.term->kind != LocatedTerm::readings) continue;
    const bool is_new = all.empty() || all.back().term != rows.term;
    for (int e = 0; is_new && e < rows.term->count; ++e) all.push_back({rows.term, e});
    for (Index i = 0; i < rows.count(); ++i) {
      const int e = static_cast<int>(i / rows.size());
      if (rows.inverse_sizes[i] == 0) continue;
      Misfits& own = all[all.size() - rows.term->count + e];
      const double unit = rows.term->spec.noise.size() > 0
                              ? system.regularisation.sigma(rows, e, i % rows.size())
                              : 1;
      own.points.push_back(rows.points[i % rows.size()]);
      own.residuals.push_back(rows.residuals[i] / unit);
      own.rows.push_back(system.first_row(g) + i);
      own.size += (1 / rows.inverse_sizes[i] / unit - own.size) / own.count();
    }
  }
  std::erase_if(all, [](const Misfits& own) { return own.residuals.empty(); });
  return all;
}

/// The trace of the map from readings to fitted values, from its effect on random signs. Each
/// reading joins one of a few probes, so the trace is exact for few readings.
inline void measure_freedom(System& system, std::vector<Misfits>& all) {
  constexpr int probes = 8;
  Random random;
  double total = 0;
  for (int probe = 0; probe < probes; ++probe) {
    Numbers signs(system.size());
    Index position = 0;
    for (const Misfits& own : all) {
      for (const Index row : own.rows) {
        if (position++ % probes == probe) signs[row] = random.below(2) == 0 ? 1 : -1;
      }
    }
    if (position <= probe) break;
    const Numbers fitted = system.apply(system.solve(system.transposed(signs)));
    for (Misfits& own : all) {
      for (const Index row : own.rows) own.freedom += signs[row] * fitted[row];
    }
  }
  for (Misfits& own : all) total += own.freedom = std::max(own.freedom, 0.0);
  // If only the unknowns are free, their number is exact.
  const auto unknowns = static_cast<double>(system.structure.maps.size());
  for (Misfits& own : all) {
    if (total > 0 && total < 2 * unknowns + 1) own.freedom *= unknowns / total;
  }
}

/// The errors that noise leaves, to first order. What a prior hides counts as noise too, and noise
/// that is estimated from few readings counts for more.
struct Posterior {
  Numbers outputs{};     // as root mean squares
  Numbers covariance{};  // of the unknowns' values, row by row
};

inline Posterior posterior_of(const Fit& fit, const std::vector<Misfits>& readings) {
  System& system = *fit.system;
  const PiecewiseField& field = *fit.field;
  std::vector<Index> random_rows;
  for (std::size_t g = 0; g < system.groups.size(); ++g) {
    for (Index i = 0; system.groups[g].term->is_soft() && i < system.groups[g].count(); ++i) {
      random_rows.push_back(system.first_row(g) + i);
    }
  }
  Numbers deviations(system.size(), system.deviation);
  for (const Misfits& own : readings) {
    if (own.is_stated() || !own.has_noise()) continue;
    for (const Index row : own.rows) deviations[row] *= student_factor(own.spare());
  }
  Random random;
  Norms norms(field.outputs());
  for (int draw = 0; draw < 16; ++draw) {
    Numbers noise(system.size());
    for (const Index row : random_rows) noise[row] = deviations[row] * random.normal();
    norms.add(field, system.groups, system.solve(system.transposed(noise)), &field.bounds());
  }
  Posterior posterior;
  for (int j = 0; j < field.outputs(); ++j) posterior.outputs.push_back(norms.rms(j));

  std::vector<Numbers> influences;  // of each such row on each unknown
  for (Index k = 0; k < std::ssize(field.thetas()); ++k) {
    Numbers load(field.weights.size());
    load[field.starts.back() + k] = system.structure.maps[k](field.thetas()[k]).second;
    const Numbers image = system.apply(system.solve(load));
    Numbers& own = influences.emplace_back();
    for (const Index row : random_rows) own.push_back(image[row] * deviations[row]);
  }
  for (const Numbers& a : influences) {
    for (const Numbers& b : influences) posterior.covariance.push_back(dot(a, b));
  }
  return posterior;
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
