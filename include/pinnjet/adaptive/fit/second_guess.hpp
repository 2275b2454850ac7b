// A guess at the unknowns that comes from the problem alone.
//
// A guess that is far too small can be a trap. Without diffusion, say, nothing smooths the solution
// between the readings, and a rough solution in turn asks for no diffusion.
#pragma once

#include <pinnjet/adaptive/fit/refiner.hpp>

#include <cmath>
#include <memory>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// For each unknown the θ at which its part of the residual is as large as the part that has no
/// unknown, for a smooth function of the outputs' sizes. It keeps the sign of its guess in `flat`.
PINNJET_COLD inline Numbers balancing_thetas(const Setting& setting, const PiecewiseField& flat) {
  Numbers thetas(flat.thetas().begin(), flat.thetas().end());
  Fit fit{std::make_shared<PiecewiseField>(flat)};
  add_bump(*fit.field, setting.workers, setting.start);
  Refiner refiner(setting, 0);
  refiner.regularisation = {.sizes = setting.start.scales,
                            .noise = Numbers(setting.structure.equations())};
  refiner.build(fit);
  System& system = *fit.system;
  const Numbers& x = fit.field->weights;
  if (system.linearise(x) != nullptr) return thetas;
  system.equilibrate(setting.start.scales);
  Numbers rest = system.hard_part(system.residual(x));
  std::vector<Numbers> columns;  // slopes in each unknown's own value
  for (std::size_t k = 0; k < thetas.size(); ++k) {
    const auto [value, slope] = setting.structure.maps[k](thetas[k]);
    Numbers along(x.size());
    along[flat.starts.back() + k] = 1 / slope;
    columns.push_back(system.hard_part(system.apply(along)));
    add_multiple(-value, columns[k].data(), rest.data(), std::ssize(rest));
  }
  for (std::size_t k = 0; k < thetas.size(); ++k) {
    const UnknownMap& map = setting.structure.maps[k];
    double squares = 0;
    for (std::size_t i = 0; i < rest.size(); ++i)
      squares += columns[k][i] != 0 ? rest[i] * rest[i] : 0;
    const double size = std::sqrt(squares / dot(columns[k], columns[k]));
    const double theta = map.theta_of(map(thetas[k]).first < 0 ? -size : size);
    if (size > 0 && is_finite(theta)) thetas[k] = theta;
  }
  return thetas;
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
