// The normals of facets inside a mesh, where no side is the outside.
#pragma once

#include <pinnjet/geometry/mesh/skin.hpp>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace pinnjet::detail::geo {

/// A sheet whose mean unit normal is shorter than this closes round something, as a tube does. The
/// mean is 0.3 for three quarters of a circle, and 0.5 for a hemisphere.
inline constexpr double closed_mean_normal = 0.1;

/// Components of a mean normal that differ by less are equal, so that rounding picks no axis.
inline constexpr double normal_tie = 1e-6;

/// Turns the facets of each connected sheet one way: away from its middle if it closes round, and
/// otherwise so that the largest component of its mean normal is positive.
inline void orient_sheets(Simplices& facets) {
  const std::vector<int> sheet = align(facets, Seams(facets));
  struct Sums {
    double measure = 0, volume = 0;
    Xyz normal{}, moment{};

    bool is_reversed(int dimension) const {
      if (std::sqrt(inner(normal, normal)) < closed_mean_normal * measure)
        return volume < inner(normal, moment) / (measure * dimension);
      int axis = 0;
      for (int j = 1; j < dimension; ++j) {
        if (std::abs(normal[j]) > std::abs(normal[axis]) + normal_tie * measure) axis = j;
      }
      return normal[axis] < 0;
    }
  };
  std::vector<Sums> sums(sheet.size());
  for (std::size_t f = 0; f < sheet.size(); ++f) {
    const Simplex& s = facets.list[f];
    const Xyz& apex = facets.corner(facets.list[0], 0);
    Sums& sum = sums[sheet[f]];
    sum.measure += facets.measure(s);
    sum.volume += facets.cone(s, apex);
    for (int j = 0; j < 3; ++j) {
      sum.normal[j] += facets.area_vector(s)[j];
      sum.moment[j] += facets.measure(s) * (centroid(facets, s)[j] - apex[j]);
    }
  }
  for (std::size_t f = 0; f < sheet.size(); ++f) {
    if (sums[sheet[f]].is_reversed(facets.dimension))
      std::swap(facets.list[f][0], facets.list[f][1]);
  }
}

}  // namespace pinnjet::detail::geo
