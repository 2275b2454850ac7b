// Solutions from one mesh to another, or from the initial values, by projection.
#pragma once

#include <pinnjet/adaptive/evolution/evolution.hpp>
#include <pinnjet/adaptive/galerkin/element_mesh.hpp>

#include <algorithm>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// The integrals over a rule of each mode of one element times each of another.
inline Dense overlaps(const Element& to, const Element& from, const Rule& rule) {
  thread_local std::array<ModeTables, 2> tables;
  thread_local Dense weighted, scratch;
  Dense sums(to.set->size(), from.set->size());
  for (Index first = 0; first < rule.size(); first += ModeTables::batch) {
    tables[0].reset(to, rule, first);
    tables[1].reset(from, rule, first);
    const Dense& values = tables[1].modes(0);
    weighted.reset(values.rows(), tables[1].padded);
    for (Index m = 0; m < values.rows(); ++m)
      add_products(tables[1].weights.data(), values[m], weighted[m], tables[1].padded);
    add_inner_products(tables[0].modes(0), weighted, tables[0].padded, sums[0], sums.stride(),
                       scratch);
  }
  return sums;
}

/// y += factor · G x, or Gᵀ x, for each of `n` interleaved outputs of several vectors.
inline void add_mapped(bool transposed, double factor, const Dense& map, int n, const double* x,
                       double* y, const Several& several) {
  Numbers from(transposed ? map.rows() : map.columns()), to;
  for (Index k = 0; k < several.count * n; ++k) {
    for (Index m = 0; m < std::ssize(from); ++m) from[m] = x[k / n * several.from + m * n + k % n];
    to.assign(transposed ? map.columns() : map.rows(), 0);
    add_applied(transposed, factor, map.part(0, 0, map.rows(), map.columns()), from.data(),
                to.data());
    for (Index m = 0; m < std::ssize(to); ++m) y[k / n * several.to + m * n + k % n] += to[m];
  }
}

/// Of any number of vectors, one after another.
inline Numbers transferred(const ElementMesh& old, const Numbers& x, const ElementMesh& mesh) {
  const Structure& space = mesh.formulation.structure;
  const Several all{std::ssize(x) / old.layout.size(), old.layout.size(), mesh.layout.size()};
  Numbers y(all.count * all.to);
  mesh.share(std::ssize(mesh.elements), [&](int /*worker*/, Index k) {
    const Element& element = mesh.elements[k];
    const Bounds& tile = mesh.tiles[element.tile].tile.bounds;
    double* const to = &y[mesh.layout.starts[k]];
    old.tree.touching(tile, [&](int j) {
      const Bounds& other = old.tiles[j].tile.bounds;
      const int source = old.element_at(j, element.material);
      for (int a = 0; a < space.dimension; ++a) {
        if (source < 0 || (tile & other).width(a) == 0) return;
      }
      const double* const from = &x[old.layout.starts[source]];
      if (other == tile && old.elements[source].set->degrees == element.set->degrees) {
        for (Index r = 0; r < all.count; ++r)
          std::copy_n(from + r * all.from, mesh.layout.size(static_cast<int>(k)), to + r * all.to);
        return;
      }
      // The smaller element's rule covers what they share, if it lies within the larger.
      const bool is_merged = (tile & other) == other && other != tile;
      Rule shared;
      for (Index p = 0; p < element.rule.size() && !is_merged; ++p) {
        const Place& point = element.rule.points[p];
        bool is_inside = other.holds(point);
        for (int a = 0; a < space.dimension; ++a)
          is_inside = is_inside && (point[a] < other.upper[a] || other.upper[a] >= tile.upper[a]);
        if (is_inside) shared.add(point, element.rule.weights[p]);
      }
      add_mapped(
          false, 1 / element.volume,
          overlaps(element, old.elements[source], is_merged ? old.elements[source].rule : shared),
          space.outputs, from, to, all);
    });
  });
  return y;
}

/// A row for the values, and one for any rates. It runs the user's functions, on this thread.
inline Numbers initial_state(const Evolution& evolution, const ElementMesh& mesh) {
  const int n = evolution.space.outputs;
  Numbers x(evolution.order * mesh.layout.size());
  ModeTables tables;
  for (int k = 0; k < std::ssize(mesh.elements); ++k) {
    const Element& element = mesh.elements[k];
    const LocatedTerm& region = *mesh.formulation.materials[element.material].terms[0];
    const Rule rule = mesh.rule_for(element, evolution.initial.terms_on(region));
    const Matrix values = evolution.initial.at(region, rule.points, n);
    for (Index first = 0; first < rule.size(); first += ModeTables::batch) {
      tables.reset(element, rule, first);
      const Dense& modes = tables.modes(0);
      for (int c = 0; c < evolution.order * n; ++c) {
        Numbers weighted(tables.count);
        add_products(tables.weights.data(), &values(first, c), weighted.data(), tables.count);
        double* const to = &x[c / n * mesh.layout.size() + mesh.layout.starts[k] + c % n];
        for (Index m = 0; m < modes.rows(); ++m)
          to[m * n] += dot(modes[m], weighted.data(), tables.count) / element.volume;
      }
    }
  }
  return x;
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
