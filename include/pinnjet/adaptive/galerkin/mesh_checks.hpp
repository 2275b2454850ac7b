// What only a mesh, or a solution on it, shows to be `Unsuitable`.
#pragma once

#include <pinnjet/adaptive/galerkin/newton.hpp>

#include <numeric>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// `bare` is as in `WallRows`.
inline void require_conditions(const ElementMesh& mesh, double bare) {
  constexpr double negligible = 1e-6;  // of the walls
  double walls = 0;
  for (const Face& face : mesh.faces)
    walls += face.elements[1] < 0
                 ? std::accumulate(face.rule.weights.begin(), face.rule.weights.end(), 0.0)
                 : 0;
  if (bare > negligible * walls) throw Unsuitable{"a wall lacks a condition"};
}

/// Least squares has more ways to find a solution, and to say why there is none.
inline void require_sound(const ElementMesh& mesh, const Newton& newton, bool converged,
                          bool is_first) {
  require_conditions(mesh, newton.assembly.bare);
  if (!converged) throw Unsuitable{"Newton's method fails"};
  if (is_first && newton.least_pivot < threshold::singular_pivot)
    throw Unsuitable{"the matrix is singular"};
}

/// Tiles follow no surface within a material but those across an axis.
PINNJET_COLD inline void require_covered(const ElementMesh& mesh) {
  constexpr double most = 0.97;  // of a measure, which may be an estimate
  for (const LocatedTerm* term : mesh.formulation.inner_conditions) {
    double covered = 0;
    for (const Face& face : mesh.faces) {
      for (const Applied& own : face.conditions)
        covered += own.term == term
                       ? std::accumulate(face.rule.weights.begin(), face.rule.weights.end(), 0.0)
                       : 0;
    }
    if (term->kind == LocatedTerm::surface && covered < most * term->spec.sampler.measure())
      throw Unsuitable{term->spec.who() +
                       " lies within one material; give each side of it a term of its own"};
  }
}

/// Parts that were meant to touch may miss each other by the rounding of a file.
PINNJET_COLD inline void require_joined(const ElementMesh& mesh) {
  const Formulation& formulation = mesh.formulation;
  const Structure& structure = formulation.structure;
  constexpr double slight = 3e-7;  // of the domain: a few roundings of a float
  for (const Face& face : mesh.faces) {
    if (face.elements[1] >= 0 || !face.conditions.empty()) continue;
    const int own = mesh.elements[face.elements[0]].material;
    const auto beyond = [&](Index p) {
      Place x = face.rule.points[p];
      for (int a = 0; a < structure.dimension; ++a)
        x[a] += slight * structure.bounds.width(a) * face.rule.normals[p][a];
      return formulation.surfaces.shape_at(x);
    };
    const int other = beyond(0);
    if (other == Surfaces::outside || beyond(face.rule.size() / 2) != other ||
        formulation.materials[other].terms == formulation.materials[own].terms)
      continue;
    throw Unsuitable{text(formulation.materials[own].terms[0]->spec.who(), " and ",
                          formulation.materials[other].terms[0]->spec.who(),
                          " miss each other by a hair at ",
                          place_text(face.rule.points[0], structure.dimension),
                          "; make them touch, or give that wall a condition")};
  }
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
