// The misfits of the readings at a fit, and how far their noise moves that fit.
#pragma once

#include <pinnjet/adaptive/fit/refiner.hpp>
#include <pinnjet/inference/misfits.hpp>

#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

inline std::vector<Misfits> misfits_of(const System& system) {
  std::vector<Misfits> all;
  for (std::size_t g = 0; g < system.groups.size(); ++g) {
    const Rows& rows = system.groups[g];
    if (rows.term->kind != LocatedTerm::readings) continue;
    const int term = static_cast<int>(rows.term - system.structure.terms.data());
    const bool is_stated = rows.term->spec.noise.size() > 0,
               is_new = all.empty() || all.back().term != term;
    for (int e = 0; is_new && e < rows.term->count; ++e) all.push_back({term, e, is_stated});
    for (Index i = 0; i < rows.count(); ++i) {
      const int e = static_cast<int>(i / rows.size());
      if (rows.inverse_sizes[i] == 0) continue;
      Misfits& own = all[all.size() - rows.term->count + e];
      const double unit = is_stated ? system.regularisation.sigma(rows, e, i % rows.size()) : 1;
      Numbers& place = own.places.emplace_back();
      for (int a = 0; a < system.structure.dimension; ++a)
        place.push_back(rows.points[i % rows.size()][a] / system.structure.bounds.width(a));
      own.residuals.push_back(rows.residuals[i] / unit);
      own.rows.push_back(system.first_row(g) + i);
      own.size += (1 / rows.inverse_sizes[i] / unit - own.size) / own.count();
    }
  }
  std::erase_if(all, [](const Misfits& own) { return own.residuals.empty(); });
  return all;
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
    for (const Index row : own.rows) deviations[row] *= own.widening();
  }
  Random random;
  Norms norms(field.outputs());
  for (int draw = 0; draw < threshold::noise_draws; ++draw) {
    Numbers noise(system.size());
    for (const Index row : random_rows) noise[row] = deviations[row] * random.normal();
    norms += Norms(field, system.groups, system.solve(system.transposed(noise)), &field.bounds());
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
